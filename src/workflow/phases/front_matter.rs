//! The YAML at the top of a plan or of STATE.md.

use std::path::Path;

use anyhow::{Result, anyhow};
use yaml_rust2::Event;
use yaml_rust2::parser::Parser;
use yaml_rust2::scanner::TScalarStyle;

use super::is_blank;

/// The keys of a record whose values are for a program to search for.
const PATTERNS: [&str; 4] = ["pattern", "contains", "min_lines", "exports"];

/// Parts a text into its front matter and its body. Blank lines keep the body's lines at their numbers.
pub(super) fn split(text: &str) -> (&str, String) {
    let is_rule = |line: &str| line.trim_end() == "---";
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let end = lines.iter().skip(1).position(|line| is_rule(line)).filter(|_| is_rule(lines[0]));
    let (front, body) = lines.split_at(end.map_or(0, |at| at + 2));
    (&text[..front.iter().map(|line| line.len()).sum()], "\n".repeat(front.len()) + &body.concat())
}

/// The texts under a key, however they are nested. Only that key's lines are parsed, so a slip elsewhere costs nothing.
pub(super) fn list(text: &str, key: &str, path: &Path) -> Result<Vec<String>> {
    let is_key = |line: &&str| {
        let name = line.split_once(':').map(|(name, _)| name.trim().trim_matches(['"', '\'']));
        name.is_some_and(|name| name.replace(['-', ' '], "_").eq_ignore_ascii_case(&key.replace(' ', "_")))
    };
    let indent = |line: &str| line.len() - line.trim_start().len();
    let keys = text.lines().enumerate().filter(|(_, line)| is_key(line));
    let Some((at, first)) = keys.min_by_key(|(_, line)| indent(line)) else { return Ok(Vec::new()) };
    let is_below = |line: &&str| {
        let start = line.trim_start();
        start.is_empty()
            || indent(line) > indent(first)
            || ["- ", "]", "}", "#"].iter().any(|it| start.starts_with(it))
    };
    // A parser refuses a closing bracket in the key's own column, and a tab that indents.
    let indented = |line: &str| format!("\n {}", line.replace('\t', "    "));
    let block =
        first.to_owned() + &String::from_iter(text.lines().skip(at + 1).take_while(is_below).map(indented));
    let texts = texts(&block).map_err(|error| {
        let (path, line) = (path.display(), at + error.marker().line());
        anyhow!("{path}:{line}: {key} is not valid YAML ({}); put the text in single quotes", error.info())
    })?;
    Ok(texts.into_iter().filter(|text| !is_blank(text)).collect())
}

/// Reads the parser's events, since loading a document would make the number 1 of plan `01`.
fn texts(yaml: &str) -> Result<Vec<String>, yaml_rust2::ScanError> {
    let mut parser = Parser::new_from_str(yaml);
    // Each open collection has whether it is a list, and the texts of each of its children.
    let mut open: Vec<(bool, Vec<Vec<String>>)> = Vec::new();
    loop {
        let texts = match parser.next_token()?.0 {
            event @ (Event::SequenceStart(..) | Event::MappingStart(..)) => {
                open.push((matches!(event, Event::SequenceStart(..)), Vec::new()));
                continue;
            }
            Event::Scalar(text, TScalarStyle::Plain, ..) if ["", "~", "null"].contains(&&*text) => Vec::new(),
            Event::Scalar(text, ..) => vec![text.trim().to_owned()],
            Event::Alias(_) => Vec::new(),
            Event::SequenceEnd | Event::MappingEnd => {
                let (is_list, children) = open.pop().unwrap_or_default();
                match (is_list, open.last().is_some_and(|(is_list, _)| *is_list)) {
                    (true, false) => children.concat(),
                    // A hint that lacks its quotes reads as a list in the list.
                    (true, true) => Vec::new(),
                    (false, false) => children.into_iter().skip(1).step_by(2).flatten().collect(),
                    (false, true) => vec![record(&children)],
                }
            }
            Event::StreamEnd => Vec::new(),
            _ => continue,
        };
        match open.last_mut() {
            Some((_, children)) => children.push(texts),
            None => return Ok(texts),
        }
    }
}

/// Makes one text of a mapping in a list, whose keys and values alternate.
fn record(children: &[Vec<String>]) -> String {
    let texts: Vec<String> = children.iter().map(|texts| texts.join(", ")).collect();
    match &texts[..] {
        // A sentence with a colon reads as a mapping.
        [key, value] if key.contains(|it: char| !it.is_ascii_lowercase() && it != '_') => {
            format!("{key}: {value}")
        }
        _ => {
            let pairs =
                texts.chunks_exact(2).filter(|pair| !PATTERNS.contains(&&*pair[0]) && !pair[1].is_empty());
            Vec::from_iter(pairs.map(|pair| &*pair[1])).join(" — ")
        }
    }
}
