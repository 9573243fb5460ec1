"""Separating a model's <think> text from its answer, as both stream in."""

import re

from fq.models.request import Listener

OPEN, CLOSE = "<think>", "</think>"
_TAG = re.compile(r"</?think>")
_MID_SENTENCE = re.compile(r"[\w,:] \Z|\(\Z")
_FENCE = re.compile(r"^[ \t]*(`{3,}|~{3,})(.*)$", re.MULTILINE)


def ends_in_code(text: str) -> bool:
    """Whether what follows this Markdown is in a code block, a code span or quotes."""
    fence = ""
    for marker, rest in _FENCE.findall(text):
        if not fence:
            fence = "" if "`" in rest else marker
        elif marker.startswith(fence) and not rest.strip():
            fence = ""
    line = text.rpartition("\n")[2]
    in_span = not _FENCE.match(line) and len(re.findall("`+", line)) % 2 == 1
    return bool(fence) or in_span or line.endswith((' "', " '"))


class ThinkSplitter:
    """Holds a reply's text and thinking, and keeps the listener in step with them."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._text: list[str] = []
        self._thinking: list[str] = []
        self._held = ""
        self._inside = False
        self._opened_at = 0
        self._seen_tag = False

    @property
    def text(self) -> str:
        return "".join(self._text)

    @property
    def thinking(self) -> str:
        return "".join(self._thinking)

    def add_thinking(self, delta: str) -> None:
        if delta:
            self._thinking.append(delta)
            self._listener.thinking(delta)

    def add_text(self, delta: str) -> None:
        rest, at = self._held + delta, 0
        for tag in _TAG.finditer(rest):
            self._emit(rest[at : tag.start()])
            self._meet(tag[0])
            at = tag.end()
        rest = rest[at:]
        start = rest.rfind("<", -len(CLOSE))
        partial = start >= 0 and (OPEN.startswith(rest[start:]) or CLOSE.startswith(rest[start:]))
        self._held = rest[start:] if partial else ""
        self._emit(rest[:start] if partial else rest)

    def finish(self) -> None:
        held, self._held = self._held, ""
        self._emit(held)
        if self._inside and self.text.strip():
            # A tag in the middle of an answer that is never closed was part of the answer.
            self._inside = False
            thinking = self.thinking
            self.replace(thinking[: self._opened_at], self.text + OPEN + thinking[self._opened_at :])

    def replace(self, thinking: str, text: str) -> None:
        self._text, self._thinking = [], []
        self._listener.restart("")
        self.add_thinking(thinking)
        self._emit(text)

    def _meet(self, tag: str) -> None:
        if self._inside:
            self._inside = tag != CLOSE
        elif tag == OPEN and self._opens_thinking():
            self._inside, self._opened_at = True, len(self.thinking)
        elif tag == CLOSE and self._closes_thinking():
            self.replace(self.text, "")
        else:
            self._emit(tag)
            self._seen_tag |= tag == OPEN
            return
        self._seen_tag = True

    def _opens_thinking(self) -> bool:
        return not self.text.rpartition("\n")[2].strip() and not ends_in_code(self.text)

    def _closes_thinking(self) -> bool:
        """Some chat templates put the opening tag in the prompt, so all so far was thinking."""
        if self._seen_tag or self._thinking:
            return False
        return not (_MID_SENTENCE.search(self.text[-2:]) or ends_in_code(self.text))

    def _emit(self, piece: str) -> None:
        if self._inside:
            self.add_thinking(piece)
            return
        if not self._text:
            piece = piece.lstrip() if self._seen_tag else piece.lstrip("\r\n")
        if piece:
            self._text.append(piece)
            self._listener.text(piece)
