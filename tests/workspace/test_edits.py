"""What reading shows and what an edit leaves, byte for byte."""

import errno
import os
import random
from pathlib import Path

import pytest

from fq.core.encoding import text_of, with_raw_bytes
from fq.core.errors import FqError
from fq.workspace.files import atomic, edits, matching
from fq.workspace.files.reading import read_window
from fq.workspace.files.syntax_check import new_fault
from tests.support.trees import pdf_of


@pytest.fixture
def file(tmp_path):
    def write(data):
        (tmp_path / "file").write_bytes(data)
        return tmp_path / "file"

    return write


def write(path, content):
    change = edits.plan_write(path, content)
    atomic.commit(change, atomic.stage(change, "tag", 0o022))


def test_no_alphabet_is_guessed_in_reading_or_writing(file):
    path = file("café\nÀÉÎÕ\n".encode("latin-1"))
    assert read_window(path).text.startswith("1\tcaf<0xE9>\n2\t<0xC0><0xC9><0xCE><0xD5>\n[This file is not UTF-8")
    assert edits.plan_patch(path, [("caf<0xE9>", "th<0xE9>")]).after == "thé\nÀÉÎÕ\n".encode("latin-1")
    for plan in (lambda: edits.plan_patch(path, [("caf", "й")]), lambda: edits.plan_write(path, "é")):
        with pytest.raises(FqError, match="not UTF-8"):
            plan()
    assert edits.plan_patch(file(b"a"), [("a", "<0xE9>")]).after == b"<0xE9>"
    assert edits.plan_patch(file("é".encode("utf-16")), [("é", "й")]).after == "й".encode("utf-16")


def test_any_bytes_survive_an_edit_beside_them_and_can_be_quoted_as_shown(file):
    chance = random.Random(1)
    for _ in range(200):
        noise = bytes(chance.choices([*range(0x80, 0x100), *b"ab \n"], k=chance.randrange(1, 30)))
        path = file(b"[" + noise + b"OLD" + noise)
        assert edits.plan_patch(path, [("OLD", "NEW")]).after == b"[" + noise + b"NEW" + noise
        assert with_raw_bytes(text_of(b"[" + noise)).encode(errors="surrogateescape") == b"[" + noise


@pytest.mark.parametrize(
    ("text", "old", "said"),
    [
        ("say(‘hi’)\n", "say('hi')", "line 1: it has U+2018 LEFT SINGLE QUOTATION MARK where you wrote `'hi')`"),
        ("a\nx = 10\u00a0km\n", "10 km", "line 2: it has U+00A0 NO-BREAK SPACE where you wrote a space"),
        ("if a: \n    b()\n", "if a:\n    b()", "line 1: it has a space where you wrote nothing more"),
        ("x = f(\n  count,\n)\n", "f(\n  total,\n)", "line 2: it has `count,` where you wrote `total,`"),
        ("a:\n    b()\n", "a:\n  b()", "line 2: it is indented by 4 space(s) where you wrote 2 space(s)"),
        ("value = the_replacement_text_itself\n", "value = gone", "`new` is already there"),
    ],
)
def test_a_near_miss_of_a_text_names_the_difference(file, text, old, said):
    with pytest.raises(FqError) as error:
        edits.plan_patch(file(text.encode()), [(old, "the_replacement_text_itself")])
    assert said in str(error.value)


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("content", ["new", "new and longer"])
def test_a_write_keeps_links_owner_mode_and_attributes(file, tmp_path, linked, content):
    path = file(b"old text")
    if os.getuid() == 0:
        os.chown(path, 1234, 5678)
    path.chmod(0o2751)
    os.setxattr(path, "user.note", b"kept")
    if linked:
        os.link(path, tmp_path / "other")
    before = path.stat()
    write(path, content)
    assert [other.read_text() for other in tmp_path.iterdir()] == [content] * (1 + linked)
    assert path.stat()[3:6] == before[3:6] and path.stat().st_mode == before.st_mode
    assert os.getxattr(path, "user.note") == b"kept"


def test_a_file_whose_attributes_cannot_be_copied_is_written_in_place(file, monkeypatch):
    path = file(b"old")
    os.setxattr(path, "user.note", b"kept")
    monkeypatch.setattr(atomic, "_copy_attributes", lambda source, target: None)
    write(path, "new")
    assert (path.read_text(), os.getxattr(path, "user.note")) == ("new", b"kept")


def test_a_write_in_place_changes_nothing_on_a_full_disk_and_is_finished_after_a_crash(file, tmp_path, monkeypatch):
    def full(stream, data):
        stream.write(data[:1])
        raise OSError(errno.ENOSPC, "No space left on device")

    os.link(path := file(b"old"), tmp_path / "other")
    with monkeypatch.context() as patch, pytest.raises(FqError, match="disk space"):
        patch.setattr(atomic, "_write_all", full)
        write(path, "new and longer")
    assert path.read_text() == "old"
    with monkeypatch.context() as patch:
        patch.setattr(atomic, "finish_overwrite", lambda target: target.write_text("ne"))
        write(path, "new")
    atomic.finish_overwrite(path)
    assert [other.read_text() for other in tmp_path.iterdir()] == ["new", "new"]


@pytest.mark.parametrize(
    ("suffix", "good", "bad"),
    [
        ("py", "a = 1\nb = '\\d'\n", "a = 1\n b = 2\n"),
        ("json", '{"a":\n1}', '{"a":\n1,}'),
        ("toml", "a = 1\nb = 2\n", "a = 1\nb = \n"),
        ("yml", "a: !Ref x\n---\nb: 2\n", "a: 1\nb: c: d\n"),
        ("xml", "<a>\n</a>", "<a>\n</b>"),
        ("sh", "echo\nls !(a)\n", "echo\nfi\n"),
        ("js", "let a;\na = <b/>;\n", "let a;\nf(1;\n"),
        ("ts", "let a: number;\nf(1);\n", "let a: number;\nf(1;\n"),
        ("tsx", "let a: number;\nf(<b/>);\n", "let a: number;\nf(<b/>;\n"),
        ("go", "package a\nfunc f() {}\n", "package a\nfunc f( {}\n"),
        ("rs", "use a;\nfn f() {}\n", "use a;\nfn f( {}\n"),
        ("java", "import a.B;\nclass A { int b; }\n", "import a.B;\nclass A { int b }\n"),
    ],
)
def test_only_a_syntax_error_that_the_edit_made_is_reported(suffix, good, bad):
    path, good, bad = Path(f"a.{suffix}"), good.encode(), bad.encode()
    assert "line 2" in new_fault(path, good, bad)
    assert new_fault(path, None, good) == new_fault(path, bad, bad + b"\n") == ""


def test_a_pdf_is_read_in_pages_or_the_cause_is_named(file):
    path = file(pdf_of("first words", "", "third words"))
    start = read_window(path, limit=2).text
    assert "[Page 1 of 3]\nfirst words" in start and "is blank" in start and start.endswith("offset=3.]")
    assert read_window(path, offset=3).text == "[Page 3 of 3]\nthird words"
    for data, cause in ((pdf_of("a", password="p"), "needs a password"), (pdf_of("a")[:100], "damaged")):
        with pytest.raises(FqError, match=cause):
            read_window(file(data))


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        ("a\nb\n", "", "c", "a\nb\nc\n"),
        ("a\r\nb", "", "c\nd\n", "a\r\nb\r\nc\r\nd\r\n"),
        ('{\n  "theme": "light"\n}\n', "theme: light", "theme: dark", '{\n  "theme": "dark"\n}\n'),
        (
            "def f(n):\n    return n + 1\n",
            "def f(n): return n + 1",
            "def f(n): return n - 1",
            "def f(n):\n    return n - 1\n",
        ),
        ('a = "x"\nb = "x"\na = "x"\n', "a = x", "a = y", None),
        ('data = "x"\n', "a = x", "a = y", None),
        ("name = 'x'\n", 'name = "x"', 'name = "y"', None),
        ('a = "x", "y"\n', "a = x, y", "a = z", None),
        ("if a:\n    b\n", "if a: b", "if a: b; c", None),
    ],
)
def test_an_empty_quotation_appends_and_a_loose_one_holds_only_beyond_doubt(text, old, new, expected):
    if expected is None:
        with pytest.raises(FqError, match="not found"):
            matching.replace(text, old, new, every=False)
    else:
        assert matching.replace(text, old, new, every=False) == expected
