//! Next steps that a role can take. The gates' own assume that one person writes both the code and the tests.

use std::path::Path;

use super::Role;
use crate::config;
use crate::cycle::Phase;
use crate::finding::{Finding, Rule};

/// What only a change of the product's code mends.
const FOR_CODE: [Rule; 7] = [
    Rule::NewFailure,
    Rule::TestsFail,
    Rule::TestOpen,
    Rule::FalseGreen,
    Rule::Lint,
    Rule::Types,
    Rule::DetectsTests,
];
/// What a new or better test mends, wherever the finding is.
const FOR_A_TEST: [Rule; 7] = [
    Rule::Unguarded,
    Rule::Survived,
    Rule::Unrun,
    Rule::Coverage,
    Rule::FalseRed,
    Rule::NothingOpen,
    Rule::NoTests,
];
/// What an edit of the file that the finding names mends.
const FOR_ITS_FILE: [Rule; 20] = [
    Rule::TestOnlyGreen,
    Rule::Tautology,
    Rule::Only,
    Rule::TextOnly,
    Rule::NoAssertion,
    Rule::MockOnly,
    Rule::SnapshotOnly,
    Rule::Skipped,
    Rule::Internals,
    Rule::Swallowed,
    Rule::HardCoded,
    Rule::NeverRan,
    Rule::OnlyInTests,
    Rule::Stub,
    Rule::Unused,
    Rule::CiWeakened,
    Rule::Suppression,
    Rule::Flaky,
    Rule::Syntax,
    Rule::PassesEitherWay,
];

/// How a refused edit of a test points to the code, and what a role that writes none is told.
const TO_THE_CODE: [(&str, &str); 3] = [
    (" and change the code instead", ""),
    (" and mend the code", ""),
    ("change the code instead", "leave the test as it is"),
];
const FOR_THE_USER: &str = "this is for the user: ";

impl Role {
    /// The next step for a finding, where its own would cross the fence.
    pub(super) fn advice(self, finding: &Finding) -> Option<String> {
        let ask = |what: &str| format!("{what}; {}", self.way_to_ask());
        let is_others =
            finding.path.as_ref().is_some_and(|path| self.against_writing(Path::new(path)).is_some());
        let (writes_code, writes_tests) = (self == Self::Developer, self == Self::Qa);
        let is_set_up =
            [config::FILE, "doctor --fix", "git stdd init"].iter().any(|it| finding.next.contains(it));
        Some(match finding.rule {
            Rule::NewFailure if !writes_code && !is_others => {
                ask("if it is meant to fail, label the commit `red:`; making it pass is the developer's work")
            }
            Rule::NewFailure if self == Self::Manager => {
                "if it runs a scenario that you added or changed, label the commit `red:`".to_owned()
            }
            rule if FOR_CODE.contains(&rule) && !writes_code => ask("that is for the developer to mend"),
            Rule::WeakRed | Rule::NeedsStub if writes_tests => ask(
                "define any step that is missing, and have the developer commit a stub of any missing name",
            ),
            Rule::WeakRed | Rule::NeedsStub if !writes_code => {
                ask("the steps are QA's to write, and the stubs the developer's")
            }
            Rule::FalseRed | Rule::NothingOpen if !writes_code && !writes_tests => {
                "label the commit `docs:`".to_owned()
            }
            Rule::Survived | Rule::Unrun if writes_tests => {
                ask("add a test that needs this line, or have the developer take it out")
            }
            rule if FOR_A_TEST.contains(&rule) && !writes_code && !writes_tests => {
                ask("that is for QA to test")
            }
            Rule::Unguarded | Rule::Survived | Rule::Unrun if writes_code => {
                ask("take out what no scenario needs, and have QA test the rest")
            }
            Rule::TestChanged | Rule::TestWeakened if !writes_code => {
                TO_THE_CODE.iter().fold(finding.next.clone(), |next, (usual, own)| next.replace(usual, own))
            }
            Rule::Unbound
                if !writes_tests
                    && (is_others
                        || finding.message.contains("step")
                        || finding.message.contains("runner")) =>
            {
                ask("binding scenarios to steps is QA's work")
            }
            rule if FOR_ITS_FILE.contains(&rule) && is_others => ask("another role owns that file"),
            _ if is_set_up && !finding.next.starts_with(FOR_THE_USER) => {
                format!("{FOR_THE_USER}{}", finding.next)
            }
            _ => return None,
        })
    }

    /// What to do in a phase of the cycle.
    pub(crate) fn next_step(self, phase: Phase) -> &'static str {
        match (self, phase) {
            (Self::Developer, Phase::Red) => phase.next_step(),
            (Self::Developer, Phase::Green) => {
                "tidy up in a `refactor:`, or hand over to QA for the next `red:`"
            }
            (Self::Qa, Phase::Red) => "hand over to the developer, who makes the open tests pass",
            (Self::Qa, Phase::Green) => {
                "judge the last `green:`, or write the next task's tests and commit them as `red:`"
            }
            _ => "commit your documents, and hand over; the tests are QA's, and the code is the developer's",
        }
    }
}
