// Pair if the address says so, then show the page.

import { messageOf, pair } from "./api.js";
import { on } from "./dom.js";
import { load, showTemplate } from "./pages.js";
import "./chat.js";
import "./completion.js";
import "./forms.js";
import "./live.js";
import "./widgets.js";

async function start(link) {
  const code = link.match(/#pair=([\w-]+)/)?.[1];
  if (code) history.replaceState(null, "", location.pathname + location.search);
  try {
    if (code) await pair(code);
    await load();
  } catch (error) {
    showTemplate("#unpaired", messageOf(error));
  }
}

on("submit", "#pairing", (form) => start(`#pair=${form.elements.link.value.trim().split("#pair=").at(-1)}`));
addEventListener("hashchange", () => location.hash.startsWith("#pair=") && start(location.hash));
addEventListener("unpaired", () => showTemplate("#unpaired"));
start(location.hash);
