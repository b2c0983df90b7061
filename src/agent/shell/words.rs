//! Quotes, variables, braces and globs: from a piece of a command to the words that a program gets.

use glob::Pattern;
use tree_sitter::Node;

use super::options::among;
use super::{MOST_WRITES, Shell, Streams, UNSEEN, fields, parts, text};
use crate::git::Checkout;

/// In a pattern, where an unquoted variable has a space.
const GAP: &str = "\u{1}";
/// In a pattern, what empty quotes leave: no letter, but still a word.
const NOTHING: &str = "\\\n";

impl Shell<'_> {
    /// Expands `pieces`, which stand with no space between them, to the words that a program gets.
    pub(super) fn words(&mut self, pieces: &[Node<'_>], script: &str) -> Vec<String> {
        let mut words = Vec::new();
        for pattern in self.glued(pieces, script).iter().flat_map(|pattern| without_braces(pattern)) {
            for (literal, glob) in pattern.split(GAP).filter(|field| !field.is_empty()).map(resolved) {
                let matches = glob.map(|glob| self.matching(&glob)).unwrap_or_default();
                words.extend(if matches.is_empty() { vec![literal] } else { matches });
            }
        }
        words
    }

    /// Expands each child of `node` in this field.
    pub(super) fn words_in(&mut self, node: Node<'_>, field: &str, script: &str) -> Vec<String> {
        fields(node, field).into_iter().flat_map(|child| self.words(&[child], script)).collect()
    }

    /// Expands the value of an assignment. It is not split, and its braces and stars are plain letters.
    pub(super) fn values(&mut self, node: Node<'_>, script: &str) -> Vec<String> {
        self.patterns(node, script).iter().map(|pattern| resolved(&pattern.replace(GAP, " ")).0).collect()
    }

    fn glued(&mut self, pieces: &[Node<'_>], script: &str) -> Vec<String> {
        let patterns = pieces.iter().map(|piece| self.patterns(*piece, script));
        patterns.reduce(|starts, ends| joined(&starts, &ends)).unwrap_or_default()
    }

    fn matching(&self, glob: &str) -> Vec<String> {
        let folder = self.scope.folder.as_ref().filter(|_| !glob.starts_with('/'));
        let start =
            folder.map_or(String::new(), |folder| format!("{}/", Pattern::escape(&folder.to_string_lossy())));
        let found = at_any_depth(&format!("{start}{glob}"));
        let is_hidden = |path: &str| path.rsplit('/').next().is_some_and(|name| name.starts_with('.'));
        let is_matched = |path: &std::path::PathBuf| {
            let text = path.to_string_lossy();
            path.is_absolute() && !text.ends_with('.') && is_hidden(&text) == is_hidden(glob)
        };
        let known = found.filter(is_matched).take(MOST_WRITES);
        known.map(|path| path.to_string_lossy().into_owned()).collect()
    }

    /// Lists the values that a node can have, with a backslash before whatever is not to be expanded.
    fn patterns(&mut self, node: Node<'_>, script: &str) -> Vec<String> {
        self.nested(|shell| Some(shell.patterns_of_kind(node, script))).unwrap_or_else(|| vec![UNSEEN.into()])
    }

    fn patterns_of_kind(&mut self, node: Node<'_>, script: &str) -> Vec<String> {
        let written = text(node, script);
        match node.kind() {
            "word" if written == "~" || written.starts_with("~/") => {
                self.variable("HOME").iter().map(|home| quoted(home) + &written[1..]).collect()
            }
            "ansi_c_string" if written.contains('\\') => vec![UNSEEN.into()],
            "raw_string" | "ansi_c_string" => {
                vec![quoted(written.trim_start_matches('$').trim_matches('\''))]
            }
            "string" => self.interpolated(node, script, 1).iter().map(|value| quoted(value)).collect(),
            "command_name" | "concatenation" => {
                let pieces: Vec<_> = node.children(&mut node.walk()).collect();
                self.glued(&pieces, script)
            }
            "simple_expansion" | "expansion" => {
                // Unquoted, it is split at spaces, and its stars count.
                let values = self.expanded(node, script);
                values.iter().map(|value| escaped(value, "\\{,}").replace(' ', GAP)).collect()
            }
            _ if node.named_child_count() == 0 => vec![written.to_owned()],
            _ => self.expanded(node, script).iter().map(|value| quoted(value)).collect(),
        }
    }

    pub(super) fn variable(&self, name: &str) -> Vec<String> {
        let outer = match name {
            "PWD" => self.scope.folder.as_ref().map(|folder| folder.to_string_lossy().into_owned()),
            "HOME" | "CLAUDE_PROJECT_DIR" => std::env::var(name).ok(),
            _ => None,
        };
        self.scope.variables.get(name).cloned().unwrap_or_else(|| vec![outer.unwrap_or(UNSEEN.into())])
    }

    /// The values of a `$…`. Any command in it is followed too.
    fn expanded(&mut self, node: Node<'_>, script: &str) -> Vec<String> {
        let inside = text(node, script).trim_matches(['$', '{', '}', '(', ')', '`', ' ']);
        let root =
            || Some(Checkout::around(self.scope.folder.as_ref()?)?.root.to_string_lossy().into_owned());
        match (node.kind(), inside) {
            ("simple_expansion" | "expansion", name)
                if parts(node).iter().all(|it| text(*it, script) == name) =>
            {
                self.variable(name)
            }
            ("command_substitution", "pwd") => self.variable("PWD"),
            ("command_substitution", "git rev-parse --show-toplevel") => {
                vec![root().unwrap_or(UNSEEN.into())]
            }
            _ => {
                self.run(node, script, Streams::default());
                vec![UNSEEN.to_string()]
            }
        }
    }

    /// Expands text in double quotes or in a here-document. `margin` is the length of its quote marks.
    fn interpolated(&mut self, node: Node<'_>, script: &str, margin: usize) -> Vec<String> {
        let between =
            |from: usize, to: usize| vec![unescaped(script.get(from..to).unwrap_or_default(), margin > 0)];
        let (mut values, mut at) = (vec![String::new()], node.start_byte() + margin);
        for part in parts(node).into_iter().filter(|part| !part.kind().ends_with("_content")) {
            // The grammar counts the spaces before a `$` as part of it.
            let start = part.end_byte() - text(part, script).trim_start().len();
            values = joined(&joined(&values, &between(at, start)), &self.expanded(part, script));
            at = part.end_byte();
        }
        joined(&values, &between(at, node.end_byte().saturating_sub(margin)))
    }

    pub(super) fn heredoc(&mut self, redirect: Node<'_>, script: &str) -> String {
        let part = |kind: &str| parts(redirect).into_iter().find(|part| part.kind() == kind);
        let Some((start, body)) = part("heredoc_start").zip(part("heredoc_body")) else {
            return UNSEEN.into();
        };
        // The grammar leaves out the indentation of the first line.
        let indent =
            script.get(..body.start_byte()).and_then(|before| before.rsplit('\n').next()).unwrap_or_default();
        let whole = match text(start, script).contains(['\'', '"', '\\']) {
            true => format!("{indent}{}", text(body, script)),
            false => format!("{indent}{}", self.interpolated(body, script, 0).concat()),
        };
        let strips_tabs = text(redirect, script).starts_with("<<-");
        whole
            .split_inclusive('\n')
            .map(|line| if strips_tabs { line.trim_start_matches('\t') } else { line })
            .collect()
    }
}

pub(super) fn joined(starts: &[String], ends: &[String]) -> Vec<String> {
    // A variable that doubles itself line by line would fill the memory.
    let join = |start: &String, end: &String| {
        if start.len() + end.len() > crate::lang::LARGEST_FILE {
            UNSEEN.into()
        } else {
            format!("{start}{end}")
        }
    };
    starts.iter().flat_map(|start| ends.iter().map(move |end| join(start, end))).take(MOST_WRITES).collect()
}

/// What a glob matches, where `**/` stands for any folders as it does in zsh. Those that hold packages or build
/// output are not entered.
fn at_any_depth(glob: &str) -> impl Iterator<Item = std::path::PathBuf> + use<> {
    const MOST_FOLDERS: usize = 5000;
    let flat = |glob: &str| glob::glob(&glob.replace("**", "*")).into_iter().flatten().flatten();
    let mut globs = vec![glob.to_owned()];
    if let Some((start, rest)) = glob.split_once("/**/") {
        let is_entered = |it: &walkdir::DirEntry| {
            let name = it.file_name().to_string_lossy();
            it.depth() == 0
                || it.file_type().is_dir() && !name.starts_with('.') && !among(&name, "node_modules target")
        };
        let folders =
            flat(start).flat_map(|top| walkdir::WalkDir::new(top).into_iter().filter_entry(is_entered));
        let below =
            |it: walkdir::DirEntry| format!("{}/{rest}", Pattern::escape(&it.path().to_string_lossy()));
        globs = folders.flatten().take(MOST_FOLDERS).map(below).collect();
    }
    globs.into_iter().flat_map(move |glob| flat(&glob))
}

/// A pattern's text, and its glob if it is one.
fn resolved(pattern: &str) -> (String, Option<String>) {
    let (mut literal, mut glob, mut is_glob) = (String::new(), String::new(), false);
    let mut letters = pattern.chars();
    while let Some(letter) = letters.next() {
        let escaped = if letter == '\\' { letters.next() } else { None };
        if escaped != Some('\n') {
            is_glob |= matches!(letter, '*' | '?' | '[');
            literal.push(escaped.unwrap_or(letter));
            glob += &escaped.map_or(letter.to_string(), |it| Pattern::escape(&it.to_string()));
        }
    }
    (literal, is_glob.then_some(glob))
}

fn quoted(text: &str) -> String {
    if text.is_empty() { NOTHING.to_owned() } else { escaped(text, "\\*?[{,}") }
}

fn escaped(text: &str, signs: &str) -> String {
    let special = |letter: char| signs.contains(letter);
    text.chars().flat_map(|letter| special(letter).then_some('\\').into_iter().chain([letter])).collect()
}

/// Removes the backslashes that escape something inside double quotes, or inside a here-document.
fn unescaped(text: &str, in_quotes: bool) -> String {
    let (mut plain, mut letters) = (String::new(), text.chars().peekable());
    while let Some(letter) = letters.next() {
        let escaped =
            letters.next_if(|next| letter == '\\' && ("$`\\\n".contains(*next) || in_quotes && *next == '"'));
        plain.extend(Some(escaped.unwrap_or(letter)).filter(|_| escaped != Some('\n')));
    }
    plain
}

/// Expands braces, so that `a{b,c}` gives `ab` and `ac`.
fn without_braces(pattern: &str) -> Vec<String> {
    let (mut words, mut rest) = (vec![String::new()], pattern);
    let find = |text: &str, sign: char| {
        text.match_indices(sign).map(|(at, _)| at).find(|at| !text[..*at].ends_with('\\'))
    };
    while let Some((open, close)) =
        find(rest, '{').and_then(|open| Some((open, open + find(&rest[open..], '}')?)))
    {
        let choices: Vec<String> = match find(&rest[open..close], ',') {
            Some(_) => {
                rest[open + 1..close].split(',').map(|choice| format!("{}{choice}", &rest[..open])).collect()
            }
            None => vec![rest[..=close].to_owned()],
        };
        (words, rest) = (joined(&words, &choices), &rest[close + 1..]);
    }
    joined(&words, &[rest.to_owned()])
}
