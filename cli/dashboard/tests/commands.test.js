// Each command that the page offers is copied and run, and must do what it is offered for.

import assert from "node:assert/strict";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { HERONS, birds, vault } from "./harness.js";

test("each finding's command clears it", async (context) => {
  const { lore, longAgo, write, open } = birds(context);
  write("it's old.md", "# Dodos of old\n\nThey could not fly at all.\n");
  longAgo("source", "add", "it's old.md");
  longAgo("remember", "Moas were tall.");
  write("vault/wiki/pages/guide 2.md", "# Field guides\n\nTake a notebook.\n");
  write("notes/herons.md", "# Herons\n\nHerons nest in trees.\n");
  lore("source", "sync", lore("wiki", "blame", HERONS)[0].sources[0]);
  const { visit, run, loses, sees } = await open();
  await visit("health");
  await sees("#warning-stale_source h2", "Stale source 1");
  for (const [group, command] of [
    ["#warning-stale_source", "source sync"], ["#warning-broken_link", "lint --fix"], ["#warning-duplicate_title", "wiki merge"], ["#review-outdated", "review resolve"],
  ]) {
    await run(group, command);
    await loses(group);
  }
  await run("#warning-uncompiled_latest_snapshot", "old.md");
  await sees("#warning-uncompiled_latest_snapshot h2", "snapshot 1");
  await run("#warning-uncompiled_latest_snapshot", "herons.md");
  await loses("#warning-uncompiled_latest_snapshot");
});

test("a stale source whose file is gone, or that holds a secret, gets a command of its own", async (context) => {
  const { home, longAgo, write, open } = vault(context);
  write("gone.md", "# Moas\n\nMoas were tall.\n");
  write("keys.md", `# Keys\n\nKeys are changed every spring.\n\nThe old key was AKIA${"Q7ZK".repeat(4)}.\n`);
  longAgo("source", "add", "gone.md");
  longAgo("source", "add", "keys.md", "--allow-sensitive");
  write("dodos.md", "# Dodos\n\nDodos could not fly.\n");
  longAgo("source", "add", "dodos.md");
  rmSync(join(home, "gone.md"));
  const { page, visit, run, sees, loses } = await open();
  await visit("health");
  await sees("#warning-stale_source h2", "Stale source 3");
  assert.equal(await page.locator(".command", { hasText: "sync --all" }).count(), 0);
  for (const [command, left] of [["tombstone", 2], ["--allow-sensitive", 1]]) {
    await run("#warning-stale_source", String(command));
    await sees("#warning-stale_source h2", `Stale source ${left}`);
  }
  await run("#warning-stale_source li", "source sync");
  await loses("#warning-stale_source");
  await sees("#warning-uncompiled_latest_snapshot h2", "snapshot 2");
  await run("#warning-uncompiled_latest_snapshot", "keys.md");
  await sees("#warning-uncompiled_latest_snapshot h2", "snapshot 1");
});

test("the commands of the inbox, a source and the history work", async (context) => {
  const { lore, open } = birds(context);
  for (const title of ["Drain first", "Retry later"]) lore("capture", "lesson", `${title}, or labels repeat.`, "--title", title, "--category", "bug_root_cause");
  const added = lore("source", "add-text", "Terns dive for fish.").source.source_id;
  const { page, visit, run, sees } = await open();
  await visit("overview");
  await run("li:has-text('Retry later')", "inbox reject");
  await run("li:has-text('Drain first')", "inbox accept");
  await sees(".card", "No lesson from a coding task is waiting.");
  assert.match(lore("context", "labels repeat", "--no-track").passages[0].text, /^Drain first/);

  await visit(`sources?id=${added}&withdraw=preview`);
  assert.match(await run("main", "compile prepare"), /run_/);
  await run("main", "source withdraw");
  await sees(".card", "It is withdrawn.");

  const log = lore("log", "--limit", "0");
  for (const { id, kind } of log) {
    await visit(`history?id=${id}`);
    if (kind === "init") assert.equal(await page.locator(".command").count(), 0);
    else await run(".change", "undo");
  }
  assert.deepEqual(lore("log", "--limit", "0"), log);
});

test("flags from two devices lead to what they are about, and to a command that resolves them", async (context) => {
  const [here, there] = [vault(context), vault(context)];
  const path = "vault/wiki/pages/tern.md";
  here.write(path, "---\ntype: note\ndescription: A sea bird.\nwings: two\n---\n\n# Tern\n\nTerns dive for fish.\n");
  /** @param {typeof here} from @param {typeof here} to @param {string} name */
  function send(from, to, name) {
    from.lore("log", "export", join(here.home, name));
    to.lore("log", "import", join(here.home, name));
  }
  send(here, there, "first.seg");
  here.edit(path, (text) => text.replace("A sea bird", "A slim sea bird").replace("two", "long").replace("for fish", "for small fish"));
  there.edit(path, (text) => text.replace("A sea bird", "A white sea bird").replace("two", "pointed").replace("for fish", "for fresh fish"));
  here.lore("status");
  send(there, here, "second.seg");
  const { page, visit, sees, run, loses } = await here.open();
  await visit("overview");
  await page.locator(".card:has(h2:text('To review')) li", { hasText: "sea bird" }).locator("a").click();
  await sees("#properties .chosen.flagged", "sea bird");
  await sees("#evidence .notice", /Two devices changed it.*sea bird/);
  await sees("#flags summary", "3 flags");
  await sees("#flags li", /wings: (long|pointed)/);
  await run("#evidence", "review resolve");
  await loses("#flags");
  assert.deepEqual(here.lore("review", "list"), []);
});

test("checking quotes finds one that was changed by hand, and a snapshot that was overwritten", async (context) => {
  const { home, lore, write, edit, open } = birds(context);
  const { page, visit, sees } = await open();
  await visit("health?quotes=checked");
  await sees("header", "All agree.");
  edit(`vault/${HERONS}`, (text) => text.replace("> Herons wade in shallow", "> Herons wade in deep"));
  const snapshots = `vault/raw/sources/${lore("wiki", "blame", HERONS)[0].sources[0]}/snapshots`;
  await visit("health");
  write(`${snapshots}/${readdirSync(join(home, snapshots))[0]}/content.md`, "Herons swim.\n");
  await page.locator("#quotes").click();
  await sees("#warning-quotation_altered", "Herons wade in deep water");
  await sees("#warning-snapshot_checksum_mismatch", "restored from the log");
  await sees("header", "That found 2 faults");
  await sees("#notices", /content\.md.*restored from the log/);
});

test("a file that the dashboard restores is told of", async (context) => {
  const { edit, open } = birds(context);
  const { page, visit, sees, loses } = await open();
  await visit("overview");
  edit(`vault/${HERONS}`, (text) => text.replace("wade", "\0\0\0\0"));
  await sees("#notices .notice", /herons\.md: It was damaged, and is restored from the log/);
  await page.locator("#notices button").click();
  await loses("#notices .notice");
});
