"""Which samples and times belong to a module: those that its members' fit predicts."""

import numpy as np

from gpulag.modules import tuning
from gpulag.modules.aligned import Aligned
from gpulag.modules.series import TINY
from gpulag_backends import Array

_LEAST_SHARE_SEEN = 0.2
_FEWEST_FOR_SPREAD = 4
# The mean square root of the size of a standard normal value.
_ROOT_OF_NORMAL = 0.822

ENDS = ("before", "after")


def fit_extent(members: Aligned, min_samples: int, min_times: int) -> Aligned:
    members = members.changed(samples=_samples(members, min_samples))
    for _ in range(2):
        for end in ENDS:
            while _has_room(members, end) and step_belongs(members, end):
                members = moved(members, end, 1)
        length = members.length
        for end in ENDS:
            while members.length > min_times:
                shorter = moved(members, end, -1)
                if step_belongs(shorter, end):
                    break
                members = shorter
        if members.length == length:
            break
    return members


def moved(members: Aligned, end: str, steps: int) -> Aligned:
    return members.changed(before=steps) if end == "before" else members.changed(after=steps)


def _samples(members: Aligned, min_samples: int) -> Array:
    n_samples = members.data.values.shape[1]
    values, weights = members.cut(np.arange(n_samples), np.arange(members.length))
    values = values - _mean(values, weights)[..., None]
    scale = members.pattern.fit.scale
    residuals = _left_over(values, weights, scale, members.pattern.total)
    residuals -= _mean(residuals, weights)[..., None]
    after, before = ((weights * each * each).sum(axis=2) for each in (residuals, values))
    return samples_that_belong(after, before, members.samples, min_samples)


def samples_that_belong(after: Array, before: Array, known: Array | None, fewest: int) -> Array:
    """From the sums of squares `[member, sample]`, with and without the pattern.

    The others are measured against the samples that are `known` to belong, or else the best.
    """
    unexplained = _ratio(after, before)
    ranking = np.argsort(unexplained, kind="stable")
    known = np.flatnonzero(unexplained <= np.sqrt(unexplained.min())) if known is None else known
    known = known if len(known) else ranking[:1]
    usual = after[:, known].mean(axis=1, keepdims=True) * (before > 0)
    bound = np.sqrt(np.median(unexplained[known]))
    is_strong = unexplained < np.clip(bound, tuning.CLEARLY_EXPLAINED, tuning.MOST_UNEXPLAINED)
    is_quiet = _ratio(after, usual) < tuning.MOST_RESIDUAL
    belongs = is_strong | is_quiet & (unexplained < tuning.MOST_UNEXPLAINED**0.5)
    belongs[ranking[:fewest]] = True
    return np.flatnonzero(belongs)


def _has_room(members: Aligned, end: str) -> bool:
    """One more step adds about 1 / length to the evidence, which must pay for the members lost."""
    last = members.data.values.shape[2] - members.length
    lost = np.mean(members.starts == (0 if end == "before" else last))
    return bool(lost < 1 / members.length)


def step_belongs(members: Aligned, end: str) -> bool:
    """Whether the module goes on for another step at that end."""
    by_level, by_neighbour, by_spread = _unexplained(members, end, 1)
    far_less = tuning.FAR_LESS - 2 * np.sqrt(2 / (len(members.genes) * len(members.samples)))
    if by_neighbour < tuning.MOST_UNEXPLAINED and (
        by_level < tuning.MOST_UNEXPLAINED or by_spread < far_less
    ):
        return True
    # A step where the pattern crosses its baseline shows nothing, but those beyond it do.
    return bool(max(by_level, by_neighbour) < tuning.MOST_RESIDUAL) and any(
        max(_unexplained(members, end, distance)[:2]) < far_less for distance in (2, 3)
    )


def _unexplained(members: Aligned, end: str, distance: int) -> list[float]:
    """The fit's squared error at a step beyond the end, over that of three other predictions.

    They are the series' level outside the window, its next value, and its usual spread out there.
    """
    step = -distance if end == "before" else members.length - 1 + distance
    values, weights = members.cut(members.samples, np.array([step, step + np.sign(step)]))
    value, weight, neighbour = values[..., 0], weights[..., 0], values[..., 1]
    if np.mean(weight > 0) < _LEAST_SHARE_SEEN:
        return [np.inf] * 3
    _, fit, total = members.pattern
    residuals = _left_over((value - fit.shift)[..., None], weight[..., None], fit.scale, total)
    after = (weight * residuals[..., 0] ** 2).sum(axis=1)
    noise = fit.distance / (members.length - 1) * np.mean(weight > 0, axis=1)

    rows = members.genes[:, None], members.samples
    series, steps = members.data.values[rows], np.arange(members.data.values.shape[2])
    steps = steps - members.starts[:, None, None]
    is_outside = (steps < min(step, 0)) | (steps > max(step, members.length - 1))
    outside = members.data.weights[rows] * is_outside
    count = (outside > 0).sum(axis=2)
    level: Array = np.where(count > 0, _mean(series, outside), fit.shift)
    by_level = (value - level) ** 2 * np.where(count > 0, count / (count + 1), 1)
    by_neighbour = np.where(weights[..., 1] > 0, (value - neighbour) ** 2, by_level)
    # From square roots, so that more of the pattern out there hardly counts.
    spread = _mean(np.sqrt(np.abs(series - level[..., None])), outside) ** 4 / _ROOT_OF_NORMAL**4
    by_spread = np.where(count >= _FEWEST_FOR_SPREAD, spread, by_level)

    def ratio(squares: Array, cap: Array) -> float:
        before = (weight * squares).sum(axis=1)
        size = cap + before + 2 * noise + TINY
        # Part of a residual is the error in the shift, which was fitted to so few values.
        above, below = (
            np.sum(each / size) + TINY for each in (after - noise / members.length, before)
        )
        return float(above / below)

    # Capping a member's say by its own error is fair only where the other side is an error too.
    return [ratio(by_level, after), ratio(by_neighbour, after), ratio(by_spread, 0)]


def _left_over(values: Array, weights: Array, scale: Array, total: Array) -> Array:
    """`values[member, sample, step]`, less what the other members predict for them."""
    scale = scale[:, None, None]
    scaled = weights * scale / total[:, None, None]
    pulls, masses = scaled * values, scaled * scale
    return values - scale * (pulls.sum(axis=0) - pulls) / (masses.sum(axis=0) - masses + TINY)


def _mean(values: Array, weights: Array) -> Array:
    return (weights * values).sum(axis=-1) / (weights.sum(axis=-1) + TINY)


def _ratio(after: Array, before: Array) -> Array:
    """Over the members, each counting alike. With nothing to compare, it is 1."""
    size = after + before + TINY
    return ((after / size).sum(axis=0) + TINY) / ((before / size).sum(axis=0) + TINY)
