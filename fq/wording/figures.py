"""Times, tokens and money, as short as they can be read."""

import time


def duration(seconds: float) -> str:
    for unit, size in (("d", 86_400), ("h", 3600), ("m", 60)):
        if seconds >= size * 2:
            return f"{seconds / size:.0f}{unit}"
    return f"{seconds:.1f}s" if seconds < 10 else f"{seconds:.0f}s"


def ago(moment: float) -> str:
    return duration(max(1, time.time() - moment)).replace(".0", "")


def tokens(count: int) -> str:
    return f"{count / 1e6:.1f}M" if count >= 1e6 else f"{count / 1000:.1f}k" if count >= 1000 else str(count)


def dollars(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:.2f}" if cost >= 0.1 or not cost else f"${cost:.4f}"


def size(byte_count: int) -> str:
    return f"{byte_count / 2**20:,.1f} MB" if byte_count >= 2**20 else f"{byte_count / 1024:.0f} KB"
