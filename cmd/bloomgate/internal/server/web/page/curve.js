import { svg } from "./dom.js";
import { bytes, rate } from "./format.js";

/** @typedef {{rate: number, bytes: number}} Point */

/**
 * Draws memory against rate, which falls to the right on a logarithmic scale.
 * @param {SVGSVGElement} chart
 * @param {Point[]} ours
 * @param {Point[]} classic
 * @param {Point} chosen
 */
export function drawCurve(chart, ours, classic, chosen) {
  const { width, height } = chart.getBoundingClientRect();
  const [left, right, top, bottom] = [62, width - 22, 24, height - 28];
  const all = [...ours, ...classic, chosen];
  const decades = all.map((point) => -Math.log10(point.rate));
  const [first, last] = [Math.min(...decades), Math.max(...decades)];
  const most = Math.max(...all.map((point) => point.bytes));
  const step = 2 ** Math.ceil(Math.log2(most / 6));
  const steps = Math.ceil(most / step);
  const x = (/** @type {number} */ rate) => left + ((right - left) * (-Math.log10(rate) - first)) / (last - first);
  const y = (/** @type {number} */ bytes) => bottom - ((bottom - top) * bytes) / (steps * step);
  const line = (/** @type {Point[]} */ points) => points.map((point) => `${x(point.rate)},${y(point.bytes)}`).join(" ");

  chart.replaceChildren();
  for (let i = 0; i <= steps; i++) {
    const level = y(i * step);
    chart.append(
      svg("line", { class: "rule", x1: left, x2: right, y1: level, y2: level }),
      svg("text", { x: left - 8, y: level + 4, "text-anchor": "end" }, i === 0 ? "0" : bytes(i * step)),
    );
  }
  for (let decade = Math.ceil(first); decade <= last + 1e-9; decade += width < 600 ? 3 : 1) {
    chart.append(svg("text", { x: x(10 ** -decade), y: bottom + 20, "text-anchor": "middle" }, rate(10 ** -decade)));
  }
  const [cx, cy] = [x(chosen.rate), y(chosen.bytes)];
  // The curve rises, so the label is clear of it below on the right, or above on the left.
  const beside = cx < (left + right) / 2 ? { x: cx + 14, y: cy + 16, "text-anchor": "start" } : { x: cx - 14, y: cy - 8, "text-anchor": "end" };
  const floor = [ours[ours.length - 1], ours[0]].map((end) => ({ rate: end.rate, bytes: 0 }));
  chart.append(
    svg("polygon", { points: line([...ours, ...floor]) }),
    svg("polyline", { class: "classic", points: line(classic) }),
    svg("polyline", { points: line(ours) }),
    svg("circle", { cx, cy, r: 8 }),
    svg("text", { class: "chosen", ...beside }, `${rate(chosen.rate)} · ${bytes(chosen.bytes)}`),
  );
}
