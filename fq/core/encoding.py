"""Bytes to text, with no guessing: UTF-8, unless a byte order mark names another Unicode encoding.

A byte that is not valid there is shown as `<0xE9>`, and an edit that quotes it so means that byte.
"""

import codecs
import re
from dataclasses import dataclass

# UTF-32 comes first because its little-endian mark starts with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_SAMPLE_BYTES = 8192
_PDF_START = re.compile(rb"(?:\xef\xbb\xbf)?\s{0,1000}%PDF-")
SHOW_BYTES = "fq-show-bytes"  # an error handler for decoding
SHOWN_BYTE = re.compile(r"<0x([89A-F][\dA-F])>")
RAW_BYTE = re.compile("[\udc80-\udcff]")  # as the handler surrogateescape carries it


def _show_bytes(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return "".join(f"<0x{byte:02X}>" for byte in error.object[error.start : error.end]), error.end


codecs.register_error(SHOW_BYTES, _show_bytes)


@dataclass(frozen=True)
class Encoding:
    codec: str = "utf-8"
    mark: bytes = b""

    @property
    def errors(self) -> str:
        """The error handler that carries invalid bytes through decoding and back."""
        return "surrogateescape" if self.codec == "utf-8" else "surrogatepass"

    def decode(self, data: bytes) -> str:
        return data[len(self.mark) :].decode(self.codec, self.errors)

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.codec, self.errors)


def is_pdf(data: bytes | bytearray) -> bool:
    return bool(_PDF_START.match(data))


def encoding_of(data: bytes) -> Encoding | None:
    """None for a binary file."""
    for mark, codec in _MARKS.items():
        if data.startswith(mark):
            return Encoding(codec, mark)
    return None if is_pdf(data) or b"\0" in data[:_SAMPLE_BYTES] else Encoding()


def printable(text: str) -> str:
    """Text that JSON and terminals accept, from text that may carry undecoded bytes."""
    return RAW_BYTE.sub(lambda raw: f"<0x{ord(raw[0]) & 0xFF:02X}>", text).encode("utf-8", "replace").decode()


def with_raw_bytes(text: str) -> str:
    """The reverse of `printable`."""
    return SHOWN_BYTE.sub(lambda shown: chr(0xDC00 + int(shown[1], 16)), text)


def text_of(data: bytes) -> str | None:
    """The file's text for showing, or None for a binary file."""
    encoding = encoding_of(data)
    return data[len(encoding.mark) :].decode(encoding.codec, SHOW_BYTES) if encoding else None
