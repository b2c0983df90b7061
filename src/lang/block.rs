//! A file as nested runs of whole lines: its declarations, their members, and its tests.

use std::collections::HashMap;
use std::ops::Range;

use super::item::is_function;
use super::{Node, Source, Test, children, parts, walk};
use crate::bom;

#[derive(Clone, Debug)]
pub(crate) struct Block {
    /// Identifies the block in every version of the file. It starts with the key of the block around it.
    pub(crate) key: String,
    /// What it declares, or a test's title; empty if neither.
    pub(crate) name: String,
    /// The name with what tells it from its namesakes: a trait, or a receiver.
    pub(crate) title: String,
    pub(crate) shape: Shape,
    /// Counted from 0, with the comments and attributes above it.
    pub(crate) lines: Range<usize>,
    /// The place in the list of the block around it.
    pub(crate) outer: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Function,
    Test,
    /// A class, a module, a group of tests: its members are blocks too.
    Container,
    /// An import or an export, with the bytes of each entry if it has a list.
    Listing(Vec<Range<usize>>),
    Other,
}

/// In a listing's key, stands between its module and its text.
const VARIANT: char = '\0';

impl Block {
    /// Imports of one module are the same statement edited, though their keys differ.
    pub(crate) fn family(key: &str) -> &str {
        key.split(VARIANT).next().unwrap_or(key)
    }
}

impl Source {
    /// Outer blocks come before those inside them.
    pub(crate) fn blocks(&self) -> Vec<Block> {
        let tests = self.tests();
        let by_end: HashMap<usize, &Test> =
            tests.iter().filter(|test| !test.is_doctest()).map(|test| (test.range.end, test)).collect();
        let ranges = self.test_ranges();
        let holds_test =
            |it: &Node<'_>| ranges.starting_in(&it.byte_range()).any(|test| test.end <= it.end_byte());
        let mut seen: HashMap<String, usize> = HashMap::new();
        let (mut blocks, mut pending): (Vec<Block>, _) = (Vec::new(), vec![(self.root(), None)]);
        while let Some((container, outer)) = pending.pop() {
            for (node, lines) in self.statements(container) {
                let inner = declared(node);
                let test = by_end.get(&node.end_byte()).filter(|test| test.range.start <= node.start_byte());
                let members = match inner.child_by_field_name("body") {
                    Some(body) => Some(body).filter(|_| !is_function(inner)),
                    None if test.is_none() && holds_test(&node) => {
                        walk(node).find(|it| it.kind() == "statement_block" && holds_test(it))
                    }
                    None => None,
                };
                let first_line = || self.text(node).lines().next().unwrap_or_default().to_owned();
                let own = if container.kind() == "enum_body" && node.child_count() == 0 {
                    first_line()
                } else {
                    self.own_name(inner)
                };
                let bare = own.rsplit(['.', ' ']).next().unwrap_or_default().to_owned();
                let title = own.replace(' ', " for ");
                let (label, name, shape) = match (test, self.listing(inner)) {
                    (Some(test), _) => {
                        (test.names.join(" "), test.names.last().cloned().unwrap_or(bare), Shape::Test)
                    }
                    (_, Some((module, entries))) => {
                        (format!("{module}{VARIANT}{}", first_line()), bare, Shape::Listing(entries))
                    }
                    _ if members.is_some() => (own, bare, Shape::Container),
                    _ if declares_function(inner) => (own, bare, Shape::Function),
                    _ => (own, bare, Shape::Other),
                };
                let label = if label.is_empty() { first_line() } else { label };
                let path = format!("{}\n{label}", outer.map_or("", |at: usize| &blocks[at].key));
                let count = seen.entry(path.clone()).or_default();
                *count += 1;
                pending.extend(members.map(|members| (members, Some(blocks.len()))));
                blocks.push(Block { key: format!("{path} {count}"), name, title, shape, lines, outer });
            }
        }
        blocks
    }

    /// The children that start a line, each with its lines and those of what leads up to it.
    fn statements<'t>(&self, container: Node<'t>) -> Vec<(Node<'t>, Range<usize>)> {
        let (mut found, mut lead): (_, Option<Range<usize>>) = (Vec::new(), None);
        for node in children(container).into_iter().filter(Node::is_named) {
            let own = rows(node);
            let start = lead.take().filter(|lead| lead.end >= own.start).map_or(own.start, |lead| lead.start);
            let margin = &self.bytes[node.start_byte() - node.start_position().column..node.start_byte()];
            let margin = &margin[bom::of(margin).len()..];
            if !margin.trim_ascii().is_empty() && start == own.start {
                continue;
            } else if node.is_extra() || node.kind() == "attribute_item" {
                lead = Some(start..own.end);
            } else {
                found.push((node, start..own.end));
            }
        }
        found
    }

    /// For an import or an export: the module that it is about, and the entries of its list if it has one.
    fn listing(&self, node: Node<'_>) -> Option<(String, Vec<Range<usize>>)> {
        let child = |name| node.child_by_field_name(name);
        let list_in = |kinds: &[&str]| {
            let list = walk(node).find(|it| kinds.contains(&it.kind()));
            list.map(parts).unwrap_or_default()
        };
        let (module, entries) = match node.kind() {
            "import_from_statement" | "future_import_statement" => {
                (child("module_name"), node.children_by_field_name("name").collect())
            }
            "import_statement" => (child("source").or(child("name")), list_in(&["named_imports"])),
            "export_statement" if child("value").is_none() => (child("source"), list_in(&["export_clause"])),
            "import_declaration" => (None, list_in(&["import_spec_list"])),
            "use_declaration" => (child("argument")?.child_by_field_name("path"), list_in(&["use_list"])),
            "mod_item" | "extern_crate_declaration" if child("body").is_none() => (child("name"), Vec::new()),
            "variable_declarator" if self.field(node, "value").starts_with("require(") => {
                (child("value"), list_in(&["object_pattern"]))
            }
            "assignment" if self.field(node, "left") == "__all__" => {
                (child("left"), list_in(&["list", "tuple"]))
            }
            "assignment_expression" if self.field(node, "left") == "module.exports" => {
                let entries = parts(child("right").filter(|it| it.kind() == "object")?);
                let are_names = entries.iter().all(|it| it.kind() == "shorthand_property_identifier");
                (child("left"), are_names.then_some(entries)?)
            }
            _ => return None,
        };
        let module = module.map(|it| self.text(it).into_owned()).unwrap_or_default();
        Some((module, entries.iter().map(Node::byte_range).collect()))
    }
}

fn declares_function(node: Node<'_>) -> bool {
    is_function(node)
        || ["value", "right"].iter().filter_map(|it| node.child_by_field_name(it)).any(is_function)
}

fn rows(node: Node<'_>) -> Range<usize> {
    let end = node.end_position();
    node.start_position().row..end.row + usize::from(end.column > 0)
}

/// What a statement declares, inside its `export`, its decorators or its `const`.
fn declared(statement: Node<'_>) -> Node<'_> {
    let inner =
        ["declaration", "definition", "declarator"].iter().find_map(|it| statement.child_by_field_name(it));
    let inner = inner.unwrap_or(statement);
    let wraps = ["lexical", "variable", "type", "const", "var"]
        .iter()
        .any(|it| inner.kind() == format!("{it}_declaration"));
    let is_single = inner.named_child_count() == 1 && (wraps || inner.kind() == "expression_statement");
    inner.named_child(0).filter(|_| is_single).unwrap_or(inner)
}
