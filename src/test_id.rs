//! The link between a test in the source and its name in a report.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::path::{Path, PathBuf};

use regex::Regex;
use serde::{Deserialize, Serialize};

pub(crate) use crate::lang::{ANY_TEXT, DOCTEST};
use crate::lang::{Language, Unit};
use crate::memo::grouped;

/// A test as a runner reports it, made independent of line numbers and of the sandbox.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct TestId {
    /// What is loaded as a whole: a file, a crate's root file, a Go package's folder, a class.
    pub(crate) unit: String,
    /// From the outermost group inwards. Empty for the unit itself, when it cannot be loaded.
    pub(crate) names: Vec<String>,
}

impl TestId {
    pub(crate) fn new(unit: impl Into<String>, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { unit: unit.into(), names: names.into_iter().map(Into::into).collect() }
    }

    pub(crate) fn of_unit(unit: impl Into<String>) -> Self {
        Self { unit: unit.into(), names: Vec::new() }
    }

    /// Whether `other` is this test, or a test inside this group or unit.
    pub(crate) fn contains(&self, other: &Self) -> bool {
        self.unit == other.unit && other.names.starts_with(&self.names)
    }
}

impl fmt::Display for TestId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.unit == "." && self.names.is_empty() {
            return formatter.write_str("the root package");
        }
        let unit = std::iter::once(&self.unit).filter(|unit| *unit != ".");
        let parts: Vec<&str> = unit.chain(&self.names).map(String::as_str).collect();
        formatter.write_str(&parts.join("::"))
    }
}

/// A test as the source has it; with no names, every test in the file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct SourceTest {
    pub(crate) path: PathBuf,
    pub(crate) names: Vec<String>,
}

impl SourceTest {
    /// Stands for every test in a file.
    pub(crate) fn whole_file(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), names: Vec::new() }
    }

    /// The test to select so that a runner runs `id` again.
    pub(crate) fn covering(id: &TestId) -> Self {
        let has_title = Language::says(Path::new(&id.unit), |it| it.tests_have_titles);
        let mut names = id.names.clone();
        if let Some(at) = names.iter().position(|name| name.starts_with(DOCTEST)) {
            names[at] = DOCTEST.to_owned();
        } else if let Some(last) = names.last_mut() {
            *last = if has_title { without_ordinal(last) } else { without_arguments(last) }.into();
        }
        Self { path: PathBuf::from(&id.unit), names }
    }

    pub(crate) fn is_doctest(&self) -> bool {
        self.names.last().is_some_and(|name| name == DOCTEST)
    }

    /// Whether the reported `id` is this test, one of its cases, or the unit that holds it.
    pub(crate) fn matches(&self, id: &TestId) -> bool {
        let unit = Path::new(&id.unit);
        if unit == self.path {
            return self.named_by(&id.names);
        }
        let language = Language::of(&self.path);
        match language.map(|it| it.facts().unit) {
            Some(Unit::Folder) => {
                let same_package = self.path.parent() == Some(unit)
                    || id.unit == "." && self.path.parent() == Some(Path::new(""));
                // A suite's methods are reported as subtests of the function that runs them.
                let named =
                    |name: &String| id.names.iter().take(2).any(|reported| without_ordinal(reported) == name);
                same_package && (id.names.is_empty() || self.names.first().is_none_or(named))
            }
            Some(Unit::ModuleTree) if !self.is_doctest() => {
                language.and_then(|it| it.module_path(&self.path, unit)).is_some_and(|modules| {
                    id.names.is_empty()
                        || id.names.starts_with(&modules)
                            && id.names.len() > modules.len()
                            && self.named_by(&id.names[modules.len()..])
                })
            }
            _ => self.in_class(id),
        }
    }

    fn named_by(&self, reported: &[String]) -> bool {
        if self.is_doctest() {
            // Runners prefix a doctest's item with modules that the file does not show.
            let item = &self.names[..self.names.len() - 1];
            return reported
                .split_last()
                .is_none_or(|(last, path)| last.starts_with(DOCTEST) && path.ends_with(item));
        }
        let has_title = Language::says(&self.path, |it| it.tests_have_titles);
        self.names.iter().zip(reported).all(|(written, reported)| {
            if written.contains(ANY_TEXT) {
                Regex::new(&format!("(?s)^{}$", name_pattern(written)))
                    .is_ok_and(|pattern| pattern.is_match(without_ordinal(reported)))
            } else {
                written == reported
                    || written == without_ordinal(reported)
                    || !has_title && written == without_arguments(reported)
            }
        })
    }

    /// Whether `id` is in this file's class. JUnit reports name a class,
    /// such as `com.shop.TaxTest$Nested`, where others name a file.
    fn in_class(&self, id: &TestId) -> bool {
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
        let is_file = id.unit.contains('/') || Language::of(Path::new(&id.unit)).is_some();
        !is_file
            && id.unit.split(['.', '$']).any(|part| part == stem)
            && match (self.names.last(), id.names.last()) {
                (Some(written), Some(reported)) => written == without_arguments(reported),
                _ => true,
            }
    }
}

impl fmt::Display for SourceTest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        TestId::new(self.path.to_string_lossy(), &self.names).fmt(formatter)
    }
}

/// A regular expression, valid in Rust and in JavaScript, for a name as the source has it.
pub(crate) fn name_pattern(name: &str) -> String {
    let mut pattern = String::new();
    for character in name.chars() {
        match character {
            ANY_TEXT => pattern.push_str(".*"),
            special if "\\^$.|?*+()[]{}".contains(special) => pattern.extend(['\\', special]),
            plain => pattern.push(plain),
        }
    }
    pattern
}

/// What a name as it is written has in common with the names that its cases are reported under.
pub(crate) fn stem(name: &str) -> &str {
    name.split(['[', '(', '#']).next().unwrap_or(name).trim_end()
}

/// Reported tests, each with a value, in which those of a source test are found without going through all.
pub(crate) struct Reported<'a, V> {
    all: Vec<(&'a TestId, V)>,
    /// Places in `all`, by the stem of each name.
    by_any: HashMap<&'a str, Vec<usize>>,
    /// The same by the last name, which is empty for a whole unit.
    by_last: HashMap<&'a str, Vec<usize>>,
}

impl<'a, V: Copy> Reported<'a, V> {
    pub(crate) fn new(all: impl IntoIterator<Item = (&'a TestId, V)>) -> Self {
        let all = Vec::from_iter(all);
        let ids = || all.iter().map(|(id, _)| *id).zip(0..);
        let by_any = grouped(ids().flat_map(|(id, at)| id.names.iter().map(move |name| (stem(name), at))));
        let by_last = grouped(ids().map(|(id, at)| (id.names.last().map_or("", |name| stem(name)), at)));
        Self { all, by_any, by_last }
    }

    /// Those that `test` matches, in the order given.
    pub(crate) fn of(&self, test: &SourceTest) -> Vec<(&'a TestId, V)> {
        let is_plain = !test.is_doctest() && !test.names.iter().any(|name| name.contains(ANY_TEXT));
        // A folder's test is matched by its first name alone.
        let is_subtest = test.names.len() > 1 && Language::says(&test.path, |it| it.unit == Unit::Folder);
        let places: BTreeSet<usize> = match test.names.split_last().filter(|_| is_plain && !is_subtest) {
            Some((last, groups)) => {
                let around = groups.iter().map(|name| stem(name)).chain([""]);
                let around = around.filter_map(|name| self.by_last.get(name));
                around.chain(self.by_any.get(stem(last))).flatten().copied().collect()
            }
            None => return self.all.iter().filter(|(id, _)| test.matches(id)).copied().collect(),
        };
        places.into_iter().map(|at| self.all[at]).filter(|(id, _)| test.matches(id)).collect()
    }
}

fn without_arguments(name: &str) -> &str {
    without_ordinal(name).split(['[', '(']).next().unwrap_or(name)
}

/// Tests that share a name are told apart as `name #2`.
pub(crate) fn without_ordinal(name: &str) -> &str {
    match name.rsplit_once(" #") {
        Some((plain, number)) if number.parse::<u32>().is_ok() => plain,
        _ => name,
    }
}

/// The tests that a trial must run. A runner may run more, but never one that the project's own
/// command would leave out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Selection {
    All,
    Only(Vec<SourceTest>),
}

impl Selection {
    pub(crate) fn only(tests: impl IntoIterator<Item = SourceTest>) -> Self {
        Self::Only(BTreeSet::from_iter(tests).into_iter().collect())
    }

    /// Selects the tests to run in order to see these reported ones again.
    pub(crate) fn covering<'i>(ids: impl IntoIterator<Item = &'i TestId>) -> Self {
        Self::only(ids.into_iter().map(SourceTest::covering))
    }

    pub(crate) fn includes(&self, id: &TestId) -> bool {
        match self {
            Self::All => true,
            // Most are found under their own names, without going through all of them.
            Self::Only(tests) => {
                tests.binary_search(&SourceTest::covering(id)).is_ok_and(|at| tests[at].matches(id))
                    || tests.iter().any(|test| test.matches(id))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn looking_a_test_up_agrees_with_going_through_all() {
        let words = ["a", "a[1]", "a #2", "a()", "b", "#b", "a\u{2026}", DOCTEST];
        let one = words.map(|word| vec![word.to_owned()]);
        let two = one.iter().flat_map(|group| one.iter().map(|name| [&group[..], name].concat()));
        let names = Vec::from_iter(two.chain(one.clone()).chain([Vec::new()]));
        let places = [
            ("t.py", "t.py"),
            ("t.js", "t.js"),
            ("p/t_test.go", "p"),
            ("src/a.rs", "src/lib.rs"),
            ("ShopTest.java", "shop.ShopTest"),
        ];
        for (path, unit) in places {
            let ids = Vec::from_iter(names.iter().map(|names| TestId::new(unit, names)));
            let reported = Reported::new(ids.iter().map(|id| (id, ())));
            for test in names.iter().map(|names| SourceTest { path: path.into(), names: names.clone() }) {
                let expected = Vec::from_iter(ids.iter().filter(|id| test.matches(id)).map(|id| (id, ())));
                assert_eq!(reported.of(&test), expected, "{test}");
            }
        }
    }
}
