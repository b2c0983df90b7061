//! Spec first, `spec new` and `trace`.

use super::Agent;
use crate::support::{Project, Shop};

fn agent(settings: &str) -> Agent {
    let project = Project::new();
    project.write(".stdd.toml", format!("workflow = \"spec\"\n{settings}")).write("src/old.ts", "");
    Agent::in_place(project)
}

#[test]
fn a_new_source_file_needs_a_spec_and_a_test() {
    let agent = agent("");
    let write = |path| agent.asks_to_write(path, "x = 1");
    write("src/tax_rate.ts").refuses("git stdd spec new tax-rate").refuses("src/tax_rate.test.ts");
    agent.gets(
        2,
        "touch src/a.py\n cd src && echo x > a.go\n cp src/old.ts src/copy.ts\n echo x > a.py; mv a.py src",
    );
    agent.gets(0, "mv src/old.ts src/renamed.ts\n mkdir src/new\n : > src/__init__.py");
    let exempt = "src/old.ts lib/a.ts src/a.test.ts src/a.spec.js src/a_test.go src/a_spec.py src/test_a.py src/README.md src/a.json";
    exempt.split(' ').for_each(|path| write(path).is_silent());

    agent.project.write("src/tax_rate.test.ts", "");
    write("src/tax_rate.ts").refuses("no spec (docs/specs/tax-rate.md)");
    agent.project.sh("rm src/tax_rate.test.ts");
    agent
        .project
        .write("docs/specs/Tax-Rate.md", "")
        .write("tests/test_tax.py", "")
        .write("tests/tax_rate.json", "");
    write("src/tax_rate.ts").refuses("no test of `tax-rate`");
    for (test, source) in [
        ("src/tax_rate.test.ts", "src/tax_rate.ts"),
        ("tests/unit/test_tax_rate.py", "src/shop/tax_rate.py"),
        ("tests/tax-rate.ts", "src/tax-rate/index.ts"),
        ("src/tax/rate.test.ts", "src/tax/rate.ts"),
        ("src/test/java/TaxRateTest.java", "src/main/java/TaxRate.java"),
    ] {
        write(source).refuses("no test");
        agent.project.write(test, "");
        write(source).is_silent();
        agent.project.sh(&format!("rm {test}"));
    }
    agent.asks_to_write("src/tax_rate.rs", "fn rate() {}").refuses("#[test]");
    agent.asks_to_write("src/tax_rate.rs", "#[test]\nfn is_seven() {}").is_silent();
    agent.asks_to_patch("*** Add File: src/fee.ts\n+x\n*** Add File: docs/specs/fee.md\n+x\n*** Add File: src/fee.test.ts\n+x").is_silent();
}

#[test]
fn the_marker_frees_one_feature_and_the_roots_can_be_set() {
    let agent = agent("[spec]\nsources = [\"./app/\", \"lib\"]\n");
    agent.asks_to_write("src/a.ts", "").is_silent();
    for marker in ["tax-rate", "\u{feff}Tax_Rate\r\n", "feature: docs/specs/tax-rate.md\n"] {
        agent.project.write(".tdd-in-progress", marker);
        agent.asks_to_write("app/tax_rate.ts", "").is_silent();
        agent.asks_to_write("lib/tax.ts", "").refuses("no-spec");
    }
    agent.project.write(".stdd.toml", "");
    agent.asks_to_write("src/a.ts", "").is_silent();
}

#[test]
fn spec_new_numbers_its_criteria_and_overwrites_nothing() {
    let project = Project::new();
    project.write("below/keep", "");
    project
        .at("below")
        .stdd(&["spec", "new", "Tax Rate", "--criterion", "books: 7%", "--criterion", "food\nis free"])
        .exits(0);
    let text = project.read("docs/specs/tax-rate.md");
    assert!(
        text.starts_with("# Tax rate\n")
            && text.contains("- [ ] AC-1: books: 7%\n- [ ] AC-2: food is free\n"),
        "{text}"
    );
    for (name, reason) in [("tax_rate", "exists already"), ("../out", "not a path"), ("..", "needs a letter")]
    {
        project.stdd(&["spec", "new", name]).exits(2).says(reason);
    }
    assert_eq!(project.read("docs/specs/tax-rate.md"), text);
}

const SPEC: &str = "# Rate\n\nSee AC-9 elsewhere.\n\n- [x] **AC-1**: by name\n* ac-02 – by comment\n\n### FR-003 by docstring\n\n\
    | id | text |\n|-|-|\n| `INV-1` | by case |\n\n- ~~AC-7: dropped~~\n\n```\nAC-8: an example\n```\n";
const NAMING: &str = r#"
def test_ac1_rate():
    assert rate()

# Covers AC-2.
def test_second():
    assert rate()

def test_third():
    """FR-3"""
    assert rate()

@pytest.mark.parametrize("x", [1], ids=["INV-1"])
def test_fourth(x):
    assert rate()
"#;

#[test]
#[ignore = "needs pytest"]
fn trace_maps_criteria_to_the_tests_that_name_them_and_ran() {
    let project = Shop::python().project;
    project.stdd(&["trace"]).exits(2).says("spec new");
    project.write("docs/specs/rate.md", "Only prose.").stdd(&["trace"]).exits(2).says("no criteria");
    project.append("tests/test_shop.py", NAMING);
    for spec in [SPEC.to_owned(), format!("\u{feff}{}", SPEC.replace('\n', "\r\n"))] {
        let json =
            project.write("docs/specs/rate.md", spec).stdd(&["trace", "--json"]).finds(&[], &[]).json();
        let row = |it: &serde_json::Value| {
            format!("{} {} {}", it["id"], it["tests"].as_array().unwrap().len(), it["tests"][0]["test"])
        };
        let rows: Vec<String> = json["criteria"].as_array().unwrap().iter().map(row).collect();
        let expected = [
            "AC-1 1 test_ac1_rate",
            "ac-02 1 test_second",
            "FR-003 1 test_third",
            "INV-1 1 test_fourth[INV-1]",
        ];
        assert_eq!(rows.join("\n").replace('"', "").replace("tests/test_shop.py::", ""), expected.join("\n"));
    }
    project.append("docs/specs/rate.md", "\n- AC-4: skipped\n- AC-5: a near miss\n- AC-6: failing\n");
    project.append(
        "tests/test_shop.py",
        "@pytest.mark.skip\ndef test_ac_4(): pass\ndef test_ac_50_mac_5(): pass\ndef test_ac_6(): assert 0\n",
    );
    project
        .stdd(&["trace", "rate"])
        .exits(1)
        .says("names AC-4, but is skipped")
        .says("no test that ran names AC-5")
        .says("AC-6 is not met yet");
    project.stdd(&["trace", "rat"]).exits(2).says("did you mean `rate`");
}

#[test]
#[ignore = "needs pytest"]
fn an_id_that_two_specs_use_is_traced_by_feature() {
    let project = Shop::python().project;
    project.write("docs/specs/fee.md", "- AC-1: five\n").write("docs/specs/rate.md", "- AC-1: seven\n");
    project.write("tests/test_fee.py", "def test_ac_1():\n    assert 5\n");
    project.stdd(&["trace", "docs/specs/fee.md"]).exits(0);
    project.stdd(&["trace"]).exits(1).says("no test of `rate` names AC-1");
}

#[test]
fn a_test_that_names_two_features_traces_the_closer() {
    let project = Shop::quick().project;
    for feature in ["tax", "tax-rate", "fee"] {
        project.write(format!("docs/specs/{feature}.md"), "- AC-1: right\n");
    }
    project.write("tests/test_tax_rate.py", "def test_ac_1_has_no_fee():\n    assert 7\n");
    project.stdd(&["trace", "tax-rate"]).exits(0);
    project.stdd(&["trace", "tax"]).exits(1).says("put `tax AC-1` in a comment");
    project.stdd(&["trace", "fee"]).exits(1);
    project.append("tests/test_tax_rate.py", "\ndef test_other():  # tax AC-1\n    assert 7\n");
    project.stdd(&["trace", "tax"]).exits(0).says("test_other").never_says("no_fee");
}

#[test]
fn specs_and_tests_may_use_ranges_and_no_spec_is_passed_over() {
    let project = Shop::quick().project;
    project.write("docs/specs/rate.md", "# Rate\r\r- [x] AC-1: a\r- AC-2..AC-4: b\r- AC-5 - 7 is due\r");
    project.append("tests/test_shop.py", "\ndef test_all():  # AC-1 through AC-3, AC-5\n    assert rate()\n");
    let untraced = project.stdd(&["trace", "--json"]).exits(1).json()["findings"].clone();
    assert_eq!((&untraced[0]["message"], untraced.get(1)), (&"no test that ran names AC-4".into(), None));
    project
        .write("docs/specs/fee.md", b"\xff\xfeA\0C\0")
        .stdd(&["trace"])
        .exits(2)
        .says("fee.md is not UTF-8");
    project.sh("rm docs/specs/fee.md");
    project
        .link("docs/specs/fee.md", "gone.md")
        .stdd(&["trace"])
        .exits(2)
        .says("cannot read docs/specs/fee.md");
}
