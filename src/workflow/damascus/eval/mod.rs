//! Scoring the gates, and a live critic, against seeded defects.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Tagged;
use super::models::{self, Outcome, Question};
use crate::process::{self, Exit};
use crate::runner::{last_lines, quote};
use crate::secret;

const LEAST_SCORE: usize = 95;
const CRITIC: &str = "Review the code against its requirements. Write each finding on one line, as \
    `[BLOCKING] place — issue — an input that shows it` or `[NIT] place — issue`. With none, write `No findings.`";

#[derive(Deserialize)]
pub(crate) struct Corpus {
    start: String,
    gate: Vec<GateCase>,
    review: Vec<ReviewCase>,
}

#[derive(Deserialize)]
struct GateCase {
    name: String,
    #[serde(default)]
    is_defect: bool,
    setup: String,
    command: String,
    says: String,
}

#[derive(Deserialize)]
struct ReviewCase {
    name: String,
    #[serde(default)]
    signs: Vec<String>,
    text: String,
}

#[derive(Serialize)]
struct Scored {
    name: String,
    is_defect: bool,
    is_right: bool,
    output: String,
}

impl Corpus {
    pub(crate) fn load() -> Result<Self> {
        Ok(toml::from_str(include_str!("corpus.toml"))?)
    }

    /// Runs each case's set-up alone.
    pub(crate) fn check(&self) -> Result<Tagged> {
        self.gate.iter().try_for_each(|case| self.play(case, "true").map(drop))?;
        let count = self.gate.len() + self.review.len();
        Ok(Tagged::passed(format!("OK: {count} cases"), json!({"cases": count})))
    }

    /// Scores the gates, and puts each text `runs` times to the critic that `question` names.
    pub(crate) fn score(&self, mut question: Question, runs: u32, warn: &dyn Fn(&str)) -> Result<Tagged> {
        let (gates, mut critic) = (self.score_gates()?, Vec::new());
        for _ in 0..runs {
            critic.extend(self.score_critic(&mut question, warn)?);
        }
        let score = 100 * gates.iter().filter(|case| case.is_right).count() / gates.len().max(1);
        let line =
            |case: &Scored| format!("[{}] {}", if case.is_right { "RIGHT" } else { "WRONG" }, case.name);
        let mut stdout: Vec<String> = gates.iter().map(line).chain([format!("score: {score}/100")]).collect();
        let count = |is_defect, is_right| {
            critic.iter().filter(|it| (it.is_defect, it.is_right) == (is_defect, is_right)).count()
        };
        let [caught, missed, alarms, quiet] =
            [count(true, true), count(true, false), count(false, false), count(false, true)];
        let live =
            format!("critic: recall {caught}/{}, false alarms {alarms}/{}", caught + missed, alarms + quiet);
        stdout.extend((runs > 0).then_some(live));
        let own = secret::mask_json(json!({"score": score, "gates": gates, "critic": critic}));
        let failure = (score < LEAST_SCORE).then(|| format!("the score is under {LEAST_SCORE}"));
        Ok(Tagged { stdout, failure, own, ..Tagged::default() })
    }

    fn score_gates(&self) -> Result<Vec<Scored>> {
        let score = |case: &GateCase| {
            let (exit, output) = self.play(case, &case.command)?;
            let is_right = exit == Exit::Code(case.is_defect.into()) && output.contains(&case.says);
            Ok(Scored { name: case.name.clone(), is_defect: case.is_defect, is_right, output })
        };
        self.gate.iter().map(score).collect()
    }

    /// Sets a case up and runs `command`, with a home of its own, so that nothing of the user's is read or kept.
    fn play(&self, case: &GateCase, command: &str) -> Result<(Exit, String)> {
        const SET_UP: &str = "the case is set up\n";
        let home = tempfile::tempdir()?;
        let script = format!(
            "damascus() {{ {} \"$@\"; }}\ngit init -q project; cd project\n\
             git config user.name eval; git config user.email eval@example.invalid\n{}\n{}\nprintf '{SET_UP}'\n{command}",
            quote(std::env::current_exe()?),
            self.start,
            case.setup
        );
        let mut shell = process::command("/bin/sh");
        shell.args(["-ec", &script]).current_dir(home.path()).env_clear().env("HOME", home.path());
        shell.env("GIT_CONFIG_NOSYSTEM", "1").envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        let finished = process::supervise(shell, Duration::from_secs(120), &mut |_| {})?;
        match finished.output.split_once(SET_UP) {
            Some((_, output)) => Ok((finished.exit, output.to_owned())),
            None => bail!("cannot set up \"{}\": {}", case.name, last_lines(&finished.output)),
        }
    }

    fn score_critic(&self, question: &mut Question, warn: &dyn Fn(&str)) -> Result<Vec<Scored>> {
        (question.system, question.no_fallback) = (CRITIC.to_owned(), true);
        let mut scores = Vec::new();
        for ReviewCase { name, signs, text } in &self.review {
            question.prompt.clone_from(text);
            let answer = match models::ask(&std::env::current_dir()?, question, warn)? {
                Outcome::Answered(answer) => answer,
                Outcome::Failed(why) | Outcome::NoModel(why) => bail!("no critic answered: {why}"),
            };
            ensure!(!answer.is_fallback(), "the pattern checks are no critic; name a model with --backend");
            let reply = answer.text.to_lowercase();
            let mut blocking = reply.lines().filter(|line| line.contains("[blocking]"));
            let is_right = match &signs[..] {
                [] => blocking.next().is_none(),
                signs => blocking.any(|line| signs.iter().any(|sign| line.contains(&sign.to_lowercase()))),
            };
            let is_defect = !signs.is_empty();
            scores.push(Scored { name: name.clone(), is_defect, is_right, output: answer.text });
        }
        Ok(scores)
    }
}
