//! Gherkin's feature files, in which each scenario is a test.
//!
//! No tree-sitter grammar is published for it, and its unit is the line. So JavaScript's grammar reads a stand-in of
//! the same length, in which each line is one token.

mod feature;
mod steps;

use std::borrow::Cow;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use self::feature::LineKind;
pub(crate) use self::feature::{Feature, Invalid, Scenario, Step};
pub(crate) use self::steps::{Framework, StepDefinition};
use super::check::CheckKind;
use super::outline::Outline;
use super::resolver::{Import, Targets};
use super::smell::Sighting;
use super::{Facts, Language, LanguageSupport, Node, Resolver, Role, Source, Test, among};
use crate::bom;

pub(super) struct Gherkin;

pub(crate) fn is_feature(path: impl AsRef<Path>) -> bool {
    Language::of(path.as_ref()) == Some(Language::GHERKIN)
}

impl Source {
    /// `None` unless it is a feature file that parses.
    pub(crate) fn feature(&self) -> Option<&Feature> {
        let read = || is_feature(&self.path).then(|| Feature::parse(&self.bytes).ok()).flatten();
        self.memo.feature.get_or_init(read).as_ref()
    }
}

/// The bytes of each line, without the space around it.
fn spans(bytes: &[u8]) -> Vec<Range<usize>> {
    let (mut spans, mut start) = (Vec::new(), bom::of(bytes).len());
    while start < bytes.len() {
        let end = bytes[start..].find_byteset("\r\n").map_or(bytes.len(), |at| start + at);
        let first = end - bytes[start..end].trim_ascii_start().len();
        spans.push(first..first + bytes[start..end].trim_ascii().len());
        start = end + if bytes[end..].starts_with(b"\r\n") { 2 } else { 1 };
    }
    spans
}

fn span_of(spans: &[Range<usize>], lines: &RangeInclusive<usize>) -> Option<Range<usize>> {
    Some(spans.get(lines.start().checked_sub(1)?)?.start..spans.get(lines.end().checked_sub(1)?)?.end)
}

impl LanguageSupport for Gherkin {
    fn facts(&self) -> &'static Facts {
        &Facts {
            extensions: &["feature"],
            tests_have_titles: true,
            locks_files_as_text: true,
            ..Facts::USUAL
        }
    }

    fn grammar(&self, path: &Path) -> tree_sitter::Language {
        Language::JAVASCRIPT.grammar(&path.with_extension("js"))
    }

    /// A step that checks an outcome becomes a name, prose a comment, and any other line a number.
    fn for_grammar<'b>(&self, bytes: &'b [u8]) -> Cow<'b, [u8]> {
        let kinds = Feature::parse(bytes).map(|it| it.kinds).unwrap_or_default();
        let mut shown = vec![b' '; bytes.len()];
        for at in
            bytes.find_iter("\n").chain(bytes.find_iter("\r").filter(|at| bytes.get(at + 1) != Some(&b'\n')))
        {
            shown[at] = b'\n';
        }
        for (index, span) in spans(bytes).into_iter().enumerate() {
            let letter = match kinds.get(index) {
                Some(LineKind::Outcome) => b'x',
                Some(LineKind::Prose) if span.len() > 1 => b'/',
                Some(LineKind::Prose) => b' ',
                _ => b'1',
            };
            shown[span].fill(letter);
        }
        shown.into()
    }

    fn role(&self, source: &Source, node: Node<'_>, _parent: Node<'_>) -> Role {
        let text = source.text(node);
        match node.kind() {
            "comment" => Role::Ignored,
            "number" if text.starts_with('|') => {
                Role::Text(Vec::from_iter(text.split('|').map(str::trim)).join("|"))
            }
            "number" | "identifier" => Role::Text(text.into_owned()),
            _ => Role::Wrapper,
        }
    }

    fn is_inert(&self, _statement: Node<'_>) -> bool {
        true
    }

    fn is_public_type(&self, _source: &Source, _node: Node<'_>) -> bool {
        false
    }

    fn runner_question<'l>(&self, _line: &'l str, _next_line: &str) -> Option<&'l str> {
        None
    }

    fn tests(&self, source: &Source) -> Vec<Test> {
        let spans = spans(&source.bytes);
        let test = |scenario: &Scenario| {
            let (names, range) = (vec![scenario.name.clone()], span_of(&spans, &scenario.lines)?);
            Some(Test { names, range, line: scenario.line, digest: String::new() })
        };
        source.feature().iter().flat_map(|it| &it.scenarios).filter_map(test).collect()
    }

    fn outline(&self, source: &Source, outline: &mut Outline<'_>) {
        let spans = spans(&source.bytes);
        for (lines, scope) in source.feature().iter().flat_map(|it| &it.shared) {
            if let Some((range, scope)) = span_of(&spans, lines).zip(span_of(&spans, scope)) {
                outline.code(None, range, &scope);
            }
        }
    }

    fn could_resolve(&self, _source: &Source, _name: &str) -> bool {
        false
    }

    fn check(&self, _source: &Source, node: Node<'_>, _in_test: bool) -> Option<CheckKind> {
        (node.kind() == "identifier").then_some(CheckKind::Assertion)
    }

    /// Any step may assert, whatever its keyword.
    fn passes_by_running(&self, _source: &Source, _test: &Test) -> bool {
        true
    }

    fn skip(&self, source: &Source, test: &Test) -> Option<Sighting> {
        let scenario = source.feature()?.scenarios.iter().find(|it| it.line == test.line)?;
        scenario.tags.iter().find(|(_, tag)| among(tag, "@skip @xfail @ignore")).cloned()
    }

    fn imports(&self, _source: &Source, _node: Node<'_>) -> Vec<String> {
        Vec::new()
    }

    fn module_files(&self, _stem: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    fn resolve(&self, _resolver: &Resolver, _import: &Import<'_>) -> Targets {
        Targets::default()
    }

    fn neutral_result(&self, _source: &Source, _function: Node<'_>) -> Option<String> {
        None
    }
}
