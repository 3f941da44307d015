"""Trying a back end on data whose answer is known."""

from gpulag.icore.cluster import cluster
from gpulag.lagminer.mine import mine
from gpulag.modules.find import find_modules
from gpulag.results.comparison import compare
from gpulag.results.overlap import overlap
from gpulag.simulation.lagged import simulate
from gpulag.simulation.profiles import simulate_profiles
from gpulag_backends import Backend

_LEAST_AGREEMENT = 0.99
_LEAST_OVERLAP = 0.9


def disagreement(backend: Backend) -> str | None:
    """What the back end gets wrong, or None."""
    planted, noisy = simulate(), simulate(noise=0.02, seed=1)
    found = mine(planted.cube, epsilon=0.01, backend=backend).members
    if sorted(zip(found.row, found.start, strict=True)) != sorted(
        zip(planted.truth.members.row, planted.truth.members.start, strict=True)
    ):
        return "it does not recover the planted clusters"
    ours = mine(noisy.cube, min_samples=2, backend=backend)
    reference = mine(noisy.cube, min_samples=2, backend="numpy", threads=1)
    if not (ours.clusters.equals(reference.clusters) and ours.members.equals(reference.members)):
        return "its clusters in noisy data differ from those of NumPy on one thread"
    replicated = simulate_profiles(genes=3000, clusters=5, noise=0.3)
    clustered = cluster(replicated.cube, max_k=8, backend=backend)
    if compare(clustered, replicated.truth)[0] < _LEAST_AGREEMENT:
        return "it does not recover the planted profiles"
    planted = simulate(noise=0.3, pattern="random")
    modules = find_modules(planted.cube, backend=backend)
    if min(overlap(modules, planted.truth)[:4]) < _LEAST_OVERLAP:
        return "it does not recover the planted modules"
    return None
