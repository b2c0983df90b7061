use anyhow::Result;
use serde_json::json;

use super::{Format, Status, print_json};
use crate::config::Config;
use crate::engine::Engine;
use crate::gates::bisect::{self, Verdict};
use crate::git::Repo;
use crate::report::{progress, text};

/// For `git bisect run`: test this commit, apart from the tests that a `red:` left open
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  git bisect run git stdd bisect-run\n  git bisect run git stdd bisect-run test_books\n\n\
    Exit status: 0 good, 1 bad, 125 skip, 128 the job could not be done, which ends the bisection."
)]
pub(super) struct Arguments {
    /// Count only the tests whose names contain one of these
    tests: Vec<String>,
}

pub(super) fn run(arguments: &Arguments, format: Format) -> Result<Status> {
    let repo = Repo::discover()?;
    // `git bisect start --no-checkout` leaves HEAD where it is.
    let commit = repo.try_resolve("BISECT_HEAD")?.map_or_else(|| repo.resolve("HEAD"), Ok)?;
    let config = Config::in_tree(&repo, commit.tree)?.map_or_else(|| Config::load(&repo.root), Ok)?;
    let (verdict, reason) =
        bisect::judge(&mut Engine::new(&repo, &config, &progress::start()), &commit, &arguments.tests)?;
    let (word, code) = match verdict {
        Verdict::Good => ("good", 0),
        Verdict::Bad => ("bad", 1),
        Verdict::Skip => ("skip", 125),
    };
    match format {
        Format::Text => {
            text::print(&format!("{word}: {}: {}\n", commit.short_id(), text::shortened(&reason, 300)))
        }
        _ => print_json("bisect-run", code == 0, &[], json!({"verdict": verdict, "reason": reason})),
    }
    Ok(Status::Own(code.into()))
}
