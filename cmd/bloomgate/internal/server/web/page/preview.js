// What the server finds in the chosen file: a table's columns, and the first keys as they will be spelled.

import { byId, html } from "./dom.js";
import { t, write } from "./language.js";

export const chooser = byId("columns", HTMLFieldSetElement);
const choices = byId("column-choices", HTMLElement);
const headed = byId("headed", HTMLInputElement);
const wholeLines = byId("whole-lines", HTMLInputElement);
const together = byId("together", HTMLSelectElement);
const table = byId("preview", HTMLElement);

const shownKeys = 5;

/** @type {string[]} */
let names = [];
const boxes = () => [...choices.querySelectorAll("input")];

/** @param {import("./api.js").Problem} problem */
export function askForColumn({ columns, headed: seemHeadings = false }) {
  chooser.hidden = false;
  if (!columns || columns.join() === names.join()) return;
  [names, headed.checked] = [columns, seemHeadings];
  choices.replaceChildren(...names.map((name, i) => html("label", { class: "check" }, html("input", { type: "checkbox" }), html("span", {}, name || `#${i + 1}`))));
  headed.closest("label")?.toggleAttribute("hidden", false);
}

export function forgetColumns() {
  [names, chooser.hidden, wholeLines.checked, together.value] = [[], true, false, ""];
  choices.replaceChildren();
  offerJoining();
  headed.closest("label")?.toggleAttribute("hidden", true);
}

/** A row that a column is named by is no key, so a first row of keys must be chosen from by number. */
export function chosenColumns() {
  if (wholeLines.checked) return ["0"];
  const nameable = (/** @type {string} */ name) => headed.checked && Number.isNaN(Number(name)) && names.indexOf(name) === names.lastIndexOf(name);
  return boxes().flatMap((box, i) => (!box.checked ? [] : nameable(names[i]) ? names[i] : String(i + 1)));
}

/** The parameter that makes one key of the chosen columns, or "". */
export const chosenJoining = () => (chosenColumns().length > 1 ? together.value : "");

const offerJoining = () => together.closest("label")?.toggleAttribute("hidden", chosenColumns().length < 2);

/** @param {import("./api.js").Spelled[]} [keys] */
export function showKeys(keys) {
  const row = (/** @type {"th" | "td"} */ kind, /** @type {string[]} */ ...cells) => html("tr", {}, ...cells.map((cell) => html(kind, {}, cell)));
  table.hidden = !keys;
  if (keys && chosenColumns().length === 0) forgetColumns(); // none was needed after all
  write(table, () => (keys?.length
    ? [html("caption", {}, t.firstKeys), row("th", t.line, t.inFile, t.asStored),
      ...keys.slice(0, shownKeys).map(({ line, key, spelling }) => row("td", String(line), key, spelling))]
    : [html("caption", {}, t.noKeys)]));
}

choices.addEventListener("input", () => (wholeLines.checked = false));
wholeLines.addEventListener("input", () => boxes().forEach((box) => (box.checked = false)));
chooser.addEventListener("input", offerJoining);
