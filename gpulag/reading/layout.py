"""Where the table lies in a text: its separator, its header, and its rows."""

import csv
import io
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from statistics import mode
from typing import NamedTuple

from gpulag.errors import InputError
from gpulag.limits import MOST_COLUMNS, require_at_most
from gpulag.reading.decoding import Text
from gpulag.reading.numbers import MISSING, is_number
from gpulag.wording import counted

_SEPARATORS = "\t;,| "
_LINES_BEFORE_HEADER = 200
_LEAST_SHARE_FILLED = 0.6


class Header(NamedTuple):
    line: int  # from 1
    separator: str
    cells: list[str]
    matches: int


def find_header(text: Text, expected: Collection[str]) -> Header:
    """The line with most of the `expected` names, or else the first that spans the rows."""
    lines = [line.decode() for line in islice(io.BytesIO(text.content), _LINES_BEFORE_HEADER)]
    n_columns = max(map("".join(lines[-1:]).count, "\t;,"))  # before any line is split
    require_at_most("gpulag", n_columns, MOST_COLUMNS, "columns")
    wanted = {each.casefold() for each in expected}
    best, found = (False, 0, False), None
    for separator in _SEPARATORS if wanted else "":
        for number, line in enumerate(lines, 1):
            cells = next(split_cells([line], separator))
            matches = len(wanted.intersection(map(str.casefold, cells)))
            # Spaces also split a title into words, so they are the last resort.
            if matches and (score := (separator != " ", matches, any(cells[1:]))) > best:
                best, found = score, Header(number, separator, cells, matches)
                if matches == len(wanted):
                    return found
    spanning = _spanning_header(text.name, lines)
    return found if found and (found.separator != " " or spanning.separator == " ") else spanning


def _spanning_header(name: str, lines: list[str]) -> Header:
    numbered = [(number, line) for number, line in enumerate(lines, 1) if not _is_remark(line)]
    if not numbered:
        raise InputError(f"{name} is empty")
    for separator in (mark for mark in _SEPARATORS if any(mark in line for _, line in numbered)):
        records = [next(split_cells([line], separator)) for _, line in numbered]
        # The later lines are rows, whatever titles come first.
        width = mode(_filled_width(cells) for cells in records[len(records) // 2 :])
        has_values = [any(c in MISSING or is_number(c) for c in cells) for cells in records]
        for at, cells in enumerate(records):
            # R's header lacks a cell, but so may a title above the header.
            least = width - (all(has_values[at + 1 : at + 2]) or not has_values[-1])
            is_full = sum(map(bool, cells)) >= _LEAST_SHARE_FILLED * (width - 1)
            if width > 1 and any(cells[1:]) and len(cells) >= least and is_full:
                return Header(numbered[at][0], separator, cells, 0)
    return Header(numbered[0][0], "\t", [numbered[0][1].strip()], 0)


def _is_remark(line: str) -> bool:
    # NumPy and others write the header itself after a #.
    is_comment = line.lstrip('"').startswith(("# ", "##", "!")) and line.rstrip().count("\t") < 2
    return is_comment or not line.strip(_SEPARATORS + '\n"')


def regular_body(text: Text, header: Header) -> tuple[list[str], bytes, int, bool]:
    """The header; one full line and the rows; their lines; and whether each row is surely one."""
    stream = io.BytesIO(text.content)
    content = text.content[sum(map(len, islice(stream, header.line - 1))) :]
    # Most files have the header's separators on each line, and no comment or quote to upset them.
    separator = header.separator.encode()
    ordinary = bytes(set(range(256)) - set(separator + b'\n"#!'))
    skeleton = content.translate(None, ordinary).replace(b'""', b"")
    filled, row = skeleton.rstrip(b"\n") + b"\n", separator * (len(header.cells) - 1) + b"\n"
    is_even = separator != b" " and separator in content[-999_999:].rstrip(b"\n").split(b"\n")[-1]
    if is_even and filled == row * (n_lines := len(filled) // len(row)):
        return header.cells, content, n_lines + len(skeleton) - len(filled) + 1, True
    lines = [line.decode() for line in islice(stream, 1, None)]
    body = [_unless_comment(line, header.separator, len(header.cells)) for line in lines]
    cells = _match_width(text.name, header.cells, body, header.separator, header.line + 1)
    # A full first row tells pandas the width, whatever the rows below leave out.
    top = header.separator.join(map(str, range(len(cells))))
    content = "".join([top, "\n", *body]).encode()
    return cells, content, len(body), b'"' not in content


def split_cells(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True):
        yield list(map(str.strip, cells))


def _unless_comment(line: str, separator: str, width: int) -> str:
    if not line.startswith(("#", "!")):
        return line
    # A full row is a gene, such as the #N/A of a failed look-up, unless it is Perseus's.
    has_values = separator in line.rstrip(f"{separator}\n") and not line.startswith("#!{")
    return line if has_values and line.count(separator) >= width - 1 else "\n"


def _match_width(
    name: str, header: list[str], body: list[str], separator: str, first_line: int
) -> list[str]:
    """The header, with the first cell that R leaves out. A row of another width is an error."""
    widths = {}
    for line, cells in enumerate(split_cells(body, separator), first_line):
        if any(cell.count(separator) >= len(header) - 1 for cell in cells if "\n" in cell):
            raise InputError(f"{name}, line {line}: a quote is left open, and swallows later rows")
        if any(cells):
            widths[line] = len(cells), _filled_width(cells)
    named = _filled_width(header)
    if len({width for width, _ in widths.values()}) == 1 and max(widths.values())[1] == named + 1:
        return ["", *header]
    for line, (width, filled) in widths.items():
        if width < named or filled > len(header):
            fault = f"the row has {counted(width, 'cell')}, but the header has {named}"
            raise InputError(f"{name}, line {line}: {fault}")
    return header


def _filled_width(cells: list[str]) -> int:
    return next((len(cells) - at for at, cell in enumerate(reversed(cells)) if cell), 0)
