"""ICORE and CORE: the fit, the search, and scikit-learn's conventions."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone, is_clusterer
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import estimator_checks

import gpulag
from gpulag import CORE, ICORE
from gpulag.icore import estimators
from gpulag.icore.alternation import alternate
from gpulag.icore.observations import Observations
from gpulag.icore.seeding import partition_means
from gpulag.icore.shapes import Shapes
from gpulag_backends import NumpyBackend
from support.fit_reference import fit_all, planted
from support.strict_backend import StrictBackend


def hard_case(name):
    means, errors, _ = planted(genes=80, noise=0.6)
    rng = np.random.default_rng(1)
    if name in ("missing", "all"):
        means[:, 3:][rng.random((80, 5)) < 0.3] = np.nan
    if name in ("weights", "all"):
        errors = 10 ** rng.uniform(-3, 3, means.shape)
    if name == "pinned":
        errors[:, :2] = 1e-6
    if name in ("baseline", "all"):
        means += 1e6
    return means, None if name == "equal" else errors


@pytest.mark.parametrize("estimator", [ICORE, CORE])
@pytest.mark.parametrize(
    "case", ["plain", "equal", "missing", "weights", "pinned", "baseline", "all"]
)
def test_the_fit_equals_lstsq_and_labels_are_the_nearest(backend, estimator, case):
    means, errors = hard_case(case)
    model = estimator(3, n_init=2, max_iter=20, backend=backend).fit(means, errors=errors)
    centres = model.cluster_centers_
    scale, shift, distance = fit_all(means, errors, centres, positive=estimator is ICORE)
    own = np.arange(len(means)), model.labels_
    np.testing.assert_array_equal(model.labels_, distance.argmin(axis=1))
    np.testing.assert_allclose(model.scales_, scale[own], rtol=1e-7, atol=1e-9)
    np.testing.assert_allclose(model.shifts_, shift[own], rtol=0, atol=1e-7)
    np.testing.assert_allclose(model.distances_, distance[own], rtol=1e-6, atol=1e-12)
    np.testing.assert_allclose(model.transform(means, errors), distance, rtol=1e-6, atol=1e-12)
    np.testing.assert_array_equal(model.predict(means, errors), model.labels_)
    assert model.inertia_ == pytest.approx(distance[own].sum(), rel=1e-6)
    np.testing.assert_allclose(centres.mean(axis=1), 0, atol=1e-14)
    np.testing.assert_allclose(np.linalg.norm(centres, axis=1), 1)


def test_a_gene_that_opposes_every_profile_gets_equation_2b():
    means, errors, _ = planted(k=1)
    means[0] *= -1
    model = ICORE(1).fit(means, errors=errors)
    expected = fit_all(means[:1], errors[:1], model.cluster_centers_, positive=True)[:, 0, 0]
    assert model.scales_[0] < 0
    np.testing.assert_allclose([model.scales_[0], model.shifts_[0], model.distances_[0]], expected)


def test_figure_1_opposite_profiles_join_in_core_and_part_in_icore(backend):
    rng = np.random.default_rng(0)
    kind = np.arange(90) % 3
    profiles = np.array([[1.0, 2, 4, 3], [4, 3, 1, 2], [3, 1, 2, 4]])
    means = rng.uniform(0.5, 2, (90, 1)) * profiles[kind] + rng.normal(0, 0.05, (90, 4))
    assert ari(ICORE(3, backend=backend).fit_predict(means), kind) == 1
    assert ari(CORE(2, backend=backend).fit_predict(means), kind == 2) == 1


def test_profiles_minimise_the_distance_of_their_members():
    means, errors, _ = planted(noise=0.5, unevenness=1)
    model, rng = ICORE(4, tol=1e-8).fit(means, errors=errors), np.random.default_rng(0)
    best = model.cluster_centers_
    for _ in range(20):
        model.cluster_centers_ = best + rng.normal(0, 1e-3, best.shape)
        assert -model.score(means, errors=errors) > model.inertia_


@pytest.mark.parametrize("positive", [True, False])
def test_the_total_never_rises(positive):
    means, errors, _ = planted(noise=1, unevenness=1.5)
    genes = Shapes.of(Observations(NumpyBackend.open(), means, errors), float, positive=positive)
    seeds = partition_means(genes, 5, 3, np.random.default_rng(0))
    totals = [alternate(genes, seeds, max_steps=n, tolerance=0).distance for n in range(1, 15)]
    assert (np.diff(totals, axis=0) <= 1e-12).all()
    assert (totals[-1] < 0.9 * totals[0]).all()


def test_empty_and_repeated_profiles_are_reseeded(backend):
    means, errors, _ = planted(k=3, noise=0.05)
    genes = Shapes.of(Observations(backend, means, errors), backend.xp.float64, positive=True)
    one = genes.as_profiles()[:, None, :1, :]
    fits = alternate(
        genes, backend.xp.concat([one, one, 0 * one], axis=2), max_steps=50, tolerance=0
    )
    found = backend.to_host(fits.profiles)[0, 0]
    best = ICORE(3).fit(means, errors=errors).cluster_centers_
    np.testing.assert_allclose((best @ found.T).max(axis=1), 1, atol=1e-5)


def test_errors_make_it_more_accurate_than_k_means():
    means, errors, labels = planted(3000, 12, 8, noise=0.8, unevenness=0.8)
    scores = (means - means.mean(axis=1, keepdims=True)) / means.std(axis=1, keepdims=True)
    peer = ari(labels, KMeans(8, n_init=10, random_state=0).fit_predict(scores))
    assert ari(labels, ICORE(8).fit_predict(means, errors=errors)) > peer + 0.15


@pytest.mark.parametrize("seed", range(5))
def test_clusters_too_small_for_the_first_sample_are_found(seed):
    means, errors, labels = planted(conditions=16, sizes=[8000, 6000, 4000, 300, 15, 15], seed=seed)
    found = ICORE(6, random_state=seed).fit_predict(means, errors=errors)
    assert ari(labels[-330:], found[-330:]) == 1
    assert np.bincount(found)[-2:].max() < 20


@pytest.mark.parametrize("noise", [0, 1e-7])
def test_nearly_equal_profiles_are_told_apart_when_the_errors_allow(noise):
    rng = np.random.default_rng(0)
    labels = np.arange(120) % 3
    profiles = np.arange(6.0) + 1e-4 * rng.normal(size=(3, 6))
    means = rng.uniform(1, 2, (120, 1)) * profiles[labels] + rng.normal(0, noise, (120, 6))
    assert ari(labels, ICORE(3).fit_predict(means)) == 1


def test_threads_do_not_change_the_result():
    means, errors, _ = planted(30_000, 10, 12, noise=1.5)
    one, *more = (ICORE(9, threads=n).fit(means, errors=errors) for n in (1, 2, 5))
    for other in more:
        np.testing.assert_array_equal(other.labels_, one.labels_)
        np.testing.assert_array_equal(other.cluster_centers_, one.cluster_centers_)


def test_back_ends_and_tile_sizes_agree(backend):
    means, errors, _ = planted(4000, 6, 5, noise=0.5)
    tiled = replace(backend, tile_bytes=1 << 17)
    ours = ICORE(5, backend=tiled).fit_predict(means, errors=errors)
    assert ari(ours, ICORE(5, backend="numpy").fit_predict(means, errors=errors)) >= 0.99


def test_the_host_waits_far_less_often_than_the_device_works():
    means, errors, _ = planted(4000, 6, 1, noise=3)
    device = StrictBackend.open()
    model = ICORE(6, init="random", backend=replace(device, tile_bytes=1 << 16))
    model.fit(means, errors=errors)
    assert model.n_iter_ >= 30
    assert len(device.transferred) <= 20 + model.n_iter_ / 3
    assert max(device.transferred) == len(means)


@pytest.mark.parametrize(("values", "spread"), [(1, 1e3), (1e-200, 1e-200), (1e200, 1e200)])
def test_units_do_not_matter(values, spread):
    means, errors, _ = planted(noise=0.5)
    plain = ICORE(4).fit(means, errors=errors)
    scaled = ICORE(4).fit(means * values, errors=errors * spread)
    np.testing.assert_array_equal(scaled.labels_, plain.labels_)
    assert scaled.inertia_ == pytest.approx(plain.inertia_ * (values / spread) ** 2, rel=1e-4)


def test_unusable_genes_are_set_aside_and_change_nothing(backend):
    means, errors, _ = planted()
    odd = np.tile(means[0], (4, 1))
    odd[0], odd[1], odd[2, 2:], odd[3, 1:] = 0.1, np.nan, np.nan, np.inf
    given = np.vstack([odd, means]), np.vstack([errors[:4], errors])
    copies = [each.copy() for each in given]
    model = ICORE(4, backend=backend).fit(given[0], errors=given[1])
    assert model.labels_[:4].tolist() == [-1] * 4
    assert np.isnan(model.distances_[:4]).all()
    assert np.isnan(model.transform(odd)).all()
    alone = ICORE(4, backend=backend).fit_predict(means, errors=errors)
    np.testing.assert_array_equal(model.labels_[4:], alone)
    np.testing.assert_equal(list(given), copies)


def test_no_error_gives_infinite_weight_or_loses_a_value():
    means, errors, _ = planted()
    odd, mended = errors.copy(), errors.copy()
    odd[0, 0], mended[0, 0] = 0, errors[0, 1:].min()
    odd[1, 0], mended[1, 0] = np.nan, errors[1, 1:].max()
    model = ICORE(4).fit(means, errors=errors)
    np.testing.assert_allclose(model.transform(means, odd), model.transform(means, mended))
    np.testing.assert_allclose(model.transform(means, 0 * errors), model.transform(means))


def test_more_clusters_than_shapes_or_as_many_as_genes():
    means = np.array([[1.0, 2, 4], [3, 1, 2]])[np.arange(20) % 2] * np.arange(1, 21)[:, None]
    with pytest.warns(UserWarning, match="only 2 clusters of 4"):
        assert ari(ICORE(4).fit_predict(means), np.arange(20) % 2) == 1
    means, errors, _ = planted(12, noise=1)
    for init in ("k-means++", "random"):
        assert len(set(ICORE(12, init=init).fit_predict(means, errors=errors))) == 12


def test_scikit_learn_conventions():
    means, errors, labels = planted()
    model = ICORE(n_clusters=4, random_state=3)
    assert (repr(model), is_clusterer(model)) == ("ICORE(n_clusters=4, random_state=3)", True)
    with pytest.raises(NotFittedError):
        model.predict(means)
    pipeline = make_pipeline(FunctionTransformer(), clone(model)).fit(means, icore__errors=errors)
    again = pickle.loads(pickle.dumps(pipeline))
    assert ari(again.predict(means, errors=errors), labels) == 1
    assert not hasattr(clone(pipeline[-1]), "labels_")
    search = GridSearchCV(CORE(), {"n_clusters": [1, 4]}, cv=2).fit(means)
    assert search.best_params_ == {"n_clusters": 4}
    for state in (None, np.random.RandomState(0), np.random.default_rng(0)):
        assert ari(ICORE(4, random_state=state).fit_predict(means, errors=errors), labels) == 1


NEED_TWO_CONDITIONS = dict.fromkeys(
    [
        "check_clustering",
        "check_estimators_fit_returns_self",
        "check_estimators_overwrite_params",
        "check_fit_check_is_fitted",
        "check_fit_idempotent",
        "check_n_features_in",
        "check_readonly_memmap_input",
    ],
    "it fits two conditions, and every gene fits every profile of two",
)


@pytest.mark.filterwarnings("ignore:the genes' shapes fill only")
@pytest.mark.parametrize("estimator", [ICORE, CORE])
def test_scikit_learns_own_checks(estimator):
    outcomes = estimator_checks.check_estimator(
        estimator(n_init=2), expected_failed_checks=NEED_TWO_CONDITIONS, on_skip=None
    )
    failed = [each for each in outcomes if each["status"] == "xfail"]
    assert {each["check_name"] for each in failed} == set(NEED_TWO_CONDITIONS)
    assert all("has 2 conditions" in str(each["exception"]) for each in failed)


@pytest.mark.parametrize("estimator", [ICORE, CORE])
@pytest.mark.parametrize("name", NEED_TWO_CONDITIONS)
def test_the_other_checks_pass_with_more_conditions(monkeypatch, estimator, name):
    def widened(X, **options):
        """Each point of the plane becomes its own shape."""
        x, y = as_means(X, **options | {"to_fit": False}).T
        return np.column_stack([x, y, 0 * x + 3, 0 * x - 3])

    as_means, match = estimators._as_means, estimator._match_columns
    monkeypatch.setattr(estimators, "_as_means", widened)
    monkeypatch.setattr(
        estimator,
        "_match_columns",
        lambda self, X, _, reset: match(self, X, np.asarray(X), reset=reset),
    )
    getattr(estimator_checks, name)(estimator.__name__, estimator(n_init=2))


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "name",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_global_output_transform_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
    ],
)
def test_scikit_learns_checks_of_names_and_output(name):
    getattr(estimator_checks, name)("ICORE", ICORE(2, n_init=2))


def test_a_pipeline_routes_errors_to_every_method_and_returns_tables():
    means, errors, _ = planted(noise=1, unevenness=1)
    table = pd.DataFrame(means, columns=list("abcdefgh")).rename(index="gene{}".format)
    alone = ICORE(4).fit(means, errors=errors)
    expected = pd.DataFrame(alone.transform(means, errors), table.index).add_prefix("icore")
    pipeline = make_pipeline(FunctionTransformer(), ICORE(4))
    with config_context(enable_metadata_routing=True, transform_output="pandas"):
        pd.testing.assert_frame_equal(pipeline.fit_transform(table, errors=errors), expected)
        pd.testing.assert_frame_equal(pipeline.transform(table, errors=errors), expected)
        np.testing.assert_array_equal(pipeline.fit_predict(table, errors=errors), alone.labels_)
        np.testing.assert_array_equal(pipeline.predict(table, errors=errors), alone.labels_)
        assert pipeline.score(table, errors=errors) == pytest.approx(-alone.inertia_)
    pipeline.set_output(transform="pandas")
    pd.testing.assert_frame_equal(pipeline.fit_transform(table, icore__errors=errors), expected)


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_a_grid_search_fits_and_scores_each_fold_with_its_errors(in_pipeline):
    means, errors, _ = planted(noise=1, unevenness=1)
    model, name = ICORE(), "n_clusters"
    if in_pipeline:
        model, name = make_pipeline(FunctionTransformer(), model), "icore__n_clusters"
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(model, {name: [1, 4]}, cv=2).fit(means, errors=errors)
    scores = [
        ICORE(4).fit(means[fit], errors=errors[fit]).score(means[rest], errors=errors[rest])
        for fit, rest in KFold(2).split(means)
    ]
    assert search.best_score_ == pytest.approx(np.mean(scores))


@pytest.mark.parametrize("columns", [list("aabbccdd"), ["control", *range(7)], range(8)])
def test_conditions_may_have_any_names(columns):
    means, _, _ = planted()
    table = pd.DataFrame(means, columns=columns)
    np.testing.assert_array_equal(ICORE(4).fit(table).predict(table), ICORE(4).fit_predict(means))


def test_only_the_estimators_import_scikit_learn():
    code = (
        "import sys, gpulag, gpulag_cli.main;"
        "gpulag.cluster(gpulag.simulate_profiles(genes=100).cube, k=2);"
        "print('sklearn' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_a_genes_weight_in_the_score_is_like_repeating_it():
    means, _, _ = planted()
    model, counts = ICORE(4).fit(means), np.arange(len(means)) % 3
    assert model.score(means, sample_weight=counts) == pytest.approx(
        model.score(means.repeat(counts, axis=0))
    )


def test_data_frames_are_matched_by_label():
    means, errors, _ = planted(noise=1)
    table, spread = (pd.DataFrame(each, columns=list("abcdefgh")) for each in (means, errors))
    model = ICORE(4).fit(table.astype("Float64"), errors=spread.iloc[::-1, ::-1])
    np.testing.assert_array_equal(model.labels_, ICORE(4).fit_predict(means, errors=errors))
    by_series, by_array = (
        model.transform(table, each) for each in (spread.iloc[0, ::-1], errors[0])
    )
    np.testing.assert_array_equal(by_series, by_array)
    output = clone(model.set_output(transform="pandas")).fit_transform(table)
    assert list(output) == ["icore0", "icore1", "icore2", "icore3"]
    with pytest.raises(gpulag.InputError, match="same order"):
        model.predict(table.iloc[:, ::-1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: ICORE(2).fit(x[:, :2]), "any two points"),
        (lambda x: ICORE(2).fit([[1, 2, {}]]), "real numbers"),
        (lambda x: ICORE(2).fit(x[0]), "two non-empty axes"),
        (lambda x: ICORE(2).fit(x * 0), "2 clusters cannot be made from 0 genes"),
        (lambda x: ICORE(2).fit(x, x), "errors="),
        (lambda x: ICORE(2).fit(x, errors=x), "negative"),
        (lambda x: ICORE(2).fit(x, errors=np.ones((3, 3))), "has shape"),
        (lambda x: ICORE(2).fit(x).predict(x[:, :4]), "4 features"),
        (lambda x: ICORE(2).fit(x).score(x, sample_weight=[1, 2]), "for each gene"),
        (lambda x: ICORE(2.5).fit(x), "n_clusters"),
        (lambda x: ICORE(2, init="best").fit(x), "init"),
        (lambda x: ICORE(2).set_params(k=3), "Invalid parameter 'k'"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(ValueError, match=message):
        call(planted()[0])


@pytest.mark.gpu
def test_cupy_arrays_are_accepted_and_runs_repeat(gpu):
    means, errors, _ = planted(20_000, noise=1)
    first = ICORE(4, backend=gpu).fit(gpu.to_device(means), errors=gpu.to_device(errors))
    second = ICORE(4, backend="cupy").fit(means, errors=errors)
    np.testing.assert_array_equal(first.cluster_centers_, second.cluster_centers_)
