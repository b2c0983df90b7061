//! What every gate returns.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::test_id::TestId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Severity {
    Error,
    Warning,
    /// Listed for the reader; never blamed on the change.
    Note,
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
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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

rules! {
    NewFailure "new-failure" Error,
    Unguarded "unguarded" Strict,
    Inconclusive "inconclusive" Warning,
    Flaky "flaky" Warning,
    Waiver "waiver" Warning,
    PassesEitherWay "passes-either-way" Note,
    InheritedFailure "inherited-failure" Note,
    Environment "environment" Note,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Finding {
    pub(crate) rule: Rule,
    pub(crate) severity: Severity,
    pub(crate) message: String,
    pub(crate) next: String,
    pub(crate) path: Option<String>,
    pub(crate) line: Option<usize>,
    pub(crate) test: Option<String>,
    pub(crate) commit: Option<String>,
}

impl Finding {
    pub(crate) fn new(rule: Rule, message: impl Into<String>, next: impl Into<String>) -> Self {
        let severity = match rule.weight() {
            Weight::Error => Severity::Error,
            Weight::Strict | Weight::Warning => Severity::Warning,
            Weight::Note => Severity::Note,
        };
        let (message, next) = (message.into(), next.into());
        Self { rule, severity, message, next, path: None, line: None, test: None, commit: None }
    }

    pub(crate) fn at(self, path: &Path, line: Option<usize>) -> Self {
        Self { path: Some(path.to_string_lossy().into_owned()), line, ..self }
    }

    pub(crate) fn about(self, test: &TestId) -> Self {
        Self { test: Some(test.to_string()), ..self }
    }

    pub(crate) fn with_severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }
}
