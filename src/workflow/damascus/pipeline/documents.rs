//! What the PRD, the spec, the plan and the tasks must hold.

use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde_json::json;

use super::stage::logged;
use super::tasks::{tasks, unnumbered};
use super::{Feature, Reply, SECTIONS, Stage};
use crate::finding::{Finding, Rule, Severity};
use crate::gates::trace::{Criterion, spelled_out, words};
use crate::workflow::markdown::{self, Line, Role};
use crate::workflow::spec;

pub(super) const DOCUMENTS: [&str; 3] = ["spec.md", "plan.md", "tasks.md"];

fn fault(path: &Path, line: Option<usize>, what: &str, next: &str) -> Finding {
    let place = line.map_or(String::new(), |line| format!(":{line}"));
    Finding::new(Rule::Pipeline, format!("{}{place} {what}", path.display()), next).at(path, line)
}

/// Says which section a heading opens, even if it is written like `## 2. R — Requirements (the what)`.
fn section_of(heading: &str) -> Option<&'static str> {
    let first = heading
        .split(|letter: char| !letter.is_alphabetic())
        .find(|word| word.len() > 1 && !word.eq_ignore_ascii_case("functional"))?;
    SECTIONS.into_iter().find(|name| name.eq_ignore_ascii_case(first))
}

fn missing_sections(path: &Path, lines: &[Line]) -> Vec<Finding> {
    let sections = markdown::sections(lines, |heading| section_of(heading).is_some());
    let check = |name: &str| {
        let mut own =
            sections.iter().filter(|(heading, _)| section_of(&heading.text) == Some(name)).peekable();
        let line = own.peek().map(|(heading, _)| heading.number);
        let is_filled = own.any(|(_, body)| body.iter().any(|line| !matches!(line.role, Role::Heading(_))));
        let lack = if line.is_some() { "nothing under" } else { "no section" };
        (!is_filled).then(|| fault(path, line, &format!("has {lack} {name}"), "write it"))
    };
    SECTIONS.into_iter().filter_map(check).collect()
}

/// Checks that the PRD exists, and has every section filled in.
pub(super) fn prd_faults(feature: &Feature) -> Result<Vec<Finding>> {
    Ok(match markdown::read(&feature.root.join(&feature.prd))? {
        Some(lines) => missing_sections(&feature.prd, &lines),
        None => vec![fault(&feature.prd, None, "is missing", "write it")],
    })
}

pub(super) fn assumptions(feature: &Feature) -> Result<Vec<Finding>> {
    // The word must start a clause, or it may be about the feature's own orders or emails.
    static CONFIRMED: LazyLock<Regex> = crate::pattern!(
        r"(?i)[\[(,:;.|\p{Pd}→]\s*(?:user\s+)?(?:confirmed|accepted)\b(\W*(?:no|false|pending)\b)?"
    );
    let is_open = |line: &Line| {
        let is_confirmed =
            CONFIRMED.captures_iter(&line.text.replace("un-", "un")).any(|found| found.get(1).is_none());
        !matches!(line.role, Role::Code | Role::Task(true))
            && line.text.to_uppercase().contains("[ASSUMED")
            && !is_confirmed
    };
    let lines = markdown::read(&feature.root.join(&feature.prd))?.unwrap_or_default();
    let next = "ask the user, then write `[ASSUMED, confirmed]` or take the tag out";
    let finding = |line: Line| {
        fault(&feature.prd, Some(line.number), &format!("has an unconfirmed assumption: {}", line.text), next)
    };
    Ok(lines.into_iter().filter(is_open).map(finding).collect())
}

pub(super) fn missing_documents(feature: &Feature) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for name in DOCUMENTS {
        let is_missing = feature.read(name)?.is_none_or(|lines| lines.is_empty());
        findings.extend(is_missing.then(|| fault(&feature.path(name), None, "is missing", "write it")));
    }
    Ok(findings)
}

/// The FRs and INVs of the spec.
pub(crate) fn requirements(feature: &Feature) -> Result<Vec<Criterion>> {
    let mut found = spec::in_lines(
        &feature.path("spec.md"),
        &feature.name,
        &feature.read("spec.md")?.unwrap_or_default(),
    );
    found.retain(|it| !it.id.to_uppercase().starts_with("AC"));
    Ok(found)
}

/// Whether `text` mentions the requirement `id`, alone or in a range. `FR-007a` is no mention of `FR-007`.
pub(super) fn names(text: &str, id: &str) -> bool {
    static ID: LazyLock<Regex> =
        crate::pattern!(r"(?i)\b(?:FR|INV|SCR)[\p{Pd}_ ]?[0-9]+(?:\.[0-9]+)*[a-z]?\b");
    ID.find_iter(&spelled_out(text)).any(|found| words(found.as_str()) == words(id))
}

/// The ids of the spec's amendments.
pub(super) fn amendments(feature: &Feature) -> Result<Vec<String>> {
    static START: LazyLock<Regex> = crate::pattern!(r"(?i)^\W*(?:amendment\W*)?SCR\p{Pd}?([0-9]+)");
    let lines =
        feature.read("spec.md")?.unwrap_or_default().into_iter().filter(|line| line.role != Role::Code);
    let mut ids: Vec<String> =
        lines.filter_map(|line| Some(format!("SCR-{}", &START.captures(&line.text)?[1]))).collect();
    ids.sort();
    ids.dedup();
    Ok(ids)
}

/// Checks the PRD, and the documents of anvil once there are any. It asks for nothing of a skipped stage.
pub(crate) fn lint(feature: &Feature) -> Result<Reply> {
    let (skipped, _) = logged(feature, &[])?;
    let (mut findings, mut notes) = (
        Vec::new(),
        Vec::from_iter(
            skipped.iter().filter(|it| **it <= Stage::Anvil).map(|it| format!("; {} was skipped", it.name())),
        ),
    );
    if !skipped.contains(&Stage::Forge) {
        findings.extend(prd_faults(feature)?);
    }
    let missing = missing_documents(feature)?;
    if !skipped.contains(&Stage::Anvil) {
        findings.extend(assumptions(feature)?);
        if missing.len() < DOCUMENTS.len() {
            findings.extend([missing, anvil_faults(feature)?].concat());
        } else {
            notes.push(format!("; {} has no spec, plan or tasks yet", feature.folder.display()));
        }
    } else if feature.read("tasks.md")?.is_some() {
        findings.extend(task_faults(feature)?.into_iter().map(|it| it.with_severity(Severity::Warning)));
    }
    let line = findings
        .is_empty()
        .then(|| format!("OK: the documents of {} are in order{}", feature.name, notes.concat()));
    Ok(Reply::of_lines(line, json!({"feature": feature.name})).with(findings))
}

pub(super) fn anvil_faults(feature: &Feature) -> Result<Vec<Finding>> {
    let [spec, plan, _] = DOCUMENTS.map(|name| feature.path(name));
    let mut findings = feature.read("plan.md")?.map(|it| missing_sections(&plan, &it)).unwrap_or_default();
    if requirements(feature)?.is_empty() {
        findings.push(fault(&spec, None, "has no requirements", "write each as `- **FR-001**: …`"));
    }
    Ok([findings, task_faults(feature)?].concat())
}

/// A task without a number can never be red or green.
pub(super) fn unnumbered_tasks(feature: &Feature) -> Result<Vec<Finding>> {
    let finding = |line: Line| {
        let what = format!("has a task with no number: {}", line.text);
        fault(
            &feature.path("tasks.md"),
            Some(line.number),
            &what,
            "start it with one such as T001, or take its box away",
        )
    };
    Ok(unnumbered(feature)?.into_iter().map(finding).collect())
}

fn task_faults(feature: &Feature) -> Result<Vec<Finding>> {
    let [spec, _, task_list] = DOCUMENTS.map(|name| feature.path(name));
    let (required, tasks, mut findings) =
        (requirements(feature)?, tasks(feature)?, unnumbered_tasks(feature)?);
    for it in required.iter().filter(|it| !tasks.iter().any(|task| names(&task.text, &it.id))) {
        let what = format!("has {}, which no task satisfies", it.id);
        findings.push(fault(&spec, Some(it.line), &what, "name it under a task"));
    }
    let mut seen = HashSet::new();
    for task in tasks.iter().filter(|task| !seen.insert(&task.id)) {
        let what = format!("has {} twice", task.id);
        findings.push(fault(&task_list, Some(task.line), &what, "number it anew"));
    }
    Ok(findings)
}
