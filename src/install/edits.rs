//! Changes to the user's files: planned first, then made, and recorded so that they can be undone.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::plain::Starter;
use super::{agents, block, lefthook_json, plain, read};
use crate::git::Repo;
use crate::limit;
use crate::process;
use crate::runner::last_lines;
use crate::store::{self, Derived};

enum Action {
    Write {
        path: PathBuf,
        text: String,
        is_program: bool,
    },
    /// A write that is not recorded, so is never undone.
    Give {
        path: PathBuf,
        text: String,
    },
    Rename {
        from: PathBuf,
        to: PathBuf,
    },
    Remove(PathBuf),
    /// Runs a hook manager, which writes its own hooks.
    Run {
        program: PathBuf,
        arguments: Vec<String>,
    },
}

pub(crate) struct Edits<'r> {
    pub(super) repo: &'r Repo,
    pub(super) force: bool,
    pub(super) calls_entry_point: bool,
    actions: Vec<Action>,
    /// What the user has to know, or do by hand.
    pub(crate) advice: Vec<String>,
}

/// The files that we changed, by paths from the root where they are below it. Without this record,
/// `uninstall` still takes out the lines between our marks.
#[derive(Default, Serialize, Deserialize)]
struct Journal(BTreeMap<String, Written>);

#[derive(Serialize, Deserialize)]
struct Written {
    before: Option<String>,
    sha256: String,
    /// Our version before that, which still stands if we were killed between the record and the write.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    replaced: Option<String>,
}

impl Written {
    fn is(&self, text: &str) -> bool {
        let digest = store::sha256(text);
        self.sha256 == digest || self.replaced == Some(digest)
    }
}

impl Derived for Journal {
    const VERSION: u32 = 1;
    const IS_DURABLE: bool = true;
}

impl<'r> Edits<'r> {
    pub(crate) fn new(repo: &'r Repo, force: bool) -> Self {
        Self { repo, force, calls_entry_point: false, actions: Vec::new(), advice: Vec::new() }
    }

    pub(super) fn say(&mut self, advice: impl Into<String>) {
        self.advice.push(advice.into());
    }

    pub(super) fn write(&mut self, path: PathBuf, text: String, is_program: bool) {
        let is_moved = self.source_of(&path).as_ref() != Some(&path);
        // Writing to a link would replace it, and leave the real file as it was.
        let path = if is_moved { path } else { path.canonicalize().unwrap_or(path) };
        self.actions
            .retain(|action| !matches!(action, Action::Write { path: planned, .. } if *planned == path));
        if is_moved || !path.exists() || read(&path) != text || is_program && !plain::is_executable(&path) {
            self.actions.push(Action::Write { path, text, is_program });
        }
    }

    /// Where the file now is that will stand at `path` after the moves and removals so far.
    pub(super) fn source_of(&self, path: &Path) -> Option<PathBuf> {
        let mut source = path;
        for action in self.actions.iter().rev() {
            match action {
                Action::Rename { from, to } if to == source => source = from,
                Action::Rename { from: gone, .. } | Action::Remove(gone) if gone == source => return None,
                _ => {}
            }
        }
        source.symlink_metadata().is_ok().then(|| source.to_owned())
    }

    /// Plans a write that `uninstall` does not undo, for a file that is then the user's.
    pub(super) fn give(&mut self, path: PathBuf, text: String) {
        self.actions.push(Action::Give { path: path.canonicalize().unwrap_or(path), text });
    }

    /// Plans a write ahead of all others, for a record of what they replace.
    pub(super) fn write_first(&mut self, path: PathBuf, text: String) {
        self.actions.insert(0, Action::Write { path, text, is_program: false });
    }

    /// What a file will hold after the writes so far.
    pub(super) fn text_of(&self, path: &Path) -> Result<String> {
        let real = path.canonicalize().unwrap_or(path.to_owned());
        let planned = self.actions.iter().rev().find_map(|action| match action {
            Action::Write { path, text, .. } | Action::Give { path, text } if *path == real => {
                Some(text.clone())
            }
            _ => None,
        });
        let source = self.source_of(path).filter(|source| planned.is_none() && source.exists());
        let bytes = source.map(|source| limit::DOCUMENT.read(&source)).transpose()?.unwrap_or_default();
        let text = planned.or(String::from_utf8(bytes).ok());
        text.with_context(|| format!("{} is not UTF-8; save it as that", self.name(path)))
    }

    pub(super) fn is_as_we_left_it(&self, name: &str) -> bool {
        let text = read(&self.repo.root.join(name));
        self.journal().0.get(name).is_some_and(|written| written.is(&text))
    }

    /// Whether this file is there only because of `init`, and unchanged since.
    pub(super) fn made(&self, path: &Path) -> bool {
        self.journal().0.get(&self.name(path)).is_some_and(|it| it.before.is_none() && it.is(&read(path)))
    }

    /// Plans to write a file that is wholly ours. One that somebody else wrote or edited stays, unless forced.
    pub(super) fn supply(&mut self, name: &str, text: String) {
        let path = self.repo.root.join(name);
        if !path.exists() || self.force || self.is_as_we_left_it(name) {
            self.write(path, text, false);
        } else if read(&path).replace("\r\n", "\n") != text {
            self.say(format!("kept your {name}; --force replaces it"));
        }
    }

    /// Adds our lines to a file. Those already there stay as they are, unless forced.
    pub(super) fn change(
        &mut self,
        path: &Path,
        is_program: bool,
        add: impl FnOnce(&str) -> Result<String>,
    ) -> Result<()> {
        let text = self.text_of(path)?;
        let changed =
            if text.contains(block::START) && !self.force { text } else { add(&block::removed(&text))? };
        self.write(path.to_owned(), changed, is_program);
        Ok(())
    }

    /// Brings our lines in a manager's settings up to date, and returns what the file will hold. If they
    /// include one that is not among the `known`, the user has edited them, and they stay unless forced.
    pub(super) fn renew(&mut self, path: &Path, wanted: String, known: &str) -> Result<String> {
        let text = self.text_of(path)?;
        let (ours, new) = (block::within(&text), block::within(&wanted));
        let is_known = |line: &str| known.lines().any(|known| known.trim() == line.trim());
        if !self.force && !ours.lines().all(is_known) {
            let name = self.name(path);
            self.say(format!("kept your edits to our lines in {name}; --force writes them again"));
        } else if ours != new || self.force && text != wanted {
            self.write(path.to_owned(), wanted.clone(), false);
            return Ok(wanted);
        }
        Ok(text)
    }

    pub(super) fn rename(&mut self, from: PathBuf, to: PathBuf) {
        self.actions.push(Action::Rename { from, to });
    }

    pub(super) fn remove(&mut self, path: PathBuf) {
        let is_planned =
            self.actions.iter().any(|action| matches!(action, Action::Remove(other) if *other == path));
        self.actions.extend((path.exists() && !is_planned).then_some(Action::Remove(path)));
    }

    /// Runs the first of `programs` that is installed, or else tells the user to.
    pub(super) fn run(&mut self, programs: &[&str], arguments: &str) {
        match programs.iter().find_map(|name| super::find_program(self.repo, name)) {
            Some(program) => self.actions.push(Action::Run {
                program,
                arguments: arguments.split_whitespace().map(str::to_owned).collect(),
            }),
            None => self.say(format!(
                "{} was not found, so no hook fires yet; install it and run `git stdd init` again, or add --hook=git to do without it",
                programs[0]
            )),
        }
    }

    /// JSON settings without our entries, and empty if nothing else is left; `None` if they have none.
    fn json_without_ours(&self, path: &Path, text: &str) -> Option<String> {
        match lefthook_json::is_it(path) {
            true => lefthook_json::without_commands(text),
            false => agents::without_ours(self.repo, path, text),
        }
    }

    fn name(&self, path: &Path) -> String {
        path.strip_prefix(&self.repo.root).unwrap_or(path).to_string_lossy().into_owned()
    }

    fn journal(&self) -> Journal {
        Journal::load(&self.journal_file()).unwrap_or_default()
    }

    fn journal_file(&self) -> PathBuf {
        self.repo.state_dir().join("installed.json")
    }

    /// Plans to undo our writes. A file that is as we left it is restored; from any other, only our lines go.
    pub(super) fn undo(&mut self, mut places: Vec<PathBuf>, own: &[(PathBuf, String)]) -> Result<()> {
        let journal = self.journal();
        places.extend(own.iter().map(|(path, _)| path.clone()));
        places.extend(journal.0.keys().map(|name| self.repo.root.join(name)));
        let stays = |path: &PathBuf| self.source_of(path).as_ref() == Some(path);
        let mut places: Vec<PathBuf> =
            places.into_iter().filter(stays).filter_map(|path| path.canonicalize().ok()).collect();
        places.sort();
        places.dedup();
        for path in places {
            let text = read(&path);
            let stripped = self.json_without_ours(&path, &text);
            let restored = match journal.0.get(&self.name(&path)) {
                Some(written) if written.is(&text) => written.before.clone(),
                _ if stripped.is_some() => stripped.filter(|rest| !rest.is_empty()),
                _ if own.iter().any(|(known, ours)| *known == path && *ours == text) => None,
                _ if text.contains(block::START) => {
                    Some(block::removed(&text)).filter(|rest| !["", "#!/bin/sh"].contains(&rest.trim()))
                }
                Some(_) => {
                    self.say(format!("kept {}, which has been edited since", self.name(&path)));
                    continue;
                }
                None => continue,
            };
            let displaced = plain::displaced(&path);
            let is_chained = text.contains(".before-stdd") && displaced.symlink_metadata().is_ok();
            match (restored.filter(|rest| !is_chained || rest != plain::EMPTY), self.text_of(&path)) {
                (Some(_), Err(error)) => self.say(format!("{error:#}, and run `git stdd uninstall` again")),
                (Some(rest), Ok(_)) if is_chained => {
                    // The user has added to our hook, so it stays, and must go on calling theirs.
                    let name = path.file_stem().unwrap_or_default().to_string_lossy();
                    let starter = if text.contains("sh -e \"$copy") { Starter::Shell } else { Starter::Git };
                    let (first, rest) = rest.split_once('\n').unwrap_or((&rest, ""));
                    let text = format!("{first}\n{}{rest}", plain::call_of_displaced(&name, starter));
                    self.write(path, text, false);
                }
                (Some(text), Ok(_)) => self.write(path, text, false),
                (None, _) if is_chained => self.rename(displaced, path),
                (None, _) => self.remove(path),
            }
        }
        self.remove(self.journal_file());
        Ok(())
    }

    /// A line for each action.
    pub(crate) fn describe(&self) -> Vec<String> {
        let line = |action: &Action| match action {
            Action::Write { path, .. } | Action::Give { path, .. } => format!("write {}", self.name(path)),
            Action::Rename { from, to } => format!("move {} to {}", self.name(from), self.name(to)),
            Action::Remove(path) => format!("remove {}", self.name(path)),
            Action::Run { program, arguments } => {
                format!("run {} {}", program.file_name().unwrap_or_default().display(), arguments.join(" "))
            }
        };
        let mut lines: Vec<String> = self.actions.iter().map(line).collect();
        lines.dedup();
        lines
    }

    pub(crate) fn apply(&mut self, keep_journal: bool) -> Result<()> {
        let mut journal = self.journal();
        // Managers read the settings that we write.
        self.actions.sort_by_key(|action| matches!(action, Action::Run { .. }));
        for action in std::mem::take(&mut self.actions) {
            match action {
                Action::Write { path, text, is_program } => {
                    // The record comes first, so that no kill leaves a write that cannot be undone.
                    if keep_journal {
                        self.record(&mut journal, &path, path.exists().then(|| read(&path)), &text)?;
                    }
                    let lacks_mode = is_program && !plain::is_executable(&path);
                    let write = if lacks_mode { store::write_program } else { store::write };
                    write(&path, text.as_bytes())?;
                }
                Action::Give { path, text } => store::write(&path, text.as_bytes())?,
                Action::Rename { from, to } => fs_err::rename(from, to)?,
                Action::Remove(path) => {
                    fs_err::remove_file(&path)?;
                    // The folders that we made for it go too; any other is not empty.
                    let is_ours = |folder: &&Path| {
                        folder.starts_with(&self.repo.root) && !folder.starts_with(&self.repo.common_dir)
                    };
                    let _ = path.ancestors().skip(1).take_while(is_ours).try_for_each(std::fs::remove_dir);
                }
                Action::Run { program, arguments } => self.run_manager(&mut journal, &program, &arguments)?,
            }
        }
        Ok(())
    }

    /// Runs a hook manager, records the hooks that it adds, and puts back any that it moves aside or overwrites.
    fn run_manager(&mut self, journal: &mut Journal, program: &Path, arguments: &[String]) -> Result<()> {
        let folder = self.repo.common_dir.join("hooks");
        let hooks = || plain::hook_names(&folder).into_iter().map(|name| folder.join(name));
        let is_there = |path: &Path| path.symlink_metadata().is_ok();
        let before: BTreeMap<PathBuf, (Option<Vec<u8>>, bool)> = hooks()
            .filter(|path| is_there(path))
            .map(|path| (path.clone(), (std::fs::read(&path).ok(), is_there(&path.with_extension("old")))))
            .collect();
        // Lefthook installs its hooks again when its settings differ from this record of them.
        let checksum = self.repo.common_dir.join("info/lefthook.checksum");
        let recorded = checksum.exists().then(|| read(&checksum));
        let mut command = process::command(program);
        command.args(arguments).current_dir(&self.repo.root);
        let finished = process::supervise(command, Duration::from_secs(120), &mut |_| {})?;
        if !finished.exit.succeeded() {
            let complaint = last_lines(&finished.output);
            self.say(format!("{} could not install its hooks: {complaint}", program.display()));
        }
        for path in hooks() {
            let aside = path.with_extension("old");
            match before.get(&path) {
                Some((_, false)) if is_there(&aside) => fs_err::rename(aside, path)?,
                Some((Some(bytes), _)) if std::fs::read(&path).ok().as_ref() != Some(bytes) => {
                    store::write(&path, bytes)?;
                }
                None if path.exists() => self.record(journal, &path, None, &read(&path))?,
                _ => {}
            }
        }
        if checksum.exists() && recorded != Some(read(&checksum)) {
            self.record(journal, &checksum, recorded, &read(&checksum))?;
        }
        Ok(())
    }

    fn record(&self, journal: &mut Journal, path: &Path, before: Option<String>, text: &str) -> Result<()> {
        let name = self.name(path);
        // Writing over our own last version keeps the first original.
        let older = journal.0.remove(&name).filter(|old| before.as_ref().is_some_and(|text| old.is(text)));
        let replaced = older.as_ref().and(before.as_ref()).map(store::sha256);
        let theirs = |text: String| match self.json_without_ours(path, &text) {
            Some(rest) => Some(rest).filter(|rest| !rest.is_empty()),
            None => Some(block::removed(&text)),
        };
        let before = older.map_or(before.and_then(theirs), |old| old.before);
        journal.0.insert(name, Written { before, sha256: store::sha256(text), replaced });
        journal.save(&self.journal_file())
    }
}
