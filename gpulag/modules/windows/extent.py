"""The samples and the steps of a window: those in which its members predict each other."""

from dataclasses import replace

import numpy as np

from gpulag.modules.model.genes import TINY, Genes
from gpulag.modules.model.module import Module, Rules
from gpulag_backends import Array

MOST_IN_TEMPLATE = 100
"""The template's own error then adds about 1% to that of a member."""
STEPS_BEYOND = 3
"""How far a window can grow at each end in one round."""
LEAST_GAIN_IN_CELL = 0.04
"""In log likelihood for each member. Less comes from having chosen the genes that fit."""


def best_members(window: Module) -> Module:
    return window.only(np.argsort(-np.abs(window.members.correlation))[:MOST_IN_TEMPLATE])


def centred(values: Array) -> Array:
    return values - values.mean(axis=-1, keepdims=True)


def template_of(window: Module, genes: Genes) -> Array:
    """[sample, step], of norm 1: the main direction of its members, the way up that most are."""
    shapes = centred(genes.values[best_members(window).cells()])
    flat = shapes.reshape(len(shapes), -1)
    flat /= np.linalg.norm(flat, axis=1, keepdims=True) + TINY
    loadings = np.linalg.eigh(flat @ flat.T)[1][:, -1]
    template = np.copysign(1, loadings.sum()) * loadings @ flat
    return (template / (np.linalg.norm(template) + TINY)).reshape(shapes.shape[1:])


def resized(window: Module, genes: Genes, rules: Rules) -> Module:
    assert window.length is not None
    length, n_times = window.length, genes.values.shape[2]
    gains, has_room = _gains(best_members(window), genes)
    inside = slice(STEPS_BEYOND, STEPS_BEYOND + length)
    by_sample = gains[:, inside].mean(axis=1)
    count = max(np.count_nonzero(by_sample > 0), rules.min_samples)
    samples = np.sort(np.argsort(-by_sample)[:count])
    # The run of steps with the highest total. It may not shut out more than a few members.
    totals = np.append(0, np.where(has_room < 0.85, -1e3, gains[samples].sum(axis=0)).cumsum())
    lengths = np.arange(len(totals)) - np.arange(len(totals))[:, None]
    runs = np.where(lengths >= rules.min_times, totals - totals[:, None], -np.inf)
    first, end = np.unravel_index(runs.argmax(), runs.shape)
    members = window.members._replace(offset=window.members.offset + first - STEPS_BEYOND)
    members = members.only((members.offset >= 0) & (members.offset + end - first <= n_times))
    return replace(window, members=members, samples=samples, length=int(end - first))


def _gains(window: Module, genes: Genes) -> tuple[Array, Array]:
    """[sample, step]: how much likelier a cell is in the window than outside it.

    The steps begin `STEPS_BEYOND` before the window. Also gives the share of members with each.
    """
    assert window.length is not None
    (rows, samples, _), length = window.cells(), window.length
    (_, n_samples, n_times), n_members = genes.values.shape, len(window)
    places = np.arange(-STEPS_BEYOND, length + STEPS_BEYOND)
    steps, is_inside = (
        window.members.offset[:, None, None] + places,
        (places >= 0) & (places < length),
    )
    has_room = (steps >= 0) & (steps < n_times)
    cells = np.arange(n_samples)[:, None], np.clip(steps, 0, n_times - 1)

    def from_level(rows: Array) -> Array:
        """Each value against the mean of the window's other steps, on the scale of one value."""
        values, others = genes.values[rows, *cells].astype(float), length - is_inside
        values -= ((values @ is_inside)[..., None] - values * is_inside) / others
        return values / np.sqrt(1 + 1 / others)

    values, is_seen = from_level(rows), genes.is_seen[rows, *cells] & has_room
    # Smooth genes stay near that level anyway. The first genes, a random few, show how near.
    usual = np.mean(from_level(np.arange(n_members)[:, None, None]) ** 2, axis=(0, 1)) + TINY

    shapes, template = centred(genes.values[window.cells()]), template_of(window, genes)
    scales = np.einsum("gst,st->g", shapes, template)
    df = len(samples) * (length - 1) - 1
    squares = (shapes**2).sum(axis=(1, 2))
    noise = (squares - 0.99 * scales**2 + TINY) / df
    left = np.maximum((genes.values[rows[:, 0, 0]] ** 2).sum(axis=(1, 2)) - squares, 0)
    # Where the window is nearly all of a gene, its own noise stands for that outside.
    outside = (left + noise) / (n_samples * (n_times - 1) - df)
    scales, noise, outside = (each[:, None, None] for each in (scales, noise, outside))

    outside = outside * usual
    mass, totals = is_seen * scales**2 / noise, is_seen * values * scales / noise
    predicted = scales * (totals.sum(axis=0) - totals) / (mass.sum(axis=0) - mass + TINY)
    inside = np.log(noise) + (df + 1) * np.log1p((values - predicted) ** 2 / noise / df)
    apart = np.log(outside) + (df + 1) * np.log1p(values**2 / outside / df)
    gains = (is_seen * (apart - inside)).sum(axis=0) / 2 / n_members
    return gains - LEAST_GAIN_IN_CELL, has_room.mean(axis=(0, 1))
