// The whole wiki's links, or those around one page.

/** @import { PageName, View } from "../replies.js" */
import { get } from "../api.js";
import { drawGraph, toneOf } from "../canvas.js";
import { h } from "../dom.js";
import { counted, more, noPages, note, rows } from "../parts.js";
import { address, amended } from "../route.js";
import { searchBox } from "../searchbox.js";

const LISTED = 40;
const KINDS = ["entity", "topic", "source", "other"];

/** @param {number} part @param {number} whole @param {string} noun */
function share(part, whole, noun) {
  return `${part < whole ? `${part.toLocaleString()} of ` : ""}${counted(whole, noun)}`;
}

/** @param {PageName} page @returns {[HTMLElement, HTMLElement]} */
function row({ path, title }) {
  return [
    h("a", { class: "result", href: address("graph", { path }), title: path }, title),
    h("a", { href: address("reader", { path }), "aria-label": `Read ${title}` }, "Read"),
  ];
}

/** @type {View} */
export async function graph({ path, depth = "1" }) {
  const data = await get("graph", { path, depth });
  const { pages, links, total, all_links } = data;
  if (total === 0) return { title: "Graph", content: noPages() };
  const canvas = h("canvas", { id: "graph", tabindex: "0", role: "img", "aria-label": "The link graph. Arrow keys move it; plus and minus zoom." });
  const [stage, fit] = [h("div", { class: "stage" }, canvas), h("button", { id: "fit", type: "button" }, "Fit")];
  /** @type {ReturnType<typeof drawGraph> | undefined} */
  let drawing;
  /** @type {string[] | undefined} */
  let found;

  const { box } = await searchBox("Find a page in the graph", async ({ q = "", limit }) => {
    const typed = q.trim().toLowerCase();
    const matching = typed ? pages.filter((page) => page.title.toLowerCase().includes(typed)) : pages.slice(path ? 1 : 0);
    const listed = matching.slice(0, Number(limit) || LISTED);
    found = typed ? matching.map((page) => page.path) : undefined;
    drawing?.single(found);
    return [
      h("h2", {}, typed ? "Found" : path ? "Nearest" : "Most linked"),
      listed.length > 0 ? rows(listed.map(row)) : note(typed ? "No page in this picture has that in its title." : "It has no link to or from another page."),
      more(listed.length, matching.length),
    ];
  });
  for (const name of ["focusin", "mouseover"]) box.addEventListener(name, ({ target }) => drawing?.point(target instanceof HTMLElement ? target.title : ""));
  for (const name of ["focusout", "mouseleave"]) box.addEventListener(name, () => drawing?.point(""));
  fit.addEventListener("click", () => drawing?.fit());

  const depths = ["1", "2", "3"].map((steps) =>
    h("a", { id: `depth-${steps}`, href: amended({ depth: steps }), "aria-current": steps === depth && "true", "data-stay": "" }, counted(Number(steps), "step")));
  const title = path ? `Around ${pages[0].title}` : "The whole wiki";
  const content = h("div", { class: "reading" },
    h("section", { class: "card" },
      h("h1", {}, title),
      h("p", { class: "meta" },
        h("span", { id: "size" }, `${share(pages.length, total, "page")}, ${share(links.length, path ? links.length : all_links, "link")}`),
        KINDS.map((kind) => h("span", { class: "key", "data-tone": toneOf(kind) }, kind)),
        path && [h("a", { href: address("reader", { path }) }, "Read it"), h("a", { href: address("graph") }, "Whole wiki"), h("span", { class: "choices" }, depths)],
        fit),
      stage,
      note("A label opens its page, and a dot shows what is around it.",
        total > pages.length && ` Only the ${path ? "nearest" : "most linked"} pages are drawn; the reader leads to the graph around any other.`)),
    h("aside", { class: "card", "aria-label": "Pages in the graph" }, box));
  function shown() {
    drawing = drawGraph(stage, canvas, data, Boolean(path));
    drawing.single(found);
    return drawing.stop;
  }
  return { title, content, shown };
}
