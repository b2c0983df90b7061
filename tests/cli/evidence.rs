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
    gate(&shop.project).finds(&["no-evidence"], &[]).says("no test passes").says("SHOP_KEY");
    shop.play("commit 'refactor: fee'");
    assert_eq!(shop.check(&[]).exits(1).rules("error"), ["no-evidence"]);
    shop.project.stdd(&["doctor"]).exits(1).says("SHOP_KEY");
    shop.play("add README.md 'Words need no test.'");
    gate(&shop.project).finds(&[], &[]);
}

#[test]
#[ignore = "needs pytest"]
fn a_file_that_the_sandbox_lacks_excuses_no_new_failure() {
    let shop = advisory(
        "add .gitignore .env; add .env 0; edit shop.py 'return 5' 'return 5 + int(open(\".env\").read())'",
    );
    shop.play("break_fee");
    gate(&shop.project).finds(&["new-failure"], &[]);
}

#[test]
#[ignore = "needs pytest"]
fn a_test_file_that_never_loads_counts_against_the_code_that_it_imports() {
    let shop = advisory(
        "add charts.py 'import colours'; add colours.py 'RED = 1'
         add tests/test_charts.py 'import not_installed\\nimport charts\\n\\ndef test_red():\\n    assert charts.colours.RED'",
    );
    shop.play("fix");
    gate(&shop.project).finds(&[], &[]);
    shop.play("git reset -q --hard; edit colours.py 1 0");
    gate(&shop.project).finds(&["no-evidence"], &[]).says("no test of colours.py");
    // Another test passes with the file, so there is some evidence, and a doubt.
    shop.play(
        "git reset -q --hard; add $TESTS 'import charts'; commit 'test: charts'; add charts.py 'SIZE = 2'",
    );
    gate(&shop.project).finds(&[], &["inconclusive"]).says("tests of charts.py");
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
    for fault in ["kill -KILL $$", "cat \"$OUTSIDE/fault\"; exit 1"] {
        let project = Project::shell();
        let test = format!("if [ -e \"$OUTSIDE/fault\" ] && grep -q + double.sh; then {fault}; fi\n");
        project.append("test.sh", &test).write("double.sh", "echo $(($1 * 2))\n");
        project.write("../fault", "write: No space left on device\n");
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
#[ignore = "needs Node.js"]
fn tests_that_all_fail_in_their_hook_are_no_evidence() {
    let shop = Shop::script();
    shop.play("rm .stdd.toml; add $TESTS \"require('node:test').beforeEach(() => { throw new Error('no database'); });\"");
    shop.play("commit 'test: a hook'; break_fee");
    gate(&shop.project).finds(&["no-evidence"], &[]).says("no test passes");
}

#[test]
#[ignore = "needs pytest"]
fn a_file_whose_tests_are_skipped_or_start_it_as_a_program_is_not_passed_in_silence() {
    let shop = advisory(
        "add cli.py 'print(1)'; add tests/test_cli.py 'import not_installed\\nCOMMAND = \"python3 cli.py\"'
         add gpu.py 'SIZE = 1'
         add tests/test_gpu.py 'import gpu, pytest\\n@pytest.mark.skip\\ndef test_size():\\n    assert gpu.SIZE'",
    );
    shop.play("edit gpu.py 1 0");
    gate(&shop.project).finds(&[], &["inconclusive"]).says("tests of gpu.py");
    shop.play("git reset -q --hard; edit cli.py 1 0");
    gate(&shop.project).finds(&["no-evidence"], &[]).says("no test of cli.py");
}

#[test]
#[ignore = "needs mocha: tests/run.sh"]
fn a_group_whose_hook_failed_before_too_is_inherited() {
    let project = Project::node("mocha");
    project.write("shop.js", "exports.fee = 5;\n");
    project.write("test/shop.js", "it('fee', () => require('node:assert').ok(require('../shop.js').fee));\n");
    project.write(
        "test/db.js",
        "describe('db', () => { before(() => { throw new Error('none'); }); it('saves', () => {}); });\n",
    );
    project.commit("feat: start").append("shop.js", "exports.rate = 7;\n");
    gate(&project).finds(&[], &[]).says("inherited-failure");
}
