// Tells the probes which test is running in a process or thread of Vitest's.
"use strict";
const vm = require("node:vm");
const { around } = require("./support.cjs");
const { begin } = require("./probe.cjs");

const followed = new WeakSet();
/** @type {Map<any, () => void>} */
const running = new Map();

/**
 * @param {any} task
 * @returns {string[]}
 */
function namesOf(task) {
  // Old versions put a suite with no name around a file's tests.
  return !task || task.filepath || (task.tasks && !task.id) ? [] : [...namesOf(task.suite), task.name];
}

/**
 * Vitest sets `current` before and after each test and suite.
 * @param {any} state
 */
function follow(state) {
  if (!state || followed.has(state)) return;
  followed.add(state);
  let task = state.current;
  const set = (/** @type {any} */ next) => {
    task = next;
    for (const [test, end] of running) {
      if (test.result?.duration === undefined && test.mode !== "skip") continue;
      running.delete(test);
      end();
    }
    if (task && !task.tasks && !task.result && ["run", "queued"].includes(task.mode) && !running.has(task)) {
      running.set(task, begin(task.file?.filepath ?? state.filepath, namesOf(task)));
    }
  };
  Object.defineProperty(state, "current", { get: () => task, set, enumerable: true, configurable: true });
}

// Every test file passes through one of these.
around(vm.Script.prototype, "runInThisContext", (call) => {
  follow(Reflect.get(globalThis, "__vitest_worker__"));
  return call();
});
around(vm.Script.prototype, "runInContext", (call, [context]) => {
  follow(context?.__vitest_worker__);
  return call();
});
