"""Simulated data with its truth, and its files."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
import pandas as pd

from gpulag.cube import Cube
from gpulag.errors import ParameterError
from gpulag.results.clustering import Clustering
from gpulag.results.folder import Writer
from gpulag.results.lagged import Result
from gpulag.results.tsv import write_tsv

Truth = TypeVar("Truth", Result, Clustering)


@dataclass(frozen=True, eq=False)
class Simulation(Generic[Truth]):
    cube: Cube
    truth: Truth

    def save(self, folder: str | PathLike[str], *, npz: bool = False, force: bool = False) -> None:
        """Write expression.tsv and design.tsv, or cube.npz, and the truth as a result."""
        if npz and self._has_replicates():
            raise ParameterError("an .npz file cannot hold replicates: leave out `npz`")
        data: dict[str, Writer] = {
            "expression.tsv": self._write_table,
            "design.tsv": self._write_design,
        }
        self.truth.save_with(folder, {"cube.npz": self._write_npz} if npz else data, force=force)

    def _has_replicates(self) -> bool:
        return len(self.cube.slots) > len(self.cube.conditions)

    def _design(self) -> pd.DataFrame:
        cube = self.cube
        samples, times = np.divmod(cube.slots, len(cube.times))
        design = pd.DataFrame(
            {"condition": np.array(cube.samples)[samples], "time": np.array(cube.times)[times]}
        )
        names = design.condition + "_" + design.time
        if self._has_replicates():
            names += "_rep" + (names.groupby(names).cumcount() + 1).astype(str)
        design.insert(0, "column", names)
        return design

    def _write_design(self, path: Path) -> None:
        write_tsv(self._design(), path)

    def _write_table(self, path: Path) -> None:
        table = pd.DataFrame(self.cube.columns, list(self.cube.genes), self._design()["column"])
        write_tsv(table.reset_index(names="gene"), path)

    def _write_npz(self, path: Path) -> None:
        cube = self.cube
        np.savez(path, values=cube.values, genes=cube.genes, samples=cube.samples, times=cube.times)
