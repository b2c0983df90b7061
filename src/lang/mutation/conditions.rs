//! Mutants of conditions: one is negated or made constant, or loses an operand.

use super::literals::is_literal;
use super::operators::{LOGICAL, ORDERINGS};
use super::{Mutator, Rewrite, Site, is_field, is_in, replace, statements_of, without_parentheses};
use crate::lang::{Node, parts, walk, words_in};

impl<'s> Mutator<'s> {
    pub(super) fn of_condition(&self, Site { node, .. }: Site<'s>) -> Vec<Rewrite> {
        let facts = self.source.language.facts();
        let condition = match node.kind() {
            "conditional_expression" => parts(node).get(1).copied(),
            "if_clause" => node.named_child(0),
            kind if kind.contains("switch") => None,
            kind if kind.starts_with("for") && !facts.can_negate_for => None,
            _ => node.child_by_field_name("condition"),
        };
        let condition = condition.filter(|it| !self.is_left_alone(*it, node)).map(without_parentheses);
        let Some(condition) = condition.filter(|it| !it.kind().starts_with("let_") && !is_literal(*it))
        else {
            return Vec::new();
        };
        let constants = if binds_a_name(condition) { &[] } else { self.constants(node, condition) };
        let mut texts =
            Vec::from_iter(constants.iter().map(|it| self.table.booleans[usize::from(*it)].to_owned()));
        // A comparison or a `not` has its opposite among its own mutants, and a chain has those of its operands.
        let is_covered = self.is_comparison(condition)
            || is_in(LOGICAL, self.operator(condition))
            || is_in("not_operator unary_expression", condition.kind())
                && !self.source.text(condition).starts_with('*');
        if !is_covered && constants.len() < 2 {
            texts.push(format!("{}({})", facts.negation, self.source.text(condition)));
        }
        texts.into_iter().map(|to| (condition.byte_range(), to)).collect()
    }

    /// The values that `condition` could always have, if the tests take only one way through `node`. A way that has
    /// statements of its own needs none, since their mutants show it.
    fn constants(&self, node: Node<'s>, condition: Node<'s>) -> &'static [bool] {
        let operator = self.operator(condition);
        let is_asked_already = is_in(ORDERINGS, operator) || is_in(LOGICAL, operator);
        let body = match node.kind() {
            "conditional_expression" | "ternary_expression" | "if_clause" | "match_pattern"
                if !is_asked_already =>
            {
                return &[false, true];
            }
            "if_statement" | "if_expression" if node.child_by_field_name("alternative").is_none() => {
                node.child_by_field_name("consequence").map(statements_of).unwrap_or_default()
            }
            _ => return &[],
        };
        let last = body.last().map(|it| self.source.text(*it)).unwrap_or_default();
        match words_in(&last).next() {
            // Passing an error on is routine, and what is returned has a mutant.
            _ if self.source.text(condition) == "err != nil" => &[],
            Some("raise" | "throw") => &[],
            Some("return" | "continue" | "break" | "panic" | "bail") if !is_in("|| or", operator) => &[false],
            _ if is_asked_already => &[],
            _ => &[true],
        }
    }

    /// Gives an operand of `and` or `or` the value that leaves the answer to the other.
    pub(super) fn of_operand(&self, Site { node, parent, is_wording, .. }: Site<'s>) -> Vec<Rewrite> {
        let (operator, [no, yes]) = (self.operator(parent), self.table.booleans);
        let fallback =
            parent.child_by_field_name("right").filter(|it| is_literal(*it) || self.is_collection(*it));
        let to = match operator {
            // The operator's own mutant leaves out what stands before a fixed fallback.
            "||" | "or" if fallback.is_some_and(|it| it != node) => return Vec::new(),
            "||" | "or" if fallback.is_some() => self.table.nothing,
            "&&" | "and" => yes,
            "||" | "or" => no,
            "??" if is_field(node, parent, "right") => self.table.nothing,
            _ => return Vec::new(),
        };
        let is_chain = is_in(LOGICAL, self.operator(without_parentheses(node)));
        let is_spared = is_chain || is_wording || is_literal(node) || binds_a_name(node);
        if is_spared { Vec::new() } else { replace(node, to) }
    }
}

/// Whether later code may need a name that `condition` binds, and would only crash without it.
fn binds_a_name(condition: Node<'_>) -> bool {
    walk(condition).any(|it| {
        is_in("named_expression assignment_expression", it.kind())
            || it.kind() == "instanceof_expression" && it.child_by_field_name("name").is_some()
    })
}
