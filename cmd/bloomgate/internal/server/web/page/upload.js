import { build, exists, wordsOf } from "./api.js";
import { byId, onSubmit, showVerdict } from "./dom.js";
import { bytes, count, quoted } from "./format.js";
import { t } from "./language.js";

const form = byId("upload-form", HTMLFormElement);
const file = byId("upload-file", HTMLInputElement);
const name = byId("upload-name", HTMLInputElement);
const button = byId("upload", HTMLButtonElement);
const result = byId("upload-result", HTMLElement);

/** A disabled field is not sent. */
function offerSchemeOptions() {
  const scheme = String(new FormData(form).get("scheme"));
  for (const label of form.querySelectorAll("label[data-schemes]")) {
    const unused = !label.getAttribute("data-schemes")?.split(" ").includes(scheme);
    label.toggleAttribute("hidden", unused);
    label.querySelector("input")?.toggleAttribute("disabled", unused);
  }
}

async function upload() {
  const list = file.files?.[0];
  if (!list) return;
  const settings = new URLSearchParams();
  for (const [setting, value] of new FormData(form)) if (value !== "") settings.set(setting, String(value).trim());
  button.disabled = true;
  try {
    if ((await exists(name.value)) && !confirm(t.replace(quoted(name.value)))) return;
    showVerdict(result, { tone: "plain", title: t.making, reason: "" });
    const made = await build(name.value, settings, list);
    let reason = t.madeWhy(count(made.count), bytes(made.bytes), count(made.skipped));
    if (made.skippedSheets) reason += t.sheetsSkipped(count(made.skippedSheets));
    showVerdict(result, { tone: made.skippedSheets ? "wrong" : "plain", title: t.made(quoted(made.name)), reason });
  } catch (error) {
    showVerdict(result, { tone: "wrong", title: t.failed, reason: wordsOf(error) });
  } finally {
    button.disabled = false;
  }
}

/** @param {() => void} changed */
export function offerUploads(changed) {
  file.onchange = () => (name.value ||= file.files?.[0]?.name.split(".")[0] ?? "");
  form.onchange = offerSchemeOptions;
  onSubmit(form, () => upload().then(changed));
  offerSchemeOptions();
}
