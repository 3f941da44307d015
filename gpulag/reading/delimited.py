"""Delimited text: finding its separator and header, and splitting it into cells."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from math import inf
from typing import Any, Self

import pandas as pd
from charset_normalizer import from_bytes

from gpulag.errors import InputError
from gpulag.wording import counted

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = "\t;,| "
_LINES_BEFORE_HEADER = 200
_NAME_HEADING = re.compile(r"(gene|probe|column|sample)?[ ._]?(id|name)?(?<=.)", re.IGNORECASE)


@dataclass(frozen=True)
class Delimited:
    name: str
    separator: str
    header: list[str]
    body: bytes
    first_line: int
    """The line of the file at which `body` begins, from 1."""

    @classmethod
    def parse(cls, name: str, content: bytes, expected: Collection[str]) -> Self:
        """The header is the line that holds most of the `expected` names, in any letter case."""
        lines = io.StringIO(_decode(name, content), newline=None).readlines()
        try:
            at, separator, header = _find_header(name, lines, expected)
            body = [_unless_comment(line, separator, len(header)) for line in lines[at + 1 :]]
            header = _match_width(name, header, body, separator, first_line=at + 2)
        except csv.Error as error:
            raise InputError(
                f"{name} cannot be split into cells (is a quote left open?): {error}"
            ) from error
        return cls(name, separator, header, "".join(body).encode(), at + 2)

    def cells(self, columns: list[int], **options: Any) -> pd.DataFrame:
        """Some columns, labelled by position, with the line number as the index."""
        # A full first row tells pandas the width, whatever the rows below leave out.
        top = self.separator.join(map(str, range(len(self.header)))) + "\n"
        try:
            cells: pd.DataFrame = pd.read_csv(
                io.BytesIO(top.encode() + self.body),
                sep=self.separator,
                header=0,
                names=range(len(self.header)),
                usecols=columns,
                index_col=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                **options,
            )
        except pd.errors.ParserError as error:
            raise InputError(f"{self.name} is not a table that can be read: {error}") from error
        cells.index += self.first_line
        return cells[columns]

    def text(self, columns: list[int]) -> pd.DataFrame:
        cells = self.cells(columns, dtype=object, na_filter=False)
        return cells.map(str.strip)

    def name_column(self, reserved: Collection[int]) -> int:
        """The column that names the rows: the first, unless R or pandas put row numbers there."""
        if self.header[0] or len(self.header) < 2 or 1 in reserved:
            return 0
        cells = [cell for cell in self.text([0])[0] if cell]
        if _NAME_HEADING.fullmatch(self.header[1]):  # then filtering may have left gaps
            return int(all(cell.isdigit() for cell in cells))
        return int(any(cells == [str(base + n) for n in range(len(cells))] for base in (0, 1)))

    def find(self, column: str) -> int | None:
        return find_column(self.name, self.header, column)


def find_column(file: str, header: list[str], column: str) -> int | None:
    """An exact match of the name wins over one that ignores case."""
    matches = [at for at, name in enumerate(header) if name == column] or [
        at for at, name in enumerate(header) if name.casefold() == column.casefold()
    ]
    if len(matches) > 1:
        raise InputError(f"{file} has {len(matches)} columns named {column!r}")
    return matches[0] if matches else None


def _decode(name: str, content: bytes) -> str:
    if content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.decompress(content)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{name} is a damaged gzip file: {error}") from error
    # Tables have too little prose to judge by, so the first encoding that can decode them wins.
    matches = from_bytes(
        content, cp_isolation=_ENCODINGS, threshold=inf, preemptive_behaviour=False
    )
    text = str(min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default="\0"))
    if "\0" in text:
        raise InputError(f"{name} is not a text file. Save it as tab-separated text or as CSV.")
    return text


def _records(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True):
        yield [cell.strip() for cell in cells]


def _find_header(
    name: str, lines: list[str], expected: Collection[str]
) -> tuple[int, str, list[str]]:
    wanted = {each.casefold() for each in expected}
    best, found = (False, -1, False), None
    for separator in _SEPARATORS:
        for at, line in enumerate(lines[:_LINES_BEFORE_HEADER]):
            cells = next(_records([line], separator))
            matches = len(wanted.intersection(map(str.casefold, cells)))
            # Spaces also split a title into words, so they are the last resort.
            score = (matches > 0 and separator != " ", matches, any(cells[1:]))
            if any(cells) and score > best:
                best, found = score, (at, separator, cells)
                if matches == len(wanted):
                    return found
    if found is None:
        raise InputError(f"{name} is empty")
    return found


def _unless_comment(line: str, separator: str, width: int) -> str:
    if not line.startswith(("#", "!")):
        return line
    # A full row with values is a gene, such as the #N/A of a failed look-up.
    has_values = separator in line.rstrip(f"{separator}\n")
    return line if has_values and line.count(separator) >= width - 1 else "\n"


def _match_width(
    name: str, header: list[str], body: list[str], separator: str, first_line: int
) -> list[str]:
    """The header, with the first cell that R leaves out. A row of another width is an error."""
    is_plain = separator != " " and not any('"' in line for line in body)
    if is_plain and all(line.count(separator) + 1 == len(header) for line in body):
        return header
    widths = {}
    for line, cells in enumerate(_records(body, separator), first_line):
        if any(cell.count(separator) >= len(header) - 1 for cell in cells if "\n" in cell):
            raise InputError(f"{name}, line {line}: a quote is left open, and swallows later rows")
        if any(cells):
            widths[line] = len(cells), _filled_width(cells)
    named = _filled_width(header)
    if (
        len({cells for cells, _ in widths.values()}) == 1
        and max(filled for _, filled in widths.values()) == named + 1
    ):
        return ["", *header]
    for line, (width, filled) in widths.items():
        if width < named or filled > len(header):
            raise InputError(
                f"{name}, line {line}: the row has {counted(width, 'cell')}, "
                f"but the header has {named}"
            )
    return header


def _filled_width(cells: list[str]) -> int:
    return next((len(cells) - at for at, cell in enumerate(reversed(cells)) if cell), 0)
