//! What `.hats/` must hold, what it lacks, and how to mend it.

mod clutter;
mod older;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::channel::status::{BLANK, STATUS, Status};
use super::channel::{self, Absorbed, CHANNELS, DOCUMENTS, INDEX, SHARED, flat_file};
use super::fence::ROLE_FILE;
use super::task::TASKS;
use super::{FOLDER, Role};
use crate::config::QA_SCRIPT;
use crate::finding::{Finding, Rule, Severity};
use crate::git::Repo;
use crate::store;
use crate::workflow::Checkup;

pub(crate) const IGNORE_FILE: &str = ".gitignore";
const FIX: &str = "run `git stdd doctor --fix`";
/// Git keeps no empty folder.
const KEEP: &str = ".gitkeep";

const IGNORED_BY_HATS: [&str; 3] = [".hats/role", ".hats/logs/", ".hats/debug"];
const ALSO_IGNORED: [&str; 4] =
    [".hats/sessions/", ".hats/role-history", ".hats/bash-audit.jsonl", ".hats/model"];

/// Whether the project has the team's folder, or an older form of it.
pub(crate) fn is_present(root: &Path) -> bool {
    root.join(FOLDER).is_dir() || is_older(root)
}

/// Whether files have to move before the layout can be completed.
pub(crate) fn is_older(root: &Path) -> bool {
    !older::steps(root).is_empty()
}

fn home(role: Role) -> PathBuf {
    Path::new(FOLDER).join(role.name())
}

fn document_folders() -> impl Iterator<Item = PathBuf> {
    DOCUMENTS.iter().map(|name| Path::new(SHARED).join(name)).chain([TASKS.into()])
}

fn is_there(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn from_root<'p>(root: &Path, path: &'p Path) -> &'p Path {
    path.strip_prefix(root).unwrap_or(path)
}

/// Finds a link or a file where a folder belongs. Writing through it could land anywhere.
fn obstacle(root: &Path) -> Option<PathBuf> {
    let channels = CHANNELS.map(|name| Path::new(SHARED).join(name));
    let mut folders = [FOLDER.into(), SHARED.into()]
        .into_iter()
        .chain(Role::ALL.map(home))
        .chain(document_folders())
        .chain(channels);
    folders.find(|folder: &PathBuf| root.join(folder).symlink_metadata().is_ok_and(|found| !found.is_dir()))
}

fn require_no_obstacle(root: &Path) -> Result<()> {
    match obstacle(root) {
        Some(path) => bail!("{} is a link or a file; make it a folder, then try again", path.display()),
        None => Ok(()),
    }
}

/// The files that are missing, by paths from the root, each with its first text.
pub(crate) fn missing_files(root: &Path) -> Result<Vec<(PathBuf, String)>> {
    require_no_obstacle(root)?;
    let is_empty =
        |folder: &PathBuf| std::fs::read_dir(root.join(folder)).map_or(true, |mut it| it.next().is_none());
    let blanks = Role::ALL.map(|role| home(role).join("notes.md")).into_iter();
    let blanks = blanks.chain(document_folders().filter(is_empty).map(|folder| folder.join(KEEP)));
    let mut files: Vec<_> = blanks.map(|path| (path, String::new())).collect();
    for folder in channel::folders(root) {
        // An empty folder beside a flat channel would hide it.
        if !is_there(&folder.join(INDEX)) && !flat_file(&folder).exists() {
            let text = channel::index_text(&folder, &channel::entries(&folder)?);
            files.push((from_root(root, &folder).join(INDEX), text));
        }
    }
    files.push((STATUS.into(), BLANK.to_owned()));
    files.retain(|(path, _)| !is_there(&root.join(path)));
    Ok(files)
}

fn not_ignored(repo: &Repo) -> Result<Vec<&'static str>> {
    let text = store::read_text(&repo.root.join(IGNORE_FILE))?.unwrap_or_default();
    let mut missing = Vec::new();
    for path in IGNORED_BY_HATS.into_iter().chain(ALSO_IGNORED) {
        // Git calls a tracked file not ignored, whatever the lines say.
        let is_listed = text.lines().any(|line| line.trim_end().trim_matches('/') == path.trim_matches('/'));
        if !is_listed && !repo.is_ignored(path).unwrap_or(false) {
            missing.push(path);
        }
    }
    Ok(missing)
}

/// What to add to the end of `.gitignore`, in its own line ends.
pub(crate) fn ignore_lines(repo: &Repo) -> Result<String> {
    let text = store::read_text(&repo.root.join(IGNORE_FILE))?.unwrap_or_default();
    let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let lines: String = not_ignored(repo)?.into_iter().flat_map(|line| [line, end]).collect();
    let ends_a_line = text.is_empty() || text.ends_with('\n');
    Ok(if lines.is_empty() || ends_a_line { lines } else { end.to_owned() + &lines })
}

pub(crate) fn examine(repo: &Repo) -> Result<Checkup> {
    let root = &repo.root;
    if let Some(path) = obstacle(root) {
        let message = format!("stale: {} is a link or a file", path.display());
        let findings = vec![Finding::new(Rule::Layout, message, "make it a folder").at(&path, None)];
        return Ok(Checkup { findings, ..Checkup::default() });
    }
    // What else is missing cannot be told until these files have moved.
    let older: Vec<Finding> = older::steps(root).iter().map(older::Step::finding).collect();
    if !older.is_empty() {
        return Ok(Checkup { findings: older, ..Checkup::default() });
    }
    let parts = [
        ("no channel is a flat file, or behind in its index", stale_channels(root)?),
        (".hats/ has its folders, notes and indexes", absences(root)?),
        (".hats/status.json has `messages`", status_fault(root).into_iter().collect()),
        ("git ignores the role, the sessions and the logs", ignore_faults(repo)?),
    ];
    let working =
        parts.iter().filter(|(_, faults)| faults.is_empty()).map(|(line, _)| (*line).to_owned()).collect();
    let faults = parts.into_iter().flat_map(|(_, faults)| faults);
    let findings = faults.chain(missing_qa_files(root)).chain(clutter::findings(root)?).collect();
    Ok(Checkup { working, findings })
}

fn missing(path: &Path, next: &str) -> Finding {
    Finding::new(Rule::Layout, format!("missing: {}", path.display()), next).at(path, None)
}

fn stale(path: &Path, why: &str) -> Finding {
    Finding::new(Rule::Layout, format!("stale: {} {why}", path.display()), FIX).at(path, None)
}

/// Makes a warning of a finding about something that only we ask for, and Hats does not.
fn lenient(finding: Finding, is_ours_alone: bool) -> Finding {
    if is_ours_alone { finding.with_severity(Severity::Warning) } else { finding }
}

fn absences(root: &Path) -> Result<Vec<Finding>> {
    let files = missing_files(root)?;
    let paths =
        files.iter().filter_map(|(path, _)| if path.ends_with(KEEP) { path.parent() } else { Some(path) });
    let absent = paths.filter(|path| !root.join(path).exists() && *path != Path::new(STATUS));
    Ok(absent.map(|path| lenient(missing(path, FIX), path == Path::new(TASKS))).collect())
}

fn has_stale_index(folder: &Path) -> Result<bool> {
    Ok(folder.join(INDEX).exists() && !channel::is_indexed(folder, &channel::entries(folder)?)?)
}

fn stale_channels(root: &Path) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for folder in channel::folders(root) {
        let name = from_root(root, &folder);
        if flat_file(&folder).exists() {
            findings.push(stale(&flat_file(name), "is a channel in one file"));
        } else if has_stale_index(&folder)? {
            findings.push(stale(&name.join(INDEX), "does not list the entries that are there"));
        }
    }
    Ok(findings)
}

fn status_fault(root: &Path) -> Option<Finding> {
    let path = Path::new(STATUS);
    match Status::load(root).and_then(|status| status.add_messages()) {
        Ok(_) if !root.join(path).exists() => Some(missing(path, FIX)),
        Ok(false) => None,
        Ok(true) => Some(stale(path, "has no `messages`")),
        Err(error) => Some(Finding::new(Rule::Layout, format!("{error:#}"), "mend the file").at(path, None)),
    }
}

fn ignore_faults(repo: &Repo) -> Result<Vec<Finding>> {
    let fault = |line| {
        let finding = Finding::new(Rule::Layout, format!("missing: {line} in {IGNORE_FILE}"), FIX);
        lenient(finding.at(Path::new(IGNORE_FILE), None), ALSO_IGNORED.contains(&line))
    };
    let is_tracked = repo.entry(repo.staged_tree()?, Path::new(ROLE_FILE))?.is_some();
    let tracked = is_tracked.then(|| {
        let message = format!("git tracks {ROLE_FILE}, so a stash or a checkout changes the role");
        let next = format!("run `git rm --cached {ROLE_FILE}`, and commit that");
        Finding::new(Rule::Layout, message, next).with_severity(Severity::Warning)
    });
    let hidden = repo.is_ignored(QA_SCRIPT)?.then(|| {
        let message = format!("git ignores {QA_SCRIPT}, so no gate would run QA's tests");
        Finding::new(
            Rule::Layout,
            message,
            format!("add `!/{FOLDER}/` to {IGNORE_FILE}, and run `git stdd doctor --fix`"),
        )
    });
    Ok(not_ignored(repo)?.into_iter().map(fault).chain(tracked).chain(hidden).collect())
}

/// Reports a missing test contract or test script. The developer cannot read the tests, so needs both.
fn missing_qa_files(root: &Path) -> Vec<Finding> {
    let folder = root.join(home(Role::Qa));
    let is_test = |path: &Path| {
        let name = from_root(&folder, path).to_string_lossy().to_lowercase();
        let settings =
            [".md", ".txt", ".json", ".ini", ".toml", ".yml", ".yaml", "run-tests.sh", "conftest.py"];
        ["test", "spec", "step", "feature", ".cy."].iter().any(|word| name.contains(word))
            && !settings.iter().any(|end| name.ends_with(end))
            && !name.contains(".config.")
    };
    let own =
        walkdir::WalkDir::new(&folder).into_iter().filter_entry(|found| !clutter::is_generated(found.path()));
    let has_tests = own.flatten().any(|found| found.file_type().is_file() && is_test(found.path()));
    let needed = [
        (".hats/shared/test-contract.md", "have QA write down what the tests expect"),
        (QA_SCRIPT, "have QA write the script that runs the tests"),
    ];
    let absent = needed.into_iter().filter(|(path, _)| has_tests && !root.join(path).exists());
    absent.map(|(path, next)| missing(Path::new(path), next)).collect()
}

/// Adds a line to `done` for each change, so that they can be shown even if a later one fails.
pub(crate) fn fix(repo: &Repo, done: &mut Vec<String>) -> Result<()> {
    let (root, _lock) = (&repo.root, channel::lock(repo)?);
    require_no_obstacle(root)?;
    older::migrate(root, done)?;
    for folder in channel::folders(root) {
        let name = from_root(root, &folder).display();
        if flat_file(&folder).exists() {
            let Absorbed { archive, fenced, .. } = channel::absorb(&folder)?;
            done.push(format!("split {name}.md into {name}/, and kept it there as {archive}"));
            for line in fenced {
                done.push(format!(
                    "left line {line} of {name}/{archive} in its entry, since it is in a code fence"
                ));
            }
        } else if has_stale_index(&folder)? {
            channel::write_index(&folder, &channel::entries(&folder)?)?;
            done.push(format!("wrote {name}/{INDEX}"));
        }
    }
    for (path, text) in missing_files(root)? {
        store::create(&root.join(&path), text.as_bytes())?;
        done.push(format!("wrote {}", path.display()));
    }
    // One that cannot be read is for its writer to mend, and `examine` says so.
    if let Ok(status) = Status::load(root)
        && status.add_messages().unwrap_or(false)
    {
        status.save(root)?;
        done.push(format!("added `messages` to {STATUS}"));
    }
    let (path, lines) = (root.join(IGNORE_FILE), ignore_lines(repo)?);
    if !lines.is_empty() {
        let old = if path.exists() { fs_err::read(&path)? } else { Vec::new() };
        store::write(&path, &[old, lines.into_bytes()].concat())?;
        done.push(format!("added the team's local files to {IGNORE_FILE}"));
    }
    Ok(())
}
