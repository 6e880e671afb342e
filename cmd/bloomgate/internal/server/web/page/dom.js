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
 * @param {string} text
 * @param {() => unknown} onclick
 * @param {Attributes} attributes
 */
export const button = (text, onclick, attributes = {}) => Object.assign(html("button", { type: "button", ...attributes }, text), { onclick });

/** @param {[label: string, ...value: (Node | string)[]][]} pairs */
export const figures = (pairs) => pairs.map(([label, ...value]) => html("div", {}, html("dt", {}, label), html("dd", {}, ...value)));

/**
 * Replaces only the children whose text has changed, so that a refresh leaves a selection alone.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function refresh(parent, children) {
  if (parent.children.length !== children.length) return parent.replaceChildren(...children);
  children.forEach((child, i) => child.textContent === parent.children[i].textContent || parent.children[i].replaceWith(child));
}

/**
 * What was typed as a number. A Chinese keyboard gives full-width digits.
 * @param {{value: string}} field
 */
export const typed = (field) => field.value.normalize("NFKC").trim();
