//! Step definitions, and the languages that their patterns are written in.

use std::sync::LazyLock;

use cucumber_expressions::Expression;
use gherkin::StepType;
use regex::{Captures, Regex};

use super::Verdict;
use super::feature::Step;

static PARAMETER: LazyLock<Regex> = crate::pattern!(r"\\.|\{([^{}]*)\}");
static FIELD: LazyLock<Regex> = crate::pattern!(r"(?s)\{\{|\}\}|\{[^{}:]*:?([^{}]*)\}|.");

#[derive(Clone)]
pub(super) struct Definition {
    /// `None` serves every keyword.
    pub(super) kind: Option<StepType>,
    pub(super) pattern: Pattern,
}

#[derive(Clone)]
pub(super) enum Pattern {
    Exact(String),
    Regex(Regex),
    /// It might match anything.
    Unknown,
}

impl Definition {
    /// Stands for definitions that are loaded from where we cannot look.
    pub(super) const UNSEEN: Self = Self { kind: None, pattern: Pattern::Unknown };

    /// `None` unless `name` is `given`, `when`, `then` or `step`.
    pub(super) fn by(name: &str, pattern: impl FnOnce() -> Pattern) -> Option<Self> {
        let kind = match name.to_lowercase().as_str() {
            "given" => Some(StepType::Given),
            "when" => Some(StepType::When),
            "then" => Some(StepType::Then),
            "step" => None,
            _ => return None,
        };
        Some(Self { kind, pattern: pattern() })
    }
}

impl Pattern {
    /// Matches anywhere in a step.
    pub(super) fn regex(pattern: &str) -> Self {
        // Only Rust reads these two as the edges of a word.
        Regex::new(&pattern.replace(r"\<", "<").replace(r"\>", ">")).map_or(Self::Unknown, Self::Regex)
    }

    /// A Cucumber Expression. A parameter type of the project's own takes any text.
    pub(super) fn expression(expression: &str) -> Self {
        let standard = PARAMETER.replace_all(expression, |found: &Captures<'_>| {
            match found.get(1).map(|name| name.as_str()) {
                None | Some("int" | "float" | "word" | "string") => found[0].to_owned(),
                Some("byte" | "short" | "long" | "biginteger") => "{int}".to_owned(),
                Some("double" | "bigdecimal") => "{float}".to_owned(),
                Some(_) => "{}".to_owned(),
            }
        });
        Expression::regex(&*standard).map_or(Self::Unknown, Self::Regex)
    }

    /// A format of Python's `parse` library; `flags` go before the regular expression.
    pub(super) fn format(format: &str, flags: &str) -> Self {
        let pattern =
            FIELD.replace_all(format, |found: &Captures<'_>| match found.get(1).map(|it| it.as_str()) {
                None if matches!(&found[0], "{{" | "}}") => regex::escape(&found[0][1..]),
                None => regex::escape(&found[0]),
                Some("") => ".+?".to_owned(),
                Some("d") => r"[-+ ]?(?:\d+|0[xXoObB][0-9a-fA-F]+)".to_owned(),
                Some("f") => r"[-+ ]?(?:\d*\.\d+|nan|inf)".to_owned(),
                Some("w") => r"\w+".to_owned(),
                Some("S") => r"\S+".to_owned(),
                Some(_) => ".*?".to_owned(),
            });
        Self::regex(&format!("{flags}(?s)^{pattern}$"))
    }
}

pub(super) fn find(step: &Step, definitions: &[Definition]) -> Verdict {
    let serves = |it: &&Definition| it.kind.zip(step.kind).is_none_or(|(one, other)| one == other);
    let verdict = |definition: &Definition| match &definition.pattern {
        Pattern::Exact(text) if *text == step.text => Verdict::Bound,
        Pattern::Regex(regex) if regex.is_match(&step.text) => Verdict::Bound,
        Pattern::Unknown => Verdict::Assumed,
        _ => Verdict::Unbound,
    };
    definitions.iter().filter(serves).map(verdict).min().unwrap_or(Verdict::Unbound)
}
