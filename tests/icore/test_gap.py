"""Choosing k."""

from dataclasses import replace

import numpy as np
import pytest

import gpulag
from gpulag.icore.choice import choose_k
from gpulag.icore.ladder import distances_at_every_k
from gpulag.icore.observations import Observations
from gpulag.icore.references import normal, shuffled
from gpulag.icore.search import FitSettings, search
from gpulag.icore.shapes import Shapes
from gpulag_backends import NumpyBackend
from support.fit_reference import planted

BROAD_ONLY = {"keep_unchanged": True, "tight": False}


def choice(means, errors=None, **options):
    found = gpulag.cluster(means, errors=errors, **{"max_k": 10} | BROAD_ONLY | options)
    assert found.genes.cluster.nunique() == found.run["choice_of_k"]["k"]
    return found.run["choice_of_k"]["k"], found.run["choice_of_k"]["verdict"]


@pytest.mark.parametrize("seed", range(10))
def test_the_planted_k_is_found(seed):
    k = 1 + seed % 8
    means, errors, _ = planted(200, (4, 8, 20)[seed % 3], k, noise=0.1, seed=seed)
    assert choice(means, errors, seed=seed) == (k, "clear")


@pytest.mark.parametrize("seed", range(9))
def test_noise_has_no_clusters(seed):
    rng, shape = np.random.default_rng(seed), (300, (3, 6, 12)[seed // 3])
    errors = rng.lognormal(0, 0.7, shape)
    cases = [
        (rng.normal(0, errors), errors),
        (rng.lognormal(size=shape),),
        (rng.normal(size=shape),),
    ]
    assert choice(*cases[seed % 3], method=("icore", "core")[seed % 2]) == (1, "none")


def test_marker_genes_are_found_although_shuffling_keeps_them_markers():
    rng = np.random.default_rng(0)
    means = np.eye(6)[rng.integers(6, size=400)] + rng.normal(0, 0.15, (400, 6))
    assert choice(means) == (6, "clear")


def test_exact_data_and_every_back_end(backend):
    means, *_ = planted(60, 6, 3, noise=0)
    assert choice(means, max_k=5, references=3, n_init=2, backend=backend) == (3, "clear")


def test_a_continuum_and_too_small_a_range_are_reported():
    phases = np.random.default_rng(0).uniform(0, 2 * np.pi, (600, 1))
    means = np.sin(np.linspace(0, 6, 12) + phases) + np.random.default_rng(1).normal(
        0, 0.2, (600, 12)
    )
    assert choice(means, max_k=15)[1] == "continuum"
    assert choice(*planted(400, 20, 12)[:2], max_k=6) == (6, "rising")


def test_threads_do_not_change_the_curve():
    means, errors, _ = planted(1500, noise=1)
    one, two = (
        gpulag.cluster(means, errors=errors, max_k=5, threads=n, **BROAD_ONLY) for n in (1, 2)
    )
    assert one.gap.equals(two.gap)


def shapes(backend, *, positive=True, **sizes):
    means, errors, _ = planted(**sizes)
    return Shapes.of(Observations(backend, means, errors), backend.xp.float32, positive=positive)


def ladder(genes, max_k):
    return genes.backend.to_host(distances_at_every_k(genes, max_k, np.random.default_rng(0)))


@pytest.mark.parametrize("positive", [True, False])
@pytest.mark.parametrize(("genes", "noise"), [(300, 0.02), (300, 1.5), (4000, 0.5)])
def test_the_ladder_fits_as_well_as_a_full_search_at_each_k(genes, noise, positive):
    data = shapes(NumpyBackend.open(), positive=positive, genes=genes, k=7, noise=noise)
    sets = Shapes.join([data, shuffled(data, [np.random.default_rng(1)])])
    fits = [search(sets, k, FitSettings(), np.random.default_rng(0)) for k in range(1, 11)]
    excess = np.log(ladder(sets, 10) / np.concatenate([each.distance for each in fits], axis=1))
    assert excess.mean() < 0.01
    assert excess.max() < 0.05


def test_padding_the_smaller_k_changes_nothing():
    one_band = shapes(replace(NumpyBackend.open(), tile_bytes=1 << 30), noise=1)
    each_alone = replace(one_band, backend=replace(one_band.backend, tile_bytes=1 << 15))
    np.testing.assert_allclose(ladder(one_band, 8), ladder(each_alone, 8), rtol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_clusters_too_small_for_an_even_sample_count(seed):
    sizes = [8000, 6000, 4000, 15, 15, 15]
    totals = ladder(
        shapes(NumpyBackend.open(), conditions=16, sizes=sizes, noise=0.05, seed=seed), 7
    )
    gains = -np.diff(np.log(totals[0]))
    assert gains[:5].min() > 10 * gains[5]


@pytest.mark.parametrize("reference", [shuffled, normal])
def test_a_reference_is_the_same_in_any_batch(backend, reference):
    genes = shapes(backend, genes=50)
    alone, together = (
        reference(genes, [np.random.default_rng(at) for at in seeds]) for seeds in ([2], [1, 2])
    )
    found, expected = backend.to_host(together.weighted), backend.to_host(alone.weighted)
    np.testing.assert_allclose(found[1], expected[0], atol=1e-6)
    assert not np.allclose(found[0], expected[0], atol=1e-3)


@pytest.mark.parametrize(
    ("gap", "error", "expected"),
    [
        ([0.02, 0.09, 0.05], 0.001, (1, "none")),
        ([0.1, 0.3, 0.2], 0.1, (1, "none")),
        ([0.2, 0.9, 1.99, 2.0, 1.99], 0.02, (3, "clear")),
        ([0.2, 0.9, 1.0, 1.03, 0.9], 0.02, (4, "clear")),
        ([0.2, 0.6, 0.7, 0.75, 0.78, 0.8], 0.001, (2, "continuum")),
        ([1.88, 2.13, 2.5, 2.54, 2.57, 2.59, 2.6], 0.005, (3, "clear")),
        ([0.2, 0.4, 0.7, 1.5], 0.01, (4, "rising")),
        # Halving a large cluster adds a little, which is still many standard errors.
        ([0.9, 1.6, 2.2, 2.6, 2.607, 2.612, 2.6, 2.57], 0.002, (4, "clear")),
        ([0.9, 1.6, 1.9, 1.96, 1.97, 1.97, 1.97, 1.97, 1.97], 0.002, (4, "clear")),
        ([2.69, 2.716, 2.72, 2.72, 2.729, 2.735, 2.745], 0.025, (1, "clear")),
    ],
)
def test_reading_a_curve(gap, error, expected):
    assert choose_k(np.array(gap), np.full(len(gap), error))[:2] == expected
