"""A `timing` result in a few sentences."""

import numpy as np
import pandas as pd

from gpulag.report.responses.responders import DOWN, UP, Calls
from gpulag.wording import counted

_MOST_SAMPLES = 12
_CLASSES = "same", "shifted", "weaker", "stronger", "lost", "gained"
_ON_RNA = (
    "These are the times of the RNA, not of transcription: a long half-life makes a gene late."
)
_ON_SMOOTHNESS = (
    "There are no replicates, so noise was judged from the smoothness of the courses. "
    "A change at a single time can be taken for noise."
)


def findings(calls: Calls) -> list[str]:
    """The first sentence is short enough for a heading."""
    samples, reference = calls.samples, calls.run["parameters"].get("reference")
    lines = [_headline(calls)]
    for sample in samples[:_MOST_SAMPLES]:
        own = calls.table[calls.table["sample"] == sample]
        if len(calls.called) and (len(samples) > 1 or not calls.period):
            lines.append(_on_sample(calls, own, f"In {sample}, " * (len(samples) > 1)))
        if "q_differs" in own and sample != reference:
            lines.append(_against_reference(calls, own, f"Between {sample} and {reference}"))
    if (more := len(samples) - _MOST_SAMPLES) > 0:
        lines.append(f"The tables have {counted(more, 'more sample')}.")
    if not calls.period:
        is_lost = (calls.table.q_change <= calls.fdr) & calls.table.change.isna()
        if count := calls.table.row[is_lost].nunique():
            lines.append(
                f"Not counted, for want of a value at the first time: {counted(count, 'gene')} "
                "with a change later on."
            )
    if calls.control is not None:
        lines.append(f"Every change is measured against {calls.control} at the same time.")
    if calls.run.get("noise") == "smoothness":
        lines.append(_ON_SMOOTHNESS)
    return lines + [_ON_RNA] * (len(calls.called) > 0)


def advice(calls: Calls) -> str:
    """If no gene is called: why not, and what to try."""
    if len(calls.called):
        return ""
    why = "No gene changes over time by more than its noise."
    if calls.period:
        why = (
            "No gene follows a cosine more closely than noise would. Check that `period` has the "
            "unit of the times. Without it, changes of any shape are tested."
        )
    elif calls.control is not None:
        why = (
            f"No gene departs from {calls.control} by more than its noise. Without `control`, "
            "changes that the samples share are timed too."
        )
    return (
        f"{why} Check that the design sheet gives each column its own time. Name a batch with "
        "`adjust`, or donors with `subject`, if there are any: their differences count as noise."
    )


def _headline(calls: Calls) -> str:
    count, total = calls.called.row.nunique(), counted(calls.table.row.nunique(), "gene")
    verb = _agreeing(count, "responds", "respond")
    if calls.period:
        verb = f"{_agreeing(count, 'has', 'have')} a rhythm of {_time(calls, calls.period)}"
    return f"{f'{count:,}' if count else 'None'} of {total} {verb} (q ≤ {calls.fdr:g})."


def _on_sample(calls: Calls, own: pd.DataFrame, where: str) -> str:
    up, down = ((own.direction == each).sum() for each in (UP, DOWN))
    count = (own.direction != "").sum()
    if calls.period:
        return f"{where}{counted(count, 'gene')} {_agreeing(count, 'is', 'are')} rhythmic."
    if not count:
        return f"{where}no gene responds."
    text = (
        f"{where}{counted(up, 'gene')} {_agreeing(up, 'goes', 'go')} up and "
        f"{down:,} {_agreeing(down, 'goes', 'go')} down"
    )
    if own.half_time.notna().any():
        text += f", with a median half-time of {_time(calls, own.half_time.median())}"
    return f"{text}."


def _against_reference(calls: Calls, own: pd.DataFrame, between: str) -> str:
    count = (own.q_differs <= calls.fdr).sum()
    text = f"{between}, {counted(count, 'gene')} {_agreeing(count, 'differs', 'differ')}."
    if calls.period:
        sizes = own.versus_reference.value_counts()
        if classes := [f"{sizes[each]:,} {each}" for each in _CLASSES if each in sizes]:
            text += f" The rhythms are classed as {', '.join(classes)}."
    # A whole clock can shift by too little for any one gene to differ.
    delays = (own if calls.period else own[own.q_differs <= calls.fdr]).delay.dropna()
    if delays.empty:
        return text
    delay = _circular_median(delays, calls.period) if calls.period else delays.median()
    when = f"{_time(calls, abs(delay))} {'earlier' if delay < 0 else 'later'}"
    when = when if round(delay, 9) else "at the same time"
    genes, sample = counted(len(delays), "gene"), own["sample"].iloc[0]
    if calls.period:
        return f"{text} Of the {genes} timed in both, the median one peaks {when} in {sample}."
    return (
        f"{text} Of the {genes} with a difference and a delay, the median one responds {when} "
        f"in {sample}."
    )


def _circular_median(shifts: pd.Series, period: float) -> float:
    """Shifts near half a period fall at both ends of the range, where a plain median fails."""
    turns = np.exp(2j * np.pi * shifts.to_numpy(float) / period)
    centre = np.exp(1j * np.angle(turns.mean()))
    median = centre * np.exp(1j * np.median(np.angle(turns / centre)))
    return float(np.angle(median) * period / (2 * np.pi))


def _time(calls: Calls, value: float) -> str:
    number = np.format_float_positional(
        round(value, 9), precision=3, fractional=False, trim="-", unique=False
    )
    return f"{number} {calls.run.get('time_unit', '')}".strip()


def _agreeing(count: int, singular: str, plural: str) -> str:
    return singular if count == 1 else plural
