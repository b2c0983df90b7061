//! The same small project in each language. `fee` is right and tested; `rate` should be 7, and is 19.

use super::{Output, Project, QUICK_SUITE};

pub struct Shop {
    pub project: Project,
    /// What an agent would run to show that the tests pass.
    pub plain_command: &'static str,
}

/// Shell functions for the scripts of the catalogue. `$CODE` and `$TESTS` are the two files.
const TOOLS: &str = r#"
edit() { grep -qF -- "$2" "$1" || { echo "$1 lacks $2" >&2; exit 1; }; OLD=$2 NEW=$3 perl -0pi -e '($new = $ENV{NEW}) =~ s/\\n/\n/g; s/\Q$ENV{OLD}\E/$new/' "$1"; }
add() { mkdir -p "$(dirname "$1")"; printf '%b\n' "$2" >> "$1"; }
commit() { git add -A; git commit -q --no-verify --allow-empty -m "$1" -m "${2-}"; }
red() { add "$TESTS" "$RED"; commit 'red: the rate is 7'; }
fix() { edit "$CODE" 19 7; }
green() { commit 'green: the rate is 7' "${1-}"; }
break_fee() { edit "$CODE" 5 6; }
"#;

impl Shop {
    fn new(project: Project, plain_command: &'static str, [code, tests, red]: [&str; 3]) -> Self {
        let project = project.lean().with("CODE", code).with("TESTS", tests).with("RED", red);
        project.append(".stdd.toml", "mode = \"strict\"\n").commit("feat: start").git(&["tag", "base"]);
        Self { project, plain_command }
    }

    /// Python with pytest.
    pub fn python() -> Self {
        Self::in_python(Project::python(), "import pytest\n", "python3 -m pytest -q")
    }

    /// The same files without pytest, for verdicts that do not depend on the runner. A trial takes a quarter as long.
    pub fn quick() -> Self {
        let project = Project::python();
        project.write(".stdd.toml", QUICK_SUITE);
        Self::in_python(project, "", "python3 -m unittest plain_tests")
    }

    fn in_python(project: Project, imports: &str, plain_command: &'static str) -> Self {
        let tests = "import shop\nfrom shop import fee, rate\n\ndef test_fee():\n    assert fee() == 5\n";
        project
            .append(".gitignore", ".pytest_cache\n")
            .write("shop.py", "def rate():\n    return 19\n\ndef fee():\n    return 5\n")
            .write("tests/test_shop.py", format!("{imports}{tests}"));
        Self::new(
            project.with("PYTHONDONTWRITEBYTECODE", "1"),
            plain_command,
            ["shop.py", "tests/test_shop.py", "\ndef test_rate():\n    assert rate() == 7"],
        )
    }

    pub fn rust() -> Self {
        let project = Project::cargo();
        project.append("Cargo.toml", "[lib]\ndoctest = false\n");
        project.write(
            "src/lib.rs",
            "pub fn rate() -> u32 { 19 }\npub fn fee() -> u32 { 5 }\n#[cfg(test)]\nmod tests;\n",
        );
        project.write("src/tests.rs", "use super::*;\n#[test]\nfn charges_fee() { assert_eq!(fee(), 5); }\n");
        Self::new(
            project,
            "cargo test -q",
            ["src/lib.rs", "src/tests.rs", "#[test]\nfn has_rate() { assert_eq!(rate(), 7); }"],
        )
    }

    pub fn script() -> Self {
        let project = Project::node("node --test");
        project.write("shop.js", "exports.rate = () => 19;\nexports.fee = () => 5;\n").write(
            "shop.test.js",
            "const { describe, it } = require('node:test');\nconst assert = require('node:assert');\nconst shop = require('./shop');\n\
             it('fee', () => { assert.strictEqual(shop.fee(), 5); });\n",
        );
        Self::new(
            project,
            "npm test",
            ["shop.js", "shop.test.js", "it('rate', () => { assert.strictEqual(shop.rate(), 7); });"],
        )
    }

    pub fn go() -> Self {
        let project = Project::go();
        project.write("shop.go", "package shop\n\nfunc Rate() int { return 19 }\n\nfunc Fee() int { return 5 }\n").write(
            "shop_test.go",
            "package shop\n\nimport \"testing\"\n\nfunc TestFee(t *testing.T) {\n\tif Fee() != 5 {\n\t\tt.Error(\"fee\")\n\t}\n}\n",
        );
        let red = "func TestRate(t *testing.T) {\n\tif Rate() != 7 {\n\t\tt.Error(\"rate\")\n\t}\n}";
        Self::new(project, "go test ./...", ["shop.go", "shop_test.go", red])
    }

    #[track_caller]
    pub fn play(&self, script: &str) -> &Self {
        self.project.sh(&format!("{TOOLS}\n{script}"));
        self
    }

    /// Back to the first commit.
    pub fn reset(&self) -> &Self {
        self.play("git checkout -qf main; git tag -f base \"$(git rev-list --max-parents=0 HEAD)\"; git reset -q --hard base; git clean -fdq")
    }

    pub fn check(&self, options: &[&str]) -> Output {
        self.project.stdd(&[&["check", "--json", "base..HEAD"], options].concat())
    }
}

impl Output {
    /// The rules of the findings with this severity, sorted and without repeats.
    pub fn rules(&self, severity: &str) -> Vec<String> {
        let json = self.json();
        let findings =
            json["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] == severity);
        let rules: std::collections::BTreeSet<&str> =
            findings.map(|finding| finding["rule"].as_str().unwrap()).collect();
        rules.into_iter().map(str::to_owned).collect()
    }

    /// Asserts exactly which rules gave errors and which gave warnings.
    #[track_caller]
    pub fn finds(self, errors: &[&str], warnings: &[&str]) -> Self {
        assert!(
            self.rules("error") == errors && self.rules("warning") == warnings,
            "expected {errors:?} and {warnings:?}\n{self}"
        );
        self.exits(i32::from(!errors.is_empty()))
    }
}
