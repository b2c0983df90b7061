//! What a test gives to the code and what it expects back, and whether an edit only expects more.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{Node, Source, among, children, children_in};

const COLLECTIONS: &str =
    "list tuple set dictionary array object array_expression literal_value field_initializer_list";
const BLOCKS: &str = "block statement_block statement_list";

fn solid(node: Node<'_>) -> Vec<Node<'_>> {
    children(node).into_iter().filter(|it| !it.is_extra() && !among(it.kind(), ", ;")).collect()
}

impl Source {
    /// Whether the code at `range` is that at `before` in `older`, with at most more checks, more rows in its
    /// tables and more members in the values that it expects.
    pub(crate) fn only_adds_to(&self, range: &Range<usize>, older: &Self, before: &Range<usize>) -> bool {
        let (new, old) = (self.outermost(range), older.outermost(before));
        new.len() == old.len() && new.into_iter().zip(old).all(|(new, old)| self.adds(new, older, old, true))
    }

    /// The literals that are not given to the code under test, in order.
    pub(crate) fn expected_literals(&self, range: &Range<usize>) -> Vec<String> {
        let (mut found, mut pending) = (Vec::new(), self.outermost(range));
        pending.reverse();
        while let Some(node) = pending.pop() {
            if node.child_count() == 0 || node.kind().contains("string") {
                found.extend(self.literals(&node.byte_range()));
            } else if !self.is_input(node) {
                pending.extend(solid(node).into_iter().rev());
            }
        }
        found
    }

    fn outermost(&self, range: &Range<usize>) -> Vec<Node<'_>> {
        match self.root().descendant_for_byte_range(range.start, range.end) {
            Some(node) if node.byte_range() == *range => vec![node],
            around => around.map(|it| children_in(it, range)).unwrap_or_default(),
        }
    }

    /// Whether `node` holds the arguments of a call that is none of a test framework's.
    fn is_input(&self, node: Node<'_>) -> bool {
        static FRAMEWORK: LazyLock<Regex> =
            crate::pattern!(r"(?i:assert|equal|parametrize|each|expect|^(it|test|describe|run)$)|^to[A-Z]");
        let is_list = among(node.kind(), "arguments argument_list")
            || node.kind() == "token_tree" && node.prev_sibling().is_some_and(|it| it.kind() == "identifier");
        // `it.each(rows)(title, body)` calls what a call returns.
        let callee = node.prev_sibling().filter(|it| is_list && it.kind() != "call_expression");
        callee.is_some_and(|it| !FRAMEWORK.is_match(self.text(it).rsplit('.').next().unwrap_or_default()))
    }

    fn adds(&self, new: Node<'_>, older: &Self, old: Node<'_>, may_grow: bool) -> bool {
        let kind = new.kind();
        if kind != old.kind() {
            return false;
        } else if new.child_count() == 0 || kind.contains("string") {
            return self.literal(new.byte_range()) == older.literal(old.byte_range());
        }
        let members = solid(new);
        // A longer list of what is allowed demands less.
        let is_choice = kind == "comparison_operator" && members.iter().any(|it| it.kind().ends_with("in"))
            || among(kind, "member_expression attribute field_expression");
        let may_grow = may_grow && !is_choice && !self.is_input(new);
        let may_be_new = |member: Node<'_>| match kind {
            _ if among(kind, BLOCKS) => {
                let range = member.byte_range();
                !self.assertions(&range, true).is_empty() && self.statement_count(&range) <= 2
            }
            "token_tree" => {
                may_grow && !self.text(new).starts_with('(') && !among(member.kind(), "+ - * / || &&")
            }
            _ => may_grow && among(kind, COLLECTIONS),
        };
        let mut old_members = solid(old).into_iter().peekable();
        members.iter().all(|&member| {
            old_members.next_if(|&old| self.adds(member, older, old, may_grow)).is_some()
                || may_be_new(member)
        }) && old_members.next().is_none()
    }
}
