"""Limits on work. They count steps, never seconds, so results do not depend on the machine."""

from dataclasses import dataclass
from typing import Self

from gpulag.errors import SearchLimitError
from gpulag.lagminer import tuning
from gpulag.lagminer.rules.thresholds import MAX_CLUSTERS

ADVICE = (
    "Tighten a threshold: lower `epsilon`, or raise `min_genes`, `min_samples` or `min_times`. "
    "Or leave out `all`: the default list has no near-copies, and always finishes."
)


@dataclass
class Budget:
    """Work for the exact search of many parts, where one step takes about a microsecond."""

    total: float
    part: float | None = None
    """What one part may take at first. With None, no part may be given up."""
    spent: float = 0
    failures: int = 0
    exhaustive: bool = True

    @property
    def allowance(self) -> float:
        """What the next part may take."""
        left = self.total - self.spent
        if self.part is None:
            return left
        # It fades as the total nears. Crowded parts come in flocks, so failures cut it further.
        fading = 1000.0 ** -((self.spent / self.total) ** 2) / (1 + 30 * self.failures)
        return max(0, min(left, self.part * fading))

    def spend(self, steps: float) -> None:
        self.spent += steps
        if self.part is None and self.spent > self.total:
            self.give_up()

    def give_up(self, *, after_trying: bool = False) -> None:
        """Note that a part is left to the greedy search."""
        if self.part is None:
            raise SearchLimitError(f"Listing every optimal cluster is too much work. {ADVICE}")
        self.failures += after_trying
        self.exhaustive = False


@dataclass
class WorkLimits:
    extension: Budget
    cliques: Budget
    held_rows: float
    """The most rows that the groups awaiting a search may hold together."""
    greedy_steps: float

    @classmethod
    def for_default_list(cls) -> Self:
        return cls(
            Budget(*tuning.EXTENSION_STEPS),
            Budget(*tuning.CLIQUE_STEPS),
            tuning.HELD_ROWS,
            tuning.GREEDY_STEPS,
        )

    @classmethod
    def for_all(cls, max_clusters: int) -> Self:
        """A user who accepts more clusters than usual gets more work as well."""
        scale = max(1, max_clusters / MAX_CLUSTERS)
        steps = tuning.STEPS_FOR_ALL * scale
        return cls(Budget(steps), Budget(steps), tuning.HELD_ROWS * scale, greedy_steps=0)

    @property
    def exhaustive(self) -> bool:
        return self.extension.exhaustive and self.cliques.exhaustive
