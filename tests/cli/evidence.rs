//! No evidence, no pass: what the gates say when the tests that a change needs did not run, or cannot be believed.

use crate::support::{Output, Project, Shop};

/// The Python shop in the default mode, which is the most lenient.
fn advisory(script: &str) -> Shop {
    let shop = Shop::python();
    shop.play(&format!("rm .stdd.toml; {script}; commit 'chore: start'; git tag -f base"));
    shop
}

fn gate(project: &Project) -> Output {
    project.git(&["add", "--all"]);
    project.stdd(&["gate", "--json"])
}

#[test]
#[ignore = "needs pytest"]
fn a_suite_that_never_loads_holds_nowhere() {
    let shop = advisory("add tests/conftest.py 'import os\\nKEY = os.environ[\"SHOP_KEY\"]'");
    shop.play("break_fee");
    gate(&shop.project).finds(&["no-evidence"], &[]).says("no test ran").says("SHOP_KEY");
    shop.play("commit 'refactor: fee'");
    assert_eq!(shop.check(&[]).exits(1).rules("error"), ["no-evidence"]);
    shop.project.stdd(&["doctor"]).exits(1).says("SHOP_KEY");
    shop.play("add README.md 'Words need no test.'");
    gate(&shop.project).finds(&[], &[]);
}

#[test]
#[ignore = "needs pytest"]
fn a_file_that_the_sandbox_lacks_is_named_with_the_setting_that_brings_it() {
    let shop = advisory(
        "add .gitignore .env; add .env 0; edit shop.py 'return 5' 'return 5 + int(open(\".env\").read())'",
    );
    shop.play("break_fee");
    gate(&shop.project).finds(&["no-evidence"], &[]).says(r#"borrow = [\".env\"]"#);
    shop.play("git stash -q; add .stdd.toml 'borrow = [\".env\"]'; commit 'chore: borrow'; git stash pop -q");
    gate(&shop.project).finds(&["new-failure"], &[]);
}

#[test]
#[ignore = "needs pytest"]
fn a_test_file_that_never_loads_counts_against_the_code_that_it_imports() {
    let shop = advisory(
        "add charts.py 'import colours'; add colours.py 'RED = 1'; add __init__.txt ''
         add tests/test_charts.py 'import not_installed\\nimport charts\\n\\ndef test_red():\\n    assert charts.colours.RED'",
    );
    shop.play("fix");
    gate(&shop.project).finds(&[], &[]);
    shop.play("git reset -q --hard; edit colours.py 1 0");
    gate(&shop.project).finds(&["no-evidence"], &[]).says("none of the tests of colours.py ran");
    // Another test passes with the file, so there is some evidence, and a doubt.
    shop.play(
        "git reset -q --hard; add $TESTS 'import charts'; commit 'test: charts'; add charts.py 'SIZE = 2'",
    );
    gate(&shop.project).finds(&[], &["inconclusive"]).says("some tests of charts.py");
}

#[test]
fn an_old_failure_of_a_command_that_is_one_test_excuses_no_change() {
    let project = Project::shell();
    project.append("test.sh", "exit 1\n").commit("test: an old failure").write("double.sh", "echo 0\n");
    gate(&project).finds(&["no-evidence"], &[]).says("counts as one test");
}

#[test]
#[ignore = "needs Node.js"]
fn a_failure_that_comes_with_an_upgrade_is_not_inherited() {
    let shop = Shop::script();
    shop.play(
        "rm .stdd.toml; add node_modules/fees/index.js 'exports.fee = 5;'; edit $CODE 5 'require(\"fees\").fee'
         add $TESTS \"it('rate', () => { assert.ok(shop.rate()); });\"
         add package-lock.json '{\"fees\":\\n\"1.0.0\"}'; commit 'feat: fees'
         edit node_modules/fees/index.js 5 6; edit package-lock.json 1.0.0 2.0.0",
    );
    gate(&shop.project).finds(&["no-evidence"], &[]).says("package-lock.json changes");
    shop.play("git reset -q --hard; edit $CODE 19 7");
    gate(&shop.project).finds(&[], &[]).says("inherited-failure");
}

#[test]
fn a_stored_result_lasts_as_long_as_the_variables_that_it_ran_with() {
    let project = Project::shell();
    project.append("test.sh", "echo >> \"$OUTSIDE/runs\"; [ \"$REGION\" = north ]\n").commit("test: region");
    project.write("double.sh", "echo 4\n");
    let north = project.at(".").with("REGION", "north");
    gate(&north).exits(0);
    gate(&north.with("SHLVL", "7").with("TMUX_PANE", "%3")).exits(0);
    assert_eq!(project.read("../runs").len(), 1);
    gate(&project.at(".").with("REGION", "south")).exits(1);
}

#[test]
#[ignore = "needs pytest"]
fn a_stored_failure_of_the_parent_excuses_nothing() {
    let shop = advisory(
        "add $TESTS '    import os\\n    assert os.path.exists(os.environ[\"OUTSIDE\"] + \"/up\")\\n\\ndef test_rate():\\n    assert rate()'",
    );
    shop.play("fix");
    gate(&shop.project).finds(&[], &[]).says("inherited-failure");
    shop.play("git reset -q --hard; touch ../up; break_fee");
    gate(&shop.project).finds(&["new-failure"], &[]);
}

#[test]
fn a_failure_of_the_machine_proves_nothing_and_is_not_stored() {
    for fault in ["kill -KILL $$", "echo 'write: No space left on device'; exit 1"] {
        let project = Project::shell();
        let test = format!("if [ -e \"$OUTSIDE/fault\" ] && grep -q + double.sh; then {fault}; fi\n");
        project.append("test.sh", &test).write("double.sh", "echo $(($1 * 2))\n").write("../fault", "");
        let output = project.stdd(&["prove"]).never_says("\nproven");
        assert_ne!(output.code, Some(0), "{output}");
        project.sh("rm ../fault");
        project.proves("unguarded");
    }
}

#[test]
#[ignore = "needs pytest"]
fn a_case_with_a_random_name_is_the_same_test_in_each_run() {
    let shop = advisory("true");
    shop.play(
        "add $TESTS 'import uuid\\n@pytest.mark.parametrize(\"order\", [str(uuid.uuid4())])\\ndef test_rate(order):\\n    assert rate() == 7'; fix",
    );
    shop.project.proves("proven");
    shop.play("commit 'fix: rate'; edit $CODE 7 8");
    gate(&shop.project).finds(&["new-failure"], &[]);
}

#[test]
fn a_test_that_flickers_proves_nothing_in_either_program() {
    let project = Project::shell();
    let flicker = "echo >> \"$OUTSIDE/runs\"; [ $(($(wc -l < \"$OUTSIDE/runs\") % 2)) = 1 ]\n";
    project.append("test.sh", flicker).write("double.sh", "echo $(($1 * 2))\n").commit("fix: double");
    project.proves_with(&["HEAD"], "inconclusive");
    project.write("../runs", "");
    let line = "damascus revert-proof --base-ref HEAD~1 --prod-file double.sh --test-cmd";
    project.run("git", &[line.split(' ').collect(), vec!["sh test.sh"]].concat()).exits(1).never_says("RED:");
}

#[test]
fn a_change_of_which_nothing_can_be_mutated_does_not_hold() {
    let project = Project::shell();
    let padding = "# x\n".repeat(600_000);
    project.write("rate.py", format!("def rate():\n    return 1\n{padding}"));
    project.stdd(&["mutate"]).exits(1).says("rate.py");
}
