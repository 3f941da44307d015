"""Gene-set enrichment: a hypergeometric test of each cluster against the genes analysed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from gpulag.errors import InputError, ParameterError
from gpulag.reading.decoding import load_file
from gpulag.reading.gene_sets import read_gene_sets
from gpulag.stats.fdr import benjamini_hochberg
from gpulag.wording import counted, listed
from gpulag_backends import Array

GeneSets: TypeAlias = str | PathLike[str] | Mapping[str, Iterable[str]]

_LEAST_SHARE_MATCHED = 0.05
_FAR_MORE = 1.2
_MOST_ROWS = 200_000
_CLUSTERS_AT_ONCE = 200


@dataclass(frozen=True)
class Enrichment:
    genes: pd.Index
    """The distinct names that were analysed."""
    terms: Array
    annotation: Any
    """A sparse [gene, term] matrix."""
    note: str
    descriptions: dict[str, str]

    @classmethod
    def of(cls, gene_sets: GeneSets, analysed: Iterable[str], inputs: list[dict[str, str]]) -> Self:
        """Match the sets to the genes, or raise `InputError` if they are in other IDs."""
        from scipy.sparse import csr_matrix

        descriptions: dict[str, str] = {}
        if isinstance(gene_sets, str | PathLike):
            gene_sets = read_gene_sets(*load_file(gene_sets, inputs), descriptions)
        if not isinstance(gene_sets, Mapping) or any(
            isinstance(each, str) for each in gene_sets.values()
        ):
            raise ParameterError("`gene_sets` must be a GMT file, or map terms to lists of genes")
        sets = {str(term): set(map(str, members)) for term, members in gene_sets.items()}
        genes, known = list(dict.fromkeys(analysed)), set().union(*sets.values())
        exact = len(known.intersection(genes))
        folded = len({each.upper() for each in known} & {each.upper() for each in genes})
        # Case can tell genes apart, as in flies, so it is ignored only for many more matches.
        spell, matched = (str.upper, folded) if folded > _FAR_MORE * exact else (str, exact)
        if matched < max(2, _LEAST_SHARE_MATCHED * min(len(genes), len(known))):
            theirs, ours = listed(sorted(known)[:3]) or "none", listed(genes[:3])
            raise InputError(
                f"the gene sets name only {matched:,} of the data's {len(genes):,} genes. "
                f"They have {theirs}, and the data {ours}: use the same kind of ID."
            )
        how = ", ignoring letter case" * (matched > exact)
        note = f"The gene sets name {matched:,} of the {counted(len(genes), 'gene')} analysed{how}."
        position = {spell(gene): at for at, gene in enumerate(genes)}
        found = {
            term: {position[name] for name in map(spell, members) if name in position}
            for term, members in sets.items()
        }
        found = {term: rows for term, rows in found.items() if rows}
        rows = np.concatenate([list(each) for each in found.values()])
        columns = np.repeat(np.arange(len(found)), [len(each) for each in found.values()])
        annotation = csr_matrix(
            (np.ones(len(rows), np.int64), (rows, columns)), (len(genes), len(found))
        )
        return cls(
            pd.Index(genes), np.array(list(found), dtype=object), annotation, note, descriptions
        )

    def test(self, members: pd.DataFrame) -> pd.DataFrame:
        """From the columns `cluster` and `gene`: each cluster and term that share a gene."""
        from scipy.sparse import csr_matrix

        pairs = members[["cluster", "gene"]].dropna().drop_duplicates()
        numbers, rows = (
            pairs.cluster.to_numpy(np.int64),
            self.genes.get_indexer(pd.Index(pairs.gene)),
        )
        cells = numbers[rows >= 0], rows[rows >= 0]
        held = csr_matrix(
            (np.ones_like(cells[0]), cells), (numbers.max(initial=0) + 1, len(self.genes))
        )
        firsts = range(0, held.shape[0], _CLUSTERS_AT_ONCE)
        table = pd.concat(self._test_some(held[at : at + _CLUSTERS_AT_ONCE], at) for at in firsts)
        if len(set(self.descriptions.values())) > 1:  # some files repeat their source there
            table["description"] = table.term.map(self.descriptions).fillna("").astype(str)
        return (table if len(table) <= _MOST_ROWS else table[table.q_value <= 0.05]).reset_index(
            drop=True
        )

    def _test_some(self, held: Any, first: int) -> pd.DataFrame:
        shared = (held @ self.annotation).tocoo()
        sizes, term_sizes = (
            held.getnnz(axis=1)[shared.row],
            self.annotation.getnnz(axis=0)[shared.col],
        )
        p_values = upper_tail(shared.data, len(self.genes), term_sizes, sizes)
        columns = {
            "cluster": shared.row.astype(np.int64) + first,
            "term": pd.Series(self.terms[shared.col], dtype=str),
            "overlap": shared.data,
            "p_value": p_values,
            "q_value": p_values,
            "term_size": term_sizes.astype(np.int64),
            "fold": shared.data * len(self.genes) / (sizes * term_sizes.astype(float)),
        }
        table = pd.DataFrame(columns).sort_values(["cluster", "p_value", "term"], ignore_index=True)
        # Within each cluster. Terms with no overlap count as tests too.
        by_cluster = np.split(table.p_value.to_numpy(), np.flatnonzero(np.diff(table.cluster)) + 1)
        table["q_value"] = np.concatenate(
            [benjamini_hochberg(each, len(self.terms)) for each in by_cluster]
        )
        return table


def upper_tail(overlap: Array, total: int, marked: Array, drawn: Array) -> Array:
    """The chance of this overlap or more. SciPy's is far slower, both to load and to run."""
    from scipy.special import gammaln

    def log_choose(n: Array, k: Array) -> Array:
        return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)

    k, marked, drawn = (np.asarray(each, dtype=np.float64) for each in (overlap, marked, drawn))
    # Terms must fall away from the start, so below the mean, sum the other tail in mirror image.
    is_low = k <= marked * drawn / total
    k, marked = np.where(is_low, drawn - k + 1, k), np.where(is_low, total - marked, marked)
    term = np.exp(
        log_choose(marked, k) + log_choose(total - marked, drawn - k) - log_choose(total, drawn)
    )
    tail, active = term.copy(), np.flatnonzero(term > 0)
    while len(active):
        x, m, n = k[active], marked[active], drawn[active]
        term[active] *= (m - x) * (n - x) / ((x + 1) * (total - m - n + x + 1))
        tail[active] += term[active]
        k[active] += 1
        active = active[term[active] > 1e-17 * tail[active]]
    return np.clip(np.where(is_low, 1 - tail, tail), 0, 1)
