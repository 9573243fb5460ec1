"""Markdown, diffs and events as HTML, in this process."""

import re
from html import unescape
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from fq.core.text import harmless
from fq.protocol import events
from fq.web.app import STATIC
from fq.web.render.markup import diff_rows, diff_size, highlighted, markdown
from fq.web.render.patches import Patcher
from fq.web.render.turns import BlockList, TurnView

PIECES = [
    *("<script>x()</script>", "<img src=x onerror=x()>", "<", ">", '"', "'", "`", "\n", "\n\n", "```", "```html\n"),
    *("![a](http://other.test/a.png)", "[a](javascript:x())", "[a](JaVaScRiPt&colon;x)", "[a](data:text/html,x)"),
    *('[a](http://other.test "t\\" onclick=\\"x")', "[a](/settings)", "[a](//other.test)", "<http://other.test/'>"),
    *("| a | b |\n|--:|:-:|\n| 1 | 2 |\n", '```"><b onclick=x>\n', "![<b>](x)", "[r]: vbscript:x\n[r]", "\u202e", "\r"),
]
texts = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


class Checker(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert re.fullmatch("p|a|div|span|button|pre|code|table|thead|tbody|tr|t[hd]|blockquote|br|em|strong", tag)
        assert {name for name, _ in attributes} <= {
            "class",
            "href",
            "title",
            "target",
            "rel",
            "type",
            "tabindex",
            "data-copy",
        }
        assert dict(attributes).get("href", "http://").startswith("http://")


def text_of(html):
    return unescape(re.sub("<[^>]*>", "", str(html)))


@given(texts)
def test_markdown_never_becomes_script_an_image_or_a_link_into_the_app(text):
    """CVE-2026-22813: a model's Markdown became script."""
    Checker().feed(html := str(markdown(text)))
    assert "\u202e" not in html


@given(texts | st.text(), st.sampled_from(["bash", "python", "json", "html", "", "no-such"]))
def test_highlighting_shows_every_character(code, language):
    assert text_of(highlighted(code, language)) == harmless(code)


def test_a_diff_keeps_lines_that_look_like_its_headers():
    diff = "--- a/q.sql\n+++ b/q.sql\n@@ -9,2 +9,2 @@\n--- old <b>\n+++ new\n same\n\\ No newline at end of file\n"
    html = str(diff_rows(diff, "q.sql"))
    assert re.findall(r'class="(\w+)" data-n="(\d*)"', html) == [
        *(("hunk", ""), ("del", "9"), ("add", "9"), ("same", "10"), ("hunk", ""))
    ]
    assert "--- old <b>+++ new same" in text_of(html) and diff_size(diff) == (1, 1)


CALL = {"call": "c", "slot": 1, "tool": "run_shell"}
STEPS = [
    events.TextEvent(text="a"),
    events.ThinkingEvent(text="t"),
    events.ReplyEvent(model="m", calls=0),
    events.RetryEvent(reason="again"),
    events.ToolCallEvent(**CALL, args={}, verdict="", risk="", reason="", confined=False),
    events.ToolOutputEvent(call="c", text="out"),
    events.ToolResultEvent(**CALL, failed=False, text="r", note=""),
    events.ChildStepEvent(child="run.1", mode="explore", step=events.NoticeEvent(text="n")),
    events.SteeredEvent(text="s"),
    events.ProgressEvent(done=1, total=2),
    events.FailedEvent(error="e"),
    events.ResumedEvent(),
]


def folded(happened):
    blocks = BlockList("b")
    for seq, event in enumerate(happened, 1):
        blocks.add(event.replace(seq=seq))
    return blocks.items


@given(st.lists(st.sampled_from(STEPS), max_size=14), st.integers(0, 14))
def test_a_page_that_resumes_from_any_seq_ends_as_a_fresh_one(happened, seq):
    page = {block.id: block for block in folded(happened[:seq])}
    page |= {block.id: block for block in folded(happened) if block.seq > seq}
    assert list(page.values()) == folded(happened)


LONG = "word " * 450
PIECES = [
    LONG,
    "\n",
    "\n\n",
    "\r\n",
    "```",
    "- ",
    "1. ",
    "> ",
    "    ",
    "| a |\n|---|\n",
    "# ",
    "[a]",
    "[a]: https://a.test",
]


@given(st.lists(st.sampled_from([*PIECES, f"{LONG}\n\n"]), min_size=1, max_size=12))
def test_a_reply_that_is_sent_in_sections_ends_as_if_rendered_whole(pieces):
    view = TurnView(SimpleNamespace(run=SimpleNamespace(id="r"), prompt="", images=[], events=[]))
    patcher, page = Patcher(view), {}
    view.run.needs_user, view.run.status = False, "running"
    for seq, piece in enumerate(pieces):
        view.add(events.TextEvent(text=piece, seq=seq + 1))
        for parent, html in patcher.parts_after(seq)[:-1]:
            if parent == "blocks-r":
                page, html = {}, html.strip().removesuffix("</div>")
            _, *sent = re.split(r'<div id="b-r-0-part(\d+)" class="section">', html)
            page |= {number: text.removesuffix("</div>") for number, text in zip(sent[::2], sent[1::2], strict=True)}
    assert "".join(page.values()) == markdown("".join(pieces))


def test_only_the_end_of_a_long_reply_is_sent_again():
    run = SimpleNamespace(id="r", needs_user=False, status="running")
    patcher = Patcher(TurnView(SimpleNamespace(run=run, prompt="", images=[], events=[])))
    for seq in range(20):
        patcher.view.add(events.TextEvent(text=f"{LONG}\n\n", seq=seq + 1))
        assert sum(len(html) for _, html in patcher.parts_after(seq)) < 3 * len(LONG)


def test_every_theme_meets_aa_for_each_colour_on_each_surface():
    def light(colour):
        digits = colour if len(colour) == 6 else "".join(2 * digit for digit in colour)
        parts = [part / 255 for part in bytes.fromhex(digits)]
        linear = [part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts]
        return 0.05 + sum(weight * part for weight, part in zip((0.2126, 0.7152, 0.0722), linear, strict=True))

    blocks = re.findall(r"\[data-theme.*?\}", Path(STATIC, "themes.css").read_text(), re.DOTALL)
    themes = [{name: light(colour) for name, colour in re.findall(r"--([\w-]+): #(\w+)", block)} for block in blocks]
    inks = ("text", "soft", "accent", "good", "warn", "bad", "keyword", "string", "number")
    pairs = [
        (ink, surface, 4.5)
        for ink in inks
        for surface in ("page", "side", "card", "inset", "hover", "added", "removed")
    ]
    assert len(themes) == 4
    for theme in (themes[0] | own for own in themes):
        for one, other, least in [*pairs, ("on-fill", "fill", 4.5), ("edge", "card", 3), ("edge", "inset", 3)]:
            assert max(theme[one] / theme[other], theme[other] / theme[one]) >= least, (one, other)
