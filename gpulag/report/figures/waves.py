"""Heat maps of a `timing` result's responding genes, along real time."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure

from gpulag.errors import ParameterError
from gpulag.report.figures.heat_maps import HEAT_MAP_COLOURS, name_rows, rows_height
from gpulag.report.figures.profiles import condition_axis
from gpulag.report.figures.style import INCHES_PER_LETTER, WIDTH, new_figure, short, styled
from gpulag.report.responses.courses import Courses
from gpulag.report.responses.waves import Wave, in_each_cycle, scale_label, waves_of
from gpulag.report.scene import MOST_NAMED_ROWS

_MOST_ACROSS, _SINGLE_WIDTH, _BAR_HEIGHT, _MARGIN = 3, 4.5, 1.4, 0.8


def draw_waves(courses: Courses, samples: list[str]) -> Figure:
    calls, waves = courses.calls, {each.sample: each for each in waves_of(courses)}
    if waves.keys().isdisjoint(samples):
        raise ParameterError(f"there are no {calls.adjective} genes to draw")
    down = -(-len(samples) // _MOST_ACROSS)
    across = -(-len(samples) // down)
    width = _SINGLE_WIDTH if across == 1 else WIDTH
    inches = (width - 1) / across - 0.4
    height = _MARGIN + max(rows_height(len(waves[each].values)) for each in waves.keys() & samples)
    with styled():
        figure = new_figure(down * height + 0.5, width)
        panels = [figure.add_subplot(down, across, at + 1) for at in range(len(samples))]
        for axes, sample in zip(panels, samples, strict=True):
            if wave := waves.get(sample):
                drawn, cells = axes, _draw_wave(axes, courses, wave, inches)
            else:
                axes.set_axis_off()
            counts = wave.counts if wave else f"no {calls.adjective} genes"
            axes.set_title(f"{short(sample, int(inches / INCHES_PER_LETTER))}\n{counts}")
        bar = figure.colorbar(
            cells,
            ax=panels,
            shrink=_BAR_HEIGHT / (down * height),
            aspect=12,
            anchor=(0, 1),
            pad=0.02,
            label=scale_label(courses),
        )
        bar.outline.set_visible(False)
        figure.legend(handles=drawn.lines[:1], loc="outside lower center", markerscale=2)
        against = "" if calls.control is None else f", against {short(calls.control, 20)}"
        title = f"{calls.adjective.capitalize()} genes (q ≤ {calls.fdr:g}){against}"
        figure.suptitle(title, x=0.01, ha="left", weight="bold")
    return figure


def _draw_wave(axes: Axes, courses: Courses, wave: Wave, inches: float) -> QuadMesh:
    layout, count = courses.layout, len(wave.values)
    cells = axes.pcolormesh(
        wave.edges,
        np.arange(count + 1) - 0.5,
        wave.values,
        cmap=HEAT_MAP_COLOURS,
        vmin=-1,
        vmax=1,
        rasterized=True,  # viewers of vector files show seams between cells
    )
    low, high = wave.edges[[0, -1]]
    marks = in_each_cycle(wave.marks, courses.calls.period, low, high)
    axes.plot(
        marks.ravel(),
        np.tile(np.arange(count), len(marks)),
        "ko",
        markersize=1.2 if count > MOST_NAMED_ROWS else 2.5,
        markeredgewidth=0,
        label=courses.calls.when_name,
    )
    if 0 < wave.n_rising < count:
        axes.axhline(wave.n_rising - 0.5, color="white", lw=1.5)
    condition_axis(axes, layout, [s for s in layout.series if s.name == wave.sample], inches)
    axes.set(xlim=(low, high), ylim=(count - 0.5, -0.5), xlabel=short(layout.title))
    axes.spines[:].set_visible(False)
    axes.set(yticks=[], ylabel=wave.on_rows)
    if wave.genes is not None:
        name_rows(axes, courses.names.shown(wave.genes), wave.on_rows)
    return cells
