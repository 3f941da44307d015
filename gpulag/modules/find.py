"""`gpulag.find_modules`."""

from dataclasses import asdict, dataclass
from math import prod
from typing import Any, Unpack

import numpy as np

from gpulag.cube import Cube
from gpulag.errors import InputError, ParameterError
from gpulag.limits import require_at_most
from gpulag.modules.description import describe
from gpulag.modules.discovery import Discovery
from gpulag.modules.measurements import Measurements
from gpulag.modules.membership import Rules
from gpulag.modules.surrogates import FEWEST_SAMPLES_TO_SHUFFLE
from gpulag.parameters import one_of, optional_count, real_number, whole_number
from gpulag.pipeline.analysis import Analysis, Cost, Run
from gpulag.pipeline.options import Options, SharedOptions
from gpulag.pipeline.run import run_analysis
from gpulag.preparation.prepare import Needs, Prepared
from gpulag.reading.files import as_cube
from gpulag.results.modules import Modules
from gpulag.stats.means import mean_of_present
from gpulag.stats.replicates import widen
from gpulag.wording import counted
from gpulag_backends import Array

# About what `cluster` estimates on real data.
_MISFIT = 0.1
_STEPS_PER_COMPARISON = 4
_MOST_TIMES = 500
_BYTES_PER_VALUE = 170
# The surrogates of a small cube take as much room as this many genes.
_GENES_OF_SURROGATES = 3000


def find_modules(
    cube: Cube | Array,
    *,
    fdr: float = 0.05,
    min_genes: int = 10,
    min_samples: int | None = None,
    min_times: int = 4,
    sign: str = "both",
    seeds: int | None = None,
    **options: Unpack[SharedOptions],
) -> Modules:
    """Find genes that follow one pattern in some samples, each with its own delay, scale and sign.

    Args:
        cube: From `read_cube`, or a NumPy or CuPy array `[gene, sample, time]`. It is not changed.
        fdr: The false discovery rate among each module's members.
        min_genes, min_samples, min_times: The least size of a module. By default it has two
            samples, or one if the data has fewer than three.
        sign: "both", or "positive" to keep repressed genes in modules of their own.
        seeds: How many windows to try at each start, by default from 1,500 to 3,000. More find
            smaller and noisier modules.
        options: Those of every analysis: `transform`, `zeros_missing`, `centre`, `log`,
            `min_expression`, `genes`, `gene_sets`, `seed`, `backend`, `threads` and `progress`.

    Returns:
        A `Result` with the tables `clusters`, `members` and `profiles` (the templates), and the
        record `run`.

    Raises:
        ParameterError: An option is out of range.
        InputError: The data is not a cube of numbers, or is smaller than a minimum.
        BackendError: "cupy" was asked for and no GPU works.
    """
    if not 0 < real_number("fdr", fdr, most=1) < 1:
        raise ParameterError(f"`fdr` must lie between 0 and 1, not be {fdr!r}")
    analysis = FindModules(
        float(fdr),
        whole_number("min_genes", min_genes, least=3),
        optional_count("min_samples", min_samples),
        whole_number("min_times", min_times, least=3),
        one_of("sign", sign, ("both", "positive")),
        optional_count("seeds", seeds),
    )
    shared = Options.of(options)
    return run_analysis(analysis, as_cube(cube), shared)


@dataclass(frozen=True)
class FindModules(Analysis[Modules]):
    fdr: float
    min_genes: int
    min_samples: int | None
    min_times: int
    sign: str
    seeds: int | None

    command = "modules"
    needs = Needs(logs=True, over_time=True, changing_samples=True)

    def cost(self, cube: Cube) -> Cost:
        cube.require_room(self.min_genes, self.min_samples or 1, self.min_times)
        require_at_most("modules", cube.shape[2], _MOST_TIMES, "time points")
        n_bytes = _BYTES_PER_VALUE * max(cube.shape[0], _GENES_OF_SURROGATES) * prod(cube.shape[1:])
        return Cost(
            n_bytes,
            _STEPS_PER_COMPARISON * min(self._n_seeds(cube), cube.shape[0]) * prod(cube.shape),
        )

    def admit(self, prepared: Prepared) -> Prepared:
        prepared.cube.require_room(self.min_genes, self.min_samples or 1, self.min_times)
        if len(prepared.rows) < self.min_genes:
            raise InputError(
                f"`min_genes` is {self.min_genes}, but the data has only "
                f"{counted(len(prepared.rows), 'gene')} that are expressed and change over time"
            )
        return prepared

    def search(self, run: Run) -> tuple[Modules, dict[str, Any]]:
        cube, backend, seeds = run.prepared.cube, run.backend, self._n_seeds(run.prepared.cube)
        is_shuffled = cube.shape[1] >= FEWEST_SAMPLES_TO_SHUFFLE
        min_samples, sign = self.min_samples or 1 + is_shuffled, int(self.sign == "positive")
        rules = Rules(self.fdr, self.min_genes, min_samples, self.min_times, sign)
        with run.timings.stage("search"), backend.own_threads_only():
            # In a random order, so that neighbours in the file do not share a block.
            order = np.random.default_rng([run.seed, 0]).permutation(len(run.prepared.rows))
            means, errors = run.prepared.conditions.take(order).over_time(cube)
            data = Measurements.of(means, None if errors is None else _widened(means, errors))
            modules = Discovery(backend, data, rules, run.seed).run(seeds, progress=run.progress)
        with run.timings.stage("describe"), backend.own_threads_only():
            result = describe(backend, cube, run.prepared.rows[order], modules, means, data)
        result.run["genes_searched"] = len(order)
        result.run["surrogates"] = "shuffled" if is_shuffled else "autoregressive"
        return result, asdict(rules) | {"sign": self.sign, "seeds": seeds}

    def _n_seeds(self, cube: Cube) -> int:
        """More genes hide a small module better. Capped, so that time stays linear in them."""
        return self.seeds or int(np.clip(24 * len(cube.genes) ** 0.5, 1500, 3000))


def _widened(means: Array, errors: Array) -> Array:
    """Against the change over time, since the samples' levels are no part of a pattern."""
    changes = (means - mean_of_present(means, axis=2, keepdims=True)).reshape(len(means), -1)
    return widen(changes, errors.reshape(changes.shape), _MISFIT).reshape(means.shape)
