"""A lifelike RNA-seq experiment: two strains after a stress, for the demo and the tutorial."""

from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpulag import __version__
from gpulag.cube import Cube
from gpulag.parameters import whole_number
from gpulag.results.folder import Writer
from gpulag.results.lagged import Placement, Result, tabulate
from gpulag.results.tsv import write_tsv
from gpulag_backends import Array

_N_GENES = 4000
_STRAINS = "wild_type", "mutant"
_HOURS = np.array([0, 1, 2, 3, 4, 6, 8, 12, 16, 24])
_DOSES, _HOUR_OF_DOSES = np.array([0, 0.25, 0.5, 1]), 8
_REPLICATES = 3


class _Programme(NamedTuple):
    term: str
    symbol: str
    n_genes: int
    rise: tuple[float, float]
    """The hour at which the response is half way up, and the hours that a quarter of it takes."""
    fall: tuple[float, float]
    log2_change: float
    delay_spread: float
    """The members' delays lie within this many hours of 0."""
    mutant_delay: float
    mutant_amplitude: float

    def curve(self, hours: Array) -> Array:
        rising = 1 + np.tanh((hours - self.rise[0]) / (2 * self.rise[1]))
        falling = 1 - np.tanh((hours - self.fall[0]) / (2 * self.fall[1]))
        return self.log2_change * rising * falling / 4


_PROGRAMMES = (
    _Programme("ribosome biogenesis", "RIB", 240, (1.5, 0.5), (14, 2), -2, 0.5, 0, 0.5),
    _Programme("DNA repair", "REP", 180, (5, 0.7), (10, 1.2), 3, 1.5, 2, 1),
    _Programme("protein folding", "FLD", 120, (1, 0.3), (3.2, 0.6), 3.5, 0.4, 0, 1),
    _Programme("energy storage", "STO", 80, (13, 1.5), (48, 1), 2.5, 1.5, 0, 0),
)


@dataclass(frozen=True, eq=False)
class Experiment:
    counts: pd.DataFrame
    design: pd.DataFrame
    dose_counts: pd.DataFrame
    """A second experiment on the wild type, to `apply` a result to."""
    dose_design: pd.DataFrame
    gene_sets: dict[str, list[str]]
    truth: Result

    def save(self, folder: str | PathLike[str], *, force: bool = False) -> None:
        """Write each table, gene_sets.gmt, and the truth as a result."""
        files: dict[str, Writer] = {
            f"{name}.tsv": partial(write_tsv, table)
            for name, table in vars(self).items()
            if isinstance(table, pd.DataFrame)
        }
        self.truth.save_with(folder, files | {"gene_sets.gmt": self._write_sets}, force=force)

    def _write_sets(self, path: Path) -> None:
        lines = ("\t".join([term, "invented", *genes]) for term, genes in self.gene_sets.items())
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def simulate_experiment(*, seed: int = 0) -> Experiment:
    """Invent counts for a wild type and a mutant, in which four groups of genes respond.

    Each gene has its own delay and strength. In the mutant, one group is late, one is weak and one
    is silent. Counts are negative binomial, and the libraries differ in depth.
    """
    rng = np.random.default_rng(whole_number("seed", seed, least=0))
    ids = np.array([f"G{number:04}" for number in range(1, _N_GENES + 1)], dtype=object)
    symbols, level = np.full(_N_GENES, "", dtype=object), rng.normal(6, 2.5, _N_GENES)
    response = np.zeros((_N_GENES, len(_STRAINS), len(_HOURS)))
    groups = np.split(rng.permutation(_N_GENES), np.cumsum([each.n_genes for each in _PROGRAMMES]))
    placements, delays, strengths, gene_sets = [], [], [], {}
    for programme, rows in zip(_PROGRAMMES, map(np.sort, groups), strict=False):
        delay = rng.uniform(-1, 1, (len(rows), 1)) * programme.delay_spread
        strength = rng.uniform(0.5, 1.3, (len(rows), 1))
        response[rows, 0] = strength * programme.curve(_HOURS - delay)
        late = programme.curve(_HOURS - delay - programme.mutant_delay)
        response[rows, 1] = strength * programme.mutant_amplitude * late
        level[rows] = rng.normal(8, 1.5, len(rows))
        symbols[rows] = [f"{programme.symbol}{number + 1}" for number in range(len(rows))]
        # Annotation is never complete, and never clean.
        known = rng.choice(rows, len(rows) // 2, replace=False), rng.choice(groups[-1], 30)
        gene_sets[programme.term] = sorted(set(ids[np.concatenate(known)]))
        samples = (0, 1) if programme.mutant_amplitude else (0,)
        placements.append(Placement(rows, np.zeros_like(rows), samples, len(_HOURS)))
        delays.append(delay[:, 0] - np.median(delay))
        strengths.append(strength[:, 0])
    for number in range(1, 21):
        gene_sets[f"unrelated process {number}"] = sorted(rng.choice(ids, 80, replace=False))

    labels = Cube.from_array(response, genes=ids, samples=_STRAINS, times=_HOURS)
    truth = tabulate(
        labels,
        placements,
        np.concatenate(strengths),
        level[np.concatenate([each.rows for each in placements])],
    )
    truth.members["delay"] = np.concatenate(delays)
    truth.run.update({"version": __version__, "command": "simulate", "parameters": {"seed": seed}})

    genes = pd.DataFrame({"gene": ids, "symbol": symbols})
    courses = [{"condition": strain, "time": f"{hour}h"} for strain in _STRAINS for hour in _HOURS]
    doses = [{"condition": f"dose_{dose * 100:g}"} for dose in _DOSES]
    by_dose = response[:, 0, _HOURS == _HOUR_OF_DOSES] * _DOSES
    return Experiment(
        *_sequence(rng, genes, level[:, None] + response.reshape(_N_GENES, -1), courses),
        *_sequence(rng, genes, level[:, None] + by_dose, doses),
        gene_sets,
        truth,
    )


def _sequence(
    rng: np.random.Generator, genes: pd.DataFrame, logs: Array, conditions: list[dict[str, str]]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table of counts and its design sheet, from `logs[gene, condition]`."""
    design = pd.DataFrame([each for each in conditions for _ in range(_REPLICATES)])
    replicate = [f"_rep{1 + at % _REPLICATES}" for at in range(len(design))]
    design.insert(0, "column", design.agg("_".join, axis=1) + replicate)
    means = 2 ** logs.repeat(_REPLICATES, axis=1) * rng.uniform(0.6, 1.6, len(design))
    dispersion = rng.lognormal(np.log(0.025), 0.5, (len(genes), 1))
    counts = rng.poisson(rng.gamma(1 / dispersion, means * dispersion))
    return genes.join(pd.DataFrame(counts, columns=design["column"])), design
