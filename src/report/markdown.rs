//! A summary for a pull request. It uses lists and no tables, in which a code span would not be safe.

use anyhow::Result;

use super::history::{mark, outcome};
use super::run::Run;
use super::text::{self, plain, shortened};
use crate::cycle::{Label, WAIVER_TRAILER};
use crate::finding::{Finding, Rule, Severity};
use crate::gates::history::Entry;
use crate::secret;

/// With these, a summary fits a comment on GitHub unless it has very many waivers, which are never cut.
const MOST_FINDINGS: usize = 25;
const MOST_COMMITS: usize = 60;

pub(crate) fn render(runs: &[Run]) -> Result<String> {
    Ok(runs.iter().map(section).collect::<Result<Vec<_>>>()?.join("\n"))
}

fn section(run: &Run) -> Result<String> {
    let sign = match run.findings.iter().any(|finding| finding.severity != Severity::Note) {
        _ if !run.ok => "❌",
        true => "⚠️",
        false => "✅",
    };
    let subject = if run.subject().is_empty() { String::new() } else { format!("{}: ", code(run.subject())) };
    let mut parts = vec![
        format!("## {sign} git stdd {} {}\n", prose(&run.command), run.word()),
        format!("{subject}{}\n", prose(&run.headline()?)),
    ];
    let mut sorted: Vec<&Finding> = run.findings.iter().collect();
    sorted.sort_by_key(|finding| finding.severity);
    let (waivers, others): (Vec<&Finding>, Vec<&Finding>) =
        sorted.iter().partition(|it| it.rule == Rule::Waiver);
    let (notes, pressing): (Vec<&Finding>, Vec<&Finding>) =
        others.iter().partition(|it| it.severity == Severity::Note);
    let commits = run.commits()?;
    // A review runs only the commits that make a claim.
    let tested = Vec::from_iter(commits.iter().filter(|entry| !entry.summary.is_empty()));
    let proving: Vec<String> = if run.command == "prove" { run.key("tests")? } else { Vec::new() };
    parts.extend(list("Findings", pressing.into_iter().map(finding), MOST_FINDINGS));
    let proving = proving.iter().map(|test| code(test));
    parts.extend(list("Tests that fail without the change", proving, MOST_FINDINGS));
    parts.extend(list("Waivers", waivers.into_iter().map(finding), usize::MAX));
    parts.extend(trailers(&commits));
    parts.extend(list("Commits", tested.into_iter().map(commit), MOST_COMMITS));
    parts.extend(list("Notes", notes.into_iter().map(finding), MOST_FINDINGS));
    Ok(parts.join("\n"))
}

fn list(heading: &str, items: impl ExactSizeIterator<Item = String>, most: usize) -> Option<String> {
    let (count, hidden) = (items.len(), items.len().saturating_sub(most));
    let more = (hidden > 0).then(|| format!("… and {hidden} more; `--json` lists all"));
    let lines: String = items.take(most).chain(more).map(|item| format!("- {item}\n")).collect();
    (count > 0).then(|| format!("### {heading}\n\n{lines}"))
}

fn finding(finding: &Finding) -> String {
    let commit = finding.commit.iter().map(|id| code(&format!("{id:.8}")));
    let place = Some(text::plain(&finding.place()))
        .filter(|it| !it.is_empty())
        .map(|it| code(it.trim_end_matches(": ")));
    let places: String = commit.chain(place).map(|place| format!(" {place}")).collect();
    let is_pressing = finding.severity != Severity::Note && finding.rule != Rule::Waiver;
    let message =
        if finding.rule == Rule::Waiver { finding.message.clone() } else { shortened(&finding.message, 400) };
    let next = if is_pressing { format!("\n  - Next: {}", prose(&finding.next)) } else { String::new() };
    format!(
        "**{} {}**{places}: {}{next}",
        finding.severity.name(),
        finding.rule.name(),
        naming(&message, finding.test.as_deref())
    )
}

/// Escapes a message, and keeps the name of its test in one piece.
fn naming(message: &str, test: Option<&str>) -> String {
    let test = test.map(plain).unwrap_or_default();
    // A name inside our own backticks is code already.
    match message.split_once(&test).filter(|(before, _)| !test.is_empty() && !before.contains('`')) {
        Some((before, after)) if (before.is_empty() || before.ends_with(' ')) && after.starts_with(' ') => {
            format!("{}{}{}", prose(before), code(&test), prose(after))
        }
        _ => prose(message),
    }
}

fn commit(entry: &Entry) -> String {
    let sign = match entry.label {
        Label::Red => '🔴',
        Label::Green => '🟢',
        Label::Refactor => '🔵',
        Label::NoBehaviour | Label::Other => '⚪',
    };
    let [id, subject] = [format!("{:.8}", entry.commit), shortened(&entry.subject, 100)].map(|it| code(&it));
    format!("{sign} {id} {subject} **{}**: {}", mark(&entry.findings).1, prose(&outcome(entry)))
}

/// Lists the waivers at the starts of lines, so that they count in a squash whose message is this summary.
fn trailers(commits: &[Entry]) -> Option<String> {
    let mut lines: Vec<String> = Vec::new();
    for waiver in commits.iter().flat_map(|entry| &entry.waivers) {
        let line = format!("{WAIVER_TRAILER} {}\n", text::inactive(&secret::mask_values(waiver)));
        lines.extend((!lines.contains(&line)).then_some(line));
    }
    let advice = "A squash keeps the branch's waivers only if its message has these lines:";
    (!lines.is_empty()).then(|| format!("{advice}\n\n```text\n{}```\n", lines.concat()))
}

fn code(text: &str) -> String {
    let text = plain(text);
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or_default();
    let (marks, pad) = ("`".repeat(longest + 1), if longest > 0 || text.is_empty() { " " } else { "" });
    format!("{marks}{pad}{text}{pad}{marks}")
}

/// Escapes a message for Markdown. Any word that could be markup, a link or a mention becomes code.
fn prose(text: &str) -> String {
    let is_inert = |word: &str| {
        let is_plain = |letter: char| letter.is_alphanumeric() || ",.;:'\"()/-=+?%…".contains(letter);
        word.chars().all(is_plain) && !word.trim_end_matches(':').contains(':') && !word.contains("www.")
    };
    let words = |text: &str| {
        let words = text.split(' ').map(|word| if is_inert(word) { word.to_owned() } else { code(word) });
        words.collect::<Vec<_>>().join(" ")
    };
    let text = plain(text);
    let pieces: Vec<&str> = text.split('`').collect();
    // Our own backticks come in pairs, and touch nothing that would become code too.
    let is_apart =
        |around: &[&str]| around[0].rsplit(' ').take(1).chain(around[2].split(' ').take(1)).all(is_inert);
    if pieces.len().is_multiple_of(2) || text.contains("``") || !pieces.windows(3).step_by(2).all(is_apart) {
        return words(&text);
    }
    pieces
        .iter()
        .enumerate()
        .map(|(at, piece)| if at % 2 == 1 { code(piece) } else { words(piece) })
        .collect()
}
