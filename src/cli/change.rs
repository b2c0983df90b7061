//! What the commands that take a `CHANGE` share.

use anyhow::Result;

use crate::change::{Change, PathClassifier, Request, Span};
use crate::config::Config;
use crate::cycle::{Policy, Strictness};
use crate::engine::Engine;
use crate::finding::Finding;
use crate::git::Repo;
use crate::report::progress;

#[derive(clap::Args)]
#[group(multiple = false)]
pub(super) struct ChangeArguments {
    /// A commit, or A..B from their merge base [default: the uncommitted work if any, else HEAD]
    change: Option<String>,
    /// What is staged
    #[arg(long)]
    staged: bool,
    /// The working files, untracked ones included
    #[arg(long)]
    worktree: bool,
}

impl ChangeArguments {
    pub(super) fn request(&self) -> Request {
        match &self.change {
            Some(name) => Request::Named(name.clone()),
            None if self.staged => Request::Staged,
            None if self.worktree => Request::Worktree,
            None => Request::Default,
        }
    }
}

pub(super) struct ChangeContext {
    pub(super) repo: Repo,
    pub(super) config: Config,
    pub(super) span: Span,
}

impl ChangeContext {
    pub(super) fn new(request: &Request) -> Result<Self> {
        let repo = Repo::discover()?;
        Ok(Self { config: Config::load(&repo.root)?, span: Span::resolve(&repo, request)?, repo })
    }

    /// Runs a gate on the change, and shows progress meanwhile.
    pub(super) fn run_gate<T>(&self, gate: impl FnOnce(&mut Engine<'_>, &Change) -> Result<T>) -> Result<T> {
        let progress = progress::start();
        let mut engine = Engine::new(&self.repo, &self.config, &progress);
        let change = Change::new(&engine.classifier(), self.span.base, self.span.tip)?;
        gate(&mut engine, &change)
    }

    /// Applies the policy, with this strictness in place of the mode's if one is given.
    pub(super) fn finish(
        &self,
        mut findings: Vec<Finding>,
        strictness: Option<Strictness>,
    ) -> Result<Vec<Finding>> {
        let commit = self.span.commit.as_ref().map(|commit| commit.id.to_string());
        findings.iter_mut().for_each(|finding| finding.commit.clone_from(&commit));
        let classifier = PathClassifier { repo: &self.repo, paths: &self.config.paths };
        let policy = Policy::for_span(&self.config, classifier, &self.span)?;
        strictness.into_iter().fold(policy, Policy::with_strictness).finish(findings)
    }
}
