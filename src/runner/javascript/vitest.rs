//! Vitest, through a reporter of our own: its JSON report shortens the errors that we judge.

use anyhow::Result;

use super::{NODE, Rewrite, files, name_filter, preload, run_recorded};
use crate::runner::contract::{Run, Runner, Sign};
use crate::runner::report::Report;

pub(in crate::runner) static VITEST: Runner = Runner {
    name: "vitest",
    platform: &NODE,
    call: crate::pattern!(r#"\bvitest(\.mjs)?([\s"]|$)"#),
    signs: &[Sign::Dependency("vitest"), Sign::Import("vitest")],
    run,
};

fn run(run: &mut Run<'_>) -> Result<Report> {
    let reporter = run.write_helper("vitest-reporter.mjs", include_str!("../assets/vitest-reporter.mjs"))?;
    let mut arguments = vec!["--run".to_owned(), "--reporter=dot".to_owned()];
    arguments.push(format!("--bail={}", u8::from(run.options.stops_early)));
    arguments.push(format!("--reporter={}", reporter.display()));
    if run.selected().is_some() {
        arguments.extend(["--passWithNoTests".to_owned(), "--coverage.enabled=false".to_owned()]);
        arguments.extend(name_filter(run).map(|pattern| format!("--testNamePattern={pattern}")));
    }
    let rewrite = Rewrite {
        program: r"/vitest(\.m?js)?$",
        dropped: match run.selected() {
            Some(_) => "--run|-w|--watch|--ui|-u|--update|--passWithNoTests|--coverage(\\.enabled)?",
            None => "--run|-w|--watch|--ui|-u|--update",
        },
        dropped_with_value: "--bail",
        arguments,
        filters: files(run).unwrap_or_default(),
    };
    preload(run, &rewrite)?;
    run_recorded(run, &run.command_or("vitest"))
}
