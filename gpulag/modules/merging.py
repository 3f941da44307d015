"""Joining the groups that are pieces of one module: early and late, opposite, or split by noise."""

from typing import NamedTuple

import numpy as np

from gpulag.modules import tuning
from gpulag.modules.courses import Course
from gpulag.modules.curves import Cells, centred
from gpulag.modules.series import TINY
from gpulag_backends import Array


class _Likeness(NamedTuple):
    """Each is [host, guest]: the host's curve, moved and turned to fit the guest's."""

    loss: Array
    """What a gene of the guest would lose by that, over what it may lose."""
    delay: Array
    """Of the guest's median member, on the host's clock."""
    sign: Array


def merge_pieces(courses: list[Course]) -> list[Course]:
    """Curves that are alike are linked, and a linked set is joined if one curve fits all of it.

    Otherwise closer links may resolve it into a few modules. Real responses shade into each other,
    so their set does not resolve, and it stays in pieces.
    """
    if len(courses) < 2:
        return courses
    likeness = _likeness(courses)
    losses = np.maximum(likeness.loss, likeness.loss.T)

    def merged(among: list[int], limits: tuple[float, ...]) -> list[Course]:
        if not limits:
            return [courses[at] for at in among]
        found = []
        while among:
            tree = _tree(losses, among, limits[0])
            among = [at for at in among if at not in tree]
            joint = _joined(courses, tree, likeness)
            parts = [joint] if joint else merged(list(tree), limits[1:])
            is_resolved = len(parts) <= max(1, tuning.MOST_PARTS * len(tree))
            found += parts if is_resolved else [courses[at] for at in tree]
        return found

    return merged(list(range(len(courses))), tuning.LOSSES_OF_LINKS)


def _allowed_loss(course: Course) -> float:
    share = tuning.LOSS_IN_RHYTHM if course.data.timeline.period else tuning.LOSS_IN_MERGING
    return max(tuning.LEAST_LOSS, share * float(np.median(course.core.evidence)))


def _likeness(courses: list[Course]) -> _Likeness:
    data = courses[0].data
    timeline, samples = data.timeline, courses[0].curve.samples
    middles = [each.middle for each in courses]
    shapes = [
        each.curve.shown(np.array([at]))[:, 0] for each, at in zip(courses, middles, strict=True)
    ]
    weights = np.stack([data.weights[each.genes].mean(axis=0) for each in courses])
    values = centred(np.stack(shapes), weights).astype(np.float32)
    guests = Cells(timeline, samples, values.transpose(1, 2, 0), weights.transpose(1, 2, 0))
    squared = np.array([np.median(each.core.correlations**2) for each in courses])
    df = np.count_nonzero(weights, axis=(1, 2)) - len(samples) - 1
    clarity = df / 2 * squared / (1 - squared + tuning.LEAST_UNEXPLAINED)
    overfit = np.array([each.overfit for each in courses])
    allowed = np.array([_allowed_loss(each) for each in courses])

    rows, clock, guest = [], timeline.times.mean(axis=0), np.arange(len(courses))
    for host, middle in zip(courses, middles, strict=True):
        grid, covered = timeline.grid(middle, timeline.reach, tuning.DELAYS_IN_MERGING), None
        if not timeline.period:
            # Only where the host's members have seen its curve.
            early, late = (
                np.quantile(host.delays, [0.1, 0.9]) + np.array([-1, 1]) * timeline.step / 2
            )
            covered = (clock - grid[:, None] >= clock[0] - late) & (
                clock - grid[:, None] <= clock[-1] - early
            )
        found = guests.compared_with(host.curve.shown(grid), covered)
        correlations = found.correlation(np)
        usable = np.maximum(correlations, 0) if host.rules.positive else np.abs(correlations)
        # What the host has not seen must not be the guest's main move.
        usable *= (
            found.gene_squares >= tuning.LEAST_SHARE_SEEN * found.gene_squares.max(axis=0) + TINY
        )
        misfit = (1 - usable**2) / (found.cells / found.cells.max(axis=0) + TINY) ** 2
        best = misfit.argmin(axis=0)
        loss = clarity * misfit[best, guest] - overfit - host.overfit
        loss = np.where(usable[best, guest] > tuning.ENOUGH_CORRELATION, loss / allowed, np.inf)
        rows.append((loss, grid[best], np.sign(correlations[best, guest])))
    return _Likeness(*np.transpose(rows, (1, 0, 2)))


def _tree(losses: Array, among: list[int], limit: float) -> dict[int, int]:
    """All that are linked to the first, each with its closest link (Prim's spanning tree)."""
    tree = {among[0]: among[0]}
    while rest := [at for at in among if at not in tree]:
        loss, parent, child = min(
            (losses[one, other], one, other) for one in tree for other in rest
        )
        if loss > limit:
            break
        tree[child] = parent
    return tree


def _joined(courses: list[Course], tree: dict[int, int], likeness: _Likeness) -> Course | None:
    root, *others = tree
    if not others:
        return courses[root]
    offsets, turns = {root: 0.0}, {root: 1.0}
    for child in others:
        parent = tree[child]
        forward = likeness.loss[parent, child] <= likeness.loss[child, parent]
        host, guest = (parent, child) if forward else (child, parent)
        later = likeness.delay[host, guest] - courses[host].middle
        offsets[child] = offsets[parent] + (later if forward else -later)
        turns[child] = turns[parent] * likeness.sign[host, guest]
    pieces, timeline = [courses[at] for at in tree], courses[root].data.timeline
    genes = np.concatenate([each.genes for each in pieces])
    delays = np.concatenate([courses[at].delays - courses[at].middle + offsets[at] for at in tree])
    signs = np.concatenate([courses[at].signs * turns[at] for at in tree])
    kept = np.linspace(0, len(genes) - 1, min(len(genes), tuning.MOST_IN_CURVE)).astype(np.int64)
    delays = timeline.wrapped(delays[kept] - np.median(delays))
    votes = np.minimum(sum(each.votes for each in pieces), 1)
    first = pieces[0]
    joint = Course.fit(first.data, genes[kept], delays, signs[kept], votes, first.rules)
    losses = [
        (each.mean_evidence(each.genes) - joint.mean_evidence(each.genes)) / _allowed_loss(each)
        for each in pieces
    ]
    sizes = [len(each.genes) for each in pieces]
    return (
        joint
        if np.average(losses, weights=sizes) <= 1 and max(losses) <= tuning.WORST_PIECE
        else None
    )
