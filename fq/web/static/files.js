// Files for a form with `data-files`: picked, dropped anywhere on the page, or pasted.

import { $, on, toast } from "./dom.js";
import "./drafts.js";

const { uploadLimit, tooLarge } = document.documentElement.dataset;
const target = () => $("form[data-files]");

export const filesOf = (form) => form.attached ?? [];

export function setFiles(form, files) {
  form.attached = files;
  $(".chips", form)?.replaceChildren(...files.map((file) => chip(form, file)));
  const name = form.dataset.draft;
  if ("files" in form.dataset) stored((store) => (files.length ? store.put(files, name) : store.delete(name)));
}

// Files that are not sent yet outlive a reload, as the text does. Without storage they last as long as the page.
const database = new Promise((resolve) => {
  const opening = indexedDB.open("drafts");
  opening.onupgradeneeded = () => opening.result.createObjectStore("files");
  opening.onsuccess = () => resolve(opening.result);
});

async function stored(use) {
  const request = use((await database).transaction("files", "readwrite").objectStore("files"));
  return new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
}

addEventListener("arrived", async () => {
  const form = target();
  const files = form && (await stored((store) => store.get(form.dataset.draft)));
  if (files && !filesOf(form).length) setFiles(form, form.wasSent ? [] : files);
});
addEventListener("unpaired", () => stored((store) => store.clear()));

function add(files) {
  const all = [...filesOf(target()), ...files];
  if (all.reduce((sum, file) => sum + file.size, 0) > uploadLimit) toast(tooLarge);
  else setFiles(target(), all);
}

function chip(form, file) {
  const item = document.createElement("li");
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: `${file.name} ×` });
  button.ariaLabel = `Remove ${file.name}`;
  button.onclick = () => setFiles(form, filesOf(form).filter((other) => other !== file));
  item.append(button);
  return item;
}

on("click", "[data-pick]", () => {
  const picker = Object.assign(document.createElement("input"), { type: "file", multiple: true });
  picker.onchange = () => add(picker.files);
  picker.click();
});
addEventListener("paste", (event) => {
  // A spreadsheet's cells come with a picture of themselves, and the text is what was meant.
  const { files, types } = event.clipboardData;
  if (!target() || !files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
  event.preventDefault();
  add(files);
});
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    target()?.classList.toggle("dropping", type === "dragover");
    if (type === "drop" && target()) add(event.dataTransfer.files);
  });
}
