//! Where the project stands: STATE.md, and the handoff.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde::Serialize;
use serde_json::json;

use super::folder::TOP;
use super::{Folder, Phase, Reply, front_matter, now};
use crate::workflow::markdown::{self, Line, Role};
use crate::workflow::wording::line_end;
use crate::{limit, store};

#[derive(Default)]
pub(super) struct State {
    front_matter: String,
    lines: Vec<Line>,
}

impl State {
    /// The line `Name: value`, with its value. A heading wins over prose.
    fn line(&self, name: &str) -> Option<(&Line, &str)> {
        let fields = self.lines.iter().filter(|line| line.role != Role::Code).filter_map(|line| {
            let (key, value) = line.text.split_once(':')?;
            key.trim().eq_ignore_ascii_case(name).then_some((line, value.trim()))
        });
        fields.min_by_key(|(line, _)| line.role == Role::Prose)
    }

    pub(super) fn field(&self, name: &str) -> Option<String> {
        let in_front = || front_matter::list(&self.front_matter, name, Path::new("")).ok()?.pop();
        self.line(name).map(|(_, value)| value.to_owned()).filter(|value| !value.is_empty()).or_else(in_front)
    }

    pub(super) fn blockers(&self) -> Vec<String> {
        let sections = markdown::sections(&self.lines, |title| title.to_lowercase().starts_with("blockers"));
        let lines = sections.into_iter().flat_map(|(_, lines)| lines).map(|line| line.text.trim().to_owned());
        let is_none = |text: &str| {
            ["", "none", "none yet", "n/a"]
                .contains(&&*text.trim_matches(['(', ')', '.', '-']).to_lowercase())
        };
        lines.filter(|text| !is_none(text) && !text.starts_with("RESOLVED")).collect()
    }
}

#[derive(Default, Serialize)]
pub(crate) struct Position {
    phase: Option<Phase>,
    name: Option<String>,
    status: Option<String>,
    handoff: Option<String>,
}

/// Says where the project stands, if anywhere. A file that cannot be read counts as absent, since hooks call this.
pub(crate) fn position(root: &Path) -> Option<Position> {
    static NUMBER: LazyLock<Regex> = crate::pattern!(r"(?i)^(?:phase\s*)?(\d+(?:\.\d+)*)");
    if !root.join(TOP).is_dir() {
        return None;
    }
    let folder = Folder::at(root);
    let (state, roadmap) = (folder.state().unwrap_or_default(), folder.roadmap().unwrap_or_default());
    let written = state.field("current phase").or(state.field("phase"));
    // Phase 2.1.1 is none that we know, and must not pass for another.
    let written = written.and_then(|text| Some(NUMBER.captures(&text)?[1].parse().ok()));
    let standing = |phase, status: &str| folder.standing(phase, status).unwrap_or("unknown".to_owned());
    let first_open = || roadmap.iter().find(|entry| standing(entry.number, &entry.status) != "complete");
    let phase = written.unwrap_or_else(|| first_open().map(|entry| entry.number));
    let entry = roadmap.iter().find(|entry| Some(entry.number) == phase);
    let planned = entry.map(|entry| entry.status.clone()).filter(|status| status != "unknown");
    // `post-phase` writes its verdict to the roadmap alone.
    let verdict = planned.clone().filter(|status| ["complete", "needs-fixes"].contains(&status.as_str()));
    let status = verdict.or(state.field("status").filter(|_| written.is_some())).or(planned);
    let short = |text: String| text.chars().take(80).collect();
    let position = Position {
        phase,
        name: entry.map(|entry| entry.name.clone()).filter(|name| !super::is_blank(name)).map(short),
        status: phase.zip(status).map(|(phase, status)| short(standing(phase, &status))),
        handoff: Some(folder.handoff_file()).filter(|it| folder.has(it)).map(|it| it.display().to_string()),
    };
    (position.phase.is_some() || position.handoff.is_some()).then_some(position)
}

impl Position {
    /// Names the phase, as in "phase 1: Tax (pending)".
    pub(super) fn place(&self) -> Option<String> {
        let name = self.name.as_ref().map(|name| format!(": {name}")).unwrap_or_default();
        let status = self.status.as_ref().map(|status| format!(" ({status})")).unwrap_or_default();
        self.phase.map(|phase| format!("phase {phase}{name}{status}"))
    }

    pub(crate) fn briefing(&self) -> Vec<String> {
        let place = self.place().map(|place| format!("The roadmap is at {place}."));
        let handoff = self.handoff.as_ref().map(|path| {
            format!("Work was paused: `git stdd phases resume` prints the handoff. Delete {path} once it is picked up.")
        });
        place.into_iter().chain(handoff).collect()
    }

    /// Gives the short form for the status line.
    pub(crate) fn label(&self) -> String {
        let phase = self.phase.map(|phase| format!("phase {phase}"));
        let paused = self.handoff.as_ref().map(|_| "paused".to_owned());
        Vec::from_iter(phase.into_iter().chain(paused)).join(" ")
    }
}

impl Folder {
    pub(super) fn state_file(&self) -> PathBuf {
        self.top("STATE.md")
    }

    pub(super) fn handoff_file(&self) -> PathBuf {
        self.top("CONTINUE-HERE.md")
    }

    pub(super) fn state(&self) -> Result<State> {
        let text = self.require(&self.state_file(), "init-state")?;
        let (front, body) = front_matter::split(&text);
        Ok(State { front_matter: front.to_owned(), lines: markdown::lines(&body) })
    }

    pub(crate) fn update_state(&self) -> Result<Reply> {
        // Only a time or a template's hint is replaced. A remark is the user's, and stays.
        static FIELD: LazyLock<regex::bytes::Regex> = crate::pattern!(bytes r"(?-u)^([^:]*:[*_]*)[ \t]*(\d{4}-\d\d-\d\d(?:[ T][\d:.]+Z?)?|\[[^\]]*\]$|$)?");
        let (path, time) = (self.state_file(), now());
        if let Some((line, _)) = self.state()?.line("last activity") {
            let stamped = |field: &regex::bytes::Captures<'_>| {
                let dash = if field.get(2).is_some() { "" } else { " - " };
                [&field[1], format!(" {time}{dash}").as_bytes()].concat()
            };
            self.edit_line(&path, line.number, |text| FIELD.replace(text, &stamped).into_owned())?;
        } else {
            let old = limit::DOCUMENT.read(self.root.join(&path))?;
            let end = line_end(&old);
            let field = format!("{end}## Last Activity: {time}{end}");
            store::write(&self.target(&path)?, &[&old, field.as_bytes()].concat())?;
        }
        let facts = json!({"files": [{"path": path.to_string_lossy(), "written": true}]});
        Ok(Reply::new(format!("updated {}", path.display()), facts))
    }
}
