//! The guard, fed the payloads that the hosts send.

mod briefing;
mod feedback;
mod followed;
mod frozen;
mod hosts;
mod input;
mod install;
mod judge;
mod macos;
mod powershell;
mod protection;
mod red;
mod shell;
mod spec;
mod speech;
mod statusline;
mod stop;
mod team;
mod teammates;
mod upgrade;
mod workflow_prompts;

use std::io::Write;
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::support::{BINARY, Output, Project, Shop};

const TESTS: &str = "tests/test_shop.py";
const FAILING: &str = "\ndef test_rate():\n    assert rate() == 7\n";
const PASSING: &str = "\ndef test_rate():\n    assert rate() == 19\n";

/// One conversation of Claude Code, unless `host` says otherwise.
#[derive(Clone)]
struct Agent {
    project: Project,
    host: &'static str,
    session: &'static str,
    subagent: Option<&'static str>,
}

impl Agent {
    /// In a clone that has been set up, with everything committed.
    fn new(project: Project) -> Self {
        project.stdd(&["init"]).exits(0);
        project.commit("chore: set up");
        Self::in_place(project)
    }

    fn in_place(project: Project) -> Self {
        Self { project, host: "claude", session: "one", subagent: None }
    }

    fn in_shop(mode: &str) -> Self {
        let project = Shop::quick().project;
        project.replace(".stdd.toml", "strict", mode);
        Self::new(project)
    }

    fn start_with(&self, input: &[u8]) -> Child {
        let mut command = self.project.command(BINARY);
        command
            .args(["agent-hook", self.host])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        child
    }

    fn feed(&self, input: impl AsRef<[u8]>) -> Output {
        finish(self.start_with(input.as_ref()))
    }

    fn payload(&self, event: &str, mut fields: Value) -> String {
        let common = json!({"session_id": self.session, "cwd": self.project.root, "hook_event_name": event, "agent_id": self.subagent});
        for (key, value) in common.as_object().unwrap() {
            fields.as_object_mut().unwrap().entry(key).or_insert(value.clone());
        }
        fields.to_string()
    }

    fn send(&self, event: &str, fields: Value) -> Output {
        self.feed(self.payload(event, fields))
    }

    fn ask(&self, tool: &str, input: Value) -> Output {
        self.send("PreToolUse", call(tool, input))
    }

    fn asks_to_write(&self, path: &str, content: &str) -> Output {
        self.ask("Write", json!({"file_path": self.project.root.join(path), "content": content}))
    }

    fn asks_to_edit(&self, path: &str, old: &str, new: &str) -> Output {
        self.ask(
            "Edit",
            json!({"file_path": self.project.root.join(path), "old_string": old, "new_string": new}),
        )
    }

    fn asks_to_run(&self, command: &str) -> Output {
        self.ask("Bash", json!({"command": command}))
    }

    fn asks_to_patch(&self, body: &str) -> Output {
        let patch = json!({"command": format!("*** Begin Patch\n{body}\n*** End Patch\n")});
        Self { host: "codex", ..self.clone() }.ask("apply_patch", patch)
    }

    /// Asks, writes and reports, as a host does. Returns the answer to the report.
    #[track_caller]
    fn writes(&self, path: &str, content: &str) -> Output {
        let call = call("Write", json!({"file_path": self.project.root.join(path), "content": content}));
        self.send("PreToolUse", call.clone()).exits(0);
        self.project.write(path, content);
        self.send("PostToolUse", call)
    }

    #[track_caller]
    fn appends(&self, path: &str, text: &str) -> Output {
        self.writes(path, &(self.project.read(path) + text))
    }

    #[track_caller]
    fn replaces(&self, path: &str, old: &str, new: &str) -> Output {
        assert!(self.project.read(path).contains(old), "{path} lacks {old}");
        self.writes(path, &self.project.read(path).replacen(old, new, 1))
    }

    fn asks_to_fix(&self) -> Output {
        self.asks_to_edit("shop.py", "19", "7")
    }

    fn is_prompted(&self) -> Output {
        self.send("UserPromptSubmit", json!({"prompt": "go on"}))
    }

    fn stops(&self) -> Output {
        self.send("Stop", json!({"last_assistant_message": "All done."}))
    }

    fn ledger(&self) -> Value {
        self.project.stdd(&["judge", "gates", "--json"]).exits(0).json()
    }

    /// Checks every line of `commands`, and names all that got the wrong answer.
    #[track_caller]
    fn gets(&self, code: i32, commands: &str) {
        let lines = commands.lines().map(str::trim).filter(|line| !line.is_empty());
        let answers = lines.map(|line| (line, self.asks_to_run(&line.replace('⏎', "\n"))));
        let is_wrong = |output: &Output| output.code != Some(code) || !output.stdout.is_empty();
        let wrong: Vec<String> =
            answers.filter(|(_, it)| is_wrong(it)).map(|(line, it)| format!("{line}\n{it}")).collect();
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }
}

fn call(tool: &str, input: Value) -> Value {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    json!({"tool_name": tool, "tool_input": input, "tool_use_id": format!("call_{}", COUNT.fetch_add(1, Ordering::Relaxed))})
}

fn finish(child: Child) -> Output {
    child.wait_with_output().unwrap().into()
}

impl Output {
    #[track_caller]
    fn is_silent(&self) {
        assert!(self.code == Some(0) && self.stdout.is_empty() && self.stderr.is_empty(), "{self}");
    }

    #[track_caller]
    fn refuses(self, reason: &str) -> Self {
        assert!(
            self.stderr.contains(reason) && self.stdout.is_empty(),
            "expected {reason:?} on stderr:\n{self}"
        );
        self.exits(2)
    }

    /// What the agent hears.
    #[track_caller]
    fn remarks(self, text: &str) -> Self {
        let answer = &self.json()["hookSpecificOutput"];
        assert!(
            answer["additionalContext"].as_str().is_some_and(|it| it.contains(text)),
            "expected {text:?} in:\n{self}"
        );
        assert!(answer.get("permissionDecision").is_none(), "{self}");
        self.exits(0)
    }

    /// What the user sees.
    #[track_caller]
    fn notes(self, text: &str) -> Self {
        assert!(
            self.json()["systemMessage"].as_str().is_some_and(|it| it.contains(text)),
            "expected {text:?} in:\n{self}"
        );
        self.exits(0)
    }
}
