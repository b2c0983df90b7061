// Records each result of a Mocha run, and loads its files one at a time.
"use strict";
const path = require("node:path");
const { plan, record, describe } = require("./support.cjs");

/**
 * @typedef {{
 *   type?: string, title: string, file?: string, parent: Runnable, root?: boolean,
 *   ctx?: { currentTest?: Runnable }, titlePath(): string[],
 * }} Runnable
 */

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
 * Mocha gives up at the first file that cannot load, which would hide every other result.
 * @param {any} prototype
 */
function loadSeparately(prototype) {
  const load = prototype.loadFilesAsync;
  /**
   * @this {{ files: string[], suite: { suites: Runnable[], tests: Runnable[] } }}
   * @param {unknown} options
   */
  async function loadEach(options) {
    const files = this.files;
    for (const file of files) {
      this.files = [file];
      try {
        await load.call(this, options);
      } catch (error) {
        if (!plan.files || plan.files.includes(path.resolve(file))) {
          record("tests", { status: "broken", file: path.resolve(file), names: [], error: describe(error) });
          process.once("exit", () => (process.exitCode ||= 1));
        }
      }
    }
    this.files = files;
    // Every file is loaded, since any may hold root hooks, but only the selected ones run.
    const isSelected = (/** @type {Runnable} */ it) => !plan.files || plan.files.includes(it.file ?? "");
    this.suite.suites = this.suite.suites.filter(isSelected);
    this.suite.tests = this.suite.tests.filter(isSelected);
  }
  prototype.loadFilesAsync = loadEach;
}

class Reporter {
  /** @param {import("node:events").EventEmitter} runner */
  constructor(runner) {
    runner.on("pass", (/** @type {Runnable} */ test) => note(test, "passed"));
    runner.on("pending", (/** @type {Runnable} */ test) => note(test, "skipped"));
    runner.on("fail", (/** @type {Runnable} */ test, /** @type {unknown} */ error) => {
      if (test.type !== "hook") return note(test, "error", error);
      const current = test.title.startsWith('"before each"') ? test.ctx?.currentTest : undefined;
      if (current) note(current, "error", error);
      return note(test.parent, "broken", error);
    });
    runner.on("end", () => record("tests", { status: "finished" }));
  }
}

module.exports = Object.assign(Reporter, { loadSeparately });
