// Narrows a Jest run, and records each result. It meets Jest where all of its launchers do, in `@jest/core`.
"use strict";
const { plan, serves, showsReach, record, isSelected, narrowed, guardExit, around } = require("./support.cjs");

/** Prepares a process in which tests may run. */
function prepareTests() {
  // Jest hands a test's `process.exit` on to the real one.
  guardExit((stack) => /\/jest-runner\//.test(stack[0] ?? ""));
  if (showsReach) beforeEachFile(showReach);
}

/**
 * Calls `prepare` before jest-circus runs a file. The function that it returns is given each event of that file.
 * @param {(environment: any, runtime: any, file: string) => (event: any, state: any) => void} prepare
 */
function beforeEachFile(prepare) {
  around(require("node:module"), "_load", (load, [request]) => {
    const loaded = load();
    if (!/\/jest-circus\/(build\/)?runner\.js$/.test(request)) return loaded;
    return (/** @type {any[]} */ ...given) => {
      const [, , environment, runtime, file] = given;
      const [ours, theirs] = [prepare(environment, runtime, file), environment.handleTestEvent?.bind(environment)];
      environment.handleTestEvent = (/** @type {any} */ event, /** @type {any} */ state) => {
        ours(event, state);
        return theirs?.(event, state);
      };
      return (loaded.default ?? loaded)(...given);
    };
  });
}

/** @type {(it: any) => string[]} */
const namesOf = (it) => (it.parent ? [...namesOf(it.parent), it.name] : []);

/** @type {Parameters<typeof beforeEachFile>[0]} */
function showReach({ global }, runtime, file) {
  const { begin, share, loadsWith, watchFunctionTexts } = require("./probe.cjs");
  watchFunctionTexts(global);
  const executor = Object.values(runtime).find((it) => it?.constructor?.name === "ModuleExecutor");
  loadsWith(executor ?? runtime, executor ? "exec" : "_execModule");
  /** @type {Map<unknown, () => void>} */
  const ends = new Map();
  return ({ name, test, concurrent }) => {
    // Before version 30, Jest starts concurrent tests ahead of their events.
    if (name === "add_test" && concurrent && !executor && !ends.has(file)) ends.set(file, share());
    if (name === "test_start") ends.set(test, begin(file, namesOf(test), global.process.env));
    if (["test_done", "test_skip", "test_todo"].includes(name)) ends.get(test)?.();
    if (name === "teardown") ends.get(file)?.();
  };
}

/**
 * Changes the settings once Jest has merged them with its flags, so that the project's own filters stand.
 * @param {any} settings
 */
function forTrial(settings) {
  return Object.freeze({
    ...settings,
    bail: 0,
    collectCoverage: settings.collectCoverage && !plan.files && !serves,
    coverageThreshold: undefined,
    passWithNoTests: true,
    testNamePattern: narrowed(settings.testNamePattern),
    updateSnapshot: settings.updateSnapshot === "all" ? "new" : settings.updateSnapshot,
    watch: false,
    watchAll: false,
    watchman: false,
    // A sandbox has no uncommitted changes and no earlier run, so these would choose no test.
    changedSince: undefined,
    lastCommit: false,
    onlyChanged: false,
    onlyFailures: false,
  });
}

/** @param {any} project The settings of one project, in which ts-jest may check types. */
function withoutTypes(project) {
  const untyped = (/** @type {[string, string, object]} */ [files, program, options]) => {
    return [files, program, program.includes("/ts-jest/") ? { ...options, diagnostics: false } : options];
  };
  return Object.freeze({ ...project, transform: project.transform.map(untyped) });
}

/** @param {any} result The result of one file. */
function note({ testFilePath: file, testResults: tests, testExecError, failureMessage }) {
  let hasFailure = false;
  for (const { ancestorTitles, title, status, failing, failureMessages } of tests) {
    const error = failureMessages?.[0] ?? "";
    const failed = failing || error.includes("Failing test passed even though") ? "unexpected-pass" : "error";
    const other = status === "passed" && !failing ? "passed" : "skipped";
    record("tests", { status: status === "failed" ? failed : other, file, names: [...ancestorTitles, title], error });
    if (status === "failed") hasFailure = true;
  }
  if (testExecError && !hasFailure) {
    const error = String(failureMessage ?? testExecError.message).replace(/.*Test suite failed to run/, "");
    record("tests", { status: "unloadable", file, names: [], error });
  }
}

/** Has Jest take requests at the point where it would run its files, which is after its global set-up. */
function makeWorker() {
  let hasServed = false;
  around(require("node:module"), "_load", (load, [runner]) => {
    const loaded = load();
    if (!runner.endsWith("/jest-runner/build/index.js")) return loaded;
    /**
     * @this {{ _globalConfig: unknown }}
     * @param {{ path: string, context: any }[]} tests
     */
    loaded.default.prototype.runTests = async function (tests) {
      const projects = [...new Set(tests.map((test) => test.context))].map((context) => ({
        config: context.config,
        serializableModuleMap: context.moduleMap.toJSON(),
        files: tests.filter((test) => test.context === context).map((test) => test.path),
      }));
      if (hasServed) return;
      hasServed = true;
      await require("./serve.cjs").serveThrough("jest-child.cjs", { runner, globalConfig: this._globalConfig, projects });
    };
    return loaded;
  });
}

/**
 * @param {any} core
 * @param {() => void} claim
 */
function observed(core, claim) {
  /**
   * @param {any} flags
   * @param {unknown[]} rest
   */
  async function runCLI(flags, ...rest) {
    if (flags.clearCache || flags.showConfig || flags.listTests) return core.runCLI(flags, ...rest);
    claim();
    prepareTests();
    if (serves) makeWorker();
    record("tests", { status: "started" });
    const search = core.SearchSource.prototype;
    const find = search.getTestPaths;
    search.getTestPaths = async function (/** @type {unknown[]} */ ...given) {
      const found = await find.apply(this, given);
      return { ...found, tests: found.tests.filter((/** @type {{ path: string }} */ test) => isSelected(test.path)) };
    };
    const outcome = await core.runCLI(flags, ...rest);
    outcome.results.testResults.forEach(note);
    record("tests", { status: "finished" });
    return outcome;
  }
  return { __esModule: true, ...core, runCLI };
}

/**
 * Waits for this process to load Jest, which most never do.
 * @param {() => void} claim It is called when Jest starts a run.
 */
function observe(claim) {
  /** @type {any} */
  const loader = require("node:module");
  loader._load = new Proxy(loader._load, {
    apply(load, self, values) {
      const loaded = Reflect.apply(load, self, values);
      if (values[0] === "@jest/core") return observed(loaded, claim);
      if (values[0] !== "jest-config" || !values[1]?.filename?.includes("/@jest/core/")) return loaded;
      const readConfigs = async (/** @type {unknown[]} */ ...given) => {
        const read = await loaded.readConfigs(...given);
        const configs = plan.skipsTypes ? read.configs.map(withoutTypes) : read.configs;
        return { ...read, configs, globalConfig: forTrial(read.globalConfig) };
      };
      return { __esModule: true, ...loaded, readConfigs };
    },
  });
}

module.exports = { observe, prepareTests, beforeEachFile, note };
