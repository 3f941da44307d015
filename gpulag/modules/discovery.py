"""The search as a whole: rounds of seeds, in which each module claims its cells from later ones."""

import math
from dataclasses import replace

import numpy as np

from gpulag.modules.growth import closest_members, grow
from gpulag.modules.measurements import Measurements
from gpulag.modules.members import Members
from gpulag.modules.membership import Module, Rules, judge, settle
from gpulag.modules.seeds import Candidate, candidates
from gpulag.modules.series import Series, on_device
from gpulag.modules.surrogates import surrogates
from gpulag.modules.trial import Trial
from gpulag.modules.windows import Windows
from gpulag.pipeline.progress import progress_bar
from gpulag_backends import Backend

# Shares of the seeds. Early rounds take the large modules, which would crowd out the small.
_ROUNDS = (0.05, 0.25, 0.7)
_SHORTEST_SEED = 5
_LENGTH_RATIO = 1.6
_FEWEST_SEED_DF = 7
_PRACTICE_GENES = 5000
_MOST_FAILURES = 3
_FEWEST_IN_CORE = 3
_COPY_SCORE, _COPY_CELLS = 0.85, 0.25


class Discovery:
    def __init__(self, backend: Backend, data: Measurements, rules: Rules, seed: int) -> None:
        self.backend, self.rules, self.rng = backend, rules, np.random.default_rng(seed)
        self.modules: list[Module] = []
        self.practice = surrogates(backend, data, max(_PRACTICE_GENES, len(data.values)), self.rng)
        self.whole = Series.of(backend, data.values, data.compact_weights)
        self.trial = Trial(backend, data, self.whole, rules, seed)
        self.filled = on_device(backend, data.filled())
        self.unclaimed = Measurements(data.values, data.weights.copy())
        self.series = replace(self.whole, weights=on_device(backend, data.weights))

    def run(self, seeds_per_start: int, *, progress: bool) -> list[Module]:
        shape = self.unclaimed.values.shape
        lengths = seed_lengths(shape[1], shape[2], self.rules.min_times)
        plan = [(length, part * share) for part in _ROUNDS for length, share in lengths.items()]
        for length, share in progress_bar(plan, "Searching", "round", show=progress):
            self._round(length, math.ceil(share * seeds_per_start))
        return settle(self.modules, shape, self.rules.min_genes)

    def _round(self, length: int, n_seeds: int) -> None:
        xp, rules = self.backend.xp, self.rules
        windows = Windows.of(
            self.backend, self.filled, xp.astype(self.series.weights > 0, xp.float32), length
        )
        for ranked in candidates(windows, n_seeds, self.rng, positive=bool(rules.sign)):
            self._try_in_turn(ranked)

    def _try_in_turn(self, ranked: list[Candidate]) -> None:
        failures, tried = 0, np.zeros(len(self.unclaimed.values), dtype=bool)
        for candidate in ranked:
            core = self._core_of(candidate)
            if core is None or tried[core.genes].mean() > 0.5:
                continue
            grown = grow(core, self.series, self.practice, self.rules)
            if grown and (found := self.trial.run(grown, self.series)):
                self._accept(grown, found)
                failures = 0
                continue
            tried[core.genes] = True
            failures += 1
            if failures == _MOST_FAILURES:
                return

    def _core_of(self, candidate: Candidate) -> Members | None:
        """The candidate's members, unless a module has claimed most of them since."""
        _, genes, starts, samples, length = candidate
        real = genes < len(self.unclaimed.values)  # the rest pad the last block
        core = Members(self.unclaimed, genes[real], starts[real], samples, length)
        free = (core.cells[1] > 0).mean(axis=(1, 2)) > 0.5
        if free.sum() < max(_FEWEST_IN_CORE, len(free) / 2):
            return None
        return replace(core, genes=core.genes[free], starts=core.starts[free])

    def _accept(self, core: Members, found: Module) -> None:
        if not any(_is_copy(core, found, each) for each in self.modules):
            # It may fit some claimed windows better than their modules do.
            self.modules.append(
                found._replace(members=judge(core, self.whole, self.trial.null, self.rules))
            )
        claimed = found.cells(closest_members(core, found.members))
        self.unclaimed.weights[claimed] = 0
        self.series = self.series.without(*claimed)


def _is_copy(core: Members, found: Module, earlier: Module) -> bool:
    """Whether the earlier template fits the core about as well, and in the same place."""
    own, other = found.members.matches, earlier.members.matches
    starts = other.start[core.genes]
    steps = np.minimum(starts + earlier.template.length, core.starts + core.length) - np.maximum(
        starts, core.starts
    )
    shared = np.isin(core.samples, earlier.template.samples).mean() * np.median(steps) / core.length
    return bool(
        shared > _COPY_CELLS
        and np.median(other.score[core.genes]) >= _COPY_SCORE * np.median(own.score[core.genes])
    )


def seed_lengths(n_samples: int, n_times: int, min_times: int) -> dict[int, float]:
    """Each length, and its share of the seeds. A long module holds many windows, so needs fewer."""
    lengths = [min(max(_SHORTEST_SEED, min_times), n_times)]
    while (longer := round(lengths[-1] * _LENGTH_RATIO)) <= n_times:
        lengths.append(longer)
    lengths = [each for each in lengths if n_samples * (each - 1) >= _FEWEST_SEED_DF] or [n_times]
    return {each: 1.0 if at == 0 else min(1, 1.5 / n_samples) for at, each in enumerate(lengths)}
