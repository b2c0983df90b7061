//! Mutants of statements: another result, a deletion, a missing arm or another jump.

use std::sync::LazyLock;

use regex::Regex;

use super::literals::{is_literal, is_string};
use super::table::Invocation;
use super::{Mutator, Rewrite, Site, is_in, replace};
use crate::lang::item::is_function;
use crate::lang::node::is_statement;
use crate::lang::{Node, ancestors, has_word, parts, walk};

const LOOPS: &str = "for_statement for_in_statement enhanced_for_statement while_statement do_statement \
    for_expression while_expression";

impl<'s> Mutator<'s> {
    /// Replaces the value that a node returns with a neutral one.
    pub(super) fn other_result(&self, site: Site<'s>) -> Vec<Rewrite> {
        let rewrite = || {
            let (function, value) = (site.function?, returned(site)?);
            let only = match parts(value)[..] {
                [only] if value.kind() == "expression_list" => only,
                _ => value,
            };
            let to = self.source.language.neutral_result(self.source, function)?;
            // A literal has a mutation of its own.
            let is_emptied = self.is_collection(only)
                && !self.emptied(Site { node: only, parent: site.node, ..site }).is_empty();
            let is_spared = is_literal(only) || is_emptied || self.is_left_alone(only, site.node);
            (!is_spared && !self.is_already(value, &to, function)).then(|| (value.byte_range(), to))
        };
        Vec::from_iter(rewrite())
    }

    /// Whether `value` is the `neutral` result in other words, which no test could tell apart.
    fn is_already(&self, value: Node<'_>, neutral: &str, function: Node<'_>) -> bool {
        static EMPTY: LazyLock<Regex> = crate::pattern!(
            r#"(?x)(\w*::)+((new|default)\(\) | from\(""\) | ZERO) | vec!\[\] | &\[\] | ""(\.\w+\(\))?
              | \*new\([^,]*\) | [\w.]+\{\} | \bnil\b"#
        );
        static FILLER: LazyLock<Regex> = crate::pattern!(r"(\w*::)+|[\s(){}]");
        let block = ancestors(function).find(|outer| outer.kind() == "impl_item");
        let own_type = block.map(|block| self.source.field(block, "type")).unwrap_or_default();
        // A struct's fields may come in any order.
        let pieces = |text: &str| {
            let text = EMPTY.replace_all(text, "0").replace("Self", own_type.split('<').next().unwrap_or(""));
            let pieces = text.split([',', '{']).map(|piece| FILLER.replace_all(piece, "").into_owned());
            let mut pieces: Vec<String> = pieces.filter(|piece| !piece.is_empty()).collect();
            pieces.sort();
            pieces
        };
        self.source.language.facts().has_zero_values
            && [pieces("0"), pieces(neutral)].contains(&pieces(&self.source.text(value)))
    }

    /// Deletes a statement that is there for its effect.
    pub(super) fn deletion(&self, Site { node, parent, function, .. }: Site<'s>) -> Vec<Rewrite> {
        let is_wrapped = node.kind() == "expression_statement";
        let inner = is_wrapped.then(|| parts(node).first().copied()).flatten().unwrap_or(node);
        let text = || self.source.text(inner);
        let has_effect = match inner.kind() {
            _ if function.is_none() || is_wrapped && self.is_left_alone(inner, node) => false,
            // What follows the arrow of a Java case may be its value.
            _ if parent.kind() == "switch_rule" => false,
            "raise_statement" => !text().contains("NotImplementedError"),
            "throw_statement" | "delete_statement" | "defer_statement" => true,
            "assignment_statement" => {
                is_in("block statement_list", parent.kind()) && !self.only_adjusts(inner)
            }
            // Without its first binding a name is undefined, which any test notices.
            "assignment" if is_wrapped => inner.child_by_field_name("left").is_some_and(|left| {
                let is_rebound = has_word(&self.source.field(inner, "right"), &self.source.text(left));
                (is_in("attribute subscript", left.kind()) || is_rebound) && !self.only_adjusts(inner)
            }),
            "assignment_expression" => is_wrapped && !self.only_adjusts(inner),
            "call" | "call_expression" => {
                is_wrapped
                    && self.source.field(inner, "function") != "super"
                    && text() != "super().__init__()"
            }
            "unary_expression" => is_wrapped && text().starts_with("delete "),
            "await" | "await_expression" => {
                is_wrapped && !parts(inner).iter().any(|it| self.is_left_alone(*it, inner))
            }
            "method_invocation"
            | "try_expression"
            | "yield"
            | "yield_expression"
            | "augmented_assignment"
            | "augmented_assignment_expression"
            | "compound_assignment_expr" => is_wrapped,
            // The next case runs as well.
            "break_statement" => {
                parent.kind() == "switch_case" && parent.next_named_sibling().is_some_and(is_arm)
            }
            _ => false,
        };
        if has_effect { replace(node, self.source.language.facts().empty_statement) } else { Vec::new() }
    }

    /// Whether an assignment is like `a = a.trim()`, which does nothing once its call is dropped.
    fn only_adjusts(&self, assignment: Node<'s>) -> bool {
        let right = assignment.child_by_field_name("right");
        let value =
            right.and_then(|it| if it.kind() == "expression_list" { it.named_child(0) } else { right });
        let dropped =
            value.and_then(|it| Invocation::of(self.source, it)).map(|it| self.dropped(&it, assignment));
        dropped.into_iter().flatten().any(|(_, to)| to == self.source.field(assignment, "left"))
    }

    /// Takes out an arm, so that its values go to the default one.
    pub(super) fn without_arm(&self, Site { node, parent, .. }: Site<'s>) -> Vec<Rewrite> {
        static DEFAULT: LazyLock<Regex> = crate::pattern!(r"^(default\b|case\s+_\s*:|_\s*=>)");
        let is_default = |arm: &Node<'s>| DEFAULT.is_match(&self.source.text(*arm));
        if !is_arm(node) || is_default(&node) {
            return Vec::new();
        }
        let outcome = |arm: Node<'s>| parts(arm).pop().map(|it| self.source.text(it));
        let default = parts(parent).into_iter().rfind(is_default);
        // A string in its label has a mutant with the same effect.
        let is_by_text = node.named_child(0).into_iter().flat_map(walk).any(is_string);
        let is_needed = !is_by_text && default.is_some_and(|default| outcome(default) != outcome(node));
        let end = node.start_byte() + self.source.bytes[node.byte_range()].trim_ascii_end().len();
        Vec::from_iter(is_needed.then(|| (node.start_byte()..end, String::new())))
    }

    /// Swaps `break` and `continue`.
    pub(super) fn other_jump(&self, Site { node, .. }: Site<'s>) -> Vec<Rewrite> {
        let is_jump =
            is_in("break_statement continue_statement break_expression continue_expression", node.kind());
        if !is_jump || !parts(node).is_empty() {
            return Vec::new();
        }
        let is_switch = |it: &Node<'s>| it.kind().contains("switch") || it.kind() == "select_statement";
        let mut around = ancestors(node).take_while(|it| !is_function(*it));
        let target =
            around.find(|it| is_in(LOOPS, it.kind()) || is_switch(it) || it.kind() == "loop_expression");
        let word = node.child(0).unwrap_or(node);
        if !target.is_some_and(|it| is_in(LOOPS, it.kind())) {
            return Vec::new();
        } else if node.kind().starts_with("continue") {
            return replace(word, "break");
        }
        // A search that has set its flag gives the same answer if it goes on.
        let statement = node.parent().filter(|it| it.kind() == "expression_statement").unwrap_or(node);
        let before = statement.prev_named_sibling().map(|it| self.source.text(it)).unwrap_or_default();
        let is_flag = |value| before.trim_end_matches(';').ends_with(&format!("= {value}"));
        if self.table.booleans.into_iter().any(is_flag) { Vec::new() } else { replace(word, "continue") }
    }
}

pub(super) fn is_arm(node: Node<'_>) -> bool {
    let arms = "match_arm switch_case switch_default expression_case type_case default_case case_clause switch_rule \
        switch_block_statement_group";
    is_in(arms, node.kind())
}

/// The value that a node makes its function return.
fn returned(Site { node, parent, function, .. }: Site<'_>) -> Option<Node<'_>> {
    let body = function?.child_by_field_name("body")?;
    match (node.kind(), function?.kind()) {
        ("return_statement" | "return_expression", _) => parts(node).first().copied(),
        (_, "function_item") if parent == body && !is_statement(node) => {
            parts(body).pop().filter(|last| *last == node)
        }
        (_, "function_item") => is_returned_arm(node, parent, body).then_some(node),
        ("statement_block", _) => None,
        (_, "arrow_function" | "lambda") => Some(node).filter(|it| *it == body),
        _ => None,
    }
}

/// Whether `node` is the value of a Rust match arm whose `match` gives the function's result.
fn is_returned_arm(node: Node<'_>, parent: Node<'_>, body: Node<'_>) -> bool {
    let passes_on = |inner: Node<'_>| {
        inner.parent().is_some_and(|outer| match outer.kind() {
            "match_block" | "else_clause" => true,
            "match_arm" => outer.child_by_field_name("value") == Some(inner),
            "match_expression" | "if_expression" => {
                inner.kind().ends_with("block") || inner.kind() == "else_clause"
            }
            "block" => parts(outer).last() == Some(&inner),
            "expression_statement" => outer.child_count() == 1,
            _ => false,
        })
    };
    parent.kind() == "match_arm"
        && !["match_expression", "block", "return_expression", "macro_invocation"].contains(&node.kind())
        && std::iter::successors(Some(node), Node::parent).take_while(|it| *it != body).all(passes_on)
}
