//! The glossary and the bounded contexts, from lists, tables or headings in DOMAIN.md and DOMAIN-MODEL.md.

use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::domain_drift::{Context, Domain};
use super::{Folder, is_blank};
use crate::workflow::markdown::{self, Role};

const CONTEXTS: &str = "Bounded Contexts";
const LANGUAGE: &str = "Ubiquitous Language";
/// A name in any of these sections is part of the language.
const VOCABULARY: [&str; 6] =
    [LANGUAGE, "Glossary", "Entities", "Value Objects", "Aggregates", "Domain Events"];

fn is_titled(heading: &str, title: &str) -> bool {
    heading.to_lowercase().contains(title.to_lowercase().trim_end_matches('s'))
}

/// What each entry of these sections defines, with the entry's whole line.
fn entries<'t>(text: &'t str, titles: &[&str]) -> Vec<(&'t str, &'t str)> {
    static ENTRY: LazyLock<Regex> = crate::pattern!(
        r"(?x)^\s* (?: (?:[-*+]|\d+[.)]|\#+)\s+(?:\d+\.\s+)? | \| )? \s*
          (?: \*\*(.+?)\*\* | ([^|:—–]+?) \s* (?: [|:—–] | \s-\s | $ ) )"
    );
    let (raw, lines): (Vec<&str>, _) = (text.lines().collect(), markdown::lines(text));
    let sections = markdown::sections(&lines, |heading| titles.iter().any(|title| is_titled(heading, title)));
    let entry = |line: &markdown::Line| {
        let source = *raw.get(line.number - 1)?;
        let is_table_head = raw.get(line.number).is_some_and(|next| {
            next.contains('|') && next.contains("--") && !next.contains(char::is_alphanumeric)
        });
        let name = ENTRY.captures(source)?.iter().skip(1).flatten().next()?.as_str();
        let is_sentence = name.split('(').next()?.split_whitespace().count() > 5;
        let is_hint = name.starts_with('[') || is_blank(name);
        (line.role != Role::Code && !is_table_head && !is_sentence && !is_hint).then_some((name, source))
    };
    sections.into_iter().flat_map(|(_, lines)| lines).filter_map(entry).collect()
}

fn context((name, line): (&str, &str)) -> Context {
    static PATH: LazyLock<Regex> = crate::pattern!(r"`(?:\./)?([^`\s*]+?)[/*]*`");
    let name = name.split('(').next().unwrap_or(name).trim_matches([' ', '`', ':']);
    let name = name.strip_suffix(" Context").or(name.strip_suffix(" context")).unwrap_or(name);
    Context { name: name.to_owned(), folders: PATH.captures_iter(line).map(|it| it[1].into()).collect() }
}

impl Folder {
    /// Lists the domain documents that exist. The last is the one to name in messages.
    pub(super) fn domain_files(&self) -> Vec<PathBuf> {
        let files = [self.top("DOMAIN-MODEL.md"), self.top("DOMAIN.md")];
        files.into_iter().filter(|it| self.has(it)).collect()
    }

    fn domain_text(&self) -> Result<String> {
        self.domain_files().iter().map(|path| Ok(self.read(path)?.unwrap_or_default() + "\n\n")).collect()
    }

    pub(super) fn missing_domain_sections(&self) -> Result<Vec<&'static str>> {
        let lines = markdown::lines(&self.domain_text()?);
        let is_missing =
            |title: &&str| markdown::sections(&lines, |heading| is_titled(heading, title)).is_empty();
        Ok([CONTEXTS, LANGUAGE].into_iter().filter(is_missing).collect())
    }

    pub(crate) fn domain(&self) -> Result<Option<Domain>> {
        let Some(file) = self.domain_files().pop() else { return Ok(None) };
        let text = self.domain_text()?;
        // "Stock keeping unit (SKU)" and "Basket / Cart" give two terms each.
        let terms =
            entries(&text, &VOCABULARY).into_iter().flat_map(|(name, _)| name.split(['/', ',', '(', ')']));
        Ok(Some(Domain {
            file,
            terms: terms.filter(|term| !term.trim().is_empty()).map(str::to_owned).collect(),
            contexts: entries(&text, &[CONTEXTS]).into_iter().map(context).collect(),
        }))
    }
}
