// Sources, what each one feeds, and what withdrawing it would change.

/** @import { Query, View } from "../replies.js" */
import { get } from "../api.js";
import { diffList } from "../diff.js";
import { h } from "../dom.js";
import { badge, card, command, counted, failure, meter, more, noPages, note, pageLink, rows, sourceLink, when } from "../parts.js";
import { address, amended } from "../route.js";
import { searchBox } from "../searchbox.js";

/** @param {Query} query */
async function results({ q, limit }) {
  const { items, total } = await get("sources", { q, limit });
  if (total === 0) {
    return q ? note("No source has that in its title, address or id.") : noPages();
  }
  return card(counted(total, "source"),
    rows(items.map(({ source_id, title, kind, state, snapshots, updated_at }) =>
      [[h("a", { class: "result", href: address("sources", { id: source_id }) }, title), note(`${kind} · ${counted(snapshots, "snapshot")} · `, when(updated_at))], badge(state)])),
    more(items.length, total));
}

/** @param {string} id @param {Query} query */
async function preview(id, query) {
  const { removed, diffs, flags, twins } = await get("withdrawal", { id, diffs: query.diffs, lines: query.lines });
  return [
    h("p", {}, `It would remove ${counted(removed, "page")}, change ${counted(diffs.total - removed, "page")}, and leave ${counted(flags, "flag")} to review.`),
    twins.length > 0 && h("p", { class: "notice meta" }, "Other sources have the same content, and keep it:", twins.map(sourceLink)),
    diffList(diffs),
    command("source", "withdraw", id),
  ];
}

/** @param {string} given @param {Query} query */
async function detail(given, query) {
  const { source, latest, withdrawn, coverage, snapshots, pages, title, has_text, to_compile } = await get("source", { id: given });
  const id = source.source_id;
  const textOf = (/** @type {string} */ snapshot) => address("sources", { id, snapshot });
  const withdrawal = query.withdraw
    ? await preview(id, query).catch(failure)
    : h("a", { id: "withdraw", class: "button", href: amended({ withdraw: "preview" }), "data-stay": "" }, "Preview the withdrawal");
  const content = h("div", { class: "stack" },
    h("header", {}, h("h1", {}, title),
      h("p", { class: "meta" }, badge(withdrawn ? "withdrawn" : source.status), badge(source.kind), h("code", {}, id), h("code", {}, source.canonical_uri),
        has_text && h("a", { href: textOf(latest.snapshot_id) }, "Read its text"), h("a", { href: address("history", { source: id }) }, "History"))),
    h("div", { class: "columns two" },
      card(["Feeds ", h("small", {}, counted(pages.length, "page"))],
        pages.length > 0 ? rows(pages.map(([page, blocks]) => [[pageLink(page), " ", badge(page.page_type)], counted(blocks, "block")])) : note("No page rests on it.")),
      h("div", { class: "stack" },
        card("Coverage", h("p", {}, `${coverage.compiled_lines.toLocaleString()} of ${counted(coverage.lines, "line")} compiled`),
          meter(coverage.compiled_parts, coverage.parts, "Parts compiled"), !coverage.complete && to_compile && command(...to_compile)),
        card("Snapshots", rows(snapshots.toReversed().map(({ snapshot_id, captured_at, media_type }) => [
          [h("a", { href: textOf(snapshot_id) }, when(captured_at)), " ", snapshot_id === latest.snapshot_id && badge("latest")],
          media_type,
        ]))))),
    card("Taking it back", withdrawn ? note("It is withdrawn. Its history shows what went with it.") : withdrawal));
  return { title, content };
}

/** @type {View} */
export async function sources(query) {
  if (query.id) return detail(query.id, query);
  const { box, update } = await searchBox("Filter sources", results);
  return { title: "Sources", content: h("div", { class: "narrow" }, h("h1", {}, "Sources"), box), update };
}
