//! The shell steps of the action and of the documented GitLab jobs, run as they are written.

use super::comment::Api;
use super::{Host, SCRIPT, TOP, documented, from_yaml, script};
use crate::support::{BINARY, Output, Project};

/// A request with a proven fix. A dishonest one also labels a failing commit `green:`.
fn request(is_honest: bool) -> Host {
    let host = Host::new();
    host.pad(3).sh("git switch -qc topic");
    // `mutate` reads Python, and not shell.
    let test = format!(
        "! env | grep dummy-token || exit 1\n'{TOP}/.tools/python/bin/python' -Bc 'import tax; assert tax.tax(3, 4) == 7' || exit 1\n"
    );
    host.0.write("tax.py", "def tax(a, b):\n    return a + b\n").append("test.sh", &test);
    host.0.fix_shell().commit("fix: double");
    if !is_honest {
        host.0.write("double.sh", "echo 0\n").commit("green: faster");
    }
    host.sh("git switch -q main").pad(2).open_request();
    host
}

/// Publishes `../releases/v…` with programs that start the ones under test, and returns its address.
fn release(host: &Host) -> String {
    let folder = format!("releases/v{}", env!("CARGO_PKG_VERSION"));
    let outside = host.0.at("..");
    for name in ["git-stdd", "git-damascus"] {
        let program = std::path::Path::new(BINARY).with_file_name(name);
        outside
            .script(&format!("built/{name}"), &format!("#!/bin/sh\nexec '{}' \"$@\"\n", program.display()));
    }
    outside.run(&format!("{TOP}/packaging/archive.sh"), &["built", &folder]).exits(0);
    outside.at(&folder).sh("shasum -a 256 git-stdd-*.tar.gz >SHA256SUMS");
    format!("file://{}/{folder}", outside.root.display())
}

fn without_our_programs(job: Project) -> Project {
    let folders = std::env::split_paths(&job.variables["PATH"]).filter(|it| !it.join("git-stdd").exists());
    let path = std::env::join_paths(folders).unwrap();
    job.with("PATH", path)
}

/// Runs the action's shell steps in a new clone, and returns what the one that judges printed. All jobs share a
/// folder, which stands for the artifacts.
fn action(host: &Host, api: &Api, inputs: &[(&str, &str)]) -> Output {
    let outside = host.0.outside.display();
    let mut job = without_our_programs(api.on_github(host.pull_request("refs/pull/1/merge")));
    job.variables.retain(|name, _| !name.starts_with("STDD_"));
    for name in ["GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"] {
        job.write(format!("../{name}"), "");
        job = job.with(name, format!("{outside}/{name}"));
    }
    job = job.with("GITHUB_ACTION_PATH", TOP).with("RUNNER_TEMP", format!("{outside}/temp"));
    let mut context = vec![
        (
            "https://github.com/${{ github.action_repository }}/releases/download",
            format!("file://{outside}/releases"),
        ),
        ("${{ runner.temp }}", format!("{outside}/temp")),
        ("${{ github.token }}", "dummy-token".into()),
        ("${{ github.event.pull_request.number }}", "1".into()),
        ("${{ github.event.pull_request.head.sha }}", host.id("refs/pull/1/head")),
        ("${{ github.event.repository.default_branch }}", "main".into()),
    ];
    let definition = from_yaml(&job, include_str!("../../../action.yml"));
    let input = |name: &str| match inputs.iter().find(|(given, _)| *given == name) {
        Some((_, value)) => *value,
        None => definition["inputs"][name]["default"].as_str().unwrap(),
    };
    let names = definition["inputs"].as_object().unwrap().keys();
    let names = Vec::from_iter(names.map(|name| (format!("${{{{ inputs.{name} }}}}"), input(name))));
    context.extend(names.iter().map(|(name, value)| (name.as_str(), value.to_string())));
    let mut verdict = None;
    for step in definition["runs"]["steps"].as_array().unwrap() {
        let Some(text) = step["run"].as_str() else { continue };
        assert!(!text.contains("${{"), "a value is written into a script: {text}");
        // The one condition on a shell step keeps shards from commenting.
        if step["if"].is_string() && input("shard").contains('/') {
            continue;
        }
        let mut shell = job.clone().on_path(job.read("../GITHUB_PATH").trim().into());
        for (name, value) in step["env"].as_object().unwrap() {
            let mut value = value.as_str().unwrap().to_owned();
            if value.starts_with("${{ github.event.pull_request.base.sha ||") {
                value = host.id("main");
            }
            shell = shell.with(name, context.iter().fold(value, |value, (from, to)| value.replace(from, to)));
        }
        let output = shell.run("bash", &["-eo", "pipefail", "-c", text]).never_says("dummy-token");
        if step["id"] == "stdd" {
            assert!(!step["env"].to_string().contains("github.token"));
            verdict = Some(output);
        } else {
            output.exits(0);
        }
    }
    verdict.unwrap()
}

#[test]
#[ignore = "needs Python, curl and jq"]
fn the_action_gives_one_verdict_whole_or_in_shards() {
    for (is_honest, status) in [(true, 0), (false, 1)] {
        let host = request(is_honest);
        let api = Api::start(&host.id("refs/pull/1/head"));
        let action = |shard: &str| action(&host, &api, &[("shard", shard)]);
        release(&host);
        let whole = action("").exits(status);
        assert_eq!(whole.stdout.contains("::error "), !is_honest, "{whole}");
        let summary = host.0.read("../GITHUB_STEP_SUMMARY");
        assert!(summary.contains("git stdd review says"), "{summary}");
        assert!(api.only_comment().ends_with(&summary));
        assert_eq!(host.0.read("../GITHUB_OUTPUT"), "artifact=report\n");
        host.sh("rm -r ../temp");

        action("merge").exits(2).says("no result of review");
        action("2/2").exits(0);
        assert_eq!(host.0.read("../GITHUB_OUTPUT"), "artifact=shard-2\n");
        action("merge").exits(2).says("shard");
        assert!(api.only_comment().contains("could not finish"));
        action("1/2").exits(0);
        assert_eq!(action("merge").exits(status).stdout, whole.stdout);
        assert_eq!(host.0.read("../GITHUB_STEP_SUMMARY"), summary);
        assert!(api.only_comment().ends_with(&summary));
        assert!(host.0.read("../temp/stdd-results/report.html").contains("tax.py"));
    }
}

#[test]
#[ignore = "needs Python, curl and jq"]
fn workflows_from_before_review_run_what_they_ask_for() {
    let host = request(true);
    let api = Api::start(&host.id("refs/pull/1/head"));
    api.refuse("POST");
    release(&host);
    let reported = |jobs: &[&[(&str, &str)]]| {
        host.sh("rm -rf ../temp");
        jobs.iter().for_each(|inputs| _ = action(&host, &api, inputs).exits(0));
        let summary = host.0.read("../GITHUB_STEP_SUMMARY");
        let is_there = |command: &&str| summary.contains(&format!(" git stdd {command} "));
        Vec::from_iter(["review", "check", "mutate"].into_iter().filter(is_there))
    };
    let options = ("check-options", "--jobs 1");
    assert_eq!(
        reported(&[&[("commands", "check mutate"), ("mutate-options", "--max 1")]]),
        ["check", "mutate"]
    );
    assert_eq!(reported(&[&[options, ("shard", "1/1")], &[("shard", "merge")]]), ["check"]);
    assert_eq!(reported(&[&[options, ("review-options", "--budget 60")]]), ["review", "check"]);
    action(&host, &api, &[("check-options", "--quick")]).exits(2).says("--quick");
}

#[test]
#[ignore = "needs Python, curl and jq"]
fn the_documented_gitlab_jobs_give_the_verdict() {
    for (is_honest, status, shards) in [(true, 0, &[""][..]), (false, 1, &["1", "2"])] {
        let host = request(is_honest);
        let api = Api::start(&host.id("refs/pull/1/head"));
        let (address, jobs) = (release(&host), from_yaml(&host.0, documented(".gitlab/stdd.yml")));
        let options = jobs[".stdd"]["variables"]["STDD_REVIEW_OPTIONS"].as_str().unwrap();
        let run = |job: &Project, name: &str| {
            let lines = [&jobs[".stdd"]["before_script"], &jobs[name]["script"]];
            let lines = lines.iter().flat_map(|it| it.as_array().unwrap()).map(|it| it.as_str().unwrap());
            without_our_programs(api.on_gitlab(job.clone()))
                .with("TMPDIR", &job.outside)
                .with("STDD_RELEASE", &address)
                .with("STDD_REVIEW_OPTIONS", options)
                .run("bash", &["-eo", "pipefail", "-c", &lines.collect::<Vec<_>>().join("\n")])
                .never_says("dummy-token")
        };
        let last = host.merged_result();
        for index in shards {
            let shard = host.merged_result().with("CI_NODE_INDEX", index);
            let shard = shard.with("CI_NODE_TOTAL", shards.len().to_string());
            // The project's test fails if it inherits the token.
            run(&shard, "stdd-review").exits(0).says("should not be given STDD_COMMENT_TOKEN");
            shard.run("cp", &["-R", "stdd-results", last.root.to_str().unwrap()]).exits(0);
        }
        let output = run(&last, "stdd-report").exits(status);
        assert_eq!(output.stdout.contains("blocked: "), !is_honest, "{output}");
        assert!(api.only_comment().ends_with(&last.read("stdd-results/report.md")));
        for path in jobs["stdd-report"]["artifacts"]["paths"].as_array().unwrap() {
            assert!(last.read(path.as_str().unwrap()).contains("review"), "{path}");
        }
        api.refuse("PUT");
        run(&last, "stdd-report").exits(status).says("no comment was posted");
    }
}

#[test]
#[ignore = "needs curl"]
fn a_release_is_unpacked_only_if_its_sum_is_right() {
    let host = Host::new();
    let address = release(&host);
    let install = |address: &str, prefix: &str| host.0.run(SCRIPT, &["install", address, prefix]);
    install(&address, "../good").exits(0);
    host.sh("../good/bin/git-damascus -V; test -s ../good/share/man/man1/git-stdd.1");
    install(&format!("{address}.1"), "../absent").exits(2).says("cannot download");
    host.sh("for file in ../releases/*/*.tar.gz; do echo >>$file; done");
    install(&address, "../bad").exits(2).says("does not match its checksum");
    assert!(!host.0.exists("../bad/bin"));
}

#[test]
fn a_run_that_could_not_be_done_fails_its_job() {
    let job = request(true).pull_request("refs/pull/1/merge");
    let run = |name: &str, value: &str| script(&job.clone().with(name, value), "run").exits(2);
    run("STDD_COMMANDS", "check split").says("not split");
    run("STDD_SHARD", "2 of 4").says("K/N");
    run("STDD_REVIEW_OPTIONS", "--slow").says("--slow");
    run("STDD_CHECK_OPTIONS", "--quick").says("--quick");
}
