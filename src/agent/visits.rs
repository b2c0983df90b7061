//! The checkouts in which an agent has worked during its turn, so that each is examined when it stops.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::event::Event;
use super::project::Project;
use super::session::Session;
use crate::store;

const KEPT_AGENTS: usize = 200;

/// A file for each checkout. They are kept in git's common folder, since the agent may move between worktrees.
pub(super) struct Visits(PathBuf);

impl Visits {
    pub(super) fn of(event: &Event, home: &Project) -> Self {
        let agent = store::sha256(format!("{} {}", event.session, event.agent));
        Self(home.checkout.state_dir().join("visits").join(&agent[..16]))
    }

    /// Notes a checkout. Returns whether it is new, and not the first.
    pub(super) fn note(&self, root: &Path) -> Result<bool> {
        let name = root.as_os_str().as_bytes();
        let file = self.0.join(&store::sha256(name)[..16]);
        if file.exists() {
            return Ok(false);
        }
        let is_first = !self.0.exists();
        if is_first {
            store::keep_newest(&self.0.with_file_name(""), KEPT_AGENTS);
        }
        store::write_derived(&file, name).map(|()| !is_first)
    }

    /// Notes that the agent is about to write in a project. Its turn there begins now, if it began elsewhere.
    pub(super) fn enter(&self, event: &Event, project: &Project) -> Result<()> {
        let session = Session::new(project, &event.session);
        if self.note(project.root())? {
            session.change(&event.agent, |memory| {
                memory.turn.begin(&session);
                Ok(())
            })?;
        }
        session.log_call(event, true)
    }

    /// The projects that it has been in, other than `home`.
    pub(super) fn elsewhere(&self, home: &Project) -> Vec<Project> {
        let roots = store::list(&self.0).into_iter().filter_map(|file| std::fs::read(file).ok());
        let roots = roots.map(|name| PathBuf::from(std::ffi::OsStr::from_bytes(&name)));
        let project =
            |root: PathBuf| Project::around(&root).filter(|it| it.root() == root && !it.is_suspended());
        roots.filter(|root| root != home.root()).filter_map(project).collect()
    }

    pub(super) fn forget(&self) -> Result<()> {
        store::remove(&self.0)
    }
}
