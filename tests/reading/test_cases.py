"""Invented files in the layouts of real tools, each of a kind that is easily misread."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gpulag
from gpulag.reading.gene_sets import read_gene_sets

CASES = Path(__file__).parents[1] / "cases" / "files"
FIVE, FOUR = "0h 2h 6h 12h 24h", "2h 6h 12h 24h"
HALF = "0h 0.5h 1h 2h 4h"


def read(file, sheet=None, **options):
    return gpulag.read_cube(CASES / file, sheet and (CASES / file).with_name(sheet), **options)


def outline(cube):
    return len(cube.genes), " ".join(cube.samples), " ".join(cube.times), len(cube.slots)


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("consecutive-times/from_zero.tsv", (30, "all", "0 1 2 3 4 5 6 7", 8)),
        ("consecutive-times/hourly.csv", (30, "all", "18 19 20 21 22 23 24 25", 8)),
        ("decoy-rows/t.tsv", (26, "all", FIVE, 10)),
        ("half-hour-names/comma.tsv", (30, "wt", HALF, 10)),
        ("half-hour-names/underscore.tsv", (30, "wt", HALF, 10)),
        ("half-hour-names/eight_times.tsv", (30, "wt", "0h 0.5h 1h 2h 3h 4h 6h 8h", 8)),
        ("letter-R-is-replicate/t.tsv", (30, "L R S F P", "0", 10)),
        ("long-read-as-wide/tidy_tpm.csv", (20, "all", "0 2 6 12 24", 10)),
        (
            "numbered-columns/daylength.tsv",
            (30, "short_daylength long_daylength dark light dim", "0", 10),
        ),
        ("pasted-and-accented/fenced.csv", (6, "liver kidney", "0h 4h 12h", 12)),
        ("perseus-export/matrix.txt", (30, "LFQ intensity", FIVE, 5)),
        ("run-suffix-hides-replicates/illumina.tsv", (30, "wt", FOUR, 12)),
        ("run-suffix-hides-replicates/raw_files.tsv", (30, "wt", FOUR, 12)),
        ("statistics-as-conditions/fpkm_tracking.tsv", (30, "all", FOUR, 4)),
        ("statistics-as-conditions/fpkm_tracking_no_status.tsv", (30, "all", FOUR, 4)),
        ("statistics-as-conditions/lfc_fdr.tsv", (30, "logFC", FOUR, 4)),
        ("thousands-in-counts/counts.csv", (30, "all", FIVE, 10)),
        ("wrong-token-as-time/contrasts.tsv", (30, "vs_0h", "1h 2h 6h 12h 24h", 5)),
        ("wrong-token-as-time/ranges.tsv", (30, "all", "0-2h 2-4h 4-6h 6-8h 8-10h", 5)),
    ],
)
def test_tables_that_need_no_sheet(file, expected):
    assert outline(read(file)) == expected


@pytest.mark.parametrize(
    ("file", "doubt", "drafted"),
    [
        ("consecutive-times/dot_replicates.csv", "a dot could", (1, 4, 12)),
        ("consecutive-times/stages.tsv", "'Adult' may or may not", (6, 1, 6)),
        ("half-hour-names/no_point.tsv", "'05' in the times", (1, 5, 10)),
        ("numbered-columns/one_replicate_lost.tsv", "a time, a replicate", (3, 1, 12)),
        ("statistics-as-conditions/lfc_padj.tsv", "'padj_2h'", (1, 4, 4)),
        ("statistics-as-conditions/mean_sd.tsv", "'2h_sd'", (1, 4, 4)),
        ("geo-annotation/two_channels.txt", "'strain'.*choose with `by`", (6, 3, 6)),
        ("shared-baseline/t.tsv", "share one time 0", (2, 6, 12)),
    ],
)
def test_a_doubt_stops_and_leads_to_a_sheet(tmp_path, file, doubt, drafted):
    with pytest.raises(gpulag.UnclearDesignError, match=doubt) as stop:
        read(file)
    assert "gpulag inspect " in str(stop.value)
    assert str(stop.value).endswith(" --write-design design.tsv")
    gpulag.inspect(CASES / file, write_design=tmp_path / "design.tsv")
    cube = gpulag.read_cube(CASES / file, tmp_path / "design.tsv", aligned=False)
    assert (*cube.shape[1:], len(cube.slots)) == drafted


@pytest.mark.parametrize(
    ("file", "gene", "value", "by", "n_samples"),
    [
        ("read_group_tracking.tsv", "tracking_id", "FPKM", "condition", 1),
        ("smooth_tidy.csv", "gene", "yhat", "lineage", 2),
        ("tidy_counts.tsv", "mirna_id", "count", "condition", 1),
    ],
)
def test_a_long_table_with_several_columns_of_numbers(file, gene, value, by, n_samples):
    path = CASES / "long-read-as-wide" / file
    with pytest.raises(gpulag.InputError, match="`gene_column` and `value_column`"):
        gpulag.read_cube(path)
    cube = gpulag.read_cube(path, gene_column=gene, value_column=value, by=by)
    assert cube.shape == (20, n_samples, 5)
    table = pd.read_csv(path, sep=None, engine="python")
    np.testing.assert_allclose(cube.columns[0], table[table[gene] == cube.genes[0]][value])


@pytest.mark.parametrize(
    ("file", "sheet", "expected"),
    [
        ("sheet-as-found/counts.tsv", "two_lanes.csv", (30, "wt", "0 2 6 12 24", 10)),
        ("sheet-as-found/counts.tsv", "names_second.csv", (30, "wt", "0 2 6 12 24", 10)),
        (
            "r-mangled-names/salmon.merged.gene_counts.tsv",
            "sheet.csv",
            (30, "all", "0 2 6 12 24", 10),
        ),
        ("perseus-export/matrix.txt", "sheet.csv", (30, "all", "0 2 6 12 24", 5)),
    ],
)
def test_sheets_as_they_are_found(file, sheet, expected):
    cube = read(file, sheet)
    assert outline(cube) == expected
    assert (np.diff(cube.values[0, 0]) > 0).all()


@pytest.mark.parametrize("file", ["two_channels.txt", "return_in_cell.txt"])
def test_geo_annotation(file):
    cube = read(f"geo-annotation/{file}", by="strain", time="time")
    assert outline(cube) == (30, "wt ko", "0h 2h 4h", 6)


def test_one_accent_in_two_encodings_is_one_sample():
    cube = read("pasted-and-accented/table.csv", "accent_two_ways.csv")
    assert cube.samples == ("Rabesu\u00e9", "kidney")


def test_a_quoted_thousand():
    assert read("thousands-in-counts/counts.csv").columns[0, 4] == 1228


def test_perseus_names_and_symbols():
    cube = read("perseus-export/matrix.txt")
    assert (cube.genes[0], cube.annotations["Gene names"][0]) == ("Q9X1", "Gx1")
    assert read("perseus-export/matrix.txt", gene_column="Gene names").genes[0] == "Gx1"


def test_gene_sets_with_a_quote_and_weights():
    sets = read_gene_sets("sets", (CASES / "gene-sets/quote_and_weights.gmt").read_bytes())
    assert sets == {"T1": {"Gx1", "Gx2"}, "T2": {"Gx3", "Gx4"}, "T3": {"Gx5", "Gx6"}}


def test_modules_runs_on_a_shared_baseline():
    path = CASES / "shared-baseline/t.tsv"
    cube = gpulag.read_cube(path, gpulag.inspect(path).design)
    np.testing.assert_array_equal(cube.values[:, 0, 0], cube.values[:, 1, 0])
    assert gpulag.find_modules(cube, threads=1).run["shape"] == [30, 2, 6]
