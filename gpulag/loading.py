"""`gpulag.load_result`."""

from os import PathLike
from pathlib import Path

from gpulag.clustering import Clustering
from gpulag.result import Result
from gpulag.storage.tables import load_tables


def load_result(folder: str | PathLike[str]) -> Result | Clustering:
    """Read a folder that `save` or a command wrote."""
    kinds: list[type[Result | Clustering]] = [Result, Clustering]
    return load_tables(Path(folder), kinds)
