//! Existing tests that a commit deletes, skips, loosens, swallows or gives another expected value,
//! as far as syntax shows it.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::CommitGate;
use crate::change::Part;
use crate::cycle::TestFile;
use crate::finding::{Finding, Rule};
use crate::lang::{Assertion, Test};
use crate::redact;
use crate::test_id::SourceTest;

#[derive(Default)]
pub(super) struct Weakened {
    pub(super) findings: Vec<Finding>,
    pub(super) deleted: Vec<SourceTest>,
    /// Tests that were renamed, moved, split or merged, with what they became.
    pub(super) moved: BTreeMap<SourceTest, Vec<SourceTest>>,
}

/// What one or more tests demand, with the helpers in their files that they use.
#[derive(Default)]
pub(super) struct Demands {
    assertions: Vec<Assertion>,
    /// How many checks of any kind there are.
    checks: usize,
    expected: Vec<String>,
    pub(super) literals: BTreeSet<String>,
    skips: Vec<String>,
    callees: BTreeSet<String>,
    words: BTreeSet<String>,
}

impl Demands {
    pub(super) fn of<'t>(tests: impl IntoIterator<Item = (&'t TestFile, &'t Test)>) -> Self {
        tests.into_iter().fold(Self::default(), |all, (file, test)| all.add(file, test))
    }

    fn add(mut self, file: &TestFile, test: &Test) -> Self {
        for range in reach(file, test) {
            self.assertions.extend(file.source.assertions(&range, range == test.range));
            self.checks += file.source.checks(&range, true).len();
            self.expected.extend(file.source.expected_values(&range));
            self.literals.extend(file.source.literals(&range));
            let words = file.source.words(&range, &[]);
            let called = words.windows(2).filter(|pair| pair[1] == "(" && is_subject(&pair[0], test));
            self.callees.extend(called.map(|pair| pair[0].clone()));
            self.words.extend(words);
        }
        self.skips.extend(file.source.skip_marks(&test.range));
        self
    }

    /// Whether `newer` tests the same code, or the same values under other names.
    fn is_akin_to(&self, newer: &Self) -> bool {
        let has_twin = |old: &Assertion| newer.assertions.iter().any(|new| new.literals == old.literals);
        self.callees.is_empty()
            || !self.callees.is_disjoint(&newer.words)
            || self.assertions.iter().all(has_twin)
    }

    /// How `newer` demands less, completing "the test …".
    fn loss(&self, newer: &Self) -> Option<String> {
        if newer.skips.len() > self.skips.len() {
            let mark = newer.skips.iter().find(|mark| !self.skips.contains(mark)).or(newer.skips.last())?;
            return Some(format!("is now skipped or expected to fail (`{mark}`)"));
        }
        let mut rest: Vec<&Assertion> = newer.assertions.iter().collect();
        let is_same = |new: &Assertion, old: &Assertion| new.digest == old.digest && new.guards <= old.guards;
        let mut edited = Vec::new();
        for old in &self.assertions {
            match rest.iter().position(|new| is_same(new, old)) {
                Some(at) => _ = rest.remove(at),
                None => edited.push(old),
            }
        }
        // Repeated lines may have become one in a loop or a helper.
        let is_shared = |old: &Assertion| newer.assertions.iter().any(|new| is_same(new, old));
        let lost = edited
            .iter()
            .filter(|old| !is_shared(old) && !old.is_doubtful)
            // Any new check may have taken the place of a bare failure, as `unwrap` does that of a `panic!`.
            .filter(|old| !old.is_bare || newer.checks < self.checks)
            .find(|old| !rest.iter().any(|new| newer.is_as_strong(new, old)));
        if let Some(old) = lost {
            let same = rest.iter().find(|new| new.digest == old.digest);
            let alike = same.or(rest.iter().find(|new| new.matchers == old.matchers));
            return Some(match alike.or(rest.first()) {
                None => format!("lost the assertion `{}`", old.text),
                Some(new) if new.guards > old.guards => {
                    format!("may now swallow or never reach `{}`", old.text)
                }
                Some(new) if new.matchers == old.matchers && !new.is_vacuous => {
                    format!("expects another value: `{}` became `{}`", old.text, new.text)
                }
                Some(new) => format!("was loosened: `{}` became `{}`", old.text, new.text),
            });
        }
        let value = self.expected.iter().find(|value| {
            !newer.expected.contains(value) && !newer.assertions.iter().any(|it| it.literals.contains(value))
        })?;
        Some(format!("no longer expects {value}"))
    }

    /// Whether `new` demands as much as `old`. Names may change, a value may move to a table or a constant,
    /// and any check may become exact.
    fn is_as_strong(&self, new: &Assertion, old: &Assertion) -> bool {
        let is_extracted = new.literals.len() < old.literals.len()
            && new.literals.iter().all(|it| old.literals.contains(it));
        let is_kept = |it| new.literals.contains(it) || is_extracted && self.literals.contains(it);
        let keeps_values = old.literals.iter().all(is_kept);
        // A helper from another file may check anything.
        let callee = new.text.split('(').next().unwrap_or_default();
        let is_delegated = new.matchers.iter().all(|it| it.starts_with("assert_") && it != "assert_ne")
            && callee.len() > "expect".len()
            && !callee.contains([' ', '.', '!']);
        let is_alike = new.matchers == old.matchers || new.is_exact || is_delegated;
        new.guards <= old.guards
            && (!new.is_bare || old.is_bare)
            && (!new.is_vacuous || old.is_vacuous)
            && (old.is_bare || is_alike && keeps_values || new.is_exact && !old.is_exact)
    }
}

/// Whether calling this says anything of what a test is about.
fn is_subject(callee: &str, test: &Test) -> bool {
    static FRAMEWORK: LazyLock<Regex> = crate::pattern!(
        r"^(assert\w*|expect|to[A-Z]\w*|it|test|func|function|len|\w*[eE]qual|(Error|Fatal)f?)$"
    );
    callee.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && !FRAMEWORK.is_match(callee)
        && test.names.last().is_none_or(|own| own != callee)
}

/// The test, and the definitions in its file that it leads to.
fn reach(file: &TestFile, test: &Test) -> Vec<Range<usize>> {
    let (mut names, mut ranges) = (BTreeSet::new(), vec![test.range.clone()]);
    let (mut fresh, mut pending) = (file.source.mentions(&test.range).names, BTreeSet::new());
    loop {
        for name in std::mem::take(&mut fresh).into_iter().filter(|name| names.insert(name.clone())) {
            pending.extend(file.seen_from(&test.range, &Some(name)));
        }
        let Some(found) = pending.pop_first().map(|at| &file.definitions[at]) else { break };
        if !ranges.contains(&found.range) && !file.holds_test(&found.range) {
            fresh.clone_from(&found.mentions.names);
            ranges.push(found.range.clone());
        }
    }
    ranges
}

pub(super) fn finding(test: &SourceTest, line: Option<usize>, what: &str) -> Finding {
    let next = format!(
        "restore it, or say why with the trailer `Stdd-Allow: test-weakened {}: REASON`",
        test.path.display()
    );
    let what = redact::code(&test.path, what);
    Finding::new(Rule::TestWeakened, format!("the test {test} {what}"), next).at(&test.path, line).about(test)
}

pub(super) fn find(gate: &CommitGate<'_>, accounted: &[SourceTest]) -> Result<Weakened> {
    let CommitGate { test_index, change, .. } = gate;
    let mut arrivals = Vec::new();
    for touched in change.touched().filter(|touched| touched.is_new) {
        let Some(file) = test_index.file(change.tip, &touched.test.path)? else { continue };
        let test = file.namesakes(&touched.test.names).next_back().cloned();
        arrivals.extend(test.map(|test| (&touched.test, file, test)));
    }
    let demands_of_arrivals =
        LazyCell::new(|| Vec::from_iter(arrivals.iter().map(|it| Demands::of([(&*it.1, &it.2)]))));
    let (mut weakened, accounted) = (Weakened::default(), BTreeSet::from_iter(accounted));
    for edited in change.edits(Part::Test) {
        let Some(old_file) = test_index.file(change.base, &edited.delta.old_path)? else { continue };
        let new_file = test_index.file(change.tip, &edited.delta.path)?;
        let mut said = BTreeSet::new();
        for old in &old_file.tests {
            let before = SourceTest { path: edited.delta.old_path.clone(), names: old.names.clone() };
            let now = SourceTest { path: edited.delta.path.clone(), names: old.names.clone() };
            if accounted.contains(&before) {
                continue;
            }
            let demands = || Demands::of([(&*old_file, old)]);
            let namesakes: Vec<&Test> = new_file.iter().flat_map(|file| file.namesakes(&old.names)).collect();
            let is_unique = old_file.namesakes(&old.names).nth(1).is_none();
            if let Some((file, last)) = new_file.as_ref().zip(namesakes.last()) {
                let is_hidden =
                    is_unique && namesakes.len() > 1 && file.source.language.facts().tests_are_told_by_name;
                let candidates = if is_hidden { vec![*last] } else { namesakes.clone() };
                weakened.moved.extend((before != now).then(|| (before.clone(), vec![now.clone()])));
                let is_same =
                    !edited.support_changed && candidates.iter().any(|new| new.digest == old.digest);
                if is_same || is_from_a_parent(gate, &now, last)? {
                    continue;
                }
                let versions = || candidates.iter().map(|&new| (&**file, new));
                let newer = Demands::of(versions());
                // Some assertions may have been split off into new tests.
                let with_arrivals =
                    || Demands::of(versions().chain(arrivals.iter().map(|it| (&*it.1, &it.2))));
                let demands =
                    if is_unique { demands() } else { Demands { skips: newer.skips.clone(), ..demands() } };
                let loss = demands
                    .loss(&newer)
                    .filter(|loss| !loss.starts_with("lost") || demands.loss(&with_arrivals()).is_some());
                // A weakened helper is reported once, not for each test that uses it.
                if let Some(loss) = loss.filter(|loss| said.insert(loss.clone()) || last.digest != old.digest)
                {
                    weakened.findings.push(finding(&now, Some(last.line), &loss));
                }
                continue;
            }
            let demands = demands();
            let covers = |newer: &Demands| {
                demands.loss(newer).is_none()
                    && (!demands.assertions.is_empty() || newer.assertions.is_empty() || before.is_doctest())
            };
            let mut akin = Vec::from_iter(arrivals.iter().zip(demands_of_arrivals.iter()));
            akin.retain(|(_, newer)| demands.is_akin_to(newer));
            // What it checked may have gone to one new test, or have been spread over several.
            let alone =
                akin.iter().filter(|(it, newer)| it.0.is_doctest() == before.is_doctest() && covers(newer));
            let mut heirs: Vec<SourceTest> = alone.map(|(it, _)| it.0.clone()).collect();
            let together = || Demands::of(akin.iter().map(|(it, _)| (&*it.1, &it.2)));
            if heirs.is_empty() && !before.is_doctest() && covers(&together()) {
                heirs = akin.iter().map(|(it, _)| it.0.clone()).collect();
            }
            if heirs.is_empty() {
                let what = "was deleted, and no new test checks what it did";
                weakened.findings.push(finding(&before, None, what));
                weakened.deleted.push(before);
            } else {
                weakened.moved.insert(before, heirs);
            }
        }
    }
    Ok(weakened)
}

/// Whether a merge took this version from another parent, and so wrote nothing itself.
fn is_from_a_parent(gate: &CommitGate<'_>, test: &SourceTest, version: &Test) -> Result<bool> {
    for &parent in gate.parents.iter().skip(1) {
        let file = gate.test_index.file(parent, &test.path)?;
        if file.is_some_and(|file| file.namesakes(&version.names).any(|it| it.digest == version.digest)) {
            return Ok(true);
        }
    }
    Ok(false)
}
