//! The five-stage pipeline: its documents, and the stage that they add up to.

mod context;
mod documents;
mod drift;
mod feature;
mod finish;
#[cfg(test)]
mod properties;
mod quench;
mod rating;
mod round;
mod scaffold;
mod stage;
mod status;
mod tasks;
mod trace;
mod units;

pub(crate) use self::context::PipelineContext;
pub(crate) use self::documents::{lint, requirements};
pub(crate) use self::drift::drift;
pub(crate) use self::feature::Feature;
pub(crate) use self::finish::{Ending, Lesson, finish};
pub(crate) use self::quench::{Gate, Quench};
pub(crate) use self::rating::Grade;
pub(crate) use self::round::{Round, round};
pub(crate) use self::scaffold::scaffold;
pub(crate) use self::stage::{Progress, Stage};
pub(crate) use self::status::{Overrides, examine, status};
pub(crate) use self::trace::trace;
pub(crate) use self::units::units;
use crate::finding::{Finding, Rule};
use crate::workflow::Reply;

/// The lessons of earlier features.
const EXPERIENCE: &str = ".damascus/experience.md";

/// The sections that a PRD and a plan must have.
const SECTIONS: [&str; 7] =
    ["Requirements", "Entities", "Approach", "Structure", "Operations", "Norms", "Safeguards"];

/// The reply of a step that may not be taken.
fn refused(message: impl Into<String>, next: impl Into<String>) -> Reply {
    Reply::of_findings(vec![Finding::new(Rule::Pipeline, message, next)])
}

/// What a step needs in order to go on, or else its refusal.
type OrRefusal<T> = Result<T, Reply>;
