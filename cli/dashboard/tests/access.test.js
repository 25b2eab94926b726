// The graph, a phone, the keyboard, and what axe can check.

import assert from "node:assert/strict";
import { test } from "node:test";
import axe from "axe-core";
import { HERONS, VIEWS, birds, isInSight, paragraphs } from "./harness.js";

test("the graph can be searched, and each label opens its own page", async (context) => {
  const { page, visit, sees } = await birds(context).open();
  for (const title of ["Herons", "苍鹭", "Field guide"]) {
    await visit("graph");
    await page.locator("#graph[data-settled]").waitFor();
    await page.locator(".stage a", { hasText: title }).click();
    await sees(".prose h1", title);
  }
  await visit("graph");
  await page.locator("#graph[data-settled]").waitFor();
  const isDrawn = (/** @type {HTMLCanvasElement} */ canvas) => canvas.getContext("2d")?.getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean);
  assert.ok(await page.locator("#graph").evaluate(isDrawn));
  await page.keyboard.type("/guide");
  await sees(".stage a:only-of-type", "Field guide");
  await page.keyboard.press("Enter");
  await sees("h1", "Around Field guide");
  await sees("#size", "2 pages, 1 link");
});

test("the graph's zoom stays through a write, a reload and going back", async (context) => {
  const { lore, open } = birds(context);
  const { page, visit, sees } = await open();
  await visit("graph");
  /** @returns {Promise<string>} */
  const zoom = () => page.locator(".stage:has(#graph[data-settled])").evaluate((stage) => String(Reflect.get(stage, "__zoom")));
  const fitted = await zoom();
  await page.locator("#graph").press("-");
  await page.locator("#graph").press("ArrowLeft");
  const steered = await zoom();
  assert.notEqual(steered, fitted);
  lore("remember", "Owls hoot.");
  await sees("#size", "4 pages");
  assert.equal(await zoom(), steered);
  await page.reload();
  assert.equal(await zoom(), steered);
  await page.locator("aside .result").first().click();
  await sees("h1", "Around");
  await page.goBack();
  await sees("h1", "The whole wiki");
  assert.equal(await zoom(), steered);
  await page.locator("#fit").click();
  assert.notEqual(await zoom(), steered);
});

test("on a phone the evidence never covers its sentence", async (context) => {
  const { write, open } = birds(context);
  write("vault/wiki/pages/marsh.md", `# Marsh\n\n${paragraphs(40)}\n`);
  const { page, visit, sees } = await open({ viewport: { width: 375, height: 667 } });
  await visit("reader?path=Marsh");
  for (const number of [5, 39]) {
    const block = page.locator(".prose p", { hasText: `Paragraph ${number} ` });
    await block.evaluate((element) => element.scrollIntoView({ block: "end" }));
    await block.click();
    await sees("#evidence.open", "Written by");
    assert.ok(await isInSight(block), `paragraph ${number}`);
    await visit(new URL(page.url()).hash.slice(2));
    assert.ok(await isInSight(block), `paragraph ${number}, from its address`);
    await page.keyboard.press("Escape");
  }
});

test("every view fits a phone and passes axe, in both themes", async (context) => {
  const { lore, write, open } = birds(context);
  const callouts = ["note", "tip", "warning", "bug", "example", "quote"].map((kind) => `> [!${kind}]\n> See [[Herons]] and #birds.`);
  write("vault/wiki/pages/kinds.md", `---\ntype: topic\ntags: [birds]\nseen: true\n---\n\n${callouts.join("\n\n")}\n\n![[guide]]\n`);
  const [{ sources: [id] }] = lore("wiki", "blame", HERONS);
  write("notes/herons.md", "# Herons\n\nHerons nest in trees.\n");
  const { snapshot } = lore("source", "sync", id);
  lore("remember", "Owls hoot.");
  const { transaction } = lore("undo");
  lore("context", "herons");
  const { page, visit, sees } = await open({ viewport: { width: 375, height: 700 }, colorScheme: "dark" });
  await visit(`reader?path=${HERONS}`);
  await page.locator(".prose .flagged").click();
  const views = [
    ...VIEWS, new URL(page.url()).hash.slice(2), "reader?q=where do herons nest", "reader?path=wiki/pages/kinds.md", `history?id=${transaction}`,
    `sources?id=${id}&withdraw=preview`, `sources?id=${id}&snapshot=${snapshot.snapshot_id}&locator=line:3-3&mark=nest`, "reader?path=苍鹭",
  ];
  for (const [theme, width] of /** @type {const} */ ([["dark", 375], ["light", 1280]])) {
    await page.setViewportSize({ width, height: 700 });
    for (const view of views) {
      await visit(view);
      assert.deepEqual(await page.evaluate(() => [document.documentElement.dataset.theme, document.documentElement.scrollWidth]), [theme, width], view);
      await page.evaluate(axe.source);
      const { violations } = /** @type {import("axe-core").AxeResults} */ (await page.evaluate("axe.run({ preload: false })"));
      assert.deepEqual(violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`)), [], `${theme} ${view}`);
    }
    await sees(".prose[lang=zh]", "涉禽");
    await page.locator("#theme").click();
  }
});
