//! Neutral results for Ruby's methods, guessed from their names and from what they return.

use crate::lang::{Edit, Neutral, Node, Source, among, parts};

/// A true value that allows any use, so that a test gets as far as its assertion.
const ANYTHING: &str = "::Class.new { define_method(:method_missing) { |name, *| \
    name.to_s.start_with?('to_') ? super(name) : self }; define_method(:to_a) { [self] } }.new";

pub(super) fn neutralise(source: &Source, function: Node<'_>, neutral: Neutral) -> Option<Edit> {
    let (body, name) = (function.child_by_field_name("body")?, source.field(function, "name"));
    let last = if body.kind() == "block" { parts(body).pop()? } else { body };
    let value = match (&*name, last.kind()) {
        // Without these, a class could not be loaded or asked for anything.
        _ if among(
            &name,
            "new method_missing respond_to_missing? const_missing included extended inherited",
        ) =>
        {
            return None;
        }
        _ if name.ends_with('?') || name == "==" => neutral.pick("false", "true"),
        ("to_s" | "to_str" | "inspect", _) | (_, "string") => neutral.pick("+''", "+'hollow'"),
        ("to_i" | "hash" | "size" | "length" | "<=>", _) => neutral.pick("0", "1"),
        ("to_a" | "to_ary", _) | (_, "array") => neutral.pick("[]", &format!("[{ANYTHING}]")),
        ("to_h" | "to_hash", _) | (_, "dictionary") => {
            neutral.pick("({})", &format!("::Hash.new({ANYTHING})"))
        }
        (_, "self") => "self".to_owned(),
        _ => neutral.pick("nil", ANYTHING),
    };
    let start = body.start_byte();
    Some(match body.kind() {
        "block" => (start..start, format!("return {value} if self; ").into_bytes()),
        _ => (body.byte_range(), value.into_bytes()),
    })
}
