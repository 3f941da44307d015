"""The design that column names spell out, such as liver_ZT4_rep2 or 2X_1."""

import re
from collections import defaultdict
from itertools import groupby, pairwise

import pandas as pd

from gpulag.errors import InputError
from gpulag.reading.heading_parts import (
    APART,
    GAP,
    as_first_written,
    short_names,
    spells_a_design,
    split_numbers,
    split_replicates,
    split_times,
)
from gpulag.wording import listed

_LETTER = re.compile(rf"(.+?){GAP}([A-Fa-f])")
# More than this many, numbered alike in every condition, are as likely a time course.
_MOST_BARE_REPLICATES = 4
_LATEST_FIRST_TIME = 100
_NUMBER_IN_DOUBT = "a number could be a time, a replicate or part of a name"


class _UnclearError(Exception):
    pass


def infer_design(
    file: str, headings: list[str], *, numbers_are_replicates: bool
) -> tuple[pd.DataFrame, str]:
    """The columns `condition` and perhaps `time`, and a note on what was read."""
    try:
        stems, times, hint = _interpret(
            as_first_written(short_names(headings)), numbers_are_replicates
        )
    except _UnclearError as doubt:
        raise InputError(
            f"in the columns of {file}, such as {listed(headings, most=3)}, {doubt}. "
            "Give a `design` sheet with each column's name, condition and time, "
            "or name the columns like liver_4h_rep2."
        ) from None
    design = pd.DataFrame(
        {"condition": [stem or "all" for stem in stems]} | ({"time": times} if times else {})
    )
    meanings = design.drop_duplicates()
    shown = "; ".join(
        f"{headings[at]!r} is {' at '.join(map(repr, meanings.loc[at]))}"
        for at in meanings.index[:4]
    )
    more = "; and so on" if len(meanings) > 4 else ""
    return design, f"The design was read from the column names: {shown}{more}.{hint}"


def _interpret(names: list[str], numbers_are_replicates: bool) -> tuple[list[str], list[str], str]:
    """Conditions, times if there are any, and a hint on what was assumed."""
    odd = [name for name in names if not spells_a_design(name)]
    unnumbered, replicates = split_replicates(names)
    stems, times = split_times(unnumbered)
    if not times and odd and len(names) - len(odd) >= max(2, len(odd)):
        raise _UnclearError(f"{listed(odd)} could be data or annotation, being unlike the others")
    is_replicated, hint = any(replicates), ""

    if times:
        _require_plain_times(names, stems, times)
        if not is_replicated:
            stems = _without_bare_replicates(names, stems, times)
        return stems, times, hint
    keys, numbers = split_numbers(stems)
    if not is_replicated and len(set(keys)) < len(set(stems)):
        if _count_replicates(keys, numbers, is_sure=numbers_are_replicates):
            stems, is_replicated = keys, True
            hint = " If those numbers are times, give a `design` sheet with a `time` column."
        elif not _are_times(stems, is_replicated=False):
            raise _UnclearError(_NUMBER_IN_DOUBT)
    if _are_times(stems, is_replicated=is_replicated):
        stems, times = split_numbers(stems)
        _require_plain_times(names, stems, times)
        return stems, times, ""
    letters = [match[1] for match in map(_LETTER.fullmatch, stems) if match]
    if not is_replicated and len(letters) == len(stems) and 1 < len(set(letters)) < len(set(stems)):
        raise _UnclearError("the last letter could be a replicate or part of a name")
    return stems, times, hint


def _require_plain_times(names: list[str], stems: list[str], times: list[str]) -> None:
    if all("." in time for time in times) and all(
        re.search(r"\.[1-4]$", time) or f".{time}" in name
        for name, time in zip(names, times, strict=True)
    ):
        raise _UnclearError("a dot could mark decimals or a replicate")
    if not any(stems) and len(list(groupby(names))) > len(set(names)):
        raise _UnclearError("the times repeat, as replicates or as samples that a row above names")


def _without_bare_replicates(names: list[str], stems: list[str], times: list[str]) -> list[str]:
    """Beside a stated time, a last number is a replicate. Other numbers or letters may be."""
    after_time = [name.rpartition(time)[2] for name, time in zip(names, times, strict=True)]
    keys = split_numbers(stems)[0]
    if all(re.fullmatch(rf"{GAP}+\d\d?", each) for each in after_time):
        return keys
    if all(re.fullmatch(rf"{GAP}+[A-Fa-f]", each) for each in after_time):
        raise _UnclearError("the last letter could be a replicate or part of a name")
    if all(map(APART.fullmatch, stems)) and len(set(keys)) < len(set(stems)):
        raise _UnclearError(_NUMBER_IN_DOUBT)
    return stems


def _grouped(keys: list[str], numbers: list[str]) -> list[list[float]]:
    """The distinct numbers of each key, in their order."""
    groups = defaultdict(list)
    for key, number in dict.fromkeys(zip(keys, numbers, strict=True)):
        groups[key].append(float(number))
    return list(groups.values())


def _count_replicates(keys: list[str], numbers: list[str], *, is_sure: bool) -> bool:
    """They do if they run on through the conditions, or go from 1 to a few in each."""
    if not all(numbers) or len(groups := [sorted(each) for each in _grouped(keys, numbers)]) < 2:
        return False
    is_counting = all(b - a == 1 for each in groups for a, b in pairwise(each))
    if is_counting and len(set(numbers)) == len(numbers):
        return True
    # One may have failed, but not in every condition.
    fullest = max(groups, key=len)
    is_few = is_sure or len(fullest) <= _MOST_BARE_REPLICATES
    return is_few and {number for each in groups for number in each} == set(
        range(1, len(fullest) + 1)
    )


def _are_times(names: list[str], *, is_replicated: bool) -> bool:
    """Trailing numbers are times if the conditions share them, and they do not merely count."""
    if not all(map(APART.fullmatch, names)):
        return False
    groups = _grouped(*split_numbers(names))
    longest = max(groups, key=len)
    if len(longest) < 3 or not all(set(each) <= set(longest) for each in groups):
        return False
    if any(each % 1 for each in longest) and longest != sorted(longest):
        return False  # a row of values, in a file that has no header
    if min(longest) > _LATEST_FIRST_TIME:
        return False
    return is_replicated or max(longest) - min(longest) >= len(longest)
