//! Neutral results for Go functions, made from their types.

use tree_sitter::Node;

use crate::lang::{Edit, Neutral, Source, parts};

/// Types may contain themselves.
const DEEPEST: usize = 4;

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
        _ => match filled(source, written, 0).filter(|_| neutral == Neutral::Filled) {
            Some(value) => value,
            None if ["*", "[]", "map[", "interface{", "func("].iter().any(|it| written.starts_with(it)) => {
                "nil".to_owned()
            }
            None => format!("*new({written})"),
        },
    };
    types.iter().map(value).collect::<Vec<_>>().join(", ")
}

/// A value that a test can look into without a panic, for a type whose zero value has nothing in it.
fn filled(source: &Source, written: &str, depth: usize) -> Option<String> {
    if depth > DEEPEST {
        return None;
    } else if let Some(item) = written.strip_prefix("[]") {
        let first = filled(source, item, depth + 1);
        return Some(first.map_or(format!("make({written}, 1)"), |first| format!("{written}{{{first}}}")));
    } else if let Some(target) = written.strip_prefix('*') {
        let value = filled(source, target, depth + 1).filter(|it| it.ends_with('}'));
        return Some(value.map_or(format!("new({target})"), |value| format!("&{value}")));
    }
    let declared =
        parts(source.root()).into_iter().filter(|it| it.kind() == "type_declaration").flat_map(parts);
    let definition = declared.filter(|it| source.field(*it, "name") == written).find_map(|it| {
        it.child_by_field_name("type").filter(|it| it.kind() == "struct_type")?.named_child(0)
    })?;
    let mut fields = String::new();
    for field in parts(definition) {
        let Some(value) = filled(source, &source.field(field, "type"), depth + 1) else { continue };
        for name in field.children_by_field_name("name", &mut field.walk()).map(|it| source.text(it)) {
            fields.extend((name != "_").then(|| format!("{name}: {value}, ")));
        }
    }
    Some(format!("{written}{{{fields}}}"))
}
