//! `git damascus`.

mod agent_run;
mod bdd_check;
mod documents;
mod eval;
mod following;
mod install;
mod new;
mod pipeline;
mod proofs;
mod reviews;
mod test_lock;
mod tracing;

use crate::support::{Output, Project};

impl Project {
    pub fn damascus(&self, arguments: &[&str]) -> Output {
        self.run("git", &[&["damascus"], arguments].concat())
    }
}
