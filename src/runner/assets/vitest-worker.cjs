// Makes a worker of Vitest. Its Vite server stays, and each test file gets a process that is new or as good as new.
"use strict";
const { EventEmitter } = require("node:events");
const { syncBuiltinESMExports } = require("node:module");
const { serve, eachFile, adopt, isAlive, waiting } = require("./serve.cjs");

/** @typedef {import("node:child_process").ChildProcess} Process */

/** @type {Map<string, Promise<Process | undefined>>} For each kind of process, the last one if it can be used again. */
const used = new Map();
/** @type {Map<string, Process[]>} */
const spares = new Map();

/**
 * Takes the last process of a kind, or else a new one. Where they do not last, the next ones load meanwhile.
 * @param {string} kind
 * @param {() => Process} start
 */
async function take(kind, start) {
  let child = await used.get(kind);
  if (!child || !isAlive(child)) {
    const rest = spares.get(kind)?.filter(isAlive) ?? [];
    child = rest.shift() ?? start();
    if (used.has(kind)) while (rest.length < 2) rest.push(start());
    spares.set(kind, rest);
    rest.forEach((spare) => waiting.add(spare.pid));
  }
  waiting.delete(child.pid);
  return child;
}

/** What Vitest 4 and later take for a new process. Its end is only the end of a loan. */
class Loan extends EventEmitter {
  /** @type {number | null} */
  exitCode = null;
  /** @type {Promise<Process> | undefined} */
  #child;
  #end = () => {};

  /**
   * @param {string} kind
   * @param {() => Process} start
   */
  constructor(kind, start) {
    super();
    this.kind = kind;
    this.start = start;
  }

  /** @param {any} message */
  send(message) {
    this.#child ??= this.#borrow(`${this.kind} ${message.context?.config?.name} ${message.context?.environment?.name}`);
    this.#child.then((child) => {
      if (this.exitCode === null) child.send(message, () => {});
      // Vitest would wait a minute for this answer before it could exit.
      else if (message.type === "stop") this.emit("message", { __vitest_worker_response__: true, type: "stopped" });
    });
  }

  /** @param {string} kind */
  async #borrow(kind) {
    const child = await take(kind, this.start);
    let isClean = false;
    const onMessage = (/** @type {any} */ message) => {
      isClean = message?.isClean === true;
      // The process would keep this list of transformed files for good, and can do without it.
      if (message?.m === "fetchWarmModules") child.send({ t: "s", i: message.i, r: null }, () => {});
      else this.emit("message", message);
    };
    const onExit = (/** @type {number | null} */ code) => {
      this.exitCode = code ?? 1;
      this.#end();
      this.emit("exit", code);
    };
    child.on("message", onMessage).on("exit", onExit);
    const returned = new Promise((resolve) => {
      this.#end = () => {
        child.off("message", onMessage).off("exit", onExit);
        if (isClean) waiting.add(child.pid);
        else child.kill("SIGKILL");
        resolve(isClean ? child : undefined);
      };
    });
    used.set(kind, returned);
    return child;
  }

  kill() {
    this.#end();
    this.exitCode ??= 0;
    this.emit("exit", 0);
  }
}

/**
 * Starts Vitest's processes so that they can be ended, and lends them out again where that is safe.
 * @param {string} version
 */
function takeOverProcesses(version) {
  // Another version may keep code in a cache that we do not know of.
  const isKnown = /^[45]\./.test(version);
  /** @type {any} */
  const processes = require("node:child_process");
  const { fork } = processes;
  processes.fork = (/** @type {unknown} */ file, /** @type {string[]} */ words, /** @type {any} */ options) => {
    const isOwn = String(file).includes("/vitest/dist/workers/");
    if (!isOwn && !String(file).includes("/tinypool/")) return fork(file, words, options);
    // A module that the project has Node load first would keep its state, and may hold an earlier mutant.
    const flags = `${options.execArgv?.join(" ")} ${options.env?.NODE_OPTIONS}`;
    const preloads = flags.match(/(^| )(-r|--require|--import)\b/g) ?? [];
    if (!isOwn || !isKnown || preloads.length > 1 + Number(flags.includes("/vitest/suppress-warnings"))) {
      return adopt(fork(file, words, { ...options, detached: true }));
    }
    const execArgv = [...options.execArgv, "--expose-internals"];
    const [env, stdio] = [{ ...options.env, GIT_STDD_SERVES: "vitest" }, ["pipe", "ignore", "ignore", "ipc"]];
    const start = () => adopt(fork(file, words, { ...options, execArgv, env, stdio, detached: true }));
    return new Loan(JSON.stringify([file, words, options]), start);
  };
  syncBuiltinESMExports();
}

/**
 * @param {any} project
 * @param {string} file
 */
function forget(project, file) {
  const server = project.vite ?? project.server;
  const graphs = Object.values(server.environments ?? { server }).map((it) => it.moduleGraph);
  for (const graph of graphs) {
    for (const module of graph.getModulesByFile(file) ?? []) graph.invalidateModule(module);
  }
}

/**
 * @param {any} vitest
 * @param {() => void} beforeEachRun
 */
function makeWorker(vitest, beforeEachRun) {
  const configs = new Set([vitest.config, ...vitest.projects.map((/** @type {any} */ it) => it.config)]);
  for (const config of configs) {
    // Only a process can be ended together with all that it started.
    if (config.pool === "threads") config.pool = "forks";
    if (config.pool === "vmThreads") config.pool = "vmForks";
    config.isolate = true;
    if (config.poolOptions?.forks) Object.assign(config.poolOptions.forks, { isolate: true, singleFork: false });
    if (config.experimental?.fsModuleCache) config.experimental.fsModuleCache = false;
  }
  const runFiles = vitest.runFiles.bind(vitest);
  vitest.runFiles = async (/** @type {any[]} */ all) => {
    const specs = all.filter((it) => !["typescript", "browser"].includes(it.pool ?? it[2]?.pool));
    await vitest.initializeGlobalSetup?.(specs);
    takeOverProcesses(vitest.version);
    await serve((request) => {
      for (const file of request.changed) {
        if (vitest.invalidateFile) vitest.invalidateFile(file);
        else for (const project of vitest.projects) forget(project, file);
      }
      for (const config of configs) config.bail = Number(request.stopsEarly);
      return eachFile(request, async (file) => {
        const own = specs.filter((it) => (it.moduleId ?? it[1]) === file);
        if (own.length === 0) return undefined;
        process.exitCode = 0;
        for (const spec of own) {
          beforeEachRun();
          await runFiles([spec], false);
        }
        return Number(process.exitCode);
      });
    });
    // With nothing to tear down, Vitest need not wait for a process that a hang has ended.
    if ([...configs].every((config) => !config.globalSetup?.length)) process.exit(0);
    process.exitCode = 0;
  };
}

module.exports = { makeWorker };
