//! Printing the result of one of Damascus's gates.

use super::{Format, Status};
use crate::report::{json, text};
use crate::workflow::damascus::Tagged;

pub(super) fn print(command: &str, format: Format, mut result: Tagged) -> Status {
    let joined = |lines: &[String]| lines.iter().map(|line| text::plain(line) + "\n").collect::<String>();
    let mut stderr = joined(&result.stderr);
    if format == Format::Json {
        result.own["failure"] = result.failure.clone().into();
        json::print(command, result.failure.is_none(), &result.findings, result.own);
    } else {
        text::print(&joined(&result.stdout));
        stderr += &text::all_findings(&result.findings);
    }
    stderr.extend(result.failure.iter().map(|failure| joined(&[format!("FAIL: {failure}")])));
    text::print_to_stderr(&stderr);
    Status::of(result.failure.is_none())
}
