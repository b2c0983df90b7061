//! Mocha, through a reporter of our own.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::{Report, Run, Runner, script};
use crate::lang::Language;

pub(super) struct Mocha;

impl Runner for Mocha {
    fn name(&self) -> &'static str {
        "mocha"
    }

    fn language(&self) -> Option<Language> {
        Some(Language::JavaScript)
    }

    fn capabilities(&self) -> crate::runner::Capabilities {
        crate::runner::Capabilities { names_tests: true, follows_source_order: true, ..Default::default() }
    }

    fn is_started_by(&self, command: &str) -> bool {
        static CALL: LazyLock<Regex> = crate::pattern!(r#"\b_?mocha(\.js)?([\s"]|$)"#);
        CALL.is_match(command)
    }

    fn toolchain(&self, checkout: &Path, dir: &Path) -> Vec<PathBuf> {
        script::toolchain(checkout, dir, self.name())
    }

    fn run(&self, run: &mut Run<'_>) -> Result<Report> {
        let reporter = run.write_helper("mocha-reporter.cjs", include_str!("assets/mocha-reporter.cjs"))?;
        let plugin = run.write_helper("mocha-plugin.mjs", include_str!("assets/mocha-plugin.mjs"))?;
        let mut arguments =
            vec![format!("--reporter={}", reporter.display()), format!("--require={}", plugin.display())];
        let bail = if run.options.stops_early { "--bail" } else { "--no-bail" };
        arguments.extend([bail.to_owned(), "--no-parallel".to_owned()]);
        // Mocha takes one filter, and the project's own must stand.
        let command = run.command_or("mocha");
        let has_filter =
            command.split_whitespace().any(|word| word.contains("grep") || word == "-g" || word == "-f");
        arguments.extend(
            script::name_filter(run).filter(|_| !has_filter).map(|pattern| format!("--grep={pattern}")),
        );
        let rewrite = script::Rewrite {
            program: r"/_?mocha(\.js)?$",
            dropped: "-b|--bail|-w|--watch|-p|--parallel",
            dropped_with_value: "-R|--reporter",
            arguments,
            filters: Vec::new(),
        };
        script::preload(run, &rewrite)?;
        script::run_recorded(run, &command)
    }
}
