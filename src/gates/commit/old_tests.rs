//! The new code under the old tests. A test that fails there and passes at the commit was made to
//! pass by test code, whatever form the edit took.

use anyhow::Result;

use super::weakening::{self, Demands};
use super::{CommitGate, is_flagged, locked};
use crate::change::Part;
use crate::engine::{Blame, Conditions, Engine, Failure, KnownTests};
use crate::finding::Finding;
use crate::runner::Outcome;
use crate::test_id::{Selection, SourceTest};

pub(super) fn find_masked(
    gate: &CommitGate<'_>,
    engine: &mut Engine<'_>,
    known_tests: &KnownTests,
    accounted: &[SourceTest],
    said: &[Finding],
) -> Result<Vec<Finding>> {
    let CommitGate { test_index, change, after, .. } = gate;
    let edited = locked::test_code_paths(change);
    let could_fail = change.edits(Part::Production).next().is_some()
        || known_tests.values().any(|was| *was == Outcome::Failed);
    if edited.is_empty() || !could_fail || gate.parents.len() != 1 {
        return Ok(Vec::new());
    }
    let tree = change.with_old_tests(engine.repo)?;
    let mut findings = Vec::new();
    for run in after.runs.iter().filter(|run| !run.is_silent()) {
        let conditions = Conditions::new("with the old tests", gate.reuse);
        let old = engine.run_suite(&run.suite, tree, &Selection::All, conditions)?;
        let (mut edited_tests, mut untouched) = (Vec::new(), Vec::new());
        for id in old.report.with(Outcome::Failed) {
            let test = test_index.locate(change.base, id)?.unwrap_or_else(|| SourceTest::covering(id));
            let is_known = accounted.iter().any(|open| *open == test || run.report.from_console)
                || is_flagged(said, &test);
            if !is_known
                && known_tests.contains_key(id)
                && !after.outcome(id).is_some_and(Outcome::is_failure)
                && !only_follows_the_code(gate, &test)?
            {
                let [before, now] = [change.base, change.tip].map(|tree| test_index.fingerprint(tree, &test));
                let is_untouched = before?.is_some_and(|before| now.is_ok_and(|now| now == Some(before)));
                if is_untouched { &mut untouched } else { &mut edited_tests }.push((id, test));
            }
        }
        let narrow = Selection::covering(edited_tests.iter().map(|(id, _)| *id));
        // Only some other file can have made an untouched test pass, which takes the whole suite to see. It is
        // likelier to have flickered, so the two trees take turns.
        for (suspects, runs, selection) in
            [(edited_tests, &[&old][..], &narrow), (untouched, &[&old, run, &old], &Selection::All)]
        {
            let ids = Vec::from_iter(suspects.iter().map(|(id, _)| *id));
            let unsteady = if ids.is_empty() { Vec::new() } else { engine.confirm(runs, selection, &ids)? };
            for (id, test) in suspects {
                let result = old.report.results[id].clone();
                if unsteady.contains(&id) {
                    let failure = Failure { id: id.clone(), result, blame: Blame::Flaky };
                    findings.push(failure.finding(test_index, change.tip)?);
                } else if !is_flagged(&findings, &test) {
                    let what = format!(
                        "fails on this commit's code unless the test code changes too: {}",
                        result.message.to_string().lines().next().unwrap_or_default()
                    );
                    let line = test_index.line_of(change.tip, &test)?;
                    findings.push(weakening::finding(&test, line, &what).known_as(&edited));
                }
            }
        }
    }
    Ok(findings)
}

/// Whether a test was only edited to call the code in a new way: it has the same values and steps, and each
/// new name is the code's.
fn only_follows_the_code(gate: &CommitGate<'_>, test: &SourceTest) -> Result<bool> {
    let CommitGate { test_index, change, .. } = gate;
    let version = |tree| -> Result<_> {
        let Some(file) = test_index.file(tree, &test.path)? else { return Ok(None) };
        let Some(it) = file.namesakes(&test.names).next_back() else { return Ok(None) };
        let shape = (Demands::of([(&*file, it)]).literals, file.source.statement_count(&it.range));
        Ok(Some((it.digest.clone(), shape, file.source.mentions(&it.range).names)))
    };
    let (Some(old), Some(new)) = (version(change.base)?, version(change.tip)?) else { return Ok(false) };
    let code: String = change
        .edits(Part::Production)
        .filter_map(|file| Some(file.new.as_ref()?.production_text()))
        .collect();
    let is_from_the_code =
        |name: &String| code.split(|it: char| !it.is_alphanumeric() && it != '_').any(|word| word == name);
    Ok(!code.is_empty() && old.0 != new.0 && old.1 == new.1 && new.2.difference(&old.2).all(is_from_the_code))
}
