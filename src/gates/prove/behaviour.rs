//! Tests that notice a change without running it.

use crate::finding::{Finding, Rule};
use crate::test_id::TestId;

pub(crate) fn text_only(test: &TestId) -> Finding {
    let message =
        format!("{test} looks at the text or the names of the code, so it shows nothing of what that does");
    Finding::new(Rule::TextOnly, message, "call the code, and check its result").about(test)
}
