"""The process that `pdf.read_pages` starts. It reads a PDF, and writes the pages' text and images as JSON."""

import base64
import ctypes
import io
import json
import re
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import raw

from fq.core.memory_limit import limit_memory

MAX_MEMORY = 1 << 30
IMAGE_PIXELS = 1568  # providers scale a longer side down to about this
MAX_COLUMN = 200
# PDFium marks a hyphen at the end of a line with \x02.
_WORD = re.compile(r"(\s*+)([^\s\x02]+\x02?)")


class PlacedWord(NamedTuple):
    text: str
    left: float
    right: float
    top: float
    height: float
    after_break: bool

    def goes_on_from(self, last: "PlacedWord") -> bool:
        """PDFium also breaks a line at a superscript."""
        is_beside = self.left >= last.right - 1 and abs(self.top - last.top) < max(self.height, last.height) / 2
        return is_beside or not self.after_break


def _pages(document: Any, first: int, count: int, max_chars: int, max_images: int) -> tuple[str, dict[int, str]]:
    total = len(document)
    if first > total:
        sys.exit(f"The PDF ends at page {total}. For a PDF, offset and limit count pages.")
    parts, images, room = list[str](), dict[int, str](), max_chars
    for number in range(first, min(first + count, total + 1)):
        page = document[number - 1]
        text = "\n".join([*_laid_out(_lines(page.get_textpage())), *_form_fields(document, page)])
        is_picture = not text and raw.FPDFPage_CountObjects(page)
        room -= len(text) + 100
        if parts and (room < 0 or (is_picture and 0 < max_images == len(images))):
            break
        if is_picture and max_images:
            images[number], text = _image(page), "[This page has no text, so it comes as an image.]"
        elif is_picture:
            text = f"[This page has no text. To see it as an image, call read_file with offset={number}.]"
        cut = "\n[... the rest of this page is cut]" if len(text) > max_chars else ""
        parts.append(f"[Page {number} of {total}]\n{text[:max_chars] or '[This page is blank.]'}{cut}")
    if (following := first + len(parts)) <= total:
        parts.append(f"[Pages {first}-{following - 1} shown. Read on with offset={following}.]")
    return "\n".join(parts).encode("utf-16", "surrogatepass").decode("utf-16", "replace"), images


def _lines(page_text: Any) -> list[list[PlacedWord]]:
    """In the order in which the page is drawn, which for text in columns is the order of reading."""
    lines: list[list[PlacedWord]] = []
    for word in _words(page_text):
        if lines and word.goes_on_from(lines[-1][-1]):
            lines[-1].append(word)
        else:
            lines.append([word])
    return lines


def _words(page_text: Any) -> Iterator[PlacedWord]:
    handle, start, end = page_text.raw, raw.FS_RECTF(), raw.FS_RECTF()
    codes = (raw.FPDFText_GetUnicode(handle, index) for index in range(page_text.count_chars()))
    for found in _WORD.finditer("".join(chr(code if 0 < code < 0x110000 else 0xFFFD) for code in codes)):
        raw.FPDFText_GetLooseCharBox(handle, found.start(2), start)
        raw.FPDFText_GetLooseCharBox(handle, found.end(2) - 1, end)
        after_break = "\n" in found[1] or not found[1]
        yield PlacedWord(
            found[2].replace("\x02", "-"), start.left, end.right, start.top, start.top - start.bottom, after_break
        )


def _laid_out(lines: list[list[PlacedWord]]) -> Iterator[str]:
    """Indents and wide gaps keep their width, so that code stays nested and a table's values stay in their columns."""
    words = [word for line in lines for word in line]
    char_width = max(sum(word.right - word.left for word in words) / (sum(len(word.text) for word in words) or 1), 2)
    for column in _columns(lines):
        margin = min(line[0].left for line in column)
        for line in column:
            text, right = "", -float("inf")
            for word in line:
                text += " " * bool(text)
                if word.left - right > word.height:
                    text = text.ljust(min(round((word.left - margin) / char_width), MAX_COLUMN))
                text, right = text + word.text, word.right
            yield text


def _columns(lines: list[list[PlacedWord]]) -> list[list[list[PlacedWord]]]:
    """A new one starts where the text goes back up the page by several lines."""
    columns: list[list[list[PlacedWord]]] = []
    for line in lines:
        if not columns or line[0].top > columns[-1][-1][0].top + 3 * line[0].height:
            columns.append([])
        columns[-1].append(line)
    return columns


def _form_fields(document: Any, page: Any) -> Iterator[str]:
    """What was filled in is not part of the page's text."""
    for index in range(raw.FPDFPage_GetAnnotCount(page) if document.formenv else 0):
        field = raw.FPDFPage_GetAnnot(page, index)
        if value := _field_text(raw.FPDFAnnot_GetFormFieldValue, document, field):
            yield f"[Form field {_field_text(raw.FPDFAnnot_GetFormFieldName, document, field)}: {value}]"
        raw.FPDFPage_CloseAnnot(field)


def _field_text(getter: Any, document: Any, field: Any) -> str:
    size = getter(document.formenv, field, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    getter(document.formenv, field, buffer, size)
    return bytes(buffer)[:-2].decode("utf-16-le", "replace")


def _image(page: Any) -> str:
    file = io.BytesIO()
    page.render(scale=IMAGE_PIXELS / max(page.get_size())).to_pil().convert("RGB").save(file, "JPEG", quality=85)
    return base64.b64encode(file.getvalue()).decode()


def main() -> None:
    limit_memory(MAX_MEMORY)
    try:
        document = pypdfium2.PdfDocument(sys.stdin.buffer.read())
        document.init_forms()
        json.dump(_pages(document, *map(int, sys.argv[1:])), sys.stdout)
    except pypdfium2.PdfiumError as error:
        if error.err_code == raw.FPDF_ERR_PASSWORD:
            sys.exit("The PDF needs a password. Ask the user for a copy without one.")
        sys.exit(f"The PDF is damaged and cannot be read. {error}")


if __name__ == "__main__":
    main()
