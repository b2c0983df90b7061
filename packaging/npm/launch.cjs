// Starts a program from this platform's package. The hooks call that program directly, without this script.
"use strict";
const { spawn } = require("node:child_process");

/** @type {NodeJS.Signals[]} */
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];

/**
 * Exits with the status that means "the job could not be done".
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`error: ${message}`);
  process.exit(2);
}

/**
 * @param {string} name
 * @returns {string}
 */
function find(name) {
  const wanted = `@git-stdd/${process.platform}-${process.arch}`;
  try {
    return require.resolve(`${wanted}/bin/${name}`);
  } catch {
    return fail(
      `${wanted} is not installed. Install your packages again on this machine, with their optional dependencies. ` +
        "git-stdd has packages for macOS and for Linux with glibc; on Windows, use WSL.",
    );
  }
}

/** @param {string} name */
module.exports = function launch(name) {
  const program = find(name);
  const child = spawn(program, process.argv.slice(2), { stdio: "inherit" });
  // The program ends its tests before it exits, so it gets each signal and this script waits for it.
  for (const signal of SIGNALS) process.on(signal, () => child.kill(signal));
  child.on("error", (error) => fail(`cannot start ${program}: ${error.message}`));
  child.on("exit", (code) => process.exit(code ?? 2));
};
