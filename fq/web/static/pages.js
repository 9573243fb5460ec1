// Going from page to page. The server renders each one, and this puts it into <main>.

import { isPaired, messageOf, request } from "./api.js";
import { $, $$, morphChildren, on, parse, toast, update } from "./dom.js";

const main = $("#main");
const here = () => location.pathname + location.search;
let visits = 0;
let shown = "";
let refreshing = false;
let outdated = false;
let waiting = 0;

export const page = () => main.firstElementChild;

export function go(path, { replace = false, inPlace = false } = {}) {
  history[replace || path === here() ? "replaceState" : "pushState"](null, "", path);
  return load(inPlace);
}

export async function load(inPlace = false, quietly = false) {
  if (!isPaired()) return showTemplate("#unpaired");
  const visit = ++visits;
  if (!quietly) main.ariaBusy = "true";
  try {
    const response = await request(here());
    const body = await response.text();
    if (visit !== visits) return;
    if (response.headers.get("Content-Type").includes("json")) return await go(JSON.parse(body).go, { replace: true });
    show(parse(body), inPlace && !$("[data-retry]", main));
  } catch (error) {
    if (visit !== visits || !isPaired()) return;
    if (!inPlace) showTemplate("#failed", messageOf(error));
    else if (!quietly) toast(messageOf(error));
    main.ariaBusy = "false";
  }
}

// Show the page as it is now. Of many calls in a row, the last is always followed by a reading.
export async function refresh() {
  outdated = true;
  if (refreshing) return;
  refreshing = true;
  while (outdated) {
    outdated = false;
    await load(shown === here(), true);
  }
  refreshing = false;
}

export function showTemplate(selector, message = "") {
  const content = $(selector).content.cloneNode(true);
  $("[role=alert]", content).textContent = message;
  show(content, false);
}

export function setWaiting(count = waiting) {
  waiting = count;
  $("#waiting").textContent = count;
  $("#waiting").hidden = !count;
  document.title = `${count ? `(${count}) ` : ""}${page().dataset.title ?? ""} · fq`;
  navigator.setAppBadge?.(count).catch(() => {});
}

function show(content, inPlace) {
  shown = here();
  update(() => (inPlace ? morphChildren(main, content) : main.replaceChildren(content)));
  main.ariaBusy = "false";
  document.body.classList.toggle("unpaired", !isPaired());
  const place = page().dataset.place ?? `/${location.pathname.split("/")[1]}`;
  for (const link of $$("#nav a.place")) link.ariaCurrent = link.pathname === place ? "page" : null;
  setWaiting();
  if (inPlace) return;
  main.scrollTop = 0;
  const hasKeyboard = matchMedia("(hover: hover)").matches;
  ((hasKeyboard && $("[data-focus]", main)) || main).focus({ preventScroll: true });
  dispatchEvent(new Event("arrived"));
}

on("click", "a[href^='/']", (link, event) => {
  if (event.metaKey || event.ctrlKey || event.shiftKey) return;
  event.preventDefault();
  go(link.getAttribute("href"));
});
on("click", "[data-retry]", () => load());
on("click", "[data-skip]", () => main.focus());
addEventListener("popstate", () => here() !== shown && load());
