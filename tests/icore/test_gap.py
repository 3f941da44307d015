"""Choosing k."""

import numpy as np
import pytest

import gpulag
from gpulag.icore.choice import choose_k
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
    one, two = (gpulag.cluster(means, errors=errors, max_k=5, threads=n) for n in (1, 2))
    assert one.gap.equals(two.gap)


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
    ],
)
def test_reading_a_curve(gap, error, expected):
    assert choose_k(np.array(gap), np.full(len(gap), error))[:2] == expected
