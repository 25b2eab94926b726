// A source's own text, a part at a time, with the cited lines marked.

/** @import { Replies, View } from "../replies.js" */
import { get } from "../api.js";
import { h, languageOf } from "../dom.js";
import { markSentence } from "../marks.js";
import { badge, counted, linesOf, sourceLink, when } from "../parts.js";
import { address, amended } from "../route.js";

/** @param {Replies["text"]} text @param {boolean} hasIds */
export function numberedLines({ lines, starts }, hasIds) {
  const names = new Map(starts);
  const numbered = lines.map(([number, words, isQuoted]) => [
    names.has(number) && h("div", { class: "start" }, names.get(number)),
    h(isQuoted ? "mark" : "div", { "data-line": String(number), id: hasIds && `line-${number}` }, words || " "),
  ]);
  return h("div", { class: "lines numbered", lang: languageOf(lines.map(([, words]) => words.slice(0, 200)).join("")) }, numbered);
}

/** @param {Replies["text"]} text */
function paging({ lines, total, earlier }) {
  const [first, last] = [lines.at(0)?.[0] ?? 0, lines.at(-1)?.[0] ?? 0];
  /** @param {string} words @param {number} from */
  const link = (words, from) => h("a", { class: "button", href: amended({ from: String(from) }) }, words);
  return h("p", { class: "meta paging" },
    h("span", {}, lines.length === total ? counted(total, "line") : `Lines ${first.toLocaleString()}–${last.toLocaleString()} of ${total.toLocaleString()}`),
    earlier !== null && link("Earlier lines", earlier), last < total && link("Later lines", last + 1));
}

/** @param {number} total */
function lineField(total) {
  const field = h("input", { id: "line", type: "number", min: "1", max: String(total), placeholder: "Go to line", "aria-label": "Go to line" });
  field.addEventListener("keydown", ({ key }) => {
    if (key !== "Enter" || !field.value || !field.reportValidity()) return;
    location.hash = amended({ locator: `line:${field.valueAsNumber}-${field.valueAsNumber}`, from: undefined, mark: undefined });
  });
  return field;
}

/** @type {View} */
export async function text({ id, snapshot, locator, from, mark }) {
  const data = await get("text", { source: id, snapshot, locator, from });
  const lines = numberedLines(data, true);
  const quoted = [...lines.querySelectorAll("mark")];
  const sentence = markSentence(quoted, mark?.split(" ") ?? []);
  const content = h("div", { class: "narrow stack" },
    h("header", {}, h("h1", {}, data.source[0]),
      h("p", { class: "meta" }, h("span", {}, "As captured ", when(data.captured_at)), badge(data.is_latest ? "latest" : "earlier snapshot"),
        sourceLink(["About this source", data.source[1]]))),
    h("section", { class: "card", "aria-label": "Text" },
      h("div", { class: "meta whereabouts" },
        locator && h("a", { id: "cited", href: address("sources", { id, snapshot, locator, mark }) }, ["Marked:", data.anchor && `${data.anchor},`, linesOf(locator)].filter(Boolean).join(" ")),
        lineField(data.total)),
      paging(data), lines, data.lines.length < data.total && paging(data)));
  /** @param {boolean} hasPlace */
  function arrived(hasPlace) {
    if (!hasPlace && !from) (sentence ?? quoted.at(0))?.scrollIntoView({ block: "center" });
  }
  content.querySelector("#cited")?.addEventListener("click", () => arrived(false));
  return { title: data.source[0], content, arrived };
}
