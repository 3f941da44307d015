"""Which module keeps a gene that several could claim in the same cells."""

from typing import NamedTuple

import numpy as np

from gpulag.modules import tuning
from gpulag.modules.aligned import Aligned
from gpulag.modules.courses import Course
from gpulag.modules.measurements import Measurements
from gpulag.modules.membership import Members, Rules, Scored, closest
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

    @property
    def samples(self) -> Array:
        return self.course.samples if self.course else self.scored.core.template.samples

    @property
    def signs(self) -> Array:
        return np.where(self.scored.matches.correlation[self.members.genes] < 0, -1, 1)

    @property
    def delays(self) -> Array:
        """The members', as the search found them."""
        return self.scored.core.template.delays[self.scored.matches.position[self.members.genes]]

    @property
    def starts(self) -> Array:
        return np.zeros_like(self.members.genes) if self.course else self.delays

    def best_members(self, data: Measurements) -> Array:
        """The places, among the members, of those to fit a curve to."""
        genes = self.members.genes
        scores = self.scored.matches.score[genes] * (genes < data.n_counted)
        return np.argsort(-scores, kind="stable")[: tuning.MOST_IN_CURVE]

    def aligned(self, data: Measurements) -> Aligned:
        length = self.scored.core.length or data.timeline.n_times
        return Aligned(data, self.members.genes, self.starts, self.samples, length, self.signs)

    def cells(self, genes: Array) -> tuple[Array, Array, Array]:
        return self.scored.core.cells(genes, self.scored.matches.position[genes])


def settle(modules: list[Module], data: Measurements, rules: Rules) -> list[Module]:
    """Give each gene's cells to the module that fits best, and drop those left with too few."""

    def support(module: Module) -> int:
        """Its genes that would pass without the help of those that it lost."""
        false = np.sort(module.members.false[module.members.genes < data.n_counted])
        return int(
            np.max(np.flatnonzero(false <= rules.fdr * np.arange(1, len(false) + 1)) + 1, initial=0)
        )

    while True:
        settled = _compete(modules, data.values.shape)
        sizes = np.array([support(each) for each in settled])
        if (sizes >= rules.min_genes).all():
            return sorted(settled, key=lambda each: (each.log_p, -len(each.members.genes)))
        modules = [each for at, each in enumerate(modules) if at != np.argmin(sizes)]


def _claims(modules: list[Module], n_genes: int) -> Array:
    """[module, gene]: how strong each is, or minus infinity.

    Real responses shade into each other, and the graph knows better than the score where they part.
    A gene that several courses admit needs its votes, or a close fit, to join one.
    """
    claims = np.full((len(modules), n_genes), -np.inf, dtype=np.float32)
    n_courses = np.zeros(n_genes, dtype=np.int64)
    for module in modules:
        n_courses[module.members.genes] += bool(module.course)
    for row, module in zip(claims, modules, strict=True):
        genes, (core, matches, _) = module.members.genes, module.scored
        votes = module.course.votes[genes] if module.course else 1
        is_close = np.abs(matches.correlation[genes]) >= core.correlation_leaving(tuning.TIGHT_FIT)
        may_join = (votes >= tuning.LEAST_VOTES) | is_close | (n_courses[genes] == 1)
        row[genes[may_join]] = (matches.score[genes] * (1 + tuning.WEIGHT_OF_VOTES * votes))[
            may_join
        ]
    return claims


def _compete(modules: list[Module], shape: tuple[int, ...]) -> list[Module]:
    claims = _claims(modules, shape[0])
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


def is_copy(window: Module, earlier: Module) -> bool:
    """Whether the earlier template fits the window's core about as well, and in the same place."""
    genes, own, other = window.scored.core.genes, window.scored.matches, earlier.scored.matches
    if np.median(other.score[genes]) < tuning.COPY_SCORE * np.median(own.score[genes]):
        return False
    (_, samples, times), (_, its_samples, its_times) = window.cells(genes), earlier.cells(genes)
    shared_times = (times >= its_times[..., :1]) & (times <= its_times[..., -1:])
    return bool(
        np.isin(samples, its_samples).mean() * shared_times.mean() > tuning.MOST_SHARED_CELLS
    )


def is_outdone(course: Module, window: Module) -> bool:
    """Whether the window holds a good course's genes, and fits them far better."""
    genes = course.scored.core.genes
    ours, theirs = (
        np.median(1 - each.scored.matches.correlation[genes] ** 2) for each in (window, course)
    )
    return bool(ours < tuning.FAR_BETTER * theirs) and holds_nearly_all(window, course)


def is_superseded(course: Module, windows: list[Module]) -> bool:
    """Whether windows hold most of a poor course's core, and about as many genes as it does."""
    core = course.scored.core.genes
    related = [each.members.genes for each in windows if np.isin(core, each.members.genes).any()]
    held = np.unique(np.concatenate([core[:0], *related]))
    size = len(closest(course.scored, course.members.genes))
    return bool(
        np.isin(core, held).mean() >= 0.5 and len(held) >= tuning.SHARE_KEPT_IN_WINDOW * size
    )


def holds_nearly_all(window: Module, course: Module) -> bool:
    wanted = closest(course.scored, course.members.genes)
    core = window.scored.core
    is_shorter = (core.length or 0) <= (1 - tuning.MOST_STILL) * core.template.shown.shape[2]
    is_as_large = len(window.members.genes) >= tuning.NEARLY_ALL * len(wanted)
    return is_shorter and is_as_large and bool(np.isin(wanted, window.members.genes).mean() > 0.5)
