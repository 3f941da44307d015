"""Short searches that ask only whether any cluster exists, within a shared amount of work."""

from itertools import takewhile

import numpy as np

from gpulag.lagminer import tuning
from gpulag.lagminer.extend.sample_extension import SampleExtension
from gpulag.lagminer.rules.boxes import Boxes
from gpulag.lagminer.rules.thresholds import Thresholds
from gpulag.lagminer.rules.windows import Windows
from gpulag.lagminer.scan.groups import Level, measuring_steps
from gpulag.lagminer.scan.triplets import ArrayStage
from gpulag.lagminer.search import triplet_cells
from gpulag.lagminer.select.greedy import fill
from gpulag.lagminer.work_limits import Budget
from gpulag_backends import Array, NumpyBackend


class Trials:
    def __init__(self, by_sample: Array, promise: Array, min_genes: int, threads: int) -> None:
        """A large cube is cut down to the genes of most `promise`: their clusters are its own."""
        n_samples, _, n_times = by_sample.shape
        room = int(tuning.MOST_TRIPLET_CELLS_IN_TRIAL / triplet_cells((1, n_samples, n_times)))
        genes = np.argsort(-promise, kind="stable")[: max(room, 2 * min_genes)]
        self._by_sample = np.take(by_sample, np.sort(genes), axis=1)
        self._steps_left = tuning.STEPS_FOR_ALL_TRIALS
        self._host = NumpyBackend.open(min(threads, tuning.MOST_TRIALS_AT_ONCE))

    def find(self, settings: list[Thresholds]) -> list[bool]:
        """True proves that a cluster exists. False only means that none turned up in time."""
        outcomes = [False] * len(settings)
        started = takewhile(lambda _: self._steps_left > 0, settings)
        for at, (found, steps) in enumerate(self._host.map(self._try, started)):
            # What ran ahead of the work that was left does not count, so threads change nothing.
            if self._steps_left <= 0:
                break
            outcomes[at] = found
            self._steps_left -= steps
        return outcomes

    def _try(self, limits: Thresholds) -> tuple[bool, float]:
        # On one thread nothing runs ahead, so the count of steps is the same in every run.
        data = Windows(NumpyBackend.open(threads=1), self._by_sample, limits)
        stage, budget = (
            ArrayStage(data),
            Budget(tuning.STEPS_PER_TRIAL, part=tuning.STEPS_PER_TRIAL / 10),
        )
        extension = SampleExtension(data, budget, deepest=limits.min_samples)
        found = False
        for seeds in stage:
            found = any(_holds_cluster(data, level, budget) for level in extension.extend(seeds))
            if found or stage.steps + budget.spent > tuning.STEPS_PER_TRIAL:
                break
        return found, stage.steps + budget.spent


def _holds_cluster(data: Windows, level: Level, budget: Budget) -> bool:
    for at in np.argsort(-level.bound, kind="stable")[: tuning.GROUPS_TRIED]:
        windows = level.windows_of(at)
        budget.spend(2 * measuring_steps(len(windows), level.depth, level.length))
        boxes = Boxes.measure(data, level.samples[at], windows, level.length)
        if len(fill(boxes, windows // data.n_times, data.limits)) >= data.limits.min_genes:
            return True
    return False
