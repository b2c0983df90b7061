// Runs the tests of a worker's requests with Mocha. Every module but Mocha's and a transformer's is loaded anew for each.
"use strict";
const fs = require("node:fs");
const { createRequire } = require("node:module");
const { pathToFileURL } = require("node:url");
const { checkpoint, checkpointModules, holdsMutableCode, answer } = require("./realm.cjs");
const { read, nextRequest } = require("./support.cjs");
const { begin } = require("./probe.cjs");
const reporter = require("./mocha-reporter.cjs");

/** @type {{ entry: string, options: any, grep?: [string, string], files: string[], argv: string[] }} */
const { entry, options, grep, files, argv } = read("settings.json");
const TRANSFORMER = /^(@babel\/register|@swc|@esbuild-kit|coffee-?script|esbuild|source-map-support|sucrase|ts-node|tsconfig-paths|tsx)\b/;
const exit = process.exit.bind(process);
process.argv = argv;

/**
 * Leaves only these tests in a tree, in this order. A suite is entered again whenever the order comes back to it.
 * @param {any} root
 * @param {[string, string[]][]} wanted
 */
function arrange(root, wanted) {
  /** @type {Map<string, any[]>} */
  const byName = new Map();
  const keyOf = (/** @type {string} */ file, /** @type {unknown[]} */ names) => `${file}\0${names.join("\0")}`;
  root.eachTest((/** @type {any} */ test) => {
    const key = keyOf(test.file, test.titlePath());
    byName.set(key, [...(byName.get(key) ?? []), test]);
  });
  const namesakes = (/** @type {[string, string[]]} */ [file, names]) => {
    const plain = [...names.slice(0, -1), names.at(-1)?.replace(/ #\d+$/, "")];
    return byName.get(keyOf(file, names)) ?? byName.get(keyOf(file, plain)) ?? [];
  };
  const loose = new root.constructor("", root.ctx).bail(root.bail());
  Object.assign(root, { tests: [], suites: [], hasOnly: () => false });
  for (const test of new Set(wanted.flatMap(namesakes))) {
    const suites = test.parent.root ? [loose] : [];
    for (let suite = test.parent; !suite.root; suite = suite.parent) suites.unshift(suite);
    let parent = root;
    for (const suite of suites) {
      const last = parent.suites.at(-1);
      // Mocha runs a suite's own tests before the suites in it.
      const isOpen = last && Object.getPrototypeOf(last) === suite && (suite !== suites.at(-1) || last.suites.length === 0);
      if (!isOpen) parent.suites.push(Object.assign(Object.create(suite), { parent, tests: [], suites: [] }));
      parent = parent.suites.at(-1);
    }
    parent.tests.push(test);
  }
}

/**
 * ts-node checks a file against the text that it last saw of the files that it imports.
 * @param {string[]} changed
 */
function renewTypes(changed) {
  const service = Reflect.get(process, Symbol.for("ts-node.register.instance"));
  for (const file of changed.filter((it) => service && !service.options.transpileOnly && !service.ignored(it))) {
    try {
      service.compile(fs.readFileSync(file, "utf8"), file);
    } catch {
      // The error comes again when the file is loaded.
    }
  }
}

/**
 * @param {any} mocha
 * @returns {Promise<number>}
 */
const runOnce = (mocha) => new Promise((resolve) => mocha.run((/** @type {number} */ failures) => resolve(Number(failures > 0))));

async function main() {
  const Mocha = (await import(pathToFileURL(entry).href)).default;
  const fromMocha = createRequire(entry);
  const helpers = ["cjs", "js"].map((ending) => entry.replace(/[^/]*$/, `lib/cli/run-helpers.${ending}`)).find(fs.existsSync);
  const { handleRequires } = fromMocha(helpers ?? "");
  reporter.loadSeparately(Mocha.prototype);
  /** @type {string[]} */
  const required = (options.require ?? []).filter((/** @type {string} */ it) => !it.startsWith(__dirname));
  while (TRANSFORMER.test(required[0] ?? "")) await handleRequires(required.splice(0, 1));
  // A loader in a thread of its own cannot be told what has changed.
  const lasts = !/ts-node\/esm/.test([...process.execArgv, process.env.NODE_OPTIONS].join());
  const [dropModules, restore, isStale] = [checkpointModules(), checkpoint([Mocha]), holdsMutableCode()];
  for (;;) {
    const { tests, changed, stopsEarly, repeats } = nextRequest();
    renewTypes(changed);
    if (isStale || tests.length === 0) {
      answer(null);
      continue;
    }
    const { rootHooks } = await handleRequires(required, { ignoredPlugins: ["mochaGlobalSetup", "mochaGlobalTeardown"] });
    const mocha = new Mocha({ ...options, bail: stopsEarly, rootHooks, grep: grep && new RegExp(...grep), fgrep: undefined });
    mocha.cleanReferencesAfterRun(false).files = files;
    await mocha.loadFilesAsync();
    arrange(mocha.suite, tests);
    let code = 0;
    for (const pass of repeats ? ["first", "again"] : [""]) {
      const end = pass ? begin(pass, []) : undefined;
      code = await runOnce(mocha);
      end?.();
    }
    // Mocha waits for what the tests have left running, which may yet fail or hang.
    if (!code && !options.exit && !repeats) await new Promise((resolve) => process.once("beforeExit", resolve));
    code ||= Number(process.exitCode ?? 0);
    if (!lasts || repeats || !(await restore()) || !dropModules()) exit(code);
    answer(code);
  }
}

main();
