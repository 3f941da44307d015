"""`ICORE` beside k-means and average linkage, and `cluster` on whole files."""

from time import sleep

import numpy as np
from sklearn.cluster import KMeans

import gpulag
from cases import Case, print_cases
from cluster_data import average_linkage, planted, z_scores
from measuring import median_time, medians, print_header, print_row, sizes, timed

# genes, conditions, k, noise
MATRICES = [
    (500, 10, 5, 0.7),
    (55_000, 4, 9, 0.1),
    (55_000, 4, 9, 0.4),
    (8000, 200, 12, 3.0),
    (20_000, 24, 20, 0.5),
    (20_000, 24, 20, 1.5),
    (200_000, 48, 50, 0.7),
    (200_000, 48, 50, 2.0),
]
# Its matrix of distances takes 3 GB here, and grows with the square of the genes.
MOST_GENES_FOR_LINKAGE = 20_000
ADJUST = {"dye_swap": ["Array", "Dye"]}
CASES = {
    **{
        name: Case("cluster", name, {"adjust": ADJUST.get(name, [])})
        for name in ("galactose", "potato", "dye_swap", "fission", "maize")
    },
    "maize, k given": Case("cluster", "maize", {"k": 7}),
    "small": Case("cluster", {"genes": 600, "samples": 9, "clusters": 5}, {}),
    "large, k given": Case("cluster", {"genes": 150_000, "samples": 20, "clusters": 30}, {"k": 30}),
    "large, CORE": Case(
        "cluster", {"genes": 150_000, "samples": 20, "clusters": 30}, {"k": 30, "method": "core"}
    ),
}


def beside_peers(genes, conditions, k, noise, backend, run):
    means, errors, labels = planted(genes, conditions, k, noise, np.random.default_rng(run.seed))
    scores, linked = z_scores(means), []
    ours, peer = gpulag.ICORE(k, backend=backend), KMeans(k, n_init=10, random_state=0)

    def both():
        sleep(0.2)  # until the other library's threads have stopped spinning
        return timed(lambda: ours.fit(means, errors=errors)), timed(lambda: peer.fit(scores))

    seconds, peer_seconds = medians(both, run.repeat)
    linkage_seconds = "too large"
    if genes <= MOST_GENES_FOR_LINKAGE:
        linkage_seconds = median_time(lambda: linked.append(average_linkage(means, k)), run.repeat)
    found = ours.labels_, peer.labels_, *linked[:1]
    accuracy = ", ".join(f"{gpulag.compare(labels, each).ari:.3f}" for each in found)
    times = seconds, peer_seconds, linkage_seconds
    print_row(sizes(means.shape), k, str(noise), backend, *times, accuracy)


def icore(run):
    times = "ICORE, s", "KMeans, s", "linkage, s"
    print_header("data", "k", "noise", "back end", *times, "ARI of each")
    for matrix in MATRICES:
        for backend in run.backends:
            beside_peers(*matrix, backend, run)


def cluster(run):
    print_cases(CASES, run)
