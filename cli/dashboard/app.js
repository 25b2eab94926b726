// Shows the view that the address names, and brings it up to date after any write to the vault.

/** @import { Shown, View } from "./js/replies.js" */
import { get, vault } from "./js/api.js";
import { showConnection } from "./js/banners.js";
import { h } from "./js/dom.js";
import { empty, failure } from "./js/parts.js";
import { goTo, holdPlace, placeNow } from "./js/place.js";
import { address, current, keep, remember } from "./js/route.js";
import { followTheme } from "./js/theme.js";
import { graph } from "./js/views/graph.js";
import { health } from "./js/views/health.js";
import { history as timeline } from "./js/views/history.js";
import { overview } from "./js/views/overview.js";
import { reader } from "./js/views/reader.js";
import { search } from "./js/views/search.js";
import { sources } from "./js/views/sources.js";
import { text } from "./js/views/text.js";

const PULSE_MS = 1500;
const SCROLL_PAUSE_MS = 100;
/** In the order of their keys. @type {Map<string, View>} */
const VIEWS = new Map(Object.entries({
  overview,
  reader: (query) => (query.path ? reader : search)(query),
  history: timeline,
  sources: (query) => (query.snapshot ? text : sources)(query),
  graph,
  health,
}));
const main = /** @type {HTMLElement} */ (document.querySelector("main"));

/** @type {Shown | undefined} */
let showing;
/** @type {(() => void) | void} */
let cleanUp;
let [newest, shownState, keepsPlace, scrollTimer] = [0, "", false, 0];

/** Whether a new drawing would take away what someone is typing, choosing or about to copy. */
function isInUse() {
  return Boolean(document.activeElement?.matches("main :is(input, select)")) || getSelection()?.isCollapsed === false;
}

/**
 * Returns whether it was drawn.
 * @param {"arrive" | "stay" | "update"} why Unless one arrives, the place, the focus and what is unfolded stay.
 * @returns {Promise<boolean>}
 */
async function show(why) {
  const [number, hash, { view, query }] = [++newest, location.hash, current()];
  if (why !== "update") main.ariaBusy = "true";
  /** @type {View} */
  const load = VIEWS.get(view) ?? (() => Promise.reject(new Error(`There is no view named ${view}.`)));
  /** @type {Shown} */
  const loaded = await load(query).catch((error) =>
    ({ title: "Not shown", content: empty("This cannot be shown", failure(error), h("a", { href: address("overview") }, "Go to the overview")) }));
  if (number !== newest || (why === "update" && (isInUse() || !vault.isReached))) return false;
  // Someone typed or chose a block meanwhile.
  if (hash !== location.hash) return show(why);

  const putBack = why === "arrive" ? undefined : holdPlace(main);
  cleanUp?.();
  main.replaceChildren(loaded.content);
  showing = loaded;
  document.title = `${loaded.title} · lore`;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.getAttribute("href") === address(view) ? "page" : null;
  cleanUp = loaded.shown?.();
  if (putBack) {
    putBack();
  } else {
    main.focus({ preventScroll: true });
    goTo(history.state?.place);
    loaded.arrived?.(Boolean(history.state?.place));
  }
  main.ariaBusy = "false";
  return true;
}

/** A view with a field to type in brings only its list up to date. Returns whether that is done. */
async function update() {
  if (!showing?.update) return !isInUse() && show("update");
  if (getSelection()?.isCollapsed === false) return false;
  const [asked, draw] = [showing, await showing.update()];
  if (asked !== showing || !vault.isReached) return false;
  const putBack = holdPlace(main);
  draw();
  putBack();
  return true;
}

/** The vault's state, which differs after any write. It is empty if the server cannot be reached. */
async function takePulse() {
  try {
    const { state, root, key, window, is_windows } = await get("pulse");
    Object.assign(vault, { root, key, window, isWindows: is_windows });
    showConnection(root);
    return state;
  } catch (error) {
    showConnection(vault.root, failure(error));
    return "";
  }
}

async function follow() {
  if (!document.hidden && main.ariaBusy !== "true") {
    const state = await takePulse();
    if (!state || vault.hasFailed) shownState = "";
    vault.hasFailed = false;
    if (state && state !== shownState && main.ariaBusy !== "true" && (await update())) shownState = state;
  }
  setTimeout(follow, PULSE_MS);
}

function notePlace() {
  clearTimeout(scrollTimer);
  if (main.ariaBusy === "false") keep({ place: placeNow(main) });
}

// The first reply has set the cookie, so the token can leave the address before anyone copies it.
history.replaceState(history.state, "", location.pathname + location.hash);
history.scrollRestoration = "manual";
addEventListener("scroll", () => {
  clearTimeout(scrollTimer);
  scrollTimer = window.setTimeout(notePlace, SCROLL_PAUSE_MS);
});
addEventListener("beforeunload", notePlace);
// The address is another's by now, and must not get this view's place.
addEventListener("popstate", () => clearTimeout(scrollTimer));
addEventListener("click", ({ target }) => {
  const link = target instanceof Element ? target.closest("a") : null;
  keepsPlace = Boolean(link?.hasAttribute("data-stay"));
  if (link) notePlace();
});
addEventListener("hashchange", () => {
  show(keepsPlace ? "stay" : "arrive");
  keepsPlace = false;
});
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && document.activeElement?.matches("input")) main.focus({ preventScroll: true });
  if (event.ctrlKey || event.metaKey || event.altKey || document.activeElement?.matches("input, select")) return;
  const [view, box] = [[...VIEWS.keys()][Number(event.key) - 1], document.getElementById("search")];
  const asked = current();
  const isSearchLoading = asked.view === "reader" && !asked.query.path && main.ariaBusy === "true";
  if (event.key === "/" || (isSearchLoading && event.key === " ")) event.preventDefault();
  if (isSearchLoading && event.key.length === 1) {
    remember({ q: (asked.query.q ?? "") + event.key });
  } else if (event.key === "/" && box) {
    box.focus();
  } else if ((event.key === "/" || view) && location.hash !== address(view ?? "reader")) {
    notePlace();
    main.ariaBusy = "true";
    location.hash = address(view ?? "reader");
  }
});

followTheme(() => show("stay"));
shownState = await takePulse();
await show("arrive");
setTimeout(follow, PULSE_MS);
