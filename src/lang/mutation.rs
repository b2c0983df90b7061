//! Small changes to what code does, each of which a test should notice.

use std::ops::{Range, RangeInclusive};
use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::item::is_function;
use super::node::is_statement;
use super::{Ranges, Role, Source, ancestors, children, line_of, parts};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Mutation {
    pub(crate) range: Range<usize>,
    pub(crate) line: usize,
    pub(crate) to: String,
    /// It runs when a function is called, and not when its file is loaded.
    pub(crate) in_function: bool,
}

static LOGGING: LazyLock<Regex> = crate::pattern!(
    r"(?x)^(\w+(\.|::))*(_*(?i:\w*logger|_?log|logging|slog|tracing|console)(\(\))?|getLogger\(.*\))(\.|::)
        (?i:log|trace|debug|info|warn|warning|error|exception|critical|fine|severe|print|with|is_?enabled)
      | ^(trace|debug|info|warn|error|dbg|eprintln|debug_assert\w*)!
      | ^(log|debug|warnings\.warn|System\.err\.print\w*)\("
);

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
        "<<" => &[">>"],
        ">>" => &["<<"],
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

impl Source {
    /// The mutations that start on `lines`, in source order.
    pub(crate) fn mutations(&self, lines: &[RangeInclusive<usize>]) -> Vec<Mutation> {
        self.briefly(|source| source.mutations_on(lines))
    }

    fn mutations_on(&self, lines: &[RangeInclusive<usize>]) -> Vec<Mutation> {
        let lines = Ranges::new(lines.iter().map(|lines| *lines.start()..lines.end() + 1));
        let is_wanted = |first: usize, last: usize| {
            lines.cover(&(first..first + 1)) || lines.starting_in(&(first..last + 1)).next().is_some()
        };
        let language = self.language;
        let left_out = Ranges::new(self.inline_test_code());
        let (mut found, mut pending) = (Vec::new(), vec![(self.root(), self.root(), None)]);
        while let Some((node, parent, function)) = pending.pop() {
            let (first, last) = (line_of(node), node.end_position().row + 1);
            if !is_wanted(first, last)
                || left_out.cover(&node.byte_range())
                || matches!(language.role(self, node, parent), Role::Ignored)
                || self.is_never_mutated(node)
            {
                continue;
            }
            let mut edits = self.of_expression(node);
            edits.extend(self.negated_condition(node));
            edits.extend(function.and_then(|function| self.other_result(node, parent, function)));
            edits.extend(function.and_then(|_| self.deletion(node)));
            for (target, to) in edits {
                let (range, line) = (target.byte_range(), line_of(target));
                if is_wanted(line, line) && self.text(target) != to {
                    found.push(Mutation { range, line, to, in_function: function.is_some() });
                }
            }
            let function = if is_function(node) { Some(node) } else { function };
            pending.extend(parts(node).into_iter().map(|part| (part, node, function)));
        }
        found.sort_by(|a, b| (a.range.start, a.range.end, &a.to).cmp(&(b.range.start, b.range.end, &b.to)));
        found.dedup();
        found
    }

    fn is_never_mutated(&self, node: Node<'_>) -> bool {
        let kind = node.kind();
        let is_call = ["call", "call_expression", "method_invocation", "macro_invocation"].contains(&kind);
        [
            "string",
            "comment",
            "import",
            "annotation",
            "decorator",
            "attribute_item",
            "token_tree",
            "macro_def",
        ]
        .iter()
        .any(|word| kind.contains(word))
            || kind.ends_with("_type")
            || [
                "type",
                "type_arguments",
                "type_parameters",
                "type_item",
                "use_declaration",
                "assert_statement",
            ]
            .contains(&kind)
            || kind == "if_statement"
                && ["__name__", "require.main"].iter().any(|it| self.field(node, "condition").contains(it))
            || is_call && LOGGING.is_match(&self.text(node))
    }

    fn of_expression<'t>(&self, node: Node<'t>) -> Vec<(Node<'t>, String)> {
        let text = self.text(node);
        let swapped = |to: &str| vec![(node, to.to_owned())];
        match node.kind() {
            "binary_expression"
            | "binary_operator"
            | "boolean_operator"
            | "comparison_operator"
            | "augmented_assignment"
            | "augmented_assignment_expression"
            | "compound_assignment_expr"
            | "assignment_expression"
            | "assignment_statement"
            | "update_expression"
            | "inc_statement"
            | "dec_statement"
            | "range_expression" => {
                let operands = parts(node);
                // Joining or formatting text is no arithmetic.
                let is_text = |token: &str| ["+", "+=", "%", "*"].contains(&token) && self.holds_text(node);
                let tokens =
                    children(node).into_iter().filter(|token| !token.is_named() && !is_text(token.kind()));
                let to = |token: Node<'t>| {
                    let choices = match token.kind() {
                        "in" if node.kind() == "comparison_operator" => &["not in"],
                        "not in" => &["in"],
                        ".." if operands.len() < 2 => &[][..],
                        operator => replacements(operator),
                    };
                    choices.iter().map(move |to| (token, (*to).to_owned()))
                };
                tokens.flat_map(to).collect()
            }
            "not_operator" | "unary_expression" | "unary_operator"
                if text.starts_with(['!', '-']) || text.starts_with("not") =>
            {
                parts(node).last().map(|operand| swapped(&self.text(*operand))).unwrap_or_default()
            }
            "true" | "false" | "boolean_literal" => swapped(match &*text {
                "true" => "false",
                "false" => "true",
                "True" => "False",
                _ => "True",
            }),
            _ if is_number(node) && node.parent().is_none_or(|outer| outer.kind() != "field_expression") => {
                next_number(&text).map(|next| swapped(&next)).unwrap_or_default()
            }
            _ => Vec::new(),
        }
    }

    fn holds_text(&self, operation: Node<'_>) -> bool {
        let chain = std::iter::successors(Some(operation), |node| {
            node.child_by_field_name("left").filter(|left| left.kind() == operation.kind())
        });
        chain.flat_map(parts).any(|operand| operand.kind().contains("string"))
    }

    /// Negates the condition of `node`. A comparison or a `not` has its opposite among its own mutations already.
    fn negated_condition<'t>(&self, node: Node<'t>) -> Option<(Node<'t>, String)> {
        let mut condition = match node.kind() {
            "conditional_expression" => parts(node).get(1).copied(),
            "if_clause" => node.named_child(0),
            kind if kind.contains("switch") => None,
            kind if kind.starts_with("for") && !self.language.facts().can_negate_for => None,
            _ => node.child_by_field_name("condition"),
        }?;
        while condition.kind() == "parenthesized_expression" {
            condition = *parts(condition).first()?;
        }
        let (text, operator) = (self.text(condition), self.field(condition, "operator"));
        let is_covered = matches!(
            condition.kind(),
            "comparison_operator" | "not_operator" | "unary_expression" | "true" | "boolean_literal"
        ) || operator.contains('=')
            || operator == "<"
            || operator == ">";
        let not = self.language.facts().negation;
        (!is_covered && !condition.kind().starts_with("let_")).then(|| (condition, format!("{not}({text})")))
    }

    /// Replaces the value that `node` returns with a neutral one.
    fn other_result<'t>(
        &self,
        node: Node<'t>,
        parent: Node<'t>,
        function: Node<'t>,
    ) -> Option<(Node<'t>, String)> {
        let body = function.child_by_field_name("body")?;
        let value = match node.kind() {
            "return_statement" | "return_expression" => *parts(node).first()?,
            _ if function.kind() == "function_item" && parent == body && !is_statement(node) => {
                parts(body).last().copied().filter(|last| *last == node)?
            }
            _ if function.kind() == "function_item" && is_returned_arm(node, parent, body) => node,
            _ if function.kind() == "arrow_function" && node == body && node.kind() != "statement_block" => {
                node
            }
            _ => return None,
        };
        // A literal has a mutation of its own, and a string has none.
        let only = match parts(value)[..] {
            [only] if value.kind() == "expression_list" => only,
            _ => value,
        };
        let is_literal =
            is_number(only) || ["true", "false", "boolean_literal", "null"].contains(&only.kind());
        let to = self.language.neutral_result(self, function)?;
        let is_spared = is_literal || only.kind().contains("string") || self.is_never_mutated(only);
        (!is_spared && !self.is_already(value, &to, function)).then_some((value, to))
    }

    /// Whether `value` is the `neutral` result in other words, which no test could tell apart.
    fn is_already(&self, value: Node<'_>, neutral: &str, function: Node<'_>) -> bool {
        static EMPTY: LazyLock<Regex> = crate::pattern!(
            r#"(?x)(\w*::)+((new|default)\(\) | from\(""\) | ZERO) | vec!\[\] | &\[\] | ""(\.\w+\(\))?
              | \*new\([^,]*\) | [\w.]+\{\} | \bnil\b"#
        );
        static FILLER: LazyLock<Regex> = crate::pattern!(r"(\w*::)+|[\s(){}]");
        let block = ancestors(function).find(|outer| outer.kind() == "impl_item");
        let own_type = block.map(|block| self.field(block, "type")).unwrap_or_default();
        // A struct's fields may come in any order.
        let pieces = |text: &str| {
            let text = EMPTY.replace_all(text, "0").replace("Self", own_type.split('<').next().unwrap_or(""));
            let pieces = text.split([',', '{']).map(|piece| FILLER.replace_all(piece, "").into_owned());
            let mut pieces: Vec<String> = pieces.filter(|piece| !piece.is_empty()).collect();
            pieces.sort();
            pieces
        };
        self.language.facts().has_zero_values
            && [pieces("0"), pieces(neutral)].contains(&pieces(&self.text(value)))
    }

    /// Deletes a statement that is there for its effect.
    fn deletion<'t>(&self, node: Node<'t>) -> Option<(Node<'t>, String)> {
        let inner = if node.kind() == "expression_statement" { *parts(node).first()? } else { node };
        let has_effect = match inner.kind() {
            _ if self.is_never_mutated(inner) || self.field(inner, "function") == "super" => false,
            "raise_statement" | "throw_statement" | "delete_statement" | "defer_statement" => true,
            "assignment_statement" => {
                node.parent().is_some_and(|outer| ["block", "statement_list"].contains(&outer.kind()))
            }
            // Without its first binding a name is undefined, which any test notices.
            "assignment" => inner
                .child_by_field_name("left")
                .is_some_and(|it| ["attribute", "subscript"].contains(&it.kind())),
            "call"
            | "call_expression"
            | "method_invocation"
            | "await"
            | "await_expression"
            | "try_expression"
            | "assignment_expression"
            | "augmented_assignment"
            | "augmented_assignment_expression"
            | "compound_assignment_expr" => inner != node,
            _ => false,
        };
        has_effect.then(|| (node, self.language.facts().empty_statement.to_owned()))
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

pub(super) fn is_number(node: Node<'_>) -> bool {
    let kind = node.kind();
    ["integer", "float", "number", "int_literal"].contains(&kind)
        || ["integer_literal", "float_literal", "floating_point_literal"].iter().any(|it| kind.ends_with(it))
}

/// One more, with the same base and suffix.
fn next_number(text: &str) -> Option<String> {
    static NUMBER: LazyLock<Regex> = crate::pattern!(
        r"^(?:(0[xX])([0-9a-fA-F_]+)|(0[bB])([01_]+)|(0[oO]?)([0-7_]+)|()([0-9_]*[0-9]|))(.*)$"
    );
    let found = NUMBER.captures(text)?;
    let group = [1, 3, 5, 7].into_iter().find(|group| found.get(*group).is_some())?;
    let (prefix, digits, rest) = (&found[group], found[group + 1].replace('_', ""), &found[9]);
    let radix = [16, 2, 8, 10][group / 2];
    let next = u128::from_str_radix(&format!("0{digits}"), radix).ok()?.checked_add(1)?;
    Some(match radix {
        16 => format!("{prefix}{next:x}{rest}"),
        2 => format!("{prefix}{next:b}{rest}"),
        8 => format!("{prefix}{next:o}{rest}"),
        _ => format!("{next}{rest}"),
    })
}
