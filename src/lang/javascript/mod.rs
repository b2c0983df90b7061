//! JavaScript and TypeScript.

mod neutral;
mod outline;

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::graft::{Content, Slot};
use super::outline::Outline;
use super::{
    Edit, Neutral, Role, Source, Syntax, Test, ancestors, children, is_trailing_comma, parts, platform, walk,
};
use crate::lang::ANY_TEXT;

pub(super) struct JavaScript;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Declares {
    Group,
    Test,
}

impl Syntax for JavaScript {
    fn grammar(&self, path: &Path) -> tree_sitter::Language {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("tsx") => tree_sitter_typescript::LANGUAGE_TSX.into(),
            Some("ts" | "mts" | "cts") => tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
            _ => tree_sitter_javascript::LANGUAGE.into(),
        }
    }

    fn role(&self, source: &Source, node: Node<'_>, parent: Node<'_>) -> Role {
        match (node.kind(), parent.kind()) {
            ("comment", _) => Role::Ignored,
            (";" | "empty_statement", holder) if holder != "for_statement" => Role::Ignored,
            (",", _) if is_trailing_comma(node) => Role::Ignored,
            ("string", _) => {
                let inside = node.start_byte() + 1..node.end_byte().max(node.start_byte() + 2) - 1;
                Role::Text(source.literal(inside))
            }
            ("property_identifier", "pair") => Role::Text(source.literal(node.byte_range())),
            ("string_fragment", _) => Role::Text(source.literal(node.byte_range())),
            ("jsx_text", _) => jsx_text(&source.text(node)),
            // `(a?.b).c` throws where `a?.b.c` does not.
            ("parenthesized_expression", "member_expression") if source.text(node).contains("?.") => {
                Role::Code
            }
            ("parenthesized_expression" | "formal_parameters", _) => Role::Wrapper,
            ("(" | ")", "parenthesized_expression" | "formal_parameters") => Role::Ignored,
            _ => type_role(source, node, parent),
        }
    }

    fn tests(&self, source: &Source) -> Vec<Test> {
        let test = |call: Node<'_>| {
            let (Declares::Test, title) = declaration(source, call)? else { return None };
            let mut names = vec![title];
            for outer in ancestors(call) {
                match declaration(source, outer) {
                    // A subtest is part of the test around it.
                    Some((Declares::Test, _)) => return None,
                    Some((Declares::Group, title)) => names.insert(0, title),
                    None => {}
                }
            }
            let statement = call.parent().filter(|outer| outer.kind() == "expression_statement");
            Some(source.test(names, statement.unwrap_or(call).byte_range(), call))
        };
        walk(source.root()).filter_map(test).collect()
    }

    /// Vitest's in-source tests.
    fn slots(&self, source: &Source) -> Vec<Slot> {
        let end = source.bytes.len()..source.bytes.len();
        let blocks = parts(source.root()).into_iter().filter(|node| {
            node.kind() == "if_statement" && source.field(*node, "condition") == "(import.meta.vitest)"
        });
        let slot = |node: Node<'_>| Slot {
            key: "vitest".to_owned(),
            range: node.byte_range(),
            content: Content::TestCode { block: String::new() },
        };
        let file = Slot { key: String::new(), range: end, content: Content::BlockEnd };
        blocks.map(slot).chain([file]).collect()
    }

    fn outline(&self, source: &Source, outline: &mut Outline<'_>) {
        outline::outline(source, outline);
    }

    fn could_resolve(&self, _source: &Source, name: &str) -> bool {
        outline::could_resolve(name)
    }

    fn neutralise(&self, source: &Source, function: Node<'_>, neutral: Neutral) -> Option<Edit> {
        neutral::neutralise(source, function, neutral)
    }

    fn neutral_result(&self, _source: &Source, _function: Node<'_>) -> Option<String> {
        Some("undefined".to_owned())
    }

    fn other_platforms(&self, source: &Source) -> Vec<Range<usize>> {
        platform::other_branches(source)
    }
}

/// JSX drops the white space that touches a line break.
fn jsx_text(text: &str) -> Role {
    static BREAK: LazyLock<Regex> = crate::pattern!(r"\s*\n\s*");
    let lines: Vec<&str> = BREAK.split(text).filter(|line| !line.is_empty()).collect();
    if lines.is_empty() { Role::Ignored } else { Role::Text(lines.join(" ")) }
}

/// What TypeScript's compiler erases.
fn type_role(source: &Source, node: Node<'_>, parent: Node<'_>) -> Role {
    let is_declaration = |kind: &str| {
        matches!(
            kind,
            "interface_declaration" | "type_alias_declaration" | "ambient_declaration" | "function_signature"
        )
    };
    let only_types = |node: Node<'_>| {
        children(node).iter().any(|part| part.kind() == "type" || is_declaration(part.kind()))
    };
    match (node.kind(), parent.kind()) {
        (kind, _) if is_declaration(kind) => Role::Ignored,
        (
            "type_annotation"
            | "type_arguments"
            | "type_parameters"
            | "type_predicate_annotation"
            | "asserts_annotation"
            | "implements_clause"
            | "method_signature"
            | "abstract_method_signature"
            | "index_signature"
            | "override_modifier",
            _,
        )
        | ("?" | "!", "optional_parameter" | "public_field_definition" | "non_null_expression")
        | ("accessibility_modifier" | "readonly", "public_field_definition" | "method_definition") => {
            Role::Ignored
        }
        ("import_statement" | "export_statement" | "import_specifier" | "export_specifier", _)
            if only_types(node) =>
        {
            Role::Ignored
        }
        (",", "named_imports" | "export_clause") => Role::Ignored,
        (
            "required_parameter"
            | "optional_parameter"
            | "as_expression"
            | "satisfies_expression"
            | "non_null_expression"
            | "type_assertion"
            | "class_heritage",
            _,
        ) => Role::Wrapper,
        (_, "as_expression" | "satisfies_expression") if node.start_byte() > parent.start_byte() => {
            Role::Ignored
        }
        ("hash_bang_line", _) => Role::Text(source.text(node).trim_end().to_owned()),
        _ => Role::Code,
    }
}

/// What a call such as `describe.each(rows)("adds %i", …)` declares, and its title.
fn declaration(source: &Source, call: Node<'_>) -> Option<(Declares, String)> {
    static PLACEHOLDER: LazyLock<Regex> = crate::pattern!(r"%[a-zA-Z#$]|\$[\w.#]+");
    if call.kind() != "call_expression" {
        return None;
    }
    let arguments = parts(call.child_by_field_name("arguments").filter(|it| it.kind() == "arguments")?);
    let mut callee = call.child_by_field_name("function")?;
    let mut modifiers = Vec::new();
    while callee.kind() != "identifier" {
        modifiers.push(source.field(callee, "property"));
        callee = callee.child_by_field_name("object").or(callee.child_by_field_name("function"))?;
    }
    let has = |names: &[&str]| modifiers.iter().any(|modifier| names.contains(&modifier.as_ref()));
    let is_curried = call.parent().is_some_and(|outer| outer.child_by_field_name("function") == Some(call));
    let not_tests =
        ["extend", "use", "step", "before", "after", "beforeEach", "afterEach", "beforeAll", "afterAll"];
    let declares = match source.text(callee).as_ref() {
        _ if is_curried || has(&not_tests) => return None,
        "describe" | "xdescribe" | "fdescribe" | "suite" | "context" | "xcontext" => Declares::Group,
        "test" | "it" if has(&["describe"]) => Declares::Group,
        "test" | "it" | "xit" | "fit" | "xtest" | "specify" => Declares::Test,
        // `const whenSupported = supported ? it : it.skip`
        alias
            if arguments.len() == 2
                && arguments[0].kind().contains("string")
                && is_alias_of_test(source, alias) =>
        {
            Declares::Test
        }
        _ => return None,
    };
    let title = title(source, *arguments.first()?);
    let any = ANY_TEXT.to_string();
    Some((declares, if has(&["each", "for"]) { PLACEHOLDER.replace_all(&title, any).into() } else { title }))
}

fn is_alias_of_test(source: &Source, name: &str) -> bool {
    use bstr::ByteSlice;
    static ALIAS: LazyLock<Regex> = crate::pattern!(r"^ = [^;=]*\?\s*(it|test)(\.skip)?\s*:\s*(it|test)\b");
    let rest = |at: usize| source.text_at(&(at + name.len()..source.bytes.len().min(at + 300)));
    // Few files have such a choice, and the others need not be searched for each call.
    let has_choice = || {
        let mut choices = source.bytes.split(|&byte| byte == b'?').skip(1).map(|rest| rest.trim_start());
        choices.any(|rest| rest.starts_with(b"it") || rest.starts_with(b"test"))
    };
    name.len() < 100
        && *source.memo.may_alias_tests.get_or_init(has_choice)
        && source.bytes.find_iter(&format!("{name} = ")).take(3).any(|at| ALIAS.is_match(&rest(at)))
}

fn title(source: &Source, node: Node<'_>) -> String {
    if !matches!(node.kind(), "string" | "template_string") {
        return ANY_TEXT.to_string();
    }
    let piece = |piece: Node<'_>| match (piece.kind(), source.text(piece)) {
        ("string_fragment", text) => text.into_owned(),
        (_, text) if ["\\'", "\\\"", "\\\\", "\\`"].contains(&text.as_ref()) => text[1..].to_owned(),
        _ => ANY_TEXT.to_string(),
    };
    parts(node).into_iter().map(piece).collect()
}
