"""From a file to UTF-8 text with plain line ends. A workbook gives one text for each sheet."""

import io
import os
import re
import unicodedata
import zlib
from collections.abc import Iterable
from csv import writer
from datetime import datetime
from hashlib import sha256
from math import inf
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

import pandas as pd
from charset_normalizer import from_bytes
from isal import igzip, isal_zlib

from gpulag.errors import InputError, TooLargeError
from gpulag.limits import MOST_EMPTY_CELLS, require_readable

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BYTES_IN_BLOCK = 4 << 20
_FILLED_CELL = re.compile(rb"""\sr=["']([A-Z]+)(\d+)["'][^>/]*>""")
_NOT_TEXT = "{} is not a text file or an .xlsx workbook. Save it as one, or as CSV."
_GUARD = re.compile(r"^'(?= *[=+@'-])")


class Text(NamedTuple):
    name: str
    content: bytes
    is_from_cells: bool = False
    """Whether it was written here, from a workbook or DataFrame, with plain decimal points."""


def load_file(path: str | os.PathLike[str], inputs: list[dict[str, str]]) -> tuple[str, bytes]:
    """A file's name and content. Its checksum is added to `inputs`."""
    try:
        with Path(path).expanduser().open("rb") as file:
            require_readable(str(path), os.fstat(file.fileno()).st_size)
            content = file.read()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    inputs.append({"name": Path(path).name, "sha256": sha256(content).hexdigest()})
    return str(path), content


def decode(name: str, content: bytes) -> list[Text]:
    if content.startswith(b"\x1f\x8b"):
        content = _gunzip(name, content)
    if content.startswith(b"PK\x03\x04"):
        return _worksheets(name, content)
    if not content.isascii() or b"\0" in content:
        # Tables have too little prose to judge by, so the first encoding that decodes them wins.
        found = from_bytes(
            content, cp_isolation=_ENCODINGS, threshold=inf, preemptive_behaviour=False
        )
        match = min(found, key=lambda each: _ENCODINGS.index(each.encoding), default=None)
        if not match or "\0" in str(match):
            raise InputError(_NOT_TEXT.format(name))
        content = unicodedata.normalize("NFC", str(match)).encode()
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"`" in content or b"~" in content:  # the fences around a pasted table
        content = re.sub(rb"(?m)^ *(```|~~~).*", b"", content)
    return [Text(name, content)]


def as_text(name: str, rows: Iterable[Iterable[object]]) -> Text:
    stream = io.StringIO()
    writer(stream, delimiter="\t", lineterminator="\n").writerows(map(cell_text, r) for r in rows)
    return Text(name, unicodedata.normalize("NFC", stream.getvalue()).encode(), is_from_cells=True)


def cell_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if value is None or value is pd.NA or value != value:
        return ""
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def unguarded(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running a name as a formula."""
    return _GUARD.sub("", cell)


def _gunzip(name: str, content: bytes) -> bytes:
    packed, unpacked, lines = io.BytesIO(content), io.BytesIO(), 0
    try:
        with igzip.IGzipFile(fileobj=packed) as file:
            while unpacked.write(block := file.read(_BYTES_IN_BLOCK)):
                lines += block.count(b"\n") or block.count(b"\r")
                # What has been read so far shows early on where this would end.
                share = min(1, 1.5 * packed.tell() / len(content))
                require_readable(name, len(content), unpacked.tell(), lines / share)
    except (OSError, EOFError, isal_zlib.error) as error:  # type: ignore[misc]
        raise InputError(f"{name} is a damaged gzip file: {error}") from error
    return unpacked.getvalue()


def _worksheets(name: str, content: bytes) -> list[Text]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with ZipFile(io.BytesIO(content)) as archive:
            require_readable(name, len(content), sum(each.file_size for each in archive.filelist))
            _require_compact(name, map(archive.read, archive.namelist()))
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        found = (book.get_sheet_by_name(each, load_merged_cells=False) for each in book.sheet_names)
        sheets = {each.name: each.to_python(skip_empty_area=False) for each in found if each.height}
    except (BadZipFile, CalamineError, OSError, RuntimeError, zlib.error) as error:
        raise InputError(_NOT_TEXT.format(name)) from error
    names = [f"{name} (worksheet {title!r})" if len(sheets) > 1 else name for title in sheets]
    return list(map(as_text, names, sheets.values())) or [Text(name, b"")]


def _require_compact(name: str, parts: Iterable[bytes]) -> None:
    """Calamine would make every cell up to a sheet's last row and column, filled or not."""
    empty = 0
    for cells in map(_FILLED_CELL.findall, parts):
        last = max({column for column, _ in cells}, key=lambda each: (len(each), each), default=b"")
        width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(last)))
        height = max(map(int, {row for _, row in cells}), default=0)
        if (empty := empty + max(0, width * height - 4 * len(cells))) > MOST_EMPTY_CELLS:
            raise TooLargeError(
                f"{name} has a worksheet that reaches {last.decode()}{height} and is nearly all "
                "empty. Delete the stray cells, or copy the table to a new file."
            )
