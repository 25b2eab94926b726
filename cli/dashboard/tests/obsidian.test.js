// Notes look as they do in Obsidian.

import assert from "node:assert/strict";
import { test } from "node:test";
import { isInSight, paragraphs, vault } from "./harness.js";

const TRIP = `---
rating: 4.50
visited: true
guide: "[[Birds]]"
tags: [trips/coast]
aliases: [Outing]
---

Seen %%by nobody%%at dawn #early, for $5 and $6.

%%
A private paragraph.

And another.
%%

> [!warning] Mind the tide
> It comes in fast.

> [!tip]-
> Bring boots.

The area is $\\pi r^2$.

$$
\\frac{a}{b}
$$

![[Birds#Owls]]

![[Birds#^wade]]

![[Trip]]

See [[Birds#^wade]].

![[map.svg|120]] ![A map|60x30](map.svg)
`;

/** @param {import("node:test").TestContext} context */
async function imported(context) {
  const { lore, write, open } = vault(context);
  write("notes/Trip.md", TRIP);
  write("notes/Birds.md", `## Owls\n\nOwls hoot.\n\n## Marsh\n\n${paragraphs(50)}\n\nHerons wade. ^wade\n\n${paragraphs(50)}\n`);
  write("notes/Ferry.md", "The ferry leaves at six. #trips\n");
  write("notes/Other.md", "Our trips are long. #tripsy\n");
  write("notes/map.svg", "<svg xmlns='http://www.w3.org/2000/svg' width='400' height='200'/>");
  lore("import", "notes");
  const opened = await open();
  await opened.visit("reader?path=Trip");
  return opened;
}

test("properties, callouts, comments, formulas and picture sizes", async (context) => {
  const { page, sees } = await imported(context);
  assert.deepEqual(await page.locator("#properties dt").allTextContents(), ["rating", "visited", "guide", "tags", "aliases"]);
  assert.deepEqual(await page.locator("#properties dd").allTextContents(), ["4.50", "☑", "Birds", "#trips/coast", "Outing"]);
  await sees("#properties a", "Birds");
  await sees(".prose p", /^Seen at dawn #early, for \$5 and \$6.$/);
  assert.doesNotMatch(await page.locator(".prose").textContent() ?? "", /nobody|private|another|%%|\[!|\\pi/);
  await sees("div.callout[data-tone=second]", /^Mind the tide\s*It comes in fast.$/);
  assert.ok(await page.getByText("Bring boots.").isHidden());
  await page.locator(".callout summary", { hasText: "Tip" }).click();
  await sees(".callout p", "Bring boots.");
  assert.deepEqual([await page.locator("math msup").count(), await page.locator("math[display=block] mfrac").count()], [1, 1]);
  await page.waitForFunction(() => [...document.images].every((picture) => picture.complete));
  const sizes = await page.locator(".prose img").evaluateAll((all) => all.map((it) => [it.getAttribute("alt"), it.clientWidth, it.clientHeight]));
  assert.deepEqual(sizes, [["map.svg", 120, 60], ["A map", 60, 30]]);
});

test("an embed shows its section or its block, and a block link leads to it", async (context) => {
  const { page, sees } = await imported(context);
  assert.deepEqual((await page.locator(".embed").allTextContents()).map((text) => text.trim()), ["BirdsOwlsOwls hoot.", "BirdsHerons wade."]);
  await page.getByRole("link", { name: "Birds > ^wade" }).click();
  await sees(".named", /^Herons wade.\s*$/);
  assert.ok(await isInSight(page.locator(".named")));
});

test("a tag lists the pages that have it, or one below it", async (context) => {
  const { page, visit, sees } = await imported(context);
  await page.locator(".prose .tag").click();
  await sees(".hits li:only-child", "Trip");
  await visit("reader?tag=trips");
  assert.deepEqual(await page.locator(".hits .result").allTextContents(), ["Ferry", "Trip"]);
});
