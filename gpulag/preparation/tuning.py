"""The thresholds by which `transform` auto judges a table. docs/preparation.md explains them.

Where the two sides of a threshold would give different results, a band of doubt lies between
them, in which the run stops. So one cell cannot turn one result into another.
"""

GENES_JUDGED, VALUES_JUDGED = 6000, 500_000
"""Shares and medians of so many evenly spaced genes and values are as good as those of all."""

LARGEST_LOG_VALUE = 50
"""No instrument gives 2**50, so larger values are on a linear scale."""
SHARES_LARGE = 5e-4, 1e-3
"""Up to the first, large values are typing errors. Past the second, the scale is linear."""
RARE = 0.01
"""A share of the values that does not describe the table, such as its few smallest."""

SHARES_WHOLE = 0.25, 0.3
"""Salmon and RSEM share some reads between genes, and leave at least the second share whole."""
FEWEST_READS = 1000
"""A column that sums to less is no sequencing library, but scores or a worked example."""
MOST_TYPICAL_COUNT = 1e5
"""The median gene never gets this many reads, but mass spectrometers give far more."""
SHARES_WITH_GAPS = 0.005, 0.1
"""Counts reach 0 through small values. A few genes may be deleted, but if the second share skips
those values, 0 means not quantified."""
SMALL = 3
"""Counts, FPKM and their like are often this small, and intensities hardly ever."""
ZEROS_PER_SMALL_VALUE = 10, 15
"""Counts have up to about five. Past the second, 0 means not quantified."""
SKEWS = 2, 4
"""The upper tail over the lower: about 1 for log ratios, and 10 for intensities."""

FEWEST_GENES_FOR_DEPTH = 750
"""Fewer genes are more often a selection than a genome, and a selection may all move one way."""
FEWEST_GENES_IN_A_GENOME = 3000
"""Up to this, a table is still doubted if its conditions differ in level beyond its replicates."""
EQUAL_DEPTH = 1.1
"""Libraries within this ratio give the same clusters whether or not they are normalised."""
HARMLESS_DEPTH = 0.25
"""So do those whose levels spread this share of the typical gene's change: 6% of its variance."""
UNEQUAL_DEPTH = 0.2
"""In log2 units. The levels of replicates spread less than this once they are normalised."""
PLAIN_DEPTH = 0.4
"""In log2 units. A normalised genome has either its totals or its typical gene closer than this."""
LEAST_SHARE_WITHOUT_ZEROS = 0.05
"""One failed library leaves few genes without a zero, and their median means nothing."""

ERRORS_FOR_AN_OFFSET = 3
"""Replicates are offset if their levels spread this many times their standard error..."""
LEAST_OFFSET = 0.1
"""...and by this share of the noise of one value, below which centring changes nothing."""
P_FOR_BIOLOGY = 0.005, 0.05
"""Conditions whose levels differ at the first p-value, against their replicates', keep them. Up to
the second, a few hundred genes may be a selection that rises."""
BIOLOGY_IN_A_GENOME = 2
"""Most of a genome does not change, so its levels must also spread this many times as widely."""
