//! What a shell knows at one point of a script, and so what its words come to.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use tree_sitter::Node;

use super::task::{TOP, UNRESOLVED, among, folder, resolve};

/// Stands in a value for text that the shell will work out when it runs.
pub(super) const LATER: char = '\0';
const LONGEST_VALUE: usize = 1 << 16;

#[derive(Clone, Default)]
pub(super) struct Scope {
    /// `None` after a `cd` that we cannot follow.
    pub(super) dir: Option<PathBuf>,
    pub(super) earlier_dirs: Vec<Option<PathBuf>>,
    pub(super) variables: BTreeMap<String, String>,
    /// `$0` and the arguments after it.
    pub(super) arguments: Vec<String>,
    /// A CI service sets variables that no developer has.
    pub(super) is_ci: bool,
    /// The steps that start a runner of ours are left out, and the other test steps are kept in their place.
    pub(super) wants_other_tests: bool,
    /// The programs that `go build` has written so far, in any shell.
    pub(super) built: Rc<RefCell<Vec<PathBuf>>>,
}

pub(super) fn text<'s>(node: Node<'_>, script: &'s str) -> &'s str {
    script.get(node.byte_range()).unwrap_or_default()
}

pub(super) fn parts(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|part| part.kind() != "comment").collect()
}

impl Scope {
    pub(super) fn path(&self, word: &str) -> Option<PathBuf> {
        resolve(self.dir.as_ref()?, word)
    }

    /// Whether a program is one that Cargo or an earlier step has built.
    pub(super) fn is_built(&self, program: &str) -> bool {
        self.path(program).is_some_and(|path| {
            path.iter().any(|it| it == "target") || self.built.borrow().iter().any(|it| path.starts_with(it))
        })
    }

    /// The words that a program gets from one word of a script.
    pub(super) fn words(&self, node: Node<'_>, script: &str) -> Vec<String> {
        let (written, value) = (text(node, script), self.value(node, script));
        if among(written, "\"$@\" \"${@}\"") {
            self.arguments.iter().skip(1).cloned().collect()
        } else if written.contains('$') && !written.contains(['"', '\'']) || written.ends_with("[@]}\"") {
            value.split_whitespace().map(str::to_owned).collect()
        } else {
            vec![value]
        }
    }

    pub(super) fn value(&self, node: Node<'_>, script: &str) -> String {
        let written = text(node, script);
        let each = || parts(node).into_iter().map(|part| self.value(part, script));
        let value = match node.kind() {
            "raw_string" => written.trim_matches('\'').to_owned(),
            "string" => {
                let (mut value, mut at) = (String::new(), node.start_byte() + 1);
                for part in parts(node).into_iter().filter(|part| part.kind() != "string_content") {
                    // The grammar counts the spaces before a `$` as part of it.
                    let start = part.end_byte() - text(part, script).trim_start().len();
                    value.extend([script.get(at..start).unwrap_or_default(), &self.value(part, script)]);
                    at = part.end_byte();
                }
                value + script.get(at..node.end_byte() - 1).unwrap_or_default()
            }
            "command_name" | "concatenation" => each().collect(),
            "array" => Vec::from_iter(each()).join(" "),
            "simple_expansion" => self.variable(written.trim().trim_start_matches('$')).unwrap_or_default(),
            "expansion" => self.expansion(node, script),
            "command_substitution" => self.output(node, script).unwrap_or(LATER.into()),
            _ if node.named_child_count() == 0 => written.replace('\\', ""),
            _ => LATER.into(),
        };
        if value.len() > LONGEST_VALUE { UNRESOLVED.to_owned() } else { value }
    }

    fn variable(&self, name: &str) -> Option<String> {
        match name {
            _ if self.variables.contains_key(name) => self.variables.get(name).cloned(),
            "@" | "*" => Some(self.arguments.get(1..)?.join(" ")),
            "PWD" => Some(self.dir.as_deref().map_or(LATER.into(), folder)),
            TOP => Some(folder(Path::new(""))),
            _ if name.parse::<usize>().is_ok() => self.arguments.get(name.parse::<usize>().ok()?).cloned(),
            _ if std::env::var_os(name).is_some() && (!self.is_ci || among(name, "HOME PATH")) => {
                Some(LATER.into())
            }
            _ if self.is_ci && !among(name, "PYTHONPATH GOFLAGS RUSTFLAGS PYTEST_ADDOPTS") => {
                Some(UNRESOLVED.to_owned())
            }
            _ => None,
        }
    }

    /// The value of `${name}`, or of one with a default.
    fn expansion(&self, node: Node<'_>, script: &str) -> String {
        let inside = text(node, script).trim().trim_start_matches("${").trim_end_matches('}');
        let end = inside.find(|it: char| !it.is_ascii_alphanumeric() && !"_@*".contains(it));
        let (name, rest) = inside.split_at(end.unwrap_or(inside.len()));
        let known = self.variable(name).filter(|value| !value.is_empty());
        if rest.is_empty() || rest == "[@]" {
            known.unwrap_or_default()
        } else if rest.trim_start_matches(':').starts_with(['-', '=']) {
            let after = parts(node).into_iter().filter(|part| !part.kind().ends_with("variable_name"));
            known
                .filter(|it| it != UNRESOLVED)
                .unwrap_or_else(|| after.map(|it| self.value(it, script)).collect())
        } else if rest == "%/*" {
            format!("{}/..", known.unwrap_or_default())
        } else {
            LATER.into()
        }
    }

    /// What a command prints, for the few that scripts use to find folders and programs.
    fn output(&self, node: Node<'_>, script: &str) -> Option<String> {
        let (mut inner, mut waiting) = (self.clone(), Vec::from_iter(parts(node).into_iter().rev()));
        while let Some(node) = waiting.pop() {
            if node.kind() != "command" {
                waiting
                    .extend(parts(node).into_iter().rev().filter(|part| !part.kind().ends_with("redirect")));
                continue;
            }
            let given = parts(node).into_iter().filter(|part| part.kind() != "variable_assignment");
            let words = Vec::from_iter(given.flat_map(|part| inner.words(part, script)));
            match Vec::from_iter(words.iter().map(String::as_str).filter(|it| !it.starts_with('-')))[..] {
                ["cd", path] => inner.dir = inner.path(path),
                ["pwd"] => return inner.variable("PWD"),
                ["dirname", path] => return Some(format!("{path}/..")),
                ["realpath" | "readlink", path] => return Some(folder(&inner.path(path)?)),
                ["which" | "command", program] => return Some(program.to_owned()),
                ["git", "rev-parse"] if words.contains(&"--show-toplevel".to_owned()) => {
                    return inner.variable(TOP);
                }
                _ => return None,
            }
        }
        None
    }
}
