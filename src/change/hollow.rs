//! The tip with a change's names and signatures kept, and its behaviour taken out.
//!
//! Behaviour that the base had must survive, or a mere rename or refactoring would look proven.
//! So whatever cannot go back stays as it is, with everything that it may depend on.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::signature::Reshaped;
use super::{Change, Changed, Part};
use crate::git::{Entry, Oid, Repo};
use crate::lang::{Edit, Item, Language, Neutral, Source, Surroundings, Unit, splice};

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

impl Version<'_> {
    fn place(&self) -> (PathBuf, String) {
        (self.source.path.clone(), self.item.key.clone())
    }

    fn has_parameter(&self, name: &str) -> bool {
        self.item.parameters.iter().flatten().any(|it| it.name == name)
    }

    /// Its calls of these functions, each with its arguments.
    fn calls_of<'r>(&self, functions: &'r [Reshaped]) -> Vec<(&'r Reshaped, Vec<Range<usize>>)> {
        let calls = if functions.is_empty() { Vec::new() } else { self.source.calls(&self.item.body) };
        let callees = |(name, arguments): (String, Vec<Range<usize>>)| {
            functions.iter().filter(move |it| it.name == name).map(move |it| (it, arguments.clone()))
        };
        calls.into_iter().flat_map(callees).collect()
    }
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
        let can_hollow = |file: &&Changed| Language::of(&file.delta.path).is_some();
        let files: Vec<&Changed> = self.edits(Part::Production).filter(can_hollow).collect();
        // In a script, one filled value stands for anything.
        if neutral == Neutral::Blank
            && files.iter().all(|it| Language::says(&it.delta.path, |it| it.is_interpreted))
        {
            return Ok(None);
        }
        let (mut edited, former, heads_changed) = compare(&files);
        let (mut reshaped, mut put_back_whole) = (Vec::new(), BTreeSet::new());
        for it in &edited {
            if it.can_lose_its_signature(repo, self.tip, &files, &former)? {
                put_back_whole.insert(it.new.place());
            } else {
                reshaped.extend(it.reshaped());
            }
        }
        edited.retain(|it| {
            put_back_whole.contains(&it.new.place())
                || !it.only_follows(&reshaped) && !it.is_extracted_constant(&former)
        });
        let (gone, mut surroundings) = (gone_names(&files), BTreeMap::new());
        for file in &files {
            surroundings.insert(&file.delta.path, self.surroundings(repo, &file.delta.path, neutral)?);
        }
        for it in &mut edited {
            let Version { source, item, .. } = &it.new;
            it.edits = match &it.old {
                _ if misfits.contains(&it.new.place()) => None,
                Some(old) if put_back_whole.contains(&it.new.place()) => {
                    let head = |item: &Item| item.range.start..item.body.start;
                    let head = (head(item), old.source.bytes()[head(&old.item)].to_vec());
                    let is_fit =
                        fits(old, &old.source.words(&old.item.range, &[]), &it.new, &reshaped, &gone);
                    source
                        .restore(item, old.source, &old.item, &[])
                        .filter(|_| is_fit)
                        .map(|body| vec![head, body])
                }
                Some(old) if old.item.key != item.key && old.words == it.new.words => Some(Vec::new()),
                Some(old)
                    if old.words == it.new.words || fits(old, &old.words, &it.new, &reshaped, &gone) =>
                {
                    let values = it.missing_values(old, &former);
                    values
                        .and_then(|values| source.restore(item, old.source, &old.item, &values))
                        .map(|edit| vec![edit])
                }
                Some(_) => None,
                None => surroundings
                    .get(&source.path)
                    .and_then(|around| source.neutralise(item, neutral, around))
                    .map(|edit| vec![edit]),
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

    /// What it takes to fill the results of the functions in `path`. Only a compiled language needs any of it.
    fn surroundings(&self, repo: &Repo, path: &Path, neutral: Neutral) -> Result<Surroundings> {
        static KEY: LazyLock<Regex> =
            crate::pattern!(r#"(?:\w\[|[)\]]\[|\.get\()&?("[^"\\\n]*"|0|[1-9]\d?)[\])]"#);
        let mut around = Surroundings::default();
        if neutral == Neutral::Empty || Language::says(path, |it| it.is_interpreted) {
            return Ok(around);
        }
        let tests = self.test_text(repo, self.tip)?;
        around.keys.extend(KEY.captures_iter(&tests).map(|it| it[1].to_owned()));
        if Language::says(path, |it| it.unit == Unit::Folder) {
            let files = repo.files(self.tip)?;
            let is_beside = |it: &&Path| {
                *it != path && it.parent() == path.parent() && it.extension() == path.extension()
            };
            for other in files.paths().filter(is_beside) {
                around.neighbours.extend(repo.read(self.tip, other)?.and_then(|it| Source::parse(other, it)));
            }
        }
        Ok(around)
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

/// Gives each item a key that finds it in another version. Overloads are told apart by their parameters, since a new
/// one may come before the others.
fn by_signature<'c>(all: Vec<Version<'c>>, overloaded: &BTreeSet<String>) -> Vec<(String, Version<'c>)> {
    let mut seen: BTreeMap<String, usize> = BTreeMap::new();
    let keyed = |it: Version<'c>| {
        let path = it.item.key.rsplit_once(' ').map_or("", |(path, _)| path);
        let has_overloads = overloaded.contains(path) && !it.source.language.facts().is_interpreted;
        let forms = it.item.parameters.iter().flatten().filter(|_| has_overloads).map(|it| it.form.as_str());
        let signature = format!("{path}({})", Vec::from_iter(forms).join(", "));
        let count = seen.entry(signature.clone()).or_default();
        *count += 1;
        (format!("{signature} {count}"), it)
    };
    all.into_iter().map(keyed).collect()
}

/// The items that are new or changed, the old forms of those that changed or went, and whether
/// anything changed in a signature alone, such as a default value.
fn compare<'c>(files: &[&'c Changed]) -> (Vec<Edited<'c>>, Vec<Version<'c>>, bool) {
    let (mut edited, mut removed, mut heads_changed) = (Vec::new(), Vec::new(), false);
    for file in files {
        let [old, new] = [&file.old, &file.new].map(|it| versions(file, it.as_ref()));
        let overloaded = BTreeSet::from_iter(
            old.iter().chain(&new).filter_map(|it| it.item.key.strip_suffix(" 2").map(str::to_owned)),
        );
        let mut before = BTreeMap::from_iter(by_signature(old, &overloaded));
        for (key, new) in by_signature(new, &overloaded) {
            let body = |it: &Version<'_>| it.source.digest(&it.item.body, &[]);
            let whole = |it: &Version<'_>| it.source.digest(&it.item.range, &[]);
            match before
                .remove(&key)
                .map(|old| Version { item: Item { key: new.item.key.clone(), ..old.item }, ..old })
            {
                Some(old) if body(&old) == body(&new) => {
                    heads_changed |= whole(&old) != whole(&new);
                    // Its callers must not go back without it.
                    if Reshaped::of(&old.item, &new.item).is_some() {
                        edited.push(Edited { new, old: Some(old), edits: None });
                    }
                }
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
    /// How its parameters changed, if old calls may no longer fit.
    fn reshaped(&self) -> Option<Reshaped> {
        Reshaped::of(&self.old.as_ref().filter(|old| old.item.key == self.new.item.key)?.item, &self.new.item)
    }

    /// Whether its only edits are to the names of its parameters, and to calls that follow a new signature.
    fn only_follows(&self, reshaped: &[Reshaped]) -> bool {
        let Some(old) = self.old.as_ref().filter(|old| old.item.key == self.new.item.key) else {
            return false;
        };
        if self.reshaped().is_some_and(|own| own.by_place(&old.words) == self.new.words) {
            return true;
        }
        let [before, after] = [old, &self.new].map(|it| it.calls_of(reshaped));
        let rest = |it: &Version<'_>, calls: &[(&Reshaped, Vec<Range<usize>>)]| {
            it.source.words(&it.item.body, &Vec::from_iter(calls.iter().flat_map(|call| call.1.clone())))
        };
        before.len() == after.len()
            && !before.is_empty()
            && rest(old, &before) == rest(&self.new, &after)
            && before
                .iter()
                .zip(&after)
                .all(|((callee, was), (_, is))| callee.follows((old.source, was), (self.new.source, is)))
    }

    /// What the old body must find under the parameters that the tip lacks: the same under a new name, or the
    /// literal that every old call gave. `None` if there is no such thing.
    fn missing_values(&self, old: &Version<'_>, former: &[Version<'_>]) -> Option<Vec<(String, String)>> {
        static LITERAL: LazyLock<Regex> =
            crate::pattern!(r#"^(-?[\d.]+|"[\w.,:/-]*"|'[\w.,:/-]*'|[tT]rue|[fF]alse|None|null)$"#);
        let own = Vec::from_iter(self.reshaped());
        let value = |name: &String| {
            let calls = former
                .iter()
                .flat_map(|caller| caller.calls_of(&own).into_iter().map(move |it| (caller, it)));
            let mut given = calls.map(|(caller, (own, arguments))| {
                let range = own.given_to(name, (caller.source, &arguments))?;
                Some(String::from_utf8_lossy(&caller.source.bytes()[range]).into_owned())
            });
            let literal = || {
                let first = given.next()??;
                (LITERAL.is_match(&first) && given.all(|it| it.as_ref() == Some(&first))).then_some(first)
            };
            Some((name.clone(), own.first()?.new_name(name).map(str::to_owned).or_else(literal)?))
        };
        let names = old.item.parameters.iter().flatten().map(|it| &it.name);
        names.filter(|name| old.words.contains(name) && !self.new.has_parameter(name)).map(value).collect()
    }

    /// Whether its old signature can go back too. That takes a language that does not check the calls which never
    /// run, and a function that only this change's production code calls.
    fn can_lose_its_signature(
        &self,
        repo: &Repo,
        tip: Oid,
        files: &[&Changed],
        former: &[Version<'_>],
    ) -> Result<bool> {
        let own = Vec::from_iter(self.reshaped());
        let is_called = former.iter().any(|caller| !caller.calls_of(&own).is_empty());
        if !self.new.source.language.facts().is_interpreted || !is_called {
            return Ok(false);
        }
        let name = self.new.item.called_as().to_owned();
        let goes_back = |source: &Source| {
            let items = Vec::from_iter(source.items().into_iter().map(|it| it.range));
            let count = |range: &Range<usize>| source.calls(range).iter().filter(|it| it.0 == name).count();
            source.tests().is_empty() && count(&source.whole()) == items.iter().map(count).sum::<usize>()
        };
        let lines = repo.lines_with(tip, &[&name])?;
        let paths =
            BTreeSet::from_iter(lines.iter().map(|it| &it.path).filter(|it| Language::of(it).is_some()));
        Ok(paths
            .into_iter()
            .all(|path| files.iter().flat_map(|it| &it.new).any(|it| it.path == *path && goes_back(it))))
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

/// Whether `words` of the old item would mean at the tip what they meant at the base.
fn fits(
    old: &Version<'_>,
    words: &[String],
    new: &Version<'_>,
    reshaped: &[Reshaped],
    gone: &BTreeMap<&Path, BTreeSet<String>>,
) -> bool {
    let mut gone_here = [old.path, Path::new("")].into_iter().filter_map(|path| gone.get(path)).flatten();
    let lacks_name =
        gone_here.any(|name| words.contains(name) && !new.has_parameter(name) && !old.has_parameter(name));
    let calls_fit =
        old.calls_of(reshaped).iter().all(|(callee, it)| callee.follows((old.source, it), (old.source, it)));
    !lacks_name && calls_fit && old.path == new.path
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
            let uses = |user: &Version<'_>, item: &Item| {
                user.words.iter().any(|word| *word == item.name || word == item.called_as())
            };
            let is_bound = other.old.as_ref().is_some_and(|old| {
                other.new.source.path == kept.source.path
                    || uses(&other.new, &kept.item)
                    || uses(old, &kept.item)
            });
            let is_used = uses(&kept, &other.new.item);
            if is_bound || is_used {
                other.edits = None;
                pending.push(index);
            }
        }
    }
}
