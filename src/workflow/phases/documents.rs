//! The commands that write a document.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::folder::slug;
use super::{Draft, Folder, Phase, Reply, TaskId, now, one_line, position, row, templates};
use crate::config::Planning;
use crate::git::Repo;

/// Makes a heading such as "# Phase 1, Plan 2: Tax".
fn heading(start: &str, title: &str) -> String {
    format!("# {start}{}{}\n", if title.trim().is_empty() { "" } else { ": " }, one_line(title))
}

impl Folder {
    fn write_scaffold(&self) -> Result<Reply> {
        self.write(Path::new(Planning::FILE), templates::CONFIG, &Draft::IF_ABSENT)
    }

    pub(crate) fn init(&self) -> Result<Reply> {
        let project = self.top("PROJECT.md");
        ensure!(
            !self.has(&project),
            "{} exists; `git stdd phases progress` says where it stands",
            project.display()
        );
        let mut reply = self.write_scaffold()?;
        reply
            .lines
            .push("next: create-project, create-requirements, create-roadmap and init-state".to_owned());
        Ok(reply)
    }

    pub(crate) fn create_project(&self, name: &str, draft: &Draft) -> Result<Reply> {
        self.write(&self.top("PROJECT.md"), &(heading("Project", name) + templates::PROJECT), draft)
    }

    pub(crate) fn create_requirements(&self, draft: &Draft) -> Result<Reply> {
        self.write(&self.top("REQUIREMENTS.md"), templates::REQUIREMENTS, draft)
    }

    pub(crate) fn create_roadmap(&self, draft: &Draft) -> Result<Reply> {
        self.write(&self.roadmap_file(), templates::ROADMAP, draft)
    }

    pub(crate) fn create_domain_model(&self, draft: &Draft) -> Result<Reply> {
        self.require(&self.top("PROJECT.md"), "create-project")?;
        // A blank second model beside the real one would only confuse.
        let path = self.domain_files().pop().unwrap_or(self.top("DOMAIN-MODEL.md"));
        self.write(&path, templates::DOMAIN, draft)
    }

    pub(crate) fn init_state(&self, draft: &Draft) -> Result<Reply> {
        let text = format!("{}\n## Last Activity: {}\n", templates::STATE, now());
        let mut reply = self.write(&self.state_file(), &text, draft)?;
        reply.lines.extend(self.write_scaffold()?.lines);
        Ok(reply)
    }

    fn write_in_phase(&self, phase: Phase, ending: &str, template: &str, draft: &Draft) -> Result<Reply> {
        self.write(&self.phase_document(phase, ending)?, template, draft)
    }

    pub(crate) fn save_context(&self, phase: Phase, draft: &Draft) -> Result<Reply> {
        let text = format!("# Phase {phase} Context\n{}", templates::CONTEXT);
        self.write_in_phase(phase, "CONTEXT", &text, draft)
    }

    pub(crate) fn research(&self, phase: Phase, draft: &Draft) -> Result<Reply> {
        let text = format!("# Phase {phase} Research\n{}", templates::RESEARCH);
        self.write_in_phase(phase, "RESEARCH", &text, draft)
    }

    pub(crate) fn create_plan(&self, phase: Phase, plan: u32, title: &str, draft: &Draft) -> Result<Reply> {
        let text = format!(
            "---\nphase: {phase}\nplan: {plan}\ndepends_on: []\nmust_haves:\n  - \"[What must be true afterwards]\"\n---\n\n{}{}",
            heading(&format!("Phase {phase}, Plan {plan}"), title),
            templates::TASKS
        );
        // It may have a title in its name.
        match self.main_plans(phase)?.iter().find(|it| it.number == plan) {
            Some(found) => self.write(&found.path, &text, draft),
            None => self.write_in_phase(phase, &format!("{plan:02}-PLAN"), &text, draft),
        }
    }

    pub(crate) fn create_fix_plan(
        &self,
        phase: Phase,
        plan: u32,
        issue: &str,
        draft: &Draft,
    ) -> Result<Reply> {
        let text = format!(
            "---\ngap_closure: true\nfixes_plan: {plan}\nissue: {}\n---\n\n{}{}",
            json!(one_line(issue)),
            heading(&format!("Fix for Phase {phase}, Plan {plan}"), issue),
            templates::TASKS
        );
        self.write_in_phase(phase, &format!("{plan:02}-FIX-PLAN"), &text, draft)
    }

    pub(crate) fn write_summary(&self, phase: Phase, plan: u32, draft: &Draft) -> Result<Reply> {
        let (found, log) = (self.plan(phase, plan)?, self.log(phase)?);
        let mut text = format!("# Phase {phase}, Plan {plan} Summary\n\n");
        text += "| # | Task | Status | Commit | Evidence |\n|---|---|---|---|---|\n";
        let tasks = if draft.given.is_none() { found.tasks()? } else { Vec::new() };
        for (number, task) in (1..).zip(tasks) {
            let line = log.results().get(&TaskId { phase, plan, task: number }).copied();
            text += &row(&[
                &number.to_string(),
                task.name(),
                line.map_or("not reported", |line| line.text("status")),
                &format!("{:.8}", line.map_or("", |line| line.text("commit"))),
                &line.map(|line| line.evidence()).unwrap_or_default(),
            ]);
        }
        self.write_in_phase(phase, &format!("{plan:02}-SUMMARY"), &(text + templates::NOTES), draft)
    }

    pub(crate) fn write_uat(&self, phase: Phase, draft: &Draft) -> Result<Reply> {
        self.phase_folder(phase)?;
        let mut text = format!(
            "# Phase {phase} Acceptance\n\n| # | Deliverable | Status | Notes |\n|---|---|---|---|\n"
        );
        let items = if draft.given.is_none() { self.deliverables(phase)? } else { Vec::new() };
        for (number, item) in (1..).zip(items) {
            text += &row(&[&number.to_string(), &item.text, "not tested", ""]);
        }
        self.write_in_phase(phase, "UAT", &text, draft)
    }

    pub(crate) fn next_quick_number(&self) -> Reply {
        let last =
            self.numbered_folders("quick").into_iter().filter_map(|(number, _)| number.as_whole()).max();
        let number = format!("{:03}", last.map_or(1, |last| u64::from(last) + 1));
        Reply::new(&number, json!({"number": number}))
    }

    pub(crate) fn create_quick_plan(&self, number: u32, title: &str, draft: &Draft) -> Result<Reply> {
        let new =
            || self.top("quick").join(format!("{number:03}-{}", slug(title).unwrap_or("task".to_owned())));
        let folder = self.numbered_folder("quick", Phase::whole(number))?.unwrap_or_else(new);
        let text = heading(&format!("Quick Task {number:03}"), title) + templates::TASKS;
        self.write(&self.document(&folder, &format!("{number:03}-PLAN.md")), &text, draft)
    }

    pub(crate) fn write_quick_summary(&self, number: u32, draft: &Draft) -> Result<Reply> {
        let folder = self.numbered_folder("quick", Phase::whole(number))?.with_context(|| {
            format!("there is no quick task {number:03}; run `git stdd phases create-quick-plan {number:03}`")
        })?;
        let text = format!(
            "# Quick Task {number:03} Summary\n\n## Result\n[What changed, its commits, and what was run]\n{}",
            templates::NOTES
        );
        self.write(&self.document(&folder, &format!("{number:03}-SUMMARY.md")), &text, draft)
    }

    pub(crate) fn pause(&self, repo: &Repo, draft: &Draft) -> Result<Reply> {
        self.state()?;
        let place = position(&self.root).and_then(|it| it.place()).unwrap_or("[The phase]".to_owned());
        let item = |path: &PathBuf| format!("- {}\n", one_line(&path.to_string_lossy()));
        let changes = match repo.uncommitted() {
            Ok(paths) if paths.is_empty() => "None.\n".to_owned(),
            Ok(paths) => paths.iter().map(item).collect(),
            // A conflict is a good reason to pause.
            Err(error) => format!("{error:#}\n"),
        };
        let text = format!(
            "# Continue Here\n\n## Session Paused: {}\n\n## Current Position\n{place}\n\n## Uncommitted Changes\n{changes}{}",
            now(),
            templates::HANDOFF
        );
        self.write(&self.handoff_file(), &text, draft)
    }
}
