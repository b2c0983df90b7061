//! Java, with JUnit's and TestNG's annotations.

use std::path::Path;

use tree_sitter::Node;

use super::outline::Outline;
use super::{Role, Source, Syntax, Test, ancestors, is_trailing_comma, parts, walk};

pub(super) struct Java;

const TEST_ANNOTATIONS: [&str; 5] =
    ["Test", "ParameterizedTest", "RepeatedTest", "TestFactory", "TestTemplate"];

impl Syntax for Java {
    fn grammar(&self, _path: &Path) -> tree_sitter::Language {
        tree_sitter_java::LANGUAGE.into()
    }

    fn role(&self, source: &Source, node: Node<'_>, parent: Node<'_>) -> Role {
        match node.kind() {
            "line_comment" | "block_comment" => Role::Ignored,
            "annotation" | "marker_annotation"
                if matches!(annotation(source, node).as_str(), "Override" | "SuppressWarnings") =>
            {
                Role::Ignored
            }
            "string_literal" => Role::Text(source.literal(node.byte_range())),
            "parenthesized_expression" | "modifiers" => Role::Wrapper,
            "(" | ")" if parent.kind() == "parenthesized_expression" => Role::Ignored,
            "," if is_trailing_comma(node) => Role::Ignored,
            _ => Role::Code,
        }
    }

    fn outline(&self, source: &Source, outline: &mut Outline<'_>) {
        let mut pending: Vec<_> =
            parts(source.root()).into_iter().map(|node| (node, source.whole())).collect();
        while let Some((node, scope)) = pending.pop() {
            let range = node.byte_range();
            let body = node.child_by_field_name("body").filter(|_| outline.holds_test(&range));
            if outline.tests.contains(&range) {
                continue;
            } else if let Some(body) = body {
                outline.code(None, range.start..body.start_byte(), &range);
                pending.extend(parts(body).into_iter().map(|member| (member, range.clone())));
            } else if node.kind() == "import_declaration" {
                let text = source.text(node);
                let path = text.trim_end_matches(';').rsplit(' ').next().unwrap_or_default();
                let name = path.rsplit('.').next().unwrap_or_default();
                outline.import(Some(name).filter(|name| *name != "*"), path, name, &scope);
            } else {
                let name = source.field(node.child_by_field_name("declarator").unwrap_or(node), "name");
                let is_hook = ["@Before", "@After"].iter().any(|mark| source.text(node).starts_with(mark));
                outline.code(Some(&*name).filter(|name| !name.is_empty() && !is_hook), range, &scope);
            }
        }
    }

    fn could_resolve(&self, _source: &Source, name: &str) -> bool {
        name.starts_with("assert")
    }

    fn neutral_result(&self, source: &Source, function: Node<'_>) -> Option<String> {
        let value = match (function.child_by_field_name("type")?.kind(), &*source.field(function, "type")) {
            ("boolean_type", _) => "false",
            ("integral_type" | "floating_point_type", _) => "0",
            (_, "String") => "\"\"",
            _ => "null",
        };
        Some(value.to_owned())
    }

    fn tests(&self, source: &Source) -> Vec<Test> {
        let is_test = |method: &Node<'_>| {
            let modifiers = parts(*method).into_iter().filter(|part| part.kind() == "modifiers");
            method.kind() == "method_declaration"
                && modifiers.flat_map(parts).any(|it| TEST_ANNOTATIONS.contains(&&*annotation(source, it)))
        };
        let test = |method: Node<'_>| {
            let classes = ancestors(method).filter(|outer| outer.kind() == "class_declaration");
            let named = std::iter::once(method).chain(classes);
            let mut names: Vec<String> = named.map(|it| source.field(it, "name").into()).collect();
            names.reverse();
            source.test(names, method.byte_range(), method)
        };
        walk(source.root()).filter(is_test).map(test).collect()
    }
}

fn annotation(source: &Source, node: Node<'_>) -> String {
    source.field(node, "name").rsplit('.').next().unwrap_or_default().to_owned()
}
