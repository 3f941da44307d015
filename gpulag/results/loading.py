"""`gpulag.load_result`."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

from gpulag.errors import InputError
from gpulag.results.clustering import Clustering
from gpulag.results.folder import RECORD
from gpulag.results.lagged import Result
from gpulag.results.tables import FORMAT
from gpulag.results.tsv import read_tsv


def load_result(folder: str | PathLike[str]) -> Result | Clustering:
    """Read a folder that `save` or a command wrote."""
    folder = Path(folder)
    try:
        run = json.loads((folder / RECORD).read_bytes())
        if (version := run["format"]) <= FORMAT:
            del run["files"]
            tables: dict[str, Any] = {
                name: read_tsv(folder / f"{Path(name).name}.tsv", types)
                for name, types in run.pop("columns").items()
            }
            return (Clustering if "genes" in tables else Result)(**tables, run=run)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder} is not a readable gpulag result: {error}") from error
    raise InputError(f"{folder} has format {version}, newer than this gpulag reads: upgrade gpulag")
