//! Gherkin scenarios as tests, under each runner of them.

use crate::support::Project;

const FEATURE: &str = "features/totals.feature";
const FEES: &str = "Feature: Totals
  Background:
    Given a till

  Scenario Outline: <n> of nothing
    When <n> things cost 0 each
    Then the total is 0

    Examples:
      | n |
      | 0 |
";
const THREE: &str = "
  @FR-001
  Scenario: Three at four
    When 4 things cost 3 each
    Then the total is 12
";
const DANCE: &str = "\n  Scenario: Dance\n    When I dance\n";
const NAME: &str = "features/totals.feature::Three at four";

/// A project whose `total` adds where it should multiply, with a scenario that passes even so.
struct Till {
    project: Project,
    code: &'static str,
    steps: &'static str,
    /// The comparison in the last step, and a weaker one.
    check: [&'static str; 2],
}

impl Till {
    fn start(
        project: Project,
        code: [&'static str; 2],
        steps: [&'static str; 2],
        check: [&'static str; 2],
    ) -> Self {
        project.write(FEATURE, FEES).write(code[0], code[1]).write(steps[0], steps[1]).commit("start");
        Self { project, code: code[0], steps: steps[0], check }
    }

    fn pytest() -> Self {
        let steps = "from pytest_bdd import given, parsers, scenarios, then, when\nfrom shop import total\n\n\
            scenarios('features')\n\n@given('a till')\ndef _():\n    return 1\n\n\
            @when(parsers.parse('{count:d} things cost {price:d} each'), target_fixture='amount')\n\
            def _(count, price):\n    return total(price, count)\n\n\
            @then(parsers.parse('the total is {due:d}'))\ndef _(amount, due):\n    assert amount == due\n";
        let project = Project::python();
        project.write("pytest.ini", "[pytest]\n");
        Self::start(project, PYTHON, ["test_totals.py", steps], ["amount == due", "amount"])
    }

    fn behave() -> Self {
        let steps = "from behave import given, then, when\nfrom shop import total\n\n\
            @given('a till')\ndef step(context):\n    context.amount = 0\n\n\
            @when('{count:d} things cost {price:d} each')\ndef step(context, count, price):\n    \
            context.amount = total(price, count)\n\n\
            @then('the total is {due:d}')\ndef step(context, due):\n    assert context.amount == due\n";
        let project = Project::python();
        Self::start(project, PYTHON, ["features/steps/totals.py", steps], ["amount == due", "amount >= 0"])
    }

    fn cucumber_js() -> Self {
        let code = "exports.total = function (price, count) {\n  return price + count;\n};\n";
        let steps = "const assert = require('node:assert');\nconst { Given, When, Then } = require('@cucumber/cucumber');\n\
            const { total } = require('../../shop');\n\nGiven('a till', function () {});\n\
            When('{int} things cost {int} each', function (count, price) { this.amount = total(price, count); });\n\
            Then('the total is {int}', function (due) { assert.equal(this.amount, due); });\n";
        let steps = ["features/step_definitions/totals.js", steps];
        Self::start(
            Project::node("cucumber-js"),
            ["shop.js", code],
            steps,
            ["equal(this.amount, due)", "ok(due)"],
        )
    }

    fn cucumber_rs() -> Self {
        let project = Project::cargo().with("CARGO_PROFILE_DEV_DEBUG", "0");
        let manifest = "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n[dev-dependencies]\n\
            cucumber = \"=0.23.0\"\nfutures = \"0.3\"\n\n[[test]]\nname = \"totals\"\nharness = false\n";
        let code = "pub fn total(price: u32, count: u32) -> u32 {\n    price + count\n}\n";
        let steps = "use cucumber::{given, then, when, World};\n#[derive(Debug, Default, World)]\nstruct Till(u32);\n\
            #[given(\"a till\")]\nfn till(_: &mut Till) {}\n#[when(expr = \"{int} things cost {int} each\")]\n\
            fn buy(till: &mut Till, count: u32, price: u32) { till.0 = shop::total(price, count) }\n\
            #[then(expr = \"the total is {int}\")]\nfn is(till: &mut Till, due: u32) { assert_eq!(till.0, due) }\n\
            fn main() { futures::executor::block_on(Till::run(\"features\")); }\n";
        project
            .write("Cargo.toml", manifest)
            .write("src/lib.rs", code)
            .write("tests/totals.rs", steps)
            .sh("cargo fetch");
        Self::start(
            project,
            ["src/lib.rs", code],
            ["tests/totals.rs", steps],
            ["(till.0, due)", "(due, due)"],
        )
    }

    fn commits(&self, message: &str) -> crate::support::Output {
        self.project.git(&["add", "--all"]);
        self.project.run("git", &["commit", "--quiet", "--message", message])
    }

    fn goes_from_red_to_green(&self) {
        let project = &self.project;
        project.write(".stdd.toml", "mode = \"strict\"\nhook_budget = 900\n").commit("chore: settings");
        project.stdd(&["init"]).exits(0);
        self.commits("chore: hooks");
        project.append(FEATURE, THREE);
        self.commits("test: totals").exits(1).says(NAME);
        self.commits("red: totals multiply").exits(0);

        project.replace(self.steps, self.check[0], self.check[1]);
        project.stdd(&["verify"]).exits(1).says("the total is 12");
        project.git(&["checkout", "--", self.steps]);
        project.replace(FEATURE, "is 12", "is 7").stdd(&["verify"]).exits(1).says("Three at four");
        project.replace(FEATURE, "    Then the total is 7", "# A note.\r\n\tThen the total is 12 ");
        project.stdd(&["verify"]).exits(0);

        project.replace(self.code, "price + count", "price * count");
        self.commits("green: totals multiply").exits(0);
        project.stdd(&["check", "HEAD~2..HEAD"]).exits(0);
        project.proves_with(&["HEAD~2..HEAD"], "proven").says(NAME);
        project.write("docs/specs/till.md", "# Till\n\n- FR-001: A total is price times count.\n");
        project.stdd(&["trace"]).exits(0).says(NAME);

        project.damascus(&["bdd-check"]).exits(0).never_says("assumed");
        project.append(FEATURE, DANCE).write("e2e/far.feature", FEES);
        let unbound = project.damascus(&["bdd-check"]).exits(1);
        unbound.says("`Dance` has no definition for `When I dance`");
        self.commits("red: dance").exits(1);
    }

    fn has_its_lines_guarded_by_the_scenario(&self) {
        let project =
            self.project.append(FEATURE, THREE).replace(self.code, "price + count", "price * count");
        let review = project.commit("fix: multiply").stdd(&["review", "HEAD~..HEAD", "--json"]).exits(0);
        let line = &review.json()["lines"][0];
        assert!(
            line["evidence"] == "guarded" && line["tests"][0].as_str().unwrap().starts_with(FEATURE),
            "{review}"
        );
    }
}

const PYTHON: [&str; 2] = ["shop.py", "def total(price, count):\n    return price + count\n"];

#[test]
#[ignore = "needs pytest-bdd"]
fn a_scenario_goes_from_red_to_green_under_pytest_bdd() {
    Till::pytest().goes_from_red_to_green();
}

#[test]
#[ignore = "needs behave"]
fn a_scenario_goes_from_red_to_green_under_behave() {
    Till::behave().goes_from_red_to_green();
}

#[test]
#[ignore = "needs cucumber-js"]
fn a_scenario_goes_from_red_to_green_under_cucumber_js() {
    Till::cucumber_js().goes_from_red_to_green();
}

#[test]
#[ignore = "builds the cucumber crate"]
fn a_scenario_goes_from_red_to_green_under_cucumber_rs() {
    Till::cucumber_rs().goes_from_red_to_green();
}

#[test]
#[ignore = "needs pytest-bdd, behave and cucumber-js"]
fn review_names_the_scenario_that_guards_a_line() {
    for till in [Till::pytest(), Till::behave(), Till::cucumber_js()] {
        till.has_its_lines_guarded_by_the_scenario();
    }
}

#[test]
#[ignore = "needs pytest-bdd, behave and cucumber-js"]
fn a_lock_lets_other_scenarios_and_their_steps_be_added() {
    let steps = [
        "\n@when('I dance')\ndef _():\n    print()\n",
        "\n@when('I dance')\ndef step(context):\n    print()\n",
        "When('I dance', function () {});\n",
    ];
    for (till, step) in [Till::pytest(), Till::behave(), Till::cucumber_js()].iter().zip(steps) {
        let project = &till.project;
        project.stdd(&["lock", "features/totals.feature::<n> of nothing"]).exits(0);
        project.append(FEATURE, DANCE).append(till.steps, step).stdd(&["verify"]).exits(0);
        project.replace(FEATURE, "    Given a till\n", "").stdd(&["verify"]).exits(1).says("of nothing");
    }
}

#[test]
#[ignore = "needs pytest-bdd, behave and cucumber-js"]
fn steps_that_cannot_load_break_their_scenarios_and_a_rename_is_not_proven() {
    for till in [Till::pytest(), Till::behave(), Till::cucumber_js()] {
        let project = &till.project;
        for path in [till.code, till.steps] {
            let names = [
                ("total(", "sum_up("),
                ("import total", "import sum_up"),
                ("{ total }", "{ sum_up }"),
                (".total =", ".sum_up ="),
            ];
            project.write(
                path,
                names.iter().fold(project.read(path), |text, (old, new)| text.replace(old, new)),
            );
        }
        project.proves("inconclusive");
        project.sh(&format!("rm {}", till.code));
        project.damascus(&["bdd-check"]).exits(1).says("cannot run");
    }
}

#[test]
#[ignore = "needs pytest-bdd"]
fn a_function_that_is_written_for_a_scenario_fails_with_it_and_is_not_blamed_apart() {
    let till = Till::pytest();
    let bound = "from pytest_bdd import scenario\n\n@scenario('features/totals.feature', '<n> of nothing')\ndef test_none():\n    pass";
    till.project.replace(till.steps, "scenarios('features')", bound).commit("test: bind one");
    till.project.append(FEATURE, "      | 2 |\n").commit("red: two of nothing");
    till.project.replace(till.code, "+", "*").commit("green: multiply");
    till.project.stdd(&["check", "HEAD~2..HEAD"]).exits(0).never_says("new-failure");
    till.project.proves_with(&["HEAD~2..HEAD"], "proven").says("<n> of nothing::2");
    till.project
        .append(FEATURE, THREE)
        .damascus(&["bdd-check"])
        .exits(1)
        .says("`Three at four` is picked up by no runner");
}

#[test]
#[ignore = "needs pytest-bdd"]
fn a_scenario_that_the_runner_refuses_or_leaves_out_is_unbound() {
    let project = Till::pytest().project;
    project.replace(FEATURE, "Given a", "* a").damascus(&["bdd-check"]).exits(1).says("cannot run");
    project.write(FEATURE, FEES).append(FEATURE, &THREE.replace("FR-001", "skip"));
    project.damascus(&["bdd-check"]).exits(1).says("`Three at four` is skipped");
    project.replace(FEATURE, "@skip", "@wip").damascus(&["bdd-check"]).exits(0);
    project
        .append("pytest.ini", "addopts = -m 'not wip'\n")
        .damascus(&["bdd-check"])
        .exits(1)
        .says("by no runner");
}

#[test]
#[ignore = "needs pytest-bdd"]
fn a_scenario_that_loses_its_outcome_or_is_deleted_is_reported() {
    let till = Till::pytest();
    let project = till.project.append(FEATURE, THREE).replace(till.code, "+", "*").commit("fix: multiply");
    project.replace(FEATURE, "    Then the total is 12\n", "").commit("test: tidy");
    project.stdd(&["check", "HEAD~..HEAD"]).says("test-weakened").says("Three at four");
    project.write(FEATURE, FEES).commit("test: tidy more");
    project.stdd(&["check", "HEAD~..HEAD"]).says("Three at four was deleted");
}

/// The tests install no Go modules, so this prints what godog does, around real subtests.
#[test]
#[ignore = "needs Go"]
fn godogs_subtests_are_its_scenarios_and_one_that_lacks_a_step_has_not_passed() {
    let project = Project::go();
    let test = "package shop\n\nimport (\n\t\"fmt\"\n\t\"testing\"\n)\n\nfunc TestFeatures(t *testing.T) {\n\
        t.Run(\"Three at four\", func(t *testing.T) {\nif Total(3, 4) != 12 {\nt.Errorf(\"wanted 12\")\n}\n})\n\
        t.Run(\"Dance\", func(t *testing.T) {})\nfmt.Println(\"2 scenarios (1 undefined)\")\n\
        fmt.Println(\"\\tctx.Step(`^I dance$`, iDance)\")\n}\n";
    let code = "package shop\n\nfunc Total(price, count int) int {\n\treturn price + count\n}\n";
    project.write("total.go", code).commit("start");
    project.write("totals_test.go", test).write(FEATURE, format!("Feature: Totals\n{THREE}{DANCE}"));
    project.replace("total.go", "+", "*").proves("proven").says(NAME);
    project.write("docs/specs/till.md", "# Till\n\n- FR-002: We dance.\n").replace(
        FEATURE,
        "  Scenario: Dance",
        "@FR-002\nScenario: Dance",
    );
    project.stdd(&["trace"]).says("Dance names FR-002, but is skipped");
}

#[test]
#[ignore = "needs cucumber-js"]
fn a_scenario_keeps_the_tags_and_the_background_of_its_rule() {
    let till = Till::cucumber_js();
    let rule = |name: &str, count: u8| {
        format!(
            "@FR-00{count}\nRule: {name}\nBackground:\nWhen {count} things cost 0 each\nScenario: {name}\nThen the total is {count}\n"
        )
    };
    let project =
        till.project.write(FEATURE, format!("Feature: Rules\n{}{}", rule("One", 1), rule("Two", 2)));
    project.stdd(&["flaky"]).exits(0).says("2 tests");
    project.write("docs/specs/till.md", "# Till\n\n- FR-002: Two are two.\n");
    project.stdd(&["trace"]).exits(0).says("totals.feature::Two").never_says("::One");
}

#[test]
#[ignore = "needs pytest-bdd"]
fn a_red_that_only_brings_the_steps_freezes_their_scenario_in_any_clone() {
    let till = Till::pytest();
    let project = till.project.append(FEATURE, DANCE).commit("docs: dance");
    project
        .append(till.steps, "\n@when('I dance')\ndef _():\n    assert total(3, 4) == 12\n")
        .commit("red: dance");
    project.stdd(&["status"]).says("Dance");
    project.replace(till.steps, "== 12", "== 7").stdd(&["verify"]).exits(1).says("I dance");
}
