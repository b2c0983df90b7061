//! GitHub's workflows.

use std::path::Path;

use serde_json::Value;

use super::ci::{Job, is_special_name, list, scalar, yaml};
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
        jobs.extend(all.filter_map(|(id, job)| read_job(&workflow, id, job)));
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

fn read_job(workflow: &Value, id: &str, job: &Value) -> Option<Job> {
    let (all, machine) = (list(&job["steps"]), job["runs-on"].to_string());
    let is_nightly = |step: &&Value| {
        step["uses"].as_str().is_some_and(|it| it.ends_with("@nightly"))
            || step["with"]["toolchain"].as_str().is_some_and(|it| it.starts_with("nightly"))
    };
    if machine.contains("windows") || all.iter().any(is_nightly) || job["if"] == false {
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
