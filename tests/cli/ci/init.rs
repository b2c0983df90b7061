//! `git stdd init --ci`.

use super::{TOP, documented, from_yaml};
use crate::support::{Output, Project, tool};

const GITHUB: &str = ".github/workflows/stdd.yml";
const GITLAB: &str = ".gitlab/stdd.yml";
const PIPELINE: &str = ".gitlab-ci.yml";

#[track_caller]
fn init(project: &Project, more: &[&str]) -> Output {
    project.stdd(&[&["init", "--ci"], more].concat()).exits(0)
}

#[test]
fn the_documented_jobs_are_written_once_for_the_remotes_host() {
    for (remote, files) in [
        ("git@example.invalid:gitlab/gitlab.git", &[GITHUB][..]),
        ("git@gitlab.example.invalid:o/r.git", &[GITLAB, PIPELINE]),
        ("https://me:word@gitlab.example.invalid/o/r", &[GITLAB, PIPELINE]),
    ] {
        let project = Project::shell();
        project.git(&["remote", "add", "origin", remote]);
        init(&project, &["--dry-run"]).says(&format!("would write {}", files[0]));
        assert!(!project.exists(files[0]));
        init(&project, &[]).says("replace OWNER").says("add the steps that install");
        for file in [GITHUB, GITLAB, PIPELINE] {
            assert_eq!(project.read(file), if files.contains(&file) { documented(file) } else { "" });
        }
        init(&project, &[]).says("nothing to change").never_says("include:");
        project.stdd(&["uninstall"]).exits(0);
        assert_eq!(project.git(&["status", "--porcelain"]), "");
    }
}

#[test]
fn a_users_file_is_never_changed() {
    for (file, text, advice, written) in [
        (GITHUB, "name: mine\n", "kept your .github/workflows/stdd.yml", None),
        (".github/workflows/ci.yml", "- uses: us/git-stdd@v0.1.0\n", "ci.yml runs git-stdd already", None),
        (
            PIPELINE,
            "test:\n  script: make\n",
            "add `- local: .gitlab/stdd.yml` under `include:`",
            Some(GITLAB),
        ),
        (PIPELINE, "a:\n  script: share/git-stdd/stdd.sh run\n", "runs git-stdd already", None),
    ] {
        let project = Project::shell();
        init(project.write(file, text), &["--force"]).says(advice);
        for other in [GITHUB, GITLAB, PIPELINE] {
            assert_eq!(project.exists(other), other == file || Some(other) == written, "{other}");
        }
        project.stdd(&["uninstall"]).exits(0);
        assert_eq!(project.read(file), text);
    }
}

#[test]
#[ignore = "needs Python and actionlint"]
fn the_guessed_steps_follow_the_manifests_and_are_valid() {
    let project = Project::shell();
    for file in ["go.mod", "pyproject.toml", "uv.lock", "package.json", "package-lock.json"] {
        project.write(file, "");
    }
    init(&project, &[]).says("guessed from go.mod and uv.lock and package-lock.json");
    let workflow = from_yaml(&project, &project.read(GITHUB));
    let steps = workflow["jobs"]["review"]["steps"].as_array().unwrap();
    let commands = Vec::from_iter(steps.iter().filter_map(|step| step["run"].as_str()));
    assert_eq!(commands, ["go mod download", "pip install uv && uv sync --locked", "npm ci"]);
    project.sh(&format!("cp '{TOP}/action.yml' .; sed -i.old 's|OWNER/git-stdd@.*|./|' {GITHUB}"));
    project.run(tool("conda/bin/actionlint").to_str().unwrap(), &[GITHUB]).exits(0);

    init(project.write(PIPELINE, ""), &[]).says("also install what uv.lock needs");
    let job = &from_yaml(&project, &project.read(GITLAB))["stdd-review"];
    assert_eq!((&job["image"], &job["script"][0]), (&"golang:1".into(), &"go mod download".into()));
}
