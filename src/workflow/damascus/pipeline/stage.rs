//! The stage that a feature is at, from its files alone.

use std::sync::LazyLock;

use anyhow::Result;
use clap::ValueEnum;
use regex::Regex;

use super::rating::{self, Grade, Logged};
use super::tasks::tasks;
use super::{Feature, Reply, documents, refused, units};
use crate::change::PathClassifier;
use crate::finding::Finding;
use crate::workflow::markdown::Role;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub(crate) enum Stage {
    #[value(alias = "prd-authoring")]
    Forge,
    #[value(alias = "speckit-decomposition")]
    Anvil,
    #[value(alias = "adversarial-review-loop")]
    Temper,
    #[value(alias = "bdd-tdd-execution")]
    Quench,
    #[value(alias = "code-review-loop")]
    Hone,
    #[value(skip)]
    Finish,
    #[value(skip)]
    Done,
}

impl Stage {
    pub(crate) fn name(self) -> &'static str {
        ["forge", "anvil", "temper", "quench", "hone", "finish", "done"][self as usize]
    }

    /// Returns the name of its review log, and how many rounds it may take.
    pub(super) fn review(self) -> (&'static str, usize) {
        if self == Self::Temper { ("review.md", 5) } else { ("code-review.md", 3) }
    }

    pub(crate) fn next_step(self) -> &'static str {
        match self {
            Self::Forge => "fill in the PRD, and run `git damascus lint`",
            Self::Anvil => "write the spec, the plan and the tasks, and run `git damascus lint`",
            Self::Temper => {
                "have the documents reviewed, and record that with `git damascus round temper --findings FILE`"
            }
            Self::Quench => "take the next task through `git damascus red TASK`, `amber` and `green`",
            Self::Hone => {
                "have the code reviewed, and record that with `git damascus round hone --findings FILE`"
            }
            Self::Finish => "update the README and the changelog, and run `git damascus finish`",
            Self::Done => "merge it",
        }
    }
}

pub(crate) struct Progress {
    pub(crate) stage: Stage,
    pub(crate) missing: Vec<String>,
    /// What only the user can settle.
    pub(crate) calls: Vec<String>,
    pub(crate) skipped: Vec<Stage>,
    /// The grade of the review that is under way.
    pub(crate) rating: Option<Grade>,
}

fn messages(findings: Vec<Finding>) -> Vec<String> {
    findings.into_iter().map(|finding| finding.message).collect()
}

impl Progress {
    pub(crate) fn of(classifier: &PathClassifier<'_>, feature: &Feature) -> Result<Self> {
        Self::after(classifier, feature, &[])
    }

    /// Where it would stand with these entries added to its log.
    pub(super) fn after(
        classifier: &PathClassifier<'_>,
        feature: &Feature,
        entries: &[String],
    ) -> Result<Self> {
        let (skipped, is_finished) = logged(feature, entries)?;
        let mut progress =
            Self { stage: Stage::Done, missing: Vec::new(), calls: Vec::new(), skipped, rating: None };
        for stage in Stage::value_variants().iter().copied().chain([Stage::Finish]) {
            match stage {
                _ if progress.skipped.contains(&stage) => {}
                Stage::Forge => progress.missing = messages(documents::prd_faults(feature)?),
                Stage::Anvil => {
                    progress.missing = messages(documents::missing_documents(feature)?);
                    progress.calls =
                        if is_finished { Vec::new() } else { messages(documents::assumptions(feature)?) };
                }
                Stage::Temper => progress.temper(feature)?,
                Stage::Quench => progress.quench(feature, is_finished)?,
                Stage::Hone => progress.hone(classifier, feature, is_finished)?,
                _ if is_finished => {}
                _ => progress.missing.push("smithy-log.md has no FINISH line".to_owned()),
            }
            if !progress.missing.is_empty() || !progress.calls.is_empty() {
                return Ok(Self { stage, ..progress });
            }
            progress.rating = None;
        }
        Ok(progress)
    }

    /// Refuses a step of a stage that has not been reached.
    pub(super) fn objection(&self, stage: Stage) -> Option<Reply> {
        let why = self.missing.iter().chain(&self.calls).next().filter(|_| self.stage < stage)?;
        let message = format!("the feature is at {}, not {}: {why}", self.stage.name(), stage.name());
        Some(refused(message, self.stage.next_step()))
    }

    /// Rates a review by the lower of what its log claims and what its counts earn.
    fn rate(&mut self, stage: Stage, rounds: &[Logged], what: &str) {
        let earned = rating::earned(rounds);
        // A round on one unit logs the grade of them all.
        let claimed = rounds.last().and_then(|last| if last.unit.is_some() { earned } else { last.rating });
        let rating = earned.min(claimed);
        self.rating = if self.missing.is_empty() { rating } else { self.rating.min(rating) };
        self.missing.push(match (earned, claimed) {
            _ if rating == Some(Grade::APlusPlus) => return,
            (None, _) => format!("{what} has had no round"),
            (_, None) => format!("the last round of {what} has no rating"),
            (Some(earned), Some(claimed)) if claimed > earned => {
                format!("{what} claims {claimed}, but its counts earn at most {earned}")
            }
            (_, Some(claimed)) => format!("{what} is at {claimed}; two clean rounds in a row give A++"),
        });
        let (spent, cap) = (rating::spent(rounds), stage.review().1);
        self.calls.extend((spent >= cap).then(|| {
            format!("{what} has had {spent} rounds, and the cap is {cap}: go on, cut the scope or stop?")
        }));
    }

    fn temper(&mut self, feature: &Feature) -> Result<()> {
        let rounds = rating::rounds(feature, Stage::Temper.review().0)?;
        self.rate(Stage::Temper, &rating::full_rounds(&rounds), Stage::Temper.review().0);
        let open = documents::amendments(feature)?.into_iter().filter(|id| !rating::is_ratified(&rounds, id));
        self.missing
            .extend(open.map(|id| format!("{id} needs a clean round, recorded with `--amendment {id}`")));
        Ok(())
    }

    fn quench(&mut self, feature: &Feature, is_finished: bool) -> Result<()> {
        let tasks = tasks(feature)?;
        self.missing
            .extend(tasks.is_empty().then(|| "tasks.md has no tasks, as in `- [ ] T001 …`".to_owned()));
        self.missing.extend(tasks.iter().filter_map(|task| match (task.is_ticked, task.is_green()) {
            (true, true) => None,
            (true, false) => Some(format!("{} is ticked, but has no green entry with gate results", task.id)),
            (false, _) => Some(format!("{} is open", task.id)),
        }));
        if !is_finished {
            self.missing.extend(messages(documents::unnumbered_tasks(feature)?));
        }
        Ok(())
    }

    /// Rates each unit of the code review. Later work on a finished feature's files is another feature's.
    fn hone(&mut self, classifier: &PathClassifier<'_>, feature: &Feature, is_finished: bool) -> Result<()> {
        let (log, repo) = (Stage::Hone.review().0, classifier.repo);
        let rounds = rating::rounds(feature, log)?;
        let Some((base, _)) = rounds.last().and_then(|last| last.range.as_ref()) else {
            self.rate(Stage::Hone, &rounds, log);
            return Ok(());
        };
        if is_finished {
            let last = &rounds[rounds.len() - 1];
            self.rate(Stage::Hone, &of_unit(&rounds, last.unit.as_ref().map_or(0, |it| it.0)), log);
            let is_open = self.missing.is_empty() && last.rating != Some(Grade::APlusPlus);
            self.missing.extend(is_open.then(|| format!("{log} has a unit below A++")));
            return Ok(());
        }
        let base = repo.try_resolve(base)?.map_or_else(|| feature.base(repo, None), Ok)?;
        for (number, unit) in (1..).zip(units(classifier, feature, &base, &repo.resolve("HEAD")?)?) {
            let own = of_unit(&rounds, number);
            if own.last().and_then(Logged::digest).is_some_and(|digest| *digest != unit.digest) {
                self.missing.push(format!("unit {number} has changed since its last round"));
                self.rating = None;
            } else {
                self.rate(Stage::Hone, &own, &format!("unit {number}"));
            }
        }
        Ok(())
    }
}

pub(super) fn of_unit(rounds: &[Logged], number: usize) -> Vec<Logged> {
    rounds.iter().filter(|round| round.unit.as_ref().is_some_and(|it| it.0 == number)).cloned().collect()
}

/// The stages that the user passed over, and whether the feature was finished.
pub(super) fn logged(feature: &Feature, more: &[String]) -> Result<(Vec<Stage>, bool)> {
    static ENTRY: LazyLock<Regex> = crate::pattern!(
        r"(?im)^(?:[\W0-9TZ]|utc)*(?:(finish)\s*:|(bypass|override)\s*:\s*(?:started\s+from\s+)?([\w-]+))"
    );
    let (mut skipped, mut is_finished) = (Vec::new(), false);
    let lines = feature.read("smithy-log.md")?.unwrap_or_default();
    let prose = lines.iter().filter(|it| !matches!(it.role, Role::Heading(_)));
    for found in prose.map(|line| &line.text).chain(more).flat_map(|text| ENTRY.captures_iter(text)) {
        is_finished |= found.get(1).is_some();
        match found.get(3).and_then(|name| Stage::from_str(name.as_str(), true).ok()) {
            Some(stage) if found[2].eq_ignore_ascii_case("bypass") => skipped.push(stage),
            Some(stage) => {
                skipped.clear();
                skipped.extend(Stage::value_variants().iter().filter(|earlier| **earlier < stage));
            }
            None => {}
        }
    }
    skipped.sort();
    skipped.dedup();
    Ok((skipped, is_finished))
}
