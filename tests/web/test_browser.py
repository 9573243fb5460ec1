"""The app in Chromium."""

import os
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.model_server import call, calls, fail, say

ROOT = Path(__file__).parents[2]
PICTURE = (ROOT / "fq/web/static/icon-192.png").read_bytes()
RULES = {"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"], "resultTypes": ["violations"]}


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def send(page, text):
    page.get_by_label("Message", exact=True).fill(text)
    page.keyboard.press("Enter")
    expect(page.get_by_label("Message", exact=True)).to_have_value("")


def check_accessible(page):
    page.locator("main[aria-busy=false]").wait_for()
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    faults = page.evaluate("rules => axe.run(rules).then(found => found.violations)", RULES)
    assert not [(fault["id"], node["html"]) for fault in faults for node in fault["nodes"]], page.url
    assert page.evaluate(
        "[...document.querySelectorAll('html, main, #scroller')].every(box => box.scrollWidth <= box.clientWidth)"
    ), page.url


@pytest.fixture
def other_port():
    """Another local server, which keeps what it is sent."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            received.append(f"{self.path} {self.headers}")
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<p>Another</p>")

        do_OPTIONS = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", received
        server.shutdown()


def test_the_inbox_is_live_and_keeps_an_approval_through_a_reload(web, fq, model, open_page):
    page = open_page(web.link, width=390)
    expect(page.get_by_text("No runs yet")).to_be_visible()
    assert "pair" not in page.url
    runs = []
    for reply in (
        call("write_file", path="a.py", content="def f():\n    pass\n"),
        call("run_shell", command="touch b"),
    ):
        model.script(reply)
        runs.append(web.client.ask("go", mode="code", approval="ask"))
        runs[-1].wait()
    model.respond_with(lambda body: say("Done."))
    expect(page.locator(".approval")).to_have_count(2)
    page.reload()
    first, second = page.locator(".approval").first, page.locator(".approval").last
    expect(first.locator(".add .tk").first).to_have_text("def")
    expect(second).to_contain_text("touch b")
    expect(page).to_have_title("(2) Inbox · fq")
    for _ in range(11):  # New chat; one card's link, diff and buttons; the other's link and buttons; its reason
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.matches('.approval:last-child [data-reveal]')"):
            page.keyboard.press("Enter")
    expect(second.get_by_label("Reason")).to_be_focused()
    page.keyboard.type("not that")
    check_accessible(page)

    web.client.approve(runs[0].summary().approval.id)  # elsewhere
    expect(page.locator(".approval")).to_have_count(1)
    expect(page.locator("#finished li")).to_have_count(1)
    page.keyboard.type(" one")  # the refresh took neither the text nor the focus
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    assert runs[1].wait().status == "done" and "not that one" in fq.sent() and not (fq.work / "b").exists()

    page.locator(f"#row-{runs[0].id} a").click()
    page.get_by_role("link", name="Review changes").click()
    expect(page.locator("details.file")).to_contain_text("a.py")
    check_accessible(page)
    button(page, "Undo all").click()
    button(page.locator("dialog"), "Undo all").click()
    expect(page.get_by_text("The undo is done")).to_be_visible()
    assert not (fq.work / "a.py").exists()
    button(page, "Take it back").click()
    expect(button(page, "Undo this file")).to_be_visible()
    assert (fq.work / "a.py").exists()

    stranger = open_page(web.link)  # the link is spent
    expect(stranger.get_by_role("alert")).to_contain_text("has been used")
    check_accessible(stranger)
    fq.run("web", "revoke", "all")
    expect(page.get_by_text("Pair this browser")).to_be_visible()


def test_a_reply_survives_a_reload_a_switch_of_apps_and_both_restarts(serve, fq, model, open_page):
    web = serve("--host", "127.0.0.2")
    page = open_page(web.link.replace("/#", "/new#"))
    hold, words = threading.Event(), " ".join(f"w{number}" for number in range(40))
    model.respond_with(lambda body: say(words, chunks=8, hold=hold))
    send(page, "count")
    reply = page.locator(".prose")
    expect(reply).to_contain_text("w15")
    page.get_by_label("Message", exact=True).fill("half a thought")
    page.reload()
    expect(reply).to_contain_text("w15")
    expect(page.get_by_label("Message", exact=True)).to_have_value("half a thought")

    web.stop()
    expect(page.locator("#offline")).to_be_visible()
    web.start()
    expect(page.locator("#offline")).to_be_hidden()
    fq.kill_worker()
    hide = "hidden => { Object.defineProperty(document, 'hidden', {value: hidden, configurable: true});"
    hide += "document.dispatchEvent(new Event('visibilitychange')) }"
    page.evaluate(hide, True)
    hold.set()
    session = page.url.rpartition("/")[2]
    web.client.run(session).wait()
    model.script(say("From the terminal."))
    fq.run("ask", "--session", session, "and you")
    page.evaluate(hide, False)
    expect(reply).to_have_text([words, "From the terminal."])
    expect(page.locator(".said")).to_have_text(["count", "and you"])

    # The request arrives and its answer is lost, so the page sends it again.
    page.route("**/send", lambda route: (route.fetch(), route.abort()), times=1)
    send(page, "once")
    expect(reply).to_have_count(3)
    assert len(web.client.runs()) == 3

    model.respond_with(lambda body: say("ok"))
    for number in range(20):
        web.client.ask(f"more {number}", session=session).wait()
    page.reload()
    expect(page.locator(".said").last).to_be_in_viewport()
    expect(page.locator(".said")).to_have_count(20)
    button(page, "Show earlier turns").click()
    expect(page.locator(".said")).to_have_text(["count", "and you", "once", *(f"more {n}" for n in range(20))])


def test_chat_shows_work_as_it_happens_and_manages_its_session(web, fq, model, open_page):
    os.mkfifo(fq.work / "gate")
    fq.write("notes.txt", "hello\n")
    page = open_page(web.link)
    page.get_by_role("link", name="New chat").first.click()
    page.get_by_label("Mode", exact=True).select_option("code")
    page.get_by_label("Approval policy").select_option("auto")
    page.get_by_label("Model", exact=True).fill("openai:other")
    with page.expect_file_chooser() as picker:
        button(page, "Attach files").click()
    picker.value.set_files({"name": "shot.png", "mimeType": "image/png", "buffer": PICTURE})
    page.evaluate("""() => {
        const holding = (name) => {
            const data = new DataTransfer();
            data.items.add(new File([`in ${name}`], name));
            return data;
        };
        dispatchEvent(new DragEvent("drop", {dataTransfer: holding("dropped.txt")}));
        dispatchEvent(new ClipboardEvent("paste", {clipboardData: holding("pasted.txt")}));
    }""")
    expect(page.locator(".chips li")).to_have_count(3)
    page.get_by_role("link", name="History").click()
    expect(page.get_by_text("No conversations yet")).to_be_visible()
    page.goto(f"{web.origin}/new")
    expect(page.locator(".chips li")).to_have_count(3)  # kept, as are the choices
    check_accessible(page)
    model.script(
        calls(
            ("set_todos", {"todos": [{"text": "Look", "status": "doing"}]}),
            ("delegate", {"mode": "explore", "task": "Find it"}),
        ),
        call("read_file", path="notes.txt"),
        say("Found."),
        call("run_shell", command="echo so-far; cat gate"),
        say("| a | b |\n|---|--:|\n| 1 | 2 |\n\n```python\nreturn 1\n```"),
        say("never ending", hold=(hold := threading.Event())),
    )
    send(page, "look at these")
    expect(page.locator("pre.output:visible")).to_have_text("so-far")
    assert all(part in fq.sent(0) for part in ("in dropped.txt", "in pasted.txt", "image/png", '"other"'))
    expect(page.locator(".todos")).to_contain_text("Look")
    expect(page.locator(".call .call")).to_contain_text("notes.txt")
    expect(page.locator(".said img")).to_have_js_property("naturalWidth", 192)
    send(page, "be brief")
    expect(page.locator(".blocks .said")).to_have_text("be brief")
    (fq.work / "gate").write_text("open")
    expect(page.locator(".prose td.right")).to_have_text("2")
    expect(page.locator(".code .tk")).to_have_text("return")
    expect(button(page, "Stop")).to_be_hidden()
    assert "be brief" in fq.sent()
    check_accessible(page)

    send(page, "go on")
    expect(page.locator(".prose").last).to_contain_text("never")
    send(page, "too late")
    button(page, "Stop").click()
    expect(page.locator(".ending").last).to_contain_text("Stopped")
    expect(page.get_by_label("Message", exact=True)).to_have_value("too late")
    hold.set()
    assert model.requests[-1]["model"] == "other"  # the choices went on with the session

    model.script(call("ask_user", question="Which?"), fail(400, "Broken."), say("Mended."))
    send(page, "ask me")
    expect(page.get_by_label("Your reply")).to_be_visible()
    send(page, "the blue one")
    page.get_by_label("Model", exact=True).fill("openai:third")
    button(page, "Try again").click()
    expect(page.locator(".prose").last).to_have_text("Mended.")
    assert model.requests[-1]["model"] == "third" and "the blue one" in fq.results()[-1]

    button(page, "Conversation menu").click()
    button(page, "Rename").click()
    page.get_by_label("Title").fill("My <b>title</b>")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("My <b>title</b>")
    button(page, "Conversation menu").click()
    with page.expect_download() as download:
        button(page, "Export as Markdown").click()
    assert "look at these" in download.value.path().read_text()
    for choice in ("Keep", "Delete"):
        assert "My <b>title</b>" in fq.run("session", "show").stdout
        button(page, "Conversation menu").click()
        button(page.locator(".menu"), "Delete").click()
        button(page.locator("#confirm"), choice).click()
    expect(page.get_by_text("No conversations yet")).to_be_visible()


def test_hostile_text_stays_text_and_another_port_gains_nothing(web, fq, model, open_page, other_port):
    """CVE-2026-22813 (Markdown as script) and CVE-2026-25253 (a token sent to an address from the query)."""
    other, received = other_port
    bad = f'<img src="{other}/a" onerror="window.taken=1"><script>window.taken=1</script>'
    text = f"{bad} ![x]({other}/b) [x](javascript:window.taken=1)"
    model.script(
        calls(("run_shell", {"command": f"echo '{bad}'"}), text=text), call("run_shell", command=f"rm '\u202e{bad}'")
    )
    run = web.client.ask(bad, mode="code", approval="ask")
    run.wait()
    query = "&".join(f"{name}={other}" for name in ("gatewayUrl", "url", "server", "next", "go"))
    page = open_page(web.link.replace("/#", f"/?{query}#"))
    expect(page.locator(".approval pre")).to_have_text(f"rm '\\u202e{bad}'")
    page.locator(".approval a").click()
    expect(page.locator(".prose")).to_contain_text(bad)
    assert page.locator("main :is(img, script, a[href^=javascript])").count() == 0 and not page.evaluate("window.taken")
    page.goto(f"{web.origin}/{other.removeprefix('http:')}/c")  # a path that reads as another host's address
    expect(page.get_by_role("alert")).to_have_text("There is no such page.")
    check_accessible(page)
    assert not received

    token = page.evaluate("localStorage.token")
    page.goto(other)
    attempt = """async ([address, approval]) => {
        const yes = {method: "POST", mode: "no-cors", credentials: "include", body: new URLSearchParams("answer=once")};
        await fetch(`${address}/approvals/${approval}`, yes).catch(() => {});
        const reading = await fetch(address, {credentials: "include"}).then(() => "read", () => "refused");
        return [localStorage.length, document.cookie, reading];
    }"""
    assert page.evaluate(attempt, [web.origin, run.summary().approval.id]) == [0, "", "refused"]
    assert received and not any(token in request or "Cookie" in request for request in received)
    assert run.summary().status == "waiting"


def test_first_use_on_a_phone_over_plain_http_away_from_localhost(serve, fq, model, open_page):
    for name in ("FQ_DEFAULT_MODEL", "OPENAI_API_KEY", "OPENAI_BASE_URL"):
        del fq.env[name]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    web = serve("--url", f"http://fq.test:{port}", "--port", port)
    page = open_page(web.link, width=390, has_touch=True, is_mobile=True)
    assert not page.evaluate("isSecureContext")
    page.get_by_role("link", name="Set up").click()
    page.locator("[name=provider]").select_option("openai")
    page.get_by_label("Address").fill(f"{model.url}/v1")
    page.get_by_label("API key").fill("sk-typed-0123456789abcdef")
    button(page, "Save key").click()
    expect(page.get_by_label("API key")).to_have_value("")
    page.get_by_label("Default model").fill("openai:scripted")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Runs will use")).to_contain_text("openai:scripted")
    model.script(call("report_status", status="ok"), say("```sh\nls\n```"))
    button(page, "Test connection").click()
    expect(page.locator("output")).to_contain_text("It works")
    check_accessible(page)
    page.get_by_role("link", name="Start a chat").click()
    page.get_by_label("Message", exact=True).fill("hello")
    button(page, "Send").click()
    button(page, "Copy").click()
    expect(page.locator("#toast")).to_have_text("Copied.")

    page.get_by_role("link", name="History").click()
    expect(page.locator("a.row")).to_contain_text("hello")
    check_accessible(page)
    page.get_by_role("searchbox").fill("zebra")
    expect(page.get_by_text("Nothing found")).to_be_visible()
    for place in ("Workflows", "Schedules", "Settings"):
        button(page, "More").click()
        page.get_by_role("link", name=place, exact=True).click()
        expect(page.locator("h1")).to_have_text(place)
        check_accessible(page)
    for part in ("Models", "Approvals", "Tools", "Memory", "Devices", "General"):
        page.get_by_role("link", name=part, exact=True).click()
        expect(page.locator(".tabs [aria-current]")).to_have_text(part)
        check_accessible(page)
    page.get_by_label("Light").check()
    expect(page.locator("body")).to_have_css("background-color", "rgb(250, 246, 236)")
    expect(page.locator("#toast")).to_have_text("Saved.")
    assert 'theme = "light"' in (fq.config / "config.toml").read_text()


def test_an_uploaded_log_is_analysed_and_a_findings_sql_runs(web, open_page):
    page = open_page(web.link.replace("/#", "/analyses#"))
    button(page, "Analyse").click()
    expect(page.get_by_role("alert")).to_contain_text("nothing to analyse")
    check_accessible(page)
    with page.expect_file_chooser() as picker:
        page.get_by_text("Drop logs").click()
    lines = [
        f"2026-03-02T{n // 360:02}:{n // 6 % 60:02}:{n % 6}0Z "
        + ("ERROR the database refused a connection" if 700 < n < 800 else f"INFO served order {n}")
        for n in range(1500)
    ]
    picker.value.set_files({"name": "my app[1].log", "mimeType": "text/plain", "buffer": "\n".join(lines).encode()})
    page.get_by_label("Depth").select_option("measure")
    button(page, "Analyse").click()
    expect(page.locator(".report .timeline")).to_be_visible(timeout=90_000)
    expect(page.locator("svg.chart").first).to_be_visible()
    check_accessible(page)
    button(page, "Run this SQL").first.click()
    expect(page.locator("#query tbody tr").first).to_be_visible(timeout=90_000)
    obstacles = page.context.new_cdp_session(page).send("Page.getInstallabilityErrors")["installabilityErrors"]
    assert {obstacle["errorId"] for obstacle in obstacles} <= {"in-incognito"}
    assert page.context.new_cdp_session(page).send("Page.getAppManifest")["errors"] == []
