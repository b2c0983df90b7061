//! Rust, whose tests live inside production files.

mod cfg;
mod documentation;
mod neutral;
mod outline;

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use self::cfg::{is_for_other_platform, needs_test_build};
use self::documentation::{comment_end, doctest_code, inner_documentation};
use super::graft::{Content, Slot};
use super::outline::Outline;
use super::{Edit, Neutral, Role, Source, Syntax, Test, children, descendants, is_trailing_comma, platform};
use crate::lang::{ANY_TEXT, DOCTEST};
use crate::store;

pub(super) struct Rust;

/// Opens a body that returns at once, and lets the old one stay so that what it uses is still in use.
pub(super) const EARLY_RETURN: &str = "{ #![allow(warnings, unused)] if true { return ";

/// How a file declares a module that is kept in another file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ModuleUse {
    Always,
    TestsOnly,
    OtherPlatform,
}

/// An item with the attributes and doc comments in front of it.
struct Item<'t> {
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
    items: Vec<Item<'t>>,
}

impl Syntax for Rust {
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
                    tests.push(source.test(named(&[&name]), item.range.clone(), item.node));
                } else if declares_tests(source, item.node) {
                    let any = ANY_TEXT.to_string();
                    tests.push(source.test(named(&[&any]), item.range.clone(), item.node));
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

    fn neutralise(&self, source: &Source, function: Node<'_>, neutral: Neutral) -> Option<Edit> {
        neutral::neutralise(source, function, neutral)
    }

    fn neutral_result(&self, source: &Source, function: Node<'_>) -> Option<String> {
        neutral::result(source, function, Neutral::Empty).filter(|it| it != "()")
    }

    fn other_platforms(&self, source: &Source) -> Vec<Range<usize>> {
        if inner_attributes(source).iter().any(|it| is_for_other_platform(it)) {
            return vec![source.whole()];
        }
        let holds_items = |kind| matches!(kind, "source_file" | "declaration_list" | "block");
        let holders = descendants(source.root()).into_iter().filter(|node| holds_items(node.kind()));
        let items = holders.flat_map(|node| items(source, node));
        let foreign = items.filter(|item| item.attributes.iter().any(|it| is_for_other_platform(it)));
        foreign.map(|item| item.range).chain(platform::other_branches(source)).collect()
    }
}

impl Source {
    /// How this Rust file declares `mod name;`, or a module with `#[path = "name.rs"]`.
    pub(crate) fn module_use(&self, name: &str) -> Option<ModuleUse> {
        let by_path = |attribute: &String| attribute == &format!("path=\"{name}.rs\"");
        let declarations = items(self, self.root()).into_iter().filter(|item| {
            item.node.kind() == "mod_item"
                && item.node.child_by_field_name("body").is_none()
                && (self.field(item.node, "name") == name || item.attributes.iter().any(by_path))
        });
        let uses = declarations.map(|item| {
            if item.is_for_tests() {
                ModuleUse::TestsOnly
            } else if item.attributes.iter().any(|it| is_for_other_platform(it)) {
                ModuleUse::OtherPlatform
            } else {
                ModuleUse::Always
            }
        });
        uses.min_by_key(|usage| *usage != ModuleUse::Always)
    }

    /// The body of the Rust function that must be called for a change of `range` to have any effect.
    /// `None` for what the compiler may evaluate, and where the body decides the function's type.
    pub(crate) fn only_way_in(&self, range: &Range<usize>) -> Option<Range<usize>> {
        let node = self.root().descendant_for_byte_range(range.start, range.end)?;
        let function =
            super::ancestors(node).find(|it| it.kind().ends_with("_item") || it.kind() == "const_block")?;
        let body = function.child_by_field_name("body").filter(|_| function.kind() == "function_item")?;
        let is_const =
            |part: &Node<'_>| part.kind() == "function_modifiers" && self.text(*part).contains("const");
        let result = function.child_by_field_name("return_type").map(descendants).unwrap_or_default();
        let is_plain =
            !children(function).iter().any(is_const) && result.iter().all(|it| it.kind() != "abstract_type");
        (is_plain && body.start_byte() < range.start).then(|| body.byte_range())
    }

    /// Whether this Rust file starts with `#![cfg(test)]`.
    pub(crate) fn is_only_for_tests(&self) -> bool {
        inner_attributes(self).iter().any(|attribute| needs_test_build(attribute))
    }
}

impl Item<'_> {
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
        && matches!(super::parts(node)[..], [only] if !only.kind().ends_with("statement")
            && !only.kind().ends_with("declaration"))
}

/// A macro such as `proptest!` with test functions in its tokens.
fn declares_tests(source: &Source, node: Node<'_>) -> bool {
    let call = if node.kind() == "expression_statement" { node.child(0) } else { Some(node) };
    call.is_some_and(|call| {
        source.field(call, "macro").ends_with("proptest") && source.text(call).contains("#[test]")
    })
}

fn attribute(source: &Source, node: Node<'_>) -> String {
    let inner = super::parts(node).first().map(|inner| source.text(*inner)).unwrap_or_default();
    inner.split_whitespace().collect()
}

fn inner_attributes(source: &Source) -> Vec<String> {
    let inner = children(source.root()).into_iter().filter(|it| it.kind() == "inner_attribute_item");
    inner.map(|node| attribute(source, node)).collect()
}

fn items<'t>(source: &Source, block: Node<'t>) -> Vec<Item<'t>> {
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
                items.push(Item { node, range, attributes, documentation: documentation.take() });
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
