import { ask, problemOf } from "./api.js";
import { html } from "./dom.js";
import { quoted, time } from "./format.js";
import { t, write } from "./language.js";
import { complain, onSubmit, showFailure, showVerdict } from "./messages.js";

/** A card's form for testing a key. The answer on show is always that of the key in the box. */
export class Lookup {
  #key = html("input", { name: "key", required: "", autocomplete: "off", autocapitalize: "off" });
  #button = html("button");
  #verdict = html("div", { class: "verdict", role: "status" });
  element = html("form", { class: "lookup" }, html("div", { class: "row" }, this.#key, this.#button), this.#verdict);
  #name;
  #followed = false;
  #latest = 0; // replies may come out of order

  /** @param {string} name */
  constructor(name) {
    this.#name = name;
    this.#key.oninput = () => this.forget();
    onSubmit(this.element, () => this.#test());
  }

  /** @param {import("./api.js").Filter | import("./api.js").Unready} filter */
  update(filter) {
    this.#followed = filter.source?.kind === "follow"; // it answers, but shows no bits
    this.#key.placeholder = this.#key.ariaLabel = t.keyToTest;
    this.#button.textContent = t.test;
  }

  /** Takes back the answer, and any that is on its way. */
  forget() {
    write(this.#verdict);
    return ++this.#latest;
  }

  async #test() {
    const [turn, key] = [this.forget(), this.#key.value];
    showVerdict(this.#verdict, () => ({ tone: "waiting", title: t.asking }));
    try {
      const { maybe, spelling = key, matched } = await ask(this.#name, key, this.#followed ? "check" : "explain");
      const now = new Date();
      if (turn !== this.#latest) return;
      showVerdict(this.#verdict, () => (maybe
        ? { tone: "maybe", title: t.maybe, reason: t.matched(quoted(matched ?? spelling), time(now)) }
        : { tone: "plain", title: t.certainlyNot, reason: t.unmatched(quoted(spelling), time(now)) }));
    } catch (error) {
      const problem = problemOf(error);
      if (turn !== this.#latest) return;
      this.forget();
      if (problem.code === "invalid_key") complain(this.#key, problem);
      else showFailure(this.#verdict, problem, () => this.#test());
    }
  }
}
