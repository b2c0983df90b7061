//! What a commit's subject claims.

use std::sync::LazyLock;

use regex::Regex;

use crate::bom;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Label {
    Red,
    Green,
    Refactor,
    /// docs, style, perf, build, ci and chore.
    NoBehaviour,
    Other,
}

/// Marks a red or a green that was cut out of finished work.
pub(crate) const SPLIT_TRAILER: &str = "Stdd-Split";

#[derive(Clone, Debug)]
pub(crate) struct Message {
    pub(crate) text: String,
    pub(crate) label: Label,
    /// Git made the subject from another commit's, as for a fixup. Its label may excuse it, but claims nothing.
    pub(crate) is_generated: bool,
    pub(crate) is_fixup: bool,
    /// It takes a `green:` back, which opens its tests again.
    pub(crate) reverts_green: bool,
    /// Its commit rolls an earlier one back. Only the trees can show that, so whoever has them sets it.
    pub(crate) is_exact_revert: bool,
}

impl Message {
    pub(crate) fn new(text: &str) -> Self {
        static WRAPPER: LazyLock<Regex> =
            crate::pattern!(r#"^((fixup|squash|amend)! +)+|^(Revert|Reapply) ""#);
        let text = bom::strip(text).trim_start();
        let subject = text.lines().next().unwrap_or_default();
        let wrapper = WRAPPER.find(subject).map_or("", |found| found.as_str());
        let inner = Label::of(&subject[wrapper.len()..]);
        let is_revert = wrapper.starts_with("Revert");
        Self {
            text: text.to_owned(),
            label: if is_revert { Label::Other } else { inner },
            is_generated: !wrapper.is_empty(),
            is_fixup: wrapper.contains('!'),
            reverts_green: is_revert && inner == Label::Green,
            is_exact_revert: false,
        }
    }

    /// The file that git gives a hook, without what git will cut from it.
    pub(crate) fn from_editor(text: &str, comment: &str) -> Self {
        const SCISSORS: &str = " ------------------------ >8 ------------------------";
        let lines: Vec<&str> = bom::strip(text).lines().collect();
        let cut = lines.iter().position(|line| {
            line.strip_suffix(SCISSORS).is_some_and(|mark| comment == "auto" || mark == comment)
        });
        let mut comment = comment;
        if comment == "auto" {
            // Git chose a character that the message does not use, and ended the file with it.
            let last = cut.map_or(lines.last(), |at| lines.get(at)).copied().unwrap_or_default();
            comment = last.get(..1).filter(|mark| "#;@!$%^&|:".contains(mark)).unwrap_or("#");
        }
        let kept = lines[..cut.unwrap_or(lines.len())].iter().filter(|line| !line.starts_with(comment));
        Self::new(&kept.copied().collect::<Vec<_>>().join("\n"))
    }

    pub(crate) fn without_type(&self) -> &str {
        let subject = self.text.lines().next().unwrap_or_default();
        let rest = split_type(subject).map_or(subject, |(_, rest)| rest);
        let is_phase = |kind: &str| ["red", "green"].contains(&kind.to_lowercase().as_str());
        let rest = split_type(rest).filter(|(kind, _)| is_phase(kind)).map_or(rest, |(_, rest)| rest);
        &self.text[subject.len() - rest.len()..]
    }

    pub(crate) fn was_split(&self) -> bool {
        self.trailers(SPLIT_TRAILER).next().is_some()
    }

    pub(crate) fn trailers(&self, wanted: &str) -> impl Iterator<Item = &str> {
        trailers(self.text.lines().skip(1), wanted)
    }

    pub(crate) fn needs_proof(&self) -> bool {
        matches!(self.label, Label::Green | Label::Other) && !self.reverts_green && !self.is_exact_revert
    }

    pub(crate) fn claims(&self, label: Label) -> bool {
        self.label == label && !self.is_generated
    }
}

impl Label {
    fn of(subject: &str) -> Self {
        let Some((kind, rest)) = split_type(subject) else { return Self::Other };
        let named = |kind: &str| match kind.to_lowercase().as_str() {
            "red" => Self::Red,
            "green" => Self::Green,
            "refactor" => Self::Refactor,
            "docs" | "style" | "perf" | "build" | "ci" | "chore" => Self::NoBehaviour,
            _ => Self::Other,
        };
        // `feat(20-02): green: …` puts the phase of the cycle after an ordinary type.
        match (named(kind), split_type(rest).map(|(inner, _)| named(inner))) {
            (Self::Other | Self::NoBehaviour, Some(phase @ (Self::Red | Self::Green | Self::Refactor))) => {
                phase
            }
            (label, _) => label,
        }
    }
}

/// The values of the trailer `wanted`. It may be on any line, since a squash leaves them in the middle, and indented.
pub(super) fn trailers<'t>(
    lines: impl Iterator<Item = &'t str>,
    wanted: &str,
) -> impl Iterator<Item = &'t str> {
    let pairs = lines.filter_map(|line| line.split_once(':'));
    pairs.filter(move |(key, _)| key.trim().eq_ignore_ascii_case(wanted)).map(|(_, value)| value.trim())
}

/// `type(scope)!: rest`
fn split_type(subject: &str) -> Option<(&str, &str)> {
    let (kind, rest) = subject.split_at(subject.find(|letter: char| !letter.is_ascii_alphabetic())?);
    let rest = match rest.strip_prefix('(') {
        Some(scoped) => scoped.split_once(')')?.1,
        None => rest,
    };
    Some((kind, rest.trim_start_matches('!').strip_prefix(':')?.trim_start()))
}

#[cfg(test)]
mod tests {
    use super::Label::{Green, NoBehaviour, Other, Red, Refactor};
    use super::Message;

    #[test]
    fn labels_are_conventional_types_in_any_case() {
        let cases = [
            ("RED: a", Red),
            ("Green(tax: books)!:a", Green),
            ("feat(20-02): green: a", Green),
            ("\u{feff}\r\nrefactor: red: a\r\n", Refactor),
            ("chore(deps): a", NoBehaviour),
            ("redo: a", Other),
            ("fix: the red: button", Other),
            ("red herring", Other),
            ("Revert \"red: a\"", Other),
            ("", Other),
        ];
        for (text, label) in cases {
            assert_eq!(Message::new(text).label, label, "{text:?}");
        }
    }

    #[test]
    fn comments_and_what_follows_the_scissors_are_cut() {
        let text = "; hint\nred: a\n# kept\n; ------------------------ >8 ------------------------\ndiff";
        for comment in [";", "auto"] {
            assert_eq!(Message::from_editor(text, comment).text, "red: a\n# kept");
        }
    }
}
