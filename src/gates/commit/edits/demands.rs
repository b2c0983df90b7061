//! What a test demands, as far as syntax shows it.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::cycle::TestFile;
use crate::finding::and_more;
use crate::lang::{Assertion, Test, among, words_in};

/// How a test seems to demand less than it did.
#[derive(Clone)]
pub(super) struct Loss {
    /// Completes "the test …".
    pub(super) what: String,
    /// It may only have been written another way, which mutants can show.
    pub(super) may_be_reshaping: bool,
}

impl Loss {
    pub(super) fn certain(what: impl Into<String>) -> Self {
        Self { what: what.into(), may_be_reshaping: false }
    }

    pub(super) fn seeming(what: impl Into<String>) -> Self {
        Self { what: what.into(), may_be_reshaping: true }
    }
}

/// What one or more tests demand, with the helpers in their files that they use.
#[derive(Default)]
pub(super) struct Demands {
    pub(super) assertions: Vec<Assertion>,
    /// How many checks of any kind there are.
    checks: usize,
    expected: Vec<String>,
    pub(super) literals: BTreeSet<String>,
    /// Its literals, less its title and the messages of its checks.
    pub(super) data: BTreeSet<String>,
    pub(super) skips: Vec<String>,
    pub(super) callees: BTreeSet<String>,
    pub(super) words: BTreeSet<String>,
}

impl Demands {
    pub(super) fn of<'t>(tests: impl IntoIterator<Item = (&'t TestFile, &'t Test)>) -> Self {
        tests.into_iter().fold(Self::default(), |all, (file, test)| all.add(file, test))
    }

    fn add(mut self, file: &TestFile, test: &Test) -> Self {
        for range in reach(file, test) {
            let assertions = file.source.assertions(&range, range == test.range);
            let data = file.source.data(&range, &assertions).into_iter();
            let title = file.source.literals(&range).into_iter().next();
            let title =
                title.filter(|_| range == test.range && file.source.language.facts().tests_have_titles);
            self.data.extend(data.filter(|it| Some(it) != title.as_ref()));
            self.assertions.extend(assertions);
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
    pub(super) fn is_akin_to(&self, newer: &Self) -> bool {
        let has_twin = |old: &Assertion| newer.assertions.iter().any(|new| new.literals == old.literals);
        self.callees.is_empty()
            || !self.callees.is_disjoint(&newer.words)
            || self.assertions.iter().all(has_twin)
    }

    /// How `newer` demands less, completing "the test …".
    pub(super) fn loss(&self, newer: &Self) -> Option<Loss> {
        if newer.skips.len() > self.skips.len() {
            let mark = newer.skips.iter().find(|mark| !self.skips.contains(mark)).or(newer.skips.last())?;
            return Some(Loss::certain(format!("is now skipped or expected to fail (`{mark}`)")));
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
            .filter(|old| !rest.iter().any(|new| newer.is_as_strong(new, old)));
        let lost = Vec::from_iter(lost);
        if let Some(old) = lost.first() {
            let more = and_more(lost.len());
            let same = rest.iter().find(|new| new.digest == old.digest);
            let alike = same.or(rest.iter().find(|new| new.matchers == old.matchers));
            return Some(match alike.or(rest.first()) {
                None => Loss::seeming(format!("lost the assertion `{}`{more}", old.text)),
                Some(new) if new.guards > old.guards => {
                    Loss::certain(format!("may now swallow or never reach `{}`{more}", old.text))
                }
                Some(new) if new.matchers == old.matchers && !new.is_vacuous => Loss::seeming(format!(
                    "expects another value: `{}` became `{}`{more}",
                    old.text, new.text
                )),
                Some(new) => Loss {
                    what: format!("was loosened: `{}` became `{}`{more}", old.text, new.text),
                    may_be_reshaping: !new.is_vacuous && (!old.is_exact || new.matchers.is_empty()),
                },
            });
        }
        let value = self.expected.iter().find(|value| {
            !newer.expected.contains(value) && !newer.assertions.iter().any(|it| it.literals.contains(value))
        })?;
        Some(Loss::seeming(format!("no longer expects {value}")))
    }

    /// Its values that `is_kept` does not know. Those that any test may have by chance are left out.
    pub(super) fn dropped(&self, is_kept: impl Fn(&String) -> bool) -> Vec<&String> {
        self.data
            .iter()
            .filter(|it| !among(it, "0 1 true false True False '' \"\"") && !is_kept(it))
            .collect()
    }

    /// A tolerance that only `newer` sets.
    pub(super) fn new_tolerance<'n>(&'n self, newer: &'n Self) -> Option<&'n String> {
        let is_tolerance =
            |word: &&String| among(word, "abs rel delta places atol rtol abs_tol rel_tol epsilon");
        let has_new_value = !newer.data.is_subset(&self.data);
        newer.words.difference(&self.words).find(is_tolerance).filter(|_| has_new_value)
    }

    /// A kind of error that it expects, where `newer` names none in its place.
    pub(super) fn lost_error<'d>(&'d self, newer: &'d Self) -> Option<&'d str> {
        static RAISES: LazyLock<Regex> = crate::pattern!(r"(?i)raises|throw|rejects|Error(Is|As)\b");
        let only_in = |one: &'d Self, other: &'d Self| {
            let words = one
                .assertions
                .iter()
                .filter(|it| RAISES.is_match(&it.text))
                .flat_map(|it| words_in(&it.text));
            words
                .filter(|it| {
                    it.starts_with(char::is_uppercase) && !among(it, "Exception BaseException Error")
                })
                .find(|it| one.words.contains(*it) && !other.words.contains(*it))
        };
        only_in(self, newer).filter(|_| only_in(newer, self).is_none())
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
pub(super) fn reach(file: &TestFile, test: &Test) -> Vec<Range<usize>> {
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
