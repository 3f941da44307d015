"""Which genes are called as responding, and in which direction."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gpulag.errors import ParameterError
from gpulag.wording import listed

UP, DOWN, RHYTHMIC = "up", "down", "rhythmic"


@dataclass(frozen=True, eq=False)
class Calls:
    run: Mapping[str, Any]
    timing: pd.DataFrame

    @cached_property
    def samples(self) -> list[str]:
        """Those that were timed. One with too few times is in the record, but has no rows."""
        return list(self.timing["sample"].unique())

    @property
    def fdr(self) -> float:
        return float(self.run["parameters"]["fdr"])

    @property
    def period(self) -> float | None:
        period = self.run["parameters"].get("period")
        return None if period is None else float(period)

    @property
    def control(self) -> str | None:
        name: str | None = self.run["parameters"].get("control")
        return name

    @property
    def directions(self) -> list[str]:
        return [RHYTHMIC] if self.period else [UP, DOWN]

    @property
    def when(self) -> str:
        """The column that places a gene in time."""
        return "phase" if self.period else "half_time"

    @property
    def when_name(self) -> str:
        return self.when.replace("_", "-")

    @property
    def adjective(self) -> str:
        return RHYTHMIC if self.period else "responding"

    @cached_property
    def table(self) -> pd.DataFrame:
        """Without annotations, and with a `direction`, which is "" where there is no call."""
        table = self.timing.drop(columns=self.run.get("annotations", [])).reset_index(drop=True)
        is_called = table["q_rhythm" if self.period else "q_change"] <= self.fdr
        if not self.period:
            is_called &= table.change.notna()
        direction = RHYTHMIC if self.period else np.where(table.change < 0, DOWN, UP)
        return table.assign(direction=np.where(is_called, direction, ""))

    @cached_property
    def called(self) -> pd.DataFrame:
        return self.table[self.table.direction != ""]

    def lists(self) -> dict[tuple[str, str], pd.DataFrame]:
        """For each sample and direction that has any genes: their rows, the earliest first."""
        ordered = self.called.sort_values(self.when, kind="stable")
        found = dict(list(ordered.groupby(["sample", "direction"])))
        keys = ((sample, direction) for sample in self.samples for direction in self.directions)
        return {key: found[key] for key in keys if key in found}

    def most_striking(self) -> tuple[pd.DataFrame, str]:
        """The calls to read first, and words for their order. Bounds favour the well measured."""
        called = self.called
        if self.period:
            strongest = called.sort_values("amplitude_low", ascending=False, kind="stable")
            return strongest, "The strongest rhythms (by the lower end of the interval)"
        is_twofold = (called.change_low >= 1) | (called.change_high <= -1)
        strong = called[is_twofold & called.half_time_high.notna()]
        which, genes = ("clearly change twofold", strong) if len(strong) else ("respond", called)
        # Between two measured times, the bounds differ more by interpolation than by evidence.
        done_by = np.searchsorted(np.unique(self.run["time_values"]), genes.half_time_high)
        order = np.lexsort((-genes.change.abs(), done_by))
        return genes.iloc[order], f"The earliest genes that {which} (the largest first, if tied)"

    def choose(self, sample: str | None) -> list[str]:
        if sample is not None and sample not in self.samples:
            raise ParameterError(f"`sample` must be one of {listed(self.samples, most=20)}")
        return self.samples if sample is None else [sample]
