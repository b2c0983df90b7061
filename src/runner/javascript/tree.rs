//! The manifests and settings of a tree, whether it is read from git or from a sandbox.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::Value;

use crate::git::Files;
use crate::memo::Memo;
use crate::runner::contract::Runner;
use crate::runner::project::folders_with;

/// A script in a package's manifest.
#[derive(Clone)]
pub(super) struct Script {
    pub(super) dir: PathBuf,
    pub(super) name: String,
}

pub(super) struct Tree<'a> {
    pub(super) files: &'a Files,
    /// The runners that its scripts may start.
    pub(super) runners: Vec<&'static Runner>,
    read: Box<dyn Fn(&Path) -> String + 'a>,
    parsed: Memo<PathBuf, Rc<Value>>,
}

impl<'a> Tree<'a> {
    pub(super) fn new(
        files: &'a Files,
        runners: Vec<&'static Runner>,
        read: impl Fn(&Path) -> String + 'a,
    ) -> Self {
        Self { files, runners, read: Box::new(read), parsed: Memo::default() }
    }

    /// Reads a file. One that the tree lacks is empty.
    pub(super) fn text(&self, path: &Path) -> String {
        if self.files.contains(path) { (self.read)(path) } else { String::new() }
    }

    /// Reads JSON, with or without comments. What does not parse is null.
    pub(super) fn json(&self, path: &Path) -> Rc<Value> {
        let parse = || jsonc_parser::parse_to_serde_value(&self.text(path), &Default::default());
        self.parsed.get(path.to_owned(), || Ok(Rc::new(parse().unwrap_or_default()))).unwrap_or_default()
    }

    pub(super) fn manifest(&self, dir: &Path) -> Rc<Value> {
        self.json(&dir.join("package.json"))
    }

    pub(super) fn script(&self, dir: &Path, name: &str) -> Option<String> {
        self.manifest(dir)["scripts"][name].as_str().map(str::to_owned)
    }

    /// The names of a package's scripts, in the order of its manifest.
    pub(super) fn script_names(&self, dir: &Path) -> Vec<String> {
        let (manifest, text) = (self.manifest(dir), self.text(&dir.join("package.json")));
        let mut names =
            Vec::from_iter(manifest["scripts"].as_object().into_iter().flatten().map(|it| it.0.clone()));
        let scripts = text.split_once("\"scripts\"").map_or("", |it| it.1);
        names.sort_by_key(|name| scripts.find(&format!("\"{name}\"")));
        names
    }

    /// The folders of all packages, outermost first.
    pub(super) fn packages(&self) -> Vec<PathBuf> {
        folders_with(self.files, "package.json")
    }

    /// The folder of the package whose scripts a command in `dir` would find.
    pub(super) fn package_around<'p>(&self, dir: &'p Path) -> &'p Path {
        dir.ancestors().find(|outer| self.files.contains(outer.join("package.json"))).unwrap_or(dir)
    }
}

/// A path in the tree, where the top is the empty path.
pub(super) fn joined(dir: &Path, relative: &str) -> PathBuf {
    path_clean::clean(dir.join(relative)).components().filter(|it| it.as_os_str() != ".").collect()
}
