//! Which suites a change can reach.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use path_clean::clean;

use super::contract::Suite;
use crate::git::{Line, Oid, Repo};
use crate::lang::{self, Language, Resolver};

const MANIFESTS: [&str; 6] =
    ["Cargo.toml", "package.json", "go.mod", "pyproject.toml", "requirements.txt", "pom.xml"];

/// The suites whose results can depend on `paths`: those around a path, and those that depend on
/// them. A path that is in no suite's folder could matter to any.
pub(crate) fn affected(repo: &Repo, tree: Oid, suites: &[Suite], paths: &[PathBuf]) -> Result<Vec<Suite>> {
    let reaches = |path: &Path, suite: &Suite| {
        let nearest = suites.iter().map(Suite::dir).filter(|dir| path.starts_with(dir)).max();
        let reads_it = suite.runner.language().is_none_or(|it| Language::of(path) == Some(it));
        nearest.is_none_or(|dir| dir == suite.dir()) || path.starts_with(suite.dir()) && reads_it
    };
    let is_reached = |suite: &Suite| paths.iter().any(|path| reaches(path, suite));
    if paths.is_empty() || suites.iter().all(is_reached) {
        return Ok(suites.iter().filter(|suite| is_reached(suite)).cloned().collect());
    }
    let files = repo.files(tree)?;
    // A package with no tests of its own still passes a change on to those that use it.
    let manifests = files.paths().filter(|path| MANIFESTS.iter().any(|name| path.ends_with(name)));
    let folders = manifests.filter_map(Path::parent).chain(suites.iter().map(Suite::dir));
    // So do the files that are in no package.
    let folders = BTreeSet::from_iter(folders.chain([Path::new("")]));
    let texts = folders.into_iter().map(|dir| Ok((dir, manifest_text(repo, tree, dir)?)));
    let packages = Packages { repo, tree, suites, texts: texts.collect::<Result<_>>()? };
    let users = packages.users_of(paths)?;
    let is_user = |suite: &Suite| users.iter().any(|dir| dir.starts_with(suite.dir()) && reaches(dir, suite));
    Ok(suites.iter().filter(|suite| is_reached(suite) || is_user(suite)).cloned().collect())
}

struct Packages<'p> {
    repo: &'p Repo,
    tree: Oid,
    suites: &'p [Suite],
    /// By folder: the text of its manifests.
    texts: BTreeMap<&'p Path, String>,
}

impl<'p> Packages<'p> {
    /// The folder of the package that holds `path`.
    fn home(&self, path: &Path) -> &'p Path {
        path.ancestors().find_map(|it| self.texts.get_key_value(it)).map_or(Path::new(""), |it| it.0)
    }

    /// The packages that use those of `paths`, directly or through others.
    fn users_of(&self, paths: &[PathBuf]) -> Result<BTreeSet<&'p Path>> {
        let resolver = Resolver::of_tree(self.repo, self.tree)?;
        let mut changed = BTreeSet::from_iter(paths.iter().map(|path| self.home(path)));
        let (mut latest, mut users) = (Vec::from_iter(changed.iter().copied()), BTreeSet::new());
        while !latest.is_empty() {
            let mut found = BTreeSet::new();
            let mut names = BTreeSet::new();
            for used in &latest {
                let own = names_of(used, &self.texts[used]);
                let declaring = self.texts.iter().filter(|(_, text)| own.iter().any(|it| mentions(text, it)));
                found.extend(declaring.map(|(dir, _)| *dir));
                names.extend(own.into_iter().chain(resolver.aliases_of(|target| self.home(target) == *used)));
            }
            // Through `sys.path`, a module is imported by its own name.
            let inside = paths.iter().filter(|path| Language::says(path, |it| it.package_marker.is_some()));
            let inside = inside.filter_map(|path| path.strip_prefix(self.home(path)).ok());
            let modules = inside.filter_map(|path| path.iter().find(|name| *name != "src").map(Path::new));
            let modules = modules.filter(|name| !lang::is_test_support(&format!("{}/", name.display())));
            names.extend(modules.filter_map(Path::file_stem).map(|it| it.to_string_lossy().into_owned()));
            let words = Vec::from_iter(names.iter().map(String::as_str).chain(["../", "'..'", "\"..\""]));
            let lines = self.repo.lines_with(self.tree, &words)?;
            for line in lines.iter().chain(&self.hidden_paths(&lines)?) {
                let home = self.home(&line.path);
                if !changed.contains(home) && self.leads_into(line, &names, &latest) {
                    found.insert(home);
                    // Settings that several packages share may give each of them the way there.
                    if lang::is_harness(&line.path.to_string_lossy()) {
                        found.extend(self.texts.keys().filter(|dir| dir.starts_with(home)));
                    }
                }
            }
            for suite in self.suites {
                let commands = [&suite.settings.command, &suite.settings.build, &suite.settings.setup];
                let mut commands = commands.into_iter().flatten();
                if commands.any(|command| names.iter().any(|name| mentions(command, name))) {
                    found.insert(suite.dir());
                }
            }
            latest = found.into_iter().filter(|dir| changed.insert(dir)).collect();
            users.extend(&latest);
        }
        Ok(users)
    }

    /// The paths that no line shows whole: the targets of links, and those that go on after one of `lines`.
    fn hidden_paths(&self, lines: &[Line]) -> Result<Vec<Line>> {
        let mut found = Vec::new();
        for (path, entry) in
            self.repo.files(self.tree)?.iter().filter(|(_, it)| !it.is_file() && !it.is_submodule())
        {
            let text = String::from_utf8_lossy(&self.repo.blob(entry.oid)?).into_owned();
            found.push(Line { path: path.to_owned(), text });
        }
        let goes_on = |line: &&Line| line.text.ends_with("\"..\",") || line.text.ends_with("'..',");
        for path in BTreeSet::from_iter(lines.iter().filter(goes_on).map(|line| &line.path)) {
            let text = self.repo.read_text(self.tree, path)?.unwrap_or_default();
            let joined = Vec::from_iter(text.lines().map(str::trim))
                .join("\n")
                .replace(",\n", ", ")
                .replace("(\n", "(");
            let upwards = joined.lines().filter(|line| line.contains(".."));
            found.extend(upwards.map(|line| Line { path: path.clone(), text: line.to_owned() }));
        }
        Ok(found)
    }

    /// Whether a line imports one of `names`, or has a path into one of the `used` packages.
    fn leads_into(&self, line: &Line, names: &BTreeSet<String>, used: &[&Path]) -> bool {
        let path = &line.path;
        let is_idle = lang::is_document(path) || lang::is_lock_file(path) || lang::is_list_of_files(path);
        // An alias is followed to the files that use it.
        let declares_aliases = lang::is_manifest(path) && path.extension().is_some_and(|it| it == "json");
        if is_idle || declares_aliases && self.home(path) == Path::new("") || path.ends_with(".stdd.toml") {
            return false;
        }
        let code = lang::code_of(&line.text);
        let bare = code.split(|it: char| it.is_whitespace() || "\"'`=(),:;".contains(it));
        let mut relative = Vec::from_iter(bare.filter(|it| it.starts_with("../")).map(str::to_owned));
        if code.contains("..'") || code.contains("..\"") {
            relative.extend(lang::paths_in(&code).into_iter().filter(|it| it.starts_with("../")));
        }
        // What extends the root's settings, or starts its tools, does not use the root's code.
        let is_code = |it: &PathBuf| {
            !lang::is_manifest(it) && !lang::is_tooling(it) && !lang::is_harness(&it.to_string_lossy())
        };
        let target = |text: &String| Some(clean(path.with_file_name(text))).filter(is_code);
        let is_import = ["import", "from", "require", "use", "cd"].iter().any(|it| lang::has_word(&code, it));
        let is_named = |name: &String| {
            mentions(&code, name)
                && (is_import
                    || lang::handles_files(&code)
                    || name.contains('/')
                    || code.contains(&format!("/{name}"))
                    || code.contains(&format!("{name}/")))
        };
        relative.iter().filter_map(target).any(|it| used.contains(&self.home(&it)))
            || names.iter().any(is_named)
    }
}

fn manifest_text(repo: &Repo, tree: Oid, dir: &Path) -> Result<String> {
    let texts: Result<Vec<_>> = MANIFESTS.iter().map(|name| repo.read_text(tree, dir.join(name))).collect();
    Ok(texts?.into_iter().flatten().collect::<Vec<_>>().join("\n"))
}

/// What another package would call this one: its declared names, or its folder's.
fn names_of(dir: &Path, manifest: &str) -> Vec<String> {
    static NAME: std::sync::LazyLock<regex::Regex> =
        crate::pattern!(r#"(?m)(?:^name\s*=\s*["']|"name"\s*:\s*"|^module\s+)([^"'\s]+)"#);
    let declared = NAME.captures_iter(manifest).map(|found| found[1].to_owned());
    let names = declared.chain(dir.file_name().map(|name| name.to_string_lossy().into_owned()));
    names.flat_map(|name| [name.replace('-', "_"), name]).collect()
}

fn mentions(text: &str, name: &str) -> bool {
    lang::places_of(text, name).any(|it| !text[..it.start].ends_with('-') && !text[it.end..].starts_with('-'))
}
