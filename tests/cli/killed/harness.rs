//! Kills a command at each of its writes in turn, and checks what is left and what comes next.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::support::{Output, Project};

const DRAFT: &str = ".stdd-draft";

static KILLER: LazyLock<String> = LazyLock::new(|| {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/killed/kill_at.c");
    let program = format!("{}/kill_at", env!("CARGO_TARGET_TMPDIR"));
    let built = std::process::Command::new("cc").arg(source).args(["-o", &program]).output().unwrap();
    Output::from(built).exits(0);
    program
});

/// The user's files, hooks, staged files and refs, without the time of day.
type State = BTreeMap<String, String>;

fn state(project: &Project) -> State {
    static TIME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\d{4}-\d\d-\d\d([T ][\d:.]+(Z|[+-][\d:]+)?)?").unwrap());
    let timeless = |text: &str| TIME.replace_all(text, "TIME").into_owned();
    let mut state = State::new();
    for (path, (bytes, mode)) in project.fingerprint() {
        let name = timeless(&path.strip_prefix(&project.root).unwrap().to_string_lossy());
        if name != ".git/index" && !name.starts_with(".git/logs") {
            // The index's lock holds the times of files.
            let text = if name == ".git/index.lock" { "".into() } else { String::from_utf8_lossy(&bytes) };
            state.insert(name, format!("{mode:o} {}", timeless(&text)));
        }
    }
    state.insert("the index".to_owned(), project.git(&["ls-files", "--stage"]));
    state
}

pub(super) struct Ordeal<'o> {
    /// Shell text that starts one of our programs.
    pub(super) command: &'o str,
    /// Shell text that reads what the command stores, and says the same after an undisturbed run.
    pub(super) sequel: &'o str,
    /// The ends of paths that may be in a state of their own until the command is run again.
    pub(super) unsettled: &'o [&'o str],
    /// The folder whose writes count, from the root.
    pub(super) within: &'o str,
}

#[derive(Debug, PartialEq)]
struct Ending {
    code: Option<i32>,
    state: State,
    sequel: String,
    after_sequel: State,
}

impl<'o> Ordeal<'o> {
    pub(super) fn of(command: &'o str, sequel: &'o str) -> Self {
        Self { command, sequel, unsettled: &[], within: ".." }
    }

    /// Leaves the project as one undisturbed run does, which must exit with `code`.
    pub(super) fn run(&self, project: &Project, code: i32) {
        let (command, kept) = (self.command, tempfile::tempdir().unwrap());
        let project = &project
            .clone()
            .with("WATCHED", project.root.join(self.within).canonicalize().unwrap())
            .with("KEPT", kept.path())
            .with("TMPDIR", project.outside.join("tmp"))
            .with("GIT_AUTHOR_DATE", "2026-01-01T00:00:00Z")
            .with("GIT_COMMITTER_DATE", "2026-01-01T00:00:00Z");
        project.sh(r#"rm -f .git/hooks/*.sample; mkdir -p "$TMPDIR"; cp -a "$OUTSIDE/." "$KEPT""#);
        let reset = || project.sh(r#"cd /; rm -rf "$OUTSIDE"; cp -a "$KEPT" "$OUTSIDE""#);
        let run = || project.run("sh", &["-c", command]);
        let sequel = || project.run("sh", &["-ec", self.sequel]).to_string();
        let finish = || {
            let (code, left) = (run().code, state(project));
            Ending { code, state: left, sequel: sequel(), after_sequel: state(project) }
        };
        let (before, once) = (state(project), finish());
        // A command that is killed late has done its work, and the next one does it again.
        reset();
        run().exits(code);
        let twice = finish();
        assert!(once.code == Some(code) && once.sequel.starts_with("exit Some(0)"), "{once:#?}");
        for count in 1.. {
            reset();
            let script = format!(
                "exec '{}' {count} \"$(command -v {})\" {}",
                *KILLER,
                self.program(),
                self.arguments()
            );
            let killed = project.run("sh", &["-c", &script]);
            if killed.code != Some(0) {
                assert!(killed.code == Some(1) && count > 1, "{command} was never killed: {killed}");
                break;
            }
            let place =
                format!("{command}, write {count}, {}", killed.stderr.lines().last().unwrap_or_default());
            let left = state(project);
            for name in before.keys().chain(left.keys()) {
                let is_whole = [&before, &once.state].iter().any(|known| known.get(name) == left.get(name));
                let is_excused = self.unsettled.iter().chain([&DRAFT]).any(|end| name.ends_with(end));
                assert!(is_whole || is_excused, "{place}: {name} is left as {:?}", left.get(name));
            }
            let again = finish();
            let is_same = |one: &Ending| {
                (&one.state, &one.sequel, &one.after_sequel)
                    == (&again.state, &again.sequel, &again.after_sequel)
            };
            assert!(
                [once.code, twice.code].contains(&again.code),
                "{place}: it then exits with {:?}",
                again.code
            );
            assert!(is_same(&once) || is_same(&twice), "{place}: {}", again.differences(&once));
        }
    }

    fn program(&self) -> &str {
        self.command.split(' ').next().unwrap()
    }

    fn arguments(&self) -> &str {
        &self.command[self.program().len()..]
    }
}

impl Ending {
    fn differences(&self, wanted: &Self) -> String {
        let mut text =
            format!("the sequel says {:?}, and after an undisturbed run {:?}", self.sequel, wanted.sequel);
        for (found, wanted) in [(&self.state, &wanted.state), (&self.after_sequel, &wanted.after_sequel)] {
            let names: std::collections::BTreeSet<_> = found.keys().chain(wanted.keys()).collect();
            for name in names.into_iter().filter(|name| found.get(*name) != wanted.get(*name)) {
                text += &format!("\n{name} is {:?}, not {:?}", found.get(name), wanted.get(name));
            }
        }
        text
    }
}
