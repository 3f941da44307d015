"""What all figures share."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from gpulag_backends import Array

# Okabe and Ito's colours, which stay distinct with any colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
WIDTH = 11

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "text.parse_math": False,
    "text.usetex": False,
}


def styled() -> AbstractContextManager[None]:
    return matplotlib.rc_context(_STYLE)


def short(name: object, most: int = 18) -> str:
    """Names often differ only at one end, so the middle goes."""
    text = " ".join("".join(c if c.isprintable() else " " for c in str(name)).split())
    return text if len(text) <= most else f"{text[: most - most // 2 - 1]}…{text[-(most // 2) :]}"


def spread(count: int, most: int) -> Array:
    """Up to `most` positions, evenly from the first to the last."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))


def every_few(count: int, most: int) -> Array:
    return np.arange(0, count, -(-count // max(most, 1)))


def draw_lines(axes: Axes, x: Array, y: Array, colours: Any, **options: Any) -> None:
    """One line for each row of `y`. A missing value leaves a gap."""
    points = np.stack(np.broadcast_arrays(x, y), axis=-1)
    axes.add_collection(
        LineCollection(list(points), colors=colours, **{"linewidths": 0.7} | options)
    )
    axes.autoscale_view()


def label_ticks(axes: Axes, positions: Array, labels: Sequence[str], **options: Any) -> None:
    axes.set_xticks(positions, labels, parse_math=False, **options)
