// Narrows a Vitest run, and records each result.
import { createRequire } from "node:module";
import support from "./support.cjs";

/**
 * @typedef {{
 *   type: string, name: string, mode: string, filepath?: string, tasks?: Task[], fails?: boolean,
 *   result?: { state: string, errors?: unknown[] },
 * }} Task
 */

/**
 * @param {Task} task
 * @param {string} file
 * @param {string[]} names
 * @param {boolean} setUpFailed
 */
function visit(task, file, names, setUpFailed) {
  const state = task.result?.state;
  const errors = state === "fail" ? (task.result?.errors ?? []) : [];
  const error = errors.length > 0 ? support.describe(errors[0]) : "";
  if (task.tasks) {
    if (error) support.record("tests", { status: "broken", file, names, error });
    for (const inner of task.tasks) visit(inner, file, [...names, inner.name], setUpFailed || error !== "");
  } else if (task.fails) {
    support.record("tests", { status: state === "fail" ? "unexpected-pass" : "skipped", file, names });
  } else if (state === "pass" || state === "fail") {
    support.record("tests", { status: state === "pass" ? "passed" : "error", file, names, error });
  } else if (!setUpFailed) {
    support.record("tests", { status: "skipped", file, names });
  }
}

/**
 * Leaves only the selected files among those that one of Vitest's projects finds.
 * @param {any} project
 */
function narrowFiles(project) {
  const find = project.globTestFiles?.bind(project);
  if (!find) return;
  project.globTestFiles = async (/** @type {unknown[]} */ ...filters) => {
    const found = await find(...filters);
    if (Array.isArray(found)) return found.filter(support.isSelected);
    const lists = ["testFiles", "typecheckTestFiles"].map((key) => [key, found[key]?.filter(support.isSelected)]);
    return { ...found, ...Object.fromEntries(lists) };
  };
}

export default class Reporter {
  finished = false;

  /**
   * By now Vitest has merged its flags and its settings, so the project's own filters are known.
   * @param {any} vitest
   */
  onInit(vitest) {
    const projects = vitest.projects ?? [];
    const override = vitest.configOverride?.testNamePattern ? [vitest.configOverride] : [];
    for (const config of new Set([vitest.config, ...override, ...projects.map((/** @type {any} */ it) => it.config)])) {
      const theirs = config.testNamePattern ? new RegExp(config.testNamePattern) : undefined;
      if (support.plan.names) config.testNamePattern = new RegExp(support.narrowed(theirs?.source) ?? "", theirs?.flags);
      if (config.snapshotOptions?.updateSnapshot === "all") config.snapshotOptions.updateSnapshot = "new";
    }
    if (support.plan.files) projects.forEach(narrowFiles);
    if (vitest.coverageProvider?.options) vitest.coverageProvider.options.thresholds = undefined;
    if (support.serves) createRequire(import.meta.url)("./vitest-worker.cjs").makeWorker(vitest, () => (this.finished = false));
  }

  /**
   * Vitest 3 and earlier.
   * @param {Task[]} files
   */
  onFinished(files = []) {
    if (this.finished) return;
    this.finished = true;
    for (const file of files) visit(file, file.filepath ?? file.name, [], false);
    support.record("tests", { status: "finished" });
  }

  /** @param {{ task: Task }[]} modules */
  onTestRunEnd(modules) {
    this.onFinished(modules.map((module) => module.task));
  }
}
