// Runs the test files of a worker's requests, as one of Jest's own workers would. Each gets a fresh `vm` context.
"use strict";
const { createRequire } = require("node:module");
const fs = require("node:fs");
const { checkpoint, holdsMutableCode, answer } = require("./realm.cjs");
const { read, nextRequest } = require("./support.cjs");
const { beforeEachFile, note } = require("./jest.cjs");

/** @type {{ runner: string, globalConfig: unknown, projects: { config: any, files: string[] }[] }} */
const { runner, globalConfig, projects } = read("settings.json");
const fromRunner = createRequire(runner);
const exit = process.exit.bind(process);
/** A status that no recorded failure explains. */
const DOUBT = 2;
let stopsEarly = false;

beforeEachFile(({ global }) => {
  let hasFailed = false;
  return ({ name, test }, state) => {
    const mayRetry = () => global[Symbol.for("RETRY_TIMES")] || state.describeRetryOptions?.size;
    if (name === "test_done" && test.errors.length > 0 && stopsEarly && !mayRetry()) hasFailed = true;
    if (name === "test_start" && hasFailed) test.mode = "skip";
  };
});

/**
 * Tells ts-jest of the changed files, so that it checks their importers again, as a new process would.
 * @param {string[]} changed
 * @param {(Map<string, unknown> | undefined)[]} transforms What Jest has transformed for each project.
 * @returns {boolean} Whether it could be told.
 */
function renewTypes(changed, transforms) {
  const file = Object.keys(require.cache).find((it) => it.endsWith("/ts-jest-transformer.js"));
  if (!file) return true;
  for (const { compiler, configSet } of require(file).TsJestTransformer._cachedConfigSets ?? [{}]) {
    if (configSet?.isolatedModules) continue;
    if (!compiler?._compilerInstance?._updateMemoryCache || transforms.includes(undefined)) return false;
    for (const path of changed) {
      if (!configSet.isTestFile(path) && !/\.[cm]?tsx?$/.test(path) && !configSet.parsedTsConfig.options.allowJs) continue;
      compiler._compilerInstance._updateMemoryCache(fs.readFileSync(path, "utf8"), path);
    }
    for (const known of transforms) known?.forEach((_, key) => key.includes("/node_modules/") || known.delete(key));
  }
  return true;
}

/**
 * Transforms the changed files ahead of the tests, whose time is limited.
 * @param {string[]} changed
 */
async function getReady(changed) {
  const { createScriptTransformer } = fromRunner("@jest/transform");
  const transformers = await Promise.all(projects.map(({ config }) => createScriptTransformer(config)));
  if (!renewTypes(changed, transformers.map((it) => it._cache?.transformedFiles))) return false;
  const supportsDynamicImport = "SyntheticModule" in require("node:vm");
  const options = { supportsDynamicImport, supportsExportNamespaceFrom: false, supportsStaticESM: false, supportsTopLevelAwait: false };
  for (const file of changed) {
    try {
      transformers[0].transform(file, options);
    } catch {
      // The error comes again when a test loads the file.
    }
  }
  return true;
}

/**
 * @param {any} worker
 * @param {string[]} files
 */
async function run(worker, files) {
  let code = 0;
  for (const path of files) {
    const holders = projects.filter((project) => project.files.includes(path));
    if (holders.length === 0) return null;
    for (const { config } of holders) {
      const unloadable = (/** @type {unknown} */ error) => ({ testFilePath: path, testResults: [], testExecError: error });
      const result = await worker.worker({ config, globalConfig, path, context: {} }).catch(unloadable);
      note(result);
      if (result.testExecError || result.numFailingTests > 0) code = 1;
      if (code && stopsEarly) return code;
    }
  }
  return code;
}

async function main() {
  // Jest reports each test to the process above it.
  Object.assign(process, { send: () => true }).env.JEST_WORKER_ID = "1";
  const worker = fromRunner("./testWorker");
  await worker.setup({ serializableResolvers: projects });
  // It changes `process` for good as it loads, which would otherwise be in the middle of a test.
  createRequire(fromRunner.resolve("@jest/transform"))("write-file-atomic");
  const isStale = holdsMutableCode();
  /** @type {(() => Promise<boolean>) | undefined} */
  let restore;
  for (;;) {
    const request = nextRequest();
    stopsEarly = request.stopsEarly;
    // The next process has nothing to be told.
    if (request.changed.length > 0 && !(await getReady(request.changed))) exit(0);
    if (isStale || request.files.length === 0) {
      answer(null);
      continue;
    }
    restore ??= checkpoint();
    const code = await run(worker, request.files);
    // An environment or a transformer may have loaded the code outside the context.
    if (holdsMutableCode() || !(await restore())) exit(code ?? DOUBT);
    answer(code);
  }
}

main();
