"""`gpulag.load_result`."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

from gpulag.errors import InputError
from gpulag.results.activity import Activity
from gpulag.results.base import Tables
from gpulag.results.clustering import Clustering
from gpulag.results.exact import ExactClusters
from gpulag.results.folder import RECORD
from gpulag.results.lagged import Result
from gpulag.results.modules import Modules
from gpulag.results.record import FORMAT
from gpulag.results.timing import Timing
from gpulag.results.tsv import read_tsv
from gpulag.results.values import SavedValues

_KINDS: dict[str, type[Result | Clustering | Timing | Activity]] = {
    "mine": ExactClusters,
    "modules": Modules,
    "cluster": Clustering,
    "timing": Timing,
    "apply": Activity,
}


def load_result(folder: str | PathLike[str]) -> Result | Clustering | Timing | Activity:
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
            if "values" in run:
                tables["stored"] = SavedValues.read(folder, run.pop("values"))
            truth = Clustering if "genes" in tables else Result  # of a simulation
            return _KINDS.get(run["command"], truth)(**tables, run=run)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder} is not a readable gpulag result: {error}") from error
    raise InputError(f"{folder} has format {version}, newer than this gpulag reads: upgrade gpulag")


def as_analysis(result: Tables | Timing | Activity | str | PathLike[str]) -> Tables:
    """A result that has clusters of genes, or the one in a folder."""
    found = load_result(result) if isinstance(result, str | PathLike) else result
    if isinstance(found, Timing):
        raise InputError(
            "a result from timing has single genes and no clusters: "
            "this needs one from modules, cluster or mine"
        )
    if not isinstance(found, Tables):
        raise InputError("this needs the genes of a result from modules, cluster or mine")
    return found
