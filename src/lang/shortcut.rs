//! Places where production code goes straight from a literal to a literal.

use std::ops::Range;

use super::item::Item;
use super::mutation::is_number;
use super::{Node, Ranges, Source, children, covers, line_of, parts, walk};

/// A branch has one case, and a table several.
pub(crate) struct Shortcut {
    pub(crate) line: usize,
    pub(crate) range: Range<usize>,
    /// The literals that are matched, and those that are given back.
    pub(crate) cases: Vec<(Vec<String>, Vec<String>)>,
}

impl Source {
    pub(crate) fn shortcuts(&self) -> Vec<Shortcut> {
        let shortcut = |node: Node<'_>| {
            let cases: Vec<_> = match node.kind() {
                "if_statement" | "if_expression" | "elif_clause" | "ternary_expression" => {
                    let matched = self.matched(node.child_by_field_name("condition")?)?;
                    vec![(matched, self.given(node.child_by_field_name("consequence")?)?)]
                }
                "conditional_expression" => {
                    vec![(self.matched(*parts(node).get(1)?)?, self.given(*parts(node).first()?)?)]
                }
                // A map that is given back is a result with fields, and no table of answers.
                "dictionary" | "object"
                    if node.parent().is_some_and(|it| it.kind() == "return_statement") =>
                {
                    Vec::new()
                }
                _ => parts(node).into_iter().filter(is_entry).filter_map(|it| self.entry(it)).collect(),
            };
            (!cases.is_empty()).then(|| Shortcut { line: line_of(node), range: node.byte_range(), cases })
        };
        let tests = Ranges::new(self.inline_test_code());
        self.nodes_outside(&self.whole(), &tests).filter_map(shortcut).collect()
    }

    /// Whether this defines equality, and says yes to everything.
    pub(crate) fn is_always_equal(&self, item: &Item) -> bool {
        let words = || {
            let mut words = self.words(&item.body, &[]);
            words.retain(|word| !["{", "}", ";", "return"].contains(&word.as_str()));
            words
        };
        ["__eq__", "eq", "equals", "Equal", "Equals", "isEqual", "asymmetricMatch"]
            .contains(&item.name.as_str())
            && item.parameters.is_some()
            && matches!(&words()[..], [only] if only.eq_ignore_ascii_case("true"))
    }

    /// The literals of `a == 1 and b == "x"`, where only names are compared.
    fn matched(&self, condition: Node<'_>) -> Option<Vec<String>> {
        let operator =
            children(condition).into_iter().find(|token| !token.is_named()).map(|token| token.kind());
        match (operator, &parts(condition)[..]) {
            (_, [inner]) if condition.kind() == "parenthesized_expression" => self.matched(*inner),
            (Some("and" | "&&"), [left, right]) => {
                Some([self.matched(*left)?, self.matched(*right)?].concat())
            }
            (Some("==" | "==="), [left, right]) => {
                let is_name = |node| walk(node).all(|it| !it.kind().contains("call"));
                let compared = |name, value| self.plain(value).filter(|_| is_name(name));
                compared(*left, *right).or_else(|| compared(*right, *left))
            }
            // Java's `"x".equals(name)`.
            _ if self.field(condition, "name") == "equals" => {
                Some(self.values(&condition.byte_range())).filter(|it| !it.is_empty())
            }
            _ => None,
        }
    }

    /// The literals of a branch that does nothing but give them back.
    fn given(&self, branch: Node<'_>) -> Option<Vec<String>> {
        let holders = ["block", "statement", "statement_list", "return_expression", "expression_list"];
        match parts(branch)[..] {
            [only] if holders.iter().any(|it| branch.kind().ends_with(it)) => self.given(only),
            _ => self.plain(branch),
        }
    }

    /// The literals of an expression that is made of nothing else.
    fn plain(&self, value: Node<'_>) -> Option<Vec<String>> {
        let wrappers =
            ["Ok", "Some", "String", "from", "into", "to_string", "to_owned", "vec", "Decimal", "nil"];
        let names = self.mentions(&value.byte_range()).names;
        let is_plain = names.iter().all(|name| wrappers.contains(&name.as_str()));
        Some(self.values(&value.byte_range())).filter(|values| is_plain && !values.is_empty())
    }

    /// The literals on both sides of an entry of a map, or of a case of a `match`.
    fn entry(&self, entry: Node<'_>) -> Option<(Vec<String>, Vec<String>)> {
        let sides = parts(entry);
        let (key, value) = (*sides.first()?, *sides.last()?);
        // An entry that is no literal still counts, so that a partly tested table is not blamed.
        let key = self.plain(key).filter(|_| sides.len() > 1)?;
        Some((key, self.given(value).unwrap_or_default()))
    }

    /// Numbers, booleans and the contents of strings, spelled alike whatever their quotes and suffixes.
    pub(crate) fn values(&self, range: &Range<usize>) -> Vec<String> {
        let (mut values, mut last): (Vec<String>, Range<usize>) = (Vec::new(), 0..0);
        for node in self.nodes_in(range, &[]) {
            let text = self.text(node);
            let value = match node.kind() {
                _ if covers(&last, &node.byte_range()) => continue,
                _ if is_number(node) => {
                    let digits = text.replace('_', "");
                    let without_suffix = digits.split(['u', 'i', 'f', 'L']).next().unwrap_or_default();
                    without_suffix.trim_end_matches(".0").to_owned()
                }
                "true" | "false" | "boolean_literal" => text.to_lowercase(),
                kind if kind.contains("string") || kind.starts_with("char") => {
                    format!("\"{}\"", text.trim_matches(['"', '\'', '`']))
                }
                _ => continue,
            };
            values.push(value);
            last = node.byte_range();
        }
        values
    }
}

fn is_entry(node: &Node<'_>) -> bool {
    [
        "pair",
        "keyed_element",
        "match_arm",
        "case_clause",
        "switch_case",
        "expression_case",
        "switch_rule",
        "switch_block_statement_group",
    ]
    .contains(&node.kind())
}
