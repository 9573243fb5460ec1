"""Put together the long lines that a container runtime wrote in pieces.

A line's first piece gets the text of all. Each other piece becomes `JOINED`, so that line numbers stay as they are.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

JOINED = "\f \f"
MAX_HELD_BYTES = 8 << 20
DOCKER_PIECE_BYTES = 16 << 10

_CRI = re.compile(rb"(?P<start>\d{4}-\S+ (?P<stream>stdout|stderr) )(?P<tag>[PF]) ?(?P<text>.*)(?P<end>\n)")
_DOCKER = re.compile(rb'(?P<start>\{"log":")(?P<text>.*)(?P<end>","stream":"(?P<stream>stdout|stderr)".*\n)')


@dataclass
class SplitLine:
    place: int  # among the lines that are held back
    start: bytes
    texts: list[bytes]
    end: bytes


def may_hold_pieces(first_block: bytes) -> bool:
    first_line = first_block[: first_block.find(b"\n") + 1]
    return bool(_CRI.match(first_line) or _DOCKER.match(first_line))


def joined(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Blocks of whole lines. Lines are held back while one is unfinished, since the other stream may come between."""
    held: list[bytes] = []
    unfinished: dict[bytes, SplitLine] = {}

    def finish(stream: bytes) -> None:
        line = unfinished.pop(stream)
        held[line.place] = b"".join([line.start, *line.texts, line.end])

    def release() -> bytes:
        for stream in list(unfinished):
            finish(stream)
        block = b"".join(held)
        held.clear()
        return block

    for block in blocks:
        for line in block.splitlines(keepends=True):
            piece = _CRI.match(line) or _DOCKER.match(line)
            if piece and (first := unfinished.get(piece["stream"])):
                first.texts.append(piece["text"])
                line = f"{JOINED}\n".encode()
                if not _goes_on(piece):
                    finish(piece["stream"])
            elif piece and _goes_on(piece):
                start = piece["start"] + (b"F " if piece.re is _CRI else b"")
                unfinished[piece["stream"]] = SplitLine(len(held), start, [piece["text"]], piece["end"])
            held.append(line)
        size = sum(map(len, held)) + sum(len(text) for line in unfinished.values() for text in line.texts)
        if not unfinished or size > MAX_HELD_BYTES:
            yield release()
    yield release()


def _goes_on(piece: re.Match[bytes]) -> bool:
    if piece.re is _CRI:
        return piece["tag"] == b"P"
    # Docker marks nothing: a full piece just lacks the line's end.
    return len(piece["text"]) >= DOCKER_PIECE_BYTES and not piece["text"].endswith(rb"\n")
