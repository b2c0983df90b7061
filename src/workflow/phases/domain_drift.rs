//! New code that strays from the domain model. These are guesses, so they only ever warn.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use heck::ToSnakeCase;

use crate::change::{Change, Part};
use crate::finding::{Finding, Rule};
use crate::git::Repo;
use crate::lang::{Resolver, Source};

/// A type whose name ends like this is no domain term, and no glossary would list it.
const TECHNICAL: &str = "adapter args arguments builder cache client config context controller dto error exception \
    factory handler helper iter iterator logger mapper middleware option param parser prop provider request response \
    result router schema serializer setting util view";
/// Words that may stand beside a term without making a new one.
const COMMON: &str = "abstract base command create data default delete event get i id impl in info input interface \
    kind list memory model new output query record repo repository service state status store type update";
/// The accepted ways across a boundary: from a translating layer, or to another context's events.
const TRANSLATORS: [&str; 3] = ["acl", "adapter", "anticorruption"];
const SHARED: [&str; 3] = ["shared", "sharedkernel", "common"];

pub(crate) struct Domain {
    /// The document, from the root.
    pub(crate) file: PathBuf,
    pub(crate) terms: Vec<String>,
    pub(crate) contexts: Vec<Context>,
}

pub(crate) struct Context {
    pub(crate) name: String,
    /// If this is empty, any folder that is named after the context belongs to it.
    pub(crate) folders: Vec<PathBuf>,
}

/// Splits a name into roughly singular words, so that `LineItem`, `line_items` and "Line item" agree.
fn words(name: &str) -> Vec<String> {
    let singular = |word: &str| match word.strip_suffix("ies") {
        Some(stem) => format!("{stem}y"),
        None => word.trim_end_matches(['s', 'e']).to_owned(),
    };
    name.to_snake_case().split('_').map(singular).collect()
}

fn key(name: &str) -> String {
    words(name).concat()
}

pub(crate) fn drift(repo: &Repo, change: &Change, domain: &Domain) -> Result<Vec<Finding>> {
    let mut findings = unlisted_types(change, domain);
    if domain.contexts.len() > 1 {
        findings.extend(crossings(change, domain, &Resolver::of_tree(repo, change.tip)?));
    }
    Ok(findings)
}

fn unlisted_types(change: &Change, domain: &Domain) -> Vec<Finding> {
    if domain.terms.is_empty() {
        return Vec::new();
    }
    let names = domain.terms.iter().chain(domain.contexts.iter().map(|context| &context.name));
    let known: HashSet<String> = names.map(String::as_str).chain(COMMON.split(' ')).map(key).collect();
    let is_known = |name: &str| {
        let words = words(name);
        // Whether the first so many words can be read as a row of terms.
        let mut reached = vec![true];
        for end in 1..=words.len() {
            reached.push((0..end).any(|start| reached[start] && known.contains(&words[start..end].concat())));
        }
        reached[words.len()] || TECHNICAL.split(' ').any(|word| words.last() == Some(&key(word)))
    };
    // A type that moved is not new.
    let old = change.files.iter().flat_map(|file| &file.old);
    let old: HashSet<String> = old.flat_map(Source::public_types).map(|it| it.name).collect();
    let mut findings = Vec::new();
    // An edit to types alone changes no behaviour, so the file's kind decides here.
    let files = change.files.iter().filter(|file| file.kind == Part::Production);
    for source in files.flat_map(|file| &file.new) {
        for new in source.public_types().iter().filter(|it| !old.contains(&it.name) && !is_known(&it.name)) {
            let next = format!("add the term to {}, or name the type after one there", domain.file.display());
            let message = format!("the new type {} is not in the glossary", new.name);
            findings.push(Finding::new(Rule::Glossary, message, next).at(&source.path, Some(new.line)));
        }
    }
    findings
}

fn crossings(change: &Change, domain: &Domain, resolver: &Resolver) -> Vec<Finding> {
    let has_part = |path: &Path, names: &[&str]| {
        let is_listed =
            |part: &std::ffi::OsStr| names.iter().any(|name| key(name) == key(&part.to_string_lossy()));
        path.with_extension("").iter().any(is_listed)
    };
    let mut findings = Vec::new();
    for file in change.files.iter().filter(|file| file.kind == Part::Production) {
        let Some(source) = file.new.as_ref().filter(|it| !has_part(&it.path, &TRANSLATORS)) else { continue };
        let Some(home) = domain.context_of(&source.path, resolver) else { continue };
        let old = file.old.iter().flat_map(|old| old.imports().into_iter().map(move |import| (old, import)));
        let mut seen: HashSet<PathBuf> =
            old.filter_map(|(old, it)| resolver.targets(&old.path, &it.name, "").resolved).collect();
        for import in source.imports() {
            let Some(target) = resolver.targets(&source.path, &import.name, "").resolved else { continue };
            let Some(other) = domain.context_of(&target, resolver) else { continue };
            let is_open = has_part(Path::new(&other.name), &SHARED) || has_part(&target, &["events"]);
            if other.name != home.name && !is_open && seen.insert(target) {
                let message = format!("{} now imports {} from {}", home.name, import.name, other.name);
                let next = "cross the boundary by a domain event, or in an `adapters` or `acl` module";
                findings.push(
                    Finding::new(Rule::CrossContext, message, next).at(&source.path, Some(import.line)),
                );
            }
        }
    }
    findings
}

impl Domain {
    /// The context with the closest listed folder, or else the outermost folder that is named after one.
    fn context_of(&self, path: &Path, resolver: &Resolver) -> Option<&Context> {
        let folders: Vec<&Path> = path.ancestors().filter(|it| resolver.is_folder(it)).collect();
        let listed =
            |folder: &&Path| self.contexts.iter().find(|it| it.folders.iter().any(|own| own == folder));
        let named = |folder: &&Path| {
            let name = key(&folder.file_name()?.to_string_lossy());
            let is_placed = |context: &Context| context.folders.iter().any(|own| resolver.is_folder(own));
            self.contexts.iter().find(|context| !is_placed(context) && key(&context.name) == name)
        };
        folders.iter().find_map(listed).or_else(|| folders.iter().rev().find_map(named))
    }
}
