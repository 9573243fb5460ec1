"""The encoding of a text file, chosen so that its text turns back into the same bytes."""

import codecs
import re
from dataclasses import dataclass

from charset_normalizer import from_bytes

# UTF-32 comes first because its little-endian mark starts with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
# None of these has shift states, so an edit cannot change the bytes after it.
_LEGACY = ["cp1252", "cp932", "gb18030", "cp949", "cp1251"]
_HIGH_RUN = re.compile(rb"[\x80-\xff]{4}")
_SAMPLE_BYTES = 8192


@dataclass(frozen=True)
class Encoding:
    codec: str = "utf-8"
    mark: bytes = b""

    @property
    def errors(self) -> str:
        """The error handler that carries invalid bytes through decoding and back."""
        return "surrogatepass" if self.codec.startswith(("utf-16", "utf-32")) else "surrogateescape"

    def decode(self, data: bytes) -> str:
        return data[len(self.mark) :].decode(self.codec, self.errors)

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.codec, self.errors)


def encoding_of(data: bytes) -> Encoding | None:
    """None for a binary file."""
    for mark, codec in _MARKS.items():
        if data.startswith(mark):
            return Encoding(codec, mark)
    if b"\0" in data[:_SAMPLE_BYTES]:
        return None
    if data.isascii() or _mostly_utf8(data):
        return Encoding()
    # A few accents are too little to guess from. Other scripts show as runs of high bytes.
    guess = from_bytes(data, cp_isolation=_LEGACY).best() if _HIGH_RUN.search(data) else None
    return Encoding(guess.encoding if guess else "cp1252")


def _mostly_utf8(data: bytes) -> bool:
    valid = data.decode("utf-8", "ignore")
    invalid_bytes = len(data) - len(valid.encode())
    return len(valid) - len(valid.encode("ascii", "ignore")) >= invalid_bytes


def printable(text: str) -> str:
    """Text that JSON and terminals accept: each byte that could not be decoded becomes `?`."""
    return text.encode("utf-8", "replace").decode()


def text_of(data: bytes) -> str | None:
    """The file's text for showing, or None for a binary file."""
    encoding = encoding_of(data)
    return data[len(encoding.mark) :].decode(encoding.codec, "replace") if encoding else None
