// The list that opens over the composer for a /command or an @file.

import { text } from "./api.js";
import { $, $$, on, parse } from "./dom.js";

const COMPLETABLE = /^\/\S*$|@(\\ |[^\s@])*$/;
let requests = 0;

const options = () => $$("#completions li");
const field = () => $("#composer textarea");
const beforeCursor = () => field().value.slice(0, field().selectionStart);

function show(html) {
  $("#completions").replaceChildren(parse(html));
  $("#completions").hidden = !options().length;
  select(options()[0]);
}

function close() {
  requests++;
  show("");
}

function select(chosen) {
  for (const option of options()) option.ariaSelected = String(option === chosen);
  chosen?.scrollIntoView({ block: "nearest" });
  if (chosen) field().setAttribute("aria-activedescendant", chosen.id);
  else field().removeAttribute("aria-activedescendant");
}

// The list can be a few keys behind the text, so the word is looked for anew.
function accept({ dataset }) {
  const start = beforeCursor().lastIndexOf(dataset.typed);
  close();
  if (start < 0) return;
  field().setRangeText(dataset.text, start, field().selectionStart, "end");
  field().dispatchEvent(new Event("input", { bubbles: true }));
}

on("input", "#composer textarea", async (box) => {
  const typed = beforeCursor().slice(-500);
  if (!COMPLETABLE.test(typed)) return close();
  const mine = ++requests;
  const query = new URLSearchParams({ text: typed, project: box.form.elements.project.value });
  const html = await text(`/completions?${query}`).catch(() => "");
  if (mine === requests && box.isConnected) show(html);
});

// Captured, so that an open list has Enter and Escape before the composer does.
on("keydown", "#composer textarea", (_, event) => {
  const all = options();
  const at = all.findIndex((option) => option.ariaSelected === "true");
  if (at < 0 || event.isComposing || event.shiftKey) return;
  if (event.key === "Enter" && beforeCursor().endsWith(all[at].dataset.text.trimEnd())) return close(); // typed in full
  if (event.key === "Enter" || event.key === "Tab") accept(all[at]);
  else if (event.key === "ArrowDown") select(all[(at + 1) % all.length]);
  else if (event.key === "ArrowUp") select(all.at(at - 1));
  else if (event.key === "Escape") close();
  else return;
  event.preventDefault();
  event.stopPropagation();
}, true);

on("mousedown", "#completions", (_, event) => event.preventDefault()); // the field keeps the focus
on("click", "#completions li", accept);
on("focusout", "#composer textarea", () => $("#completions") && close());
on("submit", "#composer", close);
