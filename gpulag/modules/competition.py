"""Which module keeps a gene that several could claim in the same cells."""

from typing import NamedTuple

import numpy as np

from gpulag.modules import tuning
from gpulag.modules.courses import Course
from gpulag.modules.measurements import Measurements
from gpulag.modules.membership import Members, Scored
from gpulag_backends import Array


class Module(NamedTuple):
    scored: Scored
    members: Members
    log_p: float
    """Of the test that it had to pass."""
    log_p_independent: float
    replicate_agreement: float
    course: Course | None
    """If it spans the experiment."""

    def cells(self, genes: Array) -> tuple[Array, Array, Array]:
        return self.scored.core.cells(genes, self.scored.matches.position[genes])


def settle(modules: list[Module], data: Measurements, min_genes: int) -> list[Module]:
    """Give each gene's cells to the module that fits best, and drop those left with too few."""
    while True:
        settled = _compete(modules, data.values.shape)
        sizes = np.array(
            [np.count_nonzero(each.members.genes < data.n_counted) for each in settled]
        )
        if (sizes >= min_genes).all():
            return sorted(settled, key=lambda each: (each.log_p, -len(each.members.genes)))
        modules = [each for at, each in enumerate(modules) if at != np.argmin(sizes)]


def _compete(modules: list[Module], shape: tuple[int, ...]) -> list[Module]:
    claims = np.full((len(modules), shape[0]), -np.inf, dtype=np.float32)
    for row, module in zip(claims, modules, strict=True):
        genes = module.members.genes
        # Real responses shade into each other, and the graph knows better where they part.
        votes = module.course.votes[genes] if module.course else 1
        row[genes] = module.scored.matches.score[genes] * (1 + tuning.WEIGHT_OF_VOTES * votes)
    taken, kept = np.zeros(shape, dtype=bool), np.zeros(claims.shape, dtype=bool)
    # Every gene's best module first, then every gene's second best, and so on.
    while len(waiting := np.flatnonzero(np.isfinite(claims).any(axis=0))):
        choice = claims[:, waiting].argmax(axis=0)
        claims[choice, waiting] = -np.inf
        for at in np.unique(choice):
            genes, cells = waiting[choice == at], modules[at].cells
            genes = genes[taken[cells(genes)].mean(axis=(1, 2)) <= tuning.MOST_SHARED_CELLS]
            taken[cells(genes)], kept[at, genes] = True, True
        claims[:, waiting[taken[waiting].all(axis=(1, 2))]] = -np.inf
    return [
        each._replace(members=each.members.only(row[each.members.genes]))
        for each, row in zip(modules, kept, strict=True)
    ]
