//! Asking our Python helpers to watch files, and reading what they saw.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use bstr::ByteSlice;
use serde::Deserialize;

use crate::lang::Source;
use crate::runner::contract::Run;
use crate::runner::reach::Visitor;
use crate::test_id::TestId;

/// A file's number, and a line. The entry of a function is its first line, negated.
pub(super) type Place = (usize, isize);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Record {
    process: u32,
    /// `load`, `shared`, or a name for one run of a test.
    visitor: String,
    places: Vec<Place>,
    /// The test has ended. These are its file, its names and its seconds.
    test: Option<(String, Vec<String>, f64)>,
    reads: Option<usize>,
    /// The visitor ran the text of this file, which it had read.
    runs: Option<usize>,
    /// A Python has been started for the visitor.
    starts: bool,
    /// This child was still there when its test ended.
    stays: Option<u32>,
    /// The visitor may have run code out of our sight.
    is_unseen: bool,
}

/// Where the lines of a file are among its regions.
pub(super) struct Layout {
    pub(super) path: PathBuf,
    lines: BTreeMap<usize, BTreeSet<usize>>,
    functions: BTreeMap<usize, usize>,
}

impl Layout {
    pub(super) fn of(source: &Source) -> Self {
        let regions = source.regions().into_iter().enumerate();
        let functions = regions.filter(|(_, it)| it.is_function).map(|(number, it)| (it.line, number));
        Self { path: source.path.clone(), lines: source.regions_by_line(), functions: functions.collect() }
    }

    pub(super) fn regions(&self, line: isize) -> impl Iterator<Item = usize> {
        // A function's first line is that of its decorators.
        let entered =
            self.functions.range(line.unsigned_abs()..).next().filter(|_| line < 0).map(|(_, number)| number);
        self.lines
            .get(&line.unsigned_abs())
            .filter(|_| line > 0)
            .into_iter()
            .flatten()
            .chain(entered)
            .copied()
    }
}

pub(super) fn write_listener(run: &Run<'_>) -> Result<()> {
    run.write_helper("git_stdd_lines.py", include_str!("../assets/git_stdd_lines.py")).map(drop)
}

/// Has every Python of the run watch the files that are wanted. A file's number is its place in the result.
pub(super) fn watch(run: &Run<'_>) -> Result<Vec<Source>> {
    // Python ends a line at a lone carriage return, and Numba runs functions without Python.
    let can_follow = |source: &Source| {
        let text = source.bytes();
        text.find_iter("\r").all(|at| text.get(at + 1) == Some(&b'\n'))
            && !["import numba", "from numba"].iter().any(|words| text.contains_str(words))
    };
    let files = run.watched.iter().filter(|path| run.has_file(path));
    let sources = Vec::from_iter(files.filter_map(|path| run.source(path)).filter(can_follow));
    if !sources.is_empty() {
        write_listener(run)?;
        run.write_helper("git_stdd_reach.py", include_str!("../assets/git_stdd_reach.py"))?;
        let paths = sources.iter().map(|it| run.root.join(&it.path).into_os_string().into_encoded_bytes());
        fs_err::write(run.scratch.join("watched"), Vec::from_iter(paths).join(&0))?;
    }
    Ok(sources)
}

pub(super) fn read(run: &mut Run<'_>, sources: &[Source]) {
    let records: Vec<Record> = if sources.is_empty() { Vec::new() } else { run.records("reach.jsonl") };
    let mut unseen =
        HashSet::<&str>::from_iter(records.iter().filter(|it| it.is_unseen).map(|it| &*it.visitor));
    if unseen.contains("load") || unseen.contains("shared") || records.iter().all(|it| it.test.is_none()) {
        return;
    }
    sources.iter().for_each(|source| run.reach.watch(source));
    let tests = Vec::from_iter(records.iter().filter_map(|record| {
        let (file, names, seconds) = record.test.as_ref()?;
        let took = Duration::try_from_secs_f64(*seconds).unwrap_or_default();
        Some((&*record.visitor, TestId::new(run.unit(file), names), took))
    }));
    // A test that reads a file may hand a Python some of its text.
    let starting = HashSet::<&str>::from_iter(records.iter().filter(|it| it.starts).map(|it| &*it.visitor));
    let readers = records.iter().filter(|it| it.reads.is_some()).map(|it| &*it.visitor);
    unseen.extend(readers.filter(|it| starting.contains(it)));
    let hidden = HashSet::<_>::from_iter(tests.iter().filter(|it| unseen.contains(it.0)).map(|it| &it.1));
    let mut visitors = HashMap::from([("load", Visitor::Load), ("shared", Visitor::Shared)]);
    // A test that several steps run is added for each.
    for (name, id, took) in &tests {
        if hidden.contains(id) {
            run.reach.unseen.push((id.clone(), *took));
        } else {
            visitors.insert(name, run.reach.add_test(id.clone(), *took));
        }
    }
    let staying = HashSet::<u32>::from_iter(records.iter().filter_map(|it| it.stays));
    let running = HashSet::<_>::from_iter(records.iter().filter_map(|it| Some((&it.visitor, it.runs?))));
    let layouts = Vec::from_iter(sources.iter().map(Layout::of));
    for record in &records {
        let visitor = match visitors.get(&*record.visitor) {
            Some(Visitor::Load) => Visitor::Load,
            _ if staying.contains(&record.process) && record.test.is_none() => Visitor::Shared,
            Some(visitor) => *visitor,
            None => continue,
        };
        for (layout, line) in record.places.iter().filter_map(|(file, it)| Some((layouts.get(*file)?, *it))) {
            layout.regions(line).for_each(|region| run.reach.add_visit(&layout.path, region, visitor));
        }
        let read = record.reads.filter(|file| !running.contains(&(&record.visitor, *file)));
        if let Some(layout) = read.and_then(|file| layouts.get(file)) {
            run.reach.add_reader(&layout.path, visitor);
        }
    }
}
