//! Statements that only list names: imports and exports.

use std::ops::Range;

use tree_sitter::Node;

use super::{Source, descendants, parts};

impl Source {
    /// The module that a statement is about, and the entries of its list if it has one.
    pub(super) fn listing(&self, node: Node<'_>) -> Option<(String, Vec<Range<usize>>)> {
        let child = |name| node.child_by_field_name(name);
        let list_in = |kinds: &[&str]| {
            let list = descendants(node).into_iter().find(|it| kinds.contains(&it.kind()));
            list.map(parts).unwrap_or_default()
        };
        let (module, entries) = match node.kind() {
            "import_from_statement" | "future_import_statement" => {
                (child("module_name"), node.children_by_field_name("name", &mut node.walk()).collect())
            }
            "import_statement" => (child("source").or(child("name")), list_in(&["named_imports"])),
            "export_statement" if child("value").is_none() => (child("source"), list_in(&["export_clause"])),
            "import_declaration" => (None, list_in(&["import_spec_list"])),
            "use_declaration" => (child("argument")?.child_by_field_name("path"), list_in(&["use_list"])),
            "mod_item" | "extern_crate_declaration" if child("body").is_none() => (child("name"), Vec::new()),
            "variable_declarator" if self.field(node, "value").starts_with("require(") => {
                (child("value"), list_in(&["object_pattern"]))
            }
            "assignment" if self.field(node, "left") == "__all__" => {
                (child("left"), list_in(&["list", "tuple"]))
            }
            "assignment_expression" if self.field(node, "left") == "module.exports" => {
                let entries = parts(child("right").filter(|it| it.kind() == "object")?);
                let are_names = entries.iter().all(|it| it.kind() == "shorthand_property_identifier");
                (child("left"), are_names.then_some(entries)?)
            }
            _ => return None,
        };
        let module = module.map(|it| self.text(it).into_owned()).unwrap_or_default();
        Some((module, entries.iter().map(Node::byte_range).collect()))
    }
}
