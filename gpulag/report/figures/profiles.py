"""Curves along time, and the gap statistic's."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, MultipleLocator

from gpulag.report.figures.style import (
    INCHES_PER_LETTER,
    WIDTH,
    draw_lines,
    inches_of,
    label_ticks,
    new_figure,
    short,
    styled,
)
from gpulag.report.groups import Group
from gpulag.report.layout import COLOURS, FEW_SAMPLES, Layout, Series
from gpulag.report.scene import STANDARDISED, Scene

DASHES: dict[str, Any] = {"solid": "-", "dash": "--", "dot": ":", "dashdot": "-."}
_PANEL_HEIGHT, _MOST_ACROSS, _MOST_MARKED_POINTS = 1.35, 4, 30
_SINGLE_WIDTH, _MARGIN = 4.5, 0.6


class Grid:
    """Panels that share the scale of their values."""

    def __init__(self, layout: Layout, count: int) -> None:
        most = _MOST_ACROSS if layout.is_timed or len(layout.x) <= 12 else 2
        self.layout, self.count, self.down = layout, count, -(-count // most)
        self.across = -(-count // self.down)
        labels = 0.0 if layout.is_numeric else inches_of([short(each) for each in layout.labels])
        panel = _PANEL_HEIGHT * (1.6 if self.across <= 2 and self.down == 1 else 1)
        self.height = self.down * (panel + labels * layout.is_timed) + _MARGIN
        self.height += labels * (not layout.is_timed)

    def add_to(self, figure: FigureBase, series: list[list[Series]], width: float) -> list[Axes]:
        """`series` says what each panel will show."""
        layout, inches = self.layout, (width - _MARGIN) / self.across - 0.15
        cells = figure.subplots(self.down, self.across, sharey=True, squeeze=False).ravel()
        for unused in cells[self.count :]:
            unused.remove()
        for at, (axes, shown) in enumerate(zip(cells, series, strict=False)):
            condition_axis(axes, layout, shown, inches)
            is_lowest = at + self.across >= self.count
            axes.tick_params(labelbottom=layout.is_timed or is_lowest)
            axes.set_xlabel(short(layout.title) * is_lowest)
        if self.down == 1:
            cells[0].set_ylabel(STANDARDISED)
        else:
            figure.supylabel(STANDARDISED)
        self.letters = int(inches / INCHES_PER_LETTER)
        return list(cells[: self.count])


def condition_axis(axes: Axes, layout: Layout, series: list[Series], inches: float) -> None:
    conditions = np.concatenate([each.conditions for each in series])
    x, firsts = np.unique(layout.x[conditions], return_index=True)
    if not layout.is_numeric:
        label_ticks(axes, x, [layout.labels[at] for at in conditions[firsts]], inches / len(x))
    elif layout.period and np.ptp(x) <= 2 * layout.period:
        axes.xaxis.set_major_locator(
            MultipleLocator(layout.period / (4 if np.ptp(x) <= layout.period else 2))
        )
    else:
        axes.xaxis.set_major_locator(MaxNLocator(int(2 + 1.5 * inches), steps=[1, 2, 3, 5, 6, 10]))
    pad = np.ptp(x) / 25 if layout.is_numeric and len(x) > 1 else 0.5
    axes.set_xlim(x[0] - pad, x[-1] + pad)


def draw_profiles(scene: Scene, groups: list[Group]) -> Figure:
    layout = scene.layout
    panels = [(group, group.drawn(layout.series)) for group in groups]
    is_apart = layout.needs_panels or (len(panels) == 1 and len(panels[0][1]) > len(COLOURS))
    if is_apart:
        panels = [(group, [each._replace(dash="solid")]) for group, own in panels for each in own]
    grid = Grid(layout, len(panels))
    width = (
        _SINGLE_WIDTH if len(panels) == 1 and len(layout.x) <= 12 * len(layout.series) else WIDTH
    )
    keyed = [] if is_apart or len(layout.series) == 1 else layout.series
    keyed = [each for each in keyed if any(group.drawn([each]) for group in groups)]
    names = [short(each.name) for each in keyed]
    across = max(1, int(width / (inches_of(names) * 1.15 + 0.6)))
    with styled():
        figure = new_figure(grid.height + 0.17 * -(-len(keyed) // across), width)
        cells = grid.add_to(figure, [own for _, own in panels], width)
        for axes, (group, own) in zip(cells, panels, strict=True):
            if (is_apart or len(layout.series) == 1) and scene.shapes is not None:
                members = scene.standardised(group, group.as_curves)[:, own[0].conditions]
                draw_lines(axes, layout.x[own[0].conditions], members, "0.6", alpha=0.35)
            for series in own:
                draw_mean(axes, layout, group, series)
            about = own[0].name if is_apart else group.size
            axes.set_title(short(f"{group.title}: {about}", grid.letters))
        if keyed:
            lines = [Line2D([], [], color=each.colour, ls=DASHES[each.dash]) for each in keyed]
            figure.legend(lines, names, loc="outside upper center", ncols=across)
    return figure


def draw_mean(axes: Axes, layout: Layout, group: Group, series: Series) -> None:
    """With the spread of the replicates, as a band or, between conditions with no order, bars."""
    x, y, colour = layout.x[series.conditions], group.curve[series.conditions], series.colour
    marks: dict[str, Any] = {"marker": "o" * (len(x) <= _MOST_MARKED_POINTS), "markersize": 2.5}
    opacity = 1 if group.own([series]) else 0.45
    axes.plot(x, y, color=colour, ls=DASHES[series.dash], lw=1.3, alpha=opacity, **marks)
    if group.spread is not None:
        spread = np.nan_to_num(group.spread[series.conditions])
        if layout.is_timed:
            alpha = 0.18 if len(layout.series) <= FEW_SAMPLES else 0.08
            axes.fill_between(
                x,
                y - spread,
                y + spread,
                color=colour,
                alpha=alpha,
                lw=0,
            )
        else:
            axes.vlines(x, y - spread, y + spread, color=colour, lw=0.8)


def draw_gap(gap: pd.DataFrame, chosen: int) -> Figure:
    with styled():
        figure = new_figure(2.6, _SINGLE_WIDTH)
        axes = figure.subplots()
        axes.errorbar(
            gap.k, gap.gap, gap.standard_error, color=COLOURS[0], marker="o", markersize=3
        )
        axes.axvline(chosen, color=COLOURS[1], linestyle="--", label=f"chosen: k = {chosen}")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set(
            title="The gap statistic", xlabel="number of clusters, k", ylabel="gap ± standard error"
        )
        axes.legend()
    return figure
