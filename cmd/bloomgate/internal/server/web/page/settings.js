// The upload form's settings. The server keeps those that a replacement leaves out, capacity
// aside, so for a filter that exists the form shows its own and sends only what the user changed.

import { byId } from "./dom.js";
import { rate } from "./format.js";

/** @typedef {import("./api.js").Filter | import("./api.js").Unready | null} Existing */

const scheme = byId("upload-scheme", HTMLSelectElement);
const capacity = byId("upload-capacity", HTMLInputElement);
const options = [byId("upload-region", HTMLInputElement), byId("upload-subdomains", HTMLInputElement)];
const fields = [scheme, byId("upload-rate", HTMLInputElement), capacity, ...options];

/** @typedef {typeof fields[number]} Field */

/** @type {Set<Field>} */
const edited = new Set();

/** @param {Field} field */
const valueOf = (field) => (field instanceof HTMLInputElement && field.type === "checkbox" ? String(field.checked) : field.value.trim());

/**
 * A filter's settings as the fields hold them. One that cannot answer does not tell them.
 * @param {NonNullable<Existing>} filter
 * @returns {Record<string, string>}
 */
function valuesOf(filter) {
  if ("problem" in filter) return { scheme: "", rate: "", capacity: "", region: "", subdomains: "false" };
  const [versioned, ...words] = filter.scheme.split(" ");
  return {
    scheme: versioned.split("/")[0],
    rate: rate(filter.rate),
    capacity: String(filter.capacity),
    region: words.find((word) => word.startsWith("region="))?.split("=")[1] ?? "",
    subdomains: String(words.includes("subdomains")),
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
  offer(capacity, filter !== null && ("problem" in filter || !filter.grow));
  if (!filter) return;
  const values = valuesOf(filter);
  for (const field of fields.filter((field) => !edited.has(field))) {
    if (field instanceof HTMLInputElement && field.type === "checkbox") field.checked = values[field.name] === "true";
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
  const sent = offered.filter((field) => differs(field) || (differs(scheme) && options.some((option) => option === field)));
  const query = new URLSearchParams(sent.map((field) => [field.name, valueOf(field)]));
  query.delete("capacity");
  if (!capacity.disabled && valueOf(capacity) !== "") query.set("capacity", valueOf(capacity));
  return { query, changes: offered.filter(differs).map((field) => field.closest("label")?.querySelector("span")?.textContent ?? "") };
}

/** Edits are for one upload. The next may replace another filter. */
export const forgetEdits = () => edited.clear();

for (const field of fields) field.addEventListener("input", () => edited.add(field));
scheme.addEventListener("input", offerOptions);
offerOptions();
