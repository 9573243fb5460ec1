"""Reading what was piped in."""

import os
import select
import stat

from fq.cli.output import remark
from fq.core.errors import UsageError

MAX_PIPED_BYTES = 20 << 20
QUIET_SECONDS = 1.0


def read_piped() -> bytes:
    """All of it, however slow its producer. An idle pipe looks the same, so the wait is announced."""
    try:
        mode = os.fstat(0).st_mode
    except OSError:
        return b""
    if os.isatty(0) or stat.S_ISDIR(mode):
        return b""
    parts, size, announced = list[bytes](), 0, False
    while True:
        if not select.select([0], [], [], None if announced else QUIET_SECONDS)[0]:
            remark("Waiting for the piped input to end. If there is none, add </dev/null.")
            announced = True
        elif not (data := os.read(0, 1 << 20)):
            return b"".join(parts)
        elif (size := size + len(data)) > MAX_PIPED_BYTES:
            raise UsageError(
                f"The piped input is over the limit of {MAX_PIPED_BYTES >> 20} MB. "
                "Filter it first, or have all of it read with `fq analyze -`."
            )
        else:
            parts.append(data)
