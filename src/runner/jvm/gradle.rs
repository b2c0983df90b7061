//! Gradle, through a script that it loads first. Its reports have only the tests' display names.

use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;

use super::build::{self, JVM, Tool};
use super::worker;
use crate::runner::contract::{Platform, Run, Runner};
use crate::runner::junit_xml::Case;
use crate::runner::jvm_classes::class_of;
use crate::store;

pub(in crate::runner) static GRADLE: Runner = Runner {
    name: "gradle",
    platform: &Platform {
        manifest: "build.gradle",
        detect: |project, _| Ok(build::detect(project, &GRADLE, &TOOL, Some("pom.xml"))),
        serve: Some(|run, mutants, session| worker::serve(run, &TOOL, mutants, session)),
        ..JVM
    },
    call: crate::pattern!(r"\bgradlew?\s"),
    signs: &[],
    run: |run| build::run(run, &TOOL),
};

static TOOL: Tool = Tool {
    program: "gradle",
    manifests: &["settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"],
    usual_arguments: "test --continue",
    prepare,
    recorded,
};

const RECORDS: &str = "gradle.jsonl";

fn prepare(run: &mut Run<'_>, files: Option<&[PathBuf]>) -> Result<(Vec<String>, bool)> {
    let script = run.write_helper("git-stdd.gradle", include_str!("../assets/git-stdd.gradle"))?;
    let classes = files.into_iter().flatten().map(|path| class_of(run, path) + "\n");
    run.write_helper("classes.txt", &String::from_iter(classes))?;
    store::remove(&run.scratch.join(RECORDS))?;
    // A variable also reaches a Gradle that a script starts. A daemon would outlive us, and hold the sandbox.
    let usual = run.environment.get("GRADLE_OPTS").unwrap_or_default().to_string_lossy();
    run.environment
        .set("GRADLE_OPTS", format!("{usual} -Dorg.gradle.daemon=false -Dorg.gradle.caching=false"));
    let options = [
        "--no-daemon",
        "--no-build-cache",
        "-Dorg.gradle.configuration-cache=false",
        "-Pkotlin.compiler.execution.strategy=in-process",
        "--init-script",
        &script.to_string_lossy(),
    ];
    Ok((options.map(str::to_owned).into(), files.is_some()))
}

fn recorded(run: &Run<'_>) -> Vec<(PathBuf, Case)> {
    #[derive(Deserialize)]
    struct Record {
        module: String,
        class: String,
        name: String,
        status: String,
        trace: String,
    }
    let case = |it: Record| {
        let case = Case::of_jvm(it.class, it.name, (it.status == "FAILURE").then_some(it.trace));
        (run.in_tree(&it.module).unwrap_or_default(), Case { is_skipped: it.status == "SKIPPED", ..case })
    };
    run.records(RECORDS).into_iter().map(case).collect()
}
