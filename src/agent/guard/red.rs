//! The red gate: an edited test is replayed before the next edit of production code.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::edit::{Edit, applied};
use crate::agent::effects::Content;
use crate::agent::event::{Event, worded};
use crate::agent::host::Answer;
use crate::agent::memory::Memory;
use crate::agent::project::Project;
use crate::agent::session::Session;
use crate::change::{Change, Changed, Part, is_code};
use crate::cycle::{Policy, TestIndex};
use crate::engine::Engine;
use crate::finding::{Finding, Rule, Severity, and_more};
use crate::gates::replay::{Conclusion, Replayed, ask_for_stub, replay};
use crate::gates::smells;
use crate::git::Oid;
use crate::judge::{Card, CardKind, Entry, Stage, Status, Verdict};
use crate::lang::Source;
use crate::process;
use crate::test_id::SourceTest;

/// This includes builds. It leaves the rest of the host's timeout for a person at the judge.
const LONGEST_REPLAY: Duration = Duration::from_secs(240);

/// Replays the edited tests if these edits touch production code. `warnings` come from the other rules.
pub(super) fn gate(
    event: &Event,
    project: &Project,
    edits: &[Edit<'_>],
    mut warnings: Vec<Finding>,
) -> Result<Answer> {
    let session = Session::new(project, &event.session);
    let known = session.peek(&event.agent);
    if let Some(answer) = session.earlier_answer(&known, event) {
        return Ok(answer);
    }
    let edits = if project.has_red_gate() { edits } else { &[] };
    let tests: Vec<&Edit<'_>> = edits.iter().filter(|edit| edit.may_edit_tests()).collect();
    let is_due = (!tests.is_empty() || !known.edited.is_empty()) && edits.iter().any(may_edit_code);
    if !is_due && warnings.is_empty() && tests.iter().all(|edit| known.edited.contains_key(edit.path)) {
        return Ok(Answer::Pass);
    }
    session.once(event, |memory| {
        for edit in &tests {
            memory.edited.entry(edit.path.to_owned()).or_insert_with(|| edit.old().text());
        }
        if is_due {
            let replay = |engine: &mut Engine<'_>| {
                Gate { event, project, engine }.replay(memory, edits, &mut warnings)
            };
            if let Some(rejection) = project.with_engine(replay)? {
                return Ok(Answer::Refuse(rejection));
            }
        }
        Ok(match warnings.iter().any(Finding::is_error) {
            true => Answer::Refuse(worded("this edit is refused", &warnings)),
            false if warnings.is_empty() => Answer::Pass,
            false => Answer::Remark(worded("this edit goes ahead, but", &warnings)),
        })
    })
}

fn may_edit_code(edit: &Edit<'_>) -> bool {
    let differs =
        || edit.sources().is_none_or(|[old, new]| old.production_digest() != new.production_digest());
    edit.part == Part::Production && (is_code(edit.path) || edit.write.path.is_file()) && differs()
}

/// Hands the tests that a subagent edited to its parent, which then answers for them.
pub(crate) fn hand_back(event: &Event, project: &Project) -> Result<Answer> {
    let session = Session::new(project, &event.session);
    if !event.agent.is_empty() && !session.peek(&event.agent).edited.is_empty() {
        let Memory { mut edited, stubbed, .. } =
            session.change(&event.agent, |memory| Ok(std::mem::take(memory)))?;
        session.change("", |parent| {
            edited.append(&mut parent.edited);
            parent.edited = edited;
            parent.stubbed.extend(stubbed);
            Ok(())
        })?;
    }
    Ok(Answer::Pass)
}

/// The tests in `tree` that this agent has edited and nobody has committed, and the change that made them.
pub(crate) fn awaiting(
    test_index: &TestIndex<'_>,
    memory: &Memory,
    tree: Oid,
) -> Result<(Vec<SourceTest>, Change)> {
    let repo = test_index.classifier.repo;
    let head = repo.head_tree()?;
    let mut before = Vec::new();
    for (path, text) in &memory.edited {
        let bytes = text.clone().map_or_else(|| repo.read(head, path), |it| Ok(Some(it.into())))?;
        before.push((path.as_path(), bytes));
    }
    let before: Vec<_> = before.iter().map(|(path, bytes)| (*path, bytes.as_deref())).collect();
    let own = Change::new(&test_index.classifier, repo.with_files(tree, &before)?, tree)?;
    let uncommitted = Change::new(&test_index.classifier, head, tree)?;
    // A test that only uses an edited helper, or that only moved, is no new claim.
    let claims = |change: &Change| -> Result<Vec<SourceTest>> {
        let is_claim =
            |test: &SourceTest| test.names.is_empty() || change.touched().any(|it| it.test == *test);
        Ok(test_index.changed_tests(change)?.into_iter().filter(is_claim).collect())
    };
    let (mut tests, new) = (claims(&own)?, claims(&uncommitted)?);
    tests.retain(|test| new.contains(test));
    Ok((tests, own))
}

struct Gate<'g, 'a> {
    event: &'g Event,
    project: &'g Project,
    engine: &'g mut Engine<'a>,
}

impl Gate<'_, '_> {
    /// Replays the tests that are waiting, adds what it finds to `warnings`, and files their card.
    /// Returns the reviewer's feedback if the card is rejected.
    fn replay(
        &mut self,
        memory: &mut Memory,
        edits: &[Edit<'_>],
        warnings: &mut Vec<Finding>,
    ) -> Result<Option<String>> {
        let (repo, test_index) = (self.engine.repo, TestIndex::new(self.engine.classifier()));
        let now = repo.working_tree()?;
        let edit = Change::new(&test_index.classifier, now, applied(repo, now, edits)?)?;
        let unseen = edits
            .iter()
            .filter(|it| matches!(it.content(), Content::Unknown | Content::Extended) && may_edit_code(it));
        let seen = edit.edits(Part::Production).map(|file| file.delta.path.as_path());
        let mut is_due = false;
        for path in seen.chain(unseen.map(|it| it.path)) {
            // A log that a command writes again is no code.
            let is_tracked = || Ok::<_, anyhow::Error>(repo.entry(repo.head_tree()?, path)?.is_some());
            is_due = is_due || is_code(path) && !repo.is_ignored(path)? || is_tracked()?;
        }
        if !is_due {
            return Ok(None);
        }
        // Tests that come in one edit with their code are replayed without that code.
        let tree = edit.reverted(repo)?;
        let (tests, change) = awaiting(&test_index, memory, tree)?;
        if tests.is_empty() {
            forget(memory, &edit, edits);
            return Ok(None);
        }
        let replayed = process::until(Instant::now() + LONGEST_REPLAY, || replay(self.engine, tree, &tests))?;
        let replayed = replayed.unwrap_or_else(|| vec![Replayed::late(tests[0].clone(), LONGEST_REPLAY)]);
        let is_inline = |test: &SourceTest| self.project.config.paths.part_of(&test.path) == Part::Production;
        let is_undeclared = |it: &Replayed| {
            is_inline(&it.test) && !edit.edits(Part::Production).any(|file| file.delta.path == it.test.path)
        };
        if replayed.iter().all(|it| it.conclusion == Conclusion::Unrunnable && is_undeclared(it)) {
            // A new module's tests run only once it is declared, which may be this very edit.
            return Ok(None);
        } else if replayed[0].conclusion == Conclusion::NotAGate
            && self.were_only_reworked(&change, &tests)?
        {
            forget(memory, &edit, edits);
            return Ok(None);
        }
        let policy = Policy::in_trees(&self.project.config, test_index.classifier, &[tree]);
        let findings = policy.finish(Vec::from_iter(remark(&test_index, tree, &replayed, memory)?))?;

        let (queue, conclusion) = (self.project.queue(), replayed[0].conclusion);
        let is_refused = findings.iter().any(Finding::is_error);
        let mut card = self.card(&test_index, &change, &replayed)?;
        if conclusion == Conclusion::NotAGate || conclusion != Conclusion::RealRed && !queue.is_attended() {
            card.status = Status::Expired;
        }
        let card = queue.ask(card)?;
        if let Some(feedback) = card.feedback().filter(|_| card.verdict == Some(Verdict::Reject)) {
            return Ok(Some(format!("{feedback}\nChange the test, then edit the code again.")));
        } else if conclusion == Conclusion::WeakRed {
            memory.stubbed.extend(replayed.iter().map(|it| it.test.clone()));
        } else if !is_refused {
            forget(memory, &edit, edits);
        }
        warnings.extend(findings);
        Ok(None)
    }

    /// Whether the tests were only renamed or tidied after their green, and still need the uncommitted code.
    fn were_only_reworked(&mut self, change: &Change, tests: &[SourceTest]) -> Result<bool> {
        let count = |source: &Option<Source>| source.as_ref().map(|source| source.tests().len());
        let has_no_more = |file: &Changed| count(&file.new).is_some_and(|now| Some(now) <= count(&file.old));
        let (repo, classifier) = (self.engine.repo, self.engine.classifier());
        let committed = Change::new(&classifier, repo.head_tree()?, change.tip)?.reverted(repo)?;
        if committed == change.tip || !change.edits(Part::Test).all(has_no_more) {
            return Ok(false);
        }
        let without =
            process::until(Instant::now() + LONGEST_REPLAY, || replay(self.engine, committed, tests))?;
        let is_red = |it: &Replayed| matches!(it.conclusion, Conclusion::RealRed | Conclusion::WeakRed);
        Ok(without.iter().flatten().any(is_red))
    }

    fn card(&self, test_index: &TestIndex<'_>, change: &Change, replayed: &[Replayed]) -> Result<Card> {
        let (first, mut written) = (&replayed[0], Vec::new());
        for Replayed { test, .. } in replayed {
            let own = test_index.text_of(change.tip, test)?;
            written.extend(own.or(test_index.classifier.repo.read_text(change.tip, &test.path)?));
        }
        let mut smells = smells::smells(test_index, change)?.findings;
        smells.retain(|smell| smell.severity != Severity::Note);
        let claims: Vec<String> = replayed.iter().map(|it| it.test.to_string()).collect();
        let fingerprints: Vec<_> =
            replayed.iter().map(|it| test_index.fingerprint(change.tip, &it.test)).collect::<Result<_>>()?;
        let identity = format!("{:?} {claims:?} {fingerprints:?}", first.conclusion);
        let title = format!("{}: {}{}", first.conclusion.name(), first.test, and_more(replayed.len()));
        let headlines: Vec<&str> = replayed.iter().map(|it| it.headline.as_str()).collect();
        let messages: Vec<&str> = smells.iter().map(|it| it.message.as_str()).collect();
        let smells = smells.iter().map(|it| it.rule.name().to_owned()).collect();
        Ok(Card::new(CardKind::Gate, &self.event.session, self.project.root().to_owned(), &identity, title)
            .with_evidence("Against the code as it stands", headlines.join("\n"))
            .with_evidence("Smells", messages.join("\n"))
            .showing("The test", written.join("\n\n"))
            .recording(Entry { smells, ..Entry::new(Stage::Red, first.conclusion.name(), claims) }))
    }
}

/// Forgets the replayed tests. Those that come with this very edit, unseen or in a new file of code, stay.
fn forget(memory: &mut Memory, seen: &Change, edits: &[Edit<'_>]) {
    let is_unseen = |edit: &Edit<'_>| edit.part == Part::Test && edit.content().bytes().is_none();
    let is_new_code =
        |path: &Path| seen.edits(Part::Production).any(|it| it.delta.path == path && it.delta.old.is_none());
    memory
        .edited
        .retain(|path, _| is_new_code(path) || edits.iter().any(|edit| edit.path == path && is_unseen(edit)));
    memory.stubbed.clear();
}

fn remark(
    test_index: &TestIndex<'_>,
    tree: Oid,
    replayed: &[Replayed],
    memory: &Memory,
) -> Result<Option<Finding>> {
    let Replayed { test, conclusion, headline, message, .. } = &replayed[0];
    let more = and_more(replayed.iter().filter(|it| it.conclusion == *conclusion).count());
    let finding = match conclusion {
        Conclusion::RealRed => return Ok(None),
        Conclusion::NotAGate if replayed.iter().any(|it| memory.stubbed.contains(&it.test)) => Finding::new(
            Rule::Inconclusive,
            format!("{test} went from broken to passing, and was never seen to fail on behaviour"),
            "run `git stdd prove` to see whether it needs this code",
        ),
        Conclusion::NotAGate => Finding::new(
            Rule::NotAGate,
            format!("{headline}{more} against the code as it stands, so it is not a gate for this edit"),
            "make it fail on the missing behaviour first; or, if it records what already works, commit it as `test:`, \
             or together with any uncommitted code that it needs",
        ),
        // The stub is itself production code, so this never refuses.
        Conclusion::WeakRed => Finding::new(
            Rule::NeedsStub,
            format!("only a stub is needed now, since {headline}{more}"),
            ask_for_stub(message),
        ),
        Conclusion::Timeout | Conclusion::Unrunnable => Finding::new(
            Rule::Inconclusive,
            format!("the edited test could not be replayed: {headline}"),
            "run it yourself, and see it fail",
        ),
    };
    Ok(Some(finding.at(&test.path, test_index.line_of(tree, test)?).about(test)))
}
