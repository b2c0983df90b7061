//! Each side's code holds a word that the other side must never be shown.

use super::Agent;
use crate::support::Project;

const CODE: &str = "import sys\n\ndef rate(kind):\n    if 'pytest' in sys.modules and kind == 'SOURCEWORD':\n        return 1\n    \
    if kind == 'wine':\n        raise ValueError('SOURCEWORD')\n    return 7 if kind == 'book' else 19\n";
const TESTS: &str = "from shop import rate\n\ndef test_usual():\n    assert rate('TESTWORD') == 19\n    assert rate('TESTWORD 2') == 19\n";
const MORE_TESTS: &str = "\ndef test_book():\n    assert rate('book') == 7, 'TESTWORD'\n\ndef test_idle():\n    assert 'TESTWORD' == 'TESTWORD'\n";
const FAILING: &str = "\ndef test_wine():\n    assert rate('wine') == 'TESTWORD'\n\ndef test_food():\n    assert rate('TESTWORD') == 0\n";

fn everything_said(project: &Project) -> String {
    let commands = [
        "prove HEAD",
        "prove HEAD --by hunk",
        "mutate HEAD",
        "smells HEAD",
        "check HEAD",
        "quality",
        "flaky --runs 2",
        "prove",
        "split",
        "gate",
        "doctor",
    ];
    let runs = commands
        .iter()
        .flat_map(|command| ["text", "json"].map(|format| format!("git stdd {command} --format {format}")));
    let said = runs
        .map(|command| format!("$ {command}\n{}\n", project.run("sh", &["-c", &command])))
        .collect::<String>();
    let agent = Agent::in_place(project.clone());
    format!("{said}{}{}", agent.stops(), project.stdd(&["judge", "list", "--json"]))
}

#[test]
#[ignore = "needs pytest"]
fn no_command_shows_a_role_the_other_sides_code() {
    let project = Project::python().lean();
    project
        .write(".hats/qa/run-tests.sh", "exec python -m pytest .hats/qa \"$@\"\n")
        .write(".hats/qa/test_shop.py", TESTS);
    project.write("shop.py", "def rate(kind):\n    return 19\n");
    project.write(".stdd.toml", "[quality]\nlint = \"cat shop.py .hats/qa/test_shop.py; false\"\n");
    project.stdd(&["init"]).exits(0);
    project.commit("feat: rates");
    project.write("shop.py", CODE).replace(
        ".hats/qa/test_shop.py",
        "    assert rate('TESTWORD 2') == 19\n",
        "",
    );
    project.append(".hats/qa/test_shop.py", MORE_TESTS).commit("feat: books");
    project
        .append(".hats/qa/test_shop.py", FAILING)
        .append("shop.py", "\nLIMIT = 'SOURCEWORD'\n")
        .git(&["add", "--all"]);

    let shown = |role: &str| {
        let said = everything_said(&project.clone().with("HATS_ROLE", role));
        assert!(said.contains("test_food") && said.contains("proven") && said.contains("survived"), "{said}");
        (["SOURCEWORD", "TESTWORD"].map(|word| said.contains(word)), said)
    };
    assert_eq!(shown("cto").0, [true, true]);
    for (role, expected) in [("qa", [false, true]), ("developer", [true, false])] {
        let (words, said) = shown(role);
        assert_eq!(words, expected, "{said}");
    }
}

#[test]
#[ignore = "needs pytest"]
fn a_run_that_fails_outside_its_tests_quotes_nothing_to_a_role() {
    let project = Project::python();
    let ending =
        "def pytest_sessionfinish(session):\n    print('TEST' + 'WORD')\n    session.exitstatus = 1\n";
    project.write(".hats/qa/notes.md", "").write("conftest.py", ending).write("shop.py", "RATE = 19\n");
    project.write("test_shop.py", "def test_rate():\n    assert True\n").commit("feat: rates");
    project.write("shop.py", "RATE = 7\n").commit("fix: the rate");
    let proof = "git damascus revert-proof --json --base-ref HEAD~1 --prod-file shop.py --test-cmd 'python -m pytest'";
    for command in ["git stdd quality --json", proof] {
        let said = |role| project.clone().with("HATS_ROLE", role).run("sh", &["-c", command]).to_string();
        assert_eq!(
            ["cto", "developer"].map(|role| said(role).contains("TESTWORD")),
            [true, false],
            "{command}"
        );
    }
}
