//! Bindings: does a runner pick up each Gherkin scenario, with a definition for each of its steps?

mod behave;
mod cucumber_js;
mod cucumber_rs;
mod feature;
mod godog;
mod project;
mod pytest_bdd;
mod python;
mod steps;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, ensure};
use serde::Serialize;

use self::feature::{Document, Scenario};
use self::project::Project;
use self::steps::Definition;
use crate::finding::{Finding, Rule};
use crate::limit;

pub(crate) const DEFAULT_PLACES: [&str; 3] = ["tests", "features", "e2e"];

const RUNNERS: [fn(&Project) -> Vec<Run>; 5] =
    [pytest_bdd::runs, behave::runs, cucumber_js::runs, cucumber_rs::runs, godog::runs];

pub(crate) struct Bindings {
    pub(crate) features: Vec<Feature>,
    pub(crate) findings: Vec<Finding>,
}

#[derive(Serialize)]
pub(crate) struct Feature {
    /// From the root.
    pub(crate) path: PathBuf,
    pub(crate) state: State,
    pub(crate) scenarios: Vec<Judged>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum State {
    Bound,
    Unbound,
    Empty,
    /// It does not parse.
    Invalid,
}

#[derive(Serialize)]
pub(crate) struct Judged {
    pub(crate) name: String,
    pub(crate) line: usize,
    pub(crate) verdict: Verdict,
    pub(crate) runner: Option<&'static str>,
}

/// Whether a scenario or a step is bound, from the best answer to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verdict {
    Bound,
    /// It rests on a path or a pattern that only running the code would reveal.
    Assumed,
    Unbound,
}

/// What one runner picks up, and the step definitions that it has then.
struct Run {
    runner: &'static str,
    /// A feature file or a folder of them; `None` if the code computes it.
    place: Option<PathBuf>,
    scope: Scope,
    definitions: Rc<[Definition]>,
}

enum Scope {
    All,
    /// Of several scenarios with one name, only the last.
    EachName,
    Named(String),
}

/// `places` are folders or files, from `root`; with none, the default folders are searched.
pub(crate) fn check(root: &Path, places: &[PathBuf]) -> Result<Bindings> {
    let root = fs_err::canonicalize(root)?;
    ensure!(root.is_dir(), "{} is not a folder", root.display());
    let mut bindings = Bindings { features: Vec::new(), findings: Vec::new() };
    for place in places.iter().filter(|place| !root.join(place).exists()) {
        let finding = Finding::new(Rule::Unbound, "there is no such file or folder", "correct the path");
        bindings.findings.push(finding.at(place, None));
    }
    let defaults = DEFAULT_PLACES.map(PathBuf::from);
    let paths = project::features(&root, if places.is_empty() { &defaults } else { places })?;
    if paths.is_empty() {
        return Ok(bindings);
    }
    let project = Project::survey(&root, &paths);
    let runs: Vec<Run> = RUNNERS.iter().flat_map(|runs| runs(&project)).collect();
    for path in paths {
        let language = behave::language(&project, &path).or_else(|| cucumber_js::language(&project, &path));
        let shown = path.strip_prefix(&root).unwrap_or(&path);
        let runs: Vec<&Run> =
            runs.iter().filter(|run| run.place.as_ref().is_none_or(|it| path.starts_with(it))).collect();
        let mut text = project::decode(&limit::DOCUMENT.read(&path)?);
        if runs.iter().any(|run| run.runner == behave::NAME) {
            text = behave::as_gherkin(&text);
        }
        let document = feature::parse(&text, language.as_deref());
        let feature = judge_feature(shown, document, &runs, &mut bindings.findings);
        bindings.features.push(feature);
    }
    Ok(bindings)
}

fn judge_feature(path: &Path, document: Document, runs: &[&Run], findings: &mut Vec<Finding>) -> Feature {
    let mut judged = Vec::new();
    let state = match document {
        Document::Invalid { line, text } => {
            let next =
                "correct the Gherkin; keywords are case-sensitive, and need `# language:` unless English";
            let message = format!("this does not parse as Gherkin: {text}");
            findings.push(Finding::new(Rule::Unbound, message, next).at(path, Some(line)));
            State::Invalid
        }
        Document::Scenarios(scenarios) if scenarios.is_empty() => {
            let next = "write one under `Scenario:`, or delete the file";
            findings.push(Finding::new(Rule::Unbound, "it has no scenarios", next).at(path, None));
            State::Empty
        }
        Document::Scenarios(scenarios) => {
            for (index, scenario) in scenarios.iter().enumerate() {
                let is_shadowed = scenarios[index + 1..].iter().any(|later| later.name == scenario.name);
                let (verdict, runner) = match judge(scenario, is_shadowed, runs) {
                    Judgement::Runs(verdict, runner) => (verdict, Some(runner)),
                    Judgement::Idle { line, why, next } => {
                        let finding = Finding::new(Rule::Unbound, format!("`{}` {why}", scenario.name), next);
                        findings.push(finding.at(path, Some(line)).about(&scenario.name));
                        (Verdict::Unbound, None)
                    }
                };
                judged.push(Judged { name: scenario.name.clone(), line: scenario.line, verdict, runner });
            }
            if judged.iter().any(|it| it.verdict == Verdict::Unbound) { State::Unbound } else { State::Bound }
        }
    };
    Feature { path: path.to_owned(), state, scenarios: judged }
}

enum Judgement {
    Runs(Verdict, &'static str),
    Idle { line: usize, why: String, next: &'static str },
}

fn judge(scenario: &Scenario, is_shadowed: bool, runs: &[&Run]) -> Judgement {
    let idle = |why: &str, next| Judgement::Idle { line: scenario.line, why: why.to_owned(), next };
    if scenario.steps.is_empty() {
        return idle("runs nothing", "give it steps, and give an outline a row of examples");
    }
    let selects = |run: &&&Run| !matches!(&run.scope, Scope::Named(name) if *name != scenario.name);
    let selecting: Vec<&Run> = runs.iter().filter(selects).copied().collect();
    if selecting.is_empty() {
        let next = "name it in `scenarios(…)` in a test file, or put it where the runner looks for features";
        return idle("is picked up by no runner", next);
    }
    let attempts = selecting.into_iter().filter(|run| !is_shadowed || matches!(run.scope, Scope::All));
    let attempts = attempts.map(|run| {
        let verdicts: Vec<Verdict> =
            scenario.steps.iter().map(|it| steps::find(it, &run.definitions)).collect();
        let missing = scenario.steps.iter().zip(&verdicts).filter(|(_, it)| **it == Verdict::Unbound);
        let missing: Vec<_> = missing.map(|(step, _)| step).collect();
        let is_assumed = run.place.is_none() || verdicts.contains(&Verdict::Assumed);
        (missing, if is_assumed { Verdict::Assumed } else { Verdict::Bound }, run.runner)
    });
    let Some((missing, verdict, runner)) =
        attempts.min_by_key(|(missing, verdict, _)| (missing.len(), *verdict))
    else {
        return idle("is replaced by a later scenario of the same name", "rename one of them");
    };
    let Some(step) = missing.first() else { return Judgement::Runs(verdict, runner) };
    let more = crate::finding::and_more(missing.len());
    let why = format!("has no {runner} definition for `{}{}`{more}", step.keyword, step.text);
    Judgement::Idle { line: step.line, why, next: "define the step, in a file that the runner loads" }
}
