//! A job of any CI service, and what its name says of it.

use crate::runner::stated::task::{SPECIAL, Step, mentions};

pub(in crate::runner::stated) struct Job {
    pub(super) name: String,
    pub(in crate::runner::stated) steps: Vec<Step>,
    pub(in crate::runner::stated) has_services: bool,
}

/// Whether a job, a step or an environment of this name is for something other than the everyday tests.
pub(super) fn is_special_name(name: &str) -> bool {
    const VARIANTS: &str = "cross wasm wasi nightly windows android ios freebsd asan tsan msan sanitizer sanitizers \
        valgrind loom downstream smoke gpu cuda playwright selenium mutants mutation";
    const OTHER_WORK: &str = "docs doc documentation release publish deploy lint typing examples";
    mentions(name, SPECIAL)
        || mentions(name, VARIANTS)
        || mentions(name, OTHER_WORK) && !mentions(name, "test tests ci")
}
