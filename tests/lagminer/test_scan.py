"""The array code, on every back end."""

from dataclasses import replace

import numpy as np
import pytest

import gpulag
from gpulag.lagminer import tuning
from gpulag.lagminer.rules.keys import Key, combine, renumber
from gpulag.lagminer.rules.tord import tord_key
from gpulag.stats.fit import fit_scale_and_shift
from gpulag_backends import NumpyBackend
from support.checks import as_tuples, assert_same_tables
from support.cubes import one_cluster, small_case
from support.reference import Reference
from support.strict_backend import StrictBackend


def test_tord_keeps_ties_and_ignores_direction(backend):
    windows = np.array([(5, 5, 25), (20, 20, 60), (25, 25, 5), (5, 6, 25), (25, 5, 5), (7, 7, 7)])
    key = tord_key(backend, [backend.to_device(column * 1.0) for column in windows.T])
    first, scaled, upside_down, *different = backend.to_host(key.values).tolist()
    assert first == scaled == upside_down
    assert len({first, *different}) == 4


def test_keys_do_not_overflow(backend):
    digits = np.random.default_rng(0).integers(2, size=(100, 50))
    digits[1:, :25] = digits[1:, 25:]
    key = renumber(backend, combine(backend, *(Key(backend.to_device(row), 2) for row in digits)))
    expected = np.unique(digits, axis=1, return_inverse=True)[1].ravel()
    assert backend.to_host(key.values).tolist() == expected.tolist()


@pytest.mark.parametrize("seed", range(3000, 3024))
def test_back_ends_agree(backend, seed):
    values, thresholds = small_case(seed)
    result = gpulag.mine(values, all=True, backend=backend, **thresholds)
    assert as_tuples(result) == Reference(values, **thresholds).optimal()
    plain = gpulag.mine(values, all=True, backend="numpy", **thresholds)
    assert result.run.get("diagnosis") == plain.run.get("diagnosis")


@pytest.fixture(scope="module")
def crowded():
    cube = one_cluster(400, 6, noise=0.03).cube
    result = gpulag.mine(cube, min_genes=40, permutations=2, backend="numpy", threads=1)
    assert not result.run["exhaustive"]
    return cube, result


@pytest.mark.parametrize(("tile_bytes", "threads"), [(5000, 3), (1 << 30, 1)])
def test_tiles_and_threads_do_not_change_a_greedy_result(crowded, backend, tile_bytes, threads):
    cube, expected = crowded
    # array-api-strict's flags are global, and it is slow on small tiles.
    if isinstance(backend, StrictBackend):
        tile_bytes, threads = 10 * tile_bytes, 1
    tuned = replace(backend, tile_bytes=tile_bytes, threads=threads)
    assert_same_tables(gpulag.mine(cube, min_genes=40, permutations=2, backend=tuned), expected)


def test_tiles_of_one_window():
    values, thresholds = small_case(1)
    tiny = replace(NumpyBackend.open(), tile_bytes=1)
    found = as_tuples(gpulag.mine(values, all=True, backend=tiny, **thresholds))
    assert found
    assert found == Reference(values, **thresholds).optimal()


@pytest.mark.parametrize("rows", [1, 40, 10**9])
@pytest.mark.parametrize("seed", range(3100, 3110))
def test_batches_of_pairs_change_no_cluster(monkeypatch, rows, seed):
    monkeypatch.setattr(tuning, "ROWS_IN_BATCH", rows)
    values, thresholds = small_case(seed)
    found = as_tuples(gpulag.mine(values, all=True, **thresholds))
    assert found == Reference(values, **thresholds).optimal()


def test_fit_equals_least_squares(backend):
    rng = np.random.default_rng(2)
    profiles = rng.normal(size=(3, 6))
    values = 1e6 + rng.normal(size=(20, 1, 1)) * profiles + rng.normal(size=(20, 3, 6))
    weights = 10 ** rng.uniform(-3, 3, values.shape)
    values[::2, 1, 2], weights[::2, 1, 2] = np.nan, 0
    fit = fit_scale_and_shift(backend.xp, *map(backend.to_device, (values, profiles, weights)))

    design = np.column_stack([profiles.ravel(), np.repeat(np.eye(3), 6, axis=0)])
    for gene, (scale, shift, distance) in enumerate(zip(*map(backend.to_host, fit), strict=True)):
        root = np.sqrt(weights[gene].ravel())
        target = np.nan_to_num(values[gene].ravel() - 1e6) * root
        best, residual, *_ = np.linalg.lstsq(design * root[:, None], target)
        np.testing.assert_allclose([scale, *(shift - 1e6), distance], [*best, *residual], atol=1e-6)


def test_fit_to_a_flat_profile_has_scale_zero(backend):
    arrays = np.array([[1.0, 2, 6]]), np.full((1, 3), 0.1), np.array([[1.0, 1, 1]])
    fit = fit_scale_and_shift(backend.xp, *map(backend.to_device, arrays))
    np.testing.assert_allclose([backend.to_host(part).item() for part in fit], [0, 3, 14])
