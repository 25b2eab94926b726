// Reading a page beside its evidence.

/** @import { Query, Replies, View } from "../replies.js" */
import { get } from "../api.js";
import { h, languageOf } from "../dom.js";
import { markSentence } from "../marks.js";
import { anchored, build, setFormulas } from "../markup.js";
import { badge, card, command, counted, failure, note, pageLink, rows, when } from "../parts.js";
import { address, remember } from "../route.js";
import { evidencePanel, reasonOf } from "./evidence.js";

/** Lets the pointer or the keyboard choose a block. @param {Replies["page"]} page @param {HTMLElement} article */
async function choosing(page, article) {
  const blocks = /** @type {HTMLElement[]} */ ([...article.querySelectorAll("[data-block]")]);
  const evidence = evidencePanel(page, () => {
    chosen?.focus({ preventScroll: true });
    pick(undefined);
  });
  /** @type {HTMLElement | undefined} */
  let chosen;

  /** @param {HTMLElement | undefined} block */
  function choose(block) {
    chosen?.classList.remove("chosen");
    chosen = block;
    block?.classList.add("chosen");
    // Tab leaves the text from the chosen block, and comes back to it.
    const entry = block ?? blocks.find((first) => first.closest(".prose"));
    for (const other of blocks) other.tabIndex = other === entry || other.matches("pre") ? 0 : -1;
    return evidence.show(block?.dataset.block);
  }

  /** @param {HTMLElement | undefined} block @param {number} [y] */
  function pick(block, y) {
    remember({ block: block?.dataset.block, anchor: undefined, mark: undefined });
    choose(block);
    if (block) evidence.uncover(block, y);
  }

  for (const block of blocks) {
    block.id = `block-${block.dataset.block}`;
    block.classList.toggle("flagged", page.flags.some((flag) => flag.block === block.dataset.block));
  }
  /** @param {Event} event */
  const blockOf = ({ target }) =>
    (target instanceof Element && !target.closest("a, summary") ? blocks.findLast((block) => block.contains(target)) : undefined);
  article.addEventListener("click", (event) => blockOf(event) && pick(blockOf(event), event.clientY));
  article.addEventListener("keydown", (event) => {
    const [block, step] = [blockOf(event), { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key]];
    if (event.key === "Escape") pick(undefined);
    const next = block && step !== undefined && blocks[blocks.indexOf(block) + step];
    if (!next) return;
    event.preventDefault();
    next.focus();
    pick(next);
  });
  const first = blocks.find((block) => block.dataset.block === page.chosen);
  await choose(first);
  return { ...evidence, first };
}

/** Every flag is listed, since some are about a property or a block that is not shown. @param {Replies["page"]} page @param {Set<string>} shown */
function flagList({ path, flags }, shown) {
  const items = flags.map((flag) => h("li", {}, reasonOf(flag), flag.reason !== "diverged" && h("blockquote", {}, flag.text),
    shown.has(flag.block) && h("a", { href: address("reader", { path, block: flag.block }) }, "Go to it")));
  return h("details", { id: "flags", class: "notice", open: flags.some((flag) => !shown.has(flag.block)) && "" },
    h("summary", {}, `${counted(flags.length, "flag")} for review`), h("ul", {}, items),
    note("Edit the page, or accept it as it stands:"), command("review", "resolve", path));
}

/** @param {Replies["page"]} page @param {Query} query @param {Set<string>} shown */
function heading(page, { at, block }, shown) {
  const { path, page_type, status, written, flags, chosen } = page;
  return [
    at && h("p", { class: "notice" }, "As it was after ", h("a", { href: address("history", { page: path, id: written.id }) }, written.summary),
      ", ", when(written.time), ". ", h("a", { href: address("reader", { path }) }, "Read it as it is now")),
    block && !chosen && !at && flags.every((flag) => flag.block !== block) && h("p", { class: "notice" },
      "The block that this address names has left the page. ", h("a", { href: address("history", { page: path }) }, "See what changed")),
    flags.length > 0 && flagList(page, shown),
    h("p", { class: "meta" }, badge(page_type), status !== "active" && badge(status), h("code", {}, path)),
  ];
}

/** @param {Replies["page"]} page @param {Query} kept */
function properties(page, kept) {
  const listed = page.properties.map(([key, values]) =>
    [h("dt", {}, key), h("dd", {}, values.length > 0 ? values.map((value) => build(value, kept)) : h("span", { class: "note" }, "Empty"))]);
  return listed.length > 0 && h("details", { id: "properties", open: "" }, h("summary", {}, "Properties"), h("dl", {}, listed));
}

/** @type {View} */
export async function reader(query) {
  const { path = "", at, anchor, block, mark } = query;
  const links = (/** @type {string} */ path) => h("p", { class: "meta" },
    h("a", { href: address("history", { page: path }) }, "History"), h("a", { href: address("graph", { path }) }, "Graph"),
    h("a", { href: address("reader") }, "Search ( / )"));
  const page = await get("page", { path, at, block }).catch(failure);
  if (page instanceof Element) return { title: path, content: h("div", { class: "narrow" }, h("h1", {}, path), page, links(path)) };

  const text = h("div", { class: "prose", "data-type": page.page_type }, page.body.map((node) => build(node, { at })));
  if (text.firstElementChild?.tagName !== "H1") text.prepend(h("h1", {}, page.title));
  text.lang = languageOf(text.textContent ?? "") ?? "";
  await setFormulas(text);
  const article = h("article", { class: "card" }, properties(page, { at }), text);
  const shown = new Set([...article.querySelectorAll("[data-block]")].map((block) => block.getAttribute("data-block") ?? ""));
  article.prepend(h("header", {}, heading(page, query, shown)));
  const evidence = at ? undefined : await choosing(page, article);
  const backlinks = card(["Linked from ", h("small", {}, String(page.backlinks.length))],
    page.backlinks.length > 0 ? rows(page.backlinks.map((other) => [pageLink(other)])) : note("No page links here."));
  const content = h("div", { class: "reading" }, article,
    h("aside", { "aria-label": "About this page" }, links(page.path), evidence && [evidence.panel, backlinks]));

  const named = anchor ? anchored(text, anchor) : undefined;
  named?.classList.add("named");
  const target = evidence?.first ? markSentence([evidence.first], mark?.split(" ") ?? []) ?? evidence.first : named;
  target?.closest("details")?.setAttribute("open", "");
  /** @param {boolean} hasPlace */
  function arrived(hasPlace) {
    evidence?.first?.focus({ preventScroll: true });
    if (hasPlace || !target) return;
    const isTall = (evidence?.first ?? target) === target && target.getBoundingClientRect().height > innerHeight / 2;
    target.scrollIntoView({ block: named || isTall ? "start" : "center" });
    evidence?.uncover(target);
  }
  return { title: page.title, content, arrived };
}
