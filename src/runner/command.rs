//! Any command at all. Unless it leaves JUnit XML, it counts as one test.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::detect::{Project, found};
use super::{Report, Run, Runner, Suite, console, junit};
use crate::lang::Language;

pub(super) struct Plain;

pub(super) fn detect(project: &Project<'_>) -> Result<Vec<Suite>> {
    let makefile = project.read("Makefile")?;
    let has_rule = |name: &&str| {
        makefile.lines().any(|line| line.split_once(':').is_some_and(|it| it.0.trim_end() == *name))
    };
    let target = ["test", "check"].into_iter().find(has_rule);
    Ok(target.map(|name| found(&Plain, Path::new(""), Some(format!("make {name}")))).into_iter().collect())
}

impl Runner for Plain {
    fn name(&self) -> &'static str {
        "command"
    }

    fn language(&self) -> Option<Language> {
        None
    }

    fn is_started_by(&self, _command: &str) -> bool {
        false
    }

    fn toolchain(&self, checkout: &Path, dir: &Path) -> Vec<PathBuf> {
        let others = super::RUNNERS.iter().filter(|runner| runner.name() != self.name());
        others.flat_map(|runner| runner.toolchain(checkout, dir)).chain(super::on_path(&["cc"])).collect()
    }

    fn run(&self, run: &mut Run<'_>) -> Result<Report> {
        let (finished, report) = junit::run_and_collect(run)?;
        Ok(run.with_provenance(report.unwrap_or_else(|| console::as_one_test(run, &finished))))
    }
}
