// Shows the view that the address names, and shows it again after any write to the vault.

/** @import { View } from "./js/replies.js" */
import { get, vault } from "./js/api.js";
import { h } from "./js/dom.js";
import { empty, failure } from "./js/parts.js";
import { address, current, remember } from "./js/route.js";
import { graph } from "./js/views/graph.js";
import { health } from "./js/views/health.js";
import { history as timeline } from "./js/views/history.js";
import { overview } from "./js/views/overview.js";
import { reader } from "./js/views/reader.js";
import { sources } from "./js/views/sources.js";

const PULSE_MS = 1500;
/** @type {Map<string, View>} */
const VIEWS = new Map(Object.entries({ overview, reader, history: timeline, sources, graph, health }));
const [main, status, theme] = ["main", "#vault", "#theme"].map((name) => /** @type {HTMLElement} */ (document.querySelector(name)));

/** @type {(() => void) | void} */
let cleanUp;
let [newest, state, keepsPlace] = [0, "", false];

/** @param {boolean} inPlace Whether the scroll position, the focus and what is unfolded stay. */
async function show(inPlace) {
  const [number, hash, { view, query }] = [++newest, location.hash, current()];
  main.ariaBusy = "true";
  /** @type {View} */
  const load = VIEWS.get(view) ?? (() => Promise.reject(new Error(`There is no view named ${view}.`)));
  /** @type {Awaited<ReturnType<View>>} */
  const { title, content, shown } = await load(query).catch((error) =>
    ({ title: "Not shown", content: empty("This cannot be shown", failure(error), h("a", { href: address("overview") }, "Go to the overview")) }));
  if (number !== newest) return;
  // Someone typed or chose a block meanwhile.
  if (hash !== location.hash) return show(inPlace);

  const [top, focused] = [inPlace ? scrollY : history.state?.top ?? 0, document.activeElement];
  const folds = inPlace ? [...main.querySelectorAll("details[id]")].map((fold) => ({ id: fold.id, open: fold.hasAttribute("open") })) : [];
  cleanUp?.();
  main.replaceChildren(content);
  for (const { id, open } of folds) document.getElementById(id)?.toggleAttribute("open", open);
  document.title = `${title} · lore`;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.getAttribute("href") === address(view) ? "page" : null;
  scrollTo(0, top);
  if (!inPlace) main.focus({ preventScroll: true });
  cleanUp = shown?.();
  if (inPlace && focused?.id) document.getElementById(focused.id)?.focus({ preventScroll: true });
  main.ariaBusy = "false";
}

/** Returns whether the vault has changed since the last call. */
async function takePulse() {
  const pulse = await get("pulse").catch(() => undefined);
  const before = state;
  [state, vault.root] = [pulse?.state ?? state, pulse?.root ?? vault.root];
  const text = pulse ? pulse.root.split(/[/\\]/).at(-1) ?? "" : "Not connected";
  if (status.textContent !== text) Object.assign(status, { textContent: text, title: vault.root });
  status.classList.toggle("lost", !pulse);
  return state !== before;
}

async function follow() {
  const isTyping = () => document.activeElement?.matches(".filters input") || main.ariaBusy === "true";
  if (!document.hidden && !isTyping() && (await takePulse())) await show(true);
  setTimeout(follow, PULSE_MS);
}

/** @param {string} name */
function setTheme(name) {
  document.documentElement.dataset.theme = name;
  theme.textContent = name === "dark" ? "Light" : "Dark";
  theme.ariaLabel = `Use the ${theme.textContent.toLowerCase()} theme`;
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const usualTheme = () => localStorage.getItem("theme") ?? (prefersDark.matches ? "dark" : "light");
prefersDark.addEventListener("change", () => {
  setTheme(usualTheme());
  show(true);
});
theme.addEventListener("click", () => {
  localStorage.setItem("theme", document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  setTheme(usualTheme());
  show(true);
});

// The first reply has set the cookie, so the token can leave the address before anyone copies it.
history.replaceState(history.state, "", location.pathname + location.hash);
history.scrollRestoration = "manual";
addEventListener("click", ({ target }) => {
  const link = target instanceof Element ? target.closest("a") : null;
  keepsPlace = Boolean(link?.hasAttribute("data-stay"));
  if (link) history.replaceState({ top: scrollY }, "");
});
addEventListener("hashchange", () => {
  show(keepsPlace);
  keepsPlace = false;
});
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && document.activeElement?.matches("input")) main.focus({ preventScroll: true });
  if (event.ctrlKey || event.metaKey || event.altKey || document.activeElement?.matches("input, select")) return;
  const [view, search] = [[...VIEWS.keys()][Number(event.key) - 1], document.getElementById("search")];
  const asked = current();
  const isSearchLoading = asked.view === "reader" && !asked.query.path && !search;
  if (event.key === "/" || (isSearchLoading && event.key === " ")) event.preventDefault();
  if (isSearchLoading && event.key.length === 1) remember({ q: (asked.query.q ?? "") + event.key });
  else if (event.key === "/" && search) search.focus();
  else if (event.key === "/" || view) location.hash = address(view ?? "reader");
});

setTheme(usualTheme());
await takePulse();
await show(false);
setTimeout(follow, PULSE_MS);
