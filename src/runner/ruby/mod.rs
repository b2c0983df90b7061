//! RSpec, Minitest and test-unit, through a helper that the environment loads, so any command that starts them will do.

mod bundler;
mod detect;
mod plan;
mod reach;
mod records;
mod worker;

use anyhow::Result;

use self::plan::{Plan, prepare};
use self::records::Records;
use super::console;
use super::contract::{Capabilities, Platform, Run, Runner};
use super::output::last_lines;
use super::report::{Report, RunProblem};
use crate::lang::Language;
use crate::process::Exit;

pub(super) static RSPEC: Runner = Runner {
    name: "rspec",
    platform: &RUBY,
    call: crate::pattern!(r"\b(bundle exec )?(rspec|rake spec)(\s|$)"),
    signs: &[],
    run,
};

pub(super) static MINITEST: Runner = Runner {
    name: "minitest",
    platform: &RUBY,
    call: crate::pattern!(
        r"\b(bundle exec )?((rake|rails) test\b|minitest(\s|$)|ruby\s[^;&|\n]*(test|_spec))"
    ),
    signs: &[],
    run,
};

pub(super) static TEST_UNIT: Runner = Runner {
    name: "test-unit",
    platform: &RUBY,
    call: crate::pattern!(r"^\s*(bundle exec )?(test-unit|testrb)(\s|$)"),
    signs: &[],
    run,
};

static RUBY: Platform = Platform {
    language: Some(Language::RUBY),
    capabilities: Capabilities { names_tests: true, shows_reach: true, ..Capabilities::NONE },
    manifest: "Gemfile",
    detect: detect::detect,
    programs: &["ruby", "bundle"],
    installed: |checkout, dir| {
        [".bundle/config", "Gemfile.lock"].map(|name| checkout.join(dir).join(name)).into()
    },
    serve: Some(worker::serve),
};

fn run(run: &mut Run<'_>) -> Result<Report> {
    let (command, watched) = (prepare(run)?, reach::watched(run));
    Plan::of(run).watching(run, &watched).write(run, run.selected(), run.options.stops_early)?;
    let mut finished = run.test(&command)?;
    let records = Records::read(run, finished.exit);
    reach::read(run, &watched, &records);
    // The helper went on after a file that could not be loaded.
    if finished.exit.succeeded() && records.count("broken") > 0 {
        finished.exit = Exit::Code(1);
    }
    let report = match records.report(finished.exit) {
        Some(report) => run.reconcile(report, &finished),
        None if bundler::has_failed(&finished) => {
            Report::with_problem(RunProblem::BuildFailed(last_lines(&finished.output)))
        }
        // A plain script may test with no framework at all.
        None => console::as_one_test(run, &finished),
    };
    Ok(run.with_provenance(report))
}
