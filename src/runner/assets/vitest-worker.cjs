// Makes a worker of Vitest. Its Vite server stays, and each test file gets a fresh process.
"use strict";
const { syncBuiltinESMExports } = require("node:module");
const { availableParallelism } = require("node:os");
const { serve, eachFile, adopt, isAlive, waiting } = require("./serve.cjs");

/** Starts Vitest's processes so that they can be ended, and ahead of time, since they are slow to load. */
function startAhead() {
  /** @type {any} */
  const processes = require("node:child_process");
  const { fork } = processes;
  /** @type {Map<string, import("node:child_process").ChildProcess[]>} */
  const spares = new Map();
  processes.fork = (/** @type {unknown} */ file, /** @type {string[]} */ words, /** @type {any} */ options) => {
    const isOwn = /\/vitest\/dist\/workers\//.test(String(file));
    if (!isOwn && !String(file).includes("/tinypool/")) return fork(file, words, options);
    const start = () => adopt(fork(file, words, { ...options, detached: true }));
    // A module that the project has Node load first may load the last mutant.
    const preloads = [...options.execArgv, ...(options.env.NODE_OPTIONS ?? "").split(/ (?=-)/)].join(" ").replaceAll(/--require[= ]\S*\/vitest\/\S*/g, "");
    const count = isOwn && (preloads.match(/(^| )(-r|--require|--import)\b/g) ?? []).length < 2 ? 2 : 0;
    const key = JSON.stringify([file, words, options]);
    const [child = start(), ...rest] = spares.get(key)?.filter(isAlive) ?? [];
    while (rest.length < Math.min(count, availableParallelism())) rest.push(start());
    spares.set(key, rest);
    rest.forEach((spare) => waiting.add(spare.pid));
    waiting.delete(child.pid);
    return child;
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
    startAhead();
    await serve((request) => {
      for (const file of request.changed) {
        if (vitest.invalidateFile) vitest.invalidateFile(file);
        else for (const project of vitest.projects) forget(project, file);
      }
      for (const config of configs) config.bail = Number(request.stopsEarly);
      return eachFile(request, async (file) => {
        const own = specs.filter((it) => (it.moduleId ?? it[1]) === file);
        if (own.length === 0) return undefined;
        beforeEachRun();
        process.exitCode = 0;
        await runFiles(own, false);
        return Number(process.exitCode);
      });
    });
    process.exitCode = 0;
  };
}

module.exports = { makeWorker };
