//! Probes and mutants in Java code. `Probes.java` is the helper that they call.

use std::path::Path;

use super::after_other_constructor;
use super::neutral::declaration_of;
use crate::lang::instrument::{COPY_MARK, Instrumenter, insertion};
use crate::lang::region::ProbePlace;
use crate::lang::{Channel, Edit, Fit, Host, Mutant, Node, Rewrite, Source, Variant};
use crate::lang::{among, ancestors, covers, parts};

pub(super) struct JavaInstrumenter;

/// Test runners pass over a class with a `$` in its name.
fn helper_class(file: usize) -> String {
    format!("Stdd$File{file}")
}

impl Instrumenter for JavaInstrumenter {
    fn helper_function(&self, _source: &Source, _offset: usize, file: usize, name: &str) -> String {
        format!("{}.{name}", helper_class(file))
    }

    fn helper(&self, source: &Source, channel: Channel<'_>, count: usize) -> Vec<Edit> {
        let text = (include_str!("Probes.java").replace("Probes", &helper_class(channel.file)))
            .replace("FILE = 0", &format!("FILE = {}", channel.file))
            .replace("PLACES = 0", &format!("PLACES = {count}"))
            .replace("CHOICE = \"\"", &format!("CHOICE = {}", literal(channel.choice)))
            .replace("LOG = \"\"", &format!("LOG = {}", literal(channel.log)));
        vec![insertion(source.bytes.len(), format!("\n{text}"))]
    }

    fn announcements(&self, source: &Source, file: usize) -> Vec<Edit> {
        let (class, mut edits) = (helper_class(file), Vec::new());
        for test in source.test_places() {
            let method = source.root().descendant_for_byte_range(test.range.start, test.range.end);
            let method = method.filter(|it| !source.has_modifier(*it, "modifiers", "static"));
            let Some((body, name)) =
                method.and_then(|it| it.child_by_field_name("body")).zip(test.names.last())
            else {
                continue;
            };
            edits.push(insertion(body.start_byte(), format!("{{ {class}.enter(this, \"{name}\"); try ")));
            edits.push(insertion(body.end_byte(), format!(" finally {{ {class}.leave(); }} }}")));
        }
        edits
    }

    fn fit(&self, mutant: &Mutant<'_>, _denies_unused: bool) -> Fit {
        fit(mutant).unwrap_or(Fit::Apart)
    }

    /// Java cannot say that a line is from another file, so a mark before each copy says whose its errors are.
    fn switch(&self, source: &Source, host: &Host, choice: &str, variants: &[Variant<'_>]) -> Rewrite {
        let method = source.root().descendant_for_byte_range(host.range.start, host.range.end);
        let body = method.and_then(|it| it.child_by_field_name("body"));
        let Some((body, (unmutated, mutants))) = body.zip(variants.split_last()) else {
            return Rewrite::default();
        };
        let mark =
            |it: &Variant<'_>| format!("{COPY_MARK}{}\n", it.path.file_name().unwrap_or_default().display());
        let (code, mut text) = (after_other_constructor(body)..body.end_byte(), " ".to_owned());
        for variant in mutants {
            let copy = variant.text(source, &code);
            text += &format!("if ({choice} == {}) {{ {}{copy} else ", variant.number, mark(variant));
        }
        text += &format!("{{ {}{} }} {COPY_MARK}\n", mark(unmutated), unmutated.text(source, &code));
        Rewrite {
            edits: vec![insertion(host.range.start, mark(unmutated)), (code, text.into_bytes())],
            files: Vec::new(),
        }
    }
}

fn fit(mutant: &Mutant<'_>) -> Option<Fit> {
    let (source, range) = (mutant.source, &mutant.mutation.range);
    let node = source.root().descendant_for_byte_range(range.start, range.end)?;
    let host =
        ancestors(node).filter(|it| among(it.kind(), "method_declaration constructor_declaration")).last()?;
    let body = host.child_by_field_name("body")?;
    if !covers(&(after_other_constructor(body)..body.end_byte()), range) {
        return None;
    }
    // The compiler would report these at the end of the method, where they cannot be told from the other copies.
    let target = parts(node).first().map(|it| source.field(*it, "left").replace("this.", ""));
    let field = target
        .and_then(|name| declaration_of(source, host, &name))
        .filter(|_| node.kind() == "expression_statement");
    let is_final =
        |it: Node<'_>| it.kind() == "formal_parameter" || source.has_modifier(it, "modifiers", "final");
    let gives_a_value = source.field(host, "type") != "void";
    if host.kind() == "constructor_declaration" && field.is_some_and(is_final) {
        return Some(Fit::Rejected);
    } else if node.kind() == "throw_statement" && gives_a_value && !is_in_a_guard(node) {
        return (host.kind() == "method_declaration" && parts(body).pop() == Some(node))
            .then_some(Fit::Rejected);
    }
    Some(Fit::In(Host { range: host.byte_range(), is_typed: true, constant: None }))
}

/// Whether a statement is in an `if` with no `else`, past which the code can go in any case.
fn is_in_a_guard(statement: Node<'_>) -> bool {
    let branch = ancestors(statement).find(|it| it.kind() != "block");
    branch.is_some_and(|it| it.kind() == "if_statement" && it.child_by_field_name("alternative").is_none())
}

pub(super) fn place(node: Node<'_>, parent: Node<'_>, usual: ProbePlace) -> Option<ProbePlace> {
    match (node.kind(), usual) {
        _ if parent.kind() == "program" => None,
        ("switch_label" | "explicit_constructor_invocation", _) | (_, ProbePlace::WithExpression(_)) => None,
        ("constructor_declaration", _) => {
            Some(ProbePlace::At(after_other_constructor(node.child_by_field_name("body")?)))
        }
        (_, usual) => Some(usual),
    }
}

/// A path as a string that reads the same in any encoding of the source.
fn literal(path: &Path) -> String {
    let text = serde_json::Value::from(path.to_string_lossy()).to_string();
    let spelled = |unit: u16| {
        u8::try_from(unit)
            .ok()
            .filter(u8::is_ascii)
            .map_or(format!("\\u{unit:04x}"), |it| char::from(it).into())
    };
    text.encode_utf16().map(spelled).collect()
}
