//! `quality`.

use crate::support::{Output, Project, Shop};

#[track_caller]
fn quality(project: &Project, options: &[&str], statuses: [&str; 4]) -> Output {
    let output = project.stdd(&[&["quality", "--json"], options].concat());
    let json = output.json();
    let status = |name| {
        json["steps"].as_array().unwrap().iter().find(|step| step["name"] == name).unwrap()["status"].clone()
    };
    assert_eq!(["lint", "types", "tests", "coverage"].map(status), statuses, "{output}");
    output
}

#[test]
fn lint_fails_only_when_strict_and_runs_in_the_sandbox() {
    let project = Project::shell();
    project.append(
        ".stdd.toml",
        "[quality]\nlint = \"echo tidy > double.sh; echo too long; false\"\ntypes = \"true\"\n",
    );
    let before = project.fingerprint();
    quality(&project, &[], ["failed", "passed", "passed", "not run"]).finds(&[], &["lint"]).says("too long");
    quality(&project, &["--strict"], ["failed", "passed", "passed", "not run"]).finds(&["lint"], &[]);
    assert_eq!(project.fingerprint(), before);
}

#[test]
fn a_step_that_cannot_run_is_never_a_pass() {
    let project = Project::shell();
    project.append(".stdd.toml", "[quality]\nlint = \"no-such-linter\"\n");
    quality(&project, &["--strict"], ["not run", "not run", "passed", "not run"]).finds(&["not-run"], &[]);
    project.append("test.sh", "exit 1\n");
    quality(&project, &[], ["not run", "not run", "failed", "not run"]).finds(&["tests-fail"], &["not-run"]);
    quality(Project::new().write("a.txt", ""), &[], ["not run"; 4]).finds(&["not-run"], &[]);
}

#[test]
fn coverage_is_read_from_either_format_and_gates_only_with_a_threshold() {
    let lcov = "SF:$PWD/lib/a.py\r\nDA:1,1\r\nDA:2,1\r\nDA:3,0\r\nDA:4,1\r\nend_of_record\r\nSF:test.sh\r\nDA:1,1\r\n";
    let cobertura = "<coverage><sources><source>$PWD/lib</source></sources><class filename='a.py'><lines><line number='1' hits='2'/>\
        <line number='2' hits='1'/><line number='3' hits='0'/><line number='4' hits='1'/></lines></class></coverage>";
    for (file, report) in [("lcov.info", lcov), ("coverage.xml", cobertura)] {
        let project = Project::shell();
        project
            .append("test.sh", &format!("echo \"{report}\" > {file}\n"))
            .write("lib/a.py", "A = 1\nB = 2\n")
            .commit("start");
        project.append("lib/a.py", "C = 3\nD = 4\n").write("lib/unloaded.py", "E = 5\n");
        let output = quality(&project, &[], ["not run", "not run", "passed", "passed"]).finds(&[], &[]);
        let coverage = &output.json()["coverage"];
        assert_eq!(
            [
                &coverage["overall"]["covered"],
                &coverage["overall"]["lines"],
                &coverage["changed"]["covered"],
                &coverage["changed"]["lines"]
            ],
            [3, 4, 1, 3]
        );
        assert_eq!(output.places("coverage"), ["lib/a.py:3", "lib/unloaded.py:1"]);
        project
            .append(".stdd.toml", "[quality]\nthreshold = 75\n")
            .stdd(&["quality"])
            .exits(0)
            .says("75.0% (3 of 4)");
        project.append(".stdd.toml", "changed_threshold = 50\n");
        quality(&project, &[], ["not run", "not run", "passed", "failed"]).finds(&["coverage"], &[]);
    }
}

#[test]
fn compiled_constants_have_no_lines_for_a_test_to_run() {
    let project = Project::shell();
    project.append("test.sh", "printf 'SF:double.sh\\nDA:1,1\\n' > lcov.info\n").commit("start");
    project.write("limits.go", "package shop\n\nconst Most = 3\n");
    project.write("idle.go", "package shop\n\nfunc Idle() int { return 3 }\n");
    let output = quality(&project, &[], ["not run", "not run", "passed", "passed"]);
    assert_eq!(output.places("coverage"), ["idle.go:3"]);
}

#[test]
fn a_committed_report_is_not_believed() {
    let project = Project::shell();
    project.write("lcov.info", "SF:double.sh\nDA:1,1\n").append(".stdd.toml", "[quality]\nthreshold = 50\n");
    quality(&project, &[], ["not run", "not run", "passed", "not run"]).finds(&["not-run"], &[]);
}

#[test]
fn the_planning_folder_fills_in_what_the_settings_leave_open() {
    let project = Project::new();
    let settings = r#"{"mode": "x", "hooks": {"qualityGateStrict": true}, "gates": {"testCommand": "sh {file}", "timeout": 1}}"#;
    project.write(".planning/config.json", format!("\u{feff}{settings}")).write("test_a b.sh", "true\n");
    project.write(".stdd.toml", "[quality]\nlint = \"false\"\n");
    quality(&project, &[], ["failed", "not run", "passed", "not run"]).finds(&["lint"], &[]);
    project.append(".stdd.toml", "strict = false\n").write("test_a b.sh", "sleep 60\n");
    quality(&project, &[], ["failed", "not run", "failed", "not run"])
        .finds(&[], &["lint", "tests-fail"])
        .says("after 1 s");
    project.write(".planning/config.json", "{").stdd(&["quality"]).exits(2).says(".planning/config.json");
}

#[test]
#[ignore = "needs ruff, mypy and Go"]
fn tools_are_detected() {
    let project = Shop::python().project;
    project
        .write("pyproject.toml", "[tool.ruff]\n[tool.mypy]\nfiles = \"shop.py\"\n")
        .append("shop.py", "RATE: str = 7\n");
    project.write("tests/test_shop.py", "from shop import fee\n\n\ndef test_fee():\n    assert fee() == 5\n");
    quality(&project, &[], ["passed", "failed", "passed", "not run"]).finds(&["types"], &[]);
    let shop = Shop::go();
    quality(&shop.play("fix").project, &[], ["passed"; 4])
        .says("changed lines: 0.0% (0 of 1); all lines: 50.0%");
}

#[test]
fn a_changed_line_that_no_report_lists_counts_as_its_statement_does() {
    let python = "def a():\n    return max(\n        5,\n        5,\n    )\ndef b():\n    return max(\n        # 5\n        5,\n    )\n";
    let script = "function a() {\n  return max(\n    5,\n    5,\n  );\n}\nfunction b() {\n  if (c) return max(\n    5,\n  );\n}\n";
    let go =
        "package a\nfunc A() {\n\tg(func() {\n\t}, 1,\n\t\t5)\n}\nfunc B() {\n\tg(func() {},\n\t\t5)\n}\n";
    let cobertura = "<class filename='a.js'><line number='2' hits='1'/><line number='8' hits='0'/></class>";
    for (path, code, file, report) in [
        ("a.py", python, "lcov.info", "SF:a.py\nDA:1,1\nDA:2,1\nDA:6,1\nDA:7,0"),
        ("a.js", script, "coverage.xml", cobertura),
        ("a.go", go, "cover.out", "mode: set\na.go:2.10,3.11 1 1\na.go:7.10,8.11 1 0"),
    ] {
        let project = Project::shell();
        project.append("test.sh", &format!("echo \"{report}\" > {file}\n")).write(path, code).commit("start");
        project.write(path, code.replace('5', "6"));
        let output = project.stdd(&["quality", "--json"]);
        let changed = &output.json()["coverage"]["changed"];
        assert_eq!([&changed["covered"], &changed["lines"]], [1, 2], "{output}");
        assert_eq!(output.places("coverage"), [format!("{path}:9")]);
    }
}
