//! What is remembered about one agent between its events. Each agent has a file and a lock of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::event::Event;
use super::host::Answer;
use super::session::Session;
use super::turn::Turn;
use crate::store::{self, Derived, Lock};
use crate::test_id::SourceTest;

const KEPT_ANSWERS: usize = 16;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Memory {
    /// Files with tests that await the red gate, and their text before, where we saw it.
    pub(super) edited: BTreeMap<PathBuf, Option<String>>,
    /// Tests that were broken at the red gate, and so were let through for a stub.
    pub(super) stubbed: BTreeSet<SourceTest>,
    /// Remarks that the host could not carry when they were made.
    pub(super) owed: Vec<String>,
    /// The smells that the agent has been told of in this turn.
    pub(super) told: BTreeSet<String>,
    /// What holds for the whole session, and has been said in it.
    #[serde(default)]
    pub(super) said: BTreeSet<String>,
    pub(super) turn: Turn,
    answers: Vec<Given>,
}

#[derive(Serialize, Deserialize)]
struct Given {
    key: String,
    answer: Answer,
    at: SystemTime,
}

impl Derived for Memory {
    const VERSION: u32 = 1;
}

impl Session<'_> {
    fn file(&self, agent: &str) -> PathBuf {
        self.folder.join(&store::sha256(agent)[..16]).with_extension("json")
    }

    pub(super) fn peek(&self, agent: &str) -> Memory {
        Memory::load(&self.file(agent)).unwrap_or_default()
    }

    /// Lets `work` edit an agent's memory under its lock. The edits are saved even if `work` fails.
    pub(super) fn change<T>(&self, agent: &str, work: impl FnOnce(&mut Memory) -> Result<T>) -> Result<T> {
        let _lock = Lock::take(&self.file(agent).with_extension("lock"))?;
        let mut memory = self.peek(agent);
        let result = work(&mut memory);
        memory.save(&self.file(agent))?;
        result
    }

    fn key(&self, event: &Event) -> String {
        let settings = store::stamp(&self.project.root().join(crate::config::FILE));
        format!("{:?} {} {settings} {}", event.moment, event.call_key(), self.project.checkout.head_stamp())
    }

    /// The answer to an earlier delivery of this event. One with no id is the same only if the two overlapped.
    pub(super) fn earlier_answer(&self, memory: &Memory, event: &Event) -> Option<Answer> {
        let key = (!memory.answers.is_empty()).then(|| self.key(event))?;
        let is_same =
            |given: &&Given| given.key == key && (event.call_id().is_some() || given.at > event.arrived_at);
        memory.answers.iter().rfind(is_same).map(|given| given.answer.clone())
    }

    /// Does `work` once, however often the event is delivered.
    pub(super) fn once(
        &self,
        event: &Event,
        work: impl FnOnce(&mut Memory) -> Result<Answer>,
    ) -> Result<Answer> {
        self.change(&event.agent, |memory| {
            if let Some(answer) = self.earlier_answer(memory, event) {
                return Ok(answer);
            }
            let answer = match work(memory)? {
                Answer::Remark(remark) if !event.carries_remarks() => {
                    memory.owed.push(remark);
                    Answer::Pass
                }
                answer => answer,
            };
            let given = Given { key: self.key(event), answer: answer.clone(), at: SystemTime::now() };
            memory.answers.push(given);
            memory.answers.drain(..memory.answers.len().saturating_sub(KEPT_ANSWERS));
            Ok(answer)
        })
    }
}
