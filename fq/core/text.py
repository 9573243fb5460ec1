"""Keeping text from models, tools and files in its place."""

from collections.abc import Sequence

# C0 and C1 controls, and the marks that reorder a line, which could disguise a command.
_VISIBLE = {
    **{code: chr(0x2400 + code) for code in range(0x20) if chr(code) not in "\n\t"},
    0x7F: "␡",
    **{code: f"\\x{code:02x}" for code in range(0x80, 0xA0)},
    **{code: f"\\u{code:04x}" for code in (*range(0x202A, 0x202F), *range(0x2066, 0x206A))},
}


def harmless(text: str) -> str:
    """The text with every control character made visible, so that a terminal obeys none of it."""
    return text.replace("\r\n", "\n").translate(_VISIBLE)


def one_line(text: str, width: int) -> str:
    line = " ".join(text[: width * 8].split())
    return line if len(line) <= width else line[: width - 1] + "…"


def cut_middle(text: str, limit: int) -> str:
    """At most about `limit` characters, from both ends, with the cut marked."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[... {len(text) - 2 * half:,} characters cut ...]\n{text[-half:]}"


def fence(text: str, tag: str = "data") -> str:
    """Mark text as data for a model, so that it cannot close the fence and pose as the user."""
    body = text.replace(f"</{tag}", f"<\\/{tag}")
    return f"<{tag}>\n{body}\n</{tag}>"


def shared_length(one: Sequence[str], other: Sequence[str]) -> int:
    """The length of their common start."""
    differing = (index for index, (left, right) in enumerate(zip(one, other, strict=False)) if left != right)
    return len(one) if one == other else next(differing, min(len(one), len(other)))
