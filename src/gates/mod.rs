//! Each gate derives trees, runs trials and compares outcomes. Gates return findings and never print.

mod budget;
mod commit;
pub(crate) mod history;
pub(crate) mod hook;
pub(crate) mod locks;
mod outcomes;
pub(crate) mod prove;
pub(crate) mod rehearsal;

use anyhow::{Result, bail};

use crate::runner::{Suite, TestResult, Trouble};
use crate::test_id::TestId;
use crate::trial::Trial;

pub(crate) const NO_RUNNER: &str = "no test runner was found; name the test command in .stdd.toml, \
    with the lines `[[suite]]` and `command = \"make test\"`";

/// A missing runner is our inability to work, and never a verdict.
fn require_installed(suite: &Suite, trial: &Trial) -> Result<()> {
    if let Some(Trouble::NotInstalled(detail)) = &trial.report.trouble {
        bail!(
            "cannot run {suite}: it is not installed ({detail}); install the project's test \
             dependencies, or set `setup` or `command` in .stdd.toml"
        );
    }
    Ok(())
}

/// "a::b fails: its message", on one line.
fn describe(test: &TestId, result: &TestResult) -> String {
    let headline = result.message.lines().take(3).collect::<Vec<_>>().join(" ");
    let colon = if headline.is_empty() { "" } else { ": " };
    format!("{test} {}{colon}{headline}", result.outcome.verb())
}

/// " (and 3 more)", after naming the first of `count`.
fn and_more(count: usize) -> String {
    if count > 1 { format!(" (and {} more)", count - 1) } else { String::new() }
}
