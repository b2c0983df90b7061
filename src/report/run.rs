//! The result of one command, as `--json` prints it. Every format but text is made from this.

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{history, review, score, text};
use crate::finding::Finding;
use crate::gates::history::Entry;
use crate::gates::mutate::{Score, Tried};
use crate::gates::review::{Line, Verdict};
use crate::git::Oid;
use crate::secret;

const SCHEMA: u64 = 1;

#[derive(Serialize, Deserialize)]
pub(crate) struct Run {
    pub(super) command: String,
    pub(crate) ok: bool,
    pub(super) findings: Vec<Finding>,
    #[serde(flatten)]
    pub(super) own: Map<String, Value>,
}

/// The ends of the change that a result is about.
#[derive(Deserialize, PartialEq)]
pub(super) struct Trees {
    pub(super) base: String,
    pub(super) tip: String,
}

/// Makes the value of the key `trees`.
pub(crate) fn trees(base: Oid, tip: Oid) -> Value {
    json!({"base": base.to_string(), "tip": tip.to_string()})
}

impl Run {
    /// Makes a result. `own` is an object with the command's own keys.
    pub(crate) fn new(command: &str, ok: bool, findings: &[Finding], own: Value) -> Self {
        let mut own = own.as_object().cloned().unwrap_or_default();
        own.insert("schema".to_owned(), SCHEMA.into());
        Self { command: command.to_owned(), ok, findings: findings.to_vec(), own }
    }

    /// Reads what `--json` printed. A report on several commands gives a run for each.
    pub(crate) fn parse(text: &str) -> Result<Vec<Self>> {
        let run: Self = serde_json::from_str(text).context("it is not what `--json` prints")?;
        if run.key::<u64>("schema")? != SCHEMA {
            bail!("its schema is not {SCHEMA}; use the git-stdd that wrote it");
        } else if let Some(error) = run.key::<Option<String>>("error")? {
            bail!("that run could not do its job: {error}");
        }
        Ok(run.key::<Option<Vec<Self>>>("results")?.filter(|_| run.command == "report").unwrap_or(vec![run]))
    }

    /// Makes one JSON object of several runs. A single run is not wrapped.
    pub(crate) fn together(runs: &[Self]) -> Value {
        match runs {
            [only] => only.as_json(),
            _ => {
                let findings: Vec<Finding> = runs.iter().flat_map(|run| run.findings.clone()).collect();
                Self::new("report", runs.iter().all(|run| run.ok), &findings, json!({"results": runs}))
                    .as_json()
            }
        }
    }

    pub(crate) fn as_json(&self) -> Value {
        secret::mask_json(json!(self))
    }

    /// Reads one of the command's own keys, or gives the default if it is absent.
    pub(super) fn key<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        let value = self.own.get(name).map(T::deserialize).transpose();
        Ok(value
            .with_context(|| format!("cannot read `{name}` in the result of {}", self.command))?
            .unwrap_or_default())
    }

    /// Which change or range it is about; empty for some commands.
    pub(super) fn subject(&self) -> &str {
        ["range", "change"].iter().find_map(|key| self.own.get(*key)?.as_str()).unwrap_or_default()
    }

    /// The timeline of `check` or `review`, each commit with its findings.
    pub(super) fn commits(&self) -> Result<Vec<Entry>> {
        let has_timeline = ["check", "review"].contains(&self.command.as_str());
        let mut entries: Vec<Entry> = if has_timeline { self.key("commits")? } else { Vec::new() };
        for entry in &mut entries {
            let own = self.findings.iter().filter(|it| it.commit.as_ref() == Some(&entry.commit));
            entry.findings = own.cloned().collect();
        }
        Ok(entries)
    }

    fn score(&self) -> Result<Score> {
        let mutants: Vec<Tried> = self.key("mutants")?;
        Ok(Score { mutants, untried: self.key("untried")?, findings: self.findings.clone() })
    }

    /// Sums the result up in our own words and numbers, with no text of the user's.
    pub(super) fn headline(&self) -> Result<String> {
        let scope = match self.command.as_str() {
            "check" => Some(text::counted(self.commits()?.len(), "commit")),
            "review" => Some(review::counts(&self.key::<Vec<Line>>("lines")?)),
            "mutate" => Some(score::counts(&self.score()?)),
            "prove" => self.key("verdict")?,
            _ => None,
        };
        let part = self.own.contains_key("shard").then(|| "one shard".to_owned());
        let parts: Vec<String> =
            [part, scope, Some(history::counts(&self.findings))].into_iter().flatten().collect();
        Ok(parts.join("; "))
    }

    pub(super) fn word(&self) -> &'static str {
        match (self.command.as_str(), Verdict::of(&self.findings)) {
            ("review", Verdict::Ready) => "says ready",
            ("review", Verdict::Look) => "says look",
            ("review", Verdict::Blocked) => "says blocked",
            _ if self.ok => "holds",
            _ => "does not hold",
        }
    }

    pub(crate) fn as_text(&self) -> Result<String> {
        Ok(match self.command.as_str() {
            "check" => history::as_text(self.subject(), &self.commits()?, &self.findings),
            "review" => {
                let (summary, lines): (String, Vec<Line>) = (self.key("summary")?, self.key("lines")?);
                review::as_text(self.subject(), &summary, &lines, &self.findings, self.ok)
            }
            "mutate" => score::as_text(self.subject(), &self.score()?),
            command => {
                let line = format!("{command} {}: {} {}", self.word(), self.headline()?, self.subject());
                format!("{}\n{}", text::plain(line.trim_end()), text::all_findings(&self.findings))
            }
        })
    }
}
