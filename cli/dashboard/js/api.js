// Requests to the server.

/** @import { Query, Replies } from "./replies.js" */
import { tell } from "./banners.js";
import { encode } from "./route.js";

const STOPPED = "The dashboard has stopped. Run `lore dashboard` again, and this page will go on from here.";
const UNKNOWN = "Another dashboard has this address now. Open the address that `lore dashboard` printed, and this page will go on too.";

/** What the server has said of itself, and how the last requests went. */
export const vault = { root: "", key: "", window: 30, isWindows: false, isReached: true, hasFailed: false };

/** @param {string} message */
function unreachable(message) {
  Object.assign(vault, { isReached: false, hasFailed: true });
  return new Error(message);
}

/** @param {string} name @param {Query} query */
function request(name, query) {
  return fetch(`/view/${name}${encode(query)}`).then((reply) => reply.json()).catch(() => Promise.reject(unreachable(STOPPED)));
}

/** Shows a new run of the server that this page knew the last one. `resumption.rs` says why so. @param {string} challenge */
async function proof(challenge) {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(challenge + vault.key));
  return [...new Uint8Array(digest)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

/**
 * @template {keyof Replies} Name
 * @param {Name} name @param {Query} query
 * @returns {Promise<Replies[Name]>}
 */
export async function get(name, query = {}) {
  let reply = await request(name, query);
  if (reply.challenge && vault.key) reply = await request(name, { ...query, token: await proof(reply.challenge) });
  if (reply.challenge) throw unreachable(UNKNOWN);
  vault.isReached = true;
  if (reply.error) throw new Error(reply.message ?? reply.error);
  reply.notices.forEach(tell);
  return reply;
}
