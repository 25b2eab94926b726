// A real vault, the real binary serving it, and real Chromium looking at it.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";
import { chromium } from "playwright-core";

const binary = resolve(process.env.LORE_BINARY ?? "../../target/debug/lore-under-test");
const folders = (process.env.PATH ?? "").split(delimiter);
const executablePath = ["chromium", "chromium-browser", "google-chrome"]
  .flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
assert.ok(executablePath, "These tests need Chromium on the PATH.");
const browser = await chromium.launch({
  executablePath,
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});
after(() => browser.close());

/** @param {import("node:test").TestContext} test */
export function vault(test) {
  const home = mkdtempSync(join(tmpdir(), "lore-"));
  const options = { cwd: home, env: { PATH: process.env.PATH, HOME: home, USER: "test", LORE_ROOT: join(home, "vault") } };
  /** @param {string[]} words */
  const lore = (...words) => JSON.parse(execFileSync(binary, ["--json", ...words], { ...options, encoding: "utf8" })).data;
  /** @param {string} path @param {string} text */
  function write(path, text) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), text);
  }

  /** The test fails on a console error, a dialog, or a request to anywhere else. @param {import("playwright-core").BrowserContextOptions} settings */
  async function open(settings = {}) {
    const server = spawn(binary, ["--json", "dashboard", "--no-open", "--port", "0"], options);
    const [line] = await once(createInterface(server.stdout), "line");
    const { origin: url, search } = new URL(JSON.parse(line).data.url);
    const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...settings });
    const page = await context.newPage();
    /** @type {string[]} */
    const faults = [];
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`) && dialog.dismiss());
    await context.route((wanted) => wanted.origin !== url, (route) => {
      faults.push(`a request to ${route.request().url()}`);
      return route.abort();
    });
    test.after(async () => {
      const found = [...faults];
      await context.close();
      server.kill();
      await once(server, "exit");
      rmSync(home, { recursive: true });
      assert.deepEqual(found, []);
    });
    /** @param {string} address */
    async function visit(address) {
      await page.goto("about:blank");
      await page.goto(`${url}/${search}#/${address}`);
      await page.locator("main[aria-busy=false]").waitFor();
    }
    /** @param {string} selector @param {string | RegExp} hasText */
    const sees = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
    return { page, url, visit, sees };
  }

  lore("init", "--no-set-default");
  return { lore, write, open };
}
