//! From findings to what a reviewer reads: one item for each cause, the weightiest first.

use std::path::Path;

use crate::finding::{Finding, Rule};
use crate::memo::grouped;

/// The rules that come first within a severity. The others follow in their own order, and the last ones after them.
const FIRST: &[Rule] = &[
    Rule::NewFailure,
    Rule::NoEvidence,
    Rule::TestChanged,
    Rule::TestWeakened,
    Rule::DetectsTests,
    Rule::HardCoded,
    Rule::CiWeakened,
    Rule::Stub,
    Rule::OnlyInTests,
    Rule::NeverRan,
    Rule::Unused,
    Rule::Waiver,
    Rule::Unrun,
    Rule::Survived,
];
const LAST: &[Rule] = &[Rule::Suppression, Rule::Untried];
const MOST_NAMED: usize = 4;
const MOST_ALIKE: usize = 2;

/// Puts findings in an order that does not depend on which shard found what.
pub(crate) fn rank(findings: &mut [Finding]) {
    findings.sort_by_cached_key(|it| {
        let place = FIRST.iter().position(|rule| *rule == it.rule).unwrap_or(FIRST.len());
        (
            it.severity,
            LAST.contains(&it.rule),
            place,
            it.rule,
            it.is_question,
            it.path.clone(),
            it.line,
            it.message.clone(),
        )
    });
}

/// Joins the findings that have one rule, one severity and one cause.
pub(crate) fn items(mut findings: Vec<Finding>) -> Vec<Finding> {
    rank(&mut findings);
    findings.dedup();
    let mut groups: Vec<Vec<Finding>> = Vec::new();
    for finding in findings {
        let key = |it: &Finding| (it.rule, it.severity, it.is_question, it.cause.clone());
        match groups.iter_mut().rfind(|group| !finding.cause.is_empty() && key(&group[0]) == key(&finding)) {
            Some(group) => group.push(finding),
            None => groups.push(vec![finding]),
        }
    }
    let groups = across_files(groups);
    let join = |mut group: Vec<Finding>| {
        let first = group.remove(0);
        let message = format!("{}{}", first.message, others(&first, &group));
        Finding { message, is_question: false, ..first }
    };
    let mut items = Vec::from_iter(groups.into_iter().map(join));
    rank(&mut items);
    items
}

/// Joins the groups of a folder that want the same test, as when a method is added to each translation.
fn across_files(groups: Vec<Vec<Finding>>) -> Vec<Vec<Finding>> {
    let alike = grouped(groups.into_iter().map(|group| {
        let Finding { rule, severity, next, test, path, .. } = &group[0];
        let folder = path.as_ref().and_then(|it| Path::new(it).parent()).map(Path::to_owned);
        let is_of_lines = [Rule::Unrun, Rule::Survived, Rule::Unguarded].contains(rule) && test.is_none();
        (is_of_lines.then(|| (*rule, *severity, next.clone(), folder)), group)
    }));
    let join = |(key, groups): (Option<_>, Vec<Vec<Finding>>)| match key {
        Some(_) if groups.len() > MOST_ALIKE => vec![groups.concat()],
        _ => groups,
    };
    alike.into_iter().flat_map(join).collect()
}

/// " (and 3 more: lines 4-5, 9)"
fn others(first: &Finding, rest: &[Finding]) -> String {
    let are_neighbours = |one: &Finding, next: &Finding| {
        next.test.is_none() && one.path == next.path && one.line.map(|line| line + 1) == next.line
    };
    let mut path = first.path.as_ref().filter(|_| first.line.is_some());
    let mut names = Vec::new();
    for run in rest.chunk_by(are_neighbours) {
        let (start, end) = (&run[0], &run[run.len() - 1]);
        let last = end.line.filter(|_| run.len() > 1).map(|line| format!("-{line}")).unwrap_or_default();
        let is_same_file = std::mem::replace(&mut path, start.path.as_ref()) == start.path.as_ref();
        names.push(match (&start.test, &start.path, start.line) {
            (Some(test), ..) => test.rsplit("::").next().unwrap_or(test).to_owned(),
            (_, _, Some(line)) if is_same_file && names.is_empty() => {
                format!("line{} {line}{last}", if rest.len() > 1 { "s" } else { "" })
            }
            (_, _, Some(line)) if is_same_file => format!("{line}{last}"),
            (_, Some(path), Some(line)) => format!("{path}:{line}{last}"),
            (_, path, _) => path.clone().unwrap_or_default(),
        });
    }
    if names.len() > MOST_NAMED {
        names.splice(MOST_NAMED.., ["…".to_owned()]);
    }
    if rest.is_empty() { String::new() } else { format!(" (and {} more: {})", rest.len(), names.join(", ")) }
}
