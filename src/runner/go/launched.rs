//! The test programs that `go test` started through the launcher, and the files that it left out.

use std::collections::BTreeSet;

use anyhow::Result;
use regex::Regex;

use super::arguments::Arguments;
use super::events::{Events, Folders};
use crate::process::{Finished, Launch};
use crate::runner::compiled::{Purpose, Recorder, TestProgram};
use crate::runner::contract::Run;
use crate::runner::report::Report;
use crate::runner::shell::quote;
use crate::test_id::TestId;

/// These flags choose what runs, or name files that were for Go's own run.
const REPLACED: [&str; 8] =
    ["run", "bench", "fuzz", "coverprofile", "gocoverdir", "testlogfile", "cpuprofile", "memprofile"];

/// Puts the launcher in front of the test programs, and of the project's own `-exec`.
pub(super) fn prepare(run: &Run<'_>, arguments: &mut Arguments, recorder: &Recorder<'_>) {
    let (launcher, theirs) = (recorder.launcher.program(), arguments.take("exec").unwrap_or_default());
    let mark = if launcher.to_string_lossy().contains('\'') { '"' } else { '\'' };
    arguments.set("exec", format!("{mark}{}{mark} {theirs}", launcher.display()));
    if recorder.purpose != Purpose::Watch && arguments.get("gcflags").is_none() {
        // The compiler would stop at ten errors. A flag for the other packages would have them compiled again.
        for folder in recorder.folders.iter().filter_map(|it| it.strip_prefix(run.suite.dir()).ok()) {
            arguments.set("gcflags", format!("./{}=-e", folder.display()));
        }
    }
}

/// Tells the recorder what a step started, and which watched files its tags and system leave out.
pub(super) fn record(
    run: &Run<'_>,
    go: &str,
    arguments: &Arguments,
    recorder: &mut Recorder<'_>,
) -> Result<()> {
    let mut met = BTreeSet::new();
    for launch in recorder.launcher.take() {
        // A package runs again when one of its tests has ended the process.
        if met.insert(launch.dir.clone()) {
            recorder.programs.extend(Package::new(run, launch).map(|it| Box::new(it) as _));
        }
    }
    let visited = BTreeSet::from_iter(recorder.visits().iter().map(|visit| visit.file));
    let idle =
        Vec::from_iter(recorder.sources.iter().enumerate().filter(|(file, _)| !visited.contains(file)));
    let mut listing = arguments.for_listing();
    let folders = idle.iter().map(|(_, source)| run.root.join(&source.path).with_file_name(""));
    listing.packages =
        BTreeSet::from_iter(folders.map(|it| it.to_string_lossy().into_owned())).into_iter().collect();
    let format = quote("{{range .IgnoredGoFiles}}{{$.Dir}}/{{.}}\n{{end}}");
    let list = || run.build(&format!("{go} list -e -find -f {format} {listing}")).map(|it| it.output);
    let listed = if idle.is_empty() { String::new() } else { list()? };
    let ignored = BTreeSet::from_iter(listed.lines().filter_map(|line| run.in_tree(line)));
    let unbuilt = idle.into_iter().filter(|(_, source)| ignored.contains(&source.path));
    recorder.leave_out(unbuilt.map(|(file, source)| (file, source.whole())));
    Ok(())
}

/// The test program of one package.
struct Package {
    launch: Launch,
    unit: String,
    /// The place of the program among the words.
    program: usize,
    /// What the project's `-run` asks of a test's name, and of its subtests.
    filter: Option<(Regex, String)>,
}

impl Package {
    fn new(run: &Run<'_>, launch: Launch) -> Option<Self> {
        let program = launch.words.iter().position(|word| word.ends_with(".test"))?;
        let pattern =
            launch.words.iter().rev().find_map(|it| it.strip_prefix("-test.run=")).unwrap_or_default();
        let (top, below) = pattern.split_at(pattern.find('/').unwrap_or(pattern.len()));
        // Each of several choices may have subtests of its own.
        let is_plain = below.is_empty() || !pattern.contains('|');
        let filter = Regex::new(top).ok().filter(|_| is_plain).map(|top| (top, below.to_owned()));
        Some(Self { unit: run.unit(&launch.dir.to_string_lossy()), launch, program, filter })
    }
}

impl TestProgram for Package {
    fn launch(&self) -> Option<&Launch> {
        Some(&self.launch)
    }

    /// A test stands for its subtests too.
    fn holds(&self, id: &TestId) -> bool {
        let is_run =
            |name: &str| !name.contains(' ') && self.filter.as_ref().is_none_or(|it| it.0.is_match(name));
        id.unit == self.unit && matches!(&id.names[..], [name] if is_run(name))
    }

    fn narrowed(&self, tests: &[&TestId]) -> Option<Vec<String>> {
        let (_, below) = self.filter.as_ref()?;
        let names = Vec::from_iter(tests.iter().flat_map(|id| &id.names).map(String::as_str)).join("|");
        let (start, flags) = self.launch.words.split_at(self.program + 1);
        let is_replaced = |word: &str| {
            let flag = word.strip_prefix("-test.").and_then(|flag| flag.split_once('='));
            flag.is_some_and(|(name, _)| REPLACED.contains(&name))
        };
        let kept = flags.iter().filter(|word| !is_replaced(word)).cloned();
        Some(start.iter().cloned().chain([format!("-test.run=^({names})${below}")]).chain(kept).collect())
    }

    fn report(&self, run: &Run<'_>, finished: &Finished) -> Report {
        let folders = Folders::from([(self.unit.clone(), self.launch.dir.clone())]);
        run.reconcile(Events::of_program(&self.unit, finished).report(run, &folders), finished)
    }
}
