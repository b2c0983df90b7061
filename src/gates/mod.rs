//! Each gate derives trees, runs trials and compares outcomes. Gates return findings and never print.

pub(crate) mod bdd;
pub(crate) mod bisect;
mod budget;
mod commit;
pub(crate) mod flaky;
pub(crate) mod history;
pub(crate) mod hook;
pub(crate) mod locks;
pub(crate) mod mutate;
pub(crate) mod noted_tree;
mod outcomes;
pub(crate) mod prove;
pub(crate) mod quality;
pub(crate) mod regressions;
pub(crate) mod replay;
pub(crate) mod series;
mod shard;
pub(crate) mod smells;
pub(crate) mod stop_check;
pub(crate) mod suite_check;
pub(crate) mod trace;

use anyhow::{Result, bail};

pub(crate) use self::shard::Shard;
use crate::change::Change;
use crate::cycle::Message;
use crate::engine::{Engine, Trial};
use crate::finding::Finding;
use crate::git::{Oid, Repo};
use crate::redact;
use crate::runner::{self, RunProblem, Suite, TestResult};
use crate::test_id::TestId;

/// What a workflow has against a commit, given its message and the trees before and after it.
pub(crate) type Audit = fn(&Repo, &Message, Oid, Oid) -> Result<Vec<Finding>>;

pub(crate) const NO_RUNNER: &str = "no test runner was found; name the test command in .stdd.toml, \
    with the lines `[[suite]]` and `command = \"make test\"`";

/// Why no runner was found.
fn no_runner(repo: &Repo, tree: Oid) -> Result<String> {
    let manifest = repo.read_text(tree, "package.json")?;
    Ok(match manifest.and_then(|text| serde_json::from_str::<serde_json::Value>(&text).err()) {
        Some(error) => format!("no test runner was found, and package.json is not valid JSON: {error}"),
        None => NO_RUNNER.to_owned(),
    })
}

/// The suites that a change can affect, or all that the settings list.
fn suites_for(engine: &Engine<'_>, change: &Change) -> Result<Vec<Suite>> {
    let suites = runner::suites(engine.repo, change.tip, &engine.config.suites)?;
    if suites.is_empty() {
        bail!(no_runner(engine.repo, change.tip)?);
    } else if engine.config.suites.is_empty() {
        return runner::affected(engine.repo, change.tip, &suites, &change.paths_that_matter());
    }
    Ok(suites)
}

/// A missing runner is our inability to work, and never a verdict.
fn require_installed(suite: &Suite, trial: &Trial) -> Result<()> {
    if let Some(RunProblem::NotInstalled(detail)) = &trial.report.problem {
        let detail = redact::output(detail);
        bail!(
            "cannot run {suite}: it is not installed ({detail}); install the project's test \
             dependencies, or set `setup` or `command` in .stdd.toml"
        );
    }
    Ok(())
}

/// "a::b fails: its message", on one line.
pub(crate) fn describe(test: &TestId, result: &TestResult) -> String {
    let headline = redact::output(&result.message).lines().take(3).collect::<Vec<_>>().join(" ");
    let colon = if headline.is_empty() { "" } else { ": " };
    format!("{test} {}{colon}{headline}", result.outcome.verb())
}

/// " (and 3 more)", after naming the first of `count`.
pub(crate) fn and_more(count: usize) -> String {
    if count > 1 { format!(" (and {} more)", count - 1) } else { String::new() }
}
