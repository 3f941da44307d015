"""The parts of a column's name: a file's path and ending, a time, a replicate, a number."""

import re
from collections import defaultdict
from pathlib import PureWindowsPath

GAP = r"[\s_.,:;|()-]"
_NUMBER = r"\d+(?:\.\d+(?=[a-z]|[\s_]|$))?"
_UNIT = r"secs?|s|min(?:ute)?s?|m|h(?:ou)?rs?|h|days?|d|w(?:ee)?ks?|w|months?|mo|[hdw]p[ift]|dap"
_TIME_WORD = r"zt|ct|time|tp|t|day|d|hour|hr|min|week|wk"
_START, _END = r"(?<![^\W_])", r"(?![^\W_])"
_SIGN = r"(?:(?<![^\s_])-)?"
_TIME = re.compile(
    rf"{_START}(?:(?:t[_ ]?)?{_SIGN}{_NUMBER} ?(?:{_UNIT})|(?:{_TIME_WORD})[ _-]?{_NUMBER}){_END}",
    re.IGNORECASE,
)
_REPLICATE = re.compile(
    rf"(?:(?:{_START}(?:bio(?:logical)?|tech(?:nical)?){GAP}?)?rep(?:licate)?|{_START}(?:r|br|sample))"
    rf"{GAP}?\d+{_END}|{_START}rep(?:licate)?{GAP}?[a-h]{_END}",
    re.IGNORECASE,
)
_ATTACHED_TIME = re.compile(rf"(?<=[a-z]){_NUMBER}(?:h|hrs?|min|[hd]pi){_END}", re.IGNORECASE)
_BARE_ZERO = re.compile(rf"{_START}0$")
_COPY = re.compile(r"(.*)\.(\d\d?)")
_TRAILING = re.compile(r"(.*?)(\d+(?:\.\d+)?)")
APART = re.compile(r"(.*[\W_])?\d+")
_FILE_ENDING = re.compile(
    r"([._]?(Aligned|sorted\w*|out|dedup|markdup|filtered))*\.(bam|sam|cram|cel(\.gz)?)$",
    re.IGNORECASE,
)


def short_names(headings: list[str]) -> list[str]:
    """Without the folders and endings that featureCounts and its like leave on them."""
    paths = [PureWindowsPath(each) if _FILE_ENDING.search(each) else None for each in headings]
    names = [_FILE_ENDING.sub("", path.name) for path in paths if path]
    use_folder = len(set(names)) < len(names)
    return [
        heading if not path else path.parent.name if use_folder else _FILE_ENDING.sub("", path.name)
        for heading, path in zip(headings, paths, strict=True)
    ]


def as_first_written(names: list[str]) -> list[str]:
    """Without the X that R puts before a number, and the .1 that R and pandas add to a repeat."""
    if all(re.match(r"X\d", name) for name in names):
        names = [name[1:] for name in names]
    copies, present = defaultdict(set), set(names)
    for match in filter(None, map(_COPY.fullmatch, names)):
        if match[1] in present:
            copies[match[1]].add(int(match[2]))
    if 2 * len(copies) < len(names) - sum(map(len, copies.values())) or any(
        each != set(range(1, len(each) + 1)) for each in copies.values()
    ):
        return names
    return [m[1] if (m := _COPY.fullmatch(name)) and m[1] in copies else name for name in names]


def states_time_or_replicate(heading: str) -> bool:
    return bool(_REPLICATE.search(heading) or _TIME.search(heading))


def spells_a_design(heading: str) -> bool:
    return states_time_or_replicate(heading) or bool(APART.fullmatch(heading))


def split_replicates(names: list[str]) -> tuple[list[str], list[str]]:
    return _extract(_REPLICATE, names)


def split_times(names: list[str]) -> tuple[list[str], list[str]]:
    """Unless every name has a time, there are none: they are part of some conditions' names."""
    for pattern in (_TIME, _ATTACHED_TIME):
        parts = list(zip(*_extract(pattern, names), strict=True))
        zeros = zip(*_extract(_BARE_ZERO, names), strict=True)
        if any(time for _, time in parts):
            parts = [each if each[1] else zero for each, zero in zip(parts, zeros, strict=True)]
        if all(time for _, time in parts):
            return [stem for stem, _ in parts], [time for _, time in parts]
    return names, []


def split_numbers(names: list[str]) -> tuple[list[str], list[str]]:
    """Each name without its trailing number, and that number."""
    matches = [(name, _TRAILING.fullmatch(name)) for name in names]
    return [_trim(m[1]) if m else name for name, m in matches], [
        m[2] if m else "" for _, m in matches
    ]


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
