// A page's tree, from the server, as elements.

/** @import { Markup, Query } from "./replies.js" */
import { h } from "./dom.js";
import { address, encode } from "./route.js";

const PLAIN = /** @type {const} */ ([
  "p", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "ul", "tr", "hr", "br", "em", "strong", "del", "mark", "code", "sup",
]);
/** The colours that Obsidian gives its kinds of callout. Any other is a note. */
const CALLOUT_TONES = {
  accent: ["tip", "hint", "important", "success", "check", "done", "abstract", "summary", "tldr"],
  second: ["question", "help", "faq", "warning", "caution", "attention"],
  bad: ["failure", "fail", "missing", "danger", "error", "bug"],
  third: ["example"],
  muted: ["quote", "cite"],
};

/** `kept` stays in the address when a link is followed. @param {Markup} node @param {Query} kept @returns {Node | string} */
export function build(node, kept) {
  if (typeof node === "string") return node;
  const element = shell(node, node.children.map((child) => build(child, kept)), kept);
  if (node.block) element.dataset.block = node.block;
  return element;
}

/** @param {Exclude<Markup, string>} node @param {(Node | string)[]} children @param {Query} kept @returns {HTMLElement} */
function shell(node, children, kept) {
  const { kind, path, url, name } = node;
  const toPage = () => address("reader", { ...kept, path, anchor: node.anchor ?? undefined });
  switch (kind) {
    case "page":
      return h("a", { href: toPage() }, children);
    case "tag":
      return h("a", { href: address("reader", { tag: name }), class: "tag" }, children);
    case "web":
      return h("a", { href: url, class: "web", target: "_blank", rel: "noopener noreferrer" }, node.is_picture && "Picture: ",
        children.length > 0 ? children : url);
    case "broken":
      return h("span", { class: "broken", title: `No page answers to ${url}` }, children);
    case "picture": {
      const [width, height] = node.size?.map(String) ?? [];
      return h("img", { src: `/view/picture${encode({ path })}`, alt: h("span", {}, children).textContent, width, height });
    }
    case "embed":
      return h("div", { class: "embed" }, h("a", { href: toPage(), class: "origin" }, name), children);
    case "callout":
      return callout(node, children);
    case "callout_title":
      return h("div", { class: "callout-title" }, children);
    case "math":
      return h("span", { class: "formula", "data-display": node.is_display && "" }, children);
    case "block_id":
      return h("span", { "data-anchor": `^${name}` });
    case "checkbox":
      return h("span", { role: "img", "aria-label": node.is_done ? "Yes" : "No" }, node.is_done ? "☑" : "☐");
    case "citation":
      return h("sup", { class: "citation" }, children);
    case "html":
      return h("span", { class: "html" }, children);
    case "footnote":
      return h("div", { class: "footnote" }, h("sup", {}, name), children);
    case "pre":
      return h("pre", { tabindex: "0" }, h("code", {}, children));
    case "ol":
      return h("ol", { start: String(node.start) }, children);
    case "li":
      return h("li", { "data-done": node.is_done?.toString() }, children);
    case "table":
      return h("div", { class: "wide", tabindex: "0" }, h("table", {}, children));
    case "th":
    case "td":
      return h(kind, { class: node.align }, children);
    default:
      return h(PLAIN.find((tag) => tag === kind) ?? "span", {}, children);
  }
}

/** @param {Exclude<Markup, string>} node @param {(Node | string)[]} children */
function callout({ name = "note", is_open }, children) {
  const given = children.find((child) => child instanceof Element && child.matches(".callout-title"));
  const words = given instanceof Element && given.hasChildNodes() ? [...given.childNodes] : name.replace(/^./, (first) => first.toUpperCase());
  const [folds, tone] = [typeof is_open === "boolean", Object.entries(CALLOUT_TONES).find(([, names]) => names.includes(name))?.[0]];
  return h(folds ? "details" : "div", { class: "callout", "data-tone": tone, open: is_open && "" },
    h(folds ? "summary" : "div", { class: "callout-title" }, words), children.filter((child) => child !== given));
}

/** A formula that cannot be set stays as it was written. @param {Element} page */
export async function setFormulas(page) {
  const formulas = /** @type {HTMLElement[]} */ ([...page.querySelectorAll(".formula")]);
  if (formulas.length === 0) return;
  const { temml } = await import("../vendor/math.js");
  for (const formula of formulas) {
    const tex = formula.textContent ?? "";
    try {
      temml.render(tex, formula, { displayMode: "display" in formula.dataset, throwOnError: true, maxSize: [50, 500] });
    } catch (error) {
      formula.replaceChildren(h("code", { title: String(error) }, tex));
    }
  }
}

/** The block that `^id` names, or the heading in Obsidian's spelling or GitHub's. @param {Element} page @param {string} anchor */
export function anchored(page, anchor) {
  const letters = (/** @type {string} */ text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
  const wanted = new URLSearchParams(`a=${anchor.split("#").at(-1)?.replace(/[&+]/g, encodeURIComponent)}`).get("a") ?? "";
  const own = [...page.querySelectorAll(wanted.startsWith("^") ? "[data-anchor]" : "h1, h2, h3, h4, h5, h6")].filter((it) => !it.closest(".embed"));
  const found = own.find((it) => (wanted.startsWith("^") ? it.getAttribute("data-anchor") === wanted : letters(it.textContent ?? "") === letters(wanted)));
  const block = found?.closest("[data-block]") ?? found;
  // An id on a line of its own names what stands above it.
  return block?.textContent?.trim() === "" ? block.previousElementSibling ?? block : block;
}
