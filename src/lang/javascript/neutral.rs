//! Neutral results for JavaScript and TypeScript functions.

use std::collections::BTreeSet;

use crate::lang::item::own_nodes;
use crate::lang::{Edit, Neutral, Node, Source, children, parts};

/// A true value that allows any use, so that a test gets as far as its assertion. The names that
/// it lacks are those by which promises and matchers recognise their own.
const ANYTHING: &str = "(() => { const any = new Proxy(() => {}, { apply: () => any, get: (own, key) => \
    key === Symbol.toPrimitive ? () => -1 : key === Symbol.iterator ? function* () { yield any } : \
    typeof key === 'symbol' || key in own || /^(then|toJSON|asymmetricMatch|nodeType|[_$@].*)$/.test(key) ? own[key] : any \
    }); return any })()";

pub(super) fn neutralise(source: &Source, function: Node<'_>, neutral: Neutral) -> Option<Edit> {
    let body = source.body_of(function);
    let nodes = own_nodes(function);
    let block = function.child_by_field_name("body")?;
    let annotation = source.field(function, "return_type");
    let value = value(&shape(source, &annotation, block, &nodes), neutral);
    let is_async = children(function).iter().any(|token| token.kind() == "async");
    let is_promised =
        !is_async && (annotation.contains("Promise<") || source.text(block).contains("return new Promise"));
    let value = untyped(&if is_promised { format!("Promise.resolve({value})") } else { value });
    if block.kind() != "statement_block" {
        return Some((body, value.into_bytes()));
    }
    let mut start = body.start + 1;
    let mut statement = format!("return {value};");
    if source.field(function, "name") == "constructor" {
        let is_super = |it: &Node<'_>| source.text(*it).starts_with("super(");
        start = parts(block).iter().find(|it| is_super(it)).map_or(start, Node::end_byte);
        let targets = nodes
            .iter()
            .filter(|it| it.kind() == "assignment_expression")
            .map(|it| source.field(*it, "left"));
        let is_field = |target: &str| target.strip_prefix("this.").is_some_and(|it| !it.contains(['.', '[']));
        let fields: BTreeSet<_> = targets.filter(|target| is_field(target)).collect();
        statement = fields.iter().map(|field| format!("{field} = {value}; ")).collect::<String>() + "return;";
    }
    // A condition keeps the rest reachable, as far as a compiler can tell.
    Some((start..start, format!(";if (![].length) {{ {statement} }}").into_bytes()))
}

/// An expression that any type checker accepts, in JavaScript too.
fn untyped(expression: &str) -> String {
    format!("Function(\"return {expression}\")()")
}

fn shape(source: &Source, annotation: &str, body: Node<'_>, nodes: &[Node<'_>]) -> String {
    let returned =
        nodes.iter().filter(|node| node.kind() == "return_statement").filter_map(|node| node.named_child(0));
    let shown = returned.chain([body]).find_map(|value| match value.kind() {
        "string" | "template_string" => Some("string"),
        "array" => Some("[]"),
        "object" => Some("object"),
        "true" | "false" => Some("boolean"),
        "binary_expression" if source.field(value, "operator").contains("==") => Some("boolean"),
        _ => None,
    });
    let annotated =
        annotation.trim_start_matches([':', ' ']).trim_start_matches("Promise<").trim_end_matches('>');
    shown.unwrap_or(annotated).to_owned()
}

fn value(shape: &str, neutral: Neutral) -> String {
    match shape {
        "boolean" => neutral.pick("false", "true"),
        "number" => neutral.pick("0", "1"),
        "string" => neutral.pick("''", "'hollow'"),
        "object" => neutral.pick("{}", ANYTHING),
        _ if shape.ends_with("[]") => neutral.pick("[]", &format!("[{ANYTHING}]")),
        _ => neutral.pick("undefined", ANYTHING),
    }
}
