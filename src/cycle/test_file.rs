//! The tests and definitions of one file, found by name without going through all of them.

use std::collections::HashMap;
use std::ops::Range;

use crate::change::Part;
use crate::lang::{Definition, Ranges, Source, Test, Unit};
use crate::memo::grouped;
use crate::test_id::{SourceTest, TestId, stem};

pub(crate) struct TestFile {
    pub(crate) source: Source,
    pub(crate) tests: Vec<Test>,
    pub(crate) definitions: Vec<Definition>,
    pub(super) part: Part,
    test_ranges: Ranges,
    /// Places in `tests`, by the stem of the last name.
    by_stem: HashMap<String, Vec<usize>>,
    by_names: HashMap<Vec<String>, Vec<usize>>,
    /// Places in `definitions`, with their scopes in the same order.
    defined: HashMap<Option<String>, (Vec<usize>, Ranges)>,
}

impl TestFile {
    pub(super) fn new(mut source: Source, part: Part) -> Self {
        let definitions = source.definitions(part != Part::Production);
        let tests = source.real_tests(part != Part::Production);
        if tests.is_empty() {
            source.drop_tree();
        }
        let with_scopes = |(name, places): (_, Vec<usize>)| {
            let scopes = Ranges::new(places.iter().map(|&at| definitions[at].scope.clone()));
            (name, (places, scopes))
        };
        let defined = grouped(definitions.iter().map(|it| it.name.clone()).zip(0..));
        let stems = tests.iter().map(|it| stem(it.names.last().map_or("", String::as_str)).to_owned());
        Self {
            test_ranges: Ranges::new(tests.iter().map(|test| test.range.clone())),
            by_stem: grouped(stems.zip(0..)),
            by_names: grouped(tests.iter().map(|it| it.names.clone()).zip(0..)),
            defined: defined.into_iter().map(with_scopes).collect(),
            source,
            tests,
            definitions,
            part,
        }
    }

    pub(super) fn named(&self, test: &Test) -> SourceTest {
        SourceTest { path: self.source.path.clone(), names: test.names.clone() }
    }

    /// The tests with these names, in source order.
    pub(crate) fn namesakes(&self, names: &[String]) -> impl DoubleEndedIterator<Item = &Test> + use<'_> {
        self.by_names.get(names).into_iter().flatten().map(|&at| &self.tests[at])
    }

    /// The test that is reported as `id`. One that is written under that name comes first.
    pub(super) fn reported_as(&self, id: &TestId) -> Option<SourceTest> {
        let alike = id.names.iter().filter_map(|name| self.by_stem.get(stem(name))).flatten();
        let tests = self.namesakes(&id.names).chain(alike.map(|&at| &self.tests[at])).chain(&self.tests);
        tests.map(|test| self.named(test)).find(|test| test.matches(id))
    }

    pub(crate) fn holds_test(&self, range: &Range<usize>) -> bool {
        self.test_ranges.starting_in(range).next().is_some()
    }

    /// The definitions of `name` in any scope. `None` finds those that act without being named.
    pub(crate) fn defining(&self, name: Option<&str>) -> impl Iterator<Item = &Definition> + use<'_> {
        let places = self.defined.get(&name.map(str::to_owned)).into_iter().flat_map(|(places, _)| places);
        places.map(|&at| &self.definitions[at])
    }

    /// The places in `definitions` of those of `name` that a test at `place` sees.
    pub(crate) fn seen_from(&self, place: &Range<usize>, name: &Option<String>) -> Vec<usize> {
        let found = self.defined.get(name).into_iter();
        found.flat_map(|(places, scopes)| scopes.around(place).map(|at| places[at])).collect()
    }

    /// The same for a test in another file.
    pub(super) fn seen_from_outside(&self, name: &Option<String>) -> Vec<usize> {
        let bytes = self.source.bytes();
        // Where a folder's files share their declarations, imports and directives still hold for one file.
        let is_private = |it: &Definition| {
            self.source.language.facts().unit == Unit::Folder
                && (it.module.is_some() || bytes[it.range.clone()].starts_with(b"//"))
        };
        let mut places = self.seen_from(&(bytes.len()..bytes.len()), name);
        places.retain(|&at| !is_private(&self.definitions[at]));
        places
    }

    pub(super) fn defined_names(&self) -> impl Iterator<Item = &Option<String>> {
        self.defined.keys()
    }
}
