import assert from "node:assert/strict";
import { test } from "node:test";
import { HERONS, VIEWS, birds, vault } from "./harness.js";

test("an empty vault says what to do in every view", async (context) => {
  const { visit, sees } = await vault(context).open();
  for (const view of ["overview", "reader", "sources", "graph"]) {
    await visit(view);
    await sees(".command", "lore ingest");
  }
  await visit("history");
  await sees(".timeline li", "init");
  await visit("health");
  await sees("h1", "Nothing to mend");
});

test("the overview shows counts and recalls, and follows writes", async (context) => {
  const { lore, open } = birds(context);
  const { page, visit, sees } = await open();
  await visit("overview");
  await sees(".tile", `Pages${lore("status").wiki_pages}`);
  await sees(".card", "Nothing was recalled");
  await page.locator(".chart canvas").nth(1).waitFor();
  lore("query", "prepare", "where do herons wade");
  await sees(".card:has(h2:text('Hot')) li", "Herons");
  await sees("h2", "1 query");
});

test("the reader finds a page as it is typed, and follows links both ways", async (context) => {
  const { lore, open } = birds(context);
  const { page, visit, sees } = await open();
  await visit("overview");
  // The first word is typed while the search box is held back.
  /** @type {import("playwright-core").Route[]} */
  const held = [];
  let isHolding = true;
  await page.route("**/view/pages*", (route) => (isHolding ? held.push(route) : route.continue()));
  await page.keyboard.type("/field");
  isHolding = false;
  await Promise.all(held.map((route) => route.continue()));
  await page.locator("#search:focus").waitFor();
  await page.keyboard.type(" gu");
  assert.equal(await page.locator("#search").inputValue(), "field gu");
  await page.keyboard.press("Enter");
  await sees(".prose td.right", "2");
  await sees(".prose pre", "look --closely");
  await sees(".prose .broken", "Dodos");
  await page.locator(".prose a", { hasText: "Herons" }).click();
  await sees("aside .rows a", "Field guide");
  await page.goBack();
  await sees(".prose h1", "Field guide");
  await page.goBack();
  await sees(".hits li:only-child", "Field guide");
  assert.equal(lore("usage", "stats").usage.tracked_queries, 0);
});

test("a block shows its writer and its quote, and a flagged one is marked", async (context) => {
  const { lore, write, open } = birds(context);
  const { page, visit, sees } = await open();
  await visit(`reader?path=${HERONS}`);
  assert.equal(await page.locator(".prose h2", { hasText: "Evidence" }).count(), 0);
  await page.locator(".prose [data-block]", { hasText: "shallow water" }).last().click();
  await sees("#evidence mark[data-line='3']", "Herons wade in shallow water to catch fish.");
  await sees("#evidence", "Written by lore/");
  write("notes/herons.md", "# Herons\n\nHerons nest in trees.\n");
  lore("source", "sync", "--all");
  await sees(".prose .flagged", "shallow water");
  await sees("#evidence .notice", "no longer has the quote");

  await visit("reader?path=wiki/pages/guide.md");
  await page.locator(".prose h1").focus();
  await page.keyboard.press("ArrowDown");
  await sees(".chosen", "See Herons");
  await sees("#evidence", "Written by human:test");
});

test("history filters, shows a diff, and leads to the page as it was", async (context) => {
  const { lore, write, open } = birds(context);
  write("vault/wiki/pages/guide.md", "# Field guide\n\nRewritten.\n");
  lore("status");
  const { page, visit, sees } = await open();
  await visit("history");
  await page.locator("#actor").selectOption("human:test");
  await page.locator(".timeline li:nth-child(2):last-child").waitFor();
  await page.locator(".timeline li:first-child > div a").click();
  await sees(".diff ins", "Rewritten.");
  await sees(".diff del", "See [[Herons]]");
  await page.getByRole("link", { name: "Read it before" }).click();
  await sees(".notice", "As it was");
  await sees(".prose", "Dodos");
  await visit(`history?page=${HERONS}`);
  assert.equal(await page.locator(".timeline > li").count(), lore("wiki", "history", HERONS).length);
});

test("a source shows what it feeds, and a withdrawal that changes nothing yet", async (context) => {
  const { lore, open } = birds(context);
  const { page, visit, sees } = await open();
  const before = lore("log");
  await visit("sources");
  await page.locator("#search").fill("herons");
  await sees("h2", "1 source");
  await page.locator(".rows a").click();
  await sees(".rows li", /Herons.*block/);
  await sees(".card", "3 of 3 lines compiled");
  await page.locator("#withdraw").click();
  await sees(".diff del", "Herons wade");
  await page.locator(".command button").click();
  await sees(".command button", "Copied");
  assert.match(await page.evaluate(() => navigator.clipboard.readText()), /^lore source withdraw src_\w+ --root \S+vault$/);
  assert.deepEqual(lore("log"), before);
});

test("each finding leads to its page", async (context) => {
  const { page, visit, sees } = await birds(context).open();
  await visit("health");
  await sees("#warning-broken_link", "Dodos");
  await page.locator("#warning-broken_link .rows a").click();
  await sees(".prose h1", "Field guide");
});

test("hostile text stays text", async (context) => {
  const { lore, write, open } = vault(context);
  const attack = "<img src=x onerror=alert(1)><script>alert(2)</script>";
  write("vault/wiki/pages/drawing.svg", "<svg xmlns='http://www.w3.org/2000/svg' width='9' height='9'><script>alert(3)</script></svg>");
  write("vault/wiki/pages/trap.md", [
    `---\ntitle: "${attack}"\ntags: ["${attack}"]\nlink: "javascript:alert(8)"\ntype: "${attack}"\n---`, attack, `Inline ${attack} <a href="javascript:alert(4)">html</a> [[missing ${attack}]]`,
    "[plain](javascript:alert(5)) [mixed]( JaVaScRiPt:alert(6)) <javascript:alert(7)> [data](data:text/html,x)",
    "$\\href{javascript:alert(9)}{x}$", "![far](https://pictures.example/a.png) ![relative](//pictures.example/b.png) ![near](drawing.svg)", `${">".repeat(5000)} deep\n`,
  ].join("\n\n"));
  const { source } = lore("remember", `Owls hoot ${attack}`, "--title", attack);
  const { page, visit } = await open();
  const trap = "path=wiki/pages/trap.md";
  const entry = lore("log")[0].id;
  for (const view of [...VIEWS.filter((name) => name !== "history"), `history?id=${entry}`, `sources?id=${source.source_id}&withdraw=preview`, `graph?${trap}`, `reader?${trap}`]) {
    await visit(view);
    assert.equal(await page.locator("main script, main [onerror], main img[src=x]").count(), 0, view);
    assert.ok((await page.locator("main").textContent())?.includes("<img src=x onerror=alert(1)>"), view);
  }
  const targets = await page.locator("article [href]:not(.tag)").evaluateAll((links) => links.map((link) => link.getAttribute("href")));
  assert.deepEqual(targets, ["https://pictures.example/a.png"]);
  assert.equal(await page.locator(".prose img").count(), 1);
  await page.locator(".prose img").scrollIntoViewIfNeeded();
  await page.waitForFunction(() => document.querySelector(".prose img")?.clientWidth === 9);
});
