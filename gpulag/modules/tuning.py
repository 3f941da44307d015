"""The constants of `modules`, with their reasons."""

# Values and their score
MISFIT = 0.1
"""The share of a gene's variance that is added to its errors: about what `cluster` estimates."""
WEAK_WEIGHT = 0.25
"""In mean weights. For proposals and surrogates, a weaker value is eked out by its neighbours."""
HIGHEST_SPIKE = 5
"""In standard deviations of the gene's other values. Normal noise does not reach it."""
LEAST_UNEXPLAINED = 0.02
"""Small counts fit perfectly by chance, so a closer fit than this earns little more."""
LEAST_SHARE_SEEN = 0.5
"""Of a template's cells. On fewer, a match is to some other, shorter pattern."""
LEAST_EVIDENCE = 2
"""Noise reaches this score with one template in twenty, so less is not worth a look."""

# Time and curves
REACH = 0.3
"""The longest delay, as a share of the course. Beyond it, early and late members barely overlap."""
MOST_KNOTS = 80
"""Bounds the cost of a curve, so that time stays linear in the number of times."""
MOST_KNOTS_IN_PERIOD = 8
"""About three harmonics. With more, a rhythm follows the noise of single libraries."""
EVEN_KNOTS_BEYOND = 3
"""Knots past each end at the last step's length. Few members see further."""
PENALTIES = 1e-4, 1e-3, 1e-2, 0.1, 1, 10, 100, 1e3, 1e5
"""On a curve's roughness: from one that passes through a jagged pattern to a straight line."""
COST_OF_DF = 3
"""Mallows's Cp has 2. More, since members were chosen for fitting the curve's wiggles."""
DELAYS_TRIED = 24
"""Over three times the members' spread and a step, each way: four or more to a standard spread."""
STRAY_DELAYS = 0.005
"""The odds of a delay far from the other members', against the commonest."""
LEAST_SPREAD = 0.05
"""In steps: the spread of the delays in a module that has none."""
SPREADS_TRIED = 20
"""From the least to the widest, each is then about a quarter more than the last."""
EVIDENCE_FOR_LAGS = 1.0
"""In log likelihood. A wider spread must gain this, so a steady rise gets no lags."""
CURVE_ROUNDS, FINAL_ROUNDS = 2, 4
"""Of expectation and maximisation. Members settle sooner than delays do."""
MOST_IN_WINDOW, MOST_IN_CURVE = 80, 300
"""The genes that a template is fitted to. Its own error then adds about 1% to theirs, or less."""
FEWEST_TO_FIT = 5
"""With fewer genes, leaving one out leaves no template."""

# Groups in the graph
GENES_IN_GRAPH = 4000
"""Those that change most. The cost grows with their square, and weaker genes blur the groups."""
WHITENING_RIDGE = 1.0
"""In mean eigenvalues. Weaker axes are mostly noise, which whitening must not inflate."""
MOST_AXES = 64
"""Of the whitened genes. A few dozen groups need no more."""
NEIGHBOURS = 15
"""Few enough for a small module to stand alone, and enough to keep a large one connected."""
GROUPS_IN_RUN = 14, 17, 21, 26
"""Too many is safe, since pieces are joined again. Far more would not repeat between seeds."""
GENES_FOR_ALL_GROUPS = 600
"""With fewer genes there are fewer groups, so that each keeps enough to fit a curve."""
RUNS_OF_EACH_SIZE = 28
"""With 64 runs in all, a tenth of the genes changed group between seeds. More help slowly."""
AXES_PER_GROUP = 1.25
"""Eigenvectors of the graph. Each group needs one, and a few more show its borders."""
WALK_STEPS = 8
"""The power of the eigenvalues. It fades the last eigenvectors, whose order is arbitrary."""
DRAWS_PER_GROUP = 16
"""Starts are far-apart genes among these. They make runs agree more than random starts do."""
K_MEANS_STEPS = 8
"""From such starts, few genes move after this."""

# Joining pieces
DELAYS_IN_MERGING = 96
"""Over the whole reach, fine enough that a piece's misfit is not that of the grid."""
LEAST_LOSS = 1.2
"""In log likelihood for each gene. Cutting pure noise in pieces gains about this much."""
LOSS_IN_MERGING = 0.05
"""The share of its evidence that a gene may lose instead: with many cells, any trifle counts."""
LOSS_IN_RHYTHM = 0.35
"""Likewise with a period, where genes of one rhythm may differ in the form of their wave."""
LOSSES_OF_LINKS = 6, 1
"""In allowed losses: a loose limit for a module that stands alone, then one for similar modules."""
MOST_PARTS = 0.5
"""Of a set's pieces. If more remain, it is a continuum, whose joins would change with the seed."""
WORST_PIECE = 2.5
"""In allowed losses, so that large pieces cannot hide a small and different one."""

# Courses that may be windows
LOUD_SAMPLE = 2
"""A sample that the curve does not explain is scored unless its residuals are this much larger."""
WEAK_COURSE = 0.62
"""A median correlation below this is what a window gives when it is fitted as a whole course."""
FOREIGN, MOST_FOREIGN = 3, 0.15
"""Cells that leave three times the lower quartile unexplained; and the share that may be such."""
STILL, MOST_STILL = 0.03, 0.25
"""Cells within this share of the curve's variance of its level; and the share that may be such."""
FAR_BETTER = 0.5
"""A window from seeds replaces a good course if it leaves this share of its misfit."""
NEARLY_ALL = 0.97
"""A window replaces a good course only if it loses hardly a member."""
SHARE_KEPT_IN_WINDOW = 0.85
"""Windows replace a poor course with fewer, since it admits more strangers."""

# Seeds
SEEDS = 750, 1500
SEEDS_TIMES_GENES = 10_000_000
"""Seeds at each start are this over the genes, within those bounds: the search's main cost."""
EARLY_SEEDS = 0.05, 0.25
"""Shares of the seeds. Early rounds take the large modules, which would crowd out the small."""
SHORTEST_SEED, LONGEST_SEED, SEED_LENGTH_RATIO = 5, 21, 1.6
"""In steps. Any module then holds a seed of most of its length, or one long enough to grow."""
FEWEST_SEED_DF = 7
"""With fewer free values, chance gives every seed close neighbours."""
ENOUGH_SEED_CELLS = 64
"""Once a seed has this many, a longer one finds nothing more."""
LEAST_SHARE_FREE = 0.55
"""A window that is more missing or claimed than this is mostly filled in."""
WINDOW_RIDGE = 0.05
"""Keeps the whitening of smooth windows from inflating their rounding error."""
AMPLITUDE_POWER = 0.25
"""A sample's window counts a little more if it varies more than the gene's other samples."""
TRACKS = (22, (0.4, 0.2, 0.1, 0.05, 0.03, 0.03)), (8, (0.08, 0.02))
"""Windows in an average, and the share of the seeds in each round. Few windows suit a small
module. Many, over more rounds, can draw a module out of heavy noise."""
LEAST_RELATIVE_AGREEMENT = 0.55
"""Against the best sample. Below it, agreement is what choosing close windows gives anyway."""
MOST_AGREEMENT = 0.98
"""So that one sample with tied values cannot outweigh the others."""
FINALISTS, MOST_CANDIDATES = 6, 200
"""Averages kept at each start, and looked at over all starts. The rest are copies or chance."""
COMPARISONS_PER_STEP = 6e8
"""A few seconds of one core, between moves of the progress bar."""

# Growing a window
GROWN_TOGETHER = 12
"""They share each scan. If none of them is a module, the next best are not either."""
GROWTH_ROUNDS = 6
"""A module settles in three or four. Chance patterns wander for ever."""
SETTLED_SHARE = 0.8
"""A template hardly changes if it keeps this share of its genes."""
LIKE_SHARE = 0.4
"""Two windows that share this many of their genes would grow into the same module."""
WORKING_FDR = 0.2
"""While a template is rough, its true members score poorly."""
STARTS_BEYOND = 6
"""Starts tried on each side of the members', which keeps time linear in the number of times."""
UNSEEN_STARTS = 0.05
"""The prior odds of a start that no member has, spread over all that are tried."""
MOST_UNEXPLAINED = 0.8
"""A sample or time belongs if the pattern leaves less than this share of its variance there."""
CLEARLY_EXPLAINED = 0.65
"""A sample that leaves less always belongs. The others look better, for having chosen the genes."""
MOST_RESIDUAL = 1.3
"""In a sample that the pattern explains much less than the others, residuals must be no larger."""
FAR_LESS = 0.75
"""For weaker signs that a time belongs, the bound lies two standard errors below this."""

# Surrogates
SURROGATES = 30_000
"""For members. The counted tail then reaches p = 0.001, near which most are decided."""
OTHER_SURROGATES, WORKING_SURROGATES = 10_000, 5000
"""For the tests of a module as a whole, and for growth, which need less of the tail."""
MOST_SURROGATE_VALUES = 20_000_000
"""80 MB for each kind."""
TAIL = 30
"""The highest null scores, whose exponential decay is continued beyond them."""
LEAST_SHARE_OF_NULL = 0.2
"""If fewer surrogates than this come from non-members, those of the members count too."""
SERIES_FOR_SMOOTHNESS, FEWEST_SOURCES = 5000, 1000
"""Enough to estimate the share of each model to about a percent."""
TIME_SCALES = 7
"""From one step to the whole course. Mixtures of them stand in for those between."""
ADDED_NOISE = 1e-6, 0.001, 0.02, 0.15, 0.7
"""Over the variance of the smooth part: from a clean curve to a faint one."""
GENES_FOR_COVARIANCE, FEWEST_FOR_COVARIANCE = 5000, 200
"""More add nothing. With fewer, the covariance is mostly that of a few genes."""

# Members
LOCAL_RATE = 10
"""The chance that the last gene admitted is false may be this many false discovery rates."""
ENOUGH_CORRELATION, SHARE_OF_CORE = 0.7, 0.8
"""A member needs this correlation or, in a noisy module, this share of the core's. In real data
a faint likeness to the main response is significant for half the genome."""
TIGHT_FIT = 1.5
"""A gene that leaves at most this many times the core's unexplained share is as good as they."""
CLOSE_FIT = 2.5
"""A gene that leaves this many times the core's unexplained share may be of a similar module."""
LOOSE_FIT = 5
"""Likewise for a gene that replicates admit, so that a tight module takes no loose responders."""
WEIGHT_OF_VOTES = 1
"""All of the graph's votes double a gene's score, which settles near ties and no more."""
LEAST_VOTES = 0.25
"""With fewer, and no tight fit, a contested gene's module changes with the seed."""
MOST_SHARED_CELLS = 0.25
"""A gene's windows may touch, but one response must not count twice."""
COPY_SCORE = 0.85
"""An earlier template that gives a window's genes this share of their score is the same one."""

# Tests of a module
LARGEST_P_VALUE = 0.05
MOST_KEPT = {0.25: 0.5}
"""Of the best quarter of the members, since the weakest would pass on a part of the pattern. Smooth
surrogates are only roughly right, so less than a twofold excess means nothing."""
MOST_KEPT_UNCLUSTERED = {0.25: 0.02, 0.9: 0.15}
"""The strongest genes of a broad response beat normal surrogates tenfold, with no cluster at all.
The weaker ones shade into them."""
MOST_SKEW = 0.7
"""Of a template whose members' signs are evidence. A pulse has 1 or more, and a rise 0."""
MAIN_TIME, MOST_AT_ONE_TIME = 2.5, 0.4
"""A time with this many even shares of a template, or this share, might carry it alone."""
LEFT_WITHOUT_MAIN_TIME = 0.6
"""Of the members' explained variance. Less is a spike with a faint trail."""
FEWEST_DIFFERENCES = 4
"""Between distinct values in a window. With fewer, it is a read or two among zeros."""
LEAST_SHARE_REPLICATED = 0.5
"""Of the conditions. Replicates of a few say too little about the noise of the others."""
LEAST_RATIO = 3
"""Of F. With less, over a third of the template's variance is the noise of libraries."""
TEMPLATES_TESTED = 500
"""Bonferroni's factor for the test by replicates. A run proposes about 25 groups, but each is the
best of many directions: with 50, effects of libraries gave a module in 8 runs of 100."""

# Delays and samples
FINE_DELAYS, COARSE_DELAYS = 120, 48
"""Among the members, and over the whole reach. A parabola or a Newton step fills the gaps."""
ROUNDING_FLOOR = 1e-4
"""The least unexplained share that single precision can measure well."""
PRIOR_WIDTH = 3
"""In the best members' spreads. They were chosen for being alike, so all members vary more."""
STIFFNESS, COST_OF_JOLTS = 0.03, 0.1
"""With a term for each library, what is faster than about five steps goes to the libraries."""
QUIET_OUTSIDE = 2
"""Times outside a window help to place it if they are at most this much noisier."""
STRAY_SHARE = 0.05
"""So many members may start before lag 0: the share that may be false, by default."""
NEARLY_AS_WELL = 0.9
"""Of a member's correlation: with the other sign, this makes its sign unclear."""
HALVES = 8
"""Splits of a window's members, for their stability."""
TICKS_IN_SAMPLES, CURVE_POINTS = 8, 4000
"""Delays in a step, and points along the reference's curve. Both are finer than the intervals."""
SAME_SHAPE = 0.8
"""The least correlation of a sample's curve with the reference's, for a delay to make sense."""
SILENT = 0.35
"""A curve with less than this share of the reference's size gets an amplitude of any shape."""
