// Recognises the process of a test runner or a coverage tool, and prepares it for a trial.
"use strict";
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { plan, serves, showsReach, record, isSelected, guardExit, around } = require("./support.cjs");

/**
 * Workers, and runners that a test starts, are left as they are.
 * @param {string} runner
 */
function claim(runner) {
  const { env } = process;
  env.GIT_STDD_RUNNER_STARTED = runner;
  const standIns = path.join(__dirname, "bin");
  if (env.PATH) env.PATH = env.PATH.split(":").filter((folder) => folder !== standIns).join(":");
  if (env.NODE_OPTIONS && env.GIT_STDD_REPORTER) env.NODE_OPTIONS = env.NODE_OPTIONS.replace(env.GIT_STDD_REPORTER, "");
}

/**
 * Takes flags out of this process's arguments, each with its value.
 * @param {string} switches Alternatives of a pattern. These flags may be followed by `true` or `false`.
 * @param {string} [valued] These always have a value.
 */
function drop(switches, valued = "(?!)") {
  const [isSwitch, isValued] = [new RegExp(`^(${switches})(=|$)`), new RegExp(`^(${valued})(=|$)`)];
  const given = process.argv.splice(2);
  for (let word = given.shift(); word !== undefined; word = given.shift()) {
    if (!isSwitch.test(word) && !isValued.test(word)) process.argv.push(word);
    else if (!word.includes("=") && (isValued.test(word) || /^(true|false)$/.test(given[0] ?? ""))) given.shift();
  }
}

/** @param {string[]} flags */
function add(...flags) {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...flags);
}

function vitest() {
  if (["watch", "dev"].includes(process.argv[2] ?? "")) process.argv[2] = "run";
  drop("--run|-w|--(no-)?watch|--ui|--open|--pass(WithNoTests|-with-no-tests)", "--bail");
  const changed = process.argv.findIndex((word) => /^--changed(=|$)/.test(word));
  if (changed > 0) drop("--changed", /^[^-]/.test(process.argv[changed + 1] ?? "") ? "--changed" : undefined);
  if (plan.files || serves) {
    drop("--(no-)?coverage(\\.enabled)?");
    add("--coverage.enabled=false");
  }
  // Vite may refuse to read a file outside the project, but it leaves a `data:` address to Node.
  const source = `export { default } from ${JSON.stringify(pathToFileURL(path.join(__dirname, "vitest-reporter.mjs")))}`;
  const reporter = `data:text/javascript,${encodeURIComponent(source)}`;
  add("--run", "--passWithNoTests", `--bail=${Number(plan.stopsEarly)}`, "--reporter=dot", `--reporter=${reporter}`);
}

function mocha() {
  drop("-b|--(no-)?bail|-w|--(no-)?watch|-p|--(no-)?parallel|--fail-zero", "-R|--reporter");
  add(plan.stopsEarly ? "--bail" : "--no-bail", "--no-parallel", "--watch=false", "--no-fail-zero");
  add(`--reporter=${path.join(__dirname, "mocha-reporter.cjs")}`, `--require=${path.join(__dirname, "mocha-plugin.mjs")}`);
}

function cucumber() {
  const reporter = path.join(__dirname, "cucumber-reporter.cjs");
  drop("--(no-)?fail-fast|--(no-)?strict|--publish", "--parallel");
  add("--parallel=0", "--strict", `--format="${pathToFileURL(reporter)}":"${path.join(__dirname, "cucumber.txt")}"`);
  if (plan.stopsEarly) add("--fail-fast");
  if (plan.collected) add("--dry-run");
  if (plan.scenarios && !process.argv.some((word) => word.startsWith("--name"))) add(`--name=${plan.scenarios}`);
  // It prints why its support code could not be loaded, and tells no formatter.
  let error = "";
  around(console, "error", (print, [text]) => {
    error = String(text);
    return print();
  });
  process.on("exit", () => {
    if (!require(reporter).hasFinished && error) record("tests", { status: "broken", file: process.cwd(), names: [], error });
    if (require(reporter).hasFinished || error) record("tests", { status: "finished" });
  });
}

/** `node --test` starts a process for each file. */
function nodeTestFile() {
  if (!isSelected(process.argv[1] ?? "")) process.exit(0);
  claim("node:test");
  if (showsReach) require("./node-tests.cjs").showReach(process.argv[1] ?? "");
  if (process.env.GIT_STDD_SERVES === "file") require("./node-tests.cjs").awaitTurn();
  guardExit((stack) => /at (async )?Test\./.test(stack.find((frame) => /at (async )?Test(Hook)?\.run/.test(frame)) ?? ""));
}

/** A threshold is no test, and neither a selection nor a tree without the change can be held to it. */
function coverageTool() {
  const start = process.argv.slice(2);
  if (["check-coverage", "instrument", "merge", "report"].includes(start[0] ?? "")) return;
  drop("--check-coverage|--100");
  process.argv.splice(2, 0, "--check-coverage=false");
}

/** TypeScript's compiler can write its output in spite of type errors. */
function compiler() {
  if (!process.argv.some((word) => ["-b", "--build"].includes(word))) add("--noEmitOnError", "false");
  process.on("exit", () => (process.exitCode = 0));
}

function prepare() {
  const script = process.argv[1] ?? "";
  const started = process.env.GIT_STDD_RUNNER_STARTED;
  if (started === "jest") require("./jest.cjs").prepareTests();
  if (started === "vitest" && showsReach) require("./vitest-tests.cjs").showReach();
  if (process.env.GIT_STDD_SERVES === "vitest") {
    process.env.GIT_STDD_SERVES = "1";
    require("./vitest-tests.cjs").last();
  }
  if (started) return;
  if (/\/node_modules\/.*\/(c8|nyc)(\.js)?$/.test(script)) coverageTool();
  if (plan.skipsTypes && /\/(vue-)?tsc(\.js)?$/.test(script)) return compiler();
  // Only a step that should report to us has a number.
  if (!process.env.GIT_STDD_STEP) return;
  /** @type {[RegExp, () => void][]} */
  const runners = [[/\/vitest(\.m?js)?$/, vitest], [/\/_?mocha(\.js)?$/, mocha], [/\/cucumber[-.]js$/, cucumber]];
  const runner = runners.find(([name]) => name.test(script))?.[1];
  if (runner) {
    claim(runner.name);
    record("tests", { status: "started" });
    runner();
  } else if ((process.env.NODE_TEST_CONTEXT || process.env.GIT_STDD_SERVES === "file") && script) {
    nodeTestFile();
  } else if (serves && process.execArgv.includes("--test")) {
    require("./node-worker.cjs").makeWorker();
  } else {
    require("./jest.cjs").observe(() => claim("jest"));
  }
}

module.exports = { prepare };
