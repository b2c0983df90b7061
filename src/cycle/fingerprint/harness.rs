//! The settings that bear on whether and how one test runs.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::{Covered, Fingerprint};
use crate::change::Part;
use crate::cycle::TestIndex;
use crate::git::Oid;
use crate::lang::{Language, harness_settings};
use crate::memo::Memo;

#[derive(Default)]
pub(super) struct Known {
    /// By test file.
    fingerprints: Memo<PathBuf, Fingerprint>,
    /// What the settings name as harness.
    declared: Memo<(), Vec<PathBuf>>,
}

/// The part of a fingerprint that all the tests in the file `test` share.
pub(super) fn fingerprint(test_index: &TestIndex<'_>, tree: Oid, test: &Path) -> Result<Fingerprint> {
    test_index.around(tree)?.harness.fingerprints.get(test.to_owned(), || {
        let mut covered = Covered::default();
        cover(test_index, tree, test, &mut covered)?;
        Ok(covered.fingerprint())
    })
}

fn cover(test_index: &TestIndex<'_>, tree: Oid, test: &Path, covered: &mut Covered) -> Result<()> {
    let language = Language::of(test);
    let by_key = language.map_or(&["Makefile"][..], |it| it.facts().settings_files);
    let mut whole = language.map(|it| it.harness_files()).unwrap_or_default();
    whole.push("scripts/run-tests.sh".to_owned());
    let files = test_index.classifier.repo.files(tree)?;
    for folder in test.ancestors().skip(1) {
        for path in by_key.iter().map(|name| folder.join(name)) {
            let settings = harness_settings(
                &path,
                &test_index.classifier.repo.read_text(tree, &path)?.unwrap_or_default(),
            );
            let script = settings.get("scripts.test").map(ToString::to_string).unwrap_or_default();
            for (key, value) in settings.iter().filter(|(key, _)| bears_on(key, test, &script)) {
                covered.add(format!("the setting {key} in {}", path.display()), value.to_string());
            }
        }
        for path in whole.iter().map(|name| folder.join(name)).filter(|path| files.contains(path)) {
            cover_file(test_index, tree, &path, covered)?;
        }
    }
    let globs = &test_index.classifier.paths.harness;
    let is_declared = |path: &&Path| !globs.patterns().is_empty() && globs.matches(path);
    let declared = || Ok(files.paths().filter(is_declared).map(Path::to_owned).collect());
    for path in test_index.around(tree)?.harness.declared.get((), declared)? {
        cover_file(test_index, tree, &path, covered)?;
    }
    Ok(())
}

fn cover_file(test_index: &TestIndex<'_>, tree: Oid, path: &Path, covered: &mut Covered) -> Result<()> {
    if test_index.classifier.part_by_path(path) == Part::Harness {
        covered.add(
            format!("the harness file {}", path.display()),
            test_index.file_digest(tree, path)?.unwrap_or_default(),
        );
    }
    Ok(())
}

fn bears_on(key: &str, test: &Path, test_script: &str) -> bool {
    static ONLY_REPORTS: LazyLock<Regex> = crate::pattern!(
        r"\.(markers|minversion|log_\w+|console_output_style|junit_\w+|verbose|(collectC|c)overage\w*)(\.|$)"
    );
    let stem = test.file_stem().unwrap_or_default().to_string_lossy();
    match key.split_once('.') {
        Some(("scripts", name)) => matches!(name, "test" | "pretest") || test_script.contains(name),
        Some(("test", target)) => target.split('.').next() == Some(&stem),
        _ => !ONLY_REPORTS.is_match(key),
    }
}
