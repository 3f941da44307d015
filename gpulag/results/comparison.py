"""`gpulag.compare`: how far two results agree."""

from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpulag.errors import InputError
from gpulag.reading.decoding import load_file
from gpulag.reading.gene_list import read_labels
from gpulag.results.clustering import Clustering
from gpulag.results.lagged import Result
from gpulag.results.loading import as_analysis, load_result
from gpulag.results.overlap import Overlap, overlap
from gpulag.results.timing import Timing
from gpulag.wording import counted, listed
from gpulag_backends import Array, to_numpy

_TIGHT = "tight_cluster"


class _Scores(NamedTuple):
    ari: float
    """The adjusted Rand index: 1 for equal partitions, and about 0 for unrelated ones."""
    n_genes: int
    """Those that have a cluster in both."""
    n_left_out: int


class Agreement(_Scores):
    tight: "Agreement | None" = None
    """The same for tight clusters, against the other side's tight clusters or else its labels."""

    def summary(self) -> str:
        text = (
            f"Adjusted Rand index: {self.ari:.4f}\nCompared {counted(self.n_genes, 'gene')}. "
            f"Left out {self.n_left_out:,} with no cluster on one side or both."
        )
        if self.tight is None:
            return text
        genes = counted(self.tight.n_genes, "gene")
        return f"{text}\nTight clusters agree at {self.tight.ari:.4f}, over {genes}."


def compare(first: Any, second: Any, *, column: str | None = None) -> Agreement | Overlap:
    """Score two clusterings, or one set of time-lagged clusters against another.

    Clusterings get the adjusted Rand index (Hubert and Arabie 1985). Each is a `Clustering`, its
    folder, a file with genes and their labels in `column`, or a pandas Series indexed by gene.
    Genes are matched by name, and plain sequences by position. The label -1 means no cluster.
    If a result has tight clusters, the outcome's `tight` scores them too, and
    `column="tight_cluster"` scores them alone.

    Time-lagged clusters, as a `Result` or its folder, get recovery and relevance. The second set
    is the truth, unless only the first is simulated.
    """
    sides = [_load(each, column) for each in (first, second)]
    # A timing result has no clusters, which `as_analysis` says.
    sides = [as_analysis(each) if isinstance(each, Timing) else each for each in sides]
    if all(isinstance(each, Result) for each in sides):
        return overlap(*sorted(sides, key=lambda each: each.run.get("command") == "simulate"))
    has_tight = any(map(_has_tight_clusters, sides))
    if column == _TIGHT and has_tight:
        return _agreement(*(_labels(each, tight=True) for each in sides))
    if column and not any(
        str(getattr(s, "name", "")).casefold() == column.casefold() for s in sides
    ):
        raise InputError(f"neither side is a table with the `column` {column!r}")
    found = _agreement(*map(_labels, sides))
    if has_tight:
        with suppress(InputError):  # too few of the other side's genes are in them
            found.tight = _agreement(*(_labels(each, tight=True) for each in sides))
    return found


def _has_tight_clusters(side: Any) -> bool:
    return isinstance(side, Clustering) and side.tight_clusters is not None


def _agreement(ours: pd.Series | Array, theirs: pd.Series | Array) -> Agreement:
    # A Series with the default index names no genes, unless the other's index is numbers too.
    if not all(
        isinstance(each, pd.Series) and each.index.dtype.kind == "i" for each in (ours, theirs)
    ):
        ours, theirs = map(_named_or_plain, (ours, theirs))
    if isinstance(ours, pd.Series) and isinstance(theirs, pd.Series):
        ours, theirs = _match(ours, theirs)
    if len(ours) != len(theirs):
        raise InputError(f"the clusterings have {len(ours):,} and {len(theirs):,} genes")
    codes = [_codes(each) for each in (ours, theirs)]
    both = (codes[0] >= 0) & (codes[1] >= 0)
    if both.sum() < 2:
        raise InputError("fewer than two genes have a cluster on both sides")
    index = _adjusted_rand_index(codes[0][both], codes[1][both])
    return Agreement(index, int(both.sum()), int((~both).sum()))


def _load(source: Any, column: str | None) -> Any:
    if not isinstance(source, str | PathLike):
        return source
    path = Path(source).expanduser()
    return load_result(path) if path.is_dir() else read_labels(*load_file(source, []), column)


def _labels(source: Any, *, tight: bool = False) -> pd.Series | Array:
    if isinstance(source, Result):
        raise InputError(
            "time-lagged clusters can be compared only with other time-lagged clusters"
        )
    if isinstance(source, Clustering):
        return source.genes.set_index("gene")[
            _TIGHT if tight and _has_tight_clusters(source) else "cluster"
        ]
    if isinstance(source, pd.Series):
        return source
    labels = np.asarray(to_numpy(source))
    if labels.ndim != 1:
        raise InputError(f"labels must have one axis, not the shape {labels.shape}")
    return labels


def _named_or_plain(labels: pd.Series | Array) -> pd.Series | Array:
    if not isinstance(labels, pd.Series):
        return labels
    if labels.index.equals(pd.RangeIndex(len(labels))):
        return labels.to_numpy()
    return labels.set_axis(labels.index.astype(str))


def _match(ours: pd.Series, theirs: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Pair genes by name. A repeated name is paired in order, if both sides have it as often."""
    if ours.index.equals(theirs.index):
        return ours, theirs
    if not ours.index.isin(theirs.index).any():
        raise InputError(
            f"the clusterings share no gene names: one has {listed(ours.index[:3])}, "
            f"and the other {listed(theirs.index[:3])}"
        )
    counts = ours.index.value_counts() - theirs.index.value_counts()
    if len(unequal := counts.index[counts.abs() > 0]):
        raise InputError(
            f"these genes cannot be paired, as one side repeats them more often: {listed(unequal)}"
        )
    left, right = (
        each.set_axis([each.index.rename(None), each.groupby(level=0).cumcount().to_numpy()])
        for each in (ours, theirs)
    )
    return left.align(right)


def _codes(labels: pd.Series | Array) -> Array:
    codes, names = pd.factorize(labels)
    unassigned = [at for at, name in enumerate(names) if name in (-1, "-1")]
    return np.where(np.isin(codes, unassigned), -1, codes)


def _adjusted_rand_index(ours: Array, theirs: Array) -> float:
    def pairs_within(groups: Array) -> int:
        sizes = np.unique(groups, return_counts=True)[1]
        return int(sizes @ (sizes - 1)) // 2

    # Python's integers, since these products pass 64 bits at 100,000 genes.
    a, b = pairs_within(ours), pairs_within(theirs)
    both = pairs_within(ours * (theirs.max() + 1) + theirs)
    total = len(ours) * (len(ours) - 1) // 2
    room = total * (a + b) - 2 * a * b
    return 2 * (total * both - a * b) / room if room else 1.0
