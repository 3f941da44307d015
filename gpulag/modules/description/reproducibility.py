"""Whether two halves of the replicates, each searched on its own, find a module alike."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from gpulag.modules.description.measured import Table
from gpulag.modules.model.module import Module
from gpulag.stats.design import indicators
from gpulag_backends import Array


def halves_of(table: Table) -> Iterator[Table]:
    """Each condition's libraries are dealt in turn, by subject. A lone one is in both halves."""
    prepared, cube = table.prepared, table.prepared.cube
    adjusted = prepared.measured.against_control().adjusted_columns()[prepared.rows]
    names = pd.Index(prepared.measured.cube.column_names)
    libraries = np.flatnonzero(~names.duplicated())[
        names.unique().get_indexer(pd.Index(cube.column_names))
    ]
    subjects = np.zeros(len(names)) if prepared.design.subject is None else prepared.design.subject
    used = np.flatnonzero(prepared.weights.libraries[libraries] > 0)
    used = used[np.argsort(subjects[libraries[used]], kind="stable")]
    by_slot = pd.Series(used).groupby(cube.slots[used])
    turn, is_lone = by_slot.cumcount().to_numpy() % 2, by_slot.transform("size").to_numpy() == 1
    for half in (used[(turn == each) | is_lone] for each in (0, 1)):
        columns, member = adjusted[:, half], indicators(cube.slots[half])
        means, counts = np.full(table.means.shape, np.nan), np.isfinite(columns) @ member
        sums = np.nan_to_num(columns) @ member
        means.reshape(len(means), -1)[:, np.unique(cube.slots[half])] = sums / np.where(
            counts > 0, counts, np.nan
        )
        yield replace(table, means=means, weights=1.0 * np.isfinite(means))


def reproducibility(modules: list[Module], first: list[Module], second: list[Module]) -> Array:
    """The Jaccard index of each module's best match in one half with that in the other."""

    def jaccard(one: Array, other: Array) -> float:
        shared = len(np.intersect1d(one, other, assume_unique=True))
        return shared / max(len(one) + len(other) - shared, 1)

    def match(module: Module, half: list[Module]) -> Array:
        genes = module.members.genes
        return max(
            [genes[:0], *(each.members.genes for each in half)],
            key=lambda each: jaccard(genes, each),
        )

    return np.array([jaccard(match(each, first), match(each, second)) for each in modules])
