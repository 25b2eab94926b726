// Addresses last, and neither a write nor a restart disturbs a reader.

import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { birds, isInSight, paragraphs } from "./harness.js";

const MARSH = "wiki/pages/marsh.md";

/** A long page, scrolled to a block that is chosen. @param {import("node:test").TestContext} context */
async function reading(context) {
  const made = birds(context);
  made.write(`vault/${MARSH}`, `# Marsh\n\n${paragraphs(120)}\n`);
  const opened = await made.open();
  await opened.visit(`reader?path=${MARSH}`);
  const block = opened.page.locator(".prose p", { hasText: "Paragraph 70 " });
  await block.click();
  await opened.sees("#evidence", "Written by");
  const height = async () => Math.round((await block.boundingBox())?.y ?? NaN);
  await opened.page.waitForFunction(() => history.state?.place?.top === scrollY);
  return { ...made, ...opened, block, height };
}

test("a reload and going back come to the same place and block", async (context) => {
  const { page, sees, isDrawn, height } = await reading(context);
  const before = await height();
  await page.reload();
  await sees(".chosen", "Paragraph 70 ");
  await isDrawn();
  assert.equal(await height(), before);
  for (const leave of [() => page.locator("aside a", { hasText: "History" }).click(), () => page.keyboard.press("3")]) {
    await leave();
    await sees("h1", "History");
    await page.goBack();
    await sees(".chosen", "Paragraph 70 ");
    assert.equal(await height(), before);
  }
});

test("a copied address finds its block after the page has changed, or says that it is gone", async (context) => {
  const { lore, edit, page, visit, sees, block } = await reading(context);
  const copied = new URL(page.url()).hash.slice(2);
  edit(`vault/${MARSH}`, (text) => text.replace("# Marsh", `# Marsh\n\n${"A new opening.\n\n".repeat(30)}`).replace("at hour 70.", "at hour 70, at low tide."));
  lore("wiki", "rename", MARSH, "wiki/places/fen.md");
  await visit(copied);
  await sees(".chosen", "at hour 70, at low tide.");
  assert.ok(await isInSight(block));
  edit("vault/wiki/places/fen.md", (text) => text.replace(/Paragraph 70 .*\n\n/, ""));
  await visit(copied);
  await sees(".notice", "has left the page");
  assert.equal(await page.locator(".chosen").count(), 0);
});

test("a write to the page that is being read moves nothing", async (context) => {
  const { edit, page, sees, height } = await reading(context);
  const before = await height();
  edit(`vault/${MARSH}`, (text) => text.replace("# Marsh", "# Marsh\n\nA new opening."));
  await sees(".prose p", "A new opening.");
  assert.ok(Math.abs((await height()) - before) <= 1, "Scrolling goes by whole pixels, so it may differ by one.");
  assert.match(await page.locator(".chosen:focus").innerText(), /^Paragraph 70 /);
});

test("a write brings a list up to date, and leaves what is being typed", async (context) => {
  const { lore, open } = birds(context);
  const { page, visit, sees } = await open();
  for (const [view, field, list, fact] of [
    ["history", "#page", ".timeline", "Owls hoot."], ["sources", "#search", ".rows", "Owls hunt."], ["reader", "#search", ".passages", "Owls roost."],
  ]) {
    await visit(view);
    await page.locator(field).pressSequentially("owls");
    await page.keyboard.press("ArrowLeft");
    lore("remember", fact);
    await sees(list, fact.slice(0, -1));
    await page.keyboard.type("!");
    assert.equal(await page.locator(`${field}:focus`).inputValue(), "owl!s", view);
  }
});

test("a stopped server is a plain message, and the page goes on once it is back", async (context) => {
  const { home, lore, open } = birds(context);
  const { page, visit, sees, loses, stop, start, faults } = await open();
  await visit("overview");
  await stop();
  await sees("#connection", "The dashboard has stopped.");
  await page.keyboard.press("3");
  await sees("main .notice", "The dashboard has stopped.");
  lore("remember", "Owls hoot.");
  await start();
  await sees(".timeline", "Owls hoot");
  await loses("#connection .notice");

  // A server that does not know the page's key lets it in no more than any stranger.
  await stop();
  rmSync(join(home, "vault/.lore/dashboard"), { recursive: true });
  await start();
  await sees("#connection", "Open the address that lore dashboard printed");
  assert.ok(faults.splice(0).every((fault) => fault.startsWith("Failed to load resource")));
  await visit("overview");
  faults.splice(0);
});

test("history's filters take part of a title, and leave the focus and the way back alone", async (context) => {
  const { page, visit, sees } = await birds(context).open();
  await visit("overview");
  await page.getByRole("link", { name: "History" }).click();
  await page.locator("#page").pressSequentially("field g");
  await page.keyboard.press("Tab");
  await sees(".meta", "Only what concerns Field guide");
  assert.equal(await page.locator("#source:focus").count(), 1);
  await page.keyboard.type("her");
  await page.goBack();
  await sees("nav a[aria-current]", "Overview");
  assert.match(page.url(), /#\/overview$/);
});
