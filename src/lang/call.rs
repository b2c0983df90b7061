//! The calls, strings and imports of a file, with the values that can be known without running it.

use std::collections::HashMap;
use std::ops::Range;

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
    /// The name of a call, and its first argument.
    Wrapped(String, Box<Value>),
    Unknown,
}

impl Value {
    pub(crate) fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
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
    pub(crate) is_decorator: bool,
    /// With the function that it decorates.
    pub(crate) range: Range<usize>,
}

impl Call {
    pub(crate) fn argument(&self, position: usize, name: &str) -> Option<&Value> {
        self.positional.get(position).or(self.named.get(name))
    }
}

/// Each list is in source order.
#[derive(Default)]
pub(crate) struct Wiring {
    pub(crate) calls: Vec<Call>,
    pub(crate) imports: Vec<String>,
    /// Every string literal.
    pub(crate) strings: Vec<String>,
}

impl Wiring {
    pub(crate) fn imports(&self, word: &str) -> bool {
        self.imports.iter().any(|module| module.contains(word))
    }
}

impl Source {
    pub(crate) fn wiring(&self) -> Wiring {
        let mut reader = Reader { source: self, variables: HashMap::new(), aliases: HashMap::new() };
        walk(self.root()).for_each(|node| reader.learn(node));
        let mut found = Wiring::default();
        for node in walk(self.root()) {
            found.calls.extend(reader.call(node));
            found.imports.extend(reader.imports(node));
            if matches!(node.kind(), "string" | "template_string") {
                found.strings.extend(unescaped(&self.text(node), self.language.facts()));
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

    fn imports(&self, node: Node<'_>) -> Vec<String> {
        let source = self.source;
        let literal = |node: Option<Node<'_>>| Some(self.value(node?, 0).text()?.to_owned());
        let modules = match node.kind() {
            "import_from_statement" => {
                let module = source.field(node, "module_name").into_owned();
                [source.language.imports(source, node), vec![module]].concat()
            }
            "call_expression" if matches!(&*source.field(node, "function"), "require" | "import") => {
                Vec::from_iter(literal(arguments(node).first().copied()))
            }
            _ => source.language.imports(source, node),
        };
        modules.into_iter().filter(|module| !module.is_empty()).collect()
    }

    fn name(&self, callee: &str) -> String {
        let name = last_word(callee.split('<').next().filter(|_| callee.ends_with('>')).unwrap_or(callee));
        self.aliases.get(name).map_or(name, String::as_str).to_owned()
    }

    fn call(&self, node: Node<'_>) -> Option<Call> {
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
        let mark = node.parent().filter(|it| it.kind() == "decorator" || it.kind() == "attribute_item");
        let range = match mark {
            Some(mark) if mark.kind() == "decorator" => mark.parent()?.byte_range(),
            Some(mark) => {
                let mut after = std::iter::successors(Some(mark), Node::next_sibling);
                mark.start_byte()..after.find(|it| it.kind() == "function_item")?.end_byte()
            }
            None => node.byte_range(),
        };
        let is_decorator = mark.is_some();
        Some(Call { name: self.name(&callee), callee: callee.into(), positional, named, is_decorator, range })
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
            "identifier" | "shorthand_property_identifier" => {
                return Some(value((*self.variables.get(&*source.text(node))?)?));
            }
            "parenthesized_expression" | "expression_list" => return Some(value(*parts(node).last()?)),
            "binary_operator" | "binary_expression" if source.field(node, "operator") == "+" => {
                field("left")? + &field("right")?
            }
            "call" | "call_expression" => {
                let (name, arguments) = (self.name(&source.field(node, "function")), arguments(node));
                // Flags would change what a pattern means.
                let has_flags = arguments.len() > 1 && matches!(&*name, "re" | "RegExp");
                let first = arguments.first().filter(|_| !has_flags).map_or(Value::Unknown, |&it| value(it));
                return Some(Value::Wrapped(name, Box::new(first)));
            }
            _ => return None,
        }))
    }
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
