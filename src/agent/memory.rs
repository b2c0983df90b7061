//! What is remembered about one agent between its events. Each agent has a file and a lock of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::event::{Answer, Event};
use super::project::Project;
use super::stop::Turn;
use crate::store::{self, Derived, Lock};
use crate::test_id::SourceTest;

const KEPT_ANSWERS: usize = 16;
const KEPT_SESSIONS: usize = 200;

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

/// Where one conversation's state is kept.
pub(super) struct Session<'s> {
    folder: PathBuf,
    project: &'s Project,
}

impl<'s> Session<'s> {
    pub(super) fn new(project: &'s Project, id: &str) -> Self {
        Self { folder: project.folder().join(&store::sha256(id)[..16]), project }
    }

    fn file(&self, agent: &str) -> PathBuf {
        self.folder.join(&store::sha256(agent)[..16]).with_extension("json")
    }

    pub(super) fn peek(&self, agent: &str) -> Memory {
        Memory::load(&self.file(agent)).unwrap_or_default()
    }

    /// What `work` did to the memory is kept, even if it then failed.
    pub(super) fn change<T>(&self, agent: &str, work: impl FnOnce(&mut Memory) -> Result<T>) -> Result<T> {
        let _turn = Lock::take(&self.file(agent).with_extension("lock"))?;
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
                Answer::Remark(remark) if !event.host.carries_remarks(event.moment) => {
                    memory.owed.push(remark);
                    Answer::Pass
                }
                answer => answer,
            };
            memory.answers.push(Given {
                key: self.key(event),
                answer: answer.clone(),
                at: SystemTime::now(),
            });
            memory.answers.drain(..memory.answers.len().saturating_sub(KEPT_ANSWERS));
            Ok(answer)
        })
    }

    pub(super) fn log_call(&self, event: &Event, may_write: bool) -> Result<()> {
        store::append_line(&self.folder.join("calls"), &event.call_key())?;
        if may_write {
            // Only its time counts. A file that was truncated is flushed to the disk when it is closed.
            let mut options = fs_err::OpenOptions::new();
            options.create(true).write(true).open(self.folder.join("wrote"))?.write_all(b"now")?;
        }
        Ok(())
    }

    /// Whether this session, and whether any other here, has done something that could write since `time`.
    pub(super) fn writers_since(&self, time: SystemTime) -> (bool, bool) {
        let wrote = |folder: &Path| {
            folder.join("wrote").metadata().and_then(|it| it.modified()).is_ok_and(|at| at >= time)
        };
        let mut others =
            std::fs::read_dir(self.project.folder()).into_iter().flatten().flatten().map(|it| it.path());
        (wrote(&self.folder), others.any(|folder| folder != self.folder && wrote(&folder)))
    }

    /// The uses of tools since the last turn ended.
    pub(super) fn calls(&self) -> Result<BTreeSet<String>> {
        Ok(store::read_text(&self.folder.join("calls"))?
            .unwrap_or_default()
            .lines()
            .map(str::to_owned)
            .collect())
    }

    pub(super) fn forget_calls(&self) -> Result<()> {
        store::remove(&self.folder.join("calls"))
    }

    pub(super) fn begin(&self) -> Result<()> {
        store::keep_newest(&self.project.folder(), KEPT_SESSIONS);
        store::remove(&self.folder.join("ended"))
    }

    pub(super) fn end(&self) -> Result<()> {
        store::write_derived(&self.folder.join("ended"), b"")
    }

    pub(super) fn has_ended(&self) -> bool {
        self.folder.join("ended").exists() || !self.folder.exists()
    }
}
