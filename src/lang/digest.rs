//! A hash of what code does: its shape and tokens, without layout, comments or types.

use std::ops::Range;

use sha2::{Digest, Sha256};

use super::{Node, Ranges, Role, Source, children_in, covers};

enum Step<'t> {
    Enter { node: Node<'t>, parent: Node<'t> },
    Leave,
}

impl Source {
    /// A digest that changes with what the production code does, and with nothing else.
    pub(crate) fn production_digest(&self) -> String {
        self.digest(&self.whole(), &self.inline_test_code())
    }

    /// Like [`Self::production_digest`], for the code that can run on this operating system.
    pub(crate) fn native_digest(&self) -> String {
        let mut left_out = self.language.other_platforms(self);
        left_out.extend(self.inline_test_code());
        self.digest(&self.whole(), &left_out)
    }

    /// A digest that changes with the helpers, imports and tables around the tests.
    pub(crate) fn support_digest(&self, is_test_file: bool) -> String {
        let tests = self.test_ranges();
        let code = if is_test_file { vec![self.whole()] } else { self.inline_test_code() };
        code.iter().map(|range| self.digest_outside(range, &tests)).collect()
    }

    /// The digest of the nodes inside `range`, but not inside `left_out`. Empty if there are none.
    pub(crate) fn digest(&self, range: &Range<usize>, left_out: &[Range<usize>]) -> String {
        self.digest_outside(range, &Ranges::new(left_out.iter().cloned()))
    }

    pub(super) fn digest_outside(&self, range: &Range<usize>, left_out: &Ranges) -> String {
        self.digest_below(self.root(), range, left_out)
    }

    /// Takes only nodes inside `top`, and so no block that has the same range as its only statement.
    pub(super) fn digest_below(&self, top: Node<'_>, range: &Range<usize>, left_out: &Ranges) -> String {
        self.digest_by(top, range, left_out, &|node, parent| self.language.role(self, node, parent))
    }

    pub(super) fn digest_by(
        &self,
        top: Node<'_>,
        range: &Range<usize>,
        left_out: &Ranges,
        role_of: &dyn Fn(Node<'_>, Node<'_>) -> Role,
    ) -> String {
        let mut hasher = Sha256::new();
        let mut empty = true;
        let mut put = |tag: u8, bytes: &[u8]| {
            empty = false;
            hasher.update([tag]);
            hasher.update((bytes.len() as u64).to_le_bytes());
            hasher.update(bytes);
        };
        let mut pending = Vec::new();
        push_children(&mut pending, top, range);
        while let Some(step) = pending.pop() {
            let Step::Enter { node, parent } = step else {
                put(b')', b"");
                continue;
            };
            let span = node.byte_range();
            if left_out.cover(&span) {
                continue;
            }
            if !covers(range, &span) {
                push_children(&mut pending, node, range);
                continue;
            }
            // Nothing is known about text that did not parse, so all of it counts.
            let role =
                if node.is_error() { Role::Text(self.literal(span.clone())) } else { role_of(node, parent) };
            match role {
                Role::Ignored => {}
                Role::Wrapper => push_children(&mut pending, node, range),
                Role::Text(text) => put(b'"', text.as_bytes()),
                Role::Code if node.child_count() == 0 => put(b't', &self.bytes[span]),
                Role::Code => {
                    put(b'(', node.kind().as_bytes());
                    pending.push(Step::Leave);
                    push_children(&mut pending, node, range);
                }
            }
        }
        if empty { String::new() } else { hex::encode(hasher.finalize()) }
    }
}

fn push_children<'t>(pending: &mut Vec<Step<'t>>, parent: Node<'t>, range: &Range<usize>) {
    let nodes = children_in(parent, range).into_iter().rev();
    pending.extend(nodes.map(|node| Step::Enter { node, parent }));
}
