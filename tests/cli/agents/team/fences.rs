use serde_json::json;

use super::{Agent, hats, in_role};

const ROLES: [&str; 5] = ["manager", "designer", "cto", "qa", "developer"];

#[test]
fn each_file_is_written_by_the_roles_that_own_it() {
    let everyone = "manager designer cto qa developer";
    let table = [
        ("src/new.ts", "developer"),
        ("src/chats/a.ts", "developer"),
        ("xhats/qa/a.ts", "developer"),
        ("../elsewhere.txt", "developer"),
        ("src/cart.feature", ""),
        (".hats/qa/cart.feature", ""),
        (".hats/shared/specs/new.feature", "manager"),
        (".hats/shared/specs/api.md", "manager"),
        (".hats/shared/designs/a/b.svg", "designer"),
        (".hats/shared/stack.md", "cto"),
        (".hats/shared/api.md", "cto developer"),
        (".hats/shared/v2/setup.md", "cto developer"),
        (".hats/shared/qa-report.md", "qa"),
        (".hats/shared/test-contract.md", "qa"),
        (".hats/shared/qa2dev.md", "qa"),
        (".hats/shared/qa2designer/0001-2026-01-05-qa.md", "qa"),
        (".hats/shared/qa2dev/run.sh", ""),
        (".hats/shared/dev2qa/INDEX.md", "developer"),
        (".hats/shared/manager2team/a.md", "manager"),
        (".hats/shared/designer2team.md", "designer"),
        (".hats/shared/cto2team/a.md", "cto"),
        (".hats/shared/other.md", ""),
        (".hats/shared/threads/cart/1.md", everyone),
        (".hats/shared/threads/cart.ts", ""),
        (".hats/qa/new.test.ts", "qa"),
        (".HATS/QA/new.test.ts", "qa"),
        (".hats/cto/notes.md", "cto"),
        (".hats/status.json", everyone),
        (".hats/tasks/0001-totals/understanding.md", everyone),
        ("../home/.claude/plans/a.md", everyone),
        (".hats/qa/read-allow", ""),
        (".hats/role-history", ""),
        (".hats/sessions/one", ""),
        (".hats/bash-audit.jsonl", ""),
        (".stdd-off", ""),
        (".hats/qa/../../src/new/a.ts", "developer"),
    ];
    let agents = ROLES.map(in_role);
    for (path, owners) in table {
        let allowed =
            ROLES.iter().zip(&agents).filter(|(_, it)| it.asks_to_write(path, "x\n").code == Some(0));
        assert_eq!(allowed.map(|(role, _)| *role).collect::<Vec<_>>().join(" "), owners, "{path}");
    }
}

#[test]
fn the_developer_cannot_read_the_tests_and_qa_cannot_read_the_source() {
    assert_eq!(ROLES.map(|role| in_role(role).side()), ["source", "source", "both", "tests", "source"]);
    in_role("developer")
        .asks_to_read(".hats/qa/cart.test.ts")
        .refuses("Blocked: the developer role")
        .says("dev2qa");
    let qa = in_role("qa");
    for path in [
        "package.json",
        "web/README.md",
        "web/vitest.config.mts",
        ".claude/commands/hats/qa.md",
        ".github/skills/hats-qa/SKILL.md",
        ".opencode/commands/hats-qa.md",
        "../prompt.md",
    ] {
        qa.asks_to_read(path).is_silent();
    }
    qa.asks_to_read(".hats/../src/cart.ts").refuses("read-allow");
}

#[test]
fn no_role_or_no_folder_means_no_fence() {
    assert_eq!(Agent::in_place(hats()).side(), "both");
    let agent = Agent::in_place(hats().with("HATS_ROLE", "qa"));
    assert_eq!(agent.side(), "tests");
    agent.project.write(".stdd-off", "");
    assert_eq!(agent.side(), "both");
    agent.project.sh("rm -r .hats .stdd-off");
    assert_eq!(agent.side(), "both");
}

#[test]
fn read_allow_takes_patterns_from_the_root_too_and_as_people_save_them() {
    let qa = in_role("qa");
    qa.asks_to_read("src/data/rates.csv").exits(2);
    for text in ["*/data/*", "\u{feff}# rates\r\n\r\n[\r\nsrc/data/* # public\r\n", "./src/data/"] {
        qa.project.write(".hats/qa/read-allow", text);
        qa.asks_to_read("src/data/rates.csv").is_silent();
        qa.ask("Grep", json!({"pattern": "x", "path": "src/data"})).is_silent();
        qa.asks_to_read("src/cart.ts").exits(2);
    }
}

#[test]
fn a_search_that_would_reach_across_is_told_how_to_narrow() {
    let (developer, qa) = (in_role("developer"), in_role("qa"));
    let table = [
        ("Grep", json!({"pattern": "x"}), [2, 2]),
        ("Grep", json!({"pattern": "x", "path": "."}), [2, 2]),
        ("Grep", json!({"pattern": "x", "path": ".."}), [2, 2]),
        ("Grep", json!({"pattern": "x", "path": ".hats"}), [2, 0]),
        ("Grep", json!({"pattern": ".hats/qa", "path": "src"}), [0, 2]),
        ("Grep", json!({"pattern": "x", "path": ".hats/shared"}), [0, 0]),
        ("Grep", json!({"pattern": "x", "glob": "*.{js,ts}"}), [2, 2]),
        ("Grep", json!({"pattern": "x", "glob": "*.csv,*.ts"}), [2, 2]),
        ("Grep", json!({"pattern": "x", "glob": "src/**"}), [0, 2]),
        ("Grep", json!({"pattern": "x", "glob": "!.hats"}), [0, 2]),
        ("Glob", json!({"pattern": ".hats/qa/**", "path": "."}), [2, 0]),
        ("Glob", json!({"pattern": "**/*.test.ts"}), [2, 0]),
        ("Glob", json!({"pattern": "../.hats/q?/*", "path": "src"}), [2, 0]),
        ("Glob", json!({"pattern": "src/**/*.ts"}), [0, 2]),
        ("Glob", json!({"pattern": "{src,.hats}/**/*.ts"}), [2, 2]),
        ("Glob", json!({"pattern": "**/package.json"}), [0, 0]),
        ("Glob", json!({"pattern": "**/*.feature"}), [0, 0]),
    ];
    for (tool, input, codes) in table {
        let answers = [&developer, &qa].map(|agent| agent.ask(tool, input.clone()).code.unwrap());
        assert_eq!(answers, codes, "{tool} {input}");
    }
    developer
        .ask("Grep", json!({"pattern": "x"}))
        .refuses("Narrow it: give a path such as src/")
        .never_says("cart");
}

#[test]
fn the_other_hosts_tools_meet_the_same_fence() {
    let developer = in_role("developer");
    let gemini = Agent { host: "gemini", ..developer.clone() };
    let ask = |tool: &str, input| gemini.send("BeforeTool", json!({"tool_name": tool, "tool_input": input}));
    ask("read_file", json!({"file_path": ".hats/qa/cart.test.ts"})).exits(2);
    ask("read_many_files", json!({"include": ["src/*", ".hats/qa/*.ts"]})).exits(2);
    ask("read_many_files", json!({"include": ["src/*"]})).exits(0);
    ask("grep_search", json!({"pattern": "x"})).exits(2);
    ask("grep_search", json!({"pattern": "x", "dir_path": "src"})).exits(0);
    let cursor = Agent { host: "cursor", ..developer.clone() };
    cursor.send("beforeReadFile", json!({"file_path": ".hats/qa/cart.test.ts"})).exits(2);
    developer.asks_to_patch("*** Add File: src/a.ts\n+a").is_silent();
    developer.asks_to_patch("*** Add File: src/a.ts\n+a\n*** Delete File: .hats/qa/cart.test.ts").exits(2);
    developer.asks_to_patch("*** Update File: .hats/qa/notes.md\n*** Move to: src/a.md").exits(2);
    developer.asks_to_patch("").exits(2);
    in_role("qa").ask("NotebookEdit", json!({"notebook_path": "src/a.ipynb", "new_source": ""})).exits(2);
}

#[test]
fn links_are_followed() {
    let (developer, qa) = (in_role("developer"), in_role("qa"));
    developer.project.link("src/peek.ts", "../.hats/qa/cart.test.ts").link("src/far", "../.hats/qa");
    developer.asks_to_read("src/peek.ts").exits(2);
    developer.asks_to_write("src/peek.ts", "").exits(2);
    developer.ask("Grep", json!({"pattern": "x", "path": "src/far"})).exits(2);
    qa.project.link(".hats/qa/far", "../../src").link(".hats/qa/package.json", "../../src/cart.ts");
    qa.project.link(".hats/qa/dangling", "../../src/new.ts");
    for path in [".hats/qa/far/new/a.ts", ".hats/qa/dangling"] {
        qa.asks_to_write(path, "").exits(2);
    }
    qa.asks_to_read(".hats/qa/package.json").exits(2);
}

#[test]
fn a_subfolder_or_malformed_input_opens_nothing() {
    let developer = in_role("developer");
    developer.project.write("src/.hats/note", "");
    let below = Agent::in_place(developer.project.at("src"));
    below.ask("Read", json!({"file_path": "../.hats/qa/cart.test.ts"})).exits(2);
    below.ask("Grep", json!({"pattern": "x"})).is_silent();
    for input in ["{", r#"{"hook_event_name": "PreToolUse", "tool_name": "Read", "tool_input": {"#] {
        developer.feed(input).refuses("not valid JSON");
        Agent::in_place(hats()).feed(input).is_silent();
    }
}

#[test]
fn sandboxes_and_worktrees_are_behind_the_fence_too() {
    let project = hats().with_shell_suite();
    project.write(".hats/qa/run-tests.sh", "true\n").fix_shell().proves("proven");
    project.git(&["worktree", "add", "--quiet", "../second"]);
    let sandbox = project.sandboxes().remove(0);
    let inside = |name: &str| sandbox.join(name).display().to_string();
    let agent = Agent::in_place(project.clone());
    agent.takes("developer");
    for path in
        [inside(".hats/qa/cart.test.ts"), "../second/.hats/qa/cart.test.ts".into(), ".git/stdd".into()]
    {
        agent.asks_to_read(&path).exits(2);
    }
    agent.asks_to_read(&inside("src/cart.ts")).is_silent();
    agent.asks_to_write(&inside(".hats/qa/cart.test.ts"), "").exits(2);
    for path in [inside(""), "../home".into()] {
        agent.ask("Grep", json!({"pattern": "x", "path": path})).exits(2);
    }
    assert_eq!(Agent::in_place(project.at(&inside(""))).side(), "source");
    agent.takes("qa").asks_to_read(&inside("src/cart.ts")).exits(2);
    agent.asks_to_read(&inside(".hats/qa/cart.test.ts")).is_silent();
}
