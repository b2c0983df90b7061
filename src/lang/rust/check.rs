//! How Rust code fails a test.

use std::sync::LazyLock;

use regex::Regex;

use crate::lang::Node;
use crate::lang::Source;
use crate::lang::check::{CheckKind, stands_alone};

pub(super) fn kind(source: &Source, node: Node<'_>, in_test: bool) -> Option<CheckKind> {
    static ASSERTS: LazyLock<Regex> = crate::pattern!(r"assert|^(check|expect|ensure)(_\w+)?$");
    static CRASHES: LazyLock<Regex> = crate::pattern!(r"^(panic|unreachable|bail)(_\w+)?$");
    let is_incidental = match node.kind() {
        "try_expression" => in_test,
        "attribute_item" => source.text(node).contains("should_panic"),
        // The arguments of a macro are only tokens.
        "identifier" => {
            ["assert", "prop_assert", "unwrap"].iter().any(|it| source.text(node).starts_with(it))
                && node.parent().is_some_and(|outer| outer.kind() == "token_tree")
        }
        "macro_invocation" => {
            let path = source.field(node, "macro");
            let name = path.rsplit(':').next()?;
            let crash = || CRASHES.is_match(name).then_some(CheckKind::Crash);
            return ASSERTS.is_match(name).then_some(CheckKind::Assertion).or_else(crash);
        }
        _ => {
            let callee = source.callee(node)?;
            if !callee.contains('.') {
                return source.check_by_name(node, None);
            }
            let method = callee.rsplit(['.', ':']).next()?;
            if method.starts_with("unwrap") || method.starts_with("expect") {
                in_test && !method.starts_with("unwrap_or")
            } else if method.starts_with("assert")
                || ["success", "failure"].contains(&method) && callee.contains("assert")
            {
                return Some(if stands_alone(node) { CheckKind::Assertion } else { CheckKind::Incidental });
            } else {
                false
            }
        }
    };
    is_incidental.then_some(CheckKind::Incidental)
}
