"""Inputs and peers for the benchmarks of `cluster`."""

import numpy as np

from gpulag.simulation.profiles import distinct_profiles

# name: (file, the sheet's columns, the columns to adjust for)
REAL = {
    "galactose": ("expression", {}, []),
    "potato": ("expression", {"by": "treatment", "time": "hours"}, []),
    "dye_swap": ("expression", {"by": "Sample"}, ["Array", "Dye"]),
    "fission": ("counts", {"by": "strain", "time": "minute"}, []),
    "maize": ("fpkm", {"by": "tissue"}, []),
}


def real_files(folder, name):
    return folder / name / f"{REAL[name][0]}.tsv.gz", folder / name / "design.tsv"


def planted(genes, conditions, k, noise, rng):
    """Means, their true and uneven errors, and labels. Built in place, to measure memory fairly."""
    labels = rng.integers(k, size=genes)
    means = (distinct_profiles(rng, k, conditions) * conditions**0.5)[labels]
    means *= rng.uniform(0.5, 2, (genes, 1))
    means += rng.normal(size=(genes, 1))
    errors = rng.lognormal(np.log(noise), 0.7, means.shape)
    for column in range(conditions):
        means[:, column] += rng.normal(0, errors[:, column])
    return means, errors, labels


def z_scores(means):
    centred = means - np.nanmean(means, axis=1, keepdims=True)
    spread = np.nanstd(means, axis=1, keepdims=True)
    return np.nan_to_num(centred / np.where(spread > 0, spread, 1))
