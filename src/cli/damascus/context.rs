//! What the commands of the pipeline share: the repository, its settings and one feature.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use serde_json::json;

use super::{Format, Status, conclude};
use crate::change::PathClassifier;
use crate::config::Config;
use crate::finding::Finding;
use crate::git::Repo;
use crate::workflow::damascus::pipeline::{self, Feature, Standing, Step};

#[derive(clap::Args)]
pub(super) struct Which {
    /// Its number, its slug or both [default: the one that is unfinished]
    #[arg(long, value_name = "NAME")]
    pub(super) feature: Option<String>,
}

pub(super) struct PipelineContext {
    pub(super) repo: Repo,
    pub(super) config: Config,
}

impl PipelineContext {
    pub(super) fn open() -> Result<Self> {
        let repo = Repo::discover()?;
        Ok(Self { config: Config::load(&repo.root)?, repo })
    }

    /// For the gates, which take a folder and do not search above it.
    pub(super) fn at(folder: &Path) -> Result<Self> {
        ensure!(
            folder.join(".git").exists(),
            "{} is not the top of a git repository; name that with --repo",
            folder.display()
        );
        let repo = Repo::open(folder)?;
        Ok(Self { config: Config::load(&repo.root)?, repo })
    }

    pub(super) fn classifier(&self) -> PathClassifier<'_> {
        PathClassifier { repo: &self.repo, paths: &self.config.paths }
    }

    pub(super) fn feature(&self, name: Option<&str>) -> Result<Feature> {
        match Feature::choose(&self.classifier(), name)? {
            Ok(feature) => Ok(feature),
            Err(several) if several.is_empty() => {
                bail!("there is no feature yet; start one with `git damascus new SLUG`")
            }
            Err(several) => bail!("name one of these with --feature: {}", names(&several)),
        }
    }

    /// Prints a step and where it leaves the feature, and tells the project's own commands if it was taken.
    pub(super) fn conclude(
        &self,
        command: &str,
        feature: &Feature,
        task: &str,
        step: Step,
        format: Format,
    ) -> Result<Status> {
        let Step { mut lines, mut findings } = step;
        let stage = Standing::of(&self.classifier(), feature)?.stage;
        if !findings.iter().any(Finding::is_error) {
            findings.extend(pipeline::announce(&self.config, feature, command, stage, task));
            lines.push(format!("{} is at {}", feature.name, stage.name()));
        }
        Ok(conclude(
            command,
            format,
            &lines,
            &findings,
            json!({"feature": feature.name, "stage": stage.name(), "lines": lines}),
        ))
    }
}

pub(super) fn names(features: &[Feature]) -> String {
    features.iter().map(|feature| feature.name.as_str()).collect::<Vec<_>>().join(", ")
}
