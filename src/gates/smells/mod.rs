//! Smells: tests that cannot fail for the right reason, as far as syntax shows it.

mod hard_coded;
mod helpers;

use std::collections::BTreeSet;

use anyhow::Result;

use self::helpers::Helpers;
use crate::change::{Change, Part, Reader};
use crate::cycle::{TestFile, TestIndex};
use crate::finding::{Finding, Rule, Severity};
use crate::lang::{Demand, Language, Test, places_of, words_in};
use crate::redact;
use crate::test_id::SourceTest;

#[derive(Default)]
pub(crate) struct Smells {
    /// How many tests were read.
    pub(crate) tests: usize,
    /// A smell that a test had before the change is a note.
    pub(crate) findings: Vec<Finding>,
}

pub(crate) fn smells(test_index: &TestIndex<'_>, change: &Change) -> Result<Smells> {
    let reader = Reader::new(test_index.classifier.repo, change)?;
    let (now, before) = (Helpers::new(test_index, change.tip), Helpers::new(test_index, change.base));
    let changed: BTreeSet<SourceTest> = test_index.changed_tests(change)?.into_iter().collect();
    let (mut found, mut said) = (Smells::default(), BTreeSet::new());
    for edited in change.edits(Part::Test).filter(|file| file.delta.new.is_some()) {
        let path = &edited.delta.path;
        if let Err(reason) = reader.read(edited) {
            let may_hold_tests = Language::of(path).is_some() || crate::change::is_named_as_test(path);
            found.findings.extend(may_hold_tests.then(|| reason.finding(edited)));
            continue;
        }
        let Some(file) = test_index.file(change.tip, path)? else { continue };
        let old_file = test_index.file(change.base, &edited.delta.old_path)?;
        for test in &file.tests {
            let name = SourceTest { path: path.clone(), names: test.names.clone() };
            if name.is_doctest() || !changed.contains(&name) {
                continue;
            }
            found.tests += 1;
            for (rule, line, what) in of_test(&now, &file, test)? {
                let old = old_file.as_ref().and_then(|old| Some((old, old.namesakes(&test.names).next()?)));
                let had = old.map(|(old, test)| of_test(&before, old, test)).transpose()?.unwrap_or_default();
                let finding = Finding::new(rule, format!("{} {what}", test.names.join(" > ")), advice(rule));
                let finding = finding.at(path, Some(line)).about(&name);
                // A mark on a group is reported once.
                if said.insert((path, line, rule)) {
                    let is_inherited = had.iter().any(|it| it.0 == rule);
                    let severity = if is_inherited { Severity::Note } else { finding.severity };
                    found.findings.push(finding.with_severity(severity));
                }
            }
        }
    }
    found.findings.extend(hard_coded::find(&now, &reader, change)?);
    Ok(found)
}

/// Each smell's rule, its line, and what completes "the test …".
fn of_test(helpers: &Helpers<'_>, file: &TestFile, test: &Test) -> Result<Vec<(Rule, usize, String)>> {
    let source = &file.source;
    let sightings = [
        (Rule::Only, "keeps other tests from running", source.language.focus(source, test)),
        (Rule::Skipped, "is skipped", source.language.skip(source, test)),
        (Rule::Swallowed, "swallows failures", source.swallowing(test)),
        (
            Rule::Internals,
            "reaches into internals",
            source.intrusion(test).filter(|(_, code)| !is_data_field(helpers, code)),
        ),
    ];
    let describe = |(rule, what, seen): (Rule, &str, Option<(usize, String)>)| {
        seen.map(|(line, code)| (rule, line, format!("{what}: `{}`", redact::code(&source.path, &code))))
    };
    let mut smells: Vec<_> = sightings.into_iter().filter_map(describe).collect();
    let checks = source.checks(&test.range, true);
    for check in checks.iter().filter(|check| check.demand == Demand::Nothing) {
        let code = redact::code(&source.path, &check.text);
        smells.push((Rule::Tautology, check.line, format!("asserts what is always true: `{code}`")));
    }
    let mut demands = Vec::from_iter(checks.iter().map(|check| check.demand));
    if demands.contains(&Demand::Behaviour)
        || smells.iter().any(|it| it.0 == Rule::Skipped)
        || source.language.passes_by_running(source, test)
    {
        return Ok(smells);
    }
    demands.extend(helpers.demands(file, test)?);
    let all =
        |demand| demands.contains(&demand) && demands.iter().all(|&it| it == demand || it == Demand::Nothing);
    let smell = if demands.is_empty() {
        Some((Rule::NoAssertion, "asserts nothing"))
    } else if all(Demand::Mock) {
        Some((Rule::MockOnly, "asserts only how mocks were called"))
    } else {
        all(Demand::Snapshot).then_some((Rule::SnapshotOnly, "asserts only snapshots"))
    };
    smells.extend(smell.map(|(rule, what)| (rule, test.line, what.to_owned())));
    Ok(smells)
}

/// Whether code reads a name that production code writes only as a key of its data, as with `_tag`.
fn is_data_field(helpers: &Helpers<'_>, code: &str) -> bool {
    let Some(name) = words_in(code).filter(|it| it.starts_with('_')).last() else { return false };
    let classifier = helpers.test_index.classifier;
    let lines = classifier.repo.lines_with(helpers.tree, &[name]).unwrap_or_default();
    let lines =
        Vec::from_iter(lines.iter().filter(|it| classifier.part_by_path(&it.path) == Part::Production));
    let is_used = |is_such: &dyn Fn(&str, &str) -> bool| {
        lines
            .iter()
            .any(|it| places_of(&it.text, name).any(|at| is_such(&it.text[..at.start], &it.text[at.end..])))
    };
    is_used(&|_, after| after.trim_start_matches(['"', '\'']).starts_with(':'))
        && !is_used(&|before, _| {
            ["self.", "this.", "private ", "protected "].iter().any(|it| before.ends_with(it))
        })
}

fn advice(rule: Rule) -> &'static str {
    match rule {
        Rule::Only => "take the mark away, so that every test runs",
        Rule::Skipped => "make it run, skip it only under a condition, or delete it",
        Rule::Swallowed => "let the error fail the test, or assert the one that you expect",
        Rule::Internals => "test through the public interface",
        Rule::Tautology => "compare the result with a value that you worked out yourself",
        Rule::MockOnly | Rule::SnapshotOnly => "also assert a result that a user of the code would see",
        _ => "assert what the code returns or does",
    }
}
