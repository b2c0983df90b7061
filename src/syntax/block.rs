//! A file as nested runs of whole lines: its declarations, their members, and its tests.

use std::collections::HashMap;
use std::ops::Range;

use tree_sitter::Node;

use super::item::is_function;
use super::{Source, children, covers, descendants};

#[derive(Clone, Debug)]
pub(crate) struct Block {
    /// Finds it again in another version. It starts with the key of the block around it.
    pub(crate) key: String,
    /// Counted from 0, with the comments and attributes above it.
    pub(crate) lines: Range<usize>,
}

impl Source {
    /// Outer blocks come before those inside them.
    pub(crate) fn blocks(&self) -> Vec<Block> {
        let tests = self.tests();
        let mut seen: HashMap<String, usize> = HashMap::new();
        let (mut blocks, mut pending) = (Vec::new(), vec![(self.root(), String::new())]);
        while let Some((container, outer)) = pending.pop() {
            let mut lead: Option<Range<usize>> = None;
            for node in children(container).into_iter().filter(Node::is_named) {
                let own = rows(node);
                let start =
                    lead.take().filter(|lead| lead.end >= own.start).map_or(own.start, |lead| lead.start);
                if !self.margin(node.start_byte()).trim_ascii().is_empty() && start == own.start {
                    continue;
                } else if node.is_extra() || node.kind() == "attribute_item" {
                    lead = Some(start..own.end);
                    continue;
                }
                let inner = declared(node);
                let test = tests.iter().find(|test| {
                    test.range.end == node.end_byte() && test.line > start && test.line <= own.end
                });
                let name = match (test, self.own_name(inner)) {
                    (Some(test), name) if name.is_empty() => test.names.join(" "),
                    (_, name) if name.is_empty() || inner.kind().contains("import") => {
                        self.text(node).lines().next().unwrap_or_default().to_owned()
                    }
                    (_, name) => name,
                };
                let count = seen.entry(format!("{outer}\n{name}")).or_default();
                *count += 1;
                let key = format!("{outer}\n{name} {count}");
                let holds_test =
                    |it: &Node<'_>| tests.iter().any(|test| covers(&it.byte_range(), &test.range));
                let members = match inner.child_by_field_name("body") {
                    Some(body) => Some(body).filter(|_| !is_function(inner)),
                    None if test.is_none() && holds_test(&node) => descendants(node)
                        .into_iter()
                        .find(|it| it.kind() == "statement_block" && holds_test(it)),
                    None => None,
                };
                pending.extend(members.map(|members| (members, key.clone())));
                blocks.push(Block { key, lines: start..own.end });
            }
        }
        blocks
    }
}

fn rows(node: Node<'_>) -> Range<usize> {
    let end = node.end_position();
    node.start_position().row..end.row + usize::from(end.column > 0)
}

/// What a statement declares, inside its `export`, its decorators or its `const`.
fn declared(statement: Node<'_>) -> Node<'_> {
    let inner =
        ["declaration", "definition", "declarator"].iter().find_map(|it| statement.child_by_field_name(it));
    let inner = inner.unwrap_or(statement);
    let wraps = ["lexical", "variable", "type", "const", "var"]
        .iter()
        .any(|it| inner.kind() == format!("{it}_declaration"));
    let is_single = inner.named_child_count() == 1 && (wraps || inner.kind() == "expression_statement");
    inner.named_child(0).filter(|_| is_single).unwrap_or(inner)
}
