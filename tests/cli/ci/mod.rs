//! `ci/stdd.sh`, the action and the documented jobs, against a bare repository that plays the host.

mod comment;
mod init;
mod jobs;
mod ranges;

use serde_json::Value;

use crate::support::{Output, Project, tool};

const TOP: &str = env!("CARGO_MANIFEST_DIR");
const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/ci/stdd.sh");

/// A developer's clone, of which `../origin` is a mirror.
struct Host(Project);

impl Host {
    fn new() -> Self {
        Self(Project::shell())
    }

    fn id(&self, name: &str) -> String {
        self.0.git(&["rev-parse", name])
    }

    /// Adds empty commits to the current branch.
    fn pad(&self, count: usize) -> &Self {
        self.0.sh(&format!(
            "branch=$(git symbolic-ref HEAD) from=\"from $(git rev-parse HEAD)\"
            for n in $(seq {count}); do
                printf 'commit %s\\ncommitter T <t@example.invalid> now\\ndata <<E\\nchore: %s\\nE\\n%s\\n' $branch $branch-$n \"$from\"
                from=
            done | git fast-import --quiet --date-format=now"
        ));
        self
    }

    fn sh(&self, script: &str) -> &Self {
        self.0.sh(script);
        self
    }

    /// Leaves `topic` and its merge into `main` where a fork's would be: on no branch.
    fn open_request(&self) -> &Self {
        self.sh("git update-ref refs/pull/1/head topic
            git switch -q --detach main; git merge -q --no-ff -m Merge topic
            git update-ref refs/pull/1/merge HEAD; git switch -q main; git branch -qD topic")
    }

    /// A job's clone, with one commit, as the hosts make it.
    fn checkout(&self, name: &str) -> Project {
        let folder = self.0.sh(&format!(
            "[ -d ../origin ] || git init -q --bare ../origin
            git push -q --mirror ../origin
            cd \"$(mktemp -d \"$OUTSIDE/job XXXX\")\"
            git init -q; git remote add origin \"file://$OUTSIDE/origin\"
            git fetch -q --depth=1 origin {name}; git switch -q --detach FETCH_HEAD; pwd"
        ));
        self.0.at(&folder).with("CI", "true")
    }

    fn github(&self, event: &str, name: &str) -> Project {
        let job = self.checkout(name).with("GITHUB_ACTIONS", "true").with("GITHUB_EVENT_NAME", event);
        let job = job.with("GITHUB_SHA", self.id(name)).with("GITHUB_REF", name);
        job.with("STDD_DEFAULT_BRANCH", "main")
    }

    fn pull_request(&self, name: &str) -> Project {
        let job = self.github("pull_request", name).with("GITHUB_SHA", self.id("refs/pull/1/merge"));
        job.with("STDD_HEAD", self.id("refs/pull/1/head")).with("STDD_BASE", self.id("main"))
    }

    fn gitlab(&self, name: &str) -> Project {
        let job = self.checkout(name).with("GITLAB_CI", "true").with("CI_COMMIT_SHA", self.id(name));
        job.with("CI_DEFAULT_BRANCH", "main").with("CI_COMMIT_BEFORE_SHA", "0".repeat(40))
    }

    fn merged_result(&self) -> Project {
        self.gitlab("refs/pull/1/merge")
            .with("CI_MERGE_REQUEST_IID", "1")
            .with("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", self.id("refs/pull/1/head"))
            .with("CI_MERGE_REQUEST_TARGET_BRANCH_SHA", self.id("main"))
    }
}

/// The example in docs/review.md that is headed with this file's name.
fn documented(file: &str) -> &'static str {
    let page = include_str!("../../../docs/review.md");
    page.split_once(&format!("# {file}\n")).unwrap().1.split("```").next().unwrap()
}

fn from_yaml(project: &Project, text: &str) -> Value {
    let program = "import json, sys, yaml; print(json.dumps(yaml.safe_load(sys.argv[1])))";
    project.run(tool("python/bin/python").to_str().unwrap(), &["-c", program, text]).exits(0).json()
}

fn script(job: &Project, verb: &str) -> Output {
    job.run(SCRIPT, &[verb])
}
