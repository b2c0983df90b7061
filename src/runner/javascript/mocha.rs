//! Mocha, through a reporter of our own.

use anyhow::Result;

use super::{NODE, Rewrite, name_filter, preload, run_recorded};
use crate::runner::contract::{Run, Runner, Sign};
use crate::runner::report::Report;

pub(in crate::runner) static MOCHA: Runner = Runner {
    name: "mocha",
    platform: &NODE,
    call: crate::pattern!(r#"\b_?mocha(\.js)?([\s"]|$)"#),
    signs: &[Sign::Dependency("mocha")],
    run,
};

fn run(run: &mut Run<'_>) -> Result<Report> {
    let reporter = run.write_helper("mocha-reporter.cjs", include_str!("../assets/mocha-reporter.cjs"))?;
    let plugin = run.write_helper("mocha-plugin.mjs", include_str!("../assets/mocha-plugin.mjs"))?;
    let mut arguments =
        vec![format!("--reporter={}", reporter.display()), format!("--require={}", plugin.display())];
    let bail = if run.options.stops_early { "--bail" } else { "--no-bail" };
    arguments.extend([bail.to_owned(), "--no-parallel".to_owned()]);
    // Mocha takes one filter, and the project's own must stand.
    let command = run.command_or("mocha");
    let has_filter =
        command.split_whitespace().any(|word| word.contains("grep") || word == "-g" || word == "-f");
    arguments.extend(name_filter(run).filter(|_| !has_filter).map(|pattern| format!("--grep={pattern}")));
    let rewrite = Rewrite {
        program: r"/_?mocha(\.js)?$",
        dropped: "-b|--bail|-w|--watch|-p|--parallel",
        dropped_with_value: "-R|--reporter",
        arguments,
        filters: Vec::new(),
    };
    preload(run, &rewrite)?;
    run_recorded(run, &command)
}
