//! Many mutants in one build. A function starts with a copy of its body for each of its mutants,
//! and a file chooses which copy runs.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::Mutant;
use crate::engine::{Conditions, Engine, Stage, SuiteRun};
use crate::git::Oid;
use crate::lang::{Switch, splice};
use crate::test_id::Selection;

/// Names the folder of the choice and the marks. The compiler reads it, since a test may clear its variables.
const FOLDER: &str = "GIT_STDD_SWITCH";
/// The copies of one function, in bytes. More would slow the build, and swell its stack frame.
const MOST_COPIED: usize = 64 << 10;

pub(super) struct MutantSchema<'m> {
    /// In the order of their places.
    functions: Vec<Function<'m>>,
    /// The run of the unmutated suite.
    whole: &'m SuiteRun,
    tree: Oid,
}

struct Function<'m> {
    switch: Switch,
    /// Never empty.
    variants: Vec<Variant<'m>>,
    was_entered: bool,
}

struct Variant<'m> {
    /// From 1, since 0 chooses no mutant.
    number: u64,
    mutant: &'m Mutant<'m>,
    /// Where its copy is in the tree; `None` if it has none.
    lines: Option<Range<usize>>,
}

impl<'m> MutantSchema<'m> {
    /// Takes those of `mutants` that only act when a function is called.
    pub(super) fn new(whole: &'m SuiteRun, mutants: impl Iterator<Item = &'m Mutant<'m>>) -> Self {
        let mut functions = BTreeMap::new();
        for (number, mutant) in (1..).zip(mutants) {
            let Some(switch) = mutant.source.language.switch(mutant.source, &mutant.mutation.range) else {
                continue;
            };
            let key = (mutant.path(), switch.body.start);
            let function =
                functions.entry(key).or_insert(Function { switch, variants: Vec::new(), was_entered: false });
            let fits = (function.variants.len() + 1) * function.switch.body.len() <= MOST_COPIED;
            function.variants.push(Variant { number, mutant, lines: fits.then_some(0..0) });
        }
        Self { functions: functions.into_values().collect(), whole, tree: whole.tree }
    }

    /// The mutants that can be chosen, with their numbers.
    pub(super) fn choices(&self) -> Vec<(u64, &'m Mutant<'m>)> {
        let variants = self.functions.iter().flat_map(|function| &function.variants);
        variants.filter(|it| it.lines.is_some()).map(|it| (it.number, it.mutant)).collect()
    }

    /// The keys of the mutants in functions that no build and no test has entered so far.
    pub(super) fn unreached(&self) -> BTreeSet<String> {
        let functions = self.functions.iter().filter(|function| !function.was_entered);
        functions.flat_map(|function| &function.variants).map(|it| it.mutant.key()).collect()
    }

    /// Takes out the copies that hold these lines. Returns whether there were any.
    pub(super) fn drop_copies_at(&mut self, places: &[(PathBuf, usize)]) -> bool {
        let mut has_dropped = false;
        for Variant { mutant, lines, .. } in self.functions.iter_mut().flat_map(|it| &mut it.variants) {
            let is_at_fault = |own: &mut Range<usize>| {
                places.iter().any(|(path, line)| path == mutant.path() && own.contains(line))
            };
            has_dropped |= lines.take_if(is_at_fault).is_some();
        }
        has_dropped
    }

    /// The functions that have been entered so far are no longer among the choices.
    pub(super) fn drop_entered(&mut self) {
        let entered = self.functions.iter_mut().filter(|function| function.was_entered);
        entered.flat_map(|function| &mut function.variants).for_each(|variant| variant.lines = None);
    }

    /// Makes the tree that later trials run on.
    pub(super) fn assemble(&mut self, engine: &Engine<'_>) -> Result<()> {
        let mut files = Vec::new();
        for functions in self.functions.chunk_by_mut(|one, other| one.path() == other.path()) {
            let source = functions[0].variants[0].mutant.source;
            let (mut edits, mut added_lines) = (Vec::new(), 0);
            for function in functions {
                let opening = function.switch.body.start + 1;
                let text = function.copies(source.line_at(opening) + added_lines);
                added_lines += line_ends(&text);
                edits.push((opening..opening, text));
            }
            let mut bytes = splice(source.bytes(), edits);
            // A kept build would not run the build scripts and macros again, and they would leave no marks.
            bytes.extend(format!("\n// {:?}\n", SystemTime::now()).bytes());
            files.push((source.path.as_path(), bytes));
        }
        let files = Vec::from_iter(files.iter().map(|(path, bytes)| (*path, Some(&bytes[..]))));
        self.tree = engine.repo.with_files(self.whole.tree, &files)?;
        Ok(())
    }

    /// A trial with the mutant of this number, or with none for 0.
    pub(super) fn run(
        &mut self,
        engine: &mut Engine<'_>,
        choice: u64,
        selection: &Selection,
        conditions: Conditions<'_>,
    ) -> Result<SuiteRun> {
        engine.run_observed(&self.whole.suite, self.tree, selection, conditions, &mut |run, stage| {
            if stage == Stage::BeforeTests {
                run.environment.set(FOLDER, run.scratch);
                fs_err::File::create(run.scratch.join("choice"))?.set_len(choice)?;
            } else if choice == 0 {
                for function in &mut self.functions {
                    function.was_entered |= run.scratch.join(function.mark()).exists();
                }
            }
            Ok(())
        })
    }
}

impl<'m> Function<'m> {
    fn path(&self) -> &'m Path {
        self.variants[0].mutant.path()
    }

    fn mark(&self) -> String {
        format!("entered-{}", self.variants[0].number)
    }

    /// What goes after the opening brace, which is on `line`.
    fn copies(&mut self, mut line: usize) -> Vec<u8> {
        let mut text = (self.switch.read_choice)(FOLDER, &self.mark(), "choice").into_bytes();
        let body = &self.switch.body;
        line += 1;
        for Variant { number, mutant, lines } in &mut self.variants {
            let Some(lines) = lines else { continue };
            let (bytes, range) = (mutant.source.bytes(), &mutant.mutation.range);
            let (before, after) = (&bytes[body.start..range.start], &bytes[range.end..body.end]);
            let copy =
                (self.switch.branch)(*number, &[before, mutant.mutation.to.as_bytes(), after].concat());
            *lines = line..line + line_ends(&copy);
            line = lines.end;
            text.extend(copy);
        }
        text
    }
}

fn line_ends(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| byte == b'\n').count()
}
