//! The places where a file gives something a name that a test could reach for.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::item::is_function;
use super::{Ranges, Source, parts};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum NameKind {
    /// A function, a type, a constant or an export.
    Declared,
    /// A key, a field, a keyword, a route or an option.
    Key,
    /// A key that the code only looks up, so whoever calls it has the name too.
    Read,
}

pub(crate) struct Naming {
    pub(crate) kind: NameKind,
    /// The declarations around it.
    pub(crate) scope: String,
    pub(crate) name: String,
    /// The bytes of what is named.
    pub(crate) range: Range<usize>,
}

/// Calls that register a route or an option under their first argument, in lower case.
const REGISTERS: &str = "route get post put patch delete all use path re_path url handle handlefunc group mount \
    nest websocket add_url_rule add_api_route add_argument add_parser option command";
const LOOKS_UP: &str = "get pop getenv lookupenv var";

impl Source {
    /// The names that its production code gives. Local variables are left out.
    pub(crate) fn namings(&self) -> Vec<Naming> {
        let tests = Ranges::new(self.inline_test_code());
        let (mut found, mut pending) = (Vec::new(), vec![(self.root(), String::new(), false)]);
        while let Some((node, scope, is_local)) = pending.pop() {
            if tests.cover(&node.byte_range()) {
                continue;
            }
            for (kind, name) in self.names_given(node, &scope, is_local) {
                let name = name.trim_matches(['"', '\'', '`', '#']).to_owned();
                // Any method may set a field.
                let is_field = kind == NameKind::Key && node.kind().starts_with("assignment");
                let scope = if is_field { String::new() } else { scope.clone() };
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

    fn names_given(&self, node: Node<'_>, scope: &str, is_local: bool) -> Vec<(NameKind, String)> {
        use NameKind::{Declared, Key, Read};
        static TAG: LazyLock<Regex> = crate::pattern!(r#"(?::|\brename\s*=\s*)"([\w-]+)"#);
        let field = |name: &str| node.child_by_field_name(name);
        let is_string = |node: &Node<'_>| node.kind().contains("string");
        let is_plain = |node: &Node<'_>| node.kind().ends_with("identifier") || is_string(node);
        let named = |kind, node: Option<Node<'_>>| {
            Vec::from_iter(node.filter(is_plain).map(|it| (kind, self.text(it).into_owned())))
        };
        let tags = |text: &str| Vec::from_iter(TAG.captures_iter(text).map(|it| (Key, it[1].to_owned())));
        let of_key = if !is_local && scope.ends_with("exports") { Declared } else { Key };
        match node.kind() {
            "export_specifier" => named(Declared, field("alias").or(field("name"))),
            "pair" | "pair_pattern" => named(of_key, field("key")),
            "shorthand_property_identifier" | "shorthand_property_identifier_pattern" => {
                named(of_key, Some(node))
            }
            "keyed_element" => {
                named(Key, node.named_child(0).and_then(|it| it.named_child(0)).filter(is_string))
            }
            "field_declaration" => [named(Key, field("name")), tags(&self.field(node, "tag"))].concat(),
            "attribute_item" => {
                let route =
                    self.text(node).split('"').nth(1).filter(|it| it.starts_with('/')).map(str::to_owned);
                tags(&self.text(node)).into_iter().chain(route.map(|it| (Key, it))).collect()
            }
            "assignment" | "assignment_expression" => {
                let Some(left) = field("left") else { return Vec::new() };
                let member = left.child_by_field_name("attribute").or(left.child_by_field_name("property"));
                match &*self.field(left, "object") {
                    "self" | "this" | "cls" => named(Key, member),
                    owner if owner.ends_with("exports") || owner.ends_with(".prototype") => {
                        named(Declared, member)
                    }
                    _ if left.kind().starts_with("subscript") => {
                        named(Key, parts(left).pop().filter(is_string))
                    }
                    _ => named(Declared, Some(left).filter(|_| !is_local)),
                }
            }
            "subscript" | "subscript_expression" | "index_expression" => {
                named(Read, parts(node).pop().filter(is_string))
            }
            "member_expression" => {
                // `Status.PAID` is a value, where `options.count` is a key.
                let is_key = self.text(node).starts_with(char::is_lowercase);
                named(Read, field("property").filter(|_| is_key))
            }
            "call" | "call_expression" => self.names_in_call(node),
            "keyword_argument" => {
                let callee =
                    node.parent().and_then(|it| it.parent()).map(|call| self.field(call, "function"));
                match (callee.as_deref(), &*self.field(node, "name")) {
                    (Some("dict" | "jsonify" | "SimpleNamespace"), _) => named(Key, field("name")),
                    // Django finds a route by this.
                    (Some("path" | "re_path"), "name") => named(Key, field("value")),
                    _ => Vec::new(),
                }
            }
            // A key in one of Rust's macros, such as `json!`.
            _ if is_string(&node)
                && self.bytes[node.end_byte()..].starts_with(b":")
                && node.kind() == "string_literal" =>
            {
                named(Key, Some(node))
            }
            "comparison_operator" | "binary_expression" | "switch_case" if !self.text(node).contains('+') => {
                let is_command = node.named_child(0).is_some_and(|first| {
                    ["argv", "Args[", "command"].iter().any(|it| self.text(first).contains(it))
                });
                let is_route = |it: &Node<'_>| {
                    let text = self.text(*it);
                    is_string(it)
                        && text.get(1..).is_some_and(|it| it.starts_with('/') || it.starts_with("--"))
                };
                named(Read, parts(node).into_iter().find(|it| is_route(it) || is_command && is_string(it)))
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
                    names.extend(self.parameters(node).into_iter().map(|it| (Key, it.name)));
                }
                names
            }
            _ => Vec::new(),
        }
    }

    fn names_in_call(&self, call: Node<'_>) -> Vec<(NameKind, String)> {
        let arguments = call.child_by_field_name("arguments").map(parts).unwrap_or_default();
        let Some(first) = arguments.first().filter(|it| it.kind().contains("string")) else {
            return Vec::new();
        };
        let callee =
            self.field(call, "function").rsplit(['.', ':']).next().unwrap_or_default().to_lowercase();
        let is_among = |list: &str| list.split_whitespace().any(|it| it == callee);
        let (name, mut kind) = (self.text(*first).into_owned(), None);
        let has_handler = arguments.get(1).is_some_and(|it| is_function(*it) || is_reference(*it));
        let is_route = name.contains('/') && has_handler;
        let is_decorator = call.parent().is_some_and(|it| it.kind() == "decorator");
        if is_among(REGISTERS)
            && (is_route || is_decorator || name.contains("--") || callee.starts_with("add_"))
        {
            kind = Some(NameKind::Key);
        } else if is_among(LOOKS_UP) && !name.contains('/') {
            kind = Some(NameKind::Read);
        }
        Vec::from_iter(kind.map(|kind| (kind, name)))
    }
}

fn is_reference(node: Node<'_>) -> bool {
    ["identifier", "attribute", "member_expression", "selector_expression", "call", "call_expression"]
        .contains(&node.kind())
}

/// The names in code or data that we cannot parse, going by how most languages spell a declaration or a key.
pub(crate) fn namings_in_text(text: &str) -> Vec<Naming> {
    static NAME: LazyLock<Regex> = crate::pattern!(
        r#"(?mx)^[\ \t]*(?:
              (?:[a-z]+\ +)*(?:def|defp|function|fun|func|fn|sub|class|module|struct|interface)\ +(?:\w+[.:])?(?<declared>\w+)
            | (?<function>[\w-]+)\ *\(\)\s*\{
            | (?:\w+[\ *]+)+(?<typed>\w+)\([^;\n]*\)\s*\{
            | (?:export\ +|attr_\w+\ +:)?(?<key>[A-Za-z_][\w.-]*)\ *(?::\s|=[^=])
          ) | "(?<quoted>[^"\s]+)"\s*:"#
    );
    let naming = |found: regex::Captures<'_>| {
        let declared = ["declared", "function", "typed"].iter().find_map(|group| found.name(group));
        let name = declared.or(found.name("key")).or(found.name("quoted"))?;
        let kind = if declared.is_some() { NameKind::Declared } else { NameKind::Key };
        // A declaration is told by its first lines, and a key by its value.
        let lines = text[name.start()..].split_inclusive('\n').take(if declared.is_some() { 3 } else { 1 });
        let range = name.start()..name.start() + lines.map(str::len).sum::<usize>().min(200);
        Some(Naming { kind, scope: String::new(), name: name.as_str().to_owned(), range })
    };
    NAME.captures_iter(text).filter_map(naming).collect()
}
