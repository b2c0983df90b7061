// Loaded into every Node process of a test run. It gives the runner our arguments, however a
// script starts it, and notes any of the project's code that is read from outside the sandbox.
"use strict";
const fs = require("node:fs");
const path = require("node:path");
const nodeModule = require("node:module");
const { fileURLToPath } = require("node:url");
const { plan, record } = require("./support.cjs");

/**
 * Whether an argument chooses test files. What follows a flag may be its value, and counts only if it is a path.
 * @param {string} word
 * @param {number} index
 * @param {string[]} words
 */
function isFilter(word, index, words) {
  if (word.startsWith("-")) return word.startsWith("--testPathPattern");
  if (!/^-[^=]+$/.test(words[index - 1] ?? "")) return word !== "run";
  return word.includes("/") ? !words[index - 1]?.match(/^-c$|config/) : fs.existsSync(`${word}/`);
}

function addArguments() {
  const script = process.argv[1] ?? "";
  if (process.env.GIT_STDD_RUNNER_STARTED || !plan.program || !new RegExp(plan.program).test(script)) {
    return;
  }
  // Workers, and runners that a test starts, keep the arguments that they were given.
  process.env.GIT_STDD_RUNNER_STARTED = "1";
  record("started", {});
  const dropped = new RegExp(plan.dropped);
  const takesValue = new RegExp(plan.droppedWithValue);
  const given = process.argv.splice(2);
  const kept = given.filter(
    (word, index) =>
      !dropped.test(word) && !takesValue.test(word.split("=")[0] ?? "") && !takesValue.test(given[index - 1] ?? ""),
  );
  process.argv.push(...kept, ...plan.arguments, ...(kept.some(isFilter) ? [] : plan.filters));
}

/** `node --test` starts a process for each file. */
function leaveIfNotSelected() {
  const script = process.argv[1];
  if (process.env.NODE_TEST_CONTEXT && !process.env.GIT_STDD_FILE_STARTED && script) {
    process.env.GIT_STDD_FILE_STARTED = "1";
    if (plan.files && !plan.files.includes(path.resolve(script))) process.exit(0);
  }
}

/** @type {Set<string>} */
const noted = new Set();

/** @param {unknown} target */
function noteRead(target) {
  const name = String(target).startsWith("file:") ? fileURLToPath(String(target)) : String(target);
  if (!/\.([cm]?[jt]sx?|vue|svelte|node|wasm)$/.test(name) || noted.has(name)) return;
  noted.add(name);
  const file = path.resolve(name);
  const inside = (/** @type {string} */ folder) => file.startsWith(folder + path.sep);
  const top = [plan.sandbox, plan.checkout].find(inside);
  if (!top || inside(__dirname)) return;
  const below = file.slice(top.length);
  if (!/\/(node_modules|\.yarn)\/|\/\.pnp\./.test(below)) {
    if (top === plan.checkout) record("provenance", { foreign: [below.slice(1)] });
    return;
  }
  const installed = below.slice(below.lastIndexOf("/node_modules/"));
  const copy = plan.packages.find((own) => installed.startsWith(`/node_modules/${own}/`));
  if (copy && fs.existsSync(file) && fs.realpathSync(file) === file) {
    record("provenance", { stale: [`node_modules/${copy}`] });
  }
}

/**
 * @param {any} owner
 * @param {string} name
 */
function watch(owner, name) {
  owner[name] = new Proxy(owner[name], {
    apply(read, self, values) {
      if (typeof values[0] === "string" || values[0] instanceof URL) {
        try {
          noteRead(values[0]);
        } catch {
          // The read itself will say what is wrong with its argument.
        }
      }
      return Reflect.apply(read, self, values);
    },
  });
}

addArguments();
leaveIfNotSelected();
watch(fs, "readFileSync");
watch(fs.promises, "readFile");
nodeModule.syncBuiltinESMExports();
process.on("exit", () => Object.keys(require.cache).forEach(noteRead));
