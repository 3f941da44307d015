"""Comparing results with the reference."""

import numpy as np
import pandas as pd

from support.reference import Reference, rank, without_near_copies


def as_tuples(result):
    """A result's clusters as (genes, samples, length, starts)."""
    names = result.run["samples"]
    members = dict(list(result.members.groupby("cluster")))
    return [
        (
            tuple(members[each.cluster].row.tolist()),
            tuple(names.index(name) for name in each.samples.split(";")),
            each.length,
            tuple(members[each.cluster].start.tolist()),
        )
        for each in result.clusters.itertuples()
    ]


def assert_same_tables(first, second):
    pd.testing.assert_frame_equal(first.clusters, second.clusters, check_exact=True)
    pd.testing.assert_frame_equal(first.members, second.members, check_exact=True)


def assert_default_promises(clusters, values, thresholds, *, maximal=slice(None)):
    """Valid, large enough, unable to grow (for the entries `maximal`), sorted and distinct."""
    reference = Reference(np.asarray(values), **thresholds)
    for cluster in clusters:
        genes, samples, length, _ = cluster
        assert reference.is_valid(*cluster)
        assert len(set(genes)) == len(genes) >= reference.min_genes
        assert len(samples) >= reference.min_samples
        assert length >= reference.min_times
    assert not any(reference.can_grow(*cluster) for cluster in clusters[maximal])
    assert clusters == without_near_copies(sorted(clusters, key=rank))


def genes_of(clusters):
    return {gene for genes, *_ in clusters for gene in genes}
