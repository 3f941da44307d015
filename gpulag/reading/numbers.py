"""Cells as numbers, however the file spells them."""

import re
from functools import partial

import numpy as np
import pandas as pd

from gpulag.errors import InputError
from gpulag_backends import Array

_NO_VALUE = " NA N/A NaN null None <NA> #N/A #NV #NUM! #DIV/0! - ."
MISSING = {case for word in _NO_VALUE.split(" ") for case in (word, word.lower(), word.upper())}
TOTAL = re.compile(r"(grand )?totals?:?|mean|average", re.I)

_EXPONENT = r"(?:[eE][+-]?\d+)?"
_SPACES = " \u00a0\u202f'\u2019"
_SPELLINGS = {
    decimal: re.compile(
        rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[{group}{_SPACES}]\d{{3}})+|\d+)(?:[{decimal}]\d*)?"
        rf"|[{decimal}]\d+){_EXPONENT}|[+-]?(?i:inf|infinity)"
    )
    for decimal, group in (".,", ",.")
}
"""What a number looks like with each decimal mark."""
_PLAIN = re.compile(rf"-?\d+(?:[.,]\d+)?{_EXPONENT}")
_COUNT = re.compile(r"[+−-]?(\d+|[1-9]\d{0,2}\.\d{3}|(?i:inf))")
_FEWEST_WHOLE_BESIDE_COMMAS = 20


def is_number(cell: str) -> bool:
    return any(each.fullmatch(cell.replace("−", "-")) for each in (_PLAIN, *_SPELLINGS.values()))


def are_mostly_numbers(cells: list[str]) -> bool:
    """Whether at least half of the distinct cells are numbers, so that many an n.d. is one."""
    present = [cell for cell in dict.fromkeys(cells) if cell not in MISSING]
    half = (len(present) + 1) // 2
    return all(map(_PLAIN.fullmatch, present[:half])) or sum(map(is_number, present)) >= half


def rough_numbers(cells: list[str]) -> Array:
    """Floats to judge by, not to keep: a comma marks decimals, and what is unclear is NaN."""
    return np.array([float(c.replace(",", ".") if _PLAIN.fullmatch(c) else "nan") for c in cells])


def numbers_from_text(name: str, header: list[str], text: pd.DataFrame) -> Array:
    """Floats, or an error that says where a cell is not a number or is ambiguous."""
    codes, spellings = pd.factorize(text.to_numpy().ravel())
    place = partial(_place, header, text, codes)
    plain = ["" if cell in MISSING else cell.replace("−", "-") for cell in spellings]
    point, comma = (
        np.array([not cell or bool(pattern.fullmatch(cell)) for cell in plain], dtype=bool)
        for pattern in _SPELLINGS.values()
    )
    if not (point | comma).all():
        raise InputError(f"{name}, {place(np.argmin(point | comma))} is not a number")
    if not point.all() and not comma.all():
        raise InputError(
            f"{name} mixes decimal marks: {place(np.argmin(point))} has a comma, "
            f"and {place(np.argmin(comma))} has a point. Use one of them."
        )
    unsettled = [at for at, cell in enumerate(plain) if "," in cell] * bool(all(point & comma))
    # Many whole numbers that all stop short of 1000 show where the larger ones went.
    digits = [len(cell) for cell in plain if cell.isdigit()]
    if unsettled and (len(digits) < _FEWEST_WHOLE_BESIDE_COMMAS or max(digits) > 3):
        raise InputError(
            f"{name}, {place(unsettled[0])} could hold a decimal comma or a thousands "
            "separator. Save the file with decimal points and no thousands separators."
        )
    marks = str.maketrans(",", ".", _SPACES + ("," if point.all() else "."))
    numbers = np.array([float(cell.translate(marks) or "nan") for cell in plain])
    return numbers[codes].reshape(text.shape)


def could_be_count(cell: str) -> bool:
    return cell in MISSING or bool(_COUNT.fullmatch(cell))


def require_no_thousands(name: str, header: list[str], text: pd.DataFrame) -> None:
    """Refuse whole numbers mixed with the likes of 1.046, unless they are only 0 and a floor."""
    codes, spellings = pd.factorize(text.to_numpy().ravel())
    whole = np.array([cell.isdigit() and cell != "0" for cell in spellings])
    is_floor = whole.sum() <= 1 and whole[codes].sum() != 1
    grouped = np.array(["." in cell and cell not in MISSING for cell in spellings])
    if all(map(could_be_count, spellings)) and grouped.any() and not is_floor:
        raise InputError(
            f"{name}, {_place(header, text, codes, np.argmax(grouped))} could hold a decimal point "
            "or a thousands separator. Save the file without thousands separators or, if it is a "
            f"decimal, write it as {spellings[np.argmax(grouped)]}0."
        )


def _place(header: list[str], text: pd.DataFrame, codes: Array, code: int | np.intp) -> str:
    row, column = divmod(int(np.argmax(codes == code)), text.shape[1])
    heading = header[int(text.columns[column])]
    return f"line {text.index[row]}, column {heading!r}: {text.iat[row, column]!r}"
