import { button, byId, figures, html } from "./dom.js";
import { count, list, quoted, rate } from "./format.js";
import { t } from "./language.js";
import { onSubmit, showVerdict } from "./messages.js";
import { Toy } from "./toy.js";

const size = byId("size", HTMLInputElement);
const hashes = byId("hashes", HTMLInputElement);
const counters = byId("counters", HTMLInputElement);
const addKey = byId("add-key", HTMLInputElement);
const testKey = byId("test-key", HTMLInputElement);

const firstKeys = ["apple", "banana", "cherry", "grape", "lemon", "mango", "olive", "peach"];
const mostTries = 200_000;

/**
 * The filter is made anew from its history, so turning counters on shows the same removals done safely.
 * @type {["add" | "remove", string][]}
 */
let history = [];
let toy = new Toy(1, 1, false);
let stranger = 0;

/**
 * What is being shown. It is a function, so that it follows a change of language or size.
 * @typedef {() => import("./messages.js").Verdict & {key?: string}} Story
 * @type {Story}
 */
let story = () => answer(firstKeys[0]);

/** @param {typeof history} steps */
function replay(steps) {
  const made = new Toy(size.valueAsNumber, hashes.valueAsNumber, counters.checked);
  for (const [action, key] of steps) made[action](key);
  return made;
}

/** A counter may be above 1, so what is said of bits is not true of it. */
const words = () => (toy.counting ? t.ofCounters : t.ofBits);

/** @param {Story} next */
function tell(next) {
  story = next;
  show();
  if (story().key !== testKey.value) testKey.value = ""; // or this would pass for its answer
}

/**
 * @param {string} key
 * @returns {ReturnType<Story>}
 */
function answer(key) {
  const [clear, bits] = [toy.clear(key), list(toy.places(key))];
  if (toy.members.has(key) && clear.length > 0) return { key, tone: "wrong", title: t.wrongNo, reason: t.lostWhy(quoted(key), list(clear)) };
  if (clear.length > 0) return { key, tone: "plain", title: t.certainlyNot, reason: words().absent(quoted(key), String(clear[0])) };
  if (toy.members.has(key)) return { key, tone: "maybe", title: t.maybe, reason: words().member(quoted(key), bits) };
  return { key, tone: "maybe", title: t.falsePositive, reason: words().stranger(quoted(key), bits, list(toy.sharing(key).map(quoted))) };
}

/**
 * Tells of keys that were lost or, if there are none, gives the good news.
 * @param {string[]} lost
 * @param {string} title
 * @param {string} goodNews
 * @param {string} [key]
 * @returns {ReturnType<Story>}
 */
function damage(lost, title, goodNews, key) {
  if (lost.length === 0) return { key, tone: "plain", title, reason: goodNews };
  const cleared = new Set(lost.flatMap((key) => toy.clear(key)));
  return { key: lost[0], tone: "wrong", title, reason: t.lostWhy(list(lost.map(quoted)), list([...cleared])) };
}

/** @param {string} key */
function remove(key) {
  const before = [...history];
  history.push(["remove", key]);
  tell(() => {
    const lostBefore = replay(before).lost();
    return damage(toy.lost().filter((other) => !lostBefore.includes(other)), t.removed(quoted(key)), words().removed, key);
  });
}

function findFalsePositive() {
  for (let tries = 1; tries <= mostTries; tries++) {
    const key = `guest-${++stranger}`;
    if (toy.clear(key).length === 0 && !toy.members.has(key)) {
      testKey.value = key;
      return tell(() => {
        const found = answer(key);
        return found.tone === "maybe" ? { ...found, reason: found.reason + t.tries(count(tries)) } : found;
      });
    }
  }
  tell(() => ({ tone: "plain", title: t.noneFound, reason: t.noneFoundWhy }));
}

/**
 * @param {number[]} marked
 * @param {boolean} harmed a member is lost where they are clear
 */
function drawCells(marked, harmed) {
  const grid = byId("cells", HTMLElement);
  // Cells are kept, so that their colour fades in.
  if (grid.children.length !== toy.cells.length) grid.replaceChildren(...toy.cells.map((_, place) => html("span", { "data-place": place })));
  toy.cells.forEach((value, place) => {
    const mark = !marked.includes(place) ? "" : value > 0 ? "hit" : harmed ? "lost" : "miss";
    grid.children[place].className = `cell ${value > 0 ? "set" : ""} ${mark}`;
    grid.children[place].textContent = String(value);
  });
  grid.ariaLabel = words().cells(count(toy.setCells()), count(toy.cells.length));
}

function drawMembers() {
  const members = byId("members", HTMLElement);
  const buttons = () => [...members.querySelectorAll("button")];
  const focused = buttons().findIndex((button) => button === document.activeElement);
  const lost = toy.lost();
  members.replaceChildren(...[...toy.members].map((key) => {
    const test = button(key, () => tell(() => answer(key)));
    const cross = button("×", () => remove(key), { "aria-label": t.remove(quoted(key)) });
    return html("li", { class: lost.includes(key) ? "lost" : "" }, test, cross);
  }));
  if (focused >= 0) (buttons()[focused] ?? buttons().at(-1) ?? addKey).focus();
}

export function show() {
  toy = replay(history);
  const told = story();
  drawCells(told.key === undefined ? [] : toy.places(told.key), told.tone === "wrong");
  drawMembers();
  showVerdict(byId("verdict", HTMLElement), story);
  byId("size-value", HTMLOutputElement).value = size.value;
  byId("hashes-value", HTMLOutputElement).value = hashes.value;
  byId("toy-figures", HTMLElement).replaceChildren(...figures([
    [t.keys, count(toy.members.size)],
    [t.fill, rate(toy.setCells() / toy.cells.length)],
    [t.rateNow, rate(toy.rate())],
  ]));
}

function reset() {
  history = firstKeys.map((key) => ["add", key]);
  [size.value, hashes.value, counters.checked] = [size.defaultValue, hashes.defaultValue, false];
  tell(() => answer(firstKeys[0]));
}

onSubmit(byId("add-form", HTMLFormElement), () => {
  const key = addKey.value;
  const again = toy.members.has(key);
  addKey.value = "";
  history.push(["add", key]);
  tell(() => ({ key, tone: "plain", title: t.added(quoted(key)), reason: again && toy.counting ? t.addedAgain : words().added(list(toy.places(key))) }));
});
onSubmit(byId("test-form", HTMLFormElement), () => {
  const key = testKey.value;
  tell(() => answer(key));
});
byId("break", HTMLElement).onclick = () => {
  const key = [...toy.members].find((key) => toy.sharing(key).length > 0);
  if (key === undefined) tell(() => ({ tone: "plain", title: t.noneShared, reason: t.noneSharedWhy }));
  else remove(key);
};
counters.onchange = () => {
  const saved = toy.lost().at(0);
  tell(() => (toy.counting ? damage([], t.countersOn, t.countersWhy, saved) : damage(toy.lost(), t.bitsOn, t.bitsWhy)));
};
byId("find", HTMLElement).onclick = findFalsePositive;
byId("reset", HTMLElement).onclick = reset;
size.oninput = hashes.oninput = show;
reset();
