"""Time as a line: each gene's response in each sample, and its delay against the reference."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpulag.stats.linear_model import LinearModel
from gpulag.timing.curves import CurvePrior
from gpulag.timing.landmarks import Deviates, Landmarks, read_landmarks, summarise
from gpulag.timing.responses import Response, by_replicates, change_contrasts
from gpulag.timing.series import FEWEST_TIMES, Findings, Series, with_interval
from gpulag.timing.smoothness import by_smoothness
from gpulag_backends import Array


class _Timed(NamedTuple):
    findings: Findings
    half_times: list[Array]
    """The draws of each tile, on the device."""


def time_courses(
    model: LinearModel, series: list[Series], reference: Series, fdr: float, seed: int
) -> Iterator[Findings]:
    """For each of `series`."""
    longest = max(len(each.times) for each in series)
    tiles = model.backend.tiles(len(model.values), 600 + 100 * longest)

    def time(each: Series, stream: int) -> _Timed:
        # The same random numbers for all other samples, so that their order changes nothing.
        return _time(model, each, tiles, fdr, np.random.default_rng([seed, stream]))

    def until(last: int, each: Series, whole: _Timed, stream: int) -> _Timed | None:
        kept = each.steps <= last
        if kept.all():
            return whole
        cut = each._replace(steps=each.steps[kept], times=each.times[kept])
        return time(cut, stream) if len(cut.steps) >= FEWEST_TIMES else None

    first = time(reference, 0)
    for each in series:
        if each is reference:
            yield first.findings
            continue
        timed = time(each, 1)
        timed.findings.timing["q_differs"] = _q_differs(model, each, reference)
        # A response that is cut short seems earlier, so both are timed up to the same end.
        last = np.intersect1d(each.steps, reference.steps).max(initial=0)
        ours, theirs = until(last, each, timed, 1), until(last, reference, first, 0)
        same_start = each.times[0] == reference.times[0]
        timed.findings.timing.update(_delays(model, ours if same_start else None, theirs))
        yield timed.findings


def _respond(model: LinearModel, contrasts: Array, times: Array) -> Response:
    return (by_replicates if model.has_errors else by_smoothness)(model, contrasts, times)


def _time(
    model: LinearModel, series: Series, tiles: list[slice], fdr: float, rng: np.random.Generator
) -> _Timed:
    backend, times = model.backend, series.times
    contrasts = change_contrasts(model.design, series.sample, series.steps)
    response = _respond(model, contrasts, times)
    prior, deviates = CurvePrior.learn(backend, response), Deviates.draw(len(times) - 1, rng)

    def time_tile(genes: slice) -> tuple[Array, ...]:
        posterior = prior.posterior(*response.of_genes(genes))
        marks = read_landmarks(backend, posterior, times, deviates)
        errors = backend.xp.sqrt(backend.xp.vecdot(posterior.root, posterior.root))
        on_host = backend.to_host(posterior.mean), backend.to_host(errors)
        return marks.half_time, *on_host, *(summarise(backend, each) for each in marks)

    draws, *parts = zip(*backend.map_tiles(time_tile, tiles), strict=True)
    curves, errors, *marks = (np.concatenate(each).astype(float) for each in parts)
    # With no value at the first time, there is nothing to measure a change from.
    has_start = np.isfinite(response.changes).any(axis=1)
    changes = has_start & (response.q_values <= fdr)
    timing = {"q_change": response.q_values}
    for name, mark in zip(Landmarks._fields, marks, strict=True):
        start = times[0] if name.endswith("time") else 0
        timing |= with_interval(name, mark + start, has_start if name == "change" else changes)
    curves[~has_start], errors[~has_start] = np.nan, np.nan
    findings = Findings(timing, curves, errors, response.changes, response.q_by_time)
    return _Timed(findings, list(draws))


def _q_differs(model: LinearModel, series: Series, reference: Series) -> Array:
    """Whether the two respond differently, at the times that both have."""
    times, ours, theirs = np.intersect1d(series.times, reference.times, return_indices=True)
    if len(times) < 3 - model.has_errors:
        return np.full(len(model.values), np.nan)
    contrasts = change_contrasts(model.design, series.sample, series.steps[ours])
    contrasts -= change_contrasts(model.design, reference.sample, reference.steps[theirs])
    return _respond(model, contrasts, times).q_values


def _delays(model: LinearModel, timed: _Timed | None, first: _Timed | None) -> dict[str, Array]:
    """Only a response in the same direction can be earlier or later."""
    if timed is None or first is None:
        return with_interval("delay", np.zeros((len(model.values), 3)), False)
    ours, theirs = timed.findings.timing, first.findings.timing
    is_comparable = np.isfinite(ours["half_time"] + theirs["half_time"])
    is_comparable &= ours["change"] * theirs["change"] > 0
    pairs = zip(timed.half_times, first.half_times, strict=True)
    delays = np.concatenate([summarise(model.backend, late - early) for late, early in pairs])
    return with_interval("delay", delays.astype(float), is_comparable)
