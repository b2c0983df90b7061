//! A command that starts a runner: whose tests it runs, how many of them, and whether it can run here.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::programs::{Call, looks_unsafe};
use super::scope::{LATER, Scope};
use super::task::{Goal, MAY_NEED_SERVICES, SPECIAL, among, mentions, operands, option};
use crate::lang::Language;
use crate::runner::contract::Runner;

pub(super) enum Finding {
    NoTest,
    /// It runs another suite's tests, or special ones.
    Unwanted,
    /// It needs something that is not here.
    Unusable,
    Test(TestStep),
}

pub(super) struct TestStep {
    pub(super) runner: &'static Runner,
    /// The files and folders whose tests it runs. With none, it runs all that the runner finds.
    pub(super) places: Vec<PathBuf>,
    /// It picks a few tests by name, marker, package or kind.
    pub(super) is_filtered: bool,
    /// It says nothing that the runner's default command does not.
    pub(super) is_default: bool,
    same_as: (Option<PathBuf>, Vec<String>, BTreeMap<String, String>),
}

impl PartialEq for TestStep {
    fn eq(&self, other: &Self) -> bool {
        self.same_as == other.same_as
    }
}

/// What a runner's arguments say.
#[derive(Default)]
struct Reading<'c> {
    paths: Vec<&'c str>,
    /// The markers, tags or features that it asks for.
    labels: Vec<&'c str>,
    is_filtered: bool,
    is_special: bool,
    /// A file that says which project is meant.
    anchor: Option<&'c str>,
    needs: Option<String>,
}

pub(super) fn find(goal: Goal<'_>, scope: &Scope, call: &Call, lacks_services: bool) -> Finding {
    let Some((runner, arguments)) = started(goal, scope, call) else { return Finding::NoTest };
    let reading = match runner.name() {
        "pytest" => pytest(arguments),
        "unittest" => unittest(call, arguments),
        _ if goal.language == Some(Language::RUST) => cargo(call, arguments),
        _ if goal.language == Some(Language::GO) => go(call, arguments),
        _ => Reading { paths: operands(arguments, ""), ..Reading::default() },
    };
    let Some(dir) = scope.dir.as_ref().filter(|dir| goal.tree.holds(dir)) else { return Finding::Unusable };
    let place = |path: &&str| {
        let fixed = path.split("::").next()?.split(['*', '[', '{']).next()?;
        let fixed =
            if fixed.len() < path.len() && !path.contains("::") { fixed.rsplit_once('/')?.0 } else { fixed };
        let module = fixed.replace('.', "/");
        let guesses = [fixed.trim_end_matches("...").to_owned(), format!("{module}.py"), module];
        guesses.iter().filter_map(|it| scope.path(it)).find(|it| goal.tree.holds(it))
    };
    let places = Vec::from_iter(reading.paths.iter().filter_map(place));
    let anchor = reading.anchor.and_then(|it| Some(scope.path(it)?.parent()?.to_owned()));
    // Django's `manage.py` may lie anywhere in its project, but a manifest always makes a package.
    let anchor = anchor
        .filter(|it| (goal.homes.contains(it) || goal.language == Some(Language::RUST)) && places.is_empty());
    let homes = if places.is_empty() { vec![anchor.unwrap_or(dir.clone())] } else { places.clone() };
    let is_anothers = |path: &PathBuf| {
        goal.homes.iter().any(|home| home != goal.dir && home.starts_with(goal.dir) && path.starts_with(home))
    };
    let is_special =
        |name: &&str| mentions(name, SPECIAL) || lacks_services && mentions(name, MAY_NEED_SERVICES);
    let inner = Vec::from_iter(homes.iter().filter_map(|path| path.strip_prefix(goal.dir).ok()?.to_str()));
    if inner.len() < homes.len()
        || homes.iter().all(is_anothers)
        || reading.is_special
        || inner.iter().all(is_special)
        || reading.labels.iter().any(|label| is_special(label) || mentions(label, "network online nightly"))
        || scope.variables.iter().any(|(name, value)| is_special_variable(name, value))
    {
        return Finding::Unwanted;
    }
    let is_gone = |path: &&str| path.contains('/') && !path.contains(LATER) && place(path).is_none();
    let is_go = goal.language == Some(Language::GO);
    if !call.is_resolved
        || reading.needs.is_some_and(|program| !goal.tree.is_installed(dir, &program))
        || reading.paths.iter().any(|path| is_gone(path) && (!is_go || path.starts_with('.')))
    {
        return Finding::Unusable;
    }
    const IDLE: &str = "-v -vv -q --verbose --quiet --workspace --all --no-fail-fast ./... -count=1";
    let is_direct = among(&call.program, "cargo go pytest") || call.arguments.iter().any(|it| it == "pytest");
    let asked = arguments.iter().filter(|it| !among(it, "-v --verbose --release")).cloned();
    let asked = asked.chain([runner.name().to_owned()]).collect();
    Finding::Test(TestStep {
        runner,
        is_default: is_direct
            && !call.text.starts_with("uv ")
            && arguments.iter().all(|it| among(it, IDLE))
            && (!is_go || places == [goal.dir]),
        is_filtered: reading.is_filtered,
        places: if homes == [goal.dir] { Vec::new() } else { homes },
        same_as: (scope.dir.clone(), asked, scope.variables.clone()),
    })
}

fn is_special_variable(name: &str, value: &str) -> bool {
    match name {
        _ if value.contains(LATER) => false,
        "GOOS" => value != std::env::consts::OS.replace("macos", "darwin"),
        "GOARCH" => value != std::env::consts::ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64"),
        "RUSTFLAGS" => value.contains("-Z"),
        "RUSTUP_TOOLCHAIN" | "CARGO_BUILD_TARGET" => value != "stable",
        _ => {
            let is_on = among(&value.to_lowercase(), "1 true yes on");
            is_on && (name == "TF_ACC" || mentions(name, SPECIAL) && !mentions(name, "skip no disable"))
        }
    }
}

/// Finds the runner that a command starts, and the arguments after those that start it.
fn started<'c>(goal: Goal<'_>, scope: &Scope, call: &'c Call) -> Option<(&'static Runner, &'c [String])> {
    let language = goal.language?;
    let mut runners = goal.runners.all.iter().copied().filter(|runner| runner.language() == Some(language));
    let after =
        |word: &str| call.arguments.iter().position(|it| it == word).map(|at| &call.arguments[at + 1..]);
    if language != Language::PYTHON {
        let line = format!("{} {}", call.program, call.arguments.join(" "));
        let runner = runners.find(|runner| runner.call.find(&line).is_some_and(|it| it.start() <= 1))?;
        let is_direct = call.arguments.first().is_some_and(|it| it == "test");
        return Some((runner, if is_direct { &call.arguments[1..] } else { &call.arguments }));
    }
    let first = operands(&call.arguments, "-W -X").first().copied().unwrap_or_default();
    let (name, arguments) = match first {
        _ if call.program == "pytest" => ("pytest", &call.arguments[..]),
        "test" if call.program == "django-admin" => ("unittest", after("test")?),
        _ if !call.is_python() => return None,
        "pytest" | "unittest" => (first, after(first)?),
        _ if first == "django" || first.ends_with("manage.py") => ("unittest", after("test")?),
        _ => {
            let file = Path::new(first).file_name()?.to_str().filter(|name| name.contains("test"))?;
            let code = goal.tree.text(&scope.path(first)?).filter(|code| !looks_unsafe(code))?;
            const STARTS: &str = "unittest.main( TextTestRunner DiscoverRunner get_runner( execute_from_command_line call_command(";
            let name = match code.contains("pytest.main(") {
                true => "pytest",
                false => STARTS.split(' ').any(|it| code.contains(it)).then_some("unittest")?,
            };
            // A file of tests that runs itself is its own argument.
            let skipped = after(first)?.len() + usize::from(file.starts_with("test_"));
            (name, &call.arguments[call.arguments.len() - skipped..])
        }
    };
    Some((runners.find(|runner| runner.name() == name)?, arguments))
}

fn has(arguments: &[String], list: &str) -> bool {
    arguments.iter().any(|it| among(it.split('=').next().unwrap_or(it), list))
}

fn pytest(arguments: &[String]) -> Reading<'_> {
    const WITH_VALUES: &str = "-k -m -c -p -n -o -W -r --cov --cov-report --cov-config --ignore --ignore-glob --deselect \
        --rootdir --confcutdir --junitxml --junit-xml --basetemp --ds --html --log-file --doctest-glob --config-file";
    let picks =
        ["-m", "-k"].map(|name| option(arguments, name).filter(|it| !it.trim_start().starts_with("not ")));
    let wanted = picks.into_iter().flatten().filter_map(|it| it.split(" not ").next());
    // The tests that are marked `unit` are a project's everyday ones.
    let is_everyday = picks[0].is_some_and(|it| it.split(' ').next() == Some("unit")) && picks[1].is_none();
    Reading {
        paths: if has(arguments, "--pyargs") { Vec::new() } else { operands(arguments, WITH_VALUES) },
        labels: wanted.chain(arguments.iter().filter_map(|it| it.strip_prefix("--run"))).collect(),
        is_filtered: picks.iter().any(Option::is_some) && !is_everyday
            || has(arguments, "--splits --shard-id --test-group"),
        is_special: has(
            arguments,
            "--co --collect-only --version --help --pdb --looponfail -f --snapshot-update --benchmark-only --codspeed --live --e2e",
        ),
        ..Reading::default()
    }
}

fn unittest<'c>(call: &'c Call, arguments: &'c [String]) -> Reading<'c> {
    const WITH_VALUES: &str = "-p --pattern -t --top-level-directory -k -v --verbosity --settings --pythonpath --tag \
        --exclude-tag --parallel --testrunner";
    let mut paths = operands(arguments, WITH_VALUES);
    paths.retain(|it| *it != "discover");
    Reading {
        paths,
        labels: Vec::from_iter(option(arguments, "--tag")),
        is_filtered: has(arguments, "-k --tag"),
        anchor: call.arguments.iter().map(String::as_str).find(|it| it.ends_with(".py")),
        ..Reading::default()
    }
}

fn cargo<'c>(call: &Call, arguments: &'c [String]) -> Reading<'c> {
    const WITH_VALUES: &str = "--features -F --exclude --manifest-path --profile -P --cargo-profile --color -j --jobs \
        --target-dir --config --skip --test-threads --retries --message-format --format";
    let mut names = operands(arguments, WITH_VALUES);
    names.retain(|it| !among(it, "nextest run r test t") && !it.contains(LATER));
    let is_partial = has(arguments, "-p --package --lib --bins --doc --test --examples --partition -E")
        && !has(arguments, "--tests --all-targets")
        || has(arguments, "--no-default-features") && !has(arguments, "--features -F --all-features");
    let verb = operands(&call.arguments, "").first().copied().unwrap_or("test");
    Reading {
        labels: ["--features -F", "--test"].iter().filter_map(|names| option(arguments, names)).collect(),
        is_filtered: is_partial || !names.is_empty(),
        // Naming a toolchain that is not here would download it.
        is_special: has(arguments, "--target --no-run --ignored --benches -Z --list")
            || verb.starts_with('+'),
        anchor: option(arguments, "--manifest-path"),
        needs: (!among(verb, "test t")).then(|| format!("cargo-{verb}")),
        ..Reading::default()
    }
}

fn go<'c>(call: &Call, arguments: &'c [String]) -> Reading<'c> {
    const WITH_VALUES: &str = "-run -skip -tags -timeout -count -p -parallel -cpu -coverprofile -coverpkg -covermode \
        -ldflags -gcflags -mod -vet -shuffle -exec -o --format --junitfile --jsonfile";
    let own = &arguments[..arguments.iter().position(|it| it == "-args").unwrap_or(arguments.len())];
    let paths = operands(own, WITH_VALUES);
    let name = option(own, "-run --run");
    Reading {
        labels: name.into_iter().chain(option(own, "-tags --tags")).collect(),
        // With no package named, only the one in this folder is tested.
        is_filtered: name.is_some() || call.program == "go" && paths.iter().all(|it| *it == "."),
        is_special: has(arguments, "-c -fuzz -list -update -msan -asan")
            || has(own, "-bench") && name.is_some(),
        needs: (call.program != "go").then(|| call.program.clone()),
        paths,
        ..Reading::default()
    }
}
