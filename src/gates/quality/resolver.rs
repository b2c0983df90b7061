//! Where in the repository an import leads. A library's module leads nowhere, whatever its name.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use crate::git::{Oid, Repo};
use crate::lang::{Language, Source};

pub(crate) struct Resolver {
    folders: HashSet<PathBuf>,
    /// Files, with and without their extensions.
    files: HashSet<PathBuf>,
    /// The names by which the repository's own packages are imported, longest first, and their folders.
    packages: Vec<(Language, String, PathBuf)>,
}

impl Resolver {
    pub(crate) fn new(repo: &Repo, tree: Oid) -> Result<Self> {
        static NAME: LazyLock<Regex> = crate::pattern!(r#"(?m)^\s*(?:name\s*=|module\s)\s*["']?([^\s"']+)"#);
        let mut resolver = Self { folders: HashSet::new(), files: HashSet::new(), packages: Vec::new() };
        for path in repo.files(tree)?.paths() {
            resolver.folders.extend(path.ancestors().skip(1).map(Path::to_owned));
            resolver.files.extend([path.to_owned(), path.with_extension("")]);
            let manifests = [
                ("package.json", Language::JavaScript),
                ("Cargo.toml", Language::Rust),
                ("go.mod", Language::Go),
            ];
            let Some((_, kind)) = manifests.into_iter().find(|(name, _)| path.ends_with(name)) else {
                continue;
            };
            let text = repo.read_text(tree, path)?.unwrap_or_default();
            let name = match kind {
                Language::JavaScript => serde_json::from_str::<serde_json::Value>(&text)
                    .ok()
                    .and_then(|manifest| manifest["name"].as_str().map(str::to_owned)),
                Language::Rust => NAME.captures(&text).map(|found| found[1].replace('-', "_")),
                _ => NAME.captures(&text).map(|found| found[1].to_owned()),
            };
            let folder = path.with_file_name(if kind == Language::Rust { "src" } else { "" });
            resolver.packages.extend(name.map(|name| (kind, name, folder)));
        }
        resolver.packages.sort_by_key(|(_, name, _)| std::cmp::Reverse(name.len()));
        Ok(resolver)
    }

    pub(crate) fn is_folder(&self, path: &Path) -> bool {
        self.folders.contains(path)
    }

    /// A folder, or a file that may lack its extension.
    pub(crate) fn resolve(&self, source: &Source, module: &str) -> Option<PathBuf> {
        let folder = source.path.parent()?;
        let separator = match source.kind {
            Language::Rust => "::",
            Language::Python | Language::Java => ".",
            Language::JavaScript | Language::Go => "/",
        };
        let split = |text| str::split(text, separator).filter(|it: &&str| !it.is_empty()).collect::<Vec<_>>();
        for (_, name, home) in self.packages.iter().filter(|(kind, ..)| *kind == source.kind) {
            if let Some(rest) =
                module.strip_prefix(name).filter(|it| it.is_empty() || it.starts_with(separator))
            {
                return self.deepest(home, &split(rest), 0);
            }
        }
        let names = split(module);
        let leading = |word: &str| names.iter().take_while(|name| **name == word).count();
        match source.kind {
            Language::JavaScript if module.starts_with('.') => {
                let names: Vec<&str> = names.iter().copied().filter(|name| *name != ".").collect();
                let ups = names.iter().take_while(|name| **name == "..").count();
                self.deepest(folder.ancestors().nth(ups)?, &names[ups..], 0)
            }
            // An alias such as `@/billing/invoice`. A single bare word is a library.
            Language::JavaScript if module.contains('/') => {
                let names = split(module.trim_start_matches(['@', '~', '#']).trim_end_matches(".js"));
                let mut roots = folder.ancestors().flat_map(|root| [root.to_owned(), root.join("src")]);
                roots.find_map(|root| self.deepest(&root, &names, names.len().max(1)))
            }
            Language::Python if module.starts_with('.') => {
                let dots = module.len() - module.trim_start_matches('.').len();
                self.deepest(folder.ancestors().nth(dots - 1)?, &names, 0)
            }
            Language::Python | Language::Java => {
                let roots = folder.ancestors().chain([Path::new("src")]);
                // The last name may be a class or a function.
                let least = names.len().saturating_sub(1).max(1);
                roots
                    .filter(|root| !self.files.contains(&root.join("__init__.py")))
                    .find_map(|root| self.deepest(root, &names, least))
            }
            Language::Rust if leading("crate") == 1 => {
                self.deepest(folder.ancestors().find(|it| it.ends_with("src"))?, &names[1..], 0)
            }
            Language::Rust if leading("super") > 0 => {
                let own = source.path.with_extension("");
                let ups = leading("super") + usize::from(own.ends_with("mod"));
                self.deepest(own.ancestors().nth(ups)?, &names[leading("super")..], 0)
            }
            Language::JavaScript | Language::Rust | Language::Go => None,
        }
    }

    /// The longest start of `names`, of at least `least`, that exists below `root`.
    fn deepest(&self, root: &Path, names: &[&str], least: usize) -> Option<PathBuf> {
        let mut paths = (least..=names.len()).rev().map(|count| root.join(names[..count].join("/")));
        paths.find(|path| self.folders.contains(path) || self.files.contains(path))
    }
}
