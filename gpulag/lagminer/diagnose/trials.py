"""Short searches that ask only whether any cluster exists, within a shared amount of work."""

from dataclasses import replace
from functools import partial
from itertools import takewhile

import numpy as np

from gpulag.lagminer import tuning
from gpulag.lagminer.diagnose.trial import Trial
from gpulag.lagminer.rules.thresholds import Thresholds
from gpulag.lagminer.scan.funnel import Stage
from gpulag.lagminer.search import triplet_cells
from gpulag_backends import Array, NumpyBackend


class Trials:
    def __init__(self, values: Array, passed: Array, asked: Thresholds, threads: int) -> None:
        """A large cube is cut down to the genes that `passed` most stages of the empty search."""
        room = int(tuning.MOST_TRIPLET_CELLS_IN_TRIAL / triplet_cells((1, *values.shape[1:])))
        genes = np.sort(np.argsort(-passed, kind="stable")[: max(room, 2 * asked.min_genes)])
        self._values, self._asked = values[genes], asked
        self._coherent = values[genes[passed[genes] > Stage.COHERENT]]
        self.steps_left: float = tuning.STEPS_FOR_ALL_TRIALS
        self._host = NumpyBackend.open(min(threads, tuning.MOST_TRIALS_AT_ONCE))

    def find(self, settings: list[Thresholds]) -> list[bool]:
        """True proves that a cluster exists. False only means that none turned up in time."""
        outcomes = [False] * len(settings)
        started = takewhile(lambda _: self.steps_left > 0, settings)
        attempt = partial(self._try, min(tuning.STEPS_PER_TRIAL, self.steps_left))
        for at, (found, steps) in enumerate(self._host.map(attempt, started)):
            # What ran ahead of the work that was left does not count, so threads change nothing.
            if self.steps_left <= 0:
                break
            outcomes[at] = found
            self.steps_left -= steps
        return outcomes

    def _try(self, steps: float, limits: Thresholds) -> tuple[bool, float]:
        # Asking for fewer genes makes no further window coherent.
        only_genes = replace(limits, min_genes=self._asked.min_genes) == self._asked
        trial = Trial(steps)
        return trial.finds(self._coherent if only_genes else self._values, limits), trial.spent
