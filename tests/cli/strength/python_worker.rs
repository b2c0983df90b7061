//! `mutate` on Python, whose runner is started once and forked for each mutant.

use std::collections::BTreeSet;

use crate::support::Project;

const COUNTS_STARTS: &str = "import os\nprint('start', file=open(os.environ['OUTSIDE'] + '/starts', 'a'))\n";

/// Each line says in a comment what becomes of its mutants.
#[track_caller]
fn mutates_as_marked(project: &Project, code: &str) {
    let json = project.write("shop.py", code).stdd(&["mutate", "--json"]).json();
    let all = json["mutants"].as_array().unwrap().iter();
    let found =
        BTreeSet::from_iter(all.map(|it| (it["line"].as_u64().unwrap(), it["result"].as_str().unwrap())));
    let marked =
        (1..).zip(code.lines()).filter_map(|(number, line)| Some((number, line.split_once("  # ")?.1)));
    assert_eq!(found, BTreeSet::from_iter(marked), "{json:#}");
}

fn starts(project: &Project) -> usize {
    project.sh("cat $OUTSIDE/starts").lines().count()
}

#[test]
#[ignore = "needs pytest: tests/run.sh"]
fn pytest_starts_three_times_wherever_the_mutated_code_runs() {
    let code = "import functools, os
LIMIT = 50  # killed
SPARE = 7  # survived
seen = list()
def twice(function):
    def wrapper(count):
        return function(count) * 2  # killed
    return wrapper  # killed
@twice
def decorated(count):
    return count + 1  # killed
def default(count=3):  # killed
    return count  # killed
@functools.lru_cache(maxsize=None)
def cached():
    return 4  # killed
def shared():
    return 5  # killed
def in_child():
    return 6  # killed
def in_bare_child():
    return 7  # killed
def in_thread():
    return 8  # killed
def leave(is_over):
    while is_over:  # killed
        os._exit(is_over)  # survived
def unchecked():
    return 9  # survived
";
    let tests = "import subprocess, sys, time
from concurrent.futures import ThreadPoolExecutor
import pytest, shop
@pytest.fixture(scope='module')
def five():
    return shop.shared()
def printed(name, **options):
    return subprocess.check_output([sys.executable, '-c', f'import shop; print(shop.{name}())'], **options)
def test_first(five):
    shop.cached(), shop.unchecked(), shop.leave(False), shop.seen.append(1)
    assert shop.seen == [1]
def test_later(five):
    assert (five, shop.cached()) == (5, 4)
@pytest.mark.parametrize('now', [time.time_ns()])
def test_load(now):
    assert shop.LIMIT == 50
def test_calls():
    assert (shop.decorated(3), shop.default()) == (8, 3)
def test_child():
    assert printed('in_child') == b'6\\n'
def test_bare_child():
    assert printed('in_bare_child', env={}) == b'7\\n'
def test_thread():
    assert ThreadPoolExecutor().submit(shop.in_thread).result() == 8
";
    let project = Project::python().lean();
    project.write("conftest.py", COUNTS_STARTS).write("tests/test_shop.py", tests).commit("tests");
    mutates_as_marked(&project, code);
    assert_eq!(starts(&project), 3);
}

#[test]
#[ignore = "needs pytest: tests/run.sh"]
fn what_forks_would_share_or_lack_kills_no_mutant() {
    let code = "LIMIT = 50  # survived\nnames = list()\ndef fee(a):\n    return a + 1  # survived\n\
        def unused():\n    return 2  # unrun\n";
    let with_thread = "import queue, threading\njobs, done = queue.Queue(), queue.Queue()\n\
        threading.Thread(target=lambda: done.put(jobs.get()()), daemon=True).start()\n\
        def test_fee():\n    jobs.put(lambda: shop.fee(1))\n    done.get()\n";
    let with_folder = "import os, tempfile\nfolder = tempfile.mkdtemp(dir=os.environ['OUTSIDE'])\n\
        def test_fee():\n    os.mkdir(folder + '/once')\n    shop.fee(1)\n";
    let leaning = "def test_fee():\n    shop.fee(1)\n    assert shop.names\n";
    for test in [with_thread, with_folder, leaning] {
        let project = Project::python().lean();
        project.write("conftest.py", "").write("tests/test_shop.py", format!("import shop\n{test}"));
        project.write("tests/test_z.py", "import shop\nshop.names.append(1)\n").commit("tests");
        mutates_as_marked(&project, code);
    }
}

#[test]
#[ignore = "needs pytest: tests/run.sh"]
fn unittest_is_forked_too() {
    let code = "LIMIT = 50  # killed\ndef shared():\n    return 5  # killed\ndef fee():\n    return 6  # survived\n\
        def unused():\n    return 2  # unrun\n";
    let tests = "import unittest, shop
class Shop(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.five = shop.shared()
    def test_a(self):
        shop.fee()
    def test_b(self):
        self.assertEqual((self.five, shop.LIMIT), (5, 50))
";
    let project = Project::new();
    project.write(".stdd.toml", "[[suite]]\ncommand = \"python3 -m unittest test_shop\"\n");
    project.write("test_shop.py", format!("{COUNTS_STARTS}{tests}")).commit("tests");
    mutates_as_marked(&project, code);
    assert_eq!(starts(&project), 3);
}
