//! The old tests that a change may have weakened, and the code on which to try them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::demands::{Demands, reach};
use super::syntax::Edits;
use crate::change::{Changed, Part, is_manifest, is_named_as_test};
use crate::cycle::TestIndex;
use crate::gates::commit::CommitGate;
use crate::git::Oid;
use crate::lang::{ImportGraph, Language, Resolver, is_fixture_file};
use crate::test_id::SourceTest;

const MOST_FILES: usize = 20;

/// What these tests demand in a tree.
pub(super) fn demands<'t>(
    test_index: &TestIndex<'_>,
    tree: Oid,
    tests: impl IntoIterator<Item = &'t SourceTest>,
) -> Result<Demands> {
    let mut found = Vec::new();
    for test in tests {
        found.extend(test_index.file(tree, &test.path)?.map(|file| (file, test)));
    }
    Ok(Demands::of(found.iter().flat_map(|(file, test)| file.namesakes(&test.names).map(|it| (&**file, it)))))
}

/// Whether an edit of a helper, a fixture or data can take something from the tests in other files.
fn may_weaken_others(gate: &CommitGate<'_>, file: &Changed) -> Result<bool> {
    let (path, repo) = (&file.delta.path, gate.test_index.classifier.repo);
    let is_support =
        matches!(file.kind, Part::Test | Part::Harness) && !is_manifest(path) && !is_named_as_test(path);
    Ok(is_support
        && match (file.delta.old, Language::of(path)) {
            (None, _) => is_fixture_file(path),
            (Some(_), Some(_)) => true,
            (Some(_), None) => file.line_hunks(repo)?.iter().any(|hunk| !hunk.old.is_empty()),
        })
}

/// The tests of the base that seem to lose something, or whose code, helpers or data change in more than additions.
pub(super) fn find(
    gate: &CommitGate<'_>,
    edits: &Edits,
    accounted: &[SourceTest],
) -> Result<Vec<SourceTest>> {
    let CommitGate { test_index, change, .. } = gate;
    let mut paths = BTreeSet::from_iter(change.edits(Part::Test).map(|file| file.delta.old_path.clone()));
    let mut is_shared = false;
    for file in change.edits(Part::Test).chain(change.edits(Part::Harness)) {
        is_shared |= may_weaken_others(gate, file)?;
    }
    if is_shared {
        let files = test_index.classifier.repo.files(change.base)?;
        paths.extend(files.paths().filter(|it| is_named_as_test(it)).map(Path::to_owned));
    }
    let (mut suspects, accounted) =
        (BTreeSet::from_iter(edits.losses.keys().cloned()), BTreeSet::from_iter(accounted));
    for path in paths {
        let Some(file) = test_index.file(change.base, &path)? else { continue };
        let edited = change.files.iter().find(|it| it.delta.old_path == path);
        let has_same_support = !is_shared && edited.is_some_and(|it| !it.support_changed);
        // A file in which we see no test may still have some.
        let tests = if file.tests.is_empty() && !is_named_as_test(&path) {
            Vec::new()
        } else {
            test_index.tests_in(change.base, &path)?
        };
        for test in tests {
            let is_kept = accounted.contains(&test)
                || has_same_support && only_grew(gate, edits, &test)?
                || is_untouched(gate, &test)?;
            suspects.extend((!is_kept).then_some(test));
        }
    }
    Ok(suspects.into_iter().collect())
}

pub(super) fn is_untouched(gate: &CommitGate<'_>, test: &SourceTest) -> Result<bool> {
    let [before, now] =
        [gate.change.base, gate.change.tip].map(|tree| gate.test_index.fingerprint(tree, test));
    let now = now?;
    Ok(before?.is_some_and(|before| before.holds_in(now.as_ref())))
}

/// Whether a test and the helpers in its file are as they were, but for more checks, rows and expected members.
pub(super) fn only_grew(gate: &CommitGate<'_>, edits: &Edits, test: &SourceTest) -> Result<bool> {
    let CommitGate { test_index, change, .. } = gate;
    let [heir] = &edits.heirs(test)[..] else { return Ok(false) };
    let files = test_index.file(change.base, &test.path)?.zip(test_index.file(change.tip, &heir.path)?);
    let Some((old, new)) = files else { return Ok(false) };
    let versions = old.namesakes(&test.names).next_back().zip(new.namesakes(&heir.names).next_back());
    Ok(versions.is_some_and(|(before, now)| {
        let (before, now) = (reach(&old, before), reach(&new, now));
        before.len() == now.len()
            && before.iter().zip(&now).all(|(before, now)| new.source.only_adds_to(now, &old.source, before))
    }))
}

/// The production files that these tests most likely run. `names` are those that they call.
pub(super) fn subjects(
    gate: &CommitGate<'_>,
    tree: Oid,
    tests: &[SourceTest],
    names: &BTreeSet<String>,
) -> Result<Vec<PathBuf>> {
    let classifier = gate.test_index.classifier;
    let parse = |path: &Path| classifier.parse(tree, path);
    let units = BTreeSet::from_iter(tests.iter().filter_map(|test| test.path.to_str()));
    let loaded = ImportGraph::new(Resolver::of_tree(classifier.repo, tree)?, &parse).loaded_by(units)?;
    let naming = classifier.repo.lines_with(tree, &Vec::from_iter(names))?;
    let naming = BTreeSet::from_iter(naming.iter().map(|line| &*line.path));
    let is_akin = |path: &Path| {
        Language::of(path).is_some_and(|it| tests.iter().any(|test| Language::of(&test.path) == Some(it)))
    };
    let is_namesake = |path: &Path| {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        tests.iter().any(|test| test.path.file_stem().is_some_and(|it| it.to_string_lossy().contains(&*stem)))
    };
    let files = classifier.repo.files(tree)?;
    let mut paths = Vec::from_iter(
        files.paths().filter(|it| classifier.part_by_path(it) == Part::Production && is_akin(it)),
    );
    paths.retain(|path| loaded.has(path) || naming.contains(path));
    paths.sort_by_cached_key(|path| (!is_namesake(path), !naming.contains(path), !loaded.has_directly(path)));
    let is_production =
        |path: &&Path| classifier.conventional_part(tree, path).is_ok_and(|it| it == Part::Production);
    Ok(paths.into_iter().filter(is_production).take(MOST_FILES).map(Path::to_owned).collect())
}
