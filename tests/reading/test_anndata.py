"""AnnData in, and results back into it."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix

import gpulag

anndata = pytest.importorskip("anndata", reason="the anndata extra is not installed")


def as_anndata(cube, kind=np.asarray):
    samples, times = np.divmod(cube.slots, len(cube.times))
    obs = pd.DataFrame(
        {"condition": pd.Categorical(np.array(cube.samples)[samples]), "time": times * 1.0},
        [f"library{at}" for at in range(len(times))],
    )
    return anndata.AnnData(kind(cube.columns.T), obs, pd.DataFrame(index=list(cube.genes)))


@pytest.mark.parametrize("kind", [np.asarray, csr_matrix])
def test_objects_files_and_layers_give_the_same_cube(tmp_path, kind):
    cube = gpulag.simulate(genes=150, missing=0.05).cube
    data = as_anndata(cube, kind)
    data.layers["twice"] = 2 * data.X
    data.write_h5ad(tmp_path / "data.h5ad")
    for source in (data, data[:, :], tmp_path / "data.h5ad"):
        read = gpulag.read_cube(source)
        assert (read.genes, read.samples, read.times) == (cube.genes, cube.samples, cube.times)
        np.testing.assert_array_equal(read.values, cube.values)
        np.testing.assert_array_equal(
            gpulag.read_cube(source, layer="twice").values, 2 * cube.values
        )
    with pytest.raises(gpulag.InputError, match=r"no layer 'raw'.*'twice'"):
        gpulag.read_cube(data, layer="raw")


def test_ordered_categories_order_the_times():
    stage = pd.Categorical(["adult", "egg", "larva"], ["egg", "larva", "adult"], ordered=True)
    data = anndata.AnnData(np.array([[3.0], [1], [2]]), pd.DataFrame({"stage": stage}, list("abc")))
    cube = gpulag.read_cube(data, time="stage")
    assert (cube.times, cube.values.ravel().tolist()) == (("egg", "larva", "adult"), [1, 2, 3])


def test_results_are_written_back_and_can_be_saved(tmp_path):
    data = as_anndata(gpulag.simulate(genes=150).cube)
    data.X[:, 0] = 1
    mined, clustered = gpulag.mine(data), gpulag.cluster(data, 3, keep_unchanged=True)
    mined.annotate(data)
    clustered.annotate(data, "icore")
    gpulag.mine(data, min_genes=100).annotate(data, "empty")
    data.write_h5ad(tmp_path / "out.h5ad")
    again = anndata.read_h5ad(tmp_path / "out.h5ad")
    assert again.varm["gpulag"].sum(axis=0).tolist() == [mined.clusters.n_genes.tolist()]
    assert (
        again.var.gpulag[mined.members.gene].tolist() == mined.members.cluster.astype(str).tolist()
    )
    assert again.uns["gpulag"]["members"].lag.tolist() == mined.members.lag.tolist()
    assert gpulag.compare(again.var.icore, clustered) == (1, 149, 1)
    np.testing.assert_array_equal(again.varm["icore"].distance, clustered.genes.distance)
    with pytest.raises(gpulag.InputError, match="same order"):
        mined.annotate(data[:, ::-1].copy())
