//! The tables of tasks in `pyproject.toml`: those of Poe, PDM, Hatch and taskipy.

use std::path::Path;

use serde_json::Value;

use super::yaml::{list, scalar};
use crate::runner::stated::scope::Scope;
use crate::runner::stated::task::{
    Step, Tree, UNRESOLVED, bare_folder, expanding, loading, resolve, substitute, words,
};

pub(super) fn toml(tree: &Tree<'_>, dir: &Path, name: &str) -> Option<Value> {
    toml::from_str(&tree.text(&dir.join(name))?).ok()
}

fn table(tree: &Tree<'_>, dir: &Path, tool: &str) -> Option<Value> {
    let text = tree.text(&dir.join("pyproject.toml")).filter(|text| text.contains(tool))?;
    toml::from_str::<Value>(&text).ok()?.get_mut("tool")?.get_mut(tool).map(Value::take)
}

/// Whether `pdm run NAME` or `hatch run NAME` calls a task, and not a program.
pub(in crate::runner::stated) fn is_task(tree: &Tree<'_>, scope: &Scope, tool: &str, name: &str) -> bool {
    let arguments = ["run", name].map(str::to_owned);
    let find = if tool == "pdm" { pdm } else { hatch };
    scope.dir.as_ref().is_some_and(|dir| find(tree, dir, &arguments).is_some())
}

fn empty_step(dir: &Path, path: &Value, tables: &[&Value]) -> Option<Step> {
    let pairs = tables.iter().filter_map(|it| it.as_object()).flatten();
    let value = |it: &Value| Some(expanding(&fill(&scalar(it).or(scalar(&it["default"]))?, dir, &[])));
    let variables = pairs.filter_map(|(name, it)| Some((name.clone(), value(it)?))).collect();
    Some(Step { variables, ..Step::new(&resolve(dir, path.as_str().unwrap_or("."))?, "") })
}

/// Loads the tool's files of variables, and then the task's own.
fn with_env_files(files: [&Value; 2], text: String) -> String {
    let files = files.into_iter().flat_map(list).filter_map(Value::as_str);
    files.rev().fold(text, |text, file| loading(file, &text))
}

/// Fills in the placeholders of these tools. Arguments go at the end of a command that has no place for them.
fn fill(text: &str, dir: &Path, given: &[String]) -> String {
    let text = text.replace("${POE_ROOT}", &bare_folder(dir)).replace("$POE_ROOT", &bare_folder(dir));
    let filled =
        substitute(&text, "{", "}", &mut |inner| match inner.split_once(':').unwrap_or((inner, "")) {
            ("args", default) if given.is_empty() => fill(default, dir, &[]),
            ("args", _) => words(given),
            ("root", _) => bare_folder(dir),
            ("env", rest) => {
                rest.split_once(':').map_or(format!("${{{rest}}}"), |it| format!("${{{}:-{}}}", it.0, it.1))
            }
            ("matrix" | "env_name" | "verbosity", _) => UNRESOLVED.to_owned(),
            _ => format!("{{{inner}}}"),
        });
    if text.contains("{args") { filled } else { format!("{filled} {}", words(given)).trim().to_owned() }
}

pub(super) fn poe(tree: &Tree<'_>, dir: &Path, arguments: &[String]) -> Option<Vec<Step>> {
    let (table, (name, given)) = (table(tree, dir, "poe")?, arguments.split_first()?);
    let task = table["tasks"].get(name)?;
    let step = empty_step(dir, &task["cwd"], &[&table["env"], &task["env"]])?;
    let command = |entry: &Value| {
        let own = entry["cmd"].as_str().map(|it| it.trim().replace("\\\n", " ").replace('\n', " "));
        let own = own.or(scalar(&entry["shell"])).map(|it| fill(&it, dir, given));
        own.or(entry.as_str().or(entry["ref"].as_str()).map(|name| format!("poe {name}")))
    };
    let mut texts = Vec::from_iter(list(&task["deps"]).into_iter().filter_map(command));
    match task.as_str() {
        Some(text) => texts.push(fill(&text.trim().replace('\n', " "), dir, given)),
        None => texts.extend(list(task.get("sequence").unwrap_or(task)).into_iter().filter_map(command)),
    }
    let files = [&table["envfile"], &task["envfile"]];
    Some(texts.into_iter().map(|text| step.running(with_env_files(files, text))).collect())
}

pub(super) fn pdm(tree: &Tree<'_>, dir: &Path, arguments: &[String]) -> Option<Vec<Step>> {
    let arguments =
        Vec::from_iter(arguments.iter().skip_while(|it| *it == "run" || it.starts_with('-')).cloned());
    let (table, (name, given)) = (table(tree, dir, "pdm")?, arguments.split_first()?);
    let (scripts, before) = (&table["scripts"], format!("pre_{name}"));
    let task = scripts.get(name)?;
    let step = empty_step(dir, &task["working_dir"], &[&scripts["_"]["env"], &task["env"]])?;
    let mut texts = Vec::from_iter(scripts.get(&before).map(|_| format!("pdm run {before}")));
    let listed = task["cmd"].as_array().map(|all| {
        let quoted = |it: &str| if it.starts_with("{args") { it.to_owned() } else { words([it]) };
        Vec::from_iter(all.iter().filter_map(Value::as_str).map(quoted)).join(" ")
    });
    texts.extend(listed.or([task, &task["cmd"], &task["shell"]].into_iter().find_map(scalar)));
    texts.extend(list(&task["composite"]).into_iter().filter_map(scalar).map(|it| format!("pdm run {it}")));
    let files = [&scripts["_"]["env_file"], &task["env_file"]].map(|it| it.get("override").unwrap_or(it));
    Some(texts.iter().map(|text| step.running(with_env_files(files, fill(text, dir, given)))).collect())
}

pub(super) fn taskipy(tree: &Tree<'_>, dir: &Path, arguments: &[String]) -> Option<Vec<Step>> {
    let (table, (name, given)) = (table(tree, dir, "taskipy")?, arguments.split_first()?);
    let (tasks, before) = (&table["tasks"], format!("pre_{name}"));
    let task = tasks.get(name)?;
    let text = substitute(&scalar(task).or(scalar(&task["cmd"]))?, "{", "}", &mut |name| {
        scalar(&table["variables"][name]).unwrap_or(format!("{{{name}}}"))
    });
    let mut steps = Vec::from_iter(tasks.get(&before).map(|_| Step::new(dir, format!("task {before}"))));
    steps.push(empty_step(dir, &task["cwd"], &[])?.running(fill(&text, dir, given)));
    Some(steps)
}

pub(super) fn hatch(tree: &Tree<'_>, dir: &Path, arguments: &[String]) -> Option<Vec<Step>> {
    let table = toml(tree, dir, "hatch.toml")
        .filter(|it| it["envs"].is_object())
        .or_else(|| table(tree, dir, "hatch"))?;
    let environments = &table["envs"];
    if arguments.first()? == "test" {
        let own = environments.get("hatch-test")?;
        let named = |key: &str| words(list(&own[key]).into_iter().filter_map(scalar));
        let places = if own["default-args"].is_null() { "tests".to_owned() } else { named("default-args") };
        let text = scalar(&own["scripts"]["run"]).unwrap_or("pytest {args}".to_owned());
        let text = text
            .replace("{env:HATCH_TEST_ARGS:}", "")
            .replace("{args}", &format!("{} {places}", named("extra-args")));
        return Some(vec![empty_step(dir, &Value::Null, &[&own["env-vars"]])?.running(fill(
            &text,
            dir,
            &[],
        ))]);
    }
    let at =
        arguments.iter().position(|it| it != "run" && !it.starts_with(['+', '-'])).filter(|at| *at > 0)?;
    let (name, script) = arguments[at].split_once(':').unwrap_or(("default", &arguments[at]));
    let (own, default) = (&environments[name.split('.').next()?], &environments["default"]);
    let find = |script: &str| own["scripts"].get(script).or(default["scripts"].get(script));
    let step = empty_step(dir, &Value::Null, &[&default["env-vars"], &own["env-vars"]])?;
    let command = |text: String| {
        let text = fill(text.trim_start_matches("- "), dir, &arguments[at + 1..]);
        let first = text.split(' ').next().unwrap_or_default();
        step.running(if first != script && find(first).is_some() {
            format!("hatch run {name}:{text}")
        } else {
            text
        })
    };
    Some(list(find(script)?).into_iter().filter_map(scalar).map(command).collect())
}
