//! Signs of unfinished or evaded work that no trial can show. They are guesses from the text, and so only warnings.

mod checks;
mod code;
mod tests;

use anyhow::Result;

use crate::change::{Change, Reader};
use crate::cycle::TestIndex;
use crate::engine::TreeResults;
use crate::finding::Finding;

/// `after` has the results of the tests at the tip.
pub(crate) fn find(test_index: &TestIndex<'_>, change: &Change, after: &TreeResults) -> Result<Vec<Finding>> {
    let (repo, reader) = (test_index.classifier.repo, Reader::new(test_index.classifier.repo, change)?);
    let all = [
        tests::never_ran(change, after),
        tests::of_nothing_but_test_code(test_index, change)?,
        code::find(test_index, &reader, change)?,
        checks::weakened(repo, change)?,
        checks::suppressions(repo, &reader, change)?,
    ];
    Ok(all.concat())
}
