//! The commands that only read.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::json;

use super::plan::Plan;
use super::{Folder, Phase, Reply, fault, fix_plan, one_line, position};
use crate::finding::Severity;

#[derive(Serialize)]
pub(super) struct Deliverable {
    source: String,
    #[serde(rename = "type")]
    kind: &'static str,
    pub(super) text: String,
}

impl Folder {
    /// Shows those of `paths` that exist. With several, each stands under its name.
    fn show(&self, paths: &[PathBuf]) -> Result<Reply> {
        let (mut text, mut documents) = (String::new(), Vec::new());
        for path in paths {
            let Some(content) = self.read(path)? else { continue };
            text += &match paths.len() {
                1 => content.clone(),
                _ => format!("=== {} ===\n{}\n\n", path.display(), content.trim_end()),
            };
            documents.push(json!({"path": path.to_string_lossy(), "text": content}));
        }
        Ok(Reply::new(text.trim_end(), json!({"documents": documents})))
    }

    pub(crate) fn phase_info(&self, phase: Phase) -> Result<Reply> {
        self.require(&self.roadmap_file(), "create-roadmap")?;
        let entry = self.roadmap_entry(phase)?.with_context(|| self.no_such_phase(phase))?;
        let folder = self.numbered_folder("phases", phase)?.map(|folder| folder.display().to_string());
        let context = self.read(&self.phase_document(phase, "CONTEXT")?)?;
        let hint = format!("no context is saved; run `git stdd phases save-context {phase}`");
        let (place, body) = (folder.as_deref().unwrap_or("none yet"), context.as_ref().unwrap_or(&hint));
        let status = self.standing(phase, &entry.status)?;
        let text = format!("phase {phase}: {} ({status})\nfolder: {place}\n\n{body}", entry.name);
        let facts = json!({"phase": phase, "name": entry.name, "status": status,
            "folder": folder, "context": context});
        Ok(Reply::new(text, facts))
    }

    pub(crate) fn load_phase_context(&self, phase: Phase) -> Result<Reply> {
        let mut paths = ["PROJECT.md", "REQUIREMENTS.md", "ROADMAP.md", "TEST-STRATEGY.md"]
            .map(|it| self.top(it))
            .to_vec();
        paths.extend(self.domain_files());
        paths.extend([self.phase_document(phase, "CONTEXT")?, self.phase_document(phase, "RESEARCH")?]);
        let surveys = ["codebase", "research"].into_iter().flat_map(|name| self.entries(&self.top(name)));
        paths.extend(surveys.filter(|path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("md"))));
        self.show(&paths)
    }

    pub(crate) fn read_plan(&self, phase: Phase, plan: u32) -> Result<Reply> {
        let mut paths = vec![self.plan(phase, plan)?.path];
        paths
            .extend(self.open_fix_plans(phase)?.into_iter().filter(|it| it.number == plan).map(|it| it.path));
        paths.dedup();
        self.show(&paths)
    }

    pub(crate) fn resume(&self) -> Result<Reply> {
        match [self.handoff_file(), self.state_file()].into_iter().find(|path| self.has(path)) {
            Some(path) => self.show(&[path]),
            None => Ok(Reply::new("there is no handoff and no STATE.md", json!({"documents": []}))),
        }
    }

    pub(crate) fn discover_plans(&self, phase: Phase) -> Result<Reply> {
        self.phase_folder(phase)?;
        let all = self.plans(phase)?;
        let (mut listed, mut plans) = (String::new(), Vec::new());
        for plan in &all {
            let needs = plan.list("depends_on")?;
            let standing = if plan.is_finished { "finished" } else { "to do" };
            let after = if needs.is_empty() { "" } else { ", after " };
            listed += &format!("{standing:9}{}{after}{}\n", plan.name(), needs.join(", "));
            plans.extend((!plan.is_fix).then(|| json!({"file": plan.name(), "deps": needs})));
        }
        let names =
            |is_wanted: fn(&&Plan) -> bool| Vec::from_iter(all.iter().filter(is_wanted).map(Plan::name));
        let left = names(|plan| !plan.is_finished);
        let text = format!("phase {phase}: {} of {} plans to do\n{listed}", left.len(), all.len());
        let facts = json!({"plans": plans, "incomplete": left, "fixPlans": names(|plan| plan.is_fix)});
        Ok(Reply::new(text, facts))
    }

    pub(super) fn deliverables(&self, phase: Phase) -> Result<Vec<Deliverable>> {
        let mut found = Vec::new();
        for plan in self.plans(phase)? {
            let item = |kind, text: &str| Deliverable { source: plan.name(), kind, text: one_line(text) };
            found.extend(plan.list("must_haves")?.iter().map(|text| item("must_have", text)));
            found.extend(plan.tasks()?.iter().filter_map(|task| Some(item("done", task.get("done")?))));
        }
        Ok(found)
    }

    pub(crate) fn extract_deliverables(&self, phase: Phase) -> Result<Reply> {
        self.phase_folder(phase)?;
        let found = self.deliverables(phase)?;
        let mut text =
            format!("what phase {phase} promises:{}\n", if found.is_empty() { " nothing yet" } else { "" });
        text.extend(
            (1..).zip(&found).map(|(number, it)| format!("{number:3}. {} ({})\n", it.text, it.source)),
        );
        Ok(Reply::new(text, json!({"deliverables": found})))
    }

    pub(crate) fn progress(&self) -> Result<Reply> {
        let state = self.state()?;
        self.require(&self.roadmap_file(), "create-roadmap")?;
        let (mut lines, mut phases, mut findings) = (Vec::new(), Vec::new(), self.roadmap_doubts()?);
        for entry in self.roadmap()? {
            let (phase, name) = (entry.number, &entry.name);
            // One phase that cannot be read hides no other.
            let plans = self.plans(phase).unwrap_or_else(|error| {
                findings.push(fault(
                    format!("{error:#}"),
                    format!("until then, phase {phase}'s plans are not counted"),
                ));
                Vec::new()
            });
            let status = self.standing(phase, &entry.status).unwrap_or("unknown".to_owned());
            let unbuilt = plans.iter().filter(|plan| plan.is_fix && !plan.is_finished);
            findings
                .extend(unbuilt.map(|plan| fix_plan::unbuilt(phase, plan).with_severity(Severity::Warning)));
            let (finished, all) = (plans.iter().filter(|plan| plan.is_finished).count(), plans.len());
            let counts = if all == 0 { String::new() } else { format!(" ({finished}/{all} plans)") };
            lines.push(format!("{:>4}  {status:12} {name}{counts}", phase.to_string()));
            phases.push(
                json!({"phase": phase, "name": name, "status": status, "plans": all, "finished": finished}),
            );
        }
        lines.push(if phases.is_empty() { self.no_such_phase(Phase::whole(1)) } else { String::new() });
        let current = position(&self.root).unwrap_or_default();
        let (quick, blockers, last) =
            (self.numbered_folders("quick").len(), state.blockers(), state.field("last activity"));
        lines.extend(current.briefing());
        lines.extend((quick > 0).then(|| format!("Quick tasks: {quick}")));
        lines.extend(blockers.iter().map(|blocker| format!("Blocker: {blocker}")));
        lines.extend(last.iter().map(|time| format!("Last activity: {time}")));
        let facts = json!({"phases": phases, "current": current, "quick": quick,
            "blockers": blockers, "last_activity": last});
        Ok(Reply::new(lines.join("\n"), facts).with(findings))
    }
}
