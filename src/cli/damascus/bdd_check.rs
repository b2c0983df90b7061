use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::{Format, Status};
use crate::gates::bdd;
use crate::report::{json, text};
use crate::workflow::damascus::bindings::{self, Line};

/// Check that a runner picks up every Gherkin scenario, with a definition for each step
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  git damascus bdd-check\n  git damascus bdd-check --feature-dir specs")]
pub(super) struct Arguments {
    /// The project's folder, which need not be a git repository
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo: PathBuf,
    /// A folder or a file, from the project's folder; repeatable [default: tests, features, e2e]
    #[arg(long, value_name = "PATH")]
    feature_dir: Vec<PathBuf>,
}

pub(super) fn run(arguments: &Arguments, format: Format) -> Result<Status> {
    let found = bdd::check(&arguments.repo, &arguments.feature_dir)?;
    let failure = bindings::failure(&found, &arguments.feature_dir);
    match format {
        Format::Text => {
            bindings::lines(&found).into_iter().for_each(print);
            text::print_to_stderr(&text::all_findings(&found.findings));
            print(bindings::verdict(&found, failure.as_deref()));
        }
        _ => {
            let own = json!({"features": found.features, "failure": failure});
            json::print("bdd-check", failure.is_none(), &found.findings, own);
        }
    }
    Ok(Status::of(failure.is_none()))
}

fn print(line: Line) {
    match line {
        Line::Out(line) => text::print(&(text::plain(&line) + "\n")),
        Line::Err(line) => text::print_to_stderr(&(text::plain(&line) + "\n")),
    }
}
