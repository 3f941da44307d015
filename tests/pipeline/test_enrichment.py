"""Gene-set enrichment."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control, hypergeom

import gpulag
from gpulag.pipeline.enrichment import upper_tail


@pytest.mark.parametrize("total", [5, 300, 60_000])
def test_the_tail_equals_scipys(total):
    rng = np.random.default_rng(total)
    marked, drawn = (total ** rng.random((2, 400))).astype(int) + 1
    overlap = rng.integers(np.maximum(1, marked + drawn - total), np.minimum(marked, drawn) + 1)
    expected = hypergeom.sf(overlap - 1, total, marked, drawn)
    np.testing.assert_allclose(
        upper_tail(overlap, total, marked, drawn), expected, rtol=1e-8, atol=1e-300
    )


@pytest.fixture(scope="module")
def cube():
    """Its first gene is constant, and its next two share a name."""
    values = gpulag.simulate(genes=200, clusters=2).cube.values.copy()
    values[0] = 1
    return gpulag.Cube.from_array(values, genes=["g0", "g2", *(f"g{n}" for n in range(2, 200))])


@pytest.mark.parametrize(
    "analysis",
    [gpulag.mine, gpulag.find_modules, lambda cube, **options: gpulag.cluster(cube, 3, **options)],
)
def test_each_analysis_tests_its_clusters_against_the_genes_analysed(
    cube, analysis, write, tmp_path
):
    rng = np.random.default_rng(0)
    sets = {f"=term {n}": {f"g{at}" for at in rng.integers(230, size=3 + 5 * n)} for n in range(20)}
    sets["elsewhere"] = {"x", "y"}
    gmt = "".join(
        "\t".join([term, "", *genes, *genes, ""]) + "\r\n" for term, genes in sets.items()
    )
    found = analysis(cube, gene_sets=write("sets.gmt", gmt.encode("utf-16")))
    universe = set(cube.genes) - {"g0"}
    tested = {term: genes & universe for term, genes in sets.items() if genes & universe}
    members = found.genes if isinstance(found, gpulag.Clustering) else found.members
    assert members.cluster.nunique() >= 2
    keys = ["cluster", "sign"] if "sign" in found.enrichment else ["cluster"]
    members = members.assign(sign=np.sign(members.scale))
    for key, group in members.groupby(keys):
        names, is_own = set(group.gene), (found.enrichment[keys] == list(key)).all(axis=1)
        overlaps = np.array([len(names & genes) for genes in tested.values()])
        p_values = hypergeom.sf(
            overlaps - 1, len(universe), list(map(len, tested.values())), len(names)
        )
        columns = {
            "overlap": overlaps,
            "p_value": p_values,
            "q_value": false_discovery_control(p_values),
        }
        ours = found.enrichment[is_own].set_index("term")[list(columns)]
        expected = pd.DataFrame(columns, list(tested))[overlaps > 0]
        np.testing.assert_allclose(ours.sort_index(), expected.sort_index(), rtol=1e-9)
    assert f"name {len(set().union(*tested.values()))} of the 198 genes" in " ".join(
        found.run["notes"]
    )
    found.save(tmp_path / "out", report=False)
    pd.testing.assert_frame_equal(gpulag.load_result(tmp_path / "out").enrichment, found.enrichment)


def test_letter_case_is_ignored_only_if_it_must_be_and_no_clusters_give_no_rows(cube):
    found = gpulag.mine(
        cube, min_genes=150, gene_sets={"all": [name.upper() for name in cube.genes]}
    )
    assert "ignoring letter case" in " ".join(found.run["notes"])
    assert (len(found.enrichment), list(found.enrichment)[:2]) == (0, ["cluster", "term"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("term\t\tTP53\tg5\n", "name only 1 of the data's 198 genes"),
        ("TP53\nMYC\n", "no gene sets"),
    ],
)
def test_unusable_sets_stop_the_run_before_the_search(cube, write, monkeypatch, text, message):
    monkeypatch.delattr("gpulag.lagminer.mine.Search")
    with pytest.raises(gpulag.InputError, match=message):
        gpulag.mine(cube, gene_sets=write("sets.gmt", text))
