//! Reading the facts of a failure from an error, as each language prints it.

pub(super) mod java;
pub(super) mod javascript;
pub(super) mod python;
pub(super) mod ruby;

use super::contract::Run;
use super::failure::Failure;

/// Finds the errors in console output, in any language.
pub(super) fn printed(run: &Run<'_>, output: &str) -> Vec<Failure> {
    [python::printed(run, output), javascript::printed(run, output)].concat()
}
