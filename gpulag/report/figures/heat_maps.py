"""Heat maps: of all groups, and of one group's members beside their delays."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure, FigureBase
from matplotlib.ticker import MaxNLocator

from gpulag.report.figures.style import (
    INCHES_PER_LETTER,
    INCHES_PER_LINE,
    WIDTH,
    inches_of,
    new_figure,
    short,
    styled,
)
from gpulag.report.groups import Group, overview_of
from gpulag.report.layout import COLOURS, HEAT_COLOURS, Layout, Series
from gpulag.report.scene import HEAT_LIMIT, MOST_NAMED_ROWS, STANDARDISED, Scene
from gpulag.report.timing import OPPOSITE, UNCERTAIN
from gpulag.wording import counted
from gpulag_backends import Array

HEAT_MAP_COLOURS = LinearSegmentedColormap.from_list("heat", HEAT_COLOURS).with_extremes(bad="0.83")
_DENSE_HEIGHT, _LEAST_HEIGHT, _BAR_HEIGHT = 3.6, 1.3, 1.2
_MAP_WIDTH, _TIMING_SHARE = WIDTH - 1.7, 0.25


def draw_overview(scene: Scene, groups: list[Group]) -> Figure:
    layout = scene.layout
    order, curves = overview_of(groups, layout)
    names = [f"{groups[at].title} ({len(groups[at].members):,})" for at in order]
    with styled():
        figure = new_figure(height_of(layout, layout.series, len(groups)))
        axes = figure.subplots()
        _draw_cells(axes, layout, layout.series, curves[order], _MAP_WIDTH)
        name_rows(axes, names, counted(len(groups), groups[0].family.noun))
        _add_colour_bar(axes, axes, len(groups))
    return figure


def draw_members(scene: Scene, group: Group) -> Figure:
    layout = scene.layout
    with styled():
        figure = new_figure(
            height_of(layout, group.drawn(layout.series), len(group.in_heat_map)) + 0.25
        )
        add_members(figure, scene, group)
        figure.suptitle(f"{group.title}: {group.size}", x=0.01, ha="left", weight="bold")
    return figure


def height_of(layout: Layout, series: list[Series], n_rows: int) -> float:
    above = inches_of([short(each.name, 24) for each in series]) * (len(series) > 6)
    return rows_height(n_rows) + inches_of([short(each) for each in layout.labels]) + above + 0.6


def add_members(figure: FigureBase, scene: Scene, group: Group) -> None:
    layout, some, timing = scene.layout, group.in_heat_map, scene.timing_of(group)
    series = group.drawn(layout.series)
    shares = [1 - _TIMING_SHARE, _TIMING_SHARE] if timing else [1]
    panels = figure.subplots(1, len(shares), width_ratios=shares, squeeze=False)[0]
    conditions = _draw_cells(
        panels[0], layout, series, scene.standardised(group, some), _MAP_WIDTH * shares[0]
    )
    members = scene.members.iloc[group.members[some]]
    if group.window is not None:
        within = layout.steps[conditions] - members.start.to_numpy()[:, None]
        veil = np.ones((*within.shape, 4))
        veil[..., 3] = 0.7 * ((within < 0) | (within >= group.window))
        panels[0].imshow(veil, aspect="auto", interpolation="none")
    count = f"{len(some)} of " * (len(some) < len(group.members)) + group.size
    order = f"in order of {timing}" if timing else "from the most typical down"
    name_rows(panels[0], scene.genes.shown(group.rows[some]), f"{count}, {order}")
    if timing:
        _draw_timing(panels[1], members, timing, layout.unit)
    _add_colour_bar(panels[0], panels[-1], len(some))


def _draw_timing(axes: Axes, members: pd.DataFrame, timing: str, unit: str) -> None:
    rows, is_dense = np.arange(len(members)), len(members) > MOST_NAMED_ROWS
    if timing == "delay":
        axes.hlines(
            rows, members.delay_low, members.delay_high, color="0.7", lw=0.5 if is_dense else 0.8
        )
        axes.axvline(0, color="0.4", lw=0.5)
        axes.set_xlabel("delay" + f" ({unit})" * bool(unit) + "\nwith 95% interval")
    else:
        axes.set_xlabel("lag (steps)")
    for direction in sorted(set(members.direction)):
        chosen, is_opposite = (members.direction == direction).to_numpy(), OPPOSITE in direction
        axes.plot(
            members[timing][chosen],
            rows[chosen],
            "D" if is_opposite else "o",
            color=COLOURS[is_opposite],
            markerfacecolor="white" if UNCERTAIN in direction else None,
            markersize=1.8 if is_dense else 3,
            markeredgewidth=0.5,
            label=direction,
        )
    if members.direction.nunique() > 1:
        axes.legend(
            loc="lower left", bbox_to_anchor=(0, 1), fontsize=6, borderaxespad=0, handletextpad=0
        )
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=timing == "lag"))
    axes.set(ylim=(len(rows) - 0.5, -0.5), yticks=[])
    axes.spines.left.set_visible(False)


def _draw_cells(
    axes: Axes, layout: Layout, series: list[Series], values: Array, inches: float
) -> Array:
    """A block for each sample. Returns the condition of each column."""
    conditions = np.concatenate([each.conditions for each in series])
    axes.imshow(
        values[:, conditions],
        HEAT_MAP_COLOURS,
        vmin=-HEAT_LIMIT,
        vmax=HEAT_LIMIT,
        aspect="auto",
        interpolation="none",
    )
    counts, cell = np.array([len(each.conditions) for each in series]), inches / len(conditions)
    firsts, every = np.cumsum(counts) - counts, int(np.ceil(INCHES_PER_LINE / cell))
    ticks = np.concatenate(
        [
            first + np.arange(0, count - every + 1, every)
            for first, count in zip(firsts, counts, strict=True)
        ]
    )
    labels = [short(layout.labels[at]) for at in conditions[ticks]]
    is_turned = inches_of(labels) + INCHES_PER_LETTER > cell * every
    axes.set_xticks(ticks, labels, rotation=90 * is_turned, parse_math=False)
    axes.set_xlabel(short(layout.title))
    axes.spines[:].set_visible(False)
    for first in firsts[1:]:
        axes.axvline(first - 0.5, color="white", lw=min(2.5, 0.5 + 20 * cell))
    if len(layout.series) > 1:
        names, room = [short(each.name, 24) for each in series], cell * counts.min()
        every, above = int(np.ceil(INCHES_PER_LINE / room)), axes.secondary_xaxis("top")
        rotation = 90 * (inches_of(names) + INCHES_PER_LETTER > room)
        above.set_ticks(
            (firsts + (counts - 1) / 2)[::every],
            names[::every],
            rotation=rotation,
            parse_math=False,
        )
        above.tick_params(length=0)
        above.spines[:].set_visible(False)
    return conditions


def name_rows(axes: Axes, names: list[str], summary: str) -> None:
    if len(names) <= MOST_NAMED_ROWS:
        axes.set_yticks(range(len(names)), [short(each, 32) for each in names], parse_math=False)
        axes.tick_params(axis="y", length=0)
    else:
        axes.set(yticks=[], ylabel=summary)


def _add_colour_bar(cells: Axes, beside: Axes, n_rows: int) -> None:
    share = min(1, _BAR_HEIGHT / rows_height(n_rows))
    bar = cells.figure.colorbar(
        cells.images[0],
        ax=beside,
        shrink=share,
        aspect=12,
        anchor=(0, 1),
        pad=0.02,
        label=STANDARDISED,
    )
    bar.outline.set_visible(False)


def rows_height(count: int) -> float:
    return (
        _DENSE_HEIGHT
        if count > MOST_NAMED_ROWS
        else max(_LEAST_HEIGHT, 1.1 * INCHES_PER_LINE * count)
    )
