"""Tell a file's format, by its content where the name does not say."""

import json
import re
from pathlib import Path

from fq.core.encoding import SHOWN_BYTE
from fq.core.errors import UsageError
from fq.data.load import source
from fq.data.load.tabular.dialect import NO_DELIMITER, sniff
from fq.data.logs.layouts.detect import looks_like_log

_BINARY = {b"PAR1": "parquet", b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx"}
_JSON_DOCUMENT = re.compile(r'\s*(?:\[\s*(?:[{\["]|\]\s*$)|\{\s*["}])')
# As a model or a person leaves it. It is refused as JSON, by its line, and not read as one column of text.
_WRAPPED_DOCUMENT = re.compile(r"(?:\s*+(?:```|//|#).*\n)++" + _JSON_DOCUMENT.pattern)
_CONTROL = re.compile("[\x00-\x06\x0e-\x1a]")


def binary_format(path: Path) -> str | None:
    start = source.head(path, 16)
    # A header may well start with the letters PAR1.
    return None if start.isascii() and start.decode().strip().isprintable() else _BINARY.get(start[:4])


def text_format(path: Path, suffix: str) -> str:
    """`path` is UTF-8, and `suffix` that of the original file's name."""
    sample = source.sample(path)
    lines = [line for line in sample.split("\n")[:1000] if line.strip()]
    if len(_CONTROL.findall(sample.replace("\0\0", ""))) > len(SHOWN_BYTE.sub("?", sample)) / 20 + len(lines):
        raise UsageError("it is neither text, Parquet nor a workbook. Export it as CSV, or name its --encoding.")
    if suffix in ("csv", "tsv"):
        return suffix
    if suffix in ("jsonl", "ndjson") and not re.match(r"\s*\[\s*\{", sample):
        return "jsonl"
    if found := _json_format(sample, lines, suffix):
        return found
    if suffix == "log" or looks_like_log(sample):
        return "log"
    is_prose = sniff(sample, None).delimiter == NO_DELIMITER and sample.count(" ") > len(lines)
    return "log" if is_prose else "csv"


def check_decoded(path: Path) -> None:
    """Refuse a table in an alphabet that was not decoded. In a log, a few such bytes are only noise."""
    lines = 1
    for chunk in source.chunks(path):
        if found := re.search(rb"(?:<0x[0-9A-F]{2}>){2}", chunk):
            line = lines + chunk.count(b"\n", 0, found.start())
            raise UsageError(
                f"line {line} is neither UTF-8 nor Western text. "
                "Name its encoding with --encoding, such as cp1251, shift_jis, gb18030 or cp949."
            )
        lines += chunk.count(b"\n")


def _json_format(sample: str, lines: list[str], suffix: str) -> str | None:
    objects = sum(map(_is_object, lines))
    is_document = bool(_JSON_DOCUMENT.match(sample))
    if is_document and (not _is_object(lines[0]) or len(lines) == 1):
        cut_first_line = lines[0].startswith('{"') and objects * 2 >= len(lines) > 1
        one_record = objects == 1 == len(lines) and suffix == "log"
        return "jsonl" if cut_first_line or one_record else "json"
    if objects and (objects * 5 >= len(lines) or is_document or suffix == "json"):
        return "jsonl"
    return "json" if suffix == "json" or (suffix != "log" and _WRAPPED_DOCUMENT.match(sample)) else None


def _is_object(line: str) -> bool:
    try:
        return line.startswith("{") and isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False
