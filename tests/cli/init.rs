//! `init`, `doctor` and `uninstall`, with plain hooks and with the real hook managers.

use crate::support::{Output, Project, tool};

pub fn commit(project: &Project, message: &str) -> Output {
    project.git(&["add", "--all"]);
    project.run("git", &["commit", "--allow-empty", "-m", message])
}

/// `project` has a hook of its own that appends to `../theirs`.
fn wires_and_restores(project: &Project) {
    project.commit("ci: hooks");
    let before = project.fingerprint();
    project.stdd(&["init", "--dry-run"]).exits(0).says("would write");
    assert_eq!(project.fingerprint(), before);
    project.stdd(&["init"]).exits(0);
    let wired = project.fingerprint();
    project.stdd(&["init"]).exits(0).says("nothing to change");
    assert_eq!(project.fingerprint(), wired);
    project.stdd(&["doctor"]).exits(0).says("commit-msg fires").says("notices when double.sh");

    commit(project, "ci: git-stdd").exits(0);
    assert_eq!(project.read("../theirs"), "ran\n");
    project.append("test.sh", "[ $(sh double.sh 3) = 6 ] || exit 1\n");
    commit(project, "feat: three").exits(1).says("new-failure");
    commit(project, "red: three").exits(0);
    commit(project.write("double.sh", "echo $(($1 * 2))\n"), "green: three").exits(0);
    project.sh("git checkout -qb side; echo 'test ! -e new.sh' >> test.sh; git commit -qam side; git checkout -q main");
    commit(project.write("new.sh", "true\n"), "feat: new").exits(0);
    project.run("git", &["merge", "side"]).exits(1).says("new-failure");
    project.git(&["merge", "--abort"]);

    project.stdd(&["uninstall"]).exits(0);
    let is_ours = |path: &&std::path::PathBuf| {
        wired.get(*path) != before.get(*path) && !path.ends_with("lefthook.checksum")
    };
    let now = project.fingerprint();
    for path in wired.keys().filter(is_ours) {
        assert_eq!(now.get(path), before.get(path), "{}", path.display());
    }
    commit(project.write("double.sh", "echo 0\n"), "feat: unchecked").exits(0);
}

const THEIRS: &str = "echo ran >> \"$OUTSIDE/theirs\"";

#[test]
fn an_existing_shell_hook_keeps_running() {
    let project = Project::shell();
    wires_and_restores(
        project.script(".git/hooks/pre-commit", &format!("#!/usr/bin/env bash\n{THEIRS}\nexit 0")),
    );
}

#[test]
fn a_linked_hook_in_another_language_keeps_running() {
    let project = Project::shell();
    project.script("tools/hook.pl", "#!/usr/bin/env perl\nsystem(q(echo ran >> \"$OUTSIDE/theirs\"));\n");
    wires_and_restores(project.link(".git/hooks/pre-commit", "../../tools/hook.pl"));
    assert!(project.root.join(".git/hooks/pre-commit").is_symlink());
}

pub fn with_managers() -> Project {
    let node = which::which("node").unwrap().with_file_name("");
    Project::shell().on_path(node).on_path(tool("node/node_modules/.bin")).on_path(tool("python/bin"))
}

#[test]
#[ignore = "needs lefthook: tests/run.sh"]
fn doctor_sees_that_lefthook_is_told_to_leave_us_out() {
    let project = with_managers();
    project.stdd(&["init", "--hook", "lefthook"]).exits(0);
    project.with("LEFTHOOK_EXCLUDE", "git-stdd").stdd(&["doctor"]).exits(1).says("switched off");
}

#[test]
#[ignore = "needs lefthook: tests/run.sh"]
fn lefthook() {
    let commands = format!(
        "# ours\r\npre-commit:\r\n    commands:\r\n        lint:\r\n            run: {THEIRS}\r\n\r\ncolors: false"
    );
    for settings in [commands, format!("pre-commit:\n  jobs:\n  - run: {THEIRS}\n")] {
        let project = with_managers();
        project.write("lefthook.yml", settings).sh("lefthook install");
        wires_and_restores(&project);
    }
}

#[test]
#[ignore = "needs lefthook: tests/run.sh"]
fn lefthook_with_json_settings() {
    let jobs = serde_json::json!({"jobs": [{"run": THEIRS}]});
    for (file, comment) in [("lefthook.jsonc", "// ours\r\n"), (".lefthook.json", "")] {
        let project = with_managers();
        project
            .write(file, format!("{{\r\n  {comment}  \"pre-commit\": {jobs}\r\n}}"))
            .sh("lefthook install");
        wires_and_restores(&project);
        project.stdd(&["init"]).exits(0).says(&format!("write {file}"));
        project.stdd(&["doctor"]).says("pre-commit fires, through Lefthook");
        project.replace(file, "{\r\n", "{\"colors\": false,\r\n").stdd(&["uninstall"]).exits(0);
        assert!(project.read(file).contains("colors") && !project.read(file).contains("commands"));
    }
}

#[test]
#[ignore = "needs prek: tests/run.sh"]
fn prek_with_its_own_settings() {
    let hook = format!(
        "{{ id = 'a', name = 'a', language = 'system', always_run = true, pass_filenames = false, entry = \"sh -c '{}'\" }}",
        THEIRS.replace('"', "")
    );
    for (file, settings, is_edited) in [
        ("prek.toml", format!("[[repos]]\r\nrepo = 'local'\r\nhooks = [{hook}]"), true),
        ("prek.toml", format!("repos = [{{ repo = 'local', hooks = [{hook}] }}]\n"), false),
        ("pyproject.toml", format!("[[tool.prek.repos]]\nrepo = 'local'\nhooks = [{hook}]\n"), false),
    ] {
        let project = with_managers();
        project.write(file, settings).sh("prek install");
        wires_and_restores(&project);
        project.stdd(&["init", "--hook=pre-commit"]).exits(0);
        assert_eq!(project.read(file).contains("git-stdd"), is_edited);
        assert!(!project.exists(".pre-commit-config.yaml"));
    }
}

#[test]
#[ignore = "needs husky: tests/run.sh"]
fn husky() {
    let project = with_managers();
    project.write(".husky/pre-commit", THEIRS).sh("husky");
    wires_and_restores(&project);
    project.stdd(&["init"]).exits(0);
    project.commit("ci: again").git(&["worktree", "add", "-q", "../linked"]);
    let linked = project.at("../linked");
    linked.stdd(&["doctor"]).exits(1).says("does not fire");
    linked.stdd(&["init"]).exits(0);
    linked.stdd(&["doctor"]).says("pre-commit fires, through husky");
}

#[test]
#[ignore = "needs pre-commit and prek: tests/run.sh"]
fn pre_commit_and_prek() {
    for program in ["pre-commit", "prek"] {
        let project = with_managers();
        let hook = format!(
            "{{id: a, name: a, language: system, always_run: true, pass_filenames: false, entry: \"sh -c '{}'\"}}",
            THEIRS.replace('"', "")
        );
        project.write(
            ".pre-commit-config.yaml",
            format!("repos:\n-   repo: local\n    hooks:\n    -   {hook}\nfail_fast: false\n"),
        );
        project.sh(&format!("{program} install"));
        wires_and_restores(&project);
    }
    with_managers()
        .sh(&format!("pre-commit validate-manifest '{}/.pre-commit-hooks.yaml'", env!("CARGO_MANIFEST_DIR")));
}

#[test]
fn a_tracked_hook_passes_with_a_notice_in_a_clone_that_never_ran_init() {
    let project = Project::shell();
    project.git(&["config", "core.hooksPath", ".githooks"]);
    project.stdd(&["init"]).exits(0);
    project.commit("ci: hooks").sh("git clone -q -c core.hooksPath=.githooks . ../clone");
    commit(project.at("../clone").write("double.sh", "echo 0\n"), "feat: a")
        .exits(0)
        .says("install git-stdd");
    commit(project.write("double.sh", "echo 0\n"), "feat: a").exits(1);
}

#[test]
fn a_global_hooks_folder_is_left_alone() {
    let project = Project::shell();
    project.sh("mkdir ../global-hooks; git config --global core.hooksPath \"$OUTSIDE/global-hooks\"");
    project.stdd(&["init"]).exits(0).says("left alone").says("git stdd commit-msg \"$1\"");
    assert_eq!(project.sh("ls ../global-hooks"), "");
    project.stdd(&["doctor"]).exits(1).says("does not fire");
}

#[test]
fn hook_none_writes_the_entry_point_and_an_old_one_keeps_working() {
    let project = Project::shell();
    project.stdd(&["init", "--hook=none"]).exits(0);
    assert!(!project.exists(".git/hooks/pre-commit"));
    project.script(".git/hooks/pre-commit", "#!/bin/sh\nexec scripts/stdd-precommit.sh\n");
    commit(project.write("double.sh", "echo 0\n"), "feat: a").exits(1).says("new-failure");

    project
        .script("scripts/stdd-precommit.sh", "#!/bin/sh\necho the old gate; exit 1\n")
        .stdd(&["init"])
        .exits(0)
        .says("--force");
    assert!(!project.read(".git/hooks/pre-commit").contains("git-stdd"));
    commit(&project, "feat: a").exits(1).says("the old gate");
    project.stdd(&["init", "--force"]).exits(0);
    commit(&project, "feat: a").exits(1).says("new-failure");
    project.stdd(&["uninstall"]).exits(0);
    assert!(project.read("scripts/stdd-precommit.sh").contains("the old gate"));
}

#[test]
fn with_only_the_script_wired_each_way_that_the_refusal_names_leads_to_a_red() {
    let by_hand = "perl -pi -e 's/ gate / gate --allow-red /' scripts/stdd-precommit.sh; cd .git/hooks; \
        printf '#!/bin/sh\\ngit stdd commit-msg \"$1\"\\n' >commit-msg; chmod +x commit-msg";
    for way in ["git stdd init", by_hand] {
        let project = Project::shell();
        project.stdd(&["init", "--hook=none"]).exits(0).says("without commit-msg, it refuses a `red:`");
        project
            .commit("chore: set up")
            .script(".git/hooks/pre-commit", "#!/bin/sh\nexec scripts/stdd-precommit.sh\n");
        project.append("test.sh", "[ \"$(sh double.sh 3)\" = 6 ] || exit 1\n");
        commit(&project, "red: 3 doubles").exits(1).says("run `git stdd init`, or call `git stdd commit-msg");
        project.sh(way);
        commit(&project, "test: 3 doubles").exits(1).says("new-failure");
        commit(&project, "red: 3 doubles").exits(0);
    }
}

#[test]
fn init_works_in_a_submodule_and_writes_settings_that_work() {
    let project = Project::cargo();
    project.write("src/lib.rs", "#[test]\nfn t() {}\n").commit("start");
    project.sh("git init -q ../outer; cd ../outer; git submodule add -q '../the project' inner");
    let inner = project.at("../outer/inner");
    inner.stdd(&["init"]).exits(0).says("found cargo");
    assert!(inner.read(".stdd.toml").contains("runner = \"cargo\""));
    commit(inner.replace("src/lib.rs", "{}", "{ panic!() }"), "test: a").exits(1).says("new-failure");
}

#[test]
fn uninstall_keeps_what_the_user_has_added_since() {
    let project = Project::cargo();
    project.stdd(&["init"]).exits(0);
    project
        .append(".stdd.toml", "timeout = 5\n")
        .append(".gitignore", "/mine\n")
        .append(".git/hooks/pre-commit", "echo mine\n");
    project.stdd(&["uninstall"]).exits(0).says("kept .stdd.toml");
    assert_eq!(project.read(".gitignore"), "/target\nCargo.lock\n/mine\n");
    assert_eq!(project.read(".git/hooks/pre-commit"), "#!/bin/sh\necho mine\n");
}

#[test]
fn a_file_that_is_no_longer_utf8_is_never_rewritten() {
    let project = Project::cargo();
    project.stdd(&["init"]).exits(0);
    project.sh(
        r"printf '# caf\351\n' | tee -a .gitignore >> .git/hooks/pre-commit; chmod -x .git/hooks/pre-commit",
    );
    let bytes =
        || [".gitignore", ".git/hooks/pre-commit"].map(|it| std::fs::read(project.root.join(it)).unwrap());
    let before = bytes();
    let again = project.stdd(&["init"]);
    assert_eq!(bytes(), before);
    again.exits(2).says("not UTF-8");
    project.stdd(&["uninstall"]).exits(0).says(".gitignore is not UTF-8");
    assert_eq!(bytes(), before);
}

#[test]
fn doctor_sees_a_suite_that_tests_the_checkout_and_a_hook_that_leaves_early() {
    let project = Project::shell();
    project.stdd(&["init"]).exits(0);
    project.replace(".stdd.toml", "sh test.sh", "cd \\\"$OUTSIDE/the project\\\" && sh test.sh");
    project.replace(".git/hooks/commit-msg", "\n", "\nexit 0\n");
    project.stdd(&["doctor"]).exits(1).says("does not notice").says("reaches `exit 0` first");
}
