//! The places where a file gives something a name that a test could reach for.
//!
//! A string, such as a key of a table, a route or an option, is no name. Callers see it, so it is behaviour.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::item::is_function;
use super::{Node, Ranges, Source, is_code, is_manifest, parts};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum NameKind {
    /// A function, a type, a constant or an export.
    Declared,
    /// A field or a keyword.
    Field,
    /// The bare key of an object, which may be a field or a piece of data.
    Key,
    /// A field or a keyword that the code only looks up, so whoever calls it has the name too.
    Read,
}

#[derive(Clone)]
pub(crate) struct Naming {
    pub(crate) kind: NameKind,
    /// The declarations around it.
    pub(crate) scope: String,
    pub(crate) name: String,
    /// The bytes of what is named.
    pub(crate) range: Range<usize>,
}

impl Source {
    /// The names that its production code gives. Local variables are left out.
    pub(crate) fn namings(&self) -> Vec<Naming> {
        let tests = Ranges::new(self.inline_test_code());
        let (mut found, mut pending) = (Vec::new(), vec![(self.root(), String::new(), false)]);
        while let Some((node, scope, is_local)) = pending.pop() {
            if tests.cover(&node.byte_range()) {
                continue;
            }
            for (kind, name) in
                [self.names_given(node, &scope, is_local), self.language.names_given(self, node)].concat()
            {
                let name = name.trim_matches(['"', '\'', '`', '#']).to_owned();
                let scope = match kind {
                    // Any method may set a field.
                    NameKind::Field if node.kind().starts_with("assignment") => String::new(),
                    // To export what was private gives tests a new name.
                    _ if self.is_export(node) => "/exports".to_owned(),
                    _ => scope.clone(),
                };
                if name.contains(char::is_alphabetic) && !name.contains('\n') {
                    found.push(Naming { kind, scope, name, range: node.byte_range() });
                }
            }
            let own = if is_local { String::new() } else { self.own_name(node) };
            let scope = if own.is_empty() { scope } else { format!("{scope}/{own}") };
            let is_local = is_local || is_function(node);
            pending.extend(parts(node).into_iter().rev().map(|part| (part, scope.clone(), is_local)));
        }
        found
    }

    fn is_export(&self, node: Node<'_>) -> bool {
        node.kind().starts_with("export_")
            || node
                .child_by_field_name("left")
                .is_some_and(|it| self.field(it, "object").ends_with("exports"))
    }

    fn names_given(&self, node: Node<'_>, scope: &str, is_local: bool) -> Vec<(NameKind, String)> {
        use NameKind::{Declared, Field, Key, Read};
        let field = |name: &str| node.child_by_field_name(name);
        let is_bare = |node: &Node<'_>| node.kind().contains("identifier");
        let is_string = |node: &Node<'_>| node.kind().contains("string");
        let any =
            |kind, node: Option<Node<'_>>| Vec::from_iter(node.map(|it| (kind, self.text(it).into_owned())));
        let named = |kind, node: Option<Node<'_>>| any(kind, node.filter(is_bare));
        let is_exported = !is_local && scope.ends_with("exports");
        match node.kind() {
            "export_specifier" => named(Declared, field("alias").or(field("name"))),
            "export_statement" => {
                let declared = field("declaration").into_iter().flat_map(|it| [vec![it], parts(it)].concat());
                declared.flat_map(|it| named(Declared, it.child_by_field_name("name"))).collect()
            }
            "pair" if is_exported => any(Declared, field("key")),
            "pair" => named(Key, field("key")),
            "shorthand_property_identifier" => named(if is_exported { Declared } else { Key }, Some(node)),
            "pair_pattern" => named(Read, field("key")),
            "shorthand_property_identifier_pattern" => named(Read, Some(node)),
            "field_declaration" => named(Field, field("name")),
            "call" if self.field(node, "function").ends_with("namedtuple") => {
                super::words_in(&self.field(node, "arguments"))
                    .skip(1)
                    .map(|it| (Field, it.to_owned()))
                    .collect()
            }
            "assignment" | "assignment_expression" => {
                let Some(left) = field("left") else { return Vec::new() };
                let member = left.child_by_field_name("attribute").or(left.child_by_field_name("property"));
                match &*self.field(left, "object") {
                    "self" | "this" | "cls" => named(Field, member),
                    owner if owner.ends_with("exports") || owner.ends_with(".prototype") => {
                        named(Declared, member)
                    }
                    _ => named(Declared, Some(left).filter(|_| !is_local)),
                }
            }
            "member_expression" => {
                // `Status.PAID` is a value and `process.env.PORT` a string, where `options.count` is a field.
                let owner = self.field(node, "object");
                let is_field = owner.starts_with(char::is_lowercase) && !owner.ends_with(".env");
                named(Read, field("property").filter(|_| is_field))
            }
            // `kwargs["count"]` and `kwargs.pop("count")` read a keyword.
            "subscript" | "call" if self.text(node).starts_with("kw") => {
                any(Read, parts(field("arguments").unwrap_or(node)).into_iter().find(is_string))
            }
            "keyword_argument" => {
                let callee =
                    node.parent().and_then(|it| it.parent()).map(|call| self.field(call, "function"));
                match (callee.as_deref(), &*self.field(node, "name")) {
                    (Some("SimpleNamespace"), _) => named(Field, field("name")),
                    // Django's code finds a route by this, and no visitor sees it.
                    (Some("path" | "re_path"), "name") => any(Field, field("value").filter(is_string)),
                    _ => Vec::new(),
                }
            }
            "parameter_declaration" | "import_spec" => Vec::new(),
            _ if is_local => Vec::new(),
            kind if ["definition", "declaration", "declarator", "_item", "_spec", "_variant"]
                .iter()
                .any(|end| kind.ends_with(end)) =>
            {
                let mut names = named(Declared, field("name").or(field("property")));
                // In Python a caller can name any parameter.
                if kind == "function_definition" {
                    names.extend(self.parameters(node).into_iter().map(|it| (Field, it.name)));
                }
                names
            }
            _ => Vec::new(),
        }
    }
}

/// The names in a file that we cannot parse, going by how most languages spell a declaration or a variable.
pub(crate) fn namings_in_text(path: &Path, text: &str) -> Vec<Naming> {
    static NAME: LazyLock<Regex> = crate::pattern!(
        r#"(?mx)^[\ \t]*(?:
              (?:[a-z]+\ +)*(?:def|defp|function|fun|func|fn|sub|class|module|struct|interface)\ +(?:\w+[.:])?(?<declared>\w+)
            | (?<function>[\w-]+)\ *\(\)\s*\{
            | (?:\w+[\ *]+)+(?<typed>\w+)\([^;\n]*\)\s*\{
            | (?:export\ +|attr_\w+\ +:)?(?<key>[A-Za-z_][\w.-]*)\ *(?::\s|=[^=])
          ) | "(?<quoted>[^"\s]+)"\s*:"#
    );
    // The keys of other data are strings. Those of a manifest name programs and exports.
    let has_entry_points = is_manifest(path);
    let has_variables = has_entry_points || is_code(path) || path.extension().is_none();
    let naming = |found: regex::Captures<'_>| {
        let declared = ["declared", "function", "typed"].iter().find_map(|group| found.name(group));
        let variable = found.name("key").filter(|_| has_variables);
        let name = declared.or(variable).or(found.name("quoted").filter(|_| has_entry_points))?;
        let kind = if declared.is_some() { NameKind::Declared } else { NameKind::Field };
        // A declaration is told by its first lines, and a key by its value.
        let lines = text[name.start()..].split_inclusive('\n').take(if declared.is_some() { 3 } else { 1 });
        let range = name.start()..name.start() + lines.map(str::len).sum::<usize>().min(200);
        Some(Naming { kind, scope: String::new(), name: name.as_str().to_owned(), range })
    };
    NAME.captures_iter(text).filter_map(naming).collect()
}
