//! Rust and Go under the project's own command, and their runners as they are used.

use crate::support::{Output, Project, tool};

const RUST_WRONG: &str = "pub fn double(x: u32) -> u32 {\n    x + 2\n}\n";
const RUST_TEST: &str = "#[test]\nfn six() { assert_eq!(double(3), 6) }\n";
const RUST_LIVE: &str =
    "#[test]\nfn six_live() { std::fs::write(concat!(env!(\"OUTSIDE\"), \"/ran\"), \"\").unwrap() }\n";
const GO_WRONG: &str = "package shop\n\nfunc Double(x int) int {\n\treturn x + 2\n}\n";
const GO_HEAD: &str = "package shop\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\nvar _ = os.Args\n";
const GO_TEST: &str = "func TestSix(t *testing.T) { if Double(3) != 6 { t.Error(\"wrong\") } }\n";
const GO_LIVE: &str =
    "func TestLive(t *testing.T) { os.WriteFile(os.Getenv(\"OUTSIDE\")+\"/ran\", nil, 0o600) }\n";

fn runs<'p>(project: &'p Project, command: &str) -> &'p Project {
    project.write(".stdd.toml", format!("[[suite]]\ncommand = '''{command}'''\n"))
}

fn gate(project: &Project) -> Output {
    project.git(&["add", "--all"]);
    project.stdd(&["gate", "--json"])
}

#[test]
fn cargo_is_narrowed_under_make_and_an_alias_and_keeps_the_projects_filter() {
    let project = Project::cargo().lean();
    project.write(".cargo/config.toml", "[alias]\nunit = \"test -q --lib -- --skip live\"\n");
    project.write("Makefile", "test:\n\tcargo clippy -- -D warnings\n\tcd src && cargo unit | cat\n");
    let old = RUST_LIVE.replace("six_live", "old");
    runs(&project, "make test").write("src/lib.rs", format!("{RUST_WRONG}{old}")).commit("start");
    project.replace("src/lib.rs", "x + 2", "x * 2").append("src/lib.rs", &format!("{RUST_TEST}{RUST_LIVE}"));
    project.proves("proven").by(&["src/lib.rs::six"]);
    assert!(!project.exists("../ran"));
}

#[test]
fn an_old_failure_in_one_step_hides_nothing_in_the_next() {
    let project = Project::cargo().lean();
    let tests =
        format!("#[test]\nfn old() {{ assert_eq!(double(1), 0) }}\n#[cfg(feature = \"a\")]\n{RUST_TEST}");
    project
        .append("Cargo.toml", "[features]\na = []\n")
        .write("src/lib.rs", RUST_WRONG.replace('+', "*") + &tests);
    runs(&project, "cargo test --lib && cargo test --lib --features a && sh smoke.sh");
    project.write("smoke.sh", "true\n").commit("start");
    gate(project.replace("src/lib.rs", "x * 2", "x + 2")).exits(1).says("new-failure").says("lib.rs::six");
    gate(project.replace("src/lib.rs", "x + 2", "2 * x").write("smoke.sh", "echo smoke; false\n"))
        .exits(1)
        .says("the rest of the test command is broken: ");
}

#[test]
fn a_command_that_needs_all_its_tests_runs_whole() {
    let project = Project::cargo().lean();
    project.write("src/lib.rs", format!("{RUST_WRONG}#[test]\nfn old() {{}}\n"));
    runs(&project, "cargo test --lib >log && grep -q 'old ... ok' log").commit("start");
    project.replace("src/lib.rs", "x + 2", "x * 2").append("src/lib.rs", RUST_TEST).proves("proven");
}

#[test]
fn a_rust_test_that_ends_the_process_hides_no_other() {
    let project = Project::cargo().lean();
    let ends = "#[test]\nfn s() { std::process::exit(0) }\n#[test]\nfn aborts() { std::process::abort() }\n";
    project.write("src/lib.rs", format!("{}{ends}{RUST_TEST}", RUST_WRONG.replace('+', "*"))).commit("start");
    let project = project.with("RUST_TEST_THREADS", "1");
    gate(project.replace("src/lib.rs", "x * 2", "x + 2")).exits(1).says("six fails: assertion");
}

#[test]
fn flaky_swaps_rust_tests_under_a_runner_of_the_projects_own() {
    let project = Project::cargo().lean();
    project.write(".cargo/config.toml", "[target.'cfg(unix)']\nrunner = \"env THEIRS=1\"\n");
    project.write("src/lib.rs", "").commit("start").write(
        "src/lib.rs",
        "static SEEN: std::sync::OnceLock<()> = std::sync::OnceLock::new();\n\
         #[test]\nfn looks() { assert!(SEEN.get().is_none()) }\n\
         #[test]\nfn spoils() { std::env::var(\"THEIRS\").unwrap(); SEEN.set(()).unwrap() }\n",
    );
    for seed in ["5", "7"] {
        let output = project.stdd(&["flaky", "--runs", "2", "--seed", seed]).exits(1);
        output.says("looks fails").says("1 test passed all");
    }
}

#[test]
#[ignore = "needs nextest: tests/run.sh"]
fn nextest_keeps_its_filters_and_retries_and_names_its_tests() {
    let project = Project::cargo().lean().on_path(tool("conda/bin"));
    let profile = "[profile.ci]\nretries = 1\ndefault-filter = 'not test(slow)'\njunit.path = 'junit.xml'\n";
    runs(project.write(".config/nextest.toml", profile), "cargo nextest run -P ci -E 'not test(live)'");
    project.write("src/lib.rs", RUST_WRONG).commit("start").replace("src/lib.rs", "x + 2", "x * 2");
    project.append("src/lib.rs", RUST_LIVE).append("src/lib.rs", &RUST_LIVE.replace("live", "slow"));
    project.proves("inconclusive").says("does not run");
    let retried =
        "#[test]\nfn retried() { assert_eq!(std::env::var(\"NEXTEST_ATTEMPT\").unwrap(), \"2\") }\n";
    project.append("src/lib.rs", RUST_TEST).append("src/lib.rs", retried);
    project.proves("proven").by(&["src/lib.rs::six"]).says("left: 5");
    assert!(!project.exists("../ran"));

    let tests = "#[test]\nfn makes() { std::fs::write(\"made\", \"\").unwrap() }\n\
        #[test]\nfn needs() { std::fs::read(\"made\").unwrap(); }\n";
    project.commit("fix").append("src/lib.rs", tests);
    project.stdd(&["flaky", "--json", "--runs", "2"]).finds(&["flaky"], &[]).says("needs");
}

#[test]
#[ignore = "needs Go: tests/run.sh"]
fn go_keeps_the_projects_packages_and_filters_and_runs_past_vet() {
    let project = Project::go().with("GOFLAGS", "-run=Six");
    runs(&project, "go vet ./... && go test -bench . -benchtime 1x $(go list ./... | grep -v e2e)");
    let unvetted =
        GO_WRONG.replace("func", "import \"fmt\"\nfunc").replace("2\n", "len(fmt.Sprintf(\"%d\"))\n");
    project.write("shop.go", unvetted).commit("start").write("shop.go", GO_WRONG.replace('+', "*"));
    project.write("shop_test.go", format!("{GO_HEAD}{GO_TEST}{GO_LIVE}func BenchmarkA(b *testing.B) {{}}\n"));
    project.write("e2e/a_test.go", format!("{GO_HEAD}{}", GO_LIVE.replace("Live", "Six")));
    project.proves("proven").by(&["TestSix"]);
    gate(&project).exits(0);
    assert!(!project.exists("../ran"));
}

#[test]
#[ignore = "needs Go: tests/run.sh"]
fn a_go_test_that_ends_the_process_hides_no_subtest_and_no_parallel_test() {
    let project = Project::go().lean();
    let tests = "func TestTable(t *testing.T) {\n\tt.Run(\"a (b)\", func(t *testing.T) { panic(1) })\n\
        \tt.Run(\"six\", func(t *testing.T) { if Double(3) != 6 { t.Error(\"wrong\") } })\n}\n\
        func TestExits(t *testing.T) { t.Parallel(); os.Exit(1) }\n";
    let parallel = GO_TEST.replacen("{ if", "{ t.Parallel(); if", 1);
    project.write("shop_test.go", format!("{GO_HEAD}{tests}{parallel}{GO_LIVE}"));
    runs(&project, "go test -skip Live ./...").write("shop.go", GO_WRONG.replace('+', "*")).commit("start");
    gate(project.write("shop.go", GO_WRONG)).exits(1).says("TestTable::six fails").says("TestSix fails");
    assert!(!project.exists("../ran"));
}

#[test]
#[ignore = "needs Go: tests/run.sh"]
fn flaky_swaps_go_tests_that_are_in_different_files() {
    let project = Project::go().lean();
    project.write("shop.go", GO_WRONG).commit("start");
    project.write(
        "a_test.go",
        format!("{GO_HEAD}var seen bool\nfunc TestFirst(t *testing.T) {{ seen = true }}\n"),
    );
    project.write(
        "b_test.go",
        format!("{GO_HEAD}func TestSecond(t *testing.T) {{ if !seen {{ t.Fail() }} }}\n"),
    );
    project.stdd(&["flaky", "--seed", "1"]).exits(1).says("TestSecond fails");
}

#[test]
#[ignore = "needs Go: tests/run.sh"]
fn a_module_outside_the_go_workspace_is_tested_and_each_count_matters() {
    let project = Project::go().with("GOFLAGS", "-count=2");
    project
        .write("go.work", "go 1.22\nuse .\n")
        .write("apart/go.mod", "module apart\ngo 1.22\n")
        .commit("start");
    let test = "var runs int\nfunc TestLate(t *testing.T) { if runs++; runs == 1 { t.Fail() } }\n";
    gate(project.write("apart/a_test.go", format!("{GO_HEAD}{test}"))).exits(1).says("apart::TestLate fails");
}

#[test]
fn a_workspace_is_tested_as_far_as_its_default_members() {
    let project = Project::cargo().lean();
    project.append("Cargo.toml", "[workspace]\nmembers = [\"live\"]\ndefault-members = [\".\"]\n");
    project.write("live/Cargo.toml", "[package]\nname = \"live\"\nedition = \"2021\"\n");
    project.write("live/src/lib.rs", RUST_LIVE).write("src/lib.rs", RUST_WRONG.replace('+', "*") + RUST_TEST);
    gate(&project).exits(0).says("1 passed");
    assert!(!project.exists("../ran"));
}

#[test]
fn a_report_in_latin_1_counts_a_retried_test_as_passed_and_flaky() {
    let project = Project::new();
    let report =
        b"<?xml version='1.0' encoding='ISO-8859-1'?><testsuite><testcase name='gr\xf6\xdfe'><failure/>\
        </testcase><testcase name='gr\xf6\xdfe'/></testsuite>";
    runs(&project, "cp tests/saved out.xml").commit("start").write("tests/saved", report);
    project.write("tests/test_a.py", "def test_a():\n    assert 1\n").git(&["add", "--all"]);
    project.stdd(&["gate", "--all"]).exits(0).says("1 passed");
    project.stdd(&["flaky"]).exits(1).says("größe fails").says("kept their order");
}

#[test]
fn flaky_says_only_that_the_machine_failed() {
    let project = Project::shell();
    let output = project.append("test.sh", "kill -TERM $$\n").stdd(&["flaky"]).exits(1);
    output.says("inconclusive: ").says("the machine failed").never_says("passed all");
}
