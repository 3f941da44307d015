"""The constants of tight clusters, with their reasons."""

FEWEST_GENES = 5
"""A smaller group says little, and is not reported."""
MOST_GENES_IN_GRAPH = 12_000
"""The graph's cost grows with their square. Further genes follow their neighbours in it."""

# Coordinates
RIDGE = 0.5
"""In mean eigenvalues. Axes weaker than this are mostly noise, which whitening must not inflate."""
WEAK_LENGTH = 0.7
"""In median lengths. Shorter genes gather in the middle, since their direction is mostly noise."""
FILLING_STEPS = 8
"""Enough for the estimates of missing values to settle."""

# The graph
NEIGHBOURS = 12
"""Few enough that a group of a dozen genes can stand alone."""
CANDIDATES = 32
"""The nearest genes, of which the neighbours are chosen."""
HUB_PENALTY = 0.5
"""Cross-domain similarity local scaling: the share of a candidate's own closeness taken off."""
WALK_STEPS = 12
"""Shorter walks do not cross a cluster, and longer ones forget the small clusters."""
WALK_DIMENSIONS = 64
"""Random projections keep distances to about an eighth at this size."""

# The ensemble
WALKS = 4
"""Each has its own projection, so that no one projection's errors recur."""
RUNS_PER_WALK = 8
"""A stability from 32 runs has a standard error below 0.09."""
PIECES_PER_ROOT = 0.8, 1.25
"""A run cuts n genes into between these multiples of √n pieces, which is finer than needed."""
K_MEANS_STEPS = 5
"""Pieces need not settle, since they are merged and then put to a vote."""
LEAST_LINKS = 0.1
"""A piece joins another that takes this share of its links, beyond what its size explains."""

# Groups that share one profile
GENES_IN_TEST = 500
"""With more, departures from even noise that are too small to matter would count."""
MOST_SPREAD = 1.3
"""The residuals' widest axis, over that of as many even residuals."""
MOST_UNEVENNESS = 3
"""A condition's noise may have up to this many times the mean variance, or as much less."""
VALLEY_ERRORS = 3
"""Standard errors by which genes must thin out between two groups, to keep them apart."""
LEAST_AGREEMENT = 0.5
"""Members' mean correlation with their profile, if all the genes form one group."""
