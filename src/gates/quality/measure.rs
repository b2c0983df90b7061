//! The coverage step: getting reports on the tested code, and holding them to the thresholds.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::{Coverage, Inspector, Share, StepStatus};
use crate::change::{Change, Part};
use crate::engine::Engine;
use crate::finding::{Finding, Rule, Severity};
use crate::runner::{Run, last_lines, tools};
use crate::{config, limit};

impl Inspector<'_> {
    /// Reads the reports that the tests left, or else runs them again for one.
    pub(super) fn measure(&mut self, run: &Run<'_>, is_first: bool) -> Result<()> {
        let mut reports = self.reports(run);
        let command = match &self.settings.coverage {
            Some(command) => Some((command.clone(), run.root.to_owned())).filter(|_| is_first),
            None if reports.is_empty() => tools::coverage(run).map(|command| (command, run.dir())),
            None => None,
        };
        if let Some((command, folder)) = command.filter(|(command, _)| !command.trim().is_empty()) {
            let mut environment = run.environment.clone();
            environment.remove("PYTEST_ADDOPTS");
            let finished = environment.shell(&folder, &command, run.build_timeout, &mut |_| {})?;
            reports = self.reports(run);
            if reports.is_empty() {
                self.unmeasured =
                    Some(format!("`{command}` left no report: {}", last_lines(&finished.output)));
            }
        }
        for report in reports {
            let text = String::from_utf8_lossy(&limit::REPORT.read(run.root.join(&report))?).into_owned();
            if let Err(error) = self.lines.read(&text, &|name| locate(run, name)) {
                self.unmeasured = Some(format!("cannot read {}: {error}", report.display()));
            }
        }
        Ok(())
    }

    /// Removes the reports that were committed or borrowed, which are about some other code.
    pub(super) fn remove_reports(&self, run: &Run<'_>) -> Result<()> {
        Ok(self.reports(run).iter().try_for_each(|old| fs_err::remove_file(run.root.join(old)))?)
    }

    fn reports(&self, run: &Run<'_>) -> Vec<PathBuf> {
        static NAME: LazyLock<Regex> = crate::pattern!(
            r"(^|/)(lcov\.info|[^/]*\.lcov|cover(age)?\.(xml|info|out)|cobertura[^/]*\.xml)$"
        );
        let is_entered = |entry: &walkdir::DirEntry| {
            entry.depth() == 0
                || !["node_modules", ".venv", "venv", ".git"].iter().any(|it| entry.file_name() == *it)
        };
        let walk = walkdir::WalkDir::new(run.root).into_iter().filter_entry(is_entered).flatten();
        let mut paths: Vec<PathBuf> = match &self.settings.coverage_report {
            Some(path) => vec![path.clone()],
            None => {
                let paths =
                    walk.filter_map(|entry| Some(entry.path().strip_prefix(run.root).ok()?.to_owned()));
                let is_fixture = |path: &Path| run.files.contains(path) && !(run.is_production)(path);
                paths.filter(|path| NAME.is_match(&path.to_string_lossy()) && !is_fixture(path)).collect()
            }
        };
        // A link may lead out of the sandbox, to files that are the user's.
        let is_own =
            |real: PathBuf| real.is_file() && real.starts_with(run.root.parent().unwrap_or(run.root));
        paths.retain(|path| run.root.join(path).canonicalize().is_ok_and(is_own));
        paths
    }

    pub(super) fn conclude_coverage(&mut self, engine: &Engine<'_>, change: &Change) -> Result<()> {
        let config::Quality { threshold, changed_threshold, coverage, .. } = self.settings;
        let overall = self.lines.overall();
        if overall.lines == 0 || self.unmeasured.is_some() {
            let is_gating = [threshold, changed_threshold].into_iter().flatten().any(|least| *least > 0.0);
            let is_asked_for = coverage.as_ref().is_some_and(|command| !command.is_empty());
            let severity = is_gating.then_some(Severity::Error).or(is_asked_for.then_some(Severity::Warning));
            let no_report = "the tests left no LCOV or Cobertura report on this code".to_owned();
            self.not_run("coverage", self.unmeasured.clone().unwrap_or(no_report), severity);
            return Ok(());
        }
        let mut hits = Vec::new();
        for file in change.edits(Part::Production) {
            let (path, changed) = (&file.delta.path, file.production_lines(engine.repo)?);
            let lines = Vec::from_iter(self.lines.among(path, file.new.as_ref(), &changed));
            let missed: Vec<String> = lines.iter().filter(|it| !it.1).map(|it| it.0.to_string()).collect();
            if let Some((first, _)) = lines.iter().find(|it| !it.1) {
                let message = format!("no test runs the changed lines {}", missed.join(", "));
                let finding = Finding::new(Rule::Coverage, message, "add a test that does");
                self.inspection.findings.push(finding.at(path, Some(*first)).with_severity(Severity::Note));
            }
            hits.extend(lines.into_iter().map(|(_, hit)| hit));
        }
        let changed: Share = hits.into_iter().collect();
        let mut status = StepStatus::Passed;
        for (what, share, least) in [("all", overall, threshold), ("the changed", changed, changed_threshold)]
        {
            if let Some(least) = least.filter(|least| share.percent.is_some_and(|percent| percent < *least)) {
                status = StepStatus::Failed;
                let message = format!("coverage of {what} lines is {share}, below the threshold of {least}%");
                let next = "add tests for the lines that none runs";
                self.inspection.findings.push(Finding::new(Rule::Coverage, message, next));
            }
        }
        self.step("coverage", status, format!("changed lines: {changed}; all lines: {overall}"), None);
        self.inspection.coverage = Some(Coverage { overall, changed });
        Ok(())
    }
}

/// A reported file among the production code. Go and some containers put a prefix of their own in front.
fn locate(run: &Run<'_>, name: &str) -> Option<PathBuf> {
    let is_known = |path: &PathBuf| run.files.contains(path);
    let parts: Vec<_> = Path::new(name).iter().collect();
    let tails =
        (1..parts.len()).map(|skipped| run.suite.dir().join(parts[skipped..].iter().collect::<PathBuf>()));
    let is_foreign =
        parts.iter().any(|part| ["node_modules", "site-packages", "registry"].iter().any(|it| part == it));
    let found = run.in_tree(name).into_iter().chain([PathBuf::from(name)]).chain(tails).find(is_known);
    found.filter(|path| !is_foreign && (run.is_production)(path))
}
