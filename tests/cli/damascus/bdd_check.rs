//! `bdd-check` where no runner is installed. `runners/scenarios.rs` has it ask the real ones.

use crate::support::{Output, Project};

const TIPS: &str = "Feature: Tips\n  Scenario: Round\n    Given a bill of 10\n    Then the tip is 2\n";
const SPLIT: &str = "  Scenario: Split\n    Given a bill of 10\n    When we split it\n";
const PYTEST_STEPS: &str = "from pytest_bdd import given, then, parsers\n\
    @given(parsers.parse('a bill of {n:d}'))\ndef bill(n): pass\n\
    @then(parsers.re(r'the tip is \\d+'))\ndef tip(): pass\n";
const BEHAVE_STEPS: &str =
    "@given('a bill of {n:d}')\ndef bill(context, n): pass\n@step('the tip is 2')\ndef tip(context): pass\n";

fn check(project: &Project) -> Output {
    project.damascus(&["bdd-check"])
}

/// Asserts exactly which scenarios are unbound.
#[track_caller]
fn unbound(project: &Project, names: &[&str]) -> Output {
    let output = project.damascus(&["bdd-check", "--json"]);
    let json = output.json();
    let found: Vec<_> = json["findings"].as_array().unwrap().iter().map(|it| it["test"].clone()).collect();
    assert_eq!(found, names, "{output}");
    output.exits(i32::from(!names.is_empty()))
}

fn behave(feature: &str) -> Project {
    let project = Project::new();
    project.write("features/tips.feature", feature).write("features/steps/tips.py", BEHAVE_STEPS);
    project
}

fn pytest(binding: &str) -> Project {
    let project = Project::new();
    project.write("tests/features/tips.feature", TIPS).write("tests/conftest.py", PYTEST_STEPS);
    project.write("tests/test_tips.py", format!("from pytest_bdd import scenario, scenarios\n{binding}\n"));
    project.sh("rm -rf .git");
    project
}

#[test]
fn tags_streams_and_exit_codes_are_those_of_damascus() {
    let project = behave(TIPS);
    let output = check(&project).exits(0);
    assert!(output.stdout.starts_with("[BOUND]   features/tips.feature (1 scenario(s))\nOK: 1 "), "{output}");
    assert!(output.stderr.starts_with("[WARN]    features/tips.feature:2: `Round` is assumed"), "{output}");
    project.append("features/tips.feature", SPLIT).write("features/a.feature", "# Scenario: none\n");
    let output = check(&project).exits(1).says("features/tips.feature:7: ").says("When we split it");
    assert_eq!(output.stdout, "");
    assert!(output.stderr.starts_with("[EMPTY]   features/a.feature: "), "{output}");
    assert!(output.stderr.contains("\n[UNBOUND] features/tips.feature "), "{output}");
    assert!(output.stderr.lines().last().unwrap().starts_with("FAIL: "), "{output}");
}

#[test]
fn it_looks_only_where_it_is_told_and_needs_no_repository() {
    let project = behave(TIPS);
    project.sh("rm -rf .git");
    let inside = project.at("features");
    check(&inside).exits(1).says("FAIL: no .feature");
    assert_eq!(inside.damascus(&["bdd-check", "--json"]).exits(1).json()["ok"], false);
    let named = ["bdd-check", "--repo", "..", "--feature-dir", "./features/tips.feature"];
    inside.damascus(&[&named[..], &["--feature-dir", "features"]].concat()).exits(0).says("OK: 1 ");
    inside.damascus(&[&named[..], &["--feature-dir", "typo"]].concat()).exits(1).says("typo").says("FAIL: ");
    project.damascus(&["bdd-check", "--repo", "nowhere"]).exits(2).says("nowhere");
}

#[test]
fn gherkin_is_read_in_any_language_and_layout() {
    let french = "\u{feff}# note\n# language: fr\n@a @b\nFonctionnalité: P\n  Règles du jeu\n\n  Contexte:\n    Soit a bill of 10\n\
        \"\"\"json\nScénario: non\n\"\"\"\n  Règle: R\n  Plan du scénario: Rond\n    Alors the tip is <n>\n\n\
        Exemples:\n | n | x |\n # note\n | 2 | \\d |";
    let project = behave(&french.replace('\n', "\r\n"));
    check(&project).exits(0).says("(1 scenario(s))");
    project.append("features/tips.feature", "\n| 3 | |\n");
    unbound(&project, &["Rond"]).says("the tip is 3");
    project.replace("features/tips.feature", "of 10", "of ten").replace(
        "features/tips.feature",
        "| 3 |",
        "| 2 |",
    );
    unbound(&project, &["Rond"]).says("a bill of ten");
}

#[test]
fn a_keyword_that_begins_with_another_is_read_whole() {
    let spanish = "# language: es\nCaracterística: P\nRegla de negocio: R\nEscenario: E\nDado a bill of 10\n";
    let slovak = "# language: sk\rFunkcia: P\rScenár: E\rPokiaľ a bill of 10\rA tiež a bill of 11\r";
    check(behave(spanish).write("features/sk.feature", slovak)).exits(0).says("with 2 scenario(s)");
}

#[test]
fn a_scenario_that_runs_nothing_is_not_bound() {
    let outline = "  Scenario Outline: Idle\n    Given a bill of 10\n";
    for idle in [outline, &format!("{outline}  Examples:\n  | n |\n"), "  Scenario: Idle\n"] {
        unbound(&behave(&format!("{TIPS}{idle}")), &["Idle"]).says("runs nothing");
    }
}

#[test]
fn a_file_that_does_not_parse_names_its_line() {
    for (bad, line) in [("oops\n", 5), ("\n| a |\n| b | c\n", 7), ("\"\"\"\nopen\n", 5)] {
        let project = behave(&format!("{TIPS}{bad}{SPLIT}"));
        check(&project).exits(1).says(&format!("features/tips.feature:{line}: "));
    }
    let project = behave("Feature: x\nScenario: \u{1b}[2J\nGiven \u{1b}[2J\n");
    check(&project).exits(1).says("\\u{1b}[2J").never_says("\u{1b}");
    project.write("features/tips.feature", b"\xff\xfe\0\x01");
    check(&project).exits(1).says("tips.feature:1: ");
}

#[test]
fn pytest_bdd_binds_files_folders_and_single_scenarios() {
    for binding in [
        "scenarios('features')",
        "scenarios('other.feature', \"../tests/features/tips.feature\")",
        "scenarios('tips.feature', features_base_dir='tests/features')",
        "HERE = Path(__file__).resolve().parent\nscenarios(str(HERE / 'features'))",
        "from pytest_bdd import scenarios as bind\nbind('features')",
        "@scenario('features/tips.feature', scenario_name='Round')\ndef test_round(): pass",
    ] {
        unbound(&pytest(binding), &[]);
    }
    for binding in ["# scenarios('features')", "'''scenarios('features')'''", "scenarios('other.feature')"] {
        unbound(&pytest(binding), &["Round"]);
    }
}

#[test]
fn pytest_bdd_drops_the_first_of_two_namesakes() {
    let project = pytest("scenarios('features')");
    unbound(project.append("tests/features/tips.feature", &TIPS[14..]), &["Round"]).says("same name");
}

#[test]
fn behave_matches_by_keyword_and_with_any_matcher() {
    let project = behave(&format!("{TIPS}{SPLIT}"));
    let steps = "features/steps/more.py";
    unbound(
        project.write(steps, "@then('we split it')\ndef a(c): pass\n# @when('we split it')\n"),
        &["Split"],
    );
    unbound(
        project.write(steps, "use_step_matcher('re')\n@when('we (split|share) it')\ndef a(c): pass\n"),
        &[],
    );
}

#[test]
fn behave_takes_keywords_in_any_case_and_goes_on_from_the_background() {
    let project = behave("Feature: T\nBackground:\nwhen we pay\nScenario: Pay\nAND we pay\n");
    unbound(&project, &["Pay"]);
    unbound(project.append("features/steps/tips.py", "@when('we pay')\ndef pay(c): pass\n"), &[]);
}

#[test]
fn what_cannot_be_understood_is_no_alarm_and_is_said() {
    let project = behave(&format!("{TIPS}{SPLIT}"));
    for steps in
        ["@when(phrase())\ndef a(c): pass\n", "use_step_matcher('re')\n@when('(?!x).*')\ndef a(c): pass\n"]
    {
        check(project.write("features/steps/more.py", steps)).exits(0).says("[WARN]").says("Split");
    }
    check(&pytest("scenarios(find())")).exits(0).says("[WARN]");
}

#[test]
fn the_steps_of_cucumber_js_are_read() {
    let project = Project::new();
    let steps = "const { Given, When: act } = require('@cucumber/cucumber');\n\
        Given('a bill/check of {int}( euros)', n => {});\nact(/^THE tip is (\\d+)$/i, n => {});\n\
        // Given('we split it', () => {});\n";
    project.write("package.json", "{}").write("features/tips.feature", format!("{TIPS}{SPLIT}"));
    unbound(project.write("features/support/steps.js", steps), &["Split"]);
}

#[test]
fn the_steps_of_cucumber_rs_are_read() {
    let project = Project::new();
    let code = "use cucumber::{given, then, World};\n#[given(expr = \"a bill of {int}\")]\nfn a(w: &mut Shop) {}\n\
        #[then(regex = r\"tip is \\d\")]\nfn b(w: &mut Shop) {}\n#[then(\"we split it\")]\nfn c(w: &mut Shop) {}\n\
        fn main() { block_on(Shop::run(\"tests/features\")); /* Shop::run(\"e2e\") */ }\n";
    project.write("tests/shop.rs", code).write("tests/features/tips.feature", format!("{TIPS}{SPLIT}"));
    unbound(&project, &["Split"]);
}

#[test]
fn the_steps_of_godog_are_read() {
    let project = Project::new();
    let code = "package shop\nimport \"github.com/cucumber/godog\"\nfunc steps(ctx *godog.ScenarioContext) {\n\
        ctx.Step(`^a bill of (\\d+)$`, a)\nctx.Then(regexp.MustCompile(\"^the tip is \\\\d$\"), b)\n\
        ctx.Given(`^we split it$`, c)\n}\n\
        func TestAll(t *testing.T) { godog.TestSuite{Options: &godog.Options{Strict: true}}.Run() }\n";
    project.write("shop_test.go", code).write("features/tips.feature", format!("{TIPS}{SPLIT}"));
    unbound(&project, &["Split"]);
}
