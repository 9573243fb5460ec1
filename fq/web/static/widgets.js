// Small behaviours that a template asks for with a data attribute.

import { messageOf, request, text } from "./api.js";
import { $, $$, on, parse, setTheme, toast } from "./dom.js";

const complain = (error) => toast(messageOf(error));
const blobUrl = async (path) => URL.createObjectURL(await (await request(path)).blob());
let reportStyle;

function onceIn(root, selector, prepare) {
  for (const element of $$(selector, root)) {
    if (element.prepared || element.closest("details:not([open])")) continue;
    element.prepared = true;
    Promise.resolve(prepare(element)).catch(complain);
  }
}

async function adoptReportStyle() {
  reportStyle ??= text("/report.css").then((css) => new CSSStyleSheet().replace(css));
  document.adoptedStyleSheets = [await reportStyle.catch((error) => ((reportStyle = null), Promise.reject(error)))];
  document.body.classList.add("has-report-style");
}

function prepare(root) {
  const once = onceIn.bind(null, root);
  once("[data-load]", async (box) => box.replaceChildren(parse(await text(box.dataset.load))));
  once("img[data-src]", async (image) => {
    image.onload = () => URL.revokeObjectURL(image.src);
    image.src = await blobUrl(image.dataset.src);
  });
  once(".report, svg.chart", adoptReportStyle);
  once(".report .scroll, .report figure", (box) => (box.tabIndex = 0));
  once(".report pre.sql", (code) => code.after(parse('<button type="button" data-sql>Run this SQL</button>')));
}
addEventListener("updated", () => prepare(document));
// Each <details> that arrives open fires this, and a page can have thousands.
document.addEventListener("toggle", ({ target }) => prepare(target), true);

on("focusin", "input[list]", ({ list }) => {
  if (!list.children.length) text(list.dataset.options).then((html) => list.replaceChildren(parse(html)), complain);
});
on("click", ".menu :is(button, a)", (button) => button.closest(".menu").hidePopover(), true);
on("click", "[data-open]", (button) => document.getElementById(button.dataset.open).showModal());
on("click", "[data-close]", (button) => button.closest("dialog").close());
on("click", "[data-reveal]", (button) => {
  const part = document.getElementById(button.dataset.reveal);
  part.hidden = !part.hidden;
  button.ariaExpanded = String(!part.hidden);
});
on("click", "[data-download]", ({ dataset }) =>
  blobUrl(dataset.download).then((href) => {
    Object.assign(document.createElement("a"), { href, download: dataset.name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  }, complain),
);
on("click", "[data-sql]", (button) => {
  const form = $("#query form");
  $("#query").showModal();
  if (!button.previousElementSibling.matches("pre.sql")) return;
  form.elements.sql.value = button.previousElementSibling.textContent;
  form.requestSubmit($(".primary", form));
});
if (!CSS.supports("field-sizing", "content")) {
  on("input", "textarea", (field) => {
    field.style.height = "auto";
    field.style.height = `${field.scrollHeight + 2}px`;
  });
}
on("change", "[data-themes] input", (radio) => setTheme(radio.value));

on("click", "[data-copy]", async (button) => {
  const value = button.dataset.copy || $("pre", button.closest(".code")).textContent;
  // Plain HTTP away from localhost has no navigator.clipboard.
  const fill = (event) => (event.clipboardData.setData("text/plain", value), event.preventDefault());
  document.addEventListener("copy", fill);
  const copied = document.execCommand("copy") || (await navigator.clipboard?.writeText(value).then(() => true, () => false));
  document.removeEventListener("copy", fill);
  toast(copied ? "Copied." : "The browser did not allow copying.");
});
