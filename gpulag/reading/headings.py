"""The design that column names spell out, such as liver_ZT4_rep2 or 2X_1, and what is in doubt."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from math import gcd
from operator import itemgetter

import pandas as pd

from gpulag.reading import heading_parts as parts
from gpulag.wording import listed

_APART = re.compile(r"(.*[\W_])?\d+")
# More than this many, numbered alike in every condition, are as likely a time course.
_MOST_BARE_REPLICATES = 4
_LATEST_FIRST_TIME = 100
_FIRST_OF_A_SERIES = re.compile(r"(?<![\d.])0?1(?!\d)|(?<=\D\.)1(?!\d)|(?<![A-Z])[AI](?![A-Za-z])")
_UNIT_OF_WORK = re.compile(r"(run|batch|exp|set|plate|inj|day|mouse|donor|patient|bio|_n)0?$", re.I)
_LIKE_A_TIME = re.compile(r"(^|[\W_])\d+($|h|min)")
_BARCODE = re.compile(r"[\W_][ACGT]{6,}$")
_DOT_IN_DOUBT = "a dot could mark decimals or a replicate"


def infer_design(headings: list[str], *, are_libraries: bool) -> tuple[pd.DataFrame, list[str]]:
    """The best reading, as the columns `condition` and perhaps `time`, and its doubts."""
    names = parts.as_first_written(parts.without_runs(parts.short_names(headings)))
    doubts = []
    if all(re.search(r"\d\.[1-4]$", name) for name in names):
        doubts.append(_DOT_IN_DOUBT)
        names = [f"{name[:-2]}_rep{name[-1]}" for name in names]
    stems, replicates = parts.split_replicates(names)
    stems, times = parts.split_times(stems)
    keys, numbers = parts.split_numbers(stems)
    if not replicates and times:
        # Beside a stated time, a last number is a replicate.
        last = parts.split_last(stems)[1]
        is_last = all(map(str.endswith, names, last)) and not any(map(str.endswith, names, times))
        if is_last and all(re.fullmatch(r"\d\d?", each) for each in last):
            stems, replicates = keys, numbers
        elif is_last and all(re.fullmatch(r"[A-Fa-f]", each) for each in last):
            stems = [stem[:-2] for stem in stems]
            doubts.append("the last letter could be a replicate or part of a name")
    elif not replicates and len(set(keys)) < len(set(stems)):
        if _are_replicates(keys, numbers, are_libraries):
            stems, replicates = keys, numbers
        elif not _are_times(stems, is_replicated=False):
            doubts.append("a number could be a time, a replicate or part of a name")
            if all(map(_APART.fullmatch, stems)):
                is_counted = len(set(keys)) > 1 and min(map(float, numbers)) == 1
                stems, times = keys, [] if is_counted else numbers
    if not times and _are_times(stems, is_replicated=bool(replicates)):
        stems, times = parts.split_numbers(stems)
    design = pd.DataFrame({"condition": [stem or "all" for stem in stems]})
    doubts = doubts or list(_doubts(names, stems, times, replicates))
    return design.assign(time=times) if times else design, doubts


def _doubts(
    names: list[str], stems: list[str], times: list[str], replicates: list[str]
) -> Iterator[str]:
    """The ways in which a reading fails to make a sensible design."""
    slots = set(zip(stems, times or stems, strict=True))
    if len(slots) == 1 < len(names):
        yield "all columns would be replicates of one condition"
    if len(set(replicates)) > 1 and len(slots) == len(names):
        yield "the names have replicates, but no two are alike in the rest"
    if runs := [stem for stem in stems if parts.RUN.match(stem) or _BARCODE.search(stem)]:
        yield f"accessions or barcodes such as {runs[0]!r} say nothing of the design"
    # A last part that is each column's own, such as a barcode, may hide the replicates.
    heads, tails = parts.split_last(stems)
    unmarked = {*stems, *(heads if len(set(tails)) == len(names) else ())}
    if not replicates and (series := _series(unmarked, has_times=bool(times))):
        yield f"{listed(series, most=4)} could be replicates or conditions"
    n_marked = sum(map(parts.states_time_or_replicate, names))
    if not times and not replicates and len(names) < 2 * n_marked:
        yield "only some of the names have a time or a replicate"
    # As 2h_mad is to 2h, and the wt_0 of wt_0_3h to wt.
    longer = [head for head, tail in zip(heads, tails, strict=True) if tail.isdigit()]
    is_uneven = not {*stems}.isdisjoint(longer)
    longer = [m[1] for name in names if (m := re.fullmatch(r"(.+)[\W_][A-Za-z]+", name))]
    is_uneven |= not (replicates or {*names}.isdisjoint(longer))
    if (times and is_uneven) or (any(stems) and not all(stems)):
        yield "some of the names have a part that others lack"
    if times and all("." in t and f".{t}" in name for name, t in zip(names, times, strict=True)):
        yield _DOT_IN_DOUBT
    if len(set(times)) < 2:
        if times and len(set(stems)) > 1 and all(map(_LIKE_A_TIME.search, stems)):
            yield f"all columns would be at {times[0]!r}, but another number could be the time"
        return
    widths = {m[0]: len(m[0]) for time in times if (m := re.search(r"\d+", time))}
    if padded := [n for n, width in widths.items() if n[0] == "0" and width > min(widths.values())]:
        yield f"{listed(padded)} in the times could lack a decimal point"
    if not any(stems) and not replicates and len(list(groupby(names))) > len(set(names)):
        yield "the times repeat, as replicates or as samples that a row above names"
    n_times = Counter(stem for stem, _ in slots)
    lone = [stem for stem in dict.fromkeys(stems) if n_times[stem] == 1]
    if len(lone) < len(n_times):  # a control may have one time, but not a variant of another name
        others = tuple(stem for stem, count in n_times.items() if count > 1)
        lone = [stem for stem in lone if re.search(r"\d", stem) or stem.startswith(others)]
    if lone:
        yield f"{listed(lone)} would each be a sample with only one time"


def _series(stems: set[str], *, has_times: bool) -> list[str]:
    """Names that differ as replicates do, by 1 and 2 or A and B. One pair may be gal1 and gal2."""
    found, is_apart = [], False
    for stem in sorted(stems):
        for m in _FIRST_OF_A_SERIES.finditer(re.sub(r"(?<=[\W_\d])a$", "A", stem)):
            before, after = stem[: m.end() - 1], stem[m.end() :]
            second = before + {"1": "2", "A": "B", "a": "b", "I": "II"}[stem[m.end() - 1]] + after
            if second in stems and not after[:1].isalnum():
                found += [stem, second]
                is_joined = stem[: m.start()][-1:].isalnum()
                is_apart |= not is_joined and (has_times or m[0].isdigit())
                is_apart |= bool(_UNIT_OF_WORK.search(f"_{before}"))
    return found if is_apart or len(found) > 2 else []


def _grouped(keys: list[str], numbers: list[str]) -> list[list[float]]:
    """The distinct numbers of each key, in their order."""
    pairs = sorted(dict.fromkeys(zip(keys, numbers, strict=True)), key=itemgetter(0))
    return [[float(number) for _, number in own] for _, own in groupby(pairs, itemgetter(0))]


def _are_replicates(keys: list[str], numbers: list[str], are_libraries: bool) -> bool:
    """They are if they run on through the conditions, or go from 1 to a few in each."""
    if not all(numbers) or len(groups := _grouped(keys, numbers)) < 2:
        return False
    if len(set(numbers)) == len(numbers):
        return all(max(each) - min(each) == len(each) - 1 for each in groups)
    most = max(map(len, groups))  # one may have failed, but not in every condition
    is_few = are_libraries or most <= _MOST_BARE_REPLICATES
    return is_few and set(map(float, numbers)) == set(range(1, most + 1))


def _are_times(names: list[str], *, is_replicated: bool) -> bool:
    """Trailing numbers are times if the conditions share them, and they do not merely count."""
    if not all(map(_APART.fullmatch, names)):
        return False
    keys, numbers = parts.split_numbers(names)
    groups = _grouped(keys, numbers)
    longest = max(groups, key=len)
    first, last = min(longest), max(longest)
    if len(longest) < 3 or first > _LATEST_FIRST_TIME or not {*map(float, numbers)} <= {*longest}:
        return False
    if any(each % 1 for each in longest):
        return longest == sorted(longest)
    if is_replicated or (not any(keys) and first != 1):
        return True
    if first == 0:
        return last >= len(longest)
    is_sparse = last >= 2 * len(longest) and (last - first >= len(longest) or not any(keys))
    return is_sparse and (len(groups) > 1 or not any(keys) or gcd(*map(int, longest)) > 1)
