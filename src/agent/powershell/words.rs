//! PowerShell's quotes, escapes, comments and variables.

use std::sync::LazyLock;

use regex::Regex;

use super::Reader;

/// Stands for text that is only known when the command runs.
pub(super) const UNSEEN: char = '\0';
/// Stands for a comma that parts the items of a list.
const COMMA: char = '\u{1}';
/// What is nested deeper is read as if it were not nested.
const DEEPEST: usize = 100;
/// A variable that doubles itself line by line would fill the memory.
const LONGEST_VALUE: usize = 4096;

#[derive(Default)]
pub(super) struct Word {
    pub(super) text: String,
    /// It starts with a quote, a variable, a bracket or a digit, so it names no command and no parameter.
    pub(super) is_value: bool,
}

impl Word {
    /// As one argument of a program.
    pub(super) fn argument(&self) -> String {
        quoted(&self.text.replace(COMMA, ",").replace('\\', "/"))
    }

    /// As the paths that a cmdlet takes it for.
    pub(super) fn paths(&self) -> String {
        let paths: Vec<String> = self.text.replace('\\', "/").split(COMMA).map(quoted).collect();
        paths.join(" ")
    }
}

/// Quotes a text for `sh`. Its wildcards stay at work, and what is unseen stays so.
pub(super) fn quoted(text: &str) -> String {
    let inner = text.replace('\'', "'\"'\"'").replace('*', "'*'").replace(UNSEEN, "'\"$UNSEEN\"'");
    format!("'{inner}'")
}

impl Reader<'_> {
    pub(super) fn next_letter(&mut self) -> Option<char> {
        let letter = self.rest.chars().next()?;
        self.rest = &self.rest[letter.len_utf8()..];
        Some(letter)
    }

    pub(super) fn skip(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    /// Skips what `pattern` matches here, and returns its first group.
    fn take(&mut self, pattern: &Regex) -> Option<String> {
        let found = pattern.captures(self.rest)?;
        self.rest = &self.rest[found[0].len()..];
        Some(found.get(1).map_or("", |it| it.as_str()).to_owned())
    }

    /// Skips spaces, comments, continued lines, and redirections that only join two streams.
    pub(super) fn skip_blanks(&mut self) {
        static BLANKS: LazyLock<Regex> = crate::pattern!(r"^(?:[^\S\n]|`\n|<#(?s:.*?)#>|#.*|[\d*]>&\d)+");
        self.take(&BLANKS);
    }

    pub(super) fn is_at_end_of_statement(&mut self) -> bool {
        self.skip_blanks();
        self.rest.is_empty() || self.rest.starts_with(['\n', ';', '|', '&', ')', '}'])
    }

    /// Reads the `$name =` that starts an assignment.
    pub(super) fn assignment(&mut self) -> Option<String> {
        static START: LazyLock<Regex> = crate::pattern!(r"^\$([\w:]+)\s*=\s*");
        self.take(&START)
    }

    pub(super) fn redirection(&mut self) -> Option<String> {
        static SIGN: LazyLock<Regex> = crate::pattern!(r"^[\d*]?(>>?)[ \t]*");
        self.take(&SIGN)
    }

    pub(super) fn word(&mut self) -> Word {
        static HERE_STRING: LazyLock<Regex> =
            crate::pattern!(r#"^@(?:'[ \t]*(?s:\n.*?)??\n'|"[ \t]*(?s:\n.*?)??\n")@"#);
        static LIST_GOES_ON: LazyLock<Regex> = crate::pattern!(r"^[ \t]*,\s*");
        let is_value = self.rest.starts_with(|it: char| "'\"$@([{".contains(it) || it.is_ascii_digit());
        let mut text = String::new();
        loop {
            if self.take(&HERE_STRING).is_some() {
                text.push(UNSEEN);
            } else if self.take(&LIST_GOES_ON).is_some() {
                text.push(COMMA);
            }
            let ends = |it: char| it.is_whitespace() || ";|&)}>".contains(it);
            if self.rest.is_empty() || self.rest.starts_with(ends) || self.rest.starts_with("`\n") {
                return Word { text, is_value };
            }
            match self.next_letter().unwrap_or_default() {
                quote @ ('\'' | '"') => text += &self.string(quote),
                '`' => text.extend(self.next_letter()),
                '$' => text += &self.variable(),
                '(' => text.push(self.nested(')')),
                '{' => text.push(self.nested('}')),
                letter => text.push(letter),
            }
        }
    }

    /// Reads what follows an opening quote.
    fn string(&mut self, quote: char) -> String {
        let mut text = String::new();
        while let Some(letter) = self.next_letter() {
            match letter {
                // Twice, it stands for itself.
                _ if letter == quote && !self.skip(&quote.to_string()) => break,
                '`' if quote == '"' => text.extend(self.next_letter()),
                '$' if quote == '"' => text += &self.variable(),
                _ => text.push(letter),
            }
        }
        text
    }

    /// Reads what follows a `$`.
    fn variable(&mut self) -> String {
        static NAME: LazyLock<Regex> = crate::pattern!(r"^(\{[^}]*\}|\w+(?::\w+)?)");
        if self.skip("(") {
            return self.nested(')').into();
        }
        let name = self.take(&NAME).unwrap_or_default().trim_matches(['{', '}']).to_lowercase();
        let known = self.variables.get(&name).filter(|value| value.len() <= LONGEST_VALUE).cloned();
        known.unwrap_or_else(|| if name == "pwd" { '.' } else { UNSEEN }.into())
    }

    /// Follows the commands in brackets. What they give is not known.
    fn nested(&mut self, close: char) -> char {
        if self.depth < DEEPEST {
            self.depth += 1;
            self.block(Some(close));
            self.depth -= 1;
        }
        UNSEEN
    }
}
