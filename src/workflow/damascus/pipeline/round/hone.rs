//! What a round of hone needs: committed code that passes, a unit of it, and proofs of the fixes so far.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::{Round, RoundContext};
use crate::change::{Change, Part, PathClassifier};
use crate::cycle::Message;
use crate::engine::{Conditions, Engine, Reuse};
use crate::finding::Finding;
use crate::gates::commit::regressions;
use crate::git::Commit;
use crate::workflow::damascus::pipeline::feature::inline;
use crate::workflow::damascus::pipeline::rating::{self, Grade, Logged};
use crate::workflow::damascus::pipeline::stage::of_unit;
use crate::workflow::damascus::pipeline::units::{Unit, units};
use crate::workflow::damascus::pipeline::{Feature, OrRefusal, Reply, refused};
use crate::workflow::damascus::revert_proof::{Cover, coverage};

/// Refuses while code or tests differ from `HEAD`.
pub(crate) fn uncommitted(classifier: &PathClassifier<'_>) -> Result<Option<Reply>> {
    let work =
        Change::new(classifier, classifier.repo.resolve("HEAD")?.tree, classifier.repo.working_tree()?)?;
    let first = work.files.iter().find(|file| file.kind != Part::Other);
    Ok(first.map(|file| {
        refused(format!("{} has changes that no review has seen", file.delta.path.display()), "commit them")
    }))
}

pub(super) fn hone(
    engine: &mut Engine<'_>,
    feature: &Feature,
    round: &Round<'_>,
    all: &[Logged],
    new: &mut Logged,
) -> Result<OrRefusal<RoundContext>> {
    let (repo, classifier) = (engine.repo, &engine.classifier());
    if let Some(refusal) = uncommitted(classifier)? {
        return Ok(Err(refusal));
    }
    let logged =
        all.last().and_then(|last| last.range.as_ref()).and_then(|(base, _)| repo.try_resolve(base).ok()?);
    let base = logged.filter(|_| round.base.is_none()).map_or_else(|| feature.base(repo, round.base), Ok)?;
    let head = repo.resolve("HEAD")?;
    let units = units(classifier, feature, &base, &head)?;
    let number = match (round.unit, units.len()) {
        (_, 0) => {
            let next = "name where it starts with `--base-ref REF`";
            return Ok(Err(refused("the feature has changed no code", next)));
        }
        (None, 1) => 1,
        (Some(number), count) if (1..=count).contains(&number) => number,
        (_, count) => bail!("name one of the {count} units with --unit; `git damascus units` lists them"),
    };
    let after = engine.run_all(head.tree, Conditions::new("on the change", Reuse::Any))?;
    let change = Change::new(classifier, base.tree, head.tree)?;
    let findings = [after.remarks(), regressions(engine, &change, &after, &|_| false)?].concat();
    if findings.iter().any(Finding::is_error) {
        return Ok(Err(Reply::of_findings(findings)));
    }
    // A round that Damascus logged was about every unit.
    let own =
        all.iter().filter(|round| round.unit.as_ref().is_none_or(|it| it.0 == number)).cloned().collect();
    if new.is_clean()
        && let Some(refusal) = unproven_fixes(classifier, feature, all, &head)?
    {
        return Ok(Err(refusal));
    }
    let grade = |(other, unit): (usize, &Unit)| {
        let rounds = of_unit(all, other);
        let is_current = rounds.last().and_then(Logged::digest) == Some(&unit.digest);
        rating::earned(&rounds).filter(|_| is_current).unwrap_or(Grade::F)
    };
    let lowest_other = (1..).zip(&units).filter(|(other, _)| *other != number).map(grade).min();
    let digest = &units[number - 1].digest;
    new.unit = Some((number, digest.clone()));
    let item = |(number, unit): (usize, &Unit)| format!("- Unit {number}: {}\n", inline(&unit.to_string()));
    let listed: String = (1..).zip(&units).map(item).collect();
    let preface = if all.is_empty() { format!("\n## Units\n\n{listed}") } else { String::new() };
    let subject = format!("- Unit: {number} of {}, content {digest}, {}..{}", units.len(), base.id, head.id);
    Ok(Ok(RoundContext { own, preface, subject: Some(subject), lowest_other }))
}

/// Refuses if code that changed since the last clean round, or since the first, has no revert-proof.
fn unproven_fixes(
    classifier: &PathClassifier<'_>,
    feature: &Feature,
    all: &[Logged],
    head: &Commit,
) -> Result<Option<Reply>> {
    let repo = classifier.repo;
    let since =
        all.iter().rfind(|round| round.is_clean()).or(all.first()).and_then(|round| round.range.as_ref());
    let Some(since) = since.map(|(_, tip)| repo.try_resolve(tip)).transpose()?.flatten() else {
        return Ok(None);
    };
    let (fixes, report) =
        (Change::new(classifier, since.tree, head.tree)?, feature.path("revert-proof-report.json"));
    let mut claimed = Vec::new();
    for commit in repo.commits_between(Some(&since), head)? {
        if Message::new(&commit.message).needs_proof() {
            claimed.extend(repo.diff(repo.parent_tree(&commit)?, commit.tree)?.into_iter().map(|it| it.path));
        }
    }
    let file = feature.root.join(&report);
    let covers = if file.exists() { coverage(classifier, [&since, head], &file, &[])? } else { Vec::new() };
    let is_covered = |path: &&PathBuf| {
        covers.iter().any(|(own, cover)| own == *path && !matches!(cover, Cover::Uncovered(_)))
    };
    let mut fixed = fixes.edits(Part::Production).map(|it| &it.delta.path);
    let uncovered = fixed.find(|path| claimed.contains(path) && !is_covered(path));
    let next = format!(
        "run `git damascus revert-proof` from {} with `--report-out {}`; a commit labelled `refactor:` needs no proof",
        since.short_id(),
        report.display()
    );
    Ok(uncovered.map(|path| {
        refused(format!("the round cannot be clean: the fix in {} is not proven", path.display()), next)
    }))
}
