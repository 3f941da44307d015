"""A file's bytes as UTF-8 text with plain line ends. A workbook gives one text for each sheet."""

import gzip
import io
import zlib
from datetime import datetime
from math import inf
from typing import NamedTuple
from zipfile import BadZipFile

import pandas as pd
from charset_normalizer import from_bytes

from gpulag.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


class Text(NamedTuple):
    name: str
    content: bytes
    is_from_cells: bool = False
    """Whether it was written here, from a workbook or DataFrame, with plain decimal points."""


def decode(name: str, content: bytes) -> list[Text]:
    if content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.decompress(content)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{name} is a damaged gzip file: {error}") from error
    if content.startswith(b"PK\x03\x04"):
        return _worksheets(name, content)
    # Tables have too little prose to judge by, so the first encoding that can decode them wins.
    matches = from_bytes(
        content, cp_isolation=_ENCODINGS, threshold=inf, preemptive_behaviour=False
    )
    match = min(matches, key=lambda each: _ENCODINGS.index(each.encoding), default=None)
    if match and (match.encoding != "utf_8" or match.bom):
        content = str(match).encode()
    if not match or b"\0" in content:
        raise _not_text(name)
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return [Text(name, content)]


def as_text(name: str, table: pd.DataFrame, *, header: bool = True) -> Text:
    cells = table.astype(object).map(cell_text)
    content = cells.to_csv(sep="\t", index=False, header=header, lineterminator="\n").encode()
    return Text(name, content, is_from_cells=True)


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


def _worksheets(name: str, content: bytes) -> list[Text]:
    try:
        sheets = pd.read_excel(
            io.BytesIO(content), None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    except (BadZipFile, KeyError, OSError, ValueError, SyntaxError, zlib.error) as error:
        raise _not_text(name) from error
    filled = {title: sheet for title, sheet in sheets.items() if not sheet.empty}
    return [
        as_text(f"{name} (worksheet {title!r})" if len(filled) > 1 else name, sheet, header=False)
        for title, sheet in filled.items()
    ] or [Text(name, b"")]


def _not_text(name: str) -> InputError:
    return InputError(f"{name} is not a text file or an .xlsx workbook. Save it as one, or as CSV.")
