"""How much crosses between host and device, and how often the host waits for it."""

from dataclasses import replace

import array_api_strict
import pytest

import gpulag
from support.fit_reference import planted
from support.strict_backend import DEVICE, StrictBackend


@pytest.fixture(autouse=True)
def no_hidden_waits(monkeypatch):
    """`bool(x)` and its like would stall a GPU without being counted."""
    array_type = type(array_api_strict.asarray(0))

    def on_host_only(convert):
        def checked(array):
            assert array.device != DEVICE, "a device scalar must go through to_host"
            return convert(array)

        return checked

    for name in ("__bool__", "__int__", "__float__", "__index__"):
        monkeypatch.setattr(array_type, name, on_host_only(getattr(array_type, name)))


def like_a_gpu():
    return replace(StrictBackend.open(), tile_bytes=1 << 29)


def test_mine_uploads_the_cube_once_and_fetches_only_surviving_groups():
    cube, backend = gpulag.simulate(genes=3000, clusters=1, cluster_samples=3).cube, like_a_gpu()
    assert len(gpulag.mine(cube, min_genes=30, epsilon=0.3, backend=backend).clusters) == 1
    assert 0 <= sum(backend.uploaded) - cube.values.size < 200  # tables of samples and pairs
    # Six columns for each row. The planted genes have two windows each; chance adds a few.
    assert 6 * 80 <= sum(backend.transferred) < 6 * 120


@pytest.mark.parametrize("samples", [8, 16, 48])
def test_mine_waits_no_more_often_for_more_samples(samples):
    cube, backend = gpulag.simulate(genes=500, samples=samples).cube, like_a_gpu()
    assert len(gpulag.mine(cube, min_samples=5, epsilon=0.05, backend=backend).clusters) == 3
    assert backend.waits <= 50


@pytest.mark.parametrize("genes", [5000, 20_000])
def test_icore_uploads_the_data_once_and_more_genes_add_no_waits(genes):
    (means, errors, _), backend = planted(genes, 8, 6, noise=0.5), like_a_gpu()
    gpulag.ICORE(6, backend=backend).fit(means, errors=errors)
    assert 0 <= sum(backend.uploaded) - 2 * means.size < 5000
    assert sum(backend.transferred) < 12 * genes
    assert backend.waits <= 35


def test_ten_times_the_references_take_hardly_more_waits_or_calls():
    (means, errors, _), few, many = planted(500, 8, 4, noise=0.5), like_a_gpu(), like_a_gpu()
    gpulag.cluster(means, errors=errors, max_k=6, references=3, backend=few)
    gpulag.cluster(means, errors=errors, max_k=6, references=30, backend=many)
    assert many.waits < 1.3 * few.waits < 100
    assert many.xp.calls.total() < 1.3 * few.xp.calls.total()


def test_modules_share_their_waits_and_fetch_a_few_figures_for_each_gene():
    cube = gpulag.simulate(genes=1000, clusters=6, noise=0.3, pattern="random").cube
    backend, of_timing = like_a_gpu(), like_a_gpu()
    assert len(gpulag.find_modules(cube, seeds=200, backend=backend).clusters) == 6
    gpulag.time_genes(cube, backend=of_timing)
    assert backend.waits - of_timing.waits < 100
    # The largest is the background's densities, for a number of genes that is bounded.
    assert sum(backend.transferred) - sum(of_timing.transferred) < 4_000_000
