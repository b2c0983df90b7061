//! The team's folders: what `init` makes, and what `doctor` reports, repairs and migrates.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::support::Project;

const ENTRIES: &str =
    "# Notes\n## [1] 2026-01-05T09:00 -- QA\n\nfirst\n## [2] 2026-01-06T09:00 -- QA\n\nsecond\n";
const STATUS: &str = r#"{"messages":{"qa2dev":{"count":2,"read_by":{"developer":1}}}}"#;

fn team() -> Project {
    let project = Project::new();
    project.stdd(&["init", "--workflow", "team"]).exits(0);
    project
}

/// The messages of one rule.
fn report(project: &Project, rule: &str, arguments: &[&str]) -> Vec<String> {
    let output = project.stdd(&[&["doctor", "--json"], arguments].concat());
    assert_ne!(output.code, Some(2), "{output}");
    let json = output.json();
    let findings = json["findings"].as_array().unwrap().iter().filter(|finding| finding["rule"] == rule);
    findings.map(|finding| finding["message"].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
fn fix(project: &Project) {
    assert_eq!(report(project, "layout", &["--fix"]), [""; 0]);
}

/// By paths from the root, so that projects can be compared.
fn files(project: &Project) -> BTreeMap<PathBuf, (Vec<u8>, u32)> {
    let all = project.fingerprint().into_iter();
    let all = all.map(|(path, state)| (path.strip_prefix(&project.root).unwrap().to_owned(), state));
    all.filter(|(path, _)| !path.starts_with(".git")).collect()
}

fn second_version() -> Project {
    let project = Project::new();
    for path in
        ["manager/cart.feature", "manager/pay/card.feature", "manager/plan.md", "designer/img/cart.svg"]
    {
        project.write(path, path);
    }
    for path in
        ["cto/why.md", "qa/steps/cart.js", "qa/.gitignore", "shared/test-contract.md", "developer/app.js"]
    {
        project.write(path, path);
    }
    project
        .script("qa/run-tests.sh", "true\n")
        .write("shared/qa2dev.md", ENTRIES)
        .write("shared/dev2qa.md", "");
    project.link("qa/.hats-shared", "../shared").link("developer/.hats-specs", "../manager");
    project.write("status.json", STATUS).write(".hats-role", "qa\n");
    project
}

#[test]
fn init_makes_a_layout_that_survives_a_clone_and_an_uninstall() {
    let project = Project::new();
    project.write(".gitignore", "dist\r\n/.hats/logs").write(".hats/qa/notes.md", "mine");
    let before = project.fingerprint();
    project
        .stdd(&["init", "--workflow", "team", "--dry-run"])
        .exits(0)
        .says("would write .hats/cto/notes.md");
    assert_eq!(project.fingerprint(), before);

    project.stdd(&["init", "--workflow", "team"]).exits(0);
    project.stdd(&["init", "--workflow", "team"]).exits(0).says("nothing to change");
    project.stdd(&["init", "--force"]).exits(0).never_says(".hats");
    assert_eq!(project.read(".hats/qa/notes.md"), "mine");
    project.commit("chore: set up").git(&["clone", "--quiet", ".", "../clone"]);
    let clone = project.at("../clone");
    clone.stdd(&["init"]).exits(0).never_says(".hats");
    clone.at(".hats/tasks").stdd(&["doctor"]).exits(0).says("ok: .hats/ has its").never_says("[layout]");
    assert_eq!(clone.git(&["ls-files", ".hats"]).lines().count(), 5 + 3 + 7 + 1 + 1);

    project.stdd(&["uninstall"]).exits(0);
    assert_eq!(project.git(&["status", "--short", ".hats"]), "");
    let added = ["role", "debug", "sessions/", "role-history", "bash-audit.jsonl", "model"];
    let added: String = added.iter().flat_map(|name| [".hats/", name, "\r\n"]).collect();
    assert_eq!(project.read(".gitignore"), format!("dist\r\n/.hats/logs\r\n{added}"));
}

#[test]
fn init_hides_no_flat_channel_and_takes_no_older_files_place() {
    let project = Project::new();
    project.write(".hats/shared/qa2dev.md", ENTRIES).stdd(&["init", "--workflow", "team"]).exits(0);
    assert_eq!(report(&project, "layout", &[]), ["stale: .hats/shared/qa2dev.md is a channel in one file"]);
    project.stdd(&["channel", "split", "qa2dev"]).exits(0);

    let older = second_version();
    older.stdd(&["init", "--workflow", "team"]).exits(0).says("doctor --fix");
    assert!(!older.exists(".hats"));
}

#[test]
fn an_ordinary_project_is_left_alone() {
    let project = Project::new();
    for path in ["qa/test_a.sh", "shared/util.sh", "manager/cart.feature", "designer/a.md", "developer/a.md"]
    {
        project.write(path, "");
    }
    project.write("status.json", r#"{"messages": {"inbox": {}}}"#);
    let before = files(&project);
    project.stdd(&["doctor", "--fix"]).never_says(".hats");
    assert_eq!(files(&project), before);

    // Nor are its folders taken once it has a team.
    project.stdd(&["init", "--workflow", "team"]).exits(0);
    project
        .write(".hats-role", "qa")
        .write(".hats/designer/draft.md", "")
        .link("cto/.hats-shared", "../shared");
    fix(&project);
    assert!(before.keys().all(|path| project.root.join(path).exists()));
    assert!(project.exists(".hats/designer/draft.md") && !project.exists("cto"));
}

#[test]
fn doctor_names_each_fault_and_mends_it() {
    let project = team();
    project
        .sh("cd .hats; rm -r cto shared/threads shared/dev2qa/INDEX.md; echo '{\"phase\": 1}' > status.json");
    project.write(".hats/shared/qa2dev/0001-2026-01-05-qa.md", "## [1] 2026-01-05 -- QA\n\nby hand\n");
    project.replace(".gitignore", ".hats/debug\n", "");
    let before = files(&project);
    let expected = [
        "stale: .hats/shared/qa2dev/INDEX.md does not list the entries that are there",
        "missing: .hats/cto/notes.md",
        "missing: .hats/shared/threads",
        "missing: .hats/shared/dev2qa/INDEX.md",
        "stale: .hats/status.json has no `messages`",
        "missing: .hats/debug in .gitignore",
    ];
    assert_eq!(report(&project, "layout", &[]), expected);
    project.stdd(&["doctor"]).exits(1).says("doctor --fix");
    assert_eq!(files(&project), before);
    project.stdd(&["doctor", "--fix"]).exits(0).says("fixed: wrote .hats/cto/notes.md");
    project.stdd(&["doctor", "--fix"]).exits(0).never_says("fixed:");
    assert!(project.read(".hats/status.json").contains("\"phase\": 1"));
}

#[test]
fn what_only_we_add_is_a_warning() {
    let project = team();
    project.sh("rm -r .hats/tasks .hats/shared/specs/.gitkeep");
    project.write(".gitignore", ".hats/role\n.hats/logs/\n.hats/debug\n");
    project.stdd(&["doctor"]).exits(0).says("missing: .hats/tasks").says("missing: .hats/sessions/");
}

#[test]
fn what_only_a_person_can_mend_is_kept() {
    let project = team();
    project.write(".hats/qa/vitest.config.js", "").write(".hats/qa/node_modules/a/test.js", "");
    fix(&project);
    project.write(".hats/qa/cart.test.js", "").write(".hats/status.json", "{\n\"messages\": [");
    let left = report(&project, "layout", &["--fix"]);
    assert!(left[0].contains(".hats/status.json") && left[0].contains("line 2"), "{left:?}");
    assert_eq!(left[1..], ["missing: .hats/shared/test-contract.md", "missing: .hats/qa/run-tests.sh"]);
    assert_eq!(project.read(".hats/status.json"), "{\n\"messages\": [");

    project.sh("rm -r .hats/cto; mkdir src; ln -s ../src .hats/cto");
    project.stdd(&["doctor", "--fix"]).exits(2).says(".hats/cto is a link");
    assert!(!project.exists("src/notes.md"));
}

#[test]
fn clutter_is_a_warning_just_past_each_limit() {
    let project = team();
    let fill = |over: usize| {
        let today = format!("logs/{}.jsonl", chrono::Utc::now().format("%F"));
        let limits = [
            ("shared/dev2qa/INDEX.md", 100),
            ("shared/stack.md", 200),
            ("cto/a/dump", 10 << 10),
            (&today, 5 << 10),
        ];
        for (path, kilobytes) in limits {
            project.write(format!(".hats/{path}"), " ".repeat(kilobytes * 1024 + over));
        }
        project.write(".hats/status.json", format!("{STATUS:0$}", 4096 + over));
        for position in 1..=500 + over {
            project.write(format!(".hats/shared/qa2dev/{position:04}-2026-01-05-qa.md"), "");
        }
        project.stdd(&["channel", "index", "qa2dev"]).exits(0);
    };
    fill(0);
    assert_eq!(report(&project, "clutter", &[]), [""; 0]);
    fill(1);
    project.write(".hats/logs/2020-01-01.jsonl", "").write(".hats/qa/node_modules/a/dist/b", "");
    let expected = [
        "shared/qa2dev has over 500 entries",
        "shared/dev2qa/INDEX.md is over 100 KB",
        "status.json is over 4 KB",
        "shared/stack.md is over 200 KB",
        "cto/a/dump is over 10 MB",
        "qa/node_modules holds dependencies or build output",
        "logs has logs over 30 days old",
        "logs is over 5 MB",
    ];
    assert_eq!(report(&project, "clutter", &[]), expected.map(|end| format!(".hats/{end}")));
    project.stdd(&["doctor"]).exits(0);
}

#[test]
fn the_second_version_moves_behind_the_fences() {
    let project = second_version();
    project.stdd(&["doctor"]).exits(1).says("stale: manager/cart.feature belongs at .hats/shared/specs/");
    fix(&project);
    let moves = [
        ("manager/cart.feature", ".hats/shared/specs/cart.feature"),
        ("manager/pay/card.feature", ".hats/shared/specs/pay/card.feature"),
        ("manager/plan.md", ".hats/manager/plan.md"),
        ("designer/img/cart.svg", ".hats/shared/designs/img/cart.svg"),
        ("cto/why.md", ".hats/cto/why.md"),
        ("qa/steps/cart.js", ".hats/qa/steps/cart.js"),
        ("qa/.gitignore", ".hats/qa/.gitignore"),
        ("developer/app.js", "developer/app.js"),
        ("qa\n", ".hats/role"),
        (STATUS, ".hats/status.json"),
        (ENTRIES, ".hats/shared/qa2dev/ARCHIVE.md"),
    ];
    for (text, path) in moves {
        assert_eq!(project.read(path), text);
    }
    assert_eq!(
        project.sh("LC_ALL=C ls -A . developer | xargs"),
        ".: .git .gitignore .hats developer developer: app.js"
    );
    project.sh(".hats/qa/run-tests.sh");
    project.stdd(&["channel", "unread", "developer"]).says("second").never_says("first");
}

#[test]
fn a_migration_that_stopped_midway_is_finished() {
    let (whole, cut) = (second_version(), second_version());
    fix(&whole);
    // The second spec cannot move, and by the next run `cto/` has no sign that it is the team's.
    cut.write(".hats/shared/specs/pay", "in the way").write(".hats/migrating", "manager\ndesigner\ncto");
    cut.stdd(&["doctor", "--fix"]).exits(2).says("fixed: moved manager/cart.feature");
    cut.sh("rm .hats/shared/specs/pay qa/.hats-shared");
    fix(&cut);
    assert_eq!(files(&cut), files(&whole));

    // A split that had written one entry of two.
    cut.sh("cd .hats/shared/qa2dev; mv ARCHIVE.md ../qa2dev.md; rm 0002-* INDEX.md");
    fix(&cut);
    assert_eq!(files(&cut), files(&whole));
}

#[test]
fn the_third_version_loses_its_links_and_overwrites_nothing() {
    let project = Project::new();
    project.write(".hats/manager/cart.feature", "old").write(".hats/shared/specs/cart.feature", "new");
    project.write(".hats/designer/cart.md", "design").write(".hats/designer/notes.md", "private");
    project.link(".hats/qa/.hats-manager", "../manager").write(".hats/qa/.hats-notes", "not a link");
    project.write(".hats-role", "cto").write(".hats/role", "qa");
    fix(&project);
    let expected = [
        ("shared/specs/cart.feature", "new"),
        ("shared/specs/cart.feature.old", "old"),
        ("shared/designs/cart.md", "design"),
        ("designer/notes.md", "private"),
        ("qa/.hats-notes", "not a link"),
        ("role", "qa"),
        ("role.old", "cto"),
    ];
    for (path, text) in expected {
        assert_eq!(project.read(&format!(".hats/{path}")), text);
    }
    assert_eq!(project.sh("find .hats -type l"), "");
}

#[test]
fn doctor_notices_a_project_that_ignores_every_dot_file() {
    let project = Project::shell();
    project.write(".gitignore", ".*\n!.gitignore\n").git(&["rm", "--quiet", "--cached", ".stdd.toml"]);
    project.stdd(&["init", "--workflow", "team"]).exits(0);
    project
        .stdd(&["doctor"])
        .exits(1)
        .says("git ignores .hats/qa/run-tests.sh")
        .says("git ignores .stdd.toml");
    project.append(".gitignore", "!/.hats/\n").git(&["add", "--force", ".stdd.toml"]);
    project.stdd(&["doctor", "--fix"]).exits(0).never_says("git ignores .");
    assert_eq!(project.git(&["check-ignore", ".hats/role"]), ".hats/role");
}
