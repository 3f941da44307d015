"""Results in the forms that an AnnData object holds, as scverse tools write them."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from gpulag.errors import InputError


def require_genes(adata: Any, by_gene: pd.DataFrame) -> None:
    rows, names = by_gene.row.to_numpy(), adata.var_names.astype(str).str.strip()
    if rows.max(initial=0) >= len(names) or (names[rows] != by_gene.gene.to_numpy()).any():
        raise InputError("the AnnData object must have the result's genes, in the same order")


def best_clusters(by_gene: pd.DataFrame, n_clusters: int, n_genes: int) -> pd.Categorical:
    """Each gene's first cluster in the columns `row` and `cluster`."""
    best = by_gene.dropna(subset="cluster").drop_duplicates("row")
    codes = np.full(n_genes, -1)
    codes[best.row] = best.cluster.to_numpy(int) - 1
    categories = [str(number) for number in range(1, n_clusters + 1)]
    return pd.Categorical.from_codes(codes, pd.Index(categories, dtype=object))


def by_row(table: pd.DataFrame, genes: pd.Index) -> pd.DataFrame:
    """A table with at most one line for each `row`, spread over all the genes."""
    spread = table.drop(columns="gene").set_index("row").reindex(range(len(genes)))
    return writable(spread).set_axis(genes)


def as_key(name: str) -> str:
    """HDF5 takes a slash in a name for a path."""
    return name.replace("/", "_")


def for_uns(run: Mapping[str, Any], tables: dict[str, pd.DataFrame]) -> dict[str, Any]:
    return {"run": json.dumps(run)} | {name: writable(table) for name, table in tables.items()}


def writable(table: pd.DataFrame) -> pd.DataFrame:
    """Only column types that every version of anndata can write."""
    kinds = {
        name: object if dtype.kind in "OT" else dtype if isinstance(dtype, np.dtype) else float
        for name, dtype in table.dtypes.items()
    }
    text = {name: "" for name, kind in kinds.items() if kind is object}
    return table.fillna(text).astype(kinds).rename(columns=as_key)
