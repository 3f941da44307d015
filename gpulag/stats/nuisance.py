"""Array, dye and batch effects: a least-squares fit of condition plus factors, for each gene."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gpulag.errors import InputError
from gpulag.stats.means import mean_of_present
from gpulag.stats.moderation import moderate
from gpulag.wording import listed
from gpulag_backends import Array

# Designs hold small whole numbers, so anything less is rounding error.
_ZERO = 1e-9
_VALUES_AT_ONCE = 2_000_000


class Adjusted(NamedTuple):
    means: Array
    """[gene, condition]: NaN where a gene's gaps leave a condition confounded."""
    errors: Array | None
    """None if the fit leaves nothing to estimate them from."""


class _Layouts(NamedTuple):
    """The fit for each pattern of missing values, with the conditions projected out."""

    averages: Array
    """[pattern, condition, column]: turns columns into condition means."""
    within: Array
    """[pattern, column, level]: the factors, less their mean in each condition."""
    between: Array
    """[pattern, condition, level]: those means, less the overall one."""
    inverse: Array
    """[pattern, level, level]: the pseudo-inverse of the normal equations."""
    df: Array
    comparable: Array
    """[pattern, condition]: the largest set whose differences do not depend on the factors."""


def adjust(columns: Array, condition: Array, factors: Mapping[str, Sequence[str]]) -> Adjusted:
    """Condition means with the factors' effects removed, and their moderated standard errors."""
    member = np.arange(condition.max() + 1)[:, None] == condition
    levels = _indicators(member, factors)
    means, unit_variances = np.empty((2, len(columns), len(member)))
    squares, df = np.empty(len(columns)), np.empty(len(columns), dtype=np.int64)
    for rows in _batches(len(columns), member, levels):
        means[rows], unit_variances[rows], squares[rows], df[rows], _ = _fit(
            columns[rows], member, levels
        )
    if not ((df > 0) & (squares > 0)).any():
        return Adjusted(means, None)
    average = mean_of_present(means, axis=1)
    variances = moderate(squares / np.maximum(df, 1), df, average)
    return Adjusted(means, np.sqrt(variances[:, None] * unit_variances))


def without_effects(
    columns: Array, condition: Array, factors: Mapping[str, Sequence[str]]
) -> Array:
    """Each column as its condition's adjusted mean plus its residual."""
    member = np.arange(condition.max() + 1)[:, None] == condition
    levels = _indicators(member, factors)
    adjusted = np.empty_like(columns)
    for rows in _batches(len(columns), member, levels):
        means, *_, residuals = _fit(columns[rows], member, levels)
        adjusted[rows] = means[:, condition] + residuals
    return np.where(np.isnan(columns), np.nan, adjusted)


def _batches(n_genes: int, member: Array, levels: Array) -> list[slice]:
    step = max(1, _VALUES_AT_ONCE // (member.shape[1] * max(levels.shape[1], len(member))))
    return [slice(start, start + step) for start in range(0, n_genes, step)]


def _indicators(member: Array, factors: Mapping[str, Sequence[str]]) -> Array:
    """[column, level]. A factor that cannot be told from the conditions is an error."""
    blocks = {
        name: (np.array(labels)[:, None] == np.unique(labels)).astype(float)
        for name, labels in factors.items()
    }
    everywhere = np.ones((1, member.shape[1]), dtype=bool)
    for names in (*([name] for name in blocks), list(blocks)):
        levels = np.hstack([blocks[name] for name in names])
        if not _lay_out(everywhere, member, levels).comparable.all():
            subject = f"{listed(names)} {'is' if len(names) == 1 else 'together are'}"
            raise InputError(
                f"{subject} confounded with the conditions: some conditions differ exactly as its "
                "levels do, so removing its effect would remove theirs. Leave it out of `adjust`. "
                "Each distinct value, also a number, is a level."
            )
    return levels


def _lay_out(present: Array, member: Array, levels: Array) -> _Layouts:
    cells = present[:, None, :] & member
    counts = cells.sum(axis=2)
    averages = cells / np.maximum(counts, 1)[..., None]
    by_condition = averages @ levels
    within = (levels - member.T @ by_condition) * present[..., None]
    overall = present @ levels / np.maximum(present.sum(axis=1, keepdims=True), 1)
    between = by_condition - overall[:, None, :]

    sizes, axes = np.linalg.eigh(within.mT @ within)
    known = sizes > _ZERO
    inverse = (axes / np.where(known, sizes, np.inf)[:, None, :]) @ axes.mT
    # Two conditions can be compared if the effects that the data leaves open move both alike.
    drift = between @ (axes * ~known[:, None, :])
    lengths = (drift * drift).sum(axis=2)
    alike = lengths[:, :, None] + lengths[:, None, :] - 2 * drift @ drift.mT < _ZERO
    alike &= (counts > 0)[:, :, None] & (counts > 0)[:, None, :]
    comparable = alike[np.arange(len(alike)), alike.sum(axis=2).argmax(axis=1)]
    df = present.sum(axis=1) - (counts > 0).sum(axis=1) - known.sum(axis=1)
    return _Layouts(averages, within, between, inverse, df, comparable)


def _fit(columns: Array, member: Array, levels: Array) -> tuple[Array, ...]:
    present = ~np.isnan(columns)
    packed = np.ascontiguousarray(np.packbits(present, axis=1))
    _, firsts, pattern = np.unique(
        packed.view(f"V{packed.shape[1]}")[:, 0], return_index=True, return_inverse=True
    )
    layouts = _lay_out(present[firsts], member, levels)
    leverage = ((layouts.between @ layouts.inverse) * layouts.between).sum(axis=2)
    unit_variances = (layouts.averages**2).sum(axis=2) + np.maximum(leverage, 0)

    def apply(matrices: Array, vectors: Array) -> Array:
        return (matrices[pattern if len(firsts) > 1 else 0] @ vectors[..., None])[..., 0]

    level = np.nan_to_num(np.fmax.reduce(columns, axis=1, keepdims=True))
    values = np.where(present, columns - level, 0)
    means = apply(layouts.averages, values)
    effects = apply(layouts.inverse, apply(layouts.within.mT, values))
    residuals = (values - means @ member - apply(layouts.within, effects)) * present
    squares = (residuals * residuals).sum(axis=1)
    squares[squares < _ZERO**2 * (values * values).sum(axis=1)] = 0
    means += level - apply(layouts.between, effects)
    means[~layouts.comparable[pattern]] = np.nan
    return means, unit_variances[pattern], squares, layouts.df[pattern], residuals
