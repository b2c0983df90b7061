//! The layouts of Hats 2 (folders at the root) and 3 (links, and specs in the manager's folder).
//!
//! Files are renamed, never copied or deleted, so a test leaves nothing behind outside the fence.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::{from_root, home, is_there, stale};
use crate::finding::Finding;
use crate::store;
use crate::workflow::team::channel::status::{STATUS, Status};
use crate::workflow::team::channel::{CHANNELS, SHARED, flat_file, name_of};
use crate::workflow::team::{FOLDER, Role};

/// Names what is being moved from the root, since the signs of an old layout go as the work proceeds.
const UNFINISHED: &str = ".hats/migrating";
const ROOT_STATUS: &str = "status.json";
const ROOT_SHARED: &str = "shared";
const ROLE_FILE: &str = ".hats-role";

/// One step of a migration. Its paths start at the root.
pub(super) enum Step {
    Move(PathBuf, PathBuf),
    Unlink(PathBuf),
    /// Removes the emptied folders, and the record of what was being moved.
    Finish,
}

impl Step {
    pub(super) fn finding(&self) -> Finding {
        match self {
            Self::Move(from, to) => stale(from, &format!("belongs at {}", to.display())),
            Self::Unlink(link) => stale(link, "is a link from an older layout"),
            Self::Finish => stale(Path::new(UNFINISHED), "shows that a migration was cut short"),
        }
    }
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

/// Lists what is in a folder, unless it is a link.
fn children(root: &Path, folder: &Path) -> Vec<PathBuf> {
    if is_folder(&root.join(folder)) { store::list_below(root, folder) } else { Vec::new() }
}

fn is_old_link(root: &Path, path: &Path) -> bool {
    name_of(path).starts_with(".hats-") && root.join(path).is_symlink()
}

fn links(root: &Path, folder: &Path) -> Vec<PathBuf> {
    children(root, folder).into_iter().filter(|path| is_old_link(root, path)).collect()
}

fn is_spec(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("feature"))
}

/// The names at the root that are the team's. A name alone is never enough: any project may have a `qa/`.
fn at_root(root: &Path) -> Vec<&'static str> {
    let names = Role::ALL.map(Role::name).into_iter().chain([ROOT_SHARED, ROOT_STATUS]);
    let begun = store::read_text(&root.join(UNFINISHED)).ok().flatten().unwrap_or_default();
    let has_channels = |status: Status| CHANNELS.iter().any(|channel| status.has(&["messages", channel]));
    let shows_it = |name: &&str| match *name {
        ROOT_STATUS => Status::read(&root.join(name)).is_ok_and(has_channels),
        ROOT_SHARED => CHANNELS.iter().any(|channel| flat_file(&root.join(name).join(channel)).is_file()),
        role => !links(root, Path::new(role)).is_empty(),
    };
    let has_specs = || children(root, Path::new("manager")).iter().any(|path| is_spec(path));
    // Beside a newer layout, a folder with no sign of its own may be the project's code.
    let is_all_old = !root.join(SHARED).exists()
        && (names.clone().any(|name| shows_it(&name)) || root.join(ROLE_FILE).is_file() && has_specs());
    let is_ours = |name: &&str| is_all_old || shows_it(name) || begun.lines().any(|line| line == *name);
    names.filter(|name| is_there(&root.join(name)) && !root.join(name).is_symlink()).filter(is_ours).collect()
}

/// Plans the moves of the specs under `folder`, down to `depth`.
fn specs(root: &Path, folder: &Path, depth: usize) -> Vec<Step> {
    let top = root.join(folder);
    let all = walkdir::WalkDir::new(&top).max_depth(depth).sort_by_file_name().into_iter().flatten();
    let specs = all.filter(|found| found.file_type().is_file() && is_spec(found.path()));
    let step = |path: &Path| Step::Move(folder.join(path), Path::new(SHARED).join("specs").join(path));
    specs.map(|found| step(from_root(&top, found.path()))).collect()
}

/// Where something at the top of an old role's folder belongs.
fn place(owner: &str, path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default();
    let is_design = owner == Role::Designer.name() && name != "notes.md";
    if is_design {
        Path::new(SHARED).join("designs").join(name)
    } else {
        Path::new(FOLDER).join(owner).join(name)
    }
}

/// Plans the migration, in an order that keeps the signs of version 3 until what depends on them is done.
pub(super) fn steps(root: &Path) -> Vec<Step> {
    let mut steps = Vec::new();
    let contents = |owner: &str, folder: &Path| -> Vec<Step> {
        let own = children(root, folder).into_iter().filter(|path| !is_old_link(root, path));
        let moves = own.map(|path| (place(owner, &path), path)).filter(|(to, from)| to != from);
        moves.map(|(to, from)| Step::Move(from, to)).collect()
    };
    let manager = home(Role::Manager);
    let mut old_links: Vec<_> = Role::ALL.into_iter().flat_map(|role| links(root, &home(role))).collect();
    // Since version 4 the designer's folder is private, so files there prove nothing.
    let has_only_old_specs =
        !root.join(SHARED).join("specs").exists() && !specs(root, &manager, 1).is_empty();
    let is_third = !old_links.is_empty() || has_only_old_specs;
    if is_third {
        steps.extend(contents(Role::Designer.name(), &home(Role::Designer)));
    }
    steps.extend(specs(root, &manager, if is_third { usize::MAX } else { 1 }));
    for name in at_root(root) {
        let folder = Path::new(name);
        old_links.extend(links(root, folder));
        match name {
            ROOT_STATUS => steps.push(Step::Move(name.into(), STATUS.into())),
            // It holds the product's code, which the fences cover wherever it is.
            "developer" => {}
            "manager" => {
                steps.extend(specs(root, folder, usize::MAX));
                let is_rest = |step: &Step| !matches!(step, Step::Move(from, _) if is_spec(from));
                steps.extend(contents(name, folder).into_iter().filter(is_rest));
            }
            _ => steps.extend(contents(name, folder)),
        }
    }
    steps.extend(old_links.into_iter().map(Step::Unlink));
    if root.join(ROLE_FILE).is_file() {
        steps.push(Step::Move(ROLE_FILE.into(), Path::new(FOLDER).join("role")));
    }
    steps.extend(root.join(UNFINISHED).exists().then_some(Step::Finish));
    steps
}

pub(super) fn migrate(root: &Path, done: &mut Vec<String>) -> Result<()> {
    let names = at_root(root);
    for name in names.iter().filter(|name| **name != "developer") {
        let is_repository = is_there(&root.join(name).join(".git"));
        ensure!(!is_repository, "{name}/ is a repository of its own; move it into {FOLDER}/ with git");
    }
    if !names.is_empty() {
        store::write(&root.join(UNFINISHED), names.join("\n").as_bytes())?;
    }
    for step in steps(root) {
        match step {
            Step::Move(from, to) => merge(root, &from, &to, done)?,
            Step::Unlink(link) => {
                let target = fs_err::read_link(root.join(&link))?;
                fs_err::remove_file(root.join(&link))?;
                done.push(format!("removed {}, a link to {}", link.display(), target.display()));
            }
            Step::Finish => {
                // A folder with anything left in it stays.
                names.iter().for_each(|name| drop(std::fs::remove_dir(root.join(name))));
                fs_err::remove_file(root.join(UNFINISHED))?;
            }
        }
    }
    Ok(())
}

/// Moves a file or a folder. What would replace something goes beside it, as `NAME.old`.
fn merge(root: &Path, from: &Path, to: &Path, done: &mut Vec<String>) -> Result<()> {
    if is_folder(&root.join(from)) && is_folder(&root.join(to)) {
        for child in children(root, from) {
            merge(root, &child, &to.join(from_root(from, &child)), done)?;
        }
        return Ok(fs_err::remove_dir(root.join(from))?);
    }
    let mut free = root.join(to);
    while is_there(&free) {
        free.as_mut_os_string().push(".old");
    }
    let folder = free.parent().unwrap_or(root);
    let is_direct = soft_canonicalize::soft_canonicalize(folder)? == folder;
    ensure!(is_direct, "{} cannot move to {}, which is behind a link", from.display(), to.display());
    fs_err::create_dir_all(folder)?;
    fs_err::rename(root.join(from), &free)?;
    done.push(format!("moved {} to {}", from.display(), from_root(root, &free).display()));
    Ok(())
}
