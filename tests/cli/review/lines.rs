use super::{FEE, FEE_TESTS, branch, on_branch, with_fee};
use crate::support::{Project, Shop};

#[test]
fn the_net_change_is_judged_with_the_uncommitted_work() {
    let project = branch(&[]);
    project
        .write("shop.py", FEE)
        .commit("docs: fees")
        .write("tests/test_shop.py", FEE_TESTS)
        .commit("test: fees");
    let output = project.reviewed(&["--strict"]).exits(0).is("ready", &[]);
    assert_eq!(output.evidence(), "2 guarded, 3 guarded, 4 guarded");
    assert!(output.stderr.starts_with("git stdd: "), "{output}");

    project.replace("tests/test_shop.py", "fee(50)", "fee(60)");
    project.append("shop.py", "def refund(amount):\n    left = amount - 1\n    return left\n");
    let output = project.reviewed(&[]).exits(0).is("look", &["survived", "unrun"]);
    assert_eq!(output.evidence(), "2 weak, 3 guarded, 4 guarded, 6 unrun, 7 unrun");
    let text = project
        .stdd(&["review", "--strict"])
        .exits(1)
        .says("look: 2 items to read, which strict mode refuses");
    text.says("in `refund` (and 1 more: line 7)").says("add a test of `fee`");
    project.stdd(&["review", "--format", "markdown"]).says("## ⚠️").never_says("✅");
    project.reviewed(&["main..work"]).is("ready", &[]);

    let waivers = "Stdd-Allow: survived shop.py: it is going away";
    project
        .commit(&format!("feat: refunds\n\n{waivers}"))
        .reviewed(&["--strict"])
        .exits(0)
        .is("look", &["waiver"]);
}

#[test]
fn an_edit_with_no_mutant_is_taken_back() {
    let code = "def low(a):\n    return min(a)\ndef high(a):\n    return max(a)\ndef pick(a):\n    it = low(a)\n    return it\n";
    let project = branch(&[
        ("shop.py", code),
        ("tests/test_shop.py", "import shop\ndef test_one():\n    assert shop.pick([3]) == 3\n"),
    ]);
    project.replace("shop.py", "it = low", "it = high");
    assert_eq!(project.reviewed(&["--strict"]).is("look", &["unguarded"]).evidence(), "6 weak");
    project.append("tests/test_shop.py", "def test_two():\n    assert shop.pick([3, 4]) == 4\n");
    assert_eq!(project.reviewed(&[]).is("ready", &[]).evidence(), "6 guarded");
}

#[test]
fn the_same_gap_in_many_files_is_one_item() {
    let project = with_fee();
    project.sh("mkdir words; for it in de fr it; do printf 'def hello():\\n    return \"%s\"\\n' $it > words/$it.py; done");
    project.stdd(&["review"]).says("look: 1 item to read").says("words/it.py:2");
}

#[test]
fn a_new_failure_blocks_and_an_old_one_does_not() {
    let project = with_fee();
    project.replace("shop.py", "return 5", "return 6").commit("perf: fees");
    project.reviewed(&[]).exits(1).is("blocked", &["new-failure"]);
    project.sh("git branch -f main; echo 'def test_more(): assert fee(99) == 0' >> tests/test_shop.py");
    project.reviewed(&[]).exits(0).is("ready", &[]).says("inherited-failure");
    project.sh("echo 'import absent' | tee tests/*.py; git commit -qam more; git branch -f main; echo 'TAX = 7' >> shop.py");
    project.reviewed(&[]).is("blocked", &["no-evidence"]);
}

#[test]
fn only_commits_that_make_a_claim_are_run() {
    let project = branch(&[(
        "tests/test_far.py",
        "import os\ndef test_far():\n    assert open(os.environ['OUTSIDE'] + '/runs', 'a').write('x')\n",
    )]);
    for number in 2..8 {
        project.append("shop.py", &format!("def f{number}():\n    return {number}\n"));
        project.append(
            "tests/test_shop.py",
            &format!("import shop\ndef test_f{number}():\n    assert shop.f{number}() == {number}\n"),
        );
        project.commit("feat: more");
    }
    project.reviewed(&[]).is("ready", &[]);
    assert_eq!(project.sh("cat $OUTSIDE/runs"), "xxx");

    let shop = Shop::quick();
    let review = |script: &str| shop.reset().play(script).project.reviewed(&["base..HEAD"]);
    review("red; fix; green").is("ready", &[]);
    review("edit $TESTS '== 5' '== 6'; commit 'red: the fee rises'; break_fee; green").is("ready", &[]);
    review("red; edit $TESTS '== 7' '== 19'; commit 'chore: tidy'").is("blocked", &["test-changed"]);
    review("red; add README.md hello; commit 'docs: hello'").is("blocked", &["test-open"]);
    review("fix; add $TESTS \"$RED\"; commit 'red: done'").is("blocked", &["false-red"]);
    shop.reset().play("git switch -qc work; red; fix").project.reviewed(&[]).is("ready", &[]);
}

#[test]
fn shards_and_jobs_give_the_same_review_and_a_budget_says_what_it_left() {
    let project = branch(&[]);
    project.write("shop.py", FEE).write("tests/test_shop.py", FEE_TESTS.replace("fee(50)", "fee(60)"));
    project.write("tax.py", "def tax(sum):\n    return sum * 7\n").commit("feat: fees");
    let whole = project.reviewed(&["--jobs", "2"]).is("look", &["survived", "unrun"]);
    for shard in 1..=3 {
        project
            .write(format!("../{shard}.json"), project.reviewed(&["--shard", &format!("{shard}/3")]).stdout);
    }
    assert_eq!(
        project.stdd(&["report", "--json", "../3.json", "../1.json", "../2.json"]).json(),
        whole.json()
    );

    project.append("tests/test_shop.py", "import time\ndef test_slow():\n    assert not time.sleep(1)\n");
    let output = project.reviewed(&["--budget", "1"]).says("there was no time to try mistakes");
    assert!(!output.evidence().contains("guarded"), "{output}");
}

#[test]
fn what_cannot_be_seen_is_never_ready() {
    let project = on_branch(Project::shell(), &[]);
    project.write("shop.lua", "function fee()\n  return 5\nend\n");
    assert_eq!(project.reviewed(&[]).is("look", &["untried"]).evidence(), "1 unknown, 2 unknown, 3 unknown");
    let project = with_fee();
    project.write("shop.py", format!("# @generated\n{FEE}TAX = 7\n")).reviewed(&[]).is("look", &["untried"]);
    project
        .start_over()
        .append("shop.py", "import sys\nif sys.platform == 'win32':\n    WIDTH = 7\n    SIZE = WIDTH\n");
    let output = project.reviewed(&[]).says("it is not built here").never_says("no test runs");
    assert!(output.evidence().ends_with("7 unknown, 8 unknown"), "{output}");
}

#[test]
fn lines_are_not_blamed_while_the_changes_own_tests_cannot_load() {
    let project = branch(&[
        ("shop.py", FEE),
        ("tests/test_shop.py", FEE_TESTS),
        ("tests/test_tip.py", "import absent\n"),
        ("front.py", "from shop import *\n"),
    ]);
    project.append("shop.py", "def tip(sum):\n    return sum * 7\n");
    assert_eq!(project.reviewed(&[]).is("look", &["unrun"]).evidence(), "6 unrun");
    project.append("tests/test_tip.py", "import front\ndef test_tip():\n    assert front.tip(2) == 14\n");
    assert_eq!(project.reviewed(&[]).is("look", &["never-ran"]).says("absent").evidence(), "6 unknown");
}

#[test]
fn reverts_versions_layout_and_styles_raise_no_alarm() {
    let project = branch(&[
        ("shop.py", "__version__ = '1.2.0'\nRATE = .50\nclass Basket():\n    SIZE = 0XFF\n"),
        ("a.css", "a { top: 0 }\n"),
    ]);
    project
        .write(
            "tests/test_version.py",
            "import shop\ndef test_version():\n    assert shop.__version__ == '1.2.0'\n",
        )
        .commit("test: version");
    project.append("shop.py", FEE).write("tests/test_shop.py", FEE_TESTS).commit("feat: fees");
    project
        .write("README.md", "later\n")
        .write("tax.py", "TAX = 7\n")
        .commit("feat: tax")
        .git(&["branch", "-f", "main"]);
    for script in [
        "git revert --no-edit HEAD~",
        "perl -pi -e s/1.2.0/1.3.0/ shop.py tests/test_version.py; git commit -qam 'Release 1.3.0'",
        "perl -pi -e 's/[.]50/0.5/; s/Basket[(][)]/Basket/; s/0XFF/0xff/' shop.py; git commit -qam 'Run the formatter'",
        "mkdir -p releasenotes/notes; echo 'fixes: [fees]' > releasenotes/notes/fees.yaml; git add .; git commit -qm 'Add a note'",
        "perl -pi -e s/0/1/ a.css; git commit -qam 'feat: lower'",
    ] {
        project.start_over().sh(script);
        project.reviewed(&["--strict"]).exits(0).is("ready", &[]);
        project.stdd(&["check", "--strict", "--json"]).finds(&[], &[]);
    }
}

#[test]
fn settings_come_from_the_target_or_from_a_named_file() {
    let project = branch(&[]);
    project
        .write("shop.py", FEE)
        .commit("feat: fees")
        .append(".stdd.toml", "[rules]\nunrun = 'error'\nunguarded = 'error'\n");
    for command in ["review", "check"] {
        project.stdd(&[command, "main..work"]).exits(0).says("to try yours, add `--config .stdd.toml`");
        project
            .stdd(&[command, "main..work", "--config", ".stdd.toml"])
            .exits(1)
            .never_says("settings in use");
        project.stdd(&[command, "--config", "none.toml"]).exits(2).says("there is no file none.toml");
    }
}

#[test]
#[ignore = "needs Go and Node.js"]
fn lines_have_evidence_in_each_language() {
    for (shop, idle) in [
        (Shop::script(), "exports.tip = () => 2;"),
        (Shop::go(), "func Tip() int { return 2 }"),
        (Shop::rust(), "pub fn tip() -> u32 { 2 }"),
    ] {
        shop.play(&format!("fix; add $TESTS \"$RED\"; add $CODE '{idle}'; commit 'feat: rate'"));
        let evidence = shop.project.reviewed(&["base..HEAD"]).is("look", &["unrun"]).evidence();
        assert_eq!(evidence.replace(char::is_numeric, ""), " guarded,  unrun");
    }
}
