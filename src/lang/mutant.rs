//! A file with one mutation, and edits that change its text but not what it does.

use std::collections::BTreeSet;
use std::path::Path;

use bstr::ByteSlice;

use super::{Edit, Mutation, Source, children, splice};

pub(crate) struct Mutant<'s> {
    pub(crate) source: &'s Source,
    pub(crate) mutation: Mutation,
}

impl<'s> Mutant<'s> {
    pub(crate) fn path(&self) -> &'s Path {
        &self.source.path
    }

    pub(crate) fn edit(&self) -> Edit {
        (self.mutation.range.clone(), self.mutation.to.clone().into_bytes())
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let (one, its) = (&self.mutation.range, &other.mutation.range);
        self.path() == other.path() && one.start < its.end && its.start < one.end
    }

    /// The whole file, mutated.
    pub(crate) fn bytes(&self) -> Vec<u8> {
        splice(self.source.bytes(), vec![self.edit()])
    }
}

impl Source {
    /// Widens the gaps between the tokens on these lines. Only a test that reads the text can tell.
    pub(crate) fn wider_gaps(&self, lines: &BTreeSet<usize>) -> Vec<Edit> {
        self.briefly(|source| {
            let (mut edits, mut pending) = (Vec::new(), vec![source.root()]);
            while let Some(node) = pending.pop() {
                let (end, last) = (node.end_byte(), node.end_position().row + 1);
                let is_text = ["string", "comment", "jsx", "regex", "template", "token_tree", "char", "rune"]
                    .iter()
                    .any(|word| node.kind().contains(word));
                if lines.range(node.start_position().row + 1..=last).next().is_none() {
                    continue;
                } else if node.child_count() > 0 && !is_text {
                    pending.extend(children(node));
                } else if lines.contains(&last)
                    && !node.is_extra()
                    && node.start_byte() < end
                    && (node.kind() == "(" || source.bytes.get(end) == Some(&b' '))
                {
                    edits.push((end..end, b" ".to_vec()));
                }
            }
            edits
        })
    }

    /// The whole text as comments, to go after other code.
    pub(crate) fn as_comments(&self) -> Vec<u8> {
        let start = format!("\n{} ", self.language.facts().last_comment.trim_start());
        let lines = self.bytes.lines().flat_map(|line| [start.as_bytes(), line]);
        Vec::from_iter(lines.chain([&b"\n"[..]])).concat()
    }

    /// The file with a comment at its end, laid out as formatters want it.
    pub(crate) fn with_a_comment(&self) -> Vec<u8> {
        [self.bytes(), self.language.facts().last_comment.as_bytes(), b" Nothing has changed.\n"].concat()
    }
}
