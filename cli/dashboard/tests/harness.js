// A real vault, the real binary serving it, and real Chromium looking at it.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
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

export const VIEWS = ["overview", "reader", "history", "sources", "graph", "health"];
export const HERONS = "wiki/sources/herons.md";

/** @param {import("node:test").TestContext} test */
export function birds(test) {
  const made = vault(test);
  made.write("notes/herons.md", "# Herons\n\nHerons wade in shallow water to catch fish.\n");
  made.write("notes/苍鹭.md", "# 苍鹭\n\n苍鹭是一种在浅水中捕鱼的涉禽，常常长时间站立不动。\n");
  made.lore("ingest", "notes", "--apply");
  made.write("vault/wiki/pages/guide.md", [
    "# Field guide", "See [[Herons]] and [[Dodos]].", "| Bird | Legs |\n|---|--:|\n| Heron | 2 |", "```sh\nlook --closely\n```", "- one\n  - two\n",
  ].join("\n\n"));
  made.lore("status");
  return made;
}

/** A page with enough paragraphs to scroll. @param {number} count */
export function paragraphs(count) {
  return Array.from({ length: count }, (_, place) => `Paragraph ${place} tells of the marsh at hour ${place}.`).join("\n\n");
}

/** Whether all of it is on the screen, with nothing over it. @param {import("playwright-core").Locator} locator */
export function isInSight(locator) {
  return locator.evaluate((element) => [...element.getClientRects()].every(({ left, top, bottom }) =>
    [top + 2, bottom - 2].every((y) => element.contains(document.elementFromPoint(left + 2, y)))));
}

/** @param {import("node:test").TestContext} test */
export function vault(test) {
  const home = mkdtempSync(join(tmpdir(), "lore-"));
  const options = { cwd: home, env: { PATH: process.env.PATH, HOME: home, USER: "test", LORE_ROOT: join(home, "vault") } };
  /** @param {Record<string, string>} variables */
  const loreWith = (variables) => (/** @type {string[]} */ ...words) =>
    JSON.parse(execFileSync(binary, ["--json", ...words], { ...options, env: { ...options.env, ...variables }, encoding: "utf8" })).data;
  // With a folder of turns, the binary's clock stands in June 2026.
  const [lore, longAgo] = [loreWith({}), loreWith({ LORE_TEST_TURNS: mkdtempSync(join(home, "turns-")) })];
  /** @param {string} path @param {(text: string) => string} change */
  const edit = (path, change) => write(path, change(readFileSync(join(home, path), "utf8")));
  /** @param {string} path @param {string | Buffer} text */
  function write(path, text) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), text);
  }

  /** The test fails on a console error, a dialog, or a request to anywhere else. @param {import("playwright-core").BrowserContextOptions} settings */
  async function open(settings = {}) {
    /** @param {string} port */
    async function serve(port) {
      const server = spawn(binary, ["--json", "dashboard", "--no-open", "--port", port], options);
      const [line] = await once(createInterface(server.stdout), "line");
      return { server, address: new URL(JSON.parse(line).data.url) };
    }
    let { server, address: printed } = await serve("0");
    const url = printed.origin;
    const stop = async () => void (server.kill() && (await once(server, "exit")));
    const start = async () => void ({ server, address: printed } = await serve(printed.port));
    const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, permissions: ["clipboard-read", "clipboard-write"], ...settings });
    context.setDefaultTimeout(20_000);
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
      await stop();
      rmSync(home, { recursive: true });
      assert.deepEqual(found, []);
    });
    /** @param {string} address */
    async function visit(address) {
      await page.goto("about:blank");
      await page.goto(`${url}/${printed.search}#/${address}`);
      await isDrawn();
    }
    const isDrawn = () => page.locator("main[aria-busy=false]").waitFor();
    /** Copies a command that the page offers, and runs it in a shell, in another folder. @param {string} within @param {string} hasText */
    async function run(within, hasText) {
      const button = page.locator(`${within} .command`, { hasText }).first().locator("button");
      await button.click();
      await button.getByText("Copied").waitFor();
      const line = await page.evaluate(() => navigator.clipboard.readText());
      const env = { ...options.env, LORE_ROOT: undefined, LORE: binary };
      return execFileSync("sh", ["-c", `lore() { "$LORE" "$@"; }; ${line}`], { cwd: tmpdir(), env, encoding: "utf8" });
    }
    /** @param {string} selector @param {string | RegExp} hasText */
    const sees = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
    /** @param {string} selector */
    const loses = (selector) => page.locator(selector).first().waitFor({ state: "detached" });
    return { page, url, visit, isDrawn, sees, loses, run, stop, start, faults };
  }

  lore("init", "--no-set-default");
  return { home, lore, longAgo, write, edit, open };
}
