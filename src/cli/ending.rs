//! How a command ends: what it prints, and its exit status.

use std::process::ExitCode;

use anyhow::Result;
use clap::ValueEnum;

use crate::finding::Finding;
use crate::process;
use crate::report::run::Run;
use crate::report::text;
use crate::workflow::Reply;

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(super) enum Format {
    #[default]
    Text,
    Json,
    Markdown,
    Github,
    Sarif,
    Html,
}

#[derive(Clone, Copy)]
pub(super) enum Status {
    Holds,
    DoesNotHold,
    /// For a command that follows another program's protocol.
    Own(ExitCode),
}

impl Status {
    pub(super) fn of(holds: bool) -> Self {
        if holds { Self::Holds } else { Self::DoesNotHold }
    }
}

/// Prints a command's reply. It holds unless a finding is an error.
pub(super) fn print(command: &str, format: Format, mut reply: Reply) -> Result<Status> {
    reply.findings = reply.findings.into_iter().map(Finding::advised).collect();
    let holds = !reply.findings.iter().any(Finding::is_error);
    if format != Format::Text {
        return super::report::print(&[Run::new(command, holds, &reply.findings, reply.facts)], format);
    }
    text::print(&(text::plain_lines(&reply.lines) + &text::findings(&reply.findings)));
    Ok(Status::of(holds))
}

/// Prints the one object of `--json`. `own` holds the command's own keys.
pub(super) fn print_json(command: &str, ok: bool, findings: &[Finding], own: serde_json::Value) {
    text::print(&format!("{}\n", Run::new(command, ok, findings, own).as_json()));
}

/// Prints an error as usual, but ends with 1, for the commands whose originals do.
pub(super) fn failing_with_1(command: &str, format: Format, result: Result<Status>) -> Result<Status> {
    match result {
        Err(error) if !process::interrupted() => {
            print_error(command, format, &error);
            Ok(Status::DoesNotHold)
        }
        other => other,
    }
}

pub(super) fn print_error(command: &str, format: Format, error: &anyhow::Error) {
    let message = format!("{error:#}");
    if format == Format::Json {
        print_json(command, false, &[], serde_json::json!({"error": message}));
    }
    text::error(&message);
}

pub(super) fn exit_code(result: Result<Status>, command: &str, format: Format) -> ExitCode {
    // A hook's host would take 2 for a refusal.
    if let Some(error) = text::unwritten().filter(|_| result.is_ok() && command != "agent-hook") {
        text::error(&format!("the report could not be written whole: {error}"));
        return if command == "bisect-run" { failure_code(command) } else { ExitCode::from(2) };
    }
    match result {
        Ok(Status::Holds) => ExitCode::SUCCESS,
        Ok(Status::DoesNotHold) => ExitCode::from(1),
        Ok(Status::Own(code)) => code,
        Err(_) if process::interrupted() => ExitCode::from(130),
        Err(error) => {
            print_error(command, format, &error);
            failure_code(command)
        }
    }
}

/// Prints the help or the version that was asked for.
pub(super) fn help(help: &clap::Error) -> ExitCode {
    text::note_written(help.print());
    exit_code(Ok(Status::Holds), "help", Format::Text)
}

pub(super) fn failure_code(command: &str) -> ExitCode {
    ExitCode::from(match command {
        // As Hats' scripts do.
        "channel" | "task" => 1,
        // `git bisect run` would take 2 for a bad commit.
        "bisect-run" => 128,
        _ => 2,
    })
}
