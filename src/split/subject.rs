//! A conventional subject that names what a group of pieces changes.

use std::collections::BTreeSet;
use std::path::Path;

use super::Split;
use super::cut::Cut;
use super::facts::{Facts, Role};
use crate::lang::{Block, Shape};

const WIDTH: usize = 72;
/// Where a single long name is cut off.
const GREATEST_WIDTH: usize = 100;

/// A subject, before it is fitted to the line.
struct Draft {
    kind: &'static str,
    verb: &'static str,
    objects: Vec<String>,
    /// The piece whose file gives the scope.
    main: Option<usize>,
}

impl Split {
    pub(super) fn subject(&self, pieces: &[usize]) -> String {
        let having =
            |role: Role| Vec::from_iter(pieces.iter().copied().filter(|&it| self.facts[it].role == role));
        let role =
            [Role::Code, Role::Test, Role::Dependency].into_iter().find(|role| !having(*role).is_empty());
        let role = role.or(pieces.iter().map(|&it| self.facts[it].role).min()).unwrap_or_default();
        let own = having(role);
        let plain = |kind, verb| Draft { kind, verb, objects: self.files(&own), main: None };
        let draft = match role {
            Role::Code => self.of_code(&own),
            Role::Test => self.of_tests(&own),
            Role::Import if own.iter().all(|&it| self.facts[it].in_tests) => {
                plain("test", "update the imports of")
            }
            Role::Import => plain("chore", "update the imports of"),
            Role::Helper | Role::Data => plain("test", self.verb(&own)),
            Role::Dependency => plain("build", self.verb(&own)),
            Role::Settings if own.iter().all(|&it| is_for_ci(self.work.path_of(it))) => {
                plain("ci", self.verb(&own))
            }
            Role::Settings => plain("chore", self.verb(&own)),
            Role::Style => plain("style", "reformat"),
            Role::Docs => plain("docs", self.verb(&own)),
        };
        let scope =
            draft.main.and_then(|piece| self.scopes.of(self.work.path_of(piece), &self.facts[piece].name));
        let scope = scope.map(|scope| format!("({scope})")).unwrap_or_default();
        fitted(&format!("{}{scope}: {}", draft.kind, draft.verb), draft.objects)
    }

    /// The subject of a red: what these tests say that the code should do.
    pub(super) fn expectation(&self, tests: &[usize]) -> String {
        let titles = self.titles(tests);
        if titles.is_empty() { fitted("red: extend", self.files(tests)) } else { fitted("red:", titles) }
    }

    fn of_code(&self, pieces: &[usize]) -> Draft {
        let chosen = |is_chosen: &dyn Fn(usize, &Facts) -> bool| {
            Vec::from_iter(pieces.iter().copied().filter(|&it| is_chosen(it, &self.facts[it])))
        };
        let draft =
            |kind, verb, objects, of: &[usize]| Draft { kind, verb, objects, main: of.first().copied() };
        let all = |words: fn(&Facts) -> &String| {
            BTreeSet::from_iter(pieces.iter().map(|&it| words(&self.facts[it])).filter(|it| !it.is_empty()))
        };
        let is_only_moved =
            all(|it| &it.arriving) == all(|it| &it.leaving) && !all(|it| &it.leaving).is_empty();
        let renames = BTreeSet::from_iter(pieces.iter().map(|&it| &self.facts[it].substitution));
        let moved = chosen(&|piece, _| {
            let delta = &self.work.file_of(piece).delta;
            delta.is_rename() && matches!(self.work.pieces[piece].cut, Cut::Rename | Cut::Whole)
        });
        let added = chosen(&|_, facts| facts.is_new);
        let public = chosen(&|piece, facts| {
            let file = self.work.file_of(piece);
            let block = facts.new_block.map(|it| &file.new.blocks[it]).filter(|_| facts.is_new);
            let is_public = |it: &Block| !it.name.is_empty() && !it.name.starts_with('_') && !facts.is_typing;
            let is_variant = |it: &Block| it.outer.is_some() && it.name.starts_with(char::is_uppercase);
            block.is_some_and(|it| {
                is_public(it) && (it.shape != Shape::Other || is_variant(it) || file.delta.old.is_none())
            })
        });
        let edited = chosen(&|_, facts| !facts.is_new && !facts.is_removal);
        if let Some(&first) = moved.first() {
            let delta = &self.work.file_of(first).delta;
            let to = if delta.old_path.file_name() == delta.path.file_name() {
                delta.path.parent().unwrap_or(&delta.path).join("").display().to_string()
            } else {
                file_name(&delta.path)
            };
            let object =
                format!("{} to {to}", file_name(&delta.old_path)).trim_end_matches(" to ").to_owned();
            let is_pure =
                pieces.iter().all(|&it| moved.contains(&it) || self.facts[it].substitution.is_some());
            draft(if is_pure { "refactor" } else { "fix" }, "move", vec![object], &moved)
        } else if let [Some((old, new))] = Vec::from_iter(renames)[..]
            && pieces.iter().any(|&it| self.facts[it].undefines.contains(old))
        {
            draft("refactor", "rename", vec![format!("{old} to {new}")], pieces)
        } else if is_only_moved && edited.is_empty() {
            draft("refactor", "move", self.names(&added), &added)
        } else if pieces.iter().all(|&it| self.facts[it].is_typing) {
            draft("refactor", "adjust the types of", self.names(pieces), pieces)
        } else if !public.is_empty() || edited.is_empty() && !added.is_empty() {
            let shown = if public.is_empty() { added } else { public };
            let is_whole =
                |it: &usize| !self.facts[*it].name.is_empty() || self.work.file_of(*it).delta.old.is_none();
            let verb = if shown.iter().any(is_whole) { "add" } else { "extend" };
            draft("feat", verb, self.names(&shown), &shown)
        } else if edited.is_empty() {
            draft("refactor", "remove", self.names(pieces), pieces)
        } else {
            draft("fix", "update", self.names(&edited), &edited)
        }
    }

    fn of_tests(&self, pieces: &[usize]) -> Draft {
        let (titles, verb) = (self.titles(pieces), self.verb(pieces));
        let quoted = titles.iter().map(|title| format!("\"{title}\"")).collect();
        let objects = if titles.is_empty() { self.files(pieces) } else { quoted };
        Draft { kind: "test", verb, objects, main: None }
    }

    fn titles(&self, pieces: &[usize]) -> Vec<String> {
        let title = |&piece: &usize| {
            let (file, facts) = (self.work.file_of(piece), &self.facts[piece]);
            let block = facts.block(file).map(|(side, it)| &side.blocks[it])?;
            let words =
                if facts.name.contains(' ') { vec![facts.name.clone()] } else { words_in_name(&facts.name) };
            let title =
                words.iter().skip_while(|word| *word == "test").cloned().collect::<Vec<_>>().join(" ");
            (block.shape == Shape::Test && title.contains(char::is_alphanumeric)).then_some(title)
        };
        pieces.iter().filter_map(title).collect()
    }

    fn verb(&self, pieces: &[usize]) -> &'static str {
        match pieces.iter().map(|&piece| &self.facts[piece]) {
            all if all.clone().all(|facts| facts.is_new) => "add",
            all if all.clone().all(|facts| facts.is_removal) => "remove",
            _ => "update",
        }
    }

    fn files(&self, pieces: &[usize]) -> Vec<String> {
        pieces.iter().map(|&piece| file_name(self.work.path_of(piece))).collect()
    }

    fn names(&self, pieces: &[usize]) -> Vec<String> {
        let name = |&piece: &usize| {
            let (side, block) = self.facts[piece].block(self.work.file_of(piece))?;
            let block = Some(&side.blocks[block]).filter(|block| !block.name.is_empty())?;
            let outer = block.outer.map(|it| side.blocks[it].name.as_str()).filter(|outer| !outer.is_empty());
            Some(outer.map_or(block.title.clone(), |outer| format!("{outer}.{}", block.title)))
        };
        let names: Vec<String> = pieces.iter().filter_map(name).collect();
        if names.is_empty() { self.files(pieces) } else { names }
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn is_for_ci(path: &Path) -> bool {
    [".github/workflows", ".gitlab-ci.yml", ".circleci", ".ci"].iter().any(|top| path.starts_with(top))
}

/// Makes a subject of `start` and as many of the objects as fit on one line.
fn fitted(start: &str, mut objects: Vec<String>) -> String {
    let mut seen = BTreeSet::new();
    objects.retain(|object| seen.insert(object.clone()));
    let line = |shown: usize| match objects.split_at(shown) {
        ([first @ .., last], []) if !first.is_empty() => format!("{start} {} and {last}", first.join(", ")),
        (all, []) => format!("{start} {}", all.concat()),
        (first, rest) => format!("{start} {} and {} more", first.join(", "), rest.len()),
    };
    let mut choices = (1..=objects.len().min(3)).rev().map(line);
    let line = choices.find(|it| it.chars().count() <= WIDTH).unwrap_or_else(|| line(objects.len().min(1)));
    let printable = line.chars().map(|letter| if letter.is_control() { ' ' } else { letter });
    printable.take(GREATEST_WIDTH).collect::<String>().trim_end().to_owned()
}

/// Splits a name into words, so that `TestGetIP` and `test_get_ip` both give test, get, ip.
pub(super) fn words_in_name(name: &str) -> Vec<String> {
    heck::ToSnakeCase::to_snake_case(name).split('_').map(str::to_owned).collect()
}
