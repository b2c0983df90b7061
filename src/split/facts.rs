//! What each piece is, and which names it brings, uses and takes away.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::cut::Cut;
use super::version::{Version, Words, words_of};
use super::work::File;
use crate::change::{Hunk, Part, is_manifest};
use crate::git::Entry;
use crate::lang::{Block, Language, Shape};

/// In the order in which commits that need nothing of each other are made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Role {
    Dependency,
    #[default]
    Code,
    /// A test, or a change to what an existing one reads.
    Test,
    Import,
    /// New test code that is of no use without a test: a helper, or what stands round the tests.
    Helper,
    /// A fixture or a snapshot.
    Data,
    Settings,
    Style,
    Docs,
}

#[derive(Default)]
pub(super) struct Facts {
    pub(super) role: Role,
    pub(super) in_tests: bool,
    /// Its blocks in the two versions.
    pub(super) old_block: Option<usize>,
    pub(super) new_block: Option<usize>,
    /// What it declares or edits; empty if that has no name.
    pub(super) name: String,
    pub(super) is_new: bool,
    pub(super) is_removal: bool,
    /// It changes types and nothing that runs.
    pub(super) is_typing: bool,
    pub(super) defines: Words,
    pub(super) undefines: Words,
    /// All the words of its new lines, and of its old ones.
    pub(super) after: Words,
    pub(super) before: Words,
    /// The words and version numbers that it gains, in its comments too.
    pub(super) prose: Words,
    /// Its new code and its old, without white space.
    pub(super) arriving: String,
    pub(super) leaving: String,
    /// It replaces the one word with the other, and does nothing else.
    pub(super) substitution: Option<(String, String)>,
    /// The parameters that its function gains or loses.
    pub(super) parameters: Words,
}

impl Facts {
    pub(super) fn added(&self) -> impl Iterator<Item = &String> {
        self.after.difference(&self.before)
    }

    pub(super) fn dropped(&self) -> impl Iterator<Item = &String> {
        self.before.difference(&self.after)
    }

    /// Its block in the new version or, if it has none there, in the old.
    pub(super) fn block<'f>(&self, file: &'f File) -> Option<(&'f Version, usize)> {
        self.new_block.map(|it| (&file.new, it)).or(self.old_block.map(|it| (&file.old, it)))
    }

    pub(super) fn of(file: &File, cut: &Cut) -> Self {
        let mut facts = Self { role: role_of(file), in_tests: file.part == Part::Test, ..Self::default() };
        match (cut, file.hunks_of(cut).first()) {
            (Cut::Whole | Cut::Rename, _) => facts.read_file(file),
            (_, Some(hunk)) => facts.read_lines(file, hunk),
            (_, None) => {}
        }
        match cut {
            Cut::Frame(_) => {
                Self { role: Role::Helper, in_tests: true, new_block: facts.new_block, ..Self::default() }
            }
            Cut::Entry { bytes, .. } => Self {
                role: Role::Import,
                in_tests: facts.in_tests,
                new_block: facts.new_block,
                after: file.new.words_of_entry(bytes),
                ..Self::default()
            },
            _ => facts,
        }
    }

    fn read_file(&mut self, file: &File) {
        let (old, new) =
            (file.delta.old.map(|_| &file.delta.old_path), file.delta.new.map(|_| &file.delta.path));
        (self.is_new, self.is_removal) = (old.is_none(), new.is_none());
        if old != new {
            self.defines.extend(new.map(|path| module_name(path)));
            self.undefines.extend(old.map(|path| module_name(path)));
        }
        if self.is_removal {
            let top = file.old.blocks.iter().filter(|it| it.outer.is_none() && declares(it));
            self.undefines.extend(top.map(|block| block.name.clone()));
            self.before = file.old.words(&file.old.all_lines());
        }
    }

    fn read_lines(&mut self, file: &File, hunk: &Hunk) {
        let (old, new) = (&file.old, &file.new);
        let (old_code, new_code) = (old.code(&hunk.old), new.code(&hunk.new));
        let (mut old_own, mut new_own) = (old.owner(&hunk.old), new.owner(&hunk.new));
        // After a member that only gains a comma, the new one is what matters.
        let is_fresh = |&it: &usize| old.find(&new.blocks[it]).is_none();
        if new_own.is_some_and(|it| !is_fresh(&it))
            && let Some(fresh) = new.starting_in(&hunk.new).into_iter().find(is_fresh)
        {
            (old_own, new_own) = (None, Some(fresh));
        }
        self.old_block = old_own.or(new_own.and_then(|it| old.find(&new.blocks[it])));
        self.new_block = new_own.or(old_own.and_then(|it| new.find(&old.blocks[it])));
        (self.before, self.after) = (old.words(&hunk.old), new.words(&hunk.new));
        self.prose = &terms(new.text(&hunk.new)) - &terms(old.text(&hunk.old));
        (self.leaving, self.arriving) =
            (old_code.split_whitespace().collect(), new_code.split_whitespace().collect());
        self.substitution = substitution(&old_code, &new_code);
        self.is_new = self.old_block.is_none() && (self.new_block.is_some() || file.delta.old.is_none());
        self.is_removal = self.new_block.is_none() && self.old_block.is_some();
        let own = self.block(file);
        self.name = own.map(|(side, it)| side.blocks[it].name.clone()).unwrap_or_default();
        self.in_tests |= own.is_some_and(|(side, it)| side.is_inline_test(it));
        if old.source.is_none() || new.source.is_none() || !matches!(self.role, Role::Code | Role::Test) {
            return;
        }
        self.defines = declared(new, &hunk.new, old);
        self.undefines = declared(old, &hunk.old, new);
        let shape = own.map(|(side, it)| &side.blocks[it].shape);
        if !self.in_tests && !matches!(shape, Some(Shape::Listing(_))) {
            let is_body = shape == Some(&Shape::Function);
            self.defines.extend(members(&new_code, is_body).filter(|it| !old.knows(it)));
            self.undefines.extend(members(&old_code, is_body).filter(|it| !new.knows(it)));
        }
        if let Some(was) = self.old_block.and_then(|it| old.parameters(it))
            && let Some(is) = self.new_block.and_then(|it| new.parameters(it))
        {
            self.parameters = &Words::from_iter(was.clone()) ^ &Words::from_iter(is.clone());
        }
        let is_same_code = self.leaving == self.arriving && code_lines(&old_code).eq(code_lines(&new_code));
        let is_idle = is_same_code && shape.is_none_or(|it| *it == Shape::Container)
            || (self.old_block.is_some() || self.new_block.is_some())
                && old.digest(self.old_block) == new.digest(self.new_block);
        let holds_tests = !new.tests_in(&hunk.new).is_empty() || shape == Some(&Shape::Test);
        self.role = match shape {
            _ if is_idle && words_of(&old_code).eq(words_of(&new_code)) => {
                let all_words =
                    |text: &[u8]| Vec::from_iter(words_of(&String::from_utf8_lossy(text)).map(str::to_owned));
                if all_words(old.text(&hunk.old)) == all_words(new.text(&hunk.new)) {
                    Role::Style
                } else {
                    Role::Docs
                }
            }
            Some(Shape::Listing(_)) => Role::Import,
            _ if !self.in_tests => Role::Code,
            _ if self.is_new && !holds_tests => Role::Helper,
            _ => Role::Test,
        };
        self.is_typing = is_idle;
    }
}

fn role_of(file: &File) -> Role {
    static PROSE: LazyLock<Regex> = crate::pattern!(
        r"(?xi)\.(md|mdx|markdown|rst|adoc|txt)$ | ^(docs?|documentation|examples?|changelog\.d|changes|news)/
          | (^|/)(readme|licen[cs]e|authors|changes|changelog)[^/.]*$"
    );
    let path = &file.delta.path;
    match file.part {
        _ if file.delta.new.or(file.delta.old).is_some_and(Entry::is_submodule) => Role::Dependency,
        Part::Production => Role::Code,
        Part::Test if Language::of(path).is_some() || crate::change::is_named_as_test(path) => Role::Test,
        Part::Test => Role::Data,
        Part::Harness if crate::lang::is_fixture_file(path) => Role::Test,
        _ if is_manifest(path) => Role::Dependency,
        Part::Other if PROSE.is_match(&path.to_string_lossy()) => Role::Docs,
        Part::Harness | Part::Other => Role::Settings,
    }
}

pub(super) fn is_changelog(path: &Path) -> bool {
    static LOG: LazyLock<Regex> = crate::pattern!(
        r"(?i)(^|/)(change(s|log)(\.d)?|history|news|releases|\.changeset)(\.(md|rst|txt|adoc)$|/|$)"
    );
    LOG.is_match(&path.to_string_lossy())
}

fn terms(text: &[u8]) -> Words {
    static TERM: LazyLock<Regex> =
        crate::pattern!(r"v?([0-9]+(?:\.[0-9]+)+)|([[:word:]--[0-9]][[:word:]]+|[0-9]{3,})");
    TERM.captures_iter(&String::from_utf8_lossy(text)).map(|it| it.extract::<1>().1[0].to_owned()).collect()
}

/// What code calls a file, and what the file of its tests is named after.
pub(super) fn module_name(path: &Path) -> String {
    let stem = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.trim_start_matches('.').split('.').next().unwrap_or_default().to_owned()
    };
    let folder = path.ancestors().skip(1).map(stem).find(|name| !["", "src", "lib"].contains(&name.as_str()));
    match stem(path) {
        name if ["mod", "lib", "index", "__init__"].contains(&name.as_str()) => folder.unwrap_or(name),
        name => name,
    }
}

fn declares(block: &Block) -> bool {
    !["", "_"].contains(&block.name.as_str()) && !matches!(block.shape, Shape::Test | Shape::Listing(_))
}

/// The names of the blocks that start in these lines, and that the other version lacks.
fn declared(side: &Version, lines: &Range<usize>, other: &Version) -> Words {
    let blocks = side.starting_in(lines).into_iter().map(|it| &side.blocks[it]);
    // A new `impl` of an old type, or a method that is named like another's, declares nothing new.
    let is_own = |it: &&Block| it.outer.is_none() && it.shape != Shape::Container || !other.knows(&it.name);
    let fresh = blocks.filter(|it| declares(it) && other.find(it).is_none());
    fresh.filter(is_own).map(|it| it.name.clone()).collect()
}

/// Finds the names that `code` declares outside any block of their own, such as fields and listed constants.
fn members(code: &str, is_body: bool) -> impl Iterator<Item = String> {
    static ASSIGNED: LazyLock<Regex> =
        crate::pattern!(r"\b(?:self|this)\.#?([A-Za-z_][A-Za-z0-9_]*) *(?::[^=\n]+)?=[^=]");
    static LEADING: LazyLock<Regex> =
        crate::pattern!(r"(?m)^[ \t]+([A-Za-z_][A-Za-z0-9_]*)(?:[ \t]+[*\[A-Za-z=]|[ \t\r]*$)");
    let is_declaration = !is_body && !code.contains(['(', ';']);
    let pattern = if is_declaration { &LEADING } else { &ASSIGNED };
    pattern.captures_iter(code).map(|found| found[1].to_owned())
}

fn code_lines(code: &str) -> impl Iterator<Item = &str> {
    code.lines().map(str::trim_end).filter(|line| !line.is_empty())
}

fn substitution(old: &str, new: &str) -> Option<(String, String)> {
    let (before, after) = (Vec::from_iter(words_of(old)), Vec::from_iter(words_of(new)));
    let mut changes = before.iter().zip(&after).filter(|(was, is)| was != is);
    let (was, is) = changes.next().filter(|_| before.len() == after.len())?;
    let is_name = |word: &str| !word.starts_with(|first: char| first.is_ascii_digit());
    let rest = |code: &str, word: &str| code.replace(word, "").split_whitespace().collect::<String>();
    (changes.all(|other| other == (was, is))
        && is_name(was)
        && is_name(is)
        && rest(old, was) == rest(new, is))
    .then(|| ((*was).to_owned(), (*is).to_owned()))
}
