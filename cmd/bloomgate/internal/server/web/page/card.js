import { exportFile, problemOf, rebuild } from "./api.js";
import { button, figures, html, refresh, svg } from "./dom.js";
import { bytes, count, duration, quoted, rate } from "./format.js";
import { t, write } from "./language.js";
import { Lookup } from "./lookup.js";
import { showFailure, showVerdict } from "./messages.js";
import { facts } from "./source.js";
import { replaceKeysOf } from "./upload.js";

const pulseLength = 30;

/** One live filter. Its controls outlast each refresh, so typing is not disturbed. */
export class Card {
  #state = html("div");
  #facts = html("dl", { class: "facts" });
  #rebuild = button("", () => (this.#declared ? this.#readSource(false) : replaceKeysOf(this.#name)), { class: "rebuild" });
  #download = button("", () => this.#save(), { class: "download" });
  #outcome = html("div", { class: "verdict outcome", role: "status" });
  #name = "";
  #changed;
  #declared = false;
  /** @type {number[]} keys a second, at each refresh */
  #pulse = Array(pulseLength).fill(0);
  /** @type {{keys: number, time: number} | undefined} */
  #last;

  /**
   * @param {string} name
   * @param {(name: string) => void} changed is told when the filter has new content
   */
  constructor(name, changed) {
    this.#name = name;
    this.#changed = changed;
    this.lookup = new Lookup(name);
    this.element = html("article", { class: "card", "aria-label": name },
      this.#state, this.#facts, html("div", { class: "row wrap actions" }, this.#rebuild, this.#download), this.#outcome, this.lookup.element);
  }

  /** @param {boolean} mayShrink */
  async #readSource(mayShrink) {
    this.#rebuild.disabled = true;
    showVerdict(this.#outcome, () => ({ tone: "waiting", title: t.rebuilding }));
    try {
      const made = await rebuild(this.#name, mayShrink);
      showVerdict(this.#outcome, () => ({ tone: "plain", title: t.rebuilt, reason: t.holds(count(made.count), bytes(made.bytes)) }));
    } catch (error) {
      const problem = problemOf(error);
      if (problem.code === "shrunk") {
        const goAhead = () => button(t.shrinkAnyway, () => this.#readSource(true), { class: "go-ahead" });
        showVerdict(this.#outcome, () => ({ tone: "maybe", title: t.notReplaced(quoted(this.#name)), reason: t.sourceShrunk, more: [goAhead()] }));
      } else {
        // Any other code and parameter would be about the source, and not about a field of this page.
        const code = ["busy", "no_room", "unauthorized", "forbidden", "unreachable", "timeout"].includes(problem.code) ? problem.code : "source";
        showFailure(this.#outcome, { code, error: problem.error }, () => this.#readSource(false));
      }
    }
    this.#rebuild.disabled = false;
    this.#changed(this.#name);
  }

  /** A plain link could not carry the token. */
  async #save() {
    this.#download.disabled = true;
    write(this.#outcome);
    try {
      const href = URL.createObjectURL(await exportFile(this.#name));
      html("a", { href, download: `${this.#name}.bloom` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000); // by when the download has begun
    } catch (error) {
      showFailure(this.#outcome, problemOf(error), () => this.#save());
    }
    this.#download.disabled = false;
  }

  /** @param {import("./api.js").Filter | import("./api.js").Unready} filter */
  update(filter) {
    const ready = !("problem" in filter);
    this.lookup.update(filter);
    this.#declared = filter.source !== undefined;
    this.#rebuild.textContent = this.#declared ? t.rebuild : t.replaceKeys;
    this.#download.textContent = t.download;
    this.#download.hidden = !ready || filter.source?.kind === "follow"; // its bits would be stale at once
    refresh(this.#facts, facts(filter));

    const heading = html("div", { class: "row wrap" }, html("h2", {}, filter.name));
    const tag = (/** @type {string} */ text, kind = "") => heading.append(html("span", { class: `tag ${kind}` }, text));
    tag(ready ? t.ready : t.unready, ready ? "ready" : "wrong");
    if (filter.source?.failing) tag(t.failing, "wrong");
    if (!ready) return this.#state.replaceChildren(heading);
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
