"""One time-lagged cluster as a figure."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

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

_MOST_SAMPLES, _MOST_CURVES, _MOST_ROWS, _MOST_LAGS = 6, 40, 150, 7
_TICKS = 24
_NAMES_PER_LAG = 4


@dataclass(frozen=True)
class _Shown:
    """The part of a cluster that is drawn."""

    members: pd.DataFrame
    """In order of lag."""
    samples: list[str]
    times: Array
    """[sample, time]: labels."""
    series: Array
    """[member, sample, time]"""
    length: int
    colours: Any
    """From lags."""

    @classmethod
    def of(cls, members: pd.DataFrame, names: list[str], length: int, measured: Measured) -> Self:
        cube, last = measured.cube, max(1, members.lag.max())
        drawn = members.take(spread(len(members), _MOST_ROWS))
        samples = [cube.samples.index(name) for name in names[:_MOST_SAMPLES]]
        times = (
            np.tile(np.array(cube.times, dtype=object), (len(samples), 1))
            if cube.time_labels is None
            else cube.time_labels[samples]
        )
        series = measured.values[drawn.row.to_numpy()][:, samples]
        return cls(
            drawn,
            names[:_MOST_SAMPLES],
            times,
            series,
            length,
            lambda lags: colormaps["viridis"](0.85 * np.asarray(lags) / last),
        )

    @property
    def steps(self) -> Array:
        return self.members.start.to_numpy()[:, None, None] + np.arange(self.length)

    @property
    def windows(self) -> Array:
        return np.take_along_axis(self.series, self.steps, axis=2)

    def standardised(self, values: Array) -> Array:
        """Less the window's level and over its scale, so in the pattern's standard deviations."""
        windows, axis = self.windows, 2 if self.length > 1 else 1
        levels = mean_of_present(windows, axis, keepdims=True)
        scales = self.members.scale.to_numpy()[:, None, None]
        return (values - levels) / np.where(scales != 0, scales, np.inf) * np.sqrt(windows[0].size)


def draw_cluster(
    name: str, members: pd.DataFrame, names: list[str], length: int, measured: Measured, time: str
) -> Figure:
    """`names` are the cluster's samples, and `time` is what the time axis is called."""
    members = members.sort_values(["lag", "scale"], ascending=[True, False])
    shown = _Shown.of(members, names, length, measured)
    time, value = short(time), measured.label
    with styled():
        figure = Figure((WIDTH, 10))
        grid = figure.add_gridspec(
            4,
            6,
            left=0.07,
            right=0.98,
            top=0.925,
            bottom=0.085,
            hspace=0.62,
            wspace=0.75,
            height_ratios=(1, 1, 1.1, 0.9),
        )
        _as_measured(figure.add_subplot(grid[0, :]), shown, time, value)
        _aligned(figure.add_subplot(grid[1, :]), shown)
        _heat_map(figure.add_subplot(grid[2, :3]), shown, time)
        _leaders(figure.add_subplot(grid[2, 3:]), members, shown)
        _slices([figure.add_subplot(grid[3, at : at + 2]) for at in (0, 2, 4)], shown, time, value)
        sizes = (
            counted(len(members), "gene"),
            counted(len(names), "sample"),
            counted(shown.length, "time"),
        )
        title = f"{name}: {' × '.join(sizes)}"
        drawn = [f"{_MOST_CURVES} genes"] * (len(members) > _MOST_CURVES)
        drawn += [f"{_MOST_SAMPLES} samples"] * (len(names) > _MOST_SAMPLES)
        title += f" (curves of {' in '.join(drawn)})" if drawn else ""
        figure.suptitle(title, x=0.07, y=0.985, ha="left", fontsize=12, weight="bold")
    return figure


def _side_by_side(axes: Axes, shown: _Shown, labels: Array, ticks: int) -> Array:
    """Lay one panel for each sample along the axis, and return [sample, 1] offsets."""
    n_samples, n_points = labels.shape
    width = n_points + max(1, n_points // 8)
    offsets = width * np.arange(n_samples)[:, None]
    longest = max(len(short(each, 10)) for each in labels.ravel())
    some = every_few(n_points, ticks * 3 // max(longest, 3) // n_samples)
    label_ticks(
        axes, (offsets + some).ravel(), [short(each, 10) for each in labels[:, some].ravel()]
    )
    axes.set_xlim(-0.5, offsets[-1, 0] + n_points - 0.5)
    for offset, name in zip(offsets[:, 0], shown.samples, strict=True):
        where: dict[str, Any] = {
            "transform": axes.get_xaxis_transform(),
            "ha": "center",
            "va": "bottom",
        }
        axes.text(
            offset + (n_points - 1) / 2,
            1,
            short(name, 9 * ticks // 2 // n_samples),
            fontsize=8,
            color="0.3",
            **where,
        )
    axes.vlines(
        offsets[1:, 0] - (width - n_points + 1) / 2,
        0,
        1,
        color="0.85",
        linewidth=0.8,
        transform=axes.get_xaxis_transform(),
    )
    return offsets


def _curves(axes: Axes, shown: _Shown, x: Array, y: Array, colour: str | None = None) -> None:
    """Some members' lines, from arrays that broadcast to [member, sample, point]."""
    some = spread(len(y), _MOST_CURVES)
    x, y = (each[some].reshape(-1, y.shape[2]) for each in np.broadcast_arrays(x, y))
    by_lag = shown.colours(shown.members.lag.to_numpy()[some].repeat(len(y) // len(some)))
    if y.shape[1] == 1:
        axes.scatter(x, y, s=8, color=colour or by_lag)
    else:
        draw_lines(axes, x, y, colour or by_lag, alpha=0.7, linewidths=0.4 if colour else 0.9)


def _zoom(axes: Axes, values: Array) -> None:
    """So that an outlier or two do not flatten the rest."""
    low, high = np.nanquantile(values[spread(len(values), _MOST_CURVES)], [0.002, 0.998])
    if high > low:
        axes.set_ylim(low - (high - low) / 10, high + (high - low) / 10)


def _as_measured(axes: Axes, shown: _Shown, time: str, value: str) -> None:
    offsets = _side_by_side(axes, shown, shown.times, _TICKS)
    _curves(axes, shown, offsets + np.arange(shown.times.shape[1]), shown.series, "0.8")
    _curves(axes, shown, offsets + shown.steps, shown.windows)
    _zoom(axes, shown.windows)
    axes.set(xlabel=time, ylabel=value)
    axes.set_title("As measured, with each gene's window in the colour of its lag", pad=16)


def _aligned(axes: Axes, shown: _Shown) -> None:
    steps = np.arange(shown.length)
    offsets = _side_by_side(axes, shown, np.tile(steps, (len(shown.samples), 1)), _TICKS)
    _curves(axes, shown, offsets + steps, aligned := shown.standardised(shown.windows))
    _zoom(axes, aligned)
    axes.set(xlabel="steps from each gene's own start", ylabel="standard deviations")
    axes.set_title("Aligned by lag, sign and scale", pad=16)


def _heat_map(axes: Axes, shown: _Shown, time: str) -> None:
    offsets = _side_by_side(axes, shown, shown.times, _TICKS // 2)
    columns = (offsets + np.arange(shown.times.shape[1])).ravel()
    image = np.full((len(shown.series), columns[-1] + 1), np.nan)
    image[:, columns] = shown.standardised(shown.series).reshape(len(image), -1)
    axes.imshow(image, "RdBu_r", vmin=-2.5, vmax=2.5, aspect="auto", interpolation="none")
    lags, firsts = np.unique(shown.members.lag, return_index=True)
    apart = np.diff(firsts, append=len(image)) >= len(image) / 12
    axes.set_yticks(firsts[apart], lags[apart])
    axes.set(xlabel=time, ylabel="genes, by lag")
    axes.set_title("By lag: red is high and blue is low, with repressed genes inverted", pad=16)


def _leaders(axes: Axes, members: pd.DataFrame, shown: _Shown) -> None:
    """A chain of the lags, with the size of each and its strongest genes."""
    sizes = members.lag.value_counts()
    lags = np.sort(sizes.index[:_MOST_LAGS].to_numpy())
    for at, lag in enumerate(lags):
        group = members[members.lag == lag]
        top = group.loc[group.scale.abs().nlargest(_NAMES_PER_LAG).index]
        names = [
            short(gene, 64 // len(lags)) + " ↓" * (scale < 0)
            for gene, scale in zip(top.gene, top.scale, strict=True)
        ]
        axes.text(
            at, 0.98, f"lag {lag}\n{counted(len(group), 'gene')}", ha="center", va="top", fontsize=8
        )
        axes.text(
            at, 0.42, "\n".join(names), ha="center", va="top", fontsize=6.5 if len(lags) > 5 else 8
        )
        if at:
            axes.annotate("", (at - 0.3, 0.62), (at - 0.7, 0.62), arrowprops={"arrowstyle": "->"})
    areas = 40 + 500 * sizes[lags].to_numpy() / sizes.max()
    axes.scatter(np.arange(len(lags)), np.full(len(lags), 0.62), areas, shown.colours(lags))
    axes.set(xlim=(-0.5, len(lags) - 0.5), ylim=(0, 1))
    axes.set_axis_off()
    some = f", at the {len(lags)} commonest lags" * (len(sizes) > len(lags))
    axes.set_title(f"Who leads and who follows{some} (↓ repressed)", pad=16)
    axes.text(
        0,
        -0.15,
        "A lag is a similarity in timing, not proof of regulation.",
        transform=axes.transAxes,
        style="italic",
        fontsize=8,
    )


def _slices(panels: list[Axes], shown: _Shown, time: str, value: str) -> None:
    """LagMiner's three views: of one gene, of one sample, and of one step."""
    by_gene, by_sample, by_step = panels
    strongest = int(shown.members.scale.abs().to_numpy().argmax())
    for name, line, colour in zip(shown.samples, shown.windows[strongest], COLOURS, strict=False):
        by_gene.plot(line, marker=".", color=colour, label=" " + short(name, 14))
    by_gene.legend(
        fontsize=7,
        frameon=False,
        ncols=3,
        loc="upper left",
        bbox_to_anchor=(-0.2, -0.3),
        columnspacing=0.8,
        handlelength=1,
    )
    some = every_few(shown.length, 5)
    labels = shown.times[:, shown.steps[strongest, 0, some]]
    has_one_clock = (labels == labels[0]).all()
    label_ticks(by_gene, some, [short(each, 9) for each in (labels[0] if has_one_clock else some)])
    by_gene.set(
        title=f"Gene slice: {short(shown.members.gene.iloc[strongest])}",
        xlabel=time if has_one_clock else "steps",
        ylabel=value,
    )

    _curves(by_sample, shown, shown.steps, shown.windows[:, :1])
    used = np.arange(shown.steps.min(), shown.steps.max() + 1)
    used = used[every_few(len(used), 5)]
    label_ticks(by_sample, used, [short(each, 9) for each in shown.times[0, used]])
    by_sample.set(title=f"Sample slice: {short(shown.samples[0])}", xlabel=time, ylabel=value)

    positions = np.arange(len(shown.samples))
    _curves(by_step, shown, positions, shown.windows[:, None, :, 0])
    label_ticks(
        by_step, positions, [short(each, 14) for each in shown.samples], rotation=35, ha="right"
    )
    by_step.set(title="Time slice: each gene's first step", ylabel=value)
