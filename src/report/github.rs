//! Annotations, as the workflow commands of GitHub Actions.

use anyhow::Result;

use super::run::Run;
use super::text::plain;
use crate::finding::{Finding, Severity};

pub(crate) fn render(runs: &[Run]) -> Result<String> {
    let mut findings: Vec<&Finding> = runs.iter().flat_map(|run| &run.findings).collect();
    // GitHub shows only the first few of each step.
    findings.sort_by_key(|finding| finding.severity);
    let mut out: String = findings.into_iter().map(annotation).collect();
    for run in runs {
        out += &(plain(&format!("git stdd {} {}: {}", run.command, run.word(), run.headline()?)) + "\n");
    }
    Ok(out)
}

fn annotation(finding: &Finding) -> String {
    let data = |text: &str| plain(text).replace('%', "%25");
    let property = |(name, text): (&str, String)| {
        format!("{name}={}", data(&text).replace(':', "%3A").replace(',', "%2C"))
    };
    let commit = finding.commit.as_ref().map(|id| format!(" in {id:.8}")).unwrap_or_default();
    let properties = [
        finding.path.clone().map(|path| ("file", path)),
        finding.line.filter(|_| finding.path.is_some()).map(|line| ("line", line.to_string())),
        Some(("title", format!("git stdd: {}{commit}", finding.rule.name()))),
    ];
    let properties: Vec<String> = properties.into_iter().flatten().map(property).collect();
    let level = if finding.severity == Severity::Note { "notice" } else { finding.severity.name() };
    let (message, next) = (data(&finding.message), data(&finding.next));
    format!("::{level} {}::{message}%0ANext: {next}\n", properties.join(","))
}
