//! A conventional subject that names what a group of pieces changes.

use std::collections::BTreeSet;
use std::path::Path;

use super::Split;
use super::cut::Cut;
use super::facts::{Facts, Role};
use crate::git::Delta;
use crate::lang::{Block, Shape, is_version};
use crate::workflow::wording::counted;

const WIDTH: usize = 72;
const MOST_NAMED: usize = 3;
/// Where a single long name is cut off.
const GREATEST_WIDTH: usize = 100;

/// The longest title of a test that is taken for a subject.
const LONGEST_SENTENCE: usize = 80;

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
            Role::Code => self.by_proof(self.of_code(&own), &own, &having(Role::Test)),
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
        let line = |scope: &str, (verb, objects): &(&str, Vec<String>)| {
            format!("{}{scope}: {}", draft.kind, format!("{verb} {}", listed(objects)).trim_start())
        };
        let own_words = (draft.verb, distinct(draft.objects.clone()));
        let choices = [vec![own_words.clone()], self.wider(&draft, &own)].concat();
        let mut lines = (choices.iter().filter(|(_, objects)| objects.len() <= MOST_NAMED))
            .flat_map(|choice| [line(&scope, choice), line("", choice)]);
        let longer = || if own_words.1.len() == 1 { &own_words } else { &choices[choices.len() - 1] };
        printable(&lines.find(|it| it.chars().count() <= WIDTH).unwrap_or_else(|| line("", longer())))
    }

    /// Ever wider words for what a draft lists, for when that list is too long for a subject.
    fn wider(&self, draft: &Draft, pieces: &[usize]) -> Vec<(&'static str, Vec<String>)> {
        let objects = distinct(draft.objects.clone());
        if objects.len() < 2 {
            return Vec::new();
        } else if (draft.kind, draft.verb) == ("feat", "add") {
            // The first of the new names say more than the name of their file.
            return (1..=MOST_NAMED.min(objects.len()))
                .rev()
                .map(|it| ("add", objects[..it].to_vec()))
                .collect();
        }
        let all = |is: fn(&Delta) -> bool| pieces.iter().all(|&it| is(&self.work.file_of(it).delta));
        let verb = match draft.verb {
            "add" if !all(|it| it.old.is_none()) => "extend",
            "remove" if !all(|it| it.new.is_none()) => "remove parts of",
            "move" => "rearrange",
            verb => verb,
        };
        let class = |&piece: &usize| {
            let (side, block) = self.facts[piece].block(self.work.file_of(piece))?;
            Some(side.blocks[side.outwards(Some(block)).last()?].name.clone()).filter(|it| !it.is_empty())
        };
        let classes = pieces.iter().map(class).collect::<Option<Vec<_>>>().filter(|_| draft.main.is_some());
        let folder = |&piece: &usize| match self.work.path_of(piece).parent().filter(|it| *it != "") {
            Some(folder) => folder.join("").display().to_string(),
            None => file_name(self.work.path_of(piece)),
        };
        let count = BTreeSet::from_iter(pieces.iter().map(|&it| self.work.path_of(it))).len();
        let places = [self.files(pieces), pieces.iter().map(folder).collect(), vec![counted(count, "file")]];
        classes.into_iter().chain(places).map(|objects| (verb, distinct(objects))).collect()
    }

    /// The subject of a red: what these tests say that the code should do.
    pub(super) fn expectation(&self, label: &str, tests: &[usize]) -> String {
        let (verb, objects) = match self.titles(tests) {
            titles if titles.is_empty() => (" extend", distinct(self.files(tests))),
            titles => ("", distinct(titles)),
        };
        let line = |count: usize| format!("{label}{verb} {}", listed(&objects[..count.min(objects.len())]));
        printable(
            &(2..=MOST_NAMED)
                .rev()
                .map(line)
                .find(|it| it.chars().count() <= WIDTH)
                .unwrap_or_else(|| line(1)),
        )
    }

    /// Takes the type and the words of a subject from the tests that prove its code, if there are any.
    fn by_proof(&self, draft: Draft, code: &[usize], tests: &[usize]) -> Draft {
        let seen = |test: &usize| self.evidence.tests.get(test);
        let mut proving = Vec::from_iter(tests.iter().copied().filter(|it| {
            self.facts[*it].substitution.is_none()
                && !self.facts[*it].is_removal
                && seen(it).is_none_or(|seen| !seen.passes_either_way)
        }));
        let is_proven = proving.iter().filter_map(seen).any(|it| !it.needs.is_empty());
        if proving.is_empty() || draft.kind == "refactor" && !is_proven {
            return draft;
        }
        proving
            .sort_by_key(|it| (seen(it).is_none_or(|seen| seen.needs.is_empty()), !self.facts[*it].is_new));
        let own = || code.iter().map(|&it| &self.facts[it]);
        let news = BTreeSet::from_iter(
            own().flat_map(|it| it.defines.iter().chain(it.parameters.intersection(&it.after))),
        );
        let is_new_to = |test: &usize| {
            seen(test).is_some_and(|it| it.lacks_a_name)
                || self.facts[*test].added().any(|word| news.contains(word))
        };
        // Old code that only gains lines which name the new, as a table of routes does, behaves as it did.
        let only_adds =
            own().all(|it| it.is_new || it.leaving.is_empty() && it.added().any(|word| news.contains(word)));
        let is_feature = proving.iter().any(is_new_to) || only_adds && draft.kind == "feat";
        let edited = Vec::from_iter(
            code.iter().copied().filter(|&it| !self.facts[it].is_new && !self.facts[it].is_removal),
        );
        let draft = match (is_feature, draft.kind) {
            (true, "feat") => draft,
            (true, _) if draft.verb == "move" => Draft { kind: "feat", ..draft },
            (true, _) => Draft { kind: "feat", verb: "extend", ..draft },
            _ if edited.is_empty() => Draft { kind: "fix", ..draft },
            _ => Draft { kind: "fix", verb: "correct", objects: self.names(&edited), main: Some(edited[0]) },
        };
        // The scope must be that of the code which the words are about.
        let needed = seen(&proving[0]).and_then(|it| it.needs.iter().copied().find(|it| code.contains(it)));
        let is_elsewhere =
            |&it: &usize| draft.main.is_some_and(|main| self.work.path_of(main) != self.work.path_of(it));
        let draft = Draft {
            main: needed.filter(is_elsewhere).filter(|it| is_feature || edited.contains(it)).or(draft.main),
            ..draft
        };
        let name = draft.main.map_or("", |it| &self.facts[it].name);
        let action = format!("{} {}", draft.verb, draft.objects.first().map_or("", String::as_str));
        let sentences =
            self.titles(&proving).into_iter().filter_map(|title| sentence(&action, name, &title, is_feature));
        match sentences.into_iter().find(|it| it.chars().count() <= LONGEST_SENTENCE) {
            Some(sentence) => Draft { verb: "", objects: vec![sentence], ..draft },
            None => draft,
        }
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
        } else if is_only_moved && edited.iter().all(|&it| self.facts[it].is_typing) {
            let moved = [added, edited].concat();
            draft("refactor", "move", self.names(&moved), &moved)
        } else if let [only] = pieces
            && let Some(version) = self.facts[*only].prose.iter().find(|it| is_version(it))
            && self.facts[*only].name.trim_matches('_').eq_ignore_ascii_case("version")
        {
            Draft { kind: "chore", verb: "set the version to", objects: vec![version.clone()], main: None }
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

/// What a test's title says of the code called `name`. `None` if it says little beyond that name.
/// A title that is only a word or two on the case follows `action`, which says what was done.
fn sentence(action: &str, name: &str, title: &str, is_new: bool) -> Option<String> {
    const EMPTY: [&str; 9] = ["test", "tests", "works", "basic", "simple", "it", "should", "ok", "correctly"];
    let (own, title) = (words_in_name(name), title.trim_start_matches("should ").trim_end_matches('.'));
    let words =
        Vec::from_iter(words_in_name(title).into_iter().filter(|word| !EMPTY.contains(&word.as_str())));
    let is_telling = |word: &&String| !own.contains(word) && word.contains(char::is_alphabetic);
    let telling = Vec::from_iter(words.iter().filter(is_telling).map(String::as_str));
    // Linters refuse a subject that starts like a sentence.
    let title = match title.split_at_checked(1) {
        Some((first, rest)) if rest.starts_with(char::is_lowercase) => first.to_lowercase() + rest,
        _ => title.to_owned(),
    };
    match telling.len() {
        0 => None,
        1 if is_new => None,
        // A first word that ends in "s" is most often a verb, which makes a sentence.
        1 | 2 if !telling[0].ends_with('s') => Some(format!("{action} ({})", telling.join(" "))),
        1 | 2 if telling.len() == words.len() && !name.is_empty() => Some(format!("{name} {title}")),
        _ => Some(title),
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn is_for_ci(path: &Path) -> bool {
    [".github/workflows", ".gitlab-ci.yml", ".circleci", ".ci"].iter().any(|top| path.starts_with(top))
}

fn distinct(mut objects: Vec<String>) -> Vec<String> {
    let mut seen = BTreeSet::new();
    objects.retain(|object| seen.insert(object.clone()));
    objects
}

fn listed(objects: &[String]) -> String {
    match objects {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => objects.concat(),
    }
}

fn printable(line: &str) -> String {
    let letters = line.chars().map(|letter| if letter.is_control() { ' ' } else { letter });
    letters.take(GREATEST_WIDTH).collect::<String>().trim_end().to_owned()
}

/// Splits a name into words, so that `TestGetIP` and `test_get_ip` both give test, get, ip.
pub(super) fn words_in_name(name: &str) -> Vec<String> {
    heck::ToSnakeCase::to_snake_case(name).split('_').map(str::to_owned).collect()
}
