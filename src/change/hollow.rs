//! The tip with a change's names and signatures kept, and its behaviour taken out.
//!
//! Behaviour that the base had must survive, or a mere rename or refactoring would look proven.
//! So whatever cannot go back stays as it is, with everything that it may depend on.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Change, Changed, Part};
use crate::git::{Entry, Oid, Repo};
use crate::lang::{Edit, Item, Language, Neutral, Source, splice};

/// The share of tokens at which a new function counts as a removed one under another name.
const RENAMED: f32 = 0.5;
/// The share at which a new function counts as the moved body of one that is still there.
const HANDED_ON: f32 = 0.9;

/// Items whose hollow form does not compile, by file and key.
pub(crate) type Misfits = BTreeSet<(PathBuf, String)>;

pub(crate) struct Hollow {
    pub(crate) tree: Oid,
    /// All of the change's behaviour is gone.
    pub(crate) is_complete: bool,
}

#[derive(Clone)]
struct Version<'c> {
    /// The path of its file at the tip.
    path: &'c Path,
    source: &'c Source,
    item: Item,
    words: Vec<String>,
}

/// An item at the tip that is new or changed.
struct Edited<'c> {
    new: Version<'c>,
    old: Option<Version<'c>>,
    /// `None` leaves it as it is.
    edits: Option<Vec<Edit>>,
}

impl Change {
    /// The tip with this change's behaviour taken out; `None` if none can be.
    pub(crate) fn hollowed(
        &self,
        repo: &Repo,
        neutral: Neutral,
        misfits: &Misfits,
    ) -> Result<Option<Hollow>> {
        let can_hollow = |file: &&Changed| Language::says(&file.delta.path, |it| it.can_be_hollowed);
        let files: Vec<&Changed> = self.edits(Part::Production).filter(can_hollow).collect();
        let (mut edited, former, heads_changed) = compare(&files);
        let reshaped: Vec<(Item, Item)> = edited.iter().filter_map(Edited::reshaped).collect();
        edited.retain(|it| !it.only_passes_arguments_on(&reshaped) && !it.is_extracted_constant(&former));
        let gone = gone_names(&files);
        for it in &mut edited {
            let Version { source, item, .. } = &it.new;
            it.edits = match &it.old {
                _ if misfits.contains(&(source.path.clone(), item.key.clone())) => None,
                Some(old) if old.item.key != item.key && old.words == it.new.words => Some(Vec::new()),
                Some(old) if fits(old, &it.new, &reshaped, &gone) => {
                    source.restore(item, old.source, &old.item).map(|edit| vec![edit])
                }
                Some(_) => None,
                None => source.neutralise(item, neutral).map(|edit| vec![edit]),
            };
        }
        keep_what_old_behaviour_needs(&mut edited);

        let mut entries = BTreeMap::new();
        for file in &files {
            let Some((source, entry)) = file.new.as_ref().zip(file.delta.new) else { continue };
            let own = edited.iter().filter(|it| it.new.source.path == source.path);
            let edits: Vec<Edit> = own.filter_map(|it| it.edits.clone()).flatten().collect();
            if !edits.is_empty() {
                let oid = repo.write_blob(&splice(source.bytes(), edits))?;
                entries.insert(source.path.clone(), Some(Entry { oid, ..entry }));
            }
        }
        let is_complete = !heads_changed
            && files.iter().all(|file| only_adds_declarations(file))
            && files.len() == self.edits(Part::Production).count()
            && edited.iter().all(|it| it.edits.is_some());
        let tree = repo.edit_tree(self.tip, &entries)?;
        Ok((tree != self.tip).then_some(Hollow { tree, is_complete }))
    }
}

impl Hollow {
    /// The items that compile errors on these lines lie in.
    pub(crate) fn misfits(&self, repo: &Repo, errors: &[(PathBuf, usize)]) -> Result<Misfits> {
        let mut misfits = Misfits::new();
        for path in errors.iter().map(|(path, _)| path).collect::<BTreeSet<_>>() {
            let Some(source) = repo.read(self.tree, path)?.and_then(|it| Source::parse(path, it)) else {
                continue;
            };
            for item in source.items_with_macros() {
                let lines = source.line_at(item.range.start)..=source.line_at(item.range.end);
                if errors.iter().any(|(place, line)| place == path && lines.contains(line)) {
                    misfits.insert((path.clone(), item.key));
                }
            }
        }
        Ok(misfits)
    }
}

/// Whether all that stood between the items, such as attributes and types, is still there, and nothing
/// new runs there. Hollowing cannot take out a call at the top level, or what a macro does.
fn only_adds_declarations(file: &Changed) -> bool {
    let between = |source: &Option<Source>| {
        let Some(source) = source else { return Default::default() };
        let items = source.items().into_iter().map(|item| item.range).chain(source.inline_test_code());
        let items = Vec::from_iter(items);
        (source.words(&source.whole(), &items), source.calls_outside(&items))
    };
    let ((before, old_calls), (after, new_calls)) = (between(&file.old), between(&file.new));
    let mut after = after.into_iter();
    new_calls <= old_calls && before.into_iter().all(|word| after.any(|it| it == word))
}

fn versions<'c>(file: &'c Changed, source: Option<&'c Source>) -> Vec<Version<'c>> {
    let Some(source) = source else { return Vec::new() };
    let path = &file.delta.path;
    let version = |item: Item| Version { path, source, words: source.words(&item.body, &[]), item };
    source.items_with_macros().into_iter().map(version).collect()
}

/// The items that are new or changed, the old forms of those that changed or went, and whether
/// anything changed in a signature alone, such as a default value.
fn compare<'c>(files: &[&'c Changed]) -> (Vec<Edited<'c>>, Vec<Version<'c>>, bool) {
    let (mut edited, mut removed, mut heads_changed) = (Vec::new(), Vec::new(), false);
    for file in files {
        let mut before: BTreeMap<String, Version<'c>> =
            versions(file, file.old.as_ref()).into_iter().map(|it| (it.item.key.clone(), it)).collect();
        for new in versions(file, file.new.as_ref()) {
            let body = |it: &Version<'_>| it.source.digest(&it.item.body, &[]);
            let whole = |it: &Version<'_>| it.source.digest(&it.item.range, &[]);
            match before.remove(&new.item.key) {
                Some(old) if body(&old) == body(&new) => heads_changed |= whole(&old) != whole(&new),
                None if body(&new).is_empty() => {}
                old => edited.push(Edited { new, old, edits: None }),
            }
        }
        removed.extend(before.into_values());
    }
    let changed: Vec<Version<'c>> = edited.iter().filter_map(|it| it.old.clone()).collect();
    for it in edited.iter_mut().filter(|it| it.old.is_none() && it.new.item.parameters.is_some()) {
        let is_namesake =
            |old: &Version<'_>| old.item.name == it.new.item.name && old.item.parameters.is_some();
        let renamed =
            removed.iter().map(|old| (old, likeness(old, &it.new) + f32::from(is_namesake(old)), RENAMED));
        let scored = renamed.chain(changed.iter().map(|old| (old, likeness(old, &it.new), HANDED_ON)));
        let best = scored.filter(|(_, score, least)| score >= least).max_by(|a, b| a.1.total_cmp(&b.1));
        it.old = best.map(|(old, ..)| old.clone());
    }
    (edited, [removed, changed].concat(), heads_changed)
}

/// How alike two bodies are, from 0 to 1. Bodies that differ only in their names are all but the same.
fn likeness(old: &Version<'_>, new: &Version<'_>) -> f32 {
    if old.item.parameters.is_none() || old.source.language != new.source.language {
        return 0.0;
    }
    let numbered = |words: &[String]| {
        let is_name = |word: &String| word.starts_with(|it: char| it.is_alphabetic() || it == '_');
        let first = |word: &String| words.iter().position(|it| it == word).unwrap_or_default();
        let number = |word: &String| if is_name(word) { format!("#{}", first(word)) } else { word.clone() };
        Vec::from_iter(words.iter().map(number))
    };
    let (shorter, longer) = (old.words.len().min(new.words.len()), old.words.len().max(new.words.len()));
    if shorter * 3 < longer || longer > 5000 {
        return f32::from(old.words == new.words);
    }
    let edits = similar::capture_diff_slices(similar::Algorithm::Myers, &old.words, &new.words);
    let ratio = similar::diff_ratio(&edits, old.words.len(), new.words.len());
    let is_alike = shorter == longer && numbered(&old.words) == numbered(&new.words);
    if is_alike { ratio.max(HANDED_ON) } else { ratio }
}

impl Edited<'_> {
    /// Its old and new forms, if calls to the old one no longer fit.
    fn reshaped(&self) -> Option<(Item, Item)> {
        let (old, new) = (&self.old.as_ref()?.item, &self.new.item);
        let (before, after) = (old.parameters.as_ref()?, new.parameters.as_ref()?);
        let still_fits = after.len() >= before.len()
            && before
                .iter()
                .zip(after)
                .all(|(old, new)| old.name == new.name && new.is_optional >= old.is_optional)
            && after[before.len()..].iter().all(|it| it.is_optional);
        (old.key == new.key && !still_fits).then(|| (old.clone(), new.clone()))
    }

    /// Whether its only edit is to pass arguments for the new parameters of a function that it calls.
    fn only_passes_arguments_on(&self, reshaped: &[(Item, Item)]) -> bool {
        let Version { source, item, .. } = &self.new;
        let mut added = Vec::new();
        for (callee, arguments) in source.calls(&item.body) {
            for (old, new) in reshaped.iter().filter(|(_, new)| new.name == callee) {
                let is_new = |name: &str| !old.parameters.iter().flatten().any(|it| it.name == name);
                // Counted from the end, since a method's first parameter is not among the arguments.
                let pairs = new.parameters.iter().flatten().rev().zip(arguments.iter().rev());
                added
                    .extend(pairs.filter(|(parameter, _)| is_new(&parameter.name)).map(|(_, it)| it.clone()));
            }
        }
        !added.is_empty()
            && self.old.as_ref().is_some_and(|old| old.words == source.words(&item.body, &added))
    }

    /// Whether it is a new name for a value that the old code spelled out, or called something else.
    fn is_extracted_constant(&self, former: &[Version<'_>]) -> bool {
        let value = &self.new.words;
        self.old.is_none()
            && self.new.item.parameters.is_none()
            && former.iter().any(|old| old.words.windows(value.len().max(1)).any(|words| words == value))
    }
}

/// By file: what it defined or imported, and has no more. The empty path has those of every file.
fn gone_names<'c>(files: &[&'c Changed]) -> BTreeMap<&'c Path, BTreeSet<String>> {
    let declared = |source: &Source| {
        let functions = source.items().into_iter().filter(|item| item.parameters.is_some());
        let insides = functions.map(|item| item.range).chain(source.inline_test_code()).collect::<Vec<_>>();
        let mut names = source.mentions_outside(&source.whole(), &insides).names;
        names.extend(source.items().into_iter().map(|item| item.name));
        names
    };
    let items = |source: &Source| source.items().into_iter().map(|item| item.name).collect::<Vec<_>>();
    let mut gone = BTreeMap::new();
    for file in files {
        let [before, after] = [&file.old, &file.new].map(|it| it.as_ref().map(declared).unwrap_or_default());
        gone.insert(file.delta.path.as_path(), &before - &after);
    }
    let before: BTreeSet<String> = files.iter().flat_map(|file| &file.old).flat_map(items).collect();
    let after: BTreeSet<String> = files.iter().flat_map(|file| &file.new).flat_map(items).collect();
    gone.insert(Path::new(""), &before - &after);
    gone
}

/// Whether the old body would mean at the tip what it meant at the base.
fn fits(
    old: &Version<'_>,
    new: &Version<'_>,
    reshaped: &[(Item, Item)],
    gone: &BTreeMap<&Path, BTreeSet<String>>,
) -> bool {
    let uses = |name: &String| old.words.contains(name);
    let is_kept = |name: &String| new.item.parameters.iter().flatten().any(|it| it.name == *name);
    let lacks_parameter = old.item.parameters.iter().flatten().any(|it| uses(&it.name) && !is_kept(&it.name));
    let mut gone_here = [old.path, Path::new("")].into_iter().filter_map(|path| gone.get(path)).flatten();
    let lacks_name = gone_here.any(|name| uses(name) && !is_kept(name));
    let calls = old.source.calls(&old.item.body);
    let calls_reshaped = calls.iter().any(|(callee, _)| reshaped.iter().any(|it| it.0.name == *callee));
    old.words == new.words || !lacks_parameter && !lacks_name && !calls_reshaped && old.path == new.path
}

/// Cancels the edits of all that is tied to an item that cannot go back.
/// An old function that stays in its new form may share state with the others of its file, and
/// work may have moved between it and those that it calls or is called by.
fn keep_what_old_behaviour_needs(edited: &mut [Edited<'_>]) {
    let mut pending: Vec<usize> =
        (0..edited.len()).filter(|&at| edited[at].old.is_some() && edited[at].edits.is_none()).collect();
    while let Some(at) = pending.pop() {
        let kept = edited[at].new.clone();
        for (index, other) in edited.iter_mut().enumerate().filter(|(_, it)| it.edits.is_some()) {
            let is_bound = other.old.is_some()
                && (other.new.source.path == kept.source.path || other.new.words.contains(&kept.item.name));
            // A constructor is called by the name of its class.
            let is_used = kept.words.iter().any(|word| {
                *word == other.new.item.name
                    || other.new.item.key.split(['/', '.', ' ']).any(|it| it == word)
                        && ["__init__", "constructor"].contains(&other.new.item.name.as_str())
            });
            if is_bound || is_used {
                other.edits = None;
                pending.push(index);
            }
        }
    }
}
