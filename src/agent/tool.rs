//! From a tool's input to what it would do.

use std::path::Path;

use serde_json::Value;

use super::effects::{Content, ToolEffects, path_from};
use super::reading::Reading;
use super::{patch, powershell, shell};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tool {
    Read,
    /// For text, in the files of a folder.
    Search,
    /// For files, by patterns.
    Glob,
    /// A whole file, or replacements in one.
    Write,
    Notebook,
    Patch,
    Delete,
    Shell,
    PowerShell,
}

fn text<'v>(input: &'v Value, keys: &[&str]) -> Result<&'v str, String> {
    let found = keys.iter().find_map(|key| input[key].as_str());
    found.ok_or_else(|| format!("the tool's input has no text under `{}`", keys[0]))
}

/// The text, or the list of texts, under each of `keys`.
fn texts<'v>(input: &'v Value, keys: &[&str]) -> Vec<&'v str> {
    let values =
        keys.iter().flat_map(|key| input[key].as_array().map_or(std::slice::from_ref(&input[key]), |it| it));
    values.filter_map(Value::as_str).filter(|text| !text.is_empty()).collect()
}

const PATCH_KEYS: [&str; 4] = ["command", "patch", "input", "patchText"];

fn patch_in(input: &Value) -> Result<&str, String> {
    input.as_str().map_or_else(|| text(input, &PATCH_KEYS), Ok)
}

impl Tool {
    /// What it is with this input. Copilot has one name for several tools, and `Monitor` may only listen to a socket.
    pub(super) fn given(self, input: &Value) -> Option<Self> {
        Some(match self {
            Self::Write if input["command"] == "view" => Self::Read,
            Self::Write if patch_in(input).is_ok_and(|it| it.contains("*** Begin Patch")) => Self::Patch,
            Self::Shell if input.get("ws").is_some() && input.get("command").is_none() => return None,
            tool => tool,
        })
    }

    pub(super) fn only_reads(self) -> bool {
        matches!(self, Self::Read | Self::Search | Self::Glob)
    }

    /// What a tool that only reads would be shown.
    pub(super) fn readings(self, input: &Value, folder: &Path) -> Vec<Reading> {
        let keys = [
            "file_path",
            "filePath",
            "path",
            "dir_path",
            "notebook_path",
            "absolute_path",
            "target_directory",
        ];
        let mut places: Vec<_> = texts(input, &keys).iter().map(|name| path_from(folder, name)).collect();
        // Beside a pattern these are Copilot's folders, and without one they are Gemini's patterns.
        let has_pattern = input.get("pattern").is_some();
        places.extend(
            texts(input, &["paths"]).iter().filter(|_| has_pattern).map(|name| path_from(folder, name)),
        );
        places.extend(places.is_empty().then(|| folder.to_owned()));
        let read = |place: &Path| match self {
            Self::Read => vec![Reading::of(place)],
            Self::Search => {
                let filters = texts(input, &["glob", "include", "include_pattern"]).join(" ");
                // Commas part the patterns too, except in braces.
                let apart = |word: &'_ str| match word.contains('{') {
                    true => vec![word.to_owned()],
                    false => word.split(',').map(str::to_owned).collect(),
                };
                let patterns = filters.split_whitespace().flat_map(apart);
                vec![Reading::of(place).filtered(patterns).of_types(texts(input, &["type"]))]
            }
            Self::Glob if has_pattern => {
                texts(input, &["pattern"]).iter().map(|pattern| Reading::matching(place, pattern)).collect()
            }
            Self::Glob => match &texts(input, &["glob_pattern", "include", "paths"])[..] {
                [] => vec![Reading::of(place)],
                patterns => patterns.iter().map(|pattern| Reading::matching(place, pattern)).collect(),
            },
            _ => Vec::new(),
        };
        places.iter().flat_map(|place| read(place)).collect()
    }

    /// Works out what the tool would do. `Err` says what is wrong with the input.
    pub(super) fn effects(self, input: &Value, folder: &Path) -> Result<ToolEffects, String> {
        let path = || match text(input, &["file_path", "filePath", "path", "notebook_path"])? {
            name if name.is_empty() || name.contains('\0') => {
                Err("the tool's input has no usable path".to_owned())
            }
            name => Ok(path_from(folder, name)),
        };
        let mut effects = ToolEffects::default();
        match self {
            Self::Read | Self::Search | Self::Glob => {}
            Self::Write => {
                let path = path()?;
                let content = match text(input, &["content", "contents", "file_text"]) {
                    Ok(content) => Content::Known(content.into()),
                    Err(_) if input["command"] == "insert" => Content::Unknown,
                    Err(flaw)
                        if ["edits", "new_string", "newString", "old_str"]
                            .iter()
                            .all(|key| input.get(key).is_none()) =>
                    {
                        return Err(flaw);
                    }
                    Err(_) => edited(effects.content(&path).text(), input)?.into(),
                };
                effects.write(&path, content);
            }
            Self::Notebook => drop(effects.write(&path()?, Content::Unknown)),
            Self::Delete => drop(effects.write(&path()?, Content::Gone)),
            Self::Patch => patch::apply(patch_in(input)?, folder, &mut effects)?,
            Self::PowerShell => {
                shell::read(&powershell::as_sh(text(input, &["command"])?), folder, &mut effects)
            }
            Self::Shell => {
                let named = text(input, &["dir_path", "working_directory", "workdir"]).unwrap_or_default();
                shell::read(text(input, &["command"])?, &folder.join(named), &mut effects);
            }
        }
        Ok(effects)
    }
}

/// Applies a tool's replacements. Returns `None` if the old text is not there exactly, since hosts then guess.
fn edited(mut file: Option<String>, input: &Value) -> Result<Option<String>, String> {
    for edit in input["edits"].as_array().map_or(std::slice::from_ref(input), Vec::as_slice) {
        let old = text(edit, &["old_string", "oldString", "old_str"])?;
        let new = match text(edit, &["new_string", "newString", "new_str"]) {
            // Copilot leaves the new text out of a deletion.
            Err(_) if edit.get("old_str").is_some() => "",
            new => new?,
        };
        let is_everywhere =
            ["replace_all", "replaceAll", "allow_multiple"].iter().any(|key| edit[key] == true);
        file = file.and_then(|file| {
            if old.is_empty() {
                return file.trim().is_empty().then(|| new.to_owned());
            }
            let with_crlf = |text: &str| text.replace("\r\n", "\n").replace('\n', "\r\n");
            let forms = [(old.to_owned(), new.to_owned()), (with_crlf(old), with_crlf(new))];
            let (old, new) = forms.into_iter().find(|(old, _)| file.contains(old))?;
            Some(file.replacen(&old, &new, if is_everywhere { usize::MAX } else { 1 }))
        });
    }
    Ok(file)
}
