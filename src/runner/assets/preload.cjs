// Loaded into every Node process of a test run. It has the runners report to us, however a script
// starts them, and notes any of the project's code that is read from outside the sandbox.
"use strict";
const fs = require("node:fs");
const path = require("node:path");
const nodeModule = require("node:module");
const { fileURLToPath } = require("node:url");
const { plan, record, around } = require("./support.cjs");

/** @type {Set<string>} */
const noted = new Set();

/** @param {unknown} target */
function noteRead(target) {
  const name = String(target).startsWith("file:") ? fileURLToPath(String(target)) : String(target);
  if (!/\.([cm]?[jt]sx?|vue|svelte|node|wasm)$/.test(name) || noted.has(name)) return;
  noted.add(name);
  const file = path.resolve(name);
  const inside = (/** @type {string} */ folder) => file.startsWith(folder + path.sep);
  const top = [plan.sandbox, ...plan.checkouts].find(inside);
  if (!top || inside(__dirname)) return;
  const below = file.slice(top.length);
  if (!/\/(node_modules|\.yarn)\/|\/\.pnp\./.test(below)) {
    if (top !== plan.sandbox) record("provenance", { foreign: [below.slice(1)] });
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
  around(owner, name, (read, [target]) => {
    if (typeof target === "string" || target instanceof URL) {
      try {
        noteRead(target);
      } catch {
        // The read itself will say what is wrong with its argument.
      }
    }
    return read();
  });
}

/**
 * Where a sandbox forbids asking about a socket, as Codex's does, Node throws away what a child writes to its parent.
 * `node --test` would then hear of no test. The socket can still be written as a file.
 * @param {"stdout" | "stderr"} name
 */
function keepOutput(name) {
  const described = Object.getOwnPropertyDescriptor(process, name);
  const [usual, { writeSync, fstatSync }] = [described?.get, fs];
  if (!usual) return;
  const get = () => {
    const stream = usual.call(process);
    if (stream.fd && !stream._type && fstatSync(stream.fd).isSocket()) {
      stream._type = "fs";
      stream._write = (/** @type {Buffer} */ bytes, /** @type {unknown} */ _, /** @type {() => void} */ done) => {
        try {
          for (let at = 0; at < bytes.length; ) at += writeSync(stream.fd, bytes, at);
        } catch {
          // Nobody is listening any more.
        }
        done();
      };
    }
    return stream;
  };
  Object.defineProperty(process, name, { ...described, get });
}

keepOutput("stdout");
keepOutput("stderr");
if (plan.watched.length > 0) require("./probe.cjs");
require("./runners.cjs").prepare();
watch(fs, "readFileSync");
watch(fs.promises, "readFile");
nodeModule.syncBuiltinESMExports();
process.on("exit", () => Object.keys(require.cache).forEach(noteRead));
