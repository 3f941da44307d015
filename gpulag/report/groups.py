"""A cluster, tight cluster or module, as it is drawn."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpulag.errors import ParameterError
from gpulag.report.layout import Layout, Series
from gpulag.stats.means import mean_of_present
from gpulag.wording import counted
from gpulag_backends import Array

_MOST_HEAT_ROWS, _MOST_CURVES = 300, 40


@dataclass(frozen=True, eq=False)
class Family:
    """The tables of one kind of group."""

    noun: str
    clusters: pd.DataFrame
    members: pd.DataFrame
    enrichment: pd.DataFrame | None
    key: str = "cluster"
    """The column that numbers the groups."""
    is_signed: bool = False
    """Whether a member with a negative scale mirrors the others."""
    samples: list[list[str]] | None = None
    """Only for lagged groups: the samples of each."""
    profiles: pd.DataFrame | None = None
    """From `cluster`: what can be drawn even without the values."""
    templates: pd.DataFrame | None = None
    comparisons: pd.DataFrame | None = None
    """As in samples.tsv."""

    @property
    def is_lagged(self) -> bool:
        return self.samples is not None

    @cached_property
    def numbers(self) -> list[int]:
        return list(self.clusters[self.key].tolist())

    def choose(self, numbers: int | Iterable[int] | None) -> list[int]:
        if numbers is None:
            numbers = self.numbers
        chosen = list(numbers) if isinstance(numbers, Iterable) else [numbers]
        if not self.numbers:
            raise ParameterError(f"there are no {self.noun}s to draw")
        known = set(self.numbers)
        if not chosen or not known.issuperset(chosen):
            which = "".join(
                [f"there is no {self.noun} {each!r}: " for each in chosen if each not in known][:1]
            )
            raise ParameterError(f"{which}the {self.noun}s go from 1 to {len(known)}")
        return chosen


class Group(NamedTuple):
    family: Family
    number: int
    members: Array
    """Positions in the family's table: the earliest first or, with no delays, the most typical."""
    rows: Array
    """For each member, its row of the input."""
    gains: Array
    """For each member: what turns its shape into standard deviations, the way up of the group."""
    curve: Array
    """For each condition: the mean of the typical members, in standard deviations."""
    spread: Array | None
    """The standard deviation of that mean between replicates."""
    n_typical: int
    inside: Array
    """For each condition: whether the group is found in its sample."""
    shown: Array
    """Likewise, what to draw: among few samples, also those that it is absent from."""
    window: int | None
    """How many steps each member's window lasts, unless that is the whole course."""

    @property
    def title(self) -> str:
        return f"{self.family.noun.capitalize()} {self.number}"

    @property
    def size(self) -> str:
        return counted(len(self.members), "gene")

    def own(self, series: list[Series]) -> list[Series]:
        return [each for each in series if self.inside[each.conditions].any()]

    def drawn(self, series: list[Series]) -> list[Series]:
        return [each for each in series if self.shown[each.conditions].any()]

    @property
    def in_heat_map(self) -> Array:
        return evenly(len(self.members), _MOST_HEAT_ROWS)

    @property
    def as_curves(self) -> Array:
        return evenly(len(self.members), _MOST_CURVES)


def evenly(count: int, most: int) -> Array:
    """Up to `most` positions, evenly from the first to the last."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))


def overview_of(groups: list[Group], layout: Layout) -> tuple[Array, Array]:
    """The groups' order, by where each peaks, and their curves where they are shown."""
    curves = np.array([np.where(each.shown, each.curve, np.nan) for each in groups])
    steps, samples = layout.steps, layout.samples
    # Over the times or over the samples, whichever tells the groups apart better.
    means = [
        np.column_stack([mean_of_present(curves[:, keys == key], 1) for key in order])
        for keys, order in ((steps, np.unique(steps)), (samples, dict.fromkeys(samples)))
    ]
    course = max(means, key=lambda each: np.nansum(each**2) / each.shape[1])
    peaks = np.nan_to_num(course, nan=-np.inf).argmax(axis=1)
    troughs = np.nan_to_num(course, nan=np.inf).argmin(axis=1)
    return np.lexsort((troughs, peaks)), curves
