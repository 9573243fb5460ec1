"""Finding a short quotation that leaves out the file's line breaks or quotation marks, as in `theme: light`."""

import re

from fq.core.text import shared_length

MAX_CHARS = 300
_TOKEN = re.compile(r"""\w+|[^\w\s"']""")
_GAP = r"""[\s"']*"""


def exact_edit(text: str, old: str, new: str) -> tuple[str, str] | None:
    """The same edit in the file's own characters, if there is no doubt about it.

    It must match in one place, and change only words on one line. The layout and quotes stay as the file has them.
    """
    before, after = list(_TOKEN.finditer(old)), list(_TOKEN.finditer(new))
    if len(old) > MAX_CHARS or "\n" in old + new or re.search("[\"']", old + new):
        return None
    words, new_words = [token[0] for token in before], [token[0] for token in after]
    first = shared_length(words, new_words)
    kept = shared_length(words[first:][::-1], new_words[first:][::-1])
    if not first + kept or first + kept >= min(len(words), len(new_words)):
        return None
    pattern = _GAP.join(
        rf"(\b{word}\b)" if word.isidentifier() or word.isalnum() else f"({re.escape(word)})" for word in words
    )
    matches = re.finditer(pattern, text)
    if not (match := next(matches, None)) or next(matches, None):
        return None
    start, end = match.start(first + 1), match.end(len(words) - kept)
    if text[start:end] != old[before[first].start() : before[-1 - kept].end()]:
        return None
    replacement = new[after[first].start() : after[-1 - kept].end()]
    return match[0], text[match.start() : start] + replacement + text[end : match.end()]
