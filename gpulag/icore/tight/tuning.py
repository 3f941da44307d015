"""The constants of tight clusters, with their reasons."""

FEWEST_GENES = 5
"""A smaller group says little, and is not reported."""
MOST_GENES_IN_GRAPH = 12_000
"""The graph's cost grows with their square. Further genes follow their neighbours in it."""

# Coordinates
RIDGE = 0.25
"""In mean eigenvalues. Axes weaker than this are mostly noise, which whitening must not inflate."""
MOST_AXES_OF_SIGNAL = 64
"""That mean is over no more axes than this, or hundreds of axes of noise would drown the rest."""
MOST_DEVIATIONS = 2.5
"""Without replicates, a value is cut back to this many of its gene's standard deviations."""
OUTLIER_ROUNDS = 2
"""The first round's standard deviation is itself swollen by the outlier."""
WEAK_LENGTH = 0.7
"""In median lengths. Shorter genes gather in the middle, since their direction is mostly noise."""
DONORS = 1500
"""The genes from which gaps are filled. Even a small cluster has a few among them."""
DONOR_SQUARINGS = 2
"""A donor's weight is one over its distance, squared this often, so that the nearest decide."""

# The graph
NEIGHBOURS = 12
"""Few enough that a group of a dozen genes can stand alone."""
CANDIDATES = 32
"""The nearest genes, of which the neighbours are chosen."""
HUB_PENALTY = 0.5
"""Cross-domain similarity local scaling: the share of a candidate's own closeness taken off."""
LINKS_IN = 20
"""Few genes are the neighbour of more."""
WALK_STEPS = 8
"""Shorter walks do not cross a cluster, and longer ones forget the small clusters."""
AXES = 56
"""Later eigenvectors have almost no weight after such a walk."""

# The ensemble
RUNS = 64
"""With fewer, the consensus itself changes between seeds."""
RUNS_TO_FIND_GROUPS = 32
"""Grouping clusters takes the square of their number. All runs then refine the groups."""
LEAST_STABILITY = 1 / 3
"""Of a cluster, and of a gene in it. Below this, it rarely comes back with another seed."""
LEAST_CORRELATION = 0.2
"""Of a member with the mean profile. A flat gene that was kept by chance is mostly below this."""
LEAST_MEDIAN_CORRELATION = 0.3
"""Genes that resemble nothing also stay together, but share under a tenth of their variance."""
LEAST_AT_HOME = 0.15
"""The share of members that no other cluster's profile fits better. With fewer, it is a mixture."""
MOST_PIECES = 80
"""A run cuts n genes into √n pieces, up to this, which is finer than the clusters that recur."""
LUCK = 0.75
"""k-means++ has 1. Less gives small, distant groups more seeds, and the dense middle too few."""
K_MEANS_STEPS = 5
"""Pieces need not settle, since they are merged and then put to a vote."""
LEAST_BOND = 0.08
"""Two pieces merge if their bond is this part of the share of all links that leave a piece."""
RESOLUTION = 1.5
"""The weight of chance in a bond, as in modularity. At 1, a cluster can take a quarter of a set."""

# Groups that share one profile
GENES_AT_FIRST_LOOK = 2000
"""These nearly always show that there is structure."""
GENES_AT_SECOND_LOOK = 24_000
"""Few conditions can need a whole genome. With more, cutting outliers back passes for structure."""
GENES_IN_TEST = 500
"""With more, departures from even noise that are too small to matter would count."""
MOST_SPREAD = 1.3
"""The residuals' widest axis, over that of as many even residuals."""
MOST_UNEVENNESS = 3
"""A condition's noise may have up to this many times the mean variance, or as much less."""
LEAST_AT_HOME_IN_CLOUD = 0.95
"""Of its strong genes. Clouds that overlap more cannot be told from a continuum."""
VALLEY_ERRORS = 3
"""Standard errors by which genes must thin out between two groups, to keep them apart."""
