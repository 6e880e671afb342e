import { en } from "./texts-en.js";
import { zh } from "./texts-zh.js";

/** The texts in the reader's language. */
export let t = (localStorage.getItem("language") ?? navigator.language).startsWith("zh") ? zh : en;

/** @type {WeakMap<Element, () => (Node | string)[]>} */
const contents = new WeakMap();

/**
 * Fills an element now, and again at each change of language.
 * @param {Element} element
 * @param {() => (Node | string)[]} content
 */
export function write(element, content = () => []) {
  contents.set(element, content);
  element.toggleAttribute("data-written", true);
  element.replaceChildren(...content());
}

export function switchLanguage() {
  t = t === en ? zh : en;
  localStorage.setItem("language", t.locale);
  for (const element of document.querySelectorAll("[data-written]")) write(element, contents.get(element));
}

/** Fills in the elements that name a text with data-text or data-label. */
export function translate() {
  const text = (/** @type {string | null} */ name) => String(t[/** @type {keyof typeof t} */ (name)]);
  document.documentElement.lang = t.locale;
  for (const element of document.querySelectorAll("[data-text]")) element.textContent = text(element.getAttribute("data-text"));
  for (const element of document.querySelectorAll("[data-label]")) {
    element.ariaLabel = text(element.getAttribute("data-label"));
    if (element instanceof HTMLInputElement) element.placeholder = element.ariaLabel;
  }
}
