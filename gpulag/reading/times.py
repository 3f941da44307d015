"""The time axis: labels such as 30, 2h or ZT10, ordered by value and unit."""

import re
import unicodedata
from contextlib import suppress
from datetime import datetime
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from gpulag.errors import InputError
from gpulag.wording import listed

_SECONDS = {
    "s sec secs second seconds": 1,
    "min m mins minute minutes": 60,
    "h hr hrs hour hours hpi hpf hpt": 3600,
    "d day days dpi dpf dpt": 86_400,
    "w wk wks week weeks": 604_800,
    "mo month months": 2_629_800,
    "y yr yrs year years": 31_557_600,
}
_UNITS = {name: seconds for names, seconds in _SECONDS.items() for name in names.split()}
_LABEL = re.compile(r"(\D*?)([+-]?(?:\d+(?:[.,]\d*)?|(?<!\w)[.,]\d+)(?:e[+-]?\d\d?)?)(\D*)")
_HYPHENATED = re.compile(r"\w*[^\W\d]-\d")
_GROUPED = re.compile(r"(?<![\d,])[1-9]\d{0,2},\d{3}(?!\d)")
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[ t][\d:]+)?")
_INTERVAL = re.compile(r"(\d+(?:\.\d+)?)-(\d+(?:\.\d+)?) ?([a-z]+)")
_CLOCK = re.compile(r"(\d+):(\d\d)(?::(\d\d))?")


class TimeAxis(NamedTuple):
    labels: list[str]
    position: dict[str, int]
    """For every spelling in the sheet."""
    notes: list[str]


class RealTimes(NamedTuple):
    values: list[float]
    unit: str
    """Such as "min", or "" if the labels name none."""
    is_circadian: bool
    """Whether they count hours of the day, as ZT and CT do."""


def order_times(labels: list[str]) -> TimeAxis:
    """Labels of equal value, such as 60min and 1h, are one time point."""
    spellings = list(dict.fromkeys(labels))
    values, _ = _values(spellings)
    if not values:
        order = listed(spellings, most=100)
        note = f"Times are not all numbers of one kind, so they keep the sheet's order: {order}."
        return TimeAxis(spellings, {label: at for at, label in enumerate(spellings)}, [note])
    axis = sorted(set(values))
    position = {label: axis.index(value) for label, value in zip(spellings, values, strict=True)}
    is_uneven = len({later - earlier for earlier, later in pairwise(axis)}) > 1
    notes = ["Times are unevenly spaced. Only gpulag mine counts lags in steps."] * is_uneven
    return TimeAxis([spellings[values.index(value)] for value in axis], position, notes)


def _values(labels: list[str]) -> tuple[list[Fraction], str]:
    """The numbers, if all are of one kind, and their word. Of several units it is the smallest."""
    shown = listed(labels, most=12)
    plain = [unicodedata.normalize("NFKC", each).casefold().replace("−", "-") for each in labels]
    if any(map(_GROUPED.search, plain)):
        raise InputError(f"a comma in the times could mark decimals or thousands: {shown}")
    # The hyphen joins in day-1, day-2. It is a minus sign in day-1, day0, day1.
    if all(map(_HYPHENATED.match, plain)):
        plain = [label.replace("-", " ", 1) for label in plain]
    if len(numbers := list(filter(None, map(_parse, plain)))) < len(labels):
        return [], ""
    # Zero needs no unit.
    words = {word for number, word in numbers if number or word not in ("", *_UNITS)}
    if len(words) <= 1:
        return [number for number, _ in numbers], "".join(words)
    if not words <= {"", *_UNITS}:
        return [], ""
    if "" in words:
        raise InputError(f"only some times have a unit: {shown}. Give each one its unit.")
    if "m" in words and min(_UNITS[word] for word in words - {"m"}) >= _UNITS["day"]:
        raise InputError(f"m could be minutes or months in {shown}. Write min or mo.")
    unit = min(words, key=_UNITS.__getitem__)
    return [number * _UNITS.get(word, 0) / _UNITS[unit] for number, word in numbers], unit


def _parse(label: str) -> tuple[Fraction, str] | None:
    """A label's number, and its unit or other words."""
    if _DATE.fullmatch(label):
        with suppress(ValueError):
            elapsed = datetime.fromisoformat(label.upper()) - datetime.min
            return Fraction(elapsed.total_seconds()) / _UNITS["d"], "d"
    if clock := _CLOCK.fullmatch(label):
        hours, minutes, seconds = map(int, clock.groups("0"))
        return hours + Fraction(minutes, 60) + Fraction(seconds, 3600), "h"
    if interval := _INTERVAL.fullmatch(label):
        return (Fraction(interval[1]) + Fraction(interval[2])) / 2, interval[3]
    if not (match := _LABEL.fullmatch(label)):
        return None
    before, after = (match[group].strip(" _-.=") for group in (1, 3))
    number = Fraction(match[2].replace(",", "."))
    return number, after if after in _UNITS and before in ("", "t") else f"{before} {after}".strip()


def real_times(labels: list[str], heading: str = "") -> RealTimes | None:
    """If all are numbers of one kind: in the smallest of their units, or else the heading's."""
    values, word = _values(labels)
    if not values:
        return None
    origin = min(values) if _DATE.fullmatch(labels[0].casefold()) else 0
    is_circadian = (word or heading.casefold()).removesuffix(" h") in ("zt", "ct")
    words = ["h" if is_circadian else word, *re.findall("[a-z]+", heading.casefold())]
    seconds = next((_UNITS[each] for each in words if each in _UNITS), None)
    unit = next((names.split()[0] for names, size in _SECONDS.items() if size == seconds), "")
    return RealTimes([float(each - origin) for each in values], unit, is_circadian)
