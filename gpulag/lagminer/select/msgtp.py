"""Maximal sets of gene-time periods (MSGTPs): all the largest clusters within a group."""

import numpy as np

from gpulag.lagminer import tuning
from gpulag.lagminer.rules.boxes import Boxes
from gpulag.lagminer.rules.keys import sort_rows
from gpulag.lagminer.rules.windows import Windows
from gpulag.lagminer.scan.groups import Group, Level, measuring_steps
from gpulag.lagminer.select.cliques import maximal_cliques
from gpulag.lagminer.select.cluster import Cluster, one_window_per_gene
from gpulag.lagminer.work_limits import Budget
from gpulag_backends import Array


def sweep_level(data: Windows, level: Level, budget: Budget) -> tuple[list[Cluster], Level]:
    """List the sets of groups that have at most one triplet to decide. Return the crowded rest."""
    crowded = level.sizes * tuning.STEPS_PER_MEMBER > budget.allowance
    clusters, passed_over = _sweep(data, level.with_groups(~crowded), budget)
    crowded[~crowded] = passed_over
    if crowded.any():
        budget.give_up()
    return clusters, level.with_groups(crowded)


def _sweep(data: Windows, level: Level, budget: Budget) -> tuple[list[Cluster], Array]:
    n_rows, n_groups = len(level.window), len(level.family)
    if level.depth == 3:
        triplet = tuple(np.repeat(column, level.sizes) for column in level.samples.T)
        low, high = data.ratio_range(triplet, level.window, level.length, known_pairs=3)
    else:
        low = high = np.zeros(n_rows)

    # Windows agree when their intervals [high, low + epsilon] meet. A maximal set is complete
    # where an interval opens and the next event closes one.
    owner = np.tile(level.group, 2)
    events = _in_order(owner, high, low + data.limits.max_span)
    opens = events < n_rows
    depth = np.cumsum(2 * opens - 1)
    peak = opens & ~np.roll(opens, -1) & (depth >= data.limits.min_genes)

    steps = np.bincount(owner[events[peak]], _listing_steps(depth[peak]), minlength=n_groups)
    crowded = steps > budget.allowance
    # Under a fading allowance, many cheap groups must not add up without limit either.
    crowded |= np.cumsum(steps * ~crowded) > budget.total - budget.spent
    budget.spend(steps[~crowded].sum() + n_rows * tuning.STEPS_PER_MEMBER)
    peak &= ~crowded[owner[events]]

    peaks_before = np.empty_like(events)
    peaks_before[events] = np.cumsum(peak) - peak
    first, counts = peaks_before[:n_rows], peaks_before[n_rows:] - peaks_before[:n_rows]
    row = np.repeat(np.arange(n_rows), counts)
    clique = (first - np.cumsum(counts) + counts)[row] + np.arange(len(row))
    clique, window = sort_rows(clique, level.window[row], int(peak.sum()), data.n_cells)

    sample_sets, group_of = level.sample_sets(), owner[events[peak]].tolist()
    clusters = [
        Cluster(sample_sets[group_of[number]], level.length, windows)
        for number, windows in one_window_per_gene(data, clique, window)
    ]
    return clusters, crowded


def _in_order(owner: Array, opens: Array, closes: Array) -> Array:
    """Events by owner and then by place, with openings ahead of closings at the same place."""
    # Floats that are not negative sort as their bits do. Doubling frees the lowest bit.
    order = np.concatenate([2 * opens.view(np.uint64), 2 * closes.view(np.uint64) + 1]).argsort()
    narrow = owner.astype(np.min_scalar_type(owner.max(initial=0)))
    return order.take(narrow.take(order).argsort(kind="stable"))


def search_group(data: Windows, group: Group, budget: Budget) -> list[Cluster] | None:
    """List the sets of a group with many triplets, or return None if it is too crowded."""
    allowance, count = budget.allowance, len(group.windows)
    steps = measuring_steps(count, len(group.samples), group.length)
    cliques = None
    if steps <= allowance:
        most = int(max(0, allowance - steps) / _comparing_steps(count, 1))
        boxes = Boxes.measure_contested(data, group.samples, group.windows, group.length, most)
        if boxes is not None and len(boxes.low) == 0:
            cliques = np.ones((1, count), dtype=bool)
        elif boxes and (needed := steps + _comparing_steps(count, len(boxes.low) + 4)) <= allowance:
            cliques, searching = maximal_cliques(
                ~boxes.conflicts(data.limits),
                data.limits.min_genes,
                allowance - needed,
                steps_per_clique=_listing_steps(group.bound),
            )
            steps = needed + searching
        budget.spend(steps)
    if cliques is None:
        budget.give_up(after_trying=True)
        return None
    clique, position = np.nonzero(cliques)
    found = one_window_per_gene(data, clique, group.windows[position])
    return [Cluster(group.samples, group.length, windows) for _, windows in found]


def _comparing_steps(n_windows: int, n_triplets: int) -> float:
    return n_windows**2 * n_triplets / 2000


def _listing_steps(members: Array) -> Array:
    return tuning.STEPS_PER_SET + members * tuning.STEPS_PER_MEMBER
