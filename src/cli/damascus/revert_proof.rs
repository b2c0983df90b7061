use std::num::NonZeroU64;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;

use super::{Format, PipelineContext, Status, print_json, with_engine, write_output};
use crate::report::text;
use crate::secret;
use crate::workflow::damascus::revert_proof::{self, Case, Report, State};

/// Show that a command fails on behaviour when a fix's files are put back
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  git damascus revert-proof --base-ref HEAD~1 --prod-file tip.py --test-cmd pytest"
)]
pub(super) struct Arguments {
    /// The top of the repository
    #[arg(long, default_value = ".")]
    repo: PathBuf,
    /// A JSON file of cases, in place of the flags for one
    #[arg(long, value_name = "FILE")]
    cases: Option<PathBuf>,
    /// The commit before the fix
    #[arg(long, value_name = "REF", required_unless_present = "cases")]
    base_ref: Option<String>,
    /// The commit with it
    #[arg(long, value_name = "REF", default_value = "HEAD")]
    fix_ref: String,
    /// A file of the fix; give it once for each
    #[arg(long, value_name = "PATH", required_unless_present = "cases")]
    prod_file: Vec<PathBuf>,
    /// Any shell command
    #[arg(long, value_name = "COMMAND", required_unless_present = "cases")]
    test_cmd: Option<String>,
    /// The case's name in the report
    #[arg(long, default_value = "cli-case")]
    id: String,
    /// What the failure must print
    #[arg(long, value_name = "REGEX")]
    expect_regex: Option<String>,
    /// Where to write the report
    #[arg(long, value_name = "FILE")]
    report_out: Option<PathBuf>,
    /// For each run
    #[arg(long, value_name = "SECONDS", default_value = "180")]
    timeout: NonZeroU64,
}

pub(super) fn run(arguments: &Arguments, format: Format) -> Result<Status> {
    let context = PipelineContext::at(&arguments.repo)?;
    let one = || Case {
        id: Some(arguments.id.clone()),
        base_ref: arguments.base_ref.clone().unwrap_or_default(),
        fix_ref: Some(arguments.fix_ref.clone()),
        production_files: arguments.prod_file.clone(),
        test_cmd: arguments.test_cmd.clone().unwrap_or_default(),
        expected_regex: arguments.expect_regex.clone(),
    };
    let (all, exemptions) =
        arguments.cases.as_deref().map_or_else(|| Ok((vec![one()], Value::Null)), revert_proof::read)?;
    let results = with_engine(&context, |engine| {
        all.iter().map(|case| revert_proof::run(engine, case, arguments.timeout)).collect()
    })?;
    let report = Report::new(results, exemptions);
    if let Some(file) = &arguments.report_out {
        write_output(file, &format!("{:#}\n", secret::mask_json(serde_json::to_value(&report)?)))?;
    }
    for result in report.results.iter().filter(|_| format == Format::Text) {
        let tag = match result.state {
            State::Red => "PASS:RED",
            State::Green => "FAIL:GREEN",
            State::Inconclusive => "FAIL:INCONCLUSIVE",
        };
        text::print(&(text::plain(&format!("[{tag}] {}: {}", result.id, result.reason)) + "\n"));
    }
    if format == Format::Json {
        print_json("revert-proof", report.all_passed, &[], serde_json::to_value(&report)?);
    }
    Ok(Status::of(report.all_passed))
}
