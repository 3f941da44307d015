"""Running independent jobs: on this machine's threads, an executor, or a Dask cluster."""

import os
import platform
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self, TypeVar

import gpulag
from gpulag.errors import SchedulerError
from gpulag.pipeline.allocator import reuse_freed_memory
from gpulag.pipeline.dask_cluster import Scheduler, connected, run_on_cluster
from gpulag.pipeline.devices import backend_for, run_on
from gpulag.wording import counted
from gpulag_backends import Backend

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

_JOBS_PER_THREAD = 10
# A cluster can grow after the jobs are sent, so its present size is no guide.
_JOBS_FOR_A_SCHEDULER = 40


@dataclass(frozen=True)
class Workers:
    scheduler: Any = None
    """An executor or a Dask client. With None, jobs run on the back end's own threads."""
    request: str = "auto"
    """The back end that each worker is to open for itself."""
    command: str | None = None
    """The analysis on which a worker checks its GPU."""
    _used: Counter[str] = field(default_factory=Counter)

    @classmethod
    @contextmanager
    def open(cls, scheduler: Scheduler, request: str | Backend, command: str) -> Iterator[Self]:
        with connected(scheduler) as reached:
            yield cls(reached, request if isinstance(request, str) else "auto", command)

    def map(
        self,
        backend: Backend,
        task: Callable[[Backend, Job], Outcome],
        jobs: Sequence[Job],
        *,
        work: float,
    ) -> Iterator[Outcome]:
        """Each job's outcome, in order. `task` holds the data, which must be on the host."""
        if not jobs:
            return
        request = replace(backend, threads=1) if self.scheduler is None else self.request
        run_job = partial(_run_job, gpulag.__version__, self.command, request, work, task, jobs)
        run = partial(_run_for_caller, _this_process(), run_job)
        if self.scheduler is None:
            done = backend.map(run, range(len(jobs)))
        elif isinstance(self.scheduler, Executor):
            done = _run_on_executor(self.scheduler, run, len(jobs))
        else:
            done = run_on_cluster(self.scheduler, run, len(jobs))
        with closing(done):
            for outcome, used in done:
                self._used[used] += 1
                yield outcome

    def jobs_to_fill(self, backend: Backend) -> int:
        """How many jobs keep all the workers busy until nearly the end."""
        if self.scheduler is not None:
            return _JOBS_FOR_A_SCHEDULER
        return 1 + _JOBS_PER_THREAD * (backend.threads - 1)

    def notes(self, what: str) -> list[str]:
        """Which back ends the workers chose, and why."""
        if self.scheduler is None:
            return []
        if not self._used:
            return [f"The `scheduler` runs only {what}, and this run needed none."]
        shares = (f"{counted(count, 'job')} on {used}" for used, count in self._used.most_common())
        return [f"The scheduler's workers ran the {what}: {'; '.join(shares)}."]


def _this_process() -> tuple[str, int]:
    return platform.node(), os.getpid()


def _run_for_caller(caller: tuple[str, int], run: Callable[[int], Outcome], number: int) -> Outcome:
    # A worker may be a thread of the caller's process, whose allocator is not ours to tune.
    if _this_process() != caller:
        reuse_freed_memory()
    return run(number)


def _run_job(
    version: str,
    command: str | None,
    request: str | Backend,
    work: float,
    task: Callable[[Backend, Job], Outcome],
    jobs: Sequence[Job],
    number: int,
) -> tuple[Outcome, str]:
    if version != gpulag.__version__:
        raise SchedulerError(
            f"a worker has gpulag {gpulag.__version__}, but this is {version}: "
            "install the same version on all"
        )

    def attempt(backend: Backend) -> tuple[Outcome, str]:
        with backend.own_threads_only():
            return task(backend, jobs[number]), f"{backend.name} ({backend.reason})"

    if isinstance(request, Backend):  # the caller's own: if it fails, the whole search starts again
        return attempt(request)
    # The scheduler decides how many jobs share a machine, so each takes one thread.
    return run_on(backend_for(command, request, work=work, threads=1), attempt)


def _run_on_executor(
    executor: Executor, run: Callable[[int], Outcome], count: int
) -> Generator[Outcome, None, None]:
    try:
        outcomes = executor.map(run, range(count))
    except Exception as error:  # each kind of executor has its own way to say that it is closed
        raise SchedulerError(f"the executor takes no jobs: {error}") from error
    try:
        yield from outcomes
    except BrokenExecutor as error:
        raise SchedulerError(f"the executor stopped working: {error}") from error
