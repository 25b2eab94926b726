// The overview's two charts. Each returns its clean-up.

import * as lib from "../vendor/libraries.js";
import { colour } from "./dom.js";

const DAY_MS = 86_400_000;

lib.Chart.register(
  lib.BarController, lib.BarElement, lib.CategoryScale, lib.Filler, lib.Legend, lib.LinearScale, lib.LineController,
  lib.LineElement, lib.PointElement, lib.Tooltip,
);

function themed() {
  Object.assign(lib.Chart.defaults, { color: colour("muted"), borderColor: colour("line"), animation: false, maintainAspectRatio: false });
  lib.Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  return { legend: { align: /** @type {const} */ ("end"), labels: { boxWidth: 10, boxHeight: 10 } } };
}

/** @param {HTMLCanvasElement} canvas @param {[number, number][]} pages @param {[number, number][]} sources */
export function growthChart(canvas, pages, sources) {
  const times = [...pages, ...sources].map(([time]) => time);
  const [first, last] = [Math.min(...times), Math.max(...times, Date.now())];
  const start = first - Math.max((last - first) / 20, 1000);
  /** @type {Intl.DateTimeFormatOptions} */
  const style = last - start > 2 * DAY_MS ? { month: "short", day: "numeric" } : { timeStyle: last - start > 600_000 ? "short" : "medium" };
  /** @param {string} label @param {[number, number][]} points @param {string} tone */
  const series = (label, points, tone) => ({
    label,
    data: [[start, 0], ...points, [last, points.at(-1)?.[1] ?? 0]].map(([x, y]) => ({ x, y })),
    stepped: true, pointRadius: 0, borderWidth: 2, borderColor: colour(tone), backgroundColor: colour(tone),
  });
  const chart = new lib.Chart(canvas, {
    type: "line",
    data: { datasets: [series("Pages", pages, "accent"), series("Sources", sources, "second")] },
    options: {
      interaction: { mode: "nearest", intersect: false },
      plugins: { ...themed(), tooltip: { callbacks: { title: ([point]) => new Date(point.parsed.x ?? 0).toLocaleString() } } },
      scales: {
        x: {
          type: "linear", min: start, max: last, grid: { display: false },
          ticks: { count: 4, maxRotation: 0, callback: (time) => new Date(Number(time)).toLocaleString([], style) },
        },
        y: { beginAtZero: true, ticks: { precision: 0, maxTicksLimit: 5 } },
      },
    },
  });
  return () => chart.destroy();
}

/** @param {HTMLCanvasElement} canvas @param {{start: Date, pages: number, sources: number}[]} days */
export function recallChart(canvas, days) {
  const chart = new lib.Chart(canvas, {
    type: "bar",
    data: {
      labels: days.map((day) => day.start.toLocaleDateString([], { month: "short", day: "numeric" })),
      datasets: [
        { label: "Wiki pages", data: days.map((day) => day.pages), backgroundColor: colour("accent") },
        { label: "Raw sources", data: days.map((day) => day.sources), backgroundColor: colour("second") },
      ],
    },
    options: {
      interaction: { mode: "index", intersect: false },
      plugins: themed(),
      scales: {
        x: { stacked: true, grid: { display: false }, ticks: { maxTicksLimit: 6, maxRotation: 0 } },
        y: { stacked: true, ticks: { precision: 0, maxTicksLimit: 5 } },
      },
    },
  });
  return () => chart.destroy();
}
