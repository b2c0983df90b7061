//! nox. We read what a session runs from its source, and never have nox build its environment.

use std::collections::BTreeMap;
use std::path::Path;

use tree_sitter::{Node, Parser};

use crate::runner::stated::scope::{parts, text};
use crate::runner::stated::task::{Step, Tree, UNRESOLVED, among, option, resolve, word, words};

const DEEPEST: usize = 40;

struct Session<'s> {
    source: &'s str,
    functions: BTreeMap<&'s str, Node<'s>>,
    /// A string is a list of one, and a dictionary is a list of `key=value`.
    values: BTreeMap<&'s str, Vec<String>>,
    /// The folder and the variables so far.
    step: Step,
    steps: Vec<Step>,
}

pub(super) fn steps(tree: &Tree<'_>, dir: &Path, arguments: &[String]) -> Option<Vec<Step>> {
    let source = tree.text(&dir.join("noxfile.py"))?;
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_python::LANGUAGE.into()).ok()?;
    let syntax = parser.parse(&source, None)?;
    let mut session = Session {
        source: &source,
        functions: BTreeMap::new(),
        values: BTreeMap::new(),
        step: Step::new(dir, ""),
        steps: Vec::new(),
    };
    session.run(syntax.root_node(), 0);
    let asked = option(arguments, "-s -e --session --sessions").filter(|it| !it.starts_with(UNRESOLVED));
    let names =
        asked.and_then(|it| it.split(['-', '(']).next()).unwrap_or("tests test pytest unit unit_tests");
    let body = names.split(' ').find_map(|name| session.functions.remove(name))?;
    session.run(body, 0);
    Some(session.steps)
}

impl<'s> Session<'s> {
    fn field(&self, node: Node<'s>, name: &str) -> &'s str {
        node.child_by_field_name(name).map_or("", |it| text(it, self.source))
    }

    fn run(&mut self, node: Node<'s>, depth: usize) -> Option<()> {
        let child = |name: &str| node.child_by_field_name(name);
        match node.kind() {
            _ if depth > DEEPEST => {}
            "function_definition" => drop(self.functions.insert(self.field(node, "name"), child("body")?)),
            // With no arguments given, most conditions are false.
            "if_statement" if self.field(node, "condition") == "not session.posargs" => {
                self.run(child("consequence")?, depth + 1);
            }
            "if_statement" => {
                self.run(parts(node).into_iter().find(|it| it.kind() == "else_clause")?, depth + 1)?
            }
            "except_clause" | "decorator" | "class_definition" => {}
            "assignment" | "augmented_assignment" => {
                let (name, value) = (self.field(node, "left"), self.value(child("right")?, 0));
                if let Some(key) = name.strip_prefix("session.env[") {
                    self.step
                        .variables
                        .push((key.trim_matches(['"', '\'', ']']).to_owned(), word(&value.concat())));
                } else if let Some((table, key)) = name.split_once('[') {
                    let key = key.trim_matches(['"', '\'', ']']);
                    self.values.entry(table).or_default().push(format!("{key}={}", value.concat()));
                } else if node.kind() == "assignment" {
                    self.values.insert(name, value);
                } else {
                    self.values.entry(name).or_default().extend(value);
                }
            }
            "call" => self.call(node, depth)?,
            _ => parts(node).into_iter().for_each(|part| self.run(part, depth + 1).unwrap_or_default()),
        }
        Some(())
    }

    fn call(&mut self, node: Node<'s>, depth: usize) -> Option<()> {
        let (named, plain): (Vec<_>, Vec<_>) = parts(node.child_by_field_name("arguments")?)
            .into_iter()
            .partition(|it| it.kind() == "keyword_argument");
        let given = Vec::from_iter(plain.into_iter().flat_map(|it| self.value(it, 0)));
        let assignments = |pairs: Vec<String>| {
            Vec::from_iter(
                pairs.iter().filter_map(|it| it.split_once('=')).map(|it| (it.0.to_owned(), word(it.1))),
            )
        };
        let function = self.field(node, "function");
        match function.rsplit_once('.') {
            Some((_, "run")) if !function.starts_with("subprocess") => {
                let mut step = self.step.running(words(given));
                let variables = named.into_iter().find(|it| self.field(*it, "name") == "env");
                let variables = variables.and_then(|it| it.child_by_field_name("value"));
                step.variables.extend(assignments(variables.map(|it| self.value(it, 0)).unwrap_or_default()));
                self.steps.push(step);
            }
            Some((_, "chdir" | "cd")) => self.step.dir = resolve(&self.step.dir, given.first()?)?,
            Some(("session.env", "update")) => self.step.variables.extend(assignments(given)),
            Some((name, "append" | "extend" | "update")) => {
                self.values.entry(name).or_default().extend(given)
            }
            Some(_) => {}
            None => {
                let body = self.functions.remove(function)?;
                self.run(body, depth + 1);
            }
        }
        Some(())
    }

    fn value(&self, node: Node<'s>, depth: usize) -> Vec<String> {
        let written = text(node, self.source);
        let mut inner = parts(node).into_iter().map(|part| self.value(part, depth + 1));
        let value = match node.kind() {
            _ if depth > DEEPEST => None,
            _ if written.ends_with(".posargs") && node.kind() == "attribute" => Some(Vec::new()),
            _ if among(written, "sys.executable") => Some(vec!["python".to_owned()]),
            _ if among(written, "session.python") => Some(vec!["3".to_owned()]),
            "string_content" => Some(vec![written.to_owned()]),
            "string_start" | "string_end" => Some(Vec::new()),
            "string" | "concatenated_string" => Some(vec![inner.flatten().collect()]),
            "pair" => Some(vec![Vec::from_iter(inner.flatten()).join("=")]),
            "list" | "tuple" | "dictionary" | "list_splat" | "parenthesized_expression" | "interpolation" => {
                Some(inner.flatten().collect())
            }
            "binary_operator" if written.contains(['[', '(']) || written.contains("posargs") => {
                Some(inner.flatten().collect())
            }
            "boolean_operator" => Some(inner.find(|it| !it.is_empty()).unwrap_or_default()),
            "conditional_expression" if written.contains(" if session.posargs ") => inner.next_back(),
            "identifier" => self.values.get(written).cloned().or(written.contains("posargs").then(Vec::new)),
            _ => None,
        };
        value
            .filter(|it| it.len() < 200 && it.concat().len() < 1 << 14)
            .unwrap_or(vec![UNRESOLVED.to_owned()])
    }
}
