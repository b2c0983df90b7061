//! Scratch repositories, with a cleared environment and a home of their own.

mod dice;
mod shop;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use dice::Dice;
use serde_json::Value;
pub use shop::Shop;

pub const BINARY: &str = env!("CARGO_BIN_EXE_git-stdd");

/// Where a Mac has the tools that Debian puts in `/usr`.
pub const HOMEBREW: &str = if cfg!(target_arch = "aarch64") { "/opt/homebrew" } else { "/usr/local" };

/// A line of `.stdd.toml` that runs plain Python test functions without pytest. It needs [`Project::lean`].
pub const QUICK_SUITE: &str =
    "suite = [{ runner = \"unittest\", command = \"python3 -m unittest plain_tests\" }]\n";

/// A file or folder that `tests/run.sh` installed.
pub fn tool(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(".tools").join(path);
    assert!(path.exists(), "{} is missing; run tests/run.sh", path.display());
    path
}

fn folder_of(program: &str) -> PathBuf {
    let path = which::which(program).unwrap_or_else(|_| panic!("{program} is not on PATH"));
    path.parent().unwrap().to_owned()
}

#[derive(Clone)]
pub struct Project {
    pub root: PathBuf,
    /// Holds the repository, the home folder and anything else that a test needs.
    pub outside: PathBuf,
    pub variables: BTreeMap<String, OsString>,
    _folder: Arc<tempfile::TempDir>,
}

impl Project {
    pub fn new() -> Self {
        Self::init(&[])
    }

    pub fn init(options: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let outside = folder.path().canonicalize().unwrap();
        let home = std::env::home_dir().unwrap();
        let inherited =
            |name: &str, default: &str| std::env::var_os(name).unwrap_or(home.join(default).into());
        let path = [
            Path::new(BINARY).parent().unwrap().into(),
            folder_of("cargo"),
            folder_of("git"),
            "/usr/bin".into(),
            "/bin".into(),
        ];
        let homebrew = Path::new(HOMEBREW).join("bin");
        let path = path.into_iter().chain(cfg!(target_os = "macos").then_some(homebrew));
        let variables = [
            ("PATH", std::env::join_paths::<_, PathBuf>(path).unwrap()),
            ("HOME", outside.join("home").into()),
            ("OUTSIDE", outside.clone().into()),
            ("CARGO_HOME", inherited("CARGO_HOME", ".cargo")),
            ("RUSTUP_HOME", inherited("RUSTUP_HOME", ".rustup")),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("LANG", "C.UTF-8".into()),
        ];
        let variables = variables.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        let project =
            Self { root: outside.join("the project"), outside, variables, _folder: Arc::new(folder) };
        project.write(
            "../home/.gitconfig",
            "[user]\nname = Test\nemail = test@example.invalid\n[protocol \"file\"]\nallow = always\n[init]\ndefaultBranch = main\n",
        );
        project.git(&[&["init", "--quiet"], options].concat());
        project
    }

    /// A shell script and its test: the quickest suite there is. `double` is wrong for now.
    pub fn shell() -> Self {
        Self::new().with_shell_suite()
    }

    pub fn with_shell_suite(self) -> Self {
        self.write(".stdd.toml", "[[suite]]\ncommand = \"sh test.sh\"\n");
        self.write("double.sh", "echo $(($1 + 2))\n");
        self.write("test.sh", "[ \"$(sh double.sh 2)\" = 4 ] || exit 1\n");
        self.commit("feat: double");
        self
    }

    /// Mends [`Self::shell`], with a test that notices.
    pub fn fix_shell(&self) -> &Self {
        self.write("double.sh", "echo $(($1 * 2))\n");
        self.append("test.sh", "[ \"$(sh double.sh 3)\" = 6 ] || exit 1\n")
    }

    pub fn cargo() -> Self {
        let project = Self::new();
        project.write("Cargo.toml", "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n");
        project.write(".gitignore", "/target\nCargo.lock\n");
        project
    }

    pub fn python() -> Self {
        let project = Self::new().on_path(tool("python/bin"));
        project.write(".gitignore", "__pycache__\n.venv\n*.egg-info\n");
        project
    }

    /// The pinned runners are installed above both the project and its sandboxes, so nothing is copied.
    pub fn node(test_script: &str) -> Self {
        let project = Self::new().on_path(folder_of("node")).on_path(tool("node/node_modules/.bin"));
        let manifest = serde_json::json!({"name": "shop", "scripts": {"test": test_script}});
        project.write("package.json", manifest.to_string()).write(".gitignore", "node_modules/\ndist/\n");
        project.link("../node_modules", tool("node/node_modules"));
        project
    }

    pub fn ruby() -> Self {
        Self::new().on_path(folder_of("rspec")).on_path(folder_of("ruby"))
    }

    pub fn go() -> Self {
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("go-build");
        let project = Self::new().on_path(tool("conda/bin")).with("GOCACHE", cache).with("CGO_ENABLED", "0");
        project.write("go.mod", "module example.invalid/shop\n\ngo 1.22\n");
        project
    }

    /// Makes each runner start faster, by leaving out work that no verdict depends on.
    /// The tests in `runners/` do without this, so that they meet each runner as it is installed.
    pub fn lean(self) -> Self {
        // This is the toolchain's own folder, which spares starting rustup before each of its programs.
        self.on_path(Path::new(env!("CARGO")).parent().unwrap().into())
            .with("CARGO_INCREMENTAL", "0")
            .with("CARGO_PROFILE_DEV_DEBUG", "false")
            .with("GOFLAGS", "-vet=off")
            .with("GOGC", "off")
            .with("PYTEST_ADDOPTS", "-p no:unraisableexception")
            .with("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
            .with("PYTHONPATH", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/support/python"))
    }

    pub fn with(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.variables.insert(name.to_owned(), value.into());
        self
    }

    pub fn on_path(self, folder: PathBuf) -> Self {
        let path = std::iter::once(folder).chain(std::env::split_paths(&self.variables["PATH"]));
        let path = std::env::join_paths(path).unwrap();
        self.with("PATH", path)
    }

    /// The same setting, seen from another folder.
    pub fn at(&self, path: &str) -> Self {
        Self { root: self.root.join(path).canonicalize().unwrap(), ..self.clone() }
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(&self.root).unwrap();
        let path = self.root.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    pub fn script(&self, path: &str, content: &str) -> &Self {
        self.write(path, content);
        std::fs::set_permissions(self.root.join(path), std::fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    pub fn link(&self, path: &str, target: impl AsRef<Path>) -> &Self {
        std::fs::create_dir_all(self.root.join(path).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, self.root.join(path)).unwrap();
        self
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.root.join(path)).unwrap_or_default()
    }

    pub fn exists(&self, path: &str) -> bool {
        self.root.join(path).exists()
    }

    pub fn append(&self, path: &str, content: &str) -> &Self {
        self.write(path, self.read(path) + content)
    }

    #[track_caller]
    pub fn replace(&self, path: &str, old: &str, new: &str) -> &Self {
        let text = self.read(path);
        assert!(text.contains(old), "{path} does not contain {old:?}");
        self.write(path, text.replacen(old, new, 1))
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().envs(&self.variables).stdin(Stdio::null());
        command
    }

    pub fn run(&self, program: &str, arguments: &[&str]) -> Output {
        Output::from(self.command(program).args(arguments).output().unwrap())
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.run("sh", &["-ec", script]).exits(0).stdout.trim_end().to_owned()
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        self.run("git", arguments).exits(0).stdout.trim_end().to_owned()
    }

    /// Commits everything, past any hooks.
    pub fn commit(&self, message: &str) -> &Self {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--no-verify", "--allow-empty", "--message", message]);
        self
    }

    pub fn stdd(&self, arguments: &[&str]) -> Output {
        self.run("git", &[&["stdd"], arguments].concat())
    }

    /// Asserts the verdict on the default change, and the exit status that goes with it.
    #[track_caller]
    pub fn proves(&self, verdict: &str) -> Output {
        self.proves_with(&[], verdict)
    }

    #[track_caller]
    pub fn proves_with(&self, arguments: &[&str], verdict: &str) -> Output {
        let output = self.stdd(&[&["prove", "--json"], arguments].concat());
        assert_eq!(output.json()["verdict"], verdict, "{output}");
        output.exits(i32::from(!["proven", "nothing-to-prove"].contains(&verdict)))
    }

    /// The checkout and its whole git folder, byte for byte, apart from our own state.
    pub fn fingerprint(&self) -> BTreeMap<PathBuf, (Vec<u8>, u32)> {
        let entries = walkdir::WalkDir::new(&self.root)
            .into_iter()
            .filter_entry(|it| !it.path().ends_with(".git/stdd"));
        let files = entries.map(Result::unwrap).filter(|entry| !entry.file_type().is_dir());
        let state = |entry: &walkdir::DirEntry| {
            (
                std::fs::read(entry.path()).unwrap_or_default(),
                entry.path().symlink_metadata().unwrap().permissions().mode(),
            )
        };
        files.map(|entry| (entry.path().to_owned(), state(&entry))).collect()
    }

    pub fn sandboxes(&self) -> Vec<PathBuf> {
        let entries = walkdir::WalkDir::new(self.outside.join("home")).max_depth(9).into_iter().flatten();
        entries
            .filter(|entry| entry.path().parent().is_some_and(|it| it.ends_with("1/2/3")))
            .map(walkdir::DirEntry::into_path)
            .collect()
    }
}

pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl std::fmt::Display for Output {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "exit {:?}\n--- stdout\n{}--- stderr\n{}", self.code, self.stdout, self.stderr)
    }
}

impl Output {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stdout.contains(text) || self.stderr.contains(text), "expected {text:?} in:\n{self}");
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "unexpected {text:?} in:\n{self}"
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}\n{self}"))
    }

    /// Asserts exactly which tests prove the change, by the ends of their names.
    #[track_caller]
    pub fn by(self, endings: &[&str]) -> Self {
        let json = self.json();
        let tests: Vec<&str> =
            json["tests"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect();
        let all_there = endings.iter().all(|ending| tests.iter().any(|test| test.ends_with(ending)));
        assert!(all_there && tests.len() == endings.len(), "expected {endings:?}, got {tests:#?}\n{self}");
        self
    }
}

/// Waits for something that another process does.
#[track_caller]
pub fn eventually(what: &str, condition: impl Fn() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
