//! The branch moves once or not at all, and working files are never written.

use rustix::process::{Pid, Signal, kill_process};

use super::{paused_in, two_fixes};
use crate::support::{Project, tool};

#[test]
fn the_branch_moves_once_and_no_working_file_is_written() {
    let project = two_fixes();
    let times = || project.sh("ls -lid --full-time *.sh tests/*");
    let (before, moves) = (times(), project.git(&["reflog", "main"]).lines().count());
    project.at("tests").split(&["--apply"]).exits(0);
    assert_eq!((times(), project.git(&["reflog", "main"]).lines().count()), (before, moves + 1));
    project.sh("git diff-files --quiet; git diff-index --quiet HEAD; git fsck");
}

#[test]
fn staged_takes_only_the_index_and_undo_brings_back_what_only_the_index_had() {
    let project = two_fixes();
    project.sh("git add double.sh tests/double.sh; echo '# later' >> double.sh");
    let before = project.git(&["status", "--porcelain"]);
    project.split(&["--staged", "--apply"]).exits(0);
    assert_eq!(project.git(&["status", "--porcelain"]), " M double.sh\n M half.sh\n?? tests/half.sh");
    project.split(&["--undo"]).exits(0);
    project.sh("echo only staged > double.sh; git add double.sh; echo 'echo 4' > double.sh");
    project.append(".stdd.toml", "[rules]\nstaged-only = \"warning\"\n");
    project.split(&["--apply"]).exits(0);
    project.sh("git gc -q --prune=now");
    project.split(&["--undo"]).exits(0);
    assert_eq!(
        (project.git(&["status", "--porcelain"]), project.git(&["show", ":double.sh"])),
        (format!(" M .stdd.toml\n{before}"), "only staged".into())
    );
    project.split(&["--undo"]).exits(2).says("no split to undo");
}

#[test]
fn undo_refuses_to_lose_a_later_commit_or_staged_work() {
    let project = two_fixes();
    project.split(&["--apply"]).exits(0);
    project.sh("echo a > a.md; git add a.md");
    project.split(&["--undo"]).exits(2).says("staged since");
    let before = project.commit("docs: a").fingerprint();
    project.split(&["--undo"]).exits(2).says("1 later commit would be lost");
    assert_eq!(project.fingerprint(), before);
}

#[test]
fn undo_says_when_a_remote_has_the_commits() {
    let project = two_fixes();
    project.sh("git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main");
    project.split(&["--apply"]).exits(0);
    project.split(&["--undo"]).exits(0).never_says("origin/main");
    project.split(&["--apply"]).exits(0);
    project.git(&["push", "origin", "HEAD~:main"]);
    project.split(&["--undo"]).exits(0).says("already-pushed").says("origin/main");
}

#[test]
fn hooks_see_each_commit_and_one_that_refuses_or_rewrites_changes_nothing() {
    let project = two_fixes();
    project.append(".git/info/exclude", "my hooks\n").git(&["config", "core.hooksPath", "my hooks"]);
    project
        .script("my hooks/commit-msg", "#!/bin/sh\n! grep -q half \"$1\" || { echo no halves; exit 1; }\n");
    let before = project.fingerprint();
    project.split(&["--apply"]).exits(1).says("hook-refused").says("no halves");
    assert_eq!(project.fingerprint(), before);
    project.script("my hooks/commit-msg", "#!/bin/sh\nprintf '\\nChange-Id: 1\\n' >> \"$1\"\n");
    project.script("my hooks/pre-commit", "#!/bin/sh\necho >> half.sh; git add half.sh\n");
    project.split(&["--apply"]).exits(1).says("a hook changed what was to be committed: half.sh");
    project.script(
        "my hooks/pre-commit",
        "#!/bin/sh\necho $(git diff --cached --name-only) $(sh half.sh) >> \"$OUTSIDE/seen\"\n",
    );
    project.split(&["--apply"]).exits(0).says("Change-Id: 1");
    assert_eq!(project.read("../seen"), "double.sh tests/double.sh 0\nhalf.sh tests/half.sh 1\n");
}

#[test]
fn identity_and_signing_hold_even_where_they_depend_on_the_branch() {
    let project = two_fixes();
    project.script(
        "../sign",
        "#!/bin/sh\ncat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2\nprintf -- '-----BEGIN PGP SIGNATURE-----\\nmock\\n-----END PGP SIGNATURE-----\\n'\n",
    );
    project.write(
        "../work.config",
        format!(
            "[user]\nname = Work\n[commit]\ngpgSign\n[gpg]\nprogram = {}/sign\n",
            project.outside.display()
        ),
    );
    project.git(&["config", "includeIf.onbranch:main.path", "../../work.config"]);
    project.split(&["--apply"]).exits(0);
    for commit in ["HEAD", "HEAD~"].map(|name| project.git(&["cat-file", "commit", name])) {
        assert!(commit.contains("author Work") && commit.contains("gpgsig"), "{commit}");
    }
}

#[test]
fn a_merge_or_a_rebase_in_progress_is_refused() {
    for (start, name) in [
        ("git merge --no-commit --no-ff side", "merge"),
        ("git rebase --exec false base side || true", "rebase"),
    ] {
        let project = Project::shell();
        project.start().sh(&format!("git switch -qc side; echo a > a; git add a; git commit -qm a; git switch -q main; {start}; echo b > b"));
        let before = project.fingerprint();
        project.split(&["--apply"]).exits(2).says(&format!("a {name} is in progress"));
        assert_eq!(project.fingerprint(), before);
    }
}

#[test]
fn a_cherry_pick_or_a_revert_in_progress_is_refused_wherever_refs_are_kept() {
    for options in [&[][..], &["--ref-format=reftable"]] {
        for name in ["cherry-pick", "revert"] {
            let project = Project::init(options).with_shell_suite();
            for text in ["a", "b", "c"] {
                project.write("notes.md", text).commit("docs: notes");
            }
            project.sh(&format!("git {name} HEAD~ || echo d > notes.md; git add notes.md"));
            project.split(&["--apply"]).exits(2).says(&format!("a {name} is in progress"));
        }
    }
}

#[test]
fn a_branch_that_moved_meanwhile_is_left_alone() {
    let project = two_fixes();
    let child = paused_in(&project, ".git/hooks/pre-commit", &[]);
    project.git(&["commit", "--no-verify", "--allow-empty", "--message", "meanwhile"]);
    let before = project.fingerprint();
    project.write("../go", "");
    crate::support::Output::from(child.wait_with_output().unwrap()).exits(2).says("moved meanwhile");
    assert_eq!(project.fingerprint(), before);
}

#[test]
fn an_interrupt_changes_nothing() {
    for script in ["tests/empty.sh", ".git/hooks/commit-msg"] {
        let project = two_fixes();
        let mut child = paused_in(&project, script, &[]);
        let before = project.fingerprint();
        kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        project.write("../go", "");
        assert_eq!(child.wait().unwrap().code(), Some(130));
        assert_eq!(project.fingerprint(), before);
    }
}

#[test]
fn a_locked_index_stops_it_and_the_lock_stays() {
    let project = two_fixes();
    let mut before = project.write(".git/index.lock", "theirs").fingerprint();
    project.split(&["--apply"]).exits(2).says("another git");
    // The commits were brought back by then, as unused objects.
    before.extend(
        project.fingerprint().into_iter().filter(|it| it.0.starts_with(project.root.join(".git/objects"))),
    );
    assert_eq!(project.fingerprint(), before);
}

#[test]
fn an_unborn_branch_is_born_and_undone() {
    for format in ["sha1", "sha256"] {
        let project = Project::init(&["--object-format", format]);
        let before = project.write("a.sh", "true\n").write("b.sh", "true\n").fingerprint();
        project.split(&["--apply"]).exits(0);
        assert_eq!(project.git(&["rev-list", "--count", "main"]), "2");
        project.split(&["--undo"]).exits(0);
        let mut after = project.fingerprint();
        after.retain(|path, _| {
            before.contains_key(path) || path.ends_with("index") || path.ends_with("refs/heads/main")
        });
        assert_eq!(after, before);
    }
}

#[test]
fn a_submodule_is_added_and_moved_and_a_detached_head_stays_detached() {
    let (project, library) = (Project::shell(), Project::shell());
    project.sh(&format!("git switch -q --detach; git submodule add -q '{}' library", library.root.display()));
    project.split(&["--apply"]).exits(0);
    project.at("library").commit("newer");
    project.fix_shell().split(&["--apply"]).exits(0);
    assert_eq!(project.git(&["status", "--porcelain", "--branch"]), "## HEAD (no branch)");
    assert_eq!(project.git(&["rev-list", "--count", "main"]), "1");
}

#[test]
fn hooks_know_the_branch_and_post_commit_waits_for_it() {
    let project = two_fixes();
    project.script(
        ".git/hooks/pre-commit",
        "#!/bin/sh\n[ \"$(git symbolic-ref --short HEAD)\" != main ] || { echo not on main; exit 1; }\n",
    );
    project.script(
        ".git/hooks/prepare-commit-msg",
        "#!/bin/sh\nprintf '\\nRefs: %s\\n' \"$(git branch --show-current)\" >> \"$1\"\n",
    );
    project.script(
        ".git/hooks/post-commit",
        "#!/bin/sh\ngit rev-list --count base..HEAD >> \"$OUTSIDE/seen\"\n",
    );
    project.split(&["--apply"]).exits(1).says("not on main");
    project.git(&["switch", "--quiet", "--create", "shop/7"]);
    project.split(&["--apply"]).exits(0).says("Refs: shop/7");
    assert_eq!(project.read("../seen"), "2\n");
}

#[test]
fn a_hook_that_collects_garbage_cannot_reach_what_only_the_user_has() {
    let project = two_fixes();
    project.sh("echo 1 > old.md; git add old.md; git stash -q -- old.md; echo 2 > old.md; git add old.md; git stash -q -- old.md");
    project
        .script(".git/hooks/pre-commit", "#!/bin/sh\ngit gc -q --prune=now; git prune; true\n")
        .split(&["--apply"])
        .exits(0);
    assert_eq!(project.git(&["show", "stash@{1}:old.md"]), "1");
}

#[test]
fn secrets_and_litter_are_left_out_of_the_commits_and_the_objects() {
    let project = two_fixes();
    project.write(".env", "KEY=made-up\n").write("tests/.DS_Store", "made-up");
    project.split(&["--apply"]).exits(0).finds(&[], &["secret-file"]);
    assert_eq!(project.git(&["status", "--porcelain"]), "?? .env\n?? tests/.DS_Store");
    project.run("git", &["cat-file", "--batch-all-objects", "--batch"]).never_says("made-up");
}

#[test]
fn what_only_the_index_has_is_never_dropped() {
    let losses = [
        "echo a > a.md; git add a.md; rm a.md",
        "echo a >> old.md; git add old.md; echo old > old.md",
        "echo a >> old.md; git add old.md; echo b > old.md",
        "git rm -q --cached old.md",
        "git update-index --chmod=+x old.md; echo more >> old.md",
    ];
    for loss in losses {
        let project = Project::shell();
        project.write("old.md", "old\n").start().fix_shell().sh(loss);
        let before = project.fingerprint();
        project.split(&[]).exits(0).finds(&[], &["staged-only"]);
        project.split(&["--apply"]).exits(1).finds(&["staged-only"], &[]);
        assert_eq!(project.fingerprint(), before, "{loss}");
    }
    let project = two_fixes();
    project.sh("git add double.sh; echo '# later' >> double.sh; echo a > a.md; git add a.md; mv a.md b.md");
    project.split(&["--apply"]).exits(0).never_says("staged-only");
}

#[test]
fn the_loser_of_a_race_leaves_the_winner_undoable() {
    let date = "2026-01-05T09:00:00Z";
    let project = two_fixes().with("GIT_AUTHOR_DATE", date).with("GIT_COMMITTER_DATE", date);
    // The last commit of each waits for the other's, so both make the very same commits.
    project.script(
        ".git/hooks/pre-commit",
        "#!/bin/sh\ngit diff --cached --name-only | grep -q half || exit 0\ntouch \"$OUTSIDE/at-$$\"\n\
         until [ $(ls \"$OUTSIDE\" | grep -c at-) = 2 ]; do sleep 0.05; done\n",
    );
    let before = project.git(&["status", "--porcelain"]);
    let mut codes = std::thread::scope(|scope| {
        [(); 2].map(|()| scope.spawn(|| project.split(&["--apply"]).code)).map(|it| it.join().unwrap())
    });
    codes.sort();
    assert_eq!(codes, [Some(0), Some(2)]);
    project.split(&["--undo"]).exits(0);
    assert_eq!(project.git(&["status", "--porcelain"]), before);
}

#[test]
fn undo_never_installs_a_damaged_index() {
    let project = two_fixes();
    project.split(&["--apply"]).exits(0);
    let kept = format!(".git/stdd/splits/{}/index", project.git(&["rev-parse", "HEAD"]));
    let (whole, before) = (std::fs::read(project.root.join(&kept)).unwrap(), project.fingerprint());
    let mut renamed = whole.clone();
    renamed[75] ^= 1;
    for damaged in [Some(&whole[..whole.len() / 2]), Some(&[]), Some(&renamed), None] {
        match damaged {
            Some(bytes) => drop(project.write(&kept, bytes)),
            None => drop(project.sh(&format!("rm {kept}"))),
        }
        project.split(&["--undo"]).exits(2).says("damaged").says("git reset");
        assert_eq!(project.fingerprint(), before);
    }
    project.write(&kept, whole).split(&["--undo"]).exits(0);
}

#[test]
#[ignore = "needs git 2.54: tests/run.sh"]
fn configured_hooks_judge_each_commit_and_hear_only_of_the_real_branch() {
    let project = two_fixes().on_path(tool("new-git/bin"));
    for event in ["pre-commit", "post-commit", "reference-transaction", "post-index-change"] {
        project.git(&["config", &format!("hook.on-{event}.event"), event]);
        let command = format!(
            "echo {event} $([ \"$PWD\" = \"$OUTSIDE/the project\" ] && echo checkout || echo sandbox) >> \"$OUTSIDE/seen\"; true"
        );
        project.git(&["config", &format!("hook.on-{event}.command"), &command]);
    }
    project.split(&["--apply"]).exits(0);
    assert_eq!(
        project.sh("uniq ../seen"),
        "pre-commit sandbox\nreference-transaction checkout\npost-commit checkout"
    );
}

#[test]
fn a_sparse_checkout_keeps_its_other_files_and_an_index_that_git_can_read() {
    for is_split in ["false", "true"] {
        let project = Project::shell();
        project.write("far/away.md", "Away\n").start().git(&["config", "core.splitIndex", is_split]);
        project.sh("git update-index --force-write-index; git sparse-checkout set --sparse-index near");
        project.fix_shell().split(&["--apply"]).exits(0);
        assert_eq!(
            (project.git(&["status", "--porcelain"]), project.git(&["show", "HEAD:far/away.md"])),
            ("".into(), "Away".into())
        );
        assert!(!project.exists("far"));
    }
}
