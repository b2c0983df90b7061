//! The commits of a range, each with what it changes and what it claims.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;

use super::{Entry, Range, Scope};
use crate::change::{Change, Part};
use crate::cycle::{Label, Manifest, Message};
use crate::engine::Engine;
use crate::gates::commit::State;
use crate::git::{Commit, Oid};
use crate::lang::is_appearance;

/// A commit, ready to be judged.
pub(super) struct Link {
    pub(super) commit: Commit,
    pub(super) parents: Vec<Commit>,
    pub(super) message: Message,
    pub(super) change: Change,
}

impl Link {
    pub(super) fn entry(&self, is_elsewhere: bool) -> Entry {
        Entry {
            commit: self.commit.id.to_string(),
            subject: self.commit.subject().to_owned(),
            label: self.message.label,
            merge: self.parents.len() > 1,
            split: self.message.was_split(),
            summary: String::new(),
            verdict: None,
            tests: Vec::new(),
            waivers: Vec::new(),
            findings: Vec::new(),
            is_elsewhere,
            opened: Vec::new(),
            added: Vec::new(),
        }
    }

    pub(super) fn state_before(&self, states: &HashMap<Oid, State>) -> State {
        let mut state = State::default();
        for (index, parent) in self.parents.iter().enumerate() {
            let mut theirs = states[&parent.id].clone();
            // What one side deleted is rightly gone from the merge.
            theirs.known_tests.retain(|id, _| index == 0 || state.known_tests.contains_key(id));
            state.merge(theirs);
        }
        state
    }

    /// Whether its label or its locks say something that only its own tests can bear out.
    pub(super) fn makes_a_claim(&self) -> bool {
        let is_manifest = |path: &Path| Manifest::FILES.iter().any(|name| path == Path::new(name));
        matches!(self.message.label, Label::Red | Label::Green | Label::Refactor)
            || self.message.reverts_green
            || self.change.files.iter().any(|file| is_manifest(&file.delta.path))
    }

    pub(super) fn needs_proof(&self) -> bool {
        let changes_production = self.change.edits(Part::Production).any(|it| !is_appearance(&it.delta.path));
        self.parents.len() <= 1 && self.message.needs_proof() && changes_production
    }
}

pub(super) fn links(engine: &Engine<'_>, range: &Range, scope: Scope) -> Result<Vec<Link>> {
    let commits = engine.repo.commits_between(range.base.as_ref(), &range.tip)?;
    let link = |commit: Commit, parents: Vec<Commit>| {
        let change = Change::new(&engine.classifier(), engine.repo.unaided_merge(&parents)?, commit.tree)?;
        let mut message = Message::new(&commit.message);
        message.is_exact_revert =
            change.is_exact_revert(&engine.classifier(), parents.first(), &commit.message)?;
        if parents.len() > 1 {
            message.label = Label::Other;
        }
        Ok(Link { commit, parents, message, change })
    };
    if scope == Scope::Net && !commits.is_empty() {
        let messages: String = commits.iter().flat_map(|commit| ["\n", &commit.message]).collect();
        let net = Commit { message: format!("the net change\n{messages}"), ..range.tip.clone() };
        return Ok(vec![link(net, range.base.iter().cloned().collect())?]);
    }
    let committed = commits.into_iter().map(|commit| link(commit.clone(), engine.repo.parents(&commit)?));
    committed.chain(range.work.iter().map(|work| link(work.clone(), vec![range.tip.clone()]))).collect()
}
