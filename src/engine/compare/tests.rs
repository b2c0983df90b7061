//! Blaming and confirming, on scripted results.

use super::*;
use crate::engine::{Trial, TrialRequest};
use crate::runner::{RUNNERS, Report, RunProblem, Suite};

const TIP: u8 = 1;
const PARENT: u8 = 2;
const EARLIER: u8 = 3;

fn tree(number: u8) -> Oid {
    Oid::from_bytes(&[number; 20]).unwrap()
}

/// Reads results such as `a:pass b[1]:fail :broken`, where an empty name is the file. `machine` is a spoilt run.
fn run(on: u8, results: &str) -> SuiteRun {
    let suite = &Suite::of(RUNNERS.iter().find(|runner| runner.capabilities().uses_python).unwrap());
    let mut report = Report::default();
    for (name, outcome) in results.split(' ').filter_map(|it| it.split_once(':')) {
        let outcomes = [("pass", Outcome::Passed), ("fail", Outcome::Failed), ("broken", Outcome::Broken)];
        let outcome = outcomes.iter().find(|it| it.0 == outcome).unwrap().1;
        report.results.insert(id(name), TestResult::new(outcome, ""));
    }
    report.problem = (results == "machine").then(|| RunProblem::Machine("full".to_owned()));
    let conditions = Conditions::new("", Reuse::Any);
    let request = TrialRequest { suite, tree: tree(on), selection: &Selection::All, conditions };
    SuiteRun::new(request, Trial { report, ..Trial::default() })
}

fn id(name: &str) -> TestId {
    TestId::new("test_shop.py", Some(name).filter(|it| !it.is_empty()))
}

/// The trials that must be asked for, in order: each one's tree and results.
struct Script<'s>(std::slice::Iter<'s, (u8, &'s str)>);

impl Trials for Script<'_> {
    fn run(&mut self, _: &SuiteRun, on: Oid, _: &Selection, conditions: Conditions<'_>) -> Result<SuiteRun> {
        let &(expected, results) = self.0.next().expect("one trial too many was asked for");
        assert_eq!(on, tree(expected), "for {results}");
        assert!(conditions.reuse < Reuse::Any, "a stored failure would be believed");
        Ok(run(expected, results))
    }

    fn forget(&self, _: &SuiteRun) -> Result<()> {
        Ok(())
    }
}

#[track_caller]
fn blames(adjust: fn(&mut Baseline<'_>), at_tip: &str, script: &[(u8, &str)], expected: &[Blame]) {
    let (parents, mut script) = ([tree(PARENT)], Script(script.iter()));
    let mut baseline = Baseline::new(None, &parents, Reuse::Any);
    adjust(&mut baseline);
    let failures = baseline.failures(&mut script, &run(TIP, at_tip), &|id| id.names == ["open"]).unwrap();
    assert_eq!(Vec::from_iter(failures.into_iter().map(|it| it.blame)), expected);
    assert_eq!(script.0.len(), 0, "a trial was left out");
}

fn as_hook(_: &mut Baseline<'_>) {}

#[test]
fn a_pass_or_an_excused_failure_costs_no_trial() {
    blames(as_hook, "a:pass open:fail", &[], &[]);
}

#[test]
fn a_failure_is_new_only_if_the_parent_lacks_it_and_it_repeats() {
    blames(as_hook, "a:fail", &[(PARENT, "a:pass"), (TIP, "a:fail")], &[Blame::New]);
    blames(as_hook, "a:fail", &[(PARENT, ""), (TIP, "a:fail")], &[Blame::New]);
    blames(as_hook, "a:fail", &[(PARENT, "a:fail")], &[Blame::Inherited]);
    blames(
        as_hook,
        "a:fail b:fail",
        &[(PARENT, "a:fail b:pass"), (TIP, "b:fail")],
        &[Blame::Inherited, Blame::New],
    );
}

#[test]
fn a_failure_that_needs_the_other_tests_is_new_and_one_that_comes_and_goes_is_flaky() {
    let then =
        |second| [(PARENT, "a:pass"), (TIP, "a:pass"), (TIP, "a:fail"), (TIP, second), (PARENT, "a:pass")];
    blames(as_hook, "a:fail", &then("a:fail"), &[Blame::New]);
    blames(as_hook, "a:fail", &then("a:pass"), &[Blame::Flaky]);
    let script = [(PARENT, "a:pass"), (TIP, "a:fail"), (PARENT, "a:fail")];
    blames(|it| it.is_thorough = true, "a:fail", &script, &[Blame::Flaky]);
}

#[test]
fn a_parent_that_cannot_load_is_stood_in_for() {
    let with_earlier = |it: &mut Baseline<'_>| it.earlier = Some(tree(EARLIER));
    blames(
        with_earlier,
        "a:fail",
        &[(PARENT, ":broken"), (EARLIER, "a:pass"), (TIP, "a:fail")],
        &[Blame::New],
    );
    blames(with_earlier, "a:fail", &[(PARENT, ":broken"), (EARLIER, "a:fail")], &[Blame::Inherited]);
}

#[test]
fn a_spoilt_run_neither_excuses_a_failure_nor_makes_it_flaky() {
    let spoilt =
        [(PARENT, "machine"), (TIP, "machine"), (TIP, "machine"), (TIP, "machine"), (PARENT, "machine")];
    blames(as_hook, "a:fail", &spoilt, &[Blame::New]);
}

#[test]
fn a_case_with_a_random_name_is_the_same_test_in_each_run() {
    let with_parent = |was| [(PARENT, "a[x]:pass"), (TIP, "a[y]:pass a[z]:fail"), (PARENT, was)];
    blames(as_hook, "a[p]:fail a[q]:pass", &with_parent("a[v]:pass a[w]:pass"), &[Blame::New]);
    blames(as_hook, "a[p]:fail a[q]:pass", &with_parent("a[v]:pass a[w]:fail"), &[Blame::Inherited]);
    // A case whose name stays is not the one that the commit replaced.
    blames(as_hook, "a[2]:fail", &[(PARENT, "a[1]:fail"), (TIP, "a[2]:fail")], &[Blame::New]);
}

#[test]
fn confirming_names_the_tests_that_differ_on_any_tree() {
    let (without, with) = (run(PARENT, "a:fail b:fail c-7:fail"), run(TIP, "a:pass b:pass c-7:pass"));
    let tests = ["a", "b", "c-7"].map(id);
    let differing = |script: [(u8, &str); 2]| {
        let found =
            unsteady(&mut Script(script.iter()), &[&without, &with], &Selection::All, &tests.each_ref());
        Vec::from_iter(found.unwrap().iter().map(|id| id.names.concat()))
    };
    assert_eq!(differing([(PARENT, "a:fail b:fail c-8:fail"), (TIP, "a:pass b:pass c-9:pass")]), [""; 0]);
    assert_eq!(differing([(PARENT, "a:pass b:fail c-8:fail"), (TIP, "a:pass b:fail c-9:pass")]), ["a", "b"]);
    assert_eq!(differing([(PARENT, "a:fail b:fail c-8:fail"), (TIP, "machine")]), ["a", "b", "c-7"]);
}
