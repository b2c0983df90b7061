//! The scenarios that godog runs inside `go test`: as subtests, or else as its pretty format prints them.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::runner::contract::Run;
use crate::runner::failure::{ErrorKind, Failure};
use crate::runner::report::{Outcome, Report, TestResult};
use crate::runner::scenarios::{self, Case};
use crate::test_id::TestId;

/// What godog printed in one package.
#[derive(Default)]
pub(super) struct Printed {
    /// By feature file and line: why a scenario failed, if it did.
    scenarios: BTreeMap<(String, usize), Option<String>>,
    last: Option<(String, usize)>,
    lists_failures: bool,
    /// The patterns that it suggests for the steps with no definition.
    undefined: Vec<Regex>,
    pub(super) has_begun: bool,
    has_summary: bool,
}

impl Printed {
    pub(super) fn take(&mut self, line: &str) {
        static PLACE: LazyLock<Regex> = crate::pattern!(r"^  \S.*:.* # (.+\.feature):(\d+)\s*$");
        static SNIPPET: LazyLock<Regex> = crate::pattern!(r"^\s*ctx\.Step\(`(.*)`, \w+\)");
        static SUMMARY: LazyLock<Regex> = crate::pattern!(r"^\d+ scenarios \(");
        self.has_begun |= line.starts_with("\u{1b}[1;37mFeature:");
        if !["feature:", "Failed steps:", "Error: ", "ctx.Step(", " scenarios ("]
            .iter()
            .any(|it| line.contains(it))
        {
            return;
        }
        let line = anstream::adapter::strip_str(line).to_string();
        if let Some(found) = PLACE.captures(&line) {
            let place = (found[1].to_owned(), found[2].parse().unwrap_or_default());
            self.scenarios.insert(place.clone(), self.lists_failures.then(String::new));
            (self.last, self.has_begun) = (Some(place), true);
        } else if let Some(error) = line.trim().strip_prefix("Error: ").filter(|_| self.lists_failures) {
            self.scenarios.extend(self.last.take().map(|place| (place, Some(error.to_owned()))));
        } else if SUMMARY.is_match(&line) {
            (self.has_summary, self.lists_failures) = (true, false);
        }
        self.lists_failures |= line.trim() == "--- Failed steps:";
        self.undefined.extend(SNIPPET.captures(&line).and_then(|it| Regex::new(&it[1]).ok()));
    }

    /// Adds the scenarios of the package `unit`, whose subtests `started` in this order.
    pub(super) fn add_to(&self, run: &Run<'_>, unit: &str, started: &[String], report: &mut Report) {
        if !self.has_summary {
            return;
        }
        let folder = Path::new(unit.trim_matches('.'));
        let mut cases = scenarios::cases(run, folder);
        let is_at = |case: &Case, (path, line): &(String, usize)| {
            case.line == *line && path_clean::clean(folder.join(path)) == Path::new(&case.id.unit)
        };
        let printed =
            |case: &Case| self.scenarios.iter().find(|(place, _)| is_at(case, place)).map(|it| it.1);
        // A filter may have left out a namesake.
        cases.sort_by_key(|case| printed(case).is_none());
        let mut found = Vec::new();
        for name in started {
            let title = name.split_once('/').map(|(_, title)| without_number(title));
            let Some(at) =
                cases.iter().position(|it| Some(&*it.title.replace(char::is_whitespace, "_")) == title)
            else {
                continue;
            };
            let result = report.results.remove(&TestId::new(unit, name.split('/')));
            found.extend(result.map(|result| (cases.remove(at), result)));
        }
        if found.is_empty() {
            // The rows of an outline are printed as one.
            cases.dedup_by(|row, first| (&row.id.unit, row.line) == (&first.id.unit, first.line));
            for mut case in cases {
                let Some(error) = printed(&case) else { continue };
                case.id.names.truncate(1);
                let failure = error.as_ref().map(|it| Failure::new(ErrorKind::Assertion, it).into());
                found.push((case, failure.unwrap_or_else(TestResult::passed)));
            }
        }
        let has_failed = found.iter().any(|(_, result)| result.outcome.is_failure());
        let says_no_more = |id: &TestId| {
            id.unit == unit
                && (id.names.is_empty() || id.names.len() == 1 && runs_godog(run, folder, &id.names[0]))
        };
        for (_, result) in
            report.results.iter_mut().filter(|(id, it)| it.outcome.is_failure() && says_no_more(id))
        {
            result.only_repeats = has_failed;
        }
        for (case, result) in found {
            let result = self.judged(&case, result);
            report.add(case.id, result);
        }
    }

    /// Go calls a scenario passed, or in strict mode failed, when it stops at a step that is not written yet.
    fn judged(&self, case: &Case, result: TestResult) -> TestResult {
        let missing = case.steps.iter().find(|step| self.undefined.iter().any(|it| it.is_match(&step.text)));
        let said = result.message.unredacted();
        match (result.outcome, missing) {
            (Outcome::Passed, Some(step)) => scenarios::undefined(&step.to_string()),
            (Outcome::Failed, Some(step)) if said.contains("step is undefined") => {
                TestResult { outcome: Outcome::Broken, ..scenarios::undefined(&step.to_string()) }
            }
            (Outcome::Failed, _) if said.contains("step implementation is pending") => {
                Failure::to_load(said).into()
            }
            (Outcome::Failed, _) if said.contains("runtime.gopanic") => {
                Failure::new(ErrorKind::Raised, said).into()
            }
            _ => result,
        }
    }
}

/// Whether a line only lists a step. The error is logged after those.
pub(super) fn is_step(line: &str) -> bool {
    line.contains("\u{1b}[") || line.contains(".feature:") || line.contains(" -> ") && line.contains(" # ")
}

/// Whether a subtest stopped at a step that says that it is not written yet.
pub(super) fn is_pending(line: &str) -> bool {
    line.contains("TODO: write pending definition")
}

/// Go tells subtests of one name apart as `name#01`.
fn without_number(name: &str) -> &str {
    name.rsplit_once('#')
        .filter(|(_, end)| end.len() > 1 && end.parse::<u32>().is_ok())
        .map_or(name, |it| it.0)
}

fn runs_godog(run: &Run<'_>, folder: &Path, test: &str) -> bool {
    let beside = run.files.paths().filter(|path| path.parent() == Some(folder));
    let mut sources = beside.filter_map(|path| run.source(path));
    sources.any(|source| {
        let own = source.tests_named(|names| names == [test]);
        own.iter().any(|it| String::from_utf8_lossy(&source.bytes()[it.range.clone()]).contains("godog."))
    })
}
