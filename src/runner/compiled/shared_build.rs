//! The source of one build that holds many mutants, and what the compiler's errors say about each of them.
//!
//! Each mutant is a copy of its function. An unmutated copy stands beside them, which shows the errors and failures
//! that come from copying alone.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::lang::{Channel, Fit, Host, Mutant, Source, Variant, has_word, splice};
use crate::runner::contract::Run;
use crate::runner::report::{Report, RunProblem};

/// The copies of one function may have this many bytes. More would take longer to compile than they save.
const MOST_COPIED: usize = 2 << 20;
/// The choice that runs the unmutated copies. The mutants' follow it.
const UNMUTATED: usize = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::runner) enum Standing {
    /// It is in the build, in the host of this number.
    Switched(usize),
    /// Its copy in this host did not compile.
    Failed(usize),
    Rejected,
    Apart,
}

pub(in crate::runner) struct SharedBuild<'b> {
    mutants: &'b [&'b Mutant<'b>],
    pub(in crate::runner) standings: Vec<Standing>,
    hosts: Vec<(&'b Source, Host)>,
}

/// The number that switches a mutant on, or none.
pub(in crate::runner) fn choice_of(mutant: Option<usize>) -> usize {
    mutant.map_or(UNMUTATED, |number| UNMUTATED + 1 + number)
}

/// What a build of its own would report of a mutant that does not compile.
pub(in crate::runner) fn unviable(mutant: &Mutant<'_>) -> Report {
    let report = Report::with_problem(RunProblem::BuildFailed("it does not compile".into()));
    Report { compile_errors: vec![(mutant.path().to_owned(), mutant.mutation.line)], ..report }
}

impl<'b> SharedBuild<'b> {
    pub(in crate::runner) fn new(
        run: &Run<'_>,
        mutants: &'b [&'b Mutant<'b>],
        denies_unused: &dyn Fn(&Path) -> bool,
    ) -> Self {
        let mut build = Self { mutants, standings: Vec::new(), hosts: Vec::new() };
        let mut copied = BTreeMap::new();
        for mutant in mutants {
            let path = mutant.path();
            let instrumenter = mutant.source.language.instrumenter().filter(|_| run.has_file(path));
            let standing = match instrumenter.map_or(Fit::Apart, |it| it.fit(mutant, denies_unused(path))) {
                Fit::In(host) => {
                    let known =
                        build.hosts.iter().position(|(source, it)| source.path == path && *it == host);
                    let number = known.unwrap_or(build.hosts.len());
                    let size: &mut usize = copied.entry(number).or_default();
                    *size += host.range.len();
                    build.hosts.extend(known.is_none().then_some((mutant.source, host)));
                    if *size > MOST_COPIED { Standing::Apart } else { Standing::Switched(number) }
                }
                Fit::Rejected => Standing::Rejected,
                Fit::Apart => Standing::Apart,
            };
            build.standings.push(standing);
        }
        build
    }

    fn sources(&self) -> impl Iterator<Item = &'b Source> {
        BTreeMap::from_iter(self.hosts.iter().map(|(source, _)| (&source.path, *source))).into_values()
    }

    fn mutants_in(&self, host: usize) -> impl Iterator<Item = usize> {
        (0..self.mutants.len()).filter(move |at| self.standings[*at] == Standing::Switched(host))
    }

    /// The file in which the errors of a copy are reported.
    fn copy_path(&self, host: usize, mutant: Option<usize>) -> PathBuf {
        let path = &self.hosts[host].0.path;
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        path.with_file_name(format!(".stdd-{host}-{}.{extension}", choice_of(mutant)))
    }

    pub(in crate::runner) fn write(&self, run: &Run<'_>, log: &Path, choice: &Path) -> Result<()> {
        for (file, source) in self.sources().enumerate() {
            let mut hosts = Vec::new();
            for (number, (_, host)) in
                self.hosts.iter().enumerate().filter(|(_, it)| it.0.path == source.path)
            {
                let variant = |mutant: Option<usize>| Variant {
                    number: choice_of(mutant),
                    mutant: mutant.map(|at| self.mutants[at]),
                    path: run.root.join(self.copy_path(number, mutant)),
                };
                let variants = Vec::from_iter(self.mutants_in(number).map(Some).chain([None]).map(variant));
                hosts.extend((variants.len() > 1).then_some((number, host, variants)));
            }
            let rewrite = source.switched(Channel { file, log, choice }, &hosts);
            rewrite.files.into_iter().try_for_each(|(path, text)| fs_err::write(path, text))?;
            fs_err::write(run.root.join(&source.path), splice(source.bytes(), rewrite.edits))?;
        }
        Ok(())
    }

    pub(super) fn restore(&self, run: &Run<'_>) -> Result<()> {
        Ok(self
            .sources()
            .try_for_each(|source| fs_err::write(run.root.join(&source.path), source.bytes()))?)
    }

    /// Takes out the mutants to which these errors are owed, and says whether there were any.
    pub(in crate::runner) fn blame(&mut self, run: &Run<'_>, errors: &[(PathBuf, usize)]) -> bool {
        let (before, files) = (self.standings.clone(), BTreeSet::from_iter(errors.iter().map(|it| &it.0)));
        let line = |(path, line): &(PathBuf, usize)| {
            Some(run.read(path).lines().nth(line.checked_sub(1)?)?.to_owned())
        };
        let is_in_copy =
            |path: &Path| path.file_name().is_some_and(|it| it.to_string_lossy().starts_with(".stdd-"));
        let lines = Vec::from_iter(errors.iter().filter(|it| !is_in_copy(&it.0)).filter_map(line));
        for number in 0..self.hosts.len() {
            let (source, host) = &self.hosts[number];
            let own_lines = source.line_at(host.range.start)..=source.line_at(host.range.end);
            let is_needed_whole = files.contains(&self.copy_path(number, None))
                || errors.iter().any(|(path, line)| *path == source.path && own_lines.contains(line))
                || host.constant.as_ref().is_some_and(|name| lines.iter().any(|line| has_word(line, name)));
            for at in Vec::from_iter(self.mutants_in(number)) {
                if files.contains(&self.copy_path(number, Some(at))) {
                    self.standings[at] =
                        if host.is_typed { Standing::Failed(number) } else { Standing::Apart };
                }
            }
            if is_needed_whole {
                self.set_apart(number);
            }
        }
        if self.standings == before {
            // A function may be needed for a constant under another name.
            let constants = (0..self.hosts.len()).filter(|number| self.hosts[*number].1.constant.is_some());
            Vec::from_iter(constants).into_iter().for_each(|number| self.set_apart(number));
        }
        self.standings != before
    }

    pub(super) fn set_apart(&mut self, host: usize) {
        let own = self
            .standings
            .iter_mut()
            .filter(|it| [Standing::Switched(host), Standing::Failed(host)].contains(it));
        own.for_each(|it| *it = Standing::Apart);
    }
}
