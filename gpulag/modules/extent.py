"""Which samples and times belong to a module: those that its members' fit predicts."""

import numpy as np

from gpulag.modules.members import Members
from gpulag_backends import Array

# A sample or time belongs if the pattern leaves less than this share of its variance there.
_MOST_UNEXPLAINED = 0.8
# In a sample that the pattern explains much less than the others, residuals must be no larger.
_MOST_RESIDUAL = 1.3
# For weaker signs, the bound lies two standard errors below this.
_FAR_LESS = 0.75
_LEAST_SHARE_SEEN = 0.2
_FEWEST_FOR_SPREAD = 4
# The mean square root of the size of a standard normal value.
_ROOT_OF_NORMAL = 0.822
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
    """Whether the module goes on for another step at that end."""
    by_level, by_neighbour, by_spread = _unexplained(members, end, 1)
    far_less = _FAR_LESS - 2 * np.sqrt(2 / (len(members.genes) * len(members.samples)))
    if by_neighbour < _MOST_UNEXPLAINED and (by_level < _MOST_UNEXPLAINED or by_spread < far_less):
        return True
    # A step where the pattern crosses its baseline shows nothing, but those beyond it do.
    return bool(max(by_level, by_neighbour) < _MOST_RESIDUAL) and any(
        max(_unexplained(members, end, distance)[:2]) < far_less for distance in (2, 3)
    )


def _unexplained(members: Members, end: str, distance: int) -> list[float]:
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
        size = cap + before + 2 * noise + _TINY
        # Part of a residual is the error in the shift, which was fitted to so few values.
        above, below = (
            np.sum(each / size) + _TINY for each in (after - noise / members.length, before)
        )
        return float(above / below)

    # Capping a member's say by its own error is fair only where the other side is an error too.
    return [ratio(by_level, after), ratio(by_neighbour, after), ratio(by_spread, 0)]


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
