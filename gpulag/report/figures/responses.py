"""Single genes of a `timing` result: their libraries, curves and half-times or phases."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from gpulag.report.figures.profiles import DASHES, condition_axis
from gpulag.report.figures.style import (
    INCHES_PER_LETTER,
    WIDTH,
    inches_of,
    new_figure,
    short,
    styled,
)
from gpulag.report.layout import FEW_SAMPLES, Series
from gpulag.report.responses.courses import CONTROL, CONTROL_COLOUR, Courses, Libraries
from gpulag.report.responses.responders import Calls
from gpulag.report.responses.waves import in_each_cycle
from gpulag.stats.means import mean_of_present

_MOST_ACROSS, _PANEL_HEIGHT, _SINGLE_WIDTH, _KEY_LINE = 4, 1.8, 4.5, 0.17
_STRIP = 0.06
"""The share of a panel's height that each sample's half-time takes, below the curves."""
_POINT: dict[str, Any] = {"marker": "o", "markersize": 2.5, "mew": 0, "alpha": 0.6, "ls": ""}
_SUSPECT: dict[str, Any] = {"marker": "x", "markersize": 4, "mew": 0.8, "ls": ""}
_MARK: dict[str, Any] = {"marker": "D", "markersize": 3, "lw": 1}
_BAND_OPACITY = 0.18


def draw_genes(courses: Courses, rows: list[int]) -> Figure:
    layout, has_control = courses.layout, courses.with_control is not None
    is_apart = layout.needs_panels or len(layout.series) > FEW_SAMPLES
    sets = [[each] for each in layout.series] if is_apart else [layout.series]
    panels = [
        (row, series, is_fit)
        for row in rows
        for series in sets
        for is_fit in ((False, True) if has_control else (True,))
    ]
    # A gene's panels stay together in a row, where they fit in one.
    own = len(panels) // len(rows)
    across = min(len(panels), own * (_MOST_ACROSS // own) or _MOST_ACROSS)
    down, width = -(-len(panels) // across), _SINGLE_WIDTH if across == 1 else WIDTH
    inches = width / across - 0.55
    key = _key(courses, names_samples=not is_apart)
    labels = [label for _, label in key]
    key_across = max(1, int(width / (inches_of(labels) + 0.3)))
    height = down * _PANEL_HEIGHT * (1.4 if len(panels) <= 2 else 1)
    with styled():
        figure = new_figure(height + _KEY_LINE * (1 - -len(key) // key_across), width)
        alike: dict[tuple[int, bool], list[Axes]] = {}
        for at, (row, series, is_fit) in enumerate(panels):
            # A gene's samples share a scale, or noise in a flat one would look like a response.
            others = alike.setdefault((row, is_fit), [])
            axes = figure.add_subplot(down, across, at + 1, sharey=others[0] if others else None)
            others.append(axes)
            gene = int(np.searchsorted(courses.rows, row))
            condition_axis(axes, layout, series, inches)
            (_draw_fit if is_fit else _draw_with_control)(axes, courses, gene, series)
            title = courses.names.shown([row])[0] + f": {series[0].name}" * is_apart
            axes.set_title(short(title, int(inches / INCHES_PER_LETTER)))
            axes.set_xlabel(short(layout.title))
        for row in rows:
            _draw_marks(alike[row, True], sets, courses.calls, row)
        figure.legend(
            [handle for handle, _ in key], labels, loc="outside lower center", ncols=key_across
        )
    return figure


def _draw_fit(axes: Axes, courses: Courses, gene: int, series: list[Series]) -> None:
    layout, (low, high) = courses.layout, axes.get_xlim()
    for each in series:
        _draw_points(axes, courses.libraries, gene, layout.series.index(each), each.colour)
        x = layout.x[each.conditions]
        y, margin = (part[gene, each.conditions] for part in (courses.fitted, courses.margins))
        if (between := courses.interpolation(each)) and not np.isnan(y + margin).any():
            x, y = between.times, between.of_changes @ y
            margin = np.sqrt(np.maximum(between.of_variances @ margin**2, 0))
            high = max(high, x[-1])
        x, y, margin = (part[~np.isnan(y)] for part in (x, y, margin))
        axes.fill_between(x, y - margin, y + margin, color=each.colour, alpha=_BAND_OPACITY, lw=0)
        axes.plot(x, y, color=each.colour, ls=DASHES[each.dash], lw=1.3)
    axes.set(xlim=(low, high), ylabel=short(courses.libraries.label, 32))


def _draw_marks(panels: list[Axes], sets: list[list[Series]], calls: Calls, row: int) -> None:
    """Below the curves of one gene's panels, which show these sets of samples."""
    (bottom, top), called = panels[0].get_ylim(), calls.called[calls.called.row == row]
    step = _STRIP * (top - bottom)
    columns = [f"{calls.when}_low", calls.when, f"{calls.when}_high"]
    for axes, series in zip(panels, sets, strict=True):
        for at, each in enumerate(series):
            for times in called.loc[called["sample"] == each.name, columns].to_numpy(float):
                for x in in_each_cycle(times, calls.period, *axes.get_xlim()):
                    y = [bottom - (at + 0.5) * step] * 3
                    axes.plot(x, y, color=each.colour, markevery=[1], gid=calls.when, **_MARK)
        axes.set_ylim(bottom - (len(series) + 0.5) * step, top)


def _draw_with_control(axes: Axes, courses: Courses, gene: int, series: list[Series]) -> None:
    libraries = courses.with_control
    assert libraries is not None
    colours = {courses.layout.series.index(each): each.colour for each in series}
    for at, colour in ({CONTROL: CONTROL_COLOUR} | colours).items():
        _draw_points(axes, libraries, gene, at, colour)
        own, values = libraries.series == at, libraries.values[gene]
        times = np.unique(libraries.times[own & ~np.isnan(values)])
        means = [mean_of_present(values[own & (libraries.times == time)], 0) for time in times]
        axes.plot(times, means, color=colour, lw=0.5)
    axes.set_ylabel(libraries.label)


def _draw_points(axes: Axes, libraries: Libraries, gene: int, series: int, colour: str) -> None:
    for chosen, look in ((~libraries.is_suspect, _POINT), (libraries.is_suspect, _SUSPECT)):
        if (own := chosen & (libraries.series == series)).any():
            axes.plot(libraries.times[own], libraries.values[gene, own], color=colour, **look)


def _key(courses: Courses, *, names_samples: bool) -> list[tuple[Any, str]]:
    calls, ink = courses.calls, "0.25"
    key: list[tuple[Any, str]] = [
        (Line2D([], [], color=each.colour, ls=DASHES[each.dash], lw=3), short(each.name))
        for each in courses.layout.series
        if names_samples
    ]
    if calls.control is not None:
        key.append((Line2D([], [], color=CONTROL_COLOUR, lw=3), f"control: {short(calls.control)}"))
        key.append((Line2D([], [], color=ink, lw=0.5), "mean"))
    adjusted = ", adjusted" * courses.is_adjusted
    key.append((Line2D([], [], color=ink, **_POINT), f"library{adjusted}"))
    if (courses.with_control or courses.libraries).is_suspect.any():
        key.append((Line2D([], [], color=ink, **_SUSPECT), "suspect library"))
    band = Patch(color=ink, alpha=_BAND_OPACITY, lw=0), Line2D([], [], color=ink, lw=1.3)
    return [
        *key,
        (band, "fit, 95% interval of its change"),
        (
            Line2D([], [], color=ink, **_MARK),
            f"{calls.when_name}, 95% interval (q ≤ {calls.fdr:g})",
        ),
    ]
