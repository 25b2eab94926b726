// Building elements. A string child is always text.

/** @typedef {Node | string | null | undefined | false | Child[]} Child */

/** @param {Child} child @returns {(Node | string)[]} */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  return child ? [child] : [];
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, string | false | null | undefined>} attributes @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "string") element.setAttribute(name, value);
  }
  return fill(element, children);
}

/** @template {Element} E @param {E} element @param {Child[]} children */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of flatten(children)) element.append(child);
  return element;
}

/** A colour of the theme in use. @param {string} name */
export function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** Browsers choose the forms of Han characters by language. @param {string} text */
export function languageOf(text) {
  if (/[\p{sc=Hiragana}\p{sc=Katakana}]/u.test(text)) return "ja";
  if (/\p{sc=Hangul}/u.test(text)) return "ko";
  return /\p{sc=Han}/u.test(text) ? "zh" : undefined;
}

/** A message of lore's, with what it has in backticks as code. @param {string} message */
export function withCode(message) {
  return message.split("`").map((part, place) => (place % 2 ? h("code", {}, part) : part));
}
