"""The constants of `mine`. None changes what a cluster is: they share out work and memory.

A step takes about a microsecond. Budgets count steps, so results do not depend on the machine.
"""

# Limits
MOST_SAMPLES = 300
"""Work grows with the cube of the samples."""
BYTES_PER_VALUE = 16
"""The values, and the screen's layout of them with their least gaps."""
EXTENSION_STEPS = (1e7, 1e6)
"""For the default list: in all, and for one root. With the next three, under a minute."""
CLIQUE_STEPS = (1.2e7, 2e6)
"""Likewise: in all, and for one group."""
GREEDY_STEPS = 1e7
"""For the crowded groups that the exact search leaves."""
HELD_ROWS = 2e7
"""Groups that await a search then hold well under a gigabyte."""
STEPS_FOR_ALL = 3e7
"""With `all`, for extension and for cliques: about half a minute each."""
ROWS_PER_GROUP = 40
"""A group's own memory, in rows."""

# The scan
ROWS_IN_BATCH = 30_000
"""The same on every back end, since a batch's make-up can change how much pruning leaves."""
TRIPLET_CELLS_IN_BATCH = 1.3e8
"""Even if all of them pass the screen, their rows take about a gigabyte."""
SCREEN_BYTES_PER_VALUE = 2
"""Most of its temporaries are bytes. Smaller tiles would leave the threads queueing for the GIL."""
FEWEST_CELLS_FOR_A_THREAD = 5000
"""In shorter rows, each call costs more than its arithmetic."""
TILE_BYTES_PER_WASTED_CELL = 40
"""Screening that many cells in vain costs about as much as the calls for one more block."""
FEWEST_SAMPLES_TO_NARROW = 20
"""With fewer, the scan is a small part of the work, and a first look would seldom repay itself."""
ROWS_IN_FIRST_LOOK = 500_000
"""Its batches can be large, as it does not prune."""
MOST_ROWS_IN_FIRST_LOOK = 2e7
"""They are all held at once. If more pass, few windows would be ruled out."""
MOST_BYTES_OF_CROSSINGS = 1e8
"""The screen holds a byte for each cell and each two samples, if that takes no more."""
WINDOWS_PER_LOOKUP = 60
"""A batch that asks for the TORD of one window in so many repays a table of them all."""
WORTH_ANOTHER_ROUND = 0.9
"""A round of pruning that keeps more than this share of the rows is the last."""
TABLE_ENTRIES_PER_ROW = 16
"""A table of counts beats a sort until it is about this much larger than the rows it counts."""

# Extension
JOINS_AT_ONCE = 2_000_000
"""Enough to hide the cost of each NumPy call, and few enough to bound the memory."""
STEPS_PER_JOINED_VALUE = 0.008
"""The price of joining two groups, in steps."""
STEPS_PER_SEED = 0.5
"""Each window of a root earns it this much, so that a large root is not taken for a crowded one."""
FEWEST_SIBLINGS_TO_JUMP = 4
"""A smaller family has too few subsets to repay the test for a closed sample set."""
DIVES = 3
"""Greedy descents through a crowded root. Each follows one chain of sample sets."""
FREE_LENGTHS = 4
"""Lengths past the minimum that are searched whatever they cost, as most clusters end there."""
ALLOWANCES_FOR_LENGTHS = 3
"""Past this, a long monotone run, which is a cluster at every length, is left to growth."""

# Selection
STEPS_PER_SET = 30
"""Sorting, recovery and output, for each set that is listed."""
STEPS_PER_MEMBER = 0.3
"""The same, for each of its members."""
MOST_COMPARED = 1500
"""Comparing all pairs of windows takes quadratic time, so larger sets are narrowed first."""
MOST_SWAPS = 40
"""Each swap costs a pass over the group, so their number is bounded."""
THOROUGH_SHARE = 0.1
"""The greedy search is thorough for this share of its steps, which go to the largest groups."""
QUOTIENTS_AT_ONCE = 30_000
"""Their arrays then stay in a core's own cache."""
FEWEST_SAMPLES_FOR_HULL_FIRST = 9
"""With so many triplets, it pays to find the contested ones before measuring each window."""
WINDOWS_REMEMBERED = 5e6
"""For adding genes. They take 24 bytes each."""
STEPS_PER_ADDED_SAMPLE = 250
"""The price of testing a new sample against the whole cube."""
VALUES_DESCRIBED_AT_ONCE = 500_000
"""Bounds the memory when `all` lists many clusters."""
TEMPLATE_ROUNDS = 2
"""An exact cluster's members nearly coincide, so its template settles at once."""

# Advice after an empty result
SUGGESTED_EPSILONS = (
    0.001,
    0.005,
    0.01,
    0.02,
    0.03,
    0.05,
    0.07,
    0.1,
    0.15,
    0.2,
    0.25,
    0.3,
    0.4,
    0.5,
)
"""Round values, since users type them."""
JOINT_RUNGS = 8
"""Stages in which all thresholds are loosened together."""
LAST_RESORTS = (("min_times", 2), ("min_samples", 2), ("min_genes", 1), ("min_samples", 1))
"""These weaken the model itself, so they come last."""
SUGGESTIONS_SHOWN = 3
"""More would hide the nearest."""
STEPS_FOR_ALL_TRIALS = 2.5e6
"""Advice may take a few seconds."""
STEPS_FOR_FURTHER_ADVICE = 6e4
"""Once a change of one threshold is known to work, a user should not wait long for others."""
TRIALS_IN_A_TURN = 2
"""Each success rules out the farther settings, so few are tried side by side."""
STEPS_PER_TRIAL = 4.5e5
"""So that one crowded setting cannot use up the whole."""
MOST_TRIPLET_CELLS_IN_TRIAL = 5e7
"""A trial scans only as many of the likeliest genes as fit in this."""
TRIPLET_CELLS_IN_PILOT = 3e6
"""With fewer, the fixed cost of each pair of samples would dominate."""
SHORTEST_PILOT_STRIDE = 3
"""A pilot on more of the genes saves too little."""
MEMBERS_IN_PILOT = 10
"""A pilot that should hold so many of a cluster's genes is trusted to show its samples."""
PILOT_LENIENCE = 0.5
"""Where ten members are expected, fewer than five are drawn 3% of the time."""
GROUPS_TRIED = 3
"""A trial needs any one cluster, and the largest groups are the likeliest to hold it."""
MOST_TRIALS_AT_ONCE = 3
"""Each holds its own copy of the search."""
