//! The words and paths that text spells out, in any language.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::Source;

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

pub(crate) fn words_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter| !is_in_word(letter)).filter(|word| !word.is_empty())
}

/// Where `word` stands in `text`, other than inside a longer word.
pub(crate) fn places_of<'t>(text: &'t str, word: &'t str) -> impl Iterator<Item = Range<usize>> + 't {
    let places = text.match_indices(word).map(|(at, found)| at..at + found.len());
    places.filter(move |place| {
        let joins_before = word.starts_with(is_in_word) && text[..place.start].ends_with(is_in_word);
        let joins_after = word.ends_with(is_in_word) && text[place.end..].starts_with(is_in_word);
        !place.is_empty() && !joins_before && !joins_after
    })
}

pub(crate) fn has_word(text: &str, word: &str) -> bool {
    places_of(text, word).next().is_some()
}

/// A line without its web addresses. It is empty if the line is a comment.
pub(crate) fn code_of(line: &str) -> String {
    static ADDRESS: LazyLock<Regex> = crate::pattern!(r#"https?://[^\s"'`]*"#);
    let line = line.trim();
    let is_comment = ["# ", "// ", "///", "//!", "/*", "* "].iter().any(|mark| line.starts_with(mark));
    match line {
        _ if is_comment => String::new(),
        _ if line.contains("://") => ADDRESS.replace_all(line, "").into_owned(),
        _ => line.to_owned(),
    }
}

/// Whether a line seems to work with files, so that a plain word in quotes there may be a folder.
pub(crate) fn handles_files(line: &str) -> bool {
    const SIGNS: &str =
        "path dir folder file open( read glob join resolve static embed include parent root url(";
    let line = line.to_ascii_lowercase();
    SIGNS.split(' ').any(|sign| line.contains(sign)) || line.contains(" / ") || line.contains("load")
}

/// The paths that a line may name, with `*` for whatever is filled in when it runs.
pub(crate) fn paths_in(line: &str) -> Vec<String> {
    static QUOTED: LazyLock<Regex> = crate::pattern!(r#""([^"\s]+)"|'([^'\s]+)'|`([^`\s]+)`"#);
    static JOINT: LazyLock<Regex> = crate::pattern!(r#"["']\s*(,|/|\)\s*/|\)\.join(path)?\()\s*f?["']"#);
    static FILLED: LazyLock<Regex> = crate::pattern!(r"\$?\{[^}]*\}|%[sdv]|\$[A-Za-z_]+");
    if let Some(patterns) = line.trim_start().strip_prefix("//go:embed ") {
        let plain = |word: &str| format!("./{}", word.trim_matches(['"', '`']).trim_start_matches("all:"));
        return patterns.split_whitespace().map(plain).collect();
    }
    let quoted = |line: &str| {
        let texts = QUOTED.captures_iter(line).filter_map(|found| found.iter().skip(1).flatten().next());
        Vec::from_iter(texts.map(|text| FILLED.replace_all(text.as_str(), "*").into_owned()))
    };
    let mut paths = quoted(line);
    // Elsewhere a word with no ending is more likely a key or a route than a folder.
    paths.retain(|path| Path::new(path).extension().is_some() || path.starts_with('.'));
    if handles_files(line) {
        let is_anchored = line.to_ascii_lowercase().contains("dir") || line.contains("__file__");
        let joined = quoted(&JOINT.replace_all(line, "/"));
        paths.extend(joined.into_iter().filter(|path| is_anchored || !path.starts_with('/')));
    }
    paths
}

impl Source {
    /// The paths that its production code may read.
    pub(crate) fn paths_read(&self) -> Vec<String> {
        let (code, whole) = (self.production_text(), String::from_utf8_lossy(self.bytes()));
        let directives = whole.lines().filter(|line| line.trim_start().starts_with("//go:embed "));
        // What Rust includes as documentation stays a document.
        let lines = code.lines().filter(|line| !line.contains("doc = include_str!"));
        lines.chain(directives).flat_map(paths_in).collect()
    }

    /// The text of its tests: all of a test file, and the inline tests and doctests of a production file.
    pub(crate) fn test_text(&self, is_test_file: bool) -> String {
        if is_test_file {
            return self.text_at(&self.whole()).into_owned();
        }
        let doctests = self.test_places().iter().filter(|it| it.is_doctest()).map(|it| it.range.clone());
        doctests.chain(self.inline_test_code()).map(|range| self.text_at(&range) + "\n").collect()
    }
}
