"""Expression data as genes × samples × times."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from gpulag.errors import InputError
from gpulag.stats.means import replicate_means
from gpulag.wording import counted, listed
from gpulag_backends import Array, to_numpy

if TYPE_CHECKING:
    import pandas as pd

_LEAST_FILLED_SHARE = 0.75


@dataclass(frozen=True, eq=False, repr=False)
class Cube:
    """Measurements with their labels. Make one with `read_cube` or `Cube.from_array`."""

    columns: Array
    """[gene, column], as read, with NaN for each missing value."""
    slots: Array
    """For each column, `sample * len(times) + time`. Columns that share a slot are replicates."""
    genes: tuple[str, ...]
    samples: tuple[str, ...]
    times: tuple[str, ...]
    time_labels: Array | None = None
    """[sample, time]: real times to show, where samples share steps but not clocks."""
    is_table: bool = False
    notes: tuple[str, ...] = ()
    lag_notes: tuple[str, ...] = ()
    """Those of the notes that matter only where genes are compared across time."""
    sheet: "pd.DataFrame | None" = None
    """The design sheet as text, with a row for each column, indexed by that column's name."""
    annotations: "pd.DataFrame | None" = None
    """The table's columns of text, such as gene symbols, with a row for each gene."""
    source: dict[str, Any] = field(default_factory=dict)
    """The files, their checksums, and the options that they were read with."""

    @classmethod
    def from_array(
        cls,
        values: Array,
        *,
        genes: Iterable[object] | None = None,
        samples: Iterable[object] | None = None,
        times: Iterable[object] | None = None,
    ) -> Self:
        """Label `values[gene, sample, time]`. Labels that are left out are positions, from 0."""
        numbers = _as_numbers(values)
        labels = [
            _labels(name, given, size)
            for (name, given), size in zip(
                {"genes": genes, "samples": samples, "times": times}.items(),
                numbers.shape,
                strict=True,
            )
        ]
        columns = numbers.reshape(len(numbers), -1)
        return cls(columns, np.arange(columns.shape[1]), labels[0], labels[1], labels[2])

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.genes), len(self.samples), len(self.times)

    @cached_property
    def values(self) -> Array:
        """[gene, sample, time]: the mean of the replicates that are present."""
        _, n_samples, n_times = self.shape
        if np.array_equal(self.slots, np.arange(n_samples * n_times)):
            return self.columns.reshape(self.shape)
        return replicate_means(self.columns, self.slots, n_samples * n_times).reshape(self.shape)

    @cached_property
    def condition_slots(self) -> Array:
        """The slots that have a column, in the order of `conditions`."""
        return np.unique(self.slots)

    @cached_property
    def conditions(self) -> tuple[str, ...]:
        """The name of each sample and time that has a column."""
        pairs = (divmod(slot, len(self.times)) for slot in self.condition_slots)
        if len(self.times) == 1:
            return tuple(self.samples[sample] for sample, _ in pairs)
        if len(self.samples) == 1:
            return tuple(self.times[time] for _, time in pairs)
        return tuple(f"{self.samples[sample]}_{self.times[time]}" for sample, time in pairs)

    @cached_property
    def condition_of_column(self) -> Array:
        return np.unique(self.slots, return_inverse=True)[1]

    @property
    def column_names(self) -> list[str]:
        """As in the table or, if there was none, the name of each column's condition."""
        if self.sheet is None:
            return [self.conditions[at] for at in self.condition_of_column]
        return list(self.sheet.index)

    def take(self, columns: Array, slots: Array | None = None) -> Self:
        """These columns, in their own slots or in others. A sample that is left with none goes."""
        sample, time = np.divmod(self.slots[columns] if slots is None else slots, len(self.times))
        kept, sample = np.unique(sample, return_inverse=True)
        return replace(
            self,
            columns=self.columns[:, columns],
            slots=sample * len(self.times) + time,
            samples=tuple(self.samples[at] for at in kept),
            time_labels=None if self.time_labels is None else self.time_labels[kept],
            sheet=None if self.sheet is None else self.sheet.take(columns),
        )

    def relevant_notes(self, *, over_time: bool) -> list[str]:
        return [note for note in self.notes if over_time or note not in self.lag_notes]

    def describe(self, *, over_time: bool) -> list[str]:
        """What was read, as samples and times or as conditions."""
        if over_time:
            lines = [
                "Read {:,} x {:,} x {:,} genes, samples and times.".format(*self.shape),
                f"Samples: {listed(self.samples, most=16)}",
                f"Times: {listed(self.times, most=16)}",
            ]
        else:
            lines = [
                f"Read {len(self.genes):,} x {len(self.conditions):,} genes and conditions.",
                f"Conditions: {listed(self.conditions, most=24)}",
            ]
        return lines + self.relevant_notes(over_time=over_time)

    def require_room(self, min_genes: int, min_samples: int, min_times: int) -> None:
        """Refuse a minimum that the data cannot meet."""
        minimums = {"min_genes": min_genes, "min_samples": min_samples, "min_times": min_times}
        nouns = "gene", "sample", "time point"
        excesses = [
            f"`{name}` is {least}, but the data has only {counted(size, noun)}."
            for (name, least), noun, size in zip(minimums.items(), nouns, self.shape, strict=True)
            if least > size
        ]
        if excesses:
            raise InputError(" ".join(excesses + [note for note in self.notes if "`time`" in note]))

    def __repr__(self) -> str:
        return "Cube({:,} genes × {:,} samples × {:,} times)".format(*self.shape)


def require_one_clock(measured: Array, samples: Sequence[str], times: Sequence[str]) -> None:
    """`measured[sample, time]` says which have a column."""
    if not measured.all(axis=1).any() and measured.mean() < _LEAST_FILLED_SHARE:
        other = int(np.argmax((measured != measured[0]).sum(axis=1)))
        examples = (
            f"{samples[at]!r} at {listed(np.compress(measured[at], times))}" for at in (0, other)
        )
        raise InputError(
            f"the samples were measured at different times: {'; '.join(examples)}. "
            "Number the steps in a column of the sheet and name it with `time`, "
            "then name the real times with `time_label`. "
            "If the samples share one time 0, give its column a row for each of them."
        )


def without_infinities(numbers: Array) -> Array:
    infinite = np.isinf(numbers)
    return np.where(infinite, np.nan, numbers) if infinite.any() else numbers


def real_numbers(values: Array, what: str) -> Array:
    """A user's array or DataFrame as float64 on the host, with NaN for what it marks as missing."""
    try:
        if hasattr(values, "isna") and values.isna().to_numpy().any():
            values = values.to_numpy(np.float64, na_value=np.nan)
        given = np.ma.asarray(to_numpy(values))
        if given.dtype.kind == "c":
            raise TypeError("they are complex")
        return np.asarray(np.ma.filled(given.astype(np.float64, copy=False), np.nan))
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be a dense array of real numbers ({error})") from error


def _as_numbers(values: Array) -> Array:
    numbers = real_numbers(values, "the data, unless it is a Cube from read_cube,")
    if numbers.ndim != 3 or numbers.size == 0:
        raise InputError(
            f"the data must have three non-empty axes [gene, sample, time], not {numbers.shape}"
        )
    return without_infinities(numbers)


def _labels(name: str, given: Iterable[object] | None, size: int) -> tuple[str, ...]:
    labels = range(size) if given is None else list(given)
    if len(labels) != size:
        raise InputError(
            f"{name} has {counted(len(labels), 'label')}, but that axis has length {size:,}"
        )
    return tuple(
        each.decode(errors="replace") if isinstance(each, bytes) else str(each) for each in labels
    )
