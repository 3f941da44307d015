"""Results written into an AnnData object, as scverse tools do."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gpulag.errors import InputError

if TYPE_CHECKING:
    from gpulag.results.tables import Tables


def annotate(result: "Tables", adata: Any, key: str) -> None:
    tables = result.tables()
    by_gene = tables.pop("genes") if "genes" in tables else tables["members"]
    rows, names = by_gene.row.to_numpy(), adata.var_names.astype(str).str.strip()
    if rows.max(initial=0) >= len(names) or (names[rows] != by_gene.gene.to_numpy()).any():
        raise InputError("the AnnData object must have the result's genes, in the same order")

    numbers = tables.get("clusters", tables.get("profiles"))["cluster"]  # type: ignore[index]
    categories = [str(number) for number in numbers]
    best = by_gene.dropna(subset="cluster").drop_duplicates("row")
    codes = np.full(len(names), -1)
    codes[best.row] = best.cluster.to_numpy(int) - 1
    if "members" in tables:
        from scipy.sparse import csr_matrix

        cells = rows, by_gene.cluster.to_numpy() - 1
        figures = csr_matrix((np.ones(len(rows), dtype=bool), cells), (len(names), len(categories)))
    else:
        columns = by_gene.drop(columns=["gene", "row", "cluster"]).set_index(rows)
        figures = _plain(columns.reindex(range(len(names)))).set_axis(adata.var_names)
    adata.var[key] = pd.Categorical.from_codes(codes, pd.Index(categories, dtype=object))
    adata.varm[key] = figures
    adata.uns[key] = {"run": json.dumps(result.run)} | {
        name: _for_uns(table) for name, table in tables.items()
    }


def _plain(table: pd.DataFrame) -> pd.DataFrame:
    """Only column types that every version of anndata can write."""
    kinds = {
        name: object if dtype.kind in "OT" else dtype if isinstance(dtype, np.dtype) else float
        for name, dtype in table.dtypes.items()
    }
    text = {name: "" for name, kind in kinds.items() if kind is object}
    return table.fillna(text).astype(kinds)


def _for_uns(table: pd.DataFrame) -> pd.DataFrame:
    # HDF5 takes a slash in a name for a path.
    return _plain(table).rename(columns=lambda name: name.replace("/", "_"))
