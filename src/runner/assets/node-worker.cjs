// Makes a worker of `node --test`, which shows us how it would start a file. Each file gets a fresh process.
"use strict";
const { ChildProcess } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { around, recordFile } = require("./support.cjs");
const { serve, eachFile, Child } = require("./serve.cjs");

/** @param {{ args: string[], envPairs: string[] }} model */
function serveLike({ args, envPairs }) {
  const pairs = envPairs.map((pair) => pair.split(/=(.*)/s));
  const env = Object.fromEntries(pairs.filter(([name]) => !["NODE_TEST_CONTEXT", "NODE_V8_COVERAGE"].includes(name)));
  env.NODE_OPTIONS = `${(env.NODE_OPTIONS ?? "").replace(env.GIT_STDD_REPORTER, "")} ${env.GIT_STDD_REPORTER}`;
  env.GIT_STDD_SERVES = "file";
  const flags = args.slice(1, -1).filter((word) => word !== "--experimental-test-coverage");
  const start = (/** @type {string} */ file) => ({ file, child: new Child([...flags, file], env) });
  /** @type {ReturnType<typeof start> | undefined} It waits for its turn before it loads anything of the project's. */
  let spare;
  return serve((request) =>
    eachFile(request, async (file) => {
      if (spare?.file !== file) spare?.child.end();
      const { child } = spare?.child.isAlive ? spare : start(file);
      const answer = child.run();
      spare = start(request.files[request.files.indexOf(file) + 1] ?? request.files[0]);
      const { code, errors } = await answer;
      const hasFailures = /"status":"(?!passed|skipped|started|finished)/.test(fs.readFileSync(path.join(__dirname, "tests.jsonl"), "utf8"));
      if (code !== undefined && (code === 0 || !hasFailures)) recordFile(file, code !== 0, errors);
      return code;
    }),
  );
}

/** Keeps each of the runner's own processes idle until the last request. */
function makeWorker() {
  /** @type {Promise<void> | undefined} */
  let served;
  around(ChildProcess.prototype, "spawn", (spawn, [options], child) => {
    const isTest = options.envPairs.some((/** @type {string} */ pair) => pair.startsWith("NODE_TEST_CONTEXT="));
    if (!isTest) return spawn();
    served ??= serveLike(options);
    served.then(() => child.stdin.end());
    Object.assign(options, { file: "/bin/sh", args: ["sh", "-c", "read -r _; exit 0"] });
    return spawn();
  });
}

module.exports = { makeWorker };
