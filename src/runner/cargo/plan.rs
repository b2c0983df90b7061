//! From the user's `cargo test` call and a selection to the calls that we make.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::targets::{Build, Target, TargetKind};
use crate::runner::contract::{CargoScope, Run};
use crate::runner::shell::{Direct, join};
use crate::test_id::{ANY_TEXT, SourceTest, TestId};

/// The user's `cargo test` call, without what would hide names or stop it early.
pub(super) struct Call {
    /// Up to the subcommand.
    pub(super) cargo: String,
    pub(super) options: Vec<String>,
    /// What follows `--`.
    pub(super) harness: Vec<String>,
}

impl Call {
    pub(super) fn new(mut direct: Direct) -> Self {
        let hides = ["-q", "--quiet", "-v", "--verbose", "--nocapture", "--no-capture", "--no-fail-fast"];
        direct.arguments.retain(|word| !hides.contains(&word.as_str()));
        let mut halves = direct.arguments.splitn(2, |word| word == "--").map(<[String]>::to_vec);
        Self {
            cargo: direct.start.trim_end_matches("test").to_owned(),
            options: halves.next().unwrap_or_default(),
            harness: halves.next().unwrap_or_default(),
        }
    }

    /// Whether the options leave the choice of packages, targets and tests to us.
    pub(super) fn is_open(&self) -> bool {
        static NEUTRAL: LazyLock<Regex> = crate::pattern!(
            r"^(--(workspace|all|all-features|no-default-features|locked|offline|frozen|release|features[ =]\S+|exclude=path\+\S+)( |$))*$"
        );
        NEUTRAL.is_match(&self.options.join(" "))
            && self.harness.iter().all(|word| word.contains("--test-threads="))
    }

    fn covers_workspace(&self) -> bool {
        self.options.iter().any(|word| word == "--workspace" || word == "--all")
    }
}

/// Which targets to build, and which names to run in them.
pub(super) struct Plan<'t> {
    pub(super) targets: Vec<&'t Target>,
    /// `None` runs what the user's command would.
    pub(super) filters: Option<Filters>,
}

#[derive(Default)]
pub(super) struct Filters {
    /// An empty filter runs every test.
    pub(super) tests: BTreeSet<String>,
    pub(super) doctests: BTreeSet<String>,
}

impl<'t> Plan<'t> {
    pub(super) fn new(run: &Run<'_>, call: &Call, all: &'t [Target]) -> Self {
        let in_reach = |target: &&Target| call.covers_workspace() || target.is_default;
        let everything = || Self { targets: all.iter().filter(in_reach).collect(), filters: None };
        let Some(selected) = run.selected().filter(|_| call.is_open()) else { return everything() };
        let (mut targets, mut filters) = (Vec::new(), Filters::default());
        for target in all.iter().filter(in_reach) {
            let holds = |test: &&SourceTest| {
                SourceTest { path: test.path.clone(), names: Vec::new() }
                    .matches(&TestId::of_unit(&target.root))
            };
            for test in selected.iter().filter(holds) {
                if target.has_doctests && (test.is_doctest() || test.names.is_empty()) {
                    let file = test.path.file_name().unwrap_or_default();
                    filters.doctests.insert(file.to_string_lossy().into());
                }
                if target.has_tests && !test.is_doctest() {
                    filters.tests.insert(test.names.join("::").split(ANY_TEXT).next().unwrap_or("").into());
                    targets.push(target);
                }
            }
        }
        // Asking for a target by name is an error where `cargo test` would skip it.
        if targets.iter().any(|target| target.needs_features) {
            return everything();
        }
        Self { targets, filters: Some(filters) }
    }

    fn target_flags(&self) -> Vec<String> {
        let flags = self.targets.iter().map(|target| match target.kind {
            TargetKind::Bin => "--bins".to_owned(),
            _ => target.flag(),
        });
        Vec::from_iter(flags.collect::<BTreeSet<_>>())
    }

    pub(super) fn build(&self, run: &Run<'_>, call: &Call) -> Result<Build> {
        let only_doctests = call.options.iter().any(|word| word == "--doc");
        let flags = match &self.filters {
            None if only_doctests => return Build::run(run, &format!("{}build", call.cargo)),
            None => Vec::new(),
            Some(_) if self.targets.is_empty() => {
                return Build::run(run, &format!("{}build {}", call.cargo, join(&call.options)));
            }
            Some(_) => self.target_flags(),
        };
        Build::run(run, &format!("{}test --no-run {} {}", call.cargo, join(&call.options), join(flags)))
    }

    /// The calls that run everything planned. Doctests cannot share one with named targets.
    pub(super) fn whole(&self, call: &Call, scope: CargoScope) -> Vec<Step> {
        let Some(filters) = &self.filters else {
            let mut options = call.options.clone();
            match scope {
                CargoScope::AllButDoctests if call.is_open() => options.push("--tests".to_owned()),
                CargoScope::Doctests if call.is_open() => options.push("--doc".to_owned()),
                CargoScope::Nothing => return Vec::new(),
                _ => {}
            }
            return vec![Step { options, filters: BTreeSet::new() }];
        };
        let step = |flags: Vec<String>, filters: &BTreeSet<String>| {
            let options = [call.options.clone(), flags].concat();
            (!filters.is_empty()).then(|| Step { options, filters: filters.clone() })
        };
        let doctests = step(vec!["--doc".to_owned()], &filters.doctests);
        step(self.target_flags(), &filters.tests).into_iter().chain(doctests).collect()
    }
}

pub(super) struct Step {
    pub(super) options: Vec<String>,
    pub(super) filters: BTreeSet<String>,
}

impl Step {
    /// Whether its tests can be shuffled. Doctests take no unstable options, and each is a process of its own anyway.
    pub(super) fn can_shuffle(&self, call: &Call) -> bool {
        self.options != call.options && !self.options.iter().any(|option| option == "--doc")
    }
}
