// A conversation: the keys of the composer, stopping, and keeping the end in view.

import { messageOf, newKey, post, text } from "./api.js";
import { $, $$, on, parse, toast } from "./dom.js";
import { saveDraft } from "./drafts.js";

const NEAR_PX = 60;
let atEnd = true;

const isNearEnd = (box) => box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_PX;

function toEnd() {
  const scroller = $("#scroller");
  if (scroller && atEnd) scroller.scrollTop = scroller.scrollHeight;
}
const resizes = new ResizeObserver(toEnd);

addEventListener("arrived", () => {
  resizes.disconnect();
  if (!$("#scroller")) return;
  const linked = document.getElementById(`turn-${new URLSearchParams(location.search).get("run")}`);
  atEnd = !linked?.nextElementSibling;
  if (atEnd) toEnd();
  else linked.scrollIntoView();
  for (const box of $$("#scroller, #turns")) resizes.observe(box);
});
addEventListener("updated", toEnd);

let lastTop = 0;
on("scroll", "#scroller", (box) => {
  const isNear = isNearEnd(box);
  if (isNear || box.scrollTop < lastTop) atEnd = isNear;
  lastTop = box.scrollTop;
}, true);
// What the user unfolds must not scroll away.
on("click", "#scroller summary", () => {
  atEnd = false;
  requestAnimationFrame(() => (atEnd = isNearEnd($("#scroller"))));
});
on("formdata", "#turns form[data-post$='/resume']", (_, { formData }) => {
  formData.set("model", $("#composer [name=model]")?.value ?? "");
});
on("submit", "#composer", () => (atEnd = true));

on("click", "[data-earlier]", async (button) => {
  const [box, first] = [$("#scroller"), button.nextElementSibling];
  button.disabled = true;
  try {
    const turns = parse(await text(button.dataset.earlier));
    const top = first.getBoundingClientRect().top;
    atEnd = false;
    button.replaceWith(turns);
    box.scrollTop += first.getBoundingClientRect().top - top;
    box.focus({ preventScroll: true });
    dispatchEvent(new Event("updated"));
  } catch (error) {
    button.disabled = false;
    toast(messageOf(error));
  }
});

async function stop() {
  const run = $("[data-working]")?.dataset.working;
  try {
    const field = $("#composer textarea");
    const unseen = run ? await post(`/runs/${run}/stop`, new FormData(), await newKey()) : [];
    if (!unseen.length) return;
    field.value = [...unseen, field.value].join("\n").trim();
    saveDraft(field.form);
  } catch (error) {
    toast(messageOf(error));
  }
}
on("click", "[data-stop]", stop);

function markOwnCommand() {
  if ($("#own-command")) $("#own-command").hidden = !/^!(?!\[).*$/.test($("#composer textarea").value.trim());
}
on("input", "#composer textarea", markOwnCommand);
addEventListener("updated", markOwnCommand);

// A new policy holds for the run that is under way too. The option of the usual one has no value.
on("change", "#composer [name=policy]", async (select) => {
  const run = $("[data-working]")?.dataset.working;
  const data = new FormData();
  data.set("policy", select.selectedOptions[0].dataset.policy);
  try {
    if (run) toast((await post(`/runs/${run}/policy`, data, await newKey())).say);
  } catch (error) {
    toast(messageOf(error));
  }
});

// On a touch keyboard, Enter is the only way to a new line.
on("keydown", "#composer textarea", (field, event) => {
  if (event.isComposing) return;
  if (event.key === "Escape") stop();
  if (event.key !== "Enter" || event.shiftKey || matchMedia("(pointer: coarse)").matches) return;
  event.preventDefault();
  if (field.value.trim() || field.form.attached?.length) field.form.requestSubmit();
});
