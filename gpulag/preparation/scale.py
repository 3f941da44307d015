"""What kind of measurement a table holds, judged by its values. Arrays are never judged."""

from enum import StrEnum
from typing import NoReturn

import numpy as np

from gpulag.cube import Cube
from gpulag.errors import InputError
from gpulag.preparation import tuning
from gpulag_backends import Array


class Scale(StrEnum):
    COUNTS = "counts"
    ABUNDANCES = "abundances"
    """Linear, and running down to 0, such as FPKM."""
    INTENSITIES = "intensities"
    """Linear, with no small values, so that 0 means not quantified."""
    SIGNED_INTENSITIES = "intensities less a background"
    LINEAR = "linear values"
    """Known to be so only because the user asks for logarithms."""
    LOG_INTENSITIES = "log intensities"
    """With no small values, as for the intensities."""
    LOGS = "log values"
    """Or any others that are small enough to need no logarithm."""
    UNKNOWN = "unknown"

    @property
    def is_linear(self) -> bool:
        return not self.is_log and self is not Scale.UNKNOWN

    @property
    def is_log(self) -> bool:
        return self in (Scale.LOGS, Scale.LOG_INTENSITIES)


class UnclearScaleError(InputError):
    """The values could be on either of two scales."""


def evenly_spaced_genes(columns: Array) -> Array:
    count = max(tuning.GENES_JUDGED, tuning.VALUES_JUDGED // columns.shape[1])
    return columns[:: 1 + (len(columns) - 1) // count]


def judge_scale(cube: Cube) -> Scale:
    """Raise `UnclearScaleError` where a guess could give a wrong result."""
    values = evenly_spaced_genes(cube.columns)
    if not cube.is_table or not len(positive := values[values > 0]):
        return Scale.UNKNOWN
    n_large = np.count_nonzero(positive > tuning.LARGEST_LOG_VALUE)
    strays, doubtful = np.maximum([1, 2], np.multiply(tuning.SHARES_LARGE, values.size))
    negative = values[values < 0]
    # One negative number that comes again and again is a code, such as -1 for missing.
    is_signed = not _is_rare(len(negative), values.size) and np.ptp(negative) > 0
    whole = _least_share_whole(values)

    if n_large <= doubtful and whole == 1:
        return Scale.UNKNOWN if is_signed else _counts_or(Scale.UNKNOWN, cube, values)
    _require_no_code(cube, values)
    if n_large <= strays:
        is_high = not is_signed and _lacks_values_below(np.log2(tuning.LARGEST_LOG_VALUE), values)
        if not is_signed and not is_high:
            is_high = _zeros_stand_alone(values, np.log2(tuning.SMALL + 1))
        return Scale.LOG_INTENSITIES if is_high else Scale.LOGS
    if n_large <= doubtful:
        cell = _name_cell(cube, cube.columns > tuning.LARGEST_LOG_VALUE)
        _doubt(f"most values look like logarithms, but a few are too large for that: {cell}")
    if is_signed:
        return _judge_signed(values)

    is_high = _lacks_values_below(tuning.LARGEST_LOG_VALUE, values)
    with_gaps = ((values > 0).any(axis=1) & ~(values > 0).all(axis=1)).mean()
    if is_high and (
        whole < tuning.SHARES_WHOLE[0]
        or np.median(positive) > tuning.MOST_TYPICAL_COUNT
        or with_gaps >= tuning.SHARES_WITH_GAPS[1]
    ):
        return Scale.INTENSITIES
    has_gaps = is_high and with_gaps > max(tuning.SHARES_WITH_GAPS[0], 1 / len(values))
    if has_gaps or _zeros_stand_alone(values, tuning.SMALL):
        if whole < tuning.SHARES_WHOLE[0]:
            return Scale.INTENSITIES
        raise UnclearScaleError(
            "the values are whole numbers, with zeros but hardly any small values. If they are "
            "intensities, give `transform` log2 and `zeros_missing`. If they are raw counts, give "
            "`transform` counts."
        )
    if whole < tuning.SHARES_WHOLE[0]:
        return Scale.ABUNDANCES
    if whole < tuning.SHARES_WHOLE[1] and len(values) >= tuning.FEWEST_GENES_FOR_DEPTH:
        _doubt(f"{whole:.0%} of the values are whole numbers, so they may or may not be counts")
    return _counts_or(Scale.ABUNDANCES, cube, values)


def _require_no_code(cube: Cube, values: Array) -> None:
    """Such as -999 among log values, which would outweigh them all."""
    far = values[np.abs(values) > tuning.LARGEST_LOG_VALUE]
    if len(far) > 1 and np.ptp(far) == 0 and far[0] != 100:  # which is a percentage
        cell = _name_cell(cube, cube.columns == far[0])
        raise UnclearScaleError(
            f"all values are small but for one that comes again and again: {cell}. If it means "
            "missing, empty those cells. If not, give `transform` none or log2."
        )


def _is_rare(count: int, total: int) -> bool:
    return count <= max(1, tuning.RARE * total)


def _lacks_values_below(limit: float, values: Array) -> bool:
    return _is_rare(_count_small(values, limit), int(np.count_nonzero(values > 0)))


def _count_small(values: Array, limit: float) -> int:
    positive = np.where(values > 0, values, np.nan)
    # In a shallow library one read can be a large value, but many genes share it, and many have 0.
    n_tied = np.count_nonzero(positive == np.fmin.reduce(positive, axis=0)) - values.shape[1]
    return int(max(np.count_nonzero(positive <= limit), min(n_tied, np.count_nonzero(values == 0))))


def _zeros_stand_alone(values: Array, small: float) -> bool:
    """Whether there are many zeros, but not the small values through which counts reach 0."""
    # A column of zeros is a reference, or a failed library.
    values = values[(values > 0).any(axis=1)][:, (values > 0).any(axis=0)]
    least, most = np.multiply(tuning.ZEROS_PER_SMALL_VALUE, _count_small(values, small) + 1)
    if least < (n_zeros := np.count_nonzero(values == 0)) <= most:
        raise UnclearScaleError(
            "the table has many zeros, but few small values. If 0 means not quantified, give "
            "`zeros_missing`. In any case give `transform`: counts, log2 or none."
        )
    return bool(n_zeros > most)


def _least_share_whole(values: Array) -> float:
    """In the column that has fewest: a scanner's table mixes whole numbers with ratios."""
    positive = values > 0
    counts = np.count_nonzero(positive, axis=0)
    n_whole = np.count_nonzero(positive & (values == np.floor(values)), axis=0)
    if _is_rare(counts.sum() - n_whole.sum(), counts.sum()):
        return 1.0
    # An almost empty library shows nothing.
    full = counts >= counts.max() / 10
    return float((n_whole[full] / counts[full]).min())


def _counts_or(otherwise: Scale, cube: Cube, values: Array) -> Scale:
    if np.median(np.nansum(np.abs(values), axis=0)) < tuning.FEWEST_READS:
        return otherwise
    if (negative := cube.columns < 0).any():
        raise UnclearScaleError(
            f"the values look like counts, but {_name_cell(cube, negative)}. Correct it, or empty "
            "the cell if it is missing. If they are not counts, give `transform` log2 or none."
        )
    return Scale.COUNTS


def _judge_signed(values: Array) -> Scale:
    ordered = np.sort(values[~np.isnan(values)])
    tail = max(1, int(tuning.RARE * len(ordered)))
    low, middle, high = ordered[[tail, len(ordered) // 2, -1 - tail]]
    if high - middle > tuning.SKEWS[1] * (middle - low):
        return Scale.SIGNED_INTENSITIES
    if high - middle > tuning.SKEWS[0] * (middle - low):
        _doubt("the values are large and have both signs, so they may or may not need a logarithm")
    return Scale.UNKNOWN


def _name_cell(cube: Cube, flagged: Array) -> str:
    row, column = np.unravel_index(np.argmax(flagged), flagged.shape)
    name, value = cube.column_names[column], cube.columns[row, column]
    return f"{cube.genes[row]!r} has {value:g} in column {name!r}"


def _doubt(what: str) -> NoReturn:
    raise UnclearScaleError(
        f"{what}. Give `transform`: counts for raw counts, log2 for other linear values, or none "
        "to use them as they are."
    )
