//! The `Taskfile.yml` of Task.

use std::path::Path;

use serde_json::Value;

use super::yaml::{list, scalar, yaml};
use crate::runner::stated::task::{
    Step, Tree, UNRESOLVED, bare_folder, expanding, resolve, substitute, word,
};

pub(super) fn steps(tree: &Tree<'_>, dir: &Path, arguments: &[String]) -> Option<Vec<Step>> {
    let file = yaml(&tree.first(dir, &["Taskfile.yml", "Taskfile.yaml", "taskfile.yml", "taskfile.yaml"])?)?;
    let task = file["tasks"].get(arguments.first()?)?;
    let value = |value: &Value| value["sh"].as_str().map(|it| format!("$({it})")).or(scalar(value));
    let fill = |text: &str| {
        substitute(text, "{{", "}}", &mut |name| match name.trim().trim_start_matches('.') {
            "CLI_ARGS" => Vec::from_iter(arguments.iter().skip(2).map(|it| word(it))).join(" "),
            "ROOT_DIR" | "TASKFILE_DIR" => bare_folder(dir),
            name => {
                let found = value(&task["vars"][name]).or(value(&file["vars"][name]));
                found.filter(|it| !it.contains("{{")).unwrap_or(UNRESOLVED.to_owned())
            }
        })
    };
    let variables = [&file["env"], &task["env"]].into_iter().filter_map(Value::as_object).flatten();
    let step = Step {
        variables: variables
            .filter_map(|(name, it)| Some((name.clone(), expanding(&fill(&value(it)?)))))
            .collect(),
        ..Step::new(&resolve(dir, &fill(task["dir"].as_str().unwrap_or(".")))?, "")
    };
    let call = |name: &str, entry: &Value| {
        Step::new(
            dir,
            if entry["vars"].is_null() { format!("task {}", word(name)) } else { UNRESOLVED.to_owned() },
        )
    };
    let mut steps = Vec::from_iter(
        list(&task["deps"]).into_iter().filter_map(|it| Some(call(it.as_str().or(it["task"].as_str())?, it))),
    );
    for entry in list(if task.is_object() { task.get("cmds").unwrap_or(&task["cmd"]) } else { task }) {
        steps.extend(entry["task"].as_str().map(|name| call(name, entry)));
        steps.extend(entry.as_str().or(entry["cmd"].as_str()).map(|text| step.running(fill(text))));
    }
    Some(steps)
}
