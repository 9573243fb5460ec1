"""Starting a workflow in the browser, and following its steps."""

from playwright.sync_api import expect

from tests.support.model_server import call, say

GREET = """
description: Greets <b>someone</b>
inputs: {who: Whom to greet}
steps:
  draft: {ask: "Greet {{ inputs.who }}", mode: code}
  count: {for_each: [a, b, c], shell: echo counted}
  sign: {approve: "Send *{{ steps.draft.answer }}*?"}
  send: {shell: echo sent}
"""


def test_a_workflow_is_started_followed_and_approved(web, fq, model, open_page):
    fq.write("workflows/greet.yaml", GREET, folder=fq.config)
    fq.write("workflows/broken.yaml", "steps:\n  a: {shel: ls}", folder=fq.config)
    model.script(call("run_shell", command="echo thinking"), say("Hello, Ada"))
    page = open_page(web.link)
    page.get_by_role("link", name="Workflows").click()
    expect(page.locator(".row", has_text="broken")).to_contain_text("line 2")
    form = page.get_by_role("form", name="greet")
    page.get_by_text("Greets <b>someone</b>").click()
    form.get_by_label("who").fill("Ada")
    form.get_by_role("button", name="Run").click()

    expect(page.locator(".approval pre")).to_have_text("Send *Hello, Ada*?")
    expect(page.locator(".step", has_text="draft")).to_contain_text("echo thinking")
    expect(page.locator(".step", has_text="3 of 3")).to_have_count(1)
    page.get_by_role("button", name="Approve").click()
    expect(page.locator(".step > summary > .mark.done")).to_have_count(4)
    page.locator(".step > summary", has_text="sent").click()
    expect(page.locator(".step pre.output:visible")).to_have_text("sent")  # a command is inside its step
    assert "Greet Ada" in fq.sent(0)
