"""The time axis: labels such as 30, 2h or ZT10, ordered by value and unit."""

import re
from contextlib import suppress
from datetime import datetime
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from gpulag.errors import InputError
from gpulag.wording import listed

_SECONDS = {
    "s sec secs second seconds": 1,
    "m min mins minute minutes": 60,
    "h hr hrs hour hours": 3600,
    "d day days": 86_400,
    "w wk wks week weeks": 604_800,
    "mo month months": 2_629_800,
    "y yr yrs year years": 31_557_600,
}
_UNITS = {name: seconds for names, seconds in _SECONDS.items() for name in names.split()}
# A hyphen after a word joins, as in day-3. It is a minus sign only at the start or after a space.
_LABEL = re.compile(
    r"(\D*?)[\s_]*((?:(?<!\w)[+-])?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d{1,2})?)[\s_]*(\D*)"
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[ t][\d:]+)?")
_CLOCK = re.compile(r"(\d+):(\d\d)(?::(\d\d))?")


class TimeAxis(NamedTuple):
    labels: list[str]
    position: dict[str, int]
    """For every spelling in the sheet."""
    notes: list[str]


def order_times(labels: list[str]) -> TimeAxis:
    """Labels of equal value, such as 60min and 1h, are one time point."""
    spellings = list(dict.fromkeys(labels))
    values = _values(spellings)
    if values is None:
        order = listed(spellings, most=100)
        note = f"Times are not all numbers, so they keep the sheet's order: {order}."
        return TimeAxis(spellings, {label: at for at, label in enumerate(spellings)}, [note])
    axis = sorted(set(values))
    position = {label: axis.index(value) for label, value in zip(spellings, values, strict=True)}
    uneven = len({later - earlier for earlier, later in pairwise(axis)}) > 1
    notes = [
        "Times are unevenly spaced: lags count steps, and start_time has the real time."
    ] * uneven
    return TimeAxis([spellings[values.index(value)] for value in axis], position, notes)


def _values(labels: list[str]) -> list[Fraction] | None:
    parts = [_parse(label) for label in labels]
    if None in parts:
        return None
    numbers = [part for part in parts if part]
    words = {word for number, word in numbers if number}  # zero is zero in any unit
    if len(words) <= 1:
        return [number for number, _ in numbers]
    if not words <= _UNITS.keys():
        if words & _UNITS.keys() and words <= {"", *_UNITS}:
            raise InputError(
                f"only some times have a unit: {listed(labels, most=12)}. Give each one."
            )
        return None
    if "m" in words and min(_UNITS[word] for word in words - {"m"}) >= _UNITS["day"]:
        raise InputError(
            f"m could be minutes or months in {listed(labels, most=12)}. Write min or mo."
        )
    return [number * _UNITS.get(word, 0) for number, word in numbers]


def _parse(label: str) -> tuple[Fraction, str] | None:
    """A label's number, and its unit or other word."""
    label = label.casefold().replace("−", "-")
    if _DATE.fullmatch(label):
        with suppress(ValueError):
            return Fraction(
                (datetime.fromisoformat(label.upper()) - datetime.min).total_seconds()
            ), "-"
    if clock := _CLOCK.fullmatch(label):
        return Fraction(
            sum(int(part or 0) * 60 ** (2 - at) for at, part in enumerate(clock.groups()))
        ), ":"
    if not (match := _LABEL.fullmatch(label)):
        return None
    before, number, after = (
        part.strip(" _-.=") if at != 1 else part for at, part in enumerate(match.groups())
    )
    return Fraction(
        number.replace(",", ".")
    ), after if after in _UNITS else f"{before} {after}".strip()
