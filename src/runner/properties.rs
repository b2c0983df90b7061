//! JUnit XML, console output and errors; and a run to read any runner's output in.

use std::path::Path;
use std::time::Duration;

use super::{Outcome, Report, Run, Suite, console, junit_xml, registry};
use crate::process::{Exit, Finished};
use crate::properties::{Dice, cases};
use crate::test_id::Selection;

/// Its production code is in `src/`.
pub(super) fn with_run(work: impl FnOnce(&mut Run<'_>)) {
    let (folder, scratch) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    for name in ["src/a.js", "tests/a.js", "target/deps/shop-0f"] {
        crate::store::write(&folder.path().join(name), b"").unwrap();
    }
    work(&mut Run {
        watched: &[],
        reach: Default::default(),
        options: Default::default(),
        peak_memory: 0,
        transcript: None,
        suite: &Suite::new(&registry::PLAIN, Path::new(""), None),
        selection: &Selection::All,
        files: &Default::default(),
        root: folder.path(),
        checkout: Path::new("/checkout"),
        checkouts: &[],
        scratch: scratch.path(),
        environment: Default::default(),
        timeout: Duration::MAX,
        build_timeout: Duration::MAX,
        spent: Duration::ZERO,
        error_scanner: Default::default(),
        is_production: &|path| path.starts_with("src"),
        untracked: &|| Ok(Vec::new()),
    });
}

pub(super) fn finished(code: i32, output: &str) -> Finished {
    Finished { exit: Exit::Code(code), output: output.to_owned(), peak_memory: 0 }
}

/// Tests with names that differ, in order.
pub(super) fn tests(dice: &mut Dice) -> Vec<(String, Outcome)> {
    let outcomes = [Outcome::Passed, Outcome::Failed, Outcome::Skipped];
    dice.several(6, |dice, index| {
        (format!("t{index}{}", dice.pick(&["", "_é", "_ok"])), outcomes[dice.roll(3)])
    })
}

pub(super) fn outcomes(report: &Report) -> Vec<(String, Outcome)> {
    report.results.iter().map(|(id, result)| (id.names.join("::"), result.outcome)).collect()
}

#[track_caller]
pub(super) fn passes_only_what_passed(report: &Report, tests: &[(String, Outcome)], output: &str) {
    for (name, _) in tests.iter().filter(|(_, outcome)| *outcome != Outcome::Passed) {
        assert!(!outcomes(report).contains(&(name.clone(), Outcome::Passed)), "{name} passes in:\n{output}");
    }
}

/// As when the program is killed.
pub(super) fn cut_short<'t>(dice: &mut Dice, text: &'t str) -> &'t str {
    let starts: Vec<usize> = text.char_indices().map(|(at, _)| at).collect();
    &text[..starts[dice.roll(starts.len())]]
}

#[test]
fn junit_xml_gives_back_its_outcomes_and_is_refused_when_cut_short() {
    for mut dice in cases(300) {
        let tests = tests(&mut dice);
        let mut xml =
            format!("{}<testsuites>\n<testsuite name='a'>\n", dice.pick(&["", "<?xml version='1.0'?>\n"]));
        for (name, outcome) in &tests {
            let printed = dice.pick(&[
                "",
                "<system-out><![CDATA[<failure/><testcase/>]]></system-out>",
                "<!-- <skipped/> -->",
            ]);
            let verdict = match outcome {
                Outcome::Passed => dice.pick(&["", "<flakyFailure/>"]),
                Outcome::Skipped => dice.pick(&["<skipped/>", "<skipped>later</skipped>"]),
                _ => dice.pick(&[
                    "<failure/>",
                    "<error message='a &lt; b'>\nc</error>",
                    "<skipped/><failure/>",
                ]),
            };
            xml += &format!("<testcase name=\"{name}\">\n{printed}{verdict}</testcase>\n");
        }
        xml += "</testsuite>\n</testsuites>";
        let outcome = |case: junit_xml::Case| match (case.problem, case.is_skipped) {
            (Some(_), _) => (case.name, Outcome::Failed),
            (None, true) => (case.name, Outcome::Skipped),
            (None, false) => (case.name, Outcome::Passed),
        };
        let read = |xml: &str| {
            junit_xml::cases(xml.as_bytes()).ok().map(|cases| Vec::from_iter(cases.into_iter().map(outcome)))
        };
        assert_eq!(read(&dice.resaved(&xml)), Some(tests), "{xml}");
        assert_eq!(read(cut_short(&mut dice, &xml)), None);
        read(&dice.mangled(&xml));
    }
}

/// What a program printed as it failed, and what that means.
fn error(dice: &mut Dice) -> (String, Outcome) {
    let is_inside = dice.flip();
    let place = if is_inside { "src" } else { "tests" };
    let python = |error: &str| {
        format!(
            "Traceback (most recent call last):\n  File \"tests/a.py\", line 1, in test\n    f()\n  \
             File \"{place}/b.py\", line 2, in f\n    g()\n{error}\n"
        )
    };
    let node = |error: &str| format!("{error}\n    at f ({place}/a.js:1:2)\n    at node:internal/main:3:4\n");
    // The code under test may trip over a name. A test that does never got there.
    let missing = if is_inside { Outcome::Failed } else { Outcome::Broken };
    match dice.roll(9) {
        0 => {
            (python(dice.pick(&["AssertionError", "ValueError: a: b", "shop.TaxError: é"])), Outcome::Failed)
        }
        1 => (python("ModuleNotFoundError: No module named 'a'"), Outcome::Broken),
        2 => (
            python(dice.pick(&[
                "NameError: name 'g' is not defined",
                "AttributeError: module 'a' has no attribute 'g'",
            ])),
            missing,
        ),
        3 => (node(dice.pick(&["AssertionError [ERR_ASSERTION]: 1 == 2", "RangeError: é"])), Outcome::Failed),
        4 => (node("Error: Cannot find module './a'"), Outcome::Broken),
        5 => (
            node(dice.pick(&["ReferenceError: g is not defined", "TypeError: g is not a function"])),
            missing,
        ),
        6 => (
            dice.pick(&["error[E0425]: no `g`\n", "./a.go:1:2: undefined: g\n", "sh: 1: g: not found\n"])
                .into(),
            Outcome::Broken,
        ),
        7 => (
            dice.pick(&["thread 'a' panicked at src/a.rs:1:2:\nno\n", "--- FAIL: TestA (0.00s)\n"]).into(),
            Outcome::Failed,
        ),
        _ => ("expected 4\n".into(), Outcome::Failed),
    }
}

#[test]
fn an_error_is_sorted_the_same_among_chatter_and_with_any_line_ends() {
    with_run(|run| {
        for mut dice in cases(400) {
            let (error, outcome) = error(&mut dice);
            let mut chatter =
                || dice.pick(&["", "\n", "starting é\n", "ok 1 - a\n", "3 passed\n", "Warning: slow\n"]);
            let output = [chatter(), &error, chatter()].concat().replace('\n', dice.pick(&["\n", "\r\n"]));
            let report = console::as_one_test(run, &finished(1, &output));
            assert_eq!(outcomes(&report)[0].1, outcome, "{output}");
        }
    });
}

#[test]
fn a_command_that_fails_never_passes_whatever_it_prints() {
    with_run(|run| {
        for mut dice in cases(600) {
            let output =
                error(&mut dice).0 + dice.pick(&["", "Ran 0 tests\n", "test result: ok. 1 passed\n"]);
            let output = dice.mangled(&output);
            let report = console::as_one_test(run, &finished([1, 2, 101, 127][dice.roll(4)], &output));
            assert_eq!(report.with(Outcome::Passed).count(), 0, "{output}");
        }
    });
}
