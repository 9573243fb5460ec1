from hypothesis import given
from hypothesis import strategies as st

from fq.cli.terminal.blocks import MAX_CHARS, Blocks
from fq.cli.terminal.markdown import render
from fq.cli.theme import Theme

PARTS = [
    "word ",
    "\n",
    "\n\n",
    "```py\n",
    "```\n",
    "- item\n",
    "| a | b |\n",
    "    indented\n",
    "long " * 400,
    "line\n" * 40,
]


def pieces(chunks):
    blocks = Blocks()
    return [piece for chunk in chunks for piece in blocks.add(chunk)] + [blocks.tail()]


@given(st.lists(st.sampled_from(PARTS), max_size=30).map("".join), st.integers(1, 50))
def test_no_word_is_lost_or_doubled_however_the_stream_is_cut(text, size):
    shown = " ".join(piece for piece, _ in pieces(text[at : at + size] for at in range(0, len(text), size)))
    assert [word for word in shown.split() if "```" not in word] == [word for word in text.split() if "```" not in word]


def test_an_endless_paragraph_is_settled_as_it_comes():
    assert max(len(piece) for piece, _ in pieces(["word "] * 10_000)) <= MAX_CHARS


def test_a_table_too_wide_for_the_screen_breaks_no_number():
    text = "| day | " + "amount | " * 6 + "\n" + "|---" * 7 + "|\n| 2026-03-02 | " + "-73210.55 | " * 6
    for width in (40, 120):
        lines = render(text, Theme(), width)
        assert "\n".join(lines).count("-73210.55") == 6 and max(map(len, lines)) <= width
