//! tox, in any of its four files. We read an environment's commands, and never have tox build it.

use std::collections::BTreeMap;
use std::path::Path;

use configparser::ini::Ini;
use serde_json::Value;

use super::job::is_special_name;
use super::pyproject::toml;
use super::yaml::list;
use crate::runner::stated::task::{
    Step, Tree, UNRESOLVED, among, folder, loading, mentions, option, resolve, substitute, variable, word,
    words,
};

/// Each section's settings as lines, in the terms of `tox.ini`. Keys have no underscores, since both spellings are used.
type Sections = BTreeMap<String, BTreeMap<String, String>>;

struct Environment<'s> {
    sections: &'s Sections,
    name: &'s str,
    dir: &'s Path,
    given: &'s [String],
}

pub(super) fn steps(tree: &Tree<'_>, dir: &Path, arguments: &[String]) -> Option<Vec<Step>> {
    let sections = sections(tree, dir)?;
    let (own, given) =
        arguments.split_at(arguments.iter().position(|it| it == "--").unwrap_or(arguments.len()));
    let listed = ["tox", "tox:tox"].iter().find_map(|name| sections.get(*name)?.get("envlist"));
    let asked = option(own, "-e").filter(|it| !it.contains(UNRESOLVED));
    let mut names = generated(asked.or(listed.map(String::as_str)).unwrap_or("py"));
    names.retain(|name| asked.is_some() || !is_special_name(name) && !name.starts_with("pypy"));
    names.sort_by_key(|name| (!name.contains("sqlite"), mentions(name, "cov coverage")));
    // Environments that differ only in versions or in their database run the same tests.
    let kind = |name: &str| {
        const VARIANTS: &str = "py pypy cov coverage nocov main djmain djangomain latest dev min minimal lowest oldest \
            linux sqlite postgres postgresql mysql mariadb";
        let factors =
            name.split('-').filter(|it| !it.contains(|it: char| it.is_ascii_digit()) && !among(it, VARIANTS));
        Vec::from_iter(factors).join("-")
    };
    if names.iter().any(|name| kind(name).is_empty() && Environment::has_commands(&sections, name))
        && asked.is_none()
    {
        let has_own_section = |name: &String| sections.contains_key(&format!("testenv:{name}"));
        names.retain(|name| kind(name).is_empty() || !has_own_section(name));
    }
    names.extend(
        ["py", "test", "tests"]
            .map(str::to_owned)
            .into_iter()
            .filter(|_| listed.is_none() && asked.is_none()),
    );
    let (mut steps, mut kinds, mut seen) = (Vec::new(), Vec::new(), Vec::new());
    for name in &names {
        let environment =
            Environment { sections: &sections, name, dir, given: given.get(1..).unwrap_or_default() };
        let own = if kinds.contains(&kind(name)) { Vec::new() } else { environment.steps()? };
        let texts = Vec::from_iter(own.iter().map(|step| (step.dir.clone(), step.text.clone())));
        if !seen.contains(&texts) {
            steps.extend(own);
            seen.push(texts);
        }
        kinds.push(kind(name));
    }
    Some(steps)
}

fn sections(tree: &Tree<'_>, dir: &Path) -> Option<Sections> {
    let setup = || tree.text(&dir.join("setup.cfg")).filter(|text| text.contains("[testenv"));
    if let Some(text) =
        tree.text(&dir.join("tox.ini")).filter(|text| text.contains("[testenv")).or_else(setup)
    {
        return ini(text);
    }
    let table = toml(tree, dir, "tox.toml")
        .or_else(|| Some(toml(tree, dir, "pyproject.toml")?["tool"]["tox"].take()))?;
    if let Some(text) = table["legacy_tox_ini"].as_str() {
        return ini(text.to_owned());
    }
    let named =
        table["env"].as_object().into_iter().flatten().map(|(name, it)| (format!("testenv:{name}"), it));
    let all =
        [("tox".to_owned(), &table), ("testenv".to_owned(), &table["env_run_base"])].into_iter().chain(named);
    let settings = |table: &Value| {
        let entries = table.as_object().into_iter().flatten();
        entries.map(|(key, value)| (key.replace('_', ""), as_lines(key, value))).collect()
    };
    table.is_object().then(|| all.map(|(name, table)| (name, settings(table))).collect())
}

fn ini(text: String) -> Option<Sections> {
    let mut parser = Ini::new_cs();
    parser.set_multiline(true);
    parser.set_inline_comment_symbols(Some(&[]));
    let settings = |(name, values): (String, std::collections::HashMap<String, Option<String>>)| {
        (
            name,
            values
                .into_iter()
                .map(|(key, value)| (key.replace('_', ""), value.unwrap_or_default()))
                .collect(),
        )
    };
    Some(parser.read(text).ok()?.into_iter().map(settings).collect())
}

/// Writes a TOML setting as `tox.ini` would have it.
fn as_lines(key: &str, value: &Value) -> String {
    fn argument(value: &Value) -> String {
        let default = || Vec::from_iter(list(&value["default"]).into_iter().map(argument)).join(" ");
        match value["replace"].as_str() {
            Some("posargs") => format!("{{posargs:{}}}", default()),
            Some("env") => format!("{{env:{}:{}}}", value["name"].as_str().unwrap_or_default(), default()),
            _ => match value.as_str() {
                Some(text) if text.contains("{posargs") => text.to_owned(),
                Some(text) if text.contains([' ', '"', '\'']) => word(text),
                text => text.unwrap_or(UNRESOLVED).to_owned(),
            },
        }
    }
    let line = |entry: &Value| Vec::from_iter(list(entry).into_iter().map(argument)).join(" ");
    let text = |value: &Value| value.as_str().map_or_else(|| line(value), str::to_owned);
    let lines: Vec<String> = match value.as_object().filter(|_| key.starts_with("set")) {
        Some(variables) => variables.iter().map(|(name, value)| format!("{name}={}", text(value))).collect(),
        None => list(value).into_iter().map(text).collect(),
    };
    lines.join("\n")
}

/// Expands a list such as `py{39,310}-a, lint`.
fn generated(list: &str) -> Vec<String> {
    let (mut names, mut depth) = (Vec::new(), 0);
    let is_gap = |letter: char| {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        depth == 0 && ",\n".contains(letter)
    };
    let mut waiting = Vec::from_iter(
        list.split(is_gap).map(|it| it.split('#').next().unwrap_or(it).replace([' ', '\n'], "")),
    );
    waiting.reverse();
    while let Some(name) = waiting.pop().filter(|_| names.len() < 500) {
        match name.split_once('{').and_then(|(start, rest)| Some((start, rest.split_once('}')?))) {
            Some((start, (choices, end))) => {
                waiting.extend(choices.rsplit(',').map(|it| format!("{start}{it}{end}")))
            }
            None => names.push(name),
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

impl Environment<'_> {
    fn has_commands(sections: &Sections, name: &str) -> bool {
        !Environment { sections, name, dir: Path::new(""), given: &[] }.setting("commands").is_empty()
    }

    fn steps(&self) -> Option<Vec<Step>> {
        let setting = |key| self.fill(&self.setting(key), 0);
        // A folder that tox makes is only there to keep the project's own off the path.
        let dir = resolve(self.dir, setting("changedir").trim()).filter(|it| !it.ends_with(".tox"));
        let assignments = setting("setenv");
        let pairs = assignments.lines().filter_map(|line| line.split_once('='));
        let variables = pairs.map(|(name, value)| (name.trim().to_owned(), word(value.trim()))).collect();
        let step = Step { variables, ..Step::new(dir.as_deref().unwrap_or(self.dir), "") };
        let commands = format!("{}\n{}", setting("commandspre"), setting("commands"));
        let lines =
            commands.lines().map(|line| line.trim_start_matches(['-', '!', ' '])).filter(|it| !it.is_empty());
        let files = assignments.lines().filter_map(|line| line.strip_prefix("file|"));
        let load = |text: String| files.clone().rev().fold(text, |text, file| loading(file, &text));
        lines.map(|line| Some(step.running(load(words(shlex::split(line)?))))).collect()
    }

    fn setting(&self, key: &str) -> String {
        let is_own = |name: &&String| {
            name.strip_prefix("testenv:")
                .is_some_and(|names| generated(names).iter().any(|it| it == self.name))
        };
        let mut sections = self.sections.keys().filter(is_own).map(String::as_str).chain(["testenv"]);
        sections.find_map(|section| self.lines(section, key)).unwrap_or_default()
    }

    /// The lines of a setting whose factors, as in `py39,!cov: pytest`, fit this environment.
    fn lines(&self, section: &str, key: &str) -> Option<String> {
        let text = self.sections.get(section)?.get(&key.replace('_', ""))?.replace("\\\n", " ");
        let has = |factor: &str| {
            self.name.split('-').any(|it| it == factor.trim_start_matches('!')) != factor.starts_with('!')
        };
        let is_condition = |text: &str| {
            !text
                .replace(", ", ",")
                .contains(|it: char| !it.is_ascii_alphanumeric() && !"{},!-_.".contains(it))
        };
        let lines = text.lines().map(str::trim).filter_map(|line| match line.split_once(": ") {
            Some((condition, rest)) if is_condition(condition) => {
                generated(condition).iter().any(|it| it.split('-').all(has)).then_some(rest.trim())
            }
            _ => Some(line),
        });
        Some(Vec::from_iter(lines.filter(|line| !line.is_empty() && !line.starts_with('#'))).join("\n"))
    }

    fn fill(&self, text: &str, depth: usize) -> String {
        if depth > 5 || text.len() > 1 << 12 {
            return UNRESOLVED.to_owned();
        }
        substitute(text, "{", "}", &mut |inner| {
            let (name, rest) = inner.split_once(':').unwrap_or((inner, ""));
            if let Some((section, key)) = inner.strip_prefix('[').and_then(|it| it.split_once(']')) {
                return self.fill(&self.lines(section, key).unwrap_or(UNRESOLVED.to_owned()), depth + 1);
            }
            match name.replace('_', "").as_str() {
                "posargs" if self.given.is_empty() => self.fill(rest, depth + 1),
                "posargs" => words(self.given),
                "env" => self.variable(rest, depth),
                "tty" => self.fill(rest.split_once(':').map_or("", |it| it.1), depth + 1),
                "toxinidir" | "toxroot" => folder(self.dir),
                "envtmpdir" | "envdir" | "envlogdir" | "toxworkdir" | "workdir" | "tempdir" => {
                    folder(&self.dir.join(".tox"))
                }
                "envpython" | "basepython" => "python".to_owned(),
                "envbindir" => "bin".to_owned(),
                "envname" => self.name.to_owned(),
                "/" => "/".to_owned(),
                "" => ":".to_owned(),
                _ => UNRESOLVED.to_owned(),
            }
        })
    }

    /// The value of `{env:NAME:default}`.
    fn variable(&self, reference: &str, depth: usize) -> String {
        let (name, default) = reference.split_once(':').unwrap_or((reference, ""));
        let assignments = self.setting("setenv");
        let own = assignments.lines().filter_map(|line| line.split_once('=')).rfind(|it| it.0.trim() == name);
        match own.map(|it| it.1.trim()).filter(|value| !value.contains(&format!("env:{name}"))) {
            Some(value) => self.fill(value, depth + 1),
            None if std::env::vars_os().any(|it| it.0 == name) => variable(name),
            None => self.fill(default, depth + 1),
        }
    }
}
