"""The prepared values that a saved result holds."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gpulag
from gpulag.results import values as value_files
from support.experiments import stress_response

VALUE_FILES = "values.tsv", "columns.tsv", "rows.tsv"


def cells(result):
    return result.heat_map_figure().axes[0].images[0].get_array()


def reloaded(result, folder):
    result.save(folder, report=False, force=True)
    return gpulag.load_result(folder)


@pytest.fixture(scope="module")
def cube():
    return stress_response(batch_effect=1)


@pytest.fixture(scope="module")
def result(cube):
    return gpulag.cluster(cube, 2, adjust="batch")


def test_the_normalised_table_reads_as_an_input_would(tmp_path):
    random = np.random.default_rng(0)
    counts = random.poisson(random.uniform(20, 900, (300, 1, 1)) * [[1, 2, 4], [8, 1, 3]])
    result = gpulag.mine(counts, transform="counts", min_samples=2, min_times=3)
    result.save(tmp_path / "out", report=False)
    table = pd.read_csv(tmp_path / "out" / "values.tsv", sep="\t", index_col=0)
    np.testing.assert_allclose(table, result.values, rtol=1e-5)
    assert list(table) == list(result.values)
    assert np.ptp(table.sum()) < 0.02 * table.sum().mean()
    again = gpulag.read_cube(*(tmp_path / "out" / name for name in VALUE_FILES[:2]), by="sample")
    np.testing.assert_allclose(again.values, result.measured.cube.values, rtol=1e-5)


def test_a_loaded_result_draws_the_same_even_once_its_folder_is_gone(result, tmp_path):
    loaded = reloaded(result, tmp_path / "out")
    saved = [(tmp_path / "out" / name).read_bytes() for name in VALUE_FILES]
    shutil.rmtree(tmp_path / "out")
    np.testing.assert_allclose(cells(loaded), cells(result), atol=1e-4)
    assert loaded.measured.reasons[-1] == "constant"
    assert loaded.measured.cube.annotations.symbol[3] == "Hsp3"
    assert reloaded(loaded, tmp_path / "again").run == result.run
    assert [(tmp_path / "again" / name).read_bytes() for name in VALUE_FILES] == saved


def test_awkward_names_gaps_and_any_magnitude_survive(tmp_path):
    names = ["=1", "'a", "b\tc", "d\ne", '"f"', "007", "NA", "", "é", "é"]
    values = np.random.default_rng(0).normal(size=(10, 3, 4))
    values *= 10.0 ** np.array([-200, -12, -9, -3, 0, 0, 3, 9, 17, 100])[:, None, None]
    values[4] += 1e7
    values[5], values[6, 1, 2] = np.nan, np.nan
    cube = gpulag.Cube.from_array(values, genes=names, samples=["=s", "gene", "gene"])
    texts = pd.DataFrame({"": names, "note": names})
    cube = replace(cube, time_labels=np.full((3, 4), "-1", dtype=object), annotations=texts)
    loaded = reloaded(gpulag.mine(cube, min_genes=3), tmp_path / "out").measured.cube
    assert (loaded.genes, loaded.samples, loaded.times) == (cube.genes, cube.samples, cube.times)
    assert loaded.annotations.to_numpy().tolist() == texts.to_numpy().tolist()
    assert loaded.column_names == cube.column_names
    assert loaded.time_labels.tolist() == cube.time_labels.tolist()
    ranges = np.fmax.reduce(cube.columns, axis=1) - np.fmin.reduce(cube.columns, axis=1)
    errors = (loaded.columns - cube.columns) / ranges[:, None]
    assert np.nanmax(np.abs(errors)) < 1e-5
    assert (np.isnan(errors) == np.isnan(cube.columns)).all()
    assert "\n'=1\t" in (tmp_path / "out" / "values.tsv").read_text()


def test_values_that_were_deleted_or_changed_come_back_with_the_data(result, cube, tmp_path):
    out = tmp_path / "out"
    result.save(out, report=False)
    lines = (out / "values.tsv").read_text().splitlines(keepends=True)
    (out / "values.tsv").write_text("".join([lines[0], *lines[:0:-1]]))
    changed = gpulag.load_result(out)
    (out / "values.tsv").unlink()
    for loaded in (changed, gpulag.load_result(out)):
        with pytest.raises(gpulag.InputError, match="with_data"):
            loaded.heat_map_figure()
        np.testing.assert_array_equal(cells(loaded.with_data(cube)), cells(result))


def test_format_1_draws_with_its_data_and_then_saves_its_values(tmp_path):
    cube = gpulag.simulate(genes=120).cube
    cube.columns[-1] = 1
    result, out = gpulag.mine(cube, min_genes=15), tmp_path / "out"
    result.save(out, report=False)
    record = json.loads((out / "run.json").read_text())
    del record["values"], record["preparation"]
    (out / "run.json").write_text(json.dumps(record | {"format": 1}))
    old = reloaded(gpulag.load_result(out), tmp_path / "same")
    assert old.run["format"] == 1
    with pytest.raises(gpulag.InputError, match="with_data"):
        old.figure()
    new = reloaded(old.with_data(cube), tmp_path / "new")
    assert new.run["format"] == 3
    np.testing.assert_allclose(cells(new), cells(result), atol=1e-4)
    assert new.measured.reasons.tolist() == [""] * 119 + ["no change over time"]


def test_a_very_large_table_is_saved_as_an_array(tmp_path, monkeypatch):
    result, out = gpulag.mine(gpulag.simulate(genes=120).cube), tmp_path / "out"
    result.save(out, report=False)
    monkeypatch.setattr(value_files, "_MOST_VALUES_AS_TEXT", 100)
    again = reloaded(reloaded(result, out), tmp_path / "copy")
    assert [path.name for path in out.glob("values.*")] == ["values.npy"]
    pd.testing.assert_frame_equal(again.values, result.values, check_exact=True)
    (out / "values.npy").write_bytes(b"")
    with pytest.raises(gpulag.InputError, match=r"values\.npy"):
        gpulag.load_result(out).figure()
