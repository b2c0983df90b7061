//! One call of `go test`: narrowed to the selected tests, and repeated past whatever hides some of them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use regex::Regex;

use super::arguments::Arguments;
use super::events::{Events, Folders, Package, is_within, unit_of, watch};
use super::{launched, uncompilable};
use crate::process::{Exit, Finished};
use crate::runner::compiled::Recorder;
use crate::runner::contract::Run;
use crate::runner::output::found_no_tests;
use crate::runner::report::Report;
use crate::runner::shell::quote;
use crate::test_id::{SourceTest, TestId};

/// How often the call is repeated without more tests that do not compile.
const MOST_BUILDS: usize = 10;
/// How often a package is repeated without more tests that end its process.
const MOST_CRASHES: usize = 30;

pub(super) struct Step<'s> {
    /// Shell text that starts Go.
    go: &'s str,
    arguments: Arguments,
    /// The packages that the project's call tests. It is empty if Go cannot list them.
    folders: Folders,
    /// The tests, in the order in which they started.
    order: Vec<TestId>,
}

impl<'s> Step<'s> {
    pub(super) fn new(run: &mut Run<'_>, go: &'s str, mut arguments: Arguments) -> Result<Self> {
        let format = quote("package\t{{.ImportPath}}\t{{.Dir}}\n{{.Error}}");
        let packages = arguments.for_listing();
        let list = format!("{go} env GOFLAGS 2>/dev/null; {go} list -e -find -f {format} {packages}");
        let mut listed = run.build(&list)?.output;
        // A module that the repository's workspace leaves out can only be tested by itself.
        if run.suite.settings.command.is_none() && listed.contains("modules listed in go.work") {
            run.environment.set("GOWORK", "off");
            listed = run.build(&list)?.output;
        }
        arguments.inherit(listed.lines().next().unwrap_or_default());
        let packages = listed.lines().filter_map(|line| line.strip_prefix("package\t")?.split_once('\t'));
        let mut folders = Folders::from_iter(packages.map(|(name, dir)| (name.into(), dir.into())));
        if folders.values().any(|dir| !dir.is_absolute()) {
            folders.clear();
        }
        Ok(Self { go, arguments, folders, order: Vec::new() })
    }

    /// Returns the results, and the output in the form that the project asked for.
    pub(super) fn run_for(
        mut self,
        run: &mut Run<'_>,
        recorder: Option<&mut Recorder<'_>>,
    ) -> Result<(Report, String)> {
        let Some(recorder) = recorder else { return self.run(run) };
        launched::prepare(run, &mut self.arguments, recorder);
        let tested = self.run(run)?;
        recorder.order = self.order;
        launched::record(run, self.go, &self.arguments, recorder).map(|()| tested)
    }

    fn run(&mut self, run: &mut Run<'_>) -> Result<(Report, String)> {
        let wants_json = self.arguments.take("json").is_some_and(|value| value != "false");
        if !self.narrow(run) {
            return Ok(Default::default());
        }
        let is_shuffled = self.set_pace(run);
        if run.timeout < run.suite.build_timeout() / 4 {
            // With a short limit, a cold build must not use up the tests' time.
            let mut building = self.arguments.clone();
            building.set("exec", "true");
            run.build(&format!("{} test {building}", self.go))?;
        }
        self.arguments.set("json", "true");
        let (mut finished, mut events) = self.test(run, &self.arguments)?;
        let output = std::mem::take(if wants_json { &mut events.json } else { &mut events.text });
        let (mut left_out, mut before_vet) = (Report::default(), Report::default());
        for _ in 0..MOST_BUILDS {
            if finished.exit == Exit::TimedOut {
                break;
            } else if events.vet_objects() && self.arguments.get("vet") != Some("off") {
                before_vet = events.report(run, &self.folders);
                self.arguments.set("vet", "off");
            } else if run.options.stops_early
                || !uncompilable::drop_tests(run, &events.build_output, &mut left_out)?
            {
                break;
            }
            (finished, events) = self.test_unbuilt(run, events)?;
        }
        if events.packages.is_empty() && !finished.exit.succeeded() && !found_no_tests(&finished.output) {
            return Ok((run.without_report(&finished), output));
        }
        let mut report = run.reconcile(events.report(run, &self.folders), &finished);
        for (name, package) in events.packages {
            let unit = unit_of(run, &self.folders, &name);
            self.order.extend(package.order.iter().map(|test| TestId::new(&unit, [test])));
            let tests = package.order.iter().filter(|test| test.starts_with("Test") && !test.contains('/'));
            report.shuffles.extend(is_shuffled.then(|| tests.map(|it| TestId::new(&unit, [it])).collect()));
            if !run.options.stops_early && report.problem.is_none() {
                self.run_past_crashes(run, &name, package, &mut report)?;
            }
        }
        // The project's own call fails for what `go vet` found, though its tests have now run.
        before_vet
            .results
            .retain(|id, result| id.names.is_empty() && result.message.unredacted().contains(".go:"));
        report.merge(Report { problem: None, ..before_vet });
        report.merge(left_out);
        Ok((report, output))
    }

    fn test(&self, run: &mut Run<'_>, arguments: &Arguments) -> Result<(Finished, Events)> {
        watch(run, &format!("{} test {arguments}", self.go))
    }

    /// Tests again the packages that did not build, and keeps the events of the others.
    fn test_unbuilt(&self, run: &mut Run<'_>, earlier: Events) -> Result<(Finished, Events)> {
        let (unbuilt, mut others): (BTreeMap<_, _>, BTreeMap<_, _>) =
            earlier.packages.into_iter().partition(|(_, package)| package.is_unbuilt());
        let mut arguments = self.arguments.clone();
        // An error in setting one package up keeps older versions of Go from testing any.
        if !self.can_name_packages() || unbuilt.is_empty() || others.is_empty() {
            return self.test(run, &arguments);
        }
        arguments.packages = unbuilt.into_keys().collect();
        let (mut finished, mut events) = self.test(run, &arguments)?;
        if finished.exit.succeeded() && others.values().any(|package| package.has_failed("")) {
            finished.exit = Exit::Code(1);
        }
        events.packages.append(&mut others);
        Ok((finished, events))
    }

    /// Whether the packages can be named one by one. A call may name files instead.
    fn can_name_packages(&self) -> bool {
        !self.folders.is_empty() && !self.arguments.packages.iter().any(|word| word.ends_with(".go"))
    }

    /// Keeps only selected packages and tests, out of those that the call runs. Says whether it need run at all.
    fn narrow(&mut self, run: &Run<'_>) -> bool {
        let Some(selected) = run.selected() else { return true };
        let mut tests = Vec::from_iter(selected);
        if self.can_name_packages() {
            let by_folder = BTreeMap::from_iter(self.folders.iter().map(|(name, dir)| (dir, name)));
            let package = |test: &SourceTest| by_folder.get(&folder_of(run, test)).copied();
            tests.retain(|test| package(test).is_some());
            let mut packages = BTreeSet::from_iter(tests.iter().filter_map(|test| package(test)));
            if tests.is_empty() && self.arguments.get("coverprofile").is_none() {
                return false;
            } else if tests.is_empty() {
                // The command may go on to read the profile.
                packages.extend(self.folders.keys().next());
            }
            self.arguments.packages = packages.into_iter().cloned().collect();
        }
        // A suite's method runs below a function whose name we do not know.
        let is_method = |test: &SourceTest, name: &str| run.read(&test.path).contains(&format!(") {name}("));
        let names = tests.iter().map(|test| test.names.first().filter(|name| !is_method(test, name)));
        let Some(mut names) = names.collect::<Option<BTreeSet<_>>>() else { return true };
        if !names.iter().any(|name| name.starts_with("Benchmark")) && self.arguments.get("bench").is_some() {
            self.arguments.set("bench", "");
        }
        // Ours would replace the project's pattern, so it may only name what that one matches whole.
        let theirs = self.arguments.get("run").unwrap_or_default();
        if let Some(theirs) = Regex::new(theirs).ok().filter(|_| !theirs.contains(['/', ' '])) {
            names.retain(|name| theirs.is_match(name));
            self.arguments
                .set("run", format!("^({})$", Vec::from_iter(names.into_iter().cloned()).join("|")));
        }
        true
    }

    /// Sets how often the tests run, in what order and how far. Says whether Go itself shuffles them.
    fn set_pace(&mut self, run: &Run<'_>) -> bool {
        let arguments = &mut self.arguments;
        // Any count keeps Go from answering out of its cache.
        if arguments.get("count").is_none() {
            arguments.set("count", "1");
        }
        // Events say all that `-v` does, and without it a test's output cannot pass for one.
        arguments.take("v");
        arguments.set("failfast", run.options.stops_early.to_string());
        if run.options.stops_early {
            arguments.set("vet", "off");
        }
        let Some(shuffle) = run.options.shuffle else { return false };
        if shuffle.is_reversed {
            arguments.set("parallel", "1");
        }
        // The tree has each file's tests in the wanted order, but Go takes the files by their names.
        let spans_files = run.selected().is_none_or(|tests| {
            let files = BTreeSet::from_iter(tests.iter().map(|test| test.path.as_path()));
            BTreeSet::from_iter(files.iter().map(|path| path.parent())).len() < files.len()
        });
        arguments.set("shuffle", if spans_files { shuffle.own_seed().to_string() } else { "off".to_owned() });
        spans_files
    }

    /// A panic or an exit ends a package's run, so it is repeated without the tests that did that.
    fn run_past_crashes(
        &self,
        run: &mut Run<'_>,
        name: &str,
        mut package: Package,
        report: &mut Report,
    ) -> Result<()> {
        let (mut arguments, unit) = (self.arguments.clone(), unit_of(run, &self.folders, name));
        if self.can_name_packages() {
            arguments.packages = vec![name.to_owned()];
        }
        let mut skipped = Vec::from_iter(arguments.take("skip").filter(|it| !it.is_empty()));
        let mut failures = BTreeMap::new();
        for _ in 0..MOST_CRASHES {
            let mut suspects = package.suspects();
            if suspects.is_empty() || suspects.iter().all(|test| skipped.contains(&pattern_for(test))) {
                break;
            } else if suspects.len() > 1 && arguments.get("parallel") != Some("1") {
                // Only one of the tests that ran side by side is to blame.
                arguments.set("parallel", "1");
                suspects.clear();
            }
            skipped.extend(suspects.iter().map(|test| pattern_for(test)));
            arguments.set("skip", skipped.join("|"));
            let is_settled =
                |test: &&String| package.has_failed(test) || suspects.iter().any(|it| is_within(it, test));
            for id in package.order.iter().filter(is_settled).map(|it| TestId::new(&unit, it.split('/'))) {
                if let Some(result) = report.results.get(&id) {
                    failures.entry(id).or_insert_with(|| result.clone());
                }
            }
            let (finished, mut events) = self.test(run, &arguments)?;
            let mut again = events.report(run, &self.folders).results;
            // Go before 1.20 cannot skip tests.
            let is_usable =
                finished.exit != Exit::TimedOut && !finished.output.contains("not defined: -skip");
            let Some(next) = events.packages.remove(name).filter(|_| is_usable) else { break };
            again.retain(|id, _| id.unit == unit);
            report.results.remove(&TestId::of_unit(&unit));
            report.results.extend(again.into_iter().chain(failures.clone()));
            package = next;
        }
        Ok(())
    }
}

/// A pattern for `-skip` that matches one test or subtest.
fn pattern_for(test: &str) -> String {
    Vec::from_iter(test.split('/').map(|name| format!("^{}$", regex::escape(name)))).join("/")
}

/// The folder of the package that holds a test. A test that was reported is known by that folder alone.
fn folder_of(run: &Run<'_>, test: &SourceTest) -> PathBuf {
    let path = run.root.join(&test.path);
    let data = test.path.ancestors().filter(|dir| dir.ends_with("testdata")).last();
    match data.and_then(Path::parent) {
        Some(package) => run.root.join(package),
        None if path.is_dir() => path,
        None => path.with_file_name(""),
    }
}
