//! What a production file offers to others and takes from them: its public types and its imports.

use tree_sitter::Node;

use super::{Language, Source, ancestors, parts};

pub(crate) struct Named {
    pub(crate) name: String,
    pub(crate) line: usize,
}

impl Source {
    pub(crate) fn public_types(&self) -> Vec<Named> {
        self.in_production(|node| {
            Vec::from_iter(self.is_public_type(node).then(|| self.field(node, "name").into_owned()))
        })
    }

    /// As the language spells them, with the imported name joined on where it may be a module.
    pub(crate) fn imports(&self) -> Vec<Named> {
        self.in_production(|node| self.imported_by(node))
    }

    fn in_production(&self, names: impl Fn(Node<'_>) -> Vec<String>) -> Vec<Named> {
        let mut found = Vec::new();
        for node in self.nodes_in(&self.whole(), &self.inline_test_code()) {
            let line = node.start_position().row + 1;
            found
                .extend(names(node).into_iter().filter(|it| !it.is_empty()).map(|name| Named { name, line }));
        }
        found
    }

    fn is_public_type(&self, node: Node<'_>) -> bool {
        let has = |kind: &str, word: &str| {
            parts(node).into_iter().any(|part| part.kind() == kind && self.text(part).contains(word))
        };
        let is_local = || ancestors(node).any(|outer| outer.kind() == "block");
        match (self.kind, node.kind()) {
            (Language::Rust, "struct_item" | "enum_item" | "trait_item") => has("visibility_modifier", "pub"),
            (Language::Python, "class_definition") => {
                !self.field(node, "name").starts_with('_') && !is_local()
            }
            (Language::Go, "type_spec") => {
                self.field(node, "name").starts_with(char::is_uppercase) && !is_local()
            }
            (
                Language::Java,
                "class_declaration" | "interface_declaration" | "enum_declaration" | "record_declaration",
            ) => has("modifiers", "public"),
            (
                Language::JavaScript,
                "class_declaration"
                | "abstract_class_declaration"
                | "interface_declaration"
                | "enum_declaration"
                | "type_alias_declaration",
            ) => {
                let holder = node.parent().map_or("", |parent| parent.kind());
                // A class at the top may be exported further down.
                holder == "export_statement" || holder == "program" && node.kind() == "class_declaration"
            }
            _ => false,
        }
    }

    pub(super) fn imported_by(&self, node: Node<'_>) -> Vec<String> {
        let unquoted = |text: &str| vec![text.trim_matches(['"', '\'', '`']).to_owned()];
        match (self.kind, node.kind()) {
            (Language::Go, "import_spec") => unquoted(&self.field(node, "path")),
            (Language::JavaScript, "import_statement" | "export_statement") => {
                unquoted(&self.field(node, "source"))
            }
            (Language::JavaScript, "call_expression")
                if ["require", "import"].contains(&&*self.field(node, "function")) =>
            {
                let arguments = node.child_by_field_name("arguments").map(parts).unwrap_or_default();
                let literal = arguments.first().filter(|first| first.kind() == "string");
                literal.map(|literal| unquoted(&self.text(*literal))).unwrap_or_default()
            }
            (Language::Java, "import_declaration") => {
                parts(node).into_iter().take(1).map(|name| self.text(name).into_owned()).collect()
            }
            (Language::Python, "import_statement" | "import_from_statement") => {
                let from = self.field(node, "module_name");
                let dot = if from.is_empty() || from.ends_with('.') { "" } else { "." };
                let names: Vec<String> = node
                    .children_by_field_name("name", &mut node.walk())
                    .map(|item| {
                        format!("{from}{dot}{}", self.text(item.child_by_field_name("name").unwrap_or(item)))
                    })
                    .collect();
                if names.is_empty() { vec![from.into_owned()] } else { names }
            }
            (Language::Rust, "use_declaration") => node
                .child_by_field_name("argument")
                .into_iter()
                .flat_map(|tree| self.use_paths(tree))
                .collect(),
            _ => Vec::new(),
        }
    }

    fn use_paths(&self, tree: Node<'_>) -> Vec<String> {
        let is_list = |node: &Node<'_>| node.kind().ends_with("use_list");
        let items = super::descendants(tree).into_iter().filter(|node| {
            *node == tree || node.is_named() && node.parent().is_some_and(|it| it.kind() == "use_list")
        });
        let whole = |item: Node<'_>| {
            let own = if item.kind() == "use_as_clause" { self.field(item, "path") } else { self.text(item) };
            let lists = ancestors(item).filter(|outer| outer.kind() == "scoped_use_list");
            lists.fold(own.into_owned(), |path, list| format!("{}::{path}", self.field(list, "path")))
        };
        items.filter(|item| !is_list(item) && !item.is_extra()).map(whole).collect()
    }
}
