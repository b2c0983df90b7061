//! What an agent is told when a session or a turn begins.

use anyhow::Result;

use super::effects::resolve;
use super::event::{Event, first_few};
use super::guard::fence::team_of;
use super::held_tests::HeldTests;
use super::host::{Answer, Name};
use super::memory::Memory;
use super::project::Project;
use super::session::Session;
use super::visits::Visits;
use crate::config::Workflow;
use crate::install::plugin;
use crate::runner::quote;
use crate::store;
use crate::workflow::{generated, phases};

const SHOWN: usize = 5;

pub(super) fn start(event: &Event, project: &Project) -> Result<Answer> {
    if event.host.name == Name::Claude {
        mirror_rules(project)?;
    }
    if project.is_suspended() {
        return Ok(Answer::Pass);
    }
    let session = Session::new(project, &event.session);
    session.begin()?;
    session.once(event, |memory| {
        memory.said.clear();
        let mut lines = current_state(event, project, memory);
        if project.config.workflow == Workflow::Spec {
            lines.push("A new source file needs a spec (`git stdd spec new NAME`) and a test first.".into());
        }
        let has_read_the_rules = match event.host.name {
            Name::Claude | Name::Cursor => true,
            Name::Copilot => project.root().join(plugin::CLAUDE_RULES).exists(),
            Name::Codex | Name::Gemini | Name::OpenCode => false,
        };
        if !has_read_the_rules {
            lines.push(plugin::rules().to_owned());
        }
        // Feedback for a session that is over goes to the next one here.
        let is_ours = |id: &str| id == event.session || Session::new(project, id).has_ended();
        lines.extend(project.queue().collect(|card| card.root == project.root() && is_ours(&card.session))?);
        memory.turn.mark_start(&session);
        Ok(Answer::remark(&lines))
    })
}

pub(super) fn prompt(event: &Event, project: &Project) -> Result<Answer> {
    let session = Session::new(project, &event.session);
    session.once(event, |memory| {
        memory.told.clear();
        memory.turn.begin(&session);
        Visits::of(event, project).note(project.root())?;
        let mut lines = current_state(event, project, memory);
        lines.append(&mut memory.owed);
        lines.extend(project.queue().collect(|card| card.session == event.session)?);
        Ok(Answer::remark(&lines))
    })
}

/// Describes the role, the phase and the open tests, unless the host would deliver that late.
fn current_state(event: &Event, project: &Project, memory: &mut Memory) -> Vec<String> {
    let mut lines = Vec::new();
    if !event.carries_remarks() {
        return lines;
    }
    let role = team_of(event).and_then(|team| team.briefing(event.conversation()));
    lines.extend(role.clone());
    match HeldTests::of(project) {
        Ok(known) => {
            // In a team, the next step may be another role's.
            let next =
                if role.is_some() { String::new() } else { format!(" Next: {}.", known.phase().next_step()) };
            lines.push(format!("git stdd phase: {}.{next}", known.phase().name()));
            lines.extend(
                (!known.open.is_empty()).then(|| format!("Open: {}", first_few(&known.open, SHOWN, ", "))),
            );
        }
        Err(error) => lines.push(format!("git stdd: the phase is not known: {error:#}")),
    }
    lines.extend(phases::position(project.root()).iter().flat_map(phases::Position::briefing));
    let lasting =
        project.hindrance().map(|why| format!("git stdd: {why}")).into_iter().chain(way_to_call_us());
    lines.extend(lasting.filter(|line| memory.said.insert(line.clone())));
    lines
}

/// Git finds `git stdd` only on PATH, where a project's pinned copy need not be.
fn way_to_call_us() -> Option<String> {
    let program = std::env::current_exe().ok().filter(|_| which::which("git-stdd").is_err())?;
    Some(format!(
        "`git stdd` is not on PATH. Wherever you are told to run it, run `{}` instead.",
        quote(&program)
    ))
}

/// Copies our rules to the folder that Claude Code loads with every session, or removes them while we are off.
fn mirror_rules(project: &Project) -> Result<()> {
    let file = project.root().join(plugin::CLAUDE_RULES);
    let (ignore, folder) = (file.with_file_name(".gitignore"), file.with_file_name(""));
    // A cloned link must not steer a write of ours.
    if resolve(&file) != file {
        return Ok(());
    } else if project.is_suspended() {
        generated::remove(&file, plugin::rules())?;
        if !file.exists() && store::read_text(&ignore)?.as_deref() == Some(plugin::CLAUDE_RULES_IGNORE) {
            store::remove(&ignore)?;
        }
        // It stays if the user keeps something else there.
        let _ = std::fs::remove_dir(folder);
    } else {
        if ignore.symlink_metadata().is_err() {
            store::write_derived(&ignore, plugin::CLAUDE_RULES_IGNORE.as_bytes())?;
        }
        generated::write(&file, plugin::rules(), |_| false)?;
    }
    Ok(())
}
