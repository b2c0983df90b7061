//! The step definitions that a scenario runs, found by their patterns.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;

use super::imports::{Imports, Reach};
use super::{Covered, Fingerprinter, STUB};
use crate::cycle::TestFile;
use crate::lang::{Framework, StepDefinition};
use crate::test_id::SourceTest;

pub(super) struct StepFile {
    file: Rc<TestFile>,
    steps: Vec<StepDefinition>,
    /// The calls that name the scenarios to run.
    bindings: Vec<Range<usize>>,
}

impl StepFile {
    /// Whether this code defines a step or names a scenario, and so may grow for the sake of other scenarios.
    pub(super) fn is_wiring(&self, path: &Path, code: &Range<usize>) -> bool {
        let mut ranges = self.steps.iter().map(|it| &it.range).chain(&self.bindings);
        self.file.source.path == path && ranges.any(|it| it.start < code.end && code.start < it.end)
    }
}

impl Fingerprinter<'_> {
    fn step_files(&self) -> Result<Rc<[StepFile]>> {
        self.known.step_files.get((), || {
            let lines = self.repo.lines_with(self.tree, &Framework::SIGNS)?;
            let mut found = Vec::new();
            for path in BTreeSet::from_iter(lines.iter().map(|line| &line.path)) {
                let Some(file) = self.index.file(self.tree, path)? else { continue };
                let bindings = file.source.scenario_bindings().into_iter().map(|it| it.0).collect();
                found.push(StepFile { steps: file.source.step_definitions(), bindings, file });
            }
            Ok(found.into())
        })
    }

    /// Covers each step of a scenario under a key of its own, so that one with no definition can still be given one.
    pub(super) fn cover_steps(
        &self,
        file: &TestFile,
        test: &SourceTest,
        covered: &mut Covered,
    ) -> Result<()> {
        let Some(feature) = file.source.feature() else { return Ok(()) };
        let own = feature.scenarios.iter().filter(|it| test.names == [it.name.as_str()]);
        let (steps, all) = (Vec::from_iter(own.flat_map(|it| it.steps())), self.step_files()?);
        for (home, definition) in all.iter().flat_map(|it| it.steps.iter().map(|step| (&it.file, step))) {
            let served = Vec::from_iter(steps.iter().filter(|step| definition.may_serve(step)));
            let texts = if served.is_empty() {
                Vec::new()
            } else {
                self.reached_from(home, &definition.range, &all)?
            };
            for (step, text) in served.iter().flat_map(|step| texts.iter().map(move |text| (step, text))) {
                covered.add(format!("helper for the step `{}`", step.text), text);
            }
        }
        Ok(())
    }

    /// The digests of a step's definition and of all that it depends on.
    fn reached_from(
        &self,
        home: &Rc<TestFile>,
        place: &Range<usize>,
        all: &[StepFile],
    ) -> Result<Vec<String>> {
        if home.definitions.iter().any(|it| it.is_stub && it.range == *place) {
            return Ok(vec![STUB.to_owned()]);
        }
        let mut covered = Covered::default();
        let mut imports = Imports { reach: Reach::Anywhere, lead_elsewhere: false };
        self.follow(&mut imports, (home, place), all, &mut covered)?;
        let as_test = SourceTest { path: home.source.path.clone(), names: vec![String::new()] };
        let reached = covered.0.into_values().flatten().chain(self.harness(&as_test)?.0.into_values());
        Ok(reached.chain([home.source.digest(place, &[])]).collect())
    }
}
