//! Sandboxes start clean, mend themselves, and get what the tests need.

use crate::support::Project;

#[test]
fn one_run_leaves_nothing_for_the_next() {
    let project = Project::shell();
    project.write(".gitignore", "ignored\n").write("data.md", "one\n").append(
        "test.sh",
        "[ -e ignored ] || [ -e locked ] || grep -q two data.md && exit 127\n\
         echo two > data.md; touch ignored; mkdir -p locked/in; chmod 0 locked\n",
    );
    project.fix_shell().proves("proven");
}

#[test]
fn a_damaged_sandbox_is_repaired() {
    let project = Project::shell();
    project.fix_shell().proves("proven");
    let sandbox = project.sandboxes().pop().unwrap();
    let damages = [
        format!("rm -rf '{}'", sandbox.display()),
        format!("cd '{}'; rm -rf .git; echo gitdir: \"$OLDPWD/.git\" > .git", sandbox.display()),
        format!("cd '{}'; rm -rf .git; ln -s \"$OLDPWD/.git\" .git", sandbox.display()),
        format!("cd '{}/..'; rm -rf *; ln -s \"$OLDPWD\" .", sandbox.display()),
        format!("cd '{}/../..'; rm -rf sandbox; ln -s \"$OUTSIDE\" sandbox", sandbox.display()),
        "rm -rf ../home/.cache ../home/Library".to_owned(),
        format!("echo junk > '{}/../../../../index'", sandbox.display()),
        format!("touch '{}/../../../../index.lock'", sandbox.display()),
        format!(
            "cd '{}/../../../../../mirror'; echo junk | tee HEAD config objects/info/alternates",
            sandbox.display()
        ),
        "for file in .git/stdd/trials/*/*; do echo junk > \"$file\"; done".to_owned(),
    ];
    let before = project.fingerprint();
    for damage in damages {
        project.sh(&damage);
        project.proves_with(if damage.contains("trials") { &[] } else { &["--fresh"] }, "proven");
        assert_eq!(project.fingerprint(), before, "{damage}");
    }
}

#[test]
fn a_repository_that_moved_or_was_copied_gets_its_own_sandbox() {
    let project = Project::shell();
    project.fix_shell().proves("proven");
    project.sh("cp -R . ../copy");
    project.at("../copy").proves("proven");
    project.proves("proven");
    let outside = project.at("..");
    outside.sh("mv 'the project' moved");
    outside.at("moved").proves("proven");
    assert_eq!(project.sandboxes().len(), 3);
}

#[test]
fn a_cache_folder_inside_the_checkout_is_not_work() {
    let project = Project::shell();
    let project = project.clone().with("XDG_CACHE_HOME", project.root.join("cache"));
    project.fix_shell().commit("fix").proves("proven");
    project.proves("proven").says("HEAD");
}

#[test]
fn generated_and_named_files_are_copied_and_no_others() {
    let project = Project::shell();
    project
        .write(".gitignore", "_version.py\n/data/\n.env\n")
        .write("_version.py", "v = 1\n")
        .write(".env", "");
    project.write("data/set/rows", "one\n").write("data/huge", "");
    project.write(".stdd.toml", format!("borrow = [\"data/set\"]\n{}", project.read(".stdd.toml")));
    project.append(
        "test.sh",
        "[ -e _version.py -a ! -e .env -a ! -e data/huge ] && grep -q one data/set/rows || exit 127\n",
    );
    project.append("test.sh", "echo two > data/set/rows\n").fix_shell().proves("proven");
    assert_eq!(project.read("data/set/rows"), "one\n");
}

#[test]
fn setup_runs_again_only_when_a_lock_file_changes_and_build_runs_for_each_tree() {
    let project = Project::shell();
    project.append(
        ".stdd.toml",
        "setup = 'echo once >> \"$OUTSIDE/setups\"; cp uv.lock installed'\nbuild = 'cp double.sh built.sh'\n",
    );
    project
        .write("uv.lock", "1")
        .write("test.sh", "cmp installed uv.lock || exit 127\n[ $(sh built.sh 3) = 6 ]\n")
        .commit("setup");
    project.write("double.sh", "echo $(($1 * 2))\n").proves("proven");
    project.proves_with(&["--fresh"], "proven");
    assert_eq!(project.read("../setups"), "once\n");
    project.write("uv.lock", "2").proves("proven");
    assert_eq!(project.read("../setups"), "once\nonce\n");
}

#[test]
fn a_failing_setup_is_our_error_and_a_failing_build_is_inconclusive() {
    let project = Project::shell();
    project.fix_shell().append(".stdd.toml", "build = 'grep -q \"[*]\" double.sh'\n");
    project.proves("inconclusive").says("without the change, the build failed");
    project
        .append(".stdd.toml", "setup = 'echo no network; false'\n")
        .stdd(&["prove"])
        .exits(2)
        .says("no network");
}

#[test]
fn a_borrowed_build_cannot_show_that_a_change_is_unguarded() {
    let project = Project::shell();
    project.write(".stdd.toml", format!("borrow = [\"dist\"]\n{}", project.read(".stdd.toml")));
    project.write(".gitignore", "dist\n").write("test.sh", "[ $(sh dist/double.sh 3) = 6 ]\n").commit("dist");
    project.write("double.sh", "echo $(($1 * 2))\n").write("dist/double.sh", "echo $(($1 * 2))\n");
    project.proves("inconclusive").says("stale build");
}

#[test]
fn dependencies_from_another_lock_file_are_mentioned() {
    let project = Project::shell();
    project
        .write(".gitignore", "node_modules\n")
        .write("node_modules/a/index.js", "")
        .write("package-lock.json", "1");
    project.fix_shell().commit("fix").proves("proven").never_says("package-lock.json");
    project
        .write("package-lock.json", "2")
        .commit("bump")
        .proves_with(&["--fresh", "HEAD~"], "proven")
        .says("package-lock.json differs");
}

#[test]
fn variables_that_point_into_the_checkout_point_into_the_sandbox() {
    let project = Project::shell();
    let project = project.clone().on_path(project.root.join("bin"));
    project.script("bin/rate", "#!/bin/sh\necho 1\n").commit("rate");
    project.replace("bin/rate", "1", "2").append("test.sh", "[ $(rate) = 2 ]\n").proves("proven");
}
