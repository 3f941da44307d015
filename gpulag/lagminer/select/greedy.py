"""A large cluster among windows whose maximal sets are too many to list."""

import numpy as np

from gpulag.lagminer import tuning
from gpulag.lagminer.rules.boxes import Boxes
from gpulag.lagminer.rules.thresholds import Thresholds
from gpulag_backends import Array


def fill(
    boxes: Boxes,
    genes: Array,
    limits: Thresholds,
    *,
    chosen: Array | None = None,
    offered: Array | None = None,
) -> Array:
    """Add as many `offered` windows to the cluster `chosen` as can be found, one for each gene.

    Windows are positions in `boxes` and `genes`; by default none is chosen and all are offered.
    Afterwards no offered window can be added.
    """
    chosen = np.arange(0) if chosen is None else chosen
    offered = np.arange(len(genes)) if offered is None else offered
    while True:
        if len(chosen):
            taken, own = np.sort(genes[chosen]), genes[offered]
            offered = offered[taken.take(taken.searchsorted(own), mode="clip") != own]
            if len(offered):
                hull = boxes.take(chosen).hull()
                offered = offered[boxes.take(offered).agree_with(hull, limits)]
        if len(offered) == 0:
            return np.sort(chosen)
        trial = _narrow(boxes, offered, limits)
        contested = boxes.take(trial).contested(limits)
        if len(contested.low):
            same_gene = genes[trial, None] == genes[trial]
            conflicts = contested.conflicts(limits) | same_gene
            picked = _improve(conflicts, _least_conflicting(conflicts))
        else:
            _, picked = np.unique(genes[trial], return_index=True)
        chosen = np.concatenate([chosen, trial[picked]])


def _narrow(boxes: Boxes, windows: Array, limits: Thresholds) -> Array:
    """Keep the fullest interval of one triplet after another, until few windows are left."""
    for low, high in zip(*boxes, strict=True):
        if len(windows) <= tuning.MOST_COMPARED:
            break
        opens, closes = high[windows], low[windows] + limits.max_span
        points = np.sort(opens)
        best = points[np.argmax(np.arange(len(points)) - np.searchsorted(np.sort(closes), points))]
        windows = windows[(opens <= best) & (best <= closes)]
    return windows


def _least_conflicting(conflicts: Array) -> Array:
    """Take the window with the fewest conflicts, drop those, and repeat. The diagonal is true."""
    picked = np.zeros(len(conflicts), dtype=bool)
    left = ~picked
    degree = _counts(conflicts)
    while np.count_nonzero(left):
        free = left & (degree == 1)
        if np.count_nonzero(free):
            picked |= free
            left &= ~free
            continue
        best = np.where(left, degree, len(left) + 1).argmin()
        picked[best] = True
        dropped = left & conflicts[best]
        left &= ~dropped
        degree -= _counts(conflicts[dropped])
    return np.flatnonzero(picked)


def _improve(conflicts: Array, start: Array) -> Array:
    """Force in an outsider, refill the room that this opens, and keep the outcome unless worse."""
    picked = np.zeros(len(conflicts), dtype=bool)
    picked[start] = True
    blockers = _counts(conflicts[picked])
    untried = ~picked
    for _ in range(min(tuning.MOST_SWAPS, len(start) + 4)):
        (outsiders,) = (untried & ~picked).nonzero()
        if len(outsiders) == 0:
            break
        forced = outsiders[blockers[outsiders].argmin()]
        untried[forced] = False
        evicted = picked & conflicts[forced]
        left = blockers - _counts(conflicts[evicted])
        (room,) = ((left == 0) & ~conflicts[forced]).nonzero()
        if len(room) + 1 < blockers[forced]:
            continue
        if len(room) > 1:
            room = room[_least_conflicting(conflicts[room][:, room])]
        added = np.append(room, forced)
        if len(added) >= blockers[forced]:
            picked &= ~evicted
            picked[added] = True
            blockers = left + _counts(conflicts[added])
    return np.flatnonzero(picked)


def _counts(rows: Array) -> Array:
    return np.add.reduce(rows, axis=0, dtype=np.int16)
