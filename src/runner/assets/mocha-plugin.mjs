// Finds the Mocha that is running, before it loads any test.
import { realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import reporter from "./mocha-reporter.cjs";
import support from "./support.cjs";

const entry = createRequire(realpathSync(process.argv[1] ?? "")).resolve("mocha");
const mocha = await import(pathToFileURL(entry).href);
const { prototype, Runner } = mocha.default;

if (support.serves) {
  // A worker's tests are loaded by its child. This process has the settings and the global fixtures.
  prototype.loadFilesAsync = async function () {
    this.lazyLoadFiles(true);
  };
  Runner.prototype.runAsync = async (/** @type {any} */ { files, options }) => {
    const { serveThrough } = await import("./serve.cjs");
    const grep = options.grep && [options.grep.source, options.grep.flags];
    const own = { ...options, globalSetup: undefined, globalTeardown: undefined };
    await serveThrough("mocha-child.cjs", { entry, options: own, grep, files, argv: process.argv });
    return 0;
  };
} else {
  reporter.loadSeparately(prototype);
}
