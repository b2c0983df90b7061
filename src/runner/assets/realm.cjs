// Brings a process back to the state that it had before any test ran, or says that it cannot.
"use strict";
const { createHook } = require("node:async_hooks");
const fs = require("node:fs");
const nodeModule = require("node:module");
const timers = require("node:timers");
const { fileURLToPath } = require("node:url");
const { plan, around } = require("./support.cjs");

const BUILT_INS = `assert assert/strict buffer child_process console crypto dgram dns dns/promises events fs fs/promises http
  https module net os path perf_hooks process querystring readline stream timers timers/promises tls tty url util v8 vm
  worker_threads zlib`.split(/\s+/);
/** The kinds of handle that can hold a port or a lock, or call back into old code. */
const HANDLE = /^(TCP|PIPESERVER|UDP|PROCESS|FSEVENT)\w*WRAP$|^(WORKER|STATWATCHER)$/;
/** Node and V8 keep their own books in these. */
const BOOKS = new Set(["_cache", "_pathCache", "_events", "_eventsCount", "moduleLoadList", "env", "arguments", "caller"]);
/** Modules that have been dropped are not all freed. */
const MOST_GROWTH = 256 << 20;

const { getOwnPropertyDescriptor, defineProperty, deleteProperty, ownKeys, getPrototypeOf, isExtensible } = Reflect;
const { setImmediate, clearTimeout, clearImmediate } = timers;
const { is } = Object;

/** @returns {Map<string, unknown> | undefined} The loaded ES modules, which only `--expose-internals` shows. */
function findImports() {
  try {
    const [own, older] = ["internal/modules/esm/loader", "internal/process/esm_loader"];
    const loader = require(own).getOrInitializeCascadedLoader?.() ?? require(older).esmLoader;
    return loader.loadCache ?? loader.moduleMap;
  } catch {
    return undefined;
  }
}

const imports = findImports();
process.execArgv = process.execArgv.filter((word) => word !== "--expose-internals");

/** Whether this process has loaded a file that may be mutated. */
function holdsMutableCode() {
  const urls = [...(imports?.keys() ?? [])].filter((url) => url.startsWith("file:"));
  const imported = new Set(urls.map((url) => fileURLToPath(url)));
  return plan.watched.some((file) => file in require.cache || imported.has(file));
}

/**
 * Notes an object's own properties, and returns a function that puts them back and says whether it could.
 * @param {any} object
 */
function keep(object) {
  const keysOf = () => ownKeys(object).filter((key) => !BOOKS.has(/** @type {string} */ (key)));
  const [known, prototype, wasExtensible] = [new Set(keysOf()), getPrototypeOf(object), isExtensible(object)];
  const count = ownKeys(object).length;
  // Most properties are constants, or the names and lengths of functions.
  const keys = [...known].filter((key) => {
    const { writable, configurable } = getOwnPropertyDescriptor(object, key) ?? {};
    return writable || (configurable && !(typeof object === "function" && (key === "name" || key === "length")));
  });
  const properties = keys.map((key) => /** @type {PropertyDescriptor} */ (getOwnPropertyDescriptor(object, key)));
  return () => {
    let isBack = getPrototypeOf(object) === prototype && isExtensible(object) === wasExtensible;
    for (let at = 0; at < keys.length; at++) {
      const [old, now] = [properties[at], getOwnPropertyDescriptor(object, keys[at])];
      const isSame = now && is(now.value, old.value) && now.get === old.get && now.writable === old.writable;
      if (!isSame && !defineProperty(object, keys[at], old)) isBack = false;
    }
    if (ownKeys(object).length === count) return isBack;
    return keysOf().every((key) => known.has(key) || deleteProperty(object, key)) && isBack;
  };
}

/**
 * Keeps the globals and Node's modules, with their members and their prototypes.
 * @param {object[]} more
 */
function keepBuiltIns(more) {
  // Loading the library behind `fetch` adds a global that cannot be deleted, so it must come first.
  Reflect.get(globalThis, "Headers");
  const roots = [globalThis, ...BUILT_INS.map((name) => require(`node:${name}`)), ...more];
  const objects = new Set([...roots, require("node:util").inspect.defaultOptions]);
  /** @type {(() => boolean)[]} */
  const settings = [];
  for (const root of new Set(roots)) {
    for (const [key, property] of Object.entries(Object.getOwnPropertyDescriptors(root))) {
      // Reading one of the web's classes would load its whole library.
      const isSetting = property.set && property.enumerable !== (root === globalThis) && /^([a-z]|Buffer$)/.test(key);
      const value = isSetting ? root[key] : property.value;
      if (isSetting) settings.push(() => is(root[key], value) || Reflect.set(root, key, value));
      if (Object(value) !== value || BOOKS.has(key)) continue;
      // A plain function of a module has no members that anything reads.
      const isPlain = typeof value === "function" && root !== globalThis && /^[a-z_]/.test(key) && Object.keys(value).length === 0;
      if (!isPlain) objects.add(value).add(getOwnPropertyDescriptor(value, "prototype")?.value ?? value);
    }
  }
  return [...[...objects].map(keep), ...settings];
}

function keepProcess() {
  const [{ env }, variables, folder, mask] = [process, { ...process.env }, process.cwd(), process.umask()];
  const writers = [process.stdout, process.stderr].map((stream) => /** @type {const} */ ([stream, stream.write]));
  return () => {
    process.env = env;
    for (const name of Object.keys(env)) if (!(name in variables)) delete env[name];
    for (const name in variables) if (env[name] !== variables[name]) env[name] = variables[name];
    for (const [stream, write] of writers) stream.write = write;
    process.exitCode = undefined;
    process.umask(mask);
    process.chdir(folder);
    return true;
  };
}

/** @type {any[][]} What has been made since the checkpoint. */
const [pending, handles] = [[], []];
let hasSpawned = false;
for (const name of ["setTimeout", "setInterval", "setImmediate"]) {
  around(timers, name, (set) => pending[pending.push(set()) - 1]);
  Reflect.set(globalThis, name, Reflect.get(timers, name));
}
for (const name of ["spawnSync", "execSync", "execFileSync"]) {
  around(require("node:child_process"), name, (spawn) => ((hasSpawned = true), spawn()));
}
nodeModule.syncBuiltinESMExports();
createHook({
  init(_id, type, _trigger, handle) {
    if (type === "PROMISE" || !HANDLE.test(type)) return;
    handles.push(handle);
    hasSpawned ||= type === "PROCESSWRAP";
  },
}).enable();

/** Whether a child has left a process in our group, to be adopted by another. It throws where there is no `/proc`. */
function hasOrphans() {
  const families = fs.readdirSync("/proc").filter((name) => Number(name) > 0 && Number(name) !== process.pid).map((id) => {
    try {
      return fs.readFileSync(`/proc/${id}/stat`, "utf8").replace(/.*\) /s, "").split(" ").map(Number);
    } catch {
      return [];
    }
  });
  return families.some(([, parent, group]) => group === process.pid && parent !== process.pid);
}

/** Ends the timers that tests have left, and says whether nothing else is left. */
async function endResources() {
  for (const name of ["node:http", "node:https"]) require(name).globalAgent.destroy();
  for (let turn = 0; turn < 3; turn++) {
    for (const timer of pending.splice(0)) ("_onImmediate" in timer ? clearImmediate : clearTimeout)(timer);
    await new Promise((resolve) => setImmediate(resolve));
  }
  // Only a handle that is still open takes a reference.
  const isOpen = (/** @type {any} */ handle) => !handle.hasRef || (handle.ref(), handle.hasRef() && (handle.unref(), true));
  const isWaiting = process.getActiveResourcesInfo().some((kind) => /Req|Timeout/.test(kind));
  const mayHaveOrphans = hasSpawned;
  hasSpawned = false;
  return !handles.splice(0).some(isOpen) && !isWaiting && !(mayHaveOrphans && hasOrphans());
}

/** @type {number | undefined} The resident size after the first tests. */
let size;

/**
 * Notes the state of this process. The function that it returns goes back to that, and says whether it could.
 * @param {object[]} more Other objects that tests may change.
 */
function checkpoint(more = []) {
  pending.length = handles.length = 0;
  const steps = [...keepBuiltIns(more), keepProcess()];
  const { rss } = process.memoryUsage;
  return async () => {
    try {
      let isBack = true;
      for (const step of steps) isBack = step() && isBack;
      nodeModule.syncBuiltinESMExports();
      return isBack && rss() < (size ??= rss()) + MOST_GROWTH && (await endResources());
    } catch {
      return false;
    }
  };
}

/**
 * Notes the loaded modules and the listeners of `process`. The function that it returns drops all later ones.
 * @param {RegExp} [own] The runner's own modules, which stay whenever they are loaded.
 */
function checkpointModules(own) {
  const [required, imported] = [new Set(Object.keys(require.cache)), new Set(imports?.keys())];
  /** @type {import("node:events").EventEmitter} */
  const events = process;
  const listeners = new Set(events.eventNames().flatMap((name) => events.rawListeners(name)));
  return () => {
    const files = Object.keys(require.cache).filter((file) => !required.has(file) && !own?.test(file));
    const added = (/** @type {string | symbol} */ name) => events.rawListeners(name).filter((it) => !listeners.has(it));
    // A native addon cannot be loaded twice, and what waits for the exit may still fail the run.
    if (!imports || files.some((file) => file.endsWith(".node")) || added("exit").length > 0) return false;
    for (const name of events.eventNames()) added(name).forEach((it) => events.off(name, /** @type {any} */ (it)));
    for (const file of files) delete require.cache[file];
    for (const module of Object.values(require.cache)) {
      if (module?.children) module.children = module.children.filter((child) => child.filename in require.cache);
    }
    for (const url of imports.keys()) if (!imported.has(url) && !own?.test(url)) Map.prototype.delete.call(imports, url);
    return true;
  };
}

const { writeSync } = fs;

/**
 * Ends a turn, and stays for the next.
 * @param {number | null} code
 */
function answer(code) {
  writeSync(3, `${code}\n`);
}

module.exports = { checkpoint, checkpointModules, holdsMutableCode, answer };
