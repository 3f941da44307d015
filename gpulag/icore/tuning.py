"""The constants of `cluster`, with their reasons."""

# Limits
FEWEST_GENES_PER_CLUSTER = 3
"""With fewer, shuffled data fits as well as any."""
FEWEST_GENES_TO_CHOOSE_K = 9
"""Enough for a gap curve of three points."""
BYTES_PER_VALUE = 16
"""A column as read, and as prepared."""
BYTES_PER_MEAN = 40
"""Its error, its weight, and their working copies."""

# Which genes change
FALSE_DISCOVERY_RATE = 0.05
"""The field's usual level."""
FEWEST_GENES_TO_LEARN = 60
"""Without replicates, fewer genes would fail the test even if most of them shared a profile."""
FEWEST_DF_TO_LEARN = 400
"""Likewise, for the residual degrees of freedom of all genes: few conditions need more genes."""

# The search
SAMPLE_PER_CLUSTER = 40
"""Starts run on a sample of the genes, which is far faster and nearly as accurate."""
SMALLEST_SAMPLE = 1000
"""A smaller sample saves no time."""
SWAP_SAMPLES = 3
"""Swaps look for small clusters, so their sample is this many times as large."""
START_STEPS = 12
"""Starts need only be ranked, not settled."""
START_TOLERANCE = 1e-3
"""Likewise."""
MOST_LOPSIDED_GENES = 0.01
"""If more have weights that float32 cannot resolve, the search runs in float64."""
STEPS_BETWEEN_RESEEDS = 3
"""A multiple of every back end's `steps_between_waits`, so that all reseed alike."""
WIDEST_WEIGHTS = 1e6
"""Past this ratio within a gene, matrix products lose too many digits to rank the profiles."""
WEAK_SHARE = 0.1
"""A condition with less than this share of the average weight is drawn towards the gene's mean."""
CLEAREST_SHARE = 0.25
"""The misfit is taken from these genes, since noise hides how far the others stray."""

# Swaps
SWAP_CANDIDATES = 32
"""Genes drawn as the new profile, of which the most useful is taken."""
DROPS_TRIED = 3
"""Moving the other profiles changes a profile's worth, so the least useful few are tried."""
MOST_FAILED_SWAPS = 2
"""In a row. One failure can be an unlucky draw."""
MOST_LOSS_OVER_GAIN = 8
"""Where every old profile is worth this much more than the new one, no swap can gain."""
SWAP_STEPS = 6
"""A swap moves few genes, so it settles quickly."""
SWAP_TOLERANCE = 1e-3
"""A smaller gain is only further settling."""

# The gap statistic
MOST_GENES_IN_GAP = 20_000
"""More genes than this, and closer convergence, hardly move the curve."""
SPARE_RUNGS = 4
"""The ladder climbs past the largest k, so that this too is reached from both sides."""
RUNG_STEPS = 4
"""One profile more or fewer moves few genes."""
RUNG_CANDIDATES = 16
"""Genes drawn as a rung's new profile, shared out among its starts."""
PROFILES_IN_RUNG = 24
"""A rung has as many starts as fit in this. At a small k they are cheap, and differ the most."""
MOST_STARTS_IN_RUNG = 4
GAP_STEPS = 3
"""On all the genes. The totals are then as low as those of a separate search at each k."""
OVERSHOOT = 1.7
"""Genes follow a profile that moves, so a longer step saves steps. At 2 it would not settle."""
SHUFFLED_GENES_CLUSTER = 0.75
"""In log distance. Log-normal and Cauchy noise stay below it."""
TRIAL_GENES = 2000
"""Enough to see whether shuffling keeps the clusters."""
RUNGS_IN_TILE = 4
"""Data sets are batched only while a tile still holds this many values of k for each."""

# Reading the gap curve
LEAST_GAP = 0.1
"""Pure noise stays below this, or within the next number of standard errors."""
ERRORS_FOR_STRUCTURE = 4
ERRORS_FOR_CHANGE = 3
"""A smaller step of the curve may be chance."""
LEAST_CHANGE = 0.02
"""The search itself moves a gap by about half this, however many genes there are."""
CORNER_STEP = 0.5
"""The last step to an optimum is at least this share of the mean step before it."""
SHARP_CORNER = 5
"""A step this many times all later ones is a corner, even if the curve creeps on."""
LEAST_BEND = 0.1
"""A curve that leaves its chord by less than this share of its rise has no knee."""
