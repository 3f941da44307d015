"""A clustering as figures: its profiles over their members, and its gap curve."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gpulag.preparation.measured import Measured
from gpulag.report.style import (
    COLOURS,
    WIDTH,
    draw_lines,
    every_few,
    label_ticks,
    short,
    spread,
    styled,
)
from gpulag.stats.means import mean_of_present
from gpulag.wording import counted
from gpulag_backends import Array

_MOST_MEMBERS = 60
_POINTS_IN_ALL = 40_000
_LABELS_ACROSS = 72
_PANEL_HEIGHT, _INCHES_PER_LETTER = 1.9, 0.065


def draw_profiles(
    profiles: pd.DataFrame,
    genes: pd.DataFrame,
    numbers: Sequence[int],
    measured: Measured | None,
    *,
    by_sign: bool,
) -> Figure:
    """`by_sign` turns over the members that have a negative scale."""
    labels = [short(name, 24) for name in profiles.columns[1:]]
    n_columns = min(len(numbers), 4 if len(labels) <= 12 else 3 if len(labels) <= 24 else 2)
    n_rows = -(-len(numbers) // n_columns)
    margin = 0.5 + _INCHES_PER_LETTER * max(map(len, labels))
    height = n_rows * _PANEL_HEIGHT + margin + 0.1
    most = int(np.clip(_POINTS_IN_ALL // (len(numbers) * len(labels)), 5, _MOST_MEMBERS))
    with styled():
        figure = Figure((WIDTH, height))
        grid = figure.add_gridspec(
            n_rows,
            n_columns,
            left=0.07,
            right=0.99,
            top=1 - 0.3 / height,
            bottom=margin / height,
            hspace=0.3,
            wspace=0.08,
        )
        for at, number in enumerate(numbers):
            axes = figure.add_subplot(grid[at])
            members = genes[(genes.cluster == number).fillna(False)]
            if measured is not None:
                _draw_members(axes, members, measured, most, by_sign=by_sign)
            _draw_profile(axes, profiles.iloc[:, 1:].to_numpy(float), number, len(members))
            some = every_few(len(labels), _LABELS_ACROSS // n_columns)
            if at + n_columns >= len(numbers):
                label_ticks(axes, some, [labels[each] for each in some], rotation=90)
            else:
                axes.set_xticks([])
            axes.set_yticks([] if at % n_columns else [-2, 0, 2])
        figure.supylabel("standardised expression", x=0.015, fontsize=9)
        figure.supxlabel("condition", y=0.05 / height, fontsize=9)
    return figure


def _draw_members(
    axes: Axes, members: pd.DataFrame, measured: Measured, most: int, *, by_sign: bool
) -> None:
    drawn = members.sort_values("margin").take(spread(len(members), most))
    values = measured.values[np.searchsorted(measured.rows, drawn.row)]
    scores = values - mean_of_present(values, axis=1, keepdims=True)
    scores /= np.nanstd(values, axis=1, keepdims=True)
    if by_sign:
        scores *= np.sign(drawn.scale.to_numpy())[:, None]
    draw_lines(axes, np.arange(values.shape[1]), scores, "0.55", alpha=0.3)


def _draw_profile(axes: Axes, profiles: Array, number: int, n_genes: int) -> None:
    scores = profiles * np.sqrt(profiles.shape[1])
    marker = "o" * (profiles.shape[1] <= 30)
    axes.plot(scores[number - 1], color=COLOURS[0], linewidth=2.2, marker=marker, markersize=3.5)
    limit = max(3, 1.1 * np.abs(scores).max())
    axes.set(title=f"Cluster {number}: {counted(n_genes, 'gene')}", ylim=(-limit, limit))


def draw_gap(gap: pd.DataFrame, chosen: int) -> Figure:
    with styled():
        figure = Figure((6, 3.2))
        axes = figure.add_axes((0.12, 0.16, 0.85, 0.74))
        axes.errorbar(
            gap.k, gap.gap, gap.standard_error, color=COLOURS[0], marker="o", markersize=3
        )
        axes.axvline(chosen, color=COLOURS[1], linestyle="--", label=f"chosen: k = {chosen}")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set(
            title="The gap statistic", xlabel="number of clusters, k", ylabel="gap ± standard error"
        )
        axes.legend(frameon=False)
    return figure
