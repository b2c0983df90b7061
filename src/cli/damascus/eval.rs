use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use serde_json::{Value, json};

use super::tagged::Tagged;
use super::{Format, Status};
use crate::report::text;
use crate::secret;
use crate::store;
use crate::workflow::damascus::eval::{Corpus, Scored};
use crate::workflow::damascus::models::{Backend, Question, Role, Tuning};

const LEAST_SCORE: usize = 95;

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

pub(super) fn run(arguments: &Arguments, format: Format) -> Result<Status> {
    let scored = Tagged::or_failure(score(arguments, Backend::named(&arguments.backend)))?;
    if scored.own.get("score").is_some() {
        save(arguments, &scored.own)?;
    }
    Ok(scored.print("eval", format))
}

fn score(arguments: &Arguments, backend: Option<Backend>) -> Result<Tagged> {
    let corpus = Corpus::load()?;
    if arguments.check_corpus {
        let count = corpus.check()?;
        return Ok(Tagged {
            stdout: vec![format!("OK: {count} cases")],
            own: json!({"cases": count}),
            ..Tagged::default()
        });
    }
    let (gates, mut critic) = (corpus.score_gates()?, Vec::new());
    for _ in (0..arguments.runs.get()).filter(|_| arguments.live_llm) {
        let tuning = Tuning { timeout: arguments.critic_timeout.get(), ..Tuning::default() };
        let question = Question { role: Role::CriticA, backend, tuning, ..Question::default() };
        let warn = |warning: &str| text::print_to_stderr(&format!("[WARN] {}\n", text::plain(warning)));
        critic.extend(corpus.score_critic(&std::env::current_dir()?, question, &warn)?);
    }
    let score = 100 * gates.iter().filter(|case| case.is_right).count() / gates.len().max(1);
    let line = |case: &Scored| format!("[{}] {}", if case.is_right { "RIGHT" } else { "WRONG" }, case.name);
    let mut stdout: Vec<String> = gates.iter().map(line).chain([format!("score: {score}/100")]).collect();
    let count = |is_defect, is_right| {
        critic.iter().filter(|it| (it.is_defect, it.is_right) == (is_defect, is_right)).count()
    };
    let [caught, missed, alarms, quiet] =
        [count(true, true), count(true, false), count(false, false), count(false, true)];
    let live =
        format!("critic: recall {caught}/{}, false alarms {alarms}/{}", caught + missed, alarms + quiet);
    stdout.extend(arguments.live_llm.then_some(live));
    let own = secret::mask_json(json!({"score": score, "gates": gates, "critic": critic}));
    let failure = (score < LEAST_SCORE).then(|| format!("the score is under {LEAST_SCORE}"));
    Ok(Tagged { stdout, failure, own, ..Tagged::default() })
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
