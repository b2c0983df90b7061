use super::libtest::parse;
use super::targets::{Target, TargetKind};
use crate::properties::{Dice, cases};
use crate::runner::properties::{cut_short, finished, outcomes, passes_only_what_passed, tests, with_run};
use crate::runner::{Outcome, Report, Run};

/// Failing tests print what looks like results.
fn printed(dice: &mut Dice, tests: &[(String, Outcome)], has_intruders: bool) -> String {
    let named = |wanted| tests.iter().filter(move |(_, outcome)| *outcome == wanted).map(|(name, _)| name);
    let mut text =
        format!("     Running unittests src/lib.rs (target/deps/shop-0f)\n\nrunning {} tests\n", tests.len());
    for (name, outcome) in tests {
        let word = match outcome {
            Outcome::Passed => "ok",
            Outcome::Failed => "FAILED",
            _ => dice.pick(&["ignored", "ignored, ok later"]),
        };
        // A child process writes past libtest's capture.
        let is_disturbed = has_intruders && *outcome != Outcome::Skipped;
        let between = if is_disturbed { dice.pick(&["", "hello\n", "ok\n"]) } else { "" };
        text += &format!("test {name}{} ... {between}{word}\n", dice.pick(&["", " - should panic"]));
    }
    let [passed, failed, ignored] =
        [Outcome::Passed, Outcome::Failed, Outcome::Skipped].map(|it| named(it).count());
    if failed > 0 {
        text += "\nfailures:\n";
        for name in named(Outcome::Failed) {
            let own = format!("test {name} ... ok");
            let lure = dice.pick(&[
                "",
                &own,
                "running 1 test",
                "failures:\n    t0",
                "test result: ok. 9 passed; 0 failed; 0 ignored; 0 measured",
            ]);
            text += &format!(
                "\n---- {name} stdout ----\n{lure}\nthread '{name}' panicked at src/lib.rs:1:2:\nno\n"
            );
        }
        text += "\nfailures:\n";
        text.extend(named(Outcome::Failed).map(|name| format!("    {name}\n")));
    }
    let word = if failed > 0 { "FAILED" } else { "ok" };
    text + &format!(
        "\ntest result: {word}. {passed} passed; {failed} failed; {ignored} ignored; 0 measured; 0 filtered out\n"
    )
}

fn read(run: &Run<'_>, output: &str) -> Report {
    parse(run, &[Target::new(TargetKind::Lib, "src/lib.rs")], &finished(101, output))
}

#[test]
fn outcomes_come_back_whatever_the_tests_print() {
    with_run(|run| {
        for mut dice in cases(400) {
            let tests = tests(&mut dice);
            let output = printed(&mut dice, &tests, false).replace('\n', dice.pick(&["\n", "\r\n"]));
            assert_eq!(outcomes(&read(run, &output)), tests, "{output}");
        }
    });
}

#[test]
fn a_failure_is_never_a_pass_in_output_that_is_disturbed_or_cut_short() {
    with_run(|run| {
        for mut dice in cases(400) {
            let tests = tests(&mut dice);
            let (disturbed, plain) = (printed(&mut dice, &tests, true), printed(&mut dice, &tests, false));
            for output in [&disturbed, cut_short(&mut dice, &plain)] {
                passes_only_what_passed(&read(run, output), &tests, output);
            }
            read(run, &dice.mangled(&plain));
        }
    });
}
