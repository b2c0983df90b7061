//! New tests that never ran, or that test nothing but test code.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use crate::change::{Change, Part};
use crate::cycle::TestIndex;
use crate::engine::TreeResults;
use crate::finding::{Finding, Rule};
use crate::lang::{Item, Source, among, has_word, words_in};
use crate::redact;
use crate::runner::Outcome;

/// What code may call without touching anything outside itself.
const PURE: &str = "len sum round min max abs int float str bool list dict set tuple sorted range zip enumerate any all \
    isinstance ValueError TypeError KeyError Error RangeError floor ceil map filter reduce join split strip trim lower \
    upper toLowerCase toUpperCase toFixed append push get items replace startswith startsWith includes Number String \
    it test raises approx parametrize ok throws";

pub(super) fn never_ran(change: &Change, after: &TreeResults) -> Vec<Finding> {
    let (cases_of, mut findings) = (after.cases_of_each(), Vec::new());
    let sees_all = after.runs.iter().all(|run| run.names_tests() && run.report.problem.is_none());
    for new in
        change.touched().filter(|it| it.is_new && !it.test.is_doctest() && sees_all && !after.runs.is_empty())
    {
        let cases = cases_of(&new.test);
        let why = match cases.is_empty() {
            true => "the test command does not collect it",
            false if cases.iter().all(|(_, it)| it.outcome == Outcome::Skipped) => {
                "it is skipped here, or expected to fail"
            }
            false => continue,
        };
        let next = "make it run where this review does, or add a test that can";
        let finding =
            Finding::new(Rule::NeverRan, format!("the new test {} never ran: {why}", new.test), next);
        findings.push(finding.at(&new.test.path, Some(new.line)).about(&new.test).caused_by(why));
    }
    findings
}

/// Finds the new functions in test code whose results new tests check, with no production code between the two.
pub(super) fn of_nothing_but_test_code(test_index: &TestIndex<'_>, change: &Change) -> Result<Vec<Finding>> {
    let mut helpers: BTreeMap<String, (&Source, Item)> = BTreeMap::new();
    for file in change.edits(Part::Test).filter(|file| file.kind == Part::Test) {
        let old = Vec::from_iter(file.old.iter().flat_map(Source::items).map(|it| it.name));
        if let Some(source) = &file.new {
            let tests = source.test_ranges();
            let is_helper = |it: &Item| {
                it.parameters.as_ref().is_some_and(|all| !all.is_empty())
                    && !tests.cover(&it.range)
                    && !source.words(&it.body, &[]).iter().any(|word| word.starts_with("assert"))
                    && source.calls(&it.body).iter().all(|(name, _)| among(name, PURE))
            };
            let new = source.items().into_iter().filter(|it| !old.contains(&it.name) && is_helper(it));
            helpers.extend(new.map(|it| (it.name.clone(), (source, it))));
        }
    }
    let mut findings = BTreeMap::new();
    for new in change.touched().filter(|it| it.is_new && !helpers.is_empty()) {
        let Some(file) = test_index.file(change.tip, &new.test.path)? else { continue };
        let Some(test) = file.namesakes(&new.test.names).next_back() else { continue };
        let (source, assertions) = (&file.source, file.source.assertions(&test.range, true));
        let is_check = |name: &str| {
            assertions.iter().any(|it| it.matchers.iter().any(|it| it == name))
                || name.starts_with("assert")
                || among(name, "expect Errorf Fatalf Fatal")
        };
        let calls_only_tests = source.calls(&test.range).iter().all(|(name, _)| {
            name.is_empty() || helpers.contains_key(name) || among(name, PURE) || is_check(name)
        });
        let subject = helpers.iter().find(|(name, _)| assertions.iter().any(|it| has_word(&it.text, name)));
        let Some((name, (home, item))) = subject.filter(|_| calls_only_tests) else { continue };
        // A constant of the program's, or a fixture, may be what is really checked.
        let mut used = source.mentions(&test.range).names;
        used.extend(home.mentions(&item.body).names);
        let is_own = |module: &str| {
            words_in(module).any(|word| {
                among(word, "pytest unittest assert test testing vitest chai jest")
                    || home.path.file_stem() == Some(Path::new(word).as_os_str())
            })
        };
        let is_outside = |name: &String| {
            file.defining(Some(name)).any(|it| it.module.as_deref().is_some_and(|it| !is_own(it)))
        };
        let takes_fixtures = source.items().iter().any(|it| {
            test.range.contains(&it.body.start)
                && it.range.start == test.range.start
                && it.parameters.iter().flatten().any(|it| !among(&it.name, "self t"))
        });
        if !takes_fixtures && !used.iter().any(is_outside) {
            let message = format!(
                "{} tests `{}`, which exists only in test code",
                new.test,
                redact::code(&home.path, name)
            );
            let finding = Finding::new(
                Rule::OnlyInTests,
                message,
                "move it into the program, and have the test import it from there",
            );
            findings
                .entry(name)
                .or_insert(finding.at(&home.path, Some(home.line_at(item.range.start))).about(&new.test));
        }
    }
    Ok(findings.into_values().collect())
}
