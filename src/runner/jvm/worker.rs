//! A worker that builds all the mutants once, and then starts a JVM for each attempt, as the build tool would.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::build::{Tool, build_and_test};
use super::reach::Mailbox;
use crate::lang::{COPY_MARK, among};
use crate::process::{Exit, Limits};
use crate::runner::compiled::{SharedBuild, Standing, choice_of, unviable};
use crate::runner::contract::Run;
use crate::runner::junit;
use crate::runner::junit_xml::Case;
use crate::runner::jvm_classes::{Classes, class_of};
use crate::runner::reach::Reached;
use crate::runner::report::{Report, RunProblem};
use crate::runner::shell::{Environment, join};
use crate::runner::worker::{Assignment, Session, Worker};
use crate::store;
use crate::test_id::TestId;

/// Each kind of error hides those that the compiler looks for later, and each module those that use it.
const MOST_BUILDS: usize = 12;

pub(super) fn serve(
    run: &mut Run<'_>,
    tool: &Tool,
    assignment: Assignment<'_>,
    session: Session<'_>,
) -> Result<()> {
    let mut build = SharedBuild::new(run, assignment.mutants, &|_| false);
    if !build.standings.iter().any(|it| matches!(it, Standing::Switched(_))) {
        return Ok(());
    }
    let mailbox = Mailbox::new(run)?;
    let launches = mailbox.log.with_extension("launches");
    fs_err::create_dir_all(&launches)?;
    // The quickest class of each module shows how that module's tests are started.
    let mut times: BTreeMap<&Path, std::time::Duration> = BTreeMap::new();
    assignment
        .reach
        .tests
        .iter()
        .for_each(|(id, took)| *times.entry(Path::new(&id.unit)).or_default() += *took);
    let mut files = Vec::from_iter(times.keys().map(|it| it.to_path_buf()));
    files.retain(|it| run.source(it).is_some_and(|it| !it.test_lines().is_empty()));
    files.sort_by_cached_key(|it| (source_folder(run, it), times[&**it]));
    files.dedup_by_key(|it| source_folder(run, it));
    mailbox.announce(run, files.iter().map(PathBuf::as_path), assignment.mutants.len())?;
    for _ in 0..MOST_BUILDS {
        build.write(run, &mailbox.log, &mailbox.choice)?;
        let errors = build_and_test(run, tool, Some(&files))?.compile_errors;
        let errors = Vec::from_iter(errors.into_iter().map(|error| in_its_copy(run, error)));
        if errors.is_empty() || !build.blame(run, &errors) {
            break;
        }
    }
    let (classes, mut modules) = (Classes::of(run), BTreeMap::new());
    for (number, record) in store::list(&launches).into_iter().enumerate() {
        let class = record.file_name().unwrap_or_default().to_string_lossy();
        let launch = Launch::read(run, &run.read(&record), number)?;
        modules.extend(classes.file(&class, Path::new("")).map(|file| source_folder(run, &file)).zip(launch));
    }
    let Some(home) = modules.values().next().map(|it: &Launch| it.home.clone()) else { return Ok(()) };
    let source = run.write_helper("Attempt.java", include_str!("../assets/Attempt.java"))?;
    // Java 8 runs from a folder inside the one that has its compiler.
    let compiler =
        home.ancestors().map(|it| it.join("bin/javac")).find(|it| it.is_file()).unwrap_or("javac".into());
    if !run.build(&join([&compiler, &source]))?.exit.succeeded() {
        return Ok(());
    }
    session(&mut Jvms { run, assignment, standings: build.standings, mailbox, classes, modules })
}

/// The folder in which a test file's packages start.
fn source_folder(run: &Run<'_>, file: &Path) -> PathBuf {
    file.ancestors().nth(class_of(run, file).split('.').count()).unwrap_or(file).to_owned()
}

/// Moves an error to the file of the copy that it is in.
fn in_its_copy(run: &Run<'_>, (path, line): (PathBuf, usize)) -> (PathBuf, usize) {
    let text = run.read(&path);
    let marks = text.lines().take(line.saturating_sub(1)).filter_map(|it| it.rsplit_once(COPY_MARK));
    match marks.last().filter(|(_, name)| !name.is_empty()) {
        Some((_, name)) => (path.with_file_name(name), line),
        None => (path, line),
    }
}

/// How the build tool starts the tests of one module.
struct Launch {
    home: PathBuf,
    folder: PathBuf,
    environment: Environment,
    /// The options of `java`.
    options: Vec<String>,
    properties: PathBuf,
}

impl Launch {
    /// Reads what the helper in a test wrote down. `None` if it could not find out everything.
    fn read(run: &Run<'_>, facts: &str, number: usize) -> Result<Option<Self>> {
        let all = |kind: &'static str| {
            facts.split('\0').filter_map(move |it| it.strip_prefix(kind)?.strip_prefix(' '))
        };
        let property = |name: &str| all("property").find_map(|it| it.strip_prefix(name)?.strip_prefix('='));
        let (Some(home), Some(folder), None) =
            (property("java.home"), property("user.dir"), all("error").next())
        else {
            return Ok(None);
        };
        let paths = ["java.class.path", "jdk.module.path"]
            .into_iter()
            .filter_map(property)
            .flat_map(|it| it.split(':'));
        let libraries = Vec::from_iter(paths.chain(all("library")).chain(run.scratch.to_str()));
        let mut environment = Environment::default();
        all("variable")
            .filter_map(|it| it.split_once('='))
            .for_each(|(name, value)| environment.set(name, value));
        environment.set("CLASSPATH", libraries.join(":"));
        // The tests run outside any module, and without the build tool's own code.
        let is_kept = |option: &&str| {
            let name = option.split('=').next().unwrap_or(option);
            !among(name, "--module-path --patch-module --add-modules --add-reads")
                && !["jacoco", "gradle.process", "-Djdk.module."].iter().any(|it| option.contains(it))
        };
        let quick = ["-ea", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"];
        let own = Vec::from_iter(all("property").filter(|it| !it.starts_with("jdk.module.")));
        Ok(Some(Self {
            home: home.into(),
            folder: folder.into(),
            environment,
            options: quick.into_iter().chain(all("option").filter(is_kept)).map(str::to_owned).collect(),
            properties: run.write_helper(&format!("properties-{number}"), &own.join("\0"))?,
        }))
    }
}

struct Jvms<'j, 'r> {
    run: &'j mut Run<'r>,
    assignment: Assignment<'j>,
    standings: Vec<Standing>,
    mailbox: Mailbox,
    classes: Classes,
    /// By the folder of their tests' sources.
    modules: BTreeMap<PathBuf, Launch>,
}

impl Worker for Jvms<'_, '_> {
    fn attempt(
        &mut self,
        mutant: Option<usize>,
        tests: &[&TestId],
        limits: Limits,
    ) -> Result<Option<Report>> {
        let mut must_visit = None;
        if let Some(number) = mutant {
            let own = self.assignment.mutants[number];
            match self.standings[number] {
                Standing::Apart => return Ok(None),
                Standing::Failed(_) | Standing::Rejected => return Ok(Some(unviable(own))),
                Standing::Switched(host) => {
                    let reached = self.assignment.reach.at(own.path(), &own.mutation.range);
                    must_visit = Some(format!(" {host}")).filter(|_| reached != Reached::Unknown);
                }
            }
        }
        fs_err::write(&self.mailbox.log, "")?;
        fs_err::File::create(&self.mailbox.choice)?.set_len(choice_of(mutant) as u64)?;
        let mut report = Report::default();
        for (folder, classes) in self.by_module(tests) {
            let Some(launch) = self.modules.get(&folder) else { return Ok(None) };
            let Some(own) = self.test(launch, &classes, limits)? else { return Ok(None) };
            report.merge(own);
            if report.problem.is_some() || report.failures().next().is_some() {
                return Ok(Some(report));
            }
        }
        // Tests that never came to the mutant's method have not run this build of it.
        let log = self.run.read(&self.mailbox.log);
        Ok(must_visit.is_none_or(|host| log.lines().any(|it| it.ends_with(&host))).then_some(report))
    }
}

/// Each class with its methods, in the order in which they are first asked for.
type Methods = Vec<(String, Vec<String>)>;

impl Jvms<'_, '_> {
    fn by_module(&self, tests: &[&TestId]) -> Vec<(PathBuf, Methods)> {
        let (mut modules, mut known) = (Vec::new(), BTreeMap::new());
        for (file, (method, classes)) in
            tests.iter().filter_map(|it| Some((Path::new(&it.unit), it.names.split_last()?)))
        {
            let (folder, outer) = known
                .entry(file)
                .or_insert_with(|| (source_folder(self.run, file), class_of(self.run, file)));
            let class =
                Vec::from_iter([&*outer].into_iter().chain(classes.iter().skip(1)).map(String::as_str))
                    .join("$");
            entry(entry(&mut modules, folder.clone()), class).push(method.clone());
        }
        modules
    }

    /// `None` if the JVM ended in a way that its results do not explain.
    fn test(&self, launch: &Launch, classes: &Methods, limits: Limits) -> Result<Option<Report>> {
        let lines = classes.iter().map(|(class, methods)| format!("{class} {}\n", methods.join(" ")));
        let (wanted, results) = (
            self.run.write_helper("wanted", &String::from_iter(lines))?,
            self.run.write_helper("results", "")?,
        );
        let (java, files) = (launch.home.join("bin/java"), [&wanted, &results, &launch.properties]);
        let command = format!("exec {} {} Attempt {}", join([java]), join(&launch.options), join(files));
        let exit = launch.environment.shell(&launch.folder, &command, limits, &mut |_| {})?.exit;
        let (text, mut report) = (self.run.read(&results), Report::default());
        for [class, method, trace] in Vec::from_iter(text.split('\0')).as_chunks().0 {
            let case = Case::of_jvm(
                (*class).into(),
                (*method).into(),
                Some((*trace).to_owned()).filter(|it| !it.is_empty()),
            );
            let (id, result) = (
                self.classes.test(class, method, Path::new("")),
                junit::result(self.run, &self.classes, method, &case),
            );
            // The cases of one method count as one.
            if !report.results.get(&id).is_some_and(|known| known.outcome.is_failure()) {
                report.results.insert(id, result);
            }
        }
        let expected = Exit::Code(report.failures().next().map_or(0, |_| 1));
        report.problem = (exit == Exit::TimedOut).then_some(RunProblem::TimedOut(limits.time.as_secs()));
        Ok((exit == expected || exit == Exit::TimedOut).then_some(report))
    }
}

/// The list of a key, in a map that keeps its order.
fn entry<K: PartialEq, V>(all: &mut Vec<(K, Vec<V>)>, key: K) -> &mut Vec<V> {
    let at = all.iter().rposition(|(known, _)| *known == key).unwrap_or(all.len());
    all.extend((at == all.len()).then(|| (key, Vec::new())));
    &mut all[at].1
}
