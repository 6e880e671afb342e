// Sizes come from the server, so they are those of the filter that it would make.

import { plan, problemOf } from "./api.js";
import { drawCurve } from "./curve.js";
import { byId, figures, html, typed } from "./dom.js";
import { bytes, rate } from "./format.js";
import { t, write } from "./language.js";
import { complain, onSubmit, showFailure, withdrawComplaints } from "./messages.js";

const view = byId("planner-view", HTMLElement);
const trouble = byId("plan-problem", HTMLElement);
const keys = byId("plan-keys", HTMLInputElement);
const wanted = byId("plan-rate", HTMLInputElement);
const slider = byId("plan-slider", HTMLInputElement);
const budget = byId("budget", HTMLInputElement);
const chart = byId("curve", SVGSVGElement);

const curveRates = Array.from({ length: 23 }, (_, i) => 10 ** -(1 + i / 2));

/** @type {{capacity: number, points: import("./api.js").Info[]} | undefined} */
let curve;
let latest = 0; // replies may come out of order

/**
 * @param {number} capacity
 * @param {number} rate
 */
const classicBytes = (capacity, rate) => (-capacity * Math.log(rate)) / Math.LN2 ** 2 / 8;

/**
 * Takes back every message and, unless it is to be drawn anew, the result.
 * @param {boolean} planned
 */
function clear(planned) {
  view.ariaBusy = null;
  withdrawComplaints(view);
  write(trouble);
  chart.replaceChildren();
  byId("plan", HTMLElement).hidden = !planned;
  byId("no-curve", HTMLElement).hidden = planned;
}

/**
 * @param {import("./api.js").Problem} problem
 * @param {() => unknown} retry
 */
function report(problem, retry) {
  const field = { capacity: keys, rate: wanted }[problem.parameter ?? ""];
  clear(false);
  if (field) complain(field, problem);
  else showFailure(trouble, problem, retry);
}

export async function show() {
  const turn = ++latest;
  view.ariaBusy = "true";
  try {
    const info = await plan(typed(keys), typed(wanted));
    const { capacity } = info;
    const points = curve?.capacity === capacity ? curve.points : await Promise.all(curveRates.map((rate) => plan(capacity, rate)));
    if (turn !== latest) return;
    curve = { capacity, points };
    clear(true);
    drawCurve(chart, points, curveRates.map((rate) => ({ rate, bytes: classicBytes(capacity, rate) })), info);
    slider.valueAsNumber = -Math.log10(info.rate);
    slider.ariaValueText = rate(info.rate);
    byId("plan-memory", HTMLElement).textContent = bytes(info.bytes);
    byId("plan-figures", HTMLElement).replaceChildren(...figures([
      [t.bitsPerKey, ((info.bytes * 8) / capacity).toFixed(1)],
      [t.hashes, String(info.hashes)],
      [t.falseAnswers, t.oneIn((1 / info.rate).toLocaleString(t.locale, { notation: "compact", compactDisplay: "long", maximumSignificantDigits: 3 }))],
      [t.classicSize, bytes(classicBytes(capacity, info.rate))],
    ]));
    byId("plan-command", HTMLElement).replaceChildren(
      "bloomgate build keys.bloom keys.txt ", html("span", {}, `--capacity ${capacity}`), " ", html("span", {}, `--rate ${typed(wanted).replaceAll(" ", "")}`),
    );
  } catch (error) {
    if (turn === latest) report(problemOf(error), show);
  }
}

/** Finds the lowest rate that fits the budget, by halving. */
async function fitBudget() {
  const [turn, capacity, most] = [++latest, typed(keys), Number(typed(budget)) * 2 ** 20];
  const fits = async (/** @type {string} */ rate) => (await plan(capacity, rate)).bytes <= most;
  const refuse = (/** @type {() => string} */ words) => {
    if (turn !== latest) return;
    clear(false);
    complain(budget, words);
  };
  if (!(most > 0)) return refuse(() => t.needed.budget);
  try {
    let [best, loose, strict] = ["50%", Math.log10(2), 15];
    if (!(await fits(best))) return refuse(() => t.tooLittle);
    while (strict - loose > 0.002) {
      const middle = (loose + strict) / 2;
      const tried = rate(10 ** -middle);
      if (await fits(tried)) [best, loose] = [tried, middle];
      else strict = middle;
    }
    if (turn !== latest) return;
    wanted.value = best;
    await show();
  } catch (error) {
    if (turn === latest) report(problemOf(error), fitBudget);
  }
}

keys.oninput = wanted.oninput = show;
slider.oninput = () => {
  wanted.value = rate(Number((10 ** -slider.valueAsNumber).toPrecision(1)));
  show();
};
onSubmit(byId("budget-form", HTMLFormElement), fitBudget);
addEventListener("resize", () => !view.hidden && chart.hasChildNodes() && show());
