//! The models of the gsd agents. Each is kept only where Claude Code reads it: in the `model:` field
//! of the agent's file.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::plugin::GSD;
use super::{Edits, read};
use crate::bom;
use crate::config;
use crate::git::Repo;

/// Claude Code's word for the conversation's model.
pub(crate) const DEFAULT: &str = "inherit";
const KEY: &str = "model:";
const INSTALL: &str = "run `git stdd init --claude --workflow phases`";

#[derive(Serialize)]
pub(crate) struct Choice {
    pub(crate) agent: &'static str,
    pub(crate) model: String,
}

enum Field {
    /// The value, without the blanks or the comment around it.
    At(Range<usize>),
    /// Where the front matter's closing line starts.
    Absent(usize),
}

impl Field {
    fn of(text: &str) -> Result<Self> {
        let mut lines = text.split_inclusive('\n');
        let first = lines.next().unwrap_or_default();
        ensure!(bom::strip(first).trim_end() == "---", "line 1 does not open front matter");
        let (mut start, mut value) = (first.len(), None);
        for (line, number) in lines.zip(2..) {
            if line.trim_end() == "---" {
                return Ok(value.map_or(Self::Absent(start), Self::At));
            }
            if let Some(rest) = line.strip_prefix(KEY) {
                ensure!(value.is_none(), "line {number} is a second `{KEY}`");
                let comment = [" #", "\t#"].iter().filter_map(|mark| rest.find(mark)).min();
                let written = rest[..comment.unwrap_or(rest.len())].trim_end();
                let end = start + KEY.len() + written.len();
                value = Some(end - written.trim_start().len()..end);
            } else if value.as_ref().is_some_and(|it| !text[it.end..start].trim_end().contains('\n')) {
                let goes_on = line.starts_with([' ', '\t']) && !line.trim().is_empty();
                ensure!(
                    !goes_on || line.trim().starts_with('#'),
                    "line {number} continues `{KEY}`; keep it on one line"
                );
            }
            start += line.len();
        }
        bail!("the front matter that line 1 opens is never closed")
    }
}

/// Returns the model in an agent's file as it is written, with any quotes.
fn model_in(text: &str) -> Result<Option<&str>> {
    Ok(match Field::of(text)? {
        Field::At(value) if !value.is_empty() => Some(&text[value]),
        _ => None,
    })
}

fn with_model(text: &str, model: &str) -> Result<String> {
    let mut changed = text.to_owned();
    match Field::of(text)? {
        Field::At(value) => {
            let gap = if text[..value.start].ends_with(':') { " " } else { "" };
            changed.replace_range(value, &format!("{gap}{model}"));
        }
        Field::Absent(at) => {
            let end = if text[..at].ends_with("\r\n") { "\r\n" } else { "\n" };
            changed.insert_str(at, &format!("{KEY} {model}{end}"));
        }
    }
    Ok(changed)
}

/// Our text for a file, with the model that the project's copy has if it is an agent's.
pub(super) fn keeping_choice(repo: &Repo, name: &str, ours: String) -> String {
    if !matches!(model_in(&ours), Ok(Some(_))) {
        return ours;
    }
    let theirs = read(&repo.root.join(name));
    model_in(&theirs).ok().flatten().and_then(|model| with_model(&ours, model).ok()).unwrap_or(ours)
}

/// The agent that is named, or else all that are installed, each with its file and that file's text.
fn installed(repo: &Repo, named: Option<&str>) -> Result<Vec<(&'static str, String, String)>> {
    let mut agents: Vec<&str> = GSD.agents().map(|agent| agent.name).collect();
    if let Some(named) = named {
        let lower = named.to_lowercase();
        let bare = lower.strip_prefix("gsd-").or(lower.strip_prefix("gsd:")).unwrap_or(&lower);
        let nearest = config::nearest(bare, &agents);
        ensure!(nearest == bare, "unknown agent `{}`; did you mean `{nearest}`?", named.escape_debug());
        agents = vec![nearest];
    }
    let mut found = Vec::new();
    for agent in agents {
        let name = GSD.claude_agent_file(agent);
        let path = repo.root.join(&name);
        if path.exists() {
            found.push((agent, name, Edits::new(repo, false).text_of(&path)?));
        } else if named.is_some() {
            bail!("this project has no {name}; {INSTALL}");
        }
    }
    ensure!(!found.is_empty(), "this project has no gsd agents in .claude/agents; {INSTALL}");
    Ok(found)
}

pub(crate) fn list(repo: &Repo, agent: Option<&str>) -> Result<Vec<Choice>> {
    let choice = |(agent, name, text): (&'static str, String, String)| {
        let model = model_in(&text).with_context(|| format!("cannot read the model in {name}"))?;
        Ok(Choice { agent, model: model.unwrap_or(DEFAULT).trim_matches(['"', '\'']).to_owned() })
    };
    installed(repo, agent)?.into_iter().map(choice).collect()
}

/// Whether YAML reads it, unquoted, as this very text. Providers' ids have all of these marks.
fn is_plain(model: &str) -> bool {
    let other_values = ["true", "false", "null", "yes", "no", "on", "off"];
    model.starts_with(|it: char| it.is_ascii_alphabetic())
        && model.chars().all(|it| it.is_ascii_alphanumeric() || "-_.:/@[]".contains(it))
        && !model.ends_with(':')
        && !other_values.contains(&model.to_lowercase().as_str())
}

/// Sets the model of the named agent, or of all.
pub(crate) fn set(repo: &Repo, agent: Option<&str>, model: &str) -> Result<()> {
    ensure!(
        is_plain(model),
        "`{}` is not a model's name; give one such as sonnet, opus, haiku or a full id",
        model.escape_debug()
    );
    // A file that the user edited must not be recorded as ours, or `init` would replace it.
    let (mut ours, mut theirs) = (Edits::new(repo, false), Edits::new(repo, false));
    for (_, name, text) in installed(repo, agent)? {
        let changed = with_model(&text, model)
            .with_context(|| format!("cannot edit {name}, so nothing was changed"))?;
        let edits = if ours.is_as_we_left_it(&name) { &mut ours } else { &mut theirs };
        edits.write(repo.root.join(name), changed, false);
    }
    ours.apply(true)?;
    theirs.apply(false)
}
