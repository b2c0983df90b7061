//! A shallow clone must come to the range that a full one gives.

use super::{Host, script};
use crate::support::Project;

const HEAD: &str = "refs/pull/1/head";
const MERGE: &str = "refs/pull/1/merge";

/// Compares the range, its commits, and the 50 below it with those of the full clone.
#[track_caller]
fn judges(host: &Host, job: &Project, target: &str, tip: &str) {
    let fork = host.0.git(&["merge-base", target, tip]);
    let range = format!("{}..{}", host.id(target), host.id(tip));
    assert_eq!(script(job, "range").exits(0).stdout.trim(), range);
    let listing = format!("git rev-list {range} | sort; git rev-list --first-parent -n 51 {fork}");
    assert_eq!(job.sh(&listing), host.0.sh(&listing));
}

/// `main` has moved on since `topic` left it.
fn busy() -> Host {
    let host = Host::new();
    host.pad(700).sh("git switch -qc topic").pad(3).sh("git switch -q main").pad(100).open_request();
    host
}

#[test]
fn a_pull_request_is_its_own_commits_whichever_is_checked_out() {
    let host = busy();
    for name in [MERGE, HEAD] {
        let (job, target) = (host.pull_request(name), host.id("main"));
        host.pad(2).checkout("main");
        judges(&host, &job, &target, HEAD);
        host.sh("git reset -q --hard main~2");
        assert_eq!(job.git(&["rev-parse", "HEAD", "--is-shallow-repository"]), host.id(name) + "\ntrue");
    }
}

#[test]
fn what_the_branch_merged_from_its_base_is_left_out() {
    let host = Host::new();
    host.pad(200).sh("git tag stale; git switch -qc topic").pad(2).sh("git switch -q main").pad(90);
    host.sh("git switch -q topic; git merge -q -m Merge main").pad(1).sh("git switch -q main").open_request();
    for name in [MERGE, HEAD] {
        judges(&host, &host.pull_request(name).with("STDD_BASE", host.id("stale")), "main", HEAD);
    }
}

#[test]
fn a_merge_base_that_is_found_too_early_is_not_trusted() {
    // `main` reaches an old commit in two steps, and the true merge base only in 300.
    let host = Host::new();
    host.pad(100).sh("git switch -qc old").pad(1).sh("git switch -q main").pad(5);
    host.sh("git switch -qc topic").pad(1).sh("git switch -q main").pad(300);
    host.sh("git merge -q -m Merge old").open_request();
    judges(&host, &host.pull_request(MERGE), "main", HEAD);
}

#[test]
fn a_full_clone_stays_full_and_needs_no_origin() {
    let host = busy();
    let job = host.pull_request(MERGE);
    job.sh(
        "git fetch -q --unshallow origin refs/pull/1/merge; git fetch -q; git remote set-url origin ../gone",
    );
    judges(&host, &job, "main", HEAD);
    judges(&host, &job.with("GITHUB_EVENT_NAME", "push"), "main", HEAD);
}

#[test]
fn a_push_is_what_is_new_on_the_default_branch_and_the_whole_of_another() {
    let host = busy();
    let push = |name: &str, before: String| host.github("push", name).with("STDD_BASE", before);
    judges(&host, &push("refs/heads/main", host.id("main~70")), "main~70", "main");
    let first = push("refs/heads/main", "0".repeat(40));
    assert_eq!(script(&first, "range").exits(0).stdout.trim(), host.id("main"));
    assert_eq!(first.git(&["rev-parse", "HEAD~51"]), host.id("main~51"));

    let name = "refs/heads/$(touch${IFS}made)";
    host.0.git(&["update-ref", name, HEAD]);
    let job = push(HEAD, host.id("refs/pull/1/head~")).with("GITHUB_REF", name);
    judges(&host, &job, "main", name);
    assert!(!job.exists("made"));
    judges(&host, &host.github("merge_group", MERGE).with("STDD_BASE", host.id("main")), "main", MERGE);
}

#[test]
fn gitlab_gives_the_same_ranges() {
    let host = busy();
    let fork = host.0.git(&["merge-base", "main", HEAD]);
    judges(&host, &host.merged_result(), "main", HEAD);
    let detached = host.gitlab(HEAD).with("CI_MERGE_REQUEST_IID", "1");
    let detached = detached.with("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", "");
    let detached = detached.with("CI_MERGE_REQUEST_DIFF_BASE_SHA", &fork);
    judges(&host, &detached, &fork, HEAD);
    judges(&host, &detached.with("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "main"), "main", HEAD);
    judges(&host, &host.gitlab(HEAD).with("CI_COMMIT_BRANCH", "topic"), "main", HEAD);
    let push = host.gitlab("main").with("CI_COMMIT_BRANCH", "main");
    judges(&host, &push.with("CI_COMMIT_BEFORE_SHA", host.id("main~2")), "main~2", "main");
}

#[test]
fn a_job_that_cannot_know_its_range_says_why() {
    let host = busy();
    let refuses = |job: Project, reason: &str| {
        assert_eq!(script(&job, "range").exits(2).says(reason).stdout, "");
        script(&job, "run").exits(2).says(reason);
    };
    refuses(host.checkout("main"), "neither GitHub nor GitLab");
    refuses(host.github("pull_request_target", "main"), "use pull_request");
    refuses(host.pull_request(MERGE).with("STDD_HEAD", "--all"), "not a commit's id");
    refuses(host.github("push", "refs/heads/main").with("STDD_BASE", "1".repeat(40)), "cannot fetch 1111");
    host.sh("git switch -q --orphan apart; git commit -q --allow-empty -m apart");
    refuses(host.github("push", "refs/heads/apart"), "shares no history");
    let cut_off = host.pull_request(MERGE);
    cut_off.git(&["remote", "set-url", "origin", "../gone"]);
    refuses(cut_off, "give it a full clone");
}
