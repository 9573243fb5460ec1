from contextlib import ExitStack

import pytest

from tests.support.web import WebServer, launch_chromium


@pytest.fixture
def serve(fq):
    with ExitStack() as stack:

        def start(*flags, **options):
            server = WebServer(fq, *flags, **options)
            stack.callback(server.http.close)
            stack.callback(lambda: server.process.returncode is None and server.stop())
            return server

        yield start


@pytest.fixture
def web(serve):
    return serve()


# Not for the whole session: Playwright keeps an event loop running, which would break other tests' asyncio.run.
@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        yield browser
        browser.close()


@pytest.fixture
def open_page(chromium):
    """A page in a new browser profile. An uncaught error in it, or a breach of its CSP, fails the test."""
    faults = []
    with ExitStack() as stack:

        def open_page(address, width=1280, **options):
            size = {"width": width, "height": 844}
            page = stack.enter_context(
                chromium.new_context(viewport=size, reduced_motion="reduce", **options)
            ).new_page()
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
            page.goto(address)
            page.locator("main[aria-busy=false]").wait_for()
            return page

        yield open_page
    assert not faults
