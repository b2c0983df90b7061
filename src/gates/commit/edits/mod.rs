//! Judging edits of tests by running them. An edit is a weakening when the old tests notice something that the new
//! ones do not. Syntax chooses what to try, and asks the reviewer about a lost check that has no such witness.

mod demands;
mod old_tests;
mod suspects;
mod syntax;
mod vanished;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use anyhow::Result;

use self::demands::Loss;
use self::old_tests::Objection;
use self::syntax::Edits;
use super::{CommitGate, Judged, State, is_flagged, locked};
use crate::change::Part;
use crate::engine::{Engine, KnownTests};
use crate::finding::{Finding, Rule, Severity, and_more};
use crate::gates::mutate::{Contest, Side, Tried};
use crate::lang::is_version;
use crate::runner::TestResult;
use crate::test_id::SourceTest;
use crate::{process, redact};

/// How much may be run.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub(super) deadline: Option<Instant>,
    /// Otherwise, or if the base was not run, only the edited tests meet the new code.
    pub(super) runs_all_old_tests: bool,
}

/// What an old test notices.
enum Witness {
    TheChange(Objection),
    LaterCode(TestResult),
    Mutant(Tried),
}

/// What the trials showed.
#[derive(Default)]
struct Shown {
    witnesses: BTreeMap<SourceTest, Witness>,
    /// The new tests kill all the mutants that these did.
    matched: BTreeSet<SourceTest>,
}

enum Ruling {
    Kept,
    /// It went with the code that it tested.
    Obsolete(String),
    Question(String),
    /// With what it has in common with others of the same cause.
    Weakened(String, String),
}

/// Reports the tests that a change weakens or takes away, but for those in `accounted`.
pub(super) fn judge(
    gate: &CommitGate<'_>,
    engine: &mut Engine<'_>,
    state: &State,
    accounted: &[SourceTest],
    extent: Extent,
    judged: &mut Judged,
) -> Result<()> {
    let mut edits = syntax::find(gate, accounted)?;
    vanished::find(gate, state, &mut edits, accounted, &mut judged.findings)?;
    let mut suspects = suspects::find(gate, &edits, accounted)?;
    suspects.retain(|test| !is_flagged(&judged.findings, test));
    let mut shown = Shown::default();
    if locked::edits_test_code(gate.change) && !gate.after.is_cut && !gate.after.has_silent_run() {
        let (is_whole, known_tests) = (extent.runs_all_old_tests, &state.known_tests);
        let (known, tests) = ((known_tests, is_whole && !known_tests.is_empty()), [&suspects[..], accounted]);
        let mut work = || show(gate, engine, &edits, known, tests, &mut shown, &mut judged.findings);
        match extent.deadline {
            Some(deadline) => _ = process::until(deadline, work)?,
            None => work()?,
        }
    }
    let judge =
        Judge { gate, edits: &edits, known_tests: &state.known_tests, removed: gate.change.removed_names() };
    let mut said = BTreeSet::new();
    for test in BTreeSet::from_iter(suspects.iter().chain(shown.witnesses.keys())) {
        let heirs = edits.heirs(test);
        let now = heirs.first().filter(|_| heirs.len() == 1).unwrap_or(test);
        let (what, cause, severity, is_question) = match judge.ruling(test, &shown)? {
            _ if is_flagged(&judged.findings, now) => continue,
            Ruling::Kept => continue,
            Ruling::Obsolete(what) => (what, "obsolete".to_owned(), Severity::Note, false),
            Ruling::Question(what) => (what, now.path.display().to_string(), Severity::Warning, true),
            Ruling::Weakened(what, cause) => (what, cause, Severity::Warning, false),
        };
        let is_weakened = severity == Severity::Warning && !is_question;
        judged.lost.extend((is_weakened && edits.vanished.contains(test)).then(|| test.to_string()));
        // A weakened helper is reported once, not for each test that uses it.
        let has_own_edit = !gate.change.touched().all(|it| it.test != *now) || edits.vanished.contains(test);
        if !said.insert((&test.path, what.clone())) && !has_own_edit && !heirs.is_empty() {
            continue;
        }
        let waiver =
            format!("say why with the trailer `Stdd-Allow: test-weakened {}: REASON`", now.path.display());
        let next = match what.starts_with(CHANGED) {
            true => format!(
                "if the old behaviour was right, restore the test and mend the code; if not, {waiver}"
            ),
            false if severity == Severity::Note => "check that it tested nothing else".to_owned(),
            false => format!("restore it, or {waiver}"),
        };
        let finding = Finding::new(
            Rule::TestWeakened,
            format!("the test {now} {}", redact::code(&now.path, &what)),
            next,
        );
        let finding = finding.at(&now.path, gate.test_index.line_of(gate.change.tip, now)?).about(now);
        // An edit of any other file may have done it.
        let is_indirect = heirs.len() == 1 && gate.change.touched().all(|it| it.test != *now);
        let others = gate.change.files.iter().map(|file| &file.delta.path).filter(|_| is_indirect);
        let finding = finding.known_as(others.chain([&test.path])).caused_by(cause);
        judged.findings.push(Finding { severity, is_question, ..finding });
    }
    Ok(())
}

const CHANGED: &str = "shows that behaviour changed";

/// Runs the old tests on the new code, on the code that the range ends with, and on mutants.
fn show(
    gate: &CommitGate<'_>,
    engine: &mut Engine<'_>,
    edits: &Edits,
    known @ (known_tests, _): (&KnownTests, bool),
    tests @ [suspects, _]: [&[SourceTest]; 2],
    shown: &mut Shown,
    findings: &mut Vec<Finding>,
) -> Result<()> {
    let CommitGate { test_index, change, after, .. } = gate;
    let could_fail = change.edits(Part::Production).next().is_some()
        || !edits.losses.is_empty()
        || known_tests.values().any(|was| was.is_failure());
    if could_fail && gate.parents.len() == 1 {
        let objections = old_tests::objections(gate, engine, known, tests, findings)?;
        shown.witnesses.extend(objections.into_iter().map(|(test, it)| (test, Witness::TheChange(it))));
    }
    let mut open = Vec::from_iter(suspects.iter().filter(|it| !shown.witnesses.contains_key(it)).cloned());
    let mut successors =
        Vec::from_iter(open.iter().flat_map(|test| edits.heirs(test)).chain(change.own_tests()));
    successors.retain(|test| test_index.fingerprint(change.tip, test).is_ok_and(|it| it.is_some()));
    if let Some(end) = gate.end.filter(|end| *end != change.tip && !open.is_empty()) {
        let objections = old_tests::later_objections(gate, engine, [&open, &successors], end)?;
        shown.witnesses.extend(objections.into_iter().map(|(test, it)| (test, Witness::LaterCode(it))));
        open.retain(|test| !shown.witnesses.contains_key(test));
    }
    if open.is_empty() {
        return Ok(());
    }
    let (tree, demands) =
        (change.with_old_tests(engine.repo)?, suspects::demands(test_index, change.base, &open)?);
    let paths = suspects::subjects(gate, tree, &open, &demands.callees)?;
    let sides = [Side { tree, tests: &open }, Side { tree: change.tip, tests: &successors }];
    let suites = Vec::from_iter(after.suites().cloned());
    let contest = Contest::hold(engine, &suites, sides, &paths, &demands.words, gate.reuse)?;
    for test in open {
        let is_own = |id| test.matches(id) || after.runs.iter().any(|run| !run.names_tests());
        if let Some((_, mutant)) = contest.witnesses.iter().find(|(killer, _)| is_own(killer)) {
            shown.witnesses.insert(test, Witness::Mutant(mutant.clone()));
        } else if contest.entrants.iter().any(is_own) {
            shown.matched.insert(test);
        }
    }
    Ok(())
}

struct Judge<'j> {
    gate: &'j CommitGate<'j>,
    edits: &'j Edits,
    known_tests: &'j KnownTests,
    /// The names that production code has lost.
    removed: BTreeSet<String>,
}

fn headline(result: &TestResult) -> String {
    result.message.to_string().lines().take(1).collect()
}

impl Judge<'_> {
    fn ruling(&self, test: &SourceTest, shown: &Shown) -> Result<Ruling> {
        let CommitGate { test_index, change, .. } = self.gate;
        let (loss, old) = (self.edits.losses.get(test), suspects::demands(test_index, change.base, [test])?);
        let (witness, file) = (shown.witnesses.get(test), test.path.display().to_string());
        let is_deleted = self.edits.deleted.contains(test);
        let has_run = shown.matched.contains(test)
            || matches!(witness, Some(Witness::Mutant(_) | Witness::LaterCode(_)));
        if let Some(name) = old.words.intersection(&self.removed).next().filter(|_| is_deleted && !has_run) {
            return Ok(Ruling::Obsolete(format!("was deleted with `{name}`, which it tested")));
        }
        let edit = loss.map_or("was edited, or what it uses was", |it| &it.what);
        Ok(match witness {
            Some(Witness::TheChange(objection)) => self.on_objection(test, objection)?,
            Some(Witness::LaterCode(result)) => Ruling::Weakened(
                format!("{edit}, and the old one fails on the code of the last commit: {}", headline(result)),
                file,
            ),
            Some(Witness::Mutant(mutant)) => {
                let place = format!("{}:{}", mutant.path, mutant.line);
                Ruling::Weakened(
                    format!("{edit}; it failed when {} at {place}, and now no test does", mutant.mistake()),
                    file,
                )
            }
            None if is_deleted && self.is_idle_copy(test)? => Ruling::Kept,
            None => self.without_witness(test, loss, shown.matched.contains(test))?,
        })
    }

    fn on_objection(&self, test: &SourceTest, Objection { result, is_old }: &Objection) -> Result<Ruling> {
        let (gate, loss, heirs) = (self.gate, self.edits.losses.get(test), self.edits.heirs(test));
        let (failure, file) = (headline(result), test.path.display().to_string());
        if *is_old {
            let edit = loss.map_or("passes only because test code changed", |it| &it.what);
            return Ok(Ruling::Weakened(format!("{edit}, and it was failing: {failure}"), file));
        } else if let Some(loss) = loss.filter(|it| !it.may_be_reshaping || heirs.is_empty()) {
            return Ok(Ruling::Weakened(
                format!("{}, and the old one fails on the new code: {failure}", loss.what),
                file,
            ));
        }
        let is_edited = gate.change.touched().any(|it| heirs.contains(&it.test));
        if is_edited && suspects::only_grew(gate, self.edits, test)?
            || loss.is_none() && old_tests::only_follows_the_code(gate, test, result)?
        {
            return Ok(Ruling::Kept);
        }
        let Some(lines) =
            heirs.first().map(|it| old_tests::was_and_now(gate, test, it)).transpose()?.flatten()
        else {
            let what =
                format!("{CHANGED}: it fails on the new code unless the test code changes too: {failure}");
            return Ok(Ruling::Weakened(what, "its helpers or data".to_owned()));
        };
        let words = old_tests::differing_words(&lines);
        if let [[was], [now]] = [&words[0][..], &words[1][..]]
            && is_version(was)
            && self.is_new_version(now)?
        {
            return Ok(Ruling::Kept);
        }
        Ok(Ruling::Weakened(
            format!("{CHANGED}: was `{}`, now `{}`", lines[0], lines[1]),
            format!("{words:?}").to_lowercase(),
        ))
    }

    /// Whether the change gives the project this version, and changes nothing else that runs.
    fn is_new_version(&self, version: &str) -> Result<bool> {
        let (change, repo) = (self.gate.change, self.gate.test_index.classifier.repo);
        let lines = repo.lines_with(change.tip, &[version.trim_start_matches('v')])?;
        let mut declaring = lines.iter().filter(|line| line.text.to_lowercase().contains("version"));
        Ok(is_version(version)
            && change.edits(Part::Production).next().is_none()
            && declaring.any(|line| change.edits(Part::Other).any(|file| file.delta.path == line.path)))
    }

    /// Whether a test never ran, and another file of its name has it too, as the source of a built copy does.
    fn is_idle_copy(&self, test: &SourceTest) -> Result<bool> {
        let CommitGate { test_index, change, .. } = self.gate;
        if self.known_tests.keys().any(|id| test.matches(id)) {
            return Ok(false);
        }
        let files = test_index.classifier.repo.files(change.tip)?;
        for path in files.paths().filter(|it| *it != test.path && it.file_stem() == test.path.file_stem()) {
            if test_index.file(change.tip, path)?.is_some_and(|it| it.namesakes(&test.names).next().is_some())
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A test is only written another way if mutants say so, and the tests still have all of its values.
    fn without_witness(&self, test: &SourceTest, loss: Option<&Loss>, is_matched: bool) -> Result<Ruling> {
        let CommitGate { test_index, change, .. } = self.gate;
        let (old, heirs) = (suspects::demands(test_index, change.base, [test])?, self.edits.heirs(test));
        let mut values = BTreeSet::new();
        for path in change.edits(Part::Test).map(|it| &it.delta.path).chain([&test.path]) {
            let file = test_index.file(change.tip, path)?;
            values.extend(file.iter().flat_map(|it| it.source.literals(&it.source.whole())));
        }
        let dropped = old.dropped(|value| values.contains(value));
        let new = suspects::demands(test_index, change.tip, &heirs)?;
        let numbers = Vec::from_iter(dropped.iter().filter(|it| it.parse::<f64>().is_ok()));
        let what = match (loss, numbers.first(), old.new_tolerance(&new)) {
            (Some(loss), ..) if !loss.may_be_reshaping || !is_matched || !dropped.is_empty() => {
                loss.what.clone()
            }
            (_, Some(first), _) => format!("no longer has the value {first}{}", and_more(numbers.len())),
            (.., Some(word)) => format!("now sets a tolerance with `{word}`"),
            _ => match old.lost_error(&new).filter(|it| !heirs.is_empty() && !self.removed.contains(*it)) {
                Some(kind) => format!("no longer expects the error to be `{kind}`"),
                None => return Ok(Ruling::Kept),
            },
        };
        let tried = if is_matched {
            "no mutant that we tried tells the old tests from the new"
        } else {
            "no trial could compare the old tests with the new"
        };
        Ok(Ruling::Question(format!("{what}; {tried}, so is that meant?")))
    }
}
