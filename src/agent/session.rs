//! The folder in which one conversation's state is kept, with its record of the tools that were used.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::event::Event;
use super::project::Project;
use crate::store;

const KEPT_SESSIONS: usize = 200;

pub(super) struct Session<'s> {
    pub(super) folder: PathBuf,
    pub(super) project: &'s Project,
}

impl<'s> Session<'s> {
    pub(super) fn new(project: &'s Project, id: &str) -> Self {
        Self { folder: project.folder().join(&store::sha256(id)[..16]), project }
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
        let mut others = store::list(&self.project.folder()).into_iter();
        (wrote(&self.folder), others.any(|folder| folder != self.folder && wrote(&folder)))
    }

    /// The uses of tools since the last turn ended.
    pub(super) fn calls(&self) -> Result<BTreeSet<String>> {
        let text = store::read_text(&self.folder.join("calls"))?.unwrap_or_default();
        Ok(text.lines().map(str::to_owned).collect())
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
