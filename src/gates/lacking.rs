//! Signs that a test fails for want of a name, where the error itself does not say so.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use crate::change::Part;
use crate::cycle::TestIndex;
use crate::git::Oid;
use crate::lang::{self, Resolver, has_word, places_of};
use crate::redact::Output;
use crate::test_id::SourceTest;

/// Whether a failure reads as one that a missing export, module or program would give.
pub(super) fn hints_at_absence(message: &Output) -> bool {
    static HINT: LazyLock<Regex> = crate::pattern!(
        r"(?x)undefined | is\ not\ (a\ function|a\ constructor|iterable|callable|subscriptable) | non-zero\ exit
          | Command\ failed | exit\ status | ENOENT | No\ such\ file | not\ found | No\ module | has\ no\ attribute"
    );
    HINT.is_match(message.unredacted())
}

/// Whether test code asks if `name` exists, or reaches it through a string.
pub(super) fn asks_for(text: &str, name: &str) -> bool {
    const WAYS: &str = "hasattr getattr setattr patch callable find_spec typeof toBeDefined toBeTypeOf \
        toHaveProperty hasOwn MethodByName FieldByName";
    // What a call returns is behaviour.
    let is_bare = |line: &str| places_of(line, name).any(|it| !line[it.end..].starts_with('('));
    text.lines().any(|line| is_bare(line) && WAYS.split_whitespace().any(|way| has_word(line, way)))
}

/// The export or program that a test reaches for, and that the tree does not have.
pub(super) fn lacking_name(index: &TestIndex<'_>, tree: Oid, test: &SourceTest) -> Result<Option<String>> {
    static PROGRAM: LazyLock<Regex> = crate::pattern!(
        r#"executable,\s*(?:["']-m["'],\s*["']([\w.]+)["']|["']([\w./-]+\.py)["'])|execPath,\s*\[["']([\w./-]+\.[cm]?js)["']"#
    );
    let (classifier, repo) = (index.classifier, index.classifier.repo);
    let Some(text) = index.text_of(tree, test)? else {
        return Ok(None);
    };
    let Some(source) = classifier.parse(tree, &test.path)? else { return Ok(None) };
    let (resolver, files) = (Resolver::of_tree(repo, tree)?, repo.files(tree)?);
    for found in PROGRAM.captures_iter(&text) {
        let name = found.iter().skip(1).flatten().next().map_or("", |it| it.as_str());
        // A module that is not in the tree may be installed, as pytest is, and then a manifest names it.
        let is_known = match found.get(1) {
            Some(_) => {
                let named = repo.lines_with(tree, &[name])?;
                resolver.targets(&test.path, name, "").resolved.is_some()
                    || named.iter().any(|line| lang::is_manifest(&line.path))
            }
            None => files.paths().any(|path| path.file_name() == Path::new(name).file_name()),
        };
        if !is_known {
            return Ok(Some(name.to_owned()));
        }
    }
    if !source.language.facts().missing_names_are_undefined {
        return Ok(None);
    }
    for import in source.definitions(true) {
        let Some((bound, module)) = import.name.as_ref().zip(import.module.as_ref()) else { continue };
        if resolver.targets(&test.path, module, "").resolved.is_none() || !has_word(&text, bound) {
            continue;
        }
        let members = places_of(&text, bound).filter_map(|it| text[it.end..].strip_prefix('.'));
        let wanted = match import.mentions.names.contains(bound) {
            true => vec![bound.as_str()],
            false => members.filter_map(as_value).collect(),
        };
        for name in wanted {
            let lines = repo.lines_with(tree, &[name])?;
            let mut code = lines.iter().filter(|line| classifier.part_by_path(&line.path) != Part::Test);
            if !code.any(|line| !lang::is_document(&line.path) && has_word(&line.text, name)) {
                return Ok(Some(name.to_owned()));
            }
        }
    }
    Ok(None)
}

/// The name that `text` starts with, unless it is called: an error says itself when that is missing.
fn as_value(text: &str) -> Option<&str> {
    lang::words_in(text).next().filter(|name| text.strip_prefix(name).is_some_and(|it| !it.starts_with('(')))
}
