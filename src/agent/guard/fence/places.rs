//! Where a project's files lie: in its checkout, and again in its other worktrees and our sandboxes.

use std::path::{Path, PathBuf};

use crate::agent::effects::resolve;
use crate::agent::reading::Reading;
use crate::git::{Checkout, repository_of_sandbox, sandbox_folders};
use crate::workflow::team::fence::{ROLE_FILE, ReadAccess, Side, TESTS, lowered};
use crate::workflow::team::{FOLDER, Role, Team};

/// A search that takes in more entries than this is taken to cross the fence.
const MOST_WALKED: usize = 50_000;

pub(super) struct Places<'t> {
    pub(super) team: &'t Team,
    checkout: Option<Checkout>,
}

pub(super) enum Place {
    /// From the root of the project, or of a copy of it.
    Within(PathBuf),
    /// Stored results and builds, which may quote any file.
    Ours,
    Outside,
}

pub(super) struct Reached {
    pub(super) path: PathBuf,
    /// It lies below the folder that was named.
    pub(super) is_by_search: bool,
}

/// For a folder in a sandbox, the checkout that the sandbox was made for.
pub(super) fn home_of(folder: &Path) -> PathBuf {
    let home = repository_of_sandbox(folder).and_then(|common_dir| Some(common_dir.parent()?.to_owned()));
    home.unwrap_or_else(|| folder.to_owned())
}

impl<'t> Places<'t> {
    pub(super) fn new(team: &'t Team) -> Self {
        Self { team, checkout: Checkout::around(&team.root) }
    }

    pub(super) fn shown<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(&self.team.root).ok().filter(|it| *it != Path::new("")).unwrap_or(path)
    }

    pub(super) fn is_role_file(&self, path: &Path) -> bool {
        lowered(path) == lowered(&resolve(&self.team.root.join(ROLE_FILE)))
    }

    fn pools(&self) -> Vec<PathBuf> {
        self.checkout
            .as_ref()
            .and_then(|checkout| sandbox_folders(&checkout.common_dir).ok())
            .unwrap_or_default()
    }

    /// Where the project's root is in the worktree around `path`.
    fn copy_around(&self, path: &Path) -> Option<PathBuf> {
        let (own, other) = (self.checkout.as_ref()?, Checkout::around(path)?);
        let below = self.team.root.strip_prefix(&own.root).ok()?;
        (repository_of_sandbox(&other.root).unwrap_or(other.common_dir) == own.common_dir)
            .then(|| other.root.join(below))
    }

    /// Says which project file a path stands for, if any. `path` must have no links.
    pub(super) fn place(&self, path: &Path) -> Place {
        let (root, folder) =
            (self.copy_around(path).unwrap_or(self.team.root.clone()), self.team.root.join(FOLDER));
        let linked = folder.is_symlink().then(|| resolve(&folder));
        if self.checkout.as_ref().is_some_and(|checkout| path.starts_with(checkout.state_dir())) {
            Place::Ours
        } else if let Some(below) = linked.and_then(|real| path.strip_prefix(real).ok()) {
            Place::Within(Path::new(FOLDER).join(below))
        } else if let Ok(below) = path.strip_prefix(root) {
            Place::Within(below.to_owned())
        } else if self.pools().iter().any(|pool| path.starts_with(pool)) {
            Place::Ours
        } else {
            Place::Outside
        }
    }

    /// Finds something that `reading` would show and that the role may not read.
    pub(super) fn reached(&self, role: Role, reading: &Reading) -> Option<Reached> {
        let (side, access, start) = (role.cannot_read()?, ReadAccess::new(self.team, role), &reading.path);
        let is_hidden = |path: &Path| match self.place(path) {
            Place::Within(name) => !access.may_read(&name),
            Place::Ours => true,
            Place::Outside => false,
        };
        let named = || Reached { path: start.clone(), is_by_search: false };
        let is_root = matches!(self.place(start), Place::Within(name) if name == Path::new(""));
        if !start.is_dir() || reading.is_shallow {
            return (!is_root && is_hidden(start)).then(named);
        } else if side == Side::Tests && is_hidden(start) {
            return Some(named());
        }
        let filter = reading.filter();
        let below = |path: &Path| path.strip_prefix(start).unwrap_or(path).to_owned();
        let search = |top: PathBuf| {
            let is_entered = |entry: &walkdir::DirEntry| {
                entry.file_name() != ".git" && !filter.skips(&below(entry.path()))
            };
            let walk = walkdir::WalkDir::new(&top).sort_by_file_name().into_iter();
            let mut entries = walk.filter_entry(is_entered).flatten().enumerate();
            let is_shown =
                |entry: &walkdir::DirEntry| entry.file_type().is_file() && filter.takes(&below(entry.path()));
            let found =
                entries.find(|(count, it)| *count >= MOST_WALKED || is_shown(it) && is_hidden(it.path()));
            // A search of an empty hidden folder counts too, since it would show any file put there.
            let is_open = filter.takes_all() && !filter.skips(&below(&top)) && is_hidden(&top.join("file"));
            found.map(|(_, entry)| entry.into_path()).or(is_open.then_some(top))
        };
        let path = self.folders_to_search(side, start).into_iter().find_map(search)?;
        // Only QA's folder is named, since the names of its files are hidden too.
        let folder = path.ancestors().find(|folder| side == Side::Tests && lowered(folder).ends_with(TESTS));
        Some(Reached { path: folder.unwrap_or(&path).to_owned(), is_by_search: true })
    }

    /// The folders at or below `start` in which something may be hidden.
    fn folders_to_search(&self, side: Side, start: &Path) -> Vec<PathBuf> {
        let mut roots = vec![self.team.root.clone()];
        roots.extend(self.copy_around(start).filter(|root| *root != self.team.root));
        let mut tops: Vec<PathBuf> = match (side, self.place(start)) {
            (Side::Source, Place::Within(name)) if lowered(&name).starts_with(FOLDER) => return Vec::new(),
            (Side::Source, Place::Within(_)) | (_, Place::Ours) => return vec![start.to_owned()],
            (Side::Source, Place::Outside) => roots.into_iter().chain(self.pools()).collect(),
            (Side::Tests, place) => {
                let tests = roots.iter().map(|root| resolve(&root.join(FOLDER)).join("qa"));
                tests
                    .chain(matches!(place, Place::Outside).then(|| self.pools()).into_iter().flatten())
                    .collect()
            }
        };
        tops.retain(|top| top.starts_with(start));
        tops
    }
}
