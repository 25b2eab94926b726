// The log as a timeline, and what each entry changed.

/** @import { Entry, Query, View } from "../replies.js" */
import { get } from "../api.js";
import { diffList } from "../diff.js";
import { fill, h } from "../dom.js";
import { badge, command, counted, failure, more, note, sourceLink, when } from "../parts.js";
import { address, amended, current, remember } from "../route.js";
import { TYPING_PAUSE_MS } from "../searchbox.js";

/** @param {Query} query @param {string[]} actors @param {() => void} changed */
function filters(query, actors, changed) {
  const page = h("input", { id: "page", placeholder: "Page: a path or a title", "aria-label": "Page", value: query.page });
  const source = h("input", { id: "source", placeholder: "Source: a file's name or an id", "aria-label": "Source", value: query.source });
  const names = new Set([...actors, ...(query.actor ? [query.actor] : [])]);
  const actor = h("select", { id: "actor", "aria-label": "Actor" }, h("option", { value: "" }, "Every actor"),
    [...names].map((name) => h("option", { value: name, selected: name === query.actor && "" }, name)));
  const bar = h("div", { class: "filters" }, page, source, actor);
  let timer = 0;
  bar.addEventListener("input", () => {
    remember({ page: page.value.trim(), source: source.value.trim(), actor: actor.value, id: undefined, limit: undefined });
    clearTimeout(timer);
    timer = window.setTimeout(() => bar.isConnected && changed(), TYPING_PAUSE_MS);
  });
  return bar;
}

/** @param {string} id @param {Query} query */
async function change(id, { page, diffs: limit, lines }) {
  const { entry, sources, diffs, can_be_undone } = await get("change", { id, page, diffs: limit, lines });
  return h("div", { class: "change" },
    sources.total > 0 && h("p", { class: "meta" }, "Sources:", sources.items.map(sourceLink)),
    more(sources.items.length, sources.total, "diffs"),
    diffs.total > 0 ? diffList(diffs, entry.id) : note("It changed no page."),
    can_be_undone && [note("To see what taking it back would change, with all that builds on it:"), command("undo", entry.id.slice(0, 12), "--cascade", "--dry-run")]);
}

/** @param {Entry} entry @param {Node | false} details */
function item({ id, kind, summary, actor, time, undone, page_count }, details) {
  const link = h("a", { id: `entry-${id}`, href: amended({ id: details ? undefined : id, diffs: undefined, lines: undefined }), "aria-expanded": String(Boolean(details)), "data-stay": "" }, summary);
  return h("li", { class: undone && "undone" },
    h("div", {}, badge(kind), " ", link, " ", undone && badge("undone")),
    h("p", { class: "meta" }, when(time), h("a", { href: amended({ actor, id: undefined }) }, actor), page_count > 0 && h("span", {}, counted(page_count, "page"))),
    details);
}

/** @param {Query} query */
async function entries(query) {
  const { page, source, actor, limit, id } = query;
  const [timeline, details] = await Promise.all([get("history", { page, source, actor, limit }).catch(failure), id && change(id, query).catch(failure)]);
  if (timeline instanceof Element) return { actors: [], list: timeline };
  const { entries, actors, has_more, about } = timeline;
  const opened = id ? entries.find((entry) => entry.id.startsWith(id)) : undefined;
  const list = [
    (page || source || actor) && h("p", { class: "meta" }, about.length > 0 && h("span", {}, `Only what concerns ${about.join(" and ")}`), h("a", { href: address("history") }, "Clear")),
    details && !opened && h("div", { class: "card" }, details),
    entries.length > 0
      ? h("ol", { class: "timeline" }, entries.map((entry) => item(entry, entry === opened && (details || false))))
      : note("No entry matches all of these filters."),
    has_more && more(entries.length, undefined),
  ];
  return { actors, list };
}

/** @type {View} */
export async function history(query) {
  const { actors, list } = await entries(query);
  const listed = h("div", {}, list);
  /** Returns what draws the list, unless the filters have changed by then. */
  async function update() {
    const [asked, now] = [location.hash, await entries(current().query)];
    return () => void (asked === location.hash && fill(listed, now.list));
  }
  const bar = filters(query, actors, async () => (await update())());
  return { title: "History", content: h("div", { class: "narrow" }, h("h1", {}, "History"), bar, listed), update };
}
