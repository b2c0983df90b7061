//! What is not worth a mutant: a survivor there would be equivalent, or nothing that a test should pin down.

use std::sync::LazyLock;

use heck::ToSnakeCase;
use regex::Regex;

use super::literals::is_number;
use super::table::Invocation;
use super::{Mutator, Site, is_field, is_in, statements_of};
use crate::lang::{Node, Role, ancestors, has_word, parts, walk};

static LOGGING: LazyLock<Regex> = crate::pattern!(
    r"(?x)^(\w+(\.|::))*(_*(?i:\w*logger|_?log|logging|slog|tracing|console)(\(\))?|getLogger\(.*\))(\.|::)
        (?i:log|trace|debug|info|warn|warning|error|exception|critical|fine|severe|print|with|is_?enabled)
      | ^(trace|debug|info|warn|error|dbg|eprintln|debug_assert\w*)!
      | ^(log|debug|warnings\.warn|System\.err\.print\w*)\("
);

/// The names of settings that bear only on time or memory, in snake case.
static TUNING: LazyLock<Regex> = crate::pattern!(
    r"(^|_)(timeout|sleep|delay|poll_interval|(initial|buffer)_capacity|(buf|buffer|chunk|block)_?(size|len))(_(ms|millis|s|secs?|seconds))?$"
);
/// The names of settings whose value is the usual one, or shows only in a warning.
const SETTINGS: &str = "encoding stacklevel class_name display_name";
const HELP: &str = "help short_help usage epilog metavar doc hint";

impl<'s> Mutator<'s> {
    /// Whether nothing in `node` is mutated.
    pub(super) fn is_left_alone(&self, node: Node<'s>, parent: Node<'s>) -> bool {
        let (source, kind) = (self.source, node.kind());
        let words =
            ["comment", "import", "annotation", "decorator", "attribute_item", "token_tree", "macro_def"];
        let kinds =
            "type type_arguments type_parameters type_item use_declaration assert_statement extern_modifier";
        words.iter().any(|word| kind.contains(word))
            || kind.ends_with("_type")
            || is_in(kinds, kind)
            || matches!(source.language.role(source, node, parent), Role::Ignored)
            || self.is_logging(node)
            || self.is_about_the_setting(node, parent)
            || self.is_tuning(node, parent)
            || self.name_given_by(node).is_some_and(|name| {
                let is_special = name.len() > 4 && name.starts_with("__") && name.ends_with("__");
                is_special && !source.field(node, "left").contains('.')
                    || is_in(SETTINGS, &name.to_snake_case())
            })
    }

    /// Whether `node` writes to a log, or only decides whether to.
    fn is_logging(&self, node: Node<'s>) -> bool {
        match node.kind() {
            "call" | "call_expression" | "method_invocation" | "macro_invocation" => {
                LOGGING.is_match(&self.source.text(node))
            }
            "expression_statement" => node.named_child(0).is_some_and(|only| self.is_logging(only)),
            "if_statement" | "if_expression" => {
                let body = node.child_by_field_name("consequence").map(statements_of).unwrap_or_default();
                ["alternative", "initializer"].iter().all(|it| node.child_by_field_name(it).is_none())
                    && !body.is_empty()
                    && body.iter().all(|it| !it.kind().starts_with("if_") && self.is_logging(*it))
            }
            _ => false,
        }
    }

    /// Whether `node` asks how the file is being run, or is only there for a script or a type checker.
    fn is_about_the_setting(&self, node: Node<'s>, parent: Node<'s>) -> bool {
        static UNTESTED: LazyLock<Regex> = crate::pattern!(
            r"^\(?(__name__\s*==|require\.main\b|import\.meta\.main\b|(\w+\.)?TYPE_CHECKING$)"
        );
        if parent.kind() != "if_statement" || is_field(node, parent, "alternative") {
            return false;
        }
        let condition = self.source.field(parent, "condition");
        UNTESTED.is_match(&condition)
            || is_field(node, parent, "condition") && condition.contains("version_info")
    }

    fn is_tuning(&self, node: Node<'s>, parent: Node<'s>) -> bool {
        let is_fixed = || {
            let is_variable = |it: Node<'s>| it.kind() == "identifier" && it.parent() != Some(node);
            let is_unit = |it: Node<'s>| {
                let name = self.source.text(it).to_snake_case();
                is_in("time duration timedelta seconds", &name)
                    || name.starts_with("from_")
                    || TUNING.is_match(&name)
            };
            walk(node).any(is_number) && walk(node).all(|it| !is_variable(it) || is_unit(it))
        };
        let is_last_tuning = |call: Invocation<'s>| {
            let is_unsized = call.is("make/2") && call.arguments[0].kind() != "slice_type";
            call.arguments.last() == Some(&node) && (call.is_in(self.table.tuned_by_last) || is_unsized)
        };
        Invocation::of(self.source, node).is_some_and(|call| call.is_in(self.table.tuning))
            || Invocation::around(self.source, parent).is_some_and(is_last_tuning)
            || parent.kind() == "array_expression" && is_field(node, parent, "length")
            || self.name_given_by(node).is_some_and(|name| {
                TUNING.is_match(&name.to_snake_case()) && (node.kind() == "keyword_argument" || is_fixed())
            })
    }

    /// The last name of what `node` gives a value: a variable, a field, a key or a parameter.
    fn name_given_by(&self, node: Node<'s>) -> Option<String> {
        let kinds = "assignment augmented_assignment assignment_expression assignment_statement variable_declarator \
            short_var_declaration const_spec var_spec const_item static_item let_declaration keyword_argument pair \
            keyed_element field_initializer default_parameter typed_default_parameter assignment_pattern \
            object_assignment_pattern field_definition public_field_definition jsx_attribute";
        let name = self.source.text(is_in(kinds, node.kind()).then(|| node.named_child(0))??);
        Some(name.rsplit('.').next()?.trim_matches(['"', '\'']).to_owned())
    }

    /// Whether the text inside `node` is the wording of an error or of help.
    pub(super) fn holds_wording(&self, node: Node<'s>) -> bool {
        let source = self.source;
        let is_error = |name: &str| ["Error", "Exception", "Warning"].iter().any(|it| name.ends_with(it));
        if let Some(call) = Invocation::of(source, node) {
            return is_error(&call.name) || call.is_in(self.table.wording);
        }
        match node.kind() {
            "raise_statement" | "throw_statement" => true,
            "class_definition" | "class_declaration" | "method_declaration" => {
                is_error(&source.field(node, "name"))
            }
            "impl_item" => is_error(&source.field(node, "type")),
            _ => self.name_given_by(node).is_some_and(|name| {
                let is_raised = || {
                    let next = node.parent().and_then(|statement| statement.next_named_sibling());
                    let next = next.or_else(|| node.next_named_sibling());
                    next.is_some_and(|it| {
                        is_in("raise_statement throw_statement", it.kind())
                            && has_word(&source.text(it), &name)
                    })
                };
                is_in(HELP, &name.to_snake_case()) || is_raised()
            }),
        }
    }

    pub(super) fn is_dull_number(&self, Site { node, parent, function, .. }: Site<'s>) -> bool {
        let is_comparing = |function: Node<'s>| {
            let call = function.parent().and_then(|it| Invocation::around(self.source, it));
            call.is_some_and(|call| call.is_in(".sort .toSorted .SortFunc"))
                || self.source.field(function, "name").to_lowercase().starts_with("compare")
        };
        let is_result = is_in("return_statement ternary_expression expression_list", parent.kind());
        // Where -1 is a sign or a marker, so is -2. Its other mutant is 1.
        let is_negative = parent.kind().starts_with("unary") && self.source.text(parent).starts_with('-');
        parent.kind() == "field_expression" && is_field(node, parent, "field")
            || self.source.text(node) == "1"
                && (is_negative || is_result && function.is_some_and(is_comparing))
    }

    /// Whether a string is wording, or a name or a key without which the code would only crash.
    pub(super) fn is_dull_string(&self, Site { node, parent, is_wording, .. }: Site<'s>) -> bool {
        static CODE: LazyLock<Regex> = crate::pattern!(r#"^["'][A-Z][A-Z0-9_]{2,}["']$"#);
        let is = |field| is_field(node, parent, field);
        let is_name = match parent.kind() {
            "subscript" | "subscript_expression" | "index_expression" => parent.named_child(0) != Some(node),
            "pair" | "pair_pattern" | "dict_pattern" => is("key"),
            "literal_element" => parent.parent().is_some_and(|outer| is_field(parent, outer, "key")),
            "export_statement" => is("source"),
            // These are a tagged template, a directive, a piece of a longer string, and names in quotes.
            "call_expression"
            | "expression_statement"
            | "concatenated_string"
            | "enum_assignment"
            | "enum_body"
            | "method_definition"
            | "export_specifier" => true,
            "binary_operator" => is("left") && self.operator(parent) == "%",
            "binary_expression" => {
                is("left") && self.operator(parent) == "in"
                    || parts(parent).iter().any(|it| self.source.field(*it, "operator") == "typeof")
            }
            _ => ancestors(node).take(3).find_map(|it| Invocation::around(self.source, it)).is_some_and(
                |call| {
                    call.is_in(self.table.naming)
                        && (call.list == parent || parent.kind() == "keyword_argument")
                        || call.is_in(self.table.keyed) && call.arguments.first() == Some(&node)
                },
            ),
        };
        is_name || is_wording && !CODE.is_match(&self.source.text(node))
    }
}
