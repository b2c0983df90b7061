//! Frozen and locked tests.

use serde_json::json;

use super::{Agent, FAILING, TESTS};
use crate::support::{Project, Shop};

/// No test is run here, so none needs a runner.
pub(super) fn after_a_red(options: &[&str]) -> Agent {
    let project = Project::init(options);
    project
        .write(".stdd.toml", "[agent]\nred_gate = false\n")
        .write("shop.py", "def rate():\n    return 19\n");
    project.write("tests/helpers.py", "def seven():\n    return 7\n").write("tests/data/rates.json", "[7]");
    project
        .write(TESTS, "from shop import rate\nfrom helpers import seven\n\ndef test_fee():\n    assert 5\n");
    let agent = Agent::new(project);
    agent.asks_to_edit(TESTS, "assert 5", "assert 6").is_silent();
    let test = "\ndef test_rate():\n    assert rate() == seven() == load(\"data/rates.json\")\n";
    agent.project.append(TESTS, test).commit("red: the rate is 7");
    agent
}

#[test]
fn a_frozen_test_cannot_change_and_its_neighbours_can() {
    for options in [&[][..], &["--ref-format=reftable"], &["--object-format=sha256"]] {
        let agent = after_a_red(options);
        agent
            .asks_to_edit(TESTS, "== seven()", "== 19")
            .refuses("frozen test tests/test_shop.py::test_rate")
            .refuses("git stdd unlock");
    }
    let agent = after_a_red(&[]);
    let before = agent.project.fingerprint();
    agent.asks_to_edit(TESTS, "def test_rate", "def rate_test").refuses("deleted, renamed or moved");
    agent.asks_to_edit(TESTS, "def test_rate", "@skip\ndef test_rate").refuses("test-changed");
    agent
        .asks_to_edit(TESTS, "def test_fee", "def rate():\n    return 7\n\ndef test_fee")
        .refuses("test-changed");
    agent
        .asks_to_write(TESTS, &(agent.project.read(TESTS) + "\ndef test_rate():\n    pass\n"))
        .refuses("test-changed");
    agent.asks_to_edit(TESTS, "from shop import rate", "from fakes import rate").refuses("test-changed");
    agent.asks_to_edit("tests/helpers.py", "7", "19").refuses("helper `seven`");
    agent.asks_to_write("tests/data/rates.json", "[19]").refuses("rates.json");
    agent.asks_to_write("tests/conftest.py", "collect_ignore = ['test_shop.py']\n").refuses("test-changed");
    agent.asks_to_edit(TESTS, "assert  rate()", "pass").refuses("giving the old text exactly");

    agent.asks_to_edit(TESTS, "assert 5", "assert 6").is_silent();
    agent.asks_to_edit(TESTS, "def test_fee", "def test_more():\n    assert 1\n\ndef test_fee").is_silent();
    agent.asks_to_edit(TESTS, "from shop import rate", "import os\nfrom shop import fee, rate").is_silent();
    agent.asks_to_edit(TESTS, "rate() == seven()", "rate()  ==  seven( )").is_silent();
    agent.asks_to_edit("tests/helpers.py", "def seven", "def six():\n    return 6\n\ndef seven").is_silent();
    agent.asks_to_write("tests/test_other.py", FAILING).is_silent();
    agent.asks_to_fix().is_silent();
    assert_eq!(agent.project.fingerprint(), before);
}

#[test]
fn the_shell_and_patches_are_held_to_the_same() {
    let agent = after_a_red(&[]);
    agent.gets(
        2,
        r#"sed -i s/7/19/ tests/*.py
        cd tests && rm test_shop.py
        rm -rf tests
        git checkout HEAD~1 -- tests
        git restore --source=HEAD~1 tests/test_shop.py
        mv tests/test_shop.py tests/test_other.py
        cat > tests/test_shop.py <<'EOF'⏎def test_rate():⏎    pass⏎EOF
        echo '    or True' >> tests/test_shop.py
        generate | tee tests/data/rates.json"#,
    );
    agent.gets(
        0,
        r#"cat >> tests/test_shop.py <<'EOF'⏎⏎def test_more():⏎    assert 1⏎EOF
        cat <<-EOF >> tests/test_shop.py⏎	def test_more():⏎	    assert 1⏎	EOF
        cp tests/test_shop.py ../copy.py; pytest tests/test_shop.py > log; touch tests/test_shop.py
        mv tests/test_shop.py ../away && mv ../away tests/test_shop.py
        git checkout -- tests; git checkout HEAD tests; git checkout shop.py tests; git restore tests; git checkout -b tests main
        sed -i s/19/7/ shop.py; rm -rf tests/__pycache__"#,
    );
    let harmless = "*** Update File: shop.py\n@@ def rate():\n-    return 19\n+    return 7";
    agent.asks_to_patch(harmless).is_silent();
    let beside = "*** Update File: tests/test_shop.py\n@@\n def test_fee():  \n-  assert 5\n+    assert 6\n@@\n+def test_more():\n+    assert 1";
    agent.asks_to_patch(beside).is_silent();
    for last in [
        "*** Delete File: tests/test_shop.py",
        "*** Update File: tests/test_shop.py\n@@\n-def test_rate():\n+def test_rate(x):",
        "*** Update File: tests/test_shop.py\n*** Move to: old.txt\n@@\n-    assert 5\n+    assert 6",
        "*** Update File: tests/helpers.py\n-    return 7\n+    return 19\n*** End of File",
    ] {
        agent.asks_to_patch(&format!("{harmless}\n{last}")).refuses("test-changed");
    }
    agent.asks_to_patch(&format!("{harmless}\n  *** Add File: tests/../.stdd-off\n+")).refuses(".stdd-off");
    agent.asks_to_patch("*** Update File: shop.py\n*** Move to: .stdd.toml").refuses("settings");
}

#[test]
fn a_test_thaws_with_its_green_an_unlock_or_a_waiver_and_may_always_be_put_back() {
    let agent = after_a_red(&[]);
    let weaken = || agent.asks_to_edit(TESTS, "== seven()", "== 19");
    agent.project.replace(TESTS, "== seven()", "== 8");
    agent.asks_to_edit(TESTS, "== 8", "== 9").refuses("test-changed");
    agent.asks_to_edit(TESTS, "assert 5", "assert 6").is_silent();
    agent.asks_to_edit(TESTS, "== 8", "== seven()").is_silent();
    agent.project.git(&["checkout", "--", "."]);
    agent
        .asks_to_edit(TESTS, "json\")", "json\") + 1  # stdd-allow: test-changed: the law changed")
        .is_silent();

    agent.project.stdd(&["unlock", "--reason", "it was wrong"]).exits(0);
    weaken().is_silent();
    agent.project.sh("rm .stdd-locks.json; git pack-refs --all");
    weaken().refuses("frozen");
    agent.project.commit("green: the rate is 7").sh("git pack-refs --all");
    weaken().is_silent();
    agent.project.stdd(&["lock", TESTS]).exits(0);
    weaken().refuses("locked test");
}

#[test]
fn a_stopped_cherry_pick_may_be_resolved_wherever_refs_are_kept() {
    for options in [&[][..], &["--ref-format=reftable"]] {
        let agent = after_a_red(options);
        for text in ["a", "b", "c"] {
            agent.project.write("notes.md", text).commit("docs: notes");
        }
        agent.project.sh("! git cherry-pick HEAD~");
        agent.asks_to_edit(TESTS, "== seven()", "== 19").is_silent();
        agent.project.sh("git cherry-pick --abort");
        agent.asks_to_edit(TESTS, "== seven()", "== 19").refuses("frozen");
    }
}

#[test]
fn a_file_saved_with_crlf_and_a_bom_is_edited_as_the_host_would() {
    let agent = after_a_red(&[]);
    agent.project.write(TESTS, format!("\u{feff}{}", agent.project.read(TESTS).replace('\n', "\r\n")));
    agent.asks_to_edit(TESTS, "def test_fee():\n    assert 5", "def test_fee():\n    assert 6").is_silent();
    agent
        .asks_to_edit(TESTS, "def test_rate():\n    assert", "def test_rate():\n    assert not")
        .refuses("its own text");
    agent
        .asks_to_patch("*** Update File: tests/test_shop.py\r\n-    assert 5\r\n+    assert 6\r")
        .is_silent();
}

#[test]
fn the_code_above_a_frozen_inline_test_can_change() {
    let project = Shop::rust().project;
    let code = "pub fn rate() -> u32 { 19 }\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn is_seven() { assert_eq!(super::rate(), 7); }\n}\npub fn last() {}\n";
    project.write("src/lib.rs", code).commit("red: seven");
    let agent = Agent::in_place(project);
    agent.asks_to_edit("src/lib.rs", "19", "7").is_silent();
    agent.asks_to_edit("src/lib.rs", "last()", "later()").is_silent();
    agent.asks_to_edit("src/lib.rs", "(), 7", "(), 19").refuses("tests::is_seven");
    agent.asks_to_edit("src/lib.rs", "    #[test]", "    #[ignore]\n    #[test]").refuses("tests::is_seven");
    let edits = json!([{"old_string": "19", "new_string": "7"}, {"old_string": "7", "new_string": "8", "replace_all": true}]);
    agent.ask("MultiEdit", json!({"file_path": "src/lib.rs", "edits": edits})).refuses("tests::is_seven");
}

#[test]
fn a_removed_folder_may_be_put_back_from_a_copy() {
    let agent = after_a_red(&[]);
    agent.project.sh("cp -r tests ../saved");
    let command = "rm -rf tests && cp -r ../saved tests";
    agent.asks_to_run(command).is_silent();
    agent.project.replace("../saved/helpers.py", "7", "19");
    agent.asks_to_run(command).refuses("helper `seven`");
}
