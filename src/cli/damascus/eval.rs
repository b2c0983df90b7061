use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use serde_json::Value;

use crate::report::text;
use crate::store;
use crate::workflow::damascus::Tagged;
use crate::workflow::damascus::eval::Corpus;
use crate::workflow::damascus::models::{Backend, Question, Role, Tuning};

/// Score the gates, and if asked a live critic, against seeded defects
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  git damascus eval\n  git damascus eval --live-llm --backend ollama --runs 3"
)]
pub(super) struct Arguments {
    /// Only see that every case can be set up
    #[arg(long)]
    check_corpus: bool,
    /// Also measure a critic's recall and false alarms; they do not count in the score
    #[arg(long)]
    live_llm: bool,
    /// As for agent-run
    #[arg(long, default_value = Backend::AUTO, ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(Backend::choices()))]
    backend: String,
    /// How often to put each text to the critic
    #[arg(long, default_value = "1")]
    runs: NonZeroU32,
    /// For each reply
    #[arg(long, value_name = "SECONDS", default_value = "170")]
    critic_timeout: NonZeroU32,
    /// Write every case's output to eval.json in this folder
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
    /// Add a line to eval-results.tsv, in --out-dir or .damascus
    #[arg(long)]
    record: bool,
    /// A word for that line
    #[arg(long, default_value = "")]
    status: String,
    /// What was being tried, for that line
    #[arg(long, default_value = "")]
    hypothesis: String,
}

pub(super) fn run(arguments: &Arguments) -> Result<Tagged> {
    if arguments.check_corpus {
        return Tagged::or_failure(Corpus::load()?.check());
    }
    let tuning = Tuning { timeout: arguments.critic_timeout.get(), ..Tuning::default() };
    let backend = Backend::named(&arguments.backend);
    let critic = Question { role: Role::CriticA, backend, tuning, ..Question::default() };
    let critic_runs = if arguments.live_llm { arguments.runs.get() } else { 0 };
    let scored = Tagged::or_failure(Corpus::load()?.score(critic, critic_runs, &super::warn))?;
    if scored.own.get("score").is_some() {
        save(arguments, &scored.own)?;
    }
    Ok(scored)
}

fn save(arguments: &Arguments, own: &Value) -> Result<()> {
    if let Some(folder) = &arguments.out_dir {
        store::write(&folder.join("eval.json"), format!("{own:#}\n").as_bytes())?;
    }
    if arguments.record {
        let fields = [
            &chrono::Utc::now().to_rfc3339(),
            &own["score"].to_string(),
            &arguments.status,
            &arguments.hypothesis,
        ];
        let file = arguments.out_dir.clone().unwrap_or(".damascus".into()).join("eval-results.tsv");
        store::append_line(&file, &fields.map(|field| text::plain(field)).join("\t"))
            .context("cannot record the result")?;
    }
    Ok(())
}
