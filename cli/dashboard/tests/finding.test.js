// From a question to the very line.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { birds, isInSight, paragraphs, vault } from "./harness.js";

/** 600 lines, of which the 450th is the only prose. */
function ledger() {
  const lines = Array.from({ length: 600 }, (_, place) => (place % 2 ? `<!-- entry ${place + 1} -->` : ""));
  Object.assign(lines, { 0: "# Ledger", 447: "## Cold room", 449: "The cold room is checked daily. Its alarm sounds above minus eighteen degrees." });
  return `${lines.join("\n")}\n`;
}

test("the search box answers as context does, within a project", async (context) => {
  const { lore, write, open } = vault(context);
  for (const [project, port] of [["parcels", "8080"], ["billing", "9090"]]) {
    write(`${project}/setup.md`, `---\ndate: 2025-03-04\n---\n\n# Setup of ${project}\n\nThe staging server listens on port ${port}.\n`);
    lore("ingest", project, "--apply", "--project", project);
  }
  const { page, visit, sees } = await open({ locale: "en-US", timezoneId: "America/Los_Angeles" });
  const question = "which port does the staging server listen on";
  await visit("reader");
  await page.locator("#search").fill(question);
  const given = lore("context", question, "--no-track");
  await sees("#answer h2", `${given.confidence} confidence`);
  assert.equal(await page.locator(".passages li").count(), given.passages.length);
  await sees(".passages li", /8080.*parcels\/setup\.md · lines \d–7.*Mar 4, 2025/s);
  await page.locator("#project").selectOption("billing");
  await page.locator(".passages li", { hasText: "8080" }).waitFor({ state: "detached" });
  await page.reload();
  await sees(".passages li:only-child", "9090");
  await sees(".hits li:only-child", "Setup of billing");
  assert.equal(lore("usage", "stats").usage.tracked_queries, 0);
});

test("a hit opens at its sentence, on a page or in a source", async (context) => {
  const { lore, write, open } = vault(context);
  write("ledger.md", ledger());
  lore("ingest", "ledger.md", "--apply");
  write("vault/wiki/pages/marsh.md", `# Marsh\n\n${paragraphs(60)}\n\nReeds grow tall. The *bittern* booms at dusk. Frogs answer.\n\n${paragraphs(30)}\n`);
  const { page, visit, sees } = await open();
  for (const list of [".passages", ".hits"]) {
    await visit("reader?q=when does the bittern boom");
    await page.locator(`${list} .result`).first().click();
    await sees(".chosen", "Reeds grow tall");
    assert.equal((await page.locator("mark.hit").allTextContents()).join(""), "The bittern booms at dusk.");
    assert.ok(await isInSight(page.locator("mark.hit").first()));
  }
  await visit("reader?q=when does the alarm sound");
  await page.locator(".passages .result").first().click();
  await sees("#line-450 mark.hit", /^Its alarm sounds above minus eighteen degrees.$/);
  assert.ok(await isInSight(page.locator("mark.hit")));
});

test("Enter opens what was just typed, and not what is still listed", async (context) => {
  const { page, visit, sees } = await birds(context).open();
  await visit("reader?q=herons");
  await sees(".hits li", "Herons");
  await page.locator("#search").fill("field guide");
  await page.keyboard.press("Enter");
  await sees(".prose h1", "Field guide");
});

test("a citation leads to its line, and the source can be read to both ends", async (context) => {
  const { lore, write, open } = vault(context);
  write("ledger.md", `${ledger()}${"<!-- more -->\n".repeat(700)}${"long ".repeat(2000)}last words\n`);
  lore("ingest", "ledger.md", "--apply");
  const { page, visit, sees } = await open();
  await visit("reader?path=wiki/sources/ledger.md");
  await page.locator(".prose blockquote", { hasText: "checked daily" }).click();
  await page.locator("#evidence figcaption a", { hasText: "line 450" }).click();
  await sees("mark#line-450", "The cold room is checked daily.");
  assert.ok(await isInSight(page.locator("#line-450")));
  await page.getByRole("link", { name: "Later lines" }).last().click();
  await sees("#line-1301", /long last words$/);
  assert.equal(await page.getByRole("link", { name: "Later lines" }).count(), 0);
  await page.locator("#line").fill("120");
  await page.keyboard.press("Enter");
  await sees("mark#line-120", "entry 120");
  await page.getByRole("link", { name: "Earlier lines" }).first().click();
  await sees("#line-1", "# Ledger");
});

test("a citation of a PDF gives its page", async (context) => {
  const { lore, write, open } = vault(context);
  write("report.pdf", readFileSync("../../tests/documents/made/libreoffice/report.pdf"));
  lore("ingest", "report.pdf", "--apply");
  const [cited] = lore("context", "cold room", "--no-track").passages;
  const { page, visit, sees } = await open();
  await visit("reader?path=Depot report");
  await page.locator(".prose blockquote", { hasText: "cold room" }).first().click();
  await page.locator("#evidence figcaption a", { hasText: `page ${cited.page}` }).click();
  await sees("#cited", `page ${cited.page}`);
  await sees(".numbered .start", `page ${cited.page}`);
  await sees(".numbered > mark", "cold room");
});
