//! Go, where some comments are code.

mod neutral;

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::outline::Outline;
use super::{
    Edit, Neutral, Role, Source, Syntax, Test, ancestors, children, descendants, is_trailing_comma, parts,
    platform,
};

/// Only one of these may follow the system in a file's name.
const PROCESSORS: &str =
    "386 amd64 arm arm64 loong64 mips mips64 mips64le mipsle ppc64 ppc64le riscv64 s390x wasm";

pub(super) struct Go;

impl Syntax for Go {
    fn grammar(&self, _path: &Path) -> tree_sitter::Language {
        tree_sitter_go::LANGUAGE.into()
    }

    fn role(&self, source: &Source, node: Node<'_>, parent: Node<'_>) -> Role {
        match (node.kind(), parent.kind()) {
            ("comment", _) if is_code(source, node) => Role::Text(source.text(node).trim_end().into()),
            ("comment" | "\n", _) => Role::Ignored,
            (";", holder) if holder != "for_clause" => Role::Ignored,
            (",", _) if is_trailing_comma(node) => Role::Ignored,
            ("interpreted_string_literal" | "raw_string_literal", _) => {
                Role::Text(source.literal(node.byte_range()))
            }
            ("parenthesized_expression" | "import_spec_list", _) => Role::Wrapper,
            ("(" | ")", "parenthesized_expression" | "import_spec_list") => Role::Ignored,
            _ => Role::Code,
        }
    }

    fn tests(&self, source: &Source) -> Vec<Test> {
        static NAME: LazyLock<Regex> = crate::pattern!(r"^(Test|Fuzz|Example)($|\P{Ll})");
        let test = |node: Node<'_>| {
            let name = source.field(node, "name");
            let is_function = matches!(node.kind(), "function_declaration" | "method_declaration");
            (is_function && NAME.is_match(&name) && name != "TestMain")
                .then(|| source.test(vec![name.into_owned()], node.byte_range(), node))
        };
        let is_test_file = source.path.to_string_lossy().ends_with("_test.go");
        parts(source.root()).into_iter().filter(|_| is_test_file).filter_map(test).collect()
    }

    fn outline(&self, source: &Source, outline: &mut Outline<'_>) {
        let file = source.whole();
        for node in children(source.root()) {
            let (name, range) = (source.field(node, "name"), node.byte_range());
            if outline.tests.contains(&range) {
                continue;
            } else if !name.is_empty() {
                outline.code(Some(&*name).filter(|name| !["init", "TestMain"].contains(name)), range, &file);
                continue;
            } else if source.text(node).starts_with("//go:build") {
                outline.code(None, range, &file);
                continue;
            }
            for spec in descendants(node).into_iter().filter(|inner| inner.kind().ends_with("_spec")) {
                let (name, path) = (source.field(spec, "name"), source.field(spec, "path").replace('"', ""));
                let bound = if name.is_empty() { path.rsplit('/').next().unwrap_or_default() } else { &name };
                let bound = Some(bound).filter(|name| !["_", "."].contains(name));
                match spec.kind() {
                    "import_spec" => outline.import(bound, &path, "*", &file),
                    // `var _ Interface = …` only asks the compiler a question.
                    _ if bound.is_none() && spec.child_by_field_name("type").is_some() => {}
                    _ => outline.code(bound, spec.byte_range(), &file),
                }
            }
        }
    }

    fn could_resolve(&self, _source: &Source, name: &str) -> bool {
        "len cap true false nil append min max string int panic".split(' ').any(|known| known == name)
    }

    fn neutralise(&self, source: &Source, function: Node<'_>, neutral: Neutral) -> Option<Edit> {
        Some(neutral::neutralise(source, function, neutral))
    }

    fn neutral_result(&self, source: &Source, function: Node<'_>) -> Option<String> {
        Some(neutral::result(source, function, Neutral::Empty))
    }

    fn other_platforms(&self, source: &Source) -> Vec<Range<usize>> {
        let stem = source.path.file_stem().unwrap_or_default().to_string_lossy();
        let suffixes: Vec<&str> = stem.strip_suffix("_test").unwrap_or(&stem).split('_').skip(1).collect();
        let has_processor = suffixes.last().is_some_and(|last| PROCESSORS.split(' ').any(|it| it == *last));
        // Other languages' names for a system mean nothing to Go.
        let by_name = suffixes.iter().rev().take(1 + usize::from(has_processor)).any(|suffix| {
            !matches!(*suffix, "win" | "nt" | "win32" | "macos" | "cygwin" | "wasi" | "wasm32")
                && platform::is_this_system(suffix) == Some(false)
        });
        let by_constraint = children(source.root())
            .into_iter()
            .any(|node| source.text(node).strip_prefix("//go:build ").is_some_and(excludes_this_system));
        if by_name || by_constraint { vec![source.whole()] } else { platform::other_branches(source) }
    }
}

fn excludes_this_system(constraint: &str) -> bool {
    let is_false = |term: &str| match term.trim().strip_prefix('!') {
        Some(name) => platform::is_this_system(name) == Some(true),
        None => platform::is_this_system(term.trim()) == Some(false),
    };
    !constraint.contains('(') && constraint.split("||").all(|all| all.split("&&").any(is_false))
}

/// Directives, cgo's preamble, and the expected output of an example.
fn is_code(source: &Source, comment: Node<'_>) -> bool {
    let text = source.text(comment);
    let next = std::iter::successors(comment.next_named_sibling(), Node::next_named_sibling)
        .find(|next| next.kind() != "comment");
    ["//go:", "// +build", "//export "].iter().any(|prefix| text.starts_with(prefix))
        || next.is_some_and(|next| source.text(next) == "import \"C\"")
        || next.is_none()
            && ancestors(comment).any(|outer| {
                outer.kind() == "function_declaration" && source.field(outer, "name").starts_with("Example")
            })
}
