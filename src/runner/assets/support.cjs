// What our Node helpers share: the plan of this run, and a way to record facts.
"use strict";
const fs = require("node:fs");
const path = require("node:path");

// Tests replace these with mocks, and may still have them replaced when we write.
const { openSync, readFileSync, readSync, writeSync, closeSync } = fs;

/** @param {string} name A file of JSON beside this one. */
function read(name) {
  return JSON.parse(readFileSync(path.join(__dirname, name), "utf8"));
}

/**
 * @type {{
 *   checkouts: string[], sandbox: string, packages: string[],
 *   stopsEarly: boolean, skipsTypes: boolean, files: string[] | null, names: string | null, watched: string[],
 *   scenarios: string | null, collected: string | null, undefinedStep: string,
 * }}
 */
const plan = read("plan.json");
const step = Number(process.env.GIT_STDD_STEP ?? 0);
/** This run is a worker's. */
const serves = Boolean(process.env.GIT_STDD_SERVES);
const showsReach = plan.watched.length > 0 && !serves;

/**
 * What a worker is asked to run. With `repeats`, it runs the tests twice to find the code that a cache hides.
 * @typedef {{
 *   files: string[], tests: [string, string[]][], changed: string[], stopsEarly: boolean, repeats: boolean,
 * }} Request
 */

/** @type {() => Request} */
const readRequest = () => read("request.json");

/** Blocks a child of a worker until it has its turn. */
function nextRequest() {
  if (readSync(3, Buffer.alloc(1)) === 0) process.exit(0);
  return readRequest();
}

let hasFailed = false;

/**
 * @param {string} name
 * @param {{ status?: string, [fact: string]: unknown }} facts
 */
function record(name, facts) {
  if (!hasFailed && facts.file && facts.status !== "passed" && facts.status !== "skipped") {
    hasFailed = true;
    if (process.env.GIT_STDD_GOES_ON) withholdFailure();
  }
  // Half a surrogate pair would make the line unreadable.
  const line = JSON.stringify({ step, ...facts }).replace(/\\(\\|ud[89a-f]..)/g, (it) => (it.length > 2 ? "\ufffd" : it));
  const file = openSync(path.join(__dirname, `${name}.jsonl`), "a");
  writeSync(file, `${line}\n`);
  closeSync(file);
}

/**
 * Records a file that node:test ran, if it cannot load or is a plain script that asserts.
 * @param {string} file
 * @param {boolean} failed
 * @param {string} error
 */
function recordFile(file, failed, error) {
  if (isPlainScript(file)) record("tests", { status: failed ? "crashed" : "passed", file, names: ["(script)"], error });
  else if (failed) record("tests", { status: "broken", file, names: [], error });
}

/** @param {string} file */
function isPlainScript(file) {
  return fs.existsSync(file) && !fs.readFileSync(file, "utf8").includes("node:test");
}

/** Makes this runner exit with 0, so that the script around it goes on to its other tests. The run still fails. */
function withholdFailure() {
  around(process, "emit", (emit, [event]) => {
    // Runners set their status in listeners of their own, so this comes after them all.
    const result = emit();
    if (event === "exit" && process.exitCode) {
      record("tests", { status: "withheld" });
      process.exitCode = 0;
    }
    return result;
  });
}

/**
 * An error as Node would print it: its name, its message, then its frames.
 * @param {any} error
 * @returns {string}
 */
function describe(error) {
  if (error === null || typeof error !== "object") return `Error: ${String(error)}`;
  const frames = String(error.stack ?? "").split("\n").filter((line) => /^\s+at /.test(line));
  const head = `${error.name ?? "Error"}: ${String(error.message).slice(0, 2000)}`;
  // Assertions about throwing shorten what was thrown, and keep the whole of it here.
  const actual = typeof error.actual === "string" ? error.actual : error.actual?.message;
  const thrown = typeof actual === "string" ? [`Actual: ${actual.slice(0, 300)}`] : [];
  return [head, ...frames.slice(0, 30), ...thrown].join("\n");
}

/**
 * A selected file of TypeScript may run as the JavaScript that a build made of it, in any folder.
 * @param {string} file
 */
function isSelected(file) {
  const compiled = (/** @type {string} */ it) => path.basename(it).replace(/\.([cm]?)tsx?$/, ".$1js");
  const isSource = (/** @type {string} */ it) => !it.endsWith(compiled(it)) && compiled(it) === path.basename(file);
  return !plan.files || plan.files.some((it) => it === path.resolve(file) || isSource(it));
}

/**
 * A pattern for the titles that both the project's own filter and our selection let through.
 * @param {string | undefined} theirs
 */
function narrowed(theirs) {
  return theirs && plan.names ? `^(?=[^]*?(?:${theirs}))(?=[^]*?(?:${plan.names}))` : (plan.names ?? theirs);
}

/**
 * Makes `process.exit` fail the test that calls it, since ending the process would hide the other tests.
 * @param {(stack: string[]) => boolean} isInTest It is given the frames, from the caller outwards.
 */
function guardExit(isInTest) {
  const exit = process.exit.bind(process);
  process.exit = function guarded(code) {
    const limit = Error.stackTraceLimit;
    Error.stackTraceLimit = 100;
    const error = new Error(`process.exit(${code ?? ""}) was called during the tests`);
    Error.captureStackTrace(error, guarded);
    Error.stackTraceLimit = limit;
    if (isInTest(String(error.stack).split("\n").slice(1))) throw error;
    // Node tells a missing code from an undefined one.
    return code === undefined ? exit() : exit(code);
  };
}

/**
 * Wraps a method, which keeps its name and its properties.
 * @param {any} owner
 * @param {string} name
 * @param {(call: () => any, values: any[], self: any) => unknown} wrapper
 */
function around(owner, name, wrapper) {
  if (typeof owner[name] !== "function") return;
  owner[name] = new Proxy(owner[name], {
    apply: (method, self, values) => wrapper(() => Reflect.apply(method, self, values), values, self),
  });
}

module.exports = {
  plan, serves, showsReach, read, readRequest, nextRequest, record, recordFile, isPlainScript, describe, isSelected, narrowed,
  guardExit, around,
};
