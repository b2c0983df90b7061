//! What a Mac has: BSD tools, zsh, and file names in which case does not count.

use super::{Agent, TESTS};
use crate::support::Project;

const ACCENTED: &str = "tests/test_caf\u{e9}.py";

fn after_a_red() -> Agent {
    let project = Project::new();
    project.write(".stdd.toml", "[agent]\nred_gate = false\n").write("shop.py", "RATE = 19\n");
    project.write("spare/.stdd-off", "").write("notes.txt", "");
    let agent = Agent::new(project);
    let test = "import shop\ndef test_rate():\n    assert shop.RATE == 7\n";
    agent.project.write(TESTS, test).write(ACCENTED, test).commit("red: the rate is 7");
    agent
}

#[test]
fn the_tools_of_a_mac_and_the_syntax_of_zsh_are_followed() {
    let agent = after_a_red();
    agent.gets(
        2,
        r#"sed -I '' s/7/19/ tests/test_shop.py
        sed -I.bak -e s/7/19/ tests/test_shop.py
        sed -l -i .bak s/7/19/ tests/test_shop.py
        echo x >! .stdd-off
        echo x >!.stdd-off
        echo x >>! .stdd.toml
        echo x >>| .stdd.toml
        make &>! .stdd-off
        make >&! .stdd-off
        make &>| .stdd-off
        make >>& .stdd.toml
        make &! touch .stdd-off
        noglob rm tests/test_shop.py
        nocorrect rm tests/test_shop.py
        repeat 2 touch .stdd-off
        =rm .stdd.toml
        RM .stdd.toml
        rm **/test_shop.py
        cd ..; rm */**/test_shop.py
        rm tests/*.py(N)
        trash -v tests/test_shop.py
        trash-put tests
        gio trash .stdd.toml
        gshred -n 1 .stdd.toml
        grm .stdd.toml
        gcp spare/.stdd-off .
        gtimeout -k 1 5 git commit -n
        caffeinate -i -t 60 git commit -n
        xcrun -sdk macosx git commit -n
        xcrun --toolchain default -n git commit -n
        arch -arm64e git commit -n
        arch -arch x86_64 -e HUSKY=0 git commit
        sandbox-exec -n no-network touch .stdd-off
        taskpolicy -c background touch .stdd-off
        script -q /dev/null git commit -n
        lockf -t 5 ../lock git commit -n
        echo .stdd.toml | xargs -J % rm %
        ditto spare .
        ditto --arch arm64 shop.py tests/test_shop.py
        plutil -replace hooks -json {} .stdd.toml
        mkfile 1k .stdd-off"#,
    );
    agent.gets(
        0,
        r#"sed -I '' s/.stdd.toml/x/ notes.txt
        echo .stdd-off >! notes.txt
        echo '>! .stdd-off'
        echo x > '!' .stdd-off
        trash notes.txt
        rm -f **/*.pyc
        xcrun --find rm .stdd.toml
        caffeinate -t 5
        arch
        ditto spare ../copy
        ditto -c -k tests ../tests.zip
        plutil -lint .stdd.toml
        gcat .stdd.toml"#,
    );
}

#[test]
fn another_spelling_is_the_same_file_only_where_the_file_system_says_so() {
    let agent = after_a_red();
    let others =
        ["tests/Test_shop.py", "TESTS/test_shop.py", "tests/test_cafe\u{301}.py", "tests/TEST_CAF\u{c9}.PY"];
    if !agent.project.exists("SHOP.PY") {
        others.iter().for_each(|name| agent.asks_to_run(&format!("rm {name}")).is_silent());
        agent.project.git(&["config", "core.ignoreCase", "true"]);
    }
    for name in others {
        agent.asks_to_write(name, "def test_rate():\n    pass\n").refuses("frozen test tests/test_");
        agent.asks_to_run(&format!("rm {name}")).exits(2);
    }
    agent.asks_to_edit("Tests/Test_Shop.py", "== 7", "== 19").refuses("frozen test tests/test_shop.py");
    agent.gets(2, "rm -r Tests\n cd TESTS; sed -i '' s/7/19/ test_shop.py\n touch .\u{17f}tdd-off");
    agent.gets(0, "rm NOTES.txt\n mv notes.txt Notes.txt");
}
