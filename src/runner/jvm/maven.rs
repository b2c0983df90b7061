//! Maven, read from Surefire's reports.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::build::{self, JVM, Tool};
use super::worker;
use crate::runner::contract::{Platform, Run, Runner};
use crate::runner::jvm_classes::class_of;

pub(in crate::runner) static MAVEN: Runner = Runner {
    name: "maven",
    platform: &Platform {
        manifest: "pom.xml",
        detect: |project, _| Ok(build::detect(project, &MAVEN, &TOOL, None)),
        serve: Some(|run, mutants, session| worker::serve(run, &TOOL, mutants, session)),
        ..JVM
    },
    call: crate::pattern!(r"\bmvnw?\s"),
    signs: &[],
    run: |run| build::run(run, &TOOL),
};

static TOOL: Tool = Tool {
    program: "mvn",
    manifests: &["pom.xml"],
    usual_arguments: "--batch-mode --fail-at-end test",
    prepare,
    recorded: |_| Vec::new(),
};

/// These judge the source or its coverage, and would stop the tests of a reverted or mutated tree.
const LINTERS: &str = "checkstyle.skip pmd.skip cpd.skip spotbugs.skip spotless.check.skip spotless.apply.skip \
    fmt.skip formatter.skip rat.skip license.skip animal.sniffer.skip forbiddenapis.skip jacoco.skip";

fn prepare(run: &mut Run<'_>, files: Option<&[PathBuf]>) -> Result<(Vec<String>, bool)> {
    let poms = Vec::from_iter(
        run.files.paths().filter(|it| it.starts_with(run.suite.dir()) && it.ends_with("pom.xml")),
    );
    let mut options = Vec::from_iter(LINTERS.split_whitespace().map(|name| format!("-D{name}=true")));
    options.extend(
        ["trimStackTrace=false", "maven.test.failure.ignore=true", "maven.compiler.failOnWarning=false"]
            .map(|setting| format!("-D{setting}")),
    );
    // Unlike `-Dtest`, a file of includes leaves the project's excludes in force. It would add to its own includes.
    let has_includes =
        |pom: &&Path| crate::lang::test_commands(pom, &run.read(pom)).concat().contains("<include");
    let Some(files) = files.filter(|_| !poms.iter().any(has_includes)) else { return Ok((options, false)) };
    let is_run_by_default = |path: &&PathBuf| {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        name.starts_with("Test") || ["Test", "Tests", "TestCase"].iter().any(|end| name.ends_with(end))
    };
    // A parent's settings may include any other.
    if !files.iter().all(|it| is_run_by_default(&it)) {
        return Ok((options, false));
    }
    let patterns = files.iter().map(|path| format!("{}.java\n", class_of(run, path).replace('.', "/")));
    let list = run.write_helper("includes.txt", &String::from_iter(patterns))?;
    options
        .extend([format!("-Dsurefire.includesFile={}", list.display()), "-DfailIfNoTests=false".to_owned()]);
    Ok((options, true))
}
