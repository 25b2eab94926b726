// What stands behind one block: who wrote it, and its quotes in their sources' own lines.

/** @import { Evidence, Replies } from "../replies.js" */
import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { badge, command, counted, failure, linesOf, note, rows, sourceLink, when } from "../parts.js";
import { address } from "../route.js";
import { numberedLines } from "./text.js";

const QUOTES_AT_ONCE = 8;
/** @type {Record<string, string>} */
export const REASONS = {
  withdrawn: "It rewords text from a source that was withdrawn.",
  outdated: "Its source has changed, and no longer has the quote.",
  diverged: "Two devices changed it. The page shows one version, and hides this one:",
};

/** @param {Evidence} evidence @param {string} title */
async function quote({ source_id, snapshot_id, locator }, title) {
  const text = await get("quote", { source: source_id, snapshot: snapshot_id, locator }).catch(failure);
  const href = address("sources", { id: source_id, snapshot: snapshot_id, locator });
  if (text instanceof Element) return h("figure", {}, h("figcaption", {}, `${title} · ${linesOf(locator)}`), text);
  const isCut = (text.lines.at(-1)?.[0] ?? 0) < Math.min(Number(locator.split("-")[1]), text.total);
  return h("figure", {},
    h("figcaption", {}, h("a", { href }, [title, text.anchor, linesOf(locator)].filter(Boolean).join(" · "))),
    numberedLines(text, false), isCut && note("The quote goes on. ", h("a", { href }, "Read all of it")));
}

/** @param {Evidence[]} evidence @param {Record<string, string>} titles @returns {Promise<HTMLElement>} */
async function quotes(evidence, titles) {
  const [first, rest] = [evidence.slice(0, QUOTES_AT_ONCE), evidence.slice(QUOTES_AT_ONCE)];
  const button = h("button", { type: "button" }, "Show more");
  const further = h("div", { class: "note cut" }, `${counted(rest.length, "more quote")}. `, button);
  button.addEventListener("click", async () => further.replaceWith(await quotes(rest, titles)));
  return h("div", {}, await Promise.all(first.map((item) => quote(item, titles[item.source_id]))), rest.length > 0 && further);
}

/** @param {Replies["page"]["flags"][number]} flag */
export function reasonOf({ reason, text }) {
  return [badge(reason), ` ${REASONS[reason]}`, reason === "diverged" && h("blockquote", {}, text)];
}

/** @param {Replies["page"]} page @param {string} id */
async function evidenceOf(page, id) {
  const [{ written, sources, evidence }, titles] = [page.blocks[id], page.source_titles];
  const [flags, unquoted] = [page.flags.filter((flag) => flag.block === id), sources.filter((source) => evidence.every((item) => item.source_id !== source))];
  return [
    flags.map((flag) => h("div", { class: "notice" }, reasonOf(flag))),
    flags.length > 0 && [note("To accept the page as it stands:"), command("review", "resolve", page.path)],
    h("p", {}, "Written by ", h("a", { href: address("history", { actor: written.actor }) }, written.actor), ", ", when(written.time)),
    note(h("a", { href: address("history", { page: page.path, id: written.id }) }, written.summary)),
    await quotes(evidence, titles),
    unquoted.length > 0 && [note("With no quote, from:"), rows(unquoted.map((source) => [sourceLink([titles[source], source])]))],
    sources.length + evidence.length === 0 && note("No source stands behind this block."),
  ];
}

/**
 * The panel beside a page, which is a sheet over its foot on a narrow screen.
 * @param {Replies["page"]} page @param {() => void} onClose
 */
export function evidencePanel(page, onClose) {
  const [hint, close] = [note("Choose a block to see who wrote it, and its quote."), h("button", { type: "button" }, "Close")];
  const details = h("div", { "aria-live": "polite" }, hint);
  const panel = h("section", { id: "evidence", class: "card", tabindex: "0", "aria-label": "Evidence" }, h("h2", {}, "Evidence", close), details);
  close.addEventListener("click", onClose);
  panel.addEventListener("keydown", ({ key }) => key === "Escape" && onClose());
  /** @type {string | undefined} */
  let shown;
  return {
    panel,
    /** @param {string | undefined} id */
    async show(id) {
      shown = id;
      panel.classList.toggle("open", Boolean(id));
      const content = id ? await evidenceOf(page, id) : hint;
      if (shown === id) fill(details, content);
    },
    /** Scrolls `target` out from under the sheet. Of one that is too tall, the height `y` stays in sight. @param {Element} target @param {number} [y] */
    uncover(target, y) {
      if (getComputedStyle(panel).position !== "fixed") return;
      const [{ top, bottom }, margin] = [target.getBoundingClientRect(), 12];
      const [ceiling, floor] = [Math.max(document.querySelector(".bar")?.getBoundingClientRect().bottom ?? 0, 0) + margin, panel.getBoundingClientRect().top - margin];
      if (bottom - top > floor - ceiling) scrollBy(0, y === undefined ? top - ceiling : y - (ceiling + floor) / 2);
      else if (bottom > floor) scrollBy(0, bottom - floor);
    },
  };
}
