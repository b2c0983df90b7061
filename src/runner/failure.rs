//! The facts that runners report about a test that did not pass, and the one function that judges them.

use super::report::{Outcome, TestResult};

#[derive(Clone, Debug)]
pub(super) struct Failure {
    pub(super) phase: Phase,
    pub(super) kind: ErrorKind,
    /// The frames of production code that the last frame of test code led to, outermost first.
    pub(super) frames: Vec<Frame>,
    /// The error that was being handled when this one was raised.
    pub(super) caught: Option<Box<Failure>>,
    /// What a child process failed with, if this error only says that it failed.
    pub(super) child: Option<Box<Failure>>,
    pub(super) message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// Before the test started: compiling, importing, collecting, or setting up a whole group.
    Loading,
    /// In the test's own set-up or tear-down.
    Fixture,
    Test,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ErrorKind {
    Assertion,
    /// The runner says that the test failed on a check or a crash, and no more.
    Reported,
    /// An exit status, or an error in a form that we do not know. It may hide that a name was missing.
    Unexplained,
    /// Any other error in a form that we can read.
    Raised,
    Missing(Missing),
    Timeout,
    /// The process ended before the test had a result.
    ProcessEnded,
    Unrecognised,
}

/// What the code reached for, and did not find.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Missing {
    /// A module, a class or a fixture that can be loaded.
    Module,
    /// A variable, an export or an operation.
    Name,
    Attribute,
    /// A function that takes these arguments.
    Signature,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Frame {
    Function,
    /// The top level of a module that is being imported.
    Module,
    /// It answers for attributes that are not there, as `__getattr__` does.
    AttributeHook,
    /// It takes any keyword, and may only be passing on the test's arguments.
    Forwarder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Failed,
    Broken,
    TimedOut,
    /// It proves nothing.
    Unknown,
}

/// Decides whether a test failed on behaviour, or broke before it got there.
pub(super) fn decide(failure: &Failure) -> Verdict {
    let Failure { phase, kind, frames, caught, child, .. } = failure;
    let in_test_code = frames.is_empty();
    // The code under test may trip over a name of its own. A test that does never got there.
    let is_the_tests_reach = match kind {
        _ if *phase == Phase::Loading => return Verdict::Broken,
        ErrorKind::Timeout => return Verdict::TimedOut,
        ErrorKind::Unrecognised => return Verdict::Unknown,
        ErrorKind::ProcessEnded | ErrorKind::Missing(Missing::Module) => return Verdict::Broken,
        ErrorKind::Missing(Missing::Name) => in_test_code,
        ErrorKind::Missing(Missing::Attribute) => frames.first().is_none_or(|it| *it == Frame::AttributeHook),
        ErrorKind::Missing(Missing::Signature) => frames.iter().all(|it| *it == Frame::Forwarder),
        ErrorKind::Assertion | ErrorKind::Reported | ErrorKind::Unexplained | ErrorKind::Raised => false,
    };
    // `raises(…, match=…)`, or the test's own `except`, may have caught a reach for a missing name.
    if in_test_code && caught.as_deref().map(decide) == Some(Verdict::Broken) {
        Verdict::Broken
    } else if in_test_code && let Some(child) = child {
        decide(child)
    } else if is_the_tests_reach
        || frames.contains(&Frame::Module)
        || *phase == Phase::Fixture && in_test_code
    {
        Verdict::Broken
    } else {
        Verdict::Failed
    }
}

impl Failure {
    /// An error in the test itself, with no frame in production code.
    pub(super) fn new(kind: ErrorKind, message: &str) -> Self {
        let message = message.to_owned();
        Self { phase: Phase::Test, kind, frames: Vec::new(), caught: None, child: None, message }
    }

    /// Something could not be compiled, imported or collected.
    pub(super) fn to_load(message: &str) -> Self {
        Self::new(ErrorKind::Reported, message).while_loading()
    }

    pub(super) fn while_loading(self) -> Self {
        Self { phase: Phase::Loading, ..self }
    }
}

impl From<Failure> for TestResult {
    fn from(failure: Failure) -> Self {
        let verdict = decide(&failure);
        let outcome = match verdict {
            Verdict::Failed => Outcome::Failed,
            Verdict::Broken | Verdict::Unknown => Outcome::Broken,
            Verdict::TimedOut => Outcome::TimedOut,
        };
        let is_own_check = failure.kind == ErrorKind::Assertion && failure.frames.is_empty();
        Self {
            is_assertion: verdict == Verdict::Failed && is_own_check,
            is_unknown: verdict == Verdict::Unknown,
            is_unexplained: verdict == Verdict::Failed && failure.kind == ErrorKind::Unexplained,
            ..Self::new(outcome, &failure.message)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::ErrorKind::{Assertion, ProcessEnded, Raised, Reported, Timeout, Unrecognised};
    use super::Frame::{AttributeHook, Forwarder, Function, Module};
    use super::Phase::{Fixture, Loading, Test};
    use super::Verdict::{Broken, Failed, TimedOut, Unknown};
    use super::*;

    const NAME: ErrorKind = ErrorKind::Missing(Missing::Name);
    const ATTRIBUTE: ErrorKind = ErrorKind::Missing(Missing::Attribute);
    const SIGNATURE: ErrorKind = ErrorKind::Missing(Missing::Signature);

    fn facts(phase: Phase, kind: ErrorKind, frames: &[Frame]) -> Failure {
        Failure { phase, frames: frames.to_vec(), ..Failure::new(kind, "") }
    }

    #[test]
    fn the_phase_the_kind_and_the_frames_decide() {
        for (phase, kind, frames, verdict) in [
            (Test, Assertion, &[][..], Failed),
            (Test, Reported, &[], Failed),
            (Test, Raised, &[Function], Failed),
            (Test, Raised, &[Module, Function], Broken),
            (Test, ErrorKind::Missing(Missing::Module), &[Function], Broken),
            (Test, NAME, &[], Broken),
            (Test, NAME, &[Function], Failed),
            (Test, ATTRIBUTE, &[], Broken),
            (Test, ATTRIBUTE, &[AttributeHook], Broken),
            (Test, ATTRIBUTE, &[Function, AttributeHook], Failed),
            (Test, SIGNATURE, &[Forwarder], Broken),
            (Test, SIGNATURE, &[Forwarder, Function], Failed),
            (Test, Timeout, &[Function], TimedOut),
            (Test, ProcessEnded, &[], Broken),
            (Test, Unrecognised, &[Function], Unknown),
            (Fixture, Assertion, &[], Broken),
            (Fixture, Raised, &[Function], Failed),
            (Loading, Assertion, &[Function], Broken),
        ] {
            assert_eq!(decide(&facts(phase, kind, frames)), verdict, "{phase:?} {kind:?} {frames:?}");
        }
    }

    #[test]
    fn an_error_in_test_code_is_judged_by_the_one_behind_it() {
        for (outer, inner, verdict) in
            [(&[][..], &[][..], Broken), (&[], &[Function], Failed), (&[Function], &[], Failed)]
        {
            let behind = Some(Box::new(facts(Test, NAME, inner)));
            assert_eq!(decide(&Failure { caught: behind.clone(), ..facts(Test, Assertion, outer) }), verdict);
            assert_eq!(decide(&Failure { child: behind, ..facts(Test, Raised, outer) }), verdict);
        }
    }

    #[test]
    fn an_unknown_error_is_no_failure_and_only_a_tests_own_check_is_an_assertion() {
        let unknown = TestResult::from(facts(Test, Unrecognised, &[]));
        assert_eq!((unknown.outcome, unknown.is_unknown), (Outcome::Broken, true));
        let is_assertion = |phase, frames| TestResult::from(facts(phase, Assertion, frames)).is_assertion;
        assert!(is_assertion(Test, &[]) && !is_assertion(Test, &[Function]) && !is_assertion(Fixture, &[]));
    }
}
