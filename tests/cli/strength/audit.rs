//! The mutants whose results a short cut could change.

use crate::support::{Output, Project};

/// `line result` of each mutant that turns `from` into something else.
fn results(output: &Output, from: &str) -> Vec<String> {
    let json = output.json();
    let own = json["mutants"].as_array().unwrap().iter().filter(|it| it["from"] == from);
    own.map(|it| format!("{} {}", it["line"], it["result"].as_str().unwrap())).collect()
}

fn mutate(project: &Project, options: &[&str]) -> Output {
    project.stdd(&[&["mutate", "--json"], options].concat())
}

#[test]
#[ignore = "needs pytest"]
fn a_test_kills_by_what_another_left_and_never_by_text_or_an_old_failure() {
    let project = Project::python();
    project.write("tests/test_old.py", "def test_old():\n    assert 1 == 2\n").commit("start");
    let code = "STORE = []\ndef add():\n    STORE.append(7)\ndef weak():\n    return 7\ndef idle():\n    return 7\n\
        def strong():\n    return 7\nimport sys\nif sys.platform == 'win32':\n    WIDTH = 7\n";
    project.write("shop.py", code).write("copy.txt", code);
    project.write(
        "tests/test_a.py",
        "import shop\ndef test_adds():\n    shop.add()\n    shop.weak()\n    assert shop.strong() == 7\n",
    );
    project.write(
        "tests/test_b.py",
        "import shop, subprocess\ndef test_holds():\n    assert shop.STORE == [7]\n\
         def test_copy():\n    subprocess.check_call(['cmp', 'shop.py', 'copy.txt'])\n",
    );
    let output = mutate(&project, &[]).exits(1).says("inherited-failure");
    assert_eq!(results(&output, "7"), ["3 killed", "5 survived", "7 unrun", "9 killed", "12 unbuilt"]);
    assert_eq!(output.rules("warning"), ["text-only"]);
    assert_eq!(mutate(&project, &[]).stdout, output.stdout);
    project.replace(
        "shop.py",
        "idle():\n    return 7",
        "idle():\n    return 7  # stdd-allow: survived: later",
    );
    project.sh("cp shop.py copy.txt");
    mutate(&project, &[]).never_says("no test runs this");
}

#[test]
#[ignore = "needs pytest"]
fn what_one_mutant_leaves_behind_kills_no_other() {
    let project = Project::python();
    project.commit("start").write("shop.py", "def adult(age):\n    return age >= 18\n");
    let test = "import os, shop\ndef test_adult():\n    os.mkdir(LOCK)\n    assert shop.adult(40)\n    os.rmdir(LOCK)\n";
    project.write("tests/test_shop.py", test.replace("LOCK", "'lock'"));
    assert_eq!(results(&mutate(&project, &[]), ">="), ["2 killed", "2 survived"]);
    project.write("tests/test_shop.py", test.replace("LOCK", "os.environ['OUTSIDE'] + '/lock'"));
    mutate(&project, &[]).exits(1).says("no longer passes on the unmutated code");
}

#[test]
fn jobs_that_collide_kill_nothing_and_each_has_a_number() {
    let project = Project::new();
    let command = "echo $GIT_STDD_JOB >> $OUTSIDE/jobs; mkdir $OUTSIDE/lock && python3 a.py && sleep 0.3 && rmdir $OUTSIDE/lock";
    project.write(".stdd.toml", format!("[[suite]]\ncommand = '{command}'\n")).commit("start");
    project.write("a.py", "A = 7\nB = 7\nC = 7\n");
    assert_eq!(results(&mutate(&project, &["--jobs", "2"]), "7"), ["1 survived", "2 survived", "3 survived"]);
    assert_eq!(project.sh("sort -u $OUTSIDE/jobs | xargs").trim(), "1 2");
}

#[test]
fn a_command_that_compares_text_kills_nothing() {
    let project = Project::new();
    project.write(".stdd.toml", "[[suite]]\ncommand = 'cmp a.py a.txt'\n").commit("start");
    project.write("a.py", "A = 7\n").write("a.txt", "A = 7\n");
    mutate(&project, &[]).finds(&["inconclusive"], &[]).says("only a comment is added to a.py");
}

#[test]
#[ignore = "needs pytest"]
fn a_later_test_kills_a_mutant_that_overlaps_a_true_survivor() {
    let project = Project::python();
    let code = "STORE = []\ndef add():\n    STORE.append(7)\ndef fee():\n    return 5\n";
    let tests = "import shop\ndef test_adds():\n    shop.add()\ndef test_holds():\n    assert len(shop.STORE) == 1\n\
        def test_fee():\n    assert shop.fee() == 5\n";
    project.commit("start").write("shop.py", code).write("tests/test_shop.py", tests);
    let output = mutate(&project, &[]);
    assert_eq!([results(&output, "7"), results(&output, "STORE.append(7)")], [["3 survived"], ["3 killed"]]);
}
