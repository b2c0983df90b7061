//! The whole message of each planned commit, in a form that the project's hooks accept.

use anyhow::Result;

use super::apply::{Origin, Verified};
use super::{Options, Planned, Split, Wording};
use crate::cycle::{Label, Message};
use crate::engine::Engine;
use crate::finding::Finding;

/// How a red and a green are labelled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phases {
    /// `red: …`
    Alone,
    /// `test: red: …`, for a linter that knows only the usual types.
    AfterAType,
}

impl Split {
    /// Gives a commit these pieces, and a subject to match unless somebody else wrote its message.
    pub(super) fn worded(&self, commit: &Planned, pieces: Vec<usize>) -> Planned {
        let message = match commit.wording {
            Wording::Ours => self.past.message(&pieces, None, self.subject(&pieces)),
            Wording::Theirs => commit.message.clone(),
        };
        Planned { message: self.past.credit(&message, &pieces), pieces, wording: commit.wording }
    }

    /// The messages of the red and the green that a commit's tests and its code would make.
    pub(super) fn red_and_green(&self, commit: &Planned, tests: &[usize], code: &[usize]) -> [String; 2] {
        let is_ours = commit.wording == Wording::Ours;
        let whole =
            Message::new(&if is_ours { self.subject(&commit.pieces) } else { commit.message.clone() });
        let (red, green) = match (self.phases, whole.text.strip_suffix(whole.without_type())) {
            (Phases::Alone, _) => ("red:", "green:".to_owned()),
            (_, Some(kind)) if whole.label == Label::Other && !kind.is_empty() => {
                ("test: red:", format!("{kind}green:"))
            }
            _ => ("test: red:", "fix: green:".to_owned()),
        };
        let (red, green) = (self.expectation(red, tests), format!("{green} {}", whole.without_type()));
        let green = if is_ours { self.past.message(code, Some(Label::Green), green) } else { green };
        [
            self.past.credit(&self.past.message(tests, Some(Label::Red), red), tests),
            self.past.credit(&green, code),
        ]
    }

    /// Asks the project's hooks about the messages before any test runs, and returns their refusal.
    /// If they refuse a bare `red:`, the phases get a type in front.
    pub(super) fn try_messages(
        &mut self,
        engine: &mut Engine<'_>,
        options: &Options,
    ) -> Result<Option<Finding>> {
        if !options.applies || !engine.repo.has_message_hook()? {
            return Ok(None);
        }
        let commits = self.commits();
        let trees = self.prefixes(engine.repo, &commits)?;
        let draft =
            |message: &str, tree| Verified { message: message.to_owned(), tree, origin: Origin::New(None) };
        let drafts =
            Vec::from_iter(commits.iter().zip(trees).map(|(commit, tree)| draft(&commit.message, tree)));
        let refusal = self.landing(options).rehearse(engine, &drafts)?;
        if refusal.is_none() && options.tdd && self.phases == Phases::Alone {
            let red =
                draft(&format!("red: {}", Message::new(&drafts[0].message).without_type()), drafts[0].tree);
            if self.landing(options).rehearse(engine, &[red])?.is_some() {
                self.phases = Phases::AfterAType;
            }
        }
        Ok(refusal)
    }
}
