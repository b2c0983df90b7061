//! The functions and constants of production code, with keys that find them again in another version.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use bstr::ByteSlice;

use super::{Edit, Node, Ranges, Source, ancestors, parts, walk};

#[derive(Clone, Debug)]
pub(crate) struct Item {
    pub(crate) key: String,
    pub(crate) name: String,
    pub(crate) range: Range<usize>,
    /// A function's body without its docstring, or a constant's value.
    pub(crate) body: Range<usize>,
    /// `None` for a constant.
    pub(crate) parameters: Option<Vec<Parameter>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Parameter {
    pub(crate) name: String,
    pub(crate) is_optional: bool,
    /// How it is written, without its name and its default: its type, or the pattern that takes it apart.
    pub(crate) form: String,
}

impl Item {
    /// The name by which it is called. That of a constructor is its class.
    pub(crate) fn called_as(&self) -> &str {
        let is_constructor = ["__init__", "constructor"].contains(&self.name.as_str());
        self.key.rsplit('/').nth(1).filter(|_| is_constructor).unwrap_or(&self.name)
    }
}

/// What a neutral value may need to know from outside its file.
#[derive(Default)]
pub(crate) struct Surroundings {
    /// The other files whose types its file can name without an import.
    pub(crate) neighbours: Vec<Source>,
    /// The literals with which the tests look things up.
    pub(crate) keys: BTreeSet<String>,
}

impl Surroundings {
    pub(super) fn keys_of(&self, strings: bool, numbers: bool) -> impl Iterator<Item = &String> {
        self.keys
            .iter()
            .filter(move |key| if key.starts_with('"') { strings } else { numbers })
            .take(Neutral::MEMBERS)
    }
}

/// Which value stands in for a result. An assertion that accepts them all checks nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Neutral {
    Empty,
    Filled,
    /// Its pointers, options and collections are filled, and the numbers, flags and strings in them are empty.
    Blank,
}

impl Neutral {
    /// How many members a filled collection has, so that a test can take one other than the first.
    pub(super) const MEMBERS: usize = 16;

    pub(super) fn pick(self, empty: &str, filled: &str) -> String {
        if self == Self::Filled { filled } else { empty }.to_owned()
    }
}

pub(super) fn is_function(node: Node<'_>) -> bool {
    matches!(
        node.kind(),
        "function_item"
            | "closure_expression"
            | "function_definition"
            | "lambda"
            | "function_declaration"
            | "generator_function_declaration"
            | "function_expression"
            | "generator_function"
            | "arrow_function"
            | "method_definition"
            | "method_declaration"
            | "constructor_declaration"
            | "func_literal"
            | "lambda_expression"
    ) && node.child_by_field_name("body").is_some()
}

/// The nodes of a function's body, without those of the functions inside it.
pub(super) fn own_nodes(function: Node<'_>) -> Vec<Node<'_>> {
    let (mut found, mut pending) = (Vec::new(), Vec::from_iter(function.child_by_field_name("body")));
    while let Some(node) = pending.pop() {
        found.push(node);
        if !is_function(node) {
            pending.extend(parts(node).into_iter().rev());
        }
    }
    found
}

/// Where a declaration or an assignment has its value.
fn value_of(node: Node<'_>) -> Option<Node<'_>> {
    match node.kind() {
        "const_item"
        | "static_item"
        | "const_spec"
        | "var_spec"
        | "variable_declarator"
        | "field_definition"
        | "public_field_definition" => node.child_by_field_name("value"),
        "assignment" | "assignment_expression" => node.child_by_field_name("right"),
        _ => None,
    }
}

impl Source {
    /// The functions and constants. Functions inside functions are part of them. Inline tests are left out.
    pub(crate) fn items(&self) -> Vec<Item> {
        let tests = Ranges::new(self.inline_test_code());
        let mut seen: HashMap<String, usize> = HashMap::new();
        let (mut items, mut pending) = (Vec::new(), vec![(self.root(), String::new())]);
        while let Some((node, owners)) = pending.pop() {
            if tests.cover(&node.byte_range()) {
                continue;
            }
            let own = self.own_name(node);
            let path = if own.is_empty() { owners } else { format!("{owners}/{own}") };
            let body = match value_of(node) {
                _ if is_function(node) && !is_wrapper(node) => Some(self.body_of(node)),
                Some(value) if !walk(value).any(is_function) => Some(value.byte_range()),
                _ => None,
            };
            let Some(body) = body else {
                pending.extend(parts(node).into_iter().rev().map(|part| (part, path.clone())));
                continue;
            };
            let count = seen.entry(path.clone()).or_default();
            *count += 1;
            items.push(Item {
                key: format!("{path} {count}"),
                name: path.rsplit(['/', '.', ' ']).next().unwrap_or_default().to_owned(),
                range: node.byte_range(),
                body,
                parameters: is_function(node).then(|| self.parameters(node)),
            });
        }
        items
    }

    /// Its items, and the functions that its macros write.
    pub(crate) fn items_with_macros(&self) -> Vec<Item> {
        let mut items = self.items();
        let plain = Ranges::new(items.iter().map(|item| item.range.clone()));
        let written = self.language.with_macros_unwrapped(self).map(|it| it.items()).unwrap_or_default();
        let written = written.into_iter().filter(|it| it.parameters.is_some() && !plain.cover(&it.range));
        let mut seen: HashMap<String, usize> = HashMap::new();
        for item in written {
            // Macros often write the same function for the same placeholder, so each counts its own.
            let inner = self.root().descendant_for_byte_range(item.range.start, item.range.end);
            let owner = inner.into_iter().flat_map(ancestors).find(|it| it.kind() == "macro_definition");
            let path =
                format!("!{}/{}", owner.map(|it| self.field(it, "name")).unwrap_or_default(), item.name);
            let count = seen.entry(path.clone()).or_default();
            *count += 1;
            items.push(Item { key: format!("{path} {count}"), ..item });
        }
        items
    }

    /// How many calls and macro rules stand outside `left_out`.
    pub(crate) fn calls_outside(&self, left_out: &[Range<usize>]) -> usize {
        let kinds = ["call", "call_expression", "method_invocation", "macro_invocation", "macro_rule"];
        self.nodes_in(&self.whole(), left_out).iter().filter(|node| kinds.contains(&node.kind())).count()
    }

    /// What a node adds to the keys of the items inside it.
    pub(super) fn own_name(&self, node: Node<'_>) -> String {
        let field = |name| self.field(node, name);
        let name = match node.kind() {
            "impl_item" => {
                format!("{} {}", field("trait"), field("type").split('<').next().unwrap_or_default())
            }
            "method_declaration" if node.child_by_field_name("receiver").is_some() => {
                let mut receiver = node.child_by_field_name("receiver").into_iter().flat_map(walk);
                let owner = receiver.find(|it| it.kind() == "type_identifier");
                format!("{}.{}", owner.map(|it| self.text(it)).unwrap_or_default(), field("name"))
            }
            "assignment" | "assignment_expression" => field("left").into(),
            "pair" => field("key").into(),
            "field_definition" => field("property").into(),
            // A route or an event handler is known by the string that it is registered under.
            "arguments" => {
                let first = parts(node).into_iter().next().filter(|it| it.kind() == "string");
                first.map(|it| self.text(it).into()).unwrap_or_default()
            }
            _ => field("name").into(),
        };
        name.trim().to_owned()
    }

    pub(super) fn body_of(&self, function: Node<'_>) -> Range<usize> {
        self.language.body(function)
    }

    pub(super) fn parameters(&self, function: Node<'_>) -> Vec<Parameter> {
        let list = function.child_by_field_name("parameters").map(parts);
        let list = list.unwrap_or_else(|| Vec::from_iter(function.child_by_field_name("parameter")));
        let mut found = Vec::new();
        for node in list.into_iter().filter(|node| !node.kind().ends_with("separator")) {
            let text = self.text(node);
            let is_optional = text.starts_with(['*', '.'])
                || text.replace("=>", "").contains('=') && self.language.facts().is_interpreted
                || node.kind() == "optional_parameter";
            let mut names: Vec<Node<'_>> = node.children_by_field_name("name").collect();
            if names.is_empty() {
                let is_name = |it: &Node<'_>| it.kind().contains("identifier") || it.kind() == "self";
                names.extend(walk(node).find(is_name));
            }
            let written = if names.len() > 1 { self.field(node, "type") } else { text.clone() };
            for name in names.iter().map(|name| self.text(*name).into_owned()) {
                let form =
                    written.split('=').next().unwrap_or_default().replacen(&name, "", 1).trim().to_owned();
                found.push(Parameter { name, is_optional, form });
            }
        }
        found
    }

    /// The edit that takes an item's behaviour out and leaves its signature; `None` if we know of none.
    pub(crate) fn neutralise(&self, item: &Item, neutral: Neutral, around: &Surroundings) -> Option<Edit> {
        if item.parameters.is_none() {
            let literal = neutral_literal(&self.text_at(&item.body), neutral)?;
            return Some((item.body.clone(), literal.into_bytes()));
        }
        if !item.key.starts_with('!') {
            return self.language.neutralise(self, self.function_at(item)?, neutral, around);
        }
        let bare = self.language.with_macros_unwrapped(self)?;
        let (range, text) = self.language.neutralise(&bare, bare.function_at(item)?, neutral, around)?;
        // The body gets back the repetitions that unwrapping took out.
        let text = text.replace(&bare.bytes[range.clone()], &self.bytes[range.clone()]);
        Some((range, text))
    }

    /// The edit that gives an item the body of `old`; `None` if that cannot stand there. `values` are for the
    /// parameters that the old body needs and the item lacks.
    pub(crate) fn restore(
        &self,
        item: &Item,
        older: &Self,
        old: &Item,
        values: &[(String, String)],
    ) -> Option<Edit> {
        let text = match item.parameters {
            Some(_) => {
                let body = older.body_with(old, values)?;
                self.language.restore(self, item, older.margin(old.body.start), &body)?
            }
            None => older.bytes[old.body.clone()].to_vec(),
        };
        Some((item.body.clone(), text))
    }

    /// A function's body, after a variable for each of `values`.
    fn body_with(&self, function: &Item, values: &[(String, String)]) -> Option<Vec<u8>> {
        let (body, word) = (&self.bytes[function.body.clone()], self.language.facts().variable);
        if values.is_empty() {
            return Some(body.to_vec());
        }
        let variables =
            String::from_iter(values.iter().map(|(name, value)| format!("{word}{name} = {value}; ")));
        let (variables, margin) = (variables.as_bytes(), self.margin(function.body.start));
        Some(match self.function_at(function)?.kind() {
            "lambda" => return None,
            "function_definition" if margin.trim_ascii().is_empty() => {
                [variables, b"\n", margin, body].concat()
            }
            "function_definition" => [variables, body].concat(),
            _ if body.starts_with(b"{") => [b"{ ", variables, body, b" }"].concat(),
            _ => [b"{ ", variables, b"return ", body, b" }"].concat(),
        })
    }

    pub(super) fn function_at(&self, item: &Item) -> Option<Node<'_>> {
        let inner = self.root().descendant_for_byte_range(item.range.start, item.range.end)?;
        std::iter::once(inner).chain(ancestors(inner)).find(|node| is_function(*node))
    }

    /// What stands on a line before `offset`.
    pub(super) fn margin(&self, offset: usize) -> &[u8] {
        self.bytes[..offset].rsplit(|&byte| byte == b'\n').next().unwrap_or_default()
    }

    /// Each call in `range`: the last name of its callee, and its arguments.
    pub(crate) fn calls(&self, range: &Range<usize>) -> Vec<(String, Vec<Range<usize>>)> {
        let call = |node: Node<'_>| {
            let arguments = node.child_by_field_name("arguments")?;
            let callee = self.text_at(&(node.start_byte()..arguments.start_byte()));
            let name = callee.rsplit(|it: char| !it.is_alphanumeric() && it != '_' && it != '$').next()?;
            Some((name.to_owned(), parts(arguments).iter().map(Node::byte_range).collect()))
        };
        self.nodes_in(range, &[]).into_iter().filter_map(call).collect()
    }

    /// The tokens of `range`, without comments.
    pub(crate) fn words(&self, range: &Range<usize>, left_out: &[Range<usize>]) -> Vec<String> {
        let leaves = self.nodes_in(range, left_out).into_iter().filter(|node| node.child_count() == 0);
        let words = leaves.map(|node| self.text(node).trim().to_owned());
        words.filter(|word| !word.is_empty() && word != ",").collect()
    }
}

/// Whether `function` is called where it stands, as in `(function () { … })()` around a whole module.
fn is_wrapper(function: Node<'_>) -> bool {
    let outer = ancestors(function).find(|outer| outer.kind() != "parenthesized_expression");
    outer.is_some_and(|outer| outer.kind() == "call_expression")
}

/// Another literal of the same kind.
fn neutral_literal(text: &str, neutral: Neutral) -> Option<String> {
    let digits = text.trim_start_matches('-').replace('_', "");
    let quote = text.chars().next().filter(|it| "\"'".contains(*it) && text.len() > 3 && text.ends_with(*it));
    Some(match text {
        "true" | "false" => neutral.pick("false", "true"),
        "True" | "False" => neutral.pick("False", "True"),
        _ if digits.parse::<u128>().is_ok() => neutral.pick("0", "1"),
        _ if digits.contains('.') && digits.parse::<f64>().is_ok() => neutral.pick("0.0", "1.0"),
        _ => format!("{0}{1}{0}", quote?, neutral.pick("", "hollow")),
    })
}
