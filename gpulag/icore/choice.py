"""Reading the number of clusters off a gap curve."""

from typing import NamedTuple

import numpy as np

from gpulag.icore import tuning
from gpulag_backends import Array


class Choice(NamedTuple):
    k: int
    verdict: str
    explanation: str


def choose_k(gap: Array, standard_error: Array) -> Choice:
    """`gap[0]` is for k = 1."""
    top, max_k = int(np.argmax(gap)), len(gap)
    if gap[top] < max(tuning.LEAST_GAP, tuning.ERRORS_FOR_STRUCTURE * standard_error[top]):
        return Choice(
            1,
            "none",
            "The data shows no clusters: at no k does it cluster clearly better than shuffled "
            f"data (largest gap {gap[top]:.2f}). All genes are left in one group. "
            "To partition them anyway, give `k`.",
        )
    # With many genes the standard error is tiny, and halving a large cluster would pass for a gain.
    at = int(np.argmax(gap >= gap[top] - max(standard_error[top], tuning.LEAST_CHANGE)))
    change = max(tuning.ERRORS_FOR_CHANGE * standard_error[top], tuning.LEAST_CHANGE)
    if gap[top] - gap[0] <= change:
        return Choice(1, "clear", "The gap statistic finds one shared profile, and no more.")
    is_corner = gap[at] - gap[at - 1] > max(change, tuning.CORNER_STEP * (gap[at] - gap[0]) / at)
    is_plateau = gap[at] - gap[at - 1] > change and at + 1 <= max_k / 2
    if at < max_k - 1 and (is_corner or is_plateau or gap[at] - gap[-1] > change):
        return Choice(at + 1, "clear", f"The gap statistic has a clear optimum at k = {at + 1}.")
    # Past the true k, splitting a dominant cluster can leave the curve creeping up.
    steps = np.diff(gap)
    for k in range(max_k - 2, 1, -1):
        if steps[k - 2] > max(
            change, tuning.SHARP_CORNER * max(steps[k - 1 :].max(), tuning.LEAST_CHANGE)
        ):
            return Choice(k, "clear", f"The gap curve has a sharp corner at k = {k}.")

    bend = gap - np.linspace(gap[0], gap[-1], max_k)
    if bend.max() <= tuning.LEAST_BEND * (gap[-1] - gap[0]) or (is_corner and at == max_k - 1):
        return Choice(
            at + 1,
            "rising",
            f"The gap curve has no clear optimum: it still rises at k = {at + 1}, which was taken. "
            "There may be more clusters: try a larger `max_k`.",
        )
    knee = int(np.argmax(bend)) + 1
    return Choice(
        knee,
        "continuum",
        f"The gap curve has no clear optimum up to k = {max_k}: the genes look like a continuum, "
        f"not separate groups. The curve's knee, k = {knee}, was taken; another `k` may suit you.",
    )
