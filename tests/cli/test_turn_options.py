import random

from fq.cli.commands.ask import ask
from fq.cli.turn_options import TURN_OPTIONS, read_plainly

PARTS = [*TURN_OPTIONS, "--", "-", "-x", "--mode=code", "--help", "", "auto", "auto", "code", "two words", "a", "b"]


def test_what_is_read_without_click_is_what_click_would_read():
    chance, read = random.Random(1), 0
    defaults = ask.make_context("ask", []).params
    for _ in range(3000):
        args = chance.choices(PARTS, k=chance.randrange(6))
        if plain := read_plainly(args):
            read += 1
            assert ask.make_context("ask", list(args)).params == {**defaults, **plain[1], "words": tuple(plain[0])}
    assert 1000 < read < 2500
