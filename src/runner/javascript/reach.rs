//! Reach: the probes that are written into the watched files, and what `probe.cjs` recorded of them.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;

use super::results::source_of;
use crate::lang::{Source, splice};
use crate::runner::contract::Run;
use crate::runner::reach::Visitor;
use crate::runner::report::Report;
use crate::test_id::{TestId, without_ordinal};

const RECORDS: &str = "reach.jsonl";

/// The files that can hold probes. A file's number is its place here.
pub(super) struct Probed(Vec<Source>);

/// Some visits, and for whom they were made.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Record {
    /// `load`, `shared`, or the key of one run of a test.
    visitor: String,
    /// The numbers of a file and of a region.
    visits: Vec<(usize, usize)>,
    /// In seconds, on a clock that all processes share.
    time: f64,
    /// These come with the record that ends a test.
    test: Option<Named>,
    started: f64,
    read: Vec<usize>,
    leaves_children: bool,
}

#[derive(Deserialize)]
struct Named {
    file: String,
    names: Vec<String>,
}

impl Probed {
    pub(super) fn of<'p>(run: &Run<'_>, paths: impl IntoIterator<Item = &'p Path>) -> Self {
        let has_code = |path: &&Path| run.has_file(path) && !path.to_string_lossy().contains(".d.");
        let sources = paths.into_iter().filter(has_code).filter_map(|path| run.source(path));
        Self(sources.filter(|source| source.first_error().is_none()).collect())
    }

    pub(super) fn paths(&self, run: &Run<'_>) -> Vec<String> {
        self.0.iter().map(|source| run.root.join(&source.path).to_string_lossy().into()).collect()
    }

    /// Does `work` while the files have their probes.
    pub(super) fn during<'a, T>(
        &self,
        run: &mut Run<'a>,
        work: impl FnOnce(&mut Run<'a>) -> Result<T>,
    ) -> Result<T> {
        for (number, source) in self.0.iter().enumerate() {
            fs_err::write(run.root.join(&source.path), with_probes(run, number, source))?;
        }
        let result = work(run);
        // A test may have removed the file. The next trial starts from its own tree in any case.
        self.0.iter().for_each(|source| _ = std::fs::write(run.root.join(&source.path), source.bytes()));
        result
    }

    /// The files and regions that have run since this was last asked.
    pub(super) fn take_visited(&self, run: &Run<'_>) -> Result<BTreeSet<(PathBuf, usize)>> {
        Ok(self.regions(take_records(run)?.iter()))
    }

    /// Those that ran in the pass of tests called `first`, and not in the one called `again`.
    pub(super) fn take_visited_once(&self, run: &Run<'_>) -> Result<BTreeSet<(PathBuf, usize)>> {
        let records = take_records(run)?;
        let key = |pass| {
            records
                .iter()
                .find(|it| it.test.as_ref().is_some_and(|test| test.file == pass))
                .map(|it| &it.visitor)
        };
        let [first, again] = ["first", "again"].map(key);
        // If the first pass left no record, all of the code may be under a cache.
        let everything =
            self.0.iter().flat_map(|it| (0..it.regions().len()).map(|region| (it.path.clone(), region)));
        let of = |key: Option<&String>| self.regions(records.iter().filter(|it| Some(&it.visitor) == key));
        Ok(if first.is_some() { &of(first) - &of(again) } else { everything.collect() })
    }

    fn regions<'r>(&self, records: impl Iterator<Item = &'r Record>) -> BTreeSet<(PathBuf, usize)> {
        let visits = records.flat_map(|record| &record.visits);
        visits.filter_map(|(file, region)| Some((self.0.get(*file)?.path.clone(), *region))).collect()
    }

    /// Fills in the run's reach.
    pub(super) fn read(&self, run: &mut Run<'_>, report: &Report) {
        if self.0.is_empty() {
            return;
        }
        self.0.iter().for_each(|source| run.reach.watch(source));
        let records: Vec<Record> = run.records(RECORDS);
        let owners = add_tests(run, &records, report);
        let mut shared_at = Vec::new();
        for record in &records {
            let owner = owners.get(record.visitor.as_str());
            let mut visitors = owner.map(|(_, visitors)| visitors.clone()).unwrap_or_default();
            // A child that outlives its test may be working for a later one.
            let is_its_own =
                |end: &Record| record.test.is_some() || record.time <= end.time && !end.leaves_children;
            if record.visitor == "load" {
                visitors.push(Visitor::Load);
            } else if !owner.is_some_and(|(end, _)| is_its_own(end)) {
                visitors.push(Visitor::Shared);
                shared_at.push(record.time);
            }
            for (file, region) in &record.visits {
                let Some(source) = self.0.get(*file) else { continue };
                visitors.iter().for_each(|visitor| run.reach.add_visit(&source.path, *region, *visitor));
            }
        }
        for (end, visitors) in owners.values().filter(|(end, _)| !end.read.is_empty()) {
            // It may have read the code in order to run it where we cannot tell whose it is.
            if !shared_at.iter().any(|time| (end.started..=end.time).contains(time)) {
                for source in end.read.iter().filter_map(|file| self.0.get(*file)) {
                    visitors.iter().for_each(|visitor| run.reach.add_reader(&source.path, *visitor));
                }
            }
        }
    }
}

/// A process that writes meanwhile still has the file that is moved away, or makes a new one.
fn take_records(run: &Run<'_>) -> Result<Vec<Record>> {
    const TAKEN: &str = "taken.jsonl";
    if !run.scratch.join(RECORDS).exists() {
        return Ok(Vec::new());
    }
    fs_err::rename(run.scratch.join(RECORDS), run.scratch.join(TAKEN))?;
    Ok(run.records(TAKEN))
}

/// Adds the tests that are both recorded and reported. Gives, for each key, the record that ends that run of a
/// test, and the visitors that it stands for. Namesakes stand for each other.
fn add_tests<'r>(
    run: &mut Run<'_>,
    records: &'r [Record],
    report: &Report,
) -> HashMap<&'r str, (&'r Record, Vec<Visitor>)> {
    let mut namesakes: HashMap<TestId, Vec<&TestId>> = HashMap::new();
    for id in report.results.keys() {
        let mut plain = id.clone();
        plain.names.last_mut().into_iter().for_each(|name| *name = without_ordinal(name).to_owned());
        let is_numbered = plain != *id && report.results.contains_key(&plain);
        namesakes.entry(if is_numbered { plain } else { id.clone() }).or_default().push(id);
    }
    let (mut units, mut added, mut owners) = (HashMap::new(), HashMap::new(), HashMap::new());
    for (record, Named { file, names }) in records.iter().filter_map(|it| Some((it, it.test.as_ref()?))) {
        let unit = units.entry(file).or_insert_with(|| source_of(run, file));
        let Some(ids) = namesakes.get(&TestId::new(unit.as_str(), names)) else { continue };
        let took = Duration::try_from_secs_f64(record.time - record.started).unwrap_or_default();
        let mut visitors = Vec::new();
        for id in ids {
            let is_new = !added.contains_key(id);
            let visitor = *added.entry(id).or_insert_with(|| run.reach.add_test((*id).clone(), took));
            if let (Visitor::Test(number), false) = (visitor, is_new) {
                run.reach.tests[number].1 = run.reach.tests[number].1.max(took);
            }
            visitors.push(visitor);
        }
        owners.insert(record.visitor.as_str(), (record, visitors));
    }
    owners
}

/// Each probe calls a function at the end of its file, which is quick to reach even in a `vm` context, and loads our
/// helper into a process that lacks it. A function that is run away from its file finds a global of that name, or none.
fn with_probes(run: &Run<'_>, number: usize, source: &Source) -> Vec<u8> {
    let name = format!("__stdd_{number}");
    let probe = |region: usize, _: &_| Some(format!("void(typeof {name}==\"function\"&&{name}({region}))"));
    let is_typed = source.path.extension().is_some_and(|it| it.to_string_lossy().contains("ts"));
    let any =
        |name: &str| if is_typed { format!("{name}: any") } else { format!("/** @type {{any}} */ {name}") };
    let helper = serde_json::json!(run.scratch.join("probe.cjs").to_string_lossy());
    let (visit, region, global) = (any(&format!("{name}_visit")), any("region"), any("global"));
    let ending = format!(
        "
;var {visit};
function {name}({region}) {{
  if (!{name}_visit) {{
    var {global} = globalThis, own = global.process;
    if (own && !global.__stdd) {{
      if (own.getBuiltinModule) own.getBuiltinModule(\"module\").createRequire({helper})({helper});
      else if (own.mainModule) own.mainModule.require({helper});
    }}
    {name}_visit = global.__stdd;
  }}
  if ({name}_visit) {name}_visit({number}, region);
}}
"
    );
    let edits = source.probes(&probe);
    let ending = if edits.is_empty() { "" } else { &ending };
    [&splice(source.bytes(), edits), ending.as_bytes()].concat()
}
