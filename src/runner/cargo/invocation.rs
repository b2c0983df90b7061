//! The arguments of a call of Cargo: which subcommand it is, and which packages, targets and tests it asks for.

use std::path::{Path, PathBuf};

use super::targets::{Target, TargetKind};
use crate::lang::among;
use crate::runner::compiled::Purpose;
use crate::runner::contract::Run;
use crate::runner::shell::join;

/// The options of Cargo, libtest and nextest that we must tell from their values.
const WITH_VALUE: &str = "-p --package --exclude --bin --example --test --bench -F --features -j --jobs --profile \
    --target --target-dir --manifest-path --lockfile-path --config -Z -C --color --message-format \
    --skip --test-threads --format --logfile --shuffle-seed \
    -E --filterset --filter-expr -P --config-file --cargo-profile --build-jobs --max-fail --retries --no-tests --partition";
/// They would hide the tests' names, or stop the run early.
const DROPPED: &str = "-q --quiet -v --verbose --color --nocapture --no-capture --no-fail-fast --nff --fail-fast --ff --max-fail";
/// With these a call runs no tests, or tests that it does not build, or reports in a form that its caller needs.
const NOT_FOR_US: &str = "--no-run --list -h --help -C --message-format --archive-file --binaries-metadata";
pub(super) const PACKAGES: &str = "-p --package --workspace --all --exclude";
const TARGETS: &str =
    "--lib --bin --bins --example --examples --test --tests --bench --benches --all-targets --doc";
/// Each round may replace an alias by another.
const MOST_ALIASES: usize = 8;

/// Options with their values, and other words, in order.
#[derive(Clone, Default)]
pub(super) struct Options(Vec<(String, Option<String>)>);

impl Options {
    pub(super) fn parse(words: &[String]) -> Self {
        let (mut all, mut words) = (Self::default(), words.iter());
        while let Some(word) = words.next() {
            let letters = word.strip_prefix('-').filter(|rest| !rest.starts_with('-')).unwrap_or_default();
            let attached = word.split_once('=').filter(|_| letters.is_empty()).or(word.split_at_checked(2));
            if among(word, WITH_VALUE) {
                all.0.push((word.clone(), words.next().cloned()));
            } else if let Some((name, value)) = attached.filter(|(name, _)| among(name, WITH_VALUE)) {
                all.add(name, value.strip_prefix('=').unwrap_or(value));
            } else if letters.len() > 1 && letters.chars().all(|letter| "qrv".contains(letter)) {
                all.0.extend(letters.chars().map(|letter| (format!("-{letter}"), None)));
            } else {
                all.0.push(word.split_once('=').filter(|(name, _)| among(name, NOT_FOR_US)).map_or_else(
                    || (word.clone(), None),
                    |(name, value)| (name.to_owned(), Some(value.to_owned())),
                ));
            }
        }
        all
    }

    pub(super) fn add(&mut self, name: &str, value: impl Into<String>) {
        self.0.push((name.to_owned(), Some(value.into())));
    }

    /// Those with one of these names, which spaces divide.
    pub(super) fn only(&self, names: &str) -> Self {
        Self(self.0.iter().filter(|(name, _)| among(name, names)).cloned().collect())
    }

    pub(super) fn without(&self, names: &str) -> Self {
        Self(self.0.iter().filter(|(name, _)| !among(name, names)).cloned().collect())
    }

    pub(super) fn has(&self, names: &str) -> bool {
        self.0.iter().any(|(name, _)| among(name, names))
    }

    pub(super) fn values(&self, names: &str) -> Vec<&str> {
        self.0
            .iter()
            .filter(|(name, _)| among(name, names))
            .filter_map(|(_, value)| value.as_deref())
            .collect()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Leaves out the words that are neither options nor values, such as filters on names.
    pub(super) fn without_operands(&self) -> Self {
        Self(self.0.iter().filter(|(name, _)| name.starts_with('-')).cloned().collect())
    }

    pub(super) fn operands(&self) -> Self {
        Self(self.0.iter().filter(|(name, _)| !name.starts_with('-')).cloned().collect())
    }

    pub(super) fn words(&self) -> impl Iterator<Item = &String> {
        self.0.iter().flat_map(|(name, value)| std::iter::once(name).chain(value))
    }

    /// Whether libtest, given these, runs the test of this name.
    pub(super) fn picks(&self, name: &str) -> bool {
        let fits = |filter: &str| if self.has("--exact") { name == filter } else { name.contains(filter) };
        let mut filters =
            self.0.iter().map(|(word, _)| word).filter(|word| !word.starts_with('-')).peekable();
        (filters.peek().is_none() || filters.any(|it| fits(it)))
            && !self.values("--skip").into_iter().any(fits)
    }

    fn has_operands(&self) -> bool {
        !self.operands().is_empty()
    }

    /// Splits them around the first operand, such as a subcommand. A `+toolchain` is none.
    fn split_at_operand(mut self) -> Option<(Self, String, Self)> {
        let at = self.0.iter().position(|(name, _)| !name.starts_with(['-', '+']))?;
        let after = Self(self.0.split_off(at + 1));
        let (operand, _) = self.0.pop()?;
        Some((self, operand, after))
    }
}

/// Writes them as shell text.
impl std::fmt::Display for Options {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&join(self.words()))
    }
}

pub(super) enum Subcommand {
    Test(Box<Invocation>),
    Linter,
    /// It starts the project's own tasks, which may call Cargo again.
    Tasks,
    Other,
}

/// A call of `cargo test` or `cargo nextest run`.
#[derive(Clone)]
pub(super) struct Invocation {
    /// Shell text up to the subcommand.
    pub(super) cargo: String,
    pub(super) is_nextest: bool,
    /// The options that choose targets.
    pub(super) targets: Options,
    /// All else before `--`.
    pub(super) options: Options,
    /// What follows `--`.
    pub(super) harness: Options,
    /// The options that put the launcher in front of the test programs, and why it is there.
    pub(super) launching: Options,
    pub(super) purpose: Option<Purpose>,
}

impl Subcommand {
    pub(super) fn of(run: &Run<'_>, start: &str, words: &[String]) -> Self {
        Self::parse(start, words, &|name| alias(run, name)).unwrap_or(Self::Other)
    }

    fn parse(start: &str, words: &[String], alias: &dyn Fn(&str) -> Option<Vec<String>>) -> Option<Self> {
        let mut words = words.to_vec();
        for _ in 0..MOST_ALIASES {
            let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
            let (global, name, mut options) = Options::parse(&words[..end]).split_at_operand()?;
            let harness = Options::parse(words.get(end + 1..).unwrap_or_default());
            let is_built_in = among(&name, "test run build check");
            if let Some(meaning) = Some(&name).filter(|_| !is_built_in).and_then(|name| alias(name)) {
                let at = words.iter().position(|word| *word == name)?;
                words.splice(at..=at, meaning);
                continue;
            }
            match name.as_str() {
                "test" | "t" => {}
                "nextest" => {
                    let (before, _, after) = options.split_at_operand().filter(|it| among(&it.1, "run r"))?;
                    options = Options([before.0, after.0].concat());
                }
                "clippy" => return Some(Self::Linter),
                "fmt" if options.has("--check") || harness.has("--check") => return Some(Self::Linter),
                "run" | "r" | "make" => return Some(Self::Tasks),
                _ => return None,
            }
            let is_plain = harness.values("--format").iter().all(|format| among(format, "pretty terse"));
            let is_ours = is_plain && ![&global, &options, &harness].iter().any(|it| it.has(NOT_FOR_US));
            return is_ours.then(|| {
                Self::Test(Box::new(Invocation {
                    cargo: format!("{start} {} ", global.without(DROPPED)),
                    is_nextest: name == "nextest",
                    targets: options.only(TARGETS),
                    options: options.without(TARGETS).without(DROPPED),
                    harness: harness.without(DROPPED).without("--format"),
                    launching: Options::default(),
                    purpose: None,
                }))
            });
        }
        None
    }
}

/// What an alias stands for, by Cargo's variables and settings.
fn alias(run: &Run<'_>, name: &str) -> Option<Vec<String>> {
    if let Some(text) = run.environment.get(&format!("CARGO_ALIAS_{}", name.to_uppercase().replace('-', "_")))
    {
        return Some(words(&text.to_string_lossy()));
    }
    settings_files(run).into_iter().find_map(|file| alias_in(&run.read(file), name))
}

/// The files that may hold Cargo's settings, the weightiest first.
pub(super) fn settings_files(run: &Run<'_>) -> Vec<PathBuf> {
    let home =
        run.environment.get("CARGO_HOME").map(PathBuf::from).or(dirs::home_dir().map(|it| it.join(".cargo")));
    run.dir().ancestors().map(|dir| dir.join(".cargo")).chain(home).flat_map(|it| settings_in(&it)).collect()
}

pub(super) fn settings_in(folder: &Path) -> [PathBuf; 2] {
    ["config", "config.toml"].map(|name| folder.join(name))
}

/// What an alias stands for, by the text of one file of settings.
pub(super) fn alias_in(settings: &str, name: &str) -> Option<Vec<String>> {
    match settings.parse::<toml::Table>().ok()?.get("alias")?.get(name)? {
        toml::Value::String(text) => Some(words(text)),
        list => list.clone().try_into().ok(),
    }
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

fn fits(pattern: &str, name: &str) -> bool {
    glob::Pattern::new(pattern).is_ok_and(|pattern| pattern.matches(name))
}

impl Invocation {
    /// The targets of the packages that it tests. `None` if we cannot tell which tests it picks from them.
    pub(super) fn in_reach<'t>(&self, all: &'t [Target]) -> Option<Vec<&'t Target>> {
        let names = |spec: &str, target: &Target| {
            spec == target.package
                || fits(spec.split(['@', ':']).next().unwrap_or(spec), &target.package_name)
        };
        let (named, excluded) = (self.options.values("-p --package"), self.options.values("--exclude"));
        let is_tested = |target: &&Target| match self.options.has("--workspace --all") {
            true => !excluded.iter().any(|spec| names(spec, target)),
            false if named.is_empty() => target.is_default,
            false => named.iter().any(|spec| names(spec, target)),
        };
        let is_known = named.iter().chain(&excluded).all(|spec| all.iter().any(|target| names(spec, target)));
        // Which tests are in a partition depends on all the others.
        let is_known = is_known && !self.options.has("--partition");
        Some(Vec::from_iter(all.iter().filter(is_tested))).filter(|targets| is_known && !targets.is_empty())
    }

    /// Whether it runs the tests of a target within its reach. `None` if Cargo does not tell us enough to say.
    pub(super) fn runs(&self, target: &Target) -> Option<bool> {
        let flags = &self.targets;
        let (one, every) = match target.kind {
            TargetKind::Lib => ("--lib", "--lib"),
            TargetKind::Bin => ("--bin", "--bins"),
            TargetKind::Test => ("--test", ""),
            TargetKind::Example => ("--example", "--examples"),
            TargetKind::Bench => ("--bench", ""),
        };
        let is_asked_for = target.has_tests && (flags.is_empty() || flags.has("--tests --all-targets"))
            || flags.has(every)
            || flags.values(one).iter().any(|pattern| fits(pattern, &target.name));
        let may_be_asked_for = flags.has("--benches --all-targets");
        Some(is_asked_for).filter(|_| if is_asked_for { !target.needs_features } else { !may_be_asked_for })
    }

    /// A filter before `--` leaves the doctests out, as a choice of targets does.
    pub(super) fn runs_doctests(&self) -> bool {
        !self.is_nextest
            && (self.targets.has("--doc") || self.targets.is_empty() && !self.options.has_operands())
    }

    /// Whether filters of ours can only narrow it. Libtest would add them to the project's own.
    pub(super) fn takes_filters(&self) -> bool {
        self.is_nextest
            || !(self.options.has_operands() || self.harness.has_operands() || self.harness.has("--exact"))
    }

    /// The options with which `cargo test` builds the same programs.
    pub(super) fn build_options(&self) -> Options {
        if !self.is_nextest {
            return self.options.without_operands();
        }
        let mut options = self.options.only(&format!(
            "{PACKAGES} -F --features --all-features --no-default-features -r --release --target --target-dir \
             --manifest-path --frozen --locked --offline --ignore-rust-version --config -Z"
        ));
        for (theirs, ours) in [("--cargo-profile", "--profile"), ("--build-jobs", "--jobs")] {
            self.options.values(theirs).into_iter().for_each(|value| options.add(ours, value));
        }
        options
    }
}

#[cfg(test)]
impl Invocation {
    /// Reads the arguments of a call that runs tests. `ci` is an alias.
    pub(super) fn of(arguments: &str) -> Option<Self> {
        let alias = |name: &str| shlex::split("test --workspace -- --skip live").filter(|_| name == "ci");
        match Subcommand::parse("cargo", &shlex::split(arguments)?, &alias)? {
            Subcommand::Test(invocation) => Some(*invocation),
            _ => None,
        }
    }
}
