//! Linking the programs that rustdoc kept and started to the doctests that it named.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::libtest::DoctestResult;
use crate::process::{Exit, Finished, Launch};
use crate::runner::compiled::TestProgram;
use crate::runner::contract::Run;
use crate::runner::failure::{ErrorKind, Failure};
use crate::runner::report::{Outcome, Report, TestResult};
use crate::test_id::TestId;

/// Tells a program with merged doctests which one to run. They are numbered in the order of their names.
const NUMBER: &str = "RUSTDOC_DOCTEST_RUN_NB_TEST";

pub(super) struct Doctest {
    id: TestId,
    launch: Option<Launch>,
    /// It failed though its program seemed to pass, so it is one that should panic.
    must_fail: bool,
}

/// A doctest whose program we cannot tell is left out.
pub(super) fn launched(results: Vec<DoctestResult>, launches: Vec<Launch>) -> Vec<Doctest> {
    let (mut alone, mut merged) = (BTreeMap::new(), BTreeMap::<_, BTreeMap<usize, Launch>>::new());
    for launch in launches {
        let program = launch.words.iter().find(|word| word.ends_with("/rust_out"));
        let Some(folder) = program.and_then(|it| Path::new(it).parent()?.file_name()?.to_str()) else {
            continue;
        };
        // The folder is named after the file and the line, and ends with a count.
        let place = folder.rsplit_once('_').map_or(folder, |(place, _)| place).to_owned();
        let key = (PathBuf::from(launch.variable("CARGO_MANIFEST_DIR").unwrap_or_default()), place);
        match launch.variable(NUMBER).and_then(|number| number.parse().ok()) {
            Some(number) => _ = merged.entry(key).or_default().insert(number, launch),
            None => alone.entry(key).or_insert_with(Vec::new).push(launch),
        }
    }
    let (mut doctests, mut unplaced) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    let doctest = |result: DoctestResult, launch| Doctest {
        must_fail: result.outcome.is_failure(),
        id: result.id,
        launch,
    };
    for result in results.into_iter().filter(|it| it.outcome != Outcome::Skipped) {
        let package = result.package_dir.clone();
        match alone.get(&(package.clone(), place_of(&result.name))).map(Vec::as_slice) {
            _ if !result.is_run => {
                doctests.extend((result.outcome == Outcome::Passed).then(|| doctest(result, None)))
            }
            Some([launch]) => doctests.push(doctest(result, Some(launch.clone()))),
            // A macro has made several of one line.
            Some(_) => {}
            None => unplaced.entry(package).or_default().push(result),
        }
    }
    for (package, mut results) in unplaced {
        let mut programs =
            merged.iter().filter(|((own, _), _)| *own == package).map(|(_, launches)| launches);
        if let (Some(launches), None) = (programs.next(), programs.next())
            && launches.len() == results.len()
        {
            results.sort_by(|one, other| one.name.cmp(&other.name));
            doctests.extend(
                results.into_iter().zip(launches.values().cloned().map(Some)).map(|it| doctest(it.0, it.1)),
            );
        }
    }
    doctests
}

/// Spells `src/lib.rs - total (line 3)` as rustdoc does for a folder: `src_lib_rs_3`.
fn place_of(name: &str) -> String {
    let (file, line) =
        (name.split(" - ").next().unwrap_or_default(), name.rsplit(' ').next().unwrap_or_default());
    format!("{}_{}", file.replace(|it: char| !it.is_ascii_alphanumeric(), "_"), line.trim_end_matches(')'))
}

impl TestProgram for Doctest {
    fn launch(&self) -> Option<&Launch> {
        self.launch.as_ref()
    }

    fn holds(&self, id: &TestId) -> bool {
        *id == self.id
    }

    fn narrowed(&self, _tests: &[&TestId]) -> Option<Vec<String>> {
        None
    }

    fn report(&self, _run: &Run<'_>, finished: &Finished) -> Report {
        let result = match finished.exit {
            Exit::TimedOut => Failure::new(ErrorKind::Timeout, &finished.output).into(),
            exit if exit.succeeded() != self.must_fail => TestResult::passed(),
            _ => Failure::new(ErrorKind::Raised, &finished.output).into(),
        };
        Report { results: [(self.id.clone(), result)].into(), ..Report::default() }
    }
}
