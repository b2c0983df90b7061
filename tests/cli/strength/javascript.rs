//! Reach and workers under JavaScript's runners.

use crate::support::{Output, Project};

const CODE: &str = "\u{feff}'use strict'\r
exports.fee = (sum) => sum >= 50 // é\r
exports.atLoad = (x) => !x\r
exports.inChild = (x) => !x\r
exports.inThread = (x) => !x\r
exports.leaks = (x) => globalThis.left ??= !x\r
exports.cached = (x) => exports.kept ??= opposite(x)\r
function opposite(x) { return !x }\r
exports.waits = (x) => { while (!x); }\r
exports.unused = (x) => !x\r
exports.isStrict = function () { return (function () { return !this })() }\r
";

const TESTS: &str = "const assert = require('node:assert'), shop = require('../shop.js');
it('fee', () => assert.ok(shop.fee(80) && !shop.fee(10)));
it('loads', () => { require('./lazy.cjs') });
it('uses what was loaded', () => assert.strictEqual(require('./lazy.cjs').value, true));
it('child', () => assert.equal(require('node:child_process').execFileSync(
    process.execPath, ['-p', 'require(`./shop.js`).inChild(0)'], { env: {} }), 'true\\n'));
it('thread', async () => assert.strictEqual(await new Promise((resolve) => new (require('node:worker_threads').Worker)(
    `require('node:worker_threads').parentPort.postMessage((${shop.inThread})(0))`, { eval: true }).on('message', resolve)), true));
it('leaks', () => assert.strictEqual(shop.leaks(0), true));
it('fills the cache', () => { shop.cached(0) });
it('uses the cache', () => assert.strictEqual(shop.cached(0), true));
it('waits', () => shop.waits(1));
it('is strict', () => assert.strictEqual(shop.isStrict(), true));
";

/// The line and the result of each mutant that replaces one of these texts.
fn results(output: &Output, from: &[&str]) -> String {
    let json = output.json();
    let own =
        json["mutants"].as_array().unwrap().iter().filter(|it| from.iter().any(|from| it["from"] == *from));
    let mut found =
        Vec::from_iter(own.map(|it| format!("{} {}", it["line"], it["result"].as_str().unwrap())));
    found.dedup();
    found.join(", ")
}

fn starts_once_and_hides_nothing(runner: &str, head: &str) {
    let project = Project::node(&format!("echo start >>\"$OUTSIDE/starts\" && {runner}"));
    project
        .write("test/shop.test.js", format!("{head}{TESTS}"))
        .write("test/lazy.cjs", "exports.value = require('../shop.js').atLoad(0);\n")
        .commit("start")
        .write("shop.js", CODE);
    assert_eq!(
        results(&project.stdd(&["mutate", "--json"]), &[">=", "!x", "!this"]),
        "2 killed, 2 survived, 3 killed, 4 killed, 5 killed, 6 killed, 8 killed, 9 timeout, 10 unrun, 11 killed"
    );
    assert_eq!(project.sh("grep -c . \"$OUTSIDE/starts\"").trim(), "3");
}

#[test]
#[ignore = "needs vitest: tests/run.sh"]
fn vitest_is_a_worker() {
    starts_once_and_hides_nothing("vitest run --globals", "");
}

#[test]
#[ignore = "needs jest: tests/run.sh"]
fn jest_is_a_worker() {
    starts_once_and_hides_nothing("jest", "");
}

#[test]
#[ignore = "needs mocha: tests/run.sh"]
fn mocha_is_a_worker() {
    starts_once_and_hides_nothing("mocha test/*.test.js", "");
}

#[test]
#[ignore = "needs Node.js: tests/run.sh"]
fn node_is_a_worker() {
    starts_once_and_hides_nothing("node --test test/*.test.js", "const { it } = require('node:test');\n");
}

#[test]
#[ignore = "needs mocha: tests/run.sh"]
fn a_mutant_that_a_copy_hides_from_the_worker_is_tried_cold() {
    let project = Project::node("mkdir dist && cp shop.mjs dist && mocha");
    let tests = "import assert from 'node:assert';\nimport { own } from '../shop.mjs';\n\
        import { copied } from '../dist/shop.mjs';\n\
        it('own', () => assert.strictEqual(own(0), true));\nit('copied', () => assert.strictEqual(copied(0), true));\n";
    project.write("test/shop.mjs", tests).commit("start");
    project.write("shop.mjs", "export const own = (x) => !x;\nexport const copied = (x) => !x;\n");
    project.stdd(&["mutate", "--json"]).exits(0);
}

#[test]
#[ignore = "needs mocha: tests/run.sh"]
fn a_process_lasts_though_its_tests_load_the_library_of_fetch() {
    let project = Project::node("mocha");
    let tests = "const assert = require('node:assert'), shop = require('../shop.js');\n\
        it('adds', () => { new Headers(); require('node:fs').appendFileSync(`${process.env.OUTSIDE}/ids`, `${process.pid}\\n`);\n\
        assert.equal(shop.sum(2), 22) });\n";
    project.write("test/shop.js", tests).commit("start");
    project.write("shop.js", "exports.sum = (x) => x * 3 + x * 5 + x + 4;\n").stdd(&["mutate"]).exits(0);
    assert_eq!(project.sh("sort -u \"$OUTSIDE/ids\" | wc -l").trim(), "3");
}

#[test]
#[ignore = "needs TypeScript: tests/run.sh"]
fn probes_pass_the_type_checker() {
    let project = Project::node("tsc && node --test dist/shop.test.js");
    let options = serde_json::json!({"compilerOptions": {
        "strict": true, "noUnusedLocals": true, "allowUnreachableCode": false, "checkJs": true, "outDir": "dist",
        "module": "commonjs", "target": "es2022", "lib": ["es2022"], "types": [], "noEmitOnError": true,
    }});
    let old = "declare global { interface Cart { size: number } }\nnamespace Rate { export type Kind = number }\n\
        export const Rate: Rate.Kind = 7;\nclass Base { constructor(readonly size?: number) {} }\n\
        export class Box extends Base { kind = 1; constructor() { super()\n this.kind++ } }\n\
        export function twice(x: string): string;\nexport function twice(x: number): number;\n\
        export function twice(x: any) { return inner(); function inner() { return x + x } }\n\
        export const sizes: number[] = [1, undefined].filter((it) => it !== undefined);\n";
    let typed = "/** @type {(x: boolean) => boolean} */\nexport const same = (x) => x;\n";
    let test = "import './typed.js';\nimport './shop.js';\ndeclare const require: any;\nrequire('node:test')('loads', () => {});\n";
    project.write("tsconfig.json", options.to_string()).write("shop.test.ts", test);
    project.write("shop.ts", old).write("typed.js", typed).commit("start");
    project.append("shop.ts", "export const not = (x: boolean): boolean => !x;\n");
    project.append("typed.js", "/** @param {boolean} x */\nexport const not = (x) => !x;\n");
    assert_eq!(results(&project.stdd(&["mutate", "--json"]), &["!x"]), "11 unrun, 4 unrun");
}
