// What is typed into a form with `data-draft` outlives a reload. So does its key, once it has been sent.

import { $$, on } from "./dom.js";

const nameOf = (form) => `draft:${form.dataset.draft}`;
const fields = (form) => $$("textarea, select, input:not([type=hidden])", form);
const isText = (field) => field.matches("textarea, input:not([list])");

export const draftOf = (form) => JSON.parse(localStorage.getItem(nameOf(form))) ?? {};

export function saveDraft(form, sent = undefined, name = nameOf(form)) {
  if (!form.dataset.draft) return;
  const values = Object.fromEntries(fields(form).filter((field) => field.value).map((field) => [field.name, field.value]));
  try {
    if (Object.keys(values).length) localStorage.setItem(name, JSON.stringify({ values, sent }));
    else localStorage.removeItem(name);
  } catch {
    localStorage.removeItem(name); // too large to keep, and the older text must not come back
  }
}

// A new chat's mode, model and policy go on with its session, and not with the next new chat.
export function clearDraft(form, sentValues, goesTo) {
  for (const field of fields(form).filter(isText)) {
    const sent = sentValues.get(field.name);
    if (field.value.startsWith(sent)) field.value = field.value.slice(sent.length);
  }
  if (!goesTo) return saveDraft(form);
  localStorage.removeItem(nameOf(form));
  if (goesTo.startsWith("/chat/")) saveDraft(form, undefined, `draft:${goesTo.slice("/chat/".length)}`);
}

addEventListener("arrived", () => {
  for (const form of $$("form[data-draft]")) {
    const { values = {}, sent } = draftOf(form);
    // The page was left while this was being sent, and it did arrive.
    form.wasSent = Boolean(document.getElementById(`turn-${sent?.key}`) ?? document.getElementById(`session-${sent?.key}`));
    for (const field of fields(form).filter((field) => !form.wasSent || !isText(field))) {
      const value = values[field.name];
      if (value && (!field.options || [...field.options].some((option) => option.value === value))) field.value = value;
    }
    if (form.wasSent) saveDraft(form);
  }
});
on("input", "form[data-draft]", (form) => saveDraft(form));
