"""Which genes change. Flat genes would swell every cluster, and dilute its enrichment."""

from dataclasses import replace

import numpy as np

from gpulag.icore import tuning
from gpulag.preparation.conditions import Conditions
from gpulag.preparation.prepare import Prepared
from gpulag.stats.change import ChangeTests, chi_squared_test, f_tests
from gpulag.stats.counting import depths_of_scaled_counts, without_depth_effects
from gpulag.stats.fdr import benjamini_hochberg
from gpulag.stats.fit import FEWEST_CONDITIONS
from gpulag.stats.flat_line import beats_flat_line, follows_profile
from gpulag.wording import counted
from gpulag_backends import Array

UNCHANGED = "no change beyond noise"
TOO_FEW_CHANGE = "changes, but too few genes do to form clusters"
Q_COLUMNS = ("q_change", "q_differs", "q_interaction")


def with_q_values(prepared: Prepared) -> Prepared:
    """Add the moderated F-tests, if there are replicates that differ."""
    if (model := prepared.model) is None or not model.has_errors:
        return prepared
    q_values = {f"q_{name}": np.full(len(prepared.reasons), np.nan) for name in ChangeTests._fields}
    for column, p_values in zip(q_values.values(), f_tests(model), strict=True):
        column[prepared.rows] = benjamini_hochberg(p_values)
    return replace(prepared, q_values=q_values)


def without_unchanged(prepared: Prepared, fewest: int) -> Prepared:
    """If fewer than `fewest` genes change, they are set aside too."""
    means, errors = prepared.conditions.means, prepared.conditions.errors
    # Adjusting, or infinite errors, can leave a gene too few means. That reason is given later.
    known = np.isfinite(means) & (errors is None or np.isfinite(errors))
    testable = np.count_nonzero(known, axis=1) >= FEWEST_CONDITIONS
    unchanged = testable.copy()
    changes, note = _changes(prepared, testable)
    unchanged[testable] = ~changes
    kept = replace(prepared, notes=[*prepared.notes, note]).without(unchanged, UNCHANGED)
    if unchanged.any() and changes.sum() < fewest:
        return kept.without(np.ones(len(kept.rows), dtype=bool), TOO_FEW_CHANGE)
    return kept


def _changes(prepared: Prepared, some: Array) -> tuple[Array, str]:
    """Flags for `some` of the genes, and how they were judged."""
    conditions = prepared.conditions.take(some)
    means, errors = conditions.means, conditions.errors
    # Not the user's seed: which genes are analysed is to depend on the data alone.
    level, rng = tuning.FALSE_DISCOVERY_RATE, np.random.default_rng(0)
    if prepared.q_values:
        q_values = np.array([each[prepared.rows[some]] for each in prepared.q_values.values()])
        how = (
            f"its replicates give a q-value below {level}, in a moderated F-test or in a test of "
            "the profiles that other genes share"
        )
        changes = (q_values < level).any(axis=0)
        # The test of profiles takes errors to be independent, which a subject's are not.
        is_independent = conditions.are_estimated and prepared.measured.roles.subject is None
        if is_independent and changes.sum() >= tuning.FEWEST_GENES_TO_LEARN:
            df = prepared.design.is_counted.sum() - prepared.design.condition.max() - 1
            p_values = follows_profile(means, errors, df, changes, rng)
            changes |= benjamini_hochberg(p_values) < level
    elif len(means) < max(
        tuning.FEWEST_GENES_TO_LEARN, tuning.FEWEST_DF_TO_LEARN / (means.shape[1] - 2)
    ):
        return _all_kept(len(means), counted(len(means), "gene"))
    else:
        how = "a profile that other genes share fits it better than a flat line"
        changes = beats_flat_line(*_allowing_for_depth(prepared, conditions), rng)
        if errors is not None:
            how += f", or it strays beyond its errors with a q-value below {level}"
            changes |= benjamini_hochberg(chi_squared_test(means, errors)) < level
        elif means.shape[1] == FEWEST_CONDITIONS and not changes.any():
            # Shapes then lie on a circle, and a real response can look just like its shuffles.
            return _all_kept(len(means), "three conditions")
    count = f"{changes.sum():,} of {counted(len(means), 'gene')}"
    return changes, f"A gene counts as changing if {how}. That holds for {count}."


def _allowing_for_depth(prepared: Prepared, conditions: Conditions) -> tuple[Array, Array | None]:
    """Means and errors for the test alone. Counts tell their own errors, if none are given."""
    means, errors, cube = conditions.means, conditions.errors, prepared.cube
    if errors is not None or prepared.design.control is not None:
        return means, errors
    in_condition = conditions.slots[:, None] == cube.slots
    if prepared.steps["depth"] and prepared.steps["log"]:
        return without_depth_effects(means, in_condition @ prepared.transformed.divisors)
    depths = depths_of_scaled_counts(cube.columns[:, in_condition.argmax(axis=1)])
    return (means, None) if depths is None else without_depth_effects(means, depths)


def _all_kept(n_genes: int, too_few: str) -> tuple[Array, str]:
    note = f"Without replicates, {too_few} cannot show which genes change, so all were kept."
    return np.ones(n_genes, dtype=bool), note
