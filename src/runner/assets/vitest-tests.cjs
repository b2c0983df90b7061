// Prepares a process or thread in which Vitest runs tests.
"use strict";
const { setImmediate } = require("node:timers");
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

/** Tells the probes which test is running. Every test file passes through one of these methods. */
function showReach() {
  around(vm.Script.prototype, "runInThisContext", (call) => {
    follow(Reflect.get(globalThis, "__vitest_worker__"));
    return call();
  });
  around(vm.Script.prototype, "runInContext", (call, [context]) => {
    follow(context?.__vitest_worker__);
    return call();
  });
}

/** Notes the state just before the project's first file runs. The function that it returns goes back to that. */
function checkpointVitest() {
  const { checkpoint, checkpointModules, holdsMutableCode } = require("./realm.cjs");
  const { vi, expect, chai } = Reflect.get(globalThis, "__vitest_index__");
  const { evaluatedModules } = Reflect.get(globalThis, "__vitest_worker__");
  const matchers = Reflect.get(globalThis, Symbol.for("$$jest-matchers-object"));
  const dropModules = checkpointModules(/\/node_modules\/(vitest|@vitest|vite)\//);
  const restore = checkpoint([vi, expect, chai, matchers]);
  let isSpoilt = false;
  // There is no way to take a serializer back.
  around(expect, "addSnapshotSerializer", (call) => ((isSpoilt = true), call()));
  return async () => {
    vi.useRealTimers().unstubAllGlobals().unstubAllEnvs();
    // The process has its own copy of what Vite made of each file.
    for (const [id, module] of evaluatedModules.idToModuleMap) {
      if (!id.includes("/vitest/dist/")) evaluatedModules.invalidateModule(module);
    }
    return !isSpoilt && (await restore()) && dropModules() && !holdsMutableCode();
  };
}

/** Lets a worker use this process for another file after Vitest has stopped it, if it can be made as good as new. */
function last() {
  require("./realm.cjs");
  /** @type {(() => Promise<boolean>) | undefined} */
  let restore;
  let [isRunning, isClean] = [false, false];
  /** @type {any} */
  let listener;
  around(vm.Script.prototype, "runInThisContext", (call) => {
    if (isRunning && "__vitest_index__" in globalThis) restore ??= checkpointVitest();
    return call();
  });
  around(process, "emit", (emit, [event, message]) => {
    if (event !== "message" || !message?.__vitest_worker_request__) return emit();
    listener ??= process.listeners("message")[0];
    isRunning = message.type === "run" || (isRunning && message.type !== "stop");
    if (message.type !== "stop" || !restore) return emit();
    restore().catch(() => false).then((isBack) => {
      [isClean, restore] = [isBack, undefined];
      emit();
    });
    return true;
  });
  around(process, "send", (send, [message]) => {
    if (message?.type !== "stopped") return send();
    [message.isClean, isClean] = [isClean && !message.error, false];
    // Vitest stops listening once it has said this.
    setImmediate(() => process.removeAllListeners("message").on("message", listener));
    return send();
  });
}

module.exports = { showReach, last };
