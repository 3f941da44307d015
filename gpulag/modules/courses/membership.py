"""Which genes belong to the curves that were kept."""

from typing import NamedTuple

import numpy as np

from gpulag.modules.courses.mixture import Courses, Mixture
from gpulag.modules.courses.stage import Stage
from gpulag.modules.model.background import GENES_TO_LEARN_FROM
from gpulag.modules.model.genes import TINY, Genes, floats
from gpulag.modules.model.module import Members, Module
from gpulag.stats.mixture import mixture_shares
from gpulag_backends import Array

LOOSER_FITS = (-1.2, -0.5), (-0.4, -1.4)
"""Real members fit less evenly than one `Tightness` allows, so two more are mixed in. Each is
given by its mean logs of the explained and the unexplained share: r is about 0.6, and 0.85."""
GAIN_OF_INDEPENDENCE = 0.5
"""In log likelihood for each independent responder. Simulated ones gain over 0.7."""
DISTINCT = 0.97
"""The members' mean chance of their own module. Planted modules reach it, and no real set did."""


class Population(NamedTuple):
    """The shares of the modules and of the background, fitted together."""

    stage: Stage
    variants: list[Courses]
    of_modules: Array
    """[variant, module]"""
    of_background: Array
    has_independent: bool

    @property
    def is_among_independent(self) -> bool:
        """Whether independent responders have earned their place, and outnumber the members."""
        background = self.of_background[self.stage.mixture.background.is_smooth]
        return self.has_independent and bool(background.sum() > self.of_modules.sum())

    @property
    def is_continuum(self) -> bool:
        """Whether the modules shade into each other, so that many genes could be in another."""
        chances, counts = self.stage.chances, self.stage.mixture.genes.counts
        return bool(chances.max(axis=0) @ counts < DISTINCT * chances.sum(axis=0) @ counts)


def modules_of(population: Population, genes: Genes, fdr: float, most_noise: float) -> list[Module]:
    """Among all the `genes`, of which the mixture has seen a sample."""
    stage, variants, of_modules, of_background, has_independent = population
    sample = stage.mixture
    mixture = Mixture(genes, sample.background, of_background, sample.positive, sample.kernel)
    matches = [mixture.match(each) for each in variants]
    logs = np.array([each.evidence for each in matches]) + np.log(of_modules)[:, :, None]
    # The background's density has its share of the genes in it.
    alone = (1 - genes.is_seen.mean(axis=(1, 2))) * np.log(of_background.sum())
    highest = np.maximum(logs.max(axis=(0, 1)), alone)
    chances, stranger = np.exp(logs - highest).sum(axis=0), np.exp(alone - highest)
    if not has_independent:
        stranger *= _odds_of_noise(
            genes, chances.sum(axis=0), stranger, of_background.sum(), most_noise
        )
    total = chances.sum(axis=0) + stranger
    chances, stranger, best = chances / total, stranger / total, chances.argmax(axis=0)

    def module(at: int) -> Module:
        own = np.flatnonzero(best == at)
        found = matches[0].correlation[at, own], matches[0].delay[at, own], chances[at, own]
        members = Members.admitted(own, *found, stranger[own], fdr)
        curve = mixture.delays, stage.templates[at]
        return Module(members, float(stage.worth[at]), np.arange(len(genes.samples)), curve=curve)

    return [module(at) for at in range(len(stage))]


def _odds_of_noise(
    genes: Genes, placed: Array, stranger: Array, share: float, most: float
) -> Array:
    """[gene], over those in all genes. A direction ignores size, but noise is rarely large.

    So the share of noise is fitted again among genes of like size, in groups that double.
    """
    ranks = np.argsort(np.argsort(-genes.spreads, kind="stable"))
    groups = np.log2(1 + ranks // (GENES_TO_LEARN_FROM // 5)).astype(np.int64)
    odds = np.ones(len(ranks))
    for _ in range(30):
        chances = odds * stranger / (odds * stranger + placed)
        shares = np.minimum((np.bincount(groups, chances) + 1) / (np.bincount(groups) + 2), most)
        odds = (shares / (1 - shares) * (1 - share + TINY) / share)[groups]
    return odds


def _variants(stage: Stage) -> list[Courses]:
    mixture, ones = stage.mixture, floats(stage.mixture.backend, np.ones(len(stage)))
    options = (
        mixture.tightness.fitted(mixture.backend.xp, a * ones, b * ones) for a, b in LOOSER_FITS
    )
    return [stage.courses, *(stage.courses._replace(**each._asdict()) for each in options)]


def population_of(stage: Stage) -> Population:
    """Independent responders must earn their place as a module does. Where all responses shade into
    each other they do not, and would only take away the genes that lie between two modules.
    """
    mixture, variants = stage.mixture, _variants(stage)
    backend, counts, background = mixture.backend, mixture.genes.counts, mixture.background
    seen = mixture.genes.is_seen.mean(axis=(1, 2))[:, None]
    own = background.densities(mixture.values) - mixture.log_density[:, None]
    logs = np.vstack([mixture.match(each).evidence for each in variants]).T
    n_variants, logs = logs.shape[1], np.hstack([logs, seen * backend.to_host(own)])
    is_smooth = np.append(np.zeros(n_variants, dtype=bool), background.is_smooth)
    likelihoods = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -500))

    def fitted(is_used: Array) -> tuple[Array, float]:
        shares = np.full(len(is_used), TINY**2)
        shares[is_used] = mixture_shares(logs[:, is_used], 1 / len(shares), counts)
        return shares, np.log(likelihoods[:, is_used] @ shares[is_used]) @ counts / counts.sum()

    (shares, likelihood), (fewer, lower) = fitted(is_smooth | True), fitted(~is_smooth)
    is_earned = likelihood - lower > GAIN_OF_INDEPENDENCE * shares[is_smooth].sum()
    of_modules, of_background = np.split(shares if is_earned else fewer, [n_variants])
    return Population(
        stage, variants, of_modules.reshape(len(variants), -1), of_background, bool(is_earned)
    )
