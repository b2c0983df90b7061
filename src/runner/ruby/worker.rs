//! A worker: the project's own command, which waits before it loads a test or a mutated file, and forks for each attempt.

use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;

use super::plan::{Plan, prepare};
use super::records::Records;
use crate::process::{Conversation, Exit, Heard, Limits};
use crate::runner::contract::Run;
use crate::runner::report::{Report, RunProblem};
use crate::runner::worker::{Assignment, Session, Worker};
use crate::store;
use crate::test_id::{SourceTest, TestId};

/// Running this many tests takes little longer than running one.
const FEW: usize = 20;

pub(super) fn serve(run: &mut Run<'_>, assignment: Assignment<'_>, session: Session<'_>) -> Result<()> {
    let mut files = assignment.mutants.to_vec();
    files.sort_by_key(|it| it.path());
    files.dedup_by_key(|it| it.path());
    // A filter may have made a file other than the text that its mutants are made from.
    let is_as_read = |path: &Path, text: &[u8]| {
        std::fs::read(run.root.join(path)).is_ok_and(|it| it.lines().eq(text.lines()))
    };
    if !files.iter().all(|it| run.has_file(it.path()) && is_as_read(it.path(), it.source.bytes())) {
        return Ok(());
    }
    let command = prepare(run)?;
    let plan =
        Plan::of(run).with_files(run, "mutated", files.iter().map(|it| it.path())).with("skips_other_files");
    plan.clone().write(run, None, true)?;
    let mut conversation = run.converse(&command)?;
    if conversation.hear(run.timeout.into())? != Heard::Line("ready".to_owned()) {
        return Ok(());
    }
    session(&mut Forks { run, assignment, plan, conversation })
}

struct Forks<'f, 'r> {
    run: &'f Run<'r>,
    assignment: Assignment<'f>,
    plan: Plan,
    conversation: Conversation,
}

impl Worker for Forks<'_, '_> {
    /// A runner keeps an order of its own, so the likeliest killer first runs alone.
    fn attempt(
        &mut self,
        mutant: Option<usize>,
        tests: &[&TestId],
        limits: Limits,
    ) -> Result<Option<Report>> {
        if mutant.is_some() && tests.len() > FEW {
            let first = self.test(mutant, &tests[..1], limits)?;
            if first.as_ref().is_some_and(|it| it.failures().next().is_some()) {
                return Ok(first);
            }
        }
        self.test(mutant, tests, limits)
    }
}

impl Forks<'_, '_> {
    fn test(&mut self, mutant: Option<usize>, tests: &[&TestId], limits: Limits) -> Result<Option<Report>> {
        let (run, mutant) = (self.run, mutant.map(|number| self.assignment.mutants[number]));
        if self.conversation.has_ended() {
            return Ok(None);
        }
        let selected = Vec::from_iter(tests.iter().map(|id| SourceTest::covering(id)));
        self.plan.clone().with_files(run, "mutant", mutant.map(|it| it.path())).write(
            run,
            Some(&selected),
            true,
        )?;
        store::remove(&run.scratch.join("tests.jsonl"))?;
        mutant.iter().try_for_each(|it| fs_err::write(run.root.join(it.path()), it.bytes()))?;
        let heard = self.conversation.ask("try", limits);
        mutant.iter().try_for_each(|it| fs_err::write(run.root.join(it.path()), it.source.bytes()))?;
        let exit = match heard? {
            Heard::TimedOut => Exit::TimedOut,
            Heard::Line(line) if line.starts_with("ended ") => Exit::Code(line["ended ".len()..].parse()?),
            _ => return Ok(None),
        };
        let report = Records::read(run, exit).report(exit);
        Ok(match exit {
            Exit::TimedOut => Some(Report {
                problem: Some(RunProblem::TimedOut(limits.time.as_secs())),
                ..report.unwrap_or_default()
            }),
            _ => report.filter(|it| exit.succeeded() || it.failures().next().is_some()),
        })
    }
}
