//! One thing for a person to look at.

use std::path::PathBuf;

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::Entry;
use crate::secret;
use crate::store::Derived;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum CardKind {
    Gate,
    Permission,
    /// A finished turn.
    Review,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Status {
    Open,
    Decided,
    /// Nobody was asked, or nobody answered in time.
    Expired,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verdict {
    Approve,
    Reject,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Card {
    pub(crate) id: String,
    pub(crate) kind: CardKind,
    pub(crate) status: Status,
    pub(crate) session: String,
    pub(crate) root: PathBuf,
    pub(crate) title: String,
    pub(crate) sections: Vec<Section>,
    pub(crate) created: DateTime<Utc>,
    pub(crate) verdict: Option<Verdict>,
    pub(crate) comment: String,
    /// The feedback that the agent last heard.
    pub(super) told: Option<String>,
    /// What the ledger says of it.
    pub(crate) entry: Option<Entry>,
    /// A hook is waiting for the verdict.
    #[serde(skip)]
    pub(crate) is_awaited: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Section {
    pub(crate) heading: String,
    pub(crate) text: String,
    /// A rejection carries it to the agent.
    is_evidence: bool,
}

impl Derived for Card {
    const VERSION: u32 = 1;
    const IS_DURABLE: bool = true;
}

impl CardKind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Gate => "gate",
            Self::Permission => "permission",
            Self::Review => "review",
        }
    }
}

impl Card {
    /// Makes an open card. Cards with the same `identity` are one card.
    pub(crate) fn new(kind: CardKind, session: &str, root: PathBuf, identity: &str, title: String) -> Self {
        Self {
            id: crate::store::sha256(format!("{kind:?} {session} {root:?} {identity}"))[..12].to_owned(),
            kind,
            status: Status::Open,
            session: session.to_owned(),
            root,
            title,
            sections: Vec::new(),
            created: Utc::now(),
            verdict: None,
            comment: String::new(),
            told: None,
            entry: None,
            is_awaited: false,
        }
    }

    pub(crate) fn showing(self, heading: &str, text: String) -> Self {
        self.with(Section { heading: heading.to_owned(), text, is_evidence: false })
    }

    pub(crate) fn with_evidence(self, heading: &str, text: String) -> Self {
        self.with(Section { heading: heading.to_owned(), text, is_evidence: true })
    }

    pub(crate) fn recording(self, entry: Entry) -> Self {
        Self { entry: Some(entry), ..self }
    }

    fn with(mut self, section: Section) -> Self {
        self.sections.extend(Some(section).filter(|section| !section.text.trim().is_empty()));
        self
    }

    /// Masks the secrets in it, so that it may be stored and shown.
    pub(super) fn masked(mut self) -> Self {
        let sections = self.sections.iter_mut().map(|section| &mut section.text);
        let claims = self.entry.iter_mut().flat_map(|entry| &mut entry.claims);
        for text in [&mut self.title, &mut self.comment].into_iter().chain(sections).chain(claims) {
            *text = secret::mask(text);
        }
        self
    }

    pub(super) fn age(&self) -> TimeDelta {
        Utc::now() - self.created
    }

    /// What the agent should have heard by now.
    pub(crate) fn feedback(&self) -> Option<String> {
        let comment = Some(format!("\nComment: {}", self.comment)).filter(|_| !self.comment.is_empty());
        if self.verdict != Some(Verdict::Reject) {
            return comment
                .map(|comment| format!("[judge] The reviewer commented on \"{}\".{comment}", self.title));
        }
        let evidence = self.sections.iter().filter(|section| section.is_evidence);
        let evidence: String =
            evidence.map(|it| format!("\n{}:\n{}", it.heading, it.text.trim_end())).collect();
        let comment = comment.unwrap_or_default();
        Some(format!("[judge] The reviewer rejected \"{}\".{comment}{evidence}", self.title))
    }

    /// The feedback that the agent has yet to hear, or the withdrawal of what it did hear.
    pub(super) fn news(&self) -> Option<String> {
        let withdrawal =
            || format!("[judge] The reviewer withdrew the earlier feedback on \"{}\".", self.title);
        let feedback = self.feedback();
        (feedback != self.told).then(|| feedback.unwrap_or_else(withdrawal))
    }
}
