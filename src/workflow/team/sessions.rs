//! Which conversation has which role. `None` is solo: no role, and no fence.
//!
//! `role` holds the latest choice, and `sessions/` what each conversation chose or began with. A choice that no
//! conversation made is the user's, and counts for all of them.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail};

use super::fence::ROLE_FILE;
use super::{Role, Team, now};
use crate::git::Checkout;
use crate::store::{self, Lock};

pub(crate) const PIN: &str = "HATS_ROLE";
const SOLO: &str = "solo";
const HISTORY: &str = "role-history";
const SESSIONS: &str = "sessions";
/// Switches that the guard has seen coming, by conversation.
const ANNOUNCED: &str = "sessions/.announced";
/// The user may take this long to permit the command.
const LONGEST_WAIT: Duration = Duration::from_secs(600);
const KEPT_SESSIONS: usize = 500;
/// How hosts tell the commands of an agent which conversation they belong to.
const CONVERSATION: [&str; 4] =
    ["CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "COPILOT_AGENT_SESSION_ID", "OPENCODE_SESSION_ID"];

pub(crate) fn name(role: Option<Role>) -> &'static str {
    role.map_or(SOLO, Role::name)
}

pub(crate) fn parse(word: &str) -> Result<Option<Role>> {
    (!word.trim().eq_ignore_ascii_case(SOLO)).then(|| word.parse()).transpose()
}

/// Reads the text of a role file, where notes may stand round the one line that names the role.
pub(crate) fn parse_file(text: &str) -> Result<Option<Role>> {
    let lines = || (1..).zip(text.lines()).filter(|it| !it.1.trim().is_empty());
    let mut named = lines().filter_map(|(number, line)| Some((number, parse(line).ok()?)));
    match (named.next(), lines().next()) {
        (Some((_, role)), _) => match named.find(|(_, other)| *other != role) {
            Some((number, other)) => bail!("{ROLE_FILE}:{number}: {} is a second role", name(other)),
            None => Ok(role),
        },
        (None, Some((number, line))) => parse(line).with_context(|| format!("{ROLE_FILE}:{number}")),
        (None, None) => Ok(None),
    }
}

/// Reads the role that `HATS_ROLE` pins, if that is set.
pub(crate) fn pinned() -> Option<Result<Option<Role>>> {
    let value = std::env::var_os(PIN).map(|value| value.to_string_lossy().into_owned())?;
    (!value.trim().is_empty()).then(|| parse(&value).context(PIN))
}

/// Fails if the role is pinned to another.
pub(crate) fn require_free(wanted: Option<Role>) -> Result<()> {
    match pinned().transpose()? {
        Some(role) if role != wanted => {
            bail!(
                "{PIN} pins the role to {}; for another, the user starts the agent again without it",
                name(role)
            )
        }
        _ => Ok(()),
    }
}

/// Names a conversation's file. An id that could leave its folder is replaced by its digest.
fn file_name(conversation: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
    match conversation.len() <= 128 && conversation.chars().all(is_plain) {
        true => conversation.to_owned(),
        false => store::sha256(conversation),
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|found| found.modified()).ok()
}

fn read_role(file: &Path) -> Option<Option<Role>> {
    parse(&store::read_text(file).ok()??).ok()
}

fn write_role(file: &Path, role: Option<Role>) -> Result<()> {
    store::write(file, format!("{}\n", name(role)).as_bytes())
}

/// The files of a folder that hold a role.
fn role_files(folder: &Path) -> impl Iterator<Item = (PathBuf, Option<Role>)> + use<> {
    let files = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let files = files.filter(|file| file.file_name() != store::DRAFT);
    files.filter_map(|file| Some((file.path(), read_role(&file.path())?)))
}

impl Team {
    /// The conversation whose agent started this process, if its host says so and the guard has met it.
    pub(crate) fn own_conversation(&self) -> Option<String> {
        let mut named = CONVERSATION.iter().filter_map(|variable| std::env::var(variable).ok());
        let sessions = self.main_worktree().as_ref().unwrap_or(self).file(SESSIONS);
        named.find(|id| sessions.join(file_name(id)).is_file())
    }

    pub(crate) fn own_role(&self) -> Result<Option<Role>> {
        self.role(self.own_conversation().as_deref())
    }

    pub(crate) fn role(&self, conversation: Option<&str>) -> Result<Option<Role>> {
        if let Some(pinned) = pinned() {
            return pinned;
        } else if let Some(main) = self.main_worktree() {
            return main.role(conversation);
        }
        let latest = self.latest()?;
        let Some(id) = conversation.map(file_name) else { return Ok(latest) };
        let own = || read_role(&self.file(SESSIONS).join(&id));
        match own() {
            Some(role) if role == latest || !self.is_users_choice(latest) => Ok(role),
            // From here on, another conversation's switch leaves this one where it is.
            _ => {
                let begin = || self.latest().and_then(|role| self.hold(SESSIONS, &id, role).map(|()| role));
                Ok(self.under_lock(|| own().map_or_else(begin, Ok)).unwrap_or(latest))
            }
        }
    }

    pub(crate) fn has_had_a_role(&self) -> bool {
        self.has_own_roles() || self.main_worktree().is_some()
    }

    fn has_own_roles(&self) -> bool {
        self.file("role").exists() || self.file(HISTORY).exists()
    }

    /// Returns the main worktree's team, whose roles a linked worktree has until one is taken there.
    fn main_worktree(&self) -> Option<Self> {
        let is_linked = self.root.join(".git").is_file() && !self.has_own_roles();
        let main =
            Self { root: is_linked.then(|| Checkout::around(&self.root))??.common_dir.parent()?.to_owned() };
        Some(main).filter(Self::has_own_roles)
    }

    pub(crate) fn history(&self) -> Result<Vec<String>> {
        let text = store::read_text(&self.file(HISTORY))?.unwrap_or_default();
        Ok(text.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned).collect())
    }

    /// Records that a conversation is about to write the role file itself.
    pub(crate) fn record_switch(&self, conversation: Option<&str>, to: Option<Role>) -> Result<()> {
        self.under_lock(|| self.record(conversation.map(file_name).as_deref(), to))
    }

    /// Notes that a conversation is about to run the command that calls [`Self::switch`].
    pub(crate) fn announce(&self, conversation: &str, to: Option<Role>) -> Result<()> {
        self.hold(ANNOUNCED, &file_name(conversation), to)
    }

    pub(crate) fn switch(&self, to: Option<Role>) -> Result<()> {
        require_free(to)?;
        if pinned().is_some() {
            return Ok(());
        }
        self.under_lock(|| {
            let own = self.own_conversation().map(|id| file_name(&id));
            let is_fresh =
                |file: &Path| modified(file).is_some_and(|at| at + LONGEST_WAIT > SystemTime::now());
            let expected =
                role_files(&self.own_file(ANNOUNCED)?).filter(|(file, role)| *role == to && is_fresh(file));
            let id_of = |file: &Path| file.file_name().map(|name| name.to_string_lossy().into_owned());
            let announced =
                expected.map(|(file, _)| file).min_by_key(|file| (id_of(file) != own, modified(file)));
            announced.iter().try_for_each(|file| store::remove(file))?;
            self.record(announced.as_deref().and_then(id_of).or(own).as_deref(), to)?;
            match to {
                Some(_) => write_role(&self.own_file("role")?, to),
                None => store::remove(&self.own_file("role")?),
            }
        })
    }

    fn latest(&self) -> Result<Option<Role>> {
        parse_file(&store::read_text(&self.file("role"))?.unwrap_or_default())
    }

    fn last_recorded(&self) -> Option<Option<Role>> {
        let history = self.history().ok()?;
        history.iter().rev().find_map(|line| Some(parse(line.rsplit_once("->")?.1).unwrap_or_default()))
    }

    fn is_users_choice(&self, latest: Option<Role>) -> bool {
        // A switch is recorded before its file is written. Removing the file shows in its folder's time.
        let changed = modified(&self.file("role")).or(modified(&self.file("")));
        match self.last_recorded() {
            Some(recorded) => recorded != latest && changed >= modified(&self.file(HISTORY)),
            None => {
                let held: Vec<_> = role_files(&self.file(SESSIONS)).map(|(_, role)| role).collect();
                !held.is_empty() && !held.contains(&latest)
            }
        }
    }

    /// Takes the lock, records any edit of the role file by hand, and then does `work`.
    fn under_lock<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _turn = Lock::on_folder(&self.own_file("")?)?;
        if let Some(latest) = self.latest().ok().filter(|latest| self.is_users_choice(*latest)) {
            self.record(None, latest)?;
        }
        work()
    }

    fn record(&self, id: Option<&str>, to: Option<Role>) -> Result<()> {
        let sessions = self.own_file(SESSIONS)?;
        let own = id.and_then(|id| read_role(&sessions.join(id)));
        if own == Some(to) && self.last_recorded() == Some(to) {
            return Ok(());
        }
        let from = own.or_else(|| self.last_recorded()).or_else(|| self.latest().ok().filter(|it| *it != to));
        match id {
            Some(id) => self.hold(SESSIONS, id, to)?,
            None => role_files(&sessions).try_for_each(|(file, _)| write_role(&file, to))?,
        }
        let line = format!("{} {:.8} {} -> {}", now(), id.unwrap_or("user"), name(from.flatten()), name(to));
        store::append_line(&self.own_file(HISTORY)?, &line)
    }

    fn hold(&self, folder: &str, id: &str, role: Option<Role>) -> Result<()> {
        let folder = self.own_file(folder)?;
        let mut held: Vec<PathBuf> = role_files(&folder).map(|(file, _)| file).collect();
        held.sort_by_cached_key(|file| std::cmp::Reverse(modified(file)));
        held.iter().skip(KEPT_SESSIONS).try_for_each(|file| store::remove(file))?;
        let ignore = self.own_file(Path::new(SESSIONS).join(".gitignore"))?;
        if !ignore.exists() {
            store::write(&ignore, b"*\n")?;
        }
        write_role(&folder.join(id), role)
    }
}
