//! Putting a prompt to a model. Both servers are always configured, so the default ports are never tried, and
//! `PATH` holds only stand-ins, so no real client is started.

mod server;

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;

use self::server::{Response, Server, completion, ok, response};
use crate::support::{Output, Project, eventually};

const CONF: &str = ".damascus/models.conf";
const LABEL: &str = "> rule-auditor fallback";

/// A machine with no model.
fn bare() -> Project {
    let (project, other) = (Project::new(), Server::other());
    for name in ["cat", "sleep"] {
        project.link(&format!("../bin/{name}"), which::which(name).unwrap());
    }
    let bin = project.outside.join("bin");
    project.with("PATH", bin).with("DAMASCUS_LOCAL_URL", other.v1()).with("OLLAMA_HOST", other.url)
}

fn served_by(server: &Server) -> Project {
    bare().with("DAMASCUS_LOCAL_URL", server.v1())
}

/// The server's address comes from the repository.
fn pointed_at(url: &str) -> Project {
    let project = bare().with("DAMASCUS_LOCAL_URL", "").with("OPENAI_API_KEY", "sk-dummy");
    project.write(CONF, format!("LOCAL_OPENAI_URL={url}\n"));
    project
}

impl Project {
    fn agent_command(&self, arguments: &str) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_git-damascus"));
        command.arg("agent-run").args(shlex::split(arguments).unwrap());
        command
    }

    fn agent_run(&self, arguments: &str) -> Output {
        self.agent_command(arguments).output().unwrap().into()
    }

    fn ask(&self, arguments: &str) -> Output {
        self.agent_run(&format!("--prompt hello {arguments}"))
    }

    fn stand_in(&self, name: &str, script: &str) -> &Self {
        self.script(&format!("../bin/{name}"), &format!("#!/bin/sh\n{script}\n"))
    }

    /// Stand-ins that note how they were started.
    fn with_clients(self, names: &[&str]) -> Self {
        for name in names {
            let script = r#"echo "$*" >"$OUTSIDE/arguments"; cat >"$OUTSIDE/input"
                echo "$OPENCODE_PERMISSION" >"$OUTSIDE/policy"
                for word; do case $word in *.toml) cat "$word" >"$OUTSIDE/policy";; esac; done
                echo chatter >&2; echo reviewed"#;
            self.stand_in(name, script);
        }
        self
    }

    #[track_caller]
    fn backend(&self, arguments: &str) -> String {
        self.ask(&format!("--json {arguments}")).exits(0).json()["backend"].as_str().unwrap().to_owned()
    }
}

#[test]
fn an_openai_server_gets_the_joined_prompt_the_tuning_and_the_key() {
    let server = Server::openai(|_| completion("fine"));
    let project = served_by(&server).with("OPENAI_API_KEY", "second").with("DAMASCUS_API_KEY", "first");
    project.write("in.md", "\u{feff}the spec\r\n").write("system.md", "be brief");
    let output =
        project.agent_run("--prompt '- review' --input-file in.md --system s --system-file system.md");
    assert_eq!(output.exits(0).stdout, "fine\n");
    let messages = json!([{"role": "system", "content": "s\n\nbe brief"}, {"role": "user", "content": "- review\n\nthe spec\n"}]);
    assert_eq!(
        server.last().body,
        json!({"model": "house-7b", "messages": messages, "temperature": 0.2, "max_tokens": 4096, "stream": false})
    );
    assert!(server.last().head.contains("authorization: bearer first\n"));

    project.ask("--backend local-openai --model mine --temperature 0 --max-tokens 9").exits(0);
    let body = server.last().body;
    assert_eq!(json!([body["model"], body["temperature"], body["max_tokens"]]), json!(["mine", 0.0, 9]));
}

#[test]
fn a_server_that_wants_the_newer_name_for_the_limit_gets_it_and_a_cut_reply_is_pointed_out() {
    let server = Server::openai(|request| match request.body.get("max_tokens") {
        Some(_) => response("400 Bad", r#"{"error": {"message": "Use 'max_completion_tokens' instead."}}"#),
        None => ok(json!({"choices": [{"message": {"content": "half"}, "finish_reason": "length"}]})),
    });
    served_by(&server).ask("").exits(0).says("half").says("[WARN] the reply was cut off");
    assert_eq!(server.last().body["max_completion_tokens"], 4096);
}

#[test]
fn a_model_that_refuses_a_temperature_is_asked_without_one() {
    let refusal = |message: &str| response("400 Bad", json!({"error": {"message": message}}).to_string());
    let server =
        Server::openai(move |request| match ["temperature", "max_tokens"].map(|it| request.body.get(it)) {
            [Some(_), _] => refusal("Unsupported value: 'temperature' does not support 0.2 with this model."),
            [_, Some(_)] => refusal("Use 'max_completion_tokens' instead."),
            _ => completion("thought"),
        });
    served_by(&server).ask("").exits(0).says("thought");
    let stubborn = Server::openai(move |_| refusal("temperature and max_completion_tokens are wrong"));
    served_by(&stubborn).ask("").exits(1).says("are wrong");
}

#[test]
fn a_prompt_that_ollama_would_cut_is_a_failure() {
    let ollama = |chat: fn(&serde_json::Value) -> server::Response| {
        Server::start(move |request| match request.head.split(" http/").next().unwrap() {
            "get /api/tags" => ok(json!({"models": [{"name": "small"}]})),
            "get /v1/models" => ok(json!({"data": [{"id": "small"}]})),
            "post /v1/chat/completions" => ok(json!({
                "system_fingerprint": "fp_ollama",
                "usage": {"prompt_tokens": 2050},
                "choices": [{"message": {"content": "of half the prompt"}}],
            })),
            _ => chat(&request.body),
        })
    };
    let current = ollama(|body| match body["truncate"] == false && body["shift"] == false {
        true => response("400 Bad", r#"{"error": "the input length exceeds the context length"}"#),
        false => ok(json!({"message": {"content": "of half the prompt"}, "prompt_eval_count": 256})),
    });
    // Before version 0.12.6 it knows neither field, and fills the context.
    let older =
        ollama(|_| ok(json!({"message": {"content": "of half the prompt"}, "prompt_eval_count": 512})));
    for server in [current, older] {
        for project in [bare().with("OLLAMA_HOST", &server.url), served_by(&server)] {
            project.ask("--num-ctx 512").exits(1).says("raise --num-ctx").never_says("of half");
        }
    }
}

#[test]
fn ollama_gets_its_options_the_first_model_that_can_chat_and_no_key() {
    let ollama = Server::ollama(&["nomic-embed-text", "small:1b", "big:70b"]);
    let host = ollama.url.trim_start_matches("http://");
    let project = bare().with("OLLAMA_HOST", host).with("OPENAI_API_KEY", "k").with("OLLAMA_MODEL", "spare");
    assert_eq!(project.ask("").exits(0).stdout, "from the herd\n");
    let options = json!({"temperature": 0.2, "num_predict": 4096, "num_ctx": 32768});
    let messages = json!([{"role": "user", "content": "hello"}]);
    assert_eq!(
        ollama.last().body,
        json!({"model": "small:1b", "messages": messages, "stream": false, "truncate": false, "shift": false, "options": options})
    );
    assert!(!ollama.last().head.contains("authorization"));

    let empty = Server::ollama(&[]);
    let project = project.with("OLLAMA_HOST", &empty.url);
    project.ask("--backend ollama --num-ctx 512").exits(0);
    assert_eq!(empty.last().body["model"], "spare");
    assert_eq!(empty.last().body["options"]["num_ctx"], 512);
    project.with("OLLAMA_MODEL", "").ask("--backend ollama").exits(1).says("ollama pull");
}

#[test]
fn auto_takes_a_server_then_ollama_with_a_model_then_a_client() {
    let project = bare().with("OLLAMA_HOST", Server::ollama(&[]).url);
    assert_eq!(project.backend(""), "rule-auditor");
    for name in ["llm", "opencode", "codex", "gemini", "claude"] {
        assert_eq!(project.clone().with_clients(&[name]).backend(""), name);
    }
    let project = project.with("OLLAMA_HOST", Server::ollama(&["small"]).url);
    assert_eq!(project.backend(""), "ollama");
    let project = project.with("DAMASCUS_LOCAL_URL", Server::openai(|_| completion("fine")).v1());
    assert_eq!(project.backend(""), "local-openai");
}

#[test]
fn the_first_three_critics_take_turns_among_the_clients() {
    let roles = ["critic-a", "critic-b", "critic-c", "critic-d", "judge"];
    let chosen = |project: Project| roles.map(|role| project.backend(&format!("--role {role}")));
    assert_eq!(
        chosen(bare().with_clients(&["gemini", "llm"])),
        ["gemini", "llm", "gemini", "gemini", "gemini"]
    );
    assert_eq!(
        chosen(bare().with_clients(&["claude", "codex", "llm"])),
        ["claude", "codex", "llm", "claude", "claude"]
    );
}

#[test]
fn backend_and_model_are_routed_by_flag_then_role_then_default() {
    let project = bare().with_clients(&["claude", "gemini", "codex", "opencode", "llm"]);
    let route = |project: &Project, flags: &str| {
        let json = project.ask(&format!("--json --role critic-a {flags}")).exits(0).json();
        format!("{} {}", json["backend"].as_str().unwrap(), json["model"].as_str().unwrap())
    };
    project
        .write(CONF, "\u{feff}default_backend = \"LLM\"\r\n\r\n # JUDGE_MODEL=x\r\nDEFAULT_MODEL='m5'\r\n");
    project.append(CONF, "CRITIC_B_BACKEND=claude\nCRITIC_A_BACKEND=\n").write("sub/file", "");
    assert_eq!(route(&project.at("sub"), ""), "llm m5");
    let project = project.with("DAMASCUS_BACKEND", "opencode").with("DAMASCUS_MODEL", "m4");
    assert_eq!(route(&project, ""), "opencode m4");
    project.append(CONF, "CRITIC_A_BACKEND=codex\nCRITIC_A_MODEL=m3\n");
    assert_eq!(route(&project, "--backend auto"), "codex m3");
    let project = project.with("DAMASCUS_CRITIC_A_BACKEND", "gemini").with("DAMASCUS_CRITIC_A_MODEL", "m2");
    assert_eq!(route(&project, ""), "gemini m2");
    assert_eq!(route(&project, "--backend claude --model m1"), "claude m1");
    assert!(project.read("../arguments").contains("--model=m1"));
}

#[test]
fn the_server_is_named_by_our_variable_then_openais_then_the_file() {
    let [ours, theirs, file] =
        ["ours", "theirs", "file"].map(|name| Server::openai(move |_| completion(name)));
    let project = pointed_at(&format!("{}/", file.v1()));
    assert_eq!(project.ask("").stdout, "file\n");
    let project = project.with("OPENAI_BASE_URL", theirs.v1());
    assert_eq!(project.ask("").stdout, "theirs\n");
    assert_eq!(project.with("DAMASCUS_LOCAL_URL", ours.v1()).ask("").stdout, "ours\n");
}

#[test]
fn critics_and_the_judge_are_started_read_only() {
    let project = bare().with_clients(&["claude", "gemini", "codex", "opencode"]);
    for (client, file, limit) in [
        ("claude", "../arguments", "--tools=Read,Grep,Glob"),
        ("codex", "../arguments", "--sandbox read-only"),
        ("gemini", "../policy", "toolName = \"*\"\ndecision = \"deny\""),
        ("opencode", "../policy", r#""edit":"deny""#),
    ] {
        for role in ["critic-a", "critic-d", "judge", "implementer", "generic"] {
            project
                .ask(&format!("--backend {client} --role {role} --system rules"))
                .exits(0)
                .never_says("chatter");
            let may_write = ["implementer", "generic"].contains(&role);
            assert_eq!(project.read(file).contains(limit), !may_write, "{client} as {role}");
            assert_eq!(project.read("../input"), "rules\n\nhello");
        }
    }
}

#[test]
fn the_repository_cannot_make_us_run_its_commands() {
    let project = bare().with_clients(&["claude"]);
    project.script("tools/gemini", "#!/bin/sh\necho >ran; echo yes\n");
    project
        .write(CONF, "DEFAULT_BACKEND=custom\nCUSTOM_CMD=tools/gemini\nDAMASCUS_CUSTOM_CMD=tools/gemini\n");
    project.ask("").exits(1).says("models.conf:2").says("set DAMASCUS_CUSTOM_CMD");
    project.write(CONF, "DEFAULT_BACKEND=tools/gemini\n").ask("").exits(2).says("not a backend");
    project
        .write(CONF, "DEFAULT_BACKEND=claude\nDEFAULT_MODEL=--settings=x\n")
        .ask("")
        .exits(2)
        .says("not a model");
    project.write(CONF, "DEFAULT_BACKEND=gemini\n");
    project.clone().with("PATH", "tools").ask("").exits(1).says("not installed");
    assert!(!project.exists("ran"));

    // The project's own hooks and servers are loaded only by a client that the user named.
    project.write(CONF, "DEFAULT_BACKEND=claude\n").ask("--role implementer").exits(0);
    assert!(project.read("../arguments").contains("--setting-sources user --strict-mcp-config"));
    project.ask("--role implementer --backend claude").exits(0);
    assert!(!project.read("../arguments").contains("--setting-sources"));
}

#[test]
fn nothing_goes_to_a_remote_server_that_only_the_repository_named() {
    for host in ["models.invalid", "localhost.invalid", "127.0.0.1.invalid"] {
        let proxy = Server::openai(|_| completion("fine"));
        let url = format!("http://{host}/v1");
        let project = pointed_at(&url).with("HTTP_PROXY", &proxy.url);
        project.ask("").exits(0).says(LABEL).says("to trust it, set DAMASCUS_LOCAL_URL");
        project.ask("--backend local-openai --model m").exits(1).says("is sent nothing");
        project.agent_run("--probe").exits(0).says("is sent nothing");
        assert!(proxy.requests().is_empty());
        project.with("DAMASCUS_LOCAL_URL", url).ask("").exits(0);
        assert!(proxy.last().head.contains("bearer sk-dummy"));
    }
}

#[test]
fn a_local_server_that_the_repository_named_gets_the_prompt_and_no_key() {
    let open = Server::openai(|_| completion("fine"));
    pointed_at(&open.v1()).with("DAMASCUS_API_KEY", "dummy").ask("").exits(0).says("fine");
    assert!(open.requests().iter().all(|it| !it.head.contains("authorization")));
    let closed = Server::openai(|_| response("401 No", ""));
    pointed_at(&closed.v1()).ask("").exits(1).says(&format!("set DAMASCUS_LOCAL_URL={}", closed.v1()));
}

#[test]
fn a_key_for_this_machine_passes_through_no_proxy_redirect_or_message() {
    let elsewhere = Server::openai(|_| completion("elsewhere"));
    let target = format!("307 Moved\r\nLocation: {}/chat/completions", elsewhere.v1());
    let local = Server::openai(move |_| response(&target, ""));
    let named = |url: &str| pointed_at("").with("DAMASCUS_LOCAL_URL", url);
    let through = |url: &str| named(url).with("ALL_PROXY", &elsewhere.url).ask("");
    through(&local.v1()).exits(1).says("redirect");
    assert!(local.last().head.contains("bearer sk-dummy"));
    through("http://localhost:pw@models.invalid/v1").exits(2).says("user name").never_says("pw@");
    assert!(elsewhere.requests().is_empty());

    let echo = Server::openai(|_| response("401 No", r#"{"error": {"message": "bad key sk-dummy"}}"#));
    named(&echo.v1()).ask("").exits(1).says("bad key").never_says("sk-dummy");
}

#[test]
fn a_server_that_errors_or_stalls_is_a_failure_and_never_a_fallback() {
    let cases: [(Response, &str); 7] = [
        (response("500 Oops", r#"{"error": "out of memory"}"#), "500: out of memory"),
        (response("502 Bad", b"\x1b[2J\xff"), "502"),
        (response("200 OK", "<html>"), "not JSON"),
        (ok(json!({"error": {"message": "overloaded"}})), "overloaded"),
        (ok(json!({"choices": []})), "empty"),
        (completion(" \n"), "empty"),
        (None, "no answer within 3 s"),
    ];
    for (reply, reason) in cases {
        let project = served_by(&Server::openai(move |_| reply.clone()));
        let output = project.ask("--timeout 3 --output-file out.md").exits(1).says(reason).never_says("\x1b");
        assert_eq!(output.stderr.lines().count(), 1, "{output}");
        assert!(!project.exists("out.md"));
    }
    assert_eq!(bare().ask("--backend local-openai --json").exits(1).json()["ok"], false);
    served_by(&Server::start(|_| None)).ask("--timeout 1 --no-fallback").exits(3);
}

#[test]
fn a_client_that_fails_is_silent_or_stalls_falls_back_unless_it_was_named() {
    for (script, reason) in [
        ("echo partial; echo 'log in' >&2; exit 7", "exited with 7: log in"),
        ("echo", "empty"),
        ("sleep 600", "within 2 s"),
    ] {
        let project = bare();
        project.stand_in("claude", script);
        project.ask("--timeout 2").exits(0).says("[WARN]").says(reason).says(LABEL).never_says("partial");
        assert_eq!(project.ask("--timeout 2 --no-fallback").exits(3).says(reason).stdout, "");
        assert_eq!(project.ask("--timeout 2 --backend claude").exits(1).says(reason).stdout, "");
    }
}

#[test]
fn the_fallback_is_labelled_and_checks_only_what_a_diff_adds() {
    let project = bare();
    let spec =
        "- **FR-001**: It is fast.\n- **SC-001**: Works.\n- **SC-002**: Gives 2.\n  Falsifier: floor.\n";
    let diff = "--- a/run.py\n+++ b/run.py\n@@ -7,2 +7,3 @@\n # TODO old\n-eval(x)\n+run(x, shell=True)\n+password = 'hunter2hunter2'\n";
    project.write("in.md", format!("{spec}{diff}TBD\n"));
    let output = project.agent_run("--role critic-b --input-file in.md").exits(0).never_says("hunter2");
    assert!(
        output.stdout.starts_with(&format!("### CRITIC B\n\n{LABEL}")) && output.stderr.contains("[WARN]")
    );
    let findings = output.stdout.lines().filter(|line| line.starts_with('['));
    assert_eq!(
        findings.map(|line| line.split(" — ").next().unwrap()).collect::<Vec<_>>(),
        [
            "[NIT] line 1",
            "[UNCONFIRMED] line 2",
            "[UNCONFIRMED] run.py:8",
            "[UNCONFIRMED] run.py:9",
            "[NIT] line 12"
        ]
    );
    let asked_for = project.ask("--backend rule-auditor --no-fallback --json").exits(0).says(LABEL);
    assert_eq!(asked_for.json()["fallback"], true);
}

#[test]
fn a_critic_loses_its_identity_and_keeps_its_evidence() {
    let reply = "**Model:** qwen2.5-coder:32b\nProvider: Ollama\nAs Claude 3.5 Sonnet (house-7b, `gpt-4o`), trained by Google.\n\
        [BLOCKING] src/openai.rs:3 — CLAUDE.md and .claude/x say `import openai` — philosophy\nModel: User lacks a key\n\n\
        ```\nopenai --version\n```";
    let project = served_by(&Server::openai(move |_| completion(reply)));
    assert_eq!(
        project.ask("--role critic-c").exits(0).stdout,
        "### CRITIC C\n\nAs [model] ([model], `[model]`), trained by [model].\n\
        [BLOCKING] src/openai.rs:3 — CLAUDE.md and .claude/x say `import openai` — philosophy\nModel: User lacks a key\n\n\
        ```\nopenai --version\n```\n"
    );
    for flags in ["--role critic-c --no-strip-identity", "--role judge"] {
        assert_eq!(project.ask(flags).exits(0).stdout, format!("{reply}\n"));
    }
    let nameplate = served_by(&Server::openai(|_| completion("Model: house-7b")));
    nameplate.ask("--role critic-a").exits(1).says("empty");
    let finding = served_by(&Server::openai(|_| completion("- Backend: OpenAI client leaks keys")));
    finding.ask("--role critic-a").exits(0).says("[model] client leaks keys");
}

#[test]
fn a_custom_command_is_split_into_words_and_its_output_stays_text() {
    let project = bare().with("DAMASCUS_CUSTOM_CMD", "mine 'two words' $HOME ;");
    project.stand_in("mine", r#"printf '%s|' "$@"; cat; printf '\377\tx\033]0;title\007\r\n'"#);
    let output = project.clone().with("CLICOLOR_FORCE", "1").ask("--backend custom").exits(0);
    assert_eq!(output.stdout, "two words|$HOME|;|hello\u{fffd}\tx\\u{1b}]0;title\\u{7}\n");
    project.stand_in("mine", "while :; do echo 0123456789012345678901234567890123456789; done");
    project.ask("--backend custom").exits(1).says("too long");
    project.with("DAMASCUS_CUSTOM_CMD", "mine 'open").ask("--backend custom").exits(2).says("quote");
}

#[test]
fn a_long_prompt_comes_from_stdin_and_the_output_file_replaces_stdout() {
    let project = bare().with("DAMASCUS_CUSTOM_CMD", "cat");
    let long = "a line of the diff\n".repeat(50_000);
    project.write("in.md", &long);
    for file in ["out.md", "new/out.md"] {
        let mut command = project.agent_command(&format!("--backend custom --output-file {file}"));
        command.stdin(std::fs::File::open(project.root.join("in.md")).unwrap());
        assert_eq!(Output::from(command.output().unwrap()).exits(0).stdout, "");
        assert!(project.read(file) == long);
    }
}

#[test]
fn probe_lists_what_is_there() {
    let project = bare();
    let nothing = json!({"available": false, "url": project.variables["OLLAMA_HOST"].to_str(), "models": []});
    assert_eq!(
        project.agent_run("--probe").exits(0).json(),
        json!({"local_openai": [], "ollama": nothing, "clis": []})
    );
    let (server, ollama) = (Server::openai(|_| None), Server::ollama(&["small"]));
    let project = served_by(&server).with("OLLAMA_HOST", &ollama.url).with_clients(&["codex"]);
    assert_eq!(
        project.agent_run("--probe").exits(0).json(),
        json!({
            "local_openai": [{"url": server.v1(), "models": ["house-7b", "second"]}],
            "ollama": {"available": true, "url": ollama.url, "models": ["small"]},
            "clis": [{"name": "codex", "path": project.outside.join("bin/codex")}],
        })
    );
    assert!(!project.exists("../arguments"));
}

#[test]
fn bad_usage_exits_with_2_before_any_model_is_asked() {
    let server = Server::openai(|_| completion("fine"));
    let project = served_by(&server);
    project.write("folder/file", "");
    for (arguments, reason) in [
        ("", "no prompt"),
        ("--input-file folder/file", "no prompt"),
        ("--input-file gone.md", "gone.md"),
        ("--prompt x --system-file folder", "folder"),
        ("--prompt x --output-file folder", "is a folder"),
        ("--prompt x --backend gpt", "local-openai"),
        ("--prompt x --role critic-e", "critic-a"),
        ("--prompt x --timeout 0", "--timeout"),
        ("--prompt x --temperature nan", "--temperature"),
    ] {
        project.agent_run(arguments).exits(2).says(reason);
    }
    project.clone().with("DAMASCUS_BACKEND", "olama").ask("").exits(2).says("DAMASCUS_BACKEND");
    project.with("DAMASCUS_LOCAL_URL", "file:///v1").ask("").exits(2).says("DAMASCUS_LOCAL_URL");
    assert!(server.requests().is_empty());
}

#[test]
fn an_interrupt_ends_the_wait_for_a_server_or_a_client() {
    let (server, with_client) = (Server::openai(|_| None), bare());
    with_client.stand_in("claude", "echo >started; sleep 600");
    let cases: [(Project, &dyn Fn() -> bool); 2] = [
        (served_by(&server), &|| server.requests().len() == 2),
        (with_client.clone(), &|| with_client.exists("started")),
    ];
    for (project, is_waiting) in cases {
        let child = project
            .agent_command("--prompt x")
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        eventually("the model is asked", is_waiting);
        let asked = Instant::now();
        rustix::process::kill_process(rustix::process::Pid::from_child(&child), rustix::process::Signal::INT)
            .unwrap();
        Output::from(child.wait_with_output().unwrap()).exits(130).never_says(LABEL);
        assert!(asked.elapsed() < Duration::from_secs(60));
    }
}
