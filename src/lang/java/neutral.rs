//! Neutral results for Java's methods, made from their types.

use std::collections::BTreeSet;

use super::after_other_constructor;
use crate::lang::item::own_nodes;
use crate::lang::{Edit, Neutral, Node, Source, among, parts};

pub(super) fn neutralise(source: &Source, function: Node<'_>, neutral: Neutral) -> Option<Edit> {
    let body = function.child_by_field_name("body").filter(|_| function.kind() != "lambda_expression")?;
    let start = after_other_constructor(body);
    let Some(written) = function.child_by_field_name("type") else {
        let all = assignments(source, function, neutral).map(|(_, statement)| statement);
        return Some((start..body.end_byte() - 1, String::from_iter(all).into_bytes()));
    };
    let statement = match (written.kind(), value(source, written, neutral)) {
        ("void_type", _) => "return;".to_owned(),
        // A chain of calls goes on, as with a builder.
        _ if parts(body).last().is_some_and(|it| source.text(*it) == "return this;") => {
            "return this;".to_owned()
        }
        (_, Some(value)) => format!("return {value};"),
        _ if neutral == Neutral::Empty || is_type_variable(&source.text(written)) => {
            "return null;".to_owned()
        }
        _ => any_object(&source.text(written)),
    };
    // Without the condition, the rest would be unreachable and would not compile.
    Some((start..start, format!(" if (true) {{ {statement} }} ").into_bytes()))
}

/// Adds to an old constructor's body the fields that only the new one sets, since a final one must have a value.
pub(super) fn with_new_fields(source: &Source, function: Node<'_>, old: &[u8]) -> Vec<u8> {
    let Some(open) = old.strip_suffix(b"}").filter(|_| function.kind() == "constructor_declaration") else {
        return old.to_vec();
    };
    let text = String::from_utf8_lossy(old);
    let words = BTreeSet::from_iter(text.split(|it: char| !it.is_alphanumeric() && it != '_'));
    let is_final = |name: &str| {
        let modifiers = declaration_of(source, function, name).and_then(|it| it.named_child(0));
        modifiers.is_some_and(|it| source.text(it).split_whitespace().any(|it| it == "final"))
    };
    let new = assignments(source, function, Neutral::Empty)
        .filter(|(name, _)| !words.contains(name.as_str()) && is_final(name));
    [open, String::from_iter(new.map(|(_, statement)| statement)).as_bytes(), b"}"].concat()
}

/// Each field that a constructor sets, with a statement that gives it a neutral value.
fn assignments(
    source: &Source,
    constructor: Node<'_>,
    neutral: Neutral,
) -> impl Iterator<Item = (String, String)> {
    let assignments = own_nodes(constructor).into_iter().filter(|it| it.kind() == "assignment_expression");
    let names = BTreeSet::from_iter(assignments.map(|it| source.field(it, "left").replace("this.", "")));
    names.into_iter().filter_map(move |name| {
        let written = declaration_of(source, constructor, &name)?.child_by_field_name("type")?;
        let statement =
            format!(" this.{name} = {}; ", value(source, written, neutral).unwrap_or("null".to_owned()));
        Some((name, statement))
    })
}

/// Finds a field, or a component of a record, in the class of `member`.
pub(super) fn declaration_of<'t>(source: &Source, member: Node<'t>, name: &str) -> Option<Node<'t>> {
    let class = member.parent()?;
    let components = class.parent()?.child_by_field_name("parameters").map(parts).unwrap_or_default();
    let declares = |it: &Node<'t>| match it.kind() {
        "field_declaration" => {
            it.children_by_field_name("declarator").any(|it| source.field(it, "name") == name)
        }
        kind => kind == "formal_parameter" && source.field(*it, "name") == name,
    };
    parts(class).into_iter().chain(components).find(declares)
}

/// A value of a type of the language or its library.
pub(super) fn value(source: &Source, written: Node<'_>, neutral: Neutral) -> Option<String> {
    let text = source.text(written);
    let name = text.split('<').next()?.rsplit('.').next()?.trim();
    let arguments =
        written.named_child(1).filter(|it| it.kind() == "type_arguments").map(parts).unwrap_or_default();
    let inner = |at: usize| arguments.get(at).and_then(|it| value(source, *it, neutral));
    let member = |at: usize| inner(at).unwrap_or("null".to_owned());
    let (is_empty, number) = (neutral == Neutral::Empty, neutral.pick("0", "1"));
    let members = match is_empty {
        true => String::new(),
        false => format!("java.util.Collections.nCopies({}, {})", Neutral::MEMBERS, member(0)),
    };
    Some(match name {
        _ if written.kind() == "array_type" => {
            let length = if is_empty { 0 } else { Neutral::MEMBERS };
            Some(format!("new {}", text.replacen("[]", &format!("[{length}]"), 1)))
                .filter(|it| !it.contains('<'))?
        }
        "boolean" | "Boolean" => neutral.pick("false", "true"),
        "int" | "Integer" => number,
        "long" | "Long" => number + "L",
        "float" | "Float" => number + "f",
        "double" | "Double" => number + "d",
        _ if among(name, "short Short byte Byte") => format!("({}) {number}", name.to_lowercase()),
        "char" | "Character" => format!("(char) {number}"),
        "String" | "CharSequence" => neutral.pick("\"\"", "\"hollow\""),
        "BigDecimal" | "BigInteger" => format!("java.math.{name}.valueOf({number})"),
        "Optional" if is_empty => "java.util.Optional.empty()".to_owned(),
        "Optional" => format!("java.util.Optional.ofNullable({})", member(0)),
        "List" | "Collection" | "Iterable" => format!("new java.util.ArrayList<>({members})"),
        "Set" => format!("new java.util.HashSet<>({members})"),
        "Map" => "new java.util.HashMap<>()".to_owned(),
        "Stream" => "java.util.stream.Stream.empty()".to_owned(),
        _ => return None,
    })
}

fn is_type_variable(name: &str) -> bool {
    name.len() <= 2 && !name.contains(char::is_lowercase) || name.contains('[')
}

/// Returns an object of a class whose constructor has not run, or the first constant of an enum, so that a test
/// gets as far as its assertion.
fn any_object(written: &str) -> String {
    let class = format!("{}.class", written.split('<').next().unwrap_or(written));
    format!(
        "try {{ java.lang.reflect.Field $f = Class.forName(\"sun.misc.Unsafe\").getDeclaredField(\"theUnsafe\"); \
         $f.setAccessible(true); return ({written}) ({class}.isEnum() ? {class}.getEnumConstants()[0] : \
         $f.getType().getMethod(\"allocateInstance\", Class.class).invoke($f.get(null), {class})); }} \
         catch (Exception $e) {{ return null; }}"
    )
}
