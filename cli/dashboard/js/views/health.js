// What review, audit and lint find.

/** @import { Replies, View } from "../replies.js" */
import { get } from "../api.js";
import { h, withCode } from "../dom.js";
import { badge, card, command, counted, more, note, pageLink, rows, sourceLink } from "../parts.js";
import { amended } from "../route.js";
import { REASONS } from "./evidence.js";

/** What each group's command does. @type {Record<string, string>} */
const REMEDIES = {
  broken_link: "Mend the links, or make a placeholder for each page that is missing:",
  stale_source: "sync reads a source again, and one that has not changed counts as fresh. Where the original is gone, tombstone takes the source out of searches, and leaves its pages.",
  uncompiled_latest_snapshot: "ingest writes a source's pages. compile prepare only gives your agent the packet to write them from.",
  duplicate_title: "Each command moves a page's text into the other page.",
};

/** Why the score is what it is. @param {[string, number][]} shortfalls */
export function scoreReason(shortfalls) {
  return shortfalls.map(([what, cost]) => `${what} (−${cost})`).join(", ") || "enough links, topics and entities";
}

/** @param {Replies["findings"]["groups"][number]} group */
function group({ origin, code, items, total, command: mendsAll }) {
  const name = code[0].toUpperCase() + code.slice(1).replaceAll("_", " ");
  const found = rows(items.map(({ path, message, page, block, source, command: mends }) => [[
    source ? sourceLink(source) : page === null ? h("code", {}, path) : pageLink({ path, title: page, block }),
    note(origin === "review" ? message : withCode(message)),
    mends && command(...mends),
  ]]));
  return h("details", { id: `${origin}-${code}`, class: "card", open: total <= 10 && "" },
    h("summary", {}, h("h2", {}, name, " ", h("small", {}, total.toLocaleString()), " ", badge(origin))),
    origin === "review" && note(REASONS[code].replace(/:$/, "."), " Edit the page, or run its command to accept it as it stands."),
    (mendsAll || items.some((item) => item.command)) && REMEDIES[code] && note(REMEDIES[code]),
    mendsAll && command(...mendsAll),
    found,
    more(items.length, total));
}

/** @param {Replies["findings"]["groups"]} groups */
function quoteCheck(groups) {
  const isAboutQuotes = (/** @type {string} */ code) => /^(quotation_altered|evidence_(checksum|locator|purged)|snapshot_checksum|missing_snapshot)/.test(code);
  const faults = groups.filter(({ code }) => isAboutQuotes(code)).reduce((sum, { total }) => sum + total, 0);
  return note("Every citation, every quotation that was edited by hand and every file in raw/ has been checked against the log. ",
    faults > 0 ? `That found ${counted(faults, "fault")}, listed below.` : "All agree.");
}

/** @type {View} */
export async function health({ quotes, limit }) {
  const { groups, score, shortfalls } = await get("findings", { quotes, limit });
  const count = (/** @type {string} */ origin) => counted(groups.reduce((sum, group) => sum + (group.origin === origin ? group.total : 0), 0), origin.replace("review", "flag"));
  const content = h("div", { class: "narrow stack" },
    h("header", {}, h("h1", {}, groups.length > 0 ? "Health" : "Nothing to mend"),
      h("p", { id: "counts" }, `${count("error")}, ${count("warning")}, ${count("review")} for review, ${count("hint")}`),
      note("An error is damage or a false citation. A warning is something to mend when it suits you, and a hint would only make the wiki nicer to read."),
      quotes ? quoteCheck(groups) : h("a", { id: "quotes", class: "button", href: amended({ quotes: "checked" }), "data-stay": "" }, "Also check every quote")),
    groups.map(group),
    card(["Growth score ", h("small", {}, `${score} / 100`)],
      note(`The wiki has ${scoreReason(shortfalls)}. The score is the “health” of lore status. It measures how richly the wiki is linked, and no error or warning changes it.`)));
  return { title: "Health", content };
}
