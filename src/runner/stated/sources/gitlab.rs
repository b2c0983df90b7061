//! GitLab's `.gitlab-ci.yml`.

use std::path::Path;

use serde_json::Value;

use super::job::Job;
use super::yaml::{list, scalar, yaml};
use crate::runner::stated::task::{Step, TOP, Tree, expanding};

pub(super) fn jobs(tree: &Tree<'_>) -> Vec<Job> {
    let file = tree.text(Path::new(".gitlab-ci.yml")).and_then(|text| yaml(&text)).unwrap_or_default();
    let all = file.as_object().into_iter().flatten().filter(|(name, _)| !name.starts_with('.'));
    all.filter_map(|(name, job)| read_job(&file, name, job)).collect()
}

fn read_job(file: &Value, name: &str, job: &Value) -> Option<Job> {
    // The job comes first, then what it extends, then the file's defaults.
    let (mut levels, mut at) = (vec![job], 0);
    while let Some(level) = levels.get(at).filter(|_| at < 20) {
        let names = list(&level["extends"]).into_iter().rev().filter_map(Value::as_str);
        levels.extend(names.map(|name| &file[name]));
        at += 1;
    }
    levels.extend([&file["default"], file]);
    let setting = |key: &str| levels.iter().find_map(|level| level.get(key));
    let is_rare =
        setting("only").is_some_and(|it| list(it).iter().all(|it| *it == "schedules" || *it == "tags"));
    if is_rare || setting("when").is_some_and(|it| it == "manual") {
        return None;
    }
    let fill = |text: String| {
        text.replace("${CI_PROJECT_DIR}", "$CI_PROJECT_DIR")
            .replace("$CI_PROJECT_DIR", &format!("${{{TOP}}}"))
    };
    let scripts = setting("before_script").into_iter().chain([setting("script")?]);
    let lines = scripts.flat_map(list).flat_map(list).filter_map(scalar);
    let pairs = levels.iter().rev().filter_map(|level| level["variables"].as_object()).flatten();
    let value = |it: &Value| Some(expanding(&fill(scalar(it).or(scalar(&it["value"]))?)));
    let step = Step {
        variables: pairs.filter_map(|(name, it)| Some((name.clone(), value(it)?))).collect(),
        ..Step::new(Path::new(""), fill(Vec::from_iter(lines).join("\n")))
    };
    Some(Job { name: name.to_owned(), steps: vec![step], has_services: setting("services").is_some() })
}
