//! The folder of tasks, and its index.

mod card;
#[cfg(test)]
mod properties;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

pub(crate) use self::card::{Card, Gate, Status};
use self::card::{NO_OWNER, RESOLUTION, UNDERSTANDING, USUAL_PRIORITY};
use super::Team;
use super::fence::lowered;
use crate::limit;
use crate::store::{self, Lock};
use crate::workflow::generated;
use crate::workflow::wording::{inert, one_line};

pub(super) const TASKS: &str = ".hats/tasks";
const CARD: &str = "task.md";
const LONGEST_SLUG: usize = 40;
/// A task with this priority or a higher number is never the next one.
const PARKED: u32 = 99;

/// Whether a path from the root is a task's own file.
pub(crate) fn is_card(path: &Path) -> bool {
    let path = lowered(path);
    path.ends_with(CARD) && path.ancestors().nth(2) == Some(Path::new(TASKS))
}

pub(crate) struct Draft<'d> {
    pub(crate) title: &'d str,
    pub(crate) priority: Option<&'d str>,
    pub(crate) owner: Option<&'d str>,
    pub(crate) spec: Option<&'d str>,
}

fn number_of(folder: &Path) -> Option<u64> {
    folder.file_name()?.to_string_lossy().split('-').next()?.parse().ok()
}

fn slug(title: &str) -> String {
    let lower = title.to_lowercase();
    let words: Vec<&str> =
        lower.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
    let slug: String = words.join("-").chars().take(LONGEST_SLUG).collect();
    if slug.is_empty() { "task".to_owned() } else { slug.trim_end_matches('-').to_owned() }
}

/// A row of the index without its status and priority, if those cells hold nothing else.
fn lasting_cells(row: &str) -> Option<Vec<&str>> {
    let mut cells: Vec<&str> = row.split('|').map(str::trim).collect();
    let [_, _, status, priority, ..] = cells[..] else { return None };
    status.parse::<Status>().ok().and(priority.parse::<u32>().ok())?;
    cells.drain(2..4);
    Some(cells)
}

/// Paths that these return start at the root.
impl Team {
    pub(crate) fn new_task(&self, draft: &Draft<'_>) -> Result<PathBuf> {
        let given = |text: Option<&str>| text.map(one_line).filter(|text| !text.is_empty());
        let title = given(Some(draft.title)).context("a task needs a title")?;
        let priority = given(draft.priority).map_or(Ok(USUAL_PRIORITY), |text| card::priority(&text))?;
        let (owner, spec) =
            (given(draft.owner).unwrap_or(NO_OWNER.to_owned()), given(draft.spec).unwrap_or_default());
        let _lock = self.lock_tasks()?;
        let known = self.task_folders()?;
        // A number is not used twice, even after a folder has been removed.
        let last = known.iter().filter_map(|folder| number_of(folder)).fold(known.len() as u64, u64::max);
        let numbered = |number: u64| Path::new(TASKS).join(format!("{number:04}-{}", slug(&title)));
        // A run that was killed has left its folder without a card.
        let unfinished =
            Some(numbered(last)).filter(|it| known.contains(it) && !self.root.join(it).join(CARD).exists());
        let folder = unfinished.unwrap_or(numbered(last.saturating_add(1)));
        let text = format!("status: open\npriority: {priority}\nowner: {owner}\nspec: {spec}\n\n# {title}\n");
        for (name, text) in [(UNDERSTANDING, ""), (RESOLUTION, ""), (CARD, &text)] {
            let file = self.root.join(&folder).join(name);
            if !file.exists() {
                store::create(&file, text.as_bytes())?;
            }
        }
        self.write_task_index().map(|_| folder)
    }

    /// Changes a task's status. `named` is its folder, its name or its number.
    pub(crate) fn set_task_status(&self, named: &Path, status: Status) -> Result<PathBuf> {
        let _lock = self.lock_tasks()?;
        let folder = self.find_task(named)?;
        let path = folder.join(CARD);
        let file = self.own_file(Path::new("tasks").join(path.strip_prefix(TASKS)?))?;
        let card = Card { path: &path, bytes: &limit::DOCUMENT.read(&file)? };
        card.require_plain()?;
        let document = |name: &str| Ok(store::read_document(&file.with_file_name(name))?.unwrap_or_default());
        if let Some(gate) = Gate::closed(card.former_status(), status, document)? {
            bail!("{}: {}; {}", folder.display(), gate.reason(), gate.way_forward());
        }
        store::write(&file, &card.with_status(status))?;
        self.write_task_index().map(|_| folder)
    }

    pub(crate) fn next_task(&self) -> Result<Option<PathBuf>> {
        let mut waiting = Vec::new();
        for (folder, bytes) in self.cards()? {
            let card = Card { path: &folder.join(CARD), bytes: &bytes };
            if [Status::Open, Status::InProgress].contains(&card.status()?) {
                waiting.push((card.priority()?, folder));
            }
        }
        waiting.retain(|(priority, _)| *priority < PARKED);
        Ok(waiting.into_iter().min_by_key(|(priority, _)| *priority).map(|(_, folder)| folder))
    }

    pub(crate) fn index_tasks(&self) -> Result<PathBuf> {
        let _lock = self.lock_tasks()?;
        self.write_task_index()
    }

    fn lock_tasks(&self) -> Result<Lock> {
        let folder = self.own_file("tasks")?;
        fs_err::create_dir_all(&folder)?;
        Lock::on_folder(&folder)
    }

    /// Lists the tasks' folders by their numbers.
    fn task_folders(&self) -> Result<Vec<PathBuf>> {
        let (top, mut folders) = (self.root.join(TASKS), Vec::new());
        for entry in top.exists().then(|| fs_err::read_dir(&top)).transpose()?.into_iter().flatten() {
            let entry = entry?;
            folders.extend(entry.file_type()?.is_dir().then(|| Path::new(TASKS).join(entry.file_name())));
        }
        folders.sort_by_cached_key(|folder| (number_of(folder).unwrap_or(u64::MAX), folder.clone()));
        Ok(folders)
    }

    fn cards(&self) -> Result<Vec<(PathBuf, Vec<u8>)>> {
        let file = |folder: &Path| self.root.join(folder).join(CARD);
        let tasks = self.task_folders()?.into_iter().filter(|folder| file(folder).is_file());
        tasks.map(|folder| Ok((folder.clone(), limit::DOCUMENT.read(file(&folder))?))).collect()
    }

    fn find_task(&self, named: &Path) -> Result<PathBuf> {
        let named = named.parent().filter(|_| named.ends_with(CARD)).unwrap_or(named);
        let places = [named.to_owned(), self.root.join(named), self.root.join(TASKS).join(named)];
        let places = places.map(|place| place.canonicalize().ok());
        let number = named.to_str().and_then(|text| text.parse().ok());
        let mut found = self.task_folders()?;
        found.retain(|it| {
            places.contains(&Some(self.root.join(it))) || number.is_some() && number_of(it) == number
        });
        match &found[..] {
            [only] => Ok(only.clone()),
            [] => bail!("{} is no task in {TASKS}/; {TASKS}/INDEX.md lists them", named.display()),
            [one, other, ..] => bail!("{} may be {} or {}", named.display(), one.display(), other.display()),
        }
    }

    /// Writes INDEX.md. A field that cannot be read is shown as it was written, so that one bad task hides no other.
    fn write_task_index(&self) -> Result<PathBuf> {
        let mut text =
            "# Tasks\n\n| # | status | pri | owner | title | spec |\n|---|---|---|---|---|---|\n".to_owned();
        for (folder, bytes) in self.cards()? {
            let card = Card { path: &folder, bytes: &bytes };
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            let or = |text: String, usual: &str| if text.is_empty() { usual.to_owned() } else { text };
            let cells = [
                card.status().map_or_else(
                    |_| or(card.text("status"), "unreadable"),
                    |status| status.name().to_owned(),
                ),
                card.priority().map_or_else(|_| card.text("priority"), |number| number.to_string()),
                or(card.text("owner"), NO_OWNER),
                card.title().unwrap_or_default(),
                or(card.text("spec"), "—"),
            ];
            let name = one_line(&name).replace('`', "'").replace('|', "\\|");
            text += &format!("| `{name}` | {} |\n", cells.map(|cell| inert(&cell)).join(" | "));
        }
        let rows: HashSet<Vec<&str>> = text.lines().filter_map(lasting_cells).collect();
        let is_stale = |line: &str| lasting_cells(line).is_some_and(|cells| rows.contains(&cells));
        generated::write(&self.own_file("tasks/INDEX.md")?, &text, is_stale)?;
        Ok(Path::new(TASKS).join("INDEX.md"))
    }
}
