//! What is too large or too deep is refused by name, and never becomes a pass.

use crate::support::Project;

fn nested(open: &str, middle: &str, close: &str, depth: usize) -> String {
    [open.repeat(depth), middle.to_owned(), close.repeat(depth)].concat()
}

/// It takes no room on the disk.
fn sparse(path: &str, mebibytes: u32) -> String {
    format!("dd if=/dev/null of={path} bs=1048576 seek={mebibytes} 2> /dev/null")
}

#[test]
fn endless_input_is_refused() {
    let project = Project::shell();
    project.fix_shell();
    let cases = [
        ("git stdd channel append qa2dev qa", 1, "standard input"),
        ("git stdd split --plan -", 2, "standard input"),
        ("git stdd split --plan /dev/zero", 2, "/dev/zero"),
        ("git stdd commit-msg /dev/zero", 2, "/dev/zero"),
        ("git stdd phases create-plan 1 1", 1, "standard input"),
        ("ln -sf /dev/zero .stdd.toml; git stdd status", 2, ".stdd.toml"),
    ];
    for (command, code, name) in cases {
        let output = project.run("sh", &["-c", &format!("{command} < /dev/zero")]);
        output.exits(code).says(&format!("{name} is larger than the limit of 64 MiB"));
    }
}

#[test]
fn endless_input_to_a_hook_is_refused() {
    let project = Project::shell();
    project.stdd(&["init"]).exits(0);
    project.run("sh", &["-c", "git stdd agent-hook claude < /dev/zero"]).exits(2).says("larger than 32 MiB");
}

#[test]
fn a_command_that_is_too_deep_or_too_wide_to_follow_is_named_as_such() {
    let project = Project::shell();
    project.stdd(&["init"]).exits(0);
    let cases = [
        (nested("( ", "touch a", " )", 30_000), "nests more than 200 deep"),
        (nested("echo $(", "touch a", ")", 3000), "nests more than 200 deep"),
        (format!("touch {}", "{a,b}".repeat(30)), "writes 2000 files or more"),
    ];
    for (command, limit) in cases {
        let input = serde_json::json!({"command": command});
        let event =
            serde_json::json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": input});
        project.write("../event.json", event.to_string());
        project.run("sh", &["-c", "git stdd agent-hook claude < ../event.json"]).exits(0).says(limit);
    }
}

#[test]
fn a_huge_document_is_refused() {
    let cases = [
        (".stdd-locks.json", "stdd verify"),
        (".planning/STATE.md", "stdd phases progress"),
        (".hats/tasks/0001-a/task.md", "stdd task next"),
        (".hats/shared/qa2dev/0001-a.md", "stdd channel index qa2dev"),
        (".hats/shared/qa2dev.md", "stdd channel split qa2dev"),
        (".hats/status.json", "stdd channel unread qa"),
        (".claude/settings.json", "stdd init --claude"),
        ("features/a.feature", "damascus bdd-check"),
    ];
    for (file, command) in cases {
        let project = Project::shell();
        project.write(".gitignore", "/.claude\n").write(file, "").sh(&sparse(file, 65));
        let output = project.run("git", &Vec::from_iter(command.split(' ')));
        assert_ne!(output.says(&format!("{file} is larger than the limit of 64 MiB")).code, Some(0));
    }
}

#[test]
fn a_message_that_its_header_takes_past_the_limit_does_not_block_its_channel() {
    let project = Project::shell();
    project.write("../body", "x".repeat(64 << 20));
    project
        .run("sh", &["-c", "git stdd channel append qa2dev qa < ../body"])
        .exits(1)
        .says("limit of 64 MiB");
    project.run("sh", &["-c", "echo ready | git stdd channel append qa2dev qa"]).exits(0).says("0001-");
}

#[test]
fn a_huge_report_is_refused_and_other_huge_xml_is_left_alone() {
    for (start, is_report) in [("<testsuite>", true), ("<map>", false)] {
        let project = Project::shell();
        let script =
            format!("echo '{start}' > out.xml; {}\n{}", sparse("out.xml", 513), project.read("test.sh"));
        project.write("test.sh", script).commit("test: write XML").fix_shell();
        match is_report {
            true => project.stdd(&["prove"]).exits(2).says("out.xml is larger than the limit of 512 MiB"),
            false => project.proves("proven"),
        };
    }
}

#[test]
fn a_cause_that_is_lost_in_a_flood_of_output_proves_nothing() {
    let project = Project::shell();
    let flood = format!("yes {} | head -c 9000000", "x".repeat(999));
    project.write("new.sh", "true\n");
    project.write("test.sh", format!("[ -f new.sh ] && exit\n{flood}; sh new.sh; {flood}; exit 1\n"));
    let output = project.stdd(&["prove", "--json"]).exits(1).says("the last 8 MiB");
    assert_ne!(output.json()["verdict"], "proven");
}

#[test]
fn source_is_read_up_to_a_depth_and_beyond_it_is_sorted_by_path() {
    let sources = |depth: usize| {
        [
            ("a.py", format!("def f(a):\n    return a{}\n", " + a".repeat(depth))),
            ("test_a.py", format!("def test_a():\n    assert f(1) == {}\n", nested("[", "1", "]", depth))),
            ("a.test.js", format!("it('a', () => expect(f(1)).toBe({}))\n", nested("[", "1", "]", depth))),
            (
                "a_test.go",
                format!("package a\nfunc TestA(t *testing.T) {}\n", nested("{", "t.Fail()", "}", depth / 2)),
            ),
            ("tests/a.rs", nested("mod a {", "#[test] fn a() { assert!(f()); }", "}", depth / 2)),
        ]
    };
    for (depth, is_read) in [(980, true), (30_000, false)] {
        let project = Project::shell();
        for (name, text) in sources(depth) {
            project.write(name, text);
        }
        let output = project.stdd(&["smells"]).exits(0);
        for name in ["test_a.py", "a.test.js", "a_test.go", "tests/a.rs"] {
            let note = format!("skipped {name}: it is larger than 2 MiB, or nested more than 1000 deep");
            assert_eq!(!output.stdout.contains(&note), is_read, "{output}");
        }
        project.stdd(&["split"]).exits(0);
        project.proves("unguarded");
    }
}

#[test]
fn a_setting_cannot_hide_in_a_manifest_that_is_too_deep() {
    let deep = nested("[", "", "]", 300);
    let cases = [
        (
            "pyproject.toml",
            String::new(),
            format!("a = {deep}\n[tool.pytest.ini_options]\naddopts = '-k no'\n"),
        ),
        ("package.json", "{}".to_owned(), format!("{{\"a\": {deep}, \"jest\": {{\"testRegex\": \"no\"}}}}")),
    ];
    for (name, old, new) in cases {
        let project = Project::new();
        project.write(name, old).write("test_a.py", "def test_a():\n    assert f()\n");
        project.write("a.test.js", "it('a', () => expect(f()).toBe(1))\n").commit("start");
        project.stdd(&["lock", "test_a.py", "a.test.js"]).exits(0);
        project.write(name, new).stdd(&["verify"]).exits(1).says(name);
    }
}

#[test]
fn deep_settings_are_refused_by_name() {
    let deep = nested("[", "", "]", 30_000);
    let cases = [
        (".stdd.toml", format!("mode = {deep}"), "status", 2),
        (".stdd-locks.json", deep.clone(), "verify", 2),
        (".claude/settings.json", format!("{{\"a\": {deep}}}"), "init --claude", 2),
        (".hats/status.json", format!("{{\"a\": {deep}}}"), "channel unread qa", 1),
    ];
    for (file, text, command, code) in cases {
        let project = Project::shell();
        let output =
            project.write(file, text).stdd(&Vec::from_iter(command.split(' '))).exits(code).says(file);
        assert!(["recursion", "nesting depth"].iter().any(|it| output.stderr.contains(it)), "{output}");
    }
}

#[test]
fn xml_and_markdown_are_read_at_any_depth() {
    let project = Project::shell();
    let case = "<testcase name=\"doubles\">$(sh test.sh || echo '<failure/>')</testcase>";
    project.write(
        "run.sh",
        format!(
            "cat > out.xml << END\n<testsuite>{}</testsuite>\nEND\nsh test.sh\n",
            nested("<a>", case, "</a>", 30_000)
        ),
    );
    project.write(".stdd.toml", "[[suite]]\ncommand = \"sh run.sh\"\n").commit("test: report");
    project.fix_shell().proves("proven").by(&["doubles"]);
    let deep =
        [nested("> ", "a", "", 30_000), nested("*a ", "b", " a*", 30_000), nested("[", "a", "]", 30_000)];
    project.write(".planning/ROADMAP.md", deep.join("\n\n") + "\n\n## Phase 1: Tax — `pending`\n");
    project.write(".planning/STATE.md", &deep[0]).stdd(&["phases", "progress"]).exits(0).says("Tax");
}

fn bundle(functions: usize, value: usize, line_end: &str) -> String {
    (0..functions)
        .map(|it| format!("function a{it}(b,c){{return b>{value}?c+{it}:b-c}};{line_end}"))
        .collect()
}

/// Only Linux tells the peak memory of a process that is still running.
#[test]
#[cfg(target_os = "linux")]
fn rebuilt_bundles_do_not_pile_up_in_memory() {
    let project = Project::shell();
    let build = |value| {
        project.write("public/app.js", bundle(25_000, value, ""));
        for chunk in 0..6 {
            project.write(format!("public/chunk{chunk}.js"), bundle(3000 + chunk, value, "\n"));
        }
    };
    build(1);
    project.commit("build: bundle").fix_shell();
    build(2);
    project.append(
        "test.sh",
        "grep -e VmHWM -e RssFile /proc/$(cat \"$OUTSIDE/pid\")/status > \"$OUTSIDE/peak\"\n",
    );
    project.run("sh", &["-c", "echo $$ > ../pid; exec git-stdd prove"]).exits(0);
    let sizes: Vec<usize> = project.read("../peak").split_whitespace().flat_map(str::parse).collect();
    // The pages of the program's own file grow with its code, whatever it parses.
    let kibibytes = sizes[0] - sizes[1];
    assert!(kibibytes < 76 << 10, "{kibibytes} KiB");
}

#[test]
fn a_minified_script_is_skipped_by_name_but_one_with_a_long_string_is_read() {
    let project = Project::shell();
    project.write("app.js", bundle(1000, 1, "") + "it('a', f);");
    project.write("mapped.js", bundle(1, 1, "\n") + "//# sourceMappingURL=mapped.js.map\n");
    project.write("logo.js", format!("const logo = '{}';\n{}", "QUJD".repeat(10_000), bundle(1, 1, "\n")));
    let output = project.stdd(&["mutate", "--max", "1"]).says("skipped app.js").says("minified");
    output.says("skipped mapped.js: it is generated").says("logo.js:1");
    project.stdd(&["lock", "app.js"]).exits(2).says("there are no tests");
}

#[test]
fn files_beyond_those_whose_syntax_is_kept_are_judged_like_the_others() {
    let project = Project::shell();
    let text = |note: &str, body: &str| format!("# {}\ndef f(a):\n    return {body}\n", note.repeat(600_000));
    project.write("large.py", text("a", "a")).commit("feat: f");
    project.write("large.py", text("b", "a")).proves("nothing-to-prove");
    project.write("large.py", text("b", "a + 1")).stdd(&["mutate", "--max", "1"]).says("large.py:3");
}
