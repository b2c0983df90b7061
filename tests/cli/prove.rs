//! Verdicts, the ways to name a change, the output and the cache.

use crate::support::Project;

fn runs(project: &Project) -> usize {
    project.read("../runs").lines().count()
}

fn counting() -> Project {
    let project = Project::shell();
    project.write("test.sh", format!("echo run >> \"$OUTSIDE/runs\"\n{}", project.read("test.sh")));
    project.commit("test: count");
    project
}

#[test]
fn a_fix_whose_test_notices_is_proven() {
    let json = Project::shell().fix_shell().proves("proven").by(&["sh test.sh"]).json();
    assert_eq!((&json["schema"], &json["command"], &json["ok"]), (&1.into(), &"prove".into(), &true.into()));
    assert_eq!(json["evidence"][0]["from_console"], true);
}

#[test]
fn a_fix_that_no_test_notices_is_unguarded() {
    let project = Project::shell();
    let json = project.write("double.sh", "echo $(($1 * 2))\n").proves("unguarded").json();
    let finding = &json["findings"][0];
    assert_eq!(
        [&finding["rule"], &finding["severity"], &finding["path"]],
        ["unguarded", "error", "double.sh"]
    );
    let keys: Vec<&String> = finding.as_object().unwrap().keys().collect();
    assert_eq!(keys, ["commit", "line", "message", "next", "path", "rule", "severity", "test"]);
}

#[test]
fn a_change_whose_own_test_fails_is_inconclusive() {
    Project::shell().fix_shell().append("test.sh", "exit 1\n").proves("inconclusive").says("with the change");
}

#[test]
fn documents_and_tests_alone_run_nothing() {
    let project = counting();
    project
        .write("README.md", "# Double\n")
        .append("test.sh", "true\n")
        .proves("nothing-to-prove")
        .says("tests: test.sh");
    assert_eq!(runs(&project), 0);
}

#[test]
fn each_way_of_naming_a_change_tests_that_change() {
    let project = Project::shell();
    project.git(&["checkout", "-qb", "work"]);
    project.fix_shell().commit("fix: double").write("README.md", "x").commit("docs: x");
    project.sh(
        "git checkout -q main && echo 'exit 1' > test.sh && git commit -qam other && git checkout -q work",
    );
    project.proves("nothing-to-prove").says("HEAD");
    project.proves_with(&["HEAD~"], "proven");
    project.proves_with(&["main..work"], "proven");
    project.write("sub/new.sh", "true\n");
    project.at("sub").proves("unguarded").says("uncommitted work");
    project.proves_with(&["--staged"], "nothing-to-prove");
    project.sh("git add sub && rm sub/new.sh");
    project.proves_with(&["--staged"], "unguarded");
    project.proves_with(&["--worktree"], "nothing-to-prove");
}

#[test]
fn results_are_reused_but_a_proof_is_always_repeated() {
    let project = counting();
    project.write("double.sh", "echo $(($1 * 2))\n").proves("unguarded");
    project.proves("unguarded");
    assert_eq!(runs(&project), 3);
    project.proves_with(&["--fresh"], "unguarded");
    assert_eq!(runs(&project), 6);
    project.fix_shell().proves("proven");
    project.proves("proven");
    assert_eq!(runs(&project), 6 + 4 + 2);
}

#[test]
fn a_stored_failure_is_run_again_before_it_blocks() {
    let project = Project::shell();
    project.fix_shell().append("test.sh", "[ -e \"$OUTSIDE/database\" ]\n").proves("inconclusive");
    project.write("../database", "").proves("proven");
}

#[test]
fn a_stored_skip_is_run_again_before_it_blocks() {
    let project = Project::shell();
    project
        .fix_shell()
        .append("test.sh", "[ -n \"$DATABASE\" ] || echo 'Ran 0 tests'\n")
        .proves("inconclusive");
    project.with("DATABASE", "1").proves("proven");
}

#[test]
fn a_variable_that_the_settings_name_is_part_of_the_cache_key() {
    let project = Project::shell();
    project.append(".stdd.toml", "env = [\"DEEP\"]\n").append("test.sh", "[ -n \"$DEEP\" ] || exit 0\n");
    project.fix_shell().proves("unguarded");
    project.with("DEEP", "1").proves("proven");
}

#[test]
fn a_test_that_fails_every_other_time_proves_nothing() {
    let project = counting();
    project
        .append("double.sh", "true\n")
        .append("test.sh", "[ $(($(wc -l < \"$OUTSIDE/runs\") % 2)) = 1 ]\n");
    project.proves("inconclusive").says("flickers");
}

#[test]
fn old_code_that_hangs_is_inconclusive_and_is_not_remembered() {
    let project = counting();
    project.append(".stdd.toml", "timeout = 1\n").append("double.sh", "sleep 600\n").commit("feat: slow");
    project.fix_shell().proves("inconclusive").says("without the change, the tests timed out");
    let before = runs(&project);
    project.proves("inconclusive");
    assert!(runs(&project) > before);
}

#[test]
fn text_names_the_change_and_keeps_users_text_off_the_terminal() {
    let project = Project::shell();
    project.append("double.sh", "true\n").commit("fix: \x1b]0;title\x07 it");
    let text = project
        .stdd(&["prove"])
        .exits(1)
        .says("unguarded: HEAD")
        .says("\\u{1b}]0;title")
        .says("next: add a test");
    text.never_says("\x1b");
    let coloured = project.with("CLICOLOR_FORCE", "1");
    coloured.stdd(&["prove"]).says("\x1b[31m").never_says("\x1b]");
    coloured.with("NO_COLOR", "1").stdd(&["prove"]).never_says("\x1b");
}

#[test]
fn in_a_monorepo_only_the_suites_that_a_change_reaches_run() {
    let project = Project::new();
    for name in ["core", "app", "other"] {
        let uses = if name == "app" { "[dependencies]\ncore1 = { path = \"../core\" }\n" } else { "" };
        project.write(
            format!("{name}/Cargo.toml"),
            format!("[package]\nname = \"{name}1\"\nedition = \"2021\"\n{uses}"),
        );
    }
    project
        .write("core/src/lib.rs", "pub fn rate() -> u32 { 1 }\n")
        .write("other/src/lib.rs", "does not compile\n");
    project.write("app/src/lib.rs", "#[test]\nfn rate() { assert_eq!(core1::rate(), 2) }\n").commit("start");
    project
        .replace("core/src/lib.rs", "1", "2")
        .proves("proven")
        .by(&["app/src/lib.rs::rate"])
        .never_says("other");
}

#[test]
#[ignore = "needs Python: tests/run.sh"]
fn an_old_test_that_fails_once_is_not_broken_by_the_change() {
    let shop = crate::support::Shop::quick();
    let once = "\ndef test_in_time():\n    import os\n    mark = os.environ['OUTSIDE'] + '/ran'\n    \
        has_run = os.path.exists(mark)\n    open(mark, 'w')\n    assert has_run\n";
    shop.project.write("tests/test_time.py", once).commit("test: in time");
    shop.project.append("shop.py", "\nTOLL = 2\n").proves("unguarded").says("test_in_time flickers");
}
