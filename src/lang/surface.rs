//! What a production file offers to others and takes from them: its public types and its imports.

use super::{Node, Source, ancestors, line_of, parts};

pub(crate) struct Named {
    pub(crate) name: String,
    pub(crate) line: usize,
}

impl Source {
    pub(crate) fn public_types(&self) -> Vec<Named> {
        let name = |node: Node<'_>| self.field(node, "name").into_owned();
        self.in_production(|node| {
            Vec::from_iter(self.language.is_public_type(self, node).then(|| name(node)))
        })
    }

    /// The imported modules as the language spells them, with the imported name joined on where it may be a module.
    pub(crate) fn imports(&self) -> Vec<Named> {
        self.in_production(|node| self.language.imports(self, node))
    }

    fn in_production(&self, names: impl Fn(Node<'_>) -> Vec<String>) -> Vec<Named> {
        let mut found = Vec::new();
        for node in self.nodes_in(&self.whole(), &self.inline_test_code()) {
            let named = names(node).into_iter().filter(|it| !it.is_empty());
            found.extend(named.map(|name| Named { name, line: line_of(node) }));
        }
        found
    }

    /// Whether `node` has a child of this kind with `word` in it.
    pub(super) fn has_modifier(&self, node: Node<'_>, kind: &str, word: &str) -> bool {
        parts(node).into_iter().any(|part| part.kind() == kind && self.text(part).contains(word))
    }
}

pub(super) fn is_in_block(node: Node<'_>) -> bool {
    ancestors(node).any(|outer| outer.kind() == "block")
}
