"""`fq web` with a paired page in Chromium, and a stopwatch for what the page draws."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.web import WebServer, launch_chromium

# Notes when an element is first in the page, and resolves when the frame that shows it has been drawn.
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
window.usable = drawn("main .page:not(.skeleton), main .chat");
"""


class TimedPage:
    def __init__(self, web, page):
        self.web, self.page = web, page

    def open(self, path, selector):
        """Milliseconds from the start of a whole navigation. The page must then hold `selector`."""
        self.leave()
        self.page.goto(self.web.origin + path)
        taken = self.page.evaluate("usable")["since"]
        assert self.page.locator(selector).count(), self.page.inner_text("main")[:500]
        return taken

    def wait_for(self, selector, words=""):
        """The time at which it was drawn."""
        return self.page.evaluate("([selector, words]) => drawn(selector, words)", [selector, words])["at"]

    def leave(self):
        """An open page follows the runs, which would be charged to whatever is timed next."""
        self.page.goto("about:blank")


@contextmanager
def paired_page(user):
    with sync_playwright() as playwright:
        web, page = WebServer(user), launch_chromium(playwright).new_page()
        page.add_init_script(STOPWATCH)
        page.goto(web.link)
        page.evaluate("usable")
        yield TimedPage(web, page)
