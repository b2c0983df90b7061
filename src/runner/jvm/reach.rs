//! Reach, from probes in the watched files and from tests that say when they start and end.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use crate::lang::{Channel, Language, Source};
use crate::runner::contract::Run;
use crate::runner::jvm_classes::Classes;
use crate::runner::reach::Visitor;
use crate::runner::report::Report;
use crate::test_id::TestId;

/// The files through which the helper in each rewritten file and we talk.
pub(super) struct Mailbox {
    pub(super) log: PathBuf,
    pub(super) choice: PathBuf,
}

impl Mailbox {
    pub(super) fn new(run: &Run<'_>) -> Result<Self> {
        Ok(Self { log: run.write_helper("visits", "")?, choice: run.write_helper("choice", "")? })
    }

    pub(super) fn channel(&self, file: usize) -> Channel<'_> {
        Channel { file, log: &self.log, choice: &self.choice }
    }

    /// Makes the tests in these files announce themselves, and gives the files that changed. Their numbers start at `first`.
    pub(super) fn announce<'p>(
        &self,
        run: &Run<'_>,
        files: impl Iterator<Item = &'p Path>,
        first: usize,
    ) -> Result<Vec<Source>> {
        let mut changed = Vec::new();
        for source in files.filter(|path| run.has_file(path)).filter_map(|path| run.source(path)) {
            if let Some(text) = source.announced(self.channel(first + changed.len())) {
                fs_err::write(run.root.join(&source.path), text)?;
                changed.push(source);
            }
        }
        Ok(changed)
    }
}

/// The files that have been rewritten, as they were.
pub(super) struct Probes {
    watched: Vec<Source>,
    tests: Vec<Source>,
    mailbox: Mailbox,
}

impl Probes {
    pub(super) fn insert(run: &Run<'_>) -> Result<Self> {
        let (mailbox, mut watched) = (Mailbox::new(run)?, Vec::new());
        for source in run.watched.iter().filter(|path| run.has_file(path)).filter_map(|path| run.source(path))
        {
            if let Some(text) = source.probed(mailbox.channel(watched.len())) {
                fs_err::write(run.root.join(&source.path), text)?;
                watched.push(source);
            }
        }
        let is_test_code = |path: &&Path| {
            !watched.is_empty()
                && path.starts_with(run.suite.dir())
                && Language::of(path) == Some(Language::JAVA)
                && !(run.is_production)(path)
        };
        let tests = mailbox.announce(run, run.files.paths().filter(is_test_code), watched.len())?;
        Ok(Self { watched, tests, mailbox })
    }

    /// Puts the files back, and gives the run its reach.
    pub(super) fn read(self, run: &mut Run<'_>, report: &Report) -> Result<()> {
        for source in self.watched.iter().chain(&self.tests) {
            fs_err::write(run.root.join(&source.path), source.bytes())?;
        }
        let (log, classes) = (run.read(&self.mailbox.log), Classes::of(run));
        // For each test: where it first came, how long it took, and the places that it ran.
        let mut tests: BTreeMap<TestId, (usize, Duration, BTreeSet<_>)> = BTreeMap::new();
        let (mut others, mut running, mut have_overlapped) = (Vec::new(), None, false);
        for (at, line) in log.lines().enumerate() {
            let number = |word: &str| word.parse::<i64>().unwrap_or_default();
            match (&Vec::from_iter(line.split(' '))[..], &running) {
                (&["enter", class, method, time], _) => {
                    let id = classes.test(class, method, Path::new(""));
                    tests.entry(id.clone()).or_insert((at, Duration::ZERO, BTreeSet::new()));
                    have_overlapped |= running.replace((id, number(time))).is_some();
                }
                (&["leave", time], Some((id, start))) => {
                    let took =
                        Duration::from_nanos(number(time).saturating_sub(*start).max(0).unsigned_abs());
                    tests.get_mut(id).into_iter().for_each(|test| test.1 += took);
                    running = None;
                }
                (&[kind @ ("visit" | "load"), file, region], _) => {
                    let place = (number(file) as usize, number(region) as usize);
                    match running.as_ref().and_then(|(id, _)| tests.get_mut(id)).filter(|_| kind == "visit") {
                        Some(test) => test.2.extend([place]),
                        None => {
                            others.push((if kind == "load" { Visitor::Load } else { Visitor::Shared }, place))
                        }
                    }
                }
                _ => {}
            }
        }
        if tests.is_empty() || !report.compile_errors.is_empty() {
            return Ok(());
        }
        self.watched.iter().for_each(|source| run.reach.watch(source));
        let mut tests = Vec::from_iter(tests);
        tests.sort_by_key(|(_, (first, ..))| *first);
        for (id, (_, took, places)) in tests {
            let is_reported = report.results.range(&id..).next().is_some_and(|(it, _)| id.contains(it));
            let own = is_reported.then(|| run.reach.add_test(id, took));
            // Where tests run side by side, the log does not show whose a visit is.
            let visitor = own.filter(|_| !have_overlapped).unwrap_or(Visitor::Shared);
            others.extend(places.into_iter().map(|place| (visitor, place)));
        }
        for (visitor, (file, region)) in others {
            self.watched.get(file).into_iter().for_each(|it| run.reach.add_visit(&it.path, region, visitor));
        }
        Ok(())
    }
}
