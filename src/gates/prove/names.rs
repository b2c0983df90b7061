//! Failures that may show only that a test lacks one of the change's new names.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::{Pair, Proof, Prover, explain};
use crate::change::{Names, Part, Rename};
use crate::cycle::TestIndex;
use crate::gates::lacking::{asks_for, hints_at_absence};
use crate::lang::{Language, code_of, has_word, places_of};
use crate::runner::{Outcome, TestResult};
use crate::test_id::TestId;

/// Why a test's failure without the change is no evidence yet.
#[derive(Clone)]
pub(super) struct Doubt {
    pub(super) name: String,
    pub(super) failure: TestResult,
    pub(super) weight: Weight,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Weight {
    /// The test passes on the old code under the new names, so nothing can clear it.
    OnlyRenamed,
    /// It counts only if a hollow tree shows it too.
    Heavy,
    /// The test checks something new, so it also counts if hollowing cannot take that out.
    Light,
}

impl Doubt {
    /// Whether a test fails in the same way on a tree that has the name.
    pub(super) fn is_shown_by(&self, result: &TestResult) -> bool {
        let [before, now] = [&self.failure, result].map(|it| it.message.unredacted().lines().next());
        result.outcome == Outcome::Failed && before == now
    }
}

/// Frameworks spell one name in several ways, as with `dry_run`, `--dry-run` and `DryRun`.
fn folded(text: &str) -> String {
    text.to_lowercase().replace(['-', '_'], "")
}

/// Whether an error may say that an object of the project's has no method for an operator.
fn may_lack_an_operator(message: &str) -> bool {
    message.starts_with("TypeError")
        && !["NoneType", "required positional"].iter().any(|it| message.contains(it))
}

/// Whether tests give or expect a renamed key only as a string, as in `rate("gb")`.
pub(super) fn is_data(rename: &Rename, tests: &str) -> bool {
    static STRING: LazyLock<Regex> = crate::pattern!(r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`$]*`"#);
    let is_bare = |line: &str| has_word(&STRING.replace_all(&code_of(line), " "), &rename.new);
    let is_looked_for = places_of(tests, &rename.new)
        .filter_map(|it| tests.get(it.end + 1..))
        .any(|after| [" in ", "](", "]?.("].iter().any(|way| after.starts_with(way)));
    rename.is_key
        && !is_looked_for
        && has_word(tests, &rename.new)
        && !asks_for(tests, &rename.new)
        && !tests.lines().any(is_bare)
}

impl Prover<'_, '_> {
    fn names(&mut self) -> Result<std::rc::Rc<Names>> {
        match &self.names {
            Some(names) => Ok(names.clone()),
            None => Ok(self.names.insert(self.change.names(self.engine.repo)?.into()).clone()),
        }
    }

    /// Sets aside the proving tests that pass on the old code once it has the new names.
    /// Returns the tests that the tree left open, each with a new name.
    pub(super) fn dismiss_renames(&mut self, pair: &mut Pair) -> Result<Vec<(TestId, String)>> {
        let proving = Vec::from_iter(pair.proving().into_iter().cloned());
        let renames = if proving.is_empty() { Vec::new() } else { self.renames_used_by(&proving)? };
        let Some((first, without)) = renames.first().zip(pair.without.as_ref()) else {
            return Ok(Vec::new());
        };
        let tree = self.change.renamed(self.engine.repo, self.reverted, &renames)?;
        let renamed = self.run_without(&pair.with, tree, &pair.narrowed_to(&Vec::from_iter(&proving)))?;
        let mut open = Vec::new();
        for (id, failure) in proving.iter().filter_map(|id| Some((id, without.report.result(id)?))) {
            match renamed.report.result(id) {
                Some(again) if again.outcome == Outcome::Passed => {
                    let doubt = Doubt {
                        name: first.new.clone(),
                        failure: failure.clone(),
                        weight: Weight::OnlyRenamed,
                    };
                    pair.doubts.insert(id.clone(), doubt);
                }
                Some(again) if again.is_assertion => {}
                _ => open.extend(renames.iter().map(|it| (id.clone(), it.new.clone()))),
            }
        }
        Ok(open)
    }

    /// The renames whose new names the code of these tests spells.
    fn renames_used_by(&mut self, tests: &[TestId]) -> Result<Vec<Rename>> {
        let (names, repo, tip) = (self.names()?, self.engine.repo, self.change.tip);
        if names.renames.is_empty() {
            return Ok(Vec::new());
        }
        let (classifier, mut text) = (self.engine.classifier(), self.change.test_text(repo, tip)?);
        // An earlier commit may have brought the test or its helpers.
        let new_names = Vec::from_iter(names.renames.iter().map(|it| &it.new));
        let units = BTreeSet::from_iter(tests.iter().map(|id| Path::new(&id.unit)));
        let is_own_test =
            |path: &Path| units.contains(path) || path.parent().is_some_and(|it| units.contains(it));
        let is_unplaced = !repo.files(tip)?.paths().any(is_own_test);
        for line in repo.lines_with(tip, &new_names)?.iter() {
            let is_test_code = matches!(classifier.part_by_path(&line.path), Part::Test | Part::Harness);
            let is_helper = !crate::lang::is_named_as_test(&line.path);
            if is_test_code && (is_unplaced || is_helper || is_own_test(&line.path)) {
                text.extend([&line.text, "\n"]);
            }
        }
        let (loose, mut used) = (folded(&text), Vec::new());
        for rename in &names.renames {
            let is_respelled = rename.old != rename.new && folded(&rename.old) == folded(&rename.new);
            // A manifest's export is a path.
            let name = rename.new.trim_matches(['.', '/', '*']);
            let is_used = has_word(&text, name) || !is_respelled && has_word(&loose, &folded(name));
            if is_used && !is_data(rename, &text) && !rename.is_a_fix(&classifier, self.change)? {
                used.push(rename.clone());
            }
        }
        Ok(used)
    }

    /// Sets aside the proving tests whose failures may be for want of a name.
    pub(super) fn raise_doubts(&mut self, pair: &mut Pair) -> Result<()> {
        let left_open = self.dismiss_renames(pair)?;
        let proving = Vec::from_iter(pair.proving().into_iter().cloned());
        let Some(without) = pair.without.as_ref().filter(|_| !proving.is_empty()) else { return Ok(()) };
        let (names, tip) = (self.names()?, self.change.tip);
        if names.added.is_empty() && left_open.is_empty() {
            return Ok(());
        }
        // A proof of a part of the change leaves the names of the other files in place.
        let reverted = self.engine.repo.diff(self.reverted, tip)?;
        let mut added =
            Vec::from_iter(names.added.iter().filter(|it| reverted.iter().any(|file| file.path == it.path)));
        for rename in &names.renames {
            if rename.is_a_fix(&self.engine.classifier(), self.change)? {
                added.retain(|it| it.name != rename.new);
            }
        }
        let (index, all) =
            (TestIndex::new(self.engine.classifier()), self.change.test_text(self.engine.repo, tip)?);
        for (id, failure) in proving.iter().filter_map(|id| Some((id, without.report.result(id)?))) {
            let own = index.locate(tip, id)?.map(|test| index.text_of(tip, &test)).transpose()?.flatten();
            let text = own.as_ref().unwrap_or(&all);
            let is_silent = Language::says(Path::new(&id.unit), |it| it.missing_names_are_undefined);
            let renamed = left_open.iter().filter(|(test, _)| test == id).map(|(_, name)| (name, true));
            let doubt = |(name, is_moved): (&String, bool)| {
                let is_blamed = has_word(failure.message.unredacted(), name);
                // An operator calls its method without naming it.
                let is_operator = name.starts_with("__") && name != "__init__";
                if is_operator && may_lack_an_operator(failure.message.unredacted()) {
                    return Some(Doubt {
                        name: name.clone(),
                        failure: failure.clone(),
                        weight: Weight::Heavy,
                    });
                } else if !(has_word(text, name) || is_blamed && has_word(&all, name)) {
                    return None;
                }
                let is_value = || places_of(text, name).any(|it| !text[it.end..].starts_with('('));
                let is_asked_for = asks_for(text, name);
                let is_in_doubt = is_blamed
                    || failure.is_unexplained
                    || is_asked_for
                    || hints_at_absence(&failure.message)
                    || is_moved && is_silent && is_value();
                let is_checked =
                    failure.is_assertion || pair.with.report.from_console && !failure.is_unexplained;
                let weight =
                    if is_checked && !is_moved && !is_asked_for { Weight::Light } else { Weight::Heavy };
                is_in_doubt.then(|| Doubt { name: name.clone(), failure: failure.clone(), weight })
            };
            let doubts = added.iter().map(|it| (&it.name, it.is_moved)).chain(renamed).filter_map(doubt);
            if let Some(doubt) = doubts.min_by_key(|it| it.weight == Weight::Light) {
                pair.doubts.insert(id.clone(), doubt);
            }
        }
        Ok(())
    }

    /// A proof from the tests that are in light doubt, once hollowing has had its try.
    pub(super) fn despite_doubts(&mut self, pairs: &mut [Pair]) -> Result<Option<Proof>> {
        for index in 0..pairs.len() {
            pairs[index].doubts.retain(|_, doubt| doubt.weight != Weight::Light);
            if let Some(showing) = self.repeat(&mut pairs[index])? {
                return Ok(Some(explain::shown(self.change, showing, pairs)));
            }
        }
        Ok(None)
    }
}
