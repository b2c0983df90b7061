//! What the commands of the pipeline share: the repository, its settings, and the commands to run after a step.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde_json::json;

use super::feature::Choice;
use super::{Feature, Progress, Reply, Stage};
use crate::change::PathClassifier;
use crate::config::Config;
use crate::finding::{Finding, Rule, Severity};
use crate::git::Repo;
use crate::process;
use crate::runner::last_lines;

pub(crate) struct PipelineContext {
    pub(crate) repo: Repo,
    pub(crate) config: Config,
}

impl PipelineContext {
    pub(crate) fn open() -> Result<Self> {
        let repo = Repo::discover()?;
        Ok(Self { config: Config::load(&repo.root)?, repo })
    }

    /// Opens the repository at `folder`. Damascus's gates do not search above it.
    pub(crate) fn at(folder: &Path) -> Result<Self> {
        let name = folder.display();
        ensure!(
            folder.join(".git").exists(),
            "{name} is not the top of a git repository; name that with --repo"
        );
        let repo = Repo::open(folder)?;
        Ok(Self { config: Config::load(&repo.root)?, repo })
    }

    pub(crate) fn classifier(&self) -> PathClassifier<'_> {
        PathClassifier { repo: &self.repo, paths: &self.config.paths }
    }

    pub(crate) fn feature(&self, name: Option<&str>) -> Result<Feature> {
        match Feature::choose(&self.classifier(), name)? {
            Choice::One(feature) => Ok(feature),
            Choice::NoneYet => bail!("there is no feature yet; start one with `git damascus new SLUG`"),
            Choice::Several(names) => bail!("name one of these with --feature: {names}"),
        }
    }

    /// Adds to a step's reply where it leaves the feature, and announces the step if it was taken.
    pub(crate) fn conclude(
        &self,
        event: &str,
        feature: &Feature,
        task: &str,
        mut step: Reply,
    ) -> Result<Reply> {
        let stage = Progress::of(&self.classifier(), feature)?.stage;
        if !step.findings.iter().any(Finding::is_error) {
            step.findings.extend(self.announce(feature, event, stage, task));
            step.lines.push(format!("{} is at {}", feature.name, stage.name()));
        }
        step.facts = json!({"feature": feature.name, "stage": stage.name(), "lines": step.lines});
        Ok(step)
    }

    /// Runs the project's own commands for a step that was taken. Their failures are warnings.
    pub(crate) fn announce(&self, feature: &Feature, event: &str, stage: Stage, task: &str) -> Vec<Finding> {
        let run = |command: &String| {
            let mut shell = process::command("/bin/sh");
            shell.args(["-c", command]).current_dir(&feature.root);
            let values =
                [("FEATURE", &*feature.name), ("EVENT", event), ("STAGE", stage.name()), ("TASK", task)];
            shell.envs(values.map(|(name, value)| (format!("DAMASCUS_{name}"), value)));
            let complaint = match process::supervise(shell, Duration::from_secs(20), &mut |_| {}) {
                Ok(finished) if finished.exit.succeeded() => return None,
                Ok(finished) => last_lines(&finished.output).to_string(),
                Err(error) => error.to_string(),
            };
            let (message, next) =
                (format!("`{command}` failed: {complaint}"), "the step stands; mend the command");
            Some(Finding::new(Rule::NotRun, message, next).with_severity(Severity::Warning))
        };
        let commands = [&self.config.pipeline.board, &self.config.pipeline.signal];
        commands.into_iter().flatten().filter_map(run).collect()
    }
}
