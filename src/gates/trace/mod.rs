//! Tracing: is each criterion of a spec named by a test that ran?

mod ids;
mod reach;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Serialize;

pub(crate) use self::ids::{spelled_out, words};
pub(crate) use self::reach::add_reach;
use crate::cycle::TestIndex;
use crate::engine::{Conditions, Engine, NO_RUNNER, Reuse, describe};
use crate::finding::{Finding, Rule, Severity};
use crate::git::Oid;
use crate::lang::{Source, Test};
use crate::runner::Outcome;
use crate::test_id::{SourceTest, TestId};

/// Keeps the end of one text and the start of the next from reading as an id.
const APART: &str = " and ";

#[derive(Clone, Serialize)]
pub(crate) struct Criterion {
    /// As the spec writes it, such as `AC-1`.
    pub(crate) id: String,
    pub(crate) text: String,
    pub(crate) path: PathBuf,
    pub(crate) line: usize,
    #[serde(skip)]
    pub(crate) feature: String,
}

#[derive(Serialize)]
pub(crate) struct Traced {
    #[serde(flatten)]
    pub(crate) criterion: Criterion,
    /// Those that name it and ran.
    pub(crate) tests: Vec<Witness>,
    /// The production lines that they run, by file. `None` where that is not known.
    pub(crate) reach: Option<BTreeMap<String, BTreeSet<usize>>>,
}

#[derive(Serialize)]
pub(crate) struct Witness {
    pub(crate) test: String,
    pub(crate) outcome: Outcome,
    #[serde(skip)]
    id: TestId,
}

/// A reported test, with all that it says.
pub(crate) struct Speaker<'s> {
    pub(crate) id: &'s TestId,
    /// `None` if we cannot find it in the source.
    pub(crate) test: Option<SourceTest>,
    /// The [`words`] of its names, its remarks and its path.
    pub(crate) said: String,
    outcome: Outcome,
}

impl Speaker<'_> {
    pub(crate) fn path(&self) -> &Path {
        self.test.as_ref().map_or(Path::new(&self.id.unit), |test| &test.path)
    }
}

/// `is_own` says whether a test that names a criterion's id means this criterion, and not another feature's.
pub(crate) fn trace(
    engine: &mut Engine<'_>,
    tree: Oid,
    criteria: Vec<Criterion>,
    is_own: &dyn Fn(&Criterion, &Speaker<'_>) -> Result<bool>,
    reuse: Reuse,
) -> Result<(Vec<Traced>, Vec<Finding>)> {
    let outcomes = engine.run_all(tree, Conditions::new("for the trace", reuse))?;
    ensure!(!outcomes.runs.is_empty(), NO_RUNNER);
    let test_index = TestIndex::new(engine.classifier());
    let mut speakers = BTreeMap::new();
    for (id, result) in outcomes.results() {
        let test = test_index.locate(tree, id)?;
        let written = test.as_ref().map(|test| written_on(&test_index, tree, test)).transpose()?.flatten();
        let said = [words(&spelled_out(&id.names.join(APART))), written.unwrap_or_default()].join(APART);
        let is_sound = result.outcome != Outcome::Passed || outcomes.passed(id);
        let outcome = if is_sound { result.outcome } else { Outcome::Broken };
        speakers.insert(id, Speaker { id, test, said, outcome });
    }

    let (mut traced, mut findings) = (Vec::new(), outcomes.remarks());
    for criterion in criteria {
        let (id, mut own, mut foreign) = (words(&criterion.id), Vec::new(), Vec::new());
        for speaker in speakers.values().filter(|speaker| speaker.said.contains(&id)) {
            let witness =
                Witness { test: speaker.id.to_string(), outcome: speaker.outcome, id: speaker.id.clone() };
            if is_own(&criterion, speaker)? { &mut own } else { &mut foreign }.push(witness);
        }
        let (tests, idle): (Vec<_>, Vec<_>) =
            own.into_iter().partition(|it| matches!(it.outcome, Outcome::Passed | Outcome::Failed));
        let finding = match tests.iter().find(|it| it.outcome == Outcome::Failed) {
            Some(failing) => {
                let message = format!("{} is not met yet: {} fails", criterion.id, failing.test);
                Some(Finding::new(Rule::TestsFail, message, "make it pass").with_severity(Severity::Warning))
            }
            None => tests.is_empty().then(|| untraced(&criterion, idle.first(), foreign.first())),
        };
        findings.extend(finding.map(|finding| finding.at(&criterion.path, Some(criterion.line))));
        traced.push(Traced { criterion, tests, reach: None });
    }
    if traced.iter().any(|it| it.tests.is_empty())
        && let Some((id, result)) = outcomes.failures().find(|(id, _)| id.names.is_empty())
    {
        let finding = Finding::new(Rule::TestsFail, describe(id, result), "make its tests load");
        findings.push(finding.with_severity(Severity::Warning));
    }
    Ok((traced, findings))
}

/// The [`words`] of a test's names, remarks and path, if `tree` has that test.
pub(crate) fn written_on(index: &TestIndex<'_>, tree: Oid, test: &SourceTest) -> Result<Option<String>> {
    Ok(index.file(tree, &test.path)?.and_then(|file| {
        let remarks = remarks_on(&file.source, file.namesakes(&test.names).next_back()?);
        let all = [test.names.join(APART), remarks, test.path.to_string_lossy().into()];
        Some(words(&spelled_out(&all.join(APART))))
    }))
}

/// The comments in a test and just above it, and the decorators or attributes before its body.
fn remarks_on(source: &Source, test: &Test) -> String {
    let text = |range: std::ops::Range<usize>| String::from_utf8_lossy(&source.bytes()[range]).into_owned();
    let (prose, mut start) = (source.prose(), test.range.start);
    for above in prose.iter().rev().filter(|comment| comment.end <= test.range.start) {
        let gap = text(above.end.saturating_sub(1).min(start)..start);
        if gap.matches('\n').count() > 1 || !text(above.end.min(start)..start).trim().is_empty() {
            break;
        }
        start = above.start;
    }
    let inside = prose.into_iter().filter(|comment| (start..test.range.end).contains(&comment.start));
    let body = text(test.range.clone());
    let marks = body.lines().take_while(|line| line.trim_start().starts_with(['@', '#'])).map(str::to_owned);
    // A scenario has the tags of its rule and its feature too.
    let scenarios =
        source.feature().into_iter().flat_map(|it| &it.scenarios).filter(|it| it.line == test.line);
    let tags = scenarios.flat_map(|it| &it.tags).map(|(_, tag)| tag.clone());
    inside.map(text).chain(marks).chain(tags).collect::<Vec<_>>().join(APART)
}

fn untraced(criterion: &Criterion, idle: Option<&Witness>, foreign: Option<&Witness>) -> Finding {
    let Criterion { id, feature, .. } = criterion;
    let (message, next) = match (idle, foreign) {
        (Some(idle), _) => {
            (format!("{} names {id}, but {}", idle.test, idle.outcome.verb()), "make it run".to_owned())
        }
        (None, Some(foreign)) => (
            format!("no test of `{feature}` names {id}; {} may mean another feature's", foreign.test),
            format!("write one, or put `{feature} {id}` in a comment on a test that checks it"),
        ),
        (None, None) => (
            format!("no test that ran names {id}"),
            "write one, with the id in its name or in a comment".to_owned(),
        ),
    };
    Finding::new(Rule::Untraced, message, next)
}
