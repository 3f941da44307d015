"""The screen and the first look must lose nothing that the exact test accepts."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import gpulag
from gpulag.lagminer import tuning
from gpulag.lagminer.rules.s2score import is_coherent
from gpulag.lagminer.rules.thresholds import Thresholds
from gpulag.lagminer.rules.windows import Windows
from gpulag.lagminer.scan.candidates import unpack
from gpulag.lagminer.scan.first_look import where_to_look
from gpulag.lagminer.scan.whole_scan import WholeScan
from gpulag_backends import NumpyBackend
from support.checks import as_tuples, assert_same_tables
from support.reference import Reference


@pytest.fixture(params=["one side", "all sides"])
def either_screen(request, monkeypatch):
    if request.param == "one side":
        monkeypatch.setattr(tuning, "MOST_BYTES_OF_CROSSINGS", 0)


def screened(backend, values, thresholds):
    kept = set()
    for found in WholeScan(Windows(backend, values, Thresholds(**thresholds)), None):
        _, windows, thirds = unpack(
            NumpyBackend.open(1), backend.to_host(found.rows)[found.span], 0
        )
        kept |= {(*found.pair, *row) for row in zip(thirds.tolist(), windows.tolist(), strict=True)}
    return kept


@pytest.mark.parametrize(("baseline", "gamma"), [(0, 0), (1e6, 0), (0, 0.1)])
def test_screen_keeps_every_valid_window(backend, either_screen, baseline, gamma):
    rng = np.random.default_rng(1)
    values = baseline + 0.01 * (rng.normal(size=(40, 5, 1)) + rng.normal(0, 0.1, (40, 5, 6)))
    thresholds = {"min_times": 3, "epsilon": 0.05, "gamma": gamma}
    reference = Reference(values, **thresholds)
    valid = {
        (*triplet, gene * 6 + start)
        for triplet in combinations(range(5), 3)
        for gene, start in np.ndindex(40, 4)
        if reference.is_valid((gene,), triplet, 3, (start,))
    }
    kept = screened(backend, values, thresholds)
    assert len(valid) > 100
    assert valid <= kept
    assert len(kept) < 40 * 4 * 10 * 0.7


class RoundingOnce(NumpyBackend):
    """Fused multiply-adds at their extreme: a float32 formula rounds only its result."""

    def fused(self, formula, *operands):
        if not any(getattr(each, "dtype", None) == np.float32 for each in operands):
            return super().fused(formula, *operands)
        found = super().fused(formula, *(each.astype(np.float64) for each in operands))
        if not isinstance(found, tuple):
            return found
        return tuple(each.astype(np.float32) if each.dtype == float else each for each in found)


@pytest.mark.parametrize("arithmetic", [NumpyBackend, RoundingOnce])
@pytest.mark.parametrize("epsilon", [0, 0.0039, 0.04, 0.1, 0.2479])
@pytest.mark.parametrize("scale", [1e-30, 1, 1e304])
def test_windows_exactly_on_the_thresholds_pass(arithmetic, either_screen, epsilon, scale):
    """The share is the ratio where the first sample is in the middle, so nothing is to spare."""
    rng, gamma = np.random.default_rng(2), 0.0011
    middle = scale * rng.uniform(1, 2, (3000, 2))
    ratio = rng.uniform(0.05, 0.25, (3000, 1)) + np.array([0, epsilon])
    below = middle / (1 + gamma)
    values = np.stack([middle, below, below + (middle - below) / ratio], axis=1)
    thresholds = {"min_times": 2, "epsilon": epsilon, "gamma": gamma}
    data, windows = (
        Windows(NumpyBackend.open(1), values, Thresholds(**thresholds)),
        np.arange(3000) * 2,
    )
    assert is_coherent(*data.ratio_range((0, 1, 2), windows, 2), data.limits).all()
    assert len(screened(arithmetic.open(1), values, thresholds)) == 3000


def test_tiles_and_blocks_do_not_change_the_candidates(either_screen):
    values = np.random.default_rng(3).normal(size=(30, 9, 1)) * np.linspace(1, 2, 5) ** 2
    values += np.random.default_rng(4).normal(0, 0.1, values.shape)
    found = [
        screened(replace(NumpyBackend.open(2), tile_bytes=size), values, {"min_samples": 5})
        for size in (3000, 40_000, 1 << 30)
    ]
    assert len(found[0]) > 100
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize("width", [5, 6, 7, 9])
def test_the_first_look_finds_a_cluster_however_its_samples_are_spread(width):
    rng = np.random.default_rng(width)
    values, planted = rng.uniform(1, 100, (400, 20, 5)), []
    # Evenly, which leaves the fewest in any part; all at one end; and at random.
    spreads = [np.linspace(0, 19, width).round().astype(int), np.arange(20 - width, 20)]
    spreads += [np.sort(rng.permutation(20)[:width]) for _ in range(4)]
    for number, samples in enumerate(spreads):
        genes = np.arange(6) + 6 * number
        pattern = np.outer(1.5 ** rng.permutation(width), rng.permutation([2.0, 3, 5, 7]))
        values[genes[:, None], samples, 1:] = pattern * rng.uniform(1, 2, (6, 1, 1))
        planted.append((tuple(genes), tuple(samples), 4, (1,) * 6))
    thresholds = {"min_genes": 6, "min_samples": width, "epsilon": 0.01}
    looked_at = where_to_look(Windows(NumpyBackend.open(1), values, Thresholds(**thresholds)))
    assert looked_at.tolist() == list(range(1, 36 * 5, 5))
    assert as_tuples(gpulag.mine(values, all=True, **thresholds)) == planted


@pytest.mark.parametrize("min_genes", [10, 30])
def test_the_first_look_changes_neither_clusters_nor_advice(backend, min_genes, monkeypatch):
    sizes = {"genes": 200, "samples": 8, "times": 8, "cluster_genes": 20, "cluster_samples": 6}
    cube = gpulag.simulate(**sizes, noise=0.01).cube
    options = {"min_genes": min_genes, "min_samples": 5, "all": True}
    plain = gpulag.mine(cube, **options)
    assert plain.clusters.empty == (min_genes == 30)
    monkeypatch.setattr(tuning, "FEWEST_SAMPLES_TO_NARROW", 5)
    for most_rows in (1e6, 10):
        monkeypatch.setattr(tuning, "MOST_ROWS_IN_FIRST_LOOK", most_rows)
        narrowed = gpulag.mine(cube, backend=backend, **options)
        assert_same_tables(narrowed, plain)
        assert narrowed.run.get("diagnosis") == plain.run.get("diagnosis")
