//! The calls, settings and imports of a file, with the values that can be known without running it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::item::is_function;
use super::{Facts, Node, Source, parts, walk};

/// Ends the search through names that refer to each other, and through deep nesting.
const DEEPEST: usize = 12;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Value {
    Text(String),
    /// A JavaScript literal.
    Regex {
        pattern: String,
        flags: String,
    },
    /// The items of a list, or the values of a map.
    List(Vec<Value>),
    /// The name of a call, and its first argument.
    Wrapped(String, Box<Value>),
    Unknown,
}

impl Value {
    pub(crate) fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// Itself, or what its lists hold.
    pub(crate) fn items(&self) -> Vec<&Self> {
        if let Self::List(items) = self { items.iter().flat_map(Self::items).collect() } else { vec![self] }
    }
}

/// A call, a decorator, or a Rust attribute.
pub(crate) struct Call {
    /// What stands before the arguments.
    pub(crate) callee: String,
    /// The last word of that, as it was called before any renaming import.
    pub(crate) name: String,
    pub(crate) positional: Vec<Value>,
    pub(crate) named: HashMap<String, Value>,
    /// The function that it decorates.
    pub(crate) decorates: Option<String>,
    /// The function that it is in.
    pub(crate) within: Option<String>,
}

impl Call {
    pub(crate) fn argument(&self, position: usize, name: &str) -> Option<&Value> {
        self.positional.get(position).or(self.named.get(name))
    }
}

pub(crate) struct Import {
    pub(crate) module: String,
    /// Python's `from module import *`.
    pub(crate) is_glob: bool,
}

/// Each list is in source order.
#[derive(Default)]
pub(crate) struct Wiring {
    pub(crate) calls: Vec<Call>,
    /// Assignments, and the keys of maps and structs.
    pub(crate) settings: Vec<(String, Value)>,
    pub(crate) imports: Vec<Import>,
    /// Every string literal.
    pub(crate) strings: Vec<String>,
}

impl Wiring {
    pub(crate) fn setting<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a Value> {
        self.settings.iter().filter(move |(name, _)| name == key).flat_map(|(_, value)| value.items())
    }

    pub(crate) fn imports(&self, word: &str) -> bool {
        self.imports.iter().any(|import| import.module.contains(word))
    }
}

impl Source {
    pub(crate) fn wiring(&self) -> Wiring {
        let mut reader = Reader { source: self, variables: HashMap::new(), aliases: HashMap::new() };
        walk(self.root()).for_each(|node| reader.learn(node));
        let mut found = Wiring::default();
        let mut functions: Vec<Node<'_>> = Vec::new();
        for node in walk(self.root()) {
            while functions.pop_if(|function| function.end_byte() <= node.start_byte()).is_some() {}
            if is_function(node) && node.child_by_field_name("name").is_some() {
                functions.push(node);
            }
            found.calls.extend(reader.call(node, functions.last().copied()));
            found.imports.extend(reader.imports(node));
            if matches!(node.kind(), "string" | "template_string") {
                found.strings.extend(unescaped(&self.text(node), self.language.facts()));
            }
            if let Some((key, value)) = assignment(node).or_else(|| entry(node)) {
                found.settings.push((last_word(&self.text(key)).to_owned(), reader.value(value, 0)));
            }
        }
        found
    }
}

struct Reader<'s> {
    source: &'s Source,
    /// `None` for a name that is given several values.
    variables: HashMap<String, Option<Node<'s>>>,
    aliases: HashMap<String, String>,
}

impl<'s> Reader<'s> {
    fn learn(&mut self, node: Node<'s>) {
        let source = self.source;
        if let Some((name, value)) = assignment(node) {
            self.variables.entry(source.text(name).into()).and_modify(|it| *it = None).or_insert(Some(value));
        }
        let (name, alias) = match node.kind() {
            "aliased_import" | "import_specifier" => ("name", "alias"),
            "use_as_clause" => ("path", "alias"),
            "pair_pattern" => ("key", "value"),
            _ => return,
        };
        if node.child_by_field_name(alias).is_some() {
            self.aliases
                .insert(source.field(node, alias).into(), last_word(&source.field(node, name)).into());
        }
    }

    fn imports(&self, node: Node<'_>) -> Vec<Import> {
        let source = self.source;
        let literal = |node: Option<Node<'_>>| Some(self.value(node?, 0).text()?.to_owned());
        let modules = match node.kind() {
            "import_from_statement" => {
                let module = source.field(node, "module_name").into_owned();
                if parts(node).iter().any(|part| part.kind() == "wildcard_import") {
                    return vec![Import { module, is_glob: true }];
                }
                [source.language.imports(source, node), vec![module]].concat()
            }
            "call_expression" if matches!(&*source.field(node, "function"), "require" | "import") => {
                Vec::from_iter(literal(arguments(node).first().copied()))
            }
            _ => source.language.imports(source, node),
        };
        let named = modules.into_iter().filter(|module| !module.is_empty());
        named.map(|module| Import { module, is_glob: false }).collect()
    }

    fn name(&self, callee: &str) -> String {
        let name = last_word(callee.split('<').next().filter(|_| callee.ends_with('>')).unwrap_or(callee));
        self.aliases.get(name).map_or(name, String::as_str).to_owned()
    }

    fn call(&self, node: Node<'_>, function: Option<Node<'_>>) -> Option<Call> {
        let source = self.source;
        let callee = match node.kind() {
            "call" | "call_expression" => source.field(node, "function"),
            "attribute" if node.child_by_field_name("object").is_none() => source.text(node.named_child(0)?),
            _ => return None,
        };
        let (mut positional, mut named) = (Vec::new(), HashMap::new());
        let mut arguments = arguments(node).into_iter();
        while let Some(argument) = arguments.next() {
            if argument.kind() == "keyword_argument" {
                let value = self.value(argument.child_by_field_name("value")?, 0);
                named.insert(source.field(argument, "name").into(), value);
            } else if argument.next_sibling().is_some_and(|next| next.kind() == "=") {
                named.insert(source.text(argument).into(), self.value(arguments.next()?, 0));
            } else {
                positional.push(self.value(argument, 0));
            }
        }
        let decorator = node.parent().filter(|parent| parent.kind() == "decorator");
        let decorated = decorator.and_then(|it| it.parent()?.child_by_field_name("definition"));
        let name_of = |function| source.field(function, "name").into_owned();
        let (decorates, within) = (decorated.map(name_of), function.map(name_of));
        Some(Call { name: self.name(&callee), callee: callee.into(), positional, named, decorates, within })
    }

    fn value(&self, node: Node<'_>, depth: usize) -> Value {
        if depth > DEEPEST { Value::Unknown } else { self.known(node, depth + 1).unwrap_or(Value::Unknown) }
    }

    fn known(&self, node: Node<'_>, depth: usize) -> Option<Value> {
        let source = self.source;
        let value = |node| self.value(node, depth);
        let text = |node| value(node).text().map(str::to_owned);
        let field = |name| text(node.child_by_field_name(name)?);
        Some(Value::Text(match node.kind() {
            "string"
            | "template_string"
            | "string_literal"
            | "raw_string_literal"
            | "interpreted_string_literal" => {
                if parts(node).iter().any(|it| matches!(it.kind(), "interpolation" | "template_substitution"))
                {
                    return None;
                }
                unescaped(&source.text(node).replace("\r\n", "\n"), source.language.facts())?
            }
            "concatenated_string" => parts(node).into_iter().map(text).collect::<Option<_>>()?,
            "regex" => {
                let (pattern, flags) = (source.field(node, "pattern"), source.field(node, "flags"));
                return Some(Value::Regex { pattern: pattern.into(), flags: flags.into() });
            }
            "identifier" if source.text(node) == "__file__" => source.path.to_str()?.to_owned(),
            "identifier" | "shorthand_property_identifier" => {
                return Some(value((*self.variables.get(&*source.text(node))?)?));
            }
            "list" | "tuple" | "array" | "object" | "literal_value" => {
                return Some(Value::List(parts(node).into_iter().map(value).collect()));
            }
            "parenthesized_expression"
            | "literal_element"
            | "expression_list"
            | "list_splat"
            | "spread_element"
            | "composite_literal"
            | "reference_expression"
            | "pair" => {
                return Some(value(*parts(node).last()?));
            }
            "binary_operator" | "binary_expression" => match &*source.field(node, "operator") {
                "+" => field("left")? + &field("right")?,
                "/" => Path::new(&field("left")?).join(field("right")?).to_str()?.to_owned(),
                _ => return None,
            },
            "attribute" if source.field(node, "attribute") == "parent" => parent(&field("object")?)?,
            "call" | "call_expression" => {
                let (function, arguments) = (node.child_by_field_name("function")?, arguments(node));
                let receiver = || text(function.child_by_field_name("object")?);
                let name = self.name(&source.text(function));
                let is_path_join =
                    function.kind() == "attribute" && source.text(function).ends_with("path.join");
                match name.as_str() {
                    "resolve" | "absolute" | "as_posix" if arguments.is_empty() => receiver()?,
                    "dirname" => parent(&text(*arguments.first()?)?)?,
                    _ if is_path_join || matches!(&*name, "Path" | "str" | "abspath" | "realpath") => {
                        let pieces = arguments.into_iter().map(text).collect::<Option<Vec<_>>>()?;
                        PathBuf::from_iter(pieces).to_str()?.to_owned()
                    }
                    _ => {
                        // Flags would change what a pattern means.
                        let has_flags = arguments.len() > 1 && matches!(&*name, "re" | "RegExp");
                        let first =
                            arguments.first().filter(|_| !has_flags).map_or(Value::Unknown, |&it| value(it));
                        return Some(Value::Wrapped(name, Box::new(first)));
                    }
                }
            }
            _ => return None,
        }))
    }
}

fn parent(path: &str) -> Option<String> {
    Some(Path::new(path).parent()?.to_str()?.to_owned())
}

fn arguments(call: Node<'_>) -> Vec<Node<'_>> {
    call.child_by_field_name("arguments").map(parts).unwrap_or_default()
}

fn assignment(node: Node<'_>) -> Option<(Node<'_>, Node<'_>)> {
    let (name, value) = match node.kind() {
        "assignment"
        | "augmented_assignment"
        | "assignment_expression"
        | "assignment_statement"
        | "short_var_declaration" => ("left", "right"),
        "variable_declarator" | "const_item" | "static_item" | "const_spec" | "var_spec" => ("name", "value"),
        "let_declaration" => ("pattern", "value"),
        _ => return None,
    };
    node.child_by_field_name(name).zip(node.child_by_field_name(value))
}

fn entry(node: Node<'_>) -> Option<(Node<'_>, Node<'_>)> {
    let parts = matches!(node.kind(), "pair" | "keyed_element").then(|| parts(node))?;
    Some((*parts.first()?, *parts.last()?))
}

fn last_word(text: &str) -> &str {
    let mut words = text.rsplit(|letter: char| !letter.is_alphanumeric() && letter != '_');
    words.find(|word| !word.is_empty()).unwrap_or_default()
}

/// What a string literal stands for; `None` for an escape that we do not read.
fn unescaped(literal: &str, facts: &Facts) -> Option<String> {
    let (prefix, quoted) = literal.split_at(literal.find(['"', '\'', '`'])?);
    let quoted = quoted.trim_end_matches('#');
    let is_triple = !prefix.contains('#') && (quoted.starts_with("'''") || quoted.starts_with("\"\"\""));
    let width = if is_triple { 3 } else { 1 };
    let mut inner = quoted.get(width..quoted.len().checked_sub(width)?)?.to_owned();
    if prefix.contains(['f', 'F']) {
        inner = inner.replace("{{", "{").replace("}}", "}");
    }
    if prefix.contains(['r', 'R']) || facts.has_raw_backticks && quoted.starts_with('`') {
        return Some(inner);
    }
    let (mut text, mut letters) = (String::new(), inner.chars());
    while let Some(letter) = letters.next() {
        if letter != '\\' {
            text.push(letter);
            continue;
        }
        match letters.next()? {
            'n' => text.push('\n'),
            't' => text.push('\t'),
            'u' | 'U' | 'x' | 'N' | '\n' | '0'..='9' => return None,
            other if facts.keeps_unknown_escapes && !"\\'\"".contains(other) => text.extend(['\\', other]),
            other => text.push(other),
        }
    }
    Some(text)
}
