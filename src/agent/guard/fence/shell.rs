//! A role's shell commands. One that plainly crosses the fence is refused, and one that may cross it is audited.

use std::path::Path;

use anyhow::{Result, bail};

use super::places::Place;
use super::undoing::Undoing;
use super::{Fence, Refusal};
use crate::agent::effects::{Call, ToolEffects, resolve};
use crate::agent::reading::Reading;
use crate::agent::shell::{GIT, Grammar, Looking, SH, looking};
use crate::config::QA_SCRIPT;
use crate::workflow::team::fence::Side;
use crate::workflow::team::sessions::{self, PIN};
use crate::workflow::team::{FOLDER, Role};

/// Where source is usually kept, for commands in which we can only look for names.
const SOURCE_FOLDERS: [&str; 4] = ["src/", "lib/", "app/", "pkg/"];

/// What QA's tools need or leave. A command that names one shows no source.
const TOOLING: [&str; 7] =
    ["node_modules", ".venv", "venv", ".env", ".pytest_cache", "test-results", "playwright-report"];

pub(super) fn is_tooling(name: &Path) -> bool {
    !name.starts_with(FOLDER) && name.iter().any(|part| TOOLING.iter().any(|known| part == *known))
}

/// The operands of a call of `git stdd`.
fn ours(call: &Call) -> Option<Vec<String>> {
    let arguments = match call.words.split_first()? {
        (program, arguments) if program == "git-stdd" => arguments.to_vec(),
        (program, arguments) if program == "git" => {
            GIT.read(arguments).operands.split_first().filter(|(name, _)| *name == "stdd")?.1.to_vec()
        }
        _ => return None,
    };
    Some(Grammar::new("", "format").read(&arguments).operands)
}

/// The role that a `git stdd role` in this command would take.
pub(super) fn switch(effects: &ToolEffects) -> Result<Option<Option<Role>>> {
    let wanted = effects.calls.iter().rev().filter_map(ours).find_map(|operands| match &operands[..] {
        [command, name] if command == "role" => sessions::parse(name).ok(),
        _ => None,
    });
    wanted.iter().try_for_each(|role| sessions::require_free(*role))?;
    if sessions::pinned().is_some() && effects.calls.iter().any(|call| call.variables.contains_key(PIN)) {
        bail!("{PIN} pins the role, and only the user sets it");
    }
    Ok(wanted)
}

pub(super) fn is_about_the_role(call: &Call) -> bool {
    ours(call).is_some_and(|operands| operands.first().is_some_and(|it| it == "role" || it == "doctor"))
        || ["echo", "printf", "rm", "cd"].contains(&call.words[0].as_str())
}

/// Whether the call runs QA's test script, which every role may do.
fn runs_the_tests(call: &Call) -> bool {
    let is_script =
        |word: &String| call.folder.iter().any(|folder| resolve(&folder.join(word)).ends_with(QA_SCRIPT));
    match call.words[0].as_str() {
        "sh" | "bash" | "dash" | "zsh" | "source" | "." => {
            SH.read(&call.words[1..]).operands.first().is_some_and(is_script)
        }
        program => Path::new(QA_SCRIPT).ends_with(program),
    }
}

impl Fence<'_> {
    pub(super) fn against_command(&self, command: &str, effects: &ToolEffects) -> Option<Refusal> {
        let mut readings: Vec<Reading> = effects.inputs.iter().map(|path| Reading::of(path)).collect();
        // A file that the command writes is no part of what it does, and may be code that the log must not show.
        let texts = effects.writes.iter().filter_map(|write| write.content.text());
        let written = texts.filter(|text| text.trim().contains(' '));
        let command = &written.fold(command.to_owned(), |command, text| command.replace(text.trim(), "…"));
        let mut doubt = None;
        for call in effects.calls.iter().filter(|call| !runs_the_tests(call)) {
            if call.words[0].starts_with("git")
                && let Some(pinned) = call.variables.get(PIN)
                && sessions::parse(pinned).ok() != Some(Some(self.role))
            {
                let reason = format!("only the user sets {PIN}; to change roles, run `git stdd role NAME`");
                return Some(Refusal::new(reason));
            }
            match self.undoing(call) {
                Undoing::Across(refusal) => return Some(refusal),
                Undoing::Wide(what) => {
                    doubt = doubt.or(Some(format!("`git {what}` may discard another role's work")))
                }
                Undoing::Nothing => {}
            }
            let reached = match looking(call) {
                Looking::At(plain) => {
                    readings.extend(plain);
                    None
                }
                Looking::Around(mut wide) => {
                    wide.retain(|reading| !self.is_tooling(&reading.path));
                    readings.extend(wide.iter().map(|it| Reading { is_shallow: true, ..it.clone() }));
                    let reached = wide.iter().find_map(|reading| self.places.reached(self.role, reading));
                    reached.map(|it| self.places.shown(&it.path).display().to_string())
                }
                Looking::Unknown => self.named_across(call).or_else(|| self.mentioned_across(command)),
            };
            doubt = doubt.or(reached.map(|name| format!("`{}` may reach {name}", call.words[0])));
        }
        readings.retain(|reading| !self.is_tooling(&reading.path));
        let refusal = readings.iter().find_map(|reading| self.against_reading(reading));
        if let Some(why) = doubt.filter(|_| refusal.is_none()) {
            // The command is no worse for a log that cannot be written.
            let _ = self.places.team.audit(self.role, &why, command);
        }
        refusal
    }

    fn is_tooling(&self, path: &Path) -> bool {
        matches!(self.places.place(path), Place::Within(name) if is_tooling(&name))
    }

    /// Finds a path across the fence among the call's operands, or in the folder that it runs in.
    fn named_across(&self, call: &Call) -> Option<String> {
        let folder = call.folder.as_ref()?;
        let paths = call.words[1..]
            .iter()
            .map(|word| folder.join(word))
            .filter(|path| path.exists() && !self.is_tooling(path));
        let is_across = |reading: &Reading| {
            let is_anothers = |name: &Path| self.foreign_folders().any(|it| name.starts_with(it));
            self.places.reached(self.role, reading).is_some()
                || matches!(self.places.place(&reading.path), Place::Within(name) if is_anothers(&name))
        };
        let mut named =
            paths.chain([folder.clone()]).map(|path| Reading { is_shallow: true, ..Reading::of(&path) });
        named.find(is_across).map(|it| self.places.shown(&it.path).display().to_string())
    }

    /// Finds a folder across the fence that is mentioned anywhere in the command, as in a script or a string.
    fn mentioned_across(&self, command: &str) -> Option<String> {
        let text = command.replace(QA_SCRIPT, "");
        let sources = SOURCE_FOLDERS
            .map(str::to_owned)
            .into_iter()
            .filter(|_| self.role.cannot_read() == Some(Side::Source));
        let is_in_name = |letter: char| letter.is_alphanumeric() || "_-".contains(letter);
        let is_mentioned = |mark: &String| {
            text.match_indices(mark.as_str()).any(|(at, _)| {
                let word = text[..at].rsplit([' ', '\n', '"', '\'', '=', '(']).next().unwrap_or_default();
                !word.ends_with(is_in_name) && !word.contains(FOLDER) && !word.contains(':')
            })
        };
        self.foreign_folders().chain(sources).find(is_mentioned)
    }

    fn foreign_folders(&self) -> impl Iterator<Item = String> {
        Role::ALL.into_iter().filter(|other| *other != self.role).map(|other| format!("{FOLDER}/{other}"))
    }
}
