"""Trying a back end on data whose answer is known."""

from gpulag.lagminer.mine import mine
from gpulag.simulation import simulate
from gpulag_backends import Backend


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
    return None
