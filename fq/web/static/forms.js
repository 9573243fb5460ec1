// Forms: `data-post` sends one and `data-get` goes to its address. `data-auto` does that at each change.

import { Refusal, isPaired, messageOf, newKey, post } from "./api.js";
import { $, morphChildren, on, parse, toast } from "./dom.js";
import { clearDraft, draftOf, saveDraft } from "./drafts.js";
import { filesOf, setFiles } from "./files.js";
import { go, refresh } from "./pages.js";

async function submit(form, button) {
  if (form.busy || (form.dataset.confirm && !(await confirmed(form.dataset.confirm, button.textContent)))) return;
  const data = new FormData(form, button);
  const files = filesOf(form);
  for (const file of files) data.append("files", file);
  setBusy(form, button, true);
  $(".problem", form)?.remove();
  $("output", form)?.replaceChildren();
  try {
    const steer = $("[data-working]")?.dataset.working ?? "";
    const question = $("[data-question]")?.dataset.question ?? "";
    const sent = (form.dataset.draft && draftOf(form).sent) || { key: await newKey(), steer, question };
    saveDraft(form, sent);
    data.set("steer", sent.steer);
    data.set("question_id", sent.question);
    const result = await post(form.dataset.post, data, sent.key);
    setFiles(form, filesOf(form).filter((file) => !files.includes(file)));
    await finish(form, data, result);
  } catch (error) {
    if (error instanceof Refusal && isPaired()) saveDraft(form); // nothing was done, so its key is not needed
    complain(form, messageOf(error));
  }
  setBusy(form, button, false);
  if (form.changedMeanwhile) {
    form.changedMeanwhile = false;
    form.requestSubmit();
  }
}

async function finish(form, data, { say, go: path, show }) {
  if (say) toast(say);
  if (show) return morphChildren($("output", form), parse(show));
  form.closest("dialog")?.close();
  if (form.dataset.draft) clearDraft(form, data, path);
  else if (!("auto" in form.dataset)) form.reset();
  if (path) await go(path);
  else if (!form.closest("#turns, #composer")) await refresh(); // the stream brings those their news
}

function complain(form, message) {
  if (!form.isConnected || !form.matches(".stack, .composer")) return toast(message);
  const note = Object.assign(document.createElement("p"), { className: "problem", role: "alert", textContent: message });
  form.append(note);
}

function setBusy(form, button, busy) {
  form.busy = busy;
  button?.classList.toggle("busy", busy);
}

function confirmed(question, verb) {
  const dialog = $("#confirm");
  $("#confirm-text").textContent = question;
  $("#confirm-yes").textContent = verb;
  $("#confirm-yes").onclick = () => dialog.close("yes");
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

function visit(form) {
  const searching = form.role === "search";
  go(`${form.dataset.get}?${new URLSearchParams(new FormData(form))}`, { replace: searching, inPlace: searching });
}

on("submit", "form", (form, event) => {
  event.preventDefault();
  if (form.dataset.post) submit(form, event.submitter);
  else if (form.dataset.get) visit(form);
});
on("change", "form[data-auto]:not([role=search])", (form) => (form.busy ? (form.changedMeanwhile = true) : form.requestSubmit()));
on("input", "form[role=search]", (form) => {
  clearTimeout(form.typing);
  form.typing = setTimeout(() => form.isConnected && visit(form), 150);
});
