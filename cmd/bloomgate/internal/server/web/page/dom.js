// Elements are built from nodes and strings, never from markup, so a user's text stays text.

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
export function byId(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`#${id} is no ${type.name}`);
  return found;
}

/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/**
 * @param {HTMLFormElement} form
 * @param {() => unknown} handle
 */
export function onSubmit(form, handle) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    handle();
  });
}

/** @param {[label: string, value: string][]} pairs */
export const figures = (pairs) => pairs.map(([label, value]) => html("div", {}, html("dt", {}, label), html("dd", {}, value)));

/** @typedef {{tone: "plain" | "maybe" | "wrong", title: string, reason: string}} Verdict */

/**
 * @param {HTMLElement} box
 * @param {Verdict} verdict
 */
export function showVerdict(box, { tone, title, reason }) {
  box.dataset.tone = tone;
  box.replaceChildren(html("strong", {}, title), reason);
}
