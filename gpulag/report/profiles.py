"""A clustering as figures: its profiles over their members, and its gap curve."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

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
from gpulag.results.clustering import Clustering
from gpulag.wording import counted

_MOST_MEMBERS = 60
_POINTS_IN_ALL = 40_000
_LABELS_ACROSS = 72
_PANEL_HEIGHT, _INCHES_PER_LETTER = 1.9, 0.065


def draw_profiles(result: Clustering, numbers: Sequence[int]) -> Figure:
    labels = [short(name, 24) for name in result.profiles.columns[1:]]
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
            _panel(axes, result, number, most)
            some = every_few(len(labels), _LABELS_ACROSS // n_columns)
            if at + n_columns >= len(numbers):
                label_ticks(axes, some, [labels[each] for each in some], rotation=90)
            else:
                axes.set_xticks([])
            axes.set_yticks([] if at % n_columns else [-2, 0, 2])
        figure.supylabel("standardised expression", x=0.015, fontsize=9)
        figure.supxlabel("condition", y=0.05 / height, fontsize=9)
    return figure


def _panel(axes: Axes, result: Clustering, number: int, most: int) -> None:
    profile = result.profiles.iloc[number - 1, 1:].to_numpy(float)
    x = np.arange(len(profile))
    members = result.genes[(result.genes.cluster == number).fillna(False)]
    if result.measured is not None:
        drawn = members.sort_values("margin").take(spread(len(members), most))
        values = result.measured.values[np.searchsorted(result.measured.rows, drawn.row)]
        scores = (values - np.nanmean(values, axis=1, keepdims=True)) / np.nanstd(
            values, axis=1, keepdims=True
        )
        is_core = result.run["parameters"]["method"] == "core"
        draw_lines(
            axes,
            x,
            scores * (np.sign(drawn.scale.to_numpy())[:, None] if is_core else 1),
            "0.55",
            alpha=0.3,
        )
    axes.plot(
        x,
        profile * np.sqrt(len(x)),
        color=COLOURS[0],
        linewidth=2.2,
        marker="o" * (len(x) <= 30),
        markersize=3.5,
    )
    limit = max(3, 1.1 * np.sqrt(len(x)) * np.abs(result.profiles.iloc[:, 1:].to_numpy()).max())
    axes.set(title=f"Cluster {number}: {counted(len(members), 'gene')}", ylim=(-limit, limit))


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
