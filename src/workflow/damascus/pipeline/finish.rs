//! The last step: the `FINISH:` line, and at most one lesson.

use std::ffi::OsStr;
use std::path::Path;

use anyhow::{Result, ensure};

use super::feature::{append, inline};
use super::quench::lock_tests;
use super::round::uncommitted;
use super::{EXPERIENCE, Feature, Progress, Reply, Stage, refused};
use crate::change::{Change, PathClassifier};
use crate::workflow::damascus::test_lock::TestLock;

pub(crate) struct Ending<'e> {
    pub(crate) atlas: Option<&'e Path>,
    /// Why neither the README nor the changelog had to change.
    pub(crate) no_docs: Option<&'e str>,
    pub(crate) lesson: Option<Lesson<'e>>,
}

pub(crate) struct Lesson<'l> {
    pub(crate) title: &'l str,
    pub(crate) stage: Stage,
    pub(crate) cue: &'l str,
    pub(crate) text: &'l str,
    pub(crate) evidence: &'l str,
    pub(crate) confidence: &'l str,
}

pub(crate) fn finish(
    classifier: &PathClassifier<'_>,
    feature: &Feature,
    ending: &Ending<'_>,
) -> Result<Reply> {
    let (repo, progress) = (classifier.repo, Progress::of(classifier, feature)?);
    let Ending { atlas, no_docs, lesson } = ending;
    let mut texts = lesson.iter().flat_map(|it| [it.title, it.cue, it.text, it.evidence]).chain(*no_docs);
    ensure!(texts.all(|text| !text.trim().is_empty()), "a reason or a part of the lesson is blank");
    ensure!(atlas.is_none_or(|it| it.exists() || repo.root.join(it).exists()), "the atlas is not there");
    if progress.stage == Stage::Done {
        return Ok(refused(format!("{} is finished already", feature.name), Stage::Done.next_step()));
    } else if let Some(refusal) = progress.objection(Stage::Finish) {
        return Ok(refusal);
    } else if let Some(refusal) = uncommitted(classifier)? {
        return Ok(refusal);
    }
    let changed = Change::new(classifier, feature.base(repo, None)?.tree, repo.working_tree()?)?;
    let is_docs =
        |stem: &OsStr| stem.eq_ignore_ascii_case("readme") || stem.eq_ignore_ascii_case("changelog");
    let docs = match no_docs {
        Some(reason) => format!("docs unchanged ({})", inline(reason)),
        None if changed.files.iter().filter_map(|it| it.delta.path.file_stem()).any(is_docs) => {
            "docs updated".to_owned()
        }
        None => {
            let next = "update them, or say why not with `--no-docs REASON`";
            return Ok(refused("neither a README nor a changelog has changed", next));
        }
    };
    // The tests of hone's fixes join the lock, or `test-lock verify` would take them for tampering.
    if let Some(amber) = TestLock::new(*classifier, None)?.read()?.filter(|amber| amber.stdd.is_some())
        && !progress.skipped.contains(&Stage::Quench)
        && !is_another_in_quench(classifier, feature)?
        && let Some(refusal) =
            lock_tests(*classifier, &changed, amber.task_id.as_str().unwrap_or("current"), None)?
    {
        return Ok(refusal);
    }
    if let Some(Lesson { title, stage, cue, text, evidence, confidence }) = lesson {
        let fields = [
            ("Stage", stage.name()),
            ("Cue", cue),
            ("Lesson", text),
            ("Evidence", evidence),
            ("Confidence", confidence),
        ];
        let fields: String =
            fields.iter().map(|(name, value)| format!("- {name}: {}\n", inline(value))).collect();
        let entry = format!("\n## {} — {}\n\n{fields}", feature.name, inline(title));
        append(&repo.root.join(EXPERIENCE), "Experience", &entry)?;
    }
    let atlas = atlas.map_or("skipped (none given)".to_owned(), |path| inline(&path.to_string_lossy()));
    let experience = lesson.as_ref().map_or("none".to_owned(), |it| inline(it.title));
    let line = format!("FINISH: {docs} · atlas {atlas} · experience {experience}");
    feature.log(&line)?;
    Ok(Reply { lines: vec![line], ..Reply::default() })
}

/// Its `green` needs the lock as its `amber` left it.
fn is_another_in_quench(classifier: &PathClassifier<'_>, feature: &Feature) -> Result<bool> {
    let mut others = Feature::all(&feature.root).into_iter().filter(|other| other.name != feature.name);
    others.try_fold(false, |any, other| Ok(any || Progress::of(classifier, &other)?.stage == Stage::Quench))
}
