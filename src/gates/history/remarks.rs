//! What the history check says beyond the judgement of single commits.

use std::path::Path;

use anyhow::Result;

use super::{Entry, Link, Options, Range, Scope};
use crate::change::Part;
use crate::config::{self, Config};
use crate::cycle::{Message, TestIndex};
use crate::engine::{Blame, Engine, Gap, TreeResults, describe};
use crate::finding::{Finding, Rule, Severity, and_more};
use crate::gates::commit::{Judged, State};
use crate::runner::Outcome;

/// Runs the workflow's audit on each commit, even where only the net change is tested.
pub(super) fn audited(
    engine: &Engine<'_>,
    range: &Range,
    link: &Link,
    options: Options,
) -> Result<Vec<Finding>> {
    let (repo, audit) = (engine.repo, options.audit);
    if options.scope != Scope::Net {
        return audit(repo, &link.message, link.change.base, link.change.tip);
    }
    let mut findings = Vec::new();
    for commit in repo.commits_between(range.base.as_ref(), &range.tip)? {
        let base = repo.unaided_merge(&repo.parents(&commit)?)?;
        findings.extend(audit(repo, &Message::new(&commit.message), base, commit.tree)?);
    }
    Ok(findings)
}

/// The findings for a commit's failures. One is an error only if the branch ends with it.
pub(super) fn failures(
    test_index: &TestIndex<'_>,
    link: &Link,
    judged: &Judged,
    at_tip: &TreeResults,
) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for failure in judged.failures.iter().filter(|failure| failure.blame != Blame::Inherited) {
        let finding = failure.finding(test_index, link.commit.tree)?;
        let outcome = at_tip.outcome(&failure.id);
        let (rule, next) = match &failure.blame {
            Blame::New if !outcome.is_some_and(Outcome::is_failure) => {
                (Rule::MendedFailure, "squash the two, or label a commit whose test is meant to fail `red:`")
            }
            Blame::Untested(Gap::Outdated { source, .. }) if !at_tip.is_outdated(source) => {
                (Rule::Inconclusive, "set `build` in .stdd.toml, so that each commit generates its own code")
            }
            Blame::Untested(gap)
                if !matches!(gap, Gap::Outdated { .. })
                    && outcome.is_none_or(|it| it == Outcome::Passed)
                    && at_tip.results().any(|(id, _)| at_tip.passed(id)) =>
            {
                (Rule::Inconclusive, "put the commit that mends it first")
            }
            _ => {
                findings.push(finding);
                continue;
            }
        };
        let message = format!("until a later commit mends it, {}", finding.message);
        let next = next.to_owned();
        findings.push(Finding { rule, severity: Severity::Warning, message, next, ..finding });
    }
    Ok(findings)
}

/// What the reviewer must know from the commit itself.
pub(super) fn for_reviewer(engine: &Engine<'_>, link: &Link) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    if link.message.is_fixup {
        let next = "run `git rebase --autosquash` before merging";
        findings.push(Finding::new(Rule::Fixup, "this fixup has not been squashed", next));
    }
    if link.message.was_split() {
        let message = "this commit was split afterwards, so its test need not have come first";
        findings.push(Finding::new(Rule::SplitAfterwards, message, "its label is verified all the same"));
    }
    let settings = |tree| Config::in_tree(engine.repo, tree).ok().map(Option::unwrap_or_default);
    if settings(link.change.base) != settings(link.change.tip) {
        let message = "the settings change; this range is still judged by those of its target";
        let finding = Finding::new(Rule::PolicyChanged, message, "review the change to the settings");
        findings.push(finding.at(Path::new(config::FILE), None));
    }
    for file in link.change.edits(Part::Production).filter(|_| !link.needs_proof()) {
        let lines = file.production_lines(engine.repo)?;
        let span = |lines: &std::ops::RangeInclusive<usize>| match (lines.start(), lines.end()) {
            (start, end) if start == end => start.to_string(),
            (start, end) => format!("{start}-{end}"),
        };
        let mut place = file.delta.path.display().to_string();
        if !lines.is_empty() {
            place += &format!(":{}", lines.iter().map(span).collect::<Vec<_>>().join(","));
        }
        let message = format!("production code that this kind of commit exempts from proof: {place}");
        let finding =
            Finding::new(Rule::Exempt, message, "read these lines, or run `git stdd prove` on the commit");
        findings.push(finding.at(&file.delta.path, lines.first().map(|lines| *lines.start())));
    }
    Ok(findings)
}

/// What the branch ends with: tests still open, failures that it inherited, or no tests at all.
pub(super) fn conclude(
    test_index: &TestIndex<'_>,
    state: &State,
    judged: &Judged,
    at_tip: &TreeResults,
    last: &Link,
    entries: &mut [Entry],
) -> Result<()> {
    let tip = entries.len() - 1;
    for open in &state.open {
        let next = "make it pass in a `green:` commit, or take its red back with `git revert`";
        let finding =
            Finding::new(Rule::TestOpen, format!("the test {} is still open at the tip", open.test), next);
        let finding =
            finding.at(&open.test.path, test_index.line_of(last.commit.tree, &open.test)?).about(&open.test);
        match entries.iter().position(|entry| open.red.is_some_and(|red| red.to_string() == entry.commit)) {
            Some(red) => entries[red].findings.push(finding),
            None => entries[tip].findings.push(finding.with_severity(Severity::Note)),
        }
    }
    let is_blamed = |name: &String| {
        entries.iter().flat_map(|entry| &entry.findings).any(|finding| finding.test.as_ref() == Some(name))
    };
    let inherited = judged.failures.iter().filter(|it| it.blame == Blame::Inherited);
    let inherited: Vec<_> = inherited.filter(|it| !is_blamed(&it.id.to_string())).collect();
    if let Some(first) = inherited.first() {
        let message =
            format!("as at the base, {}{}", describe(&first.id, &first.result), and_more(inherited.len()));
        let finding = Finding::new(Rule::InheritedFailure, message, "it is not this branch's fault");
        entries[tip].findings.push(finding.about(&first.id));
    }
    if !at_tip.runs.is_empty()
        && !entries.iter().flat_map(|entry| &entry.findings).any(|finding| finding.rule == Rule::NoEvidence)
        && !at_tip.results().any(|(id, _)| at_tip.passed(id))
        && state.open.is_empty()
        && !at_tip.failures().any(|(_, result)| result.outcome == Outcome::Failed)
    {
        let next = "run `git stdd doctor` to see whether the suite works in a sandbox";
        let message = "no test passes at the tip, so this check shows little";
        entries[tip].findings.push(Finding::new(Rule::NoTests, message, next));
    }
    Ok(())
}
