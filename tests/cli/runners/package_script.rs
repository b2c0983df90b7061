//! A package's own script is what runs: all of its steps, with its variables, filters and builds.

use serde_json::{Value, json};

use crate::support::Project;

const BUG: &str = "exports.total = (price, count) => price + count;\n";
const FIX: &str = "exports.total = (price, count) => price * count;\n";
const NODE: &str = "const { it } = require('node:test');\n";
const TOTALS: &str =
    "it('totals\\nof many', () => require('assert').equal(require('../shop.js').total(3, 4), 12));\n";
const MARK: &str = "require('fs').writeFileSync(process.env.OUTSIDE + '/ran', '')";

fn package(manifest: Value) -> Project {
    let project = Project::node("");
    project.write("package.json", manifest.to_string()).write("shop.js", BUG);
    project
}

#[test]
#[ignore = "needs mocha: tests/run.sh"]
fn every_step_counts_behind_an_old_failure() {
    let project = package(json!({"version": "1.2.0", "scripts": {
        "test": "run-s lint test:* && tsc",
        "lint": "exit 1",
        "test:a": "node --test --test-force-exit test/a.js",
        "test:b": "cross-env SIZE=3 npm run unit -- test/b.js",
        "test:c": "node smoke.js",
        "unit": "mocha --bail true",
    }}));
    let variables =
        "if (process.env.SIZE + process.env.npm_package_version !== '31.2.0') throw Error('unset');\n";
    project
        .write("tsconfig.json", "{\"compilerOptions\": {\"noEmit\": true}} // Only types.")
        .write(
            "test/a.js",
            format!("{NODE}it('old', () => {{ throw Error('old') }});\nit('fine', () => {{}});\n"),
        )
        .write("test/b.js", format!("{variables}it('ends', () => process.exit(0));\n{TOTALS}"))
        .write("smoke.js", "require('assert').equal(require('./shop.js').total(2, 3), 6);\n");
    project.write("shop.js", FIX).commit("start").write("shop.js", BUG).sh("git add -A");
    let refusal = project.stdd(&["gate", "--json"]).exits(1).says("as before, test/a.js::old").json();
    let findings = refusal["findings"].as_array().unwrap().iter();
    let new = Vec::from_iter(findings.filter(|it| it["rule"] == "new-failure").map(|it| &it["test"]));
    assert_eq!(new, ["node smoke.js", "test/b.js::totals\nof many"]);
}

#[test]
#[ignore = "needs jest, vitest and mocha: tests/run.sh"]
fn a_test_that_the_settings_leave_out_is_never_run() {
    for (script, file, settings) in [
        ("jest --watchAll false", "jest.config.json", r#"{"testNamePattern": "^(?!.*@live)"}"#),
        (
            "vitest --globals",
            "vitest.config.mjs",
            "export default { test: { testNamePattern: /^(?!.*@live)/ } }",
        ),
        ("mocha", ".mocharc.json", r#"{"grep": "@live", "invert": true}"#),
    ] {
        let project = package(json!({"scripts": {"test": script}}));
        let live = format!("it('@live totals\\nof many', () => {{ {MARK} }});\n");
        project.write(file, settings).write("test/a.test.js", &live).commit("start");
        project.write("shop.js", FIX).append("test/a.test.js", TOTALS).proves("proven");
        assert!(!project.exists("../ran"), "{script} ran it");
    }
}

#[test]
#[ignore = "needs bun: tests/run.sh"]
fn an_expected_failure_is_no_pass_and_a_threshold_no_failure() {
    let project = package(
        json!({"scripts": {"test": "echo start && bun test --coverage"}, "packageManager": "bun@1.5.0"}),
    );
    project
        .write("bunfig.toml", "[test]\ncoverageThreshold = 1.0\n")
        .write("shop.js", format!("{FIX}exports.unused = () => 0;\n"))
        .commit("start");
    project
        .replace("shop.js", "*", "+")
        .write("test/a.test.js", TOTALS.replace("it(", "it.failing(").replace("\\n", " "));
    project.proves("inconclusive").says("is skipped");
    project.write("test/a.test.js", TOTALS.replace("12", "7")).proves("proven");
}

fn workspace(root_scripts: Value) -> Project {
    let project = package(json!({"workspaces": ["packages/*"], "scripts": root_scripts}));
    let core = json!({"name": "core", "main": "dist/shop.js", "scripts": {"build": "mkdir -p dist && cp shop.js dist"}});
    let till = json!({"name": "till", "dependencies": {"core": "*"}, "scripts": {"test": "node --test"}});
    project
        .write("packages/core/package.json", core.to_string())
        .write("packages/core/shop.js", BUG)
        .write("packages/till/package.json", till.to_string())
        .write(
            "packages/live/package.json",
            json!({"name": "live", "scripts": {"test": "mocha"}}).to_string(),
        )
        .link("node_modules/core", "../packages/core");
    project
}

#[test]
#[ignore = "needs Node.js: tests/run.sh"]
fn a_workspace_is_built_for_each_tree() {
    let by_pretest =
        workspace(json!({"pretest": "npm --prefix packages/core run build", "test": "npm test -w till"}));
    let by_turbo = workspace(json!({"test": "turbo run test --filter='!live'"}));
    by_turbo.write("turbo.json", r#"{"tasks": {"test": {"dependsOn": ["^build"]}}}"#);
    let by_manifest = workspace(json!({"test": "pnpm --filter ./packages/till test"}));
    by_manifest.write("packages/core/dist/shop.js", FIX);
    for project in [by_pretest, by_turbo, by_manifest] {
        project.commit("start").write("packages/core/shop.js", FIX);
        project.write("packages/till/a.test.js", NODE.to_owned() + &TOTALS.replace("../shop.js", "core"));
        project.proves("proven");
        project.stdd(&["init", "--dry-run"]).says("packages/till").never_says("packages/live");
    }
}

#[test]
fn the_script_that_tests_is_found() {
    for (scripts, file, runner) in [
        (json!({"test": "eslint .", "test:unit": "mocha"}), "yarn.lock", "mocha"),
        (json!({"test": "jest --config gone.js", "test-unit": "vitest"}), "yarn.lock", "vitest"),
        (json!({"test": "c8 npm run unit", "unit": "node --test"}), "yarn.lock", "node:test"),
        (json!({"test:unit": "mocha", "test:node": "jest"}), ".github/workflows/ci.yml", "jest"),
        (json!({}), "bun.lock", "bun"),
    ] {
        let project = Project::new();
        project
            .write("package.json", json!({"scripts": scripts}).to_string())
            .write(file, "run: npm run test:node\n");
        project.write("a.test.js", TOTALS).commit("start").stdd(&["init", "--dry-run"]).says(runner);
    }
}

#[test]
fn a_roots_projects_are_not_run_twice() {
    let project = Project::new();
    let manifest = json!({"scripts": {"test": "vitest"}}).to_string();
    project.write("vitest.config.ts", "export default { test: { projects: ['packages/*'] } }\n");
    for dir in [".", "packages/till", "site"] {
        project.write(format!("{dir}/package.json"), &manifest);
    }
    project.commit("start").stdd(&["init", "--dry-run"]).says("vitest in site").never_says("packages/till");
}

#[test]
#[ignore = "needs Node.js: tests/run.sh"]
fn a_release_that_only_a_dependency_loads_is_no_alarm() {
    let project = package(json!({"name": "shop", "scripts": {"test": "node --test"}}));
    project
        .write("node_modules/shop/index.js", BUG)
        .write("node_modules/plugin/index.js", "require('shop');\n")
        .write("test/a.test.js", format!("{NODE}require('plugin');\nit('loads', () => {{}});\n"));
    project.commit("start").write("shop.js", FIX).proves("unguarded").never_says("installed copy");
}

#[test]
#[ignore = "needs mocha: tests/run.sh"]
fn a_shell_file_goes_on_past_an_old_failure() {
    let project = package(json!({"scripts": {"test": "sh all.sh"}}));
    project
        .write("all.sh", "set -e\nnode --test test/a.js\nmocha test/b.js\nnode smoke.js\n")
        .write(
            "test/a.js",
            format!("{NODE}it('old', () => {{ throw Error('old') }});\nit('fine', () => {{}});\n"),
        )
        .write("test/b.js", TOTALS)
        .write("smoke.js", "require('assert').equal(require('./shop.js').total(2, 3), 6);\n");
    project.write("shop.js", FIX).commit("start").write("shop.js", BUG).sh("git add -A");
    let refusal = project.stdd(&["gate", "--json"]).exits(1).says("as before, test/a.js::old").json();
    let findings = refusal["findings"].as_array().unwrap().iter();
    let new = Vec::from_iter(findings.filter(|it| it["rule"] == "new-failure").map(|it| &it["test"]));
    assert_eq!(new, ["sh all.sh", "test/b.js::totals\nof many"]);
}

#[test]
#[ignore = "needs TypeScript: tests/run.sh"]
fn compiled_tests_need_not_fit_the_old_types() {
    let project = package(json!({"scripts": {"test": "tsc && node --test dist/test/a.test.js"}}));
    let options =
        json!({"outDir": "dist", "noEmitOnError": true, "types": [], "lib": ["es5"], "skipLibCheck": true});
    let test = "import { bill } from '../src/bill';\ndeclare const require: any;\nconst { it } = require('node:test');\n\
        it('taxes', () => require('assert').equal(bill(10).tax, 2));\n";
    project
        .write("tsconfig.json", json!({"compilerOptions": options}).to_string())
        .write("src/bill.ts", "export const bill = (net: number) => ({ net });\n")
        .commit("start");
    project.replace("src/bill.ts", "{ net }", "{ net, tax: net / 5 }").write("test/a.test.ts", test);
    project.proves("proven").says("test/a.test.ts::taxes");
}

#[test]
#[ignore = "needs Node.js: tests/run.sh"]
fn prismas_client_is_generated_from_each_trees_schema() {
    let project =
        package(json!({"scripts": {"test": "node --test", "postinstall": "prisma generate db.prisma"}}));
    project
        .write("node_modules/.bin/prisma", "#!/bin/sh\ncp $2 node_modules/client.js\n")
        .write("node_modules/client.js", FIX)
        .write("db.prisma", BUG)
        .sh("chmod +x node_modules/.bin/prisma");
    project.commit("start").write("db.prisma", FIX);
    project.write("a.test.js", NODE.to_owned() + &TOTALS.replace("../shop.js", "client")).proves("proven");
}

#[test]
#[ignore = "needs mocha: tests/run.sh"]
fn mocha_fails_when_only_a_file_cannot_load() {
    let project = package(json!({"scripts": {"test": "mocha"}}));
    project.write("test/a.js", "it('fine', () => {});\n").commit("start");
    project.write("test/b.js", "require('absent');\n").sh("git add -A");
    project.stdd(&["gate"]).exits(1).says("test/b.js is broken").never_says("exited with 0");
}
