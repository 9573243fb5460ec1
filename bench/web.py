"""`fq web` in Chromium: the inbox over a large store, an event's delay, a long session, and the first load's size.

python -m bench.web
"""

import statistics
import threading
import time

from playwright.sync_api import sync_playwright

from bench.harness import header, ms, new_user, row
from bench.instant_model import SECTION
from bench.scale import fill
from fq.protocol.events import ApprovalEvent, TextEvent
from tests.support.model_server import ModelServer, call, say
from tests.support.web import WebServer, launch_chromium

RUNS, WAITING, TURNS, ROUNDS = 10_000, 10, 500, 15
# Notes when each element that matters is first in the page, and when the frame that shows it has been drawn.
STOPWATCH = """
window.drawn = (selector, words = "") => new Promise((resolve) => {
  const look = () => {
    if (![...document.querySelectorAll(selector)].some((found) => found.textContent.includes(words))) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve({since: performance.now(), at: Date.now() / 1000})));
  };
  const observer = new MutationObserver(look);
  observer.observe(document, {subtree: true, childList: true, characterData: true});
  look();
});
window.usable = drawn(".approval button, .turn");
"""
WEIGHT = "performance.getEntries().filter((e) => e.transferSize).map((e) => [e.transferSize, e.decodedBodySize])"


def opened_in(page, address):
    """Milliseconds from the start of a whole navigation."""
    page.goto("about:blank")
    page.goto(address)
    return page.evaluate("usable")["since"]


def delay_of(page, model, web, session, number):
    """Milliseconds from the storing of an event to its frame: a piece of text, and then an approval."""
    word, hold = f"piece{number}", threading.Event()
    model.script(say(f"{word} and the rest", hold=hold))
    page.goto(f"{web.origin}/chat/{session}")
    page.evaluate("usable")
    run = web.client.ask("go on", session=session)
    page.evaluate("word => drawn('.prose', word)", word)
    page.evaluate("word => { window.shown = drawn('.turn:last-child .prose', 'the rest') }", word)
    time.sleep(0.2)
    hold.set()
    shown = page.evaluate("shown")["at"]
    text = shown - [event for event in run.events() if isinstance(event, TextEvent)][-1].at

    page.goto(web.origin)
    page.evaluate("usable")
    page.evaluate("word => { window.shown = drawn('.approval', word) }", word)
    time.sleep(0.2)
    model.script(call("run_shell", command=f"touch {word}"))
    run = web.client.ask("go", mode="code", approval="ask")
    shown = page.evaluate("shown")["at"]
    approval = shown - next(event for event in run.events() if isinstance(event, ApprovalEvent)).at
    run.cancel()
    return text * 1000, approval * 1000


def summary(timings):
    return f"{ms(statistics.median(timings))} (slowest {ms(max(timings))})"


def main():
    with ModelServer() as model, new_user(model) as fq, sync_playwright() as playwright:
        fq.env["FQ_MEMORY"] = "false"
        fill(fq, WAITING, RUNS - WAITING)
        web = WebServer(fq)
        page = launch_chromium(playwright).new_page()
        page.add_init_script(STOPWATCH)
        page.goto(web.link)
        page.evaluate("usable")
        page.wait_for_timeout(1000)
        sent, unpacked = (sum(sizes) / 1000 for sizes in zip(*page.evaluate(WEIGHT), strict=True))
        header("Measure", "Target", f"Median of {ROUNDS}")
        row("The first load, with the inbox", "150 KB", f"{sent:.0f} KB sent, {unpacked:.0f} KB unpacked")
        inbox = [opened_in(page, web.origin) for _ in range(ROUNDS)]
        row(f"The inbox is usable, with {RUNS:,} runs stored and {WAITING} waiting", "300 ms", summary(inbox))

        page.goto("about:blank")  # or the inbox would follow all these turns
        model.respond_with(lambda body: say(SECTION, chunks=5))
        for number in range(TURNS):
            model.requests.clear()
            assert web.client.ask(f"Question {number}", session="long").wait().status == "done"
        long = [opened_in(page, f"{web.origin}/chat/long") for _ in range(ROUNDS)]
        row(f"A session of {TURNS} turns opens, at its last 20", "1 s", summary(long))
        text, approval = zip(*(delay_of(page, model, web, "long", number) for number in range(ROUNDS)), strict=True)
        row("A piece of text shows in that session", "100 ms", summary(text))
        row("An approval shows in the inbox", "100 ms", summary(approval))


if __name__ == "__main__":
    main()
