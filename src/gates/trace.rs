//! Tracing: is each criterion of a spec named by a test that ran?

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use heck::ToSnakeCase;
use serde::Serialize;

use crate::cycle::TestIndex;
use crate::engine::{Conditions, Engine, NO_RUNNER, Reuse, describe};
use crate::finding::{Finding, Rule, Severity};
use crate::git::Oid;
use crate::lang::{Source, Test};
use crate::runner::Outcome;
use crate::test_id::TestId;

/// Keeps the end of one text and the start of the next from reading as an id.
const APART: &str = " and ";

#[derive(Clone, Serialize)]
pub(crate) struct Criterion {
    /// As the spec writes it, such as `AC-1`.
    pub(crate) id: String,
    pub(crate) text: String,
    pub(crate) path: PathBuf,
    pub(crate) line: usize,
    /// Where several features use this id: the one that a test must name too.
    #[serde(skip)]
    pub(crate) feature: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct Traced {
    #[serde(flatten)]
    pub(crate) criterion: Criterion,
    /// Those that name it and ran.
    pub(crate) tests: Vec<Witness>,
}

#[derive(Serialize)]
pub(crate) struct Witness {
    pub(crate) test: String,
    pub(crate) outcome: Outcome,
}

/// Lower-case words and numbers, so that `AC-01`, `ac_1` and `TestAC1` all hold `ac 1`.
pub(crate) fn words(text: &str) -> String {
    let snake = text.to_snake_case();
    let letters: Vec<char> = snake.chars().collect();
    let same = |one: &char, next: &char| {
        one.is_ascii_digit() == next.is_ascii_digit() && ![*one, *next].contains(&'_')
    };
    let runs = letters.chunk_by(same).map(String::from_iter).filter(|run| run != "_");
    let plain = |run: String| run.parse::<u64>().map_or(run, |number| number.to_string());
    runs.map(plain).fold(" ".to_owned(), |all, word| all + &word + " ")
}

pub(crate) fn trace(
    engine: &mut Engine<'_>,
    tree: Oid,
    criteria: Vec<Criterion>,
    reuse: Reuse,
) -> Result<(Vec<Traced>, Vec<Finding>)> {
    let outcomes = engine.run_all(tree, Conditions::new("for the trace", reuse))?;
    ensure!(!outcomes.runs.is_empty(), NO_RUNNER);
    let test_index = TestIndex::new(engine.classifier());
    let mut said: BTreeMap<&TestId, (Outcome, String, String)> = BTreeMap::new();
    for (id, result) in outcomes.results() {
        let mut own = id.names.join(APART);
        if let Some(test) = test_index.locate(tree, id)?
            && let Some(file) = test_index.file(tree, &test.path)?
            && let Some(written) = file.namesakes(&test.names).next_back()
        {
            own = [own, remarks_on(&file.source, written), test.path.to_string_lossy().into()].join(APART);
        }
        let is_sound = result.outcome != Outcome::Passed || outcomes.passed(id);
        let outcome = if is_sound { result.outcome } else { Outcome::Broken };
        said.insert(id, (outcome, words(&own), words(&id.unit)));
    }

    let (mut traced, mut findings) = (Vec::new(), outcomes.remarks());
    for criterion in criteria {
        let (id, feature) = (words(&criterion.id), criterion.feature.as_deref().map(words));
        let naming = said.iter().filter(|(_, (_, own, _))| own.contains(&id));
        let (own, foreign): (Vec<_>, Vec<_>) = naming.partition(|(_, (_, own, unit))| {
            feature.as_ref().is_none_or(|feature| own.contains(feature) || unit.contains(feature))
        });
        let witnesses =
            own.iter().map(|(id, (outcome, ..))| Witness { test: id.to_string(), outcome: *outcome });
        let (tests, idle): (Vec<_>, Vec<_>) =
            witnesses.partition(|it| matches!(it.outcome, Outcome::Passed | Outcome::Failed));
        let finding = match tests.iter().find(|it| it.outcome == Outcome::Failed) {
            Some(failing) => {
                let message = format!("{} is not met yet: {} fails", criterion.id, failing.test);
                Some(Finding::new(Rule::TestsFail, message, "make it pass").with_severity(Severity::Warning))
            }
            None => tests.is_empty().then(|| untraced(&criterion, idle.first(), !foreign.is_empty())),
        };
        findings.extend(finding.map(|finding| finding.at(&criterion.path, Some(criterion.line))));
        traced.push(Traced { criterion, tests });
    }
    if traced.iter().any(|it| it.tests.is_empty())
        && let Some((id, result)) = outcomes.failures().find(|(id, _)| id.names.is_empty())
    {
        let finding = Finding::new(Rule::TestsFail, describe(id, result), "make its tests load");
        findings.push(finding.with_severity(Severity::Warning));
    }
    Ok((traced, findings))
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
    inside.map(text).chain(marks).collect::<Vec<_>>().join(APART)
}

fn untraced(criterion: &Criterion, idle: Option<&Witness>, is_named_elsewhere: bool) -> Finding {
    let id = &criterion.id;
    let (message, next) = match (idle, criterion.feature.as_ref().filter(|_| is_named_elsewhere)) {
        (Some(idle), _) => {
            (format!("{} names {id}, but {}", idle.test, idle.outcome.verb()), "make it run".to_owned())
        }
        (None, Some(feature)) => (
            format!("no test of `{feature}` names {id}, which other specs use too"),
            format!("name both `{feature}` and {id}, in a test's path, name or comment"),
        ),
        (None, None) => (
            format!("no test that ran names {id}"),
            "write one, with the id in its name or in a comment".to_owned(),
        ),
    };
    Finding::new(Rule::Untraced, message, next)
}
