//! Tests that notice a change without running it: they search its text, or ask only whether a name exists.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use bstr::ByteSlice;

use super::names::{Doubt, Weight};
use super::{Pair, Prover};
use crate::change::Part;
use crate::cycle::TestIndex;
use crate::engine::{Conditions, Reuse, SuiteRun};
use crate::finding::{Finding, Rule};
use crate::git::Oid;
use crate::lang::{self, Item, Source, has_word, places_of, splice};
use crate::runner::{Outcome, Reach};
use crate::test_id::{Selection, TestId};

/// How tests ask about a name or a signature.
const QUESTIONS: &str = "hasattr callable dir vars inspect signature getfullargspec get_type_hints __code__ __doc__ \
    __name__ __annotations__ __defaults__ __all__ typeof toBeDefined toBeTypeOf toHaveProperty hasOwn hasOwnProperty \
    Function MethodByName FieldByName";
/// How Python's tests ask about a signature. JavaScript's take a function's `length`.
const SIGNATURES: &str = "signature getfullargspec get_type_hints __code__ __annotations__ __defaults__";
/// How tests get at the text of code without naming its file.
const READINGS: &str = "getsource getsourcelines __file__ toString";
/// How tests get a syntax tree. It is the same whatever the comments and the layout, so no other text exposes them.
const PARSERS: &str = "import ast|from ast|ast.parse|import dis|from dis|libcst|astroid|acorn|espree|esprima|\
    @babel/parser|createSourceFile|ts-morph|go/parser|syn::parse_file|syn::parse_str|Ripper|Prism.parse|\
    AbstractSyntaxTree|javaparser";

pub(crate) fn text_only(test: &TestId) -> Finding {
    let message =
        format!("{test} looks at the text or the names of the code, which shows nothing of what it does");
    Finding::new(Rule::TextOnly, message, "call the code, and check its result").about(test)
}

/// The changed lines of one file of production code, at the tip.
struct Edited<'c> {
    source: &'c Source,
    old: Option<&'c Source>,
    lines: BTreeSet<usize>,
    /// The functions and constants that have a changed line.
    items: Vec<Item>,
}

impl Edited<'_> {
    fn spans(&self, range: &Range<usize>) -> bool {
        self.lines.range(self.source.line_at(range.start)..=self.source.line_at(range.end)).next().is_some()
    }

    fn names(&self, of_functions: bool) -> impl Iterator<Item = &str> + Clone {
        let items = self.items.iter().filter(move |item| item.parameters.is_some() == of_functions);
        items.map(|item| item.name.as_str()).filter(|name| !name.is_empty())
    }

    /// Whether the old text lacks what comes before this function's body.
    fn has_new_head(&self, name: &str) -> bool {
        let named = self.items.iter().filter(|item| item.name == name);
        let mut heads = named.filter_map(|item| self.source.bytes().get(item.range.start..item.body.start));
        heads.any(|head| self.old.is_none_or(|old| !old.bytes().contains_str(head)))
    }

    /// Whether a framework may read this function's signature, and act on it.
    fn is_decorated(&self, name: &str) -> bool {
        self.items.iter().filter(|item| item.name == name).any(|item| {
            let before = self.source.bytes()[..item.body.start].rsplit(|byte| *byte == b'\n');
            before
                .take_while(|line| !line.trim_ascii().is_empty() || line.starts_with(b" "))
                .take(12)
                .any(|line| line.trim_ascii_start().starts_with(b"@"))
        })
    }
}

/// What a watched run shows of one test.
struct Seen {
    /// It entered a changed function, or a fixture did so for it.
    runs_the_change: bool,
    reads: bool,
    only_reads: bool,
}

impl Seen {
    /// `None` if the run does not show.
    fn of(test: &TestId, reach: &Reach, files: &[Edited<'_>]) -> Option<Self> {
        let is_own =
            |number: &usize| reach.tests[*number].0.contains(test) || test.contains(&reach.tests[*number].0);
        let own = BTreeSet::from_iter((0..reach.tests.len()).filter(is_own));
        let runs =
            |file: &Edited<'_>| reach.may_have_entered(&file.source.path, &|range| file.spans(range), &own);
        (!own.is_empty() && files.iter().all(|file| reach.knows(&file.source.path))).then(|| Self {
            runs_the_change: files.iter().any(runs),
            reads: !reach.readers().is_disjoint(&own),
            only_reads: reach.mere_readers().is_superset(&own),
        })
    }
}

impl<'p> Prover<'p, '_> {
    fn edited(&self) -> Result<Vec<Edited<'p>>> {
        let mut files = Vec::new();
        // A template's text is its behaviour.
        for file in self.change.edits(Part::Production).filter(|it| !lang::is_served_as_text(&it.delta.path))
        {
            let Some(source) = &file.new else { continue };
            let lines = file.production_lines(self.engine.repo)?.into_iter().flatten().collect();
            let (mut edited, items) = (
                Edited { source, old: file.old.as_ref(), lines, items: Vec::new() },
                source.briefly(Source::items),
            );
            edited.items = items.into_iter().filter(|item| edited.spans(&item.range)).collect();
            files.push(edited);
        }
        Ok(files)
    }

    /// Runs tests on the tip once more, and sees which of the changed code each of them runs.
    pub(super) fn watch(&mut self, pair: &Pair, selection: &Selection) -> Result<SuiteRun> {
        let paths: Vec<PathBuf> = self.edited()?.iter().map(|file| file.source.path.clone()).collect();
        let conditions = Conditions::new("again, to confirm", Reuse::Never).watching(&paths);
        self.engine.contrast(&pair.with, self.change.tip, selection, conditions)
    }

    /// Sets aside those of `tests` that fail without the change only for its text or its names.
    pub(super) fn dismiss_text_only(
        &mut self,
        pair: &mut Pair,
        tests: &[TestId],
        watched: &SuiteRun,
    ) -> Result<()> {
        let (files, tip) = (self.edited()?, self.change.tip);
        let index = TestIndex::new(self.engine.classifier());
        let (all, mut suspects) = (self.change.test_text(self.engine.repo, tip)?, Vec::new());
        let sets_values = files.iter().any(|file| file.names(false).next().is_some());
        let names_a_file = |text: &str| {
            files
                .iter()
                .filter_map(|file| file.source.path.file_name()?.to_str())
                .any(|it| has_word(text, it))
        };
        let is_named =
            |text: &str| names_a_file(text) || READINGS.split_whitespace().any(|word| has_word(text, word));
        let parses = |text: &str| PARSERS.split('|').any(|it| has_word(text, it));
        for id in tests.iter().filter(|_| !files.is_empty()) {
            let own = index.locate(tip, id)?.map(|test| index.text_of(tip, &test)).transpose()?.flatten();
            let text = own.as_ref().unwrap_or(&all);
            let seen =
                Seen::of(id, &watched.reach, &files).filter(|_| watched.outcome(id) == Some(Outcome::Passed));
            let is_idle = seen.as_ref().is_some_and(|seen| !seen.runs_the_change);
            let uses_a_value =
                files.iter().flat_map(|file| file.names(false)).any(|name| has_word(text, name));
            let is_bare = |name: &str| places_of(text, name).any(|it| !text[it.end..].starts_with('('));
            let functions = files.iter().flat_map(|file| file.names(true).map(move |name| (file, name)));
            let uncalled = Vec::from_iter(
                functions.clone().filter(|(_, name)| is_idle && !uses_a_value && is_bare(name)),
            );
            let is_asked_about = !uncalled.is_empty() && asks_only(text);
            let reads = seen.as_ref().map_or_else(|| own.is_some() && names_a_file(text), |seen| seen.reads);
            let reads_a_tree = reads && (parses(text) || parses(&all));
            if is_asked_about
                || reads_a_tree
                || seen.as_ref().is_some_and(|seen| seen.only_reads && !uses_a_value)
            {
                self.text_only.insert(id.clone());
                continue;
            }
            let failure = pair.without.as_ref().and_then(|run| run.report.result(id)).cloned();
            // A test may call a function as it always could, and fail only on its signature.
            let asked =
                functions.filter(|(file, name)| file.has_new_head(name) && asks_signature(text, name));
            let mut in_doubt = uncalled.into_iter().chain(asked);
            let name = in_doubt.find(|(file, name)| !file.is_decorated(name)).map(|it| it.1.to_owned());
            if let Some((name, failure)) = name.zip(failure).filter(|_| pair.witnesses.is_none()) {
                pair.doubts.insert(id.clone(), Doubt { name, failure, weight: Weight::Heavy });
            }
            let is_suspect = match seen {
                Some(seen) => seen.reads || is_idle && (!sets_values || is_named(&all)),
                None => {
                    is_named(text) || pair.with.report.from_console && is_named(&self.command_text(pair)?)
                }
            };
            suspects.extend(is_suspect.then_some(id));
        }
        self.try_other_texts(pair, &suspects, &files)?;
        pair.text_only.clone_from(&self.text_only);
        Ok(())
    }

    /// A command that counts as one test, with the lines of test code that name a changed file.
    fn command_text(&self, pair: &Pair) -> Result<String> {
        let paths = self.change.edits(Part::Production).map(|file| &file.delta.path);
        let names = Vec::from_iter(paths.filter_map(|path| path.file_name()?.to_str()));
        let (lines, classifier) =
            (self.engine.repo.lines_with(self.change.tip, &names)?, self.engine.classifier());
        let of_tests = lines.iter().filter(|line| classifier.part_by_path(&line.path) == Part::Test);
        let texts =
            of_tests.map(|line| line.text.as_str()).chain(pair.with.suite.settings.command.as_deref());
        Ok(Vec::from_iter(texts).join("\n"))
    }

    /// A test reads text if it passes on the old code once the new is there in comments, or if it fails on the new
    /// code once that has wider gaps, and the old in comments.
    fn try_other_texts(&mut self, pair: &Pair, suspects: &[&TestId], files: &[Edited<'_>]) -> Result<()> {
        if suspects.is_empty() {
            return Ok(());
        }
        let (repo, selection) = (self.engine.repo, pair.narrowed_to(suspects));
        let tree_of = |start: Oid, text: &dyn Fn(&Edited<'_>, Vec<u8>) -> Vec<u8>| {
            let mut texts = Vec::new();
            for file in files {
                texts.push((
                    file.source.path.as_path(),
                    text(file, repo.read(start, &file.source.path)?.unwrap_or_default()),
                ));
            }
            repo.with_files(start, &Vec::from_iter(texts.iter().map(|(path, it)| (*path, Some(&it[..])))))
        };
        let without = pair.without.as_ref().map_or(self.reverted, |run| run.tree);
        let commented = tree_of(without, &|file, old| [old, file.source.as_comments()].concat())?;
        let run = self.run_without(&pair.with, commented, &selection)?;
        let passing = suspects.iter().filter(|id| run.outcome(id) == Some(Outcome::Passed));
        self.text_only.extend(passing.map(|id| (*id).clone()));
        // A command that counts as one test may have a formatter in it.
        if pair.with.names_tests() && !suspects.iter().all(|id| self.text_only.contains(*id)) {
            let wider = tree_of(self.change.tip, &|file, new| {
                let old = file.old.map(Source::as_comments).unwrap_or_default();
                [splice(&new, file.source.wider_gaps(&file.lines)), old].concat()
            })?;
            let run = self.run_without(&pair.with, wider, &selection)?;
            let failing = suspects.iter().filter(|id| run.report.outcome(id) == Some(Outcome::Failed));
            self.text_only.extend(failing.map(|id| (*id).clone()));
        }
        Ok(())
    }
}

/// Whether a test asks about names. One that replaces a function may check what is done in its place.
fn asks_only(text: &str) -> bool {
    let lower = text.to_lowercase();
    let asks = QUESTIONS.split_whitespace().any(|word| has_word(text, word)) || text.contains("is not None");
    asks && !["patch", "mock", "spy", "stub"].iter().any(|word| lower.contains(word))
}

/// Whether a test asks about the signature of this function.
fn asks_signature(text: &str, name: &str) -> bool {
    text.lines().any(|line| {
        let is_asked = SIGNATURES.split_whitespace().any(|word| has_word(line, word) && word != name);
        places_of(line, name)
            .map(|it| &line[it.end..])
            .any(|after| after.starts_with(".length") || is_asked && !after.starts_with('('))
    })
}
