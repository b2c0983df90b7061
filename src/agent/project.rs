//! A checkout that has opted in, with its settings.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::config::{self, Config, Planning};
use crate::engine::Engine;
use crate::gates::hook::OFF_SWITCH;
use crate::git::{Checkout, Repo};
use crate::judge::Queue;

const USUAL_MUTANTS: usize = 5;

pub(super) struct Project {
    pub(super) checkout: Checkout,
    /// The defaults, where the settings cannot be read.
    pub(super) config: Config,
    /// Why the settings cannot be read.
    pub(super) problem: Option<String>,
}

impl Project {
    pub(super) fn around(path: &Path) -> Option<Self> {
        Self::of(Checkout::around(path)?)
    }

    pub(super) fn of(checkout: Checkout) -> Option<Self> {
        if !checkout.root.join(config::FILE).exists() && !checkout.is_set_up() {
            return None;
        }
        let settings = Config::load(&checkout.root).and_then(|mut config| {
            let (Planning { hooks, gates, .. }, agent) = (Planning::load(&checkout.root)?, &mut config.agent);
            agent.red_gate = agent.red_gate.or(gates.enabled);
            agent.stop_gate = agent.stop_gate.or(hooks.stop_gate);
            agent.mutants = agent.mutants.or(gates.mutants);
            Ok(config)
        });
        let problem = settings.as_ref().err().map(|error| format!("{error:#}"));
        let config = settings.or_else(|_| Config::load(&checkout.root)).unwrap_or_default();
        Some(Self { checkout, config, problem })
    }

    pub(super) fn root(&self) -> &Path {
        &self.checkout.root
    }

    pub(super) fn is_suspended(&self) -> bool {
        self.root().join(OFF_SWITCH).exists()
    }

    /// Whether we may run the project's commands. Cloning a repository is never enough for that.
    pub(super) fn may_run(&self) -> bool {
        self.problem.is_none() && self.checkout.is_set_up()
    }

    /// Why no tests are run, for the agent to pass on.
    pub(super) fn hindrance(&self) -> Option<String> {
        match &self.problem {
            Some(problem) => Some(format!("no tests are run until the user mends the settings: {problem}")),
            None => (!self.may_run())
                .then(|| "no tests are run until `git stdd init` has been run in this clone".to_owned()),
        }
    }

    pub(super) fn has_red_gate(&self) -> bool {
        self.config.agent.red_gate != Some(false) && !is_judge_off() && self.may_run()
    }

    pub(super) fn mutants(&self) -> usize {
        if is_judge_off() { 0 } else { self.config.agent.mutants.unwrap_or(USUAL_MUTANTS) }
    }

    pub(super) fn queue(&self) -> Queue {
        Queue::new(&self.checkout.state_dir())
    }

    /// Returns the folder that holds the state of this worktree's agents.
    pub(super) fn folder(&self) -> PathBuf {
        let worktree = crate::store::sha256(self.root().as_os_str().as_encoded_bytes());
        self.checkout.state_dir().join("agents").join(&worktree[..16])
    }

    /// Runs `work` with an engine. This starts git, so the quick paths must not use it.
    pub(super) fn with_engine<T>(&self, work: impl FnOnce(&mut Engine<'_>) -> Result<T>) -> Result<T> {
        let repo = Repo::open(self.root())?;
        repo.require_writable()?;
        work(&mut Engine::new(&repo, &self.config, &|_| {}))
    }
}

/// Whether `JUDGE_GATES` turns the judge off. That wins over every setting.
pub(super) fn is_judge_off() -> bool {
    std::env::var("JUDGE_GATES")
        .is_ok_and(|value| ["0", "false", "off"].contains(&value.trim().to_lowercase().as_str()))
}
