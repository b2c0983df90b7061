//! Runs each suite in a sandbox, then with its source files broken, to see that it notices.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::outcomes::{Outcomes, SuiteRun};
use super::{NO_RUNNER, and_more, describe};
use crate::change::Part;
use crate::engine::{Engine, Reuse, TrialRequest};
use crate::finding::{Finding, Rule, Severity};
use crate::git::{Entry, Oid};
use crate::lang::Language;
use crate::runner::{self, Outcome, Suite};
use crate::test_id::Selection;

/// No language that we know accepts this, and a shell stops at it.
const WRECK: &[u8] = b")] git-stdd broke this file in a sandbox, to see whether the tests notice\n";
const OTHER_CODE: [&str; 12] =
    ["c", "cc", "cpp", "cs", "ex", "kt", "lua", "php", "rb", "scala", "sh", "swift"];

/// Returns what was seen to work, and findings for what was not.
pub(crate) fn check_suites(engine: &mut Engine<'_>, tree: Oid) -> Result<(Vec<String>, Vec<Finding>)> {
    let (mut working, mut findings) = (Vec::new(), Vec::new());
    let suites = runner::suites(engine.repo, tree, &engine.config.suites)?;
    if suites.is_empty() {
        findings.push(Finding::new(Rule::NoTests, NO_RUNNER, "add a test, or name the command"));
    }
    for suite in &suites {
        let order = TrialRequest::whole(suite, tree, Reuse::Never, "in a sandbox");
        let trial = engine.run(order)?;
        let seconds = trial.duration.as_secs_f32();
        let is_slow = trial.duration > engine.config.hook_budget();
        let outcomes = Outcomes { runs: vec![SuiteRun::new(suite, Selection::All, trial)], is_cut: false };
        findings.extend(outcomes.remarks());
        let passing: Vec<_> = outcomes.results().map(|(id, _)| id).filter(|id| outcomes.passed(id)).collect();
        if let Some((id, result)) = outcomes.failures().next() {
            let message =
                format!("in a sandbox, {}{}", describe(id, result), and_more(outcomes.failures().count()));
            let finding = Finding::new(
                Rule::Setup,
                message,
                "if it passes in your checkout, set `borrow`, `setup` or `build` in .stdd.toml",
            );
            let is_fatal = passing.is_empty() && result.outcome != Outcome::Failed;
            findings.push(finding.with_severity(if is_fatal { Severity::Error } else { Severity::Warning }));
        } else if passing.is_empty() && !outcomes.runs[0].is_silent() {
            findings.push(Finding::new(Rule::NoTests, format!("{suite} ran no tests"), "add a test"));
        }
        if suite.is_qas() && outcomes.runs[0].report.from_console {
            let message =
                "QA's tests count as one, since their script starts no single runner that we can follow";
            let next = "end it with one runner, and leave PYTHONPATH alone; or give each runner a [[suite]] in .stdd.toml";
            findings.push(Finding::new(Rule::Setup, message, next).with_severity(Severity::Warning));
        }
        if passing.is_empty() {
            continue;
        }
        let slow = if is_slow { "; hooks will run only part of it" } else { "" };
        working.push(format!("{suite} runs in a sandbox: {} in {seconds:.1} s{slow}", outcomes.summary()));
        let wrecks = wrecks(engine, tree, suite)?;
        let Some(example) = wrecks.keys().next() else { continue };
        let broken = format!("{}{}", example.display(), and_more(wrecks.len()));
        let wrecked = engine.repo.edit_tree(tree, &wrecks)?;
        let report =
            engine.run(TrialRequest { tree: wrecked, purpose: "with its sources broken", ..order })?.report;
        if report.problem.is_none() && passing.iter().all(|id| report.outcome(id) == Some(Outcome::Passed)) {
            let message = format!(
                "{suite} does not notice when {broken} is broken in the sandbox, so it is testing your checkout or some other copy"
            );
            findings.push(Finding::new(
                Rule::Setup,
                message,
                "make `command` in .stdd.toml run the code in its own working folder",
            ));
        } else {
            working.push(format!("{suite} notices when {broken} is broken"));
        }
    }
    Ok((working, findings))
}

/// All of the suite's source files at once, since any one of them might be untested.
fn wrecks(engine: &Engine<'_>, tree: Oid, suite: &Suite) -> Result<BTreeMap<PathBuf, Option<Entry>>> {
    let oid = engine.repo.write_blob(WRECK)?;
    let is_code = |path: &Path| match suite.runner.language() {
        Some(kind) => Language::of(path) == Some(kind),
        None => {
            Language::of(path).is_some()
                || path.extension().is_some_and(|it| OTHER_CODE.iter().any(|known| it == *known))
        }
    };
    // Breaking the command's own script would show nothing.
    let is_command = |path: &Path| {
        suite
            .settings
            .command
            .iter()
            .any(|command| command.contains(&*path.file_name().unwrap_or_default().to_string_lossy()))
    };
    let files = engine.repo.files(tree)?;
    let sources = files.iter().filter(|(path, entry)| {
        entry.is_file() && path.starts_with(suite.dir()) && is_code(path) && !is_command(path)
    });
    let production = sources.filter(|(path, _)| engine.classifier().part_by_path(path) == Part::Production);
    Ok(production.map(|(path, entry)| (path.to_owned(), Some(Entry { oid, ..entry }))).collect())
}
