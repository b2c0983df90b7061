//! From the project's call and a selection to the calls that we make, which together run no test that it does not.

use std::collections::BTreeSet;

use super::invocation::Invocation;
use super::targets::{Target, TargetKind};
use crate::runner::shell::join;
use crate::test_id::{ANY_TEXT, SourceTest, TestId};

/// One call of ours.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Part {
    /// The options that choose targets, as shell text.
    pub(super) targets: String,
    /// Parts of the names to run. With none, all run.
    pub(super) filters: Vec<String>,
}

impl Part {
    pub(super) const DOCTESTS: &str = "--doc";

    fn new(targets: impl ToString, filters: BTreeSet<String>) -> Self {
        let filters = if filters.contains("") { Vec::new() } else { Vec::from_iter(filters) };
        Self { targets: targets.to_string(), filters }
    }
}

pub(super) struct Plan<'t> {
    /// The targets whose tests are wanted, if the project's call runs them.
    pub(super) targets: Vec<&'t Target>,
    /// Likewise for doctests.
    pub(super) documented: Vec<&'t Target>,
    /// The options that choose the targets to build. With `None`, only doctests are wanted.
    pub(super) to_build: Option<String>,
    pub(super) parts: Vec<Part>,
}

pub(super) fn holds(target: &Target, test: &SourceTest) -> bool {
    SourceTest::whole_file(&test.path).matches(&TestId::of_unit(&target.root))
}

impl<'t> Plan<'t> {
    pub(super) fn whole(call: &Invocation, all: &'t [Target]) -> Self {
        let reach = call.in_reach(all).unwrap_or_else(|| all.iter().collect());
        let to_build = Some(call.targets.to_string()).filter(|own| own != Part::DOCTESTS);
        Self {
            targets: reach.iter().copied().filter(|target| call.runs(target) != Some(false)).collect(),
            documented: reach.into_iter().filter(|it| it.has_doctests && call.runs_doctests()).collect(),
            to_build,
            parts: vec![Part::new(&call.targets, BTreeSet::new())],
        }
    }

    /// `needs_examples` says that the tests may start the examples, which are built only along with every target.
    pub(super) fn of(
        call: &Invocation,
        all: &'t [Target],
        tests: &[SourceTest],
        needs_examples: bool,
    ) -> Self {
        let whole = Self::whole(call, all);
        let Some(reach) = call.in_reach(all) else { return whole };
        let (mut targets, mut documented) = (Vec::new(), Vec::new());
        let (mut names, mut files) = (BTreeSet::new(), BTreeSet::new());
        for test in tests {
            let is_home = |target: &&&Target| holds(target, test);
            for target in whole.documented.iter().filter(is_home) {
                if test.is_doctest() || test.names.is_empty() {
                    files.insert(test.path.file_name().unwrap_or_default().to_string_lossy().into_owned());
                    documented.push(*target);
                }
            }
            for target in whole.targets.iter().filter(is_home).filter(|_| !test.is_doctest()) {
                if target.uses_libtest {
                    names.insert(test.names.join("::").split(ANY_TEXT).next().unwrap_or("").to_owned());
                }
                targets.push(*target);
            }
        }
        if !call.takes_filters() {
            (names, files) = (BTreeSet::new(), BTreeSet::new());
        }
        // An option asks for a target in every package, even one that the project's call would pass over.
        let flags = BTreeSet::from_iter(targets.iter().map(|target| target.flag()));
        let asked_for = Vec::from_iter(reach.iter().filter(|target| flags.contains(&target.flag())));
        let can_choose = asked_for.iter().all(|target| call.runs(target) == Some(true))
            && (documented.is_empty() || can_ask_for_doctests(call, &reach))
            && !(needs_examples && reach.iter().any(|target| target.kind == TargetKind::Example));
        if !can_choose {
            let takes_names = whole.targets.iter().all(|target| target.uses_libtest);
            let filters = names.into_iter().chain(files).filter(|_| takes_names).collect();
            return Self { targets, documented, parts: vec![Part::new(&call.targets, filters)], ..whole };
        }
        // A harness of the project's own may take no filters.
        let (own, usual): (Vec<_>, Vec<_>) =
            flags.iter().partition(|flag| asked_for.iter().any(|it| !it.uses_libtest && it.flag() == **flag));
        let parts = [
            (!usual.is_empty()).then(|| Part::new(join(&usual), names)),
            (!own.is_empty()).then(|| Part::new(join(&own), BTreeSet::new())),
            (!documented.is_empty()).then(|| Part::new(Part::DOCTESTS, files)),
        ];
        let to_build = (!flags.is_empty()).then(|| join(&flags));
        Self { targets, documented, to_build, parts: parts.into_iter().flatten().collect() }
    }

    /// The filters for a target that is run by itself, or with `None` for doctests.
    pub(super) fn filters_for(&self, target: Option<&Target>) -> Vec<String> {
        let part = match target {
            Some(target) => self.parts.first().filter(|_| target.uses_libtest),
            None => self.parts.last(),
        };
        part.map(|part| part.filters.clone()).unwrap_or_default()
    }
}

/// `--doc` runs the doctests even of a library that has turned them off.
fn can_ask_for_doctests(call: &Invocation, reach: &[&Target]) -> bool {
    call.targets.has(Part::DOCTESTS) || reach.iter().all(|it| it.kind != TargetKind::Lib || it.has_doctests)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_id::DOCTEST;

    /// Plans for one test in a workspace where `shop` is the default member, and `off` has its tests turned off.
    fn plan(arguments: &str, path: &str, name: &str) -> String {
        let target = |package: &str, kind, root: &str| Target {
            package_name: package.into(),
            is_default: package == "shop",
            has_tests: package != "off",
            has_doctests: package != "off" && kind == TargetKind::Lib,
            uses_libtest: !root.contains("own"),
            ..Target::new(kind, root)
        };
        let all = [
            target("shop", TargetKind::Lib, "src/lib.rs"),
            target("shop", TargetKind::Test, "tests/it/main.rs"),
            target("shop", TargetKind::Bench, "benches/own.rs"),
            target("app", TargetKind::Lib, "app/src/lib.rs"),
            target("off", TargetKind::Lib, "off/src/lib.rs"),
        ];
        let test = SourceTest { path: path.into(), names: vec![name.into()] };
        let parts = Plan::of(&Invocation::of(arguments).unwrap(), &all, &[test], false).parts;
        Vec::from_iter(parts.iter().map(|part| format!("{}|{}", part.targets, part.filters.join(" "))))
            .join(";")
    }

    #[test]
    fn narrowing_runs_nothing_that_the_project_leaves_out() {
        for (arguments, path, name, expected) in [
            ("+nightly -q test -rv -F a -- --skip live", "src/lib.rs", "t", "--lib|t"),
            ("test", "src/lib.rs", DOCTEST, "--doc|lib.rs"),
            ("test", "app/src/lib.rs", "t", ""),
            ("test -pa*", "app/src/lib.rs", "t", "--lib|t"),
            ("test --workspace --exclude=app", "app/src/lib.rs", "t", ""),
            ("test --lib", "tests/it/main.rs", "t", ""),
            ("test --lib", "src/lib.rs", DOCTEST, ""),
            ("test unit_", "src/lib.rs", "t", "--lib|"),
            ("test unit_", "src/lib.rs", DOCTEST, ""),
            ("test -- --exact --skip t", "src/lib.rs", "t", "--lib|"),
            ("test", "benches/own.rs", "main", "'--bench=own'|"),
            ("ci", "src/lib.rs", "t", "|"),
            ("test -p shop -p off --tests", "src/lib.rs", DOCTEST, ""),
            ("test -p serde", "src/lib.rs", "t", "|"),
            ("nextest -P ci run unit_", "src/lib.rs", "t", "--lib|t"),
            ("nextest run --partition count:1/2", "src/lib.rs", "t", "|"),
            ("nextest run", "src/lib.rs", DOCTEST, ""),
        ] {
            assert_eq!(plan(arguments, path, name), expected, "{arguments} for {path} {name}");
        }
    }

    #[test]
    fn a_call_that_runs_no_tests_is_left_alone() {
        for arguments in ["build --tests", "test --no-run", "test -- --list", "nextest list", "run -- test"] {
            assert!(Invocation::of(arguments).is_none(), "{arguments}");
        }
    }
}
