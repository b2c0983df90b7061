//! Having Cargo start its test programs through the launcher, and learning what it started and compiled.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::doctests;
use super::invocation::{Invocation, Options, settings_files};
use super::libtest;
use super::targets::Target;
use crate::process::{Exit, Finished, Launch};
use crate::runner::compiled::{Purpose, Recorder, TestProgram};
use crate::runner::contract::Run;
use crate::runner::report::Report;
use crate::runner::shell::Environment;
use crate::test_id::{DOCTEST, TestId};

/// Makes the launcher the runner of every target, in front of the project's own. Returns the step's variables.
pub(super) fn prepare(run: &Run<'_>, call: &mut Invocation, recorder: &Recorder<'_>) -> Result<Environment> {
    let launcher = recorder.launcher.program().to_string_lossy().into_owned();
    let mut environment = run.environment.clone();
    for (name, value) in &mut environment.0 {
        if name.to_str().is_some_and(|it| it.starts_with("CARGO_TARGET_") && it.ends_with("_RUNNER")) {
            *value = format!("{launcher} {}", value.display()).into();
        }
    }
    let mut runners = BTreeMap::new();
    let given = call.options.values("--config").into_iter().map(|text| (text.to_owned(), run.dir()));
    let files =
        settings_files(run).into_iter().map(|file| (run.read(&file), path_clean::clean(file.join("../.."))));
    for (text, folder) in given.chain(files) {
        let settings: toml::Table = text.parse().unwrap_or_default();
        for (target, table) in settings.get("target").and_then(toml::Value::as_table).into_iter().flatten() {
            let variable = format!("CARGO_TARGET_{}_RUNNER", target.to_uppercase().replace(['-', '.'], "_"));
            if let Some(theirs) = table.get("runner").filter(|_| environment.get(&variable).is_none()) {
                runners.entry(target.clone()).or_insert(behind(&launcher, theirs, &folder));
            }
        }
    }
    // Cargo refuses two runners whose conditions both hold.
    let conditions =
        Vec::from_iter(runners.keys().filter_map(|it| it.strip_prefix("cfg(")?.strip_suffix(')')));
    runners.insert(format!("cfg(not(any({})))", conditions.join(",")), vec![launcher].into());
    for (target, runner) in runners {
        call.launching.add("--config", format!("target.{}.runner={runner}", toml::Value::from(target)));
    }
    let rustdoc = recorder.launcher.home().join("rustdoc");
    fs_err::write(&rustdoc, include_str!("../assets/rustdoc.sh"))?;
    fs_err::set_permissions(&rustdoc, std::fs::Permissions::from_mode(0o755))?;
    environment.set("GIT_STDD_RUSTDOC", run.environment.get("RUSTDOC").unwrap_or("rustdoc".as_ref()));
    environment.set("RUSTDOC", rustdoc);
    call.purpose = Some(recorder.purpose);
    Ok(environment)
}

/// The launcher and then a project's runner, in the form that its settings in `folder` have.
fn behind(launcher: &str, theirs: &toml::Value, folder: &Path) -> toml::Value {
    let as_text = theirs.as_str().map(|text| Vec::from_iter(text.split_whitespace().map(str::to_owned)));
    let mut words = as_text.clone().or_else(|| theirs.clone().try_into().ok()).unwrap_or_default();
    if let Some(program) = words.first_mut().filter(|program| program.contains('/')) {
        *program = folder.join(&program).to_string_lossy().into_owned();
    }
    words.insert(0, launcher.to_owned());
    if as_text.is_some() { words.join(" ").into() } else { words.into() }
}

/// Tells the recorder what a step started. `built` has the path of each test program, and its target's root file.
pub(super) fn record(
    run: &Run<'_>,
    (call, targets): (&Invocation, &[Target]),
    built: &[(String, String)],
    output: &str,
    recorder: &mut Recorder<'_>,
) {
    let mut others = Vec::new();
    for launch in recorder.launcher.take() {
        let found = launch.words.iter().enumerate().find_map(|(at, word)| {
            let (_, root) = built.iter().find(|(path, _)| path == word)?;
            Some((at, targets.iter().find(|target| target.root == *root)?.clone()))
        });
        match found {
            Some((at, target)) => {
                let (harness, takes_names) =
                    (Options::parse(&launch.words[at + 1..]), target.uses_libtest || call.is_nextest);
                recorder.programs.push(Box::new(Libtest {
                    launch,
                    program: at,
                    harness,
                    takes_names,
                    target,
                }));
            }
            None => others.push(launch),
        }
    }
    let doctests = doctests::launched(libtest::doctests(run, targets, output), others);
    recorder.programs.extend(doctests.into_iter().map(|it| Box::new(it) as _));
    if recorder.purpose == Purpose::Watch && !(built.is_empty() && recorder.programs.is_empty()) {
        leave_out_unbuilt(run, built, recorder);
    }
}

/// Reads the lists of what the compiler has read since the probes were written. Each has the marks of the
/// conditional code that it compiled.
fn leave_out_unbuilt(run: &Run<'_>, built: &[(String, String)], recorder: &mut Recorder<'_>) {
    let output = PathBuf::from(run.environment.get("CARGO_BUILD_BUILD_DIR").unwrap_or_default());
    let since = recorder.launcher.program().symlink_metadata().and_then(|it| it.modified()).ok();
    let entries = walkdir::WalkDir::new(&output).max_depth(7).into_iter();
    let entries =
        entries.filter_entry(|it| it.file_name() != "incremental" && it.file_name() != ".fingerprint");
    let mut marks = BTreeSet::new();
    for list in entries.flatten().filter(|it| it.path().extension().is_some_and(|it| it == "d")) {
        if list.metadata().is_ok_and(|it| it.modified().ok() >= since) {
            let text = run.read(list.path());
            marks.extend(text.lines().filter_map(|line| line.strip_prefix("# env-dep:")).map(str::to_owned));
        }
    }
    let is_seen = output.is_absolute() && built.iter().all(|(path, _)| Path::new(path).starts_with(&output));
    let mut unbuilt = Vec::new();
    for (file, source) in recorder.sources.iter().enumerate().filter(|_| is_seen) {
        let pieces =
            source.language.instrumenter().map(|it| it.conditionals(source, file)).unwrap_or_default();
        let is_compiled = pieces.iter().any(|it| marks.contains(&it.mark));
        // A narrowed step builds only some targets, and some of them only as tests.
        let is_sure =
            |condition: &str| run.selected().is_none() || is_compiled && !condition.contains("test");
        let left_out = pieces.into_iter().filter(|it| !marks.contains(&it.mark) && is_sure(&it.condition));
        unbuilt.extend(left_out.map(|it| (file, it.range)));
    }
    recorder.leave_out(unbuilt);
}

/// Whether the project may make an error of a name that nothing in `path` uses. A wrong yes only costs time.
pub(super) fn denies_unused(run: &Run<'_>, command: &str, path: &Path) -> bool {
    static DENIAL: LazyLock<Regex> = crate::pattern!(
        r#"(?x)(\b(deny|forbid)\s*\([^)]* | (-[DF]|--deny|--forbid)[\s=\x1f"',]*)
            (warnings|dead.code|unused(.(imports|macros|variables|mut))?)[^\w-]
          | \b(warnings|dead_code|unused(_(imports|macros|variables|mut))?)(\.level)?\s*=[^\n]*\b(deny|forbid)"#
    );
    let is_around = |file: &&Path| file.parent().is_some_and(|folder| path.starts_with(folder));
    let is_read = |file: &&Path| {
        let is_code =
            file.extension().is_some_and(|it| ["rs", "toml", "mk", "sh"].iter().any(|known| it == *known));
        is_around(file) && (is_code || file.extension().is_none())
    };
    let files = run.files.paths().filter(is_read).map(Path::to_owned).chain(settings_files(run));
    let flags = run.environment.0.iter().filter(|(name, _)| name.to_string_lossy().ends_with("RUSTFLAGS"));
    let flags = flags.map(|(_, value)| value.to_string_lossy().into_owned()).chain([command.to_owned()]);
    // What a task denies for Clippy or for the manual does not bind the tests.
    let is_for_tests =
        |line: &&str| line.contains("test") || !line.contains(" clippy ") && !line.contains("RUSTDOCFLAGS");
    flags.chain(files.map(|file| run.read(file))).any(|text| {
        let lines = text.lines().filter(is_for_tests);
        DENIAL.is_match(&lines.flat_map(|line| [line, "\n"]).collect::<String>())
    })
}

/// A program that Cargo built from a target. Nextest starts it once for each test.
struct Libtest {
    launch: Launch,
    target: Target,
    /// The place of the program among the words.
    program: usize,
    harness: Options,
    takes_names: bool,
}

impl TestProgram for Libtest {
    fn launch(&self) -> Option<&Launch> {
        Some(&self.launch)
    }

    fn holds(&self, id: &TestId) -> bool {
        let is_plain = id.names.last().is_some_and(|it| !it.starts_with(DOCTEST) && !it.contains(" #"));
        id.unit == self.target.root
            && is_plain
            && (!self.takes_names || self.harness.picks(&id.names.join("::")))
    }

    fn narrowed(&self, tests: &[&TestId]) -> Option<Vec<String>> {
        let options = self.harness.without_operands().without("--exact --skip --nocapture");
        // With no name at all, every test would run.
        let names =
            tests.iter().map(|id| id.names.join("::")).chain(tests.is_empty().then(|| " ".to_owned()));
        let words = self.launch.words[..=self.program].iter().chain(options.words()).cloned();
        self.takes_names.then(|| words.chain(["--exact".to_owned()]).chain(names).collect())
    }

    fn report(&self, run: &Run<'_>, finished: &Finished) -> Report {
        // A harness of the project's own fails by its status alone, which Cargo would put in words.
        let has_failed = !finished.exit.succeeded() && finished.exit != Exit::TimedOut;
        let verdict = if has_failed { "\nerror: test failed" } else { "" };
        let output = format!("{}{verdict}", anstream::adapter::strip_str(&finished.output));
        let finished = Finished { output, ..*finished };
        run.reconcile(libtest::parse_program(run, &self.target, &finished).0, &finished)
    }
}
