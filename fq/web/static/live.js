// The page's stream of server-sent events, read with fetch because EventSource cannot send the token.

import { isPaired, messageOf, pause, request } from "./api.js";
import { $, $$, morph, parse, setTheme, update } from "./dom.js";
import { load, page, refresh, setWaiting } from "./pages.js";

const SILENT_MS = 12000; // the server speaks every five seconds
const FOLLOWED_TURNS = 20;
let current;

// A hidden tab lets go: browsers allow six connections to a server, and phones drop them without a word.
export async function connect() {
  current?.abort();
  if (document.hidden || !isPaired()) return setOffline("");
  const mine = (current = new AbortController());
  for (let failures = 0; !mine.signal.aborted && isPaired(); failures++) {
    let problem = "";
    try {
      for await (const [name, data] of events(mine.signal)) {
        if (name === "problem") [problem, failures] = [data.error, failures + 4];
        else handlers[name](data);
        if (name !== "state") continue;
        failures = 0;
        setOffline("");
      }
    } catch (error) {
      problem = `${messageOf(error)} Trying again…`;
    }
    if (mine.signal.aborted) return;
    if (failures > 1) setOffline(problem);
    await pause(Math.min(2000, 100 * 2 ** failures));
  }
}

async function* events(cancelled) {
  const seen = $$("[data-run]").slice(-FOLLOWED_TURNS).map(({ dataset }) => `${dataset.run}:${dataset.seq}`);
  const query = new URLSearchParams({ session: page().dataset.session ?? "", seen });
  const attempt = new AbortController();
  const abort = () => attempt.abort();
  cancelled.addEventListener("abort", abort);
  let watchdog = setTimeout(abort, SILENT_MS);
  try {
    const response = await request(`/live?${query}`, { signal: attempt.signal });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", chunk; !(chunk = await reader.read()).done && !cancelled.aborted; ) {
      clearTimeout(watchdog);
      watchdog = setTimeout(abort, SILENT_MS);
      const messages = (rest + chunk.value).split("\n\n");
      rest = messages.pop();
      for (const message of messages.filter((message) => message.startsWith("event: "))) {
        const lines = message.split("\n");
        yield [lines[0].slice("event: ".length), JSON.parse(lines.at(-1).slice("data: ".length))];
      }
    }
  } finally {
    clearTimeout(watchdog);
    cancelled.removeEventListener("abort", abort);
    abort();
  }
}

const handlers = {
  state({ waiting, theme }) {
    if (theme) setTheme(theme);
    if (waiting > Number($("#waiting").textContent)) $("#announcer").textContent = `Runs that need you: ${waiting}`;
    setWaiting(waiting);
  },
  outline({ recent, title, rewound }) {
    morph($("#recent"), parse(recent).firstElementChild);
    const { session, title: shown } = page().dataset;
    if (!session) return;
    if (title === null || rewound.some((run) => document.getElementById(`turn-${run}`))) load();
    else if (title !== shown) refresh();
  },
  changed() {
    if ("live" in page().dataset) refresh();
  },
  patch({ run, seq, parts }) {
    update(() => {
      for (const [parent, html] of parts) {
        const fresh = parse(html).firstElementChild;
        const old = document.getElementById(fresh.id);
        if (!old && fresh.dataset.announce) ended(fresh.dataset.announce);
        if (old) morph(old, fresh);
        else document.getElementById(parent)?.append(fresh);
      }
      document.getElementById(`turn-${run}`)?.setAttribute("data-seq", seq);
    });
  },
};

function ended(announcement) {
  $("#announcer").textContent = announcement;
  if (page().dataset.session) refresh(); // its header tells how full the context is
}

function setOffline(message) {
  $("#offline").textContent = message;
  $("#offline").hidden = !message;
}

for (const type of ["arrived", "online"]) addEventListener(type, connect);
document.addEventListener("visibilitychange", connect);
