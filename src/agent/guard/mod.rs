//! The policy on what an agent is about to do.

mod commands;
mod edit;
pub(super) mod fence;
mod frozen;
mod pinned;
mod protected;
mod red;

use std::path::Path;

use anyhow::Result;

pub(super) use self::edit::{Edit, by_project};
pub(super) use self::red::{awaiting, hand_back};
use super::effects::{Content, resolve};
use super::event::{Event, worded};
use super::host::Answer;
use super::project::Project;
use super::session::Session;
use super::visits::Visits;
use crate::config::Workflow;
use crate::cycle::Policy;
use crate::finding::Finding;
use crate::git::Checkout;
use crate::workflow::spec::NewSource;

/// Judges a use of a tool. `home` is where the agent works; each write is judged by the project that it lands in.
pub(super) fn before(event: &Event, home: Option<Project>) -> Result<Answer> {
    let refuse = |reason: String| Ok(Answer::Refuse(format!("git stdd: {reason}")));
    let effects = match event.effects() {
        Ok(effects) => effects,
        Err(_) if home.is_none() => return Ok(Answer::Pass),
        Err(flaw) => {
            return refuse(format!(
                "{flaw}, so it cannot be checked; send the change again, in smaller pieces if it is large"
            ));
        }
    };
    for call in &effects.calls {
        let Some(objection) = commands::objection(call) else { continue };
        let there = call
            .folder
            .as_ref()
            .filter(|_| !objection.reaches_everywhere)
            .map(|it| Project::around(&resolve(it)));
        let project = there.as_ref().map_or(home.as_ref(), Option::as_ref).filter(|it| !it.is_suspended());
        if project.is_some_and(|it| !objection.needs_set_up || it.checkout.is_set_up()) {
            return refuse(objection.reason);
        }
    }
    if let Some(reason) = home.as_ref().and_then(|home| protected::objection(home, &effects.writes, true)) {
        return refuse(reason);
    }
    if let Some(reason) = home.as_ref().and_then(|home| pinned::objection(home, &effects)) {
        return refuse(reason);
    }
    // Where the state cannot be written, the edit is still judged.
    let visits = home.as_ref().map(|home| Visits::of(event, home));
    let _ = home.iter().zip(&visits).try_for_each(|(home, visits)| match effects.may_write() {
        true => visits.enter(event, home),
        false => Session::new(home, &event.session).log_call(event, false),
    });
    let mut answer = effects.passed_limit.as_ref().filter(|_| home.is_some()).map_or(Answer::Pass, |limit| {
        Answer::Notice(format!("git stdd: this command {limit}, so only a part of it was checked"))
    });
    let home_root = home.as_ref().map(|home| home.root().to_owned());
    for folder in effects.workplaces().into_iter().filter(|it| Some(*it) != home_root.as_deref()) {
        let elsewhere = Checkout::around(&resolve(folder)).filter(|it| Some(&it.root) != home_root.as_ref());
        let project = elsewhere.and_then(Project::of).filter(|it| !it.is_suspended());
        let _ = visits.iter().zip(&project).try_for_each(|(visits, project)| visits.enter(event, project));
    }
    for (project, edits) in by_project(&effects, home) {
        if Some(project.root()) != home_root.as_deref() {
            if let Some(reason) = protected::objection(&project, &effects.writes, false) {
                return refuse(reason);
            }
            let _ = visits.iter().try_for_each(|visits| visits.enter(event, &project));
        }
        match judge(event, &project, &edits)? {
            refusal @ Answer::Refuse(_) => return Ok(refusal),
            Answer::Pass => {}
            remark => answer = remark,
        }
    }
    Ok(answer)
}

fn judge(event: &Event, project: &Project, edits: &[Edit<'_>]) -> Result<Answer> {
    if edits.is_empty() || project.checkout.is_merging() {
        return Ok(Answer::Pass);
    }
    let policy = Policy::new(&project.config);
    let mut findings = policy.finish(unspecified(project, edits))?;
    if !findings.iter().any(Finding::is_error) {
        findings.extend(frozen::harm(project, edits)?);
        findings = policy.finish(findings)?;
    }
    if findings.iter().any(Finding::is_error) {
        return Ok(Answer::Refuse(worded("this edit is refused", &findings)));
    }
    red::gate(event, project, edits, findings)
}

fn unspecified(project: &Project, edits: &[Edit<'_>]) -> Vec<Finding> {
    if project.config.workflow != Workflow::Spec {
        return Vec::new();
    }
    let written = || edits.iter().filter(|edit| *edit.content() != Content::Gone);
    let companions: Vec<&Path> = written().map(|edit| edit.path).collect();
    // A source file that moves is no newer than it was.
    let is_source =
        |path: &Path| project.config.spec.sources.iter().any(|it| path.starts_with(project.root().join(it)));
    let is_new = |edit: &&Edit<'_>| {
        !edit.write.path.exists()
            && !edit.write.moved_from.as_ref().is_some_and(|from| from.exists() && is_source(from))
    };
    let new_sources = written().filter(is_new).map(|it| NewSource {
        path: it.path,
        content: it.content().bytes(),
        companions: &companions,
    });
    new_sources.filter_map(|new_source| new_source.objection(project.root(), &project.config)).collect()
}
