// The runner's side of a worker: it takes requests, and has the tests run in processes that it can end.
"use strict";
const { spawn } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { createInterface } = require("node:readline");
const { promisify } = require("node:util");
const { readRequest } = require("./support.cjs");

/**
 * @typedef {import("node:child_process").ChildProcess} Process
 * @typedef {import("./support.cjs").Request} Request
 * @typedef {{ code?: number, hasEnded: boolean, errors: string }} Answer With no code, only a cold run can tell.
 */

/** @type {Set<number>} The groups of the processes that run tests. */
const groups = new Set();
/** @type {Set<number | undefined>} Those that have been started ahead of their turn. */
const waiting = new Set();
/** @type {Process | undefined} It ends those groups if this process is killed. */
let guard;
let isStopped = false;

/** @param {number} group */
function end(group) {
  waiting.delete(group);
  try {
    if (groups.delete(group)) process.kill(-group, "SIGKILL");
  } catch {
    // Nothing was left of it.
  }
  tellGuard();
}

function tellGuard() {
  const script = 'while read -r line; do groups=$line; done; [ -z "$groups" ] || kill -s KILL -- $groups';
  guard ??= spawn("/bin/sh", ["-c", script], { detached: true, stdio: ["pipe", "ignore", "ignore"] });
  guard.stdin?.write(`${[...groups].map((group) => -group).join(" ")}\n`);
}

/**
 * Takes charge of a process that was started as `detached`, so that whatever its tests start ends with it.
 * @param {Process} child
 */
function adopt(child) {
  const { pid } = child;
  if (pid === undefined) return child;
  groups.add(pid);
  tellGuard();
  return child.once("exit", () => end(pid));
}

/** @param {Process} child */
const isAlive = (child) => groups.has(child.pid ?? 0);

/** A process that runs tests each time that it is given a turn, for as long as it lasts. */
class Child {
  /**
   * @param {string[]} words The arguments for Node.
   * @param {NodeJS.ProcessEnv} [env]
   */
  constructor(words, env) {
    this.process = adopt(spawn(process.execPath, words, { env, detached: true, stdio: ["ignore", "ignore", "pipe", "pipe"] }));
    this.line = /** @type {import("node:net").Socket} */ (this.process.stdio[3]).on("error", () => {});
    this.errors = "";
    waiting.add(this.process.pid);
    /** @type {(code: number | undefined, hasEnded: boolean) => void} */
    this.answer = () => {};
    this.process.stderr?.on("data", (text) => (this.errors = (this.errors + text).slice(-8000)));
    createInterface(this.line).on("error", () => {}).on("line", (code) => this.answer(JSON.parse(code) ?? undefined, false));
    this.process.on("error", () => this.answer(undefined, true));
    this.process.on("exit", (code) => {
      // A process that has left the group may keep the pipes open.
      const timer = setTimeout(() => this.answer(code ?? undefined, true), 100);
      this.process.on("close", () => (clearTimeout(timer), this.answer(code ?? undefined, true)));
    });
  }

  get isAlive() {
    return isAlive(this.process);
  }

  /** @returns {Promise<Answer>} */
  run() {
    waiting.delete(this.process.pid);
    return new Promise((resolve) => {
      this.answer = (code, hasEnded) => resolve({ code, hasEnded, errors: this.errors });
      this.line.write("\n");
    });
  }

  end() {
    end(this.process.pid ?? 0);
  }
}

/**
 * Takes requests until there are no more. A request is answered with an exit status, or with none for a doubt.
 * @param {(request: Request) => Promise<number | undefined>} attempt
 */
async function serve(attempt) {
  // A coverage tool around the command has nothing to measure.
  delete process.env.NODE_V8_COVERAGE;
  const [requests, replies] = ["requests", "replies"].map((name) => fs.openSync(path.join(__dirname, name), "r+"));
  const reply = (/** @type {unknown} */ answer) => fs.writeSync(replies, `${answer}\n`);
  const [buffer, read] = [Buffer.alloc(64), promisify(fs.read)];
  let isBusy = false;
  reply("ready");
  for (;;) {
    const { bytesRead } = await read(requests, buffer, 0, buffer.length, null);
    const lines = buffer.toString("utf8", 0, bytesRead).split("\n");
    if (lines.includes("end")) break;
    if (lines.includes("run")) {
      [isBusy, isStopped] = [true, false];
      attempt(readRequest()).catch(() => undefined).then((code) => {
        isBusy = false;
        reply(code);
      });
    } else if (isBusy) {
      isStopped = true;
      // The tests run in this very process, which will be started again.
      if ([...groups].every((group) => waiting.has(group))) process.kill(process.pid, "SIGKILL");
      for (const group of groups) if (!waiting.has(group)) end(group);
    }
  }
  groups.forEach(end);
  guard?.stdin?.end();
}

/**
 * Runs a request's files in turn, until one fails.
 * @param {Request} request
 * @param {(file: string) => Promise<number | undefined>} run
 */
async function eachFile({ files, stopsEarly }, run) {
  let status = 0;
  for (const file of files) {
    const code = await run(file);
    if (code === undefined || isStopped) return undefined;
    status ||= code;
    if (status && stopsEarly) break;
  }
  return status;
}

/**
 * Takes requests for a helper that can run one after another in the same process, and exits when it cannot.
 * @param {string} helper
 * @param {unknown} settings The helper reads these when it starts.
 */
function serveThrough(helper, settings) {
  fs.writeFileSync(path.join(__dirname, "settings.json"), JSON.stringify(settings));
  const start = () => new Child([...process.execArgv, "--expose-internals", path.join(__dirname, helper)]);
  /** @type {Child[]} */
  let children = [];
  let wanted = 1;
  return serve(async () => {
    children = children.filter((child) => child.isAlive);
    while (children.length < wanted) children.push(start());
    const { code, hasEnded } = await children[0].run();
    // Where processes do not last, the next gets ready while this one works.
    if (hasEnded && !isStopped) wanted = 2;
    return code;
  });
}

module.exports = { serve, serveThrough, eachFile, adopt, isAlive, waiting, Child };
