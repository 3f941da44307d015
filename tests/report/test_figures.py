"""The figures for a paper, and what they and the page draw."""

import io
import subprocess
import sys
from dataclasses import replace
from itertools import combinations

import matplotlib
import numpy as np
import pytest

import gpulag
from gpulag.report.contents import contents
from gpulag.report.layout import Layout
from gpulag.report.scene import Scene
from support.experiments import MINUTES, stress_response


def test_each_sample_has_its_own_line_in_real_time_with_its_replicates(clustering):
    axes = clustering.figure(2).axes[0]
    columns = clustering.measured.adjusted_columns()[250:310].reshape(60, 12, 3)
    means = columns.mean(axis=2, keepdims=True)
    scores = (
        (columns - means.mean(axis=1, keepdims=True)) / means.std(axis=1, keepdims=True)
    ).mean(0)
    for line, band, own in zip(axes.lines, axes.collections, np.split(scores, 2), strict=True):
        np.testing.assert_allclose(line.get_xydata(), np.c_[MINUTES, own.mean(axis=1)])
        highest = (own.mean(axis=1) + own.std(axis=1, ddof=1)).max()
        assert band.get_paths()[0].vertices[:, 1].max() == pytest.approx(highest)
    assert axes.get_xlabel() == "time (min)"


def test_samples_can_be_chosen(clustering):
    whole, part = (clustering.heat_map_figure(samples=each) for each in (None, "mut"))
    cells = [each.axes[0].images[0].get_array() for each in (whole, part)]
    np.testing.assert_array_equal(cells[0][:, len(MINUTES) :], cells[1])
    assert len(clustering.profiles_figure(samples=["wt"]).axes[0].lines) == 1
    with pytest.raises(gpulag.ParameterError, match="'wt', 'mut'"):
        clustering.profiles_figure(samples=["wt", "WT"])


def test_a_strain_that_does_not_respond_starts_where_the_other_does():
    values = np.random.default_rng(0).normal(8, 0.01, (30, 2, 6))
    values[:, 0] += [0, 2.6, 2.7, 3, 2.9, 2.8]
    result = gpulag.mine(values, min_samples=1, min_genes=30, min_times=6)
    assert result.clusters.samples.tolist() == ["0"]
    responding, silent = result.profiles_figure().axes[0].lines
    np.testing.assert_allclose(silent.get_ydata(), responding.get_ydata()[0], atol=0.02)
    assert silent.get_alpha() < responding.get_alpha()


def test_a_removed_batch_effect_is_no_part_of_the_spread():
    def spread(**options):
        result = gpulag.cluster(stress_response(batch_effect=2), 2, **options)
        return np.median(result._to_draw(1)[0].shapes.spreads)

    assert spread() < 0.1 < 0.3 < spread(adjust="none")


def test_a_rhythm_is_drawn_at_its_median_delay_with_phases_and_no_leaders(rhythm):
    scene, (group,) = rhythm._to_draw(1)
    wave = np.cos(2 * np.pi * (np.arange(0, 24, 2) - 8) / 24)
    np.testing.assert_allclose(group.curve, np.tile(wave / wave.std(), 2), atol=1e-9)
    assert "timing" not in scene.members
    np.testing.assert_allclose(scene.members.phase[[0, 10, 37, 39]], [2, 8, 20, 15])
    jagged = rhythm.profiles.assign(value=[1, -1] * 6)
    assert replace(rhythm, profiles=jagged)._to_draw(1)[0].members.phase.isna().all()
    cells, delays, _ = rhythm.heat_map_figure().axes
    assert cells.images[0].get_array()[[0, 20, -1], :12].argmax(axis=1).tolist()[:2] == [1, 4]
    assert delays.get_xlabel().startswith("delay (h)")
    assert "Leading" not in rhythm.figure().get_supxlabel()
    line = replace(rhythm, run=rhythm.run | {"parameters": {"fdr": 0.05}})
    assert "Leading: 0, 1, 2." in line.figure().get_supxlabel()


@pytest.mark.parametrize(
    ("own_times", "is_numeric", "needs_panels"),
    [
        ([[0, 5, 20], [0, 10, 30]], True, False),
        ([[0, 5, 20], [0, 60, 600]], True, True),
        ([["a", "b", "c"], ["a", "b", "c"]], False, False),
        ([["a", "b", "c"], ["a", "x", "y"]], False, True),
        ([[9, 5, 20], [9, 5, 20]], False, False),
        ([["1", "2h", "3h"], ["1", "2h", "3h"]], False, False),
    ],
)
def test_samples_with_their_own_times(own_times, is_numeric, needs_panels):
    labels = np.array(own_times).astype(str).astype(object)
    cube = replace(gpulag.Cube.from_array(np.zeros((1, 2, 3))), time_labels=labels)
    layout = Layout.of(cube, {"parameters": {}})
    assert (layout.is_numeric, layout.needs_panels) == (is_numeric, needs_panels)
    assert layout.x.tolist() == (np.ravel(own_times).tolist() if is_numeric else [0, 1, 2] * 2)


def test_saved_figures_keep_their_text_and_leave_matplotlib_as_it_was(clustering, tmp_path):
    before = dict(matplotlib.rcParams)
    clustering.overview_figure().savefig(tmp_path / "overview.svg")
    assert ">Cluster 1 (250)</text>" in (tmp_path / "overview.svg").read_text()
    clustering.profiles_figure().savefig(tmp_path / "profiles.pdf")
    assert b"/FontFile2" in (tmp_path / "profiles.pdf").read_bytes()
    assert dict(matplotlib.rcParams) == before
    names = [each.get_text() for each in clustering.heat_map_figure(2).axes[0].get_yticklabels()]
    assert sorted(names) == [f"Hsp{at}" for at in range(250, 310)]


def test_the_gap_curve_marks_the_chosen_number():
    result = gpulag.cluster(gpulag.simulate_profiles(genes=200, clusters=3).cube, max_k=4)
    assert result.gap_figure().axes[0].lines[-1].get_xdata() == [len(result.clusters)] * 2


def test_asking_for_what_is_not_there(clustering, hostile_cube):
    for numbers in (3, [1, 0], []):
        with pytest.raises(gpulag.ParameterError, match="from 1 to 2"):
            clustering.figure(numbers)
    with pytest.raises(gpulag.ParameterError, match="no clusters"):
        gpulag.mine(hostile_cube, min_genes=120).overview_figure()
    with pytest.raises(gpulag.ParameterError, match="no tight clusters"):
        gpulag.mine(hostile_cube).profiles_figure(tight=True)


@pytest.mark.parametrize(
    "options",
    [{"min_times": 1}, {"min_samples": 1, "min_genes": 25}, {"min_genes": 1, "min_samples": 5}],
)
def test_two_dimensional_clusters_can_be_drawn(options, tmp_path):
    values = gpulag.simulate(genes=40, clusters=1, cluster_genes=30).cube.values
    values = values[:, :, 3:4] if "min_times" in options else values
    result = gpulag.mine(values, **{"min_genes": 3} | options)
    result.figure(len(result.clusters)).savefig(tmp_path / "figure.png", dpi=30)
    assert (tmp_path / "figure.png").stat().st_size > 5000


def test_the_aligned_windows_of_an_exact_cluster_coincide():
    figure = gpulag.mine(gpulag.simulate(genes=150).cube).figure(2)
    (aligned,) = [each for each in figure.axes if each.get_title("left").startswith("Aligned")]
    for lines in aligned.collections:
        curves = np.array(lines.get_segments())
        assert np.ptp(curves, axis=0).max() < 1e-9 < np.ptp(curves[..., 1])


def test_long_names_neither_overlap_nor_leave_the_figure():
    cube = gpulag.simulate(genes=150, cluster_samples=7).cube
    names = tuple(f"Wild type, mock treatment, medium {at}" for at in range(8))
    cube = replace(cube, samples=names, times=tuple(f"phase {each}" for each in "ABCDEFGHIJKL"))
    figure = gpulag.mine(cube).figure()
    figure.savefig(io.BytesIO())
    for axes in [*figure.axes, *(child for each in figure.axes for child in each.child_axes)]:
        if isinstance(axes.xaxis.get_major_locator(), matplotlib.ticker.FixedLocator):
            boxes = [text.get_window_extent() for text in axes.get_xticklabels()]
            assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
            assert all(figure.bbox.containsx(box.x0) and box.y0 >= 0 for box in boxes)


def test_the_page_imports_no_plotting_package(tmp_path):
    script = (
        "import sys, gpulag; gpulag.mine(gpulag.simulate(genes=120).cube).save(sys.argv[1]); "
        "sys.exit(bool({'plotly', 'matplotlib'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "out"]).returncode == 0


def test_a_notebook_gets_an_escaped_table(hostile_cube):
    for result in (gpulag.mine(hostile_cube), gpulag.cluster(hostile_cube, 2)):
        assert "<table" in result._repr_html_()
        assert "<img" not in result._repr_html_()


def test_every_column_is_explained_and_delays_are_on_the_axis_of_the_curves(clustering):
    found = gpulag.find_modules(
        gpulag.Cube.from_array(
            gpulag.simulate(genes=150, pattern="smooth", noise=0.1).cube.values,
            times=[f"{30 * at}min" for at in range(11)] + ["6h"],
        ),
        gene_sets={"some": map(str, range(50))},
    )
    scene, _ = found._to_draw(1)
    assert scene.layout.x[:12].tolist() == found.run["time_values"][0]
    assert scene.layout.title == "time (min)"
    for result in (found, clustering):
        families = result._families()
        scene = Scene.of(result.run, result.measured, families[0])
        data = contents(scene, [[] for _ in families], families, result.measured.reasons)
        tables = [each[name] for each in data["families"] for name in ("clusters", "terms")]
        columns = [column for table in (data["members"], *tables) for column in table]
        assert {each["name"] for each in columns if not each["meaning"]} == {"group"}
