"""`gpulag.find_modules`."""

from dataclasses import asdict, replace
from itertools import compress

import numpy as np

from gpulag.cube import Cube, changes_over_time
from gpulag.errors import InputError, ParameterError
from gpulag.limits import require_at_most, require_memory
from gpulag.modules.description import describe
from gpulag.modules.discovery import Discovery
from gpulag.modules.measurements import Measurements
from gpulag.modules.membership import Rules
from gpulag.modules.surrogates import FEWEST_SAMPLES_TO_SHUFFLE
from gpulag.parameters import one_of, optional_count, real_number, whole_number
from gpulag.pipeline.enrichment import GeneSets
from gpulag.pipeline.run_record import RunRecord
from gpulag.preparation.transform import Prepared, prepare
from gpulag.reading.files import as_cube
from gpulag.results.lagged import Result
from gpulag.results.measured import Measured
from gpulag.stats.means import mean_of_present
from gpulag.stats.replicates import standard_errors, widen
from gpulag.wording import counted, listed
from gpulag_backends import Array, Backend, choose_backend, within_memory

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
    seed: int = 0,
    transform: str = "auto",
    min_expression: float | None = None,
    gene_sets: GeneSets | None = None,
    backend: str | Backend = "auto",
    threads: int | None = None,
    progress: bool = False,
) -> Result:
    """Find genes that follow one pattern in some samples, each with its own delay, scale and sign.

    Args:
        cube: From `read_cube`, or a NumPy or CuPy array `[gene, sample, time]`. It is not changed.
        fdr: The false discovery rate among each module's members.
        min_genes, min_samples, min_times: The least size of a module. By default it has two
            samples, or one if the data has fewer than three.
        sign: "both", or "positive" to keep repressed genes in modules of their own.
        seeds: How many windows to try at each start, by default from 1,500 to 3,000. More find
            smaller and noisier modules.
        seed: Seeds the search and the surrogates.
        transform: "auto", "none", "log2" or "counts". "auto" puts a table on a log scale.
        min_expression: Set aside genes below this everywhere. By default 1 for counts and FPKM.
        gene_sets: A GMT file, or terms with their genes, to test each cluster for enrichment.
        backend: "auto", "numpy" or "cupy".
        threads: For NumPy. By default, one for each core.
        progress: Show a progress bar on stderr.

    Returns:
        A `Result` with the tables `clusters`, `members` and `profiles` (the templates), and the
        record `run`.

    Raises:
        ParameterError: An option is out of range.
        InputError: The data is not a cube of numbers, or is smaller than a minimum.
        BackendError: "cupy" was asked for and no GPU works.
    """
    cube = as_cube(cube)
    if not 0 < real_number("fdr", fdr, most=1) < 1:
        raise ParameterError(f"`fdr` must lie between 0 and 1, not be {fdr!r}")
    cube = _without_flat_samples(cube)
    is_shuffled = cube.shape[1] >= FEWEST_SAMPLES_TO_SHUFFLE
    rules = Rules(
        float(fdr),
        whole_number("min_genes", min_genes, least=3),
        whole_number(
            "min_samples", 1 + is_shuffled if min_samples is None else min_samples, least=1
        ),
        whole_number("min_times", min_times, least=3),
        int(one_of("sign", sign, ("both", "positive")) == "positive"),
    )
    seeds = (
        _default_seeds(cube.shape[0]) if seeds is None else whole_number("seeds", seeds, least=1)
    )
    seed = whole_number("seed", seed, least=0)
    threads = optional_count("threads", threads)
    cube.require_room(rules.min_genes, rules.min_samples, rules.min_times)
    require_at_most("modules", cube.shape[2], _MOST_TIMES, "time points")
    n_bytes = (
        _BYTES_PER_VALUE * max(cube.shape[0], _GENES_OF_SURROGATES) * cube.shape[1] * cube.shape[2]
    )
    require_memory("searching this cube", n_bytes, "genes, samples or times")
    record = RunRecord("modules", cube)
    work = _STEPS_PER_COMPARISON * min(seeds, cube.shape[0]) * float(np.prod(cube.shape))
    chosen = choose_backend(backend, work=work, threads=threads)

    with record.stage("prepare"), chosen.own_threads_only():
        prepared = prepare(cube, transform, min_expression, log_scale=True)
        record.notes += prepared.notes
        rows = _rows_to_search(cube, prepared, record.notes, rules.min_genes)
        # In a random order, so that neighbours in the file do not share a block.
        rows = np.random.default_rng([seed, 0]).permutation(rows)
        means, errors = _means_and_errors(cube, prepared, rows, record.notes)
        data = Measurements.of(means, errors)
    parameters = asdict(rules) | {"sign": sign, "seeds": seeds, "seed": seed} | prepared.parameters
    findings = {
        "genes_searched": len(rows),
        "surrogates": "shuffled" if is_shuffled else "autoregressive",
    }
    record.match_gene_sets(gene_sets, rows)

    def run(device: Backend) -> Result:
        with record.stage("search"), device.own_threads_only():
            modules = Discovery(device, data, rules, seed).run(seeds, progress=progress)
        with record.stage("describe"), device.own_threads_only():
            result = describe(device, cube, rows, modules, means, data)
        measured = Measured(cube, prepared.values, rows)
        return record.finish(result, measured, parameters, findings, device)

    return within_memory(chosen, run)


def _default_seeds(n_genes: int) -> int:
    """More genes hide a small module better. Capped, so that time stays linear in them."""
    return int(np.clip(24 * n_genes**0.5, 1500, 3000))


def _without_flat_samples(cube: Cube) -> Cube:
    n_times = len(cube.times)
    changes = changes_over_time(cube.values.transpose(1, 0, 2))
    if changes.all() or not changes.any():
        return cube
    sample, time = np.divmod(cube.slots, n_times)
    kept = changes[sample]
    flat = listed(np.compress(~changes, cube.samples))
    return replace(
        cube,
        columns=cube.columns[:, kept],
        slots=((np.cumsum(changes) - 1)[sample] * n_times + time)[kept],
        samples=tuple(compress(cube.samples, changes)),
        time_labels=None if cube.time_labels is None else cube.time_labels[changes],
        sheet=None if cube.sheet is None else cube.sheet[kept],
        notes=(*cube.notes, f"Set aside the samples {flat}, in which no gene changes over time."),
    )


def _rows_to_search(cube: Cube, prepared: Prepared, notes: list[str], min_genes: int) -> Array:
    # Judged as read too, since normalising bends a constant gene.
    changes = changes_over_time(cube.values) & changes_over_time(prepared.values)
    if flat := int(np.count_nonzero(prepared.expressed & ~changes)):
        notes.append(f"Set aside {counted(flat, 'gene')} with no change over time.")
    rows = np.flatnonzero(prepared.expressed & changes)
    if len(rows) < min_genes:
        raise InputError(
            f"`min_genes` is {min_genes}, but the data has only {counted(len(rows), 'gene')} "
            "that are expressed and change over time"
        )
    return rows


def _means_and_errors(
    cube: Cube, prepared: Prepared, rows: Array, notes: list[str]
) -> tuple[Array, Array | None]:
    means = prepared.values[rows]
    if len(cube.slots) == len(cube.conditions):
        return means, None
    found = standard_errors(
        prepared.cube.columns[rows],
        cube.condition_of_column,
        means.reshape(len(rows), -1)[:, cube.condition_slots],
    )
    if found is None:
        return means, None
    notes.append("Weights come from the replicates' errors, moderated by empirical Bayes.")
    errors = np.ones((len(rows), means[0].size))
    errors[:, cube.condition_slots] = found
    # Against the change over time, since the samples' levels are no part of a pattern.
    changes = (means - mean_of_present(means, axis=2, keepdims=True)).reshape(errors.shape)
    return means, widen(changes, errors, _MISFIT).reshape(means.shape)
