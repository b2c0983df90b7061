//! Conditions on the operating system, as the languages spell them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{Node, Source, walk};

/// Whether `name` is this operating system; `None` if it names none.
pub(super) fn is_this_system(name: &str) -> Option<bool> {
    let system = match name.to_lowercase().as_str() {
        "unix" | "posix" => return Some(cfg!(unix)),
        "windows" | "win32" | "win" | "nt" | "cygwin" => "windows",
        "macos" | "darwin" => "macos",
        "linux" => "linux",
        "freebsd" => "freebsd",
        "android" | "ios" | "netbsd" | "openbsd" | "dragonfly" | "solaris" | "illumos" | "aix" | "plan9"
        | "wasi" | "wasip1" | "wasm" | "wasm32" | "js" => return Some(false),
        _ => return None,
    };
    Some(system == std::env::consts::OS)
}

/// The branches of `if` statements that test for another system.
pub(super) fn other_branches(source: &Source) -> Vec<Range<usize>> {
    let is_branch = |kind| matches!(kind, "if_statement" | "if_expression" | "elif_clause");
    let other_branch = |node: Node<'_>| {
        let alternative = node.child_by_field_name("alternative");
        match (holds(&source.field(node, "condition"))?, alternative) {
            (false, None) => Some(node.byte_range()),
            (false, Some(_)) => Some(node.child_by_field_name("consequence")?.byte_range()),
            (true, Some(other)) => Some(other.start_byte()..node.end_byte()),
            (true, None) => None,
        }
    };
    walk(source.root()).filter(|node| is_branch(node.kind())).filter_map(other_branch).collect()
}

fn holds(condition: &str) -> Option<bool> {
    static TEST: LazyLock<Regex> = crate::pattern!(
        r#"(?x)^\(?\s*(?:
            (?:sys\.platform|os\.name|platform\.system\(\)|process\.platform|os\.platform\(\)|runtime\.GOOS)
                \s*(?<operator>===?|!==?|\.startswith\()\s*["'](?<name>\w+)["']
          | cfg!\((?:target_os\s*=\s*)?"?(?<flag>\w+)"?
        )[\s)]*(?<more>(?:and|&&)[^|]*)?$"#
    );
    let found = TEST.captures(condition).filter(|_| !condition.contains(" or "))?;
    let is_here = is_this_system(found.name("name").or(found.name("flag"))?.as_str())?;
    let negated = found.name("operator").is_some_and(|it| it.as_str().starts_with('!'));
    let value = is_here != negated;
    (!value || found.name("more").is_none()).then_some(value)
}
