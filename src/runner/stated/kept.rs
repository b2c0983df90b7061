//! The shell text that is kept of a stated command, and how its parts are put together again.

use std::path::Path;

use super::task::{way, word};

/// Why a part is kept. A part that holds others has the greatest of their roles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    /// It only prints or asks, so it matters only as a condition or in a pipe.
    Neutral,
    /// It sets a variable or changes the folder.
    Setting,
    /// It makes files.
    Preparation,
    Test,
}

#[derive(Clone)]
pub(super) struct Kept {
    pub(super) text: String,
    pub(super) role: Role,
    /// What it sets must not reach the parts after it.
    pub(super) has_own_shell: bool,
}

/// Whether shell text is one command, before which variables can be assigned.
pub(super) fn is_simple(text: &str) -> bool {
    !text.trim().contains(['$', ';', '&', '|', '\n', '`']) && !text.trim_start().starts_with(['(', '{', '#'])
}

impl Kept {
    pub(super) fn new(text: impl Into<String>, role: Role) -> Self {
        Self { text: text.into(), role, has_own_shell: false }
    }

    pub(super) fn nothing() -> Self {
        Self::new("true", Role::Neutral)
    }

    pub(super) fn in_own_shell(self) -> Self {
        let role = if self.role == Role::Setting { Role::Neutral } else { self.role };
        Self { role, has_own_shell: true, ..self }
    }

    /// Its text as a single command, which can stand beside others.
    pub(super) fn enclosed(&self) -> String {
        match (self.text.contains(['&', '|', ';', '\n']), self.has_own_shell) {
            (false, _) => self.text.clone(),
            (true, true) => format!("( {} )", self.text),
            (true, false) => format!("{{ {}; }}", self.text),
        }
    }

    pub(super) fn with_variables(self, assignments: &[String]) -> Self {
        let text = match assignments.join(" ") {
            list if list.is_empty() => return self,
            list if is_simple(&self.text) => format!("{list} {}", self.text),
            _ => format!("export {} && {}", assignments.join(" && export "), self.text),
        };
        Self { text, ..self }.in_own_shell()
    }

    /// Makes text that must start in `to` start in `from`. A `cd` at its start becomes part of the way.
    pub(super) fn moved(self, from: &Path, to: &Path) -> Self {
        let (mut to, mut text) = (to.to_owned(), self.text.as_str());
        while let Some((path, rest)) = text.strip_prefix("cd ").and_then(|it| it.split_once(" && "))
            && word(path) == path
            && let Some(further) = super::task::resolve(&to, path)
        {
            (to, text) = (further, rest);
        }
        let text = match way(from, &to).to_string_lossy() {
            way if way.is_empty() => text.to_owned(),
            way => format!("cd {} && {text}", word(&way)),
        };
        Self { text, ..self }.in_own_shell()
    }

    /// Leaves out what follows the last test, from all that one shell runs.
    pub(super) fn up_to_last_test(mut parts: Vec<Self>) -> Vec<Self> {
        parts.truncate(
            parts.iter().rposition(|part| part.role == Role::Test).map_or(parts.len(), |last| last + 1),
        );
        parts
    }

    /// Joins parts that run in turn. Among test steps that are known to be independent, one that fails stops no other.
    pub(super) fn sequence(mut parts: Vec<Self>, are_independent: bool) -> Self {
        parts.retain(|part| part.role != Role::Neutral);
        let role = match &parts[..] {
            [] => return Self::nothing(),
            [only] => return only.clone(),
            _ => parts.iter().map(|part| part.role).max().unwrap_or(Role::Neutral),
        };
        let has_several = are_independent && parts.iter().filter(|part| part.role == Role::Test).count() > 1;
        let text = |part: &Self| match part.role {
            Role::Test if has_several => {
                format!("{{ {} || failed=$?; }}", part.enclosed())
            }
            _ if part.has_own_shell => part.enclosed(),
            _ => part.text.clone(),
        };
        let text = Vec::from_iter(parts.iter().map(text)).join(" && ");
        Self::new(if has_several { format!("{text} && (exit ${{failed-0}})") } else { text }, role)
    }
}
