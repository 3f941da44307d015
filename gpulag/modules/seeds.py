"""Candidate modules, from a tournament among thousands of seed windows.

A seed is compared with every window that starts near it, sample by sample. Its nearest windows make
a template, which is refined in rounds that each keep the better templates. No round waits for the
host.
"""

import math
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from gpulag.modules.nearby import Nearby, Templates
from gpulag.modules.windows import Windows
from gpulag_backends import Array

_NEARBY_STARTS = 3
# Members of a template, and the share of the seeds in each round. Few members suit a small module;
# many, over more rounds, can draw a module out of heavy noise.
_TRACKS = ((22, (0.4, 0.2, 0.1, 0.05, 0.03, 0.03)), (8, (0.08, 0.02)))
_FINALISTS = 24


class Candidate(NamedTuple):
    promise: float
    genes: Array
    starts: Array
    samples: Array
    length: int


def candidates(
    windows: Windows, n_seeds: int, rng: np.random.Generator, *, positive: bool
) -> list[list[Candidate]]:
    """Each track's finalists, from `n_seeds` seeds at each start, the most promising first."""
    backend, n_genes = windows.backend, windows.values.shape[2]
    n_seeds = min(n_seeds, n_genes)
    alone = replace(windows, backend=replace(backend, threads=1))
    jobs = ((start, rng.permutation(n_genes)[:n_seeds]) for start in range(windows.n_starts))
    found = backend.map(lambda job: _tournament(alone, *job, positive), jobs)
    tracks = zip(*found, strict=True)
    return [sorted(chain(*track), key=lambda each: -each.promise) for track in tracks]


def _tournament(
    windows: Windows, start: int, drawn: Array, positive: bool
) -> list[list[Candidate]]:
    backend, xp = windows.backend, windows.backend.xp
    width = min(_NEARBY_STARTS, windows.n_starts)
    first = min(max(start - width // 2, 0), windows.n_starts - width)
    directions, prominences = zip(*(windows.at(first + step) for step in range(width)), strict=True)
    nearby = Nearby.of(windows, xp.stack(directions, axis=-1), positive)

    # Half the seeds are the windows that stand out most, and the others are drawn from the rest.
    by_prominence = xp.argsort(-prominences[start - first], stable=True)
    half = len(drawn) // 2
    ranks = np.r_[:half, drawn[drawn >= half][: len(drawn) - half]]
    genes = xp.take(by_prominence, backend.to_device(ranks))
    seeds = xp.take(nearby.rows, genes * width + (start - first), axis=0)
    pools, closeness = nearby.closest_by_sample(seeds)

    finalists = []
    for size, shares in _TRACKS:
        size = min(size, max(2, windows.values.shape[2] // 4))
        templates = nearby.refine(seeds, pools, size, closeness)
        for share in shares:
            kept = _best(xp, templates, math.ceil(share * len(ranks)) + _FINALISTS)
            templates = nearby.refine(kept.direction, nearby.closest(kept.direction), size)
        direction, agreement, members = map(backend.to_host, _best(xp, templates, _FINALISTS))
        used = direction.reshape(len(direction), nearby.n_samples, -1).any(axis=2)
        # Less what fitting to so few windows would give anyway.
        promises = size * agreement - used.sum(axis=1) * (windows.length - 1) / 2 * math.log(size)
        places = zip(
            promises,
            members // width,
            first + members % width,
            map(np.flatnonzero, used),
            strict=True,
        )
        finalists.append([Candidate(*place, windows.length) for place in places if len(place[3])])
    return finalists


def _best(xp: Array, templates: Templates, count: int) -> Templates:
    order = xp.argsort(-templates.agreement, stable=True)
    return Templates(
        *(xp.take(each, order[: min(count, order.size)], axis=0) for each in templates)
    )
