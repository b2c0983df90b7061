//! What our helper is told before a run. Each line is a word and its values, with tabs between them.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::bundler;
use super::detect::{self, holds_tests};
use crate::lang::{Language, Source};
use crate::runner::contract::Run;
use crate::test_id::SourceTest;

#[derive(Clone)]
pub(super) struct Plan(String);

impl Plan {
    pub(super) fn of(run: &Run<'_>) -> Self {
        let code = || run.files.paths().filter(|path| Language::of(path) == Some(Language::RUBY));
        let is_test = |path: &&Path| holds_tests(path) && !(run.is_production)(path);
        let mut plan =
            Self(format!("root\t{}\n", run.root.display())).with_files(run, "tests", code().filter(is_test));
        plan.0.extend(run.checkouts.iter().map(|path| format!("checkout\t{}/\n", path.display())));
        let libraries = code().filter(|path| path.parent() == Some(&run.suite.dir().join("lib")));
        plan.0.extend(
            libraries.filter_map(Path::file_name).map(|name| format!("library\t/{}\n", name.display())),
        );
        plan
    }

    pub(super) fn with_files<'p>(
        mut self,
        run: &Run<'_>,
        word: &str,
        files: impl IntoIterator<Item = &'p Path>,
    ) -> Self {
        self.0.extend(files.into_iter().map(|path| format!("{word}\t{}\n", run.root.join(path).display())));
        self
    }

    pub(super) fn watching(self, run: &Run<'_>, sources: &[Source]) -> Self {
        self.with_files(run, "watch", sources.iter().map(|it| &*it.path))
    }

    pub(super) fn with(mut self, word: &str) -> Self {
        self.0 += &format!("{word}\tyes\n");
        self
    }

    /// A selected file comes with the first and last lines of each test that is not wanted, so that one which the
    /// source does not show is never left out.
    pub(super) fn write(
        mut self,
        run: &Run<'_>,
        selected: Option<&[SourceTest]>,
        stops_early: bool,
    ) -> Result<()> {
        let by_file =
            crate::memo::grouped(selected.into_iter().flatten().map(|test| (&test.path, &test.names)));
        for (path, wanted) in BTreeMap::from_iter(by_file) {
            self.0 += &format!("select\t{}", run.root.join(path).display());
            if let Some(source) = run.source(path) {
                let is_wanted = |names: &[String]| {
                    wanted.iter().any(|it| it.iter().zip(names).all(|(one, other)| one == other))
                };
                let (kept, others): (Vec<_>, Vec<_>) =
                    source.test_lines().into_iter().partition(|it| is_wanted(&it.0));
                let others =
                    others.iter().filter(|(_, lines)| kept.iter().all(|it| it.1.start() != lines.start()));
                self.0.extend(others.map(|(_, lines)| format!("\t{}\t{}", lines.start(), lines.end())));
            }
            self.0.push('\n');
        }
        let words = [selected.map(|_| "narrowed"), stops_early.then_some("stops_early")];
        run.write_helper("ruby-plan", &words.into_iter().flatten().fold(self, Self::with).0).map(drop)
    }
}

/// Has every Ruby of the run load our helper, and gives the command to run.
pub(super) fn prepare(run: &mut Run<'_>) -> Result<String> {
    run.write_helper("git_stdd.rb", include_str!("../assets/git_stdd.rb"))?;
    run.write_helper("git_stdd_runners.rb", include_str!("../assets/git_stdd_runners.rb"))?;
    run.environment.prepend("RUBYLIB", run.scratch, ":");
    run.environment.prepend("RUBYOPT", "-rgit_stdd", " ");
    // Bootsnap takes two texts of one size and second for the same, and Spring would keep an old tree loaded.
    ["DISABLE_BOOTSNAP_COMPILE_CACHE", "DISABLE_SPRING"]
        .iter()
        .for_each(|name| run.environment.set(name, "1"));
    if let Some(seed) = run.options.shuffle.map(|it| it.own_seed() % 0xFFFF) {
        run.environment.set("SEED", seed.to_string());
        run.environment.prepend("SPEC_OPTS", format!("--order rand:{seed}"), " ");
    }
    bundler::lend_gems(run)?;
    Ok(run.command_or(&detect::usual_command(run.files, run.suite.dir(), run.suite.runner, &|path| {
        run.read(path)
    })))
}
