//! The evidence for each changed line of a file, and what a reviewer is told of it.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::changed::{ChangedCode, ChangedLine};
use super::sight::{Sight, Visit};
use crate::finding::{Finding, Rule, Severity};
use crate::gates::mutate::MutantOutcome::{self, Killed, Survived, Timeout, Unbuilt, Unrun};
use crate::gates::mutate::Tried;
use crate::memo::grouped;
use crate::redact;

pub(super) const NO_RESULTS: &str = "its tests gave no results to build on";
const MOST_TESTS: usize = 10;
/// With survivors in more of its functions than this, a file is one item.
const MOST_FUNCTIONS: usize = 2;
/// A shorter piece of code is hard to find without its line.
const SHORTEST_QUOTE: usize = 12;

/// From the most to the least that is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Evidence {
    Guarded,
    Run,
    Weak,
    Unrun,
    Unknown,
}

impl Evidence {
    pub(crate) const ALL: [Self; 5] = [Self::Guarded, Self::Run, Self::Weak, Self::Unrun, Self::Unknown];

    pub(crate) fn name(self) -> &'static str {
        ["guarded", "run", "weak", "unrun", "unknown"][self as usize]
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Line {
    pub(crate) path: String,
    pub(crate) line: usize,
    pub(crate) evidence: Evidence,
    /// Those that fail on its mutants, or else some that run it.
    pub(crate) tests: Vec<String>,
    /// The mistakes that no test notices.
    pub(crate) survivors: Vec<String>,
}

pub(super) fn untried(path: &Path, line: Option<usize>, why: &str, next: &str) -> Finding {
    let finding = Finding::new(Rule::Untried, format!("nothing is known of this code: {why}"), next);
    finding.at(path, line).caused_by(format!("{} {why}", path.display()))
}

fn waiver(rule: &str) -> String {
    format!("say why on the line with `stdd-allow: {rule}: REASON`")
}

/// A mutant that was tried, and whether it takes the edit back.
type Attempt<'t> = (&'t Tried, bool);

/// All that was run for one file.
pub(super) struct Trials<'t> {
    code: &'t ChangedCode<'t>,
    sight: &'t Sight,
    path: &'t Path,
    attempts: HashMap<usize, Vec<Attempt<'t>>>,
    /// The lines with a mutant that was not tried.
    unfinished: BTreeSet<usize>,
}

impl<'t> Trials<'t> {
    pub(super) fn new(
        code: &'t ChangedCode<'t>,
        sight: &'t Sight,
        attempts: impl Iterator<Item = Attempt<'t>>,
    ) -> Self {
        let attempts = grouped(attempts.map(|it| (it.0.line, it)));
        let planned = grouped(code.mutants.iter().map(|it| (it.mutation.line, ())));
        let unfinished =
            planned.iter().filter(|(line, all)| attempts.get(line).map_or(0, Vec::len) < all.len());
        let unfinished = unfinished.map(|(line, _)| *line).collect();
        Self { code, sight, path: &code.source.path, attempts, unfinished }
    }

    pub(super) fn weigh(&self) -> (Vec<Line>, Vec<Finding>) {
        let (mut lines, mut findings) = (Vec::new(), self.needless_edits());
        for (&number, changed) in &self.code.lines {
            let line = self.line(number, changed);
            let finding = self.finding(&line, changed).filter(|_| !changed.is_spared);
            findings
                .extend(finding.map(|it| it.at(self.path, Some(number)).with_severity(Severity::Warning)));
            lines.push(line);
        }
        // The broken test is the item to read.
        findings.retain(|_| !self.sight.half_tested.contains(self.path));
        let mut survivors = Vec::from_iter(findings.iter_mut().filter(|it| it.rule == Rule::Survived));
        if BTreeSet::from_iter(survivors.iter().map(|it| &it.cause)).len() > MOST_FUNCTIONS {
            survivors.iter_mut().for_each(|it| it.cause = self.path.to_string_lossy().into());
        }
        (lines, findings)
    }

    /// The mutants of this line alone that ended in one of these ways.
    fn ended(&self, line: usize, outcomes: &[MutantOutcome]) -> Vec<Attempt<'t>> {
        let is_own =
            |(_, is_undoing): &Attempt<'_>| !is_undoing || !self.code.undone_with_others.contains(&line);
        let all = self.attempts.get(&line).into_iter().flatten().copied();
        all.filter(|it| is_own(it) && outcomes.contains(&it.0.result)).collect()
    }

    fn is_unbuilt(&self, line: usize, visit: Visit) -> bool {
        visit == Visit::Unbuilt || !self.ended(line, &[Unbuilt]).is_empty()
    }

    fn line(&self, number: usize, changed: &ChangedLine) -> Line {
        let (visit, visitors) = self.sight.of(self.path, changed);
        let (unnoticed, noticed) =
            (self.ended(number, &[Survived, Unrun]), self.ended(number, &[Killed, Timeout]));
        let killers = BTreeSet::from_iter(noticed.iter().filter_map(|(it, _)| it.test.clone()));
        // A compiled constant is in no statement, and is there for every test.
        let is_constant = self.code.item_at(number).is_some_and(|it| it.1.parameters.is_none())
            && self.sight.baselines.iter().any(|it| it.sees(self.path));
        let is_run = visit >= Visit::AtLoad || !noticed.is_empty() || visit == Visit::Unseen && is_constant;
        let evidence = match visit {
            _ if self.is_unbuilt(number, visit) && noticed.is_empty() => Evidence::Unknown,
            _ if is_run && !unnoticed.is_empty() => Evidence::Weak,
            _ if is_run && !killers.is_empty() && !self.unfinished.contains(&number) => Evidence::Guarded,
            _ if is_run => Evidence::Run,
            Visit::Unrun if self.ended(number, &[Survived]).is_empty() => Evidence::Unrun,
            _ => Evidence::Unknown,
        };
        let is_half_tested = self.sight.half_tested.contains(self.path);
        let survivors = unnoticed.iter().filter(|_| evidence != Evidence::Unrun && !is_half_tested);
        let evidence = match evidence {
            Evidence::Weak if is_half_tested => Evidence::Run,
            Evidence::Unrun if is_half_tested => Evidence::Unknown,
            other => other,
        };
        Line {
            path: self.path.to_string_lossy().into(),
            line: number,
            evidence,
            tests: if killers.is_empty() { visitors } else { killers }.into_iter().take(MOST_TESTS).collect(),
            survivors: survivors.map(|(it, _)| it.mistake()).collect(),
        }
    }

    fn finding(&self, line: &Line, changed: &ChangedLine) -> Option<Finding> {
        let (path, number) = (self.path, line.line);
        let survivor = self.ended(number, &[Survived, Unrun]).into_iter().find(|(_, is_undoing)| !is_undoing);
        let (why, next) = match (line.evidence, survivor) {
            (Evidence::Unrun, _) => return Some(self.unrun(number)),
            (_, Some((mutant, _))) => return Some(self.survived(mutant)),
            (Evidence::Unknown, _) if self.is_unbuilt(number, self.sight.of(path, changed).0) => (
                "it is not built here",
                format!("read it, and test it where it is built; or {}", waiver("untried")),
            ),
            _ if self.sight.blind.contains(path) => {
                return Some(
                    untried(path, None, NO_RESULTS, "mend that first, and run this again")
                        .caused_by(NO_RESULTS),
                );
            }
            _ if self.unfinished.contains(&number) => {
                let next = "raise --budget, or share the work out with --jobs or --shard";
                let finding =
                    Finding::new(Rule::Untried, "there was no time to try mistakes in this line", next);
                return Some(finding.caused_by(path.to_string_lossy()));
            }
            (Evidence::Unknown, _) if line.survivors.is_empty() => {
                ("we cannot see which tests run it", format!("read it, or {}", waiver("untried")))
            }
            _ => return None,
        };
        Some(untried(path, None, why, &next))
    }

    fn survived(&self, mutant: &Tried) -> Finding {
        let subject = self.subject(mutant.line);
        let is_short = mutant.from.len() < SHORTEST_QUOTE && mutant.from != self.code.text_of(mutant.line);
        let within = if is_short { format!(" in {}", self.quoted(mutant.line)) } else { String::new() };
        let next =
            format!("add a test of {subject} that tells the two apart; if none can, {}", waiver("survived"));
        Finding::new(Rule::Survived, format!("no test fails when {}{within}", mutant.mistake()), next)
            .caused_by(format!("{} {subject}", self.path.display()))
    }

    fn unrun(&self, line: usize) -> Finding {
        let within = self.name_at(line).map(|name| format!(" in {name}")).unwrap_or_default();
        let next =
            format!("add a test of {} that comes to this line, or {}", self.subject(line), waiver("unrun"));
        Finding::new(Rule::Unrun, format!("no test runs {}{within}", self.quoted(line)), next)
            .caused_by(self.path.to_string_lossy())
    }

    /// The edits that tests run, and pass without.
    fn needless_edits(&self) -> Vec<Finding> {
        let is_run =
            |line| self.code.lines.get(&line).is_none_or(|it| self.sight.of(self.path, it).0 != Visit::Unrun);
        let finding = |(mutant, _): &Attempt<'_>| {
            let next = format!(
                "add a test of {} that fails on the old code; if behaviour is the same, {}",
                self.subject(mutant.line),
                waiver("unguarded")
            );
            let finding = Finding::new(Rule::Unguarded, "no test fails when this edit is taken back", next);
            let finding = finding.at(self.path, Some(mutant.line)).caused_by(self.path.to_string_lossy());
            Finding { is_question: true, ..finding }
        };
        let undoings = self.attempts.values().flatten().filter(|(_, is_undoing)| *is_undoing);
        undoings
            .filter(|(it, _)| [Survived, Unrun].contains(&it.result) && is_run(it.line))
            .map(finding)
            .collect()
    }

    fn quoted(&self, line: usize) -> String {
        format!("`{}`", redact::code(self.path, &self.code.text_of(line)))
    }

    fn name_at(&self, line: usize) -> Option<String> {
        let (_, item) = self.code.item_at(line).filter(|it| !it.1.name.is_empty())?;
        Some(format!("`{}`", redact::code(self.path, item.called_as())))
    }

    fn subject(&self, line: usize) -> String {
        self.name_at(line).unwrap_or("this code".to_owned())
    }
}
