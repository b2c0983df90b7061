//! Mutants of operators.

use super::literals::is_string;
use super::{Mutator, Rewrite, Site, is_in, replace, statements_of, without_parentheses};
use crate::lang::{Node, ancestors, children, parts};

const BINARY: &str = "binary_expression binary_operator boolean_operator comparison_operator";
const OTHER_OPERATIONS: &str = "augmented_assignment augmented_assignment_expression compound_assignment_expr \
    assignment_expression assignment_statement update_expression inc_statement dec_statement range_expression";
const UNARY: &str = "not_operator unary_expression unary_operator";
pub(super) const LOGICAL: &str = "&& || ?? and or";
pub(super) const ORDERINGS: &str = "< <= > >=";

/// What each operator becomes. An ordering gets its boundary moved, and its opposite.
fn replacements(operator: &str) -> &'static [&'static str] {
    match operator {
        "<" => &["<=", ">="],
        "<=" => &["<", ">"],
        ">" => &[">=", "<="],
        ">=" => &[">", "<"],
        "==" => &["!="],
        "!=" => &["=="],
        "===" => &["!=="],
        "!==" => &["==="],
        "is" => &["is not"],
        "is not" => &["is"],
        "+" => &["-"],
        "-" => &["+"],
        "*" => &["/"],
        "/" | "//" | "%" | "**" => &["*"],
        "+=" => &["-="],
        "-=" => &["+="],
        "*=" => &["/="],
        "/=" | "//=" | "%=" => &["*="],
        "++" => &["--"],
        "--" => &["++"],
        "|=" | "^=" => &["&="],
        "&=" => &["|="],
        "<<=" => &[">>="],
        ">>=" => &["<<="],
        "||=" | "??=" => &["&&="],
        "&&=" => &["||="],
        "<<" => &[">>"],
        ">>" | ">>>" => &["<<"],
        "&" => &["|"],
        "|" | "^" => &["&"],
        "&&" => &["||"],
        "||" | "??" => &["&&"],
        "and" => &["or"],
        "or" => &["and"],
        ".." => &["..="],
        "..=" => &[".."],
        _ => &[],
    }
}

impl<'s> Mutator<'s> {
    /// The operator between two operands; empty for any other node.
    pub(super) fn operator(&self, node: Node<'s>) -> &'s str {
        let token = is_in(BINARY, node.kind()).then(|| children(node).into_iter().find(|it| !it.is_named()));
        token.flatten().map_or("", |token| token.kind())
    }

    pub(super) fn is_comparison(&self, node: Node<'s>) -> bool {
        node.kind() == "comparison_operator" || is_in("< <= > >= == != === !==", self.operator(node))
    }

    /// Drops a `not` or a minus sign.
    pub(super) fn unsigned(&self, Site { node, parent, .. }: Site<'s>) -> Vec<Rewrite> {
        let is_signed = is_in(UNARY, node.kind())
            && parent.kind() != "expression_statement"
            && node.child(0).is_some_and(|sign| is_in("! - not", sign.kind()));
        let operand = is_signed.then(|| parts(node).pop()).flatten().map(|it| self.source.text(it));
        operand.filter(|it| !is_in("0 0.0", it)).map(|it| replace(node, it)).unwrap_or_default()
    }

    pub(super) fn of_operators(&self, site: Site<'s>) -> Vec<Rewrite> {
        let node = site.node;
        if !is_in(BINARY, node.kind()) && !is_in(OTHER_OPERATIONS, node.kind()) {
            return Vec::new();
        }
        let (operands, mut found) = (parts(node), Vec::new());
        let right = operands.last().map(|it| self.source.text(*it)).unwrap_or_default();
        for token in children(node).into_iter().filter(|token| !token.is_named()) {
            let choices = match token.kind() {
                "in" if node.kind() == "comparison_operator" => &["not in"],
                "not in" => &["in"],
                ".." if operands.len() < 2 => &[][..],
                // Joining or formatting text is no arithmetic.
                "+" | "+=" | "%" | "*" if holds_text(node) => &[],
                "*" | "/" | "**" | "*=" | "/=" if is_in("1 1.0", &right) => &[],
                "+" | "-" | "<<" | ">>" | ">>>" | "+=" | "-=" if is_in("0 0.0", &right) => &[],
                operator if is_in(ORDERINGS, operator) && self.is_a_limit(node) => {
                    &replacements(operator)[1..]
                }
                operator => replacements(operator),
            };
            found.extend(choices.iter().filter_map(|to| self.with_operator(site, token, to)));
        }
        found
    }

    /// Puts `to` in the place of `token`, with brackets where the code would otherwise be read differently.
    fn with_operator(
        &self,
        Site { node, parent, .. }: Site<'s>,
        token: Node<'s>,
        to: &str,
    ) -> Option<Rewrite> {
        let plain = Some((token.byte_range(), to.to_owned()));
        let [left, right] = parts(node)[..] else { return plain };
        if is_in(LOGICAL, to) {
            // In a longer chain, the mutants of the operands ask all that this one would.
            return plain
                .filter(|_| ![left, right, parent].iter().any(|it| is_in(LOGICAL, self.operator(*it))));
        }
        let binds_otherwise = is_in("** & | ^", token.kind());
        let is_loose = |it: Node<'s>| binds_otherwise && is_in(BINARY, it.kind());
        // After a type, `<` would open its arguments.
        let mut ends = std::iter::successors(Some(left), |it| children(*it).pop());
        let is_cast = is_in("< <<", to) && ends.any(|it| it.kind() == "type_cast_expression");
        let is_held = is_loose(parent) || binds_otherwise && is_in(UNARY, parent.kind());
        if !is_cast && !is_held && !is_loose(left) && !is_loose(right) {
            return plain;
        }
        let held = |text: &str, is_held: bool| if is_held { format!("({text})") } else { text.to_owned() };
        let [left, right] = [(left, is_cast), (right, false)]
            .map(|(operand, is_cast)| held(&self.source.text(operand), is_cast || is_loose(operand)));
        Some((node.byte_range(), held(&format!("{left} {to} {right}"), is_held)))
    }

    /// Whether a comparison only chooses between its own operands, as in `a > b ? a : b` or `if a > b { a = b }`.
    /// Where they are equal, either will do.
    fn is_a_limit(&self, comparison: Node<'s>) -> bool {
        let bare = |node: Node<'s>| {
            let text = self.source.text(without_parentheses(node));
            text.strip_prefix("return ").unwrap_or(&text).replace([' ', ';'], "")
        };
        let [one, other] = &parts(comparison).into_iter().map(bare).collect::<Vec<_>>()[..] else {
            return false;
        };
        let Some(choice) = ancestors(comparison).find(|it| it.kind() != "parenthesized_expression") else {
            return false;
        };
        let branch = |field| choice.child_by_field_name(field).map(statements_of).unwrap_or_default();
        let (then, otherwise) =
            match (&parts(choice)[..], &branch("consequence")[..], &branch("alternative")[..]) {
                (&[then, _, otherwise], ..) if choice.kind() == "conditional_expression" => {
                    (then, Some(otherwise))
                }
                (_, &[then], &[otherwise]) => (then, Some(otherwise)),
                (_, &[then], []) => {
                    let holder = ancestors(choice).find(|it| it.kind() != "expression_statement");
                    (then, holder.and_then(|it| parts(it).pop()))
                }
                _ => return false,
            };
        let (then, otherwise) = (bare(then), otherwise.map(bare).unwrap_or_default());
        let is_absolute =
            other == "0" && (then == format!("-{otherwise}") || otherwise == format!("-{then}"));
        is_absolute && [&then, &otherwise].contains(&one)
            || [(one, other), (other, one)]
                .iter()
                .any(|&(one, other)| then == *one && otherwise == *other || then == format!("{one}={other}"))
    }
}

fn holds_text(operation: Node<'_>) -> bool {
    let chain = std::iter::successors(Some(operation), |node| {
        node.child_by_field_name("left").filter(|left| left.kind() == operation.kind())
    });
    // Go puts each side of an assignment in a list.
    let members = |it| if Node::kind(&it) == "expression_list" { parts(it) } else { vec![it] };
    chain.flat_map(parts).flat_map(members).any(is_string)
}
