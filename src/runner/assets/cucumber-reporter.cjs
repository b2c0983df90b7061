// A formatter for cucumber-js that records the result of each scenario.
"use strict";
const path = require("node:path");
const { plan, showsReach, record } = require("./support.cjs");

/**
 * @typedef {{ id: string, keyword?: string, name?: string, cells?: { value: string }[] }} Written
 * @typedef {{ id: string, text: string, astNodeIds: string[] }} Step
 * @typedef {{ id: string, uri: string, astNodeIds: string[], steps: Step[] }} Pickle
 * @typedef {{ status: string, message?: string, exception?: { type?: string, message?: string, stackTrace?: string } }} Result
 * @typedef {{ pickle: Pickle, steps: Map<string, string | undefined>, results: [Step | undefined, Result][], end(): void }} Attempt
 */

/** The scenarios, steps and rows of the feature files, by their ids. @type {Map<string, Written>} */
const written = new Map();

/** @param {any} node */
function remember(node) {
  if (node === null || typeof node !== "object") return;
  if (node.id) written.set(node.id, node);
  Object.values(node).forEach(remember);
}

/**
 * @param {Pickle} pickle
 * @returns {[string, string[]]}
 */
function place(pickle) {
  const [scenario, row] = pickle.astNodeIds.map((id) => written.get(id));
  const values = row?.cells ? [row.cells.map((cell) => cell.value).join(" | ")] : [];
  return [path.resolve(pickle.uri), [scenario?.name ?? "", ...values]];
}

/** @param {Attempt} attempt */
function outcome({ pickle, results }) {
  const [step, result] = results.find(([, it]) => !["PASSED", "SKIPPED"].includes(it.status)) ?? [];
  if (result?.status === "UNDEFINED" && step) {
    const keyword = written.get(step.astNodeIds[0] ?? "")?.keyword ?? "";
    return { status: plan.collected ? "skipped" : "unloadable", error: `${plan.undefinedStep} \`${keyword}${step.text}\`` };
  } else if (result?.status === "FAILED") {
    return { status: step ? "error" : "broken", error: result.message ?? "" };
  } else if (result) {
    return { status: "unloadable", error: result.message ?? `a step is ${result.status.toLowerCase()}` };
  } else if (plan.collected && pickle.steps.length > 0) {
    return { status: "skipped", error: plan.collected };
  }
  const hasPassed = pickle.steps.length > 0 && results.every(([, it]) => it.status === "PASSED");
  return { status: hasPassed ? "passed" : "skipped", error: "" };
}

class Reporter {
  /** @param {{ eventBroadcaster: import("node:events").EventEmitter }} options */
  constructor({ eventBroadcaster }) {
    /** @type {Map<string, any>} */
    const known = new Map();
    /** @type {Map<string, Attempt>} */
    const attempts = new Map();
    eventBroadcaster.on("envelope", (/** @type {Record<string, any>} */ envelope) => {
      const { gherkinDocument, pickle, testCase, testCaseStarted, testStepFinished, testCaseFinished } = envelope;
      const attempt = attempts.get((testStepFinished ?? testCaseFinished)?.testCaseStartedId);
      if (gherkinDocument) remember(gherkinDocument);
      if (pickle ?? testCase) known.set((pickle ?? testCase).id, pickle ?? testCase);
      if (testCaseStarted) {
        const { pickleId, testSteps } = known.get(testCaseStarted.testCaseId);
        const steps = new Map(testSteps.map((/** @type {any} */ it) => [it.id, it.pickleStepId]));
        const end = showsReach ? require("./probe.cjs").begin(...place(known.get(pickleId))) : () => {};
        attempts.set(testCaseStarted.id, { pickle: known.get(pickleId), steps, results: [], end });
      } else if (attempt && testStepFinished) {
        const id = attempt.steps.get(testStepFinished.testStepId);
        attempt.results.push([attempt.pickle.steps.find((it) => it.id === id), testStepFinished.testStepResult]);
      } else if (attempt) {
        attempt.end();
        const [file, names] = place(attempt.pickle);
        if (!testCaseFinished.willBeRetried) record("tests", { file, names, ...outcome(attempt) });
      } else if (envelope.parseError) {
        const { source, message } = envelope.parseError;
        record("tests", { status: "unloadable", file: path.resolve(source.uri), names: [], error: message });
      } else if (envelope.testRunFinished) {
        Reporter.hasFinished = true;
      }
    });
  }

  static hasFinished = false;

  async finished() {}
}

module.exports = Reporter;
