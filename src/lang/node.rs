//! Getting about in a syntax tree.

use std::ops::Range;

use tree_sitter::{Node, Tree};

use super::DEEPEST_FILE;

pub(super) fn is_too_deep(tree: &Tree) -> bool {
    let mut pending = vec![(tree.root_node(), 0)];
    while let Some((node, depth)) = pending.pop() {
        if depth > DEEPEST_FILE {
            return true;
        } else if depth + node.descendant_count() > DEEPEST_FILE {
            pending.extend(children(node).into_iter().map(|child| (child, depth + 1)));
        }
    }
    false
}

pub(super) fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).collect()
}

/// The children that overlap `range`, found without visiting the others.
pub(super) fn children_in<'t>(node: Node<'t>, range: &Range<usize>) -> Vec<Node<'t>> {
    let (mut found, mut cursor) = (Vec::new(), node.walk());
    let mut has_child = cursor.goto_first_child_for_byte(range.start).is_some();
    while has_child && cursor.node().start_byte() < range.end {
        found.extend(Some(cursor.node()).filter(|child| range.start < child.end_byte()));
        has_child = cursor.goto_next_sibling();
    }
    found
}

/// Named children, without comments.
pub(super) fn parts(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

/// The line on which `node` starts, counted from 1.
pub(super) fn line_of(node: Node<'_>) -> usize {
    node.start_position().row + 1
}

/// `node` and everything in it, in source order. No recursion, since input may nest deeply.
pub(super) fn walk(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut cursor = node.walk();
    std::iter::successors(Some(node), move |_| {
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return None;
                }
            }
        }
        Some(cursor.node())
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
