import { t } from "./language.js";

/** @param {number} n */
export const count = (n) => n.toLocaleString(t.locale, { maximumFractionDigits: 0 });

/** @param {number} n */
const threeDigits = (n) => Number(n.toPrecision(3));

/**
 * A rate in a form that the server also reads.
 * @param {number} p
 */
export const rate = (p) => (p >= 1e-5 || p === 0 ? `${threeDigits(p * 100)}%` : threeDigits(p).toExponential());

/** @param {number} n */
export function bytes(n) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const unit = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), units.length - 1);
  return `${threeDigits(n / 1024 ** unit)} ${units[unit]}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  const units = Object.entries({ day: 86400, hour: 3600, minute: 60 });
  const [unit, length] = units.find(([, length]) => seconds % length === 0) ?? ["second", 1];
  return (seconds / length).toLocaleString(t.locale, { style: "unit", unit, unitDisplay: "long" });
}

/** @param {number} seconds */
export function lag(seconds) {
  const [unit, length] = seconds < 1 ? ["millisecond", 1e-3] : seconds < 600 ? ["second", 1] : ["minute", 60];
  return (seconds / length).toLocaleString(t.locale, { style: "unit", unit, maximumFractionDigits: 1 });
}

/** @param {Date} date */
export const time = (date) => date.toLocaleTimeString(t.locale);

/** @param {Date} date */
export const moment = (date) => date.toLocaleString(t.locale, { dateStyle: "medium", timeStyle: "medium" });

/** @param {(string | number)[]} items */
export const list = (items) => new Intl.ListFormat(t.locale, { style: t.listStyle }).format(items.map(String));

/** @param {string} key */
export const quoted = (key) => `“${key}”`;
