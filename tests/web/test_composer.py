"""Completion in the composer, and an open chat that follows what the terminal does to its session."""

import re

from playwright.sync_api import expect

from fq.protocol.changes import Rewind
from fq.protocol.sessions import DeleteSession, RenameSession
from tests.support.model_server import call, say


def test_a_chat_completes_names_and_follows_a_rename_a_rewind_and_a_deletion(web, fq, model, open_page):
    fq.write(
        "commands/changelog.md", "---\ndescription: <b>Draft</b> it\n---\nDraft it from $ARGUMENTS", folder=fq.config
    )
    fq.write("docs/my notes.md", "forty-two\n")
    model.respond_with(lambda body: say("Done."))
    first = web.client.ask("first")
    first.wait()
    web.client.send(RenameSession(session=first.id, title="Begun"))
    page = open_page(web.link.replace("/#", f"/chat/{first.id}#"))
    message, options = page.get_by_label("Message", exact=True), page.locator("#completions li")
    message.fill("!ls")
    expect(page.get_by_text("whatever the policy")).to_be_visible()
    message.fill("/c")
    expect(options).to_have_text(["/changelog <b>Draft</b> it", re.compile("/clear"), re.compile("/compact")])
    for key in ("ArrowUp", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(message).to_have_value("/changelog ")
    page.keyboard.type("@mynot")
    expect(options).to_have_text(["my notes.mddocs"])
    page.keyboard.press("Tab")
    expect(message).to_have_value("/changelog @docs/my\\ notes.md ")
    page.keyboard.press("Enter")
    expect(page.locator(".ending")).to_have_count(2)
    assert "Draft it from" in fq.sent() and "forty-two" in fq.sent()

    web.client.send(Rewind(session=first.id))
    expect(page.locator(".said")).to_have_text(["first"])
    model.script(call("run_shell", command="touch one"), call("run_shell", command="touch two"))
    run = web.client.ask("make two", mode="code", session=first.id)
    expect(page.locator(".approval")).to_contain_text("touch one")
    page.get_by_label("Approval policy").select_option("auto")
    expect(page.locator("#toast")).to_contain_text("this run")
    page.get_by_role("button", name="Approve").click()
    expect(page.locator(f"#turn-{run.id} .ending")).to_be_attached()
    assert (fq.work / "two").exists()

    message.fill("half a thought")
    web.client.send(RenameSession(session=first.id, title="Renamed"))
    expect(page.locator("h1")).to_have_text("Renamed")
    expect(page.locator("#recent [aria-current]")).to_have_text("Renamed")
    web.client.send(Rewind(session=first.id))
    expect(page.locator(".said")).to_have_text(["first"])
    expect(message).to_have_value("half a thought")
    web.client.send(DeleteSession(session=first.id))
    expect(page.get_by_role("alert")).to_contain_text("There is no session")
