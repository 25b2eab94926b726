// The search box: the passages that answer what is typed, and the pages that match it.

/** @import { Openings, Place, Query, Replies, View } from "../replies.js" */
import { get } from "../api.js";
import { fill, h, languageOf } from "../dom.js";
import { withMarks } from "../marks.js";
import { badge, counted, day, linesOf, more, noPages, note } from "../parts.js";
import { address, amended, current, remember } from "../route.js";
import { searchBox } from "../searchbox.js";

/** An address has room for this many words to mark. */
const MAX_MARKS = 12;
const SHOWN_LINES = 6;
/** @type {Record<string, string>} */
const CONFIDENCE = {
  high: "One has all that the question asks about.",
  medium: "One has much of what the question asks about.",
  low: "These are only the closest, and may not answer it.",
  none: "None has much of what the question asks about.",
};

/** Where a passage opens, on its page and in its source. @param {Openings} openings */
function addresses({ on_page, in_source, is_of_source, marks }) {
  const mark = marks.slice(0, MAX_MARKS).join(" ");
  return {
    page: on_page && address("reader", { path: on_page.path, block: on_page.block ?? undefined, mark }),
    source: in_source && address("sources", { id: in_source.source, snapshot: in_source.snapshot, locator: in_source.locator, mark: is_of_source ? mark : undefined }),
  };
}

/** A long passage is shown from just above the line that has the most of `marks`. @param {string} words @param {string[]} marks */
function aroundItsMatch(words, marks) {
  const lines = words.split("\n");
  const counts = lines.map((line) => marks.filter((mark) => line.includes(mark)).length);
  const first = lines.length > SHOWN_LINES ? Math.max(counts.indexOf(Math.max(...counts)) - 1, 0) : 0;
  const end = first + SHOWN_LINES;
  return `${first > 0 ? "… " : ""}${lines.slice(first, end).join("\n")}${end < lines.length ? " …" : ""}`;
}

/** @param {Place} place */
function placeName({ file, anchor, locator }) {
  return [file, anchor, linesOf(locator)].filter(Boolean).join(" · ");
}

/** @param {Replies["answer"]["passages"][number]} passage */
function passageItem(passage) {
  const [{ page, source }, { heading, words, marks, time, project, state, on_page, is_of_source }] = [addresses(passage), passage];
  return h("li", { lang: languageOf(words) },
    h("a", { class: "result", href: (is_of_source ? source : page) ?? source }, heading || passage.file),
    h("p", { class: "passage" }, withMarks(aroundItsMatch(words, marks), marks)),
    h("p", { class: "meta" }, h("a", { href: source ?? page }, placeName(passage)), day(time), project && badge(project, "project"), state && badge(state),
      is_of_source && on_page && h("a", { href: page }, `On the page ${on_page.title}`)));
}

/** @param {Replies["answer"]} answer */
function answerCard({ passages, confidence, omitted, budget }) {
  const further = h("a", { class: "button", href: amended({ budget: String(budget * 3) }), "data-stay": "" }, "Show more");
  return h("section", { id: "answer", class: "card" },
    h("h2", {}, "Passages ", badge(`${confidence.replace("none", "no")} confidence`, confidence), h("small", {}, CONFIDENCE[confidence])),
    passages.length > 0 && h("ul", { class: "passages" }, passages.map(passageItem)),
    omitted > 0 && h("p", { class: "note cut" }, `${counted(omitted, "weaker match", "weaker matches")} left out. `, further));
}

/** @param {Replies["pages"]["items"][number]} hit */
function pageItem(hit) {
  const [{ page, source }, { path, title, page_type, excerpt, marks, place, on_page }] = [addresses(hit), hit];
  const isOnIt = on_page?.path === path;
  return h("li", { lang: languageOf(title) },
    h("a", { class: "result", href: isOnIt ? page : source ?? address("reader", { path }), title: path }, title), " ", badge(page_type),
    excerpt && note(withMarks(excerpt, marks)),
    !isOnIt && source && place && h("p", { class: "meta" }, h("span", {}, placeName(place)), h("a", { href: address("reader", { path }) }, "Its page")));
}

/** Whether what is typed is the start of a title, and so more likely a page's name than a question. @param {string} q @param {Replies["pages"]} found */
function namesAPage(q, { items }) {
  return items.at(0)?.title.toLowerCase().startsWith(q.trim().toLowerCase());
}

/** @type {View} */
export async function search() {
  const projects = h("select", { id: "project", "aria-label": "Project", hidden: "" });

  /** @param {string[]} names */
  function offer(names) {
    const chosen = current().query.project;
    const all = ["", ...new Set([...names, ...(chosen ? [chosen] : [])])];
    if (String(all) === String([...projects.options].map((option) => option.value))) return;
    fill(projects, all.map((name) => h("option", { value: name, selected: name === chosen && "" }, name || "Every project")));
    projects.hidden = all.length === 1;
  }

  /** @param {Query} query */
  async function results({ q = "", project, tag, limit, budget }) {
    const isAsked = /[\p{L}\p{N}]/u.test(q);
    const [found, answer] = await Promise.all([get("pages", { q: isAsked ? q : "", project, tag, limit }), isAsked && get("answer", { q, project, tag, budget })]);
    const { items, total, is_counted } = found;
    offer(found.projects);
    if (total === 0 && !q && !tag && !project) return noPages();
    const pages = h("section", { class: "card" },
      h("h2", {}, "Pages ", is_counted && h("small", {}, total.toLocaleString())),
      total > 0 ? h("ul", { class: "hits" }, items.map(pageItem)) : note("No page matches."),
      total > items.length && more(items.length, is_counted ? total : undefined));
    const cards = answer ? [answerCard(answer), pages] : [pages];
    return h("div", { class: "stack" },
      tag && h("p", { class: "meta" }, h("span", {}, `Only what is tagged #${tag}`), h("a", { href: amended({ tag: undefined }) }, "Show all")),
      project && note(`Only what belongs to ${project}, or to no project.`),
      namesAPage(q, found) ? cards.toReversed() : cards);
  }

  const { box, input, update, catchUp } = await searchBox("Ask a question, or find a page", results, projects);
  projects.addEventListener("change", () => {
    remember({ project: projects.value });
    catchUp();
  });
  const content = h("div", { class: "narrow" }, h("h1", { class: "unseen" }, "Reader"), box);
  return { title: "Reader", content, update, arrived: () => input.focus({ preventScroll: true }) };
}
