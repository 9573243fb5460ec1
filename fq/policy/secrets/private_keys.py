"""The lines of a private key, also where its first or last line is not in the text."""

import re
from collections.abc import Iterator

from fq.policy.secrets.values import Span, looks_random

_B64 = "[A-Za-z0-9+/]"
# Between two lines of a key: a line break, perhaps escaped, and then quotes, a line number or a file's name.
_BREAK = r"(?:\\{1,2}[rn]|[\s\"'+,;>#|.-]|\d++[:\t-]|(?<=\n)[^\s:]{1,200}?(?::\d++:|-\d++-|:(?=\S{16}))){1,40}+"
_BEGIN = re.compile(r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----|Private-Lines: \d+")
_NEXT_LINE = re.compile(rf"{_BREAK}(?:(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]*|(?P<line>=?{_B64}++=*+))")
_ARMOUR = re.compile(rf"(?:{_BREAK})?(?:BEGIN|END) [A-Z]")
_PUBLIC_END = re.compile(rf"(?:{_BREAK})?END (?![A-Z0-9 ]{{0,20}}PRIVATE)")
_PUBLIC_BEGIN = re.compile(r"BEGIN (?![A-Z0-9 ]{0,20}PRIVATE)")
_PRIVATE_END = re.compile(r"-----END [A-Z0-9 ]{0,20}PRIVATE KEY")
# PEM wraps at 64 characters and OpenSSH at 70.
_WIDTHS = (64, 70)
_ALONE = re.compile(rf"(?:^|[\s:+-])({_B64}{{64}}|{_B64}{{70}}|{_B64}{{16,70}}==?)\r?\Z")
_AS_LETTERS = bytes(97 if re.fullmatch(_B64, chr(byte)) else 32 for byte in range(256))


def find(text: str, plain: bytes) -> Iterator[Span]:
    """`plain` is the text with one byte for each character."""
    position = 0
    for begin in _BEGIN.finditer(text) if "PRIVATE KEY" in text or "Private-Lines" in text else ():
        if begin.start() >= position:
            # The last dash stands in for a line break, which a variable's value may have lost.
            lines = _lines_from(text, begin.end() - begin[0].endswith("-"))
            position = lines[-1].end if lines else position
            yield from lines if any(line.end - line.start >= 40 for line in lines[:3]) else ()
    yield from _without_header(text, plain.translate(_AS_LETTERS))
    for end in _PRIVATE_END.finditer(text):
        start = max(0, end.start() - 400)
        before = text[start : end.start()].rpartition("\n")[0]
        if last := re.search(rf"(?:^|[\s:])({_B64}{{4,}}=*)\r?\Z", before):
            yield Span(start + last.start(1), start + last.end(1), "private-key")


def _lines_from(text: str, position: int) -> list[Span]:
    """The lines that follow, up to the first that is shorter than the others."""
    lines: list[Span] = []
    while not _ARMOUR.match(text, position) and (match := _NEXT_LINE.match(text, position)):
        position = match.end()
        if match["line"]:
            if len(match["line"]) < 40 and not _may_be_last(match["line"]):
                break
            lines.append(Span(*match.span("line"), "private-key"))
            if len(match["line"]) < 40:
                break
    return lines


def _may_be_last(line: str) -> bool:
    return line.endswith("=") or looks_random(line, 4) or (len(line) == 4 and not line.islower())


def _without_header(text: str, letters: bytes) -> Iterator[Span]:
    """Whole lines of a key's width, unless a line next to them says that they are a certificate or the like."""
    position = 0
    while (found := letters.find(b"a" * min(_WIDTHS), position)) >= 0:
        end = text.find("\n", found)
        position = end = len(text) if end < 0 else end
        start = max(0, found - 1)
        first = _ALONE.search(text[start:end]) if end - found < 80 else None
        if not first or len(first[1]) not in _WIDTHS or not _is_base64(first[1]):
            continue
        lines = [Span(start + first.start(1), start + first.end(1), "private-key")]
        lines += _lines_from(text, lines[0].end)
        position = max(position, lines[-1].end)
        if len(lines) > 1 and lines[1].end - lines[1].start > max(_WIDTHS):
            continue  # other data, wrapped wider, in which a plus sign looked like a diff's
        above = text[max(0, found - 300) : found].rpartition("\n")[0].rstrip().rpartition("\n")[2]
        is_digest = re.search(r"(?:sha\d+-|[\w\"']: |= )\Z", text[max(0, found - 8) : found])
        if not (is_digest or _PUBLIC_BEGIN.search(above) or _PUBLIC_END.match(text, lines[-1].end)):
            yield from lines


def _is_base64(line: str) -> bool:
    """Not a digest in hexadecimal, nor a long name."""
    return line != line.lower() and line != line.upper() and (looks_random(line, 0) or "AAAA" in line)
