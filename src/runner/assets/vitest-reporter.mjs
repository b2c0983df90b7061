// Records each result of a Vitest run.
import support from "./support.cjs";

/**
 * @typedef {{
 *   type: string, name: string, mode: string, filepath?: string, tasks?: Task[],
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
  } else if (state === "pass" || state === "fail") {
    support.record("tests", { status: state === "pass" ? "passed" : "error", file, names, error });
  } else if (!setUpFailed) {
    support.record("tests", { status: "skipped", file, names });
  }
}

export default class Reporter {
  finished = false;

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
