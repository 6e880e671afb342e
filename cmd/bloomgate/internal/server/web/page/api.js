// The parts of openapi.yaml that the page uses.

import { t } from "./language.js";

/**
 * @typedef {{capacity: number, rate: number, grow: boolean, window_seconds: number, scheme: string, counting: boolean,
 *   bytes: number, hashes: number, fill: number, count: number, rate_now: number, overfull: boolean}} Info
 * @typedef {Info & {name: string, traffic: Record<string, number>}} Filter
 * @typedef {{name: string, problem: {error: string}}} Unready
 * @typedef {{filters: (Filter | Unready)[], total: number, next?: string}} Page
 */

/** An error reply. Its message is the server's. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {{code: string, error: string}} problem
   */
  constructor(status, { code, error }) {
    super(error);
    this.status = status;
    this.code = code;
  }
}

/** @param {unknown} error */
export const wordsOf = (error) => (error instanceof Refusal ? error.message : t.unreachable);

/** @param {string} token */
export const useToken = (token) => sessionStorage.setItem("token", token);

/** Hears "refused" whenever a call needs another token. */
export const tokenEvents = new EventTarget();

/**
 * @param {string} path
 * @param {RequestInit} options
 */
async function call(path, options = {}) {
  // A header holds bytes, one to a character.
  const token = String.fromCharCode(...new TextEncoder().encode(sessionStorage.getItem("token") ?? ""));
  const reply = await fetch(`v1/${path}`, { ...options, headers: { Authorization: `Bearer ${token}` } });
  if (reply.status === 401 || reply.status === 403) tokenEvents.dispatchEvent(new Event("refused"));
  if (!reply.ok) throw new Refusal(reply.status, await reply.json());
  return reply;
}

/** @param {string} name */
const pathOf = (name) => `filters/${encodeURIComponent(name)}`;

/**
 * @param {string | number} capacity
 * @param {string | number} rate
 * @returns {Promise<Info>}
 */
export const plan = async (capacity, rate) => (await call(`plan?${new URLSearchParams({ capacity: `${capacity}`, rate: `${rate}` })}`)).json();

/**
 * @param {string} after
 * @returns {Promise<Page>}
 */
export const list = async (after) => (await call(`filters?${new URLSearchParams({ after, limit: "20" })}`)).json();

/**
 * @param {string} name
 * @returns {Promise<Filter | Unready | null>}
 */
export async function find(name) {
  try {
    return await (await call(pathOf(name))).json();
  } catch (error) {
    if (error instanceof Refusal && error.status === 404) return null;
    if (error instanceof Refusal && error.code === "not_ready") return { name, problem: { error: error.message } };
    throw error;
  }
}

/**
 * @param {string} name
 * @param {string} key
 * @returns {Promise<{spelling: string, matched: string | null}>}
 */
export const explain = async (name, key) => (await call(`${pathOf(name)}/explain`, { method: "POST", body: JSON.stringify({ key }) })).json();

/**
 * @param {string} name
 * @param {URLSearchParams} settings
 * @param {File} file
 * @returns {Promise<Filter & {skipped: number, skippedSheets: number}>}
 */
export async function build(name, settings, file) {
  const reply = await call(`${pathOf(name)}/keys?${settings}`, { method: "PUT", body: file });
  const [skipped, skippedSheets] = ["Bloomgate-Skipped", "Bloomgate-Skipped-Sheets"].map((header) => Number(reply.headers.get(header)));
  return { ...(await reply.json()), skipped, skippedSheets };
}
