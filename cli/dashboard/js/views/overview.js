// Health, growth, use, and what waits for a person.

/** @import { Child } from "../dom.js" */
/** @import { FirstOf, Query, Replies, View } from "../replies.js" */
import { get, vault } from "../api.js";
import { growthChart, recallChart } from "../charts.js";
import { h } from "../dom.js";
import { badge, card, command, counted, meter, more, noPages, note, pageLink, rows, sourceLink, when } from "../parts.js";
import { address, amended } from "../route.js";
import { scoreReason } from "./health.js";

const LISTED = 8;
/** The parameters that hold the lists' lengths. */
const LISTS = ["hot", "unused", "recent", "review", "inbox"];
const MAX_DAYS = 36_500;

/** @param {string} view @param {string} label @param {string} figure @param {Child[]} details */
function tile(view, label, figure, ...details) {
  return h("a", { class: "tile", href: address(view) }, h("span", {}, label), h("strong", {}, figure), h("small", {}, details));
}

/** @param {Replies["overview"]} overview */
function tiles({ status: { sources, wiki_pages, audit, growth }, shortfalls, active_sources }) {
  const types = Object.entries(growth.pages_by_type).sort(([, a], [, b]) => b - a);
  const compiled = audit.latest_snapshots_compiled;
  return h("div", { class: "tiles" },
    tile("health", "To mend", counted(audit.errors, "error"), counted(audit.warnings, "warning")),
    tile("reader", "Pages", wiki_pages.toLocaleString(), types.map(([type, count]) => `${count.toLocaleString()} ${type}`).join(" · ")),
    tile("graph", "Links", growth.links.toLocaleString(), `${growth.links_per_page} a page`),
    tile("sources", "Sources", sources.toLocaleString(), `${active_sources.toLocaleString()} active · ${compiled.toLocaleString()} compiled`,
      meter(compiled, sources, "Sources compiled")),
    tile("health", "Growth score", `${growth.health} / 100`, `It has ${scoreReason(shortfalls)}. Warnings do not count.`));
}

/**
 * @template T
 * @param {FirstOf<T>} list @param {Query} query @param {string} parameter @param {(item: T) => [Child, Child?]} row @param {Child} ifEmpty
 */
function listed({ items, total }, query, parameter, row, ifEmpty) {
  const shown = items.slice(0, Number(query[parameter]) || LISTED);
  return total > 0 ? [rows(shown.map(row)), more(shown.length, total, parameter)] : ifEmpty;
}

/** @param {Replies["overview"]} overview @param {Query} query @param {number} days */
function use({ recalls: { hot, recent }, cold, cold_after_days, is_tracking }, query, days) {
  return [
    card("Hot", listed(hot, query, "hot",
      ({ page, source, count }) => [[page && pageLink(page), source && [sourceLink(source), " ", badge("raw")]], counted(count, "recall")],
      note(`Nothing was recalled in the last ${counted(days, "day")}.`))),
    card(["Cold ", h("small", {}, `neither written nor recalled in ${counted(cold_after_days, "day")}`)], listed(cold, query, "unused",
      ([page, last]) => [pageLink(page), last ? when(last) : "never recalled"], note("No page has gone cold."))),
    card(["Recent queries ", recent.items.some(({ question }) => !question) && h("small", {}, "words are kept only with usage.store_question_text")], listed(recent, query, "recent",
      ({ time, question, pages, sources }) => [[question ?? "A question", note(`${counted(pages, "page")}, ${counted(sources, "source")}`)], when(time)],
      note(is_tracking ? "Each question that you or an agent ask from outside this page is counted here." : "Tracking is off in schema/profile.yaml."))),
  ];
}

/** @param {Replies["overview"]} overview @param {Query} query */
function waiting({ review, inbox }, query) {
  return [
    card(["To review ", h("small", {}, String(review.total))], listed(review, query, "review",
      (flag) => [[pageLink(flag), h("p", { class: "note clamped" }, flag.text)], badge(flag.reason)], note("No text has lost its source, and no edits conflict."))),
    card(["Inbox ", h("small", {}, String(inbox.total))], listed(inbox, query, "inbox",
      (lesson) => [[lesson.title, note(lesson.summary), command("inbox", "accept", lesson.candidate_id, "--apply"), command("inbox", "reject", lesson.candidate_id, "--reason", "Not worth keeping")]],
      note("No lesson from a coding task is waiting."))),
  ];
}

/** The starts of the reader's last `count` days, oldest first. @param {number} count */
function lastDays(count) {
  const now = new Date();
  return Array.from({ length: count }, (_, place) => new Date(now.getFullYear(), now.getMonth(), now.getDate() - count + 1 + place));
}

/** @param {Date[]} starts @param {Replies["overview"]["recalls"]["quarters"]} quarters */
function byDay(starts, quarters) {
  const days = new Map(starts.map((start) => [start.toDateString(), { start, queries: 0, pages: 0, sources: 0 }]));
  for (const [time, [queries, pages, sources]] of quarters) {
    const day = days.get(new Date(time).toDateString());
    if (day) Object.assign(day, { queries: day.queries + queries, pages: day.pages + pages, sources: day.sources + sources });
  }
  return [...days.values()];
}

/** @type {View} */
export async function overview(query) {
  const starts = lastDays(Math.min(Math.max(Math.trunc(Number(query.window)) || vault.window, 1), MAX_DAYS));
  const limit = Math.max(LISTED, ...LISTS.map((name) => Number(query[name]) || 0));
  const data = await get("overview", { since: String(starts[0].getTime()), cold: query.cold, limit: String(limit) });
  if (data.status.wiki_pages + data.status.sources + data.inbox.total === 0) return { title: "Overview", content: noPages() };
  const days = byDay(starts, data.recalls.quarters);
  const busy = days.filter((day) => day.queries > 0).map(({ start, queries }) => `${start.toLocaleDateString([], { dateStyle: "medium" })}: ${queries}`);
  const growth = h("canvas", { role: "img", "aria-label": "Pages and sources over time" });
  const recalls = h("canvas", { id: "recalls", role: "img", "aria-label": `Recalls by day. Queries: ${busy.join("; ") || "none"}` });
  const windows = [7, 30, 90].map((count) =>
    h("a", { id: `days-${count}`, href: amended({ window: String(count) }), "aria-current": count === days.length && "true", "data-stay": "" }, `${count} d`));
  const content = h("div", { class: "stack" },
    h("h1", { class: "unseen" }, "Overview"),
    tiles(data),
    h("div", { class: "columns two" },
      card("Growth", h("div", { class: "chart" }, growth)),
      card(["Recalls ", h("small", {}, counted(data.recalls.recent.total, "query", "queries")), h("span", { class: "choices" }, windows)],
        h("div", { class: "chart" }, recalls))),
    h("div", { class: "columns three" }, use(data, query, days.length)),
    h("div", { class: "columns two" }, waiting(data, query)));
  function shown() {
    const charts = [growthChart(growth, data.pages_over_time, data.sources_over_time), recallChart(recalls, days)];
    return () => charts.forEach((destroy) => destroy());
  }
  return { title: "Overview", content, shown };
}
