"""Agreement between results."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import gpulag
from gpulag.results.lagged import Placement, tabulate


@pytest.mark.parametrize("size", [2, 3, 10, 300_000])
@pytest.mark.parametrize("k", [1, 2, 7])
def test_the_index_equals_scikit_learns(size, k):
    rng = np.random.default_rng(size + k)
    first = rng.integers(k, size=size)
    second = np.where(rng.random(size) < 0.3, rng.integers(5, size=size), first)
    assert gpulag.compare(first, second).ari == pytest.approx(adjusted_rand_score(first, second))


def test_genes_are_matched_by_name_and_those_without_a_cluster_left_out(write):
    first = write(
        "a.tsv", "gene\trow\tcluster\n007\t0\t1\nNA\t1\t1\n'=x\t2\t2\nd\t3\t2\nd\t4\t1\ne\t5\t\n"
    )
    second = write("b.csv", "id;Class\ne;up\nd;down\nd;up\n=x;down\nNA;up\n007;up\nz;up\n")
    assert gpulag.compare(first, second) == (1, 5, 2)
    assert gpulag.compare([0, 0, 1, -1], pd.Series(list("aabb"))) == (1, 3, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gene,cluster\nx,1\ny,2\n", "share no gene names"),
        ("gene,cluster\na,1\na,2\nb,1\n", "cannot be paired"),
        ("gene,one,other\na,1,2\nb,2,1\n", "choose with `column`"),
        ("c,1\na,1\nb,2\n", "no header"),
        ("gene,cluster\na,1\nb,\n", "fewer than two genes"),
    ],
)
def test_what_cannot_be_compared(write, text, message):
    with pytest.raises(gpulag.InputError, match=message):
        gpulag.compare(pd.Series({"a": 1, "b": 2}), write("labels.csv", text))


def test_a_folder_against_labels_in_another_order_and_spelling(tmp_path):
    truth = gpulag.simulate_profiles(genes=30).truth
    truth.save(tmp_path / "truth")
    labels = truth.genes.set_index("gene").cluster.sort_values()[3:]
    labels.rename_axis(None).rename("x").to_csv(tmp_path / "from_r.csv")
    for other in (tmp_path / "from_r.csv", labels.rename_axis("id")):
        assert gpulag.compare(tmp_path / "truth", other) == (1, 27, 3)
    assert gpulag.compare(truth.genes.cluster.sort_values(), truth.genes.cluster).ari == 1
    with pytest.raises(gpulag.InputError, match="`column` 'mine'"):
        gpulag.compare(truth, tmp_path / "truth" / "genes.tsv", column="mine")


def lagged(*clusters):
    cube = gpulag.Cube.from_array(np.zeros((6, 3, 8)), genes="aabcde", samples=["x;y", "x", "y"])
    placements = [
        Placement(np.array(rows), np.array(starts), samples, 4)
        for rows, starts, samples in clusters
    ]
    zeros = np.zeros(sum(len(each.rows) for each in placements))
    return tabulate(cube, placements, zeros, zeros)


def test_recovery_and_relevance_of_genes_and_cells():
    truth = lagged(([0, 1, 2, 3], [0, 0, 1, 1], (0, 1)))
    found = lagged(([1, 2, 4], [0, 3, 0], (1, 2)), ([5], [0], (0,)))
    genes, cells = 2 * 2 / (4 + 3), 2 * (4 + 2) / (32 + 24)
    assert gpulag.compare(found, truth) == pytest.approx((genes, genes / 2, cells, cells / 2, 2, 1))
    assert gpulag.compare(lagged(), truth)[:4] == (0, 0, 0, 0)
    assert (
        gpulag.compare(truth, truth)[:4] == gpulag.compare(lagged(), lagged())[:4] == (1, 1, 1, 1)
    )
    truth.run["command"] = "simulate"
    assert gpulag.compare(truth, found) == gpulag.compare(found, truth)
    with pytest.raises(gpulag.InputError, match="only with other time-lagged"):
        gpulag.compare(truth, [1, 2])
