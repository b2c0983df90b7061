//! Before tests are blamed for noticing nothing: do they run the sandbox's code at all?

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use regex::Regex;

use crate::change::{Change, Part, is_code};
use crate::engine::{Conditions, Engine, Reuse, SuiteRun};
use crate::finding::{Finding, Rule};
use crate::git::Entry;
use crate::lang::{self, ImportGraph, Resolver, has_word, places_of};
use crate::runner::Outcome;
use crate::test_id::{Selection, SourceTest};

const WHY: &str = "git stdd broke this file on purpose";
const SERVERS: [&str; 5] = ["localhost", "127.0.0.1", "0.0.0.0", "[::1]", "docker"];
/// How tests in a language that we read start a program.
const STARTS: [&str; 6] = ["subprocess", "os.system", "child_process", "execa", "pexpect", "Bun.spawn"];

/// The reason to think that none of `runs`, which passed on the change's tip, used the sandbox's code.
pub(crate) fn ran_elsewhere(
    engine: &mut Engine<'_>,
    change: &Change,
    runs: &[&SuiteRun],
    reuse: Reuse,
) -> Result<Option<Finding>> {
    let own = Selection::only(change.own_tests());
    let has_own =
        |run: &SuiteRun| run.names_tests() && run.report.with(Outcome::Passed).any(|id| own.includes(id));
    let runs = Vec::from_iter(runs.iter().filter(|run| run.report.with(Outcome::Passed).next().is_some()));
    // The tests that came with the change are the ones that should have noticed.
    let is_narrowed = runs.iter().any(|run| has_own(run));
    let mut reason = None;
    for run in runs.into_iter().filter(|run| !is_narrowed || has_own(run)) {
        let passed = run.report.with(Outcome::Passed).filter(|id| !is_narrowed || own.includes(id));
        let units = BTreeSet::from_iter(passed.map(|id| id.unit.as_str()));
        let selection = match is_narrowed {
            true => Selection::only(units.iter().map(SourceTest::whole_file)),
            false => run.selection.clone(),
        };
        let Some(found) = (Probe { engine, change, run, selection, reuse }).doubt(&units)? else {
            return Ok(None);
        };
        reason.get_or_insert(found);
    }
    Ok(reason)
}

/// The reason why no run can show an edit of entry points that tests use, if that is all of the change.
pub(super) fn not_installed(
    engine: &Engine<'_>,
    change: &Change,
    runs: &[&SuiteRun],
) -> Result<Option<Finding>> {
    let paths = Vec::from_iter(change.edits(Part::Production).map(|file| &file.delta.path));
    let is_built = runs.iter().all(|run| run.suite.settings.build.is_some());
    if is_built || !paths.iter().all(|path| lang::takes_effect_when_installed(path)) {
        return Ok(None);
    }
    let lines = engine.repo.lines_with(change.tip, &["subprocess", "entry_points", "script_runner"])?;
    let is_used = lines.iter().any(|line| engine.classifier().part_by_path(&line.path) == Part::Test);
    let message =
        "the change edits entry points, and the tests use those that are installed in your checkout";
    let next = "set `build` in .stdd.toml to a command that installs the project, such as `pip install -e .`";
    Ok(is_used.then(|| Finding::new(Rule::Inconclusive, message, next)))
}

struct Probe<'p, 'a> {
    engine: &'p mut Engine<'a>,
    change: &'p Change,
    run: &'p SuiteRun,
    selection: Selection,
    reuse: Reuse,
}

impl Probe<'_, '_> {
    fn doubt(&mut self, units: &BTreeSet<&str>) -> Result<Option<Finding>> {
        let (repo, tip, classifier) = (self.engine.repo, self.change.tip, self.engine.classifier());
        let command = self.run.suite.settings.command.as_deref().unwrap_or_default();
        if is_placeholder(command) || self.run.names_tests() && self.imports_code(units)? {
            return Ok(None);
        }
        let files = repo.files(tip)?;
        let (mut code, mut tests, mut test_text) = (Vec::new(), Vec::new(), String::new());
        for (path, entry) in
            files.iter().filter(|(path, it)| it.is_file() && (is_code(path) || it.is_executable()))
        {
            let part = classifier.part_by_path(path);
            let is_read = part == Part::Test || entry.is_executable() || lang::is_shell_script(path);
            let text = if is_read { repo.read_text(tip, path)?.unwrap_or_default() } else { String::new() };
            // A script that only hands the work on would notice being broken, and show nothing by that.
            let hands_on = has_word(&text, "docker") || text.contains(&*repo.root.to_string_lossy());
            match part {
                Part::Production if !hands_on => code.push(path),
                Part::Test if !self.run.names_tests() || is_for(units, path) => {
                    tests.extend((!hands_on).then_some(path));
                    test_text += &text;
                }
                _ => {}
            }
        }
        let changed =
            self.change.edits(Part::Production).filter(|file| file.delta.new.is_some_and(Entry::is_file));
        let changed = Vec::from_iter(changed.map(|file| file.delta.path.as_path()));
        let reaches_out = self.reaches_out(&test_text, &changed)?;
        // A report shows that the tests themselves ran in the sandbox.
        let has_report = !self.run.report.from_console;
        if has_report && !reaches_out {
            return Ok(None);
        }
        // The changed files come first, since breaking all the others costs a whole build afterwards.
        code.extend(&changed);
        // A local step, such as a linter, may notice for a command whose tests run elsewhere.
        let leaves = !has_report && self.leaves_the_sandbox()?;
        if !changed.is_empty() && self.notices(&changed, leaves)?
            || code.is_empty()
            || self.notices(&code, leaves)?
        {
            return Ok(None);
        }
        let suite = &self.run.suite;
        code.extend(tests);
        let (message, next) = if leaves || !has_report && !self.notices(&code, false)? {
            (
                "it never runs into code that is broken there on purpose, so it runs some other copy, or nothing",
                "make it work on the folder that it is started in, not on your checkout or a running container, \
                 or set `command` in .stdd.toml",
            )
        } else if reaches_out {
            (
                "it passes with all of the sandbox's code broken on purpose, so it may use an installed copy or a running server",
                "have the tests start the program from their own folder, or set `build` in .stdd.toml to make it there",
            )
        } else {
            return Ok(None);
        };
        let name = if command.is_empty() { suite.to_string() } else { format!("`{}`", command.trim()) };
        Ok(Some(Finding::new(
            Rule::Inconclusive,
            format!("{name} does not test the sandbox: {message}"),
            next,
        )))
    }

    /// Whether the command, or a script that it starts, names the checkout, a running container or another machine.
    fn leaves_the_sandbox(&self) -> Result<bool> {
        static REMOTE: LazyLock<Regex> =
            crate::pattern!(r"(?i)\b(docker|compose|podman|kubectl)\b[^;&|]* exec |(^|[\s@])ssh ");
        let (repo, tip, suite) = (self.engine.repo, self.change.tip, &self.run.suite);
        let mut lines = Vec::from_iter(suite.settings.command.clone());
        let files = repo.files(tip)?;
        for path in
            files.paths().filter(|it| it.parent() == Some(suite.dir()) && lang::describes_a_package(it))
        {
            lines.extend(lang::test_commands(path, &repo.read_text(tip, path)?.unwrap_or_default()));
        }
        for (path, _) in files.iter().filter(|(path, it)| it.is_executable() || lang::is_shell_script(path)) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if lines.iter().any(|line| has_word(line, &name)) {
                lines.extend(repo.read_text(tip, path)?.unwrap_or_default().lines().map(lang::code_of));
            }
        }
        let root = repo.root.to_string_lossy();
        Ok(lines.iter().any(|line| has_word(line, root.trim_end_matches('/')) || REMOTE.is_match(line)))
    }

    /// Whether these tests import production code. Their runner has shown that it came from the sandbox.
    fn imports_code(&self, units: &BTreeSet<&str>) -> Result<bool> {
        let (tip, classifier) = (self.change.tip, self.engine.classifier());
        let parse = |path: &Path| classifier.parse(tip, path);
        let graph = ImportGraph::new(Resolver::of_tree(classifier.repo, tip)?, &parse);
        let files = classifier.repo.files(tip)?;
        for unit in units {
            let loaded = graph.loaded_by([*unit])?;
            if files.paths().any(|path| loaded.has(path) && classifier.part_by_path(path) == Part::Production)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether test code speaks to a server, or starts the project's program by a name and not by its file.
    fn reaches_out(&self, text: &str, changed: &[&Path]) -> Result<bool> {
        if SERVERS.iter().any(|it| text.contains(it)) {
            return Ok(true);
        } else if !self.run.report.from_console && !STARTS.iter().any(|it| text.contains(it)) {
            return Ok(false);
        }
        let mut names = BTreeSet::new();
        for path in changed {
            names.extend(path.with_extension("").iter().map(|name| name.to_string_lossy().into_owned()));
            for manifest in path.ancestors().skip(1).flat_map(|it| lang::MANIFESTS.map(|name| it.join(name)))
            {
                let text = self.engine.repo.read_text(self.change.tip, &manifest)?;
                names.extend(text.iter().flat_map(|text| lang::programs(&manifest, text)));
            }
        }
        names.extend(self.engine.repo.root.file_name().map(|name| name.to_string_lossy().into_owned()));
        let is_started = |name: &String| {
            places_of(text, name)
                .any(|it| !text[..it.start].ends_with(['/', '.']) && !text[it.end..].starts_with(['/', '.']))
        };
        Ok(names.iter().any(is_started))
    }

    /// Whether any test that passed does not once these files are broken.
    /// With `must_run`, it counts only if the failure shows that their code ran.
    fn notices(&mut self, paths: &[&Path], must_run: bool) -> Result<bool> {
        let (repo, run, tip) = (self.engine.repo, self.run, self.change.tip);
        let (files, mut edits) = (repo.files(tip)?, BTreeMap::new());
        for (path, entry) in paths.iter().filter_map(|path| Some((path, files.get(path)?))) {
            let text = lang::broken_on_purpose(path, &repo.read_text(tip, path)?.unwrap_or_default(), WHY);
            edits.insert(path.to_path_buf(), Some(Entry { oid: repo.write_blob(text.as_bytes())?, ..entry }));
        }
        let tree = repo.edit_tree(tip, &edits)?;
        let conditions = Conditions::new("on code that is broken on purpose", self.reuse);
        let conditions = conditions.within(run.duration * 10 + Duration::from_secs(120));
        let after = self.engine.contrast(run, tree, &self.selection, conditions)?;
        if must_run {
            let error = format!("Error: {WHY}");
            return Ok(after
                .report
                .failures()
                .any(|(_, result)| result.message.unredacted().contains(&error)));
        }
        let mut passed =
            run.report.with(Outcome::Passed).filter(|id| self.selection.includes(id) || !run.names_tests());
        Ok(after.report.problem.is_some()
            || passed.any(|id| after.report.outcome(id) != Some(Outcome::Passed)))
    }
}

/// Whether a command plainly tests nothing, here or anywhere else.
fn is_placeholder(command: &str) -> bool {
    let mut programs = command.split([';', '&', '|', '\n']).filter_map(|step| step.split_whitespace().next());
    !command.is_empty()
        && !command.contains("$(")
        && programs.all(|program| ["true", ":", "exit", "echo", "sleep"].contains(&program))
}

/// Whether a file of test code is one of `units`, or may help them.
fn is_for(units: &BTreeSet<&str>, path: &Path) -> bool {
    !lang::is_named_as_test(path) || units.contains(&*path.to_string_lossy())
}
