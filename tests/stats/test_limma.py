"""The linear model beside limma. cases/limma holds its results, its version and the R script."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from gpulag.stats.change import f_tests
from gpulag.stats.design import Design, indicators
from gpulag.stats.linear_model import LinearModel
from gpulag.stats.moderation import moderate
from gpulag.stats.weights import _MOST_WEIGHT, Weights
from gpulag.timing.responses import change_contrasts
from gpulag_backends import NumpyBackend

LIMMA = Path(__file__).parents[1] / "cases" / "limma"
# The tables have six digits, and our fit has a small ridge.
EQUAL = {"rtol": 2e-5}
STEPS = np.arange(4)


class Case(NamedTuple):
    sheet: pd.DataFrame
    values: np.ndarray
    limma: pd.DataFrame
    design: Design

    def fit(self, backend=None, *, weighted=False, **roles):
        weights = self.sheet.weight.to_numpy() if weighted else np.ones(len(self.sheet))
        design = replace(self.design, **roles)
        return LinearModel.of(backend or NumpyBackend.open(), self.values, design, Weights(weights))

    def blocks(self, column):
        return {column: indicators(self.sheet[column])[:, 1:]}

    @property
    def subject(self):
        return self.sheet.subject.to_numpy() - 1


def read(name):
    sheet, limma = (pd.read_csv(LIMMA / f"{name}{end}.tsv", sep="\t") for end in ("_design", ""))
    design = Design(pd.factorize(sheet["sample"])[0], sheet.time.to_numpy(), np.arange(len(sheet)))
    return Case(sheet, limma.filter(regex=r"^c\d").to_numpy(), limma, design)


@pytest.fixture
def crossed():
    """limma has each library once. We list those of time 0 for each sample, as a sheet does."""
    sheet, values, limma, plain = read("crossed")
    start = np.flatnonzero(plain.time == 0)
    original = np.r_[sheet.index, start, start]
    sample = np.r_[plain.sample, np.repeat([1, 2], len(start))]
    design = Design(sample, plain.time[original], original, control=0)
    return Case(sheet.iloc[original], values[:, original], limma, design)


def powers_of_ten_apart(ours, theirs):
    """Below 1e-4 a gene is called either way, and a p-value's size rests on the far tail."""
    return np.abs(np.log10(np.maximum(ours, 1e-4) / np.maximum(theirs, 1e-4)))


@pytest.mark.parametrize("name", ["plain", "batch", "covariate", "all"])
def test_the_four_tests_equal_limma_with_gaps_and_unequal_replicates(backend, name):
    case = read("gaps")
    batch, rin = case.blocks("batch"), {"rin": case.sheet[["rin"]].to_numpy()}
    effects = {"plain": {}, "batch": batch, "covariate": rin, "all": batch | rin}[name]
    model = case.fit(backend, weighted=name == "all", effects=effects)
    np.testing.assert_allclose(model.variances, case.limma[f"{name}.variance"], **EQUAL)
    for test, p_values in f_tests(model)._asdict().items():
        np.testing.assert_allclose(p_values, case.limma[f"{name}.{test}"], err_msg=test, **EQUAL)


def test_changes_against_a_control_equal_limma_with_blocks_and_weights(backend, crossed):
    model = crossed.fit(backend, weighted=True, effects=crossed.blocks("subject"))
    contrasts = change_contrasts(model.design, 1, STEPS)
    changes, variances, _ = model.each(contrasts)
    p_values = np.column_stack([model.test(each[None]) for each in contrasts])
    np.testing.assert_allclose(changes, crossed.limma.filter(like="estimate."), atol=1e-5)
    np.testing.assert_allclose(np.sqrt(variances), crossed.limma.filter(like="error."), **EQUAL)
    np.testing.assert_allclose(p_values, crossed.limma.filter(like="p."), **EQUAL)


def against_the_control(model):
    """Each p-value, after the name of limma's column for it."""
    a, b = (change_contrasts(model.design, sample, STEPS) for sample in (1, 2))
    yield from [("a", model.test(a)), ("b", model.test(b)), ("differs", model.test(a - b))]
    # Samples that share time 0 cannot differ in level alone, so the four tests are two.
    yield from zip(["change", "change", "differs", "differs"], f_tests(model), strict=True)


def test_tests_against_a_control_equal_limma_with_blocks_and_weights(backend, crossed):
    model = crossed.fit(backend, weighted=True, effects=crossed.blocks("subject"))
    for name, p_values in against_the_control(model):
        np.testing.assert_allclose(p_values, crossed.limma[name], err_msg=name, **EQUAL)


def test_crossed_subjects_that_differ_only_in_level_are_nearly_fixed_blocks(crossed):
    model = crossed.fit(weighted=True, subject=crossed.subject)
    changes, *_ = model.each(change_contrasts(model.design, 1, STEPS))
    np.testing.assert_allclose(changes, crossed.limma.filter(like="estimate."), atol=1e-5)
    ignoring = dict(against_the_control(crossed.fit(weighted=True)))
    for name, p_values in against_the_control(model):
        apart = powers_of_ten_apart(p_values, crossed.limma[name])
        assert apart.mean() < 0.05 < 0.25 < powers_of_ten_apart(ignoring[name], p_values).mean()
        assert apart.max() < 0.4


@pytest.mark.parametrize("name", ["change", "interaction"])
def test_tests_within_nested_subjects_are_close_to_duplicate_correlation(name):
    case = read("nested")
    ours, ignoring = (
        powers_of_ten_apart(getattr(f_tests(model), name), case.limma[f"blocks.{name}"])
        for model in (case.fit(subject=case.subject), case.fit())
    )
    assert ours.mean() < 0.03 < 0.2 < ignoring.mean()
    assert ours.max() < 0.3


@pytest.mark.parametrize("name", ["overall", "differs"])
def test_tests_between_nested_subjects_call_most_of_limmas_genes_and_few_others(name):
    """limma whitens by one correlation for all genes, which has more power where that is true."""
    case = read("nested")
    ours = getattr(f_tests(case.fit(subject=case.subject)), name)
    theirs = case.limma[f"blocks.{name}"]
    assert np.mean(ours[theirs < 0.01] < 0.05) > 0.8
    assert theirs[ours < 0.01].max() < 0.05


def test_library_weights_follow_array_weights(crossed):
    design = replace(crossed.design, subject=crossed.subject)
    equal = Weights(np.ones(len(design.sample))).with_trend(crossed.values, design)
    ours = equal.with_quality(crossed.values, design).libraries
    theirs = crossed.sheet.array_weight.to_numpy()
    theirs = np.minimum(theirs / np.median(theirs[design.is_counted]), _MOST_WEIGHT)
    assert np.corrcoef(np.log([ours, theirs]))[0, 1] > 0.99
    np.testing.assert_allclose(ours, theirs, rtol=0.25)


@pytest.mark.parametrize("genes", [5, 12, 40, 150, 240])
def test_moderated_variances_equal_squeeze_var(genes):
    limma = pd.read_csv(LIMMA / "variances.tsv", sep="\t").groupby("genes").get_group(genes)
    variances, df, means = (limma[name].to_numpy() for name in ("var", "df", "mean"))
    np.testing.assert_allclose(moderate(variances, df, means), limma.post_trend, rtol=1e-7)
    # If chance explains all their spread, limma takes the variances' mean, and we that of the logs.
    is_pooled = limma.post.nunique() == 1
    np.testing.assert_allclose(
        moderate(variances, df), limma.post, rtol=0.05 if is_pooled else 1e-7
    )
