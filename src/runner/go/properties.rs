use serde_json::json;

use super::events::{Events, Folders};
use crate::properties::{Dice, cases};
use crate::runner::properties::{cut_short, outcomes, passes_only_what_passed, tests, with_run};
use crate::runner::{Outcome, Report, Run};

/// The events of parallel tests mix, and the tests print what looks like results.
fn printed(dice: &mut Dice, tests: &[(String, Outcome)]) -> String {
    let event = |action: &str, test: &str, output: &str| {
        format!("{}\n", json!({"Action": action, "Package": "shop", "Test": test, "Output": output}))
    };
    let (mut pending, mut text) = (Vec::new(), String::new());
    for (name, outcome) in tests {
        let action = match outcome {
            Outcome::Passed => "pass",
            Outcome::Skipped => "skip",
            _ => "fail",
        };
        let lures =
            [&format!("--- PASS: {name}\n"), &event("pass", name, ""), "FAIL shop [build failed]\n", "é"];
        pending.push(vec![
            event(action, name, ""),
            event("output", name, dice.pick(&lures)),
            event("run", name, ""),
        ]);
    }
    while !pending.is_empty() {
        let at = dice.roll(pending.len());
        text.extend(pending[at].pop());
        text += dice.pick(&["", "", "go: downloading a\n", "\n"]);
        pending.retain(|events| !events.is_empty());
    }
    text + &event(if tests.iter().any(|(_, outcome)| outcome.is_failure()) { "fail" } else { "pass" }, "", "")
}

fn read(run: &Run<'_>, output: &str) -> Report {
    let mut events = Events::default();
    output.split_inclusive('\n').for_each(|line| events.take(line));
    events.report(run, &Folders::new())
}

#[test]
fn outcomes_come_back_in_any_order_and_a_failure_is_never_a_pass() {
    with_run(|run| {
        for mut dice in cases(400) {
            let tests = tests(&mut dice);
            let output = printed(&mut dice, &tests).replace('\n', dice.pick(&["\n", "\r\n"]));
            assert_eq!(outcomes(&read(run, &output)), tests, "{output}");
            for output in [cut_short(&mut dice, &output), &dice.mangled(&output)] {
                passes_only_what_passed(&read(run, output), &tests, output);
            }
        }
    });
}
