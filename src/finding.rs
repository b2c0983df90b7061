//! What every gate returns.

use std::path::Path;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Severity {
    Error,
    Warning,
    /// Listed for the reader; never blamed on the change.
    Note,
}

impl Severity {
    pub(crate) fn name(self) -> &'static str {
        ["error", "warning", "note"][self as usize]
    }
}

/// How much a rule weighs when the settings are silent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Weight {
    Error,
    /// A warning, and an error in strict mode.
    Strict,
    Warning,
    Note,
}

macro_rules! rules {
    ($($variant:ident $name:literal $weight:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub(crate) enum Rule {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl Rule {
            pub(crate) const NAMES: &[&str] = &[$($name),*];

            pub(crate) fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub(crate) fn weight(self) -> Weight {
                match self { $(Self::$variant => Weight::$weight,)* }
            }
        }
    };
}

impl Rule {
    /// The rule whose waivers and level hold for this one too. Code that no test runs notices no mutant either.
    pub(crate) fn broader(self) -> Self {
        if self == Self::Unrun { Self::Survived } else { self }
    }
}

rules! {
    TestChanged "test-changed" Error,
    NewFailure "new-failure" Error,
    NoReport "no-report" Error,
    NoEvidence "no-evidence" Error,
    FalseRed "false-red" Error,
    FalseGreen "false-green" Error,
    FalseRefactor "false-refactor" Error,
    TooManyReds "too-many-reds" Error,
    TestOpen "test-open" Error,
    TestWeakened "test-weakened" Strict,
    DetectsTests "detects-tests" Strict,
    Unguarded "unguarded" Strict,
    TestOnlyGreen "test-only-green" Strict,
    NothingOpen "nothing-open" Strict,
    WeakRed "weak-red" Strict,
    MendedFailure "mended-failure" Strict,
    Tautology "tautology" Strict,
    Only "only" Strict,
    NotAGate "not-a-gate" Strict,
    NeedsStub "needs-stub" Warning,
    Syntax "syntax" Warning,
    NoSpec "no-spec" Error,
    Fence "fence" Error,
    TaskGate "task-gate" Error,
    TaskUnstarted "task-unstarted" Strict,
    Untraced "untraced" Error,
    Unbound "unbound" Error,
    Pipeline "pipeline" Error,
    Drift "drift" Error,
    Plan "plan" Error,
    Glossary "glossary" Warning,
    CrossContext "cross-context" Warning,
    Survived "survived" Error,
    Unrun "unrun" Error,
    TextOnly "text-only" Warning,
    TestsFail "tests-fail" Error,
    Coverage "coverage" Error,
    Lint "lint" Strict,
    Types "types" Strict,
    NotRun "not-run" Strict,
    NoAssertion "no-assertion" Warning,
    MockOnly "mock-only" Warning,
    SnapshotOnly "snapshot-only" Warning,
    Skipped "skipped" Warning,
    Internals "internals" Warning,
    Swallowed "swallowed" Warning,
    HardCoded "hard-coded" Warning,
    NeverRan "never-ran" Warning,
    OnlyInTests "only-in-tests" Warning,
    Stub "stub" Warning,
    Unused "unused" Warning,
    CiWeakened "ci-weakened" Warning,
    Suppression "suppression" Warning,
    Untried "untried" Warning,
    NotRead "not-read" Note,
    Waiver "waiver" Warning,
    PolicyChanged "policy-changed" Warning,
    Inconclusive "inconclusive" Warning,
    Flaky "flaky" Warning,
    Fixup "fixup" Warning,
    LeftToCheck "left-to-check" Warning,
    NoTests "no-tests" Warning,
    Setup "setup" Error,
    Layout "layout" Error,
    Clutter "clutter" Warning,
    StagedOnly "staged-only" Warning,
    SecretFile "secret-file" Warning,
    HookRefused "hook-refused" Error,
    NotAbsorbed "not-absorbed" Note,
    Regrouped "regrouped" Note,
    AlreadyPushed "already-pushed" Note,
    SplitAfterwards "split-afterwards" Note,
    PassesEitherWay "passes-either-way" Note,
    InheritedFailure "inherited-failure" Note,
    Exempt "exempt" Note,
    Environment "environment" Note,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Finding {
    pub(crate) rule: Rule,
    pub(crate) severity: Severity,
    pub(crate) message: String,
    pub(crate) next: String,
    pub(crate) path: Option<String>,
    pub(crate) line: Option<usize>,
    pub(crate) test: Option<String>,
    pub(crate) commit: Option<String>,
    /// Other paths by which a waiver may name it.
    #[serde(skip)]
    pub(crate) aliases: Vec<String>,
    /// No trial bears it out, so strict mode leaves it a warning.
    #[serde(skip)]
    pub(crate) is_question: bool,
    /// A review shows the findings of one rule that share this as one. Empty if it stands alone.
    #[serde(skip)]
    pub(crate) cause: String,
}

type Adviser = Box<dyn Fn(&Finding) -> Option<String> + Send + Sync>;

static ADVISER: OnceLock<Adviser> = OnceLock::new();

impl Finding {
    /// For the rest of this process, `adviser` replaces the next steps that the reader may not take.
    pub(crate) fn advise_with(adviser: impl Fn(&Self) -> Option<String> + Send + Sync + 'static) {
        ADVISER.get_or_init(|| Box::new(adviser));
    }

    pub(crate) fn advised(self) -> Self {
        let next = ADVISER.get().and_then(|adviser| adviser(&self));
        Self { next: next.unwrap_or(self.next), ..self }
    }

    pub(crate) fn new(rule: Rule, message: impl Into<String>, next: impl Into<String>) -> Self {
        let severity = match rule.weight() {
            Weight::Error => Severity::Error,
            Weight::Strict | Weight::Warning => Severity::Warning,
            Weight::Note => Severity::Note,
        };
        Self {
            rule,
            severity,
            message: message.into(),
            next: next.into(),
            path: None,
            line: None,
            test: None,
            commit: None,
            aliases: Vec::new(),
            is_question: false,
            cause: String::new(),
        }
    }

    pub(crate) fn at(self, path: &Path, line: Option<usize>) -> Self {
        Self { path: Some(path.to_string_lossy().into_owned()), line, ..self }
    }

    pub(crate) fn about(self, test: &impl ToString) -> Self {
        Self { test: Some(test.to_string()), ..self }
    }

    pub(crate) fn known_as(self, paths: impl IntoIterator<Item: AsRef<Path>>) -> Self {
        let aliases = paths.into_iter().map(|path| path.as_ref().to_string_lossy().into_owned()).collect();
        Self { aliases, ..self }
    }

    pub(crate) fn caused_by(self, cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), ..self }
    }

    /// `path:line: `, unless the message names the place already.
    pub(crate) fn place(&self) -> String {
        match (self.path.as_deref().filter(|path| !self.message.contains(path)), self.line) {
            (Some(path), Some(line)) => format!("{path}:{line}: "),
            (Some(path), None) => format!("{path}: "),
            (None, _) => String::new(),
        }
    }

    pub(crate) fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub(crate) fn with_severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }
}

/// " (and 3 more)", after naming the first of `count`.
pub(crate) fn and_more(count: usize) -> String {
    if count > 1 { format!(" (and {} more)", count - 1) } else { String::new() }
}

#[cfg(test)]
mod tests {
    use super::Rule;

    #[test]
    fn the_manual_gives_each_rule_once_with_its_level() {
        let rows = include_str!("../docs/rules.md").lines().filter_map(|line| line.strip_prefix("| `"));
        let mut given: Vec<String> = rows.map(|row| row.split(" | ").take(2).collect()).collect();
        let weight = |name: &str| serde_json::from_value::<Rule>(name.into()).unwrap().weight();
        let mut known: Vec<String> =
            Rule::NAMES.iter().map(|name| format!("{name}`{:?}", weight(name)).to_lowercase()).collect();
        given.sort();
        known.sort();
        assert_eq!(given, known);
    }
}
