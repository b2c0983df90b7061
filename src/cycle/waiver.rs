//! The one way to set a finding aside: a trailer, or a comment on the line. A recorded unlock
//! counts as a trailer.

#[cfg(test)]
mod properties;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::Unlock;
use super::label::trailers;
use crate::bom;
use crate::change::{Change, PathClassifier};
use crate::config;
use crate::finding::{Finding, Rule};
use crate::git::{Entry, Oid};
use crate::lang::Test;
use crate::memo::grouped;
use crate::test_id::SourceTest;

pub(crate) const TRAILER: &str = "Stdd-Allow:";

static COMMENT: LazyLock<Regex> = crate::pattern!(
    r"(?i)(?:^|\s)(?://+|#|/\*+|--|<!--)\s*stdd-allow:\s*([a-z-]+)\s*:\s*(\S.*?)\s*(?:\*/|-->)?\s*$"
);

#[derive(Clone, Debug)]
pub(crate) struct Waiver {
    rule: String,
    /// A path, a test or a commit.
    target: String,
    reason: String,
    /// Where a comment stands.
    place: Option<(PathBuf, usize)>,
}

/// Waivers by their targets, since one `unlock` may record thousands.
pub(crate) struct Unfreezing<'w>(HashMap<&'w Path, Vec<&'w Waiver>>);

impl<'w> Unfreezing<'w> {
    pub(crate) fn new(waivers: impl IntoIterator<Item = &'w Waiver>) -> Self {
        Self(grouped(waivers.into_iter().map(|waiver| (Path::new(&waiver.target), waiver))))
    }

    pub(crate) fn frees(&self, test: &SourceTest) -> bool {
        // A target is a start or an end of the test's name, or a folder above it.
        let name = test.to_string();
        let cuts = name.match_indices([':', '[']).flat_map(|(at, _)| [&name[..at], &name[at + 1..]]);
        let targets = cuts.chain([&*name]).map(Path::new).chain(test.path.ancestors());
        targets.filter_map(|target| self.0.get(target)).flatten().any(|waiver| waiver.unfreezes(test))
    }
}

impl Waiver {
    pub(crate) fn in_message(message: &str) -> Vec<Self> {
        let waiver = |text: &str| {
            let (rule, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
            let (target, reason) = rest.split_once(": ").unwrap_or((rest, ""));
            let target = target.trim().trim_start_matches("./").trim_end_matches('/').to_owned();
            Self { rule: rule.to_lowercase(), target, reason: reason.trim().to_owned(), place: None }
        };
        trailers(message.lines(), TRAILER.trim_end_matches(':')).map(waiver).collect()
    }

    pub(crate) fn of_unlock(unlock: &Unlock) -> Self {
        let (rule, target) = (Rule::TestChanged.name().to_owned(), unlock.test.to_string());
        Self { rule, target, reason: format!("{} (unlocked)", unlock.reason), place: None }
    }

    /// The comments that a change adds.
    pub(crate) fn added_by(classifier: &PathClassifier<'_>, change: &Change) -> Result<Vec<Self>> {
        let mut added = Vec::new();
        let is_prose = |path: &Path| path.extension().is_some_and(|it| it == "md" || it == "rst");
        for file in change.files.iter().filter(|file| !is_prose(&file.delta.path)) {
            let new = in_file(classifier, change.tip, &file.delta.path, file.delta.new)?;
            if !new.is_empty() {
                let mut old = in_file(classifier, change.base, &file.delta.old_path, file.delta.old)?;
                added.extend(new.into_iter().filter(|waiver| {
                    let twin = old.iter().position(|it| {
                        it.rule == waiver.rule && it.reason == waiver.reason && it.names() == waiver.names()
                    });
                    twin.map(|at| old.remove(at)).is_none()
                }));
            }
        }
        Ok(added)
    }

    /// The comments that stand in the files of these findings.
    pub(crate) fn beside(
        classifier: &PathClassifier<'_>,
        tree: Oid,
        findings: &[Finding],
    ) -> Result<Vec<Self>> {
        let paths: BTreeSet<&Path> =
            findings.iter().filter_map(|finding| finding.path.as_deref()).map(Path::new).collect();
        let mut waivers = Vec::new();
        for path in paths {
            waivers.extend(in_file(classifier, tree, path, classifier.repo.entry(tree, path)?)?);
        }
        Ok(waivers)
    }

    fn names(&self) -> &str {
        self.target.split_once("::").map_or("", |(_, names)| names)
    }

    fn is_valid(&self) -> bool {
        Rule::NAMES.contains(&self.rule.as_str())
            && self.rule != Rule::Waiver.name()
            && !self.reason.is_empty()
    }

    pub(crate) fn unfreezes(&self, test: &SourceTest) -> bool {
        self.covers(&Finding::new(Rule::TestChanged, "", "").at(&test.path, None).about(test), false)
    }

    /// Whether it waives `finding`. One about a whole commit has no path, so any waiver of its rule there does.
    pub(crate) fn covers(&self, finding: &Finding, on_same_commit: bool) -> bool {
        // Whoever may change a test may also weaken it.
        let fits = self.rule == finding.rule.name()
            || self.rule == finding.rule.broader().name()
            || self.rule == Rule::TestChanged.name() && finding.rule == Rule::TestWeakened;
        let target = self.target.as_str();
        let is_test = |test: &String| {
            test.ends_with(&format!("::{target}"))
                || test
                    .strip_prefix(target)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with([':', '[']))
        };
        let is_path = |path: &String| !target.is_empty() && Path::new(path).starts_with(target);
        let is_placed = match &self.place {
            Some((path, line)) => {
                finding.path.as_deref().map(Path::new) == Some(path)
                    && (finding.line == Some(*line)
                        || !self.names().is_empty() && finding.test.iter().any(is_test))
            }
            None => {
                finding.test.iter().any(is_test)
                    || finding.path.iter().chain(&finding.aliases).any(is_path)
                    || finding.commit.as_ref().is_some_and(|id| self.names_commit(id))
                    || on_same_commit && finding.path.is_none() && finding.test.is_none()
            }
        };
        self.is_valid() && fits && is_placed
    }

    pub(crate) fn names_commit(&self, id: &str) -> bool {
        self.target.len() >= 7 && id.starts_with(&self.target)
    }

    /// Whether its target is this file, a folder above it, a test in it, or a test called `name`.
    pub(crate) fn may_be_about(&self, path: &Path, name: &str) -> bool {
        let mut parts = self.target.split("::").filter(|part| !part.is_empty());
        parts.clone().next().is_some_and(|first| path.starts_with(first)) || parts.any(|part| part == name)
    }

    /// As a trailer with another target.
    pub(crate) fn aimed_at(&self, target: &str) -> Option<String> {
        Self { target: target.to_owned(), ..self.clone() }.as_trailer()
    }

    /// What follows the key of a trailer. A comment needs none, since it stays with the code.
    pub(crate) fn as_trailer(&self) -> Option<String> {
        (self.is_valid() && self.place.is_none())
            .then(|| format!("{} {}: {}", self.rule, self.target, self.reason))
    }

    /// The same waiver for a finding that it covers only by a commit's id, which a squash takes away.
    pub(crate) fn for_squash(&self, finding: &Finding) -> Option<String> {
        let target = finding.path.as_ref().or(finding.test.as_ref())?;
        let needs_id = !self.covers(&Finding { commit: None, ..finding.clone() }, false);
        self.aimed_at(target).filter(|_| needs_id)
    }

    /// The finding that shows this waiver to the reviewer.
    pub(crate) fn finding(&self) -> Finding {
        let Self { rule, target, reason, place } = self;
        let finding = if self.is_valid() {
            let message = format!("{rule} is waived for {target}: {reason}");
            Finding::new(Rule::Waiver, message, "review the reason")
        } else {
            let nearest = config::nearest(rule.trim_end_matches(':'), Rule::NAMES);
            let message = format!(
                "`{TRAILER} {rule} {target}` waives nothing: it needs a known rule, a path or test, and a reason"
            );
            Finding::new(Rule::Waiver, message, format!("write `{TRAILER} {nearest} PATH-OR-TEST: reason`"))
        };
        match place {
            Some((path, line)) => finding.at(path, Some(*line)),
            None => finding,
        }
    }
}

fn in_file(
    classifier: &PathClassifier<'_>,
    tree: Oid,
    path: &Path,
    entry: Option<Entry>,
) -> Result<Vec<Waiver>> {
    let text = bom::decode(&classifier.repo.content(entry)?.unwrap_or_default());
    if !text.to_ascii_lowercase().contains("stdd-allow") {
        return Ok(Vec::new());
    }
    let mut tests = Vec::new();
    if let Some(source) = classifier.parse(tree, path)? {
        for Test { range, names, .. } in source.tests() {
            tests.push((source.line_at(range.start)..=source.line_at(range.end), names));
        }
    }
    let waiver = |(number, line): (usize, &str)| {
        let found = COMMENT.captures(line)?;
        // A comment on a line of its own is about the next one.
        let number = number + usize::from(line[..found.get(0)?.start()].trim().is_empty());
        let names = tests.iter().find(|(lines, _)| lines.contains(&number)).map(|(_, names)| names.clone());
        let target = SourceTest { path: path.to_owned(), names: names.unwrap_or_default() }.to_string();
        let place = Some((path.to_owned(), number));
        Some(Waiver { rule: found[1].to_lowercase(), target, reason: found[2].to_owned(), place })
    };
    Ok((1..).zip(text.lines()).filter_map(waiver).collect())
}
