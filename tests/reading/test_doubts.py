"""Tables that lie close to a misreading: each is read rightly, or stops."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import gpulag
from gpulag.reading.times import real_times

N = 60
GENES = [f"G{row}" for row in range(N)]
ORGANS, TIMES = ["liver", "lung", "gut", "skin"], ["0h", "2h", "6h", "12h"]


def names(form, *parts):
    return [form.format(*each) for each in product(*map(str.split, parts))]


def table(columns, genes=GENES):
    rng = np.random.default_rng(0)
    values = rng.lognormal(5, 1.5, (N, 1)) * rng.lognormal(0, 0.3, (N, len(columns)))
    return pd.DataFrame(values.round(2), pd.Index(genes, name="gene"), columns)


@pytest.mark.parametrize(
    ("columns", "samples", "times"),
    [
        (names("D{}_{}h", "1 2 3 4", "0 2 6"), "D1 D2 D3 D4", "0h 2h 6h"),
        (names("{}h_D{}", "0 2 6", "1 3 4 5"), "D1 D3 D4 D5", "0h 2h 6h"),
        (names("{}d_{}h", "7 14 21", "0 2"), "7d 14d 21d", "0h 2h"),
        (names("{}_rep{}", "V4 R1 R5", "1 2"), "V4 R1 R5", "0"),
        (names("R{}_{}h_rep{}", "1 2", "0 2", "1 2"), "R1 R2", "0h 2h"),
        (names("cdc15_{}", "10 30 50 70"), "cdc15", "10 30 50 70"),
        (["Liver", "Lung", "Skin of the lower leg"], "Liver Lung Skin of the lower leg", "0"),
    ],
)
def test_names_that_are_clear(columns, samples, times):
    cube = gpulag.read_cube(table(columns))
    assert (" ".join(cube.samples), " ".join(cube.times)) == (samples, times)


@pytest.mark.parametrize(
    "columns",
    [
        names("wt_{}_5h_rep{}", "0 1 2", "1 2"),
        names("{}hvs0h", "2 6 12"),
        names("{}_{}", "a b", "4 5 6"),
        names("ZT{}{}", "0 4 8", "a b"),
        names("wt_{}h_n{}", "0 2 4", "1 2 3"),
        names("{}h_{}", "0 2 4", "est lwr upr"),
        ["liver_ACGTAC", "liver_GGTACA", "lung_TTAGGC", "lung_CGATGT"],
    ],
)
def test_names_that_are_in_doubt(columns):
    with pytest.raises(gpulag.UnclearDesignError):
        gpulag.read_cube(table(columns))


@pytest.mark.parametrize(("low", "high", "scale"), [(0, 2, 1), (1, 6, 1), (1, 9000, 0.01)])
def test_annotation_under_any_name_is_not_taken_for_a_condition(low, high, scale):
    extra = np.random.default_rng(1).integers(low, high, N) * scale
    with pytest.raises(gpulag.UnclearDesignError, match="'k' may or may not") as stop:
        gpulag.read_cube(table(ORGANS).assign(k=extra))
    assert stop.value.sheet["column"].tolist() == ORGANS


def test_a_control_of_ones_is_a_condition():
    assert gpulag.read_cube(table(ORGANS).assign(control=1)).shape == (N, 5, 1)


def test_a_condition_that_is_mostly_not_detected_is_not_taken_for_text():
    data = table(ORGANS).astype(object)
    data.iloc[10:, 2] = "n.d."
    with pytest.raises(gpulag.InputError, match=r"'n\.d\.' is not a number"):
        gpulag.read_cube(data)


@pytest.mark.parametrize("prefix", ["rev_", "REV_", "decoy_", "CON_", "sp|Cont_", "Contaminant_"])
def test_decoys_in_any_column_of_names(prefix):
    ids = [f"{prefix * (row < 4)}P{row}" for row in range(N)]
    for data in (table(TIMES, ids), table(TIMES).assign(**{"Protein IDs": ids})):
        assert len(gpulag.read_cube(data).genes) == N - 4


def test_rows_that_are_not_genes():
    assert len(gpulag.read_cube(table(TIMES).assign(Contaminant=np.arange(N) < 4)).genes) == N - 4
    assert len(gpulag.read_cube(table(TIMES, [*GENES[1:], "no_feature"])).genes) == N - 1


@pytest.mark.parametrize("genes", [[f"con_{row}" for row in range(N)], ["Rev_erb", *GENES[1:]]])
def test_genes_that_are_named_like_decoys_stay(genes):
    assert gpulag.read_cube(table(TIMES, genes)).genes == tuple(genes)


def test_repeated_genes_are_stacked_only_if_a_column_tells_them_apart():
    twice = table(TIMES, np.repeat(GENES[: N // 2], 2))
    assert len(gpulag.read_cube(twice.assign(strand=np.repeat(["+", "-"], N // 2))).genes) == N
    with pytest.raises(gpulag.InputError, match="several rows for most genes"):
        gpulag.read_cube(twice.assign(strain=["wt", "ko"] * (N // 2)))


@pytest.mark.parametrize(
    ("labels", "heading", "expected"),
    [
        ("0 30min 2h", "", ([0, 30, 120], "min", False)),
        ("0 2 6", "time_hours", ([0, 2, 6], "h", False)),
        ("ZT0 ZT4", "", ([0, 4], "h", True)),
        ("0 4", "CT", ([0, 4], "h", True)),
        ("0:30 2:00", "", ([0.5, 2], "h", False)),
        ("2024-01-31 2024-02-02", "", ([0, 2], "d", False)),
        ("t1 t2", "time", ([1, 2], "", False)),
        ("E18 P0", "", None),
    ],
)
def test_times_as_numbers(labels, heading, expected):
    assert real_times(labels.split(), heading) == expected


def sheet(columns, conditions, times):
    return pd.DataFrame({"column": columns, "condition": list(conditions), "time": times})


def test_a_column_named_twice_after_the_start_is_a_slip():
    with pytest.raises(gpulag.InputError, match="'gut' more than once"):
        gpulag.read_cube(
            table(ORGANS), sheet(["liver", "lung", "gut", "gut"], "abab", [0, 0, 4, 4])
        )


def test_r_may_have_respelled_the_table_or_the_sheet():
    typed, respelled = ["X1-a", "2 b", "-Fe", "_c"], ["X1.a", "X2.b", "X.Fe", "X_c"]
    for headings, named in ((typed, respelled), (respelled, typed)):
        cube = gpulag.read_cube(table(headings), sheet(named, "aaaa", range(4)))
        np.testing.assert_array_equal(cube.columns, table(headings))


def test_a_closing_row_of_means_is_no_gene():
    assert len(gpulag.read_cube(table(TIMES, [*GENES[1:], "Average"])).genes) == N - 1
