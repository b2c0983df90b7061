//! The message of a commit that is regrouped, taken apart into what can be handed on.

use std::sync::LazyLock;

use regex::Regex;

use crate::cycle::{Label, Message, SPLIT_TRAILER, WAIVER_TRAILER};

/// These count wherever they stand, since a squash leaves them in the middle.
const LOOSE_TRAILERS: [&str; 4] = [WAIVER_TRAILER, SPLIT_TRAILER, "Co-authored-by", "Hats-Role"];

pub(super) struct OldMessage {
    pub(super) subject: String,
    pub(super) body: String,
    pub(super) trailers: Vec<String>,
    pub(super) label: Label,
    /// Its subject says something of the change, unlike "wip".
    pub(super) is_telling: bool,
}

impl OldMessage {
    pub(super) fn new(text: &str) -> Self {
        static FILLER: LazyLock<Regex> = crate::pattern!(
            r"(?xi)^(\[?(wip|checkpoint|tmp|temp|autosave)\b.*|(\w+(\(.*\))?!?:)?(\W|\d|\b(
              a|add(ed)?|address(ed|ing)?|again|all|and|another|appl(y|ied)|attempt|broken|bugs?|build|changes?|ci
              |clean|cleanup|code|comments?|commit|done|errors?|failing|feedback|files?|final|finish(ed)?|fix(e[ds])?
              |fmt|for|format(ting)?|from|in|initial|issues?|it|lint(er|ing)?|make|minor|misc|more|nits?|oops|pass|plan
              |pr|progress|review(er)?|save|small|some|squash(ed)?|stuff|suggestions?|tests?|the|things?|to|try
              |tweaks?|typos?|up|update[ds]?|wip|work)\b)*)$"
        );
        let message = Message::new(text);
        let (subject, rest) = message.text.split_once('\n').unwrap_or((&message.text, ""));
        let lines = Vec::from_iter(rest.trim_end().lines().map(str::trim_end));
        let start = trailers_start(&lines);
        let (mut body, mut trailers) = (Vec::new(), Vec::<String>::new());
        for (at, line) in lines.into_iter().enumerate() {
            let is_loose = LOOSE_TRAILERS.iter().any(|key| has_key(line, key));
            match trailers.last_mut() {
                Some(last) if at > start && !is_loose && line.starts_with([' ', '\t']) => {
                    *last += &format!("\n{line}")
                }
                _ if is_loose || at >= start => trailers.push(line.trim().to_owned()),
                _ => body.push(line),
            }
        }
        trailers.retain(|line| !has_key(line, SPLIT_TRAILER));
        let is_phase = matches!(message.label, Label::Red | Label::Green);
        Self {
            subject: subject.trim().to_owned(),
            body: body.join("\n").trim_matches('\n').to_owned(),
            trailers,
            label: if message.is_generated { Label::Other } else { message.label },
            is_telling: !message.is_generated && (is_phase || !FILLER.is_match(subject.trim())),
        }
    }
}

pub(super) fn has_key(line: &str, key: &str) -> bool {
    line.split_once(':').is_some_and(|(own, _)| own.trim().eq_ignore_ascii_case(key.trim_end_matches(':')))
}

/// Where the last paragraph of a body starts if it is all trailers, and otherwise where the body ends.
fn trailers_start(lines: &[&str]) -> usize {
    static TRAILER: LazyLock<Regex> = crate::pattern!(r"^[A-Za-z][A-Za-z0-9-]*(: | #)\S");
    let start = lines.iter().rposition(|line| line.trim().is_empty()).map_or(0, |blank| blank + 1);
    let fits = |(at, line): (usize, &&str)| TRAILER.is_match(line) || at > 0 && line.starts_with([' ', '\t']);
    if lines[start..].iter().enumerate().all(fits) { start } else { lines.len() }
}

/// Ends a message with those of `trailers` that it lacks.
pub(super) fn with_trailers(text: &str, trailers: impl IntoIterator<Item = String>) -> String {
    let mut text = text.trim_end().to_owned();
    let body = Vec::from_iter(text.lines().skip(1));
    let mut gap = if trailers_start(&body) < body.len() { "\n" } else { "\n\n" };
    for trailer in trailers {
        if !format!("{text}\n").to_lowercase().contains(&format!("\n{}\n", trailer.to_lowercase())) {
            text += &format!("{}{trailer}", std::mem::replace(&mut gap, "\n"));
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::OldMessage;

    #[test]
    fn filler_tells_nothing() {
        let filler = [
            "wip",
            "WIP: fees",
            "fix tests",
            "Address review comments",
            "chore: lint",
            "fixup! feat: fees",
            "",
        ];
        let telling = ["feat: fees", "Fix the tax on books", "red: tests pass", "update README"];
        assert!(filler.iter().all(|it| !OldMessage::new(it).is_telling));
        assert!(telling.iter().all(|it| OldMessage::new(it).is_telling));
    }

    #[test]
    fn trailers_are_found_at_the_end_and_waivers_anywhere() {
        let old = OldMessage::new(
            "a\r\n\r\nWhy: b c\r\nis prose\r\n  stdd-allow: x y: z\r\n\r\nRefs: 1\r\n and 2\r\nFixes #3\r\n",
        );
        assert_eq!((&*old.subject, &*old.body), ("a", "Why: b c\nis prose"));
        assert_eq!(old.trailers, ["stdd-allow: x y: z", "Refs: 1\n and 2", "Fixes #3"]);
    }
}
