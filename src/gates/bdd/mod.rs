//! Bindings: does a runner pick up each Gherkin scenario, with a definition for each of its steps?

mod answers;
mod files;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Serialize;

use self::answers::Answers;
use crate::engine::Engine;
use crate::finding::{Finding, Rule};
use crate::git::Oid;
use crate::lang::{self, Framework, Invalid, Scenario, Source, Step, StepDefinition};
use crate::limit;
use crate::runner::{COLLECTED, Outcome, TestResult, UNDEFINED};

pub(crate) const DEFAULT_PLACES: [&str; 3] = ["tests", "features", "e2e"];

const DEFINE: &str = "define the step, in a file that the runner loads";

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
    pub(crate) runner: Option<Framework>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verdict {
    Bound,
    /// Its steps seem to have definitions, and no runner could be asked.
    Assumed,
    Unbound,
}

/// Why a scenario is not bound.
struct Idle {
    line: usize,
    why: String,
    next: &'static str,
}

struct Project {
    answers: Answers,
    frameworks: Vec<Framework>,
    definitions: Vec<StepDefinition>,
    /// The paths that pytest-bdd is given. `None` is one that the code computes.
    bound_paths: Vec<Option<String>>,
}

/// `places` are folders or files, from `root`; with none, the default folders are searched. The runners are asked
/// if there is an engine, with the tree of the working files.
pub(crate) fn check(
    root: &Path,
    places: &[PathBuf],
    engine: Option<(&mut Engine<'_>, Oid)>,
) -> Result<Bindings> {
    let root = fs_err::canonicalize(root)?;
    ensure!(root.is_dir(), "{} is not a folder", root.display());
    let mut bindings = Bindings { features: Vec::new(), findings: Vec::new() };
    for place in places.iter().filter(|place| !root.join(place).exists()) {
        let finding = Finding::new(Rule::Unbound, "there is no such file or folder", "correct the path");
        bindings.findings.push(finding.at(place, None));
    }
    let defaults = DEFAULT_PLACES.map(PathBuf::from);
    let paths = files::features(&root, if places.is_empty() { &defaults } else { places })?;
    if paths.is_empty() {
        return Ok(bindings);
    }
    let parse = |path: &PathBuf| Ok(lang::Feature::parse(&limit::DOCUMENT.read(path)?));
    let parsed: Vec<_> = paths.iter().map(parse).collect::<Result<_>>()?;
    let wiring = files::wiring(&root);
    let definitions = Vec::from_iter(wiring.iter().flat_map(Source::step_definitions));
    let bound_paths = Vec::from_iter(wiring.iter().flat_map(Source::scenario_bindings).map(|it| it.1));
    let mut frameworks = Vec::from_iter(definitions.iter().map(|it| it.framework));
    frameworks.extend(bound_paths.first().map(|_| Framework::PytestBdd));
    frameworks.dedup();
    let answers = engine.map(|it| Answers::of(it, &paths, &frameworks)).transpose()?.unwrap_or_default();
    let project = Project { answers, frameworks, definitions, bound_paths };
    for (path, feature) in paths.iter().zip(parsed) {
        let shown = path.strip_prefix(&root).unwrap_or(path);
        let feature = project.judge_feature((path, shown), feature, &mut bindings.findings);
        bindings.features.push(feature);
    }
    Ok(bindings)
}

impl Project {
    fn judge_feature(
        &self,
        (path, shown): (&Path, &Path),
        feature: Result<lang::Feature, Invalid>,
        findings: &mut Vec<Finding>,
    ) -> Feature {
        let mut judged = Vec::new();
        let state = match feature.map(|it| it.scenarios) {
            Err(Invalid { line, text }) => {
                let next =
                    "correct the Gherkin; keywords are case-sensitive, and need `# language:` unless English";
                let message = format!("this does not parse as Gherkin: {text}");
                findings.push(Finding::new(Rule::Unbound, message, next).at(shown, Some(line)));
                State::Invalid
            }
            Ok(scenarios) if scenarios.is_empty() => {
                let next = "write one under `Scenario:`, or delete the file";
                findings.push(Finding::new(Rule::Unbound, "it has no scenarios", next).at(shown, None));
                State::Empty
            }
            Ok(scenarios) => {
                for (index, scenario) in scenarios.iter().enumerate() {
                    let is_repeated = scenarios[index + 1..].iter().any(|later| later.name == scenario.name);
                    let (verdict, runner) = self.judge(path, scenario, is_repeated).unwrap_or_else(|idle| {
                        let finding = Finding::new(
                            Rule::Unbound,
                            format!("`{}` {}", scenario.name, idle.why),
                            idle.next,
                        );
                        findings.push(finding.at(shown, Some(idle.line)).about(&scenario.name));
                        (Verdict::Unbound, None)
                    });
                    judged.push(Judged { name: scenario.name.clone(), line: scenario.line, verdict, runner });
                }
                if judged.iter().any(|it| it.verdict == Verdict::Unbound) {
                    State::Unbound
                } else {
                    State::Bound
                }
            }
        };
        Feature { path: shown.to_owned(), state, scenarios: judged }
    }

    fn judge(
        &self,
        path: &Path,
        scenario: &Scenario,
        is_repeated: bool,
    ) -> Result<(Verdict, Option<Framework>), Idle> {
        let idle = |why: &str, next| Idle { line: scenario.line, why: why.to_owned(), next };
        if scenario.rows.is_empty() {
            return Err(idle("runs nothing", "give it steps, and give an outline a row of examples"));
        }
        let results = self.answers.about(path, &scenario.name);
        let (verdict, framework) = match results.first() {
            Some((runner, _)) => {
                results.iter().try_for_each(|(_, result)| as_reported(scenario, result))?;
                let named = self.frameworks.iter().find(|it| it.runner() == *runner);
                (Verdict::Bound, named.or(self.frameworks.first()).copied())
            }
            None => (Verdict::Assumed, Some(self.as_written(path, scenario)?)),
        };
        if is_repeated && framework == Some(Framework::PytestBdd) {
            return Err(idle("is replaced by a later scenario of the same name", "rename one of them"));
        }
        Ok((verdict, framework))
    }

    /// Finds a framework that could not be asked, and that seems to have all the steps of a scenario.
    fn as_written(&self, path: &Path, scenario: &Scenario) -> Result<Framework, Idle> {
        let may_lead_here = |given: &Option<String>| {
            given.as_ref().is_none_or(|given| {
                let names =
                    PathBuf::from_iter(Path::new(given).iter().filter(|it| *it != "." && *it != ".."));
                path.ancestors().any(|it| it.ends_with(&names))
            })
        };
        let may_run = |framework: &&Framework| {
            !self.answers.speak_for(**framework, path)
                && (**framework != Framework::PytestBdd || self.bound_paths.iter().any(may_lead_here))
        };
        let missing = |framework: &Framework| {
            let own = || self.definitions.iter().filter(|it| it.framework == *framework);
            (Vec::from_iter(scenario.steps().filter(|step| !own().any(|it| it.may_serve(step)))), *framework)
        };
        match self.frameworks.iter().filter(may_run).map(missing).min_by_key(|(steps, _)| steps.len()) {
            Some((steps, framework)) => steps.first().map_or(Ok(framework), |step| Err(lacking(step))),
            None => Err(Idle {
                line: scenario.line,
                why: "is picked up by no runner".to_owned(),
                next: "name it in `scenarios(…)` in a test file, or put it where the runner looks for features",
            }),
        }
    }
}

fn lacking(step: &Step) -> Idle {
    Idle { line: step.line, why: format!("has no definition for `{step}`"), next: DEFINE }
}

fn as_reported(scenario: &Scenario, result: &TestResult) -> Result<(), Idle> {
    let said = result.message.unredacted();
    let (why, next) = match result.outcome {
        _ if said.starts_with(UNDEFINED) => {
            match scenario.steps().find(|it| said.ends_with(&format!("{}`", it.text))) {
                Some(step) => return Err(lacking(step)),
                None => (format!("cannot run: {}", result.message), DEFINE),
            }
        }
        Outcome::Skipped if said != COLLECTED => {
            ("is skipped".to_owned(), "take away the tag or the hook that skips it")
        }
        Outcome::Broken => {
            (format!("cannot run: {}", result.message), "make the runner load it and its steps")
        }
        _ => return Ok(()),
    };
    Err(Idle { line: scenario.line, why, next })
}
