//! Expanding the variables and functions in a Makefile's text. What only a shell can tell is left for the shell.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::Path;

use crate::runner::stated::task::{Tree, UNRESOLVED, bare_folder, resolve};

const DEEPEST: usize = 30;
const LONGEST: usize = 1 << 16;

pub(super) struct Variables<'t> {
    pub(super) tree: &'t Tree<'t>,
    pub(super) dir: &'t Path,
    pub(super) values: BTreeMap<String, String>,
    /// Those from the command line, which the file cannot change.
    pub(super) fixed: BTreeMap<String, String>,
    /// How many more references may be expanded.
    pub(super) budget: Cell<usize>,
}

/// Splits text before the first of these signs that is outside any brackets.
pub(super) fn split_outside<'s>(text: &'s str, signs: &[char]) -> Option<(&'s str, &'s str)> {
    let mut depth = 0;
    let at = text.find(|letter: char| {
        let is_found = depth == 0 && signs.contains(&letter);
        depth += i32::from("({".contains(letter)) - i32::from(")}".contains(letter));
        is_found
    })?;
    Some(text.split_at(at))
}

impl Variables<'_> {
    pub(super) fn expand(&self, text: &str) -> String {
        self.nested(text, &[], 0)
    }

    /// `given` are the arguments of the `call` that is being expanded.
    fn nested(&self, text: &str, given: &[String], depth: usize) -> String {
        let (mut done, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('$') {
            if depth > DEEPEST || done.len() > LONGEST || self.budget.get() == 0 {
                return UNRESOLVED.to_owned();
            }
            self.budget.set(self.budget.get() - 1);
            let first = after.chars().next().map_or(0, char::len_utf8);
            let bracketed = after.strip_prefix(['(', '{']).and_then(|it| split_outside(it, &[')', '}']));
            let (inner, next) = bracketed.map_or(after.split_at(first), |it| (it.0, &it.1[1..]));
            done.extend([
                before,
                &if inner == "$" { "$".to_owned() } else { self.reference(inner, given, depth + 1) },
            ]);
            rest = next;
        }
        done + rest
    }

    fn reference(&self, inner: &str, given: &[String], depth: usize) -> String {
        let expand = |text: &str| self.nested(text, given, depth);
        if let Some((function, mut rest)) = split_outside(inner, &[' ', '\t']) {
            if function == "shell" {
                return self.shell(expand(rest).trim());
            }
            let mut arguments = Vec::new();
            while let Some((argument, after)) = split_outside(rest, &[',']) {
                arguments.push(expand(argument));
                rest = &after[1..];
            }
            arguments.push(expand(rest));
            return self.function(function, &arguments, depth).unwrap_or(UNRESOLVED.to_owned());
        }
        let name = expand(inner);
        match self.fixed.get(&name).or(self.values.get(&name)) {
            Some(value) => expand(value),
            None if name.contains([':', '$']) => UNRESOLVED.to_owned(),
            None if name.parse::<usize>().is_ok() => {
                given.get(name.parse().unwrap_or(0)).cloned().unwrap_or_default()
            }
            None if !name.is_empty() && !name.contains(['=', '\0']) && std::env::var_os(&name).is_some() => {
                format!("${{{name}}}")
            }
            None => String::new(),
        }
    }

    fn shell(&self, command: &str) -> String {
        match Vec::from_iter(command.split_whitespace().filter(|it| !it.contains('>') && *it != "/dev/null"))
            [..]
        {
            ["which", name] | ["command", "-v", name] if self.tree.is_installed(self.dir, name) => {
                name.to_owned()
            }
            ["which", _] | ["command", "-v", _] => String::new(),
            ["pwd"] => bare_folder(self.dir),
            ["uname"] | ["uname", "-s"] => crate::process::KERNEL.to_owned(),
            _ => format!("$({command})"),
        }
    }

    fn function(&self, name: &str, arguments: &[String], depth: usize) -> Option<String> {
        let argument = |at: usize| arguments.get(at).map_or("", |it| it.trim());
        let each = |at: usize, change: &dyn Fn(&str) -> Option<String>| {
            let is_known = !argument(at).contains("$(") && !argument(at).contains(UNRESOLVED);
            is_known.then(|| Vec::from_iter(argument(at).split_whitespace().filter_map(change)).join(" "))
        };
        let is_listed = |word: &str| {
            argument(0).split_whitespace().any(|pattern| match pattern.split_once('%') {
                Some((start, end)) => word.starts_with(start) && word.ends_with(end),
                None => word == pattern,
            })
        };
        match name {
            "info" | "warning" => Some(String::new()),
            "strip" => Some(argument(0).to_owned()),
            "if" => Some(argument(if argument(0).is_empty() { 2 } else { 1 }).to_owned()),
            "or" => Some(
                (0..arguments.len()).map(argument).find(|it| !it.is_empty()).unwrap_or_default().to_owned(),
            ),
            "call" => Some(self.nested(self.values.get(argument(0))?, arguments, depth)),
            "findstring" => Some(if argument(1).contains(argument(0)) { argument(0) } else { "" }.to_owned()),
            "subst" => each(2, &|it| Some(it.replace(argument(0), argument(1)))),
            "addprefix" => each(1, &|it| Some(format!("{}{it}", argument(0)))),
            "addsuffix" => each(1, &|it| Some(format!("{it}{}", argument(0)))),
            "filter" | "filter-out" => {
                each(1, &|it| (is_listed(it) == (name == "filter")).then(|| it.to_owned()))
            }
            "firstword" => argument(0).split_whitespace().next().map(str::to_owned),
            "lastword" => argument(0).split_whitespace().last().map(str::to_owned),
            "dir" => each(0, &|it| Some(format!("{}/", it.rsplit_once('/').map_or(".", |it| it.0)))),
            "abspath" | "realpath" => Some(bare_folder(&resolve(self.dir, argument(0))?)),
            "wildcard" => each(0, &|it| {
                let (pattern, tree) = (glob::Pattern::new(it).ok()?, self.tree);
                let options = glob::MatchOptions { require_literal_separator: true, ..Default::default() };
                let inner =
                    tree.below(self.dir).filter_map(|path| path.strip_prefix(self.dir).ok()?.to_str());
                let found = Vec::from_iter(inner.filter(|path| pattern.matches_with(path, options)));
                Some(found.join(" ")).filter(|it| !it.is_empty())
            }),
            _ => None,
        }
    }
}
