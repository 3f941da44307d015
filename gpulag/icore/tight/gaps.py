"""Missing values, estimated from similar genes. Left at 0, they would group genes by their gaps."""

from gpulag.icore.tight import tuning
from gpulag.stats.directions import unit
from gpulag_backends import Array, Backend

_NEAREST_DISTANCE = 1e-3
_TINY = 1e-30


def fill_gaps(backend: Backend, values: Array, present: Array) -> Array:
    """`values[gene, condition]` are centred, and 0 where `present` is. So is the outcome centred.

    A gap takes the mean of the donor genes that were measured there, with
    more weight for those that fit the gene's other values well.
    """
    xp, every = backend.xp, -(-values.shape[0] // tuning.DONORS)
    # Evenly by strength, so that neither the seed nor the order of the genes chooses them.
    chosen = xp.argsort(xp.sum(values * values, axis=1))[::every]
    donors, measured = unit(xp, xp.take(values, chosen, axis=0)), xp.take(present, chosen, axis=0)
    squares = donors * donors

    def fill(rows: slice) -> Array:
        own, has = values[rows, :], present[rows, :]
        count = xp.sum(has, axis=1, keepdims=True)
        spread = has @ squares.mT - (has @ donors.mT) ** 2 / count
        r = (unit(xp, own) @ donors.mT) / xp.sqrt(xp.maximum(spread, _NEAREST_DISTANCE))
        distances = xp.maximum(1 - r, _NEAREST_DISTANCE)
        weights = xp.min(distances, axis=1, keepdims=True) / distances
        for _ in range(tuning.DONOR_SQUARINGS):
            weights = xp.maximum(weights * weights, _TINY**0.5)
        profile = (weights @ donors) / (weights @ measured + _TINY)
        profile -= xp.sum(profile * has, axis=1, keepdims=True) / count
        scale = xp.sum(own * profile, axis=1, keepdims=True) / (
            xp.sum(has * profile * profile, axis=1, keepdims=True) + _NEAREST_DISTANCE
        )
        filled = own + (1 - has) * scale * profile
        return filled - xp.mean(filled, axis=1, keepdims=True)

    return xp.concat(
        list(backend.map_tiles(fill, backend.tiles(values.shape[0], 8 * chosen.shape[0])))
    )
