//! `mutate`.

use crate::support::{Output, Project, Shop};

/// `line: from -> to` of each mutant with this result.
fn mutants(output: &Output, result: &str) -> Vec<String> {
    let json = output.json();
    let all = json["mutants"].as_array().unwrap().iter().filter(|it| it["result"] == result);
    all.map(|it| {
        format!("{}: {} -> {}", it["line"], it["from"].as_str().unwrap(), it["to"].as_str().unwrap())
    })
    .collect()
}

fn mutate(project: &Project, options: &[&str]) -> Output {
    project.stdd(&[&["mutate", "--json"], options].concat())
}

/// A command that passes whatever the code is, so that every mutant is listed, and counts its runs.
fn lenient(path: &str, code: &str) -> Project {
    let project = Project::new();
    project.write(".stdd.toml", "[[suite]]\ncommand = \"echo >> $OUTSIDE/runs\"\n").commit("start");
    project.write(path, code);
    project
}

#[track_caller]
fn lists(path: &str, code: &str, expected: &[&str]) {
    assert_eq!(mutants(&mutate(&lenient(path, code), &[]).exits(1), "survived"), expected);
}

#[test]
fn python_code_is_mutated_and_its_docstrings_types_and_logging_are_not() {
    let code = "import os\ndef f(a: Literal[1], b):\n    \"\"\"1 + 1\"\"\"\n    logger.info('%d', a + 1)  # 2 < 3\n    \
        if a not in b and b:\n        b.clear()\n    b = 'x' + f'{a + 1}'\n    return a * 0x1F\n";
    let expected = [
        "5: a not in b -> True",
        "5: not in -> in",
        "5: and -> or",
        "5: b -> True",
        "6: b.clear() -> pass",
        "7: 'x' -> ''",
        "7: f'{a + 1}' -> ''",
        "7: + -> -",
        "7: 1 -> 2",
        "8: a * 0x1F -> None",
        "8: * -> /",
        "8: 0x1F -> 0x20",
    ];
    lists("a.py", code, &expected);
}

#[test]
fn rust_code_is_mutated_and_its_inline_tests_are_not() {
    let code = "fn f(a: (u8, [u8; 2])) -> bool {\n    debug!(\"{}\", 1 + 1);\n    a.0 >= 2u8\n}\n#[test]\nfn t() { f(1 + 1); }\n";
    lists("src/a.rs", code, &["3: a.0 >= 2u8 -> false", "3: >= -> <", "3: >= -> >", "3: 2u8 -> 3u8"]);
}

#[test]
fn typescript_go_and_java_are_mutated() {
    let code = "type T = 1 | 2;\nexport function f(a: Array<3>) {\n  console.log(a + 1);\n  if (!a) throw new Error('1');\n  return true;\n}\n";
    lists("a.ts", code, &["4: !a -> a", "4: throw new Error('1'); -> ;", "5: true -> false"]);
    let code =
        "package a\n\nfunc F(a *int) (int, error) {\n\tlog.Printf(\"%d\", 1)\n\t*a++\n\treturn *a, g()\n}\n";
    lists("a.go", code, &["5: ++ -> --", "6: *a, g() -> 0, nil"]);
    let code =
        "class A {\n  @Size(max = 3)\n  double f(int a) {\n    save(a);\n    return a - 1.5;\n  }\n}\n";
    lists("A.java", code, &["4: save(a); -> ;", "5: a - 1.5 -> 0d", "5: - -> +", "5: 1.5 -> 2.5"]);
}

#[test]
fn a_result_is_not_mutated_into_another_spelling_of_itself() {
    let code = "fn a() -> Ordering { Ordering::Equal }\nfn b() -> Result<Vec<u8>> { Ok(Vec::new()) }\n\
        struct Cart { name: String, items: HashMap<u8, u8> }\nimpl Cart {\n\
        fn new() -> Self { Self { items: HashMap::new(), name: \"\".to_string() } }\n\
        fn c() -> Self { Self::default() }\nfn d() -> Ordering { Ordering::Less }\n\
        fn e() -> Option<String> { Some(String::new()) }\n}\n";
    let expected = ["7: Ordering::Less -> ::core::cmp::Ordering::Equal", "8: Some(String::new()) -> None"];
    lists("src/a.rs", code, &expected);
    let code = "package a\nfunc A() map[int]int { return nil }\nfunc B() (b.Cart, error) { return b.Cart{}, nil }\n\
        func C() *Cart { return &Cart{} }\nfunc D() (Cart, error) { return Cart{}, err }\n";
    lists("a.go", code, &["4: &Cart{} -> nil", "5: Cart{}, err -> *new(Cart), nil"]);
}

#[test]
fn only_changed_lines_are_mutated_and_a_waiver_sets_one_aside() {
    let project = lenient("a.py", "A = 1\nB = 2\n");
    project.commit("feat: both").replace("a.py", "B = 2", "B = 3");
    assert_eq!(mutants(&mutate(&project, &[]), "survived"), ["2: 3 -> 4"]);
    project.stdd(&["mutate"]).exits(1).says("a.py:2\n  - B = 3\n  + B = 4\n");
    project.commit("fix: b\n\nStdd-Allow: survived a.py: it is a tuning value");
    mutate(&project, &[]).finds(&[], &["waiver"]);
    project.replace("a.py", "A = 1", "A = 5  # stdd-allow: survived: any value will do");
    mutate(&project, &[]).finds(&[], &["waiver"]);
}

#[test]
fn a_limit_spreads_over_the_lines_and_a_later_run_resumes() {
    let project = lenient("a.py", "A = 1 + 1 + 1\nB = 2 + 2\nC = 3 + 3\n");
    let some = mutate(&project, &["--max", "3"]);
    let lines: Vec<char> = mutants(&some, "survived").iter().filter_map(|it| it.chars().next()).collect();
    assert_eq!((lines, &some.json()["untried"]), (vec!['1', '2', '3'], &8.into()));
    assert_eq!(mutate(&project, &["--max", "3", "--fresh"]).stdout, some.stdout);
    let before = project.read("../runs").len();
    assert_eq!(mutants(&mutate(&project, &["--jobs", "2"]), "survived").len(), 11);
    assert_eq!(project.read("../runs").len() - before, 8);
    project.stdd(&["mutate", "--max", "3"]).says("8 left untried");
}

#[test]
fn a_budget_leaves_the_rest_untried() {
    let project = lenient("a.py", "A = 1 + 1\n");
    project.replace(".stdd.toml", "echo", "sleep 1; echo");
    assert_eq!(mutate(&project, &["--budget", "1"]).json()["untried"], 2);
}

#[test]
fn what_cannot_be_mutated_is_said_and_never_scores() {
    let project = lenient("a.lua", "A = 1\n");
    mutate(&project, &[]).finds(&["inconclusive"], &[]).says("a.lua: its language is not supported");
    project.commit("lua").write("b.py", "def (:\n");
    mutate(&project, &[]).exits(1).says("b.py: it does not parse");
    project
        .commit("broken")
        .write("vendor/c.py", "A = 1\n")
        .write("d.go", "// Code generated by x. DO NOT EDIT.\npackage d\n");
    project.stdd(&["mutate"]).exits(0).says("nothing to mutate").says("vendored").says("generated");
    project.write("e.py", "A = 1\n".repeat(400_000));
    project.stdd(&["mutate"]).exits(1).says("larger than 2 MiB");
}

#[test]
fn a_failing_baseline_gives_no_score() {
    let project = lenient("a.py", "A = 1\n");
    project.replace(".stdd.toml", "echo", "false");
    let output = mutate(&project, &[]).exits(1).says("no passing baseline");
    assert_eq!(output.json()["mutants"], serde_json::json!([]));
}

#[test]
fn in_rust_a_mutant_that_does_not_compile_is_no_kill() {
    let shop = Shop::rust();
    shop.project.append(
        "src/lib.rs",
        "pub fn greet(a: String, b: &str) -> usize {\n    let all = a + b;\n    all.len().min(3)\n}\n",
    );
    shop.project
        .append("src/tests.rs", "#[test]\nfn greets() { assert_eq!(greet(\"a\".into(), \"b\"), 2); }\n");
    let output = mutate(&shop.project, &[]).finds(&["survived"], &[]);
    assert_eq!(mutants(&output, "unviable"), ["6: + -> -"]);
    assert_eq!(mutants(&output, "killed"), ["7: all.len().min(3) -> 0", "7: min -> max"]);
    assert_eq!(mutants(&output, "survived"), ["7: all.len().min(3) -> all.len()", "7: 3 -> 4"]);
}

#[test]
#[ignore = "needs pytest"]
fn a_mutant_that_loops_or_allocates_for_ever_is_stopped() {
    let project = Shop::python().project;
    project.append("shop.py", "def drain(items, size):\n    kept = []\n    while items:\n        kept.append(bytearray(size))\n        items.pop()\n    return kept\n");
    for size in ["0", "10**8"] {
        project.write(
            "tests/test_drain.py",
            format!("import os, shop\ndef test_drain():\n    print(os.getpid(), file=open(os.environ['OUTSIDE'] + '/pids', 'a'), flush=True)\n    assert len(shop.drain([7], {size})) == 1\n"),
        );
        project.append(".stdd.toml", if size == "0" { "[[suite]]\ntimeout = 3\n" } else { "" });
        assert_eq!(mutants(&mutate(&project, &[]).exits(0), "timeout"), ["10: items.pop() -> pass"]);
    }
    // Each process that has run the test has noted its id.
    assert!(!project.read("../pids").is_empty());
    assert_eq!(
        project.sh("for pid in $(cat ../pids); do ps -o stat= -p $pid || true; done | grep -v Z || true"),
        ""
    );
}

#[test]
#[ignore = "needs pytest"]
fn a_mutant_that_cannot_load_is_unviable_and_any_test_may_kill() {
    let project = Shop::python().project;
    project.append(
        "shop.py",
        "FIRST = [max][0]\ndef inner():\n    return 3\ndef outer():\n    return inner()\n",
    );
    project
        .append("tests/test_shop.py", "def test_outer():\n    assert shop.outer() in (3, 8)\n")
        .commit("feat: outer");
    assert_eq!(mutants(&mutate(&project, &[]).exits(0), "unviable"), ["6: [max] -> []", "6: 0 -> 1"]);
    project
        .replace("shop.py", "return 3", "return 8")
        .append("tests/test_shop.py", "def test_inner():\n    shop.inner()\n");
    assert_eq!(mutate(&project, &[]).exits(0).json()["mutants"][0]["test"], "tests/test_shop.py::test_outer");
}

#[test]
#[ignore = "needs Go and Node.js"]
fn go_and_script_mutants_are_killed() {
    for shop in [Shop::go(), Shop::script()] {
        shop.play("fix");
        mutate(&shop.project, &[]).finds(&["unrun"], &[]);
        shop.play("add $TESTS \"$RED\"");
        assert_eq!(mutants(&mutate(&shop.project, &[]).exits(0), "killed").len(), 1);
    }
}

#[test]
fn the_value_of_a_match_arm_is_a_return_value_only_where_the_match_is_returned() {
    let project = Project::cargo();
    project.append("Cargo.toml", "[lib]\ndoctest = false\n").write("src/lib.rs", "").commit("start");
    project.write(
        "src/lib.rs",
        "pub fn pick(it: Option<u8>, other: u8) -> u8 {\n    let other = match it { _ => other };\n    \
         match it {\n        Some(own) => own,\n        None => other,\n    }\n}\n\
         #[test]\nfn picks() { assert_eq!(pick(Some(3), 4), 3); }\n",
    );
    let json = project.stdd(&["mutate", "--json"]).exits(1).json();
    let arms =
        json["mutants"].as_array().unwrap().iter().filter(|it| it["from"] == "own" || it["from"] == "other");
    let arms: Vec<String> = arms.map(|it| format!("{} {}", it["line"], it["result"])).collect();
    assert_eq!(arms, ["4 \"killed\"", "5 \"unrun\""]);
}

const SHIPPING: &str = "pub fn shipping(sum: i64) -> i64 {\n    if sum > 50 { 0 } else { 2 + 3 }\n}\n";
const SHIPPING_TEST: &str = "#[test]\nfn ships() { assert_eq!([shipping(10), shipping(90)], [5, 0]); }\n";

/// A crate whose build script counts the builds, with `code` uncommitted.
fn counted_crate(code: &str) -> Project {
    let project = Project::new().lean();
    project.write("Cargo.toml", "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n");
    let count = "use std::io::Write;\nfn main() {\n    let path = concat!(env!(\"OUTSIDE\"), \"/builds\");\n    \
        writeln!(std::fs::File::options().append(true).create(true).open(path).unwrap()).unwrap();\n    \
        println!(\"cargo:rerun-if-changed=src\");\n}\n";
    project.write("build.rs", count).write("src/lib.rs", "").write(".gitignore", "target\nCargo.lock\n");
    project.commit("start");
    project.write("src/lib.rs", code);
    project
}

fn lines_outside(project: &Project, name: &str) -> usize {
    std::fs::read_to_string(project.outside.join(name)).unwrap().lines().count()
}

#[test]
fn rust_mutants_share_one_build_even_under_a_budget() {
    let more = "pub fn greet(a: String, b: &str) -> usize {\n    // Two lines.\n    (a + b).len() * 2\n}\n\
        pub const fn most() -> u8 { 3 }\n#[test]\nfn greets() { assert_eq!((greet(\"a\".into(), \"b\"), most()), (4, 3)); }\n";
    let project = counted_crate(&format!("#![deny(unused_braces)]\n{SHIPPING}{SHIPPING_TEST}{more}"));
    let output = mutate(&project, &["--budget", "9999"]).exits(1);
    assert_eq!(mutants(&output, "survived"), ["3: > -> >=", "3: 50 -> 51"]);
    assert_eq!(mutants(&output, "unviable"), ["9: + -> -"]);
    // The baseline, the shared build with and without the unviable mutant, and the audit.
    assert_eq!(lines_outside(&project, "builds"), 1 + 2 + 1);
}

#[test]
fn doctests_run_only_for_mutants_in_functions_that_they_enter() {
    let fee = "/// ```\n/// use std::io::Write;\n/// let path = concat!(env!(\"OUTSIDE\"), \"/doctests\");\n\
        /// writeln!(std::fs::File::options().append(true).create(true).open(path).unwrap()).unwrap();\n\
        /// assert_eq!(shop::fee(), 7);\n/// ```\npub fn fee() -> u8 { hidden() }\nfn hidden() -> u8 { 7 }\n";
    let project = counted_crate(&format!("{SHIPPING}{SHIPPING_TEST}{fee}"));
    let output = mutate(&project, &[]).exits(1);
    assert_eq!(mutants(&output, "survived"), ["2: > -> >=", "2: 50 -> 51"]);
    let by_doctest = mutants(&output, "killed").iter().filter(|it| !it.starts_with("2:")).count();
    assert!(by_doctest > 1);
    // The baseline, the audit, and at most two runs of the unmutated code, which confirm the kills.
    assert!(lines_outside(&project, "doctests") <= 4 + by_doctest);
}

#[test]
fn a_function_that_only_the_build_runs_is_still_tested_by_doctests() {
    let project = counted_crate(
        "/// ```\n/// assert_eq!(shop::COSTS, \"5 5 0\");\n/// ```\npub const COSTS: &str = env!(\"COSTS\");\n#[test]\nfn idle() {}\n",
    );
    let script = "include!(\"src/costs.rs\");\n\
        fn main() { println!(\"cargo:rustc-env=COSTS={} {} {}\", shipping(0), shipping(50), shipping(51)); }\n";
    project.write("build.rs", script).commit("costs").write("src/costs.rs", SHIPPING);
    let output = mutate(&project, &[]).exits(0);
    assert_eq!(mutants(&output, "killed").len(), 7);
}

#[test]
fn a_function_that_the_build_runs_too_is_mutated_for_both() {
    let test = "#[test]\nfn agrees() { assert_eq!(shipping(10).to_string(), env!(\"COST\")); }\n";
    let project = counted_crate(&format!("include!(\"costs.rs\");\n{test}"));
    let script =
        "include!(\"src/costs.rs\");\nfn main() { println!(\"cargo:rustc-env=COST={}\", shipping(10)); }\n";
    project.write("build.rs", script).commit("costs").write("src/costs.rs", SHIPPING);
    let output = mutate(&project, &[]).exits(1);
    assert_eq!(["killed", "survived", "unrun"].map(|result| mutants(&output, result).len()), [0, 6, 1]);
}

#[test]
fn tests_that_notice_the_shared_build_kill_nothing_by_it() {
    let place = "#[test]\nfn stays() { assert_eq!(line!(), 7); }\n";
    let project = counted_crate(&format!("{SHIPPING}{SHIPPING_TEST}{place}"));
    assert_eq!(mutants(&mutate(&project, &[]).exits(1), "survived"), ["2: > -> >=", "2: 50 -> 51"]);
}

#[test]
fn a_rust_mutant_that_takes_the_test_program_down_is_killed() {
    let code = "pub fn at(bytes: &[u8]) -> u8 {\n    *bytes.get(0).unwrap_or_else(|| std::process::abort())\n}\n\
        #[test]\nfn reads() { assert_eq!(at(&[7]), 7); }\n";
    let output = mutate(&counted_crate(code), &[]).exits(0);
    assert!(mutants(&output, "killed").contains(&"2: 0 -> 1".to_owned()), "{output}");
}
