"""Values change only on evidence, or when the user asks."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gpulag
from gpulag.preparation.choice import StepRequest, choose_steps
from gpulag.preparation.normalisation import size_factors
from gpulag.preparation.steps import apply_steps

CASES = Path(__file__).parents[1] / "cases" / "files"


def table(columns, replicates=1):
    n_times = columns.shape[1] // replicates
    cube = gpulag.Cube.from_array(columns[:, None, :n_times])
    slots = np.repeat(np.arange(n_times), replicates)
    return replace(cube, columns=columns, slots=slots, is_table=True)


def prepared(cube, wants_logs=True, **request):
    steps, _ = choose_steps(cube, StepRequest(**request), wants_logs=wants_logs)
    names = {name for name in ("zeros_missing", "depth", "centre", "log") if steps[name]}
    return apply_steps(cube, steps), names


def counts(n_genes, depths=(1, 2, 4, 2, 1, 3), seed=0):
    rng = np.random.default_rng(seed)
    return rng.poisson(2 ** rng.normal(6, 2.5, (n_genes, 1)) * depths).astype(float)


def logs(n_genes, levels, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(8, 2, (n_genes, 1)) + rng.normal(levels, 0.2, (n_genes, len(levels)))


def test_counts_are_normalised_before_replicates_are_averaged():
    columns = np.arange(4000.0)[:, None] * [1, 2, 4, 2]
    columns[:2000] //= 100
    done, steps = prepared(table(columns, 2), wants_logs=False)
    np.testing.assert_allclose(done.cube.values[3000], [[6000, 6000]])
    assert steps == {"depth"}
    assert not done.expressed[0]


def test_arrays_are_never_judged():
    cube = gpulag.Cube.from_array(counts(4000)[:, None])
    done, steps = prepared(cube)
    assert done.cube is cube
    assert not steps


def test_abundances_become_logarithms_and_low_ones_are_set_aside():
    values = counts(4000, np.ones(6)) / 7.3
    done, steps = prepared(table(values))
    np.testing.assert_allclose(done.cube.columns, np.log2(values + 1))
    np.testing.assert_array_equal(done.expressed, values.max(axis=1) >= 1)
    assert steps == {"log"}


def test_log2_raises_negative_values_to_zero():
    done, _ = prepared(gpulag.Cube.from_array([[[-2, 0, 7, np.nan]]]), transform="log2")
    np.testing.assert_array_equal(done.cube.values, [[[0, 0, 3, np.nan]]])


def test_size_factors_resist_outliers_empty_columns_and_sparsity():
    columns = np.arange(300.0)[:, None] * [1, 2, 4, 0]
    columns[5, 0] = 1e9
    np.testing.assert_allclose(size_factors(columns)[0], [0.5, 1, 2, 1])
    np.testing.assert_allclose(size_factors(np.array([[2.0, 0], [0, 8]]))[0], [0.5, 2])


def test_one_failed_library_does_not_decide_the_others_depths():
    columns = np.full((1000, 4), 50.0)
    columns[:, 3], columns[0] = 0, [500, 50, 50, 1]
    factors, method = size_factors(columns)
    np.testing.assert_allclose(factors[:3], factors[1], rtol=0.01)
    assert "totals" in method


@pytest.mark.parametrize("n_genes", [60, 199, 200, 302, 700])
def test_counts_of_few_genes_stop_until_the_user_says_what_they_are(n_genes):
    cube = table(counts(n_genes), 2)
    with pytest.raises(gpulag.InputError, match=r"may be a selection.*`genes`.*`transform`"):
        prepared(cube)
    assert prepared(cube, transform="counts")[1] == {"depth", "log"}
    assert prepared(table(counts(n_genes, np.ones(6)), 2))[1] == {"log"}


def test_few_counts_run_if_depth_is_small_beside_their_changes():
    cube = gpulag.read_cube(CASES / "decoy-rows" / "t.tsv")
    assert prepared(cube)[1] == {"log"}
    with pytest.raises(gpulag.InputError, match="may be a selection"):
        prepared(replace(cube, columns=cube.columns * np.repeat([1, 2, 1, 2, 1], 2)))


def test_a_larger_selection_of_counts_that_all_rise_stops_too():
    with pytest.raises(gpulag.InputError, match="may be a selection"):
        prepared(table(counts(1500, np.repeat([1, 3, 9], 3)), 3))
    assert prepared(table(counts(1500), 2))[1] == {"depth", "log"}


@pytest.mark.parametrize("stray", [0.5, 1e9, np.nan])
def test_one_stray_cell_does_not_change_the_steps(stray):
    for columns in (counts(4000), logs(4000, np.zeros(6)), logs(4000, np.zeros(6)) - 8):
        clean = prepared(table(columns, 2))[1]
        columns[17, 3] = stray
        assert prepared(table(columns, 2))[1] == clean


def test_a_negative_count_is_named():
    cube = gpulag.read_cube(CASES / "values-by-threshold" / "counts_one_negative.tsv")
    with pytest.raises(gpulag.InputError, match=r"'Gx\d+' has -1 in column '\d+h_rep\d'"):
        gpulag.cluster(cube, 3)


@pytest.mark.parametrize("n_genes", [150, 5000])
def test_logs_are_centred_only_if_replicates_are_offset(n_genes):
    offsets, rise = np.tile([0, 0.5, -0.4, 0.3, -0.5, 0.1], 2), np.repeat([0, 1.5, 3, 4.5], 3)
    assert prepared(table(logs(n_genes, offsets)))[1] == set()
    assert prepared(table(logs(n_genes, rise), 3))[1] == set()
    assert prepared(table(logs(n_genes, rise + offsets), 3))[1] == set()
    done, steps = prepared(table(logs(n_genes, offsets), 3))
    assert steps == {"centre"}
    assert np.ptp(done.cube.columns.mean(axis=0)) < 0.1


def test_each_step_can_be_asked_for_or_turned_off():
    offset = table(logs(300, np.tile([0, 0.5, -0.4], 4)), 3)
    assert prepared(offset, centre=False)[1] == set()
    assert prepared(offset, transform="none")[1] == set()
    assert prepared(table(offset.columns), centre=True)[1] == {"centre"}
    assert prepared(offset, centre=False, zeros_missing=True)[1] == {"zeros_missing"}
    assert prepared(table(counts(4000)), log=False)[1] == {"depth"}
    assert prepared(table(counts(4000)), wants_logs=False, log=True)[1] == {"depth", "log"}


@pytest.mark.parametrize(
    "file", ["selected-genes-centred/induced_210.tsv", "values-by-threshold/fractions.tsv"]
)
def test_rising_genes_rise(file):
    profiles = gpulag.cluster(gpulag.read_cube(CASES / file), 3).profiles.set_index("cluster")
    assert set(profiles.idxmin(axis=1)) == {"0h"}


def test_zeros_among_intensities_are_missing():
    zeros, blanks = (
        gpulag.cluster(gpulag.read_cube(CASES / "lfq-zeros" / name))
        for name in ("zeros.tsv", "blanks.tsv")
    )
    pd.testing.assert_frame_equal(zeros.genes, blanks.genes)
    assert zeros.clusters.n_genes.tolist() == [70, 70, 70]


@pytest.mark.parametrize("n_zeros", [40, 300, 2000])
def test_zeros_among_small_whole_intensities_are_never_taken_for_counts(n_zeros):
    values = np.round(2 ** (logs(4000, np.zeros(6)) / 2 + 9))
    values[:n_zeros, 2] = 0
    assert "zeros_missing" in prepared(table(values / 7))[1]
    if n_zeros < 400:
        with pytest.raises(gpulag.InputError, match="`zeros_missing`"):
            prepared(table(values))
    else:
        assert prepared(table(values))[1] == {"zeros_missing", "log"}


def test_few_raw_counts_give_their_shapes_once_called_counts():
    cube = gpulag.read_cube(CASES / "few-genes-raw-counts" / "counts.tsv")
    with pytest.raises(gpulag.InputError, match="may be a selection"):
        gpulag.cluster(cube, 3)
    genes = gpulag.cluster(cube, 3, transform="counts").genes
    assert genes.groupby(genes.row % 3).cluster.nunique().tolist() == [1, 1, 1]


def test_listed_genes_are_normalised_with_the_whole_table(write):
    columns = counts(4000, np.tile([1, 3], 4))
    columns[:100] = np.round((columns[:100] + np.tile([20, 60], 4)) * np.repeat([1, 2, 4, 8], 2))
    cube = replace(table(columns, 2), genes=tuple(f"Gene{at}" for at in range(4000)))
    names = write("genes.txt", "".join(f"GENE{at}\n" for at in range(100)) + "absent\n")
    found = gpulag.cluster(cube, 1, genes=names)
    assert found.genes.cluster.notna().tolist() == [True] * 100 + [False] * 3900
    assert set(found.genes.note[100:]) == {"not in the list of genes"}
    assert found.profiles.iloc[0, 1:].is_monotonic_increasing
    assert any("lacks 1 of its names" in note for note in found.run["notes"])
    with pytest.raises(gpulag.InputError, match="names no gene"):
        gpulag.cluster(cube, 1, genes=["other"])


def test_the_authors_genes_alone_stop_and_within_the_table_run(real_data):
    folder, file = real_data / "ecoli", real_data / "truth" / "ecoli_rpos_genes.txt"
    cube = gpulag.read_cube(folder / "expression.tsv.gz", folder / "design.tsv")
    rows = np.isin(cube.genes, file.read_text().split())
    alone = replace(cube, columns=cube.columns[rows], genes=tuple(np.compress(rows, cube.genes)))
    with pytest.raises(gpulag.InputError, match="may be a selection"):
        gpulag.cluster(alone, 2)
    assert gpulag.cluster(cube, 2, genes=file).genes.cluster.count() >= 295


def test_the_default_gap_between_samples_fits_the_scale():
    linear = gpulag.simulate(genes=200, samples=5, times=8, clusters=1, seed=1).cube
    assert gpulag.mine(linear).run["parameters"]["gamma"] == 0.1
    on_logs = replace(linear, columns=12 + linear.columns / linear.columns.std() / 2, is_table=True)
    found = gpulag.mine(on_logs)
    assert (found.run["parameters"]["gamma"], found.run["parameters"]["min_diff"]) == (0, 0.1375)
    assert gpulag.mine(on_logs, gamma=0.1).clusters.empty


def with_zeros(values):
    return np.where(np.random.default_rng(1).random(values.shape) < 0.1, 0, values)


@pytest.mark.parametrize("is_logged", [False, True])
def test_zeros_are_missing_among_intensities_that_reach_low(is_logged):
    values = logs(600, np.zeros(6)) + 1
    assert np.mean(2**values < 50) > 0.02
    assert "zeros_missing" in prepared(table(with_zeros(values if is_logged else 2**values)))[1]


def test_zeros_of_shallow_libraries_are_measured():
    reads = counts(600, np.full(6, 0.02))
    per_million = 1e6 * reads / reads.sum(axis=0)
    assert "zeros_missing" not in prepared(table(per_million))[1]
    assert "zeros_missing" not in prepared(table(np.log2(per_million + 1)))[1]


def test_a_reference_column_of_zeros_is_measured():
    assert not prepared(table(np.abs(logs(600, np.zeros(6))) * [0, 1, 1, 1, 1, 1]))[1]


@pytest.mark.parametrize("code", [-999, 999, -99])
def test_a_code_for_missing_among_log_ratios_stops(code):
    values = logs(200, np.zeros(6)) - 8
    values[3::20, 2] = code
    with pytest.raises(gpulag.InputError, match=f"'3' has {code}"):
        prepared(table(values))


def test_a_weak_rise_beside_offset_replicates_is_not_centred_away():
    levels = np.repeat([0, 0.2, 0.4, 0.6, 0.8], 2) + np.tile([-0.1, 0.1], 5)
    cube = table(logs(300, levels), 2)
    with pytest.raises(gpulag.InputError, match="a selection"):
        prepared(cube)
    assert not prepared(cube, centre=False)[1]


def test_fractional_counts_of_unequal_depth_stop_without_replicates():
    scaled = counts(4000) * np.random.default_rng(1).uniform(0.9, 1.1, (4000, 6))
    with pytest.raises(gpulag.InputError, match="may be sequencing depth"):
        prepared(table(scaled))
    assert prepared(table(scaled / scaled.sum(axis=0) * 1e6))[1] == {"log"}
