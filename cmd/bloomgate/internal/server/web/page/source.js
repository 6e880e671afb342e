// Where a filter's keys come from, and how that goes.

import { figures, html } from "./dom.js";
import { count, duration, lag, moment } from "./format.js";
import { t } from "./language.js";
import { detailsOf, wordsOf } from "./messages.js";

/** @param {import("./api.js").Source} source */
function origin({ kind, from, table = "", column = "", query }) {
  const what = { follow: t.fromTable(table, column), sql: t.fromQuery, files: t.fromLists }[kind];
  return [what, ...[...(query ? [query] : []), ...from].map((text) => html("samp", {}, text))];
}

/** @param {import("./api.js").Source} source */
function lastReading({ read_at, keys = 0, every_seconds }) {
  const last = read_at ? t.readAt(moment(new Date(read_at)), count(keys)) : t.neverRead;
  return last + (every_seconds ? t.every(duration(every_seconds)) : "");
}

/** @param {import("./api.js").Filter | import("./api.js").Unready} filter */
export function facts(filter) {
  const { source } = filter;
  /** @type {Parameters<typeof figures>[0]} */
  const rows = [[t.source, ...(source ? origin(source) : [t.fromClients])]];
  if ("problem" in filter) rows.push([t.whyUnready, t.states[source?.state ?? ""] ?? wordsOf(filter.problem), ...detailsOf(filter.problem)]);
  if (source) {
    rows.push(source.kind === "follow" ? [t.lag, lag(source.lag_seconds ?? 0)] : [t.lastReading, lastReading(source)]);
    if (source.invalid_keys > 0) rows.push([t.invalidKeys, count(source.invalid_keys)]);
    const outcome = !source.failing ? t.recovered : "problem" in filter ? t.cannotRead : t.servesOn;
    rows.push(source.last_error ? [t.lastError, outcome, html("samp", {}, source.last_error)] : [t.lastError, t.noError]);
  }
  return figures(rows);
}
