import { list, problemOf, token, tokenEvents, useToken } from "./api.js";
import { Card } from "./card.js";
import { byId } from "./dom.js";
import { count } from "./format.js";
import { t, write } from "./language.js";
import { complain, onSubmit, showFailure } from "./messages.js";
import { offerUploads } from "./upload.js";

const view = byId("filters-view", HTMLElement);
const tokenForm = byId("token-form", HTMLFormElement);
const tokenField = byId("token", HTMLInputElement);
const trouble = byId("list-problem", HTMLElement);
const holder = byId("cards", HTMLElement);
const previous = byId("previous", HTMLButtonElement);
const next = byId("next", HTMLButtonElement);

const refreshMillis = 2000;

/** @type {Map<string, Card>} */
const cards = new Map();
/** Where this page and each one before it starts. */
const pages = [""];
let timer = 0;
let latest = 0; // replies may come out of order
/** @type {import("./api.js").Page | undefined} */
let drawn;
/** The code of the failure on show. To show it anew would take the focus from its button. */
let failing = "";

/** @param {import("./api.js").Page} page */
function draw(page) {
  for (const [name, card] of cards) {
    if (page.filters.some((filter) => filter.name === name)) continue;
    card.element.remove();
    cards.delete(name);
  }
  page.filters.forEach((filter, i) => {
    const card = cards.get(filter.name) ?? new Card(filter.name, changed);
    if (!cards.has(filter.name)) holder.insertBefore(card.element, holder.children[i] ?? null);
    cards.set(filter.name, card);
    card.update(filter);
  });
  byId("no-filters", HTMLElement).hidden = page.total > 0;
  byId("total", HTMLElement).textContent = t.total(count(page.total));
  previous.disabled = pages.length === 1;
  next.disabled = page.next === undefined;
  next.value = page.next ?? "";
  byId("pager", HTMLElement).hidden = previous.disabled && next.disabled;
}

export async function show() {
  clearTimeout(timer);
  const turn = ++latest;
  if (view.hidden || document.hidden) return;
  const reply = await list(pages[pages.length - 1]).catch(problemOf);
  if (turn !== latest) return;
  const problem = "filters" in reply ? undefined : reply;
  if (!problem || problem.code === "unauthorized") write(trouble);
  else if (problem.code !== failing) showFailure(trouble, problem, show);
  failing = problem?.code ?? "";
  holder.classList.toggle("stale", problem !== undefined);
  if ("filters" in reply) drawn = reply;
  if (drawn) draw(drawn); // the language may have changed
  timer = setTimeout(show, refreshMillis);
}

/** @param {string} name */
function changed(name) {
  cards.get(name)?.lookup.forget();
  show();
}

/** @param {Event} refusal */
function askForToken({ type }) {
  if (!tokenForm.hidden) return;
  tokenForm.hidden = false;
  if (token() !== "") complain(tokenField, { code: type });
  tokenForm.scrollIntoView({ block: "nearest" });
}

tokenEvents.addEventListener("unauthorized", askForToken);
tokenEvents.addEventListener("forbidden", askForToken);
onSubmit(tokenForm, () => {
  useToken(tokenField.value.trim());
  tokenForm.reset();
  tokenForm.hidden = true;
  show();
});
previous.onclick = () => {
  if (pages.length > 1) pages.pop();
  show();
};
next.onclick = () => {
  if (!pages.includes(next.value)) pages.push(next.value);
  show();
};
document.addEventListener("visibilitychange", show);
offerUploads(changed);
