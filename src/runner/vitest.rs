//! Vitest, through a reporter of our own: its JSON report shortens the errors that we judge.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::{Report, Run, Runner, script};
use crate::lang::Language;

pub(super) struct Vitest;

impl Runner for Vitest {
    fn name(&self) -> &'static str {
        "vitest"
    }

    fn language(&self) -> Option<Language> {
        Some(Language::JavaScript)
    }

    fn capabilities(&self) -> crate::runner::Capabilities {
        crate::runner::Capabilities { names_tests: true, follows_source_order: true, ..Default::default() }
    }

    fn is_started_by(&self, command: &str) -> bool {
        static CALL: LazyLock<Regex> = crate::pattern!(r#"\bvitest(\.mjs)?([\s"]|$)"#);
        CALL.is_match(command)
    }

    fn toolchain(&self, checkout: &Path, dir: &Path) -> Vec<PathBuf> {
        script::toolchain(checkout, dir, self.name())
    }

    fn run(&self, run: &mut Run<'_>) -> Result<Report> {
        let reporter = run.write_helper("vitest-reporter.mjs", include_str!("assets/vitest-reporter.mjs"))?;
        let mut arguments = vec!["--run".to_owned(), "--reporter=dot".to_owned()];
        arguments.push(format!("--bail={}", u8::from(run.options.stops_early)));
        arguments.push(format!("--reporter={}", reporter.display()));
        if run.selected().is_some() {
            arguments.extend(["--passWithNoTests".to_owned(), "--coverage.enabled=false".to_owned()]);
            arguments.extend(script::name_filter(run).map(|pattern| format!("--testNamePattern={pattern}")));
        }
        let rewrite = script::Rewrite {
            program: r"/vitest(\.m?js)?$",
            dropped: match run.selected() {
                Some(_) => "--run|-w|--watch|--ui|-u|--update|--passWithNoTests|--coverage(\\.enabled)?",
                None => "--run|-w|--watch|--ui|-u|--update",
            },
            dropped_with_value: "--bail",
            arguments,
            filters: script::files(run).unwrap_or_default(),
        };
        script::preload(run, &rewrite)?;
        script::run_recorded(run, &run.command_or("vitest"))
    }
}
