"""Editing a file in which values are hidden: markers go back to their values, and the diff shows none."""

import re
from collections.abc import Iterable

from fq.core.errors import FqError
from fq.policy.secrets.redactor import Redactor
from fq.policy.secrets.values import MARKER


def hidden_values(redactor: Redactor, text: str) -> dict[str, str]:
    """What the markers in a view of this text stand for, by their tags."""
    values = {text[start:end] for start, end, _ in (*redactor.candidates(text), *redactor.spans(text))}
    return {redactor.tag(value): value for value in sorted(values)}


def restore(text: str, values: dict[str, str], original: str) -> str:
    """The text with each marker replaced by its value. One that the file itself holds is ordinary text."""
    literal = set(MARKER.findall(original))

    def value_of(marker: re.Match[str]) -> str:
        if marker[0] in literal:
            return marker[0]
        if (tag := marker[0][:-1].rpartition(":")[2]) not in values:
            raise FqError(
                f"The redaction marker {marker[0]} stands for no value in this file, so it would overwrite a secret. "
                "Read the file again and copy its markers exactly, or use patch_file on the lines around it."
            )
        return values[tag]

    return MARKER.sub(value_of, text)


def check_still_hidden(redactor: Redactor, before: str, after: str, values: Iterable[str]) -> None:
    """Refuse an edit that puts a hidden value where the next read would show it."""
    was_shown, shown = redactor(before), redactor(after)
    if any(shown.count(value) > was_shown.count(value) for value in values):
        raise FqError(
            "This would put a hidden value where it is no longer seen to be secret. "
            "Keep its redaction marker as the value of a name such as `password` or `api_key`."
        )


def redact_diff(redactor: Redactor, diff: str, before: str, others: Iterable[str] = ()) -> str:
    """Hides what the file held, and `others`. What the edit adds is shown in full: that is what the user approves."""
    markers = {value: redactor.marker("secret", value) for value in others}
    markers |= {
        before[start:end]: redactor.marker(kind, before[start:end]) for start, end, kind in redactor.spans(before)
    }
    if not markers:
        return diff
    masked = dict(zip(_lines(before), _lines(redactor(before)), strict=True))
    longest_first = sorted((value for value in markers if len(value) >= 4), key=len, reverse=True)
    moved = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")

    def clean(row: str) -> str:
        line = row[1:].removesuffix("\r")
        if line in masked:
            return row[0] + masked[line] + row[1 + len(line) :]
        return moved.sub(lambda match: markers[match[0]], row)

    rows = diff.split("\n")
    return "\n".join([*rows[:2], *(row and clean(row) for row in rows[2:])])


def _lines(text: str) -> list[str]:
    return [line.removesuffix("\r") for line in text.split("\n")]
