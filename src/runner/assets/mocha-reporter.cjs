// Records each result of a Mocha run, and loads its files one at a time.
"use strict";
const path = require("node:path");
const { plan, showsReach, record, describe, isSelected, guardExit } = require("./support.cjs");

/**
 * @typedef {{
 *   type?: string, title: string, file?: string, parent: Runnable, root?: boolean,
 *   ctx?: { currentTest?: Runnable }, titlePath(): string[], fullTitle(): string,
 * }} Runnable
 * @typedef {Runnable & { suites: Suite[], tests: Runnable[], hasOnly?(): boolean, filterOnly(): void }} Suite
 */

/** Whether the project's code is being loaded or tested. */
let isBusy = false;
guardExit(() => isBusy);

/**
 * @param {Runnable} test
 * @param {string} status
 * @param {unknown} [error]
 */
function note(test, status, error) {
  const names = test.root ? [] : test.titlePath();
  record("tests", { status, file: test.file ?? ".", names, error: error ? describe(error) : "" });
}

/**
 * Takes out the tests that are not selected. Mocha then applies the project's own filters to the rest.
 * @param {Suite} suite
 * @param {RegExp} names
 */
function narrow(suite, names) {
  suite.tests = suite.tests.filter((test) => (!test.file || isSelected(test.file)) && names.test(test.fullTitle()));
  for (const inner of suite.suites) narrow(inner, names);
}

let unloadable = 0;

/**
 * Mocha gives up at the first file that cannot load, which would hide every other result.
 * @param {any} prototype
 */
function loadSeparately(prototype) {
  const load = prototype.loadFilesAsync;
  /**
   * @this {{ files: string[], suite: Suite }}
   * @param {unknown} options
   */
  async function loadEach(options) {
    const files = this.files;
    [isBusy, unloadable] = [true, 0];
    for (const file of files) {
      this.files = [file];
      try {
        await load.call(this, options);
      } catch (error) {
        if (isSelected(file)) {
          record("tests", { status: "broken", file: path.resolve(file), names: [], error: describe(error) });
          unloadable += 1;
        }
      }
    }
    isBusy = false;
    this.files = files;
    // Every file is loaded, since any may hold root hooks, but only the selected ones run.
    if (plan.files) {
      if (this.suite.hasOnly?.()) this.suite.filterOnly();
      narrow(this.suite, new RegExp(plan.names ?? ""));
    }
  }
  prototype.loadFilesAsync = loadEach;
}

/**
 * Tells the probes which test is running. A test lasts until its `afterEach` hooks are over.
 * @param {import("node:events").EventEmitter} runner
 */
function showReach(runner) {
  const { begin } = require("./probe.cjs");
  let end = () => {};
  runner.on("test", (/** @type {Runnable} */ test) => {
    end();
    end = begin(test.file ?? ".", test.titlePath());
  });
  runner.on("hook", (/** @type {Runnable} */ hook) => /^"\w+ all"/.test(hook.title) && end());
  for (const event of ["suite", "suite end"]) runner.on(event, () => end());
}

class Reporter {
  /** @param {import("node:events").EventEmitter & { failures: number }} runner */
  constructor(runner) {
    // Mocha exits with this count.
    runner.failures += unloadable;
    if (showsReach) showReach(runner);
    let isEnding = false;
    runner.on("start", () => (isBusy = true));
    runner.on("hook", (/** @type {Runnable} */ hook) => {
      if (!hook.title.startsWith('"after all"') || !hook.parent.root) return;
      // No test is left, and projects end the process here to close what their tests left open.
      isBusy = false;
      if (!isEnding) process.once("exit", finish);
      isEnding = true;
    });
    let hasFailed = unloadable > 0;
    const finish = () => {
      isBusy = false;
      process.off("exit", finish);
      if (hasFailed) process.exitCode ||= 1;
      record("tests", { status: "finished" });
    };
    runner.on("pass", (/** @type {Runnable} */ test) => note(test, "passed"));
    runner.on("pending", (/** @type {Runnable} */ test) => note(test, "skipped"));
    runner.on("fail", (/** @type {Runnable} */ test, /** @type {unknown} */ error) => {
      hasFailed = true;
      if (test.type !== "hook") return note(test, "error", error);
      const current = test.title.startsWith('"before each"') ? test.ctx?.currentTest : undefined;
      if (current) note(current, "error", error);
      return note(test.parent, "broken", error);
    });
    runner.on("end", finish);
  }
}

module.exports = Object.assign(Reporter, { loadSeparately });
