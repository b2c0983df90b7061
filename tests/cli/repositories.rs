//! Unusual repositories, which must simply work.

use crate::support::{Project, tool};

#[track_caller]
fn proves_every_way(project: &Project) {
    project.fix_shell();
    let before = project.fingerprint();
    project.proves("proven");
    assert_eq!(project.fingerprint(), before);
    project.git(&["add", "--all"]);
    project.proves_with(&["--staged"], "proven");
    project.commit("fix: double").proves("proven");
}

#[test]
fn sha256_and_reftable() {
    for option in ["--object-format=sha256", "--ref-format=reftable"] {
        proves_every_way(&Project::init(&[option]).with_shell_suite());
    }
}

#[test]
fn a_split_index() {
    let project = Project::shell();
    project.sh("git config core.splitIndex true; git update-index --split-index");
    proves_every_way(&project);
}

#[test]
fn a_sparse_index_is_tested_with_the_files_that_it_leaves_out() {
    let project = Project::shell();
    project.write("far/away", "").append("test.sh", "[ -e far/away ] || exit 1\n").commit("far");
    project.git(&["sparse-checkout", "set", "--sparse-index", "near"]);
    assert!(!project.exists("far"));
    proves_every_way(&project);
}

#[test]
fn partial_clones_fetch_what_they_lack() {
    for filter in ["blob:none", "tree:0"] {
        let project = Project::shell();
        project.write("a.py", "x = 1\n").commit("a").write("a.py", "x = 2\n").fix_shell().commit("fix");
        project.write("double.sh", "later").write("a.py", "x = 3\n").commit("later");
        project.sh(&format!("git config uploadpack.allowFilter true; git clone -q --filter={filter} \"file://$PWD\" ../partial"));
        project.at("../partial").proves_with(&["HEAD~"], "proven");
    }
}

#[test]
fn a_linked_worktree() {
    let project = Project::shell();
    project.git(&["worktree", "add", "-q", "../linked"]);
    proves_every_way(&project.at("../linked"));
}

#[test]
fn a_root_commit_and_an_unborn_branch() {
    let project = Project::shell();
    project.proves("inconclusive").says("is broken");
    project.git(&["checkout", "-q", "--orphan", "fresh"]);
    project.write("test.sh", "[ -e double.sh ]\n").proves("inconclusive").says("the new name `double`");
    assert_eq!(project.git(&["branch", "--format=%(refname:short)"]), "main");
}

#[test]
fn intent_to_add_is_in_the_work_and_not_in_the_staged_tree() {
    let project = Project::shell();
    project.write("new.sh", "true\n").git(&["add", "-N", "new.sh"]);
    project.proves_with(&["--staged"], "nothing-to-prove");
    project.proves("unguarded");
}

/// A Mac's file system takes no such name.
#[test]
#[cfg(target_os = "linux")]
fn paths_with_spaces_and_bytes_that_are_not_utf8() {
    let project = Project::shell();
    use std::os::unix::ffi::OsStrExt;
    let name = std::ffi::OsStr::from_bytes(b"lib dir/caf\xe9 *.sh");
    project.write(name, "echo 1\n").commit("lib");
    project.write(name, "echo 2\n").append("test.sh", "[ \"$(sh lib*/caf*)\" = 2 ]\n").proves("proven");
}

#[test]
fn a_nested_repository_and_unignored_tool_folders_are_not_work() {
    let project = Project::shell();
    project.fix_shell().commit("fix").sh(
        "git init -q nested; mkdir -p __pycache__ env/lib; touch __pycache__/a env/pyvenv.cfg env/lib/a.py",
    );
    project.proves("proven").says("HEAD");
}

#[test]
fn submodules_are_filled_at_each_trees_own_commit() {
    let project = Project::shell();
    project.sh("git init -q ../lib; cd ../lib; echo 1 > rate; git add .; git commit -qm one");
    project.sh(
        "git submodule add -q ../lib lib; git commit -qm lib; cd lib; echo 2 > rate; git commit -qam two",
    );
    project.append(
        "test.sh",
        "[ -e lib/rate ] && [ ! -e lib/litter ] || exit 127\ntouch lib/litter; grep -q 2 lib/rate\n",
    );
    project.commit("fix: the rate");
    let before = project.fingerprint();
    project.proves("proven");
    assert_eq!(project.fingerprint(), before);
}

#[test]
#[ignore = "needs git-lfs: tests/run.sh"]
fn lfs_files_have_their_content() {
    let project = Project::shell().on_path(tool("conda/bin"));
    project.sh("git lfs install --local; git lfs track '*.bin'; echo content > big.bin");
    project.append("test.sh", "grep -qx content big.bin || exit 1\n").commit("lfs");
    assert!(project.git(&["show", "HEAD:big.bin"]).contains("git-lfs"));
    project.fix_shell().proves("proven");
}
