//! Reach: which tests ran which regions of the files that were watched.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::lang::Source;
use crate::test_id::TestId;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Reach {
    /// The tests that were watched, in the order in which they ran, with their times. A test's number is its
    /// place here. One may stand for all the tests inside it. Any other test may have run anything.
    pub(crate) tests: Vec<(TestId, Duration)>,
    /// Tests that may have run anything, and that a worker can be asked for all the same.
    pub(super) unseen: Vec<(TestId, Duration)>,
    /// The numbers that [`Self::with_unseen_tests`] has given them.
    #[serde(skip)]
    anywhere: Range<usize>,
    files: BTreeMap<PathBuf, FileReach>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct FileReach {
    /// The length of the text that the ranges are about.
    length: usize,
    /// In the order of [`Source::regions`].
    regions: Vec<RegionReach>,
    unbuilt: Vec<Range<usize>>,
    /// The tests that read the file as text.
    readers: BTreeSet<usize>,
}

#[derive(Clone, Serialize, Deserialize)]
struct RegionReach {
    range: Range<usize>,
    is_function: bool,
    visitors: BTreeSet<Visitor>,
}

/// For whom some code ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Visitor {
    /// The test of this number, in its own process or in a child.
    Test(usize),
    /// A fixture that tests share, a cache, or a thread or child whose test we cannot tell.
    Shared,
    /// A file that was being loaded, or a build.
    Load,
}

/// What is known of one place in the code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Reached {
    Unknown,
    /// It is left out of the build here.
    Unbuilt,
    Unrun,
    /// Only these tests ran it.
    By(Vec<usize>),
    /// It ran outside any one test, so any test may use what it made.
    ForAll {
        at_load: bool,
    },
}

impl Reach {
    /// Starts a file's record, in which nothing has run yet. A file that is never watched is unknown.
    pub(super) fn watch(&mut self, source: &Source) {
        let unrun = source.regions().into_iter().map(|region| RegionReach {
            range: region.range,
            is_function: region.is_function,
            visitors: BTreeSet::new(),
        });
        self.files.entry(source.path.clone()).or_insert(FileReach {
            length: source.bytes().len(),
            regions: unrun.collect(),
            ..FileReach::default()
        });
    }

    /// Moves a file's ranges to its text in the tree, from which a checkout may differ in its line ends.
    pub(crate) fn align(&mut self, path: &Path, stored: &[u8]) {
        let Some(file) = self.files.get_mut(path).filter(|file| file.length != stored.len()) else { return };
        let bare_ends = stored.find_iter("\n").filter(|at| !stored[..*at].ends_with(b"\r"));
        let added = Vec::from_iter(bare_ends.enumerate().map(|(earlier, at)| at + earlier));
        if stored.len() + added.len() != file.length {
            // A filter has changed more than that.
            return self.forget(path);
        }
        let moved = |offset: usize| offset - added.partition_point(|at| *at < offset);
        for range in file.regions.iter_mut().map(|region| &mut region.range).chain(&mut file.unbuilt) {
            *range = moved(range.start)..moved(range.end);
        }
        file.length = stored.len();
    }

    /// Gives up on a file, whose lines are then unknown.
    fn forget(&mut self, path: &Path) {
        self.files.remove(path);
    }

    /// Adds a test that has not been added yet.
    pub(super) fn add_test(&mut self, id: TestId, took: Duration) -> Visitor {
        self.tests.push((id, took));
        Visitor::Test(self.tests.len() - 1)
    }

    pub(super) fn add_visit(&mut self, path: &Path, region: usize, visitor: Visitor) {
        if let Some(region) = self.files.get_mut(path).and_then(|file| file.regions.get_mut(region)) {
            region.visitors.insert(visitor);
        }
    }

    pub(super) fn add_reader(&mut self, path: &Path, reader: Visitor) {
        if let (Some(file), Visitor::Test(number)) = (self.files.get_mut(path), reader) {
            file.readers.insert(number);
        }
    }

    pub(super) fn add_unbuilt(&mut self, path: &Path, range: Range<usize>) {
        self.files.get_mut(path).into_iter().for_each(|file| file.unbuilt.push(range.clone()));
    }

    /// Lists the unseen tests too, as tests that run every line.
    pub(crate) fn with_unseen_tests(mut self) -> Self {
        self.anywhere = self.tests.len()..self.tests.len() + self.unseen.len();
        self.tests.append(&mut self.unseen);
        self
    }

    pub(crate) fn knows(&self, path: &Path) -> bool {
        self.files.contains_key(path)
    }

    /// The number of the innermost region that must run for `range` to be evaluated.
    pub(crate) fn region_at(&self, path: &Path, range: &Range<usize>) -> Option<usize> {
        let regions = &self.files.get(path)?.regions;
        let before = &regions[..regions.partition_point(|it| it.range.start <= range.start)];
        // A function that is replaced whole need not be entered.
        before.iter().rposition(|it| range.end <= it.range.end && !(it.is_function && it.range == *range))
    }

    pub(crate) fn at(&self, path: &Path, range: &Range<usize>) -> Reached {
        let Some(file) = self.files.get(path) else { return Reached::Unknown };
        if file.unbuilt.iter().any(|it| it.contains(&range.start)) {
            return Reached::Unbuilt;
        }
        let Some(region) = self.region_at(path, range) else { return Reached::Unknown };
        let visitors = &file.regions[region].visitors;
        match visitors.last() {
            None if self.anywhere.is_empty() => Reached::Unrun,
            None | Some(Visitor::Test(_)) => {
                Reached::By(tests_among(visitors).chain(self.anywhere.clone()).collect())
            }
            Some(last) => Reached::ForAll { at_load: *last == Visitor::Load },
        }
    }

    /// Like [`Self::at`], but only for the tests that could be watched.
    pub(crate) fn seen_at(&self, path: &Path, range: &Range<usize>) -> Reached {
        match self.at(path, range) {
            Reached::By(mut tests) => {
                tests.retain(|test| !self.anywhere.contains(test));
                if tests.is_empty() { Reached::Unknown } else { Reached::By(tests) }
            }
            other => other,
        }
    }

    /// The tests that entered a function of this file.
    pub(crate) fn callers(&self, path: &Path) -> BTreeSet<usize> {
        let functions =
            self.files.get(path).into_iter().flat_map(|it| &it.regions).filter(|it| it.is_function);
        functions.flat_map(|region| tests_among(&region.visitors)).collect()
    }

    /// Whether one of `tests` entered a wanted function of this file, or may use what it made for something else.
    pub(crate) fn may_have_entered(
        &self,
        path: &Path,
        is_wanted: &dyn Fn(&Range<usize>) -> bool,
        tests: &BTreeSet<usize>,
    ) -> bool {
        let regions = self.files.get(path).into_iter().flat_map(|file| &file.regions);
        let mut visitors =
            regions.filter(|it| it.is_function && is_wanted(&it.range)).flat_map(|it| &it.visitors);
        visitors.any(|visitor| !matches!(visitor, Visitor::Test(number) if !tests.contains(number)))
    }

    /// The tests that read a watched file as text.
    pub(crate) fn readers(&self) -> BTreeSet<usize> {
        self.files.values().flat_map(|file| &file.readers).copied().collect()
    }

    /// The tests that read a watched file as text, and enter none of its functions.
    pub(crate) fn mere_readers(&self) -> BTreeSet<usize> {
        let callers = BTreeSet::from_iter(self.files.keys().flat_map(|path| self.callers(path)));
        &self.readers() - &callers
    }

    /// Whether any watched code ran at all.
    pub(crate) fn has_visits(&self) -> bool {
        self.files.values().flat_map(|file| &file.regions).any(|region| !region.visitors.is_empty())
    }
}

fn tests_among(visitors: &BTreeSet<Visitor>) -> impl Iterator<Item = usize> {
    visitors
        .iter()
        .filter_map(|visitor| if let Visitor::Test(number) = visitor { Some(*number) } else { None })
}
