"""Reading the kinds of image that models accept."""

import re
from pathlib import Path

from fq.core.errors import UsageError
from fq.workspace.files.opening import explained, open_regular

MAX_IMAGE_BYTES = 20 << 20
SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_SIGNATURES = {
    "png": rb"\x89PNG\r\n",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF....WEBP",
}


def media_type_of(data: bytes) -> str:
    """Empty if it is no image."""
    return next((f"image/{kind}" for kind, start in _SIGNATURES.items() if re.match(start, data, re.DOTALL)), "")


def read_image(path: Path) -> tuple[str, bytes]:
    with explained("read", path), open_regular(path) as file:
        return check_image(path, file.read(MAX_IMAGE_BYTES + 1))


def check_image(path: Path | str, data: bytes) -> tuple[str, bytes]:
    if not (media_type := media_type_of(data)):
        raise UsageError(f"{path} is not a PNG, JPEG, GIF or WebP image. Convert it to one of these.")
    if len(data) > MAX_IMAGE_BYTES:
        raise UsageError(f"{path} is over {MAX_IMAGE_BYTES >> 20} MB. Scale it down.")
    return media_type, data
