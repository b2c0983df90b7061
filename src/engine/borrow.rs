//! The ignored files that a sandbox gets from the checkout.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::copies::{Content, Loan, Originals};
use super::needs::Needs;
use super::{neighbours, venv};
use crate::change::{Part, PathClassifier, is_lock_file};
use crate::config::{Config, Globs};
use crate::git::{Files, Repo, Worktree};
use crate::lang::Language;
use crate::runner::{self, Suite, is_build_output};
use crate::store;

/// Agent hosts copy the ignored files that this lists into each new worktree.
const INCLUDED: &str = ".worktreeinclude";

/// All that says what a sandbox is to get.
#[derive(Clone, Copy)]
pub(super) struct Supplies<'s> {
    pub(super) classifier: &'s PathClassifier<'s>,
    pub(super) config: &'s Config,
    pub(super) needs: &'s Needs,
}

impl Supplies<'_> {
    /// The files that the `borrow` setting and `.worktreeinclude` find. Only the setting can ask for a build.
    pub(super) fn listed(&self, originals: &Originals) -> Result<Vec<PathBuf>> {
        let repo = self.classifier.repo;
        let text = store::read_text(&repo.root.join(INCLUDED)).ok().flatten().unwrap_or_default();
        let is_pattern = |line: &String| {
            !line.is_empty() && !line.starts_with('#') && Globs::try_from(vec![line.clone()]).is_ok()
        };
        let included = Globs::try_from(Vec::from_iter(
            text.lines().map(|line| line.trim().to_owned()).filter(is_pattern),
        ))?;
        let mut listed = matching(repo, originals, &included)?;
        listed.retain(|path| !is_build_output(path) && !repo.root.join(path).join("CACHEDIR.TAG").exists());
        listed.extend(matching(repo, originals, &self.config.borrow)?);
        Ok(listed)
    }

    pub(super) fn choose(
        &self,
        originals: &Originals,
        suite: &Suite,
        files: &Files,
    ) -> Result<BorrowedFiles> {
        static GENERATED: LazyLock<Regex> = crate::pattern!(
            r"(?x)(^|/)(_*(version|build_?info)_*\.(py|go|[jt]s|json) | Cargo\.lock | go\.work(\.sum)? | \.python-version | vendor)$
              | (^|/)\.yarn(/unplugged)?$
              | (_pb2(_grpc)?\.py | [._](pb|gen|generated)\.(go|[jt]s|py) | \.(mo|so|node))$"
        );
        let (repo, checkout) = (self.classifier.repo, &self.classifier.repo.root);
        // With `setup`, the project says how to get its dependencies.
        let lends_dependencies = suite.settings.setup.is_none();
        let mut loans = BorrowedFiles { files: self.listed(originals)?, ..BorrowedFiles::default() };
        for path in originals.ignored(repo)? {
            if path.ends_with("node_modules") {
                loans
                    .node_modules
                    .extend((lends_dependencies && !files.contains(path)).then(|| path.clone()));
            } else if GENERATED.is_match(&path.to_string_lossy())
                && self.classifier.part_by_path(path) != Part::Test
            {
                loans.files.push(path.clone());
            }
        }
        let needed = self.needs.files.iter().filter(|path| checkout.join(path).exists()).cloned();
        loans.needed.extend(needed);
        loans.files.extend(loans.needed.iter().filter(|path| !path.starts_with("..")).cloned());
        loans.python = runner::project_environment(checkout, suite.dir()).filter(|_| lends_dependencies);
        let is_python = |path: &Path| loans.python.as_ref().is_some_and(|it| path.starts_with(it));
        loans.files.retain(|path| !files.contains(path) && !is_python(path) && !self.needs.makes(path));
        loans.files.sort();
        loans.files.dedup_by(|inner, outer| inner.starts_with(outer));
        let (language, is_python) = (suite.runner.language(), suite.runner.capabilities().uses_python);
        if lends_dependencies && (is_python || language.is_none()) && loans.python.is_none() {
            loans.active_python = venv::elsewhere(repo, suite.dir());
        }
        loans.looks_above =
            lends_dependencies && suite.dir().ancestors().any(|it| files.contains(it.join("package.json")));
        Ok(loans)
    }
}

/// The checkout's untracked files that the patterns match, other than its packages.
fn matching(repo: &Repo, originals: &Originals, globs: &Globs) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    if globs.patterns().is_empty() {
        return Ok(found);
    }
    for path in originals
        .ignored(repo)?
        .iter()
        .chain(originals.secrets(repo)?)
        .filter(|it| !it.ends_with("node_modules"))
    {
        if globs.matches(path) {
            found.push(path.clone());
        } else if globs.patterns().iter().any(|pattern| {
            Path::new(pattern.trim_start_matches(['.', '/'])).starts_with(path)
                || Path::new(pattern).starts_with(path)
        }) {
            // A pattern names something inside a folder that is ignored as a whole.
            let inside = walkdir::WalkDir::new(repo.root.join(path)).into_iter().flatten();
            let inside = inside.filter(|entry| !entry.file_type().is_dir());
            let below =
                inside.filter_map(|entry| Some(entry.path().strip_prefix(&repo.root).ok()?.to_owned()));
            found.extend(below.filter(|path| globs.matches(path)));
        }
    }
    Ok(found)
}

#[derive(Default)]
pub(super) struct BorrowedFiles {
    node_modules: Vec<PathBuf>,
    /// Node's packages above the checkout are wanted too.
    looks_above: bool,
    /// The project's virtual environment in the checkout.
    python: Option<PathBuf>,
    /// One from elsewhere, for a project that has none of its own.
    pub(super) active_python: Option<PathBuf>,
    /// Generated files, listed ones, and those that the tests have turned out to need.
    pub(super) files: Vec<PathBuf>,
    /// What they have turned out to need, in or beside the checkout.
    needed: Vec<PathBuf>,
}

impl BorrowedFiles {
    /// What to copy into and around a sandbox that has just been brought to the tree of these files.
    pub(super) fn for_tree(&self, repo: &Repo, files: &Files, worktree: &Worktree) -> Result<Vec<Loan>> {
        let mut loans = self.inside(&repo.root, &worktree.root);
        loans.extend(
            self.looks_above.then(|| neighbours::packages_above(&repo.root, worktree)).into_iter().flatten(),
        );
        let mut projects = neighbours::projects(repo, files, worktree, &self.needed)?;
        projects.retain(|project| !loans.iter().any(|it| project.copy.starts_with(&it.copy)));
        Ok([loans, projects].concat())
    }

    fn inside(&self, checkout: &Path, root: &Path) -> Vec<Loan> {
        // A folder that the tree lacks, or has as a link that could lead anywhere, gets nothing.
        let has_room = |path: &Path| {
            let folder = root.join(path).with_file_name("");
            folder.canonicalize().is_ok_and(|real| real == folder)
        };
        let packages = self.node_modules.iter().map(|path| (path.clone(), Content::NodeModules));
        let python = self.python.iter().map(|path| (path.clone(), Content::VirtualEnvironment));
        let mut chosen: Vec<_> = packages.chain(python).filter(|(path, _)| has_room(path)).collect();
        let mut waiting = self.files.clone();
        while let Some(path) = waiting.pop() {
            let is_generated = !checkout.join(&path).is_dir()
                && Language::of(&path).is_some()
                && !self.needed.contains(&path);
            if path.ancestors().any(|outer| root.join(outer).is_symlink()) {
                continue;
            } else if root.join(&path).is_dir() {
                // An older tree may have a folder that is now ignored as a whole.
                let inside = store::entries(&checkout.join(&path));
                waiting.extend(inside.map(|entry| path.join(entry.file_name())));
            } else if has_room(&path) || !is_generated {
                chosen.push((path, Content::Other));
            }
        }
        let vacant = chosen.into_iter().filter(|(path, _)| root.join(path).symlink_metadata().is_err());
        vacant
            .map(|(path, content)| Loan { original: checkout.join(&path), copy: root.join(path), content })
            .collect()
    }

    /// The files in the tree that say which packages it wants, where it gets the checkout's instead. These are
    /// its lock files, or its manifests if it has none.
    pub(super) fn dependency_files<'f>(&self, suite: &Suite, files: &'f Files) -> Vec<&'f Path> {
        let is_borrowed = |name: &str| match name {
            "Cargo.lock" | "go.sum" | "mix.lock" | "Gemfile.lock" | "composer.lock" => false,
            _ if ["package", "npm", "pnpm", "yarn", "bun"].iter().any(|it| name.starts_with(it)) => {
                !self.node_modules.is_empty()
            }
            _ if ["lint", "doc", "mypy", "typ"].iter().any(|it| name.contains(it)) => false,
            _ => suite.runner.capabilities().uses_python && suite.settings.setup.is_none(),
        };
        let is_manifest =
            |path: &Path| ["package.json", "pyproject.toml"].iter().any(|it| path.ends_with(it));
        let folders =
            Vec::from_iter(suite.dir().ancestors().flat_map(|it| [it.into(), it.join("requirements")]));
        let beside = files.paths().filter(|path| folders.iter().any(|folder| path.parent() == Some(folder)));
        let (locks, manifests): (Vec<_>, Vec<_>) = beside
            .filter(|path| is_lock_file(path) || is_manifest(path))
            .filter(|path| is_borrowed(&path.file_name().unwrap_or_default().to_string_lossy()))
            .partition(|path| is_lock_file(path));
        if locks.is_empty() { manifests } else { locks }
    }
}
