"""The search as a whole: modules that span the experiment, and then windows in what they leave."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gpulag.modules import tuning
from gpulag.modules.aligned import Aligned
from gpulag.modules.competition import Module, settle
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
from gpulag.modules.replicates import Replicates
from gpulag.modules.seeds import Candidates, seed_plan
from gpulag.modules.series import Series
from gpulag.modules.trial import LARGEST_LOG_P, Trial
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
        self.trial = Trial(data, self.series, rules, seed)
        self.unclaimed = replace(data, weights=data.weights.copy())
        self.modules: list[Module] = []

    def run(self, seeds_per_start: int, *, progress: bool) -> list[Module]:
        for _ in progress_bar(self._steps(seeds_per_start), "Searching", "step", show=progress):
            pass
        return settle(self.modules, self.data, self.rules.min_genes)

    def _steps(self, seeds_per_start: int) -> Iterator[None]:
        yield from self._find_courses()
        for plan in seed_plan(self.data.values.shape, self.rules.min_times, seeds_per_start):
            candidates = Candidates(self.series, self.unclaimed, self.rules.positive)
            for length, n_seeds in plan.items():
                yield from candidates.propose(length, n_seeds, self.rng)
            while self._try_windows(candidates.next_best()):
                yield

    def _find_courses(self) -> Iterator[None]:
        if len(genes := self._most_changing()) < self.rules.min_genes:
            return
        groups = recurring_groups(self.series, genes, self.rng)
        yield
        courses = fit_courses(self.data, self.series, groups, self.rules)
        yield
        tried = zip(
            courses, self.trial.run([each.core for each in courses], self.data), strict=True
        )
        found = {
            course: module for course, scores in tried if (module := self._judge(*scores, course))
        }
        yield
        doubtful = [each for each in found if each.may_be_local()]
        windows = self._grow([each.liveliest_window(self.unclaimed) for each in doubtful])
        kept = [
            (course, window.core)
            for course, window in zip(doubtful, windows, strict=True)
            if window
        ]
        for (course, core), scores in zip(
            kept, self.trial.run([each for _, each in kept], self.unclaimed), strict=True
        ):
            if core.length != self.data.timeline.n_times and (local := self._judge(*scores)):
                wanted = closest(found[course].scored, found[course].members.genes)
                if np.isin(wanted, local.members.genes).mean() >= tuning.SHARE_KEPT_IN_WINDOW:
                    del found[course]
                    self._accept(local)
        for module in found.values():
            self.modules.append(module)
            self.unclaimed.weights[module.cells(closest(module.scored, module.members.genes))] = 0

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
        for scores in self.trial.run(cores, self.unclaimed):
            if module := self._judge(*scores):
                self._accept(module)
        return len(self.modules) > before

    def _accept(self, window: Module) -> None:
        if not any(_is_copy(window, each) for each in self.modules):
            self.modules.append(window)
        self.unclaimed.weights[window.cells(closest(window.scored, window.members.genes))] = 0

    def _judge(
        self, scored: Scored, reduced: list[Scored], course: Course | None = None
    ) -> Module | None:
        independent = self.trial.log_p(scored, reduced, self.unclaimed)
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
        genes, own = standing_out.only(is_seen)
        q_values[genes] = np.minimum(q_values[genes], own)
        genes = np.flatnonzero((q_values <= self.rules.fdr) & (scored.matches.score > 0))
        if self.rules.positive:
            genes = genes[scored.matches.correlation[genes] > 0]
        return Members(genes, q_values[genes])


def _is_copy(window: Module, earlier: Module) -> bool:
    """Whether the earlier template fits the window's core about as well, and in the same place."""
    genes, own, other = window.scored.core.genes, window.scored.matches, earlier.scored.matches
    if np.median(other.score[genes]) < tuning.COPY_SCORE * np.median(own.score[genes]):
        return False
    (_, samples, times), (_, its_samples, its_times) = window.cells(genes), earlier.cells(genes)
    shared_times = (times >= its_times[..., :1]) & (times <= its_times[..., -1:])
    return bool(
        np.isin(samples, its_samples).mean() * shared_times.mean() > tuning.MOST_SHARED_CELLS
    )
