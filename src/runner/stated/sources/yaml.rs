//! Reading YAML, and the values that come from it or from TOML.

use serde_json::Value;
use yaml_rust2::{Yaml, YamlLoader};

/// Limits on a YAML file, in which aliases can make a little text stand for very much.
const MOST_VALUES: usize = 200_000;
const DEEPEST: usize = 60;

/// Parses YAML, with its `<<` keys merged.
pub(super) fn yaml(text: &str) -> Option<Value> {
    fn convert(node: &Yaml) -> Value {
        match node {
            Yaml::String(text) | Yaml::Real(text) => text.as_str().into(),
            Yaml::Integer(number) => (*number).into(),
            Yaml::Boolean(truth) => (*truth).into(),
            Yaml::Array(items) => items.iter().map(convert).collect(),
            Yaml::Hash(pairs) => {
                let pairs =
                    pairs.iter().filter_map(|(key, value)| Some((scalar(&convert(key))?, convert(value))));
                let mut table = serde_json::Map::from_iter(pairs);
                let merged = table.remove("<<").unwrap_or_default();
                for (key, value) in list(&merged).into_iter().filter_map(Value::as_object).flatten() {
                    table.entry(key).or_insert(value.clone());
                }
                table.into()
            }
            _ => Value::Null,
        }
    }
    if is_too_large(text)? {
        return None;
    }
    YamlLoader::load_from_str(text).ok()?.last().map(convert)
}

/// Whether YAML nests too deeply, or has too many values once its aliases are written out.
fn is_too_large(text: &str) -> Option<bool> {
    use yaml_rust2::Event;
    let mut parser = yaml_rust2::parser::Parser::new_from_str(text);
    let (mut sizes, mut open, mut count) = (std::collections::HashMap::new(), Vec::new(), 0_usize);
    while count < MOST_VALUES && open.len() < DEEPEST {
        count += 1;
        match parser.next_token().ok()?.0 {
            Event::StreamEnd => return Some(false),
            Event::SequenceStart(anchor, ..) | Event::MappingStart(anchor, ..) => open.push((anchor, count)),
            Event::SequenceEnd | Event::MappingEnd => sizes.extend(open.pop().map(|it| (it.0, count - it.1))),
            Event::Alias(anchor) => count += sizes.get(&anchor).unwrap_or(&0),
            _ => {}
        }
    }
    Some(true)
}

/// The items of a list, or a single value as a list of one.
pub(super) fn list(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().collect(),
        Value::Null => Vec::new(),
        _ => vec![value],
    }
}

pub(super) fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}
