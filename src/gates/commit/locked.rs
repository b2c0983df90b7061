//! Edits to tests that are frozen by a red, or locked in the manifest.

use std::path::Path;

use anyhow::Result;

use crate::change::{Change, Part};
use crate::cycle::{Fingerprint, MANIFEST, Manifest, TestIndex, Unfreezing, Waiver, test_changed};
use crate::finding::{Finding, Rule};
use crate::test_id::SourceTest;

pub(super) fn edits_test_code(change: &Change) -> bool {
    change.edits(Part::Test).chain(change.edits(Part::Harness)).next().is_some()
}

pub(super) fn test_code_paths(change: &Change) -> Vec<&Path> {
    let files = change.edits(Part::Test).chain(change.edits(Part::Harness));
    files.map(|file| file.delta.path.as_path()).collect()
}

/// What this change does to a frozen or locked test. An edit made earlier is not its doing, and putting
/// the test back is no edit.
pub(super) fn breach(
    test_index: &TestIndex<'_>,
    change: &Change,
    test: &SourceTest,
    original: Option<&Fingerprint>,
) -> Result<Option<String>> {
    if !edits_test_code(change) {
        return Ok(None);
    }
    let now = test_index.fingerprint(change.tip, test)?;
    if original.is_some_and(|original| original.holds_in(now.as_ref())) {
        return Ok(None);
    }
    Ok(test_index.fingerprint(change.base, test)?.and_then(|before| before.breach(now.as_ref())))
}

/// Judges the change against the explicit locks, and moves them on. Returns the new unlocks.
pub(super) fn check(
    test_index: &TestIndex<'_>,
    change: &Change,
    waivers: &[Waiver],
    locks: &mut Manifest,
    findings: &mut Vec<Finding>,
) -> Result<Vec<Waiver>> {
    let repo = test_index.classifier.repo;
    let is_manifest = |path: &Path| Manifest::FILES.iter().any(|name| path == Path::new(name));
    let is_edited =
        change.files.iter().any(|file| is_manifest(&file.delta.path) || is_manifest(&file.delta.old_path));
    let later = match Manifest::in_tree(repo, change.tip) {
        Ok(later) => later,
        Err(error) => {
            let finding = Finding::new(Rule::TestChanged, format!("{error:#}"), "restore the manifest");
            findings.push(finding.at(Path::new(MANIFEST), None));
            locks.clone()
        }
    };
    let unlocks = locks.waivers_in(&later);
    let written = Manifest::in_tree(repo, change.base).unwrap_or_default();
    let (before, after, freed) = (written.by_test(), later.by_test(), Unfreezing::new(&unlocks));
    locks.locks.retain(|lock| !lock.is_by_bytes() || after.get(&lock.test) == Some(&lock));
    for lock in locks.locks.iter().filter(|lock| !freed.frees(&lock.test)) {
        let was_dropped = is_edited && before.contains_key(&lock.test) && !after.contains_key(&lock.test);
        let breach = breach(test_index, change, &lock.test, Some(&lock.fingerprint))?.or_else(|| {
            was_dropped.then(|| format!("was taken out of {} with no recorded unlock", lock.file()))
        });
        if let Some(breach) = breach {
            let finding = test_changed(test_index, change.tip, &lock.test, "locked", &breach)?;
            findings.push(finding.known_as(test_code_paths(change)));
        }
    }
    let held = locks.by_test();
    for lock in later.locks.iter().filter(|lock| is_edited && !held.contains_key(&lock.test)) {
        if let Some(breach) = test_index.breach_of(&lock.fingerprint, change.tip, &lock.test)? {
            findings.push(test_changed(test_index, change.tip, &lock.test, "locked", &breach)?);
        }
    }
    *locks = locks.followed_by(later, waivers);
    Ok(unlocks)
}
