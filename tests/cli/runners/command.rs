//! Commands that write JUnit XML, and commands that write nothing.

use crate::support::Project;

/// Stands in for Maven: it writes Surefire's format, with `old` as the result on the old code.
fn maven(old: &str) -> Project {
    let project = Project::new();
    let project = project.clone().on_path(project.outside.join("bin"));
    let report = |result: &str| {
        format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuite name=\"shop.TaxTest\" tests=\"2\">\n<properties/>\n\
             <testcase name=\"books\" classname=\"shop.TaxTest\" time=\"0.01\">{result}</testcase>\n\
             <testcase name=\"idle\" classname=\"shop.TaxTest\" time=\"0\"/>\n</testsuite>\n"
        )
    };
    project.write("../new.xml", report("")).write("../old.xml", report(old)).script(
        "../bin/mvn",
        "#!/bin/sh\nmkdir -p target/surefire-reports\nside=old; grep -q 7 src/main/java/shop/Tax.java && side=new\n\
         cp \"$OUTSIDE/$side.xml\" target/surefire-reports/TEST-shop.TaxTest.xml\n! grep -qE '<(failure|error)' \"$OUTSIDE/$side.xml\"\n",
    );
    project
        .write("pom.xml", "<project/>")
        .write("src/main/java/shop/Tax.java", "class Tax { int books() { return 19; } }");
    project.commit("start").replace("src/main/java/shop/Tax.java", "19", "7");
    project.write(
        "src/test/java/shop/TaxTest.java",
        "class TaxTest { @Test void books() {} @Test void idle() {} }",
    );
    project
}

#[test]
fn surefire_failures_and_errors_are_told_from_missing_names() {
    let assertion = "<failure message=\"expected: &lt;7&gt; NoSuchMethodError\" type=\"org.opentest4j.AssertionFailedError\"><![CDATA[at]]></failure>";
    maven(assertion)
        .proves("proven")
        .by(&["TaxTest.java::TaxTest::books"])
        .says("expected: <7>")
        .says("idle passes either way");
    maven("<error message=\"/ by zero\" type=\"java.lang.ArithmeticException\"/>").proves("proven");
    maven("<error message=\"books\" type=\"java.lang.NoSuchMethodError\"/>")
        .proves("inconclusive")
        .says("is broken");
    maven("<error message=\"books\" type=\"NoMethodError\"/>").proves("inconclusive");
    maven("<error/>").proves("inconclusive");
    maven("<skipped/>").proves("inconclusive").says("is skipped");
    maven("").proves("unguarded");
}

#[test]
fn a_report_that_is_missing_cut_short_or_contradicted_is_no_pass() {
    let failure = "<failure/>";
    let project = maven(failure);
    project.script("../bin/mvn", "#!/bin/sh\n").proves("inconclusive").says("no report");
    let project = maven(failure);
    project.write("../new.xml", "<testsuite><testcase").proves("inconclusive").says("not whole XML");
    let project = maven(failure);
    project.append("../bin/mvn", "exit 1\n").proves("inconclusive").says("though no test did");
    let project = maven(failure);
    project.append("../bin/mvn", "exit 0\n").proves("inconclusive").says("though tests failed");
}

#[test]
fn a_committed_report_is_not_this_runs() {
    let project = maven("<failure/>");
    project.write("reports/all.xml", project.read("../new.xml"));
    project
        .write(".stdd.toml", "[[suite]]\ncommand = \"true\"\nreport = \"reports/*.xml\"\n")
        .proves("inconclusive")
        .says("no report");
}

#[test]
fn make_with_a_compiler_tells_a_failure_from_a_missing_function() {
    let project = Project::new();
    project
        .write("Makefile", "test:\n\tcc -o run tests/run.c tax.c && ./run\n")
        .write("tax.c", "int rate(void) { return 19; }\n");
    project.commit("start").write("tax.c", "int rate(void) { return 7; }\nint fee(void) { return 7; }\n");
    project.write("tests/run.c", "int rate(void);\nint main(void) { return rate() != 7; }\n");
    project.proves("proven").says("counts as one test");
    project
        .write("tests/run.c", "int fee(void);\nint main(void) { return fee() != 7; }\n")
        .proves("inconclusive")
        .says("is broken");
}

#[test]
fn a_command_that_says_it_ran_no_tests_did_not_pass() {
    let project = Project::shell();
    project
        .fix_shell()
        .append("test.sh", "echo 'Ran 0 tests in 0.000s'\n")
        .proves("inconclusive")
        .says("no tests ran");
}
