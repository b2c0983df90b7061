//! Borrowed files that may have been made from what a change edits, and so hide its absence.

use std::path::Path;

use super::Pair;
use crate::change::{Change, Part};
use crate::engine::{files_in, is_made_from};
use crate::finding::{Finding, Rule};
use crate::git::Repo;
use crate::lang::Language;
use crate::runner::is_build_output;

/// The endings of pages, styles and pictures.
const PAGES: &str = "html htm jinja j2 hbs ejs vue svelte css scss less svg png jpg";

/// Finds such a file or folder among what the tests of a pair were lent.
pub(super) fn borrowed_build<'p>(repo: &Repo, change: &Change, pair: &'p Pair) -> Option<&'p Path> {
    let is_made_from_the_change = |borrowed: &&Path| {
        let made = files_in(&repo.root, borrowed);
        let name = borrowed.file_name().unwrap_or_default().to_string_lossy();
        change.edits(Part::Production).map(|file| &file.delta.path).any(|source| {
            let writes_it = || {
                let is_generator =
                    ["gen", "build"].iter().any(|word| source.to_string_lossy().contains(word));
                is_generator
                    && repo.read_text(change.tip, source).ok().flatten().is_some_and(|it| it.contains(&*name))
            };
            made.iter().any(|made| may_be_made_from(made, source)) || writes_it()
        })
    };
    let mut borrowed = pair.with.borrowed.iter().map(Path::new);
    borrowed
        .find(|it| is_build_output(it) || is_made_from_the_change(it))
        .filter(|_| pair.with.suite.settings.build.is_none())
}

fn may_be_made_from(made: &Path, source: &Path) -> bool {
    let name = made.file_name().unwrap_or_default().to_string_lossy();
    // Code is generated from schemas, grammars and the like. Local settings and a file with the version are not.
    let is_generated = Language::of(made).is_some()
        && !["version", "settings", "config", "secret"].iter().any(|word| name.contains(word))
        && Language::of(source).is_none()
        && !source.extension().is_some_and(|ending| PAGES.split(' ').any(|it| ending == it));
    is_made_from(made, source) || is_generated
}

pub(super) fn finding(built: &Path) -> Finding {
    let message = format!(
        "{} was copied from your checkout, and may be a stale build of the changed code",
        built.display()
    );
    let next = "add `build = \"THE COMMAND THAT MAKES IT\"` under `[[suite]]` in .stdd.toml, so that each tree makes its own";
    Finding::new(Rule::Inconclusive, message, next)
}
