//! What Rust test code defines.

use super::modules::{Used, used_by};
use super::{blocks, inner_attributes, item_name};
use crate::lang::outline::{Bound, Outline};
use crate::lang::{Source, children};

pub(super) fn outline(source: &Source, outline: &mut Outline<'_>) {
    let file = source.whole();
    for block in blocks(source) {
        let range = block.node.byte_range();
        // A module of helpers, or an `impl`, is reached from outside by its names.
        let scope =
            if block.node.parent().is_some() && outline.holds_test(&range) { range } else { file.clone() };
        for condition in children(block.node).into_iter().filter(|node| node.kind() == "inner_attribute_item")
        {
            outline.code(None, condition.byte_range(), &scope);
        }
        for item in block.items.iter().filter(|item| !item.is_test_function()) {
            let (name, body) = (item_name(source, item.node), item.node.child_by_field_name("body"));
            match (item.node.kind(), body) {
                ("use_declaration", _) => {
                    for Used { path, alias } in used_by(source, item.node) {
                        let original = path.rsplit("::").next().unwrap_or(&path);
                        let name = if alias.is_empty() { original } else { &alias };
                        outline.import(Some(name).filter(|name| *name != "*"), &path, original, &scope);
                    }
                }
                ("mod_item", None) => outline.import(Some(&name), &name, &name, &scope),
                ("mod_item", Some(body)) => {
                    outline.code(None, item.range.start..body.start_byte(), &item.range)
                }
                ("impl_item", _) if item.node.child_by_field_name("trait").is_none() => {}
                _ if !name.is_empty() => outline.code(Some(&name), item.range.clone(), &scope),
                // A macro call here most often declares more tests.
                _ => {}
            }
        }
    }
}

pub(super) fn could_resolve(source: &Source, name: &str) -> bool {
    let prelude = "assert assert_eq assert_ne matches panic format vec Some None Ok Err Vec String drop";
    let bound = || source.memo.bound.get_or_init(|| bound(source));
    prelude.split(' ').any(|known| known == name) || bound().by_glob || bound().names.contains(name)
}

fn bound(source: &Source) -> Bound {
    let has_production = source.inline_test_code().iter().any(|code| source.text_at(code).contains("cfg"))
        && inner_attributes(source).iter().all(|attribute| !attribute.contains("test"));
    let mut bound = Bound::default();
    for block in blocks(source) {
        for item in &block.items {
            if item.node.kind() == "use_declaration" {
                // An inline module's `super` is this file, whose names we can see.
                let text = source.text(item.node);
                bound.by_glob |= text.contains('*') && !(block.in_tests && text.contains("super::*"));
            } else if has_production && !block.in_tests && !item.is_for_tests() {
                bound.names.insert(item_name(source, item.node));
            }
        }
    }
    bound
}
