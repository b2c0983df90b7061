//! Finding the tests that read a watched file as text, by the path in their source.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::{Captures, Match, Regex};

use crate::lang::{Language, Source, Test, has_word, splice};
use crate::runner::contract::Run;
use crate::runner::reach::{Reach, Visitor};
use crate::test_id::SourceTest;

/// A path, and the name of the constant or variable that is given its text, if there is one.
static MENTION: LazyLock<Regex> = crate::pattern!(
    r#"(?:\b(?:const|static|var)\s+(?<holder>\w+)[^;\n"`]*)?["`](?<path>[^"`\n]+\.(?:rs|go))["`]"#
);
static EMBEDDING: LazyLock<Regex> =
    crate::pattern!(r"//go:embed (?<path>\S+\.go)\s+(?:var\s+)?(?<holder>\w+)");
/// The ending of a watched file's copy that has no probes.
const ORIGINAL: &str = ".stdd";

/// The files that name a watched file.
pub(super) fn find(run: &Run<'_>, watched: &[Source]) -> Vec<Source> {
    let names = Vec::from_iter(watched.iter().filter_map(|source| source.path.file_name()?.to_str()));
    let has_name = |file: &&Path| {
        let text = run.read(file);
        names.iter().any(|name| text.contains(name))
    };
    let files = run.files.paths().filter(|path| Language::of(path) == run.suite.runner.language());
    files.filter(|file| run.has_file(file)).filter(has_name).filter_map(|file| run.source(file)).collect()
}

fn mentions<'t, 'w>(file: &Path, text: &'t str, watched: &'w [Source]) -> Vec<(Captures<'t>, &'w Source)> {
    let all = MENTION.captures_iter(text).chain(EMBEDDING.captures_iter(text));
    all.filter_map(|found| {
        let source = watched.iter().find(|it| leads_to(file, &found["path"], &it.path))?;
        Some((found, source))
    })
    .collect()
}

/// Has the code that plainly reads a watched file read a copy without probes. Returns the copies.
pub(super) fn redirect(run: &Run<'_>, files: &[Source], watched: &[Source]) -> Result<BTreeSet<PathBuf>> {
    static READING: LazyLock<Regex> = crate::pattern!(
        r"include_(str|bytes)!|read_to_string|fs::read|File::open|ReadFile|os\.Open|go:embed"
    );
    let mut copies = BTreeSet::new();
    for file in files {
        let Ok(text) = std::fs::read_to_string(run.root.join(&file.path)) else { continue };
        let mut edits = Vec::new();
        for (found, source) in mentions(&file.path, &text, watched) {
            let end = found.name("path").map_or(0, |path| path.end());
            if READING.is_match(text[..end].rsplit('\n').next().unwrap_or_default()) {
                let copy = PathBuf::from(format!("{}{ORIGINAL}", run.root.join(&source.path).display()));
                fs_err::write(&copy, source.bytes())?;
                copies.insert(copy);
                edits.push((end..end, ORIGINAL.into()));
            }
        }
        if !edits.is_empty() {
            fs_err::write(run.root.join(&file.path), splice(text.as_bytes(), edits))?;
        }
    }
    Ok(copies)
}

pub(super) fn add(files: &[Source], watched: &[Source], reach: &mut Reach) {
    for file in files {
        let text = String::from_utf8_lossy(file.bytes());
        for (found, source) in mentions(&file.path, &text, watched) {
            let is_shared = |name: &Match<'_>| file.test_ranges().around(&name.range()).next().is_none();
            let holder = found.name("holder").filter(is_shared);
            let is_reader = |test: &Test| {
                let code = text.get(test.range.clone()).unwrap_or_default();
                test.range.contains(&found.get_match().start())
                    || holder.is_some_and(|it| has_word(code, it.as_str()))
            };
            for test in file.tests().into_iter().filter(is_reader) {
                let test = SourceTest { path: file.path.clone(), names: test.names };
                let numbers =
                    Vec::from_iter((0..reach.tests.len()).filter(|at| test.matches(&reach.tests[*at].0)));
                numbers.into_iter().for_each(|number| reach.add_reader(&source.path, Visitor::Test(number)));
            }
        }
    }
}

/// Whether a path in `file` leads to `target`, from its folder or one above it, where its package may be.
fn leads_to(file: &Path, written: &str, target: &Path) -> bool {
    let folders = file.ancestors().skip(1).take(if written.contains('/') { usize::MAX } else { 1 });
    folders
        .map(|folder| path_clean::clean(folder.join(written.trim_start_matches('/'))))
        .any(|it| it == target)
}
