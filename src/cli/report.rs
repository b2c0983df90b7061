use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{Format, Status};
use crate::change::PathClassifier;
use crate::config::Config;
use crate::git::Repo;
use crate::report::run::Run;
use crate::report::{github, html, markdown, merge, sarif, text};
use crate::store;

/// Merge the shards of a run, and print saved results in any format
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  git stdd report check-1.json check-2.json\n  \
    git stdd report check.json mutate.json --format html > report.html")]
pub(super) struct Arguments {
    /// What --json printed
    #[arg(required = true)]
    files: Vec<PathBuf>,
}

pub(super) fn run(arguments: &Arguments, format: Format) -> Result<Status> {
    let mut runs = Vec::new();
    for file in &arguments.files {
        let name = file.display().to_string();
        let text = store::read_text(file)?.with_context(|| format!("there is no file {name}"))?;
        let found = Run::parse(&text).with_context(|| format!("cannot use {name}"))?;
        runs.extend(found.into_iter().map(|run| (name.clone(), run)));
    }
    print(&merge::merge(runs)?, format)
}

pub(super) fn print(runs: &[Run], format: Format) -> Result<Status> {
    text::print(&match format {
        Format::Text => runs.iter().map(Run::as_text).collect::<Result<Vec<_>>>()?.join("\n"),
        Format::Json => format!("{}\n", Run::together(runs)),
        Format::Markdown => markdown::render(runs)?,
        Format::Github => github::render(runs)?,
        Format::Sarif => sarif::render(runs),
        Format::Html => {
            let repo = Repo::discover()?;
            html::render(runs, PathClassifier { repo: &repo, paths: &Config::load(&repo.root)?.paths })?
        }
    });
    Ok(Status::of(runs.iter().all(|run| run.ok)))
}
