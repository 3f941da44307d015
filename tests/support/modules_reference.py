"""The core of `modules` in plain loops, for the fast code to be checked against."""

import numpy as np
from scipy.interpolate import BSpline


def fit_one_gene(values, weights, shown):
    """The correlation and df of `values[sample, time]` with `shown`, by weighted least squares."""
    sample, time = np.nonzero(weights > 0)
    root, target = np.sqrt(weights[sample, time]), values[sample, time]
    levels = (sample[:, None] == np.unique(sample)).astype(float)

    def solve(design):
        effects = np.linalg.lstsq(design * root[:, None], target * root)[0]
        return effects, np.sum((root * (target - design @ effects)) ** 2)

    effects, left = solve(np.c_[shown[sample, time], levels])
    correlation = np.sign(effects[0]) * np.sqrt(max(0, 1 - left / solve(levels)[1]))
    return correlation, len(target) - levels.shape[1] - 1


def best_match(values, weights, template, *, positive):
    """One gene's score, correlation and position, from a fit at each of the template's delays."""
    tried = []
    for position, log_prior in enumerate(template.log_prior):
        covered = template.covered[position % len(template.covered)]
        own = weights[template.samples] * covered
        correlation, df = fit_one_gene(values[template.samples], own, template.shown[:, position])
        usable = max(correlation, 0) if positive else correlation
        tried.append((-df / 2 * np.log(1 - usable**2 / 1.02) + log_prior, correlation, position))
    return max(tried)


def curve_at(knots, coefficients, times):
    return BSpline(knots, coefficients, 3)(times)


def fit_curve(knots, times, values, delays, scales, penalty):
    """Coefficients for `values[gene, time]`, with a row for each value and a level per gene."""
    rows = []
    for gene, (delay, scale) in enumerate(zip(delays, scales, strict=True)):
        basis = BSpline.design_matrix(times - delay, knots, 3).toarray()
        rows.append(np.c_[scale * basis, np.tile(np.eye(len(values))[gene], (len(times), 1))])
    design, size = np.vstack(rows), len(penalty)
    normal = design.T @ design
    normal[:size, :size] += penalty
    return np.linalg.solve(normal, design.T @ values.ravel())[:size]
