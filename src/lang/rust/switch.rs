//! The text that lets one build of a Rust function hold several mutants.

use std::ops::Range;

use crate::lang::{Source, Switch, ancestors, walk};

/// `None` for what the compiler may evaluate, and where the body decides the function's type.
pub(super) fn around(source: &Source, range: &Range<usize>) -> Option<Switch> {
    let node = source.root().descendant_for_byte_range(range.start, range.end)?;
    let function = ancestors(node).find(|it| it.kind().ends_with("_item") || it.kind() == "const_block")?;
    let body = function.child_by_field_name("body")?.byte_range();
    let mut result = function.child_by_field_name("return_type").into_iter().flat_map(walk);
    let is_plain = function.kind() == "function_item"
        && !source.has_modifier(function, "function_modifiers", "const")
        && result.all(|it| it.kind() != "abstract_type");
    (is_plain && body.start < range.start).then_some(Switch { body, read_choice, branch })
}

/// It compiles under `no_std`. A file's length takes no allocation to read, and a test may count those.
fn read_choice(variable: &str, mark: &str, choice: &str) -> String {
    let [mark, choice] = [mark, choice].map(|name| format!("concat!(env!(\"{variable}\"), \"/{name}\")"));
    format!(
        "let _stdd_choice: u64 = {{ extern crate std as stdd; \
         static CHOICE: stdd::sync::OnceLock<u64> = stdd::sync::OnceLock::new(); \
         *CHOICE.get_or_init(|| stdd::fs::File::create({mark}).and_then(|_| stdd::fs::metadata({choice})) \
         .unwrap_or_else(|_| stdd::process::abort()).len()) }};\n"
    )
}

fn branch(number: u64, body: &[u8]) -> Vec<u8> {
    let head = format!("#[allow(unused_braces, unreachable_code)] if _stdd_choice == {number} {{ return ");
    [head.as_bytes(), body, b"; }\n"].concat()
}
