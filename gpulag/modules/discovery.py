"""The search as a whole: modules that span the experiment, and then windows in what they leave."""

from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np

from gpulag.modules import tuning
from gpulag.modules.aligned import Aligned
from gpulag.modules.competition import (
    Module,
    holds_nearly_all,
    is_copy,
    is_outdone,
    is_superseded,
    settle,
)
from gpulag.modules.courses import Course, fit_courses
from gpulag.modules.groups import recurring_groups
from gpulag.modules.growth import grow_all
from gpulag.modules.measurements import Measurements
from gpulag.modules.membership import (
    Core,
    Members,
    Rules,
    Scored,
    choose_members,
    closest,
    gene_log_p,
    score_cores,
)
from gpulag.modules.merging import merge_pieces
from gpulag.modules.replicates import Replicates
from gpulag.modules.seeds import Candidates, seed_plan
from gpulag.modules.series import Series
from gpulag.modules.trial import LARGEST_LOG_P, Hearing, Trial
from gpulag.pipeline.progress import progress_bar
from gpulag_backends import Array, Backend


class Discovery:
    def __init__(
        self,
        backend: Backend,
        data: Measurements,
        replicates: Replicates | None,
        rules: Rules,
        seed: int,
    ) -> None:
        self.data, self.replicates, self.rules = data, replicates, rules
        self.rng, self.series = np.random.default_rng(seed), Series.of(backend, data)
        self.trial = Trial(data, self.series, rules, seed, has_replicates=bool(replicates))
        self.unclaimed = replace(data, weights=data.weights.copy())
        self.modules: list[Module] = []

    def run(self, seeds_per_start: int, *, progress: bool) -> list[Module]:
        for _ in progress_bar(self._steps(seeds_per_start), "Searching", "step", show=progress):
            pass
        return settle(self.modules, self.data, self.rules)

    def _steps(self, seeds_per_start: int) -> Iterator[None]:
        found = yield from self._find_courses()
        if self.data.timeline.period:  # a circle has no windows
            self.modules = list(found.values())
            return
        # A poor course claims nothing, so that seeds can find the windows that it may stand for.
        poor = [module for course, module in found.items() if course.is_poor]
        self._accept_courses({course: each for course, each in found.items() if not course.is_poor})
        # Early rounds clear large modules away, unless the courses have. Once one finds none, the
        # last round takes all the seeds that are left.
        left = 1.0
        for share in () if self.modules and not poor else tuning.EARLY_SEEDS:
            left, before = left - share, len(self.modules)
            yield from self._seed(share * seeds_per_start)
            if len(self.modules) == before:
                break
        yield from self._seed(left * seeds_per_start)
        windows = [each for each in self.modules if not each.course]
        self.modules = [
            each
            for each in self.modules
            if not (each.course and any(is_outdone(each, window) for window in windows))
        ]
        self.modules += [each for each in poor if not is_superseded(each, windows)]

    def _seed(self, seeds_per_start: float) -> Iterator[None]:
        candidates = Candidates(self.series, self.unclaimed, self.rules.positive)
        plan = seed_plan(self.data.values.shape, self.rules.min_times, seeds_per_start)
        for length, n_seeds in plan.items():
            yield from candidates.propose(length, n_seeds, self.rng)
        while self._try_windows(candidates.next_best()):
            yield

    def _find_courses(self) -> Generator[None, None, dict[Course, Module]]:
        if len(genes := self._most_changing()) < self.rules.min_genes:
            return {}
        groups = recurring_groups(self.series, genes, self.rng)
        yield
        courses = merge_pieces(fit_courses(self.data, groups, self.rules))
        yield
        hearings = self.trial.hear([each.core for each in courses], self.data)
        yield
        judged = zip(courses, map(self._judge, hearings, courses), strict=True)
        return {course: module for course, module in judged if module}

    def _accept_courses(self, found: dict[Course, Module]) -> None:
        """One that lies still for much of the time gives way to a window with the same members."""
        still = [each for each in found if self.data.timeline.is_even and each.is_mostly_still]
        grown = self._grow([each.liveliest_window(self.unclaimed) for each in still])
        cores = {course: window.core for course, window in zip(still, grown, strict=True) if window}
        hearings = self.trial.hear(list(cores.values()), self.unclaimed)
        windows = dict(zip(cores, map(self._judge, hearings), strict=True))
        for course, whole in found.items():
            window = windows.get(course)
            self._accept(window if window and holds_nearly_all(window, whole) else whole)
            self._claim(whole)

    def _most_changing(self) -> Array:
        """The genes that the graph holds."""
        counted = slice(self.data.n_counted)
        order = np.lexsort((self.data.rows[counted], -self.data.spread[counted]))
        if self.replicates:
            order = order[self.replicates.q_change[order] <= self.rules.fdr]
        return order[: tuning.GENES_IN_GRAPH]

    def _grow(self, windows: list[Aligned]) -> list[Aligned | None]:
        def score(cores: list[Core]) -> list[Scored]:
            return score_cores(
                cores, self.series, [self.trial.null.first(tuning.WORKING_SURROGATES)], self.rules
            )

        return grow_all(windows, score, self.rules)

    def _try_windows(self, windows: list[Aligned]) -> bool:
        """Whether any became a module."""
        cores, before = [each.core for each in self._grow(windows) if each], len(self.modules)
        for hearing in self.trial.hear(cores, self.unclaimed):
            if module := self._judge(hearing):
                self._accept(module)
        return len(self.modules) > before

    def _accept(self, module: Module) -> None:
        if module.course or not any(is_copy(module, each) for each in self.modules):
            self.modules.append(module)
        self._claim(module)

    def _claim(self, module: Module) -> None:
        """Later windows see these cells as missing, so one large response cannot hide the rest."""
        self.unclaimed.weights[module.cells(closest(module.scored, module.members.genes))] = 0

    def _judge(self, hearing: Hearing, course: Course | None = None) -> Module | None:
        scored, independent = hearing.scored, self.trial.log_p(hearing, self.unclaimed)
        is_shared, rules, log_p = independent <= LARGEST_LOG_P, self.rules, gene_log_p(scored)
        if not (is_shared or (self.replicates and course)):
            return None
        members = choose_members(scored, log_p, rules.fdr)
        if not self.replicates:
            return Module(scored, members, independent, independent, np.nan, course)
        if course:
            members = self._changing_members(
                scored, members if is_shared else members.only(slice(0))
            )
        if len(members.genes) < rules.min_genes:
            return None
        # Those that other courses would take say nothing of this one.
        own = members.genes[np.isin(members.genes, scored.core.genes)]
        if not len(own):
            return None
        repeats = self.replicates.repeatability(scored, own)
        log_p = repeats.log_p + np.log(tuning.TEMPLATES_TESTED)
        return (
            Module(scored, members, log_p, independent, repeats.agreement, course)
            if log_p <= LARGEST_LOG_P
            else None
        )

    def _changing_members(self, scored: Scored, standing_out: Members) -> Members:
        """The genes that change reproducibly, as the template does."""
        assert self.replicates
        q_values = self.replicates.q_change.copy()
        correlations = np.abs(scored.matches.correlation)
        q_values[
            correlations
            < max(tuning.ENOUGH_CORRELATION, scored.core.correlation_leaving(tuning.LOOSE_FIT))
        ] = 1
        is_seen = self.replicates.p_change[standing_out.genes] <= self.rules.fdr
        genes, own, _ = standing_out.only(is_seen)
        q_values[genes] = np.minimum(q_values[genes], own)
        genes = np.flatnonzero((q_values <= self.rules.fdr) & (scored.matches.score > 0))
        if self.rules.positive:
            genes = genes[scored.matches.correlation[genes] > 0]
        return Members(genes, q_values[genes], q_values[genes] * self.rules.min_genes)
