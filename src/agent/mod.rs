//! Coding agents: a host's event in, one policy, and that host's kind of answer out.

mod briefing;
mod debug_log;
mod effects;
mod event;
mod feedback;
mod guard;
mod held_tests;
mod host;
mod memory;
mod patch;
mod permission;
mod powershell;
mod project;
mod reading;
mod session;
mod shell;
pub(crate) mod statusline;
mod stop;
mod tool;
mod turn;
mod visits;

use std::io::Read;
use std::time::Duration;

use anyhow::Result;

use self::event::{Event, LARGEST_INPUT};
use self::host::{Answer, HookEvent};
pub(crate) use self::host::{Name, Reply};
use self::project::Project;
use self::session::Session;
use crate::process;

pub(crate) fn answer(name: Name, mut input: impl Read) -> Reply {
    let mut bytes = Vec::new();
    // What cannot be read cannot be parsed either. The rest is drained, so that the host can finish
    // writing, unless it seems to have no end.
    let _ = input.by_ref().take(LARGEST_INPUT + 1).read_to_end(&mut bytes);
    let _ = std::io::copy(&mut input.take(8 * LARGEST_INPUT), &mut std::io::sink());
    let event = Event::read(name, &bytes);
    let answer = match process::until(event.arrived + time_for(event.moment), || respond(&event)) {
        Ok(Some(answer)) => answer,
        // Our own trouble must not trap the agent, nor pass for a verdict.
        Ok(None) => Answer::Notice("git stdd: ran out of time, so this was not checked".to_owned()),
        Err(error) => Answer::Notice(format!("git stdd: this was not checked: {error:#}")),
    };
    (event.host.reply)(event.moment, &event.name, answer)
}

/// Gives the time that we may take, which is a little less than the timeout in the hosts' settings.
fn time_for(moment: HookEvent) -> Duration {
    Duration::from_secs(match moment {
        HookEvent::BeforeTool | HookEvent::Permission | HookEvent::Stop | HookEvent::HandBack => 570,
        HookEvent::AfterTool => 50,
        _ => 25,
    })
}

fn respond(event: &Event) -> Result<Answer> {
    if event.moment == HookEvent::Other || event.is_echo {
        return Ok(Answer::Pass);
    }
    let team = guard::fence::team_of(event);
    if let Some(team) = &team {
        team.address(event.conversation());
        if event.moment == HookEvent::BeforeTool {
            let refusal = guard::fence::refusal(event, team)?;
            // Only a line of a log is lost if this fails.
            let _ = debug_log::note(event, team, refusal.as_ref());
            if let Some(refusal) = refusal {
                return Ok(Answer::Refuse(format!("Blocked: {}", refusal.reason)));
            }
        }
    }
    let home = event.folders.iter().find_map(|folder| Project::around(folder));
    if event.moment == HookEvent::Start {
        return home.map_or(Ok(Answer::Pass), |home| briefing::start(event, &home));
    }
    match (event.moment, home.filter(|home| !home.is_suspended())) {
        (HookEvent::BeforeTool, home) => guard::before(event, home),
        (HookEvent::AfterTool, home) => feedback::after(event, home),
        (_, Some(_)) if event.flaw.is_some() => anyhow::bail!(event.flaw.clone().unwrap_or_default()),
        (HookEvent::Prompt, Some(home)) => briefing::prompt(event, &home),
        (HookEvent::Permission, Some(home)) => permission::ask(event, &home),
        (HookEvent::Stop, Some(home)) => stop::stop(event, &home),
        (HookEvent::HandBack, Some(home)) => guard::hand_back(event, &home),
        (HookEvent::End, Some(home)) => Session::new(&home, &event.session).end().map(|()| Answer::Pass),
        _ => Ok(Answer::Pass),
    }
}
