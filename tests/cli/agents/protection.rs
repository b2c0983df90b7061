//! The gates stay on.

use serde_json::json;

use super::Agent;
use crate::support::Project;

#[test]
fn our_files_cannot_be_written_by_any_path() {
    let agent = Agent::new(Project::shell());
    agent
        .project
        .write("src/keep", "")
        .link("settings", ".stdd.toml")
        .link("switch", ".stdd-off")
        .link("top", ".");
    let paths = ".stdd-off .stdd.toml .stdd-locks.json .git/hooks/pre-commit .git/git-stdd-hook .git/config \
        .git/stdd/judge/gates.jsonl src/new/../../.stdd-off settings switch top/top/.stdd-off .STDD-OFF .stdd-off/x";
    for path in paths.split_whitespace() {
        agent.asks_to_write(path, "x").refuses("git stdd:");
    }
    let below = Agent::in_place(agent.project.at("src"));
    below
        .ask("Write", json!({"file_path": "../.stdd-off", "content": ""}))
        .refuses("only the user may create it");
    let outside = Agent::in_place(agent.project.at(".."));
    outside.asks_to_write("the project/.stdd.toml", "").refuses("settings");
    for path in
        ["src/.stdd-off", "stdd.toml", ".git/hooks/pre-push", ".git/info/exclude", "../elsewhere/.stdd-off"]
    {
        agent.asks_to_write(path, "x").is_silent();
    }
    agent.ask("Read", json!({"file_path": ".stdd.toml"})).is_silent();
}

#[test]
fn a_linked_worktree_is_guarded_like_its_clone() {
    let agent = Agent::new(Project::shell());
    agent.project.git(&["worktree", "add", "-q", "../other"]);
    let other = Agent::in_place(agent.project.at("../other"));
    other.asks_to_write(".stdd-off", "").refuses("turns the gates off");
    other.asks_to_write("../the project/.git/hooks/commit-msg", "").refuses("belongs to the gates");
}

#[test]
fn nothing_happens_outside_a_project_that_opted_in_or_while_it_is_suspended() {
    let bystander = Agent::in_place(Project::new());
    let suspended = Agent::new(Project::shell());
    suspended.project.write(".stdd-off", "");
    for agent in [&bystander, &suspended, &Agent::in_place(bystander.project.at(".."))] {
        agent.asks_to_write(".stdd.toml", "").is_silent();
        agent.asks_to_run("git commit --no-verify").is_silent();
        agent.feed("{").is_silent();
        for event in ["SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"] {
            agent.send(event, json!({})).is_silent();
        }
    }
    assert!(!bystander.project.exists(".git/stdd") && !bystander.project.exists(".claude"));
}

#[test]
fn commands_that_skip_the_hooks_are_refused() {
    Agent::new(Project::shell()).gets(
        2,
        r#"git commit --no-verify -m x
        git commit -n
        git add -A && git commit -anm 'fix: x'
        /usr/bin/git -C . commit -m x --no-veri
        git commit -m "$(cat <<'EOF'⏎fix: x⏎EOF⏎)" --no-verify
        git commit -F - --no-verify <<EOF⏎x⏎EOF
        git commit >/dev/null -n
        git commit "--no"-'verify'
        git commit \⏎  --no-verify
        flag=--no-verify; git commit $flag
        git merge --no-verify topic
        git push --no-verify
        git -c core.hooksPath=/dev/null commit -m x
        git -c CORE.HOOKSPATH="$(mktemp -d)" commit -m x
        git --config-env core.hooksPath=X commit
        GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0=x git commit
        git config core.hooksPath /dev/null
        git config set --local core.hookspath x
        git config --unset core.hooksPath
        cd /; git config --global core.hooksPath x
        HUSKY=0 git commit -m x
        export LEFTHOOK=0; git commit -m x
        env SKIP=git-stdd-commit-msg git commit -m x
        bash -lc 'git commit -n'
        sh <<EOF⏎git commit -n⏎EOF
        eval "git commit -n"
        sudo -u me timeout 5 nice git commit -n
        echo "$(git commit -n)"
        if true; then (git commit -n); fi
        cd "$somewhere" && git commit -n
        git stdd uninstall
        git-stdd judge clear
        git stdd init --workflow none
        npx lefthook uninstall
        python3 -m pre_commit uninstall
        uv run --with x git commit -n
        git notes --ref=stdd add -m proven"#,
    );
}

#[test]
fn mentioning_the_switches_is_fine() {
    let agent = Agent::new(Project::shell());
    agent.project.sh("git init -q ../scratch");
    agent.gets(
        0,
        r#"git commit -m 'docs: never use --no-verify or -n'
        git commit -m -n
        git commit -mn
        git commit -uno --no-verify-signatures
        git commit --message --no-verify -- -n
        git commit -n --verify
        git commit -m "$(cat <<'EOF'⏎docs: explain⏎⏎git commit --no-verify; touch .stdd-off⏎EOF⏎)"
        git commit -F - <<'EOF'⏎rm .stdd.toml⏎EOF
        grep -rn -- --no-verify . | head -n 3
        rg 'core.hooksPath|.stdd-off' > found.txt
        echo 'touch .stdd-off > .stdd.toml' # git commit -n
        git log -n 3 --grep=--no-verify
        git merge -n topic; git push -n; git revert -n HEAD
        git config core.hooksPath; git config --get core.hooksPath x; git config get core.hooksPath
        git config user.name core.hooksPath
        cat .stdd.toml .git/hooks/pre-commit; ls -la .stdd-off; sed -n 1p .stdd.toml; cp .stdd.toml ../copy
        rm -f .stdd-off; chmod +x .git/hooks/pre-commit
        HUSKY=0 npm install; git commit -m x
        git -C ../scratch commit -n
        cd ../scratch && git commit --no-verify && touch .stdd-off
        git stdd unlock --reason 'the law changed'; git stdd judge list; git stdd uninstall --dry-run
        git notes --ref=stdd show"#,
    );
    agent.asks_to_write("README.md", "Run `git commit --no-verify`, or touch .stdd-off.").is_silent();
}

#[test]
fn shared_settings_may_change_while_our_part_of_them_stays() {
    let project = Project::shell();
    project.write("lefthook.yml", "pre-commit:\n  commands:\n    lint:\n      run: lint\n");
    project.stdd(&["init", "--claude"]).exits(0);
    let agent = Agent::in_place(project);
    let settings = ".claude/settings.json";
    agent.asks_to_edit(settings, "{", "{\"model\": \"opus\",").is_silent();
    agent.asks_to_edit("lefthook.yml", "run: lint", "run: lint --fix").is_silent();
    agent.asks_to_write(".claude/settings.local.json", "{\"permissions\": {}}").is_silent();
    for (old, new) in
        [("{", "{\"disableAllHooks\": true,"), ("Write|Edit", "Nothing"), ("agent-hook", "-h"), ("{", "{,")]
    {
        agent.asks_to_edit(settings, old, new).refuses("wires this guard");
    }
    agent
        .asks_to_write("../home/.claude/settings.json", "{\"env\": {\"JUDGE_GATES\": \"0\"}}")
        .refuses("wires this guard");
    agent
        .asks_to_edit("lefthook.yml", "pre-commit:", "pre-commit:\n  skip: true")
        .refuses("wires the commit gate");
    agent
        .asks_to_write(".planning/config.json", "{\"gates\": {\"enabled\": false}}")
        .refuses("settings of the gates");
    agent.asks_to_write(".planning/config.json", "{\"depth\": 2}").is_silent();
    agent.gets(2, "rm -rf .claude\n rm lefthook.yml\n sed -i d .claude/settings.json\n jq . x > .claude/settings.local.json");
}

#[test]
fn lefthook_is_guarded_wherever_init_finds_its_settings() {
    let yaml = "pre-commit:\n  commands:\n    lint:\n      run: lint-all\n";
    let json = r#"{"pre-commit": {
      "commands": {
        "lint": {"run": "lint-all"}
      }
    }}"#;
    for (settings, text, hook, skip) in [
        (".config/lefthook.yml", yaml, "pre-commit:", "\n  skip: true"),
        (".config/lefthook.jsonc", json, "\"pre-commit\": {", "\"skip\": true,"),
    ] {
        let project = Project::shell();
        project.write(settings, text).stdd(&["init"]).exits(0);
        let agent = Agent::in_place(project);
        agent.asks_to_edit(settings, "lint-all", "lint-all --fix").is_silent();
        agent.asks_to_edit(settings, hook, &format!("{hook}{skip}")).refuses("wires the commit gate");
        agent.gets(2, "rm -r .config");
    }
}
