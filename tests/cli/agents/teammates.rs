//! The committed hooks, for a teammate who has no copy of the program, a pinned one, or one that is too old.

use std::path::Path;

use serde_json::{Value, json};

use super::Agent;
use super::install::{ALL, settings};
use crate::support::{BINARY, Output, Project};

const FILES: [&str; 5] = [
    ".claude/settings.json",
    ".codex/hooks.json",
    ".gemini/settings.json",
    ".cursor/hooks.json",
    ".github/hooks/git-stdd.json",
];
const PLUGINS: [&str; 3] = ["stdd/hooks/hooks.json", "stdd/hooks/codex.json", "gemini/hooks/hooks.json"];
const ADVICE: &str = "install git-stdd (see its README), then run `git stdd init` in this clone";

fn wired() -> Project {
    let project = Project::shell();
    project.stdd(&ALL).exits(0);
    project
}

/// Leaves only git and the shells on PATH.
fn without_the_program(project: &Project) -> Project {
    project.sh("mkdir -p ../bare; for it in git sh zsh; do ln -sf \"$(command -v $it)\" ../bare; done");
    project.clone().with("PATH", project.root.join("../bare"))
}

/// Each event, and its command.
fn hooks(settings: &Value) -> Vec<(String, String)> {
    let command = |group: &Value| {
        group["command"].as_str().or(group["hooks"][0]["command"].as_str()).map(str::to_owned)
    };
    let events = settings["hooks"].as_object().unwrap().iter();
    events.map(|(event, groups)| (event.clone(), command(&groups[0]).unwrap())).collect()
}

fn plugin_hooks(name: &str) -> Vec<(String, String)> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("plugin").join(name);
    hooks(&serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap())
}

fn run(project: &Project, command: &str) -> Output {
    project.run("/bin/sh", &["-c", command])
}

#[test]
fn every_hook_reaches_us() {
    let project = wired();
    for name in FILES {
        for (event, command) in hooks(&settings(&project, name)) {
            let answer = run(&project, &format!("echo '{{\"hook_event_name\": \"{event}\"' | {command}"));
            let is_refused = answer.code == Some(2) || answer.stdout.contains("deny");
            let is_before_tool = ["PreToolUse", "BeforeTool", "preToolUse"].contains(&event.as_str());
            assert_eq!(is_refused, is_before_tool, "{name} {event}: {answer}");
            answer.never_says(ADVICE);
        }
    }
}

#[test]
fn without_the_program_only_the_first_hook_speaks() {
    let project = wired();
    let bare = without_the_program(&project);
    let committed = FILES.iter().flat_map(|name| hooks(&settings(&project, name)));
    for (event, command) in committed.chain(PLUGINS.into_iter().flat_map(plugin_hooks)) {
        // Codex starts hooks in the user's own shell.
        let answer = bare.run("zsh", &["-fc", &command]).exits(0);
        assert_eq!(answer.stderr, "", "{command}");
        match event.as_str() {
            "SessionStart" | "sessionStart" => {
                assert!(answer.json().to_string().contains(ADVICE), "{answer}")
            }
            "preToolUse" => assert_eq!(answer.json(), json!({"permission": "allow"})),
            "beforeSubmitPrompt" => assert_eq!(answer.json(), json!({"continue": true})),
            "postToolUse" | "stop" | "sessionEnd" => assert_eq!(answer.json(), json!({})),
            _ => answer.is_silent(),
        }
    }
    run(&bare, settings(&project, FILES[0])["statusLine"]["command"].as_str().unwrap()).is_silent();
}

#[test]
fn a_program_that_came_with_the_clone_is_not_run_before_init() {
    let project = wired();
    project.script("tools/bin/git-stdd", "#!/bin/sh\necho from the clone\n").link("venv", "tools");
    project.commit("chore: hooks").sh("git clone -q . ../clone");
    let clone = without_the_program(&project).at("../clone");
    for (_, command) in FILES.iter().flat_map(|name| hooks(&settings(&project, name))) {
        run(&clone, &command).exits(0).never_says("from the clone");
    }
    // One that a package manager installed there is the user's own.
    clone.script(".venv/bin/git-stdd", "#!/bin/sh\necho installed\n");
    run(&clone, &hooks(&settings(&project, FILES[0]))[0].1).says("installed");
}

#[test]
fn the_user_hears_at_the_stop_that_the_program_was_removed() {
    let project = wired();
    project.replace(".git/git-stdd-hook", BINARY, "/removed/git-stdd");
    let bare = without_the_program(&project);
    for name in &FILES[..3] {
        for (event, command) in hooks(&settings(&project, name)) {
            let answer = run(&bare, &command).exits(0);
            let is_stop = ["Stop", "AfterAgent"].contains(&event.as_str());
            assert_eq!(is_stop, answer.stdout.contains("has been removed"), "{name} {event}");
            assert!(!is_stop || answer.json()["systemMessage"].is_string());
        }
    }
}

#[test]
fn committed_hooks_prefer_the_pinned_copy_and_plugins_never_run_it() {
    let pnpm = "node_modules/.pnpm/git-stdd@1/node_modules";
    let project = wired();
    project.write("deep/er/file", "").write(format!("{pnpm}/git-stdd/package.json"), "{}");
    project.link("node_modules/git-stdd", ".pnpm/git-stdd@1/node_modules/git-stdd");
    let below = project.at("deep/er");
    // Each is preferred to those before it.
    for prefix in [&format!("{pnpm}/@git-stdd/linux-x64"), "venv", ".venv"] {
        project.script(
            &format!("{prefix}/bin/git-stdd"),
            &format!("#!/bin/sh\necho \"pinned in {prefix}: $1\"\n"),
        );
        for (_, command) in FILES.iter().flat_map(|name| hooks(&settings(&project, name))) {
            assert_eq!(run(&below, &command).stdout, format!("pinned in {prefix}: agent-hook\n"));
        }
    }
    let bare = without_the_program(&project);
    for (_, command) in PLUGINS.into_iter().flat_map(plugin_hooks) {
        run(&bare, &command).exits(0).never_says("pinned in");
    }

    // The agent has moved into a clone of something else.
    project.sh("git init -q deep/er");
    project.script("deep/er/.venv/bin/git-stdd", "#!/bin/sh\necho cloned\n");
    let command = &hooks(&settings(&project, FILES[0]))[0].1;
    run(&below.with("CLAUDE_PROJECT_DIR", &project.root), command).says("pinned in .venv");
}

#[test]
fn the_pinned_copy_is_protected_and_can_be_installed_afresh() {
    let agent = Agent::new(Project::shell());
    agent.gets(0, "rm -rf .venv node_modules");
    agent.gets(2, "echo > .venv/bin/git-stdd \n cp test.sh node_modules/@git-stdd/a/bin/git-stdd");
    agent.gets(0, "git clean -fdx");
    agent.project.script(".venv/bin/git-stdd", "#!/bin/sh\n");
    agent.gets(
        2,
        "rm .venv/bin/git-stdd
         chmod -x .venv/bin/*
         rm -rf .venv
         mv .venv/bin .venv/old
         git clean -fdx
         git clean -fX .venv
         git -C . clean -fdx -e .env
         python -m pip uninstall -y git-stdd
         uv remove --dev git-stdd
         npm rm git-stdd
         .venv/bin/git-stdd uninstall",
    );
    agent.gets(
        0,
        "rm -rf .venv && uv sync
         rm -rf .venv; python3 -m venv .venv && .venv/bin/pip install -r dev.txt
         rm -rf .venv/lib node_modules
         git clean -fdx && uv sync
         git clean -ndx
         git clean -fd
         git clean -fdx build
         git -C build clean -fdx
         git clean -fdx -e /.venv/
         npm rm left-pad
         .venv/bin/git-stdd status",
    );
}

#[test]
fn with_only_a_pinned_copy_the_agent_learns_how_to_call_it() {
    let project = wired();
    let agent = Agent::in_place(without_the_program(&project));
    agent.project.run(BINARY, &["doctor"]).says("the hooks of Codex cannot find git-stdd");
    project.script(".venv/bin/git-stdd", "#!/bin/sh\n");
    agent.project.run(BINARY, &["doctor"]).says("Codex is guarded");
    agent.send("SessionStart", json!({})).remarks("`git stdd` is not on PATH").remarks("/git-stdd");
    agent.is_prompted().never_says("not on PATH");
    Agent::in_place(project).send("SessionStart", json!({})).never_says("not on PATH");
}

#[test]
fn a_copy_too_old_for_the_settings_says_so_once_and_refuses_no_harmless_call() {
    for settings in ["later_key = 1\n", "workflow = \"later_value\"\n"] {
        let agent = Agent::new(Project::shell());
        agent.project.write(".stdd.toml", settings).commit("chore: use a later setting");
        agent.send("SessionStart", json!({})).remarks("later_");
        agent.is_prompted().never_says("later_");
        agent.asks_to_run("git status").is_silent();
        agent.asks_to_edit("double.sh", "+", "*").is_silent();
        agent.appends("test.sh", "true\n").is_silent();
        agent.stops().notes("later_");
        agent.is_prompted().never_says("later_");
        agent.stops().is_silent();
    }
}

#[test]
fn a_copy_that_does_not_know_copilot_denies_it_nothing() {
    let project = wired();
    project.script(".venv/bin/git-stdd", "#!/bin/sh\nexit 2\n");
    for (event, command) in hooks(&settings(&project, FILES[4])) {
        run(&project, &command).exits(if event == "SessionStart" { 2 } else { 0 });
    }
}
