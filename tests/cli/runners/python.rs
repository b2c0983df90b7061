use crate::support::{Project, tool};

const OLD: &str = r#"import json

def __getattr__(name):
    raise AttributeError(name)

def logged(function):
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)
    return wrapper

@logged
def rate(kind):
    return 19

def total(items):
    return sum(items)

def parse(text):
    return json.loads(text)

def upper(text):
    return text.upper()

def literal(text):
    return eval(text)

def find():
    return None

def inner():
    return total()

class Cart:
    pass
"#;

const NEW: &str = r"def rate(kind, year=0): return 7
def total(items, extra=0):
    if extra == 'raise': raise TypeError('not ours')
def parse(text): return 0
def upper(text): return 0
def literal(text): return 0
def find(): return 'found'
def inner(): return 0
def added(): return 0
class Cart:
    size = 0
    def __len__(self): return 0
";

const CASES: [(&str, &str); 19] = [
    (
        "missing_behind_an_assertion",
        "with __import__('unittest').TestCase().assertRaisesRegex(TypeError, 'not ours'): tax.total([], extra='raise')",
    ),
    (
        "missing_in_a_child",
        "__import__('subprocess').run(['python3', '-c', 'import tax; tax.added()'], check=True, capture_output=True)",
    ),
    (
        "fails_in_a_child",
        "__import__('subprocess').run(['python3', '-c', 'import tax; tax.total(None)'], check=True, capture_output=True)",
    ),
    ("fails_assertion", "assert tax.rate('book') == 7, 'ImportError: no attribute'"),
    ("fails_type_error", "tax.total(None)"),
    ("fails_in_library", "tax.parse(None)"),
    ("fails_attribute", "tax.upper(None)"),
    ("fails_syntax", "tax.literal('(')"),
    ("fails_on_none", "tax.find().upper()"),
    ("fails_own_call", "tax.inner()"),
    ("missing_name", "tax.added()"),
    ("missing_import", "from tax import added"),
    ("missing_attribute", "tax.Cart().size"),
    ("missing_operator", "len(tax.Cart())"),
    ("missing_keyword", "tax.total([], extra=1)"),
    ("missing_argument", "tax.total([], 1)"),
    ("missing_through_decorator", "tax.rate('book', year=1)"),
    ("missing_patch", "mock.patch('tax.added').start()"),
    ("idle", "tax.rate('book')"),
];

fn failing() -> Vec<&'static str> {
    CASES.iter().map(|(name, _)| *name).filter(|name| name.starts_with("fails")).collect()
}

fn rewritten() -> Project {
    let project = Project::python();
    project.write("tax.py", OLD).commit("start").write("tax.py", NEW);
    project
}

#[test]
#[ignore = "needs pytest: tests/run.sh"]
fn pytest_tells_failed_from_broken() {
    let project = rewritten();
    project.write("pytest.ini", "[pytest]\naddopts = -x\nfilterwarnings = error\n");
    project.write("tests/test_a.py", "from tax import added\ndef test_cannot_load(): assert added() == 0\n");
    project.write("tests/test_b.py", "import pytest, tax\nfrom unittest import mock\n");
    for (name, body) in CASES {
        project.append("tests/test_b.py", &format!("def test_{name}():\n    {body}\n"));
    }
    project.append(
        "tests/test_b.py",
        "@pytest.fixture\ndef new(): return tax.added()\ndef test_missing_fixture(new): pass\n",
    );
    project.proves("proven").by(&failing()).says("test_idle passes either way");
}

#[test]
#[ignore = "needs Python: tests/run.sh"]
fn unittest_tells_failed_from_broken() {
    let project = rewritten();
    let class = "class TaxTest(unittest.TestCase):\n";
    project.write(
        "tests/test_a.py",
        format!("import unittest\nfrom tax import added\n{class}    def test_a(self): added()\n"),
    );
    project.write("tests/test_b.py", format!("import tax, unittest\nfrom unittest import mock\n{class}"));
    for (name, body) in CASES {
        project.append(
            "tests/test_b.py",
            &format!("    def test_{name}(self):\n        with self.subTest():\n            {body}\n"),
        );
    }
    project.write(".stdd.toml", "[[suite]]\nrunner = \"unittest\"\n").proves("proven").by(&failing());
}

#[test]
#[ignore = "needs pytest: tests/run.sh"]
fn a_command_without_a_report_is_judged_from_its_traceback() {
    for command in ["python3 tests/check.py", "sh -c 'python3 -m py\"\"test tests/check.py'"] {
        let project = rewritten();
        project.write(".stdd.toml", format!("[[suite]]\nrunner = \"command\"\ncommand = '''{command}'''\n"));
        for (body, verdict) in
            [(CASES[3].1, "proven"), ("tax.total(None)", "proven"), ("tax.added()", "inconclusive")]
        {
            let check = format!(
                "import sys; sys.path.insert(0, '.')\nimport tax\ndef test_it():\n    {body}\nif __name__ == '__main__': test_it()\n"
            );
            project.write("tests/check.py", check).proves(verdict);
        }
    }
}

fn shop(path: &str) -> Project {
    let project = Project::python();
    project.write(path, "def rate():\n    return 1\n").write("tests/test_rate.py", "from shop import rate\n");
    project
}

fn fix<'p>(project: &'p Project, path: &str) -> &'p Project {
    project.commit("start").replace(path, "return 1", "return 2");
    project.append("tests/test_rate.py", "def test_rate():\n    assert rate() == 2\n")
}

/// An environment of the project's own that sees the pinned packages.
fn make_environment(project: &Project) {
    project.sh(&format!(
        "python3 -m venv --without-pip .venv; echo '{}'/lib/*/site-packages > \"$(echo .venv/lib/*/site-packages)/tools.pth\"",
        tool("python").display()
    ));
}

const PIP: &str = "python -m pip -q install --no-index --no-build-isolation --no-deps";

#[test]
#[ignore = "needs pytest: tests/run.sh"]
fn editable_installs_run_the_sandboxs_code_even_in_a_subprocess() {
    let mapped = "[tool.setuptools]\npackages = [\"shop\"]\npackage-dir = { shop = \"lib\" }\n";
    for (path, layout) in [("src/shop/__init__.py", ""), ("lib/__init__.py", mapped)] {
        let project = shop(path);
        project.write("pyproject.toml", format!("[project]\nname = \"shop\"\nversion = \"1\"\n{layout}"));
        make_environment(&project);
        project.sh(&format!(".venv/bin/{PIP} -e ."));
        fix(&project, path).write(path.replace("__init__", "added"), "x = 1\n").append(
            "tests/test_rate.py",
            "import importlib.util, subprocess, sys\n\
             def test_child(): subprocess.run([sys.executable, '-c', 'import shop; assert shop.rate() == 2'], env={}, check=True)\n\
             def test_absent(): assert importlib.util.find_spec('shop.added')\n",
        );
        let before = project.fingerprint();
        project.proves("proven").by(&["test_rate", "test_child"]).never_says("test_absent passes");
        assert_eq!(project.fingerprint(), before);
    }
}

#[test]
#[ignore = "needs pytest: tests/run.sh"]
fn an_installed_copy_is_inconclusive_and_setup_never_touches_the_users_environment() {
    let project = shop("src/shop/__init__.py");
    project
        .write("pyproject.toml", "[project]\nname = \"shop\"\nversion = \"1\"\n")
        .append(".gitignore", "build\n");
    make_environment(&project);
    fix(&project, "src/shop/__init__.py").sh(&format!(".venv/bin/{PIP} ."));
    project.proves("inconclusive").says("installed copy");
    project.write(".stdd.toml", format!("[[suite]]\nsetup = \"{PIP} -e .\"\n"));
    let before = project.fingerprint();
    project.proves("proven");
    assert_eq!(project.fingerprint(), before);
}

#[test]
#[ignore = "needs pytest: tests/run.sh"]
fn a_pythonpath_into_the_checkout_is_redirected_and_a_hard_coded_one_is_caught() {
    let project = shop("src/shop.py");
    fix(&project, "src/shop.py");
    project.clone().with("PYTHONPATH", project.root.join("src")).proves("proven");
    project
        .write("conftest.py", format!("import sys\nsys.path.insert(0, '{}/src')\n", project.root.display()));
    project.proves("inconclusive").says("loaded src/shop.py from your checkout");
}

#[test]
#[ignore = "needs pytest: tests/run.sh"]
fn the_projects_entry_point_is_used_whatever_it_does_to_the_path() {
    let project = shop("src/shop.py");
    fix(&project, "src/shop.py")
        .write("scripts/run-tests.sh", "PYTHONPATH=src python3 -m pytest -q\n")
        .proves("proven");
    make_environment(&project);
    project
        .write("scripts/run-tests.sh", "PYTHONPATH=src .venv/bin/python -m pytest -q\n")
        .proves("proven")
        .by(&["test_rate"]);
}

#[test]
#[ignore = "needs pytest: tests/run.sh"]
fn touched_tests_run_first_and_unrelated_failures_do_not_block() {
    let project = shop("shop.py");
    project.append(
        "tests/test_rate.py",
        "import os\ndef test_old():\n    open(os.environ['OUTSIDE'] + '/ran', 'w')\n    assert False\n",
    );
    fix(&project, "shop.py").proves("proven");
    assert!(!project.exists("../ran"));
    project
        .replace("tests/test_rate.py", "== 2", "> 0")
        .proves("unguarded")
        .says("with and without the change, tests/test_rate.py::test_old fails");
}

#[test]
#[ignore = "needs pytest: tests/run.sh"]
fn tests_that_skip_exit_or_are_never_collected_prove_nothing() {
    let cases = [
        ("tests/test_rate.py", "import pytest\npytestmark = pytest.mark.skip\n", "is skipped"),
        ("tests/test_rate.py", "def test_z(): import os; os._exit(0)\n", "process ended"),
        ("conftest.py", "collect_ignore_glob = ['tests/*']\n", "does not run"),
        ("conftest.py", "def pytest_sessionfinish(session): session.exitstatus = 0\n", "though tests failed"),
    ];
    for (path, text, reason) in cases {
        fix(&shop("shop.py"), "shop.py").append(path, text).proves("inconclusive").says(reason);
    }
}

#[test]
#[ignore = "needs pytest: tests/run.sh"]
fn doctests_parameters_and_xdist_work_in_a_latin1_crlf_file() {
    let project = Project::python();
    project
        .write("shop.py", b"# coding: latin-1\r\ndef rate():\r\n    return 1 # caf\xe9\r\n")
        .commit("start");
    project.write("shop.py", b"# coding: latin-1\r\ndef rate():\r\n    '''\r\n    >>> rate()\r\n    2\r\n    '''\r\n    return 2 # caf\xe9\r\n");
    project.write("test_shop.py", "import pytest, shop\n@pytest.mark.parametrize('n', [0, 1], ids=['a::b', 'c'])\ndef test_above(n): assert shop.rate() > n\n");
    project.write("pytest.ini", "[pytest]\naddopts = --doctest-modules -n 2\n");
    project.proves("proven").by(&["shop.py::shop::rate::(doctest)", "test_above[c]"]);
}

#[test]
#[ignore = "needs pytest"]
fn a_file_that_is_skipped_whole_does_not_break_the_suite() {
    let project = Project::python();
    project
        .write("pytest.ini", "")
        .write("test_old.py", "def test_old():\n    assert len('a') == 1\n")
        .commit("start");
    project.write(
        "test_new.py",
        "import pytest\nabsent = pytest.importorskip('absent')\ndef test_new():\n    assert absent.a == 1\n",
    );
    project.stdd(&["flaky"]).says("skipped").never_says("though no test did");
}
