//! The ignored files that a sandbox gets from the checkout.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::copies::{Content, Loan};
use super::venv;
use crate::change::{Part, PathClassifier, is_lock_file};
use crate::config::Config;
use crate::git::Files;
use crate::lang::Language;
use crate::runner::{self, Suite};
use crate::store;

#[derive(Default)]
pub(super) struct BorrowedFiles {
    node_modules: Vec<PathBuf>,
    /// The project's virtual environment in the checkout.
    python: Option<PathBuf>,
    /// The activated one, for a project that has none of its own.
    pub(super) active_python: Option<PathBuf>,
    /// Generated files, and what the `borrow` setting names.
    pub(super) files: Vec<PathBuf>,
}

impl BorrowedFiles {
    pub(super) fn choose(
        classifier: &PathClassifier<'_>,
        config: &Config,
        suite: &Suite,
        files: &Files,
        ignored: &[PathBuf],
    ) -> Self {
        static GENERATED: LazyLock<Regex> = crate::pattern!(
            r"(?x)(^|/)(_*(version|build_?info)_*\.(py|go|[jt]s|json) | Cargo\.lock | go\.work(\.sum)? | \.python-version | vendor)$
              | (_pb2(_grpc)?\.py | [._](pb|gen|generated)\.(go|[jt]s|py) | \.(mo|so|node))$"
        );
        let checkout = &classifier.repo.root;
        // With `setup`, the project says how to get its dependencies.
        let lends_dependencies = suite.settings.setup.is_none();
        let mut loans = Self::default();
        for path in ignored.iter().filter(|path| !files.contains(path)) {
            if path.ends_with("node_modules") {
                loans.node_modules.extend(lends_dependencies.then(|| path.clone()));
            } else if config.borrow.matches(path)
                || GENERATED.is_match(&path.to_string_lossy()) && classifier.part_by_path(path) != Part::Test
            {
                loans.files.push(path.clone());
            } else if config.borrow.patterns().iter().any(|pattern| {
                Path::new(pattern.trim_start_matches(['.', '/'])).starts_with(path)
                    || Path::new(pattern).starts_with(path)
            }) {
                // The setting names something inside a folder that is ignored as a whole.
                let inside = walkdir::WalkDir::new(checkout.join(path)).into_iter().flatten();
                let inside = inside.filter(|entry| !entry.file_type().is_dir());
                let below =
                    inside.filter_map(|entry| Some(entry.path().strip_prefix(checkout).ok()?.to_owned()));
                loans.files.extend(below.filter(|path| config.borrow.matches(path)));
            }
        }
        loans.python = runner::project_environment(checkout, suite.dir()).filter(|_| lends_dependencies);
        loans.files.retain(|path| Some(path) != loans.python.as_ref());
        let may_run_python = suite.runner.capabilities().uses_python || suite.runner.language().is_none();
        if lends_dependencies && may_run_python && loans.python.is_none() {
            loans.active_python = venv::active(checkout);
        }
        loans
    }

    /// What to copy into the sandbox at `root`, which has just been brought to a tree.
    pub(super) fn for_tree(&self, checkout: &Path, root: &Path) -> Vec<Loan> {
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
            let is_generated = !checkout.join(&path).is_dir() && Language::of(&path).is_some();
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
