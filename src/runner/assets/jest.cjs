// Narrows a Jest run, and records each result. It meets Jest where all of its launchers do, in `@jest/core`.
"use strict";
const { plan, record, isSelected, narrowed, guardExit } = require("./support.cjs");

/** Jest hands a test's `process.exit` on to the real one. */
function guardTests() {
  guardExit((stack) => /\/jest-runner\//.test(stack[0] ?? ""));
}

/**
 * Changes the settings once Jest has merged them with its flags, so that the project's own filters stand.
 * @param {any} settings
 */
function forTrial(settings) {
  return Object.freeze({
    ...settings,
    bail: 0,
    collectCoverage: settings.collectCoverage && !plan.files,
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
    guardTests();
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

module.exports = { observe, guardTests };
