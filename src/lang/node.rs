//! The nodes of a syntax tree, and getting about among them.

use std::ops::Range;

use tree_sitter::{Point, Tree};

use super::{DEEPEST_FILE, Source};

/// A node as its grammar gives it.
pub(super) type Raw<'t> = tree_sitter::Node<'t>;

/// Code that all languages share knows a construct by one of a few usual names, such as `if_statement`. A language
/// whose grammar has other names for them translates its own with this.
pub(super) struct Vocabulary {
    /// The usual kind of a node, given the text of its file; `None` if that is its own.
    pub(super) kind: fn(Raw<'_>, &[u8]) -> Option<&'static str>,
    /// The grammar's name for a usual field of a node of this kind, which is the grammar's too.
    pub(super) field: for<'f> fn(&str, &'f str) -> &'f str,
}

/// A node whose kind and fields go by their usual names.
#[derive(Clone, Copy)]
pub(crate) struct Node<'t> {
    raw: Raw<'t>,
    source: &'t Source,
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.raw == other.raw
    }
}

macro_rules! as_the_grammar_has_them {
    ($($plain:ident: $type:ty),*; $($related:ident($($argument:ident: $given:ty),*)),*) => {
        $(pub(super) fn $plain(&self) -> $type {
            self.raw.$plain() as $type
        })*
        $(pub(super) fn $related(&self, $($argument: $given),*) -> Option<Self> {
            self.raw.$related($($argument),*).map(|raw| self.with(raw))
        })*
    };
}

impl<'t> Node<'t> {
    as_the_grammar_has_them!(
        id: usize, start_byte: usize, end_byte: usize, byte_range: Range<usize>, start_position: Point,
        end_position: Point, child_count: usize, named_child_count: usize, is_named: bool, is_extra: bool,
        is_error: bool, is_missing: bool, has_error: bool;
        parent(), child(at: u32), named_child(at: u32), next_sibling(), prev_sibling(), next_named_sibling(),
        prev_named_sibling(), descendant_for_byte_range(start: usize, end: usize),
        named_descendant_for_byte_range(start: usize, end: usize)
    );

    pub(super) fn root_of(source: &'t Source) -> Self {
        Self { raw: source.tree().root_node(), source }
    }

    fn with(&self, raw: Raw<'t>) -> Self {
        Self { raw, source: self.source }
    }

    pub(super) fn kind(&self) -> &'t str {
        let usual = self.source.vocabulary.and_then(|it| (it.kind)(self.raw, &self.source.bytes));
        usual.unwrap_or_else(|| self.own_kind())
    }

    /// Its kind in the words of its own grammar.
    pub(super) fn own_kind(&self) -> &'t str {
        self.raw.kind()
    }

    pub(super) fn child_by_field_name(&self, name: &str) -> Option<Self> {
        let name = self.source.vocabulary.map_or(name, |it| (it.field)(self.own_kind(), name));
        self.raw.child_by_field_name(name).map(|raw| self.with(raw))
    }

    pub(super) fn children_by_field_name(&self, name: &str) -> std::vec::IntoIter<Self> {
        let name = self.source.vocabulary.map_or(name, |it| (it.field)(self.own_kind(), name));
        Vec::from_iter(self.raw.children_by_field_name(name, &mut self.raw.walk()).map(|raw| self.with(raw)))
            .into_iter()
    }

    /// Goes no further through a long list than it is asked to.
    pub(super) fn named_children(self) -> impl Iterator<Item = Self> {
        let mut cursor = self.raw.walk();
        let first = cursor.goto_first_child().then(|| cursor.node());
        let all = std::iter::successors(first, move |_| cursor.goto_next_sibling().then(|| cursor.node()));
        all.filter(Raw::is_named).map(move |raw| self.with(raw))
    }
}

pub(super) fn is_too_deep(tree: &Tree) -> bool {
    let mut pending = vec![(tree.root_node(), 0)];
    while let Some((node, depth)) = pending.pop() {
        if depth > DEEPEST_FILE {
            return true;
        } else if depth + node.descendant_count() > DEEPEST_FILE {
            pending.extend(node.children(&mut node.walk()).map(|child| (child, depth + 1)));
        }
    }
    false
}

pub(super) fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.raw.children(&mut node.raw.walk()).map(|raw| node.with(raw)).collect()
}

/// The children that overlap `range`, found without visiting the others.
pub(super) fn children_in<'t>(node: Node<'t>, range: &Range<usize>) -> Vec<Node<'t>> {
    let (mut found, mut cursor) = (Vec::new(), node.raw.walk());
    let mut has_child = cursor.goto_first_child_for_byte(range.start).is_some();
    while has_child && cursor.node().start_byte() < range.end {
        found.extend(Some(node.with(cursor.node())).filter(|child| range.start < child.end_byte()));
        has_child = cursor.goto_next_sibling();
    }
    found
}

/// Named children, without comments.
pub(super) fn parts(node: Node<'_>) -> Vec<Node<'_>> {
    node.raw
        .named_children(&mut node.raw.walk())
        .filter(|it| !it.is_extra())
        .map(|raw| node.with(raw))
        .collect()
}

/// The line on which `node` starts, counted from 1.
pub(super) fn line_of(node: Node<'_>) -> usize {
    node.start_position().row + 1
}

/// `node` and everything in it, in source order. No recursion, since input may nest deeply.
pub(super) fn walk(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut cursor = node.raw.walk();
    std::iter::successors(Some(node), move |_| {
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return None;
                }
            }
        }
        Some(node.with(cursor.node()))
    })
}

/// The nodes around `node`, from its parent outwards.
pub(super) fn ancestors(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(node.parent(), Node::parent)
}

pub(super) fn is_statement(node: Node<'_>) -> bool {
    node.kind().ends_with("statement") || node.kind().ends_with("declaration")
}

pub(super) fn covers(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// Whether `node` is a comma at the end of a list, which formatters add and remove freely.
pub(super) fn is_trailing_comma(node: Node<'_>) -> bool {
    let solid = |node: &Node<'_>| !node.is_extra();
    node.kind() == ","
        && std::iter::successors(node.next_sibling(), Node::next_sibling)
            .find(solid)
            .is_none_or(|next| matches!(next.kind(), ")" | "]" | "}" | ">"))
        && node.prev_sibling().is_some_and(|before| !matches!(before.kind(), "," | "["))
}
