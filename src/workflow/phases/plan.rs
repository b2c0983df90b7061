//! A plan: front matter and `<task>` elements. Their text is prose and code, so no XML parser would take it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, ensure};
use globset::GlobBuilder;
use regex::Regex;

use super::folder::{numbered, same_number};
use super::{Folder, Phase, TaskId, front_matter, is_blank};

pub(super) struct Plan {
    pub(super) path: PathBuf,
    pub(super) number: u32,
    /// It mends the plan of the same number.
    pub(super) is_fix: bool,
    /// It has a summary, or is a fix plan that the log shows to be built.
    pub(super) is_finished: bool,
    pub(super) text: String,
}

pub(super) struct Task {
    pub(super) line: usize,
    /// A stop for a person, with nothing to build.
    pub(super) is_checkpoint: bool,
    children: HashMap<String, String>,
}

impl Task {
    pub(super) fn has(&self, tag: &str) -> bool {
        self.children.contains_key(tag)
    }

    /// Returns a tag's text, unless that is missing, empty or still the template's hint.
    pub(super) fn get(&self, tag: &str) -> Option<&str> {
        self.children.get(tag).map(|text| text.trim()).filter(|text| !text.is_empty())
    }

    pub(super) fn name(&self) -> &str {
        self.get("n").or(self.get("name")).unwrap_or_default()
    }

    pub(super) fn files(&self) -> Vec<String> {
        // Commas part the entries, except in a pattern's braces.
        static ENTRY: LazyLock<Regex> = crate::pattern!(r"(?:\{[^}\n]*\}|[^,;\n→])+");
        static EXTRA: LazyLock<Regex> =
            crate::pattern!(r"(?mi)^\s*([-*+]|\d+\.)\s+| \([^)\n]*\)|\b`? +[—–#-] .*|</?file>");
        let text = EXTRA.replace_all(self.get("files").unwrap_or_default(), "\n");
        let mut files = Vec::new();
        for entry in ENTRY.find_iter(&text).map(|entry| entry.as_str().trim()) {
            let are_paths = entry.split_whitespace().all(|word| word.contains(['/', '.']));
            files.extend(entry.split_whitespace().filter(|_| are_paths).chain([entry]));
        }
        let bare = |file: &str| file.trim_matches(['`', '"', '\'']).trim_start_matches("./").to_owned();
        files.into_iter().map(bare).filter(|file| !file.is_empty()).collect()
    }
}

/// The files, folders and patterns that a task may change.
#[derive(Default)]
pub(super) struct Scope(Vec<String>);

impl Scope {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn holds(&self, path: &Path) -> bool {
        let matches = |entry: &str| {
            // Brackets are common in the names of routes.
            let pattern = entry.replace('[', "\\[").replace(']', "\\]");
            let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
            glob.is_ok_and(|glob| glob.compile_matcher().is_match(path))
        };
        self.0.iter().any(|entry| path.starts_with(entry) || entry.contains(['*', '{']) && matches(entry))
    }
}

impl Plan {
    pub(super) fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub(super) fn list(&self, key: &str) -> Result<Vec<String>> {
        front_matter::list(&self.text, key, &self.path)
    }

    pub(super) fn tasks(&self) -> Result<Vec<Task>> {
        // Elsewhere on a line, `<task>` is prose about tasks.
        static MARK: LazyLock<Regex> = crate::pattern!(
            r"(?imsx) ^[\ \t]*<!--.*?--> | (?:^|<tasks>)[\ \t]*(?<open><task(?:\s[^<>]*)?>) | (?<close></task\s*>)"
        );
        static CHECKPOINT: LazyLock<Regex> = crate::pattern!(r"(?i)\stype\s*=\W*checkpoint");
        let line = |at: usize| 1 + self.text[..at].matches('\n').count();
        let fault = |at: usize, what: &str| anyhow!("{}:{}: this {what}", self.path.display(), line(at));
        let unclosed = |open: regex::Match<'_>| fault(open.start(), "<task> has no </task>");
        // A plan about plans quotes whole tasks. Each entry is an open tag, with its text so far.
        let (mut tasks, mut stack, mut read) = (Vec::new(), Vec::<(regex::Match<'_>, String)>::new(), 0);
        for mark in MARK.captures_iter(&self.text) {
            let Some(whole) = mark.get(0) else { continue };
            let after = self.text[whole.end()..].lines().next().unwrap_or_default().trim();
            if let Some((_, body)) = stack.last_mut() {
                *body += &self.text[read..whole.start()];
            }
            read = whole.end();
            match (mark.name("open"), stack.last()) {
                (Some(_), Some((outer, body))) if !is_inside_child(body) => return Err(unclosed(*outer)),
                (Some(_), Some(_)) if !after.is_empty() && !after.starts_with('<') => read = whole.start(),
                (Some(open), _) => stack.push((open, String::new())),
                _ if mark.name("close").is_none() => {}
                _ if after.starts_with('`') => read = whole.start(),
                _ => {
                    let unopened = || fault(whole.start(), "</task> has no <task> at the start of a line");
                    let (open, body) = stack.pop().ok_or_else(unopened)?;
                    tasks.extend(stack.is_empty().then(|| Task {
                        line: line(open.start()),
                        is_checkpoint: CHECKPOINT.is_match(open.as_str()),
                        children: children(&body),
                    }));
                }
            }
        }
        stack.first().map_or(Ok(tasks), |(open, _)| Err(unclosed(*open)))
    }
}

fn is_inside_child(body: &str) -> bool {
    let body = body.to_ascii_lowercase();
    let is_open = |tag: &&str| body.rfind(&format!("<{tag}>")) > body.rfind(&format!("</{tag}>"));
    ["context", "test", "action", "refactor", "verify"].iter().any(is_open)
}

/// Reads a task's tags one after another, so that a tag that is only mentioned inside another does not count.
fn children(body: &str) -> HashMap<String, String> {
    static OPEN: LazyLock<Regex> = crate::pattern!(r"<([a-z]+)(?:\s[^<>]*?)?(/?)>");
    let (lower, mut children, mut at) = (body.to_ascii_lowercase(), HashMap::<String, String>::new(), 0);
    while let Some(open) = OPEN.captures_at(&lower, at) {
        at = open.get(0).map_or(body.len(), |whole| whole.end());
        let length = if open[2].is_empty() { lower[at..].find(&format!("</{}>", &open[1])) } else { Some(0) };
        if let Some(length) = length {
            let text = Some(&body[at..at + length]).filter(|text| !is_blank(text));
            children.entry(open[1].to_owned()).or_default().extend([text.unwrap_or_default(), "\n"]);
            at += length;
        }
    }
    children
}

/// The plan that a file such as `01-02-tax-PLAN.md` is the `kind` of, and whether it is about the fix.
/// `02-PLAN.md` is plan 2, and `PLAN.md` plan 1.
fn plan_of(path: &Path, kind: &str) -> Option<(u32, bool)> {
    let (numbers, rest) = numbered(path, 2);
    let title = rest.strip_suffix(kind).filter(|it| it.is_empty() || it.ends_with('-'))?;
    let number = match numbers[..] {
        [_, plan] => plan.as_whole(),
        _ if !["", "fix-"].contains(&title) => None,
        [plan] => plan.as_whole(),
        _ => Some(1),
    };
    Some((number?, format!("-{title}").ends_with("-fix-")))
}

impl Folder {
    /// Lists a phase's plans in order, with its fix plans.
    pub(super) fn plans(&self, phase: Phase) -> Result<Vec<Plan>> {
        let (files, mut plans) = (self.phase_files(phase)?, Vec::new());
        let has = |kind: &str, key| files.iter().any(|path| plan_of(path, kind) == Some(key));
        for path in files.iter().filter(|path| path.to_string_lossy().to_lowercase().ends_with("plan.md")) {
            let text = self.read(path)?.unwrap_or_default();
            let Some((number, is_fix)) = plan_of(path, "plan.md") else {
                let has_tasks = text.to_lowercase().contains("</task>");
                ensure!(
                    !has_tasks,
                    "{} has no plan's number; name it like {phase:02}-01-PLAN.md",
                    path.display()
                );
                continue;
            };
            // A fix plan that stands alone is finished by an ordinary summary too.
            let is_finished = has("summary.md", (number, is_fix))
                || !has("plan.md", (number, false)) && has("summary.md", (number, false));
            let mut plan = Plan { path: path.clone(), number, is_fix, is_finished, text };
            plan.is_finished = is_finished || is_fix && self.is_built(phase, &plan)?;
            plans.push(plan);
        }
        plans.sort_by_key(|plan| (plan.number, plan.is_fix));
        Ok(plans)
    }

    pub(super) fn main_plans(&self, phase: Phase) -> Result<Vec<Plan>> {
        Ok(self.plans(phase)?.into_iter().filter(|plan| !plan.is_fix).collect())
    }

    /// Finds a plan, or its fix plan if there is no other.
    pub(super) fn plan(&self, phase: Phase, number: u32) -> Result<Plan> {
        let mut found = self.plans(phase)?.into_iter().filter(|plan| plan.number == number);
        match (found.next(), found.next()) {
            (Some(one), Some(other)) if !other.is_fix => Err(same_number(&one.path, &other.path)),
            (first, _) => first.with_context(|| {
                format!(
                    "phase {phase} has no plan {number}; run `git stdd phases create-plan {phase} {number}`"
                )
            }),
        }
    }

    /// A task's name and files. Those of the plan's fix plan count for each of its tasks.
    pub(super) fn task(&self, id: TaskId) -> Result<(String, Scope)> {
        let (mut name, mut files) = (None, Vec::new());
        for plan in self.plans(id.phase)?.iter().filter(|plan| plan.number == id.plan) {
            for (number, task) in (1..).zip(plan.tasks()?) {
                name = name.or((number == id.task).then(|| task.name().to_owned()));
                if number == id.task || plan.is_fix {
                    files.extend(task.files());
                }
            }
        }
        let path = self.plan(id.phase, id.plan)?.path;
        let name = name.with_context(|| format!("{} has no task {}", path.display(), id.task))?;
        Ok((name, self.scope(files)))
    }

    pub(super) fn scope(&self, files: Vec<String>) -> Scope {
        let root = format!("{}/", self.root.display());
        let below_root = |file: &String| file.strip_prefix(&root).unwrap_or(file).to_owned();
        Scope(files.iter().map(below_root).filter(|file| !file.is_empty()).collect())
    }
}
