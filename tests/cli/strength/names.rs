//! A failure for want of a name proves nothing.

use crate::support::{Project, Shop};

/// Commits `code` and `test` to a fresh shop, and then replaces a word in both.
fn replaced<'s>(shop: &'s Shop, [code, test]: [&str; 2], [old, new]: [&str; 2]) -> &'s Project {
    let project = &shop.reset().project;
    let path = |name: &str| project.variables[name].to_str().unwrap();
    project.append(path("CODE"), &format!("\n{code}\n")).append(path("TESTS"), &format!("\n{test}\n"));
    project.commit("before").sh(&format!("perl -pi -e 's,\\Q{old}\\E,{new},g' \"$CODE\" \"$TESTS\""));
    project
}

#[track_caller]
fn renamed(shop: &Shop, texts: [&str; 2], names: [&str; 2]) {
    replaced(shop, texts, names).proves("inconclusive").says(names[1]);
}

const EACH: &str = "exports.each = (all, rule) => all.map((one) => rule(one));\n";
const TWICE: &str = "it('doubles', () => { assert.deepEqual(shop.each([3], shop.twice), [6]); });\n";

#[test]
#[ignore = "needs Node.js"]
fn a_script_that_is_only_renamed_is_not_proven() {
    let shop = Shop::script();
    renamed(&shop, [&format!("{EACH}exports.twice = (n) => n * 2;"), TWICE], ["twice", "doubled"]);
    let test = "it('counts', () => { assert.equal(shop.bill({ count: 2 }), 4); });";
    renamed(&shop, ["exports.bill = ({ count }) => count * 2;", test], ["count", "many"]);
    let test = "it('calls', () => { assert.equal(shop.api['halve']?.(4), 2); });";
    renamed(&shop, ["exports.api = { halve: (n) => n / 2 };", test], ["halve", "divide"]);
    shop.reset().project.append("shop.js", "const MOST = 5;\n").commit("private");
    shop.project.append("shop.js", "exports.MOST = MOST;\n");
    shop.project
        .append("shop.test.js", "it('limits', () => { assert.ok(shop.MOST > 2); });\n")
        .proves("inconclusive");
    let test = "it('bills', () => { assert.equal(shop.bill(2).total, 4); });";
    renamed(&shop, ["exports.bill = (n) => ({ total: n * 2 });", test], ["total", "sum"]);
    shop.play("edit $CODE 'n * 2' 'n * 3'; edit $TESTS 'sum, 4' 'sum, 6'");
    shop.project.proves_with(&["--no-hollow"], "proven");
}

#[test]
#[ignore = "needs Node.js"]
fn a_new_export_that_is_passed_as_a_value_needs_a_hollow_tree_or_a_stub() {
    let shop = Shop::script();
    let project = &shop.project;
    project.append("shop.js", EACH).commit("refactor: each").git(&["tag", "-f", "base"]);
    project.append("shop.test.js", TWICE).commit("red: doubles");
    shop.check(&[]).says("weak-red").says("`twice`");
    project.append("shop.js", "exports.twice = (n) => 0;\n").commit("red: a stub");
    shop.check(&[]).never_says("false-red");
    project.replace("shop.js", "=> 0", "=> n * 2").commit("green: doubles");
    assert_eq!(project.proves_with(&["base..HEAD"], "proven").json()["method"], "hollow");
    project.proves_with(&["base..HEAD", "--no-hollow"], "inconclusive");
}

#[test]
#[ignore = "needs Python"]
fn python_that_is_only_renamed_is_not_proven() {
    let shop = Shop::quick();
    let test = "def test_has():\n    assert hasattr(shop, 'total')";
    renamed(&shop, ["def total():\n    return 1", test], ["total", "cost"]);
    let test = "def test_field():\n    assert getattr(shop.Line(1, 2), 'units', 0) == 2";
    renamed(
        &shop,
        ["import collections\nLine = collections.namedtuple('Line', 'price units')", test],
        ["units", "pieces"],
    );
    let test = "def test_keyword():\n    assert shop.bill(count=2) == 2";
    renamed(&shop, ["def bill(**kwargs):\n    return kwargs.get('count')", test], ["count", "many"]);
}

#[test]
#[ignore = "needs Node.js and Python"]
fn a_changed_string_that_callers_see_is_behaviour() {
    let test = "def test_rate():\n    assert shop.RATES.get('uk') == 20";
    replaced(&Shop::quick(), ["RATES = {'uk': 20}", test], ["uk", "gb"]).proves("proven");
    let test = "it('rates', () => { assert.equal(shop.rate('uk'), 20); });";
    replaced(&Shop::script(), ["exports.rate = (land) => ({ uk: 20 })[land];", test], ["uk", "gb"])
        .proves("proven");
}

#[test]
#[ignore = "needs Python"]
fn a_doctest_that_lacks_an_operator_is_broken_on_the_console_too() {
    let project = Project::python();
    let cart = |example: &str, method: &str, result: u8| {
        format!(
            "class Cart:\n    '''\n    >>> {example}\n    {result}\n    '''\n    def {method}(self, at): return {result}\n"
        )
    };
    project.write(".stdd.toml", "[[suite]]\ncommand = \"python3 -m doctest cart.py\"\n");
    project.write("cart.py", cart("Cart().get(0)", "get", 1)).commit("before");
    project.write("cart.py", cart("Cart()[0]", "__getitem__", 1)).proves("inconclusive");
    project.write("cart.py", cart("Cart().get(0)", "get", 2)).proves("proven");
}

#[test]
fn a_command_with_no_report_does_not_prove_a_rename() {
    let project = Project::shell();
    project.write("test.sh", "[ \"$(sh double.sh 2 2>/dev/null)\" = 4 ]\n").commit("quiet");
    project.sh("mv double.sh twice.sh; perl -pi -e s/double/twice/ test.sh");
    project.proves("inconclusive").says("once that has the new name `twice`");
    project.replace("twice.sh", "+", "*").replace("test.sh", "2 2>/dev/null)\" = 4", "3 2>/dev/null)\" = 6");
    // An exit status cannot tell the new behaviour from the new name.
    project.proves("inconclusive").says("may only lack the new name `twice`");
}

#[test]
fn to_give_a_thing_the_name_that_the_code_asks_for_is_a_fix() {
    let project = Project::shell();
    project
        .write("rates.sh", "boks() {\n  echo 7\n}\n")
        .write("rate.sh", ". ./rates.sh\nbooks 2>/dev/null\n");
    project.commit("before").replace("rates.sh", "boks", "books");
    project.append("test.sh", "books=$(sh rate.sh)\n[ \"$books\" = 7 ]\n").proves("proven");
}

#[test]
fn a_test_that_passes_against_expectation_proves_nothing_on_the_console() {
    let project = Project::shell();
    project.replace("double.sh", "+", "*");
    for words in ["FAILED (unexpected successes=1)", "[XPASS(strict)]"] {
        project.write("test.sh", format!("[ $(sh double.sh 3) = 6 ] || {{ echo '{words}'; exit 1; }}\n"));
        project.proves("inconclusive").says(words);
    }
    project.replace("test.sh", "[XPASS(strict)]", "wrong").proves("proven");
}
