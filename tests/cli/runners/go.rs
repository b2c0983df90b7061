use crate::support::Project;

const HEAD: &str = "package tax\n\nimport \"testing\"\n\n";

fn fixed() -> Project {
    let project = Project::go();
    project.write("tax/tax.go", "package tax\n\nfunc First(xs []int) int {\n\treturn xs[0] + 1\n}\n");
    project
        .write("tax/old_test.go", format!("{HEAD}func TestOld(t *testing.T) {{ First([]int{{1}}) }}\n"))
        .commit("start");
    project.write(
        "tax/tax.go",
        "package tax\n\nfunc First(xs []int) int {\n\treturn append(xs, 0)[0]\n}\n\nfunc New() {}\n",
    );
    project
}

#[test]
#[ignore = "needs Go: tests/run.sh"]
fn subtests_and_panics_fail_though_another_file_does_not_compile() {
    let project = fixed();
    project.write("tax/new_test.go", format!("{HEAD}var helper = New\nfunc TestNew(t *testing.T) {{ helper() }}\n")).append(
        "tax/old_test.go",
        "func TestValue(t *testing.T) {\n\tt.Run(\"one item\", func(t *testing.T) {\n\t\tif First([]int{1}) != 1 {\n\
         t.Error(\"undefined: x [build failed]\")\n}\n})\n}\nfunc TestEmpty(t *testing.T) { First(nil) }\n",
    );
    project.proves("proven").by(&["tax::TestValue::one_item", "tax::TestEmpty"]).says("index out of range");
}

#[test]
#[ignore = "needs Go: tests/run.sh"]
fn a_test_that_does_not_compile_hides_no_failure_in_its_own_file() {
    let tests = "import \"fmt\"\nfunc TestNew(t *testing.T) { New(); fmt.Println() }\nfunc TestEmpty(t *testing.T) { First(nil) }\n";
    fixed().write("tax/new_test.go", format!("{HEAD}{tests}")).proves("proven").by(&["TestEmpty"]);
}

#[test]
#[ignore = "needs Go: tests/run.sh"]
fn hollow_skipped_and_uncompilable_tests_prove_nothing() {
    let cases = [
        ("First([]int{2})", "unguarded", "TestNew passes either way"),
        ("t.Skip()", "inconclusive", "is skipped"),
        ("New()", "inconclusive", "undefined: New"),
    ];
    for (body, verdict, reason) in cases {
        fixed()
            .append("tax/old_test.go", &format!("func TestNew(t *testing.T) {{ {body} }}\n"))
            .proves_with(&["--no-hollow"], verdict)
            .says(reason);
    }
}

#[test]
#[ignore = "needs Go: tests/run.sh"]
fn an_example_proves_through_the_projects_entry_point() {
    let project = fixed();
    project.write("tax/example_test.go", "package tax\n\nimport \"fmt\"\n\nfunc ExampleFirst() {\n\tfmt.Println(First([]int{1}))\n\t// Output: 1\n}\n");
    project
        .write("scripts/run-tests.sh", "go vet ./... && go test ./...\n")
        .proves("proven")
        .by(&["tax::ExampleFirst"]);
}

#[test]
#[ignore = "needs Go: tests/run.sh"]
fn a_suites_method_runs_through_the_function_that_starts_it() {
    let project = fixed();
    let suite = "type Tax struct{}\nfunc TestTax(t *testing.T) {\n\tif it, ok := any(Tax{}).(interface{ TestOne(*testing.T) }); ok {\n\
        t.Run(\"TestOne\", it.TestOne)\n}\n}\n";
    project.append("tax/old_test.go", suite).commit("test: a suite");
    project.append("tax/old_test.go", "func (Tax) TestOne(t *testing.T) { First(nil) }\n");
    project.stdd(&["flaky"]).exits(0).says("passed all 3 runs");
}

#[test]
#[ignore = "needs Go: tests/run.sh"]
fn an_old_panic_hides_no_new_failure_in_a_later_test() {
    let project = fixed();
    let tests = "func TestCrash(t *testing.T) { panic(1) }\n\
        func TestValue(t *testing.T) { if First([]int{1}) != 1 { t.Error(\"wrong\") } }\n";
    project.append("tax/old_test.go", tests).commit("test: a crash");
    let gate = |old, new| {
        project.replace("tax/tax.go", old, new).git(&["add", "--all"]);
        project.stdd(&["gate", "--json"])
    };
    gate("New", "Newer").finds(&[], &[]).says("TestCrash");
    gate("[0]", "[1]").finds(&["new-failure"], &[]).says("TestValue");
}
