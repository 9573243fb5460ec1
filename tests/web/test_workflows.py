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


COUNT_SEARCHES = """
window.searches = 0;
document.querySelectorAll = (selector) => (searches++, Document.prototype.querySelectorAll.call(document, selector));
"""


def test_a_folded_file_loads_when_opened_and_opening_searches_only_that_file(web, fq, open_page):
    steps = "steps: {write: {shell: 'for n in $(seq 10 31); do echo line$n > file$n; done'}}"
    fq.write("workflows/write.yaml", steps, folder=fq.config)
    run = web.client.run_workflow("write", approval="auto")
    assert run.wait().status == "done"
    page = open_page(web.link)
    page.locator("main[aria-busy=false]").wait_for()
    page.goto(f"{web.origin}/runs/{run.id}/changes")
    expect(page.locator(".add")).to_have_count(20)
    page.locator("summary", has_text="file31").click()
    expect(page.locator(".add").last).to_have_text("+line31")
    expect(page.locator(".add")).to_have_count(21)
    toggle = "document.querySelector('details.file').dispatchEvent(new Event('toggle'));"
    assert page.evaluate(f"() => {{ {COUNT_SEARCHES} {toggle} return searches }}") == 0
