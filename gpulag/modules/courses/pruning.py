"""From too many curves to as many as there are: the one that is missed least goes first."""

from collections.abc import Iterator

import numpy as np

from gpulag.modules.courses.mixture import Courses, Mixture
from gpulag.modules.courses.stage import Stage
from gpulag.modules.courses.starts import starts
from gpulag.modules.model.genes import floats
from gpulag.modules.model.likelihood import LARGEST_P_VALUE, LEAST_GAIN
from gpulag_backends import Array

STEPS = 4
"""Of expectation and maximisation, before a new curve is judged."""
LEAST_OWN_EVIDENCE = 0.15
"""The share of its members' evidence that a module must add to what other modules would give."""
TWINS = 0.93
"""Two curves that correlate more closely look like one to a reader."""
PIECES = 0.85
"""Two curves that correlate so closely at some delay are tried as one."""
MOST_IN_SUMMARY = 12
"""In a continuum, early and late waves stay apart, unless there are more than a figure can show."""
PRICE_OF_RUNNING = 0.1
"""The share of the evidence that a curve must gain to go on before the first time."""


def hierarchy(
    mixture: Mixture, n_starts: int, min_genes: int, count: int | None
) -> Iterator[tuple[Stage, bool]]:
    """Ever fewer modules, and whether to stop: at `count`, or once each has earned its place."""
    courses, steps = starts(mixture, min(n_starts, 1 + len(mixture.genes) // min_genes)), STEPS
    chosen_at = np.inf
    while courses.shares.shape[0]:
        stage = Stage.fitted(mixture, courses, steps)
        if len(stage) <= chosen_at / 2:
            mixture.choose_kernel(stage.courses, stage.matches, stage.chances)
            stage, chosen_at = Stage.fitted(mixture, stage.courses, 1), len(stage)
        merits, steps = _merits(stage, min_genes), 1
        if count is not None and len(stage) <= count:
            yield stage, True
        spare = len(stage) - (
            count or (1 if mixture.background.is_smooth.any() else MOST_IN_SUMMARY)
        )
        merged = _merged(stage, spare) if merits.min() >= 0 and spare > 0 else None
        yield stage, count is None and merits.min() >= 0 and merged is None
        courses = merged or _without_weakest(stage, merits, len(stage) - (count or 0))


def _merits(stage: Stage, min_genes: int) -> Array:
    """At least 0 for a module that is to stay."""
    gain = stage.evidence / stage.sizes / LEAST_GAIN
    own = stage.worth / np.maximum(stage.evidence, LEAST_GAIN * stage.sizes) / LEAST_OWN_EVIDENCE
    merits = (
        np.where(
            stage.worth < -np.log(LARGEST_P_VALUE), np.minimum(own, 0.99), np.minimum(gain, own)
        )
        - 1
    )
    # On a circle a curve has no place of its own.
    delays = slice(None) if stage.mixture.basis.clock.period else [stage.likeness.shape[1] // 2]
    has_twin = (stage.likeness[:, delays] > TWINS).any(axis=(1, 2))
    merits = np.where(has_twin, np.minimum(merits, -1e-3 / (1 + np.abs(merits))), merits)
    return np.where((stage.chances > 0.5) @ stage.mixture.genes.counts < min_genes, -np.inf, merits)


def _without_weakest(stage: Stage, merits: Array, most: int) -> Courses:
    """Those that hold too few genes go several at a time."""
    backend, order = stage.mixture.backend, np.lexsort([stage.worth, merits])
    count = np.clip(np.isinf(merits).sum(), 1, max(min(len(order) // 2, most), 1))
    courses = stage.courses._replace(shares=floats(backend, stage.handed_over[order[0], :-1]))
    return courses.take(backend, np.sort(order[count:]))


def _merged(stage: Stage, most: int) -> Courses | None:
    """The early and the late members of one module start as two, and neither would be missed less.

    So one curve is fitted to each likely pair, and it replaces them if it loses little.
    """
    mixture, backend, closest = stage.mixture, stage.mixture.backend, stage.likeness.max(axis=1)
    closest = np.triu(np.maximum(closest, closest.T))
    pairs = np.argwhere(closest > PIECES)
    pairs = pairs[np.argsort(-closest[closest > PIECES], kind="stable")][: len(stage)]
    if mixture.basis.clock.period or not len(pairs):
        return None
    (first, second), is_pinned = np.repeat(pairs, 2, axis=0).T, np.tile([1, 0], len(pairs))
    apart = mixture.delays[stage.likeness[first, :, second].argmax(axis=1)]
    between = apart * stage.sizes[second] / (stage.sizes[first] + stage.sizes[second])
    patterns = stage.templates[first, np.abs(between[:, None] - mixture.delays).argmin(axis=1)]
    trials = mixture.start(floats(backend, patterns), is_pinned, spread=-1)
    members = floats(backend, (stage.chances[first] + stage.chances[second]) * mixture.genes.counts)
    for _ in range(STEPS):
        trials = mixture.step(trials, members)

    others = np.tile(stage.shares, (len(first), 1))
    for each in (first, second):
        others[np.arange(len(first)), each] = 0
    shares = (stage.shares[first] + stage.shares[second])[:, None]
    mixed = others @ stage.likelihoods + shares * stage.relative(mixture.match(trials).evidence)
    smaller = np.where(stage.evidence[first] < stage.evidence[second], first, second)
    losses = (stage.loss(mixed) - stage.costs[smaller]) / stage.evidence[smaller]
    were_pinned = backend.to_host(stage.courses.is_pinned)
    losses += PRICE_OF_RUNNING * (1 - is_pinned) * were_pinned[first] * were_pinned[second]
    is_kept = np.ones(len(stage), dtype=bool)
    chosen: list[int] = []
    for at in np.argsort(losses, kind="stable"):
        if len(chosen) == most:
            break
        if losses[at] < LEAST_OWN_EVIDENCE and is_kept[first[at]] and is_kept[second[at]]:
            is_kept[[first[at], second[at]]] = False
            chosen.append(at)
    if not chosen:
        return None
    kept = stage.courses.take(backend, np.flatnonzero(is_kept))
    return kept.joined(backend, trials.take(backend, np.array(chosen)))
