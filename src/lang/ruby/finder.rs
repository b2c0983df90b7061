//! Finding tests: methods called `test_…`, and the blocks of `it` and `test`.

use super::arguments;
use crate::lang::{ANY_TEXT, Node, Source, Test, among, parts};

const GROUPS: &str =
    "describe context feature example_group sub_test_case xdescribe xcontext fdescribe fcontext";
const TESTS: &str =
    "it specify example scenario test should its xit xspecify xexample xscenario fit fspecify fexample";
/// Their tests run wherever they are included, so they are helpers.
const SHARED: &str = "shared_examples shared_examples_for shared_context";

/// Whether `node` is a call that makes a group of tests.
pub(super) fn is_group(source: &Source, node: Node<'_>) -> bool {
    is_call_of(source, node, GROUPS)
}

fn is_call_of(source: &Source, node: Node<'_>, names: &str) -> bool {
    node.child_by_field_name("block").is_some()
        && among(&source.field(node, "name"), names)
        && ["", "RSpec", "::RSpec"].contains(&&*source.field(node, "object"))
}

pub(super) fn tests(source: &Source) -> Vec<Test> {
    let (mut tests, mut pending) = (Vec::new(), vec![(source.root(), Vec::new())]);
    while let Some((node, mut names)) = pending.pop() {
        let name = source.field(node, "name");
        let own = match node.own_kind() {
            "method" if name.starts_with("test_") && !names.is_empty() => Some(name.into_owned()),
            "method" | "singleton_method" => continue,
            "call" if is_call_of(source, node, SHARED) => continue,
            "call" if is_call_of(source, node, TESTS) && !names.is_empty() => Some(title(source, node)),
            "call" if is_group(source, node) => {
                names.push(title(source, node));
                None
            }
            // A module around a class or a group is only a namespace.
            "class" | "module" if node.own_kind() == "class" || has_test_methods(source, node) => {
                names.push(name.into_owned());
                None
            }
            _ => None,
        };
        match own {
            Some(own) => tests.push(Test::new([names, vec![own]].concat(), node.byte_range(), node)),
            None => pending.extend(parts(node).into_iter().rev().map(|part| (part, names.clone()))),
        }
    }
    tests
}

fn has_test_methods(source: &Source, module: Node<'_>) -> bool {
    let mut members = super::body(module).map(parts).unwrap_or_default().into_iter();
    members.any(|it| it.own_kind() == "method" && source.field(it, "name").starts_with("test_"))
}

/// A test with no title, as in `it { is_expected.to be_empty }`, is known by its code.
fn title(source: &Source, call: Node<'_>) -> String {
    let words = |(at, argument): (usize, Node<'_>)| match argument.own_kind() {
        "string" => {
            Some(String::from_iter(parts(argument).into_iter().map(|piece| match piece.own_kind() {
                "interpolation" => ANY_TEXT.to_string(),
                _ => source.text(piece).into_owned(),
            })))
        }
        _ if at > 0 || argument.own_kind() == "pair" => None,
        "constant" | "scope_resolution" | "simple_symbol" => {
            Some(source.text(argument).trim_start_matches(':').to_owned())
        }
        _ => Some(ANY_TEXT.to_string()),
    };
    let title = Vec::from_iter(arguments(call).into_iter().enumerate().filter_map(words)).join(" ");
    match super::body(call).filter(|_| title.is_empty() && !is_group(source, call)) {
        Some(code) => Vec::from_iter(source.text(code).split_whitespace()).join(" "),
        None => title,
    }
}
