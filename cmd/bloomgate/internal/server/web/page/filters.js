import { list, Refusal, tokenEvents, useToken, wordsOf } from "./api.js";
import { Card } from "./card.js";
import { byId, onSubmit } from "./dom.js";
import { count } from "./format.js";
import { t } from "./language.js";
import { offerUploads } from "./upload.js";

const view = byId("filters-view", HTMLElement);
const tokenForm = byId("token-form", HTMLFormElement);
const problem = byId("list-problem", HTMLElement);
const previous = byId("previous", HTMLButtonElement);
const next = byId("next", HTMLButtonElement);

const refreshMillis = 2000;

/** @type {Map<string, Card>} */
const cards = new Map();
/** Where this page and each one before it starts. */
const pages = [""];
let timer = 0;
let latest = 0; // replies may come out of order

/** @param {import("./api.js").Page} page */
function draw(page) {
  for (const [name, card] of cards) {
    if (page.filters.some((filter) => filter.name === name)) continue;
    card.element.remove();
    cards.delete(name);
  }
  const holder = byId("cards", HTMLElement);
  page.filters.forEach((filter, i) => {
    const card = cards.get(filter.name) ?? new Card(filter.name);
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
  try {
    const page = await list(pages[pages.length - 1]);
    if (turn !== latest) return;
    problem.textContent = "";
    draw(page);
  } catch (error) {
    if (turn !== latest) return;
    problem.textContent = error instanceof Refusal && error.status === 401 ? "" : wordsOf(error);
  }
  timer = setTimeout(show, refreshMillis);
}

tokenEvents.addEventListener("refused", () => (tokenForm.hidden = false));
onSubmit(tokenForm, () => {
  useToken(byId("token", HTMLInputElement).value);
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
offerUploads(show);
