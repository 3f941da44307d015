"""AnnData objects and .h5ad files: samples in `obs`, and genes in `var`."""

import io
import warnings
from typing import Any

import numpy as np
import pandas as pd

from gpulag.errors import InputError
from gpulag.limits import require_size
from gpulag.reading.source import Source
from gpulag.wording import listed
from gpulag_backends import to_numpy


def is_anndata(data: object) -> bool:
    return hasattr(data, "obs") and hasattr(data, "var_names")


def load_h5ad(name: str, content: bytes) -> Any:
    try:
        import anndata
        import h5py
    except ImportError as error:
        raise InputError(f"reading {name} needs anndata: install gpulag's anndata extra") from error
    try:
        with h5py.File(io.BytesIO(content)) as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about repeated names, which the run reports itself
            obs, var = (anndata.io.read_elem(file[key]) for key in ("obs", "var"))
            require_size(name, len(var), len(obs))
            parts = {key: anndata.io.read_elem(file[key]) for key in ("X", "layers") if key in file}
            return anndata.AnnData(obs=obs, var=var, **parts)
    except (OSError, KeyError, ValueError, TypeError) as error:
        raise InputError(f"{name} is not a readable .h5ad file: {error}") from error


def read_anndata(name: str, data: Any, layer: str | None, time: str) -> Source:
    require_size(name, data.n_vars, data.n_obs)
    values = data.X if layer is None else data.layers.get(layer)
    if values is None:
        lacking = "X" if layer is None else f"layer {layer!r}"
        layers = listed(filter(None, data.layers)) or "none"
        raise InputError(f"{name} has no {lacking}. Its layers are: {layers}.")
    values = values.to_memory() if hasattr(values, "to_memory") else values
    values = np.asarray(to_numpy(values.toarray() if hasattr(values, "toarray") else values))
    obs = data.obs.reset_index(drop=True)
    # As text, so that 0.1 does not become 0.100000001.
    obs = obs.astype({key: str for key in obs if obs[key].dtype == np.float32})
    # An ordered category says how times go, which their names may not.
    timing = [key for key in obs if str(key).casefold() == time.casefold()]
    if timing and getattr(obs[timing[0]].dtype, "ordered", False):
        obs = obs.sort_values(timing[0], kind="stable")
    texts = data.var.select_dtypes(exclude=["number", "bool"])
    rows = pd.DataFrame(values[obs.index].T, data.var_names.astype(str), data.obs_names[obs.index])
    return Source.of(name, rows, obs.reset_index(drop=True), texts)
