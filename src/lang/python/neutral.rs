//! Neutral results for Python functions, guessed from annotations and from what they return.

use std::collections::BTreeSet;

use crate::lang::item::own_nodes;
use crate::lang::{Edit, Neutral, Node, Source, parts};

/// A true value that allows any use, so that a test gets as far as its assertion.
const ANYTHING: &str = "(-1).__class__.__class__('Hollow', ((-1).__class__,), {\
    '__getattr__': lambda s, n: s.__getattribute__(n) if n[0] == '_' else s, '__call__': lambda s, *a, **k: s, \
    '__getitem__': lambda s, k: s, '__iter__': lambda s: [s].__iter__(), '__len__': lambda s: 1, \
    '__enter__': lambda s: s, '__exit__': lambda s, *a: None})(-1)";

pub(super) fn neutralise(source: &Source, function: Node<'_>, neutral: Neutral) -> Option<Edit> {
    let body = source.body_of(function);
    let unknown = neutral.pick("None", ANYTHING);
    if function.kind() == "lambda" {
        return Some((body, unknown.into_bytes()));
    }
    let nodes = own_nodes(function);
    let statement = match &*source.field(function, "name") {
        "__init__" | "__post_init__" => {
            let targets =
                nodes.iter().filter(|it| it.kind() == "assignment").map(|it| source.field(*it, "left"));
            let is_field =
                |target: &str| target.strip_prefix("self.").is_some_and(|it| !it.contains(['.', '[', ',']));
            let fields: BTreeSet<_> = targets.filter(|target| is_field(target)).collect();
            fields.iter().map(|field| format!("{field} = {unknown}; ")).collect::<String>() + "return"
        }
        "__new__" | "__getattr__" | "__getattribute__" | "__setattr__" | "__init_subclass__" | "__next__" => {
            return None;
        }
        _ if nodes.iter().any(|node| node.kind() == "yield") => {
            let is_manager = function.parent().is_some_and(|outer| {
                parts(outer)
                    .iter()
                    .any(|it| it.kind() == "decorator" && source.text(*it).contains("contextmanager"))
            });
            if is_manager || neutral == Neutral::Filled {
                format!("yield {unknown}; return")
            } else {
                "return".into()
            }
        }
        name => format!("return {}", value(&shape(source, function, name, &nodes), neutral)),
    };
    let margin = source.margin(body.start);
    let separator = if margin.trim_ascii().is_empty() { [b"\n", margin].concat() } else { b"; ".to_vec() };
    Some((body.start..body.start, [statement.as_bytes(), &separator].concat()))
}

/// The name of the type that a function returns, as far as it shows.
fn shape(source: &Source, function: Node<'_>, name: &str, nodes: &[Node<'_>]) -> String {
    let is_inner = |name: &str| {
        nodes.iter().any(|it| it.kind() == "function_definition" && source.field(*it, "name") == name)
    };
    let returned = nodes.iter().filter(|node| node.kind() == "return_statement");
    let shown = returned.filter_map(|node| node.named_child(0)).find_map(|value| {
        Some(match value.kind() {
            "tuple" | "expression_list" => ",".repeat(parts(value).len()),
            "string" => "str".into(),
            "list" | "list_comprehension" => "list".into(),
            "dictionary" | "dictionary_comprehension" => "dict".into(),
            "true" | "false" | "not_operator" | "comparison_operator" => "bool".into(),
            "identifier" if is_inner(&source.text(value)) => "callable".into(),
            _ => return None,
        })
    });
    let annotation = source.field(function, "return_type").to_lowercase();
    let annotated = annotation.split('[').next().and_then(|it| it.rsplit('.').next()).unwrap_or_default();
    match name {
        "__str__" | "__repr__" | "__format__" => "str".into(),
        "__len__" | "__hash__" | "__int__" | "__index__" => "int".into(),
        "__bool__" | "__eq__" | "__contains__" => "bool".into(),
        "__iter__" => "iterator".into(),
        _ => shown.unwrap_or_else(|| annotated.to_owned()),
    }
}

fn value(shape: &str, neutral: Neutral) -> String {
    match shape {
        "bool" => neutral.pick("False", "True"),
        "int" => neutral.pick("0", "1"),
        "float" => neutral.pick("0.0", "1.0"),
        "str" => neutral.pick("''", "'hollow'"),
        "bytes" => neutral.pick("b''", "b'hollow'"),
        "list" | "sequence" | "iterable" => neutral.pick("[]", ANYTHING),
        "dict" | "mapping" => neutral.pick("{}", ANYTHING),
        "iterator" => neutral.pick("[].__iter__()", "[1].__iter__()"),
        // A decorator that changes nothing.
        "callable" => neutral.pick("lambda f=None, *a, **k: f", ANYTHING),
        _ if shape.starts_with(',') => format!("({},) * {}", neutral.pick("None", ANYTHING), shape.len()),
        _ => neutral.pick("None", ANYTHING),
    }
}
