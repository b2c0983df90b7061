//! The result of mutation: the counts, and each survivor as a small diff.

use anstyle::AnsiColor;

use super::text::{self, BAD, GOOD, QUIET, UNSURE, paint, shortened};
use crate::finding::{Finding, Rule};
use crate::gates::mutate::{MutantOutcome, Score, Tried};

const SHOWN_LINES: usize = 4;

pub(super) fn counts(score: &Score) -> String {
    let count = |outcome| score.mutants.iter().filter(|mutant| mutant.result == outcome).count();
    let [killed, survived, timeout, unviable] =
        [MutantOutcome::Killed, MutantOutcome::Survived, MutantOutcome::Timeout, MutantOutcome::Unviable]
            .map(count);
    let mutants = text::counted(score.mutants.len(), "mutant");
    let untried = if score.untried > 0 { format!("; {} left untried", score.untried) } else { String::new() };
    let idle = [(MutantOutcome::Unrun, "that no test runs"), (MutantOutcome::Unbuilt, "not built here")];
    let idle = idle.into_iter().filter(|(outcome, _)| count(*outcome) > 0);
    let idle: String = idle.map(|(outcome, words)| format!(", {} {words}", count(outcome))).collect();
    format!(
        "{mutants}: {killed} killed, {survived} survived, {timeout} timed out, {unviable} unviable{idle}{untried}"
    )
}

pub(super) fn as_text(title: &str, score: &Score) -> String {
    let (style, word) = match score.findings.iter().find(|finding| finding.is_error()) {
        Some(finding) if finding.rule == Rule::Inconclusive => (UNSURE, "inconclusive"),
        Some(_) if score.mutants.iter().all(|it| it.result != MutantOutcome::Survived) => {
            (BAD, "untested code")
        }
        Some(_) => (BAD, "survivors"),
        None if score.mutants.is_empty() => (GOOD, "nothing to mutate"),
        None => (GOOD, "ok"),
    };
    let mut out = format!("{}: {}\n", paint(style, word), shortened(title, 100));
    if !score.mutants.is_empty() {
        out += &format!("  {}\n", counts(score));
    }
    let (survivors, others): (Vec<Finding>, Vec<Finding>) =
        score.findings.iter().cloned().partition(|finding| finding.rule == Rule::Survived);
    let is_reported = |mutant: &&Tried| {
        mutant.result == MutantOutcome::Survived
            && survivors
                .iter()
                .any(|it| it.path.as_ref() == Some(&mutant.path) && it.line == Some(mutant.line))
    };
    for mutant in score.mutants.iter().filter(is_reported) {
        out += &format!("\n{}:{}\n", text::plain(&mutant.path), mutant.line);
        let margin = mutant.diff[0].len() - mutant.diff[0].trim_start().len();
        for (lines, (sign, colour)) in
            mutant.diff.iter().zip([('-', AnsiColor::Red), ('+', AnsiColor::Green)])
        {
            for line in lines.lines().take(SHOWN_LINES).filter(|line| !line.trim().is_empty()) {
                let line = line.get(margin..).filter(|_| line[..margin].trim().is_empty()).unwrap_or(line);
                let line = format!("{sign} {}", shortened(line, 200));
                out += &format!("  {}\n", paint(colour.on_default(), &line));
            }
        }
    }
    out.extend(survivors.first().map(|first| format!("\n{} {}\n", paint(QUIET, "next:"), first.next)));
    out + &text::findings(&others)
}
