//! `go test`, read from its JSON events.

mod arguments;
mod events;
mod godog;
mod launched;
#[cfg(test)]
mod properties;
mod step;
mod uncompilable;

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use self::arguments::Arguments;
use self::step::Step;
use super::compiled::{self, Recorder, Toolchain};
use super::console;
use super::contract::{Capabilities, Platform, Run, Runner, Suite};
use super::project::folders_with;
use super::report::Report;
use super::shell::join;
use super::steps::{Action, Call, Observed, Tool};
use super::worker::{Assignment, Session};
use crate::lang::Language;

pub(super) static GO: Runner = Runner {
    name: "go",
    platform: &GO_MODULES,
    call: crate::pattern!(r#"(\bgo|\$[({]?GO(CMD|_?BIN)?[)}]?"?)\s+(-C[ =]\S+\s+)?test\b|\bgotestsum\b"#),
    signs: &[],
    run,
};

static GO_MODULES: Platform = Platform {
    language: Some(Language::GO),
    capabilities: Capabilities {
        names_tests: true,
        follows_source_order: true,
        shows_reach: true,
        ..Capabilities::NONE
    },
    manifest: "go.mod",
    detect: |project, _| {
        Ok(folders_with(&project.files, "go.mod").iter().map(|dir| Suite::new(&GO, dir, None)).collect())
    },
    programs: &[],
    installed: |_, _| Vec::from_iter(dirs::config_dir().map(|dir| dir.join("go/env"))),
    serve: Some(serve),
};

static TOOLCHAIN: Toolchain =
    Toolchain { tool: Tool { programs: &["go", "golangci-lint"], failure_code: 1 }, take };

const USUAL_COMMAND: &str = "go test ./...";

fn serve(run: &mut Run<'_>, assignment: Assignment<'_>, session: Session<'_>) -> Result<()> {
    compiled::serve(run, (&run.command_or(USUAL_COMMAND), &TOOLCHAIN), &|_| true, assignment, session)
}

fn run(run: &mut Run<'_>) -> Result<Report> {
    static PACKAGE_RESULT: LazyLock<Regex> = crate::pattern!(r"(?m)^(ok|FAIL) *\t");
    let command = run.command_or(USUAL_COMMAND);
    let unseen = match compiled::observe(run, &command, &TOOLCHAIN)? {
        Observed::Steps(report) => return Ok(report),
        Observed::Unseen(finished) => finished,
    };
    if PACKAGE_RESULT.is_match(&unseen.output) {
        // The command finds Go by a path of its own, so only a variable can ask for the tests' names.
        let command = format!("export GOFLAGS=\"-json -count=1 $(go env GOFLAGS 2>/dev/null)\"; {command}");
        let (finished, events) = events::watch(run, &command)?;
        let report = events.report(run, &events::Folders::new());
        if !report.results.is_empty() {
            return Ok(run.reconcile(Report { is_whole: true, ..report }, &finished));
        }
    }
    Ok(console::unreported(run, &unseen))
}

fn take(run: &mut Run<'_>, call: &Call<'_>, recorder: Option<&mut Recorder<'_>>) -> Result<Action> {
    let mut words = call.arguments.to_vec();
    // `-C` may come before the subcommand.
    match words.first().map(String::as_str) {
        Some("-C") if words.len() > 2 => words[..3].rotate_right(1),
        Some(first) if first.starts_with("-C=") && words.len() > 1 => words.swap(0, 1),
        _ => {}
    }
    let Some((subcommand, rest)) = words.split_first() else { return Ok(Action::Leave) };
    Ok(match (call.program, subcommand.as_str()) {
        ("golangci-lint", "run") | ("go", "vet") => Action::skip_linter(),
        ("go", "run") => followed(call, rest),
        ("go", "tool") if rest.first().is_some_and(|name| name.ends_with("gotestsum")) => {
            followed(call, &[&["gotest.tools/gotestsum".to_owned()], &rest[1..]].concat())
        }
        ("go", "test") => {
            let mut arguments = Arguments::parse(rest);
            let dir = path_clean::clean(run.dir().join(arguments.take("C").unwrap_or_default()));
            let runs_none = ["c", "list", "n", "h", "help"].iter().any(|name| arguments.get(name).is_some());
            if runs_none || !dir.starts_with(run.root) || !dir.is_dir() {
                return Ok(Action::Leave);
            }
            let test = |run: &mut Run<'_>| {
                // The race detector needs cgo, which many machines have off. The tests themselves do not.
                if arguments.get("race").is_some() {
                    let cgo = run.build(&format!("{} env CGO_ENABLED", call.start))?;
                    if cgo.output.trim() == "0" {
                        arguments.take("race");
                    }
                }
                Step::new(run, &call.start, arguments)?.run_for(run, recorder)
            };
            let (report, output) = run.within(&dir, run.environment.clone(), test)?;
            Action::Tested(report, output)
        }
        _ => Action::Leave,
    })
}

/// `go run` puts Go's own folder first on the path, where a task runner that it starts would pass us by.
fn followed(call: &Call<'_>, arguments: &[String]) -> Action {
    let is_set_up = arguments.iter().any(|word| word.starts_with("-exec") || word.starts_with("-C"));
    match call.watched_path.filter(|path| !is_set_up && !path.contains('\'')) {
        Some(path) => {
            let exec = format!("-exec=/usr/bin/env 'PATH={path}'");
            Action::Instead(format!("go run {}", join([&exec].into_iter().chain(arguments))))
        }
        None => Action::Leave,
    }
}
