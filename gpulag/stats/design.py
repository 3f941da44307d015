"""Which library is which: its condition, its subject, and the effects to allow for."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gpulag_backends import Array

# Designs hold numbers near 1, so anything less is rounding error.
_ZERO = 1e-7


class Terms(NamedTuple):
    """A linear model: one mean for each group of libraries, and one effect for each column."""

    groups: Array
    """[library], numbered from 0."""
    columns: Array
    """[library, effect]"""


@dataclass(frozen=True, eq=False)
class Design:
    sample: Array
    """[library], numbered from 0, like `time`, `original` and `subject`."""
    time: Array
    original: Array
    """The first listing of each library. Samples that share a time 0 list it more than once."""
    effects: dict[str, Array] = field(default_factory=dict)
    """By name, the `[library, effect]` columns of each factor and covariate."""
    subject: Array | None = None
    control: int | None = None
    clock: Array | None = None
    """[library]: its real time, where `time` counts steps."""

    @cached_property
    def is_counted(self) -> Array:
        return self.original == np.arange(len(self.original))

    @cached_property
    def condition(self) -> Array:
        """Conditions that share a library are one."""
        return self.merged(self.sample * (self.time.max() + 1) + self.time)

    @property
    def has_replicates(self) -> bool:
        return bool(self.is_counted.sum() > self.condition.max() + 1)

    def merged(self, labels: Array) -> Array:
        """Number the labels from 0, joining those that one library has."""
        labels = labels.astype(np.int64)
        for copy in np.flatnonzero(~self.is_counted):
            labels[labels == labels[copy]] = labels[self.original[copy]]
        return np.unique(labels, return_inverse=True)[1]

    @cached_property
    def subject_effects(self) -> Array:
        """Each subject's own level, as far as it can be told from the conditions and effects.

        Nested subjects so sum to 0 in their group, and a condition's mean is that of its subjects.
        """
        if self.subject is None:
            return np.empty((len(self.sample), 0))
        levels = indicators(self.subject)
        left = self._within_conditions(levels)
        if self.effects:
            effects = self._within_conditions(np.hstack([*self.effects.values()]))
            left -= effects @ np.linalg.lstsq(effects, left, rcond=_ZERO)[0]
        _, sizes, axes = np.linalg.svd(left, full_matrices=False)
        return levels @ axes[sizes > _ZERO].T

    @cached_property
    def is_nested(self) -> bool:
        """Whether some conditions can be compared only between subjects."""
        return self.subject is not None and self.is_confounded(indicators(self.subject))

    @cached_property
    def nuisance(self) -> Array:
        """The subjects' effects come last."""
        return np.hstack([*self.effects.values(), self.subject_effects])

    @property
    def full(self) -> Terms:
        return Terms(self.condition, self.nuisance)

    def is_confounded(self, columns: Array) -> bool:
        """Whether removing these effects would remove a difference between conditions."""
        counted = columns[self.is_counted]
        within, centred = self._within_conditions(columns), counted - counted.mean(axis=0)
        return bool(np.linalg.matrix_rank(within, _ZERO) < np.linalg.matrix_rank(centred, _ZERO))

    def without(self, difference: str) -> Terms:
        """The smaller model, in which one kind of difference is absent.

        "change" is over time, "differs" between samples, "interaction" between their courses, and
        "overall" any of these. With a control, they are in each sample's difference from it.
        """
        is_control = self.sample == self.control
        same, shared_course = np.zeros_like(self.sample), 2 * self.time + is_control
        groups, added = {
            "overall": (same, same) if self.control is None else (self.time, is_control),
            "change": (self.sample, same) if self.control is None else (self.time, self.sample),
            "differs": (shared_course, same),
            "interaction": (shared_course, self.sample),
        }[difference]
        added, groups = sorted(map(self.merged, (added, groups)), key=np.max)
        return Terms(groups, np.hstack([self.nuisance, indicators(added)[:, 1:]]))

    def take(self, libraries: Array) -> Self:
        """Only these, which are given in rising order."""
        _, firsts, which = np.unique(
            self.original[libraries], return_index=True, return_inverse=True
        )
        return replace(
            self,
            sample=self.sample[libraries],
            time=self.time[libraries],
            original=firsts[which],
            effects={name: columns[libraries] for name, columns in self.effects.items()},
            subject=None if self.subject is None else self.subject[libraries],
            clock=None if self.clock is None else self.clock[libraries],
        )

    def _within_conditions(self, columns: Array) -> Array:
        member = indicators(self.condition[self.is_counted])
        columns = columns[self.is_counted]
        return columns - member @ (member.T @ columns / member.sum(axis=0)[:, None])


def indicators(labels: Array) -> Array:
    """[library, level]"""
    return (np.asarray(labels)[:, None] == np.unique(labels)).astype(float)


def first_listings(columns: Array, time: Array) -> Array:
    """For each column, the first one at its time with the very same values.

    By values, since a shared time 0 is as often pasted under a second name as listed twice.
    """
    original = np.arange(len(time))
    seen: dict[tuple[int, bytes], list[int]] = {}
    for at, some in enumerate(columns[:: 1 + len(columns) // 100].T):
        alike = seen.setdefault((time[at], some.tobytes()), [])
        for earlier in alike:
            if np.array_equal(columns[:, earlier], columns[:, at], equal_nan=True):
                is_blank = not np.fmax.reduce(columns[:, at]) > np.fmin.reduce(columns[:, at])
                original[at] = at if is_blank else earlier
                break
        else:
            alike.append(at)
    return original
