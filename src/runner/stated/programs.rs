//! What programs do: which only wrap another, which are safe to keep, and which must never run unasked.

use std::path::Path;

use super::arguments::{Word, for_cargo_test};
use super::kept::Role;
use super::scope::{LATER, Scope};
use super::task::{Goal, UNRESOLVED, among, mentions, operands, option, word, words};
use crate::lang::Language;

/// A command, without the programs that only wrap it.
#[derive(Default)]
pub(super) struct Call {
    pub(super) program: String,
    pub(super) arguments: Vec<String>,
    /// Shell text for the program and its arguments.
    pub(super) text: String,
    /// What the wrappers would have set.
    pub(super) assignments: Vec<String>,
    pub(super) dir: Option<String>,
    pub(super) env_file: Option<String>,
    /// Shell text for a wrapper that has to stay, since it brings the runner.
    launcher: String,
    /// It is not what the project wrote, even apart from wrappers.
    pub(super) is_rewritten: bool,
    /// Every word is either known, or safe for the shell to work out.
    pub(super) is_resolved: bool,
}

/// The options of wrappers that take a value.
const WITH_VALUES: &str = "--python -p --with --with-requirements --with-editable --extra --group --only-group \
    --no-group --package --project --directory -C --env-file --resolution --index --source --rcfile --include \
    --omit --data-file --concurrency --context -u -s -k -W -X";

impl Call {
    pub(super) fn new(goal: Goal<'_>, scope: &Scope, written: &[Word<'_>]) -> Self {
        let all = Vec::from_iter(written.iter().flat_map(|(_, words)| words).cloned());
        let mut call = Self::default();
        let start = if goal.language.is_some() { call.unwrap(goal, scope, &all) } else { call.take(&all, 0) };
        let mut texts = [std::slice::from_ref(&call.program), &call.arguments].concat();
        texts.iter_mut().for_each(|text| *text = word(text));
        call.arguments.extend_from_slice(&all[start..]);
        let mut seen = 0;
        for (text, words) in written {
            match start.checked_sub(seen).filter(|skipped| *skipped > 0) {
                Some(skipped) => texts.extend(words.iter().skip(skipped).map(|it| word(it))),
                None => texts.push((*text).to_owned()),
            }
            seen += words.len();
        }
        if goal.language.is_none() {
            texts = written.iter().map(|(text, _)| (*text).to_owned()).collect();
        }
        if goal.language == Some(Language::RUST) && call.needs_cargo_test(goal) {
            (call.arguments, call.is_rewritten) = (for_cargo_test(&call.arguments), true);
            texts = vec![format!("cargo {}", words(&call.arguments).replace(LATER, UNRESOLVED))];
        }
        call.text = format!("{}{}", call.launcher, texts.join(" "));
        // What is unresolved in a task's own text stays there, where the task's caller sees it.
        let is_lost =
            call.arguments.iter().any(|it| it.contains(UNRESOLVED)) && !call.text.contains(UNRESOLVED);
        call.is_resolved = !is_lost && !call.program.contains(LATER);
        call
    }

    /// Whether it runs Cargo's tests through a tool that only reports on them, or through a nextest that is not here.
    fn needs_cargo_test(&self, goal: Goal<'_>) -> bool {
        let has = |list: &str| self.arguments.iter().any(|it| among(it, list));
        self.program == "cargo"
            && match self.verbs() {
                ["nextest", "run" | "r"] => !goal.tree.is_installed(goal.dir, "cargo-nextest"),
                ["insta", "test"] => true,
                ["llvm-cov" | "tarpaulin", _] => !has("report clean show-env run --version"),
                _ => false,
            }
    }

    /// Takes what the options of `uv run` add to the environment. With `--no-sync`, uv changes no package of it.
    fn read_uv_options(&mut self, goal: Goal<'_>, options: &[String]) {
        self.env_file = option(options, "--env-file").map(str::to_owned);
        let added = Vec::from_iter((0..options.len()).filter_map(|at| {
            let name = options[at].split('=').next().filter(|it| among(it, "--with --with-requirements"))?;
            Some(format!("{name}={}", option(&options[at..], name)?))
        }));
        let is_installed = |program| goal.tree.is_installed(goal.dir, program);
        if !added.is_empty() && !is_installed("pytest") && is_installed("uv") {
            self.launcher =
                format!("uv run --no-sync --offline {} ", words(added).replace(LATER, UNRESOLVED));
            self.is_rewritten = true;
        }
    }

    /// Makes the word at `at` the program, and says where its arguments start.
    fn take(&mut self, all: &[String], at: usize) -> usize {
        self.program = all.get(at).cloned().unwrap_or_default();
        all.len().min(at + 1)
    }

    /// Passes the wrappers. Those that choose an environment would also sync it, and ours is on the path already.
    fn unwrap(&mut self, goal: Goal<'_>, scope: &Scope, all: &[String]) -> usize {
        let python = if goal.tree.is_installed(goal.dir, "python3") { "python3" } else { "python" };
        let mut start = self.take(all, 0);
        loop {
            let is_own = scope.path(&self.program).is_some_and(|path| goal.tree.has(&path));
            if let Some((_, name)) =
                self.program.rsplit_once("bin/").filter(|_| !is_own && !scope.is_built(&self.program))
            {
                self.program = name.to_owned();
            }
            let past_options = |from: usize| {
                let is_option =
                    |at: &usize| all[*at].starts_with('-') || *at > from && among(&all[at - 1], WITH_VALUES);
                (from..all.len()).find(|at| !is_option(at) || all[*at] == "-m").unwrap_or(all.len())
            };
            let first = past_options(start);
            let next = |offset: usize| all.get(first + offset).map_or("", String::as_str);
            let is_python = among(
                self.program.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.'),
                "python pypy py",
            );
            let inner = match self.program.as_str() {
                "env" | "cross-env" => {
                    let count = all[first..].iter().take_while(|it| it.contains('=')).count();
                    self.assignments.extend(all[first..first + count].iter().filter_map(|it| {
                        it.split_once('=')
                            .map(|(name, value)| format!("{name}={}", word(value).replace('\0', UNRESOLVED)))
                    }));
                    first + count
                }
                "exec" | "time" | "nice" | "npx" | "bunx" | "uvx" | "xvfb-run" => first,
                "timeout" => first + 1,
                "pnpm" if next(0) == "exec" => first + 1,
                "pdm" | "hatch"
                    if super::sources::pyproject::is_task(goal.tree, scope, &self.program, next(1)) =>
                {
                    return start;
                }
                "uv" | "poetry" | "pdm" | "hatch" | "pipenv" | "rye" | "pipx" | "coverage"
                    if next(0) == "run" =>
                {
                    let inner = past_options(first + 1);
                    self.dir =
                        option(&all[start..inner], "--directory -C").map(str::to_owned).or(self.dir.take());
                    match self.program.as_str() {
                        "uv" => self.read_uv_options(goal, &all[start..inner]),
                        "pipenv" if scope.path(".env").is_some_and(|it| goal.tree.has(&it)) => {
                            self.env_file = Some(".env".to_owned());
                        }
                        _ => {}
                    }
                    if all.get(inner).is_some_and(|it| it == "-m") || self.program == "coverage" {
                        (self.program, start) = (python.to_owned(), inner);
                        continue;
                    }
                    inner
                }
                _ if is_python
                    && next(0) == "-m"
                    && among(next(1), "coverage tox nox uv poetry pdm hatch pip") =>
                {
                    first + 1
                }
                // It only formats what `go test` prints.
                "gotestsum"
                    if all.contains(&"--".to_owned())
                        && option(all, "--packages --raw-command").is_none() =>
                {
                    (self.program, self.arguments) = ("go".to_owned(), vec!["test".to_owned()]);
                    return all.iter().take_while(|it| *it != "--").count() + 1;
                }
                _ if is_python && next(0) == "coverage" && all[first - 1] == "-Im" => first,
                "go" if all.get(start).is_some_and(|it| it == "-C") && all.len() > start + 2 => {
                    self.dir = Some(all[start + 1].clone());
                    return start + 2;
                }
                "py.test" => {
                    "pytest".clone_into(&mut self.program);
                    return start;
                }
                name if is_python || name.ends_with(".py") && is_own => {
                    self.program = python.to_owned();
                    return start - usize::from(!is_python);
                }
                "cargo" if all.get(start).is_some_and(|it| it == "+stable") => return start + 1,
                _ => return start,
            };
            start = self.take(all, inner);
        }
    }

    pub(super) fn is_python(&self) -> bool {
        among(&self.program, "python python3")
    }

    /// The first arguments that are no options, such as `mod` and `tidy`.
    pub(super) fn verbs(&self) -> [&str; 2] {
        let found = operands(&self.arguments, "-W -X -C");
        [0, 1].map(|at| found.get(at).copied().unwrap_or_default())
    }
}

const CONTAINERS: &str =
    "docker docker-compose podman podman-compose nerdctl kind minikube vagrant systemctl service";

pub(super) fn starts_services(call: &Call) -> bool {
    among(&call.program, CONTAINERS) || call.program == "sudo" && among(call.verbs()[0], CONTAINERS)
}

/// Whether a command is known to install, publish, deploy, start containers or reach the network.
pub(super) fn is_unsafe(call: &Call) -> bool {
    const ALWAYS: &str = "sudo apt apt-get brew dnf yum apk pacman pip pip3 pipx conda mamba rustup twine kubectl helm \
        terraform ansible-playbook aws gcloud az gh ssh scp codecov coveralls tox nox";
    const MANAGERS: &str =
        "npm pnpm yarn bun uv poetry pdm pipenv cargo go gem bundle composer mix luarocks cpanm opam";
    const CHANGES: &str = "install ci add sync update upgrade publish push get deps.get download fetch";
    let name = call.program.rsplit('/').next().unwrap_or_default();
    let [verb, second] = call.verbs();
    let script = if among(name, "sh bash") {
        verb
    } else if call.program.contains('/') {
        name
    } else {
        ""
    };
    among(name, ALWAYS)
        || among(name, CONTAINERS)
        || among(name, MANAGERS) && (among(verb, CHANGES) || verb == "mod" && among(second, CHANGES))
        || name.starts_with("python")
            && (verb == "pip" || verb == "setup.py" && among(second, "install develop upload"))
        || name == "git" && among(verb, "push pull fetch clone submodule")
        || among(name, "curl wget") && !["localhost", "127.0.0.1"].iter().any(|it| call.text.contains(it))
        || mentions(script, "install deploy publish release bootstrap download docker")
            && !script.contains("test")
}

/// The same, for text that we cannot follow.
pub(super) fn looks_unsafe(text: &str) -> bool {
    mentions(text, "sudo install publish deploy docker podman twine")
}

/// Whether a command runs the suite's tests in a way that we cannot follow.
pub(super) fn is_other_runner(goal: Goal<'_>, call: &Call) -> bool {
    let is_for = |language| goal.language == Some(language);
    is_for(Language::GO) && among(&call.program, "ginkgo richgo")
        || is_for(Language::PYTHON) && among(&call.program, "nosetests nose2 green trial stestr")
}

pub(super) fn is_linter(call: &Call) -> bool {
    const LINTERS: &str = "ruff flake8 pylint mypy pyright black isort eslint prettier shellcheck shfmt golangci-lint \
        staticcheck gofmt clang-format clang-tidy cppcheck rubocop luacheck codespell pre-commit yamllint markdownlint";
    among(&call.program, LINTERS)
        || among(&call.program, "go cargo") && among(call.verbs()[0], "vet fmt clippy")
}

/// The role of a command that is known to stay inside the tree. Any other has none.
pub(super) fn role(goal: Goal<'_>, scope: &Scope, call: &Call) -> Option<Role> {
    const READERS: &str = "echo printf true : test [ pwd dirname basename realpath readlink cat ls head tail grep egrep \
        cut tr sort uniq wc paste uname date nproc getconf which type seq expr id jq";
    const GENERATORS: &str = "protoc sqlc templ mockgen mockery moq stringer wire oapi-codegen controller-gen swag \
        goyacc cython cythonize msgfmt pybabel cc gcc clang c++ g++ ar bison flex swig";
    let has = |list: &str| call.arguments.iter().any(|it| among(it, list));
    let [verb, second] = call.verbs();
    let (name, tree) = (call.program.as_str(), goal.tree);
    let only_reads = match name {
        _ if goal.language.is_none() => return among(name, "echo printf true :").then_some(Role::Neutral),
        "command" => has("-v -V"),
        "find" => !has("-exec -execdir -ok -delete -fprint"),
        "sed" => !call.arguments.iter().any(|it| it.starts_with("-i") || it.starts_with("--in")),
        "awk" => !call.text.contains("system"),
        "xargs" => verb.is_empty() || among(verb, READERS),
        "git" => among(verb, "rev-parse describe log ls-files show rev-list symbolic-ref"),
        "go" => among(verb, "list version") || verb == "env" && !has("-w -u"),
        _ => among(name, READERS),
    };
    if only_reads {
        return Some(Role::Neutral);
    }
    let dir = scope.dir.as_deref()?;
    let prepares = match name {
        "mkdir" | "touch" | "cp" | "ln" | "chmod" | "tee" | "tar" | "unzip" | "gunzip" => true,
        // CI does this to test an installed copy, or other versions of the packages.
        "mv" | "sed" => !scope.is_ci,
        "go" if verb == "generate" => true,
        "go" if verb == "run" => is_own_generator(goal, scope, second),
        // The tests may start the program. A build that only checks is the test step's own first part.
        "go" => {
            verb == "build"
                && has("-o")
                && !scope.variables.contains_key("GOOS")
                && is_in_suite(goal, scope, dir)
        }
        "cargo" => {
            let is_wanted =
                !scope.is_ci || scope.wants_other_tests || has("--example --examples --bin --bins");
            verb == "build" && is_wanted && !has("--target") && is_in_suite(goal, scope, dir)
        }
        "django-admin" => verb == "compilemessages",
        _ if call.is_python() && among(second, "compilemessages collectstatic") => true,
        _ if call.is_python() && verb == "setup.py" => second == "build_ext",
        _ if call.is_python() && has("-m") => {
            among(verb, "grpc_tools.protoc")
                || is_own_generator(goal, scope, &format!("{}.py", verb.replace('.', "/")))
        }
        _ if call.is_python() && has("-c") => !scope.is_ci && stays_in_tree(verb),
        _ if call.is_python() || name == "node" => is_own_generator(goal, scope, verb),
        _ => among(name, GENERATORS),
    };
    let values = match option(&call.arguments, "-o").filter(|_| name == "go") {
        Some(output) => vec![output],
        None => call.arguments.iter().map(|it| it.rsplit('=').next().unwrap_or(it)).collect(),
    };
    let is_inside =
        values.into_iter().all(|it| name == "sed" && it.starts_with('s') || scope.path(it).is_some());
    (prepares && is_inside && tree.is_installed(dir, name)).then_some(Role::Preparation)
}

fn is_in_suite(goal: Goal<'_>, scope: &Scope, dir: &Path) -> bool {
    dir.starts_with(goal.dir) || scope.wants_other_tests || goal.language == Some(Language::PYTHON)
}

/// Whether source code shows no sign of reaching the network, a database, other programs or the user's files.
fn stays_in_tree(code: &str) -> bool {
    const SIGNS: &str = "urllib urllib3 requests httpx aiohttp socket fetch boto3 subprocess system popen \
        exec child pip docker home expanduser userhomedir homedir sqlalchemy psycopg psycopg2 django db database";
    let code = code.lines().filter(|line| !line.trim_start().starts_with(['#', '/', '*']));
    !code.into_iter().any(|line| {
        mentions(line, SIGNS) || mentions(&line.replace("http://", "").replace("https://", ""), "http https")
    })
}

/// Whether a file or folder of the project holds a program that only makes files.
fn is_own_generator(goal: Goal<'_>, scope: &Scope, name: &str) -> bool {
    const OTHER_WORK: &str = "lint check checks verify validate format fmt style test tests coverage report release \
        publish deploy upload install download update bump migrate seed reset clean bench benchmark serve server docs";
    let Some(path) = scope.path(name).filter(|path| !path.as_os_str().is_empty()) else { return false };
    let files = Vec::from_iter(goal.tree.below(&path).take(20).filter_map(|file| goal.tree.text(file)));
    let is_named_so = name.contains("gen") || mentions(name, "build make compile prepare");
    (is_named_so || !scope.is_ci && !mentions(name, OTHER_WORK))
        && !files.is_empty()
        && files.iter().all(|text| stays_in_tree(text))
}
