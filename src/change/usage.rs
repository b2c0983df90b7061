//! Whether the program uses a file whose path says that it is a test's or a document.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use globset::GlobBuilder;
use path_clean::clean;

use super::{Part, PathClassifier};
use crate::git::Oid;
use crate::lang::{self, Language, MANIFESTS, Resolver, Source, is_code, is_manifest, is_named_as_test};
use crate::memo::Memo;

/// Folders that hold nothing but test code, wherever they are.
const ONLY_FOR_TESTS: [&str; 5] = ["__tests__", "__test__", "__mocks__", "__snapshots__", "__fixtures__"];

/// A path or a pattern that some file spells.
#[derive(Clone)]
struct Reference {
    from: PathBuf,
    text: String,
}

#[derive(Default)]
struct Uses {
    imported: HashSet<PathBuf>,
    /// Imported by tests, which makes an example or a benchmark the code under test.
    tested: HashSet<PathBuf>,
    read: Vec<Reference>,
}

thread_local! {
    /// By tree, and by the word that a file must spell to reach the others.
    static USES: Memo<(Oid, String), Rc<Uses>> = Memo::default();
    static RESOLVERS: Memo<Oid, Rc<Resolver>> = Memo::default();
}

impl PathClassifier<'_> {
    /// Whether production code imports or reads a file that convention sorts as `part`, or a manifest ships it.
    pub(super) fn is_used_by_program(&self, tree: Oid, path: &Path, part: Part) -> Result<bool> {
        if !self.may_be_used(tree, path, part)? {
            return Ok(false);
        }
        for manifest in path.ancestors().skip(1).flat_map(|folder| MANIFESTS.map(|it| folder.join(it))) {
            if !is_hidden_module(path)
                && self.shipped(tree, &manifest)?.iter().any(|it| it.leads_to(path, true))
            {
                return Ok(true);
            }
        }
        for word in self.telling_words(path) {
            let uses = self.uses(tree, &word)?;
            // That a folder is named does not make the test helpers in it part of the program.
            let by_folder = part == Part::Other || !is_code(path);
            if uses.imported.contains(path)
                || part == Part::Other && !is_hidden_module(path) && uses.tested.contains(path)
                || !is_hidden_module(path) && uses.read.iter().any(|it| it.leads_to(path, by_folder))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Tests and the project's own test folder stay what they are, or one import would free them from locks.
    fn may_be_used(&self, tree: Oid, path: &Path, part: Part) -> Result<bool> {
        if part == Part::Other {
            return Ok(!is_manifest(path) && (!lang::is_about_the_project(path) || is_hidden_module(path)));
        } else if part != Part::Test
            || path.iter().any(|name| ONLY_FOR_TESTS.iter().any(|it| name == *it) || name == ".hats")
            || path
                .extension()
                .is_some_and(|it| ["snap", "golden", "ambr", "feature"].iter().any(|end| it == *end))
        {
            return Ok(false);
        }
        for folder in path.ancestors().skip(1).filter(|it| it.ends_with("test") || it.ends_with("tests")) {
            let above = folder.with_file_name("");
            let is_test = |it: &Path| it.starts_with(folder) && is_named_as_test(it);
            if above.as_os_str().is_empty()
                || self.is_package(tree, &above)?
                || above.ends_with("src")
                    && (folder.ends_with("test") || self.repo.files(tree)?.paths().any(is_test))
            {
                return Ok(false);
            }
        }
        if Language::of(path).is_none() {
            return Ok(!(is_named_as_test(path) && is_code(path)));
        } else if is_named_as_test(path) && !Language::says(path, |it| it.is_interpreted) {
            return Ok(false);
        }
        // Most test files show what they are without being parsed.
        let starts = ["def test", "class Test", "it(", "test(", "describe("];
        let text = self.repo.read_text(tree, path)?.unwrap_or_default();
        let shows_tests = text.lines().any(|line| starts.iter().any(|it| line.trim_start().starts_with(it)));
        let has_no_tests = |source: Source| source.tests().iter().all(lang::Test::is_doctest);
        Ok(!(shows_tests && is_named_as_test(path)) && self.parse(tree, path)?.is_some_and(has_no_tests))
    }

    fn is_package(&self, tree: Oid, folder: &Path) -> Result<bool> {
        for language in Language::ALL {
            if self.repo.entry(tree, &folder.join(language.facts().manifest))?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The words of a path that keep it from being production. Whatever reaches it from outside spells one.
    fn telling_words(&self, path: &Path) -> Vec<String> {
        let text = |name: Option<&std::ffi::OsStr>| name.map(|it| it.to_string_lossy().into_owned());
        let is_telling = |folder: &&Path| self.paths.part_of(&folder.join("main.c")) != Part::Production;
        match path.ancestors().skip(1).filter(is_telling).last() {
            Some(folder) => Vec::from_iter(text(folder.file_name())),
            None if is_code(path) => Vec::from_iter(text(path.file_stem())),
            None => {
                let ending = text(path.extension()).map(|it| format!(".{it}")).or(text(path.file_name()));
                ending.into_iter().chain(text(path.parent().and_then(Path::file_name))).collect()
            }
        }
    }

    fn shipped(&self, tree: Oid, manifest: &Path) -> Result<Vec<Reference>> {
        let text = self.repo.read_text(tree, manifest)?;
        // An example or a fixture may be a package of its own.
        let text =
            text.filter(|_| self.paths.part_of(&manifest.with_file_name("main.c")) == Part::Production);
        let patterns = text.into_iter().flat_map(|text| lang::shipped(manifest, &text));
        Ok(patterns.map(|it| Reference { from: manifest.to_owned(), text: format!("./{it}") }).collect())
    }

    fn uses(&self, tree: Oid, word: &str) -> Result<Rc<Uses>> {
        USES.with(|known| {
            known.limit(64);
            known.get((tree, word.to_owned()), || self.find_uses(tree, word).map(Rc::new))
        })
    }

    /// Follows imports from the code that spells `word`, on through files that are not production by path.
    fn find_uses(&self, tree: Oid, word: &str) -> Result<Uses> {
        let lines = self.repo.lines_with(tree, &[word])?;
        let spelling = lines.iter().filter(|line| lang::has_word(&lang::code_of(&line.text), word));
        let (mut uses, mut waiting) = (Uses::default(), Vec::new());
        let is_for_tests = self.paths.part_of(&Path::new(word).join("main.c")) == Part::Test;
        for path in BTreeSet::from_iter(spelling.map(|line| &line.path)) {
            if MANIFESTS.iter().any(|name| path.ends_with(name)) {
                for entry in self.shipped(tree, path)? {
                    waiting.push(clean(path.with_file_name(entry.text)));
                }
            } else if is_code(path) && !lang::is_tooling(path) {
                match self.conventional_part(tree, path)? {
                    Part::Production => waiting.push(path.clone()),
                    Part::Test if !is_for_tests && !lang::is_not_code(&path.to_string_lossy()) => {
                        if let Some(source) = self.parse(tree, path)? {
                            uses.tested.extend(self.imports(tree, &source, &[])?);
                        }
                    }
                    _ => {}
                }
            }
        }
        while let Some(file) = waiting.pop() {
            let source = self.parse(tree, &file)?;
            let paths = match &source {
                Some(source) => source.paths_read(),
                None if is_code(&file) => {
                    paths_in_text(&self.repo.read_text(tree, &file)?.unwrap_or_default())
                }
                None => continue,
            };
            for path in source.map(|it| self.imports(tree, &it, &paths)).transpose()?.unwrap_or_default() {
                let part = self.paths.part_of(&path);
                if self.may_be_used(tree, &path, part)? && uses.imported.insert(path.clone()) {
                    waiting.push(path);
                }
            }
            let is_inside = lang::has_word(&file.to_string_lossy(), word)
                && self.paths.part_of(&file) != Part::Production;
            let paths = paths.into_iter().filter(|text| is_inside || lang::has_word(text, word));
            uses.read.extend(paths.map(|text| Reference { from: file.clone(), text }));
        }
        Ok(uses)
    }

    /// The files that `source` imports, with the modules that its `strings` name, as settings of Django do.
    fn imports(&self, tree: Oid, source: &Source, strings: &[String]) -> Result<Vec<PathBuf>> {
        let resolver = RESOLVERS.with(|known| {
            known.limit(2);
            known.get(tree, || Resolver::of_tree(self.repo, tree).map(Rc::new))
        })?;
        let dotted =
            strings.iter().filter(|it| it.contains('.') && !it.contains('/') && !it.starts_with('.'));
        let dotted = dotted.filter_map(|it| it.split(':').next()).map(str::to_owned);
        let modules = source.imports().into_iter().map(|it| it.name).chain(dotted);
        let targets = modules.filter_map(|module| resolver.targets(&source.path, &module, "").resolved);
        let mut files = Vec::from_iter(targets.flat_map(|it| resolver.files_loaded(source.language, it)));
        if let Some(marker) = source.language.facts().package_marker {
            let folders = files.iter().flat_map(|file| file.ancestors().skip(1));
            let markers = Vec::from_iter(folders.map(|it| it.join(marker)).filter(|it| resolver.is_file(it)));
            files.extend(markers);
        }
        Ok(files)
    }
}

/// The paths in code that we cannot parse. A shell needs no quotes round them.
fn paths_in_text(text: &str) -> Vec<String> {
    let in_line = |line: String| {
        let words = line.split(|it: char| it.is_whitespace() || "()<;|`".contains(it));
        let bare = words.filter(|word| !word.contains(['"', '\'']) && Path::new(word).extension().is_some());
        Vec::from_iter(bare.map(str::to_owned).chain(lang::paths_in(&line)))
    };
    text.lines().map(lang::code_of).flat_map(in_line).collect()
}

/// Whether a dotfile can be imported. Only that counts, since programs spell such names for other projects' files.
fn is_hidden_module(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
        && (is_code(path) || path.extension().is_some_and(|it| it == "json"))
}

impl Reference {
    /// Whether it names `path`, from its file's folder or from one above, where the program may be started.
    fn leads_to(&self, path: &Path, by_folder: bool) -> bool {
        let text = self.text.strip_prefix("*/").unwrap_or(&self.text).trim_start_matches('/');
        // A bare pattern such as `*.md` is for whatever folder the program is given.
        if text.starts_with('*') {
            return false;
        }
        let is_local = is_manifest(&self.from) || text.starts_with("./*");
        let bases = self.from.ancestors().skip(1).take(if is_local { 1 } else { usize::MAX });
        bases.map(|base| clean(base.join(text))).any(|named| {
            let name = named.to_string_lossy();
            if name.contains('*') {
                let glob = GlobBuilder::new(&name).literal_separator(!is_manifest(&self.from)).build();
                let glob = glob.map(|it| it.compile_matcher());
                return glob.is_ok_and(|it| path.ancestors().any(|above| it.is_match(above)));
            }
            // What follows a file's name was another argument, as in `open("rates.txt", "r")`.
            named.starts_with(path) || by_folder && path.starts_with(&named) && !self.from.starts_with(&named)
        })
    }
}
