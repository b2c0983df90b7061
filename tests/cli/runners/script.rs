//! The five JavaScript runners, on the same cases.

use crate::support::{Project, tool};

const OLD: &str = "exports.rate = () => 19;\nexports.deep = (o) => o.a.b;\nexports.parse = (text) => JSON.parse(text);\n\
    exports.call = (o) => o.total();\nexports.find = () => undefined;\n";
const NEW: &str = "exports.rate = () => [7];\nexports.LIST = [];\nexports.thrower = () => { throw new RangeError() };\nexports.deep = exports.parse = exports.call = exports.added = () => 0;\n\
    exports.find = () => ({ a: 1 });\nexports.RATES = { a: 1 };\nexports.Cart = class {};\n";

const CASES: [(&str, &str); 18] = [
    ("fails on the kind of a result", "tax.rate().join()"),
    ("missing list", "for (const x of tax.LIST) x"),
    ("missing object", "const { a } = tax.RATES"),
    ("missing keys", "Object.keys(tax.RATES)"),
    ("missing error class", "({}) instanceof tax.Cart"),
    (
        "missing inside a validator",
        "assert.throws(() => tax.thrower(), (error) => error instanceof RangeError)",
    ),
    ("fails (assertion)", "assert.ok(tax.rate()[0] === 7, 'x is not a function')"),
    ("fails inside", "tax.deep({})"),
    ("fails in the library", "tax.parse('{')"),
    ("fails in its own call", "tax.call({})"),
    ("fails on a result", "tax.find().a"),
    ("fails by throwing", "NO_THROW(() => tax.call({}))"),
    ("missing function", "tax.added()"),
    ("missing class", "new tax.Cart()"),
    ("missing constant", "tax.RATES.a"),
    ("missing module", "require('../added.js')"),
    ("missing inside an assertion", "NO_THROW(() => tax.added())"),
    ("idle", "tax.rate()"),
];

fn tells_failed_from_broken(script: &str, imports: &str, no_throw: &str) {
    let project = Project::node(script);
    let head =
        format!("{imports}const assert = require('node:assert');\nconst tax = require('../tax.js');\n");
    let slow = "it('slow', () => { require('node:fs').writeFileSync(process.env.OUTSIDE + '/ran', '') });\n";
    project
        .write("tax.js", OLD)
        .write("test/b.test.js", format!("{head}{slow}"))
        .write("test/c.test.js", format!("{head}{slow}"));
    project.commit("start").write("tax.js", NEW).write("added.js", "exports.extra = 1;\n");
    project
        .write("test/a.test.js", format!("{head}require('../added.js');\nit('cannot load', () => {{}});\n"));
    project.append("test/b.test.js", &format!("const NO_THROW = {no_throw};\ndescribe('tax', () => {{\n"));
    for (name, body) in CASES {
        let body = body.replace(
            "NO_THROW(() => tax.added())",
            &no_throw.replace("(f) => ", "").replace("(f)", "(() => tax.added())"),
        );
        project.append("test/b.test.js", &format!("it('{name}', () => {{ {body} }});\n"));
    }
    project.append("test/b.test.js", "});\ndescribe('hook', () => { beforeEach(() => tax.added()); it('missing in a hook', () => {}) });\n");
    let failing: Vec<&str> =
        CASES.iter().map(|(name, _)| *name).filter(|name| name.starts_with("fails")).collect();
    project.proves("proven").by(&failing).says("test/b.test.js::tax::idle passes either way");
    assert!(!project.exists("../ran"), "an untouched test ran");

    project.sh("git checkout -q test; rm test/a.test.js");
    project.proves("unguarded").says("all 2 passing tests");
    project
        .append("test/b.test.js", "it.skip('later', () => assert.ok(tax.rate()[0] === 7));\n")
        .proves("inconclusive")
        .says("is skipped");
}

const EXPECT: &str = "(f) => expect(f).not.toThrow()";
const ASSERT: &str = "(f) => assert.doesNotThrow(f)";

#[test]
#[ignore = "needs jest: tests/run.sh"]
fn jest() {
    tells_failed_from_broken("eslint . && jest --bail --coverage", "", EXPECT);
}

#[test]
#[ignore = "needs vitest: tests/run.sh"]
fn vitest() {
    tells_failed_from_broken("vitest --globals --bail 1", "", EXPECT);
}

#[test]
#[ignore = "needs mocha: tests/run.sh"]
fn mocha() {
    tells_failed_from_broken("mocha -R spec --bail 'test/*.test.js'", "", ASSERT);
}

#[test]
#[ignore = "needs Node.js: tests/run.sh"]
fn node_test() {
    tells_failed_from_broken(
        "node --test --test-reporter=spec",
        "const { describe, it, beforeEach } = require('node:test');\n",
        ASSERT,
    );
}

#[test]
#[ignore = "needs bun: tests/run.sh"]
fn bun() {
    tells_failed_from_broken("bun test", "", EXPECT);
}

#[test]
#[ignore = "needs vitest: tests/run.sh"]
fn typescript_with_tables_and_a_missing_export() {
    let project = Project::node("npm run unit");
    // Here the runner is a linked package, which the sandbox must copy with all that it depends on.
    project.sh("rm ../node_modules");
    project.link("node_modules/vitest", tool("node/node_modules/vitest"));
    project.link("node_modules/.bin/vitest", "../vitest/vitest.mjs");
    project.replace(
        "package.json",
        "\"test\":",
        "\"unit\":\"NODE_OPTIONS=--no-warnings vitest run\",\"test\":",
    );
    project.write("src/tax.ts", "export const rate = (n: number) => n + 2\n").commit("start");
    project.write("src/tax.ts", "export const rate = (n: number) => n * 2\nexport function aRatherLongNameForAFunction() {}\n").write(
        "src/tax.test.ts",
        "import { expect, test } from 'vitest'\nimport { rate, aRatherLongNameForAFunction } from './tax'\n\
         test.each([2, 3])('doubles %i', (n) => expect(rate(n)).toBe(n * 2))\n\
         test('new', () => expect(() => aRatherLongNameForAFunction()).not.toThrow())\n",
    );
    project.proves("proven").by(&["src/tax.test.ts::doubles 3"]);
}

#[test]
#[ignore = "needs Node.js: tests/run.sh"]
fn a_node_test_is_only_as_failed_as_its_subtests() {
    let project = Project::node("node --test");
    project.write("tax.js", OLD).commit("start").write("tax.js", NEW);
    project.write(
        "tax.test.js",
        "require('node:test')('outer', (t) => t.test('inner', () => { require('./tax').added() }));\n",
    );
    project.proves("inconclusive").says("is broken");
    project.replace("tax.test.js", "added()", "deep({})").proves("proven").by(&["outer::inner"]);
}

fn workspace(version: &str) -> Project {
    let project = Project::node("node --test");
    project.write("package.json", r#"{"private": true, "workspaces": ["packages/*"]}"#);
    project
        .write("packages/tax/package.json", r#"{"name": "@shop/tax", "version": "1.0.0"}"#)
        .write("packages/tax/index.js", OLD);
    let app = format!(
        r#"{{"name": "app", "scripts": {{"test": "node --test"}}, "dependencies": {{"@shop/tax": "{version}"}}}}"#
    );
    project
        .write("packages/app/package.json", app)
        .write("pnpm-workspace.yaml", "packages: ['packages/*']\n");
    project.write("packages/app/a.test.mjs", "import test from 'node:test';\nimport tax from '@shop/tax';\ntest('deep', () => { tax.deep({}) });\n");
    project
}

#[test]
#[ignore = "needs npm and pnpm: tests/run.sh"]
fn workspace_links_lead_to_the_sandbox() {
    for (version, install) in
        [("*", "npm install --offline --no-audit"), ("workspace:*", "pnpm install --offline")]
    {
        let project = workspace(version);
        project.sh(install);
        project
            .commit("start")
            .write("packages/tax/index.js", NEW)
            .proves("proven")
            .by(&["a.test.mjs::deep"]);
    }
}

#[test]
#[ignore = "needs Node.js: tests/run.sh"]
fn the_checkouts_code_and_installed_copies_are_caught() {
    let project = workspace("*");
    project
        .commit("start")
        .write("packages/tax/index.js", NEW)
        .sh("mkdir -p node_modules/@shop; cp -R packages/tax node_modules/@shop");
    project.proves("inconclusive").says("installed copy");
    project.replace(
        "packages/app/a.test.mjs",
        "@shop/tax",
        &format!("{}/packages/tax/index.js", project.root.display()),
    );
    project.proves("inconclusive").says("loaded packages/tax/index.js from your checkout");
}

#[test]
#[ignore = "needs jest: tests/run.sh"]
fn the_test_scripts_build_and_the_entry_point_are_used() {
    let project = Project::node("jest");
    project
        .replace("package.json", "\"test\":", "\"pretest\":\"sh build.sh\",\"test\":")
        .write("build.sh", "mkdir -p dist; cp tax.js dist\n");
    project.write("tax.js", OLD).commit("start").write("tax.js", NEW).sh("sh build.sh");
    project
        .write("a.test.js", "test('rate', () => expect(require('./dist/tax').rate()[0]).toBe(7));\n")
        .proves("proven");
    project.write("scripts/run-tests.sh", "npm test\n").proves("proven").by(&["a.test.js::rate"]);
}

#[test]
#[ignore = "needs Node.js: tests/run.sh"]
fn a_generator_never_writes_into_the_users_packages() {
    let project = Project::node("sh generate.sh && node --test; echo done");
    project
        .write("generate.sh", "cp tax.js node_modules/client/index.js\n")
        .write("node_modules/client/index.js", "// theirs");
    project.write("tax.js", OLD).commit("start").write("tax.js", NEW);
    project.write("a.test.js", "require('node:test')('deep', () => { require('client').deep({}) });\n");
    project.proves("proven").by(&["a.test.js::deep"]);
    assert_eq!(project.read("node_modules/client/index.js"), "// theirs");
}

#[test]
#[ignore = "needs Node.js: tests/run.sh"]
fn a_linter_in_an_unknown_test_script_proves_nothing() {
    let project = Project::node("sh lint.sh && node test/all.js");
    project.write("lint.sh", "! grep var tax.js\n").write("test/all.js", "require('../tax');\n");
    project
        .write("tax.js", "var a = 1;\n")
        .commit("start")
        .write("tax.js", "const a = 1;\n")
        .proves("unguarded");
}

#[test]
#[ignore = "needs npm: tests/run.sh"]
fn a_change_reaches_tests_through_a_package_that_has_none() {
    let project = workspace("*");
    project.write(
        "packages/core/package.json",
        r#"{"name": "core", "version": "1.0.0", "scripts": {"test": "node --test"}}"#,
    );
    project
        .write("packages/core/index.js", OLD)
        .write("packages/tax/index.js", "module.exports = require('core');\n");
    project
        .replace("packages/tax/package.json", "}", r#", "dependencies": {"core": "*"}}"#)
        .sh("npm install --offline --no-audit");
    project.commit("start").write("packages/core/index.js", NEW).proves("proven");
}

#[test]
#[ignore = "needs mocha: tests/run.sh"]
fn a_test_skipped_through_an_alias_is_inconclusive() {
    let project = Project::node("mocha");
    project
        .write("tax.js", OLD)
        .write("test/a.js", "it('old', () => {});\n")
        .commit("start")
        .write("tax.js", NEW);
    project.append("test/a.js", "const maybe = process.env.ZSTD ? it : it.skip;\nmaybe('new', () => {});\n");
    project.proves("inconclusive").says("new is skipped");
}

#[test]
#[ignore = "needs jest and vitest: tests/run.sh"]
fn a_test_outside_the_folder_that_the_command_names_is_not_run() {
    for script in ["jest unit", "jest --ci unit", "jest --testPathPatterns=unit", "vitest run --globals unit"]
    {
        let project = Project::node(script);
        let test = |value| format!("it('rate', () => {{ expect(require('../tax.js').rate()).{value} }});\n");
        project.write("tax.js", "exports.rate = () => 19;\n").write("unit/a.test.js", test("toBeDefined()"));
        project.commit("start").replace("tax.js", "19", "7").write("live/b.test.js", test("toBe(7)"));
        project.proves("inconclusive").says("does not run live/b.test.js::rate");
        project.write("unit/b.test.js", test("toBe(7)")).proves("proven").by(&["unit/b.test.js::rate"]);
    }
}

#[test]
#[ignore = "needs jest: tests/run.sh"]
fn a_title_that_ends_in_a_number_sign_can_be_run_alone() {
    for (script, head) in [("jest", ""), ("node --test", "const { it } = require('node:test');\n")] {
        let project = Project::node(script);
        project.write(
            "a.test.js",
            format!(
                "{head}it('rounds, fixes #12', () => {{ throw Error('no') }});\nit('adds', () => {{}});\n"
            ),
        );
        project.write("a.js", "exports.a = 1;\n").commit("start").write("a.js", "exports.a = 2;\n");
        project.sh("git add -A");
        project.stdd(&["gate", "--json"]).says("inherited").never_says("flaky");
    }
}

#[test]
#[ignore = "needs mocha: tests/run.sh"]
fn a_scripts_variables_and_folder_reach_its_runner() {
    let project = Project::node("export RATE=7 && cd server && eslint . && mocha");
    let test = "it('rate', () => require('assert').equal(require('../tax.js'), process.env.RATE));\n";
    project.write("server/tax.js", "module.exports = 19;\n").commit("start");
    project.write("server/tax.js", "module.exports = 7;\n");
    project.write("server/test/tax.js", test);
    project.proves("proven").by(&["server/test/tax.js::rate"]);
}
