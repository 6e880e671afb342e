import { html } from "./dom.js";
import { t } from "./language.js";

/** What has a region's code, but no telephone numbers of its own. */
const numberless = ["AQ", "BV", "CP", "CQ", "DG", "EA", "EU", "EZ", "GS", "HM", "IC", "PN", "QO", "TF", "UM", "UN", "XA", "XB", "ZZ"];

/** An option for each country, by the browser's names for them. */
export function countries() {
  const names = new Intl.DisplayNames(t.locale, { type: "region", fallback: "none" });
  const letters = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"];
  const { compare } = new Intl.Collator(t.locale);
  return letters.flatMap((first) => letters.map((second) => first + second))
    .filter((code) => names.of(code) && !numberless.includes(code) && new Intl.Locale(`und-${code}`).region === code) // not a former code
    .map((code) => html("option", { value: code }, `${names.of(code)} (${code})`))
    .sort((a, b) => compare(a.text, b.text));
}
