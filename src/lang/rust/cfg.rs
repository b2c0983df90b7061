//! What a `cfg` attribute, written without spaces, says of when its item is compiled.

use crate::lang::platform;

/// The value of a `cfg` condition, where `known` gives that of its plain terms.
fn evaluate(condition: &str, known: &dyn Fn(&str) -> Option<bool>) -> Option<bool> {
    let Some((operator, list)) = condition.strip_suffix(')').and_then(|it| it.split_once('(')) else {
        return known(condition);
    };
    let mut depth = 0;
    let terms = list.split(|character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        character == ',' && depth == 0
    });
    let values: Vec<Option<bool>> =
        terms.filter(|term| !term.is_empty()).map(|term| evaluate(term, known)).collect();
    let decisive = match operator {
        "not" => return values.first()?.map(|value| !value),
        "cfg" | "all" => false,
        "any" => true,
        _ => return None,
    };
    if values.contains(&Some(decisive)) {
        return Some(decisive);
    }
    (!values.contains(&None)).then_some(!decisive)
}

fn is_switched_off(attribute: &str, known: &dyn Fn(&str) -> Option<bool>) -> bool {
    attribute.starts_with("cfg(") && attribute.len() < 1000 && evaluate(attribute, known) == Some(false)
}

pub(super) fn needs_test_build(attribute: &str) -> bool {
    attribute.contains("test")
        && is_switched_off(attribute, &|term| matches!(term, "test" | "doctest").then_some(false))
}

pub(super) fn is_for_other_platform(attribute: &str) -> bool {
    is_switched_off(attribute, &|term| match term.split_once('=') {
        Some(("target_os" | "target_family" | "target_arch", name)) => {
            platform::is_this_system(name.trim_matches('"'))
        }
        None if matches!(term, "windows" | "unix") => platform::is_this_system(term),
        _ => None,
    })
}
