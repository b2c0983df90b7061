// Receives the calls of the probes in the watched files, and records for whom each region ran.
"use strict";
const { createHook, executionAsyncResource } = require("node:async_hooks");
const { subscribe } = require("node:diagnostics_channel");
const fs = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { isPromise } = require("node:util").types;
const vm = require("node:vm");
const { threadId } = require("node:worker_threads");
const { plan, record, around } = require("./support.cjs");

/**
 * @typedef {{ key: string, seen: Set<number>, unwritten: number[][] }} Visitor
 * @typedef {Visitor & {
 *   test: { file: string, names: string[] }, started: number, read: Set<number>, areAlive: (() => boolean)[],
 * }} Test
 */

/** It tells a child process or a thread which test started it. */
const VARIABLE = "GIT_STDD_VISITOR";
/** After this many in one test, the stack is read only when a new region runs. */
const MOST_STACKS = 50;
const LOADER = /^(ModuleJob(Sync)?\.run(Sync)?|\w+\.(_?runInlinedModule|runModule)|SourceTextModule\.evaluate)$/;

// Tests replace these with fakes.
const [clock, settled, { env }] = [process.hrtime, Promise.resolve(), process];
const now = () => clock().reduce((seconds, nanoseconds) => seconds + nanoseconds / 1e9);

/** @type {(key: string) => Visitor} */
const visitor = (key) => ({ key, seen: new Set(), unwritten: [] });
const [load, shared] = [visitor("load"), visitor("shared")];
let starter = env[VARIABLE] ? visitor(env[VARIABLE]) : undefined;
/** @type {Test[]} */
let running = [];
/** @type {Visitor[] | undefined} For whom code runs until the next microtask. */
let current;
let [loading, sharing, stacks, count] = [0, 0, 0, 0];
const prefix = `${process.pid}-${threadId}-${now()}`;

/** @type {WeakMap<object, Visitor>} For whom each promise, timer and request was made. */
const makers = new WeakMap();
const isRunning = (/** @type {Visitor} */ it) => running.includes(/** @type {Test} */ (it));
const tracing = createHook({
  init(_id, type, _trigger, resource) {
    // A server or a socket works for whichever test calls on it.
    if (type !== "PROMISE" && type !== "Timeout" && type !== "Immediate" && !type.startsWith("FSREQ")) return;
    const test = running.at(-1);
    const maker = test && makers.get(executionAsyncResource());
    makers.set(resource, maker && maker !== shared && !isRunning(maker) ? maker : (test ?? shared));
  },
});

/** @returns {NodeJS.CallSite[]} The frames of the caller that are not ours. */
function frames() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (/** @type {unknown} */ _, /** @type {unknown} */ all) => all, stackTraceLimit: 200 });
  /** @type {{ stack?: NodeJS.CallSite[] }} */
  const holder = {};
  Error.captureStackTrace(holder);
  const { stack } = holder;
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return Array.isArray(stack) ? stack.filter((it) => it.getFileName()?.startsWith(__dirname) === false) : [];
}

/** ES modules run in a turn of their own, so one look at the stack holds for the whole turn. */
function isImporting() {
  let outermost = "";
  for (const frame of frames()) {
    const file = frame.getFileName() ?? "";
    if (file.startsWith("node:internal/test_runner")) return false;
    const name = frame.getFunctionName() ?? "";
    // What a test's child does from its first file is the test's own work.
    if (LOADER.test(`${frame.getTypeName()}.${name}`)) return !starter || outermost !== entry();
    if (!file.startsWith("node:")) outermost = file;
  }
  return false;
}

function entry() {
  const script = process.argv[1] ?? "";
  return fs.existsSync(script) ? pathToFileURL(fs.realpathSync(script)).href : "";
}

/** @param {number} place */
function choose(place) {
  if (!starter) tracing.enable();
  settled.then(() => (current = undefined));
  const resource = executionAsyncResource();
  const maker = makers.get(resource);
  const isLate = maker !== undefined && !isRunning(maker);
  const own = starter ? [starter] : running.length === 0 || sharing > 0 || isLate ? [shared] : running;
  // An import goes on only from a promise.
  if (maker !== undefined && !isPromise(resource)) return own;
  stacks += 1;
  return (stacks < MOST_STACKS || !own[0]?.seen.has(place)) && isImporting() ? [load] : own;
}

/**
 * @param {number} file
 * @param {number} region
 */
function visit(file, region) {
  const place = region * plan.watched.length + file;
  const visitors = loading > 0 ? [load] : (current ??= choose(place));
  for (const it of visitors) {
    if (it.seen.has(place)) continue;
    it.seen.add(place);
    it.unwritten.push([file, region]);
    // A process may be killed at any moment, but while a test runs it may have the file system mocked.
    if (running.length === 0) write(it);
  }
}

/**
 * @param {Visitor} it
 * @param {object} [more]
 */
function write(it, more) {
  if (it.unwritten.length === 0 && !more) return;
  try {
    record("reach", { visitor: it.key, visits: it.unwritten, time: now(), ...more });
    it.unwritten = [];
  } catch {
    // A test with no record counts as having run anything.
  }
}

/** @param {NodeJS.ProcessEnv} [copy] The variables that the tests see, if those are not the process's own. */
function announce(copy) {
  current = undefined;
  for (const variables of new Set([env, process.env, copy ?? env])) {
    if (running.length === 1 && sharing === 0) variables[VARIABLE] = running[0]?.key;
    else delete variables[VARIABLE];
  }
}

/**
 * Starts a test, and returns the function that ends it. A runner that a test has started has no tests of its own.
 * @param {string} file
 * @param {string[]} names
 * @param {NodeJS.ProcessEnv} [copy]
 * @param {object} [resource] The async resource in which it will run.
 */
function begin(file, names, copy, resource) {
  if (starter) return () => {};
  /** @type {Test} */
  const test = { ...visitor(`${prefix}-${count++}`), test: { file, names }, started: now(), read: new Set(), areAlive: [] };
  running = [...running, test];
  for (const it of [executionAsyncResource(), resource]) if (it) makers.set(it, test);
  stacks = 0;
  announce(copy);
  return () => {
    if (!isRunning(test)) return;
    running = running.filter((it) => it !== test);
    announce(copy);
    [load, shared].forEach((it) => write(it));
    const leavesChildren = test.areAlive.some((isAlive) => isAlive());
    write(test, { test: test.test, started: test.started, read: [...test.read], leavesChildren });
  };
}

/**
 * Makes the whole process one test, as a plain script is. Returns the function that undoes that.
 * @param {string} file
 */
function beginScript(file) {
  const [own, started] = [visitor(prefix), now()];
  starter = own;
  env[VARIABLE] = own.key;
  process.on("exit", () => write(own, { test: { file, names: ["(script)"] }, started }));
  return () => {
    starter = undefined;
    announce();
  };
}

/** Starts a hook that tests share, inside one of them. Returns the function that ends it. */
function share() {
  sharing += 1;
  announce();
  return () => {
    sharing -= 1;
    announce();
  };
}

/**
 * Makes all that a method calls count as the loading of a module.
 * @param {any} owner
 * @param {string} name
 * @param {(self: any) => boolean} [counts]
 */
function loadsWith(owner, name, counts = () => true) {
  around(owner, name, (call, _, self) => {
    const step = Number(counts(self));
    loading += step;
    try {
      return call();
    } finally {
      loading -= step;
    }
  });
}

/**
 * Notes that the running tests read a file as text, unless a loader or another package does that for them.
 * @param {number} file
 */
function noteReader(file) {
  if (file < 0 || running.length === 0 || loading > 0) return;
  const callers = frames().map((it) => it.getFileName() ?? "");
  const caller = callers.find((it) => !/^node:(fs|internal\/(fs|util))|\/(graceful-fs|fs-extra|universalify)\//.test(it));
  if (!caller || /^node:|\/node_modules\/|\/\.yarn\/|\/\.pnp\./.test(caller)) return;
  for (const test of running) test.read.add(file);
}

/** @param {any} global The global object of this thread, or of a `vm` context. */
function provide(global) {
  if (Object.hasOwn(global, "__stdd") || !Object.isExtensible(global)) return;
  const define = (/** @type {string} */ name, /** @type {Function} */ value) => {
    Object.defineProperty(global, name, { value, writable: true, configurable: true });
  };
  define("__stdd", visit);
  plan.watched.forEach((_, file) => define(`__stdd_${file}`, visit.bind(null, file)));
}

/** @param {any} global */
function watchFunctionTexts(global) {
  around(global.Function.prototype, "toString", (call) => {
    const text = call();
    if (running.length > 0) noteReader(Number(/__stdd_(\d+)\(/.exec(text)?.[1] ?? -1));
    return text;
  });
}

provide(globalThis);
watchFunctionTexts(globalThis);
around(vm, "createContext", (call) => {
  const context = call();
  provide(context);
  return context;
});
around(vm.Script.prototype, "runInContext", (call, [context]) => {
  if (Object(context) === context) provide(context);
  return call();
});
loadsWith(require("node:module").prototype, "_compile", (module) => !starter || module.id !== ".");
for (const [owner, name] of /** @type {[object, string][]} */ ([
  [fs, "readFileSync"],
  [fs, "readFile"],
  [fs, "createReadStream"],
  [fs.promises, "readFile"],
])) {
  around(owner, name, (call, [target]) => {
    if (running.length > 0 && (typeof target === "string" || target?.protocol === "file:")) {
      const file = typeof target === "string" ? path.resolve(target) : decodeURIComponent(target.pathname);
      noteReader(plan.watched.indexOf(file));
    }
    return call();
  });
}
subscribe("child_process", (/** @type {any} */ { process: child }) => {
  running.at(-1)?.areAlive.push(() => child.exitCode === null && child.signalCode === null && !child.killed);
});
subscribe("worker_threads", (/** @type {any} */ { worker }) => running.at(-1)?.areAlive.push(() => worker.threadId >= 0));
process.on("exit", () => [load, shared].forEach((it) => write(it)));

module.exports = { begin, beginScript, share, loadsWith, watchFunctionTexts };
