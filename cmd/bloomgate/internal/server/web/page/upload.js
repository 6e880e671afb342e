import { build, find, Refusal, wordsOf } from "./api.js";
import { byId, html, onSubmit, showVerdict } from "./dom.js";
import { bytes, count, list, quoted } from "./format.js";
import { t } from "./language.js";
import { forgetEdits, readSettings, showSettings } from "./settings.js";

const form = byId("upload-form", HTMLFormElement);
const file = byId("upload-file", HTMLInputElement);
const name = byId("upload-name", HTMLInputElement);
const button = byId("upload", HTMLButtonElement);
const result = byId("upload-result", HTMLElement);

/** @typedef {{name: string, query: URLSearchParams, keys: File}} Upload */

let changed = () => {};

/** Finds the filter that the form names, and shows its settings. */
async function lookUp() {
  const asked = name.value;
  const filter = asked === "" ? null : await find(asked);
  if (asked === name.value) showSettings(filter);
  return filter;
}

async function submit() {
  const [named, keys] = [name.value, file.files?.[0]];
  const filter = await lookUp();
  if (!keys || named !== name.value || !form.reportValidity()) return;
  const { query, changes } = readSettings(filter);
  const given = new FormData(form);
  for (const setting of ["column", "encoding", "skip_invalid"]) {
    const value = String(given.get(setting) ?? "").trim();
    if (value !== "") query.set(setting, value);
  }
  if (filter && !confirm(t.replace(quoted(named)) + (changes.length > 0 ? t.changes(list(changes)) : t.noChanges))) return;
  await send({ name: named, query, keys });
}

/** @param {Upload} upload */
async function send(upload) {
  showVerdict(result, { tone: "plain", title: t.making, reason: "" });
  try {
    const made = await build(upload.name, upload.query, upload.keys);
    let reason = t.madeWhy(count(made.count), bytes(made.bytes), count(made.skipped));
    if (made.skippedSheets) reason += t.sheetsSkipped(count(made.skippedSheets));
    if (made.overfull) reason += t.overCapacity(count(made.capacity));
    showVerdict(result, { tone: made.skippedSheets || made.overfull ? "wrong" : "plain", title: t.made(quoted(made.name)), reason });
    forgetEdits();
    if (upload.name === name.value) showSettings(made);
  } catch (error) {
    const choice = error instanceof Refusal && choiceAfter(error, upload);
    if (!choice) throw error;
    const goAhead = html("button", { id: "go-ahead", type: "button" }, choice.action);
    goAhead.onclick = () => {
      upload.query.set(choice.setting, choice.value);
      work(() => send(upload));
    };
    showVerdict(result, { tone: "maybe", title: choice.title, reason: choice.reason });
    result.append(goAhead);
  }
}

/**
 * A refusal that the user may overrule, with the setting that does so.
 * @param {Refusal} refusal
 * @param {Upload} upload
 */
function choiceAfter({ code, message }, upload) {
  const title = t.notReplaced(quoted(upload.name));
  if (code === "shrunk") return { title, reason: t.shrunk, action: t.shrinkAnyway, setting: "max_shrink", value: "1" };
  if (code === "would_shed") return { title, reason: t.wouldShed, action: t.shedAnyway, setting: "shed", value: "true" };
  // This one has no code of its own, and only the server's words name the columns.
  if (code === "invalid" && message.includes("column=0") && !upload.query.has("column")) {
    return { title: t.whichColumn, reason: t.whichColumnWhy(message), action: t.wholeLines, setting: "column", value: "0" };
  }
  return null;
}

/** @param {() => Promise<void>} task */
async function work(task) {
  button.disabled = true;
  try {
    await task();
  } catch (error) {
    showVerdict(result, { tone: "wrong", title: t.failed, reason: wordsOf(error) });
  }
  button.disabled = false;
  result.scrollIntoView({ block: "nearest" });
  changed();
}

/** @param {() => void} afterUpload */
export function offerUploads(afterUpload) {
  changed = afterUpload;
  name.onchange = () => lookUp().catch(() => {}); // a submit asks again, and reports it
  file.onchange = () => {
    name.value ||= file.files?.[0]?.name.split(".")[0] ?? "";
    name.dispatchEvent(new Event("change"));
  };
  form.oninput = () => result.querySelector("button")?.remove(); // it would send the form as it was
  onSubmit(form, () => work(submit));
}
