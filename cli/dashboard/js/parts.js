// Small parts that several views share.

/** @import { Child } from "./dom.js" */
/** @import { PageName, Titled } from "./replies.js" */
import { vault } from "./api.js";
import { h, withCode } from "./dom.js";
import { address, amended } from "./route.js";

/** @param {number} count @param {string} noun @param {string} plural */
export function counted(count, noun, plural = `${noun}s`) {
  return `${count.toLocaleString()} ${count === 1 ? noun : plural}`;
}

/** @param {string | number} time */
export function when(time) {
  return h("time", { datetime: new Date(time).toISOString() }, new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }));
}

/** A date that a source gives itself is midnight in UTC, and is that day everywhere. @param {number} time */
export function day(time) {
  const [date, timeZone] = [new Date(time), time % 86_400_000 === 0 ? "UTC" : undefined];
  return h("time", { datetime: date.toISOString() }, date.toLocaleDateString([], { dateStyle: "medium", timeZone }));
}

/** @param {string} locator */
export function linesOf(locator) {
  return locator.replace(/^line:(\d+)-\1$/, "line $1").replace(/^line:(\d+)-/, "lines $1–");
}

/** @param {string} text @param {string} [tone] */
export function badge(text, tone) {
  return h("span", { class: "badge", "data-tone": tone ?? text }, text.replaceAll("_", " "));
}

/** @param {Child} title @param {Child[]} children */
export function card(title, ...children) {
  return h("section", { class: "card" }, h("h2", {}, title), children);
}

/** @param {Child[]} children */
export function note(...children) {
  return h("p", { class: "note" }, children);
}

/** @param {string} title @param {Child[]} children */
export function empty(title, ...children) {
  return h("section", { class: "empty" }, h("h1", {}, title), children);
}

export function noPages() {
  return empty("No pages yet", note("Turn a folder into cited pages, with its name in place of “notes”. They will appear here as it runs."),
    command("ingest", "notes", "--apply"));
}

/** @param {unknown} error */
export function failure(error) {
  return h("p", { class: "notice", role: "alert" }, withCode(error instanceof Error ? error.message : String(error)));
}

/** @param {Pick<PageName, "path" | "title"> & {block?: string | null}} page */
export function pageLink({ path, title, block }) {
  return h("a", { href: address("reader", { path, block: block ?? undefined }), title: path }, title);
}

/** @param {Titled} source */
export function sourceLink([title, id]) {
  return h("a", { href: address("sources", { id }) }, title || id);
}

/** Each row is its main part, and what stands at its right. @param {[Child, Child?][]} items */
export function rows(items) {
  return h("ul", { class: "rows" }, items.map(([main, side]) => h("li", {}, h("div", {}, main), side && h("span", {}, side))));
}

/**
 * Says that a list is cut, if it is, and leads to more of it.
 * @param {number} shown @param {number | undefined} total Unknown if only that there are more.
 * @param {string} parameter The one that holds the list's length in the address.
 */
export function more(shown, total, parameter = "limit") {
  if (total !== undefined && total <= shown) return undefined;
  const link = h("a", { class: "button", href: amended({ [parameter]: String(Math.max(shown * 3, 30)) }), "data-stay": "" }, "Show more");
  return h("p", { class: "note cut" }, `The first ${shown.toLocaleString()}${total ? ` of ${total.toLocaleString()}` : ""}. `, link);
}

/** @param {number} part @param {number} whole @param {string} label */
export function meter(part, whole, label) {
  return h("progress", { value: String(part), max: String(Math.max(whole, 1)), "aria-label": label });
}

/** @param {string} word */
function quoted(word) {
  if (/^[\p{L}\p{N}_./:=-]+$/u.test(word)) return word;
  // PowerShell takes each of these marks for a quote, and wants it doubled.
  return `'${vault.isWindows ? word.replace(/['‘’‚‛]/g, "$&$&") : word.replaceAll("'", "'\\''")}'`;
}

/** A `lore` command to copy. The copy names the vault, so that it works from any folder. @param {string[]} words */
export function command(...words) {
  const line = ["lore", ...words.map(quoted)].join(" ");
  const button = h("button", { type: "button", "aria-label": `Copy ${line}` }, "Copy");
  button.addEventListener("click", async () => {
    const copied = navigator.clipboard.writeText(`${line} --root ${quoted(vault.root)}`);
    button.textContent = await copied.then(() => "Copied", () => "Select it to copy");
  });
  return h("div", { class: "command" }, h("code", {}, line), button);
}
