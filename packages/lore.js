#!/usr/bin/env node
// Runs the binary that npm has installed for this system, and ends as it does.

import { spawn } from "node:child_process";
import { createRequire } from "node:module";

const name = `lore-wiki-${process.platform}-${process.arch}`;

/** @param {string} cause @returns {never} */
function fail(cause) {
  console.error(`error: ${cause}. Install lore-wiki again with its optional dependencies, or build it with \`cargo install lore-wiki\`.`);
  process.exit(1);
}

function program() {
  try {
    return createRequire(import.meta.url).resolve(`${name}/lore${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    return fail(`the package ${name}, which would have the binary for this system, is not installed`);
  }
}

const lore = spawn(program(), process.argv.slice(2), { stdio: "inherit" });
// An agent stops its MCP server by a signal to this process alone. Windows sends Ctrl-C to both, and has no other.
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
  process.on(signal, () => process.platform === "win32" || lore.kill(signal));
}
lore.on("error", (error) => fail(`the binary in ${name} cannot be run (${error.message})`));
lore.on("exit", (code, signal) => {
  if (signal) process.removeAllListeners(signal).kill(process.pid, signal);
  process.exitCode = code ?? 1;
});
