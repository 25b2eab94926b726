// Addresses. Everything that a view shows follows from one, so each can be shared, reloaded and gone back to.

/** @import { Query } from "./replies.js" */

/** @param {Query} query */
export function encode(query) {
  const text = new URLSearchParams(Object.entries(query).flatMap(([name, value]) => (value ? [[name, value]] : [])));
  return text.size > 0 ? `?${text}` : "";
}

/** @param {string} view @param {Query} query */
export function address(view, query = {}) {
  return `#/${view}${encode(query)}`;
}

/** @returns {{view: string, query: Query}} */
export function current() {
  const [, view, query] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { view: view || "overview", query: Object.fromEntries(new URLSearchParams(query)) };
}

/** This address with some parameters changed. @param {Query} changes */
export function amended(changes) {
  const { view, query } = current();
  return address(view, { ...query, ...changes });
}

/** Notes a change that the view has shown already, and that is not worth a step back. @param {Query} changes */
export function remember(changes) {
  history.replaceState(history.state, "", amended(changes));
}

/** Keeps something with this step of the browser's history, for a reload and for going back. @param {object} state */
export function keep(state) {
  history.replaceState({ ...history.state, ...state }, "");
}
