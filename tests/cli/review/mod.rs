//! `review`: its verdict and evidence, its judgement of test edits, and what it reads from the text.

mod edits;
mod lines;
mod signs;

use crate::support::{Output, Project, QUICK_SUITE};

const FEE: &str = "def fee(amount):\n    if amount >= 50:\n        return 0\n    return 5\n";
const FEE_TESTS: &str = "from shop import fee\n\ndef test_free():\n    assert fee(50) == 0\n    assert fee(80) == 0\n\n\
    def test_paid():\n    assert fee(49) == 5\n";

/// A Python project whose `main` has these files, on a branch of its own.
fn branch(files: &[(&str, &str)]) -> Project {
    let project = Project::python().lean().with("PYTHONDONTWRITEBYTECODE", "1");
    project
        .write(".stdd.toml", QUICK_SUITE)
        .write("tests/test_smoke.py", "def test_smoke():\n    assert len('ab') == 2\n");
    on_branch(project, files)
}

fn on_branch(project: Project, files: &[(&str, &str)]) -> Project {
    files.iter().for_each(|(path, text)| _ = project.write(path, text));
    project.commit("start").git(&["switch", "-qc", "work"]);
    project
}

fn with_fee() -> Project {
    branch(&[("shop.py", FEE), ("tests/test_shop.py", FEE_TESTS)])
}

impl Project {
    fn reviewed(&self, options: &[&str]) -> Output {
        self.stdd(&[&["review", "--json"], options].concat())
    }

    fn start_over(&self) -> &Self {
        self.sh("git reset -q --hard main; git clean -fdq");
        self
    }
}

impl Output {
    #[track_caller]
    fn is(self, verdict: &str, rules: &[&str]) -> Self {
        let found = [self.rules("error"), self.rules("warning")].concat();
        assert!(
            self.json()["verdict"] == verdict && found == rules,
            "expected {verdict} and {rules:?}\n{self}"
        );
        self
    }

    /// `line evidence` of each changed line.
    fn evidence(&self) -> String {
        let json = self.json();
        let lines = json["lines"].as_array().unwrap().iter();
        Vec::from_iter(lines.map(|it| format!("{} {}", it["line"], it["evidence"].as_str().unwrap())))
            .join(", ")
    }
}
