"""Which samples and times belong to a module: those that its members' fit predicts."""

import numpy as np

from gpulag.modules.members import Members
from gpulag_backends import Array

# A sample or time belongs if the pattern leaves less than this share of its variance there.
_MOST_UNEXPLAINED = 0.8
# In a sample that the pattern explains much less than the others, residuals must be no larger.
_MOST_RESIDUAL = 1.3
_TINY = 1e-12

ENDS = ("before", "after")


def fit_extent(members: Members, min_samples: int, min_times: int) -> Members:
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


def moved(members: Members, end: str, steps: int) -> Members:
    return members.changed(before=steps) if end == "before" else members.changed(after=steps)


def _samples(members: Members, min_samples: int) -> Array:
    n_samples = members.data.values.shape[1]
    values, weights = members.cut(np.arange(n_samples), np.arange(members.length))
    values = values - _mean(values, weights)[..., None]
    scale = members.pattern.fit.scale
    residuals = _left_over(values, weights, scale, members.pattern.total)
    residuals -= _mean(residuals, weights)[..., None]
    after, before = ((weights * each * each).sum(axis=2) for each in (residuals, values))
    unexplained = _ratio(after, before)

    inside = members.samples
    usual = after[:, inside].mean(axis=1, keepdims=True) * (before > 0)
    is_strong = unexplained < np.sqrt(np.median(unexplained[inside]))
    is_quiet = _ratio(after, usual) < _MOST_RESIDUAL
    belongs = (unexplained < _MOST_UNEXPLAINED**0.5) & is_quiet | (
        unexplained < _MOST_UNEXPLAINED
    ) & is_strong
    belongs[np.argsort(unexplained, kind="stable")[:min_samples]] = True
    return np.flatnonzero(belongs)


def _has_room(members: Members, end: str) -> bool:
    """One more step adds about 1 / length to the evidence, which must pay for the members lost."""
    last = members.data.values.shape[2] - members.length
    lost = np.mean(members.starts == (0 if end == "before" else last))
    return bool(lost < 1 / members.length)


def step_belongs(members: Members, end: str) -> bool:
    """Whether the fit predicts the next step better than the series outside the window does."""
    step, outer = (-1, -2) if end == "before" else (members.length, members.length + 1)
    values, weights = members.cut(members.samples, np.array([step, outer]))
    value, weight = values[..., :1], weights[..., :1]
    _, fit, total = members.pattern
    residuals = _left_over(value - fit.shift[..., None], weight, fit.scale, total)
    # Part of a residual is the error in the shift, which was fitted to so few values.
    of_shift = fit.distance / (len(members.samples) * (members.length - 1)) / members.length
    after = np.maximum(
        (weight * residuals**2)[..., 0] - of_shift[:, None] * (weight[..., 0] > 0), 0
    )

    rows = members.genes[:, None], members.samples
    steps = np.arange(members.data.values.shape[2]) - members.starts[:, None, None]
    outside = members.data.weights[rows] * (
        (steps < min(step, 0)) | (steps > max(step, members.length - 1))
    )
    count = np.count_nonzero(outside, axis=2)
    level = np.where(count > 0, _mean(members.data.values[rows], outside), fit.shift)
    by_level = (
        weight[..., 0] * (value[..., 0] - level) ** 2 * np.where(count > 0, count / (count + 1), 1)
    )
    by_neighbour = np.where(
        weights[..., 1] > 0, weight[..., 0] * (value[..., 0] - values[..., 1]) ** 2, by_level
    )
    after = after.sum(axis=1)
    return all(
        _ratio(after, each.sum(axis=1)) < _MOST_UNEXPLAINED for each in (by_level, by_neighbour)
    )


def _left_over(values: Array, weights: Array, scale: Array, total: Array) -> Array:
    """`values[member, sample, step]`, less what the other members predict for them."""
    scale = scale[:, None, None]
    scaled = weights * scale / total[:, None, None]
    pulls, masses = scaled * values, scaled * scale
    return values - scale * (pulls.sum(axis=0) - pulls) / (masses.sum(axis=0) - masses + _TINY)


def _mean(values: Array, weights: Array) -> Array:
    return (weights * values).sum(axis=-1) / (weights.sum(axis=-1) + _TINY)


def _ratio(after: Array, before: Array) -> Array:
    """Over the members, each counting alike. With nothing to compare, it is 1."""
    size = after + before + _TINY
    return ((after / size).sum(axis=0) + _TINY) / ((before / size).sum(axis=0) + _TINY)
