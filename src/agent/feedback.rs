//! After an edit: what is wrong with that file, as far as that is quick to see.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::effects::{Content, on_disk};
use super::event::{Event, worded};
use super::guard::{self, Edit};
use super::host::Answer;
use super::project::Project;
use super::session::Session;
use crate::change::{Change, Part};
use crate::config::Globs;
use crate::cycle::{Policy, TestIndex};
use crate::finding::{Finding, Rule, Severity};
use crate::gates::smells::smells;
use crate::lang::Source;
use crate::process::{self, Exit};
use crate::redact::Output;
use crate::runner::with_files;

/// Of a command that writes more files, only the first are looked at.
const MOST_FILES: usize = 10;
const LONGEST_CHECK: Duration = Duration::from_secs(20);
const SHOWN_LINES: usize = 20;

pub(super) fn after(event: &Event, home: Option<Project>) -> Result<Answer> {
    let mut effects = event.effects().unwrap_or_default();
    effects.writes.retain(|write| write.content != Content::Gone && write.path.is_file());
    let was_announced = match &home {
        Some(home) if !effects.writes.is_empty() => {
            Session::new(home, &event.session).calls()?.contains(&event.call_key())
        }
        _ => true,
    };
    let mut remarks = Vec::new();
    let mut say = |answer| {
        if let Answer::Remark(remark) = answer {
            remarks.push(remark);
        }
    };
    if let Some(home) = &home {
        let session = Session::new(home, &event.session);
        if effects.writes.is_empty() && !session.peek(&event.agent).owed.is_empty() {
            say(session.once(event, |memory| Ok(Answer::remark(&std::mem::take(&mut memory.owed))))?);
        }
    }
    for (project, edits) in guard::by_project(&effects, home) {
        say(Session::new(&project, &event.session).once(event, |memory| {
            let (mut remarks, mut findings) = (std::mem::take(&mut memory.owed), Vec::new());
            for edit in edits.iter().take(MOST_FILES) {
                if !was_announced && edit.part == Part::Test && project.has_red_gate() {
                    memory.edited.entry(edit.path.to_owned()).or_insert(None);
                }
                let may_smell = edit.part == Part::Test
                    || memory.edited.contains_key(edit.path)
                    || !project.has_red_gate();
                let found = inspect(&project, edit, may_smell)?.into_iter();
                findings.extend(
                    found.filter(|it| it.rule == Rule::Syntax || memory.told.insert(it.message.clone())),
                );
                remarks.extend(check(&project, edit.path)?);
            }
            findings = Policy::new(&project.config).finish(findings)?;
            remarks.extend((!findings.is_empty()).then(|| worded("after this edit", &findings)));
            Ok(Answer::remark(&remarks))
        })?);
    }
    Ok(Answer::remark(&remarks))
}

/// Finds a syntax error in the file, or else the smells of its uncommitted tests.
fn inspect(project: &Project, edit: &Edit<'_>, may_smell: bool) -> Result<Vec<Finding>> {
    let content = on_disk(&edit.write.path);
    let Some(source) = content.bytes().and_then(|bytes| Source::parse(edit.path, bytes.to_vec())) else {
        return Ok(Vec::new());
    };
    let error = source.first_error();
    let may_hold_tests = edit.part == Part::Test
        || source.language.facts().keeps_tests_inline && edit.part == Part::Production;
    if project.checkout.is_merging()
        || error.is_none() && !(may_smell && may_hold_tests && !source.tests().is_empty())
    {
        return Ok(Vec::new());
    }
    project.with_engine(|engine| {
        let (repo, test_index) = (engine.repo, TestIndex::new(engine.classifier()));
        let head = repo.head_tree()?;
        if let Some(line) = error {
            // The committed file may use syntax that the grammar lacks.
            let is_new =
                test_index.classifier.parse(head, edit.path)?.is_none_or(|old| old.first_error().is_none());
            let finding =
                Finding::new(Rule::Syntax, "there is a syntax error here", "mend it before you go on");
            return Ok(Vec::from_iter(is_new.then(|| finding.at(edit.path, Some(line)))));
        }
        let smells_in = |around| -> Result<Vec<Finding>> {
            let committed = repo.read(head, edit.path)?;
            let base = repo.with_files(around, &[(edit.path, committed.as_deref())])?;
            let tip = repo.with_files(around, &[(edit.path, Some(source.bytes()))])?;
            let found = smells(&test_index, &Change::new(&test_index.classifier, base, tip)?)?.findings;
            let mut findings =
                Policy::in_trees(&project.config, test_index.classifier, &[tip]).finish(found)?;
            findings.retain(|finding| finding.severity != Severity::Note);
            Ok(findings)
        };
        // Helpers that assert may be in other uncommitted files, which are dearer to read.
        if smells_in(head)?.is_empty() { Ok(Vec::new()) } else { smells_in(repo.working_tree()?) }
    })
}

/// Runs the project's own commands for this kind of file, and returns their complaints.
fn check(project: &Project, path: &Path) -> Result<Vec<String>> {
    let mut complaints = Vec::new();
    for (pattern, command) in project.config.agent.check.iter().filter(|_| project.may_run()) {
        if !Globs::try_from(vec![pattern.clone()])?.matches(path) {
            continue;
        }
        // So that no name passes for an option.
        let command = with_files(command, [Path::new(".").join(path)]);
        let mut shell = process::command("/bin/sh");
        shell.args(["-c", &command]).current_dir(project.root());
        let finished = process::supervise(shell, LONGEST_CHECK, &mut |_| {})?;
        if !finished.exit.succeeded() {
            let what = if finished.exit == Exit::TimedOut { "timed out" } else { "fails" };
            let output = Output::from(finished.output.trim()).to_string();
            let lines: Vec<&str> = output.lines().take(SHOWN_LINES).collect();
            complaints.push(format!("git stdd: `{command}` {what}\n{}", lines.join("\n")));
        }
    }
    Ok(complaints)
}
