//! Step definitions as each framework has them written, and the languages that their patterns are in.

use std::ops::Range;
use std::sync::LazyLock;

use cucumber_expressions::Expression;
use gherkin::StepType;
use regex::{Captures, Regex};

use super::Step;
use crate::lang::call::{Call, Value, Wiring};
use crate::lang::{Language, Source};

static PARAMETER: LazyLock<Regex> = crate::pattern!(r"\\.|\{([^{}]*)\}");
static FIELD: LazyLock<Regex> = crate::pattern!(r"(?s)\{\{|\}\}|\{[^{}:]*:?([^{}]*)\}|.");

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Framework {
    PytestBdd,
    Behave,
    CucumberJs,
    CucumberRs,
    Godog,
}

impl Framework {
    /// A file with step definitions has one of these.
    pub(crate) const SIGNS: [&str; 9] =
        ["pytest_bdd", "@given", "@when", "@then", "@step", "cucumber", "#[given", "#[when", "#[then"];

    /// The runner whose suites run it. cucumber-js may share a suite with another.
    pub(crate) fn runner(self) -> &'static str {
        match self {
            Self::PytestBdd => "pytest",
            Self::Behave => "behave",
            Self::CucumberJs => "cucumber-js",
            Self::CucumberRs => "cargo",
            Self::Godog => "go",
        }
    }

    pub(crate) fn language(self) -> Language {
        match self {
            Self::PytestBdd | Self::Behave => Language::PYTHON,
            Self::CucumberJs => Language::JAVASCRIPT,
            Self::CucumberRs => Language::RUST,
            Self::Godog => Language::GO,
        }
    }

    fn of(source: &Source, code: &Wiring) -> Option<Self> {
        let frameworks = [
            (Self::PytestBdd, code.imports("pytest_bdd")),
            (Self::Behave, code.imports("behave") || source.path.iter().any(|it| it == "steps")),
            (Self::CucumberJs, code.imports("cucumber")),
            (Self::CucumberRs, true),
            (Self::Godog, code.imports("godog")),
        ];
        frameworks
            .into_iter()
            .find(|(it, is_used)| it.language() == source.language && *is_used)
            .map(|it| it.0)
    }

    /// The patterns that a call may mean; `None` if it defines no step.
    fn patterns(self, call: &Call) -> Option<Vec<Pattern>> {
        let (first, is_method) = (call.argument(0, "name"), call.callee.contains('.'));
        let named = |name| call.named.get(name).and_then(Value::text);
        Some(vec![match (self, first) {
            // A method of some object, such as `env.step(action)`, defines nothing.
            (Self::PytestBdd | Self::Behave, _) if is_method && !call.is_decorator => return None,
            (Self::PytestBdd | Self::CucumberRs, Some(Value::Text(text)))
                if call.is_decorator || !is_method =>
            {
                Pattern::Exact(text.clone())
            }
            (Self::PytestBdd, Some(Value::Wrapped(parser, inner))) => match (parser.as_str(), inner.text()) {
                ("parse" | "cfparse", Some(format)) => Pattern::format(format, "(?i)"),
                ("re", Some(pattern)) => Pattern::regex(&format!("^(?:{pattern})$")),
                ("string", Some(text)) => Pattern::Exact(text.to_owned()),
                _ => Pattern::Unknown,
            },
            // Any file may choose the language of behave's patterns.
            (Self::Behave, Some(Value::Text(text))) => {
                let mut all = vec![Pattern::format(text, "")];
                if !FIELD.captures_iter(text).any(|it| it.get(1).is_some_and(|form| !form.is_empty())) {
                    all.push(Pattern::expression(text));
                    all.push(Pattern::regex(&format!("^(?:{text})$")));
                    // Braces that fail in another language are fields.
                    all.retain(|it| !matches!(it, Pattern::Unknown) || !text.contains('{'));
                }
                return Some(all);
            }
            (Self::CucumberJs, Some(Value::Text(expression))) => Pattern::expression(expression),
            (Self::CucumberJs, Some(Value::Regex { pattern, flags })) => {
                Pattern::regex(&format!("{}{pattern}", if flags.contains('i') { "(?i)" } else { "" }))
            }
            (Self::CucumberRs, _) => match (named("regex"), named("expr")) {
                _ if !call.is_decorator => return None,
                (Some(pattern), _) => Pattern::regex(pattern),
                (_, expression) => expression.map_or(Pattern::Unknown, Pattern::expression),
            },
            (Self::Godog, _) if call.positional.len() != 2 => return None,
            (Self::Godog, Some(Value::Wrapped(_, inner))) => {
                inner.text().map_or(Pattern::Unknown, Pattern::regex)
            }
            (Self::Godog, Some(Value::Text(pattern))) => Pattern::regex(pattern),
            (_, first) => first.map(|_| Pattern::Unknown)?,
        }])
    }
}

pub(crate) struct StepDefinition {
    pub(crate) framework: Framework,
    /// The call, or the function that it decorates.
    pub(crate) range: Range<usize>,
    /// `None` serves every keyword.
    kind: Option<StepType>,
    patterns: Vec<Pattern>,
}

enum Pattern {
    Exact(String),
    Regex(Regex),
    /// It might match anything.
    Unknown,
}

impl StepDefinition {
    pub(crate) fn may_serve(&self, step: &Step) -> bool {
        let fits = |pattern: &Pattern| match pattern {
            Pattern::Exact(text) => *text == step.text,
            Pattern::Regex(regex) => regex.is_match(&step.text),
            Pattern::Unknown => true,
        };
        self.kind.zip(step.kind).is_none_or(|(one, other)| one == other) && self.patterns.iter().any(fits)
    }
}

impl Source {
    pub(crate) fn step_definitions(&self) -> Vec<StepDefinition> {
        let code = self.wiring();
        let Some(framework) = Framework::of(self, &code) else { return Vec::new() };
        let definition = |call: &Call| {
            let is_script = framework == Framework::CucumberJs;
            let kind = match &*call.name.to_lowercase() {
                // A promise has a `then` too.
                _ if is_script && call.name == call.name.to_lowercase() => return None,
                "given" | "when" | "then" | "and" | "but" | "definestep" if is_script => None,
                "given" => Some(StepType::Given),
                "when" => Some(StepType::When),
                "then" => Some(StepType::Then),
                "step" => None,
                _ => return None,
            };
            Some(StepDefinition {
                framework,
                range: call.range.clone(),
                kind,
                patterns: framework.patterns(call)?,
            })
        };
        code.calls.iter().filter_map(definition).collect()
    }

    /// The calls by which a file has pytest-bdd run scenarios, each with its first argument if that is plain text.
    pub(crate) fn scenario_bindings(&self) -> Vec<(Range<usize>, Option<String>)> {
        let calls =
            self.wiring().calls.into_iter().filter(|it| it.name == "scenarios" || it.name == "scenario");
        let paths = |call: Call| {
            let given = if call.name == "scenario" { 1 } else { call.positional.len() };
            Vec::from_iter((0..given.max(1)).map(|at| {
                (call.range.clone(), call.positional.get(at).and_then(Value::text).map(str::to_owned))
            }))
        };
        calls.flat_map(paths).collect()
    }
}

impl Pattern {
    /// Matches anywhere in a step.
    fn regex(pattern: &str) -> Self {
        // Only Rust reads these two as the edges of a word.
        Regex::new(&pattern.replace(r"\<", "<").replace(r"\>", ">")).map_or(Self::Unknown, Self::Regex)
    }

    /// A Cucumber Expression. A parameter type of the project's own takes any text.
    fn expression(expression: &str) -> Self {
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
    fn format(format: &str, flags: &str) -> Self {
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
