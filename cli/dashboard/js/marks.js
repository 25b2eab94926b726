// Marks the words of a question, and the sentence that has the most of them.

import { h } from "./dom.js";

/** Finds any of `words`, but not within a longer word. Chinese and Japanese have no gaps to go by. @param {string[]} words */
function patternOf(words) {
  const letter = "[[\\p{L}\\p{N}]--[\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}]]";
  const [edge, escaped] = [`(?:(?<!${letter})|(?!${letter}))`, words.map((word) => word.replace(/[$()*+./?[\\\]^{|}]/g, "\\$&"))];
  return new RegExp(`${edge}(${escaped.sort((a, b) => b.length - a.length).join("|")})${edge}`, "gv");
}

/** @param {string} text @param {string[]} words */
export function withMarks(text, words) {
  if (words.length === 0) return text;
  return text.split(patternOf(words)).map((part, place) => (place % 2 ? h("mark", {}, part) : part));
}

/** @param {Element} element */
function textsIn(element) {
  const [walker, texts] = [document.createTreeWalker(element, NodeFilter.SHOW_TEXT), /** @type {Text[]} */ ([])];
  while (walker.nextNode()) texts.push(/** @type {Text} */ (walker.currentNode));
  return texts.filter((text) => !text.parentElement?.closest(".citation, math"));
}

/** Returns the sentence's first mark, if `elements` have any of the words. @param {Element[]} elements @param {string[]} words */
export function markSentence(elements, words) {
  if (words.length === 0) return undefined;
  const [pattern, segmenter] = [patternOf(words), new Intl.Segmenter(undefined, { granularity: "sentence" })];
  let best = { count: 0, texts: /** @type {Text[]} */ ([]), start: 0, end: 0 };
  for (const element of elements) {
    const texts = textsIn(element);
    // In prose, a line's end is only where the text was wrapped.
    const whole = texts.map((text) => (element.matches("pre") ? text.data : text.data.replaceAll("\n", " "))).join("");
    for (const { segment, index } of segmenter.segment(whole)) {
      const count = new Set(segment.match(pattern)).size;
      if (count > best.count) best = { count, texts, start: index, end: index + segment.trimEnd().length };
    }
  }
  let offset = 0;
  const marks = best.texts.flatMap((text) => {
    const [from, to] = [Math.max(best.start - offset, 0), Math.min(best.end - offset, text.length)];
    offset += text.length;
    if (from >= to) return [];
    const [range, mark] = [new Range(), h("mark", { class: "hit" })];
    range.setStart(text, from);
    range.setEnd(text, to);
    range.surroundContents(mark);
    return [mark];
  });
  return marks.at(0);
}
