"""`fq web` in Chromium: its targets, and large pages beside the same work through the CLI and Python.

python -m bench.web [targets | sizes]
"""

import statistics
import sys
import threading
import time

from bench.browser import paired_page
from bench.harness import InstantModel, fq_command, header, ms, new_user, row, seconds
from bench.instant_model import SECTION
from bench.scale import fill
from fq.protocol.events import ApprovalEvent, TextEvent
from fq.protocol.overview import SearchSessions
from fq.protocol.sessions import ListSessions
from tests.support.model_server import ModelServer, call, raw, say

RUNS, WAITING, TURNS, ROUNDS = 10_000, 10, 500, 7
WEIGHT = "performance.getEntries().filter((e) => e.transferSize).map((e) => [e.transferSize, e.decodedBodySize])"
WORDS = "cart order user mail disk queue cache token index shard".split()  # noqa: SIM905


def delay_of_text(browser, model, session, before="piece"):
    """Milliseconds from the storing of a reply's second half to its frame."""
    hold, client = threading.Event(), browser.web.client
    model.script(in_pieces(f"{before} midway", hold, " and the rest"))
    browser.open(f"/chat/{session}", ".turn")
    run = client.ask("go on", session=session)
    browser.wait_for(f"#turn-{run.id} .section:last-child", "midway")
    browser.page.evaluate(f"() => {{ window.shown = drawn('#turn-{run.id} .section:last-child', 'the rest') }}")
    time.sleep(0.3)
    hold.set()
    shown = browser.page.evaluate("shown")["at"]
    return (shown - [event for event in run.events() if isinstance(event, TextEvent)][-1].at) * 1000


def in_pieces(*pieces):
    def chunk(delta, finish=None):
        return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    events = (chunk({"content": piece}) if isinstance(piece, str) else piece for piece in pieces)
    return raw(*events, chunk({}, "stop"), "[DONE]")


def delay_of_approval(browser, model, word):
    browser.open("/", ".approval")
    browser.page.evaluate("word => { window.shown = drawn('.approval', word) }", word)
    time.sleep(0.2)
    model.script(call("run_shell", command=f"touch {word}"))
    run = browser.web.client.ask("go", mode="code", approval="ask")
    shown = browser.page.evaluate("shown")["at"]
    stored = next(event for event in run.events() if isinstance(event, ApprovalEvent)).at
    run.cancel()
    return (shown - stored) * 1000


def summary(measure):
    timings = [measure(number) for number in range(ROUNDS)]
    return f"{ms(statistics.median(timings))} (slowest {ms(max(timings))})"


def targets():
    with ModelServer() as model, new_user(model) as fq:
        fq.env["FQ_MEMORY"] = "false"
        fill(fq, WAITING, RUNS - WAITING)
        with paired_page(fq) as browser:
            client = browser.web.client
            browser.page.wait_for_timeout(1000)
            sent, unpacked = (sum(sizes) / 1000 for sizes in zip(*browser.page.evaluate(WEIGHT), strict=True))
            header("Measure", "Target", f"Median of {ROUNDS}")
            row("The first load, with the inbox", "150 KB", f"{sent:.0f} KB sent, {unpacked:.0f} KB unpacked")
            inbox = summary(lambda _: browser.open("/", ".approval button"))
            row(f"The inbox is usable, with {RUNS:,} runs stored and {WAITING} waiting", "300 ms", inbox)
            row(f"The history of {RUNS:,} sessions opens", "", summary(lambda _: browser.open("/sessions", ".row")))
            browser.leave()
            model.respond_with(lambda body: say(SECTION, chunks=5))
            for number in range(TURNS):
                model.requests.clear()
                assert client.ask(f"Question {number}", session="long").wait().status == "done"
            long = summary(lambda _: browser.open("/chat/long", ".turn"))
            row(f"A session of {TURNS} turns opens, at its last 20", "1 s", long)
            row("A piece of text shows in it", "100 ms", summary(lambda _: delay_of_text(browser, model, "long")))
            approval = summary(lambda number: delay_of_approval(browser, model, f"file{number}"))
            row("An approval shows in the inbox", "100 ms", approval)
            client.ask("begin", session="wordy").wait()
            late = delay_of_text(browser, model, "wordy", before=SECTION * 1000)
            row(f"A piece of text shows after {len(SECTION)} kB of the same reply, once", "100 ms", ms(late))


def best_of_two(work):
    return ms(min(seconds(work), seconds(work)) * 1000)


def compare(label, browser, cli, python, path, selector):
    browser.leave()
    timings = best_of_two(cli), best_of_two(python)
    row(label, *timings, ms(min(browser.open(path, selector) for _ in range(2))))


def long_answer(fq, browser, parts):
    """Each from the prompt to the answer's end."""
    client, prompt = browser.web.client, f"MARKDOWN={parts}"
    browser.leave()
    timings = best_of_two(fq_command(fq, "ask", prompt, expect="Part")), best_of_two(lambda: client.ask(prompt).wait())
    browser.open("/new", "#composer")
    browser.page.get_by_label("Message", exact=True).fill(prompt)
    start = time.time()
    browser.page.keyboard.press("Enter")
    taken = browser.wait_for(".ending") - start
    assert browser.page.locator(".prose h2").count() == parts
    row(f"A streamed answer of {parts * len(SECTION) // 1000} kB", *timings, ms(taken * 1000))


def large_diff(fq, browser, files):
    make = f"mkdir {files}; for n in $(seq {files}); do seq -f 'value_%g = compute(1)' 100 > {files}/f$n.py; done"
    fq.write("workflows/write.yaml", f'steps: {{write: {{shell: "{make}"}}}}', folder=fq.config)
    run = browser.web.client.run_workflow("write")
    assert run.wait().status == "done"
    cli = fq_command(fq, "diff", run.id, expect="+value_100")
    compare(f"A diff of {files} files of 100 lines", browser, cli, run.diff, f"/runs/{run.id}/changes", ".add")


def big_report(fq, browser, logs):
    for number in range(logs):
        failure = f"ERROR the {WORDS[number % 10]} {WORDS[number // 10]} refused a connection"
        lines = (
            f"2026-03-02T{n // 360:02}:{n // 6 % 60:02}:{n % 6}0Z {failure if 700 < n < 800 else 'INFO served'}\n"
            for n in range(1500)
        )
        fq.write(f"logs{logs}/{WORDS[number % 10]}_{WORDS[number // 10]}.log", "".join(lines))
    run = browser.web.client.analyze([f"logs{logs}/*.log"], no_model=True)
    assert run.wait().status == "done"
    cli = fq_command(fq, "report", run.id, expect="refused")
    compare(f"The report on {logs} logs", browser, cli, run.report, f"/analyses/{run.id}", "svg.chart")


def many_sessions(fq, browser, count):
    client = browser.web.client
    fill(fq, 1, count - 1)
    listing = fq_command(fq, "session", "show", expect="earlier")
    compare(
        f"The latest of {count:,} sessions",
        browser,
        listing,
        lambda: client.send(ListSessions(limit=40)),
        "/sessions",
        ".row",
    )
    searched = best_of_two(lambda: client.send(SearchSessions(query="absent")))
    row("A search of them that finds nothing", "", searched, ms(browser.open("/sessions?q=absent", ".empty")))


def sizes():
    with InstantModel() as model, new_user(model) as fq:
        fq.env["FQ_MEMORY"] = "false"
        with paired_page(fq) as browser:
            header("Work", "CLI", "Python", "Web")
            for measure, usual in ((long_answer, 100), (large_diff, 50), (big_report, 3), (many_sessions, 1000)):
                measure(fq, browser, usual)
                measure(fq, browser, 10 * usual)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("targets", "sizes"):
        {"targets": targets, "sizes": sizes}[part]()
