"""What all figures share."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from gpulag_backends import Array

WIDTH = 7.2
"""In inches: two columns of a journal."""
INCHES_PER_LETTER, INCHES_PER_LINE = 0.055, 0.115

_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "figure.titlesize": 10,
    "figure.labelsize": 8,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    "axes.titlepad": 3,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "legend.frameon": False,
    "text.parse_math": False,
    "text.usetex": False,
    # Journals and drawing programs want text that can still be edited.
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
}


def styled() -> AbstractContextManager[None]:
    return matplotlib.rc_context(_STYLE)


class PaperFigure(Figure):
    """Saved in the style that it was made in, which is never left set for other figures."""

    def savefig(self, *args: Any, **options: Any) -> None:
        with styled():
            super().savefig(*args, **options)


def new_figure(height: float, width: float = WIDTH) -> Figure:
    return PaperFigure((width, height), layout="constrained")


def short(name: object, most: int = 40) -> str:
    """Names often differ only at one end, so the middle goes."""
    text = " ".join("".join(c if c.isprintable() else " " for c in str(name)).split())
    return text if len(text) <= most else f"{text[: most - most // 2 - 1]}…{text[-(most // 2) :]}"


def inches_of(texts: Sequence[str]) -> float:
    return INCHES_PER_LETTER * max(map(len, texts), default=0)


def draw_lines(axes: Axes, x: Array, y: Array, colours: Any, **options: Any) -> None:
    """One line for each row of `y`. A missing value leaves a gap."""
    points = np.stack(np.broadcast_arrays(x, y), axis=-1)
    axes.add_collection(
        LineCollection(list(points), colors=colours, **{"linewidths": 0.5} | options)
    )
    axes.autoscale_view()


def label_ticks(axes: Axes, x: Array, labels: Sequence[str], inches: float) -> None:
    """Labels that have `inches` each. If that is too little they are turned, and then thinned."""
    texts, every = [short(each) for each in labels], int(np.ceil(INCHES_PER_LINE / inches))
    rotation = 90 * (inches_of(texts) + INCHES_PER_LETTER > inches * every)
    axes.set_xticks(x[::every], texts[::every], rotation=rotation, parse_math=False)
