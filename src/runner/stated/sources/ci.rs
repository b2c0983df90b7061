//! What CI services share: reading YAML, and telling the everyday test job from the others.

use std::cell::RefCell;
use std::rc::Rc;

use serde_json::Value;
use yaml_rust2::{Yaml, YamlLoader};

use super::{github, gitlab};
use crate::git::Oid;
use crate::runner::stated::task::{Step, Tree, mentions};
use crate::runner::stated::test_step::{MAY_NEED_SERVICES, SPECIAL};
use crate::runner::stated::variables::leads_to_service;

/// Limits on a YAML file, in which aliases can make a little text stand for very much.
const MOST_VALUES: usize = 200_000;
const DEEPEST: usize = 60;

pub(in crate::runner::stated) struct Job {
    pub(super) name: String,
    pub(in crate::runner::stated) steps: Vec<Step>,
    pub(in crate::runner::stated) has_services: bool,
}

/// Lists the jobs that may run the everyday tests, the likeliest first.
pub(in crate::runner::stated) fn jobs(tree: &Tree<'_>) -> Rc<Vec<Job>> {
    thread_local! {
        /// Every suite of a tree asks.
        static LAST: RefCell<Option<(Oid, Rc<Vec<Job>>)>> = const { RefCell::new(None) };
    }
    if let Some((_, jobs)) = LAST.with_borrow(Clone::clone).filter(|last| last.0 == tree.project.tree) {
        return jobs;
    }
    let mut jobs = github::jobs(tree);
    jobs.extend(gitlab::jobs(tree));
    jobs.retain_mut(|job| {
        job.has_services |= job.steps.iter().any(|step| mentions(&step.text, "docker podman systemctl"));
        let has_services = job.has_services;
        for step in &mut job.steps {
            step.variables.retain(|(name, value)| !leads_to_service(name, value, has_services));
        }
        // Settings that are made for CI's services would not work without them.
        let names_own_settings = |step: &Step| {
            let values = step.variables.iter().filter(|it| it.0.contains("SETTINGS")).map(|it| it.1.as_str());
            let mut values = values
                .chain(step.text.split("--settings").skip(1).filter_map(|it| it.split_whitespace().next()));
            values.any(|it| mentions(it, "ci github gitlab docker postgres postgresql mysql"))
        };
        let needs_services =
            mentions(&job.name, MAY_NEED_SERVICES) || job.steps.iter().any(names_own_settings);
        !(is_special_name(&job.name) || has_services && needs_services)
    });
    jobs.sort_by_key(|job| {
        let is_variant =
            mentions(&job.name, "coverage cov msrv min minimal minimum lowest oldest beta macos race slow");
        let says = |text: &str| job.steps.iter().any(|step| step.text.contains(text));
        // More features run more tests, but may need the system's libraries that such a job installs.
        let has_all_features =
            says("test --all-features") || says("--workspace --all-features") || says("--all --all-features");
        let is_widest = has_all_features && !says("apt install") && !says("apt-get install");
        (
            job.has_services,
            is_variant,
            !is_widest,
            mentions(&job.name, MAY_NEED_SERVICES),
            !mentions(&job.name, "test tests unit"),
        )
    });
    let jobs = Rc::new(jobs);
    LAST.set(Some((tree.project.tree, Rc::clone(&jobs))));
    jobs
}

/// Whether a job, a step or an environment of this name is for something other than the everyday tests.
pub(super) fn is_special_name(name: &str) -> bool {
    const VARIANTS: &str = "cross wasm wasi nightly windows android ios freebsd asan tsan msan sanitizer sanitizers \
        valgrind loom downstream smoke gpu cuda playwright selenium mutants mutation";
    const OTHER_WORK: &str = "docs doc documentation release publish deploy lint typing examples";
    mentions(name, SPECIAL)
        || mentions(name, VARIANTS)
        || mentions(name, OTHER_WORK) && !mentions(name, "test tests ci")
}

/// Parses YAML, with its `<<` keys merged.
pub(super) fn yaml(text: &str) -> Option<Value> {
    fn convert(node: &Yaml) -> Value {
        match node {
            Yaml::String(text) | Yaml::Real(text) => text.as_str().into(),
            Yaml::Integer(number) => (*number).into(),
            Yaml::Boolean(truth) => (*truth).into(),
            Yaml::Array(items) => items.iter().map(convert).collect(),
            Yaml::Hash(pairs) => {
                let pairs =
                    pairs.iter().filter_map(|(key, value)| Some((scalar(&convert(key))?, convert(value))));
                let mut table = serde_json::Map::from_iter(pairs);
                let merged = table.remove("<<").unwrap_or_default();
                for (key, value) in list(&merged).into_iter().filter_map(Value::as_object).flatten() {
                    table.entry(key).or_insert(value.clone());
                }
                table.into()
            }
            _ => Value::Null,
        }
    }
    if is_too_large(text)? {
        return None;
    }
    YamlLoader::load_from_str(text).ok()?.last().map(convert)
}

/// Whether YAML nests too deeply, or has too many values once its aliases are written out.
fn is_too_large(text: &str) -> Option<bool> {
    use yaml_rust2::Event;
    let mut parser = yaml_rust2::parser::Parser::new_from_str(text);
    let (mut sizes, mut open, mut count) = (std::collections::HashMap::new(), Vec::new(), 0_usize);
    while count < MOST_VALUES && open.len() < DEEPEST {
        count += 1;
        match parser.next_token().ok()?.0 {
            Event::StreamEnd => return Some(false),
            Event::SequenceStart(anchor, ..) | Event::MappingStart(anchor, ..) => open.push((anchor, count)),
            Event::SequenceEnd | Event::MappingEnd => sizes.extend(open.pop().map(|it| (it.0, count - it.1))),
            Event::Alias(anchor) => count += sizes.get(&anchor).unwrap_or(&0),
            _ => {}
        }
    }
    Some(true)
}

/// The items of a list, or a single value as a list of one.
pub(super) fn list(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().collect(),
        Value::Null => Vec::new(),
        _ => vec![value],
    }
}

pub(super) fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}
