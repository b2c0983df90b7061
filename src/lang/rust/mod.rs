//! Rust, whose tests live inside production files.

mod cfg;
mod check;
mod documentation;
mod macros;
mod modules;
mod mutation;
mod neutral;
mod outline;
mod probe;
mod switch;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use bstr::ByteSlice;
use regex::Regex;

use self::cfg::{is_for_other_platform, needs_test_build};
use self::documentation::{comment_end, doctest_code, inner_documentation};
use super::check::CheckKind;
use super::graft::{Content, Slot};
use super::instrument::Instrumenter;
use super::language::Parse;
use super::node::is_statement;
use super::outline::Outline;
use super::region::ProbePlace;
use super::resolver::{Alias, Import, Targets};
use super::smell::Sighting;
use super::{
    ANY_TEXT, DOCTEST, Edit, Facts, Item, LanguageSupport, ModuleUse, Neutral, Node, Project, Resolver,
};
use super::{Role, Source, Surroundings, Test, Unit, children, is_trailing_comma, parts, platform, walk};
use crate::store;

pub(super) struct Rust;

/// Opens a body that returns at once, and lets the old one stay so that what it uses is still in use.
const EARLY_RETURN: &str = "{ #![allow(warnings, unused)] if true { return ";

/// An item with the attributes and doc comments in front of it.
struct Declaration<'t> {
    node: Node<'t>,
    range: Range<usize>,
    /// Without `#[`, `]` and spaces.
    attributes: Vec<String>,
    documentation: Option<Range<usize>>,
}

/// A file, or the body of a module, `impl` or trait.
struct Block<'t> {
    node: Node<'t>,
    key: String,
    names: Vec<String>,
    in_tests: bool,
    items: Vec<Declaration<'t>>,
}

impl LanguageSupport for Rust {
    fn facts(&self) -> &'static Facts {
        &Facts {
            extensions: &["rs"],
            manifest: "Cargo.toml",
            settings_files: &["Cargo.toml"],
            root_files: &[("src/lib.rs", ""), ("src/main.rs", "fn main() {}\n")],
            declared_folder: Some("src"),
            example_folders: &["examples", "benches"],
            unit: Unit::ModuleTree,
            has_zero_values: true,
            variable: "let mut ",
            keeps_tests_inline: true,
            ignores_empty_files: true,
            imports_bind_last_name: true,
            mutation: &mutation::TABLE,
            ..Facts::USUAL
        }
    }

    fn grammar(&self, _path: &Path) -> tree_sitter::Language {
        tree_sitter_rust::LANGUAGE.into()
    }

    fn role(&self, source: &Source, node: Node<'_>, parent: Node<'_>) -> Role {
        static INERT: LazyLock<Regex> = crate::pattern!(
            r"^(allow|warn|deny|forbid|expect|doc|must_use|inline|deprecated|rustfmt|cfg_attr\(docsrs)\b"
        );
        match node.kind() {
            "line_comment" | "block_comment" | "empty_statement" => Role::Ignored,
            "attribute_item" | "inner_attribute_item" if INERT.is_match(&attribute(source, node)) => {
                Role::Ignored
            }
            "string_literal" | "raw_string_literal" => Role::Text(source.literal(node.byte_range())),
            "parenthesized_expression" => Role::Wrapper,
            "(" | ")" if parent.kind() == "parenthesized_expression" => Role::Ignored,
            // A formatter puts braces round a long arm or closure.
            "block" if is_redundant_block(node, parent) => Role::Wrapper,
            "{" | "}" if parent.parent().is_some_and(|outer| is_redundant_block(parent, outer)) => {
                Role::Ignored
            }
            "," if is_trailing_comma(node) => Role::Ignored,
            _ => Role::Code,
        }
    }

    fn tests(&self, source: &Source) -> Vec<Test> {
        let mut tests = Vec::new();
        for block in blocks(source) {
            let named = |last: &[&str]| {
                let last = last.iter().filter(|name| !name.is_empty()).map(|name| (*name).to_owned());
                block.names.iter().cloned().chain(last).collect::<Vec<_>>()
            };
            let doctest = |name: &str, range: Range<usize>| {
                let code = doctest_code(source, &range)?;
                let (digest, line) = (store::sha256(code), source.line_at(range.start));
                Some(Test { names: named(&[name, DOCTEST]), range, line, digest })
            };
            tests.extend(inner_documentation(source, block.node).and_then(|range| doctest("", range)));
            for item in &block.items {
                let name = item_name(source, item.node);
                if item.is_test_function() {
                    tests.push(Test::new(named(&[&name]), item.range.clone(), item.node));
                } else if declares_tests(source, item.node) {
                    let any = ANY_TEXT.to_string();
                    tests.push(Test::new(named(&[&any]), item.range.clone(), item.node));
                } else if let Some(range) = item.documentation.clone().filter(|_| !block.in_tests) {
                    tests.extend(doctest(&name, range));
                }
            }
        }
        tests
    }

    fn slots(&self, source: &Source) -> Vec<Slot> {
        let documentation = |key: String, found: Option<Range<usize>>, start: usize| {
            let has_tests = found.as_ref().is_some_and(|range| doctest_code(source, range).is_some());
            let content = Content::Documentation { has_tests, separator: b"\n".to_vec() };
            Slot { key: format!("{key} documentation"), range: found.unwrap_or(start..start), content }
        };
        let mut slots = Vec::new();
        for block in blocks(source).into_iter().filter(|block| !block.in_tests) {
            let inside = match block.node.kind() {
                "source_file" => block.node.start_byte()..source.bytes.len(),
                _ => block.node.start_byte() + 1..block.node.end_byte().saturating_sub(1),
            };
            let end = inside.end..inside.end;
            slots.push(Slot { key: block.key.clone(), range: end, content: Content::BlockEnd });
            let inner = inner_documentation(source, block.node);
            slots.push(documentation(format!("{} inner", block.key), inner, inside.start));
            for item in block.items {
                let key = item_key(source, &block.key, item.node);
                if item.is_for_tests() || declares_tests(source, item.node) {
                    let content = Content::TestCode { block: block.key.clone() };
                    slots.push(Slot { key: format!("{key} test"), range: item.range, content });
                } else {
                    slots.push(documentation(key, item.documentation, item.range.start));
                }
            }
        }
        slots
    }

    fn outline(&self, source: &Source, outline: &mut Outline<'_>) {
        outline::outline(source, outline);
    }

    fn could_resolve(&self, source: &Source, name: &str) -> bool {
        outline::could_resolve(source, name)
    }

    fn with_macros_unwrapped(&self, source: &Source) -> Option<Source> {
        macros::unwrapped(source)
    }

    fn neutralise(
        &self,
        source: &Source,
        function: Node<'_>,
        neutral: Neutral,
        around: &Surroundings,
    ) -> Option<Edit> {
        neutral::neutralise(source, function, neutral, around)
    }

    fn neutral_result(&self, source: &Source, function: Node<'_>) -> Option<String> {
        neutral::result(source, function, Neutral::Empty, &Surroundings::default()).filter(|it| it != "()")
    }

    fn other_platforms(&self, source: &Source) -> Vec<Range<usize>> {
        if inner_attributes(source).iter().any(|it| is_for_other_platform(it)) {
            return vec![source.whole()];
        }
        let holds_items = |kind| matches!(kind, "source_file" | "declaration_list" | "block");
        let holders = walk(source.root()).filter(|node| holds_items(node.kind()));
        let items = holders.flat_map(|node| items(source, node));
        let foreign = items.filter(|item| item.attributes.iter().any(|it| is_for_other_platform(it)));
        foreign.map(|item| item.range).chain(platform::other_branches(source)).collect()
    }

    fn check(&self, source: &Source, node: Node<'_>, in_test: bool) -> Option<CheckKind> {
        check::kind(source, node, in_test)
    }

    fn passes_by_running(&self, source: &Source, test: &Test) -> bool {
        // It returns a `Result`.
        source.words(&test.range, &[]).iter().take_while(|word| *word != "{").any(|word| word == "->")
    }

    fn skip(&self, source: &Source, test: &Test) -> Option<Sighting> {
        static MARK: LazyLock<Regex> = crate::pattern!(r"^#\[\s*ignore\b");
        let nodes = source.nodes_in(&test.range, &[]).into_iter();
        source.first_matching(nodes.filter(|node| node.kind() == "attribute_item"), &MARK)
    }

    fn is_skip_mark(&self, word: &str) -> bool {
        // Iterators have a `skip` too.
        word == "ignore" || word == "should_panic"
    }

    fn may_edit_inline_tests(&self, old: &[u8], new: Option<&[u8]>) -> bool {
        // Most edits lie above all of the tests.
        let first_mark =
            |text: &[u8]| ["test]", "test)", "test(", "(test,"].iter().filter_map(|it| text.find(it)).min();
        let Some(new) = new else { return first_mark(old).is_some() };
        let same_end = old.iter().rev().zip(new.iter().rev()).take_while(|(one, other)| one == other).count();
        let reaches_tests = |text: &[u8]| first_mark(text).is_some_and(|at| at < text.len() - same_end);
        fn documentation(text: &[u8]) -> impl Iterator<Item = &[u8]> {
            let lines = text.lines().map(<[u8]>::trim_ascii);
            lines.filter(|line| line.starts_with(b"///") || line.starts_with(b"//!"))
        }
        reaches_tests(old)
            || reaches_tests(new)
            || new.contains_str("```") && !documentation(old).eq(documentation(new))
    }

    fn is_public_type(&self, source: &Source, node: Node<'_>) -> bool {
        matches!(node.kind(), "struct_item" | "enum_item" | "trait_item")
            && source.has_modifier(node, "visibility_modifier", "pub")
    }

    fn runner_question<'l>(&self, line: &'l str, next_line: &str) -> Option<&'l str> {
        static QUESTION: LazyLock<Regex> = crate::pattern!(
            r#"(?m)^[^"\n]*?(cfg!?\((?:(?:not|any|all)\(\s*)*test\b\)*|env(?:!|::var(?:_os)?)\("(?:RUST_TEST_\w+|NEXTEST|CARGO_TARGET_TMPDIR)"\))"#
        );
        // An import for tests or for a feature changes no behaviour.
        let starts = ["use ", "extern crate ", "mod ", "pub mod "];
        let is_import = starts.iter().any(|it| next_line.trim_start().starts_with(it));
        if is_import || line.contains("any(") && line.contains("feature") {
            return None;
        }
        Some(QUESTION.captures(line)?.get(1)?.as_str())
    }

    fn imports(&self, source: &Source, node: Node<'_>) -> Vec<String> {
        modules::used_by(source, node).into_iter().map(|used| used.path).collect()
    }

    fn module_files(&self, stem: &Path) -> Vec<PathBuf> {
        vec![stem.with_extension("rs"), stem.join("mod.rs"), stem.join("lib.rs")]
    }

    fn aliases(&self, path: &Path, read: &dyn Fn(&Path) -> Option<String>) -> Vec<Alias> {
        modules::aliases(path, read).map(Vec::from).unwrap_or_default()
    }

    fn resolve(&self, resolver: &Resolver, import: &Import<'_>) -> Targets {
        modules::resolve(resolver, import)
    }

    fn module_uses(&self, path: &Path, parse: Parse<'_>) -> Result<Vec<ModuleUse>> {
        modules::declared_uses(path, parse)
    }

    fn module_path(&self, path: &Path, root: &Path) -> Option<Vec<String>> {
        let below = path.strip_prefix(root.parent()?).ok()?.with_extension("");
        let names = below.iter().map(|name| name.to_string_lossy().into_owned());
        let modules: Vec<String> = names.filter(|name| name != "mod").collect();
        let is_other_root = matches!(&modules[..], [name] if name == "lib" || name == "main");
        (root.extension()? == "rs" && !is_other_root).then_some(modules)
    }

    fn restore(&self, source: &Source, function: &Item, _margin: &[u8], body: &[u8]) -> Option<Vec<u8>> {
        // Two branches cannot return different types.
        if source.text_at(&(function.range.start..function.body.start)).contains("-> impl") {
            return Some(body.to_vec());
        }
        Some([EARLY_RETURN.as_bytes(), body, b"; } ", &source.bytes[function.body.clone()], b" }"].concat())
    }

    fn probe_place(
        &self,
        source: &Source,
        node: Node<'_>,
        _parent: Node<'_>,
        usual: ProbePlace,
    ) -> Option<ProbePlace> {
        probe::place(source, node, usual)
    }

    fn instrumenter(&self) -> Option<&'static dyn Instrumenter> {
        Some(&probe::RustInstrumenter)
    }

    fn harness_files(&self) -> Vec<String> {
        vec![".cargo/config.toml".to_owned(), ".cargo/config".to_owned()]
    }

    fn linter(&self, _project: &Project<'_>) -> Option<String> {
        Some("cargo clippy --workspace --all-targets -- -D warnings".to_owned())
    }

    fn type_checker(&self, _project: &Project<'_>) -> Option<String> {
        Some("cargo check --workspace --all-targets".to_owned())
    }
}

impl Declaration<'_> {
    fn is_test_function(&self) -> bool {
        static MARK: LazyLock<Regex> = crate::pattern!(
            r"^(\w*::)*(test|rstest|test_case|test_matrix|quickcheck|proptest|wasm_bindgen_test)(\(|$)"
        );
        self.node.kind() == "function_item" && self.attributes.iter().any(|it| MARK.is_match(it))
    }

    fn is_for_tests(&self) -> bool {
        self.is_test_function() || self.attributes.iter().any(|it| needs_test_build(it))
    }
}

fn is_redundant_block(node: Node<'_>, parent: Node<'_>) -> bool {
    node.kind() == "block"
        && matches!(parent.kind(), "match_arm" | "closure_expression")
        && matches!(parts(node)[..], [only] if !is_statement(only))
}

/// A macro such as `proptest!` with test functions in its tokens.
fn declares_tests(source: &Source, node: Node<'_>) -> bool {
    let call = if node.kind() == "expression_statement" { node.child(0) } else { Some(node) };
    call.is_some_and(|call| {
        source.field(call, "macro").ends_with("proptest") && source.text(call).contains("#[test]")
    })
}

fn attribute(source: &Source, node: Node<'_>) -> String {
    let inner = parts(node).first().map(|inner| source.text(*inner)).unwrap_or_default();
    inner.split_whitespace().collect()
}

fn inner_attributes(source: &Source) -> Vec<String> {
    let inner = children(source.root()).into_iter().filter(|it| it.kind() == "inner_attribute_item");
    inner.map(|node| attribute(source, node)).collect()
}

fn items<'t>(source: &Source, block: Node<'t>) -> Vec<Declaration<'t>> {
    let mut items = Vec::new();
    let (mut start, mut attributes, mut documentation) = (None, Vec::new(), None::<Range<usize>>);
    let mut after_attribute = false;
    for node in children(block).into_iter().filter(Node::is_named) {
        match node.kind() {
            "attribute_item" => {
                attributes.push(attribute(source, node));
                after_attribute = documentation.is_some();
            }
            "line_comment" | "block_comment" if node.child_by_field_name("outer").is_some() => {
                // An attribute between two comments is production code, and must not move.
                if !after_attribute {
                    let first = documentation.map_or(node.start_byte(), |range| range.start);
                    documentation = Some(first..comment_end(source, node));
                }
            }
            "line_comment" | "block_comment" | "inner_attribute_item" => continue,
            _ => {
                let range = start.take().unwrap_or(node.start_byte())..node.end_byte();
                let attributes = std::mem::take(&mut attributes);
                items.push(Declaration { node, range, attributes, documentation: documentation.take() });
                after_attribute = false;
                continue;
            }
        }
        start.get_or_insert(node.start_byte());
    }
    items
}

fn blocks(source: &Source) -> Vec<Block<'_>> {
    let block = |node, key, names, in_tests| Block { node, key, names, in_tests, items: items(source, node) };
    let mut pending = vec![block(source.root(), String::new(), Vec::new(), false)];
    let mut blocks = Vec::new();
    while let Some(outer) = pending.pop() {
        for item in outer.items.iter().rev() {
            let has_items = matches!(item.node.kind(), "mod_item" | "impl_item" | "trait_item");
            if let Some(body) = item.node.child_by_field_name("body").filter(|_| has_items) {
                let names = [outer.names.clone(), vec![item_name(source, item.node)]].concat();
                let key = item_key(source, &outer.key, item.node);
                pending.push(block(body, key, names, outer.in_tests || item.is_for_tests()));
            }
        }
        blocks.push(outer);
    }
    blocks
}

fn item_name(source: &Source, node: Node<'_>) -> String {
    let name = source.field(node, if node.kind() == "impl_item" { "type" } else { "name" });
    name.split('<').next().unwrap_or_default().to_owned()
}

fn item_key(source: &Source, block: &str, node: Node<'_>) -> String {
    format!("{block}/{} {} {}", node.kind(), source.field(node, "trait"), item_name(source, node))
}
