//! pytest and unittest with the options and commands that projects give them.

use crate::support::Project;

const BUG: &str = "def total(a, b):\n    return a + b\n";
const TEST: &str = "from shop import total\ndef test_total(): assert total(3, 4) == 12\n";
const FAILS: &str = "def test_old(): assert 1 > 2\n";

fn shop(files: &[(&str, &str)]) -> Project {
    let project = Project::python();
    project.write("shop.py", BUG.replace('+', "*"));
    files.iter().for_each(|(path, text)| _ = project.write(path, text));
    project.commit("start");
    project
}

fn refuses_the_bug(project: &Project) {
    project.write("shop.py", BUG).git(&["add", "."]);
    project.stdd(&["gate"]).exits(1).says("test_total");
}

#[test]
#[ignore = "needs pytest: tests/run.sh"]
fn neither_an_old_failure_nor_a_sudden_end_hides_a_later_test_or_step() {
    refuses_the_bug(&shop(&[
        (".stdd.toml", "[[suite]]\ncommand = 'python3 -m pytest --stepwise a && python3 -m pytest --sw b'\n"),
        ("a/test_old.py", FAILS),
        ("b/test_a.py", "import os\nos._exit(0)\n"),
        (
            "b/test_b.py",
            &format!("import os\ndef test_ends(): os._exit(0)\ndef test_also_old(): assert 0\n{TEST}"),
        ),
    ]));
}

#[test]
#[ignore = "needs Python: tests/run.sh"]
fn unittest_goes_on_after_a_sudden_end_in_the_command_that_tox_states() {
    let tests = "import os, shop, unittest\nclass A(unittest.TestCase):\n def test_ends(self): os._exit(0)\n \
        def test_total(self): self.assertEqual(shop.total(3, 4), int(os.environ['TOTAL']))\n";
    refuses_the_bug(&shop(&[
        ("tox.ini", "[testenv]\nchangedir = checks\nsetenv = TOTAL = 12\ncommands = python -m unittest -f\n"),
        ("checks/test_a.py", tests),
    ]));
}

#[test]
#[ignore = "needs pytest: tests/run.sh"]
fn a_stated_command_keeps_its_markers_and_loses_its_installs_and_absent_plugins() {
    let makefile =
        "test:\n\tpip install x; touch \"$$OUTSIDE/ran\"\n\tpytest --absent=1 --cov tests -m 'not live'\n";
    let project = shop(&[("Makefile", makefile), ("shop.py", BUG)]);
    let others = "import os, pytest\n@pytest.mark.live\ndef test_live(): open(os.environ['OUTSIDE'] + '/ran', 'w')\n\
        @pytest.mark.xfail\ndef test_expected(): assert total(3, 4) == 12\n";
    project.replace("shop.py", "+", "*").write("tests/test_shop.py", format!("{TEST}{others}"));
    project.proves("proven").by(&["test_total"]);
    assert!(!project.exists("../ran"));
}

#[test]
#[ignore = "needs pytest: tests/run.sh"]
fn a_plain_script_after_the_runner_is_a_test_too() {
    refuses_the_bug(&shop(&[
        ("Makefile", "test:\n\tpytest\n\tsh checks/test_total.sh\n"),
        ("test_other.py", "def test_other(): assert len('a') == 1\n"),
        ("checks/test_total.sh", "python3 -c 'import shop; assert shop.total(3, 4) == 12'\n"),
    ]));
}

#[test]
#[ignore = "needs pytest: tests/run.sh"]
fn a_missed_coverage_threshold_refuses_a_commit_and_spoils_no_proof() {
    // It stands in for pytest-cov, which fails the session in this way.
    let plugin = "import types\nclass Cov:\n    cov_total, options = 75, types.SimpleNamespace(cov_fail_under=100)\n    \
        def pytest_runtest_logfinish(self):\n        self.session.testsfailed += bool(self.options.cov_fail_under)\n    \
        def pytest_sessionstart(self, session): self.session = session\n\
        def pytest_configure(config): config.pluginmanager.register(Cov(), '_cov')\n";
    let project = shop(&[("conftest.py", plugin), ("test_shop.py", TEST)]);
    project.replace("shop.py", "a * b", "a * abs(b)").git(&["add", "."]);
    project.stdd(&["gate"]).exits(1).says("coverage is 75%");
    project.proves("unguarded");
}

#[test]
#[ignore = "needs pytest: tests/run.sh"]
fn a_test_that_passes_on_its_rerun_has_passed() {
    let project = shop(&[("pytest.ini", "[pytest]\naddopts = --reruns 1\n"), ("shop.py", BUG)]);
    let retried = "TRIES = []\ndef test_network():\n    TRIES.append(1)\n    assert len(TRIES) > 1\n";
    project.replace("shop.py", "+", "*").write("test_shop.py", format!("{TEST}{retried}"));
    project.proves("proven").by(&["test_total"]);
}

#[test]
#[ignore = "needs pytest: tests/run.sh"]
fn flaky_runs_the_tests_in_one_process_under_xdist() {
    let project = shop(&[("pytest.ini", "[pytest]\naddopts = -n 2\n")]);
    project
        .write("test_order.py", "SEEN = []\ndef test_a(): SEEN.append(1)\ndef test_b(): assert not SEEN\n");
    project.stdd(&["flaky"]).exits(1).says("test_b");
}

#[test]
#[ignore = "needs pytest: tests/run.sh"]
fn narrowing_the_command_of_ci_is_noticed() {
    let workflow = "on: push\njobs:\n  test:\n    steps:\n      - run: pytest\n";
    let tests = format!("{TEST}def test_other(): assert total(1, 1) == 1\n");
    let project = shop(&[(".github/workflows/ci.yml", workflow), ("test_shop.py", &tests)]);
    project.replace(".github/workflows/ci.yml", "pytest", "pytest -k 'not total'").commit("ci: tidy");
    project.stdd(&["check", "HEAD~..HEAD"]).says("test_total").says("no longer runs");
}

#[test]
#[ignore = "needs Python: tests/run.sh"]
fn the_environment_that_poetry_keeps_outside_the_project_is_used() {
    let project = shop(&[("pyproject.toml", "[tool.poetry]\nname = 'shop'\n"), ("shop.py", BUG)]);
    project.sh(r#"code=$(python3 -c 'import base64, hashlib, os
print(base64.urlsafe_b64encode(hashlib.sha256(os.getcwdb()).digest()).decode()[:8])')
        own="$OUTSIDE/poetry/virtualenvs/shop-$code-py3.11"
        python3 -m venv --without-pip "$own"; echo 'TOTAL = 12' > "$(echo "$own"/lib/*/site-packages)/rates.py""#);
    let test = "import rates, shop, unittest\nclass A(unittest.TestCase):\n \
        def test_total(self): self.assertEqual(shop.total(3, 4), rates.TOTAL)\n";
    project.replace("shop.py", "+", "*").write("test_shop.py", test);
    project.clone().with("POETRY_CACHE_DIR", project.outside.join("poetry")).proves("proven");
}

#[test]
#[ignore = "needs Python: tests/run.sh"]
fn an_environment_that_only_holds_nox_gives_way_to_the_one_with_the_tests_packages() {
    let project = shop(&[(".gitignore", ".venv\n.nox\n"), ("pytest.ini", ""), ("shop.py", BUG)]);
    project.sh(&format!(
        "for it in .venv .nox/tests-3-10 .nox/tests-idle; do python3 -m venv --without-pip $it; done; cd .nox/tests-3-10
         echo '{}'/lib/*/site-packages > \"$(echo lib/*/site-packages)/tools.pth\"; touch bin/pytest",
        crate::support::tool("python").display()
    ));
    project
        .replace("shop.py", "+", "*")
        .write("test_shop.py", "import shop\ndef test_total(): assert shop.total(3, 4) == 12\n");
    let path =
        std::env::split_paths(&project.variables["PATH"]).filter(|folder| !folder.join("pytest").exists());
    project.clone().with("PATH", std::env::join_paths(path).unwrap()).proves("proven");
}
