//! Makefiles: their variables, conditions and rules.

use std::collections::BTreeMap;
use std::path::Path;

use super::make_text::{Variables, split_outside};
use crate::runner::stated::scope::LATER;
use crate::runner::stated::task::{
    Step, Tree, UNRESOLVED, among, bare_folder, expanding, operands, option, resolve, words,
};

#[derive(Default)]
struct Rule {
    prerequisites: Vec<String>,
    recipe: Vec<String>,
    /// Assignments that hold for this target only.
    assignments: Vec<String>,
}

struct Makefile<'t> {
    variables: Variables<'t>,
    rules: BTreeMap<String, Rule>,
    first_target: Option<String>,
    /// The names of the variables that recipes get.
    exported: Vec<String>,
    exports_all: bool,
    includes: usize,
}

pub(super) fn steps(
    tree: &Tree<'_>,
    dir: &Path,
    environment: &BTreeMap<String, String>,
    arguments: &[String],
) -> Option<Vec<Step>> {
    let dir = &resolve(dir, option(arguments, "-C --directory").unwrap_or("."))?;
    let file = option(arguments, "-f --file");
    let text = tree.first(dir, &file.map_or(vec!["GNUmakefile", "makefile", "Makefile"], |it| vec![it]))?;
    let (overrides, mut targets): (Vec<&str>, Vec<&str>) =
        operands(arguments, "-C --directory -f --file").into_iter().partition(|it| it.contains('='));
    targets.retain(|it| it.parse::<u32>().is_err());
    let mut values = BTreeMap::from_iter(
        [("MAKE", "make"), ("CC", "cc"), ("CXX", "c++"), ("RM", "rm -f"), ("MAKEFILE_LIST", "Makefile")]
            .map(|(name, value)| (name.to_owned(), value.to_owned())),
    );
    values.extend(["CURDIR", "PWD"].map(|name| (name.to_owned(), bare_folder(dir).replace('$', "$$"))));
    let known = environment.iter().filter(|(_, value)| !value.contains([LATER, '\u{1}']));
    values.extend(known.map(|(name, value)| (name.clone(), value.replace('$', "$$"))));
    let fixed =
        overrides.iter().filter_map(|it| it.split_once('=')).map(|(name, value)| (name.into(), value.into()));
    let mut makefile = Makefile {
        variables: Variables { tree, dir, values, fixed: fixed.collect(), budget: 20_000.into() },
        rules: BTreeMap::new(),
        first_target: None,
        exported: Vec::new(),
        exports_all: false,
        includes: 0,
    };
    makefile.read(&text);
    let first = makefile.variables.values.get(".DEFAULT_GOAL").cloned().or(makefile.first_target.clone());
    targets.extend(first.as_deref().filter(|_| targets.is_empty()));
    let options =
        Vec::from_iter(file.into_iter().flat_map(|it| ["-f", it]).chain(overrides).map(str::to_owned));
    match targets[..] {
        [target] => makefile.steps(target, options),
        _ => Some(targets.iter().map(|target| call(dir, &options, target)).collect()),
    }
}

fn call(dir: &Path, options: &[String], target: &str) -> Step {
    Step::new(dir, format!("make {}", words(options.iter().map(String::as_str).chain([target]))))
}

impl Makefile<'_> {
    fn read(&mut self, text: &str) {
        let text = text.replace("\\\n\t", " ").replace("\\\n", " ");
        let (mut lines, mut targets) = (text.lines(), Vec::<String>::new());
        // For each open condition: whether this branch holds, and whether any has.
        let mut conditions: Vec<(bool, bool)> = Vec::new();
        while let Some(line) = lines.next() {
            let is_active = conditions.iter().all(|it| it.0);
            if let Some(command) = line.strip_prefix('\t').filter(|_| !targets.is_empty()) {
                for target in targets.iter().filter(|_| is_active) {
                    self.rules.entry(target.clone()).or_default().recipe.push(command.to_owned());
                }
                continue;
            }
            let line = line.replace("\\#", "\u{2}");
            let line = line.split('#').next().unwrap_or_default().trim().replace('\u{2}', "#");
            let (word, rest) = line.split_once([' ', '\t']).map_or((&*line, ""), |it| (it.0, it.1.trim()));
            match word {
                "ifeq" | "ifneq" | "ifdef" | "ifndef" => {
                    conditions.push((self.holds(&line), self.holds(&line)))
                }
                "else" => {
                    let has_held = conditions.pop().is_some_and(|it| it.1);
                    let holds = !has_held && (rest.is_empty() || self.holds(rest));
                    conditions.push((holds, holds || has_held));
                }
                "endif" => drop(conditions.pop()),
                "define" => {
                    let body =
                        Vec::from_iter(lines.by_ref().take_while(|it| it.trim() != "endef")).join("\n");
                    self.variables.values.insert(rest.trim_end_matches([' ', '=', ':']).to_owned(), body);
                }
                _ if !is_active || line.is_empty() => {}
                "include" | "-include" | "sinclude" => self.include(rest),
                _ => targets = self.statement(&line),
            }
        }
    }

    fn include(&mut self, names: &str) {
        for name in self.variables.expand(names).split_whitespace() {
            let text = resolve(self.variables.dir, name).and_then(|path| self.variables.tree.text(&path));
            self.includes += 1;
            if let Some(text) = text.filter(|_| self.includes < 50) {
                self.read(&text);
            }
        }
    }

    fn holds(&self, condition: &str) -> bool {
        let (word, rest) = condition.split_once([' ', '\t']).unwrap_or((condition, ""));
        let rest = rest.trim();
        let is_so = match rest.strip_prefix('(').and_then(|it| it.strip_suffix(')')) {
            _ if word.ends_with("def") => !self.variables.expand(&format!("$({rest})")).is_empty(),
            Some(pair) => split_outside(pair, &[',']).is_some_and(|(one, other)| {
                self.variables.expand(one).trim() == self.variables.expand(&other[1..]).trim()
            }),
            None => shlex::split(&self.variables.expand(rest)).is_some_and(|it| it.first() == it.last()),
        };
        is_so == among(word, "ifeq ifdef")
    }

    /// Reads an assignment or the head of a rule, and gives the targets whose recipe follows.
    fn statement(&mut self, line: &str) -> Vec<String> {
        let head =
            split_outside(line, &[':', '=']).filter(|it| !it.1.trim_start_matches(':').starts_with('='));
        let Some((names, rest)) = head else {
            self.assign(line);
            return Vec::new();
        };
        let targets = Vec::from_iter(self.variables.expand(names).split_whitespace().map(str::to_owned));
        let rest = rest.trim_start_matches(':');
        let (listed, recipe) =
            split_outside(rest, &[';']).map_or((rest, None), |it| (it.0, Some(&it.1[1..])));
        self.exports_all |= names.trim() == ".EXPORT_ALL_VARIABLES";
        for target in &targets {
            let rule = self.rules.entry(target.clone()).or_default();
            if split_outside(listed, &['=']).is_some() {
                rule.assignments.push(rest.trim().to_owned());
                continue;
            }
            let prerequisites = self.variables.expand(listed);
            rule.prerequisites
                .extend(prerequisites.split_whitespace().filter(|it| *it != "|").map(str::to_owned));
            rule.recipe.extend(recipe.map(str::to_owned));
            self.first_target =
                self.first_target.take().or((!target.starts_with('.')).then(|| target.clone()));
        }
        targets
    }

    /// Gives the name that it set.
    fn assign(&mut self, line: &str) -> Option<String> {
        self.exports_all |= line == "export";
        let (head, value) = line.split_once('=').unwrap_or((line, ""));
        let names = head.trim_end_matches([':', '?', '+', '!']);
        if let Some(exported) = names.strip_prefix("export ") {
            self.exported.extend(exported.split_whitespace().map(str::to_owned));
        }
        let name = names.split_whitespace().last().filter(|_| line.contains('='))?.to_owned();
        let (value, old) = (value.trim(), self.variables.values.get(&name));
        let value = match &head[names.len()..] {
            "?" if old.is_some() => return Some(name),
            "?" if std::env::var_os(&name).is_some() => format!("$${{{name}}}"),
            "+" => format!("{} {value}", old.map_or("", String::as_str)).trim().to_owned(),
            "!" => format!("$(shell {value})"),
            ":" | "::" => self.variables.expand(value).replace('$', "$$"),
            _ => value.to_owned(),
        };
        self.variables.values.insert(name.clone(), value);
        Some(name)
    }

    /// Finds the rule for a target, and the text for which its `%` stands.
    fn rule<'n>(&self, target: &'n str) -> Option<(&String, &'n str)> {
        let exact = self.rules.get_key_value(target).map(|it| (it.0, ""));
        exact.or_else(|| {
            let stem = |name: &str| {
                let (start, end) = name.split_once('%').filter(|_| name != "%")?;
                target.strip_prefix(start)?.strip_suffix(end)
            };
            self.rules.keys().find_map(|name| Some((name, stem(name)?)))
        })
    }

    fn steps(&mut self, target: &str, mut options: Vec<String>) -> Option<Vec<Step>> {
        let (name, stem) = self.rule(target).map(|(name, stem)| (name.clone(), stem))?;
        let (rule, dir) = (self.rules.remove(&name)?, self.variables.dir);
        for assignment in &rule.assignments {
            let name = self.assign(assignment).unwrap_or_default();
            options
                .push(format!("{name}={}", self.variables.expand(&format!("$({name})")).replace('$', "$$")));
        }
        let prerequisites = Vec::from_iter(rule.prerequisites.iter().map(|it| it.replace('%', stem)));
        let mut steps = Vec::new();
        for name in &prerequisites {
            // A file that the tree has is as new as its sources.
            let is_tracked = resolve(dir, name).is_some_and(|path| self.variables.tree.has(&path));
            if !is_tracked && (self.rule(name).is_some() || name.contains(UNRESOLVED)) {
                steps.push(call(dir, &options, name));
            }
        }
        let first = prerequisites.first().cloned().unwrap_or_default();
        let folder = target.rsplit_once('/').map_or(".", |it| it.0);
        let automatic =
            [("@", target), ("<", &first), ("^", &prerequisites.join(" ")), ("*", stem), ("@D", folder)];
        self.variables.values.extend(automatic.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let lines = rule.recipe.iter().map(|line| self.variables.expand(line));
        let mut lines = Vec::from_iter(lines.flat_map(|text| {
            Vec::from_iter(
                text.lines().map(|it| it.trim_start_matches(['@', '-', '+', ' ', '\t']).to_owned()),
            )
        }));
        if self.rules.contains_key(".ONESHELL") {
            lines = vec![lines.join("\n")];
        }
        let step = Step { variables: self.environment(), ..Step::new(dir, "") };
        steps.extend(lines.into_iter().map(|line| step.running(line)));
        Some(steps)
    }

    fn environment(&self) -> Vec<(String, String)> {
        let Variables { values, fixed, .. } = &self.variables;
        let is_exported = |name: &&String| {
            let is_own = !among(name, "MAKE CC CXX RM MAKEFILE_LIST CURDIR PWD");
            name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_')
                && (self.exports_all && is_own || self.exported.contains(name) || fixed.contains_key(*name))
        };
        let names =
            values.keys().filter(|name| !fixed.contains_key(*name)).chain(fixed.keys()).filter(is_exported);
        names.map(|name| (name.clone(), expanding(&self.variables.expand(&format!("$({name})"))))).collect()
    }
}
