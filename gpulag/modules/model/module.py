"""A module as it is found, and the rules that the user sets for one."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from gpulag.modules.model.likelihood import q_values_of
from gpulag_backends import Array

SHARE_OF_USUAL_FIT = 0.7
"""Of the members' median correlation. A gene with less has only a faint likeness to them."""


class Rules(NamedTuple):
    fdr: float
    min_genes: int
    min_samples: int
    min_times: int
    positive: bool
    has_replicates: bool


class Members(NamedTuple):
    """Each is `[member]`."""

    genes: Array
    correlation: Array
    """With the template, and so negative for a gene that mirrors it."""
    offset: Array
    """A rough delay on a curve, or the step at which a window starts."""
    chance: Array
    """Of being in this module, and not in another or in none."""
    q_value: Array

    @classmethod
    def admitted(
        cls,
        genes: Array,
        correlation: Array,
        offset: Array,
        chance: Array,
        stranger: Array,
        fdr: float,
    ) -> "Members":
        """Of the genes whose best module this is. `stranger` is their chance of being in none."""
        is_likely = stranger < 0.5
        if is_likely.any():
            usual = np.median(np.abs(correlation[is_likely]))
            is_likely &= np.abs(correlation) >= SHARE_OF_USUAL_FIT * usual
        likely = cls(genes, correlation, offset, chance, stranger).only(is_likely)
        likely = likely._replace(q_value=q_values_of(stranger[is_likely]))
        return likely.only(likely.q_value <= fdr)

    def only(self, some: Array) -> "Members":
        return Members(*(each[some] for each in self))


@dataclass(frozen=True, eq=False)
class Module:
    members: Members
    worth: float
    """The log likelihood that it adds to independent genes and other modules, less its cost."""
    samples: Array
    length: int | None = None
    """Of a window, in steps. A curve has none."""
    curve: tuple[Array, Array] | None = None
    """Some delays, and the curve's `[delay, sample, time]` at each."""
    p_libraries: float = 0
    """That it is only the noise of libraries, once that has been tested."""

    def __len__(self) -> int:
        return len(self.members.genes)

    @property
    def p_independent(self) -> float:
        """A bound on the chance that independent genes would give so high a likelihood."""
        return float(np.exp(-np.clip(self.worth, 0, 690)))

    def only(self, some: Array) -> Self:
        return replace(self, members=self.members.only(some))

    def renumbered(self, places: Array) -> Self:
        return replace(self, members=self.members._replace(genes=places[self.members.genes]))

    def shown(self) -> Array:
        """[member, sample, time]: a curve at each member's rough delay."""
        assert self.curve is not None
        delays, templates = self.curve
        return templates[np.abs(self.members.offset[:, None] - delays).argmin(axis=1)]

    def cells(self) -> tuple[Array, Array, Array]:
        """The index of a window's `[member, sample, step]` in the genes' values."""
        assert self.length is not None
        steps = self.members.offset.astype(np.int64)[:, None, None] + np.arange(self.length)
        return self.members.genes[:, None, None], self.samples[:, None], steps
