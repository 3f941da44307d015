"""The parts of a column's name: a file's path and ending, a run, a time, a replicate, a number."""

import re
from collections import Counter
from itertools import pairwise
from pathlib import PureWindowsPath

Split = tuple[list[str], list[str]]
_GAP = r"[\s_.,:;|()-]"
_NUMBER = r"\d+(?:\.\d+(?=[a-z]|[\s_]|$))?"
_UNIT = r"secs?|s|min(?:ute)?s?|m|h(?:ou)?rs?|h|days?|d|w(?:ee)?ks?|w|months?|mo|[hdw]p[ift]|dap"
_TIME_WORD = r"zt|ct|time|tp|t|(?<!long.)(?<!short.)day|d|hour|hr|(?-i:h)|min|week|wk"
_START, _END = r"(?<![^\W_])", r"(?![^\W_])"
_SIGN = r"(?:(?<![^\s_])-)?"
_TIME = re.compile(
    rf"{_START}(?:(?:t[_ ]?)?{_SIGN}{_NUMBER} ?(?:{_UNIT})|(?:{_TIME_WORD})[ _-]?{_NUMBER}){_END}",
    re.I,
)
_ATTACHED_TIME = re.compile(rf"(?<=[a-z]){_NUMBER}(?:h|hrs?|min|[hd]pi){_END}", re.I)
_INTERVAL = re.compile(rf"{_START}({_NUMBER})-({_NUMBER}) ?(?:{_UNIT}){_END}", re.I)
_DECIMAL = re.compile(rf"{_START}(\d+)[_,p](5|[27]5)(?= ?(?:{_UNIT}){_END})", re.I)
_DONOR = re.compile(r"[DHT][1-9]\d?")
_BARE_ZERO = re.compile(rf"{_START}0$")
_REPLICATE = re.compile(
    rf"(?:(?:{_START}(?:bio(?:logical)?|tech(?:nical)?){_GAP}?)?rep(?:licate)?"
    rf"|{_START}(?:r|br|sample|tech|lane|l(?=00))){_GAP}?\d+{_END}"
    rf"|{_START}rep(?:licate)?{_GAP}?[a-h]{_END}",
    re.I,
)
RUN = re.compile(rf"{_START}(?:GSM|[SED]R[RXS])\d{{3,}}{_GAP}*|_S\d+(?:_L\d{{3}})?(?:_R1_001)?$")
_TAIL = re.compile(r"(?<=[._ -]\d)[._][A-Za-z._]+$")  # as in wt_1.trimmed
# A hyphen at the end may be the minus of CD4- or -/-.
_EDGES = re.compile(r"^[\s_.,:;|)-]+|(?:[\s_.,:;|(]+|(?<=\w)-)$")
_FILE_ENDING = re.compile(
    r"([._]?(Aligned|sorted\w*|out|dedup|markdup|filtered|counts?|ReadsPerGene))*"
    r"\.(bam|sam|cram|cel|raw|mzx?ml|wiff|(?-i:d)|dia|f(ast)?q|sf|txt|tsv|tab|counts|"
    r"genes\.results)(\.gz)?$",
    re.I,
)


def short_names(headings: list[str]) -> list[str]:
    """Without the folders and endings that featureCounts and its like leave on them."""
    paths = {each: PureWindowsPath(each) for each in headings if _FILE_ENDING.search(each)}
    names = {each: _FILE_ENDING.sub("", path.name) for each, path in paths.items()}
    if len(set(names.values())) < len(names):
        names = {each: path.parent.name or path.name for each, path in paths.items()}
    return [names.get(each, each) for each in headings]


def without_runs(names: list[str]) -> list[str]:
    """Without an accession or a sequencer's S12 that each can spare, or a tail that all share."""
    rests, runs = _extract(RUN, names)
    names = rests if all(runs) and len(set(runs)) == len(set(rests)) == len(names) else names
    rests, tails = _extract(_TAIL, names)
    return rests if all(tails) and len(set(tails)) == 1 else names


def as_first_written(names: list[str]) -> list[str]:
    """Without the X that R puts before a number, and the .1 that R and pandas add to a repeat."""
    if all(re.match(r"X\d", name) for name in names):
        names = [name[1:] for name in names]
    seen, firsts = Counter[str](), []
    for name in names:
        stem, _, copy = name.rpartition(".")
        firsts.append(stem if seen[stem] and copy == str(seen[stem]) else name)
        seen[firsts[-1]] += 1
    # One alone, as in 0, 0.1, 1, 5, is a decimal.
    return firsts if 2 * sum(count > 1 for count in seen.values()) >= len(seen) else names


def states_time_or_replicate(heading: str) -> bool:
    return bool(_REPLICATE.search(heading) or _TIME.search(heading))


def split_replicates(names: list[str]) -> Split:
    """Unless every name has one, there are none: R1 may be a condition beside L1."""
    rests, replicates = _extract(_REPLICATE, names)
    # A second one is a technical replicate, or a lane. A bare R1 is then a stage or a line.
    shorter, seconds = _extract(_REPLICATE, rests)
    rests = shorter if all(re.match(r"[a-z]{2}", each, re.I) for each in seconds) else rests
    return (rests, replicates) if all(replicates) else (names, [])


def split_times(names: list[str]) -> Split:
    """Unless every name has a time, there are none: they are part of some conditions' names."""
    spans = {(float(m[1]), float(m[2])) if (m := _INTERVAL.search(n)) else (0, 0) for n in names}
    if all(a < b <= c for (a, b), (c, _) in pairwise([*sorted(spans), (1e9, 0)])) and spans:
        return _extract(_INTERVAL, names)
    # wt_0_5h is half an hour only beside the likes of wt_1h.
    starts = {n[: m.start()] for n in names if not _DECIMAL.search(n) and (m := _TIME.search(n))}
    names = [
        _DECIMAL.sub(lambda m: f"{m[1]}.{m[2]}" if m.string[: m.start()] in starts else m[0], name)
        for name in names
    ]
    zeros = list(zip(*_extract(_BARE_ZERO, names), strict=True))
    for pattern in (_TIME, _ATTACHED_TIME):
        # Of two, the time is one that varies, as in 6h_vs_0h, and is more than a donor's D1.
        readings = [_extract(pattern, names, which) for which in (-1, 0)]
        best = max(readings, key=lambda r: (len(set(r[1])) > 1, not _DONOR.fullmatch(r[1][0])))
        parts = zip(*best, strict=True)
        timed = [each if each[1] else zero for each, zero in zip(parts, zeros, strict=True)]
        words = {m[0].lower() for _, time in timed if (m := re.match(r"[A-Za-z]+", time))}
        is_mixed = len(words) > 1 and words & {"t", "ct"}  # D1 beside T1 are two conditions
        if any(readings[0][1]) and all(time for _, time in timed) and not is_mixed:
            return [stem for stem, _ in timed], [time for _, time in timed]
    return names, []


def split_numbers(names: list[str]) -> Split:
    """Each name without its trailing number, and that number."""
    return _extract(re.compile(r"\d+(?:\.\d+)?$"), names)


def split_last(names: list[str]) -> Split:
    """Each name without its last word or number, and that."""
    return _extract(re.compile(r"[^\W_]+$"), names)


def _extract(pattern: re.Pattern[str], names: list[str], which: int = -1) -> Split:
    """Each name without its last match, or its first, and that match."""
    rests, found = [], []
    for name in names:
        match = every[which] if (every := list(pattern.finditer(name))) else None
        parts = (name[: match.start()], name[match.end() :]) if match else ()
        rests.append("_".join(filter(None, (_EDGES.sub("", p) for p in parts))) if match else name)
        found.append(match[0] if match else "")
    return rests, found
