//! The ignored files that a sandbox gets from the checkout.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use fs_err::os::unix::fs::symlink;
use regex::Regex;

use super::venv;
use crate::change::{Part, Sorter, is_lock_file};
use crate::config::Config;
use crate::git::{Files, Repo};
use crate::runner::{self, Suite};
use crate::store;
use crate::syntax::Kind;

#[derive(Default)]
pub(super) struct Loans {
    node_modules: Vec<PathBuf>,
    /// A build or an unknown script may generate into `node_modules`, so links would not do.
    copies_node_modules: bool,
    python: Option<PathBuf>,
    /// Copied, so that a test cannot write through to the user's.
    copies: Vec<PathBuf>,
}

impl Loans {
    pub(super) fn choose(
        sorter: &Sorter<'_>,
        config: &Config,
        suite: &Suite,
        files: &Files,
        ignored: &[PathBuf],
    ) -> Self {
        static GENERATED: LazyLock<Regex> = crate::pattern!(
            r"(?x)(^|/)(_*(version|build_?info)_*\.(py|go|[jt]s|json) | Cargo\.lock | go\.work(\.sum)? | \.python-version | vendor)$
              | (_pb2(_grpc)?\.py | [._](pb|gen|generated)\.(go|[jt]s|py) | \.(mo|so|node))$"
        );
        let checkout = &sorter.repo.root;
        // With `setup`, the project says how to get its dependencies.
        let lends_dependencies = suite.settings.setup.is_none();
        let may_generate =
            suite.settings.build.is_some() || suite.is_guessed || suite.runner.language().is_none();
        let mut loans = Self { copies_node_modules: may_generate, ..Self::default() };
        for path in ignored.iter().filter(|path| !files.contains(path)) {
            if path.ends_with("node_modules") {
                loans.node_modules.extend(lends_dependencies.then(|| path.clone()));
            } else if config.borrow.matches(path)
                || GENERATED.is_match(&path.to_string_lossy()) && sorter.part_by_path(path) != Part::Test
            {
                loans.copies.push(path.clone());
            } else if config.borrow.patterns().iter().any(|pattern| {
                Path::new(pattern.trim_start_matches(['.', '/'])).starts_with(path)
                    || Path::new(pattern).starts_with(path)
            }) {
                // The setting names something inside a folder that is ignored as a whole.
                let inside = walkdir::WalkDir::new(checkout.join(path)).into_iter().flatten();
                let inside = inside.filter(|entry| !entry.file_type().is_dir());
                let below =
                    inside.filter_map(|entry| Some(entry.path().strip_prefix(checkout).ok()?.to_owned()));
                loans.copies.extend(below.filter(|path| config.borrow.matches(path)));
            }
        }
        loans.python = runner::project_environment(checkout, suite.dir()).filter(|_| lends_dependencies);
        loans.copies.retain(|path| Some(path) != loans.python.as_ref());
        loans
    }

    pub(super) fn copies(&self) -> Vec<String> {
        self.copies.iter().map(|path| path.to_string_lossy().into()).collect()
    }

    /// Copied folders can be large, so they are brought up to date and not made again.
    pub(super) fn kept_folders(&self, repo: &Repo) -> Vec<PathBuf> {
        let packages = self.node_modules.iter().filter(|_| self.copies_node_modules);
        self.copies.iter().chain(packages).filter(|path| repo.root.join(path).is_dir()).cloned().collect()
    }

    pub(super) fn lend(&self, repo: &Repo, root: &Path, scratch: &Path) -> Result<()> {
        // A folder that the tree lacks, or has as a link that could lead anywhere, gets nothing.
        let has_room = |path: &&PathBuf| {
            let folder = root.join(path).with_file_name("");
            folder.canonicalize().is_ok_and(|real| real == folder)
        };
        let is_vacant = |path: &&PathBuf| root.join(path).symlink_metadata().is_err();
        for path in self.node_modules.iter().filter(has_room) {
            if self.copies_node_modules {
                copy(&repo.root.join(path), &root.join(path), &repo.root)?;
            } else if is_vacant(&path) {
                mirror(&repo.root.join(path), &root.join(path), &repo.root, root)?;
            }
        }
        if let Some(path) = self.python.as_ref().filter(has_room).filter(is_vacant) {
            venv::overlay(&repo.root.join(path), &root.join(path), scratch)?;
        }
        for path in &self.copies {
            let is_generated = !repo.root.join(path).is_dir() && Kind::of(path).is_some();
            let through_link = path.ancestors().any(|outer| root.join(outer).is_symlink());
            if !through_link && (has_room(&path) || !is_generated) {
                fs_err::create_dir_all(root.join(path).with_file_name(""))?;
                copy(&repo.root.join(path), &root.join(path), &repo.root)?;
            }
        }
        Ok(())
    }

    /// Says so if the borrowed dependencies were installed from another lock file than the tree's.
    pub(super) fn mismatch(&self, repo: &Repo, suite: &Suite, files: &Files) -> Result<Option<String>> {
        let is_borrowed = |name: &str| match name {
            "Cargo.lock" | "go.sum" | "mix.lock" | "Gemfile.lock" | "composer.lock" => false,
            _ if ["package", "npm", "pnpm", "yarn", "bun"].iter().any(|it| name.starts_with(it)) => {
                !self.node_modules.is_empty()
            }
            _ if ["lint", "doc", "mypy", "typ"].iter().any(|it| name.contains(it)) => false,
            _ => suite.runner.language() == Some(Kind::Python) && suite.settings.setup.is_none(),
        };
        let folders: Vec<&Path> = suite.dir().ancestors().collect();
        let is_beside = |path: &Path| path.parent().is_some_and(|folder| folders.contains(&folder));
        for (path, entry) in files.iter().filter(|(path, _)| is_beside(path) && is_lock_file(path)) {
            if is_borrowed(&path.file_name().unwrap_or_default().to_string_lossy())
                && repo.hash_working_file(path)? != Some(entry.oid)
            {
                return Ok(Some(format!(
                    "the tested {} differs from the checkout's, whose installed dependencies were used; \
                     set `setup` in .stdd.toml to install the right ones",
                    path.display()
                )));
            }
        }
        Ok(None)
    }
}

/// A real folder with a link to each package. A link to the whole folder would make workspace
/// packages load from the checkout.
fn mirror(theirs: &Path, ours: &Path, checkout: &Path, root: &Path) -> Result<()> {
    fs_err::create_dir(ours)?;
    for entry in std::fs::read_dir(theirs).into_iter().flatten() {
        let entry = entry?;
        let (name, from) = (entry.file_name(), entry.path());
        let first = name.as_encoded_bytes().first().copied();
        if name == ".bin" || first == Some(b'@') && from.is_dir() {
            mirror(&from, &ours.join(name), checkout, root)?;
        } else if first != Some(b'.') {
            // Dot entries are caches and installers' records, which must not be shared.
            let real = entry.file_type()?.is_symlink().then(|| from.canonicalize().ok()).flatten();
            let own = real.as_deref().and_then(|real| real.strip_prefix(checkout).ok());
            let own = own.filter(|path| !path.iter().any(|part| part == "node_modules"));
            symlink(own.map_or(from.clone(), |path| root.join(path)), ours.join(name))?;
        }
    }
    Ok(())
}

/// Makes `to` the same as `from`, copying only what differs in size or time.
fn copy(from: &Path, to: &Path, checkout: &Path) -> Result<()> {
    let Ok(found) = from.metadata() else { return store::remove(to) };
    if to.is_symlink() || found.is_dir() != to.is_dir() {
        store::remove(to)?;
    }
    if found.is_dir() {
        fs_err::create_dir_all(to)?;
        let mut names = HashSet::new();
        for entry in fs_err::read_dir(from)?
            .filter(|entry| !entry.as_ref().is_ok_and(|it| it.file_name() == "__pycache__"))
        {
            let entry = entry?;
            let inner = to.join(entry.file_name());
            if entry.file_type()?.is_symlink() {
                store::remove(&inner)?;
                // A relative link within the checkout then stays within the sandbox.
                let outside = entry.path().canonicalize().ok().filter(|real| !real.starts_with(checkout));
                symlink(outside.map_or_else(|| fs_err::read_link(entry.path()), Ok)?, inner)?;
            } else {
                copy(&entry.path(), &inner, checkout)?;
            }
            names.insert(entry.file_name());
        }
        for entry in fs_err::read_dir(to)?.flatten().filter(|entry| !names.contains(&entry.file_name())) {
            store::remove(&entry.path())?;
        }
    } else if found.is_file() && store::stamp(from) != store::stamp(to) {
        store::remove(to)?;
        fs_err::copy(from, to)?;
        std::fs::File::open(to)?.set_modified(found.modified()?)?;
    }
    Ok(())
}
