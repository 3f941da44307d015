"""A curve that lies still for much of the time may be a window, blurred by the noise around it."""

from dataclasses import replace

import numpy as np

from gpulag.modules.model.curves import Basis
from gpulag.modules.model.genes import Genes
from gpulag.modules.model.module import Module
from gpulag.modules.windows.extent import centred
from gpulag.modules.windows.growth import Growth
from gpulag.stats.fit import fit_scale_and_shift
from gpulag_backends import Array

AS_WELL = 1.15
"""In misfits of the curve. Delays between the steps would leave a window far more."""


def windows_of_curves(growth: Growth, curves: list[Module]) -> list[Module]:
    genes, found = growth.genes, []
    proposed = (_liveliest(each, genes, growth.rules.min_times) for each in curves)
    for grown in growth.grown(list(filter(None, proposed))):
        if not (own := [each for each in curves if _fits_as_well(grown, each, genes)]):
            continue
        is_free = growth.is_free.copy()
        for other in (each for each in curves if each not in own):
            is_free[other.members.genes] = False
        if window := replace(growth, is_free=is_free).confirmed(grown):
            growth.is_free[window.cells()] = False
            found.append(window)
    return found


def _liveliest(curve: Module, genes: Genes, min_times: int) -> Module | None:
    """The stretch that holds nine tenths of the curve's moves, if it leaves out a quarter."""
    assert curve.curve is not None
    moves = np.diff(curve.curve[1][len(curve.curve[0]) // 2]) ** 2
    n_times, passed = moves.shape[1] + 1, moves.sum(axis=0).cumsum() / moves.sum()
    first, last = np.searchsorted(passed, [0.05, 0.95])
    if (length := max(int(last - first), min_times)) > 0.75 * n_times:
        return None
    lags = np.rint(curve.members.offset / Basis(genes.clock).step).astype(np.int64)
    members = curve.members._replace(offset=np.clip(first + 1 + lags, 0, n_times - length))
    samples = np.flatnonzero(moves.sum(axis=1) >= moves.sum(axis=1).mean() / 2)
    return replace(curve, members=members, samples=samples, length=length, curve=None)


def _fits_as_well(window: Module, curve: Module, genes: Genes) -> bool:
    """In the window's own cells, and for most of the curve's members."""
    _, ours, theirs = np.intersect1d(window.members.genes, curve.members.genes, return_indices=True)
    if 2 * len(ours) <= len(curve) or window.length == genes.values.shape[2]:
        return False
    window = window.only(ours)
    rows, *cells = window.cells()
    values: Array = centred(genes.values[rows, *cells])
    shown = curve.only(theirs).shown()[np.arange(len(ours))[:, None, None], *cells]
    left = fit_scale_and_shift(np, values, shown, np.ones(values.shape)).distance
    left /= (values**2).sum(axis=(1, 2))
    return bool(np.median(1 - window.members.correlation**2) < AS_WELL * np.median(left))
