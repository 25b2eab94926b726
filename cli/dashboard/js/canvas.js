// Lays the link graph out, draws it, and follows the pointer over it.

/** @import { Replies } from "./replies.js" */
import { forceLink, forceManyBody, forceSimulation, forceX, forceY, select, zoom, zoomIdentity } from "../vendor/libraries.js";
import { colour, h } from "./dom.js";
import { address, keep } from "./route.js";

/** @typedef {{path: string, title: string, tone: string, radius: number, near: Set<Dot>, x: number, y: number}} Dot */

const LARGE = 500;
const MAX_LABELS = 36;
/** Where pages were, so that a write does not shuffle the picture. @type {Map<string, Dot>} */
let placed = new Map();

/** @param {string} type */
export function toneOf(type) {
  return { entity: "accent", topic: "second", source: "muted" }[type] ?? "third";
}

/** @param {Replies["graph"]} graph */
function layOut({ pages, links }) {
  const isSame = pages.filter(({ path }) => placed.has(path)).length > 0.6 * Math.max(pages.length, placed.size);
  /** @type {Dot[]} */
  const dots = pages.map(({ path, title, page_type }) => {
    const { x, y } = (isSame && placed.get(path)) || { x: NaN, y: NaN };
    return { path, title, tone: toneOf(page_type), radius: 0, near: new Set(), x, y };
  });
  placed = new Map(dots.map((dot) => [dot.path, dot]));
  const edges = links.filter(([from, to]) => {
    const isNew = !dots[from].near.has(dots[to]);
    dots[from].near.add(dots[to]);
    dots[to].near.add(dots[from]);
    return isNew;
  }).map(([from, to]) => ({ source: dots[from], target: dots[to] }));
  for (const dot of dots) dot.radius = Math.min(3 + Math.sqrt(dot.near.size), 16);
  const isLarge = dots.length > LARGE;
  // No link holds an orphan, which would drift far off and shrink the rest of the picture.
  const pull = (/** @type {number} */ place) => (dots[place].near.size === 0 ? 3.5 : 1);
  const simulation = forceSimulation(dots)
    .force("link", forceLink(edges).distance(isLarge ? 30 : 70))
    .force("charge", forceManyBody().strength(isLarge ? -40 : -260).theta(isLarge ? 1.5 : 0.9))
    .force("x", forceX().strength((_, place) => 0.05 * pull(place)))
    .force("y", forceY().strength((_, place) => 0.08 * pull(place)))
    .alphaDecay(isLarge ? 0.05 : 0.03)
    .alpha(isSame ? 0.05 : 1);
  if (!isLarge) simulation.tick(150);
  return { dots, edges, simulation };
}

/**
 * `canvas.dataset.settled` is set once nothing moves. Labels are links that lie over the canvas, in `stage`.
 * @param {HTMLElement} stage @param {HTMLCanvasElement} canvas @param {Replies["graph"]} graph @param {boolean} hasCentre
 */
export function drawGraph(stage, canvas, graph, hasCentre) {
  const { dots, edges, simulation } = layOut(graph);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const tones = Object.fromEntries(["accent", "second", "third", "muted", "text", "surface"].map((name) => [name, colour(name)]));
  const font = `12px ${getComputedStyle(canvas).fontFamily}`;
  const byImportance = dots.toSorted((a, b) => b.near.size - a.near.size);
  let [view, isSteered, frame] = [zoomIdentity, false, 0];
  /** @type {Dot | undefined} */
  let pointed;
  /** What a search has found. @type {Set<Dot> | undefined} */
  let singled;
  /** @type {Map<Dot, HTMLElement>} */
  const labels = new Map();

  function fit() {
    const [xs, ys] = [dots.map((dot) => dot.x), dots.map((dot) => dot.y)];
    const [left, right, top, bottom] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
    const scale = Math.min(1.6, (canvas.clientWidth - 90) / (right - left + 1), (canvas.clientHeight - 60) / (bottom - top + 1));
    const fitted = zoomIdentity.translate(canvas.clientWidth / 2, canvas.clientHeight / 2).scale(scale);
    select(stage).call(zooming.transform, fitted.translate(-(left + right) / 2, -(top + bottom) / 2));
  }

  /** @param {Dot} dot */
  const radiusOf = (dot) => Math.max(1.5, dot.radius * Math.min(view.k, 1.3));

  /** @param {typeof edges} some @param {string} tone @param {number} opacity */
  function stroke(some, tone, opacity) {
    Object.assign(pen, { strokeStyle: tones[tone], globalAlpha: opacity, lineWidth: 1 });
    for (const { source, target } of some) {
      pen.beginPath();
      pen.moveTo(view.applyX(source.x), view.applyY(source.y));
      pen.lineTo(view.applyX(target.x), view.applyY(target.y));
      pen.stroke();
    }
  }

  /** The first that fit without covering another. @param {Dot[]} candidates */
  function label(candidates) {
    pen.font = font;
    /** @type {Map<Dot, {x: number, y: number, half: number, text: string}>} */
    const taken = new Map();
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    for (const dot of candidates) {
      const [x, y] = [view.applyX(dot.x), view.applyY(dot.y) + radiusOf(dot) + 1];
      if (taken.size >= MAX_LABELS) break;
      if (x < 0 || y < 0 || x > width || y > height) continue;
      const text = dot.title.length > 28 ? `${[...dot.title].slice(0, 27).join("")}…` : dot.title;
      const half = pen.measureText(text).width / 2 + 4;
      if (![...taken.values()].some((other) => Math.abs(other.y - y) < 17 && Math.abs(other.x - x) < other.half + half)) taken.set(dot, { x, y, half, text });
    }
    for (const [dot, link] of labels) if (!taken.has(dot) && labels.delete(dot)) link.remove();
    for (const [dot, { x, y, text }] of taken) {
      // The list beside the graph has the same links for the keyboard.
      const link = labels.get(dot) ?? stage.appendChild(h("a", { href: address("reader", { path: dot.path }), tabindex: "-1", draggable: "false" }, text));
      labels.set(dot, link);
      Object.assign(link.style, { left: `${x}px`, top: `${y}px` });
    }
  }

  /** @param {Dot} dot */
  const standsOut = (dot) => (pointed ? dot === pointed || pointed.near.has(dot) : !singled || singled.has(dot));

  function paint() {
    frame = 0;
    Object.assign(canvas, { width: canvas.clientWidth * devicePixelRatio, height: canvas.clientHeight * devicePixelRatio });
    pen.scale(devicePixelRatio, devicePixelRatio);
    stroke(edges, "muted", pointed || singled ? 0.06 : Math.max(0.08, 0.35 - edges.length / 5000));
    stroke(edges.filter(({ source, target }) => source === pointed || target === pointed), "accent", 0.8);
    for (const dot of dots) {
      Object.assign(pen, { fillStyle: tones[dot.tone], globalAlpha: standsOut(dot) ? 1 : 0.2 });
      pen.beginPath();
      pen.arc(view.applyX(dot.x), view.applyY(dot.y), radiusOf(dot), 0, 2 * Math.PI);
      pen.fill();
      if (hasCentre && dot === dots[0]) Object.assign(pen, { strokeStyle: tones.text, lineWidth: 2 }).stroke();
    }
    label(pointed ? [pointed, ...pointed.near] : [dots[0], ...byImportance].filter(standsOut));
  }

  const repaint = () => void (frame ||= requestAnimationFrame(paint));
  const follow = () => (isSteered ? repaint() : fit());
  /** @type {import("d3-zoom").ZoomBehavior<HTMLElement, unknown>} */
  const zooming = zoom();
  select(stage).call(zooming.scaleExtent([0.02, 8]).on("zoom", (event) => {
    [view, isSteered] = [event.transform, isSteered || Boolean(event.sourceEvent)];
    repaint();
  }).on("end", () => isSteered && keep({ zoom: [view.x, view.y, view.k] })));
  if (history.state?.zoom) {
    const [x, y, k] = history.state.zoom;
    isSteered = true;
    select(stage).call(zooming.transform, zoomIdentity.translate(x, y).scale(k));
  }

  /** @param {MouseEvent} event */
  const dotAt = (event) => simulation.find(view.invertX(event.offsetX), view.invertY(event.offsetY), 10 / view.k);
  /** @param {Dot | undefined} dot */
  function point(dot) {
    if (dot === pointed) return;
    pointed = dot;
    canvas.classList.toggle("pointing", Boolean(dot));
    repaint();
  }
  canvas.addEventListener("mousemove", (event) => point(dotAt(event)));
  stage.addEventListener("mouseleave", () => point(undefined));
  canvas.addEventListener("click", (event) => {
    const dot = dotAt(event);
    // Choosing the centre again opens it.
    if (dot) location.hash = address(hasCentre && dot === dots[0] ? "reader" : "graph", { path: dot.path });
  });
  canvas.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[event.key];
    const factor = { "+": 1.4, "=": 1.4, "-": 1 / 1.4 }[event.key];
    if ((!step && !factor) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    isSteered = true;
    if (step) select(stage).call(zooming.translateBy, step[0] / view.k, step[1] / view.k);
    if (factor) select(stage).call(zooming.scaleBy, factor);
  });

  simulation.on("tick", follow).on("end", () => (canvas.dataset.settled = ""));
  const resizing = new ResizeObserver(follow);
  resizing.observe(canvas);
  return {
    /** @param {string} path */
    point: (path) => point(placed.get(path)),
    /** @param {string[] | undefined} paths */
    single(paths) {
      singled = paths && new Set(paths.flatMap((path) => placed.get(path) ?? []));
      repaint();
    },
    fit() {
      isSteered = false;
      keep({ zoom: undefined });
      fit();
    },
    stop() {
      simulation.stop();
      resizing.disconnect();
      cancelAnimationFrame(frame);
    },
  };
}
