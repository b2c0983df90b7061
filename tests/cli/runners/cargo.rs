use crate::support::Project;

const WRONG: &str = "pub fn double(x: u32) -> u32 {\n    x + 2\n}\n";

fn fixed() -> Project {
    let project = Project::cargo();
    project.write("src/lib.rs", WRONG).commit("start").replace("src/lib.rs", "x + 2", "x * 2");
    project
}

#[test]
fn inline_tests_bare_tests_and_doctests_survive_the_revert() {
    let project = fixed();
    project.replace("src/lib.rs", "pub fn", "/// ```\n/// assert_eq!(shop::double(4), 8);\n/// ```\npub fn").append(
        "src/lib.rs",
        "#[test]\nfn bare() { assert_eq!(double(3), 6, \"cannot find error[E0425]\") }\n\
         #[cfg(test)]\nmod checks {\n#[test]\nfn idle() { super::double(2); }\n\
         #[test]\n#[should_panic]\nfn overflows() { super::double(u32::MAX - 2); }\n}\n#[cfg(test)]\nmod apart;\n",
    );
    project.write("src/apart.rs", "#[test]\nfn five() { assert_eq!(crate::double(5), 10) }\n");
    let proof =
        project.proves("proven").by(&["::bare", "checks::overflows", "apart::five", "double::(doctest)"]);
    proof.says("checks::idle passes either way").says("left: 5");
}

#[test]
fn a_missing_name_is_broken_in_a_test_and_in_a_doctest() {
    let project = fixed();
    project
        .append("src/lib.rs", "pub fn triple() {}\n")
        .write("tests/new.rs", "#[test]\nfn t() { shop::triple() }\n");
    project.replace("src/lib.rs", "pub fn", "/// ```\n/// shop::triple();\n/// ```\npub fn");
    project.proves_with(&["--no-hollow"], "inconclusive").says("is broken: error[E0425]");
}

#[test]
fn what_does_not_compile_hides_no_failure_elsewhere() {
    let project = Project::cargo();
    project
        .write("src/lib.rs", format!("pub mod other;\n{WRONG}"))
        .write("src/other.rs", "pub fn old() {}\n")
        .commit("start");
    project.append("src/other.rs", "pub fn new() {}\n#[test]\nfn uses_new() { new() }\n");
    project
        .replace("src/lib.rs", "x + 2", "x * 2")
        .append("src/lib.rs", "#[test]\nfn unit() { assert_eq!(double(3), 6) }\n");
    project.write("tests/a.rs", "#[test]\nfn a() { shop::other::new() }\n");
    project.write("tests/b.rs", "#[test]\nfn b() { assert_eq!(shop::double(3), 6) }\n");
    project.proves("proven").by(&["src/lib.rs::unit", "tests/b.rs::b"]);
}

#[test]
fn an_old_test_in_another_member_proves_under_a_shared_target_folder() {
    let project = Project::cargo();
    let project = project.clone().with("CARGO_TARGET_DIR", project.outside.join("one-target"));
    project.append("Cargo.toml", "[workspace]\nmembers = [\"my-app\"]\n").write("src/lib.rs", WRONG);
    project.write(
        "my-app/Cargo.toml",
        "[package]\nname = \"my-app\"\nedition = \"2021\"\n[dependencies]\nshop.path = \"..\"\n",
    );
    project
        .write("my-app/src/main.rs", "fn main() {}\n#[test]\nfn six() { assert_eq!(shop::double(3), 6) }\n")
        .commit("start");
    project.replace("src/lib.rs", "x + 2", "x * 2").proves("proven").by(&["my-app/src/main.rs::six"]);
    assert!(!project.exists("../one-target"));
}

#[test]
fn only_touched_tests_run_when_they_settle_it() {
    let project = Project::cargo();
    project.write("src/lib.rs", format!("{WRONG}#[test]\nfn slow() {{ std::fs::write(concat!(env!(\"OUTSIDE\"), \"/ran\"), \"\").unwrap() }}\n"));
    project.commit("start").replace("src/lib.rs", "x + 2", "x * 2");
    project.append("src/lib.rs", "#[test]\nfn six() { assert_eq!(double(3), 6) }\n").proves("proven");
    assert!(!project.exists("../ran"));
}

#[test]
fn ignored_exiting_and_pretending_tests_are_no_pass() {
    let cases = [
        ("#[ignore]\nfn t() { assert_eq!(double(3), 6) }", "is skipped"),
        ("fn t() { std::process::exit(0) }", "t fails: it ended the process"),
        (
            "fn t() { println!(\"test t ... ok\\n\\ntest result: ok. 9 passed; 0 failed; 0 ignored; 0 measured\"); panic!() }",
            "t fails",
        ),
    ];
    for (test, reason) in cases {
        fixed().append("src/lib.rs", &format!("#[test]\n{test}\n")).proves("inconclusive").says(reason);
    }
}

#[test]
fn a_stack_overflow_in_the_old_code_is_a_failure() {
    let project = Project::cargo();
    project.write(
        "src/lib.rs",
        "pub fn down(x: u64) -> u64 { if x == 1 { 0 } else { 1 + down(x.wrapping_sub(1)) } }\n",
    );
    project.commit("start").replace("src/lib.rs", "x == 1", "x <= 1");
    project
        .append("src/lib.rs", "#[test]\nfn zero() { assert_eq!(down(0), 0) }\n")
        .proves("proven")
        .by(&["zero"]);
}

#[test]
fn the_projects_entry_point_and_flags_are_used() {
    let project = fixed();
    project.append("Cargo.toml", "[features]\nextra = []\n");
    project.append(
        "src/lib.rs",
        "#[cfg(feature = \"extra\")]\n#[test]\nfn six() { assert_eq!(double(3), 6) }\n",
    );
    project.proves("inconclusive").says("does not run src/lib.rs::six");
    project
        .script("scripts/run-tests.sh", "#!/bin/sh\nexec cargo test --features extra\n")
        .proves("proven")
        .by(&["::six"]);
    project
        .write(".stdd.toml", "[[suite]]\ncommand = \"cargo test -q --features extra\"\n")
        .proves("proven")
        .by(&["::six"]);
}

#[test]
fn a_new_function_or_a_new_crate_hides_no_failure_beside_it() {
    let project = fixed();
    project.append("Cargo.toml", "[workspace]\nmembers = [\"extra\"]\n");
    project
        .write("extra/Cargo.toml", "[package]\nname = \"extra\"\nedition = \"2021\"\n")
        .write("extra/src/lib.rs", "pub fn a() {}\n");
    project.append(
        "src/lib.rs",
        "pub fn new() {}\n#[cfg(test)]\nmod tests {\nuse super::*;\n#[test]\nfn uses_new() { new() }\n",
    );
    project
        .append("src/lib.rs", "#[test]\nfn six() { assert_eq!(double(3), 6) }\n}\n")
        .proves("proven")
        .by(&["tests::six"]);
}

#[test]
fn a_bare_metal_package_is_left_out_as_plain_cargo_test_leaves_it_out() {
    let project = Project::cargo();
    project.write("src/lib.rs", "#[test]\nfn holds() { assert_eq!(\"a\".len(), 1); }\n");
    project.write("board/Cargo.toml", "[package]\nname = \"board\"\nversion = \"0.1.0\"\nedition = \"2021\"\n").write(
        "board/src/main.rs",
        "#![no_std]\n#![no_main]\n#[panic_handler]\nfn halt(_: &core::panic::PanicInfo) -> ! { loop {} }\n",
    );
    for workspace in ["", "[workspace]\nmembers = [\"board\"]\n"] {
        project.append("Cargo.toml", workspace).git(&["add", "--all"]);
        project.stdd(&["gate", "--all"]).exits(0).says("1 passed");
    }
}

#[test]
fn a_library_beside_a_bare_metal_program_is_still_tested() {
    for workspace in ["", "[workspace]\nmembers = [\"board\"]\n"] {
        let project = Project::cargo();
        project.append("Cargo.toml", workspace).write("src/lib.rs", "").write("board/src/lib.rs", "");
        project.write(
            "board/Cargo.toml",
            "[package]\nname = \"board\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
        );
        project.write("board/src/main.rs", "#![no_std]\n#![no_main]\n").commit("start");
        project.write("board/src/lib.rs", "#[test]\nfn blinks() { assert_eq!(\"a\".len(), 2); }\n");
        project.git(&["add", "--all"]);
        project.stdd(&["gate"]).exits(1).says("blinks");
    }
}

#[test]
fn members_whose_test_files_share_a_name_keep_their_own_results() {
    let project = Project::cargo();
    project.write("Cargo.toml", "[workspace]\nresolver = \"2\"\nmembers = [\"the zoo\", \"app\"]\n");
    for (folder, name) in [("the zoo", "zoo"), ("app", "app")] {
        project
            .write(
                format!("{folder}/Cargo.toml"),
                format!("[package]\nname = \"{name}\"\nedition = \"2021\"\n"),
            )
            .write(format!("{folder}/src/lib.rs"), WRONG)
            .write(format!("{folder}/tests/it.rs"), "#[test]\nfn idle() {}\n");
    }
    project.commit("start").replace("the zoo/src/lib.rs", "x + 2", "x * 2");
    project.append("the zoo/tests/it.rs", "#[test]\nfn six() { assert_eq!(zoo::double(3), 6) }\n");
    project.proves("proven").by(&["the zoo/tests/it.rs::six"]);
    project.git(&["add", "--all"]);
    project.stdd(&["gate"]).exits(0).never_says("six");
}
