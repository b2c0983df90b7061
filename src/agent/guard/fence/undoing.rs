//! Git commands that take work back, which no commit hook gets to see.

use std::path::Path;

use super::places::Place;
use super::{Fence, Refusal};
use crate::agent::effects::{Call, resolve};
use crate::agent::shell::{GIT, Grammar};
use crate::workflow::team::FOLDER;

pub(super) enum Undoing {
    Across(Refusal),
    /// The subcommand, which may reach across.
    Wide(String),
    Nothing,
}

impl Fence<'_> {
    pub(super) fn undoing(&self, call: &Call) -> Undoing {
        let command = if call.words[0] == "git" { GIT.read(&call.words[1..]).operands } else { Vec::new() };
        let Some(((name, arguments), folder)) = command.split_first().zip(call.folder.as_ref()) else {
            return Undoing::Nothing;
        };
        let options = Grammar::new("sbBem", "source exclude").read(arguments);
        let mut is_wide = match name.as_str() {
            "revert" if !options.has("-n --no-commit --abort --continue --skip --quit") => {
                let reason = "git runs no hook for a revert, so it would not be held to the role's fence. \
                    Run `git revert --no-commit`, then `git commit`";
                return Undoing::Across(Refusal::new(reason.to_owned()));
            }
            "reset" if options.has("--hard") => true,
            "clean" if !options.has("-n --dry-run") => options.operands.is_empty(),
            "restore" if !options.has("-S --staged") || options.has("-W --worktree") => false,
            "checkout" => false,
            _ => return Undoing::Nothing,
        };
        for path in
            options.operands.iter().map(|word| resolve(&folder.join(word))).filter(|path| path.exists())
        {
            let Place::Within(place) = self.places.place(&path) else { continue };
            let holds_all = Path::new(FOLDER).join("shared").starts_with(&place);
            let file = if path.is_dir() { place.join("file.md") } else { place.clone() };
            if let Some(reason) = self.role.against_writing(&file).filter(|_| !holds_all) {
                let reason = format!("`git {name}` would discard work in {}, and {reason}", place.display());
                return Undoing::Across(Refusal::new(reason).about(&path));
            }
            is_wide |= holds_all;
        }
        if is_wide { Undoing::Wide(name.clone()) } else { Undoing::Nothing }
    }
}
