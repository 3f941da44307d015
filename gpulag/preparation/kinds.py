"""What kind of measurement a table holds, judged by its values. Arrays are never judged."""

from enum import Enum, auto

import numpy as np

from gpulag.cube import Cube
from gpulag_backends import Array

_FEWEST_GENES = 200
_LARGEST_LOG_VALUE = 50
# More than a stray value or two, so that one typing error does not decide.
_LEAST_SHARE_LARGE = 1e-3
_MOST_FRACTIONAL = 0.7
_LEAST_SKEW = 4
_MOST_SHARE_AT_ZERO = 0.01


class Kind(Enum):
    COUNTS = auto()
    ABUNDANCES = auto()
    """Linear and never negative, such as FPKM."""
    OTHER_LINEAR = auto()
    """Linear with negative values, such as intensities less their background; or a few genes."""
    OTHER = auto()


def recognise(cube: Cube) -> Kind:
    columns = cube.columns
    if not cube.is_table:
        return Kind.OTHER
    is_large = np.count_nonzero(columns > _LARGEST_LOG_VALUE) > _LEAST_SHARE_LARGE * columns.size
    if len(columns) >= _FEWEST_GENES and not (columns < 0).any():
        fractional = np.count_nonzero(columns > np.floor(columns))
        # Salmon and RSEM share some reads between genes, and leave the other counts whole.
        if not fractional or (
            is_large and fractional < _MOST_FRACTIONAL * np.count_nonzero(columns > 0)
        ):
            return Kind.COUNTS
        return Kind.ABUNDANCES if is_large else Kind.OTHER
    return Kind.OTHER_LINEAR if is_large and _has_long_upper_tail(columns) else Kind.OTHER


def is_from_arrays(cube: Cube, kind: Kind) -> bool:
    """Whether the values are intensities, linear or logged, of enough genes to compare medians.

    Sequencing leaves many zeros, and log ratios have both signs. Intensities have neither, until
    a background is subtracted.
    """
    columns = cube.columns
    if not cube.is_table or len(columns) < _FEWEST_GENES or kind is Kind.COUNTS:
        return False
    return kind is Kind.OTHER_LINEAR or bool(
        np.count_nonzero(columns <= 0) < _MOST_SHARE_AT_ZERO * np.count_nonzero(columns > 0)
    )


def _has_long_upper_tail(columns: Array) -> bool:
    low, middle, high = np.nanquantile(columns, [0.01, 0.5, 0.99])
    return bool(high - middle > _LEAST_SKEW * (middle - low))
