"""After an empty result: the nearest looser thresholds under which a cluster was really found."""

from dataclasses import asdict, replace
from math import log

import numpy as np

from gpulag.lagminer.boxes import Boxes
from gpulag.lagminer.effort import Budget
from gpulag.lagminer.greedy import fill
from gpulag.lagminer.groups import Level, measuring_steps
from gpulag.lagminer.sample_extension import SampleExtension
from gpulag.lagminer.search import triplet_cells
from gpulag.lagminer.thresholds import Thresholds
from gpulag.lagminer.triplets import ArrayStage
from gpulag.lagminer.windows import Windows
from gpulag_backends import Array, Backend, NumpyBackend

_MOST_TRIPLET_CELLS = 1e8
_STEPS_PER_TRIAL = 4e5
_STEPS_PER_LADDER = 1.1e6
_GROUPS_TRIED = 3
_EPSILONS = (0.001, 0.005, 0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)


def suggest(
    host: Backend, by_sample: Array, limits: Thresholds, promise: Array
) -> list[Thresholds]:
    """Up to three settings, nearest first. `promise` says how far each gene got in the search."""
    n_samples, _, n_times = by_sample.shape
    # A cluster among some of the genes is a cluster among all, so a large cube can be cut down.
    room = max(
        2 * limits.min_genes, int(_MOST_TRIPLET_CELLS / triplet_cells((1, n_samples, n_times)))
    )
    genes = np.sort(np.argsort(-promise, kind="stable")[:room])
    subset = np.take(by_sample, genes, axis=1)

    confirmed = host.map(lambda ladder: _lowest_rung(subset, ladder), _ladders(limits))
    nearest: list[Thresholds] = []
    for found in sorted(filter(None, confirmed), key=lambda each: _distance(limits, each)):
        if not any(_is_looser(found, than=nearer) for nearer in nearest):
            nearest.append(found)
    return nearest[:3]


def _ladders(limits: Thresholds) -> list[list[Thresholds]]:
    """Ever looser settings: for each threshold alone, and for all of them together."""
    genes = {max(2, int(limits.min_genes * 0.8**step)) for step in range(1, 40)}
    alone: dict[str, list] = {  # type: ignore[type-arg]
        "epsilon": [value for value in _EPSILONS if value > limits.epsilon],
        "min_genes": sorted((count for count in genes if count < limits.min_genes), reverse=True),
        "min_samples": list(range(limits.min_samples - 1, 2, -1)),
        "min_times": list(range(limits.min_times - 1, 2, -1)),
        "gamma": [limits.gamma * share for share in (0.5, 0.2, 0) if limits.gamma],
        "min_diff": [limits.min_diff * share for share in (0.5, 0.2, 0) if limits.min_diff],
    }
    together = [
        replace(
            limits,
            **{
                name: v[round(share * len(v)) - 1]
                for name, v in alone.items()
                if share * len(v) > 0.5
            },
        )
        for share in np.linspace(0, 1, 9)[1:]
    ]
    for name, least in (("min_times", 2), ("min_samples", 2), ("min_genes", 1), ("min_samples", 1)):
        together.append(replace(together[-1], **{name: min(least, getattr(together[-1], name))}))
    ladders = [[replace(limits, **{name: value}) for value in alone[name]] for name in alone]
    return [*ladders, [rung for rung in dict.fromkeys(together) if rung != limits]]


def _lowest_rung(by_sample: Array, ladder: list[Thresholds]) -> Thresholds | None:
    """Bisect the ladder for as long as its share of the work lasts."""
    failed, confirmed, steps = -1, len(ladder), 0.0
    while confirmed - failed > 1 and steps < _STEPS_PER_LADDER:
        rung = len(ladder) - 1 if confirmed == len(ladder) else (failed + confirmed) // 2
        found, taken = _trial(by_sample, ladder[rung])
        failed, confirmed = (failed, rung) if found else (rung, confirmed)
        steps += taken
    return ladder[confirmed] if confirmed < len(ladder) else None


def _trial(by_sample: Array, limits: Thresholds) -> tuple[bool, float]:
    """Whether a short search finds a cluster, and the steps that it took."""
    # On one thread nothing runs ahead, so the count of steps is the same in every run.
    data = Windows(NumpyBackend.open(threads=1), by_sample, limits)
    stage, budget = ArrayStage(data), Budget(_STEPS_PER_TRIAL, part=_STEPS_PER_TRIAL / 10)
    extension = SampleExtension(data, budget)
    steps = 0.0
    for seeds in stage:
        budget.spend(200 + data.n_cells * data.n_samples / 700)
        found = any(_holds_cluster(data, level, budget) for level in extension.extend(seeds))
        steps = budget.spent + stage.funnel.rows_seen / 10
        if found or steps > _STEPS_PER_TRIAL:
            return found, steps
    return False, steps


def _holds_cluster(data: Windows, level: Level, budget: Budget) -> bool:
    for at in np.argsort(-level.bound, kind="stable")[:_GROUPS_TRIED]:
        windows = level.windows_of(at)
        budget.spend(2 * measuring_steps(len(windows), level.depth, level.length))
        boxes = Boxes.measure(data, level.samples[at], windows, level.length)
        if len(fill(boxes, windows // data.n_times, data.limits)) >= data.limits.min_genes:
            return True
    return False


def _distance(start: Thresholds, end: Thresholds) -> float:
    """The sum of the log ratios. A sample or a time point counts for more than a share of genes."""
    weights = {"min_samples": 3, "min_times": 3}
    return sum(
        weights.get(name, 1) * abs(log((value + 0.01) / (getattr(end, name) + 0.01)))
        for name, value in asdict(start).items()
    )


def _is_looser(limits: Thresholds, *, than: Thresholds) -> bool:
    lower = (
        value <= getattr(than, name) for name, value in asdict(limits).items() if name != "epsilon"
    )
    return limits.epsilon >= than.epsilon and all(lower)
