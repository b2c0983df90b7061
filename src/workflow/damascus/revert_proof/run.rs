//! One case: its command at the fix, and again with its files as they were at the base.

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{Case, CaseResult, State, content_digest};
use crate::change::{Change, Changed, Part};
use crate::config::SuiteSettings;
use crate::engine::{Conditions, Engine, Reuse, SuiteRun};
use crate::gates::prove::{Verdict, prove_against};
use crate::git::{Oid, Repo};
use crate::process::{self, Exit};
use crate::redact::Output;
use crate::runner;
use crate::test_id::Selection;

/// Runs one case. Whatever keeps it from being judged makes it inconclusive.
pub(crate) fn run(engine: &mut Engine<'_>, case: &Case, timeout: NonZeroU64) -> Result<CaseResult> {
    let mut result = CaseResult { id: case.id.clone().unwrap_or("case".to_owned()), ..CaseResult::default() };
    match judge(engine, case, timeout, &mut result) {
        Ok(verdict) => (result.state, result.reason) = verdict,
        Err(error) if process::interrupted() => return Err(error),
        Err(error) => result.reason = format!("{error:#}"),
    }
    result.passed = result.state == State::Red;
    Ok(result)
}

fn judge(
    engine: &mut Engine<'_>,
    case: &Case,
    timeout: NonZeroU64,
    result: &mut CaseResult,
) -> Result<(State, String)> {
    let (repo, classifier) = (engine.repo, engine.classifier());
    ensure!(!case.production_files.is_empty(), "it lists no production files");
    ensure!(!case.test_cmd.trim().is_empty(), "its test command is empty");
    let pattern = case.expected_regex.as_ref().map(|text| fancy_regex::Regex::new(&format!("(?m){text}")));
    let pattern = pattern.transpose().context("its regular expression is not valid")?;
    let (base, fix) =
        (repo.resolve(&case.base_ref)?, repo.resolve(case.fix_ref.as_deref().unwrap_or("HEAD"))?);
    let listed: Vec<PathBuf> =
        case.production_files.iter().map(|name| repo.relative(name)).collect::<Result<_>>()?;
    let is_under = |file: &Changed, place: &Path| {
        file.delta.path.starts_with(place) || file.delta.old_path.starts_with(place)
    };
    let is_listed = |file: &Changed| listed.iter().any(|place| is_under(file, place));
    // Code that is not put back is no part of the fix, so a test cannot lack its names.
    let whole = Change::new(&classifier, base.tree, fix.tree)?;
    let kept = whole.files.iter().filter(|it| it.parts == [Part::Production] && !is_listed(it));
    let edits =
        kept.flat_map(|it| [(it.delta.old_path.clone(), None), (it.delta.path.clone(), it.delta.new)]);
    let change = Change::new(&classifier, repo.edit_tree(base.tree, &edits.collect())?, fix.tree)?;
    for place in &listed {
        let is_known = repo.files(fix.tree)?.paths().any(|path| path.starts_with(place));
        let is_changed = change.files.iter().any(|it| is_under(it, place));
        ensure!(is_known || is_changed, "{} is in neither commit", place.display());
        let is_test = change.files.iter().any(|it| it.delta.path == *place && it.kind == Part::Test);
        ensure!(!is_test, "{} is test code, and an old test that fails proves nothing", place.display());
    }
    let chosen: Vec<&Changed> =
        change.files.iter().filter(|it| it.kind != Part::Test && is_listed(it)).collect();
    ensure!(!chosen.is_empty(), "none of its files differs between the two commits");

    let usual =
        engine.config.suites.iter().find(|suite| suite.dir == Path::new("")).cloned().unwrap_or_default();
    let command = Some(case.test_cmd.clone());
    let settings = SuiteSettings { command, runner: None, report: None, timeout: Some(timeout), ..usual };
    let suite = runner::suites(repo, fix.tree, &[settings])?.pop().context("its command cannot be run")?;
    let with =
        engine.run_suite(&suite, fix.tree, &Selection::All, Conditions::new("for a case", Reuse::Never))?;
    if !with.passes() {
        let (output, problem) = (output(&with), with.flaw().unwrap_or("no test ran".to_owned()));
        let end: String = output.chars().skip(output.chars().count().saturating_sub(1000)).collect();
        result.forward_output = Some(Output::from(end).to_string());
        bail!("the command does not pass at the fix: {problem}");
    }
    (result.production_files, result.test_cmd) = (Some(listed), Some(case.test_cmd.clone()));

    let mut without = |files: &[&Changed]| attempt(engine, &change, &with, reverted(&change, repo, files)?);
    let (state, reason, output) = without(&chosen)?;
    if state != State::Red {
        return Ok((state, reason));
    } else if let Some(pattern) = pattern {
        ensure!(
            pattern.is_match(&output)? || pattern.is_match(&reason)?,
            "it fails, but not with the expected text: {reason}"
        );
    }
    let mut unneeded = Vec::new();
    for (index, file) in chosen.iter().enumerate() {
        let others = [&chosen[..index], &chosen[index + 1..]].concat();
        // A file is not needed if the tests pass without it, and do not pass without the others.
        if !others.is_empty() && without(&[file])?.0 == State::Green && without(&others)?.0 != State::Green {
            unneeded.push(file.delta.path.display().to_string());
        } else {
            let digest = content_digest(&classifier, fix.tree, &file.delta.path)?;
            result.proved.insert(file.delta.path.clone(), digest);
        }
    }
    let remark =
        if unneeded.is_empty() { String::new() } else { format!("; no test needs {}", unneeded.join(", ")) };
    Ok((State::Red, reason + &remark))
}

/// Makes the tree with `files` put back, settings and manifests included. Inline tests stay.
fn reverted(change: &Change, repo: &Repo, files: &[&Changed]) -> Result<Oid> {
    let tree = change.reverted_where(repo, |file| files.iter().any(|it| std::ptr::eq(*it, file)))?;
    let others = files.iter().filter(|file| file.kind != Part::Production).map(|file| &file.delta);
    let edits = others.flat_map(|it| [(it.path.clone(), None), (it.old_path.clone(), it.old)]);
    repo.edit_tree(tree, &edits.collect())
}

fn output(run: &SuiteRun) -> String {
    run.transcript.iter().map(|(_, output)| output.as_str()).collect()
}

/// Runs the proof against one reverted tree. Returns the state, the reason, and what the tests printed.
fn attempt(
    engine: &mut Engine<'_>,
    change: &Change,
    with: &SuiteRun,
    tree: Oid,
) -> Result<(State, String, String)> {
    let (proof, without) = prove_against(engine, change, with, tree)?;
    let printed = without.as_ref().map(output).unwrap_or_default();
    // Many programs exit so on bad usage or a missing file. Make does on any failure.
    let may_be_misuse = without.is_some_and(|it| {
        it.report.from_console && matches!(it.transcript.last(), Some((Exit::Code(2..=5), _)))
    });
    let names_failure = ["*** [", "assert", "Assert", "FAIL"].iter().any(|word| printed.contains(word));
    let (state, reason) = match (proof.evidence.first(), proof.verdict) {
        (Some(_), _) if may_be_misuse && !names_failure => {
            (State::Inconclusive, "without the fix it exits with 2 to 5, and names no failure".to_owned())
        }
        (Some(it), _) => {
            let said = Vec::from_iter(it.message.lines().take(3)).join(" ");
            (State::Red, format!("without the fix, {} fails: {said}", it.test))
        }
        (None, Verdict::Unguarded) => (State::Green, "the tests pass without the fix too".to_owned()),
        (None, _) => {
            (State::Inconclusive, proof.findings.first().map(|it| it.message.clone()).unwrap_or_default())
        }
    };
    Ok((state, reason, printed))
}
