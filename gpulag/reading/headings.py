"""The design that column names spell out, such as liver_ZT4_rep2 or 2X_1."""

import re
from collections import defaultdict
from itertools import pairwise
from pathlib import PureWindowsPath

import pandas as pd

from gpulag.errors import InputError
from gpulag.wording import listed

_GAP = r"[\s_.,:;|()-]"
_NUMBER = r"\d+(?:\.\d+(?=[a-z]|[\s_]|$))?"
_UNIT = r"secs?|s|min(?:ute)?s?|m|h(?:ou)?rs?|h|days?|d|w(?:ee)?ks?|w|months?|mo|[hdw]p[ift]|dap"
_TIME_WORD = r"zt|ct|time|tp|t|day|d|hour|hr|h|min|week|wk"
_START, _END = r"(?<![^\W_])", r"(?![^\W_])"
_SIGN = r"(?:(?<![^\s_])-)?"
_TIME = re.compile(
    rf"{_START}(?:(?:t[_ ]?)?{_SIGN}{_NUMBER} ?(?:{_UNIT})|(?:{_TIME_WORD})[ _-]?{_NUMBER}){_END}",
    re.IGNORECASE,
)
_REPLICATE = re.compile(
    rf"(?:(?:{_START}(?:bio(?:logical)?|tech(?:nical)?){_GAP}?)?rep(?:licate)?|{_START}(?:r|br|sample))"
    rf"{_GAP}?\d+{_END}|{_START}rep(?:licate)?{_GAP}?[a-h]{_END}",
    re.IGNORECASE,
)
_TRAILING = re.compile(r"(.*?)(\d+(?:\.\d+)?)")
_APART = re.compile(r"(.*[\W_])?\d+")
_LETTER = re.compile(rf"(.+?){_GAP}([A-Fa-f])")
_FILE_ENDING = re.compile(
    r"([._]?(Aligned|sorted\w*|out|dedup|markdup|filtered))*\.(bam|sam|cram|cel(\.gz)?)$",
    re.IGNORECASE,
)
# More than this many, numbered alike in every condition, are as likely a time course.
_MOST_BARE_REPLICATES = 4


def short_names(headings: list[str]) -> list[str]:
    """Without the folders and endings that featureCounts and its like leave on them."""
    paths = [PureWindowsPath(each) if _FILE_ENDING.search(each) else None for each in headings]
    names = [_FILE_ENDING.sub("", path.name) for path in paths if path]
    use_folder = len(set(names)) < len(names)
    return [
        heading if not path else path.parent.name if use_folder else _FILE_ENDING.sub("", path.name)
        for heading, path in zip(headings, paths, strict=True)
    ]


def spells_a_design(heading: str) -> bool:
    return bool(_REPLICATE.search(heading) or _TIME.search(heading) or _APART.fullmatch(heading))


def infer_design(
    file: str, headings: list[str], *, numbers_are_replicates: bool
) -> tuple[pd.DataFrame, str]:
    """The columns `condition` and perhaps `time`, and a note on what was read."""
    names = short_names(headings)
    unnumbered, replicates = _extract(_REPLICATE, names)
    stems, times = _extract(_TIME, unnumbered)
    if not all(times):  # then they are part of some conditions' names
        stems, times = unnumbered, []
    hint, is_replicated = "", any(replicates)

    if times:
        after_time = (name.rpartition(time)[2] for name, time in zip(names, times, strict=True))
        if not is_replicated and all(re.fullmatch(rf"{_GAP}+\d\d?", each) for each in after_time):
            stems, is_replicated = _split(stems)[0], True
    else:
        keys, numbers = _split(stems)
        if not is_replicated and len(set(keys)) < len(set(stems)):
            if _count_replicates(keys, numbers, is_sure=numbers_are_replicates):
                stems, is_replicated = keys, True
                hint = " If those numbers are times, give a `design` sheet with a `time` column."
            elif not _are_times(stems, is_replicated=False):
                raise _ambiguous(
                    file, headings, "number could be a time, a replicate or part of a name"
                )
        if _are_times(stems, is_replicated=is_replicated):
            (stems, times), hint = _split(stems), ""
    letters = [match[1] for match in map(_LETTER.fullmatch, stems) if match]
    if not is_replicated and len(letters) == len(stems) and 1 < len(set(letters)) < len(set(stems)):
        raise _ambiguous(file, headings, "letter could be a replicate or part of a name")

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


def _extract(pattern: re.Pattern[str], names: list[str]) -> tuple[list[str], list[str]]:
    """Each name without its last match, and that match."""
    rests, found = [], []
    for name in names:
        match = [None, *pattern.finditer(name)][-1]
        parts = (name[: match.start()], name[match.end() :]) if match else (name,)
        rests.append("_".join(filter(None, map(_trim, parts))) if match else name)
        found.append(match[0] if match else "")
    return rests, found


def _trim(text: str) -> str:
    # A hyphen at the end may be the minus of CD4- or -/-.
    return re.sub(r"^[\s_.,:;|)-]+|(?:[\s_.,:;|(]+|(?<=\w)-)$", "", text)


def _split(names: list[str]) -> tuple[list[str], list[str]]:
    """Each name without its trailing number, and that number."""
    matches = [(name, _TRAILING.fullmatch(name)) for name in names]
    return [_trim(m[1]) if m else name for name, m in matches], [
        m[2] if m else "" for _, m in matches
    ]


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
    # One may have failed, but the same gap everywhere is a design.
    has_no_design = is_counting or any(each != groups[0] for each in groups)
    is_few = is_sure or max(map(len, groups)) <= _MOST_BARE_REPLICATES
    return (
        is_few
        and has_no_design
        and all(1 <= each[0] <= each[-1] <= len(each) + 2 for each in groups)
    )


def _are_times(names: list[str], *, is_replicated: bool) -> bool:
    """Trailing numbers are times if the conditions share them, and they do not merely count."""
    if not all(map(_APART.fullmatch, names)):
        return False
    groups = _grouped(*_split(names))
    longest = max(groups, key=len)
    if len(longest) < 3 or not all(set(each) <= set(longest) for each in groups):
        return False
    if any(each % 1 for each in longest) and longest != sorted(longest):
        return False  # a row of values, in a file that has no header
    return is_replicated or max(longest) - min(longest) >= len(longest)


def _ambiguous(file: str, headings: list[str], doubt: str) -> InputError:
    return InputError(
        f"in the columns of {file}, such as {listed(headings, most=3)}, the last {doubt}. "
        "Give a `design` sheet with each column's name, condition and time, "
        "or name the columns like liver_4h_rep2."
    )
