//! The hats and gsd plugins: their catalogue, installing them, and the agents' models.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use regex::Regex;
use serde_json::{Value, json};

use crate::support::{Output, Project};

const HATS: &str = "init manager designer cto qa developer autopilot solo doctor";
const GSD: &str = "new-project init-project map-codebase next-milestone discuss-phase plan-phase execute-phase \
    verify-work pause-work resume-work progress quick fix review atomic-commit orchestrate orchestrate-loop \
    resolve-conflicts grill why triage create-verification-skill speak \
    draht gsd-workflow tdd-workflow ddd-workflow debugging-workflow atomic-reasoning brainstorming loop-workflow \
    model-tiering verification-gate saga-spawner unslop epistemics typescript-discipline blast-radius judge";
const AGENTS: &str = "advisor architect implementer reviewer spec-reviewer debugger verifier investigator git-committer security-auditor speaker";
const EVERY_HOST: [&str; 4] = ["init", "--both", "--codex", "--gemini"];
const ARCHITECT: &str = ".claude/agents/gsd-architect.md";

fn plugins() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("plugin")
}

/// The texts of the files below `top`, by their paths from it.
fn files(top: &Path) -> BTreeMap<String, String> {
    let entries = walkdir::WalkDir::new(top).into_iter().filter_entry(|entry| entry.file_name() != ".git");
    let paths = entries.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file());
    let name = |path: &Path| path.strip_prefix(top).unwrap().to_str().unwrap().to_owned();
    paths.map(|path| (name(&path), std::fs::read_to_string(path).unwrap())).collect()
}

fn captures(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

fn with_workflow(workflow: &str) -> Project {
    let project = Project::shell();
    project.stdd(&[&EVERY_HOST[..], &["--workflow", workflow]].concat()).exits(0);
    project
}

fn prompts_of(project: &Project, plugin: &str) -> Vec<String> {
    let is_one =
        |name: &String| name.contains(&format!("/{plugin}/")) || name.contains(&format!("/{plugin}-"));
    files(&project.root).into_keys().filter(is_one).collect()
}

fn models(project: &Project, arguments: &[&str]) -> Output {
    project.stdd(&[&["phases", "models"], arguments].concat())
}

fn choose(project: &Project, agent: &str, model: &str) -> Output {
    models(project, &["--agent", agent, &format!("--model={model}")])
}

#[test]
fn the_catalogue_is_complete_and_its_front_matter_is_plain() {
    let skills = |names: &'static str| names.split(' ').map(|name| (format!("skills/{name}/SKILL.md"), name));
    let agents = AGENTS.split(' ').map(|name| (format!("agents/{name}.md"), name));
    let catalogue: [(&str, BTreeMap<String, &str>); 2] =
        [("hats", skills(HATS).collect()), ("gsd", skills(GSD).chain(agents).collect())];
    let market: Value = serde_json::from_str(&files(&plugins())[".claude-plugin/marketplace.json"]).unwrap();
    for (plugin, expected) in catalogue {
        let mut found = files(&plugins().join(plugin));
        let [claude, codex] = ["claude", "codex"].map(|host| {
            serde_json::from_str::<Value>(&found.remove(&format!(".{host}-plugin/plugin.json")).unwrap())
                .unwrap()
        });
        assert_eq!((&claude["dependencies"], &codex["name"]), (&json!(["stdd"]), &json!(plugin)));
        let entry =
            json!({"name": plugin, "source": format!("./{plugin}"), "description": claude["description"]});
        assert!(market["plugins"].as_array().unwrap().contains(&entry), "{entry}");

        assert_eq!(found.keys().collect::<Vec<_>>(), expected.keys().collect::<Vec<_>>());
        for (path, name) in expected {
            let more = if path.starts_with("agents") { "tools: \\w+(, \\w+)*\nmodel: inherit\n" } else { "" };
            // YAML gives a colon and a hash meanings of their own.
            let head = format!("^---\nname: {name}\ndescription: [A-Z][^:#\n]+\n{more}---\n\n\\S");
            assert!(Regex::new(&head).unwrap().is_match(&found[&path]), "{plugin}/{path}");
        }
    }
}

#[test]
fn the_root_offers_the_same_marketplace() {
    let read =
        |folder: &Path| std::fs::read_to_string(folder.join(".claude-plugin/marketplace.json")).unwrap();
    assert_eq!(read(&plugins().join("..")), read(&plugins()).replace("\"./", "\"./plugin/"));
}

/// Gemini installs an extension without what its links point at.
#[test]
fn geminis_skills_are_a_real_copy() {
    let copy = plugins().join("gemini/skills");
    assert!(!copy.is_symlink());
    assert!(
        files(&copy) == files(&plugins().join("stdd/skills")),
        "run `cp -R plugin/stdd/skills plugin/gemini/`"
    );
}

#[test]
fn whatever_a_prompt_names_exists_and_the_index_names_everything() {
    let all = files(&plugins());
    let named = |text: &str| -> BTreeSet<String> {
        let path = |name: String| match name.strip_prefix('/') {
            Some(skill) => format!("{}/SKILL.md", skill.replace(':', "/skills/")),
            None => format!("{}.md", name.replace(':', "/agents/")),
        };
        captures(r"(/?\b(?:stdd|hats|gsd):[\w-]+)", text).into_iter().map(path).collect()
    };
    for (path, text) in &all {
        assert_eq!(named(text).into_iter().find(|it| !all.contains_key(it)), None, "in {path}");
    }
    let index = "gsd/skills/draht/SKILL.md";
    let others =
        all.keys().filter(|path| path.starts_with("gsd/") && path.ends_with(".md") && *path != index);
    assert_eq!(named(&all[index]), others.cloned().collect());
}

#[test]
fn whatever_an_installed_prompt_names_is_installed_for_its_host() {
    for (workflow, plugin, count) in [("team", "hats", 9), ("phases", "gsd", 50)] {
        let project = with_workflow(workflow);
        let prompts = prompts_of(&project, plugin);
        assert_eq!(prompts.len(), 4 * count);
        let mut followed = 0;
        for path in prompts {
            let text = project.read(&path);
            let calls = captures(r"`([/$]?(?:stdd|hats|gsd)[:-][\w-]+)`", &text);
            followed += calls.len();
            for call in calls {
                let file = match (path.starts_with(".claude"), call.strip_prefix('/')) {
                    (true, Some(command)) => format!(".claude/commands/{}.md", command.replace(':', "/")),
                    (true, None) => format!(".claude/agents/{call}.md"),
                    (false, _) => captures(&format!("- `{}`: `(.+)`", regex::escape(&call)), &text).concat(),
                };
                assert!(file.get(..6) == path.get(..6) && project.exists(&file), "{path} names {call}");
            }
        }
        assert!(followed > 4 * count, "{followed}");
    }
}

#[test]
fn each_host_gets_the_prompts_in_its_own_form() {
    let project = with_workflow("phases");
    assert!(project.read(ARCHITECT).starts_with("---\nname: gsd-architect\ndescription: Writes the plans"));
    assert!(project.read(".claude/commands/gsd/plan-phase.md").contains("Have `gsd-architect` write"));
    let codex = project.read(".agents/skills/gsd-fix/SKILL.md");
    assert!(codex.starts_with("---\nname: gsd-fix\n") && codex.contains("Follow `$stdd-fix`."), "{codex}");
    let gemini: toml::Table = toml::from_str(&project.read(".gemini/commands/gsd/fix.toml")).unwrap();
    assert!(gemini["prompt"].as_str().unwrap().contains("- `/stdd:fix`: `.gemini/commands/stdd/fix.toml`\n"));
    assert!(project.read(".cursor/commands/gsd-fix.md").starts_with("Follow `/fix`."));
    assert!(project.read(".cursor/commands/fix.md").starts_with("1. Reproduce the fault"));
}

#[test]
fn only_the_projects_workflow_brings_its_prompts_and_uninstall_takes_them_out() {
    for (workflow, own) in [("none", ""), ("spec", ""), ("pipeline", ""), ("team", "hats"), ("phases", "gsd")]
    {
        let project = Project::shell();
        project.replace(".stdd.toml", "[[suite]]", &format!("workflow = \"{workflow}\"\n[[suite]]"));
        project.stdd(&EVERY_HOST).exits(0).never_says("another workflow");
        for plugin in ["hats", "gsd"] {
            assert_eq!(prompts_of(&project, plugin).is_empty(), plugin != own, "{plugin} under {workflow}");
        }
        project.stdd(&EVERY_HOST).exits(0).says("nothing to change");
        project.stdd(&["uninstall"]).exits(0);
        for folder in [".claude", ".agents", ".gemini", ".cursor"] {
            assert!(!project.exists(folder), "{folder} under {workflow}");
        }
    }
}

#[test]
fn a_change_of_workflow_points_out_the_prompts_that_it_leaves() {
    let project = with_workflow("phases");
    project.stdd(&["init", "--claude", "--workflow", "spec"]).exits(0).says("still has the gsd prompts");
    project.stdd(&["uninstall"]).exits(0);
    assert_eq!(prompts_of(&project, "gsd"), [""; 0]);
}

#[test]
fn a_model_is_set_listed_and_reset_from_any_folder() {
    let project = with_workflow("phases");
    let (before, original) = (project.fingerprint(), project.read(ARCHITECT));
    choose(&project.at(".claude"), "architect", "opus").exits(0).says("architect  opus");
    assert_eq!(project.read(ARCHITECT), original.replace("model: inherit", "model: opus"));
    let id = "arn:aws:bedrock:us-east-1:1:profile/us.claude-v1:0[1m]";
    choose(&project, "GSD-Reviewer", id).exits(0);
    let listed =
        models(&project, &["--list", "--json"]).exits(0).json()["agents"].as_array().unwrap().clone();
    let chosen: Vec<&Value> = listed.iter().filter(|it| it["model"] != "inherit").collect();
    assert_eq!(listed.len(), 11);
    assert_eq!(
        json!(chosen),
        json!([{"agent": "architect", "model": "opus"}, {"agent": "reviewer", "model": id}])
    );

    models(&project, &["--reset", "--agent", "gsd:architect"]).exits(0);
    models(&project, &[]).exits(0).says(id).never_says("opus");
    models(&project, &["--reset"]).exits(0);
    assert_eq!(project.fingerprint(), before);
}

#[test]
fn a_model_survives_init_and_does_not_stop_uninstall_here_or_in_a_clone() {
    let project = with_workflow("phases");
    choose(&project, "architect", "opus").exits(0);
    let chosen = project.read(ARCHITECT);
    project.commit("chore: agents").git(&["clone", "-q", ".", "../clone"]);
    for project in [project.clone(), project.at("../clone")] {
        choose(&project, "verifier", "haiku").exits(0);
        for arguments in [&["init", "--claude"][..], &["init", "--claude", "--force"]] {
            project.stdd(arguments).exits(0).never_says("gsd-");
            assert_eq!(project.read(ARCHITECT), chosen);
        }
        project.stdd(&["uninstall"]).exits(0);
        assert!(!project.exists(".claude/agents"));
    }
}

#[test]
fn a_model_does_not_keep_an_older_prompt_from_being_renewed() {
    let project = with_workflow("phases");
    let (record, new) = (".git/stdd/installed.json", project.read(ARCHITECT));
    let digest = || hex::encode(<sha2::Sha256 as sha2::Digest>::digest(project.read(ARCHITECT)));
    let recorded = digest();
    project.append(ARCHITECT, "An older version said this.\n").replace(record, &recorded, &digest());
    choose(&project, "architect", "opus").exits(0);
    project.stdd(&["init", "--claude"]).exits(0);
    assert_eq!(project.read(ARCHITECT), new.replace("model: inherit", "model: opus"));
}

#[test]
fn an_edited_agent_keeps_every_other_byte_and_stays_the_users() {
    let project = with_workflow("phases");
    let original = project.read(ARCHITECT);
    for (before, after) in [
        (
            "\u{feff}---\r\nmodel:  'x' # cheap\r\n---\r\nmodel: y",
            "\u{feff}---\r\nmodel:  opus # cheap\r\n---\r\nmodel: y",
        ),
        ("---\r\nname: a\r\n\r\n---", "---\r\nname: a\r\n\r\nmodel: opus\r\n---"),
        ("---\nmodel:\nhooks:\n  model: x\n--- \n", "---\nmodel: opus\nhooks:\n  model: x\n--- \n"),
        ("---\nmodel: # none\n---\n", "---\nmodel: opus # none\n---\n"),
    ] {
        choose(project.write(ARCHITECT, before), "architect", "opus").exits(0);
        project.stdd(&["init", "--claude"]).exits(0).says("kept your .claude/agents/gsd-architect.md");
        assert_eq!(project.read(ARCHITECT), after);
    }
    project.stdd(&["init", "--claude", "--force"]).exits(0);
    assert_eq!(project.read(ARCHITECT), original.replace("model: inherit", "model: opus"));
}

#[test]
fn what_cannot_be_set_is_refused_and_changes_nothing() {
    choose(&Project::shell(), "architect", "opus").exits(2).says("init --claude --workflow phases");
    models(&Project::shell(), &["--list"]).exits(2).says("no gsd agents");

    let project = with_workflow("phases");
    choose(&project, "advisor", "opus").exits(0);
    let before = project.fingerprint();
    choose(&project, "architekt", "opus").exits(2).says("did you mean `architect`?");
    choose(&project, "../settings", "opus").exits(2).says("unknown agent");
    for model in ["", "opus\ntools: Bash", "a: b", "opus:", "a #b", "[a]", "*a", "\"a", "---", "4.5", "Null"]
    {
        choose(&project, "architect", model).exits(2).says("is not a model's name");
    }
    models(&project, &["--model", "opus"]).exits(2).says("--agent");
    models(&project, &["--list", "--reset"]).exits(2);
    assert_eq!(project.fingerprint(), before);

    for (text, cause) in [
        (&b"model: x\n"[..], "line 1 does not open"),
        (b"---\nmodel: x\n", "never closed"),
        (b"---\nmodel: x\nmodel: y\n---\n", "line 3 is a second"),
        (b"---\nmodel: >\n\n  x\n---\n", "line 4 continues"),
        (b"---\nmodel: x\n---\n\xe9", "not UTF-8"),
    ] {
        let before = project.write(ARCHITECT, text).fingerprint();
        models(&project, &["--reset"]).exits(2).says(ARCHITECT).says(cause);
        assert_eq!(project.fingerprint(), before);
    }
}
