import re

from playwright.sync_api import expect

from tests.support.model_server import call, say


def test_a_worktree_is_started_merged_and_discarded_in_a_browser(web, fq, model, open_page):
    fq.write("a.txt", "old\n")
    for args in (["init"], ["add", "."], ["commit", "-m", "first"]):
        fq.git(*args)
    fq.configure('approval_policy = "auto"\n')
    model.script(call("run_shell", command="echo theirs > a.txt"), say("Done."))
    page = open_page(web.link, width=390)
    page.goto(f"{web.origin}/new")
    page.get_by_label("Where it works").select_option("Worktree")
    page.get_by_role("textbox", name="Message").fill("change it")
    page.get_by_role("button", name="Send").click()
    page.get_by_role("link", name="Review changes").click()
    copy, original = fq.state / "worktrees" / web.client.runs()[0].worktree / "a.txt", fq.write("a.txt", "mine\n")

    def press(name, shown):
        page.get_by_role("button", name=name, exact=True).first.click()
        expect(page.locator("main")).to_contain_text(shown)

    press("Merge", "nothing was merged")
    press("Put my side in the worktree", "holds both sides")
    copy.write_text("both\n")
    press("Merge", "nothing left to merge")
    assert original.read_text() == "both\n"
    press("Undo the merge", "This work is in a worktree")
    assert original.read_text() == "mine\n"
    page.goto(f"{web.origin}/worktrees")
    expect(page.locator("main li")).to_contain_text(re.compile("change it.*unmerged.*KB", re.DOTALL))
    page.get_by_role("button", name="Discard").click()
    page.locator("#confirm-yes").click()
    expect(page.locator("main")).to_contain_text("No worktrees")
    assert not copy.exists()
    page.goto(f"{web.origin}/runs/{copy.parent.name}")
    page.get_by_role("link", name="Review changes").first.click()
    expect(page.locator("main")).to_contain_text("a.txt")
