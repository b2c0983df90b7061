//! Keeping secrets out of what we print and store.
//!
//! Text is masked before it is cut short or escaped, and after any verdict has been drawn from it. Nothing
//! here compiles a pattern, so the guard can afford it.

mod known;
mod looks;
mod spelled;

use std::ops::Range;

use serde_json::Value;

pub(crate) use self::known::{learn_from_checkout, learn_from_command, learn_from_file, put_back, take_out};
use self::spelled::Doubt;

const MASK: &str = "***";

/// JSON keys whose text programs use as it is, so that only a value known to be secret is masked in it.
const VERBATIM: [&str; 7] = ["path", "test", "tests", "open", "locked", "waivers", "reply"];

/// Masks the values of secret variables, and what a command, an address or a header shows to be a password.
pub(crate) fn mask(text: &str) -> String {
    without(text, [known::find(text), spelled::find(text, Doubt::Shows)].concat())
}

/// Masks only the values of secret variables.
pub(crate) fn mask_values(text: &str) -> String {
    without(text, known::find(text))
}

/// Like [`mask`], for a log of commands, where masking a word too many does no harm.
pub(crate) fn mask_command(text: &str) -> String {
    without(text, [known::find(text), spelled::find(text, Doubt::Masks)].concat())
}

/// Masks each string, and leaves the structure as it is.
pub(crate) fn mask_json(mut value: Value) -> Value {
    fn visit(value: &mut Value, masked: fn(&str) -> String) {
        match value {
            Value::String(text) => *text = masked(text),
            Value::Array(items) => items.iter_mut().for_each(|item| visit(item, masked)),
            Value::Object(fields) => {
                for (key, field) in fields {
                    visit(field, if VERBATIM.contains(&key.as_str()) { mask_values } else { mask });
                }
            }
            _ => {}
        }
    }
    visit(&mut value, mask);
    value
}

fn without(text: &str, mut secrets: Vec<Range<usize>>) -> String {
    secrets.sort_by_key(|secret| secret.start);
    let (mut masked, mut done) = (String::new(), None);
    for Range { start, end } in secrets {
        if done.is_none_or(|done| start > done) {
            masked.extend([&text[done.unwrap_or(0)..start], MASK]);
        }
        done = done.max(Some(end));
    }
    masked + &text[done.unwrap_or(0)..]
}
