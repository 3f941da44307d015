"""A fitted mixture as the host sees it, and what each of its modules is worth."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from gpulag.modules.courses.mixture import Courses, Matches, Mixture
from gpulag.modules.model.genes import TINY
from gpulag.modules.model.likelihood import cost_of
from gpulag_backends import Array


@dataclass(frozen=True, eq=False)
class Stage:
    """One level of the hierarchy. Arrays are the host's, with the modules along the first axis."""

    mixture: Mixture
    courses: Courses
    matches: Matches
    shares: Array
    """The background's comes last."""

    @classmethod
    def fitted(cls, mixture: Mixture, courses: Courses, steps: int) -> Self:
        for _ in range(steps):
            courses = mixture.step(courses)
        shares = mixture.backend.to_host(courses.shares).astype(float)
        shares = np.append(shares, max(1 - shares.sum(), 1e-4)) + TINY
        return cls(mixture, courses, mixture.match(courses), shares)

    def __len__(self) -> int:
        return len(self.shares) - 1

    @cached_property
    def _top(self) -> Array:
        return self.matches.evidence.max(axis=0, initial=0)

    def relative(self, evidence: Array) -> Array:
        """Likelihoods `[module, gene]`, on a scale of each gene's own."""
        return np.exp(np.clip(evidence - self._top, -500, 100))

    @cached_property
    def likelihoods(self) -> Array:
        """The background's come last."""
        return self.relative(np.pad(self.matches.evidence, ((0, 1), (0, 0))))

    @cached_property
    def mixed(self) -> Array:
        """[gene]"""
        return self.shares @ self.likelihoods

    @cached_property
    def chances(self) -> Array:
        """[module, gene]. What is left of 1 is a gene's chance of being in no module."""
        return (self.shares[:, None] * self.likelihoods / self.mixed)[:-1]

    @cached_property
    def sizes(self) -> Array:
        return self.chances @ self.mixture.genes.counts + TINY

    @cached_property
    def evidence(self) -> Array:
        """How much likelier the mixture makes each module's members than the background alone."""
        return self.chances @ (self.mixture.genes.counts * (np.log(self.mixed) + self._top))

    @cached_property
    def costs(self) -> Array:
        counts, n_parameters = self.mixture.genes.counts, self.mixture.basis.n_parameters
        costs = cost_of(n_parameters, self.chances.sum(axis=1), len(counts))
        # A gene that stands for several has their luck too.
        return costs * (self.chances @ counts**2 + TINY) / self.sizes

    @cached_property
    def handed_over(self) -> Array:
        """[removed module, component]: the shares, once the others have taken its genes."""
        counts, likelihoods = self.mixture.genes.counts, self.likelihoods
        shares = self.shares * (1 - np.eye(len(self), len(self) + 1))
        for _ in range(3):
            shares *= (counts / (shares @ likelihoods)) @ likelihoods.T / counts.sum()
        return shares

    def loss(self, mixed: Array) -> Array:
        """In log likelihood, if the genes had these in place of `mixed`."""
        return (np.log(self.mixed) - np.log(mixed)) @ self.mixture.genes.counts

    @cached_property
    def worth(self) -> Array:
        """What would be lost without each module, less its cost."""
        return self.loss(self.handed_over @ self.likelihoods) - self.costs

    @cached_property
    def templates(self) -> Array:
        """[module, delay, sample, time]"""
        return self.mixture.backend.to_host(self.mixture.templates(self.courses))

    @cached_property
    def likeness(self) -> Array:
        """[module, delay, other]: the correlation of its moved curve with the other's."""
        curves = self.templates.reshape(*self.templates.shape[:2], -1)
        curves = curves / (np.linalg.norm(curves, axis=2, keepdims=True) + TINY)
        likeness = curves @ curves[:, curves.shape[1] // 2].T * (1 - np.eye(len(self))[:, None])
        return likeness if self.mixture.positive else np.abs(likeness)
