import { build, find, preview, problemOf, tokenEvents } from "./api.js";
import { button, byId } from "./dom.js";
import { bytes, count, list, quoted } from "./format.js";
import { t, write } from "./language.js";
import { complain, filledIn, onSubmit, showFailure, showVerdict, withdrawComplaints } from "./messages.js";
import { askForColumn, chooser, chosenColumns, chosenJoining, forgetColumns, showKeys } from "./preview.js";
import { forgetEdits, readSettings, showSettings } from "./settings.js";

const form = byId("upload-form", HTMLFormElement);
const file = byId("upload-file", HTMLInputElement);
const name = byId("upload-name", HTMLInputElement);
const encoding = byId("upload-encoding", HTMLInputElement);
const make = byId("upload", HTMLButtonElement);
const result = byId("upload-result", HTMLElement);

const typingMillis = 300;

/** @typedef {{name: string, query: URLSearchParams, keys: File, replaces: boolean, changes: string[]}} Upload */

let changed = (/** @type {string} */ _name) => {};
let timer = 0;
let latest = 0; // replies may come out of order

/**
 * @param {URLSearchParams} query
 * @param {File} keys
 */
function sayHowToRead(query, keys) {
  query.set("filename", keys.name);
  for (const column of chosenColumns()) query.append("column", column);
  if (chosenJoining() !== "") query.set(chosenJoining(), "true");
  const given = new FormData(form);
  for (const setting of ["column", "delimiter", "encoding", "skip_invalid"]) {
    const value = String(given.get(setting) ?? "");
    if (value !== "") query.append(setting, value.trim() || value); // a delimiter may be a space
  }
}

/**
 * Shows the named filter's settings and the file's first keys. It gives the upload that they
 * make, unless there is a problem or the form has changed since.
 * @returns {Promise<Upload | undefined>}
 */
async function look() {
  clearTimeout(timer);
  const [turn, named, keys] = [++latest, name.value.trim(), file.files?.[0]];
  try {
    const filter = named === "" ? null : await find(named);
    if (turn !== latest) return;
    showSettings(filter);
    if (!keys) return void showKeys();
    const { query, changes } = readSettings(filter);
    sayHowToRead(query, keys);
    const first = await preview(new URLSearchParams([...query, ["filter", named]]), keys);
    if (turn !== latest) return;
    showKeys(first);
    return { name: named, query, keys, replaces: filter !== null, changes };
  } catch (error) {
    if (turn !== latest) return;
    showKeys();
    report(problemOf(error), look);
  }
}

/**
 * Shows a problem beside the field that would mend it.
 * @param {import("./api.js").Problem} problem
 * @param {() => unknown} retry
 */
function report(problem, retry) {
  const { code, parameter = "" } = problem;
  const ofColumns = ["column", "combine", "range"].includes(parameter);
  write(result);
  if (code === "file_changed") file.value = "";
  if (ofColumns || problem.columns) askForColumn(problem);
  if (problem.columns?.join().includes("\uFFFD")) complain(encoding, { code, parameter: "encoding" }); // the choices are garbled
  if (problem.columns) return; // a question, which the chooser asks
  if (ofColumns) return complain(chooser, { ...problem, parameter: "column" });
  const named = form.querySelector(`[name="${CSS.escape(parameter)}"]:enabled:not([type=checkbox])`);
  const field = named
    ?? (["declared", "busy"].includes(code) ? name : ["invalid", "invalid_key", "too_large", "file_changed"].includes(code) ? file : null);
  if (field) complain(field, problem);
  else showFailure(result, problem, () => {
    write(result);
    retry();
  });
}

async function submit() {
  const upload = await look();
  if (!upload && !chooser.hidden && chosenColumns().length === 0 && !form.querySelector("[aria-invalid]")) complain(chooser, () => t.needed.column);
  if (!upload || !filledIn(form)) return; // the filter may have brought other fields
  const question = t.replace(quoted(upload.name)) + (upload.changes.length > 0 ? t.changes(list(upload.changes)) : t.noChanges);
  if (!upload.replaces || confirm(question)) await send(upload);
}

/** @param {Upload} upload */
async function send(upload) {
  showVerdict(result, () => ({ tone: "waiting", title: t.making }));
  try {
    const made = await build(upload.name, upload.query, upload.keys);
    showVerdict(result, () => {
      let reason = t.holds(count(made.count), bytes(made.bytes));
      if (made.skipped) reason += t.skipped(count(made.skipped));
      if (made.skippedSheets) reason += t.sheetsSkipped(count(made.skippedSheets));
      if (made.overfull) reason += t.overCapacity(count(made.capacity));
      return { tone: made.skippedSheets || made.overfull ? "wrong" : "plain", title: t.made(quoted(made.name)), reason };
    });
    forgetEdits();
    if (upload.name === name.value.trim()) showSettings({ settings: made });
  } catch (error) {
    const problem = problemOf(error);
    if (problem.code === "shrunk" && !upload.replaces) {
      write(result);
      complain(file, () => t.noKeys);
    } else if (problem.code === "shrunk" || problem.code === "would_shed") {
      offerToGoAhead(upload, problem.code === "shrunk");
    } else {
      report(problem, () => work(() => send(upload)));
    }
  }
  changed(upload.name); // a reply may be lost after the change is made
}

/**
 * Shows a refusal that the user may overrule.
 * @param {Upload} upload
 * @param {boolean} shrunk or else it would shed keys
 */
function offerToGoAhead(upload, shrunk) {
  const goAhead = () => {
    upload.query.set(shrunk ? "max_shrink" : "shed", shrunk ? "1" : "true");
    work(() => send(upload));
  };
  showVerdict(result, () => ({
    tone: "maybe", title: t.notReplaced(quoted(upload.name)), reason: shrunk ? t.shrunk : t.wouldShed,
    more: [button(shrunk ? t.shrinkAnyway : t.shedAnyway, goAhead, { class: "go-ahead" })],
  }));
}

/** @param {() => Promise<void>} task */
async function work(task) {
  make.disabled = true;
  write(result);
  await task();
  make.disabled = false;
  (form.querySelector(".problem") ?? result).scrollIntoView({ block: "nearest" });
}

/** Takes back all that was said of the form as it was. A button there would send that. */
function edited() {
  latest++;
  withdrawComplaints(form);
  if (!make.disabled) write(result);
  clearTimeout(timer);
  timer = setTimeout(look, typingMillis);
}

/** @param {string} filter */
export function replaceKeysOf(filter) {
  name.value = filter;
  forgetEdits();
  edited();
  form.scrollIntoView({ block: "nearest" });
  file.focus();
}

/** @param {typeof changed} afterUpload */
export function offerUploads(afterUpload) {
  changed = afterUpload;
  name.onchange = () => (name.value = name.value.trim());
  file.oninput = () => {
    name.value ||= file.files?.[0]?.name.split(".")[0].trim() ?? "";
    forgetColumns();
    showKeys();
  };
  file.oncancel = edited; // also when the same file is chosen again
  for (const field of form.querySelectorAll("[data-recuts]")) field.addEventListener("input", forgetColumns);
  form.oninput = edited;
  tokenEvents.addEventListener("given", edited);
  onSubmit(form, () => work(submit));
}
