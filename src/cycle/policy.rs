//! The one step from what gates found to what is reported: waivers, then the mode, then `[rules]`.

use anyhow::Result;

use super::Waiver;
use crate::change::{PathClassifier, Span};
use crate::config::{Config, Level, Mode};
use crate::finding::{Finding, Rule, Severity, Weight};
use crate::git::Oid;

/// Which findings are errors, where `[rules]` is silent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Strictness {
    /// Those that the gate calls errors.
    Advisory,
    /// Also those of the strict rules.
    Strict,
    /// All but notes, for a command that was asked to look for just these.
    Everything,
}

pub(crate) struct Policy<'a> {
    config: &'a Config,
    strictness: Strictness,
    /// The trees whose comments waive findings.
    comments: Option<(PathClassifier<'a>, Vec<Oid>)>,
    /// The waivers that the change adds. Each is reported.
    added: &'a [Waiver],
    /// The waivers of later commits, which report them.
    later: Vec<&'a Waiver>,
    /// Where nobody else reports waivers, the messages that may hold some. Each waiver that is used is then reported.
    messages: Option<String>,
}

impl<'a> Policy<'a> {
    /// With no waivers.
    pub(crate) fn new(config: &'a Config) -> Self {
        let strictness = if config.mode == Mode::Strict { Strictness::Strict } else { Strictness::Advisory };
        Self { config, strictness, comments: None, added: &[], later: Vec::new(), messages: None }
    }

    /// With the comments in these trees. The commit that adds one reports it.
    pub(crate) fn in_trees(config: &'a Config, classifier: PathClassifier<'a>, trees: &[Oid]) -> Self {
        Self { comments: Some((classifier, trees.to_vec())), ..Self::new(config) }
    }

    /// With the trailers and comments of a change that a command was asked about.
    pub(crate) fn for_span(config: &'a Config, classifier: PathClassifier<'a>, span: &Span) -> Result<Self> {
        Ok(Self {
            messages: Some(span.messages(classifier.repo)?),
            ..Self::in_trees(config, classifier, &[span.tip])
        })
    }

    pub(crate) fn adding(self, added: &'a [Waiver]) -> Self {
        Self { added, ..self }
    }

    pub(crate) fn followed_by(self, later: impl IntoIterator<Item = &'a Waiver>) -> Self {
        Self { later: later.into_iter().collect(), ..self }
    }

    pub(crate) fn with_strictness(self, strictness: Strictness) -> Self {
        Self { strictness, ..self }
    }

    pub(crate) fn finish(&self, mut findings: Vec<Finding>) -> Result<Vec<Finding>> {
        let mut standing = Waiver::in_message(self.messages.as_deref().unwrap_or_default());
        if let Some((classifier, trees)) = &self.comments {
            for &tree in trees {
                standing.extend(Waiver::beside(classifier, tree, &findings)?);
            }
        }
        standing.retain(|waiver| findings.iter().any(|finding| waiver.covers(finding, true)));
        findings.retain(|finding| {
            self.waiver_of(finding).is_none() && !standing.iter().any(|it| it.covers(finding, true))
        });
        findings.iter_mut().for_each(|finding| finding.severity = self.severity(finding, self.strictness));
        let used = standing.iter().filter(|_| self.messages.is_some());
        for mut shown in used.chain(self.added).map(Waiver::finding) {
            shown.severity = self.severity(&shown, Strictness::Advisory);
            if !findings.contains(&shown) {
                findings.push(shown);
            }
        }
        findings.retain(|finding| self.level(finding.rule) != Some(&Level::Off));
        Ok(findings.into_iter().map(Finding::advised).collect())
    }

    /// The waiver of this commit or a later one that covers a finding.
    pub(crate) fn waiver_of(&self, finding: &Finding) -> Option<&'a Waiver> {
        let own = self.added.iter().find(|waiver| waiver.covers(finding, true));
        own.or_else(|| self.later.iter().copied().find(|waiver| waiver.covers(finding, false)))
    }

    fn level(&self, rule: Rule) -> Option<&Level> {
        self.config.rules.get(&rule).or(self.config.rules.get(&rule.broader()))
    }

    fn severity(&self, finding: &Finding, strictness: Strictness) -> Severity {
        let (rule, is_note) = (finding.rule, finding.severity == Severity::Note);
        match (self.level(rule), strictness) {
            // A finding that its gate has made a note is about something inherited.
            _ if is_note && rule.weight() != Weight::Note => Severity::Note,
            (Some(Level::Error), _) => Severity::Error,
            (Some(_), _) => Severity::Warning,
            (None, Strictness::Strict) if rule.weight() == Weight::Strict && !finding.is_question => {
                Severity::Error
            }
            (None, Strictness::Everything) if !is_note && rule != Rule::Waiver => Severity::Error,
            (None, _) => finding.severity,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Strictness::{Advisory, Everything, Strict};
    use super::*;

    #[test]
    fn waivers_come_before_rules_and_rules_before_the_mode() {
        let config =
            Config::parse(b"[rules]\ntautology = 'warning'\nflaky = 'off'\nwaiver = 'error'").unwrap();
        let rules =
            [Rule::Unguarded, Rule::Tautology, Rule::Flaky, Rule::Skipped, Rule::Survived, Rule::Exempt];
        let found = rules.map(|rule| Finding::new(rule, "", "").at("shop.py".as_ref(), None));
        let waivers = Waiver::in_message("fix\n\nStdd-Allow: survived shop.py: any limit will do");
        for (strictness, expected) in [
            (Advisory, "unguarded:warning tautology:warning skipped:warning exempt:note waiver:error"),
            (Strict, "unguarded:error tautology:warning skipped:warning exempt:note waiver:error"),
            (Everything, "unguarded:error tautology:warning skipped:error exempt:note waiver:error"),
        ] {
            let finished =
                Policy::new(&config).adding(&waivers).with_strictness(strictness).finish(found.to_vec());
            let said =
                finished.unwrap().into_iter().map(|it| format!("{}:{}", it.rule.name(), it.severity.name()));
            assert_eq!(Vec::from_iter(said).join(" "), expected);
        }
    }
}
