//! GitHub's workflows.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::job::{Job, is_special_name};
use super::yaml::{list, scalar, yaml};
use crate::runner::stated::task::{
    Step, TOP, Tree, UNRESOLVED, among, mentions, resolve, substitute, variable, word,
};

pub(super) fn jobs(tree: &Tree<'_>) -> Vec<Job> {
    let mut jobs = Vec::new();
    for path in tree.below(Path::new(".github/workflows")) {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let is_wanted =
            path.extension().is_some_and(|it| it == "yml" || it == "yaml") && !is_special_name(&name);
        let Some(workflow) = is_wanted.then(|| yaml(&tree.text(path)?)).flatten().filter(runs_on_changes)
        else {
            continue;
        };
        let all = workflow["jobs"].as_object().into_iter().flatten();
        jobs.extend(
            all.flat_map(|(id, job)| {
                variants(job).into_iter().filter_map(|job| read_job(&workflow, id, &job))
            }),
        );
    }
    jobs
}

fn runs_on_changes(workflow: &Value) -> bool {
    let events = &workflow["on"];
    let is_for_tags = events["push"]["tags"].is_array() && events["push"]["branches"].is_null();
    let mut names = Vec::from_iter(list(events).into_iter().filter_map(Value::as_str));
    names.extend(events.as_object().into_iter().flatten().map(|it| it.0.as_str()));
    names
        .iter()
        .any(|name| among(name, "pull_request merge_group workflow_call") || *name == "push" && !is_for_tags)
}

/// Fills in what a matrix says of folders and features: a job for each folder, each with the widest features.
/// Anything else that it varies may split the tests or need another machine, and stays unresolved.
fn variants(job: &Value) -> Vec<Value> {
    let matrix = &job["strategy"]["matrix"];
    let mut values: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    let extras = list(&matrix["include"]).into_iter().filter(|it| !is_special_name(&it.to_string()));
    for (key, given) in [matrix].into_iter().chain(extras).filter_map(Value::as_object).flatten() {
        values.entry(key).or_default().extend(list(given).into_iter().filter_map(Value::as_str));
    }
    let fill = |job: &Value, key: &str, value: &str| {
        let quoted = Value::from(value).to_string();
        let text = substitute(&job.to_string(), "${{", "}}", &mut |expression| match expression
            .trim()
            .strip_prefix("matrix.")
        {
            Some(name) if name == key => quoted[1..quoted.len() - 1].to_owned(),
            _ => format!("${{{{{expression}}}}}"),
        });
        serde_json::from_str::<Value>(&text).unwrap_or_default()
    };
    let mut job = job.clone();
    for (key, choices) in values.iter().filter(|(key, _)| mentions(key, "feature features flag flags tags")) {
        let usual = choices.iter().filter(|it| !is_special_name(it) && !it.contains("unstable"));
        let width = |it: &&&str| (mentions(it, "all full"), !it.contains("no-default"), it.len());
        if let Some(widest) = usual.max_by_key(width) {
            job = fill(&job, key, widest);
        }
    }
    let text = job.to_string().replace(' ', "");
    let is_folder = |key: &str| {
        let starts = ["\"working-directory\":\"", "cd", "--directory"];
        let after = starts.iter().flat_map(|start| text.split(start).skip(1));
        after
            .filter_map(|it| it.split(['"', '&', '\\']).next())
            .any(|it| it.contains(&format!("matrix.{key}}}")))
    };
    match values.iter().find(|(key, _)| is_folder(key)) {
        Some((key, folders)) => folders.iter().take(100).map(|folder| fill(&job, key, folder)).collect(),
        None => vec![job],
    }
}

fn read_job(workflow: &Value, id: &str, job: &Value) -> Option<Job> {
    let (all, machine) = (list(&job["steps"]), job["runs-on"].to_string());
    let is_nightly = |step: &&Value| {
        step["uses"].as_str().is_some_and(|it| it.ends_with("@nightly"))
            || step["with"]["toolchain"].as_str().is_some_and(|it| it.starts_with("nightly"))
    };
    let is_rare = job["if"].as_str().is_some_and(|it| it.contains("== 'schedule'") && !it.contains("||"));
    if machine.contains("windows") || all.iter().any(is_nightly) || job["if"] == false || is_rare {
        return None;
    }
    let title = substitute(job["name"].as_str().unwrap_or_default(), "${{", "}}", &mut |_| String::new());
    let name = format!("{id} {title} {}", if machine.contains("macos") { "macos" } else { "" });
    let steps = all.into_iter().filter_map(|step| read_step([workflow, job, step])).collect();
    Some(Job { name, steps, has_services: job["services"].is_object() })
}

/// `levels` are the workflow, the job and the step.
fn read_step(levels: [&Value; 3]) -> Option<Step> {
    let [workflow, job, step] = levels;
    let setting = |key: &str| {
        let found = [&step[key], &job["defaults"]["run"][key], &workflow["defaults"]["run"][key]];
        found.into_iter().find_map(Value::as_str)
    };
    let is_wanted = !is_special_name(step["name"].as_str().unwrap_or_default())
        && scalar(&step["if"]).is_none_or(|condition| usually_holds(&condition))
        && setting("shell").is_none_or(|shell| mentions(shell, "bash sh"));
    let with = |key: &str| step["with"][key].as_str().unwrap_or_default();
    let cargo = step["uses"].as_str().filter(|it| it.starts_with("actions-rs/cargo"));
    let text = scalar(&step["run"]).or(cargo.map(|_| format!("cargo {} {}", with("command"), with("args"))));
    let fill = |text: &str, top: &str| {
        substitute(text, "${{", "}}", &mut |expression| {
            let own = expression.trim().strip_prefix("env.").and_then(|name| {
                levels
                    .iter()
                    .rev()
                    .find_map(|level| scalar(&level["env"][name]))
                    .filter(|it| !it.contains("${{"))
            });
            own.unwrap_or(if expression.trim() == "github.workspace" { top } else { UNRESOLVED }.to_owned())
        })
    };
    let top = format!("${{{TOP}}}");
    let text = fill(&text.filter(|_| is_wanted)?, &top)
        .replace("${GITHUB_WORKSPACE}", &top)
        .replace("$GITHUB_WORKSPACE", &top);
    let pairs = levels.iter().filter_map(|level| level["env"].as_object()).flatten();
    let variables =
        pairs.filter_map(|(name, value)| Some((name.clone(), word(&fill(&scalar(value)?, &variable(TOP))))));
    let dir = resolve(Path::new(""), &fill(setting("working-directory").unwrap_or("."), &top))?;
    Some(Step { dir, variables: variables.collect(), text })
}

/// Whether a step's condition holds in an ordinary run on Linux.
fn usually_holds(condition: &str) -> bool {
    let holds = |term: &str| {
        let is_negated =
            term.contains("!=") || term.trim_start_matches([' ', '$', '{', '(']).starts_with('!');
        let is_usual = mentions(term, "ubuntu linux stable always success true pull changed changes");
        is_usual != is_negated
    };
    condition.split("||").any(|choice| choice.split("&&").all(holds))
}
