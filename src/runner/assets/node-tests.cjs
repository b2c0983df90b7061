// Follows the tests of one file under node:test, whose hooks for that differ from version to version.
"use strict";
const { createHook } = require("node:async_hooks");
const fs = require("node:fs");
const { fileURLToPath } = require("node:url");
const { around, isPlainScript, nextRequest } = require("./support.cjs");

/**
 * Hands over the prototype of Node's tests once the first is made.
 * @param {(prototype: any) => void} use
 */
function withTests(use) {
  const hook = createHook({
    init(_id, type, _trigger, resource) {
      if (type !== "Test" || !("postRun" in resource)) return;
      hook.disable();
      use(Object.getPrototypeOf(resource));
    },
  }).enable();
}

const isSuite = (/** @type {any} */ it) => !it.parent || it.constructor.name === "Suite";
/** A subtest counts as part of the test around it. */
const isOuterTest = (/** @type {any} */ it) => it.constructor.name === "Test" && it.parent && isInSuites(it);
/** @type {(it: any) => boolean} */
const isInSuites = (it) => !it.parent || (isSuite(it.parent) && isInSuites(it.parent));
/** @type {(it: any) => string[]} */
const namesOf = (it) => (it.parent ? [...namesOf(it.parent), it.name] : []);

/**
 * Tells the probes which test is running.
 * @param {string} script
 */
function showReach(script) {
  const { begin, beginScript, share } = require("./probe.cjs");
  const undo = isPlainScript(script) ? beginScript(script) : undefined;
  /** @type {WeakMap<object, () => void>} */
  const ends = new WeakMap();
  withTests((prototype) => {
    // It declares its tests through a helper.
    undo?.();
    around(prototype, "run", (call, _, test) => {
      if (isOuterTest(test)) {
        const file = test.loc?.file ?? script;
        ends.set(test, begin(file.startsWith("file:") ? fileURLToPath(file) : file, namesOf(test), undefined, test));
      }
      return call();
    });
    around(prototype, "postRun", (call, _, test) => {
      ends.get(test)?.();
      return call();
    });
    around(prototype, "runHook", (call, [kind], owner) => {
      if (kind !== "before" || !isSuite(owner) || !owner.hooks.before.length) return call();
      const end = share();
      return call().finally(end);
    });
  });
}

/** Waits for a worker's request. If that stops early, the tests after a failure are skipped and the hooks still run. */
function awaitTurn() {
  // Most tests need these, and here they load while another process has its turn.
  for (const name of ["node:test", "node:assert"]) require(name);
  const { stopsEarly } = nextRequest();
  fs.closeSync(3);
  let hasFailed = false;
  withTests((prototype) => {
    around(prototype, "postRun", (call, _, test) => {
      if (stopsEarly && isOuterTest(test) && !test.passed && !test.isTodo) hasFailed = true;
      return call();
    });
    around(prototype, "run", (call, _, test) => {
      if (hasFailed && isOuterTest(test)) Object.assign(test, { fn() {} }).skip();
      return call();
    });
  });
}

module.exports = { showReach, awaitTurn };
