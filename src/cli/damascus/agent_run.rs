use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, anyhow, ensure};
use clap::builder::PossibleValuesParser;
use clap::value_parser;
use serde_json::json;

use super::{Format, Status, print_json, warn, write_output};
use crate::cli::ending::print_error;
use crate::report::text;
use crate::workflow::damascus::models::{self, Answer, Backend, Outcome, Question, Role, Tuning};
use crate::{bom, limit};

const COMMAND: &str = "agent-run";

/// Put a prompt to the model that plays a role
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  git damascus agent-run --role critic-a --input-file critic-bundle.md\n\n\
    Exit status: 0 answered, 1 the backend failed, 2 bad usage, 3 no model and --no-fallback."
)]
pub(super) struct Arguments {
    /// With auto: the settings, else a live server, Ollama, or an installed client
    #[arg(long, default_value = Backend::AUTO, ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(Backend::choices()))]
    backend: String,
    /// Whose settings apply; critics and the judge run read-only
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    role: Role,
    /// The prompt; with neither this nor --input-file, stdin
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// A file to put after --prompt
    #[arg(long, value_name = "FILE")]
    input_file: Option<PathBuf>,
    /// The system prompt
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    system: Option<String>,
    /// A file to put after --system
    #[arg(long, value_name = "FILE")]
    system_file: Option<PathBuf>,
    /// Write the reply here instead of printing it
    #[arg(long, value_name = "FILE")]
    output_file: Option<PathBuf>,
    /// The model, by the name that the backend knows
    #[arg(long)]
    model: Option<String>,
    /// For servers
    #[arg(long, default_value_t = Tuning::default().temperature, value_parser = temperature)]
    temperature: f64,
    /// The longest reply, for servers
    #[arg(long, value_name = "N", default_value_t = Tuning::default().max_tokens, value_parser = value_parser!(u32).range(1..))]
    max_tokens: u32,
    /// The size of the context, for Ollama
    #[arg(long, value_name = "N", default_value_t = Tuning::default().num_ctx, value_parser = value_parser!(u32).range(1..))]
    num_ctx: u32,
    /// How long to wait for the reply
    #[arg(long, value_name = "SECONDS", default_value_t = Tuning::default().timeout)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    timeout: u32,
    /// List the servers and clients that could answer, as JSON
    #[arg(long)]
    probe: bool,
    /// Leave the names of models in a critic's reply, and add no heading
    #[arg(long)]
    no_strip_identity: bool,
    /// Exit with 3 rather than answer with pattern checks
    #[arg(long)]
    no_fallback: bool,
}

fn temperature(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|it: &f64| it.is_finite() && *it >= 0.0).ok_or("it must be a number, 0 or more")
}

pub(super) fn run(arguments: Arguments, format: Format) -> Result<Status> {
    let folder = std::env::current_dir()?;
    if arguments.probe {
        let found = models::probe(&folder, arguments.timeout, &warn)?;
        match format {
            Format::Text => print(&serde_json::to_string_pretty(&found)?),
            _ => print_json(COMMAND, true, &[], found),
        }
        return Ok(Status::Holds);
    }
    let Arguments { role, temperature, max_tokens, num_ctx, timeout, output_file, .. } = arguments;
    if let Some(path) = &output_file {
        ensure!(!path.is_dir(), "--output-file {} is a folder", path.display());
    }
    let question = Question {
        role,
        system: joined(arguments.system, arguments.system_file)?,
        prompt: prompt(arguments.prompt, arguments.input_file)?,
        backend: Backend::named(&arguments.backend),
        model: arguments.model,
        tuning: Tuning { temperature, max_tokens, num_ctx, timeout },
        keep_identity: arguments.no_strip_identity,
        no_fallback: arguments.no_fallback,
    };
    let (reason, status) = match models::ask(&folder, &question, &warn)? {
        Outcome::Answered(answer) => return deliver(&answer, role, output_file.as_deref(), format),
        Outcome::Failed(reason) => (reason, Status::DoesNotHold),
        Outcome::NoModel(reason) => {
            (format!("{reason}, and --no-fallback was given"), Status::Own(ExitCode::from(3)))
        }
    };
    print_error(COMMAND, format, &anyhow!(reason));
    Ok(status)
}

fn prompt(inline: Option<String>, file: Option<PathBuf>) -> Result<String> {
    let prompt = if inline.is_some() || file.is_some() || std::io::stdin().is_terminal() {
        joined(inline, file)?
    } else {
        decoded(&crate::cli::piped()?)
    };
    ensure!(!prompt.trim().is_empty(), "there is no prompt; give --prompt or --input-file, or pipe one in");
    Ok(prompt)
}

fn joined(inline: Option<String>, file: Option<PathBuf>) -> Result<String> {
    let file = file.map(|file| limit::DOCUMENT.read(file)).transpose()?.map(|bytes| decoded(&bytes));
    Ok(inline.into_iter().chain(file).filter(|part| !part.trim().is_empty()).collect::<Vec<_>>().join("\n\n"))
}

fn decoded(bytes: &[u8]) -> String {
    bom::decode(bytes).replace("\r\n", "\n")
}

fn deliver(answer: &Answer, role: Role, file: Option<&Path>, format: Format) -> Result<Status> {
    match file {
        Some(path) => write_output(path, &answer.text)?,
        None if format == Format::Text => print(&answer.text),
        None => {}
    }
    if format == Format::Json {
        let (backend, fallback) = (answer.backend.name(), answer.is_fallback());
        let own = json!({"role": role, "backend": backend, "model": answer.model, "fallback": fallback, "reply": answer.text});
        print_json(COMMAND, true, &[], own);
    }
    Ok(Status::Holds)
}

/// Prints a model's reply. Tabs stay, since it may hold code.
fn print(reply: &str) {
    let line = |line: &str| line.split('\t').map(text::inactive).collect::<Vec<_>>().join("\t") + "\n";
    text::print(&reply.lines().map(line).collect::<String>());
}
