//! One test program, started as Cargo would start it, but with arguments and variables that Cargo cannot pass on.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::invocation::Invocation;
use super::libtest;
use super::targets::{Build, Target};
use crate::process::{Exit, Finished};
use crate::runner::contract::{Run, Shuffle};
use crate::runner::failure::{ErrorKind, Failure};
use crate::runner::output::last_lines;
use crate::runner::report::Report;
use crate::runner::shell::{join, quote};
use crate::test_id::TestId;

/// More names might not fit on a command line.
const MOST_NAMES: usize = 400;

pub(super) struct Program<'p> {
    call: &'p Invocation,
    target: &'p Target,
    /// Shell text that starts it, with Cargo's variables and the project's `runner`.
    start: String,
    /// The tests that the call and the filters leave.
    tests: Vec<String>,
}

impl<'p> Program<'p> {
    /// Has Cargo list a target's tests, and say how it started the program to do so.
    pub(super) fn find(
        run: &Run<'_>,
        call: &'p Invocation,
        build: &Build,
        target: &'p Target,
        filters: &[String],
    ) -> Result<Option<Self>> {
        static TEST: LazyLock<Regex> = crate::pattern!(r"(?m)^(\S+): test$");
        let built = build.programs.iter().find(|(_, root)| *root == target.root);
        let Some((path, _)) = built.filter(|_| target.uses_libtest) else { return Ok(None) };
        let Invocation { cargo, options, harness, .. } = call;
        let (flag, filters) = (quote(target.flag()), join(filters));
        let listed = run.build(&format!("{cargo}test -vv {options} {flag} -- {harness} {filters} --list"))?;
        let Some((before, after)) = listed.output.rsplit_once(path.as_str()) else { return Ok(None) };
        let Some((_, start)) = before.rsplit_once(" Running `") else { return Ok(None) };
        let closing_quote = if after.starts_with('\'') { "'" } else { "" };
        let list = after.split(" Running `").next().unwrap_or_default();
        Ok(listed.exit.succeeded().then(|| Self {
            call,
            target,
            start: format!("cd {} && {start}{path}{closing_quote}", quote(&target.package_dir)),
            tests: TEST.captures_iter(list).map(|found| found[1].to_owned()).collect(),
        }))
    }

    pub(super) fn run_shuffled(
        &self,
        run: &mut Run<'_>,
        shuffle: Shuffle,
        filters: &[String],
    ) -> Result<Finished> {
        let Invocation { options, harness, .. } = self.call;
        let harness = harness.without("--test-threads --shuffle --shuffle-seed -Z");
        // The variable lets libtest take unstable options. Given to Cargo, it would have the dependencies built again.
        run.test(&format!(
            "export RUSTC_BOOTSTRAP=1; {} -Zunstable-options --shuffle-seed={} --test-threads=1 {} {harness} {}",
            self.start,
            shuffle.own_seed(),
            options.operands(),
            join(filters),
        ))
    }

    /// Runs one by one the tests that did not pass before the program ended, to find each that ends it.
    /// Says whether there was one.
    pub(super) fn run_past_crashes(&self, run: &mut Run<'_>, report: &mut Report) -> Result<bool> {
        let unit = TestId::of_unit(&self.target.root);
        let id = |name: &String| TestId::new(&unit.unit, name.split("::"));
        let is_settled =
            |name: &&String| report.results.get(&id(name)).is_some_and(|it| !it.outcome.is_failure());
        let mut left = Vec::from_iter(self.tests.iter().filter(|name| !is_settled(name)));
        let harness = self.call.harness.only("--ignored --include-ignored");
        let mut has_culprit = false;
        while !left.is_empty() {
            let names = join(left.iter().take(MOST_NAMES));
            let finished = run.test(&format!("{} {harness} --test-threads=1 --exact {names}", self.start))?;
            let (mut own, order) = libtest::parse_program(run, self.target, &finished);
            let has_ended = own.results.remove(&unit).is_some();
            let culprit = order.last().filter(|_| has_ended && finished.exit != Exit::TimedOut);
            if let Some(culprit) = culprit {
                let said = last_lines(finished.output.rsplit(" ... ").next().unwrap_or_default());
                let message = format!("it ended the process, which {}: {}", finished.exit, said.unredacted());
                own.results
                    .entry(culprit.clone())
                    .or_insert(Failure::new(ErrorKind::Raised, &message).into());
                has_culprit = true;
            }
            // Why a test failed is printed only with the summary, so such a test runs again.
            let is_done = |id: &TestId| {
                let result = own.results.get(id);
                result.is_some_and(|it| !has_ended || !it.outcome.is_failure() || culprit == Some(id))
            };
            let count = left.len();
            left.retain(|name| !is_done(&id(name)));
            report.results.extend(own.results);
            if left.len() == count {
                return Ok(has_culprit);
            }
        }
        if has_culprit {
            report.results.remove(&unit);
        }
        Ok(has_culprit)
    }
}
