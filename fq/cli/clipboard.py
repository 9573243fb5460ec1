"""Fetching an image from the system's clipboard."""

import os
import shutil
import subprocess
from contextlib import suppress

from fq.core.errors import UsageError
from fq.core.paths import state_dir, write_private

_READERS = (
    ("wl-paste", "--type", "image/png"),
    ("xclip", "-selection", "clipboard", "-target", "image/png", "-out"),
    ("pngpaste", "-"),
)


def save_image() -> str:
    """Gives the path of a file, which the service removes once it has stored the image."""
    readers = [reader for reader in _READERS if shutil.which(reader[0])]
    if not readers:
        raise UsageError("Reading the clipboard needs wl-paste, xclip or pngpaste. Install one, or name a file.")
    for reader in readers:
        with suppress(subprocess.TimeoutExpired):
            data = subprocess.run(reader, stdin=subprocess.DEVNULL, capture_output=True, timeout=10).stdout
            if data.startswith(b"\x89PNG"):
                write_private(path := os.path.join(state_dir(os.environ), "pasted", f"{os.urandom(3).hex()}.png"), data)
                return path
    raise UsageError("The clipboard holds no image. Copy one, or name a file.")
