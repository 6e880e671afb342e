// What the page says: verdicts in a box, and complaints beside a field. Each is given as a
// function, so that it follows a change of language.

import { tokenEvents } from "./api.js";
import { button, html } from "./dom.js";
import { t, write } from "./language.js";

/**
 * @typedef {import("./api.js").Problem} Problem
 * @typedef {{tone: "plain" | "waiting" | "maybe" | "wrong", title: string, reason?: string, more?: Node[]}} Verdict
 */

/**
 * @param {HTMLElement} box
 * @param {() => Verdict} verdict
 */
export function showVerdict(box, verdict) {
  write(box, () => {
    const { tone, title, reason = "", more = [] } = verdict();
    box.dataset.tone = tone;
    return [html("strong", {}, title), reason, ...more];
  });
}

/**
 * A problem in the page's own words.
 * @param {Problem} problem
 */
export function wordsOf({ code, parameter = "", line }) {
  const advice = code.startsWith("invalid") || parameter === "name" ? t.parameters[parameter] : undefined;
  return (line ? t.atLine(String(line)) : "") + (advice ?? t.problems[code] ?? t.problems.unavailable);
}

/**
 * The server's words, folded away. They are English, but may name the exact cause.
 * @param {Problem} problem
 */
export const detailsOf = ({ error }) => (error ? [html("details", {}, html("summary", {}, t.details), html("samp", {}, error))] : []);

/**
 * @param {HTMLElement} box
 * @param {Problem} problem
 * @param {() => unknown} retry
 */
export function showFailure(box, problem, retry) {
  showVerdict(box, () => ({
    tone: "wrong", title: t.failed, reason: wordsOf(problem), more: [...detailsOf(problem), button(t.retry, retry, { class: "retry" })],
  }));
  // What it says of a token is not true of the next.
  if (["unauthorized", "forbidden"].includes(problem.code)) tokenEvents.addEventListener("given", () => write(box), { once: true });
}

let complaints = 0;

/**
 * @param {Element} field
 * @param {Problem | (() => string)} what
 */
export function complain(field, what) {
  const note = html("div", { id: `complaint-${++complaints}`, class: "problem", role: "alert" });
  write(note, () => (typeof what === "function" ? [what()] : [wordsOf(what), ...detailsOf(what)]));
  withdraw(field);
  field.ariaInvalid = "true";
  field.setAttribute("aria-describedby", note.id);
  (field.closest(".row") ?? field.closest("label") ?? field).after(note);
  field.closest("details")?.toggleAttribute("open", true);
}

/** @param {Element} field */
function withdraw(field) {
  document.getElementById(field.getAttribute("aria-describedby") ?? "")?.remove();
  field.removeAttribute("aria-describedby");
  field.ariaInvalid = null;
}

/** @param {Element} part of the page */
export const withdrawComplaints = (part) => part.querySelectorAll("[aria-invalid]").forEach(withdraw);

/**
 * Complains of the first field that is needed and empty. The browser would, but in its own language.
 * @param {HTMLFormElement} form
 */
export function filledIn(form) {
  const field = form.querySelector("input:invalid, select:invalid");
  if (!(field instanceof HTMLElement)) return true;
  complain(field, () => t.needed[field.getAttribute("name") ?? ""]);
  field.focus();
  return false;
}

/**
 * @param {HTMLFormElement} form
 * @param {() => unknown} handle
 */
export function onSubmit(form, handle) {
  form.noValidate = true;
  form.addEventListener("input", () => withdrawComplaints(form));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    withdrawComplaints(form);
    if (filledIn(form)) handle();
  });
}
