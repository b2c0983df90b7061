//! The languages that we know, and what each must tell us.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::assertion::Matcher;
use super::check::{CheckKind, Demand};
use super::graft::Slot;
use super::instrument::Instrumenter;
use super::mutation::Table;
use super::naming::NameKind;
use super::node::Vocabulary;
use super::outline::Outline;
use super::region::ProbePlace;
use super::resolver::{Alias, Import, Targets};
use super::smell::{Caught, Sighting};
use super::{Edit, Item, Neutral, Node, Project, Resolver, Role, Source, Surroundings, Test};

/// A handle on one language. It cannot be matched on: ask it for its facts, or call its methods.
/// Only runners and step definitions name one, by its constant.
#[derive(Clone, Copy)]
pub(crate) struct Language(&'static dyn LanguageSupport);

impl Deref for Language {
    type Target = dyn LanguageSupport;

    fn deref(&self) -> &Self::Target {
        self.0
    }
}

impl PartialEq for Language {
    fn eq(&self, other: &Self) -> bool {
        self.facts().extensions == other.facts().extensions
    }
}

impl Eq for Language {}

impl Hash for Language {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.facts().extensions.hash(state);
    }
}

impl Language {
    pub(super) const GHERKIN: Self = Self(&super::gherkin::Gherkin);
    pub(crate) const GO: Self = Self(&super::go::Go);
    pub(crate) const JAVA: Self = Self(&super::java::Java);
    pub(crate) const JAVASCRIPT: Self = Self(&super::javascript::JavaScript);
    pub(crate) const PYTHON: Self = Self(&super::python::Python);
    pub(crate) const RUBY: Self = Self(&super::ruby::Ruby);
    pub(crate) const RUST: Self = Self(&super::rust::Rust);

    /// A new programming language joins here. A project with several manifests is taken to be in the first of these.
    pub(crate) const ALL: &[Self] =
        &[Self::JAVASCRIPT, Self::PYTHON, Self::RUST, Self::GO, Self::JAVA, Self::RUBY];

    pub(crate) fn of(path: &Path) -> Option<Self> {
        let extension = path.extension()?.to_str()?;
        Self::ALL
            .iter()
            .copied()
            .chain([Self::GHERKIN])
            .find(|language| language.facts().extensions.contains(&extension))
    }

    /// Whether `path` is in a known language of which `is_true` holds.
    pub(crate) fn says(path: &Path, is_true: impl FnOnce(&Facts) -> bool) -> bool {
        Self::of(path).is_some_and(|language| is_true(language.facts()))
    }
}

/// What a language can tell us as plain data.
pub(crate) struct Facts {
    pub(crate) extensions: &'static [&'static str],
    /// The file that makes a folder a project.
    pub(crate) manifest: &'static str,
    /// Files in which some keys are test settings.
    pub(crate) settings_files: &'static [&'static str],
    /// The files that a manifest needs below it, each with the least text that builds.
    pub(crate) root_files: &'static [(&'static str, &'static str)],
    /// Beside a manifest: the folder in which a declaration, not a name, makes a module a test.
    pub(crate) declared_folder: Option<&'static str>,
    /// Beside a manifest: folders of code that is neither shipped nor a test.
    pub(crate) example_folders: &'static [&'static str],
    /// The file that makes its folder a package, even when it is empty.
    pub(crate) package_marker: Option<&'static str>,
    /// The file whose fixtures every test below it sees. Tests may ask for those by a string.
    pub(crate) fixture_file: Option<&'static str>,
    pub(crate) unit: Unit,
    /// Top-level code runs on import, and imports are looked up then, so one file can shadow another.
    pub(crate) is_interpreted: bool,
    /// Every type has an empty value, which can be spelled in several ways.
    pub(crate) has_zero_values: bool,
    /// Unit tests usually live in the production file.
    pub(crate) keeps_tests_inline: bool,
    /// Nothing but its name makes a function a test, and the last of two namesakes hides the first.
    pub(crate) tests_are_told_by_name: bool,
    /// A test's name is free text, so brackets in it are no arguments.
    pub(crate) tests_have_titles: bool,
    /// The name of the value that a test hands to whatever may fail it.
    pub(crate) test_handle: Option<&'static str>,
    /// An assertion's message comes before the values that it compares.
    pub(crate) message_comes_first: bool,
    /// A file with no code in it changes nothing by being there.
    pub(crate) ignores_empty_files: bool,
    /// An import binds only the last name of its path.
    pub(crate) imports_bind_last_name: bool,
    /// To use an export that is not there is no error.
    pub(crate) missing_names_are_undefined: bool,
    /// A lock on a whole file covers its text and no settings of this language, as for one that we cannot parse.
    /// Stored locks from before the language was added need that.
    pub(crate) locks_files_as_text: bool,
    pub(crate) can_be_minified: bool,
    pub(super) can_negate_for: bool,
    pub(super) has_raw_backticks: bool,
    pub(super) keeps_unknown_escapes: bool,
    pub(super) vocabulary: Option<&'static Vocabulary>,
    /// The words that can stand alone on a line and do nothing, with spaces between them.
    pub(super) bare_words: &'static str,
    pub(super) mutation: &'static Table,
    pub(super) negation: &'static str,
    /// What stands before the name of a new variable.
    pub(super) variable: &'static str,
    /// What may stand in place of a deleted statement.
    pub(super) empty_statement: &'static str,
    /// What starts a comment that follows all of a file's code.
    pub(super) last_comment: &'static str,
    /// What goes before, between and after two expressions, to give the value of the second.
    pub(super) sequence: [&'static str; 3],
}

impl Facts {
    pub(super) const USUAL: Self = Self {
        extensions: &[],
        manifest: "",
        settings_files: &[],
        root_files: &[],
        declared_folder: None,
        example_folders: &[],
        package_marker: None,
        fixture_file: None,
        unit: Unit::File,
        is_interpreted: false,
        has_zero_values: false,
        keeps_tests_inline: false,
        tests_are_told_by_name: false,
        tests_have_titles: false,
        test_handle: None,
        message_comes_first: false,
        ignores_empty_files: false,
        imports_bind_last_name: false,
        missing_names_are_undefined: false,
        locks_files_as_text: false,
        can_be_minified: false,
        can_negate_for: true,
        has_raw_backticks: false,
        keeps_unknown_escapes: false,
        vocabulary: None,
        bare_words: "else",
        mutation: &Table::USUAL,
        negation: "!",
        variable: "var ",
        empty_statement: "",
        last_comment: "\n//",
        sequence: ["{ ", "; ", " }"],
    };
}

/// What a runner loads as a whole. Reports give a test's place by it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unit {
    File,
    /// Its files see each other's declarations, in any order.
    Folder,
    /// A root file with the modules below it.
    ModuleTree,
    Class,
}

/// When a module is compiled, going by one declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ModuleUse {
    Always,
    TestsOnly,
    OtherPlatform,
}

/// Parses another file of the same tree.
pub(super) type Parse<'p> = &'p dyn Fn(&Path) -> Result<Option<Source>>;

pub(crate) trait LanguageSupport: Sync {
    fn facts(&self) -> &'static Facts;

    // Reading code.

    fn grammar(&self, path: &Path) -> tree_sitter::Language;

    /// What the grammar is to read in place of a file's text, at the same offsets.
    fn for_grammar<'b>(&self, bytes: &'b [u8]) -> Cow<'b, [u8]> {
        bytes.into()
    }

    fn role(&self, source: &Source, node: Node<'_>, parent: Node<'_>) -> Role;

    /// Whether a library that this file uses acts on its type annotations.
    fn types_matter(&self, _source: &Source) -> bool {
        false
    }

    /// The part of a function that is compared and replaced when its behaviour is.
    fn body(&self, function: Node<'_>) -> Range<usize> {
        function.child_by_field_name("body").unwrap_or(function).byte_range()
    }

    /// The names that `node` gives in a way that only this language has.
    fn names_given(&self, _source: &Source, _node: Node<'_>) -> Vec<(NameKind, String)> {
        Vec::new()
    }

    /// Whether a statement only declares something, so that a runtime never reports it as run.
    fn is_inert(&self, _statement: Node<'_>) -> bool {
        false
    }

    /// Where the probe of a statement or a function goes. With none, it counts as part of the region around it.
    fn probe_place(
        &self,
        _source: &Source,
        _node: Node<'_>,
        _parent: Node<'_>,
        usual: ProbePlace,
    ) -> Option<ProbePlace> {
        Some(usual)
    }

    /// Code that never runs on this operating system.
    fn other_platforms(&self, source: &Source) -> Vec<Range<usize>> {
        super::platform::other_branches(source)
    }

    fn is_public_type(&self, source: &Source, node: Node<'_>) -> bool;

    /// The text by which a line of production code asks whether it is being tested.
    fn runner_question<'l>(&self, line: &'l str, next_line: &str) -> Option<&'l str>;

    // Reading tests.

    fn tests(&self, source: &Source) -> Vec<Test>;

    /// The places where a production file holds tests, or could.
    fn slots(&self, _source: &Source) -> Vec<Slot> {
        Vec::new()
    }

    /// A quick guess, without parsing, at whether an edit of a production file touches its tests.
    /// `new` is `None` if the file is gone or its text is unknown.
    fn may_edit_inline_tests(&self, _old: &[u8], _new: Option<&[u8]>) -> bool {
        false
    }

    /// Adds the helpers, imports and hooks of a file.
    fn outline(&self, source: &Source, outline: &mut Outline<'_>);

    /// Whether `name` is built in, or may come from a glob import or from production code.
    fn could_resolve(&self, source: &Source, name: &str) -> bool;

    /// How `node` can fail a test, if it can. `in_test` is false in a helper.
    fn check(&self, source: &Source, node: Node<'_>, in_test: bool) -> Option<CheckKind>;

    /// What a check demands, where only this language has such a check.
    fn demand(&self, _source: &Source, _check: Node<'_>) -> Option<Demand> {
        None
    }

    /// What a word of an assertion does, where only this language has that word.
    fn matcher(&self, _word: &str) -> Option<Matcher> {
        None
    }

    /// Whether a test is not meant to assert, as a benchmark is not.
    fn passes_by_running(&self, _source: &Source, _test: &Test) -> bool {
        false
    }

    /// A skip with no condition, on the test or on a group around it.
    fn skip(&self, source: &Source, test: &Test) -> Option<Sighting>;

    /// Whether a word such as `skip` or `xfail` can mark a test.
    fn is_skip_mark(&self, _word: &str) -> bool {
        true
    }

    /// A mark that keeps every other test from running.
    fn focus(&self, _source: &Source, _test: &Test) -> Option<Sighting> {
        None
    }

    /// What a handler with this head catches.
    fn caught(&self, head: &str) -> Caught {
        Caught::by_name(head)
    }

    // Following imports.

    /// The modules that `node` imports, with the imported name joined on where it may be a module.
    fn imports(&self, source: &Source, node: Node<'_>) -> Vec<String>;

    /// The files that may hold the module at `stem`, the preferred one first.
    fn module_files(&self, stem: &Path) -> Vec<PathBuf>;

    /// The module names that the file at `path` declares. `read` gives the text of a file.
    fn aliases(&self, _path: &Path, _read: &dyn Fn(&Path) -> Option<String>) -> Vec<Alias> {
        Vec::new()
    }

    fn resolve(&self, resolver: &Resolver, import: &Import<'_>) -> Targets;

    /// The files that an import of a whole folder loads.
    fn package_files(&self, _resolver: &Resolver, _folder: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The files whose definitions the tests in `folder` see without importing them.
    fn implicit_files(&self, _resolver: &Resolver, _folder: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// How the module in this file is declared, then the module that declares it, and so on.
    fn module_uses(&self, _path: &Path, _parse: Parse<'_>) -> Result<Vec<ModuleUse>> {
        Ok(Vec::new())
    }

    /// For a [`Unit::ModuleTree`]: the modules that lead from the file `root` to the file `path`.
    fn module_path(&self, _path: &Path, _root: &Path) -> Option<Vec<String>> {
        None
    }

    // Changing code.

    /// An expression that `function` could return in place of any other.
    fn neutral_result(&self, source: &Source, function: Node<'_>) -> Option<String>;

    /// The edit that makes `function` return a neutral value at once.
    fn neutralise(
        &self,
        _source: &Source,
        _function: Node<'_>,
        _neutral: Neutral,
        _around: &Surroundings,
    ) -> Option<Edit> {
        None
    }

    /// `text`, made to pass a linter but to fail as soon as it is loaded, with a line that has `Error: ` and `why`.
    fn failing_when_run(&self, _text: &str, _why: &str) -> Option<String> {
        None
    }

    /// The file with the functions in its macros laid bare, at the same offsets.
    fn with_macros_unwrapped(&self, _source: &Source) -> Option<Source> {
        None
    }

    /// The text that gives `function` an older `body`, which had `margin` before it on its line; `None` if that
    /// cannot stand there.
    fn restore(&self, _source: &Source, _function: &Item, _margin: &[u8], body: &[u8]) -> Option<Vec<u8>> {
        Some(body.to_vec())
    }

    /// What rewrites its files for a build with probes or with many mutants, if it is compiled.
    fn instrumenter(&self) -> Option<&'static dyn Instrumenter> {
        None
    }

    // Projects.

    /// Files that decide how every test below them runs.
    fn harness_files(&self) -> Vec<String> {
        Vec::new()
    }

    /// Where people would put a test of the file `path`, which holds `feature`.
    fn usual_test(&self, path: &Path, _feature: &str) -> PathBuf {
        super::paths::test_beside(path, "_test")
    }

    /// The command of the linter that a project has set up.
    fn linter(&self, _project: &Project<'_>) -> Option<String> {
        None
    }

    fn type_checker(&self, _project: &Project<'_>) -> Option<String> {
        None
    }
}
