"""Completing an `@FILE` as it is typed."""

import heapq
import re

MOST_MATCHES = 50
_MENTION = re.compile(r"(?<![\w/@])@((?:\\ |[^\s@])*)\Z")


def mention_at_end(text: str) -> str | None:
    """What has been typed after the `@`, if the text ends in a mention."""
    return found[1] if (found := _MENTION.search(text[-500:])) else None


def escaped(path: str) -> str:
    return re.sub(r"([ \\'\"])", r"\\\1", path)


def unescaped(typed: str) -> str:
    return typed.replace("\\ ", " ")


def best_matches(typed: str, paths: list[str]) -> list[str]:
    """Paths with these letters in this order. Letters that stand together, and in the last name, count most."""
    typed = typed.lower()
    in_order = re.compile("".join(f"[^{letter}]*+{letter}" for letter in map(re.escape, typed)))

    def rank(path: str) -> tuple[int, ...]:
        name = (lower := path.lower()).rstrip("/").rpartition("/")[2]
        return not name.startswith(typed), typed not in name, typed not in lower, not in_order.match(name), len(path)

    return heapq.nsmallest(MOST_MATCHES, (path for path in paths if in_order.match(path.lower())), key=rank)
