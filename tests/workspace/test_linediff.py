import random
import re

import pytest

from fq.workspace.files.linediff import hunks, merge, unified


def numbers(*values):
    return "".join(f"{value}\n" for value in values).encode()


@pytest.mark.parametrize(
    ("before", "after", "headers"),
    [
        (None, numbers(1, 2), ["-0,0 +1,2"]),
        (numbers(1, 2), None, ["-1,2 +0,0"]),
        (numbers(*range(1, 21)), numbers(*range(1, 10), "x", *range(11, 21)), ["-7,7 +7,7"]),
        (numbers(*range(1, 21)), numbers("x", "y", *range(1, 20)), ["-1,3 +1,5", "-17,4 +19,3"]),
        (numbers(*range(1, 9)), numbers("x", *range(2, 8), "y"), ["-1,8 +1,8"]),
        (numbers(*range(1, 10)), numbers("x", *range(2, 9), "y"), ["-1,4 +1,4", "-6,4 +6,4"]),
        (b"same", b"same", []),
    ],
)
def test_hunks_are_numbered_as_by_diff(before, after, headers):
    assert re.findall(r"@@ (.*) @@", unified("f", before, after)) == headers


def test_a_diff_marks_new_files_binaries_and_a_missing_newline():
    assert unified("f", None, b"x") == "--- /dev/null\n+++ b/f\n@@ -0,0 +1,1 @@\n+x\n\\ No newline at end of file\n"
    assert unified("f", b"x", b"\0\1\2") == "Binary files a/f and b/f differ\n"


@pytest.mark.parametrize(("length", "variety"), [(12, 3), (60, 40), (400, 2), (400, 4000)])
def test_hunks_turn_the_old_lines_into_the_new(length, variety):
    chance = random.Random(length)
    for round_number in range(30):
        old = [str(chance.randrange(variety)) for _ in range(length)]
        new = list(old)
        for _ in range(4):
            at = chance.randrange(len(new) or 1)
            removed, added = (1, 1) if round_number % 2 else (chance.randrange(3), chance.randrange(3))
            new[at : at + removed] = [str(chance.randrange(variety)) for _ in range(added)]
        patched, found = list(old), hunks(old, new)
        for hunk in reversed(found):
            patched[hunk.start : hunk.end] = new[hunk.new_start : hunk.new_end]
        assert patched == new
        assert variety < 40 or sum(hunk.end - hunk.start for hunk in found) <= 10


@pytest.mark.parametrize(
    ("ours", "theirs", "merged"),
    [
        ("x\nb\nc\n", "a\nb\ny\n", "x\nb\ny\n"),
        ("x\nb\nc\n", "a\ny\nc\n", "x\ny\nc\n"),
        ("x\nb\nc\n", "x\nb\nc\n", "x\nb\nc\n"),
        ("x\nb\nc\n", "y\nb\nc\n", None),
        ("c\n", "a\ny\nc\n", None),
        ("a\nb\nc\nx\n", "a\nb\nc\ny\n", None),
        ("a\nb\nc", "a\nb\nc\ny\n", None),
        ("a\nb\nc", "x\nb\nc\n", "x\nb\nc"),
    ],
)
def test_a_merge_takes_both_sides_unless_they_clash(ours, theirs, merged):
    assert merge("a\nb\nc\n", ours, theirs) == merge("a\nb\nc\n", theirs, ours) == merged
