//! Edits to frozen and locked tests. The file itself settles most; the rest are fingerprinted as in a commit.

use std::collections::HashSet;

use anyhow::Result;
use bstr::ByteSlice;

use super::edit::{Edit, applied};
use crate::agent::effects::Content;
use crate::agent::held_tests::{HeldTest, HeldTests};
use crate::agent::project::Project;
use crate::change::{Part, is_manifest, is_named_as_test};
use crate::cycle::{BYTES, Fingerprint, LockState};
use crate::finding::{Finding, Rule};
use crate::lang::{Definition, Language, Mentions, Unit};
use crate::runner::quote;
use crate::test_id::{DOCTEST, SourceTest};

enum QuickVerdict {
    Harmless,
    Harmful(Finding),
    Unclear,
}

pub(super) fn harm(project: &Project, edits: &[Edit<'_>]) -> Result<Vec<Finding>> {
    let may_matter = |edit: &&Edit<'_>| match edit.part {
        _ if *edit.content() == Content::Extended => false,
        _ if *edit.content() == Content::Gone => true,
        _ if Language::says(edit.path, |it| it.keeps_tests_inline) => true,
        Part::Test | Part::Harness => true,
        Part::Production => *edit.content() == Content::Unknown,
        Part::Other => is_manifest(edit.path),
    };
    if !edits.iter().any(|edit| may_matter(&edit)) {
        return Ok(Vec::new());
    }
    let known = HeldTests::of(project)?;
    let (mut findings, mut is_clear) = (Vec::new(), true);
    for edit in edits.iter().filter(may_matter).filter(|_| !known.held.is_empty()) {
        match judge_by_file(&known, edit) {
            QuickVerdict::Harmless => {}
            QuickVerdict::Harmful(finding) => findings.push(finding),
            QuickVerdict::Unclear => is_clear = false,
        }
    }
    if findings.is_empty() && !is_clear {
        findings = project.with_engine(|engine| {
            let lock_state = LockState::read(engine.classifier())?;
            lock_state.harm_of(applied(engine.repo, lock_state.tree, edits)?)
        })?;
        for finding in &mut findings {
            finding.next = way_forward(finding.path.as_deref().unwrap_or_default());
        }
    }
    Ok(findings)
}

fn way_forward(path: &str) -> String {
    format!(
        "change the code instead; if the test is wrong, tell the user and run `git stdd unlock {} --reason REASON`",
        quote(path)
    )
}

fn judge_by_file(known: &HeldTests, edit: &Edit<'_>) -> QuickVerdict {
    let is_needed = known.depend_on(edit.path);
    match (edit.content(), known.held.get(edit.path)) {
        (Content::Unknown, _) if is_needed => {
            let message = format!(
                "{} bears on a frozen or locked test, and what this would leave there cannot be seen",
                edit.path.display()
            );
            let next = "make the change with your edit tool, giving the old text exactly";
            QuickVerdict::Harmful(Finding::new(Rule::TestChanged, message, next).at(edit.path, None))
        }
        (Content::Known(_), Some(held)) => judge_held_file(edit, held),
        _ if is_needed => QuickVerdict::Unclear,
        // Go's test files see each other, and a new helper or harness file may shadow or steer something.
        (Content::Known(_), None) => match edit.part {
            Part::Production => QuickVerdict::Harmless,
            Part::Test if is_named_as_test(edit.path) && !shares_package(known, edit) => {
                QuickVerdict::Harmless
            }
            _ => QuickVerdict::Unclear,
        },
        _ => QuickVerdict::Harmless,
    }
}

fn shares_package(known: &HeldTests, edit: &Edit<'_>) -> bool {
    Language::says(edit.path, |it| it.unit == Unit::Folder)
        && known.held.keys().any(|path| path.parent() == edit.path.parent())
}

fn judge_held_file(edit: &Edit<'_>, held: &[HeldTest]) -> QuickVerdict {
    let is_code = edit.part == Part::Production;
    if is_code
        && !edit.may_edit_inline_tests()
        && held.iter().all(|it| !it.names.iter().any(|name| name == DOCTEST))
    {
        return QuickVerdict::Harmless;
    }
    let Some([old, new]) =
        edit.sources().filter(|_| held.iter().all(|it| !it.names.is_empty() && it.names != [BYTES]))
    else {
        return QuickVerdict::Unclear;
    };
    let names: HashSet<&[String]> = held.iter().map(|kept| &kept.names[..]).collect();
    let [before, after] = [old, new].map(|source| source.tests_named(|it| names.contains(it)));
    let mut is_clear = true;
    for kept in held {
        let (was, is) =
            (Fingerprint::own_among(&before, &kept.names), Fingerprint::own_among(&after, &kept.names));
        is_clear &= was == is;
        // A comment may waive the rule.
        if was != is
            && was.as_ref() == Some(&kept.own)
            && !new.bytes().to_ascii_lowercase().contains_str("stdd-allow")
        {
            let test = SourceTest { path: edit.path.to_owned(), names: kept.names.clone() };
            let what = if is.is_some() { "changed in its own text" } else { "was deleted, renamed or moved" };
            let message = format!("the {} test {test} {what}", kept.how);
            let finding = Finding::new(Rule::TestChanged, message, way_forward(&edit.path.to_string_lossy()));
            return QuickVerdict::Harmful(finding.at(edit.path, None).about(&test));
        }
    }
    let mentions = || after.iter().map(|test| new.mentions(&test.range)).collect();
    let is_harmless =
        is_clear && differ_in_unused_imports([old, new].map(|it| it.definitions(!is_code)), mentions);
    if is_harmless { QuickVerdict::Harmless } else { QuickVerdict::Unclear }
}

/// Whether the code around the tests is the same, but for imports that neither the held ones nor any helper names.
fn differ_in_unused_imports(
    [old, new]: [Vec<Definition>; 2],
    of_tests: impl FnOnce() -> Vec<Mentions>,
) -> bool {
    let is_in = |all: &[Definition], one: &Definition| {
        all.iter().any(|it| it.name == one.name && it.digest == one.digest)
    };
    let (differing, kept): (Vec<_>, Vec<_>) =
        old.iter().chain(&new).partition(|it| !is_in(&old, it) || !is_in(&new, it));
    let of_tests = if differing.is_empty() { Vec::new() } else { of_tests() };
    let mentions = || of_tests.iter().chain(kept.iter().map(|it| &it.mentions));
    let is_unused =
        |name: &String| mentions().all(|it| !it.names.contains(name) && !it.strings.contains(name));
    differing.iter().all(|it| it.module.is_some() && it.name.as_ref().is_some_and(is_unused))
}
