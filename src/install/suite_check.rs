//! Runs each suite in a sandbox, then with its source files broken, to see that it notices.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::change::Part;
use crate::engine::{Conditions, Engine, NO_RUNNER, Plan, Reuse};
use crate::finding::{Finding, Rule, Severity, and_more};
use crate::git::{Entry, Oid};
use crate::lang::Language;
use crate::runner::{Outcome, Suite};
use crate::workflow::Checkup;

/// No language that we know accepts this, and a shell stops at it.
const WRECK: &[u8] = b")] git-stdd broke this file in a sandbox, to see whether the tests notice\n";
const OTHER_CODE: [&str; 12] =
    ["c", "cc", "cpp", "cs", "ex", "kt", "lua", "php", "rb", "scala", "sh", "swift"];

pub(crate) fn check_suites(engine: &mut Engine<'_>, tree: Oid) -> Result<Checkup> {
    let (mut working, mut findings) = (Vec::new(), Vec::new());
    let suites = engine.suites(tree)?;
    if suites.is_empty() {
        findings.push(Finding::new(Rule::NoTests, NO_RUNNER, "add a test, or name the command"));
    }
    for suite in &suites {
        working.extend(
            suite.settings.command.iter().map(|command| {
                format!("the command of {suite} is `{}`", crate::secret::mask(command.trim()))
            }),
        );
        let plan = Plan::whole([suite]);
        let outcomes = engine.run(tree, &plan, Conditions::new("in a sandbox", Reuse::Never))?;
        let run = &outcomes.runs[0];
        let (seconds, is_slow) = (run.duration.as_secs_f32(), run.duration > engine.config.hook_budget());
        findings.extend(outcomes.remarks());
        let passing: Vec<_> = outcomes.results().map(|(id, _)| id).filter(|id| outcomes.passed(id)).collect();
        let is_skipped = !run.report.from_console && run.report.with(Outcome::Skipped).next().is_some();
        let flaw =
            run.flaw().or((passing.is_empty() && is_skipped).then(|| "every test is skipped".to_owned()));
        if let Some(flaw) = flaw.filter(|_| !run.is_silent()) {
            let next =
                run.cure_or("if it passes in your checkout, set `borrow`, `setup` or `build` in .stdd.toml");
            // The gates refuse the changes that such a suite should guard.
            let is_fatal = passing.is_empty()
                && !outcomes.failures().any(|(_, it)| it.is_assertion && run.names_tests())
                || outcomes.failures().any(|(_, it)| it.outcome != Outcome::Failed);
            let severity = if is_fatal { Severity::Error } else { Severity::Warning };
            findings.push(
                Finding::new(Rule::Setup, format!("in a sandbox, {flaw}"), next).with_severity(severity),
            );
        } else if passing.is_empty() && !run.is_silent() {
            findings.push(Finding::new(Rule::NoTests, format!("{suite} ran no tests"), "add a test"));
        }
        if suite.is_qas() && run.report.from_console {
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
        let after = engine.run(wrecked, &plan, Conditions::new("with its sources broken", Reuse::Never))?;
        if passing.iter().all(|id| after.passed(id)) {
            let message = format!(
                "{suite} does not notice when {broken} is broken in the sandbox, so it is testing your checkout or some other copy"
            );
            let next = "make `command` in .stdd.toml run the code in its own working folder";
            findings.push(Finding::new(Rule::Setup, message, next));
        } else {
            working.push(format!("{suite} notices when {broken} is broken"));
        }
    }
    Ok(Checkup { working, findings })
}

/// Lists edits that break all of the suite's source files at once, since any one of them might be untested.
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
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        suite.settings.command.iter().any(|command| command.contains(&*name))
    };
    let files = engine.repo.files(tree)?;
    let sources = files.iter().filter(|(path, entry)| {
        entry.is_file() && path.starts_with(suite.dir()) && is_code(path) && !is_command(path)
    });
    let production = sources.filter(|(path, _)| engine.classifier().part_by_path(path) == Part::Production);
    Ok(production.map(|(path, entry)| (path.to_owned(), Some(Entry { oid, ..entry }))).collect())
}
