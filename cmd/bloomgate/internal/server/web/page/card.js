import { explain, wordsOf } from "./api.js";
import { figures, html, onSubmit, showVerdict, svg } from "./dom.js";
import { bytes, count, duration, quoted, rate } from "./format.js";
import { t } from "./language.js";

const pulseLength = 30;

/** One live filter. Its form outlasts each refresh, so typing is not disturbed. */
export class Card {
  #state = html("div");
  #key = html("input", { required: "", autocomplete: "off", autocapitalize: "off" });
  #button = html("button");
  #verdict = html("div", { class: "verdict", role: "status" });
  /** @type {number[]} keys a second, at each refresh */
  #pulse = Array(pulseLength).fill(0);
  /** @type {{keys: number, time: number} | undefined} */
  #last;

  /** @param {string} name */
  constructor(name) {
    const form = html("form", { class: "row" }, this.#key, this.#button);
    this.element = html("article", { class: "card", "aria-label": name }, this.#state, form, this.#verdict);
    onSubmit(form, () => this.#test(name));
  }

  /** @param {string} name */
  async #test(name) {
    try {
      const { spelling, matched } = await explain(name, this.#key.value);
      showVerdict(this.#verdict, matched === null
        ? { tone: "plain", title: t.certainlyNot, reason: t.unmatched(quoted(spelling)) }
        : { tone: "maybe", title: t.maybe, reason: t.matched(quoted(matched)) });
    } catch (error) {
      showVerdict(this.#verdict, { tone: "wrong", title: t.failed, reason: wordsOf(error) });
    }
  }

  /** @param {import("./api.js").Filter | import("./api.js").Unready} filter */
  update(filter) {
    this.#key.placeholder = this.#key.ariaLabel = t.keyToTest;
    this.#button.textContent = t.test;
    const heading = html("div", { class: "row wrap" }, html("h2", {}, filter.name));
    const tag = (/** @type {string} */ text, kind = "") => heading.append(html("span", { class: `tag ${kind}` }, text));
    if ("problem" in filter) {
      tag(t.unready, "wrong");
      return this.#state.replaceChildren(heading, html("p", { class: "problem" }, filter.problem.error));
    }
    tag(filter.scheme);
    if (filter.grow) tag(t.grows);
    if (filter.counting) tag(t.counting);
    if (filter.window_seconds > 0) tag(t.window(duration(filter.window_seconds)));
    if (filter.overfull) tag(t.overfull, "wrong");
    this.element.classList.toggle("overfull", filter.overfull);
    this.#state.replaceChildren(
      heading,
      svg("svg", { class: "fill", "aria-hidden": "true" }, svg("rect", { width: `${100 * filter.fill}%`, height: "100%" })),
      html("dl", { class: "figures" }, ...figures([
        [t.keys, `≈ ${count(filter.count)}`],
        [t.fill, `${(100 * filter.fill).toFixed(1)}%`],
        [t.rateNow, rate(filter.rate_now)],
        [t.promised, rate(filter.rate)],
        [t.memory, bytes(filter.bytes)],
      ])),
      this.#traffic(filter.traffic),
    );
  }

  /** @param {Record<string, number>} traffic */
  #traffic(traffic) {
    const now = { keys: Object.values(traffic).reduce((a, b) => a + b), time: performance.now() };
    const pace = this.#last ? (1000 * Math.max(now.keys - this.#last.keys, 0)) / Math.max(now.time - this.#last.time, 1) : 0;
    this.#last = now;
    this.#pulse = [...this.#pulse.slice(1), pace];
    const peak = Math.max(...this.#pulse, 1);
    const points = this.#pulse.map((pace, i) => `${i},${19 - (18 * pace) / peak}`).join(" ");
    return html("div", { class: "row traffic" },
      html("span", { class: "note" }, t.traffic(...[traffic.no, traffic.maybe, traffic.added + traffic.already_there, pace].map(count))),
      svg("svg", { class: "pulse", viewBox: `0 0 ${pulseLength - 1} 20`, preserveAspectRatio: "none", "aria-hidden": "true" },
        svg("polygon", { points: `0,20 ${points} ${pulseLength - 1},20` }), svg("polyline", { points })));
  }
}
