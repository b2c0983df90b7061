//! The usual names of the constructs in Ruby's grammar.

use crate::lang::node::{Raw, Vocabulary};

pub(super) const VOCABULARY: Vocabulary = Vocabulary { kind, field };

fn kind(node: Raw<'_>, bytes: &[u8]) -> Option<&'static str> {
    let text = |field: &str| node.child_by_field_name(field).map(|it| &bytes[it.byte_range()]);
    let is_in = |kinds: &[&str]| node.parent().is_some_and(|it| kinds.contains(&it.kind()));
    Some(match node.kind() {
        // A keyword is spelled like the construct that it starts.
        _ if !node.is_named() => return None,
        "method" | "singleton_method" => "method_declaration",
        "class" | "module" | "singleton_class" => "class_declaration",
        "block" | "do_block" => "closure",
        "lambda" => "lambda_with_closure",
        "block_body" => "statement_block",
        "body_statement" if is_in(&["do_block"]) => "statement_block",
        "body_statement" | "then" | "else" | "do" | "begin" | "ensure" => "block",
        "if" | "elsif" | "if_modifier" => "if_statement",
        "unless" | "unless_modifier" => "unless_statement",
        "while" | "until" | "while_modifier" | "until_modifier" => "while_statement",
        "for" => "for_statement",
        "when" => "case_clause",
        "rescue" => "catch_clause",
        "return" => "return_statement",
        "conditional" => "ternary_expression",
        "parenthesized_statements" => "parenthesized_expression",
        // These two are seldom arithmetic or equality.
        "binary" if matches!(text("operator"), Some(b"<<" | b"===")) => "operator_call",
        "binary" => "binary_expression",
        "unary" => "unary_expression",
        "assignment" => "assignment_expression",
        "operator_assignment" => "augmented_assignment_expression",
        "element_reference" => "subscript",
        "call" => match (text("receiver"), text("method")) {
            (None, Some(b"raise" | b"fail")) => "raise_statement",
            (None, Some(b"require" | b"require_relative" | b"autoload")) => "import_call",
            _ => "method_invocation",
        },
        "argument_list" if is_in(&["return", "next", "break"]) => "expression_list",
        "pair" if is_in(&["argument_list"]) => "keyword_argument",
        "splat_argument" | "hash_splat_argument" | "block_argument" => "list_splat",
        "block_parameter" => "optional_parameter",
        "keyword_parameter" if text("value").is_some() => "optional_parameter",
        "constant" => "type_identifier",
        "instance_variable" | "class_variable" => "field_identifier",
        "nil" => "null",
        "hash" => "dictionary",
        "simple_symbol" => "symbol_literal",
        "string" if bytes.get(node.start_byte()) == Some(&b'%') => "percent_string",
        "chained_string" => "concatenated_string",
        "heredoc_body" => "heredoc_string",
        "heredoc_content" => "string_content",
        _ => return None,
    })
}

fn field<'f>(kind: &str, usual: &'f str) -> &'f str {
    match (kind, usual) {
        ("call", "name") => "method",
        ("call", "object") => "receiver",
        ("pair", "name") => "key",
        ("if_modifier" | "unless_modifier", "consequence") => "body",
        // Only what has members or can be called has a body.
        (
            "if_modifier" | "unless_modifier" | "while_modifier" | "until_modifier" | "rescue_modifier",
            "body",
        ) => "",
        _ => usual,
    }
}
