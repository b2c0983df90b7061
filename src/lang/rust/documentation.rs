//! Doc comments, and the tests in them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::lang::{Node, Source, children};

pub(super) fn comment_end(source: &Source, comment: Node<'_>) -> usize {
    comment.start_byte() + source.bytes[comment.byte_range()].trim_ascii_end().len()
}

pub(super) fn inner_documentation(source: &Source, block: Node<'_>) -> Option<Range<usize>> {
    let is_inner = |node: &Node<'_>| node.is_extra() && node.child_by_field_name("inner").is_some();
    let run = children(block).into_iter().skip_while(|node| !is_inner(node)).take_while(is_inner);
    run.map(|node| node.start_byte()..comment_end(source, node)).reduce(|first, last| first.start..last.end)
}

/// The fenced Rust code in a doc comment, with each fence's flags and without layout.
pub(super) fn doctest_code(source: &Source, range: &Range<usize>) -> Option<String> {
    static RUST_FLAG: LazyLock<Regex> = crate::pattern!(
        r"^(|rust|ignore.*|should_panic|no_run|compile_fail|edition\d+|E\d+|standalone_crate)$"
    );
    let mut code = String::new();
    let mut fence: Option<bool> = None;
    for line in source.text_at(range).lines() {
        let line = line.trim_start().trim_start_matches(['/', '!', '*']).trim();
        let flags = line.strip_prefix("```").or(line.strip_prefix("~~~"));
        match (flags, fence) {
            (Some(flags), None) => {
                let is_rust = flags.split(',').all(|flag| RUST_FLAG.is_match(flag.trim()));
                fence = Some(is_rust);
                if is_rust {
                    code.extend(["```", flags.trim().trim_start_matches("rust")]);
                }
            }
            (Some(_), Some(_)) => fence = None,
            (None, Some(true)) if !line.starts_with("//") => code.extend(line.split_whitespace()),
            (None, _) => {}
        }
    }
    (!code.is_empty()).then_some(code)
}
