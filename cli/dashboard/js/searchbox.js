// A search box that keeps `q` in the address, over results that follow it.

/** @import { Child } from "./dom.js" */
/** @import { Query } from "./replies.js" */
import { fill, h } from "./dom.js";
import { failure } from "./parts.js";
import { current, remember } from "./route.js";

export const TYPING_PAUSE_MS = 120;

/**
 * Enter and the arrows go to the results' links of the class `result`.
 * @param {string} label @param {(query: Query) => Promise<Child>} search @param {Child} [beside]
 */
export async function searchBox(label, search, beside) {
  const asked = () => JSON.stringify(current());
  let [timer, answered] = [0, asked()];
  const results = h("div", { class: "results" }, await search(current().query).catch(failure));
  const input = h("input", { id: "search", type: "search", placeholder: `${label} ( / )`, "aria-label": label, autocomplete: "off" });
  input.value = current().query.q ?? "";

  /** Returns what draws the results, unless the question has changed by then. */
  async function update() {
    const [question, found] = [asked(), await search(current().query).catch(failure)];
    return () => {
      if (question !== asked()) return;
      fill(results, found);
      answered = question;
    };
  }

  async function catchUp() {
    clearTimeout(timer);
    if (answered !== asked()) (await update())();
  }

  /** @returns {HTMLElement[]} */
  const stops = () => [input, .../** @type {NodeListOf<HTMLElement>} */ (results.querySelectorAll("a.result"))];
  input.addEventListener("input", () => {
    remember({ q: input.value, limit: undefined, budget: undefined });
    clearTimeout(timer);
    timer = window.setTimeout(catchUp, TYPING_PAUSE_MS);
  });
  const box = h("div", { class: "search" }, h("div", { class: "fields" }, input, beside), results);
  box.addEventListener("keydown", async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || event.target instanceof HTMLSelectElement) return;
    if (event.key === "Enter" && event.target === input) {
      // What is listed may still be that of fewer letters.
      await catchUp();
      if (answered === asked()) stops()[1]?.click();
    } else if (step) {
      event.preventDefault();
      stops()[stops().findIndex((stop) => stop === event.target) + step]?.focus();
    }
  });
  return { box, input, update, catchUp };
}
