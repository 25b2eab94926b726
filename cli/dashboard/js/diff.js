// Changes to pages.

/** @import { FirstOf, PageDiff } from "./replies.js" */
import { h } from "./dom.js";
import { badge, more } from "./parts.js";
import { address } from "./route.js";

/** @param {string} line */
function diffLine(line) {
  if (line === "@") return h("div", { class: "gap" }, "⋯");
  return h(line[0] === "+" ? "ins" : line[0] === "-" ? "del" : "div", {}, line.slice(1) || " ");
}

/** With `at`, each leads to the page as it was before and after. @param {FirstOf<PageDiff>} diffs @param {string} [at] */
export function diffList({ items, total }, at) {
  const sections = items.map(({ before, after, title, earlier, lines }, place) => {
    const change = !before ? "added" : !after ? "removed" : before === after ? "changed" : "renamed";
    /** @param {string} words @param {string | null} path @param {string | null} [then] */
    const link = (words, path, then) => path && h("a", { href: address("reader", { path, at: then ?? undefined }) }, words);
    return h("details", { id: `diff-${at ?? ""}-${place}`, class: "diff", open: place < 5 && "" },
      h("summary", {}, badge(change), " ", title),
      h("p", { class: "meta" }, h("code", {}, change === "renamed" ? `${before} → ${after}` : after ?? before),
        at ? [earlier && link("Read it before", before, earlier), link("Read it after", after, at)] : link("Read it", before)),
      h("div", { class: "lines" }, lines.items.map(diffLine)),
      more(lines.items.length, lines.total, "lines"));
  });
  return [sections, more(items.length, total, "diffs")];
}
