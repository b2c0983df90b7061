//! `revert-proof` and `proof-coverage`. The corpus of `eval` has more.

use serde_json::{Value, json};

use crate::support::{Output, Project};

fn prove(project: &Project, file: &str, command: &str, more: &[&str]) -> Output {
    project.damascus(
        &[&["revert-proof", "--base-ref", "HEAD~1", "--prod-file", file, "--test-cmd", command], more]
            .concat(),
    )
}

fn fixed() -> Project {
    let project = Project::shell();
    project.fix_shell().write("Makefile", "test:\n\tsh test.sh\n").commit("fix: double");
    project
}

#[test]
fn any_command_and_any_spelling_of_a_path_will_do() {
    let project = fixed();
    let before = project.write("double.sh", "the user's edit").fingerprint();
    for file in ["./double.sh", project.root.join("double.sh").to_str().unwrap()] {
        prove(&project, file, "make test", &["--id", "a/b"]).exits(0).says("[PASS:RED] a/b: ");
    }
    let noisy = "printf '\\377 seen\\n'; sh test.sh";
    prove(&project, "double.sh", noisy, &["--expect-regex", "(?<= )seen$"]).exits(0);
    prove(&project, "double.sh", "true", &[]).exits(1).says("[FAIL:GREEN] cli-case: ");
    for (file, command, more, reason) in [
        ("double.sh", noisy, &["--expect-regex", "other"][..], "not with the expected text"),
        ("double.sh", "sh test.sh", &["--expect-regex", "("], "not valid"),
        ("double.sh", "sh test.sh || sleep 600", &["--timeout", "1"], "timed out"),
        ("double.sh", "sh test.sh || { echo failed to open; exit 4; }", &[], "names no failure"),
        ("double.sh", "sh test.sh || kill -9 $$", &[], "a signal from outside"),
        ("double.sh", "sh test.sh", &["--fix-ref", "nope"], "unknown commit"),
        ("double.sh", "no-such-runner", &[], "not installed"),
        ("doubel.sh", "sh test.sh", &[], "in neither commit"),
        ("../home/.gitconfig", "sh test.sh", &[], "outside the repository"),
        ("test.sh", "sh test.sh", &[], "is test code"),
    ] {
        prove(&project, file, command, more).exits(1).says("[FAIL:INCONCLUSIVE]").says(reason);
    }
    assert_eq!(project.fingerprint(), before);
    project.damascus(&["revert-proof", "--base-ref", "HEAD~1"]).exits(2);
}

#[test]
fn a_report_goes_through_a_link_and_leaves_it_standing() {
    let project = fixed();
    project.write("../kept.json", "").link("report.json", "../kept.json");
    prove(&project, "double.sh", "sh test.sh", &["--report-out", "report.json"]).exits(0);
    assert!(project.read("../kept.json").contains("\"all_passed\": true"));
}

#[test]
fn inline_tests_stay_and_a_compile_error_proves_nothing() {
    let project = Project::cargo();
    project.write("src/lib.rs", "pub fn tip() -> u8 { 1 }\n").commit("start");
    project
        .write("src/lib.rs", "pub fn tip() -> u8 { 2 }\n#[test]\nfn rounds() { assert_eq!(tip(), 2); }\n")
        .commit("fix");
    prove(&project, "src/lib.rs", "cargo test --lib", &["--expect-regex", "left: 1"]).exits(0);
    project
        .append("src/lib.rs", "pub fn fee() -> u8 { 5 }\n#[test]\nfn charges() { assert_eq!(fee(), 5); }\n")
        .commit("new");
    prove(&project, "src/lib.rs", "cargo test --lib", &[]).exits(1).says("INCONCLUSIVE");
}

#[test]
fn a_report_carries_its_exemptions_and_theirs_are_read() {
    let project = Project::shell();
    project
        .fix_shell()
        .write("gen/a.sh", "1")
        .write("legacy.sh", "1")
        .write("lib/a_test.go", "package a")
        .commit("fix");
    let case = |id, command| json!({"id": id, "base_ref": "HEAD~1", "prod_files": ["double.sh"], "test_cmd": command});
    let cases = json!({"cases": [case("good", "sh test.sh"), case("bad", "echo why; false")], "exemptions": {"legacy.sh": "dead", "gen/a.sh": " "}});
    project.write("../cases.json", format!("\u{feff}{cases}\r\n"));
    project
        .damascus(&["revert-proof", "--cases", "../cases.json", "--report-out", "../new/report.json"])
        .exits(1);
    let report: Value = serde_json::from_str(&project.read("../new/report.json")).unwrap();
    assert_eq!([&report["total"], &report["red_count"], &report["inconclusive_count"]], [2, 1, 1]);
    assert_eq!(report["results"][1]["forward_output"], "why\n");
    assert_eq!(report["results"][0]["production_files"], json!(["double.sh"]));

    let cover = |more: &[&str]| {
        project.damascus(
            &[&["proof-coverage", "--base-ref", "HEAD~1", "--report", "../new/report.json"], more].concat(),
        )
    };
    let all =
        cover(&[]).exits(1).says("[COVERED:RED] double.sh").says("[EXEMPT]      legacy.sh (reason: dead)");
    all.says("[UNCOVERED]   gen/a.sh").says("FAIL: ").never_says("a_test.go");
    cover(&["--exempt-glob", "g*.sh"]).exits(0).says("OK: 100%");
    project.write(
        "../new/report.json",
        json!({"cases": [{"passed": true, "production_files": ["double.sh", "legacy.sh", "gen/a.sh"]}]})
            .to_string(),
    );
    cover(&[]).exits(0).says("[WARN]");
    project.write("../new/report.json", "{");
    cover(&[]).exits(1).says("not valid JSON");
    for (text, reason) in [("[]", "no cases"), ("{", "not valid JSON"), ("[{}]", "base_ref")] {
        project
            .write("../cases.json", text)
            .damascus(&["revert-proof", "--cases", "../cases.json"])
            .exits(2)
            .says(reason);
    }
}

#[test]
fn an_undated_report_covers_nothing_that_was_edited_after_it() {
    let report = json!({"results": [{"state": "RED", "production_files": ["double.sh"]}]}).to_string();
    for file in ["specs/001-a/report.json", "../report.json"] {
        let project = Project::shell();
        let base = project.git(&["rev-parse", "HEAD"]);
        let cover = || project.damascus(&["proof-coverage", "--base-ref", base.trim(), "--report", file]);
        project.fix_shell().commit("fix").write(file, &report).write("README.md", "Doubles.").commit("docs");
        cover().exits(0).says("[WARN]");
        project.append("double.sh", "triple() { echo 3; }\n").commit("more");
        cover().exits(1).says("[UNCOVERED]   double.sh (it was edited after the report");
    }
}
