//! What source files say, read with tree-sitter. Each language is a folder behind [`LanguageSupport`].

mod assertion;
mod block;
mod call;
mod check;
mod digest;
mod entry_points;
mod form;
mod gherkin;
mod go;
mod graft;
mod growth;
mod import_graph;
mod instrument;
mod item;
mod java;
mod javascript;
mod language;
mod line;
mod mutant;
mod mutation;
mod naming;
mod node;
mod outline;
mod paths;
mod platform;
mod project;
mod python;
mod ranges;
mod region;
mod reparse;
mod resolver;
mod ruby;
mod rust;
mod settings;
mod shortcut;
mod smell;
mod spelling;
mod surface;
mod unfinished;
mod weight;

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use bstr::ByteSlice;
use tree_sitter::{Parser, Tree};

pub(crate) use self::gherkin::{Feature, Framework, Invalid, Scenario, Step, StepDefinition, is_feature};
pub(crate) use assertion::Assertion;
pub(crate) use block::{Block, Shape};
pub(crate) use check::Demand;
pub(crate) use entry_points::{
    MANIFESTS, programs, shipped, takes_effect_when_installed, with_entry_points_of,
};
pub(crate) use form::is_version;
pub(crate) use graft::{Edit, splice};
pub(crate) use import_graph::ImportGraph;
pub(crate) use instrument::{COPY_MARK, Channel, Conditional, Fit, Host, Rewrite, Variant, Visit};
pub(crate) use item::{Item, Neutral, Parameter, Surroundings};
use language::{Facts, LanguageSupport};
pub(crate) use language::{Language, ModuleUse, Unit};
pub(crate) use mutant::Mutant;
pub(crate) use mutation::Mutation;
pub(crate) use naming::{NameKind, Naming, namings_in_text};
use node::{Node, ancestors, children, children_in, covers, is_trailing_comma, line_of, parts, walk};
pub(crate) use outline::{Definition, Mentions};
pub(crate) use paths::*;
pub(crate) use project::Project;
pub(crate) use ranges::Ranges;
pub(crate) use resolver::Resolver;
pub(crate) use settings::{Settings, harness_settings, test_commands};
pub(crate) use shortcut::Shortcut;
pub(crate) use spelling::{code_of, handles_files, has_word, paths_in, places_of, words_in};
pub(crate) use weight::is_minified;

/// Stands in a test's name for text that is only known when it runs.
pub(crate) const ANY_TEXT: char = '\u{2026}';
/// The last name of a doctest. Reports follow it with a number if an item has several.
pub(crate) const DOCTEST: &str = "(doctest)";

/// Larger files are generated, and are sorted by path alone.
pub(crate) const LARGEST_FILE: usize = 2 << 20;
/// So are files whose syntax nests deeper. Going up a tree costs as much as its depth.
pub(crate) const DEEPEST_FILE: usize = 1000;

/// How a node bears on what the code does.
pub(crate) enum Role {
    Code,
    /// A comment, a type or optional punctuation.
    Ignored,
    /// Only its children count, as with redundant parentheses.
    Wrapper,
    /// It counts as this text, however it was spelled.
    Text(String),
}

#[derive(Clone, Debug)]
pub(crate) struct Test {
    /// Its groups in the file, then its own name.
    pub(crate) names: Vec<String>,
    /// With its attributes or decorators.
    pub(crate) range: Range<usize>,
    pub(crate) line: usize,
    /// The same for any layout, comments and line ends.
    pub(crate) digest: String,
}

impl Test {
    /// Its line is that of `node`. Its digest is worked out when it is first wanted.
    fn new(names: Vec<String>, range: Range<usize>, node: Node<'_>) -> Self {
        Self { names, range, line: line_of(node), digest: String::new() }
    }

    pub(crate) fn is_doctest(&self) -> bool {
        self.names.last().is_some_and(|name| name == DOCTEST)
    }
}

pub(crate) struct Source {
    pub(crate) path: PathBuf,
    pub(crate) language: Language,
    bytes: Vec<u8>,
    /// Empty once it has been dropped to save memory.
    tree: OnceLock<Tree>,
    /// It is kept here because every look at a node asks for it.
    vocabulary: Option<&'static node::Vocabulary>,
    types_matter: bool,
    memo: Memo,
}

/// What has been worked out about a file so far.
#[derive(Default)]
struct Memo {
    /// The tests as first found. Only the doctests have their digests yet.
    places: OnceLock<Vec<Test>>,
    tests: OnceLock<Vec<Test>>,
    /// The first mark that skips, by the id of the node whose tests it acts on.
    skips: OnceLock<HashMap<usize, smell::Sighting>>,
    bound: OnceLock<outline::Bound>,
    /// Whether a script may call `it` by another name.
    may_alias_tests: OnceLock<bool>,
    line_ends: OnceLock<Vec<usize>>,
    first_error: OnceLock<Option<usize>>,
    blanks: OnceLock<Vec<Range<usize>>>,
    production_form: OnceLock<String>,
    feature: OnceLock<Option<Feature>>,
}

/// The first line of a script, if it names the interpreter.
fn shebang(text: &str) -> &str {
    text.split_inclusive('\n').next().filter(|line| line.starts_with("#!")).unwrap_or_default()
}

/// A file's text, made to fail with `Error: ` and `why` when it is run. Where we know of no way, it cannot be loaded.
pub(crate) fn broken_on_purpose(path: &Path, text: &str, why: &str) -> String {
    let first = shebang(text);
    if is_shell_script(path) || has_word(first, "sh") || has_word(first, "bash") {
        return format!("{first}echo 'Error:' '{why}' >&2\nexit 1\n");
    }
    Language::of(path).and_then(|it| it.failing_when_run(text, why)).unwrap_or_else(|| format!(")( {why}\n"))
}

fn parse_tree(language: Language, path: &Path, bytes: &[u8], earlier: Option<&Tree>) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&language.grammar(path)).ok()?;
    // The grammars stop at a byte that is not UTF-8; a letter keeps every offset as it is.
    let mut readable = Vec::with_capacity(bytes.len());
    for chunk in language.for_grammar(bytes).utf8_chunks() {
        readable.extend(chunk.valid().bytes().chain(chunk.invalid().iter().map(|_| b'x')));
    }
    parser.parse(&readable, earlier)
}

impl Source {
    /// `None` for a language that we do not know, and for a file that is too large, too deep or minified.
    pub(crate) fn parse(path: &Path, bytes: Vec<u8>) -> Option<Self> {
        if is_minified(path, &bytes) { None } else { Self::parse_any_layout(path, bytes) }
    }

    /// For test code, whose locks must hold however it is laid out.
    pub(crate) fn parse_any_layout(path: &Path, bytes: Vec<u8>) -> Option<Self> {
        Self::parse_with(path, bytes, None)
    }

    fn parse_with(path: &Path, bytes: Vec<u8>, earlier: Option<&Tree>) -> Option<Self> {
        let language = Language::of(path).filter(|_| bytes.len() <= LARGEST_FILE)?;
        let tree = parse_tree(language, path, &bytes, earlier).filter(|it| !node::is_too_deep(it))?.into();
        let (vocabulary, memo) = (language.facts().vocabulary, Memo::default());
        let mut source =
            Self { path: path.to_owned(), language, bytes, tree, vocabulary, types_matter: false, memo };
        source.types_matter = language.types_matter(&source);
        Some(source)
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn tests(&self) -> Vec<Test> {
        self.memo.tests.get_or_init(|| self.tests_named(|_| true)).clone()
    }

    /// Its tests, less the production functions that are only named like one, such as `test_connection`.
    pub(crate) fn real_tests(&self, is_test_code: bool) -> Vec<Test> {
        let takes_all = is_test_code || !self.language.facts().tests_are_told_by_name;
        self.tests().into_iter().filter(|test| takes_all || test.is_doctest()).collect()
    }

    /// The tests with wanted names. Only their digests are worked out.
    pub(crate) fn tests_named(&self, is_wanted: impl Fn(&[String]) -> bool) -> Vec<Test> {
        let mut tests: Vec<Test> =
            self.test_places().iter().filter(|it| is_wanted(&it.names)).cloned().collect();
        for test in tests.iter_mut().filter(|test| test.digest.is_empty()) {
            test.digest = self.digest(&test.range, &[]);
        }
        tests
    }

    /// The names and the lines of each test, which cost no digest.
    pub(crate) fn test_lines(&self) -> Vec<(Vec<String>, RangeInclusive<usize>)> {
        self.test_places().iter().map(|it| (it.names.clone(), it.line..=self.line_at(it.range.end))).collect()
    }

    fn test_places(&self) -> &[Test] {
        self.memo.places.get_or_init(|| self.language.tests(self))
    }

    pub(crate) fn test_ranges(&self) -> Ranges {
        Ranges::new(self.test_places().iter().map(|test| test.range.clone()))
    }

    /// The test code inside a production file, apart from doctests.
    pub(crate) fn inline_test_code(&self) -> Vec<Range<usize>> {
        let slots = self.language.slots(self).into_iter();
        slots.filter(graft::Slot::is_test_code).map(|slot| slot.range).collect()
    }

    /// The text with its comments, docstrings and inline tests blanked, so that lines keep their numbers.
    pub(crate) fn production_text(&self) -> String {
        String::from_utf8_lossy(&self.without(self.blanks())).into_owned()
    }

    fn blanks(&self) -> &[Range<usize>] {
        self.memo.blanks.get_or_init(|| [self.prose(), self.inline_test_code()].concat())
    }

    /// Comments and docstrings.
    pub(crate) fn prose(&self) -> Vec<Range<usize>> {
        let is_prose = |node: &Node<'_>| {
            node.kind().contains("comment")
                || node.kind() == "expression_statement"
                    && node.child(0).is_some_and(|only| only.kind() == "string")
        };
        walk(self.root()).filter(is_prose).map(|node| node.byte_range()).collect()
    }

    /// The line where the file stops making sense to the grammar.
    pub(crate) fn first_error(&self) -> Option<usize> {
        *self.memo.first_error.get_or_init(|| {
            let mut nodes = self.root().has_error().then(|| walk(self.root()))?;
            let error = nodes.find(|node| node.is_error() || node.is_missing());
            Some(error.map_or(1, line_of))
        })
    }

    pub(crate) fn line_at(&self, offset: usize) -> usize {
        let ends = self.memo.line_ends.get_or_init(|| self.bytes.find_iter("\n").collect());
        1 + ends.partition_point(|&end| end < offset)
    }

    pub(crate) fn whole(&self) -> Range<usize> {
        0..self.bytes.len()
    }

    fn tree(&self) -> &Tree {
        let again = || parse_tree(self.language, &self.path, &self.bytes, None);
        self.tree.get_or_init(|| again().expect("the same text was parsed before"))
    }

    fn root(&self) -> Node<'_> {
        Node::root_of(self)
    }

    fn text(&self, node: Node<'_>) -> Cow<'_, str> {
        self.text_at(&node.byte_range())
    }

    fn text_at(&self, range: &Range<usize>) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes[range.clone()])
    }

    /// What stands before a call's arguments, without spaces; `None` if `node` is no call.
    fn callee(&self, node: Node<'_>) -> Option<String> {
        let arguments = match node.kind() {
            "call" | "call_expression" | "method_invocation" => node.child_by_field_name("arguments")?,
            "macro_invocation" => parts(node).pop()?,
            _ => return None,
        };
        Some(self.text_at(&(node.start_byte()..arguments.start_byte())).split_whitespace().collect())
    }

    /// The text of a string literal that has no escapes.
    fn unquoted(&self, string: Node<'_>) -> String {
        self.text(string).trim_matches(['"', '\'', '`']).to_owned()
    }

    /// The text of a named child; empty if there is none.
    fn field(&self, node: Node<'_>, name: &str) -> Cow<'_, str> {
        node.child_by_field_name(name).map(|child| self.text(child)).unwrap_or_default()
    }

    /// A literal's bytes, escaped, with `\n` for every line end.
    fn literal(&self, range: Range<usize>) -> String {
        self.bytes[range].replace("\r\n", "\n").escape_ascii().to_string()
    }
}
