//! Text for a terminal. Colour follows `NO_COLOR`, and users' text can never act on the terminal.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::os::fd::AsFd;
use std::sync::OnceLock;

use anstyle::{AnsiColor, Style};

use crate::finding::{Finding, Severity};
use crate::secret;
pub(crate) use crate::workflow::wording::counted;

pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(crate) const UNSURE: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const QUIET: Style = Style::new().dimmed();

/// Findings of one rule beyond this many are counted, not shown.
const SHOWN_PER_RULE: usize = 5;

static UNWRITTEN: OnceLock<std::io::Error> = OnceLock::new();

/// Masks secrets and spells out control characters. Every format but JSON passes users' text through here before it
/// escapes it.
pub(crate) fn plain(text: &str) -> String {
    inactive(&secret::mask(text))
}

/// Makes each line [`plain`], and ends it.
pub(crate) fn plain_lines(lines: &[String]) -> String {
    lines.iter().map(|line| plain(line) + "\n").collect()
}

/// Spells out control characters, so that the text is one line.
pub(crate) fn inactive(text: &str) -> String {
    let is_active = |character: char| {
        character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let spell = |character: char| match character {
        '\t' => " ".to_owned(),
        active if is_active(active) => active.escape_default().to_string(),
        other => other.to_string(),
    };
    text.chars().map(spell).collect()
}

pub(crate) fn shortened(text: &str, width: usize) -> String {
    let text = secret::mask(text);
    match text.char_indices().nth(width) {
        Some((end, _)) => format!("{}…", inactive(&text[..end])),
        None => inactive(&text),
    }
}

/// Says how many of `count` items were left out after the first `shown`, if any were.
pub(crate) fn left_out(count: usize, shown: usize) -> Option<String> {
    (count > shown).then(|| format!("… and {} more (--json lists all)", count - shown))
}

pub(crate) fn paint(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", plain(text))
}

/// Prints to standard output. A failure is kept for [`unwritten`], so that the command still finishes its work.
pub(crate) fn print(text: &str) {
    // The standard handle would buffer a last line, and hide some errors.
    let file = std::io::stdout().as_fd().try_clone_to_owned().map(File::from);
    note_written(file.and_then(|file| anstream::AutoStream::auto(file).write_all(text.as_bytes())));
}

/// Keeps a failure to print. A reader that has gone away, as with `| head`, is no failure.
pub(crate) fn note_written(result: std::io::Result<()>) {
    if let Some(error) = result.err().filter(|error| error.kind() != ErrorKind::BrokenPipe) {
        UNWRITTEN.get_or_init(|| error);
    }
}

/// Why standard output lacks some of what was printed.
pub(crate) fn unwritten() -> Option<&'static std::io::Error> {
    UNWRITTEN.get()
}

pub(crate) fn print_to_stderr(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

pub(crate) fn error(message: &str) {
    let lines: Vec<String> = message.trim_end().lines().map(plain).collect();
    print_to_stderr(&format!("{} {}\n", paint(BAD, "error:"), lines.join("\n")));
}

/// Formats findings, errors first. A next step that several findings share is given once.
pub(crate) fn findings(findings: &[Finding]) -> String {
    listed(findings, SHOWN_PER_RULE)
}

/// Formats every finding, for commands whose job is the list.
pub(crate) fn all_findings(findings: &[Finding]) -> String {
    listed(findings, usize::MAX)
}

fn listed(findings: &[Finding], most_per_rule: usize) -> String {
    let mut sorted: Vec<&Finding> = findings.iter().collect();
    sorted.sort_by_key(|finding| (finding.severity, finding.rule));
    let mut lines = Vec::new();
    for group in sorted.chunk_by(|one, other| (one.severity, one.rule) == (other.severity, other.rule)) {
        let shown = &group[..group.len().min(most_per_rule)];
        for (index, finding) in shown.iter().enumerate() {
            let label = match finding.severity {
                Severity::Error => paint(BAD, &format!("error[{}]:", finding.rule.name())),
                Severity::Warning => paint(UNSURE, &format!("warning[{}]:", finding.rule.name())),
                Severity::Note => paint(QUIET, "note:"),
            };
            lines.push(format!("{label} {}{}", plain(&finding.place()), shortened(&finding.message, 400)));
            if finding.severity != Severity::Note
                && shown.get(index + 1).is_none_or(|next| next.next != finding.next)
            {
                lines.push(format!("  {} {}", paint(QUIET, "next:"), plain(&finding.next)));
            }
        }
        if group.len() > shown.len() {
            lines.push(format!("  … and {} more like it (--json lists all)", group.len() - shown.len()));
        }
    }
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}
