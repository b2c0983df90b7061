//! What a Ruby test file or helper defines.

use heck::ToUpperCamelCase;

use super::{arguments, body, finder};
use crate::lang::outline::Outline;
use crate::lang::{Node, Source, among, parts};

/// The methods that a runner calls by itself.
const HOOKS: &str = "setup teardown before_setup after_setup before_teardown after_teardown cleanup startup shutdown \
    run initialize runnable_methods method_missing";

pub(super) fn outline(source: &Source, outline: &mut Outline<'_>) {
    let mut blocks = vec![(source.root(), source.whole())];
    while let Some((block, scope)) = blocks.pop() {
        for statement in parts(block) {
            let range = statement.byte_range();
            if outline.tests.contains(&range) {
                continue;
            } else if let Some(members) = body(statement).filter(|_| outline.holds_test(&range)) {
                outline.code(None, range.start..members.start_byte(), &range);
                if let Some(name) = name_of(source, statement) {
                    // A class that inherits these tests depends on all of it.
                    outline.code(Some(&name), range.clone(), &(range.end..scope.end.max(range.end)));
                }
                blocks.push((members, range));
            } else if let Some(module) = source.language.imports(source, statement).pop() {
                // A library matters to the tests that name its class, and a helper to all.
                let class = module.rsplit('/').next().unwrap_or_default().to_upper_camel_case();
                let is_helper = ["helper", "support", "shared"].iter().any(|word| module.contains(word));
                outline.import(Some(&*class).filter(|_| !is_helper), &module, "*", &scope);
            } else if finder::is_group(source, statement) {
                outline.code(None, range.clone(), &range);
            } else {
                // A heredoc's text follows the statement that starts it.
                let texts = std::iter::successors(statement.next_sibling(), Node::next_sibling);
                let end = texts
                    .take_while(|it| it.kind() == "heredoc_string")
                    .last()
                    .map_or(range.end, |it| it.end_byte());
                outline.code(name_of(source, statement).as_deref(), range.start..end, &scope);
            }
        }
    }
}

/// The name by which tests ask for what a statement defines; `None` if it acts unasked.
fn name_of(source: &Source, statement: Node<'_>) -> Option<String> {
    let name = source.field(statement, "name").into_owned();
    match statement.own_kind() {
        "method" | "singleton_method" => Some(name).filter(|it| !among(it, HOOKS)),
        // One that is opened again may be the runner's own, or one that any test may use.
        "class" | "module" => Some(name).filter(|it| {
            !it.contains("::") && !among(it, "Minitest MiniTest Test RSpec ActiveSupport Object Kernel")
        }),
        "assignment" => {
            let left = statement
                .child_by_field_name("left")
                .filter(|it| among(it.own_kind(), "constant identifier"));
            left.map(|it| source.text(it).into_owned())
        }
        "call" if name == "let" => {
            arguments(statement).first().map(|it| source.unquoted(*it).trim_start_matches(':').to_owned())
        }
        _ => None,
    }
}
