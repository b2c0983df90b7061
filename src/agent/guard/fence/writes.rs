//! What a role writes: the fence, the role file itself, and the gates on a task's status.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::places::{Place, Places};
use super::shell::is_tooling;
use super::{Fence, Refusal};
use crate::agent::effects::{Content, ToolEffects, Write, on_disk};
use crate::gates::hook::OFF_SWITCH;
use crate::workflow::team::fence::{ROLE_FILE, is_plan, lowered};
use crate::workflow::team::task::{self, Card, Gate};
use crate::workflow::team::{FOLDER, Role, sessions};

/// The role that this would leave in the role file.
pub(super) fn switch(places: &Places<'_>, effects: &ToolEffects) -> Result<Option<Option<Role>>> {
    let Some(write) = effects.writes.iter().rfind(|write| places.is_role_file(&write.path)) else {
        return Ok(None);
    };
    if sessions::pinned().is_some() {
        bail!("{} pins the role, so {ROLE_FILE} may not be written", sessions::PIN);
    }
    match write.content.decoded() {
        Some(text) => sessions::parse_file(&text).map(Some),
        None => bail!("what this would leave in {ROLE_FILE} cannot be seen; run `git stdd role NAME`"),
    }
}

impl Fence<'_> {
    pub(super) fn against_writes(&self, effects: &ToolEffects, is_shell: bool) -> Result<Option<Refusal>> {
        let role = self.role;
        for write in effects.writes.iter().filter(|write| !write.is_folder) {
            for path in self.files_of(write) {
                let reason = match self.places.place(&path) {
                    Place::Within(name) if name.starts_with(OFF_SWITCH) => {
                        Some("only the user turns the gates off".to_owned())
                    }
                    Place::Within(name) if task::is_card(&name) => {
                        match closed_gate(effects, write, &name)? {
                            Some(reason) => return Ok(Some(Refusal::new(reason).about(&path))),
                            None => None,
                        }
                    }
                    Place::Within(name) if is_shell && is_tooling(&name) && !name.ends_with(".env") => None,
                    Place::Within(name) => role.against_writing(&name),
                    Place::Ours => Some("it belongs to the gates".to_owned()),
                    // A command's log or scratch file crosses no fence.
                    Place::Outside if is_shell || is_plan(&path) || role == Role::Developer => None,
                    Place::Outside => Some(format!("only the developer writes outside {FOLDER}/")),
                };
                if let Some(reason) = reason {
                    let name = self.places.shown(&path).display();
                    let reason = format!(
                        "the {role} role may not write {name}: {reason}. If it has to change, {}",
                        role.way_to_ask()
                    );
                    return Ok(Some(Refusal::new(reason).about(&path)));
                }
            }
        }
        Ok(None)
    }

    /// The path itself, or for a folder of the team's that would go, every file in it.
    fn files_of(&self, write: &Write) -> Vec<PathBuf> {
        let own = self.places.team.root.join(FOLDER);
        let top = match self.places.place(&write.path) {
            _ if write.content != Content::Gone || !write.path.is_dir() || write.path.is_symlink() => None,
            Place::Within(name) if lowered(&name).starts_with(FOLDER) => Some(&write.path),
            _ => Some(&own).filter(|own| own.starts_with(&write.path)),
        };
        let Some(top) = top else { return vec![write.path.clone()] };
        let entries = walkdir::WalkDir::new(top).sort_by_file_name().into_iter().flatten();
        entries.filter(|entry| !entry.file_type().is_dir()).map(walkdir::DirEntry::into_path).collect()
    }
}

/// Says why a task may not get its new status. The whole file counts, however small the edit.
fn closed_gate(effects: &ToolEffects, write: &Write, name: &Path) -> Result<Option<String>> {
    let (before, after) =
        (on_disk(write.moved_from.as_ref().unwrap_or(&write.path)), effects.content(&write.path));
    let new = match &after {
        Content::Known(bytes) => Card { path: name, bytes },
        Content::Gone => return Ok(None),
        Content::Extended if before != Content::Gone => return Ok(None),
        Content::Extended | Content::Unknown => {
            let ways = "use `git stdd task`, or your edit tool with the text as it stands";
            return Ok(Some(format!("what this would leave in {} cannot be seen; {ways}", name.display())));
        }
    };
    let status = match new.status() {
        Ok(status) => status,
        Err(error) => return Ok(Some(format!("{error:#}"))),
    };
    let former = Card { path: name, bytes: before.bytes().unwrap_or_default() }.former_status();
    let document =
        |beside: &str| Ok(effects.content(&write.path.with_file_name(beside)).decoded().unwrap_or_default());
    let gate = Gate::closed(former, status, document)?;
    Ok(gate.map(|gate| format!("{}: {}; {}", name.display(), gate.reason(), gate.way_forward())))
}
