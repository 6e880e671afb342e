// The parts of openapi.yaml that the page uses.

/**
 * @typedef {{capacity: number, rate: number, grow: boolean, window_seconds: number, scheme: string, counting: boolean}} Settings
 * @typedef {Settings & {bytes: number, hashes: number, fill: number, count: number, rate_now: number, overfull: boolean}} Info
 * @typedef {{kind: "follow" | "sql" | "files", from: string[], table?: string, column?: string, query?: string, every_seconds?: number,
 *   state: string, failing: boolean, last_error?: string, invalid_keys: number, read_at?: string, keys?: number, lag_seconds?: number}} Source
 * @typedef {{code: string, error?: string, parameter?: string, line?: number, columns?: string[], headed?: boolean}} Problem
 * @typedef {Info & {name: string, traffic: Record<string, number>, source?: Source}} Filter
 * @typedef {{name: string, problem: Problem, source?: Source}} Unready
 * @typedef {{filters: (Filter | Unready)[], total: number, next?: string}} Page
 * @typedef {{line: number, key: string, spelling: string}} Spelled
 */

/** Why a call failed. Beside the server's codes there are unreachable, timeout and file_changed. */
export class Failure extends Error {
  /** @param {Problem} problem */
  constructor(problem) {
    super(problem.error);
    this.problem = problem;
  }
}

/**
 * The problem of a Failure. Any other error is a fault in the page, and goes on.
 * @param {unknown} error
 */
export function problemOf(error) {
  if (error instanceof Failure) return error.problem;
  throw error;
}

const patienceMillis = 10_000;
const pulseMillis = 2000;

export const token = () => sessionStorage.getItem("token") ?? "";

/** Hears "unauthorized" or "forbidden" whenever a call needs another token, and "given" once there is one. */
export const tokenEvents = new EventTarget();

/** @param {string} token */
export function useToken(token) {
  sessionStorage.setItem("token", token);
  tokenEvents.dispatchEvent(new Event("given"));
}

/**
 * @param {string} path
 * @param {RequestInit} request
 * @param {(reply: Response) => Promise<any>} read
 */
async function call(path, request = {}, read = (reply) => reply.json()) {
  const [sent, signal] = [token(), request.signal ?? AbortSignal.timeout(patienceMillis)];
  // A header holds bytes, one to a character.
  const headers = { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(sent))}` };
  /** @type {Problem} */
  let problem;
  try {
    const reply = await fetch(path, { ...request, headers, signal });
    if (reply.ok) return await read(reply);
    // A refusal with no code is a proxy's.
    problem = { code: reply.status === 413 ? "too_large" : "unreachable", ...(await reply.json().catch(() => ({}))) };
  } catch {
    problem = { code: (await changed(request.body)) ? "file_changed" : signal.reason?.name === "TimeoutError" ? "timeout" : "unreachable" };
  }
  if (sent === token()) tokenEvents.dispatchEvent(new Event(problem.code));
  throw new Failure(problem);
}

/**
 * A browser refuses to read a file that was changed after it was chosen, and fetch reports that as a network's failure.
 * @param {unknown} body
 */
const changed = async (body) => body instanceof Blob && body.slice(0, 1).text().then(() => false, () => true);

/**
 * A call that may take any time, for as long as the server answers others.
 * @type {typeof call}
 */
async function longCall(path, request, read) {
  const control = new AbortController();
  request?.signal?.addEventListener("abort", () => control.abort());
  const watch = async () => {
    await new Promise((resolve) => setTimeout(resolve, pulseMillis));
    if (!control.signal.aborted) await fetch("healthz", { signal: AbortSignal.timeout(patienceMillis) }).then(watch, (error) => control.abort(error));
  };
  watch();
  try {
    return await call(path, { ...request, signal: control.signal }, read);
  } finally {
    control.abort();
  }
}

/** @param {string} name */
function pathOf(name) {
  if (name === "." || name === "..") throw new Failure({ code: "invalid", parameter: "name" }); // a URL would lose it
  return `v1/filters/${encodeURIComponent(name)}`;
}

/**
 * @param {string | number} capacity
 * @param {string | number} rate
 * @returns {Promise<Info>}
 */
export const plan = (capacity, rate) => call(`v1/plan?${new URLSearchParams({ capacity: `${capacity}`, rate: `${rate}` })}`);

/**
 * @param {string} after
 * @returns {Promise<Page>}
 */
export const list = (after) => call(`v1/filters?${new URLSearchParams({ after, limit: "20" })}`);

/**
 * The filter that an upload would replace: null if there is none, and no settings if damage has taken them.
 * @param {string} name
 * @returns {Promise<{settings?: Settings} | null>}
 */
export async function find(name) {
  try {
    const status = await call(`${pathOf(name)}/status`);
    if (status.source) throw new Failure({ code: "declared" });
    return status.rate > 0 ? { settings: status } : {};
  } catch (error) {
    if (problemOf(error).code === "not_found") return null;
    if (problemOf(error).code === "not_ready") return {};
    throw error;
  }
}

/**
 * @param {string} name
 * @param {string} key
 * @returns {Promise<{maybe: boolean, spelling?: string, matched?: string | null}>}
 */
export const ask = (name, key, /** @type {"check" | "explain"} */ how) => call(`${pathOf(name)}/${how}`, { method: "POST", body: JSON.stringify({ key }) });

const previewBytes = 128 << 10;
const previewLength = 10;
let previewing = new AbortController();

/**
 * Sends the start of a file, and all of it only if that does not tell, as with a workbook.
 * It ends the preview before it, which may still be sending a large file.
 * @param {URLSearchParams} query
 * @param {File} file
 * @returns {Promise<Spelled[]>}
 */
export async function preview(query, file) {
  previewing.abort();
  const { signal } = (previewing = new AbortController());
  const keysOf = async (/** @type {Blob} */ body) => (await longCall(`v1/preview?${query}`, { method: "POST", body, signal })).keys;
  if (file.size > previewBytes) {
    try {
      const keys = await keysOf(file.slice(0, previewBytes));
      if (keys.length === previewLength) return keys;
    } catch (error) {
      if (problemOf(error).columns || !problemOf(error).code.startsWith("invalid")) throw error;
    }
  }
  return keysOf(file);
}

/**
 * @param {string} name
 * @param {URLSearchParams} query
 * @param {File} file
 * @returns {Promise<Filter & {skipped: number, skippedSheets: number}>}
 */
export const build = (name, query, file) => longCall(`${pathOf(name)}/keys?${query}`, { method: "PUT", body: file }, async (reply) => {
  const [skipped, skippedSheets] = ["Bloomgate-Skipped", "Bloomgate-Skipped-Sheets"].map((header) => Number(reply.headers.get(header)));
  return { ...(await reply.json()), skipped, skippedSheets };
});

/**
 * @param {string} name
 * @param {boolean} mayShrink
 * @returns {Promise<Filter>}
 */
export const rebuild = (name, mayShrink) => longCall(`${pathOf(name)}/rebuild${mayShrink ? "?max_shrink=1" : ""}`, { method: "POST" });

/**
 * @param {string} name
 * @returns {Promise<Blob>}
 */
export const exportFile = (name) => longCall(`${pathOf(name)}/file`, {}, (reply) => reply.blob());
