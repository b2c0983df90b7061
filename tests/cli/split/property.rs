//! Random edits: the last tree is exact, each hunk is used once, and undo is exact.

use serde_json::json;

use crate::support::{Dice, Project};

impl Dice {
    fn snippet(&mut self, path: &str) -> String {
        let python = [
            "def A():\n    return B()\n",
            "from m import A, B\n",
            "class A:\n    def test_B(self):\n        pass\n    def test_A(self):\n        B\n",
        ];
        let rust = [
            "fn A() {\n    B();\n}\n",
            "use m::{\n    A,\n    B,\n};\n",
            "#[cfg(test)]\nmod A {\n    #[test]\n    fn A() {}\n    #[test]\n    fn B() {}\n}\n",
        ];
        let noise = ["\n", "# A\n", "}\n", "A = B\r\n", "é B", "    B\n"];
        let choices = match self.roll(3) {
            0 => &noise[..],
            _ if path.ends_with(".rs") => &rust,
            _ => &python,
        };
        let names = ["fee", "tax", "rate", "total", "net"];
        self.pick(choices).replace('A', self.pick(&names)).replace('B', self.pick(&names))
    }

    fn edit(&mut self, project: &Project) {
        let paths = ["a.py", "test_a.py", "b.rs", "c d.md", "e", "e/f.py", "tests/g.rs"];
        let (path, other) = (self.pick(&paths), self.pick(&paths));
        let mut lines: Vec<String> = project.read(path).split_inclusive('\n').map(str::to_owned).collect();
        let clear = |path: &str| {
            format!(
                "[ -d e ] || [ '{path}' != e/f.py ] || rm -f e; mkdir -p \"$(dirname '{path}')\"; rm -rf '{path}'"
            )
        };
        match self.roll(12) {
            0 => project.sh(&format!("[ ! -e '{path}' ] || rm -r '{path}'")),
            1 => project.sh(&format!("[ ! -f '{path}' ] || chmod +x '{path}'")),
            2 => project.sh(&format!("{}; ln -s nowhere '{path}'", clear(path))),
            3 => project.sh(&format!("{}; printf '\\0\\377{}' > '{path}'", clear(path), self.roll(99))),
            4 => project.sh(&format!(
                "if [ -f '{path}' ]; then mv '{path}' ../moved; {}; mv ../moved '{other}'; fi",
                clear(other)
            )),
            5 => project.git(&["add", "--all"]),
            _ => {
                for _ in 0..4 {
                    let at = self.roll(lines.len() + 1);
                    lines.splice(at..lines.len().min(at + self.roll(2)), [self.snippet(path)]);
                }
                project.sh(&clear(path));
                project.write(path, lines.concat());
                String::new()
            }
        };
    }
}

fn random_start(seed: u64) -> (Project, Dice) {
    let (project, mut dice) = (Project::new(), Dice(seed));
    project.write(".stdd.toml", "[[suite]]\ncommand = \"true\"\n[rules]\ntest-weakened = \"off\"\n");
    (0..12).for_each(|_| dice.edit(&project));
    project.start();
    (project, dice)
}

fn working_tree(project: &Project) -> String {
    project.sh("export GIT_INDEX_FILE=\"$OUTSIDE/index\"; git add --all; git write-tree")
}

/// Three commits of random edits, and some more that are not committed.
fn random_branch(seed: u64) -> Project {
    let (project, mut dice) = random_start(seed);
    for number in 0..3 {
        (0..3).for_each(|_| dice.edit(&project));
        project.write(format!("{number}.md"), "One\n").commit(&format!("wip\n\nRefs: {number}"));
    }
    (0..4).for_each(|_| dice.edit(&project));
    project
}

#[test]
fn any_range_keeps_its_last_tree_its_trailers_and_the_uncommitted_work_and_is_undone_exactly() {
    for seed in 0..12 {
        let project = random_branch(seed);
        let (before, range) =
            (project.standing(), ["base..HEAD", "base..HEAD~", "HEAD~2..HEAD"][seed as usize % 3]);
        let rest = || {
            project.sh("git rev-parse HEAD^{tree}; git ls-files --stage; git diff; git status --porcelain")
        };
        let kept = rest();
        assert_eq!(project.split(&[range, "--apply"]).exits(0).json()["applied"], true, "seed {seed}");
        assert_eq!(rest(), kept, "seed {seed}");
        let messages = project.git(&["log", "--format=%B", "base..HEAD"]);
        assert!((0..3).all(|it| messages.contains(&format!("Refs: {it}"))), "seed {seed}: {messages}");
        project.split(&["--undo"]).exits(0);
        assert_eq!(project.standing(), before, "seed {seed}");
    }
}

#[test]
fn absorbing_any_work_keeps_the_working_files_and_the_messages_and_is_undone_exactly() {
    for seed in 0..16 {
        let project = random_branch(seed);
        project.write(format!("{}.md", seed % 3), "Two\n").git(&["add", "--all"]);
        if seed % 2 == 0 {
            project.git(&["reset", "--quiet"]);
        }
        let history = || (working_tree(&project), project.git(&["log", "--format=%an %ad %B"]));
        let (before, kept) = (project.standing(), history());
        let made = project.split(&["--absorb", "base..HEAD", "--apply"]).exits(0).json();
        assert_eq!(history(), kept, "seed {seed}");
        let home = format!("HEAD~{}:{}.md", 2 - seed % 3, seed % 3);
        assert_eq!(project.git(&["show", &home]), "Two", "seed {seed}");
        // What was absorbed is no longer uncommitted, and nothing else has become so.
        let commits = made["commits"].as_array().unwrap().iter();
        let absorbed = Vec::from_iter(commits.flat_map(|it| it["hunks"].as_array().unwrap()));
        let left = made["hunks"].as_array().unwrap().iter().filter(|it| !absorbed.contains(&&it["id"]));
        let left = Vec::from_iter(left.map(|it| &it["path"]));
        for hunk in project.split(&[]).json()["hunks"].as_array().unwrap() {
            assert!(left.contains(&&hunk["path"]), "seed {seed}: {hunk}");
        }
        if seed % 2 == 1 {
            assert_eq!(project.git(&["diff"]), "", "seed {seed}");
        }
        project.split(&["--undo"]).exits(0);
        assert_eq!(project.standing(), before, "seed {seed}");
    }
}

#[test]
fn any_work_is_committed_exactly_in_our_order_or_in_any_other_and_undone_exactly() {
    for seed in 0..16 {
        let (project, mut dice) = random_start(seed);
        (0..9).for_each(|_| dice.edit(&project));
        project.write("last.md", "There is always some work.\n");
        let state = || {
            let mut files = project.fingerprint();
            files.retain(|path, _| !path.starts_with(project.root.join(".git/logs")));
            files
        };
        let work = working_tree(&project);
        // What is only staged would be lost, so it has to be given up first.
        let findings = project.split(&[]).exits(0).json()["findings"].take();
        for staged in findings.as_array().unwrap().iter().filter(|it| it["rule"] == "staged-only") {
            let before = state();
            project.split(&["--apply"]).exits(1).says("staged-only");
            assert!(state() == before, "seed {seed}");
            project.git(&["add", "--all", "--", staged["path"].as_str().unwrap()]);
        }
        let (before, plan) = (state(), project.split(&[]).exits(0).json());
        let mut all: Vec<_> =
            plan["hunks"].as_array().unwrap().iter().map(|hunk| hunk["id"].to_string()).collect();
        all.sort();
        let mut shuffled = vec![Vec::new(); 3];
        plan["hunks"].as_array().unwrap().iter().for_each(|hunk| shuffled[dice.roll(3)].push(&hunk["id"]));
        let commits: Vec<_> =
            shuffled.iter().map(|hunks| json!({"message": "some", "hunks": hunks})).collect();
        project.write("../plan.json", json!({"commits": commits}).to_string());
        for options in [&["--apply"][..], &["--apply", "--plan", "../plan.json"]] {
            let made = project.split(options).exits(0).json();
            let commits = made["commits"].as_array().unwrap().iter();
            let mut used: Vec<_> =
                commits.flat_map(|it| it["hunks"].as_array().unwrap()).map(ToString::to_string).collect();
            used.sort();
            assert_eq!(used, all, "seed {seed}");
            assert_eq!(project.git(&["rev-parse", "HEAD^{tree}"]), work, "seed {seed}");
            assert_eq!(project.git(&["--no-optional-locks", "status", "--porcelain"]), "", "seed {seed}");
            project.split(&["--undo"]).exits(0);
            // The undone commits stay among the objects, where the reflog leads to them.
            let mut after = state();
            let objects = project.root.join(".git/objects");
            after.retain(|path, _| before.contains_key(path) || !path.starts_with(&objects));
            assert!(after == before, "seed {seed}");
        }
    }
}
