// Figures agree with each other, and say what they mean.

import assert from "node:assert/strict";
import { test } from "node:test";
import { birds, vault } from "./harness.js";

test("links and warnings are the same in every view, and the score says why", async (context) => {
  const { lore, write, open } = birds(context);
  write("vault/wiki/pages/one.md", "[[two]], [[two]] again, and [[one]].\n");
  write("vault/wiki/pages/two.md", "[[one]] and [[Herons]].\n");
  const { growth, audit } = lore("status");
  const { visit, sees } = await open();
  await visit("overview");
  await sees(".tile", new RegExp(`^Links${growth.links}\\d`));
  await sees(".tile", `0 errors${audit.warnings} warnings`);
  await sees(".tile", new RegExp(`${growth.health} / 100.*no topic page \\(−15\\).*Warnings do not count`));
  await visit("graph");
  await sees("#size", `5 pages, ${growth.links} links`);
  await visit("health");
  await sees("#counts", `0 errors, ${audit.warnings} warnings`);
});

test("days are the reader's own, and only an old page is cold", async (context) => {
  const { lore, longAgo, open } = vault(context);
  longAgo("remember", "Dodos were large.");
  lore("remember", "Owls hoot.");
  lore("remember", "Swifts sleep aloft.");
  lore("context", "owls");
  const asked = new Date(lore("usage", "stats").usage.last_tracked_at);
  // At any moment, one of these two is on another day than UTC.
  const timeZone = asked.getUTCHours() < 11 ? "Pacific/Pago_Pago" : "Pacific/Kiritimati";
  const { page, visit, sees } = await open({ locale: "en-US", timezoneId: timeZone });
  await visit("overview");
  const day = asked.toLocaleDateString("en-US", { dateStyle: "medium", timeZone });
  assert.equal(await page.locator("#recalls").getAttribute("aria-label"), `Recalls by day. Queries: ${day}: 1`);
  await sees(".card:has(h2:text('Recent')) time", day);
  assert.deepEqual(await page.locator(".card:has(h2:text('Cold')) li a").allTextContents(), ["Dodos were large"]);
});

test("a list that is cut says so, and goes on", async (context) => {
  const { lore, write, open } = vault(context);
  for (let number = 0; number < 60; number++) write(`notes/${number}.md`, `Heron ${number} wades.\n${number ? "" : "\nAgain.\n".repeat(300)}`);
  const { transaction } = lore("import", "notes");
  for (let number = 0; number < 9; number++) lore("context", "heron");
  const { page, visit, sees } = await open();
  for (const [view, cut, items, all] of /** @type {const} */ ([
    ["reader", "The first 50 of 60.", ".hits li", 60],
    ["graph", "The first 40 of 60.", "aside .rows li", 60],
    ["overview", "The first 8 of 9.", ".card:has(h2:text('Recent')) li", 9],
    [`history?id=${transaction}`, "The first 30 of 60.", ".diff", 60],
    [`history?id=${transaction}&page=wiki/0.md`, "The first 400 of 601.", ".diff:first-of-type ins", 601],
  ])) {
    await visit(view);
    await page.locator(".cut", { hasText: cut }).locator("a").click();
    await sees(`:nth-match(${items}, ${all})`, "");
  }
});

test("history gives titles and a fact's words, and no ids", async (context) => {
  const { lore, edit, open } = birds(context);
  const { source } = lore("remember", "Owls hoot at night.", "--page", "Night birds");
  lore("source", "withdraw", source.source_id);
  lore("undo");
  edit("vault/wiki/pages/guide.md", (text) => `${text}\nMore.\n`);
  const { page, visit } = await open();
  await visit("history");
  assert.deepEqual((await page.locator(".timeline li > div > a").allTextContents()).slice(0, 4), [
    "Edited “Field guide” by hand", "Undid: Withdrew “Owls hoot at night”", "Withdrew “Owls hoot at night”", "Remembered: Owls hoot at night",
  ]);
});
