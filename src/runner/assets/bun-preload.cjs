// Loaded before the tests of `bun test`, which share one process.
"use strict";
require("./support.cjs").guardExit(() => true);
