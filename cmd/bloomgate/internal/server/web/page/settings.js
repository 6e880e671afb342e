// The upload form's settings. The server keeps those that a replacement leaves out, capacity
// aside, so for a filter that exists the form shows its own and sends only what the user changed.

import { countries } from "./countries.js";
import { byId, html, typed } from "./dom.js";
import { rate } from "./format.js";
import { t, write } from "./language.js";

/**
 * @typedef {Awaited<ReturnType<typeof import("./api.js").find>>} Existing
 * @typedef {HTMLInputElement | HTMLSelectElement} Field
 */

const scheme = byId("upload-scheme", HTMLSelectElement);
const region = byId("upload-region", HTMLSelectElement);
const capacity = byId("upload-capacity", HTMLInputElement);
const options = /** @type {Field[]} */ ([...document.querySelectorAll("[data-schemes]")]);
const fields = [scheme, byId("upload-rate", HTMLInputElement), capacity, ...options];

/** The choice of no country, as against no choice. */
const noRegion = "none";

/**
 * @param {Field} field
 * @returns {field is HTMLInputElement & {type: "checkbox"}}
 */
const isSwitch = (field) => field.type === "checkbox";

/** @param {Field} field */
const valueOf = (field) => (isSwitch(field) ? String(field.checked) : typed(field));

/** The fields as the user last set them, which is how a new filter is made. */
const chosen = Object.fromEntries(fields.map((field) => [field.name, valueOf(field)]));
/** @type {Set<Field>} */
const edited = new Set();

/**
 * A filter's settings as the fields hold them.
 * @param {NonNullable<Existing>} filter
 * @returns {Record<string, string>}
 */
function valuesOf({ settings }) {
  const [versioned, ...words] = (settings?.scheme ?? "").split(" ");
  const name = versioned.split("/")[0];
  return {
    ...Object.fromEntries(options.map((option) => [option.name, String(words.includes(option.name.replaceAll("_", "-")))])),
    scheme: name,
    rate: settings ? rate(settings.rate) : "",
    capacity: String(settings?.capacity ?? ""),
    region: words.find((word) => word.startsWith("region="))?.split("=")[1] ?? (name === "phone" ? noRegion : ""),
  };
}

/**
 * @param {Field} field
 * @param {boolean} applies
 */
function offer(field, applies) {
  field.disabled = !applies;
  field.closest("label")?.toggleAttribute("hidden", !applies);
}

function offerOptions() {
  for (const option of options) offer(option, option.dataset.schemes?.split(" ").includes(scheme.value) ?? false);
}

/**
 * Shows a filter's settings in the fields that the user has left alone.
 * @param {Existing} filter
 */
export function showSettings(filter) {
  offer(capacity, filter !== null && !filter.settings?.grow);
  const values = filter ? valuesOf(filter) : chosen;
  for (const field of fields.filter((field) => !edited.has(field))) {
    if (isSwitch(field)) field.checked = values[field.name] === "true";
    else field.value = values[field.name];
  }
  offerOptions();
}

/**
 * The query for an upload, and the labels of the filter's settings that it changes.
 * @param {Existing} filter
 */
export function readSettings(filter) {
  const before = filter && valuesOf(filter);
  const differs = (/** @type {Field} */ field) => before?.[field.name] !== valueOf(field) && (!before || edited.has(field));
  const offered = fields.filter((field) => !field.disabled);
  // A new scheme keeps none of the old one's options.
  const sent = offered.filter((field) => (differs(scheme) && options.includes(field) ? valueOf(field) !== "false" : differs(field)));
  const query = new URLSearchParams(sent.map((field) => [field.name, valueOf(field)]));
  if (query.get("region") === noRegion) query.set("region", "");
  query.delete("capacity");
  if (!capacity.disabled && valueOf(capacity) !== "") query.set("capacity", valueOf(capacity));
  return { query, changes: offered.filter(differs).map((field) => field.closest("label")?.querySelector("span")?.textContent ?? "") };
}

/** Edits are for one upload. The next may replace another filter. */
export const forgetEdits = () => edited.clear();

write(region, () => {
  const choices = [html("option", { value: "" }, t.chooseRegion), html("option", { value: noRegion }, t.noRegion), ...countries()];
  for (const choice of choices) choice.selected = choice.value === region.value;
  return choices;
});
for (const field of fields) {
  field.addEventListener("input", () => {
    edited.add(field);
    chosen[field.name] = valueOf(field);
  });
}
scheme.addEventListener("input", offerOptions);
offerOptions();
