//! Nothing that we or a test do with git reaches the user's repository.

use std::cell::RefCell;
use std::process::Stdio;

use crate::support::{BINARY, Project, eventually, tool};

/// What code might do by accident once it is reverted. Each step must work, and must start afresh.
const MISCHIEF: &str = "git config user.name Robot && git tag v2 && git branch -qD side && git stash clear &&
    git commit -q --allow-empty -m release && git gc -q --prune=now && git update-ref refs/heads/main HEAD &&
    echo 'exit 1' > \"$(git rev-parse --git-path hooks)/pre-push\" && echo new > node_modules/rates/table &&
    ! git push -q origin HEAD:main 2>/dev/null && ! git push -q other HEAD:main 2>/dev/null &&
    ! git push -q \"$(git remote get-url origin)\" HEAD:main 2>/dev/null || exit 127\n";

#[test]
fn no_command_that_runs_tests_changes_the_users_repository() {
    let project = Project::shell();
    project.write(".gitignore", "node_modules\n").write("node_modules/rates/table", "old\n");
    project.write("rate.py", "def rate():\n    return 1\n").append("test.sh", "echo >> \"$OUTSIDE/runs\"\n");
    project.append("test.sh", MISCHIEF).commit("test: release");
    project.sh("git init -q --bare ../remote; git remote add origin \"$OUTSIDE/remote\"; git branch side
         git remote add other /nowhere; git config remote.other.pushurl \"$OUTSIDE/remote/.\"
         git config core.hooksPath \"$PWD/.git/hooks\"; echo '# kept' >> double.sh; git stash -q");
    project.fix_shell().write("rate.py", "def rate():\n    return 2\n").git(&["add", "--all"]);
    project.write("untracked.md", "notes\n").write("../message", "fix: double\n");
    let before = project.fingerprint();
    let commands = [
        "stdd prove",
        "stdd prove --staged --by hunk",
        "stdd gate",
        "stdd commit-msg ../message",
        "stdd check HEAD",
        "stdd mutate --max 1",
        "stdd flaky",
        "stdd quality",
        "stdd doctor",
        "stdd split --tdd",
        "stdd bisect-run",
    ];
    for command in commands {
        project.sh("rm -rf ../runs .git/stdd");
        let output = project.run("git", &command.split(' ').collect::<Vec<_>>());
        assert!(project.exists("../runs") && output.code < Some(2), "{command} ran no test: {output}");
        let after = project.fingerprint();
        let changed = before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path));
        assert_eq!(changed.collect::<Vec<_>>(), [""; 0].map(std::path::Path::new), "{command}: {output}");
    }
    project.proves_with(&["--fresh"], "proven");
    assert_eq!(project.at("../remote").git(&["for-each-ref"]), "");
}

#[test]
fn tests_see_the_history_the_refs_and_the_settings() {
    for option in ["--object-format=sha1", "--object-format=sha256", "--ref-format=reftable"] {
        let project = Project::init(&[option]).with_shell_suite();
        project.sh("git tag -am one v1; git commit -q --allow-empty -m later; git config shop.rate 7
             git update-ref refs/remotes/origin/main HEAD~
             git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/main");
        let view = "git describe; git log --format=%s main; git symbolic-ref refs/remotes/origin/HEAD
            git config shop.rate; git ls-files; git show v1:double.sh";
        project.append("test.sh", &format!("({view}) > \"$OUTSIDE/seen\"\n")).fix_shell().proves("proven");
        assert_eq!(project.read("../seen").trim_end(), project.sh(view));
    }
}

#[test]
fn a_collection_during_a_run_takes_nothing_that_the_run_needs() {
    let project = Project::shell();
    let collect = "git -C \"$OUTSIDE/the project\" gc -q --prune=now\n";
    project.write("test.sh", collect.to_owned() + &project.read("test.sh")).commit("test: collect");
    // The user's repository has the work too, though nothing there refers to it.
    project.fix_shell().sh("git add --all; git write-tree; git reset -q");
    project.proves("proven");
}

#[test]
fn an_unborn_branch_gets_no_commit_of_ours() {
    let project = Project::shell();
    project.sh("rm -rf .git; git init -q; git add --all");
    let before = project.fingerprint();
    project.stdd(&["gate"]).exits(0);
    assert_eq!((project.sandboxes().len(), project.fingerprint()), (1, before));
}

#[test]
fn a_command_that_runs_no_test_needs_no_cache_folder() {
    let project = Project::shell();
    project.write("../not a folder", "").fix_shell();
    project.sh("mkdir ../tmp; touch ../tmp/git-stdd-$(id -u)");
    let project = project.clone().with("TMPDIR", project.outside.join("tmp"));
    let project = project.clone().with("XDG_CACHE_HOME", project.outside.join("not a folder"));
    let before = project.fingerprint();
    project.stdd(&["split"]).exits(0).says("double.sh");
    project.stdd(&["prove"]).exits(2).says("XDG_CACHE_HOME");
    assert_eq!(project.fingerprint(), before);
}

#[test]
fn the_mirror_drops_old_objects_and_clean_drops_all() {
    let project = Project::shell();
    let count =
        || project.sh("find ../home -path '*/mirror/objects/??/*' | wc -l").trim().parse::<usize>().unwrap();
    project.write("dev.db", "monday").stdd(&["split"]).exits(0);
    let once = count();
    project.write("dev.db", "tuesday").stdd(&["split"]).exits(0);
    assert!(once > 0 && count() > once);
    project.sh("find ../home -path '*/mirror/*' -type f -exec touch -t 202001010000 {} +");
    project.stdd(&["split"]).exits(0);
    assert_eq!(count(), once);
    project.stdd(&["clean"]).exits(0);
    assert_eq!(count(), 0);
}

#[test]
fn sandboxes_that_were_registered_as_worktrees_are_cleared_away() {
    let project = Project::shell();
    project.sh("git worktree add -q --detach ../stdd-sandbox");
    let before = project.fingerprint();
    let old = "../home/.cache/git-stdd/0123456789abcdef/0";
    project.git(&["worktree", "add", "-q", "--detach", &format!("{old}/stdd-sandbox")]);
    project.stdd(&["status"]).exits(0);
    assert_eq!((project.exists(old), project.exists("../stdd-sandbox/test.sh")), (false, true));
    assert_eq!(project.fingerprint(), before);
}

#[test]
fn secrets_and_litter_are_not_work() {
    let project = Project::shell();
    project.fix_shell().commit("fix: double");
    let key = "-----BEGIN OPENSSH PRIVATE KEY-----\n";
    let others = [".env", "api/.ENV.Production", "prod.env", "tls/server.key", "secrets.yaml", "id_ecdsa"];
    for name in others.into_iter().chain([".DS_Store", "a/._b.py", "Thumbs.db", ".double.sh.swp", "test.sh~"])
    {
        project.write(name, "made-up\n");
    }
    project.write("deploy", key).write(".npmrc", "save=true\r\n//registry.invalid/:_authToken=made-up\r\n");
    project.proves("proven").says("HEAD");
    for name in [".env.example", "secrets.py", "env.ts", ".env.d.ts", "keys.md", "web/.npmrc"] {
        project.write(name, "shared = 1\n");
        project.stdd(&["split"]).exits(0).says(name).says("from 1 hunk");
        project.sh(&format!("rm {name}"));
    }
    project.sh("git add --intent-to-add tls/server.key");
    project.stdd(&["split"]).exits(0).says("from 1 hunk");
}

#[test]
fn a_run_that_finds_too_few_free_sandboxes_makes_do_with_fewer() {
    let project = Project::shell();
    project.write("rate.py", "def rate(a):\n    return a * 2 + 1\n").stdd(&["prove"]);
    let pool = project.sandboxes()[0].join("../../../../..");
    let held: Vec<_> =
        (1..8).map(|slot| std::fs::File::create(pool.join(format!("{slot}.lock"))).unwrap()).collect();
    held.iter().for_each(|file| file.lock().unwrap());
    let mut command = project.command(BINARY);
    let child = command.args(["mutate", "--jobs", "2", "--max", "2"]).stdout(Stdio::null()).spawn().unwrap();
    let child = RefCell::new(child);
    eventually("it ends", || child.borrow_mut().try_wait().unwrap().is_some());
    assert_eq!(child.into_inner().wait().unwrap().code(), Some(1));
}

#[test]
#[ignore = "needs git-lfs: tests/run.sh"]
fn new_lfs_content_reaches_the_user_only_with_its_commit() {
    let project = Project::shell().on_path(tool("conda/bin"));
    project.sh("git lfs install --local; git lfs track '*.bin'; echo old > old.bin");
    project.append("test.sh", "grep -qx old old.bin || exit 127\n").commit("lfs");
    project.write("new.bin", "new\n").append(
        "test.sh",
        "for it in n*.bin; do [ ! -e \"$it\" ] || grep -qx ne. \"$it\" || exit 127; done\n",
    );
    let before = project.fix_shell().fingerprint();
    project.proves("proven");
    assert_eq!(project.fingerprint(), before);
    // The working file changes meanwhile, so only the mirror has what is committed.
    project.script(".git/hooks/pre-commit", "#!/bin/sh\necho later > \"$OUTSIDE/the project/new.bin\"\n");
    project.stdd(&["split", "--apply"]).exits(0);
    project.sh("rm -rf ../home/.cache ../home/Library; git checkout -q new.bin; git fsck");
    assert_eq!(project.read("new.bin"), "new\n");
}
