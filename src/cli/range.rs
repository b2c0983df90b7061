//! What the commands that judge a branch share.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::config::{self, Config, Mode};
use crate::engine::{Reuse, Shard};
use crate::finding::{Finding, Rule};
use crate::gates::history::Range;
use crate::git::Repo;

#[derive(clap::Args)]
pub(super) struct RangeOptions {
    /// How many sandboxes to use at once
    #[arg(long, short, default_value = "1")]
    pub(super) jobs: NonZeroUsize,
    /// Do only the Kth of N shares of the work; `git stdd report` merges them
    #[arg(long, value_name = "K/N")]
    pub(super) shard: Option<Shard>,
    /// Use the settings in this file, and not those of the branch to be merged into
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Exit with 0 whatever is found
    #[arg(long)]
    pub(super) report_only: bool,
    /// Use strict mode, whatever the settings say
    #[arg(long)]
    strict: bool,
    /// Ignore stored results, as when CI is set
    #[arg(long)]
    fresh: bool,
}

impl RangeOptions {
    pub(super) fn reuse(&self) -> Reuse {
        super::reuse(self.fresh || std::env::var_os("CI").is_some())
    }

    pub(super) fn shard(&self) -> Shard {
        self.shard.unwrap_or(Shard::WHOLE)
    }

    /// The settings to judge by, and a note if those are not the checkout's.
    pub(super) fn settings(&self, repo: &Repo, range: &Range) -> Result<(Config, Option<Finding>)> {
        let mut config = self.config.as_deref().map_or_else(|| range.policy(repo), Config::in_file)?;
        let is_own = Config::load(&repo.root).is_ok_and(|own| own == config);
        let message = match &self.config {
            Some(file) => format!(
                "the settings in use are those of {}, and not the checkout's {}",
                file.display(),
                config::FILE
            ),
            None => format!(
                "the settings in use are those of the range's target, and not the checkout's {0}; to try yours, add `--config {0}`",
                config::FILE
            ),
        };
        let note = Finding::new(Rule::Environment, message, "name the settings with --config")
            .at(Path::new(config::FILE), None);
        if self.strict {
            config.mode = Mode::Strict;
        }
        Ok((config, (!is_own && self.shard().number == 1).then_some(note)))
    }
}
