//! A project's hooks in the clone of a teammate who has no git-stdd, an old one, or the project's pinned copy.

use crate::init::{commit, with_managers};
use crate::support::{BINARY, Output, Project};

const NOTICE: &str = "install git-stdd";

fn notices(output: &Output) -> usize {
    output.stdout.matches(NOTICE).count() + output.stderr.matches(NOTICE).count()
}

#[test]
#[ignore = "needs husky, lefthook, pre-commit and prek: tests/run.sh"]
fn each_commit_says_once_how_to_install_and_goes_ahead() {
    let both = "pre-commit:\n  jobs:\n  - run: 'true'\ncommit-msg:\n  jobs:\n  - run: 'true'\n";
    let stages = "install -t pre-commit -t commit-msg -t prepare-commit-msg";
    for (file, settings, start) in [
        (".husky/pre-commit", "true\n", "husky".to_owned()),
        ("lefthook.yml", both, "lefthook install".to_owned()),
        ("lefthook.yml", "commit-msg:\n  jobs:\n  - run: 'true'\n", "lefthook install".to_owned()),
        (".pre-commit-config.yaml", "repos: []\n", format!("pre-commit {stages}")),
        ("prek.toml", "repos = []\n", format!("prek {stages}")),
    ] {
        let project = with_managers();
        project.write(file, settings).sh(&start);
        project.stdd(&["init"]).exits(0);
        project.commit("ci: hooks").sh("git clone -q . ../clone");
        let clone = project.at("../clone");
        clone.sh(&start);
        let output = commit(clone.write("double.sh", "echo 0\n"), "feat: a").exits(0);
        assert_eq!(notices(&output), 1, "{file}: {}{}", output.stdout, output.stderr);
    }
}

#[test]
fn the_hooks_prefer_the_copy_that_the_project_pins() {
    let pnpm = "node_modules/.pnpm/git-stdd@1/node_modules";
    for place in [".venv", "node_modules/@git-stdd/linux-x64", &format!("{pnpm}/@git-stdd/linux-x64")] {
        let project = Project::shell();
        project.write(".git/info/exclude", ".venv\nnode_modules\n").stdd(&["init"]).exits(0);
        let pinned = format!("#!/bin/sh\necho \"pinned $1\" >&2\nexec '{BINARY}' \"$@\"\n");
        project.script(&format!("{place}/bin/git-stdd"), &pinned);
        match place.starts_with(pnpm) {
            true => project
                .write(format!("{pnpm}/git-stdd/package.json"), "{}")
                .link("node_modules/git-stdd", ".pnpm/git-stdd@1/node_modules/git-stdd"),
            false => project.write("node_modules/git-stdd/package.json", "{}"),
        };
        commit(project.write("double.sh", "echo 0\n"), "feat: a").exits(1).says("pinned commit-msg");
    }
}

#[test]
fn a_pinned_copy_gets_the_path_of_init_first_only_from_a_gui() {
    let project = Project::shell();
    project.sh("PATH=\"/at-init:$PATH\" git-stdd init");
    project.script(".venv/bin/git-stdd", "#!/bin/sh\necho \"${PATH%%:*}\"\n");
    assert_eq!(project.sh("PATH=/usr/bin:/bin sh .git/git-stdd-hook").trim(), "/at-init");
    assert!(project.sh("PATH=\"$HOME/nvm:/usr/bin:/bin\" sh .git/git-stdd-hook").trim().ends_with("/nvm"));
}

#[test]
fn a_copy_that_does_not_know_a_setting_says_that_it_may_be_too_old() {
    let advice = concat!("this git-stdd (", env!("CARGO_PKG_VERSION"), ") is too old");
    for settings in [
        "parallel_worlds = 3\n",
        "mode = \"paranoid\"\n",
        "[rules]\ntime-travel = \"off\"\n",
        "[[suite]]\nrunner = \"futuretest\"\n",
    ] {
        Project::shell().fix_shell().write(".stdd.toml", settings).stdd(&["prove"]).exits(2).says(advice);
    }
    Project::shell().write(".stdd.toml", "mode = \n").stdd(&["prove"]).exits(2).never_says("too old");
}

#[test]
#[ignore = "needs pytest: tests/run.sh"]
fn the_environment_that_uvx_or_pre_commit_makes_for_us_is_not_the_tests() {
    let project = Project::python();
    project.write("shop.py", "def total():\n    return 1\n").commit("start");
    project.write("shop.py", "def total():\n    return 2\n");
    project.write("test_shop.py", "from shop import total\n\n\ndef test_total():\n    assert total() == 2\n");
    project.sh(
        "python3 -m venv --without-pip ../tool; cd ../tool/lib/*/site-packages; mkdir git_stdd-1.dist-info",
    );
    let tool = project.outside.join("tool");
    std::fs::copy(BINARY, tool.join("bin/git-stdd")).unwrap();
    let prove =
        |variables: &str| format!("PATH=\"$OUTSIDE/tool/bin:$PATH\" {variables} git-stdd prove --fresh");
    project.run("sh", &["-c", &prove("")]).exits(0);
    project.run("sh", &["-c", &prove("PRE_COMMIT=1 VIRTUAL_ENV=\"$OUTSIDE/tool\"")]).exits(0);
    // One that the user has activated is theirs, and it has no pytest.
    project.run("sh", &["-c", &prove("VIRTUAL_ENV=\"$OUTSIDE/tool\"")]).exits(2);
}
