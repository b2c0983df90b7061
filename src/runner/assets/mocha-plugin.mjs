// Finds the Mocha that is running, before it loads any test.
import { realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import reporter from "./mocha-reporter.cjs";

const entry = createRequire(realpathSync(process.argv[1] ?? "")).resolve("mocha");
const mocha = await import(pathToFileURL(entry).href);
reporter.loadSeparately(mocha.default.prototype);
