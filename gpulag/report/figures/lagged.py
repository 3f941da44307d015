"""One module or time-lagged cluster on a page."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure, FigureBase
from matplotlib.ticker import MaxNLocator

from gpulag.report.figures.heat_maps import add_members, height_of
from gpulag.report.figures.profiles import Grid, condition_axis, draw_mean
from gpulag.report.figures.style import WIDTH, draw_lines, label_ticks, new_figure, short, styled
from gpulag.report.groups import Group
from gpulag.report.scene import Scene
from gpulag.report.timing import LEADS
from gpulag.stats.means import mean_of_present
from gpulag_backends import Array

_SLICES_HEIGHT, _SLICE_WIDTH, _MOST_LEADERS = 2.0, 1.25, 6


def draw_cluster(scene: Scene, group: Group) -> Figure:
    layout, series = scene.layout, group.drawn(scene.layout.series)
    grid = Grid(layout, len(series))
    heights = [grid.height, height_of(layout, series, len(group.in_heat_map)) + 0.2]
    heights += [_SLICES_HEIGHT] * (layout.is_timed and "delay" not in scene.members)
    with styled():
        figure = new_figure(sum(heights) + 0.5)
        parts: Any = figure.subfigures(len(heights), height_ratios=heights)
        colours = _as_measured(parts[0], grid, scene, group)
        add_members(parts[1], scene, group)
        for part in parts[2:]:
            _slices(part, scene, group, colours)
        figure.suptitle(f"{group.title}: {group.size}", x=0.01, ha="left", weight="bold")
        figure.supxlabel(_on_leaders(scene, group), x=0.01, ha="left", style="italic", wrap=True)
    return figure


def _as_measured(figure: FigureBase, grid: Grid, scene: Scene, group: Group) -> Any:
    """Some members in each sample, in the colours of their delays, which are returned."""
    layout, timing = scene.layout, scene.timing_of(group)
    series, members = group.drawn(layout.series), scene.standardised(group, group.as_curves)
    panels = grid.add_to(figure, [[each] for each in series], WIDTH - 0.6)
    colours: Any = "0.6"
    if timing:
        offsets = scene.members[timing].to_numpy()[group.members[group.as_curves]]
        scale = ScalarMappable(Normalize(offsets.min(), offsets.max()), "viridis")
        colours, unit = scale.to_rgba(offsets), layout.unit if timing == "delay" else "steps"
        label, ticks = timing + f" ({unit})" * bool(unit), MaxNLocator(5, integer=timing == "lag")
        figure.colorbar(
            scale,
            ax=panels,
            label=label,
            ticks=ticks,
            aspect=14,
            pad=0.02,
            shrink=1 / grid.down,
            anchor=(0, 1),
        )
    for axes, each in zip(panels, series, strict=True):
        draw_lines(axes, layout.x[each.conditions], members[:, each.conditions], colours, alpha=0.7)
        draw_mean(axes, layout, group, each._replace(colour="black", dash="solid"))
        axes.set_title(short(each.name, grid.letters))
    return colours


def _slices(figure: FigureBase, scene: Scene, group: Group, colours: Any) -> None:
    """The windows aligned, and LagMiner's three views: of one gene, one sample and one step."""
    layout, shapes, some = scene.layout, scene.shapes, group.as_curves
    gains = scene.window_gains(group)
    assert shapes is not None
    assert gains is not None
    series, rows = group.own(layout.series), group.rows[some]
    starts = scene.members.start.to_numpy()[group.members[some], None]
    steps = starts + np.arange(group.window or layout.steps.max() + 1)

    def windows(values: Array) -> Array:
        """From [member, condition] to [sample, member, step]."""
        grid = np.full((len(series), len(some), layout.steps.max() + 1), np.nan)
        for cells, each in zip(grid, series, strict=True):
            cells[:, layout.steps[each.conditions]] = values[..., each.conditions]
        return np.take_along_axis(grid, steps[None], axis=2)

    values = windows(
        shapes.levels[rows][:, shapes.block] + shapes.heights[rows, None] * shapes.means[rows]
    )
    times, aligned = windows(layout.x), windows(shapes.means[rows] * gains[:, None])
    aligned -= mean_of_present(aligned, axis=2, keepdims=True)
    panels: list[Axes] = list(figure.subplots(1, 4))
    together, by_gene, by_sample, by_step = panels
    for at, each in enumerate(series):
        draw_lines(together, steps - starts, aligned[at], each.colour, alpha=0.5)
        by_gene.plot(times[at, 0], values[at, 0], color=each.colour, marker=".", lw=1)
    together.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    together.set(title="Aligned, by sample", xlabel="steps from the start", ylabel="standardised")
    by_gene.set(title=f"Gene: {short(scene.genes.shown(rows[:1])[0], 16)}", ylabel=scene.label)
    draw_lines(by_sample, times[0], values[0], colours)
    by_sample.set(title=f"Sample: {short(series[0].name, 14)}")
    for axes, shown in ((by_gene, series), (by_sample, series[:1])):
        condition_axis(axes, layout, shown, _SLICE_WIDTH)
        axes.set_xlabel(short(layout.title, 24))
    positions = np.arange(len(series))
    draw_lines(by_step, positions, values[:, :, 0].T, colours)
    label_ticks(
        by_step, positions, [short(each.name, 12) for each in series], _SLICE_WIDTH / len(series)
    )
    for label, each in zip(by_step.get_xticklabels(), series, strict=False):
        label.set_color(each.colour if len(by_step.get_xticks()) == len(series) else "black")
    by_step.set(title="Each gene's first step")


def _on_leaders(scene: Scene, group: Group) -> str:
    caveat = "A delay is a similarity in timing, not proof of regulation."
    if "timing" not in scene.members:
        return caveat
    rows = group.rows[scene.members.timing.to_numpy()[group.members] == LEADS]
    names = ", ".join(short(each, 20) for each in scene.genes.shown(rows[:_MOST_LEADERS]))
    more = f" and {len(rows) - _MOST_LEADERS:,} more" * (len(rows) > _MOST_LEADERS)
    return f"{f'Leading: {names}{more}' if names else 'No gene clearly leads'}.\n{caveat}"
