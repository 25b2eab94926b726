// What is said above every view: that the server is out of reach, and what it did to files on the way.

import { fill, h, withCode } from "./dom.js";

const [name, connection, notices] = ["vault", "connection", "notices"].map((id) => /** @type {HTMLElement} */ (document.getElementById(id)));
/** A file that is left out is told of with every reply. @type {Set<string>} */
const told = new Set();

/** @param {string} root @param {HTMLElement} [trouble] */
export function showConnection(root, trouble) {
  const text = trouble ? "Not connected" : root.split(/[/\\]/).at(-1) ?? "";
  if (name.textContent !== text) Object.assign(name, { textContent: text, title: root });
  name.classList.toggle("lost", Boolean(trouble));
  trouble?.removeAttribute("role");
  if (connection.textContent !== (trouble?.textContent ?? "")) fill(connection, trouble);
}

/** @param {string} text */
export function tell(text) {
  if (told.has(text)) return;
  told.add(text);
  const close = h("button", { type: "button" }, "Dismiss");
  const notice = h("p", { class: "notice" }, h("span", {}, withCode(text)), close);
  close.addEventListener("click", () => notice.remove());
  notices.append(notice);
}
