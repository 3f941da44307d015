"""Room in the errors for how far real genes stray from their cluster's profile.

Replicates measure noise alone. Without this room, the few genes and cells that were measured most
precisely would decide every profile.
"""

import numpy as np

from gpulag.icore import tuning
from gpulag.icore.assignment import Assignment


def estimate_misfit(pilot: Assignment) -> float:
    """The variance around a profile beyond the errors, as a share of a gene's own variance.

    It matches the distances to their degrees of freedom, and is 0 where the model holds.
    """
    placed = pilot.label >= 0
    df, flat = pilot.observed[placed] - 2, pilot.flat_distance[placed]
    excess = (np.minimum(pilot.distance[placed], flat) - df) / df
    signal = flat / (df + 1)
    clear = signal >= np.quantile(signal, 1 - tuning.CLEAREST_SHARE)
    return max(0.0, float(np.mean(excess[clear] / signal[clear])))
