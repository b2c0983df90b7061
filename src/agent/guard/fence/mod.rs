//! A role's fence, for what an agent is about to read, write or run.

mod places;
mod shell;
mod undoing;
mod writes;

use std::path::Path;

use anyhow::Result;

use self::places::Places;
use crate::agent::effects::ToolEffects;
use crate::agent::event::Event;
use crate::agent::reading::Reading;
use crate::agent::tool::Tool;
use crate::gates::hook::OFF_SWITCH;
use crate::workflow::team::fence::{Side, TESTS};
use crate::workflow::team::{FOLDER, Role, Team, sessions};

pub(crate) struct Refusal {
    pub(crate) is_read: bool,
    /// Empty where it is about no one file.
    pub(crate) file: String,
    pub(crate) reason: String,
}

impl Refusal {
    fn new(reason: String) -> Self {
        Self { is_read: false, file: String::new(), reason }
    }

    fn about(self, file: &Path) -> Self {
        Self { file: file.display().to_string(), ..self }
    }
}

/// Finds the agent's team. In a sandbox or a worktree, that is the team of the place where it began.
pub(crate) fn team_of(event: &Event) -> Option<Team> {
    let teams = event.folders.iter().filter_map(|folder| Team::around(&places::home_of(folder)));
    teams.min_by_key(|team| !team.has_had_a_role()).filter(|team| !team.root.join(OFF_SWITCH).exists())
}

/// Checks a use of a tool against the fence. It also records a switch of role, and audits what it cannot judge.
pub(crate) fn refusal(event: &Event, team: &Team) -> Result<Option<Refusal>> {
    let role = team.role(event.conversation());
    let effects = match (&event.flaw, event.effects()) {
        (Some(_), _) if event.tool.is_none() && event.payload.get("tool_name").is_some() => return Ok(None),
        (None, Ok(effects)) => effects,
        (_, _) if matches!(role, Ok(None)) => return Ok(None),
        (flaw, effects) => {
            let flaw = flaw.clone().or(effects.err()).unwrap_or_default();
            let reason = format!("{flaw}, so it cannot be checked against the role's fence");
            return Ok(Some(Refusal::new(reason)));
        }
    };
    let places = Places::new(team);
    let (written, commanded) =
        match writes::switch(&places, &effects).and_then(|it| Ok((it, shell::switch(&effects)?))) {
            Ok(switches) => switches,
            Err(error) => return Ok(Some(Refusal::new(format!("{error:#}")))),
        };
    let refusal = match role {
        Ok(None) => None,
        Ok(Some(role)) => Fence { places, role }.refusal(event, &effects)?,
        Err(_) if event.tool.is_none() || mends_the_role(event, &places, &effects) => None,
        Err(error) => Some(Refusal::new(format!(
            "{error:#}. Take one with `git stdd role NAME`, or none with `git stdd role solo`"
        ))),
    };
    if refusal.is_none() && sessions::pinned().is_none() {
        written.iter().try_for_each(|role| team.record_switch(event.conversation(), *role))?;
        commanded.iter().zip(event.conversation()).try_for_each(|(role, id)| team.announce(id, *role))?;
    }
    Ok(refusal)
}

/// Whether it touches the role file and nothing else.
fn mends_the_role(event: &Event, places: &Places<'_>, effects: &ToolEffects) -> bool {
    readings(event).iter().all(|reading| places.is_role_file(&reading.path))
        && effects.writes.iter().all(|write| places.is_role_file(&write.path))
        && effects.calls.iter().all(shell::is_about_the_role)
}

fn readings(event: &Event) -> Vec<Reading> {
    let tool = event.tool.filter(|tool| tool.only_reads()).zip(event.folders.first());
    tool.map(|(tool, folder)| tool.readings(event.input(), folder)).unwrap_or_default()
}

struct Fence<'t> {
    places: Places<'t>,
    role: Role,
}

impl Fence<'_> {
    fn refusal(&self, event: &Event, effects: &ToolEffects) -> Result<Option<Refusal>> {
        let is_shell = matches!(event.tool, Some(Tool::Shell | Tool::PowerShell));
        let read = || readings(event).iter().find_map(|reading| self.against_reading(reading));
        let refusal = self.against_writes(effects, is_shell)?.or_else(read);
        if refusal.is_some() || !is_shell {
            return Ok(refusal);
        }
        Ok(self.against_command(event.input()["command"].as_str().unwrap_or_default(), effects))
    }

    fn against_reading(&self, reading: &Reading) -> Option<Refusal> {
        let (role, reached) = (self.role, self.places.reached(self.role, reading)?);
        let (name, ask) = (self.places.shown(&reached.path).display(), role.way_to_ask());
        let reason = match (role.cannot_read()?, reached.is_by_search) {
            (Side::Tests, false) => format!(
                "the {role} role may not read {name}. Work from {FOLDER}/shared/, run the tests with \
                 `bash {TESTS}/run-tests.sh`, or {ask}"
            ),
            (Side::Source, false) => format!(
                "the {role} role may not read {name}. Work from {FOLDER}/shared/, or {ask}; \
                 the user can list what else it may read in {TESTS}/read-allow"
            ),
            (side, true) => format!(
                "this search would reach {name}, which the {role} role may not read. Narrow it: give a path such as {}",
                if side == Side::Tests { "src/ or .hats/shared/" } else { ".hats/qa/ or .hats/shared/" }
            ),
        };
        Some(Refusal { is_read: true, ..Refusal::new(reason).about(&reading.path) })
    }
}
