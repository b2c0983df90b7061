//! What test code defines and imports, and which of it a test depends on.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{Node, Ranges, Source, children_in, covers};

pub(crate) struct Definition {
    /// `None` for code that acts on every test in its scope without being named, such as a hook.
    pub(crate) name: Option<String>,
    /// The part of its file that sees it.
    pub(crate) scope: Range<usize>,
    pub(crate) range: Range<usize>,
    pub(crate) digest: String,
    /// For an import: where from, as the source spells it.
    pub(crate) module: Option<String>,
    pub(crate) mentions: Mentions,
    /// Its body is a placeholder.
    pub(crate) is_stub: bool,
}

#[derive(Default)]
pub(crate) struct Mentions {
    pub(crate) names: BTreeSet<String>,
    pub(crate) strings: BTreeSet<String>,
}

/// The names that a file has from outside its test code.
#[derive(Default)]
pub(super) struct Bound {
    /// A glob import may bring in any name.
    pub(super) by_glob: bool,
    pub(super) names: HashSet<String>,
}

/// Collects the definitions of one file.
pub(crate) struct Outline<'s> {
    source: &'s Source,
    pub(super) tests: Ranges,
    pub(super) found: Vec<Definition>,
}

impl Outline<'_> {
    pub(super) fn holds_test(&self, range: &Range<usize>) -> bool {
        self.tests.starting_in(range).any(|test| covers(range, test))
    }

    pub(super) fn code(&mut self, name: Option<&str>, range: Range<usize>, scope: &Range<usize>) {
        static PLACEHOLDER: LazyLock<Regex> = crate::pattern!(
            r#"(?xi)(:\s*(""".*"""\s*)?(pass|\.\.\.|raise\s+NotImplementedError.*)
                | \{\s*((todo|unimplemented)!\(.*\) | (panic|throw\s+new\s+\w+)\(.(todo|not\ implemented|unimplemented).*\));?\s*\};?)\s*$"#
        );
        let text = self.source.text_at(&range);
        let digest = self.source.digest_outside(&range, &self.tests);
        if !digest.is_empty() {
            self.found.push(Definition {
                is_stub: name.is_some() && text.lines().count() <= 4 && PLACEHOLDER.is_match(&text),
                name: name.map(str::to_owned),
                scope: scope.clone(),
                mentions: self.source.mentions_of(self.source.nodes_outside(&range, &self.tests)),
                range,
                digest,
                module: None,
            });
        }
    }

    /// Adds one name of an import. Each has its own digest, so its statement may gain others.
    /// `None` imports everything.
    pub(super) fn import(&mut self, name: Option<&str>, module: &str, original: &str, scope: &Range<usize>) {
        self.found.push(Definition {
            name: name.map(str::to_owned),
            scope: scope.clone(),
            range: 0..0,
            digest: format!("{original} from {module}"),
            module: Some(module.to_owned()),
            mentions: Mentions { names: [original.to_owned()].into(), strings: BTreeSet::new() },
            is_stub: false,
        });
    }
}

impl Source {
    /// What the test code defines; in a production file, that is only the inline test code.
    pub(crate) fn definitions(&self, is_test_file: bool) -> Vec<Definition> {
        let inline = if is_test_file { Vec::new() } else { self.inline_test_code() };
        if !is_test_file && inline.is_empty() {
            return Vec::new();
        }
        let mut outline = Outline { source: self, tests: self.test_ranges(), found: Vec::new() };
        self.language.outline(self, &mut outline);
        if !is_test_file {
            let inline = Ranges::new(inline);
            let is_inline =
                |it: &Definition| inline.cover(&it.scope) || !it.range.is_empty() && inline.cover(&it.range);
            outline.found.retain(is_inline);
        }
        outline.found
    }

    pub(crate) fn mentions(&self, range: &Range<usize>) -> Mentions {
        self.mentions_outside(range, &[])
    }

    pub(crate) fn mentions_outside(&self, range: &Range<usize>, left_out: &[Range<usize>]) -> Mentions {
        self.mentions_of(self.nodes_in(range, left_out))
    }

    fn mentions_of<'t>(&self, nodes: impl IntoIterator<Item = Node<'t>>) -> Mentions {
        let mut mentions = Mentions::default();
        for node in nodes {
            if node.kind().ends_with("identifier") && node.child_count() == 0 {
                mentions.names.insert(self.text(node).into_owned());
            } else if node.kind().contains("string")
                && (node.kind().ends_with("content") || node.kind().ends_with("fragment"))
            {
                mentions.strings.insert(self.text(node).into_owned());
            }
        }
        mentions
    }

    /// The nodes in `range` but not in `left_out`, in source order and without comments.
    pub(super) fn nodes_in(&self, range: &Range<usize>, left_out: &[Range<usize>]) -> Vec<Node<'_>> {
        self.nodes_outside(range, &Ranges::new(left_out.iter().cloned())).collect()
    }

    pub(super) fn nodes_outside(
        &self,
        range: &Range<usize>,
        left_out: &Ranges,
    ) -> impl Iterator<Item = Node<'_>> {
        let mut pending = vec![self.root()];
        std::iter::from_fn(move || {
            loop {
                let node = pending.pop()?;
                let span = node.byte_range();
                let is_outside = span.end <= range.start || range.end <= span.start;
                if !is_outside && !node.kind().contains("comment") && !left_out.cover(&span) {
                    pending.extend(children_in(node, range).into_iter().rev());
                    if covers(range, &span) {
                        return Some(node);
                    }
                }
            }
        })
    }
}
