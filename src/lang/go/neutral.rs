//! Neutral results for Go functions, made from their types.

use tree_sitter::Node;

use crate::lang::{Edit, Neutral, Source, parts};

pub(super) fn neutralise(source: &Source, function: Node<'_>, neutral: Neutral) -> Edit {
    let start = source.body_of(function).start + 1;
    (start..start, format!(" if true {{ return {} }}; ", result(source, function, neutral)).into_bytes())
}

pub(super) fn result(source: &Source, function: Node<'_>, neutral: Neutral) -> String {
    let declared = |declaration: Node<'_>| {
        let names = declaration.children_by_field_name("name", &mut declaration.walk()).count();
        vec![source.field(declaration, "type").into_owned(); names.max(1)]
    };
    let types: Vec<String> = match function.child_by_field_name("result") {
        Some(list) if list.kind() == "parameter_list" => parts(list).into_iter().flat_map(declared).collect(),
        only => only.map(|only| source.text(only).into_owned()).into_iter().collect(),
    };
    let value = |written: &String| match written.trim_end_matches(char::is_numeric) {
        "bool" => neutral.pick("false", "true"),
        "string" => neutral.pick("\"\"", "\"hollow\""),
        "int" | "uint" | "float" | "byte" | "rune" | "time.Duration" => neutral.pick("0", "1"),
        // Beside a value, an error would end the test before it looks at that value.
        "error" if types.len() == 1 => neutral.pick("nil", "struct{ error }{}"),
        "error" => "nil".to_owned(),
        _ if written.starts_with("[]") => neutral.pick("nil", &format!("make({written}, 1)")),
        _ if written.starts_with('*') => neutral.pick("nil", &format!("new({})", &written[1..])),
        _ => format!("*new({written})"),
    };
    types.iter().map(value).collect::<Vec<_>>().join(", ")
}
