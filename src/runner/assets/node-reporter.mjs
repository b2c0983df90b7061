// Records each result of `node --test`.
import { resolve } from "node:path";
import support from "./support.cjs";

/**
 * @typedef {{
 *   name: string, nesting: number, file?: string, message?: string, skip?: unknown, todo?: unknown,
 *   expectFailure?: unknown,
 *   details?: { type?: string, error?: { failureType?: string, cause?: unknown, message: string } },
 * }} Data
 */

/** @type {string[]} */
const names = [];
/** @type {({ status: string, error: string } | undefined)[]} The first failure inside each open test. */
const inner = [];
/** @type {Map<string, string>} */
const stderr = new Map();

/** @param {Data} data */
function failure({ details, nesting }) {
  const kind = details?.error?.failureType;
  const error = support.describe(details?.error?.cause ?? details?.error);
  if (kind === "subtestsFailed") return inner[nesting] ?? { status: "broken", error };
  if (kind === "testTimeoutFailure") return { status: "timed-out", error };
  return { status: kind === "cancelledByParent" || details?.type === "suite" ? "broken" : "error", error };
}

/**
 * @param {Data} data
 * @param {boolean} failed
 */
function note(data, failed) {
  const { name, nesting, details } = data;
  const file = data.file?.replace(/^file:\/\//, "") ?? resolve(name);
  if (nesting === 0 && resolve(name) === file) {
    // The runner of a worker starts no file itself.
    return support.isSelected(file) && !support.serves && support.recordFile(file, failed, stderr.get(file) ?? "");
  }
  const place = { file, names: [...names.slice(0, nesting), name] };
  if (data.skip !== undefined || data.todo !== undefined || (data.expectFailure && !failed)) {
    return support.record("tests", { status: "skipped", ...place });
  }
  const result = failed ? failure(data) : { status: "passed", error: "" };
  if (data.expectFailure) result.status = "unexpected-pass";
  if (failed && nesting > 0) inner[nesting - 1] ??= result;
  if (details?.type !== "suite" || (failed && details.error?.failureType !== "subtestsFailed")) {
    support.record("tests", { ...result, ...place });
  }
}

/** @param {AsyncIterable<{ type: string, data: Data }>} events */
export default async function* report(events) {
  support.record("tests", { status: "started" });
  for await (const { type, data } of events) {
    if (type === "test:start") {
      names[data.nesting] = data.name;
      inner[data.nesting] = undefined;
    } else if (type === "test:stderr") {
      const file = resolve(data.file ?? "");
      stderr.set(file, ((stderr.get(file) ?? "") + data.message).slice(-8000));
    } else if (type === "test:pass" || type === "test:fail") {
      note(data, type === "test:fail");
    } else if (type === "test:plan" && data.nesting === 0) {
      // With `--test-force-exit`, the process may end before the events do.
      support.record("tests", { status: "finished" });
    }
  }
  yield "";
}
