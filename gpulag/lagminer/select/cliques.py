"""Maximal cliques of a graph (Bron and Kerbosch, with pivots), on integers as bit sets."""

import numpy as np

from gpulag_backends import Array


def maximal_cliques(
    adjacent: Array, least: int, allowance: float, *, steps_per_clique: float
) -> tuple[Array | None, float]:
    """Flag the members of each maximal clique with at least `least` vertices, one clique per row.

    Also returns the steps taken. Past `allowance` steps it stops, and the cliques are None.
    `adjacent` is symmetric, with a true diagonal.
    """
    packed = np.packbits(adjacent, axis=1, bitorder="little")
    width = packed.shape[1]
    neighbours = [int.from_bytes(row, "little") for row in map(bytes, packed)]
    steps_per_vertex = 0.25 + width / 500
    steps = 0.0
    found: list[int] = []
    pending = [(0, (1 << len(adjacent)) - 1, 0)]
    while pending:
        if steps > allowance:
            return None, steps
        chosen, candidates, excluded = pending.pop()
        needed, total = least - chosen.bit_count(), candidates.bit_count()
        if total < needed:
            continue
        steps += 2 + (total + excluded.bit_count()) * steps_per_vertex

        # The pivot spares its neighbours a branch. An excluded vertex may spare them all.
        spared, most = 0, -1
        for vertex in _members(excluded):
            shared = neighbours[vertex] & candidates
            if shared.bit_count() > most:
                spared, most = shared, shared.bit_count()
        if most == total:
            continue
        if total == 0:
            found.append(chosen)
            steps += steps_per_clique
            continue

        remaining = candidates
        for vertex in _members(candidates):
            shared = neighbours[vertex] & candidates
            degree = shared.bit_count()
            if degree == total:  # in every clique from here
                chosen |= 1 << vertex
                excluded &= neighbours[vertex]
                remaining ^= 1 << vertex
            elif degree < needed:  # in none that is large enough
                remaining ^= 1 << vertex
            elif degree - 1 > most:
                spared, most = shared ^ (1 << vertex), degree - 1
        if remaining != candidates:
            pending.append((chosen, remaining, excluded))
            continue
        for vertex in _members(candidates & ~spared):
            candidates ^= 1 << vertex
            near = neighbours[vertex]
            pending.append((chosen | 1 << vertex, candidates & near, excluded & near))
            excluded |= 1 << vertex

    bits = np.frombuffer(b"".join(clique.to_bytes(width, "little") for clique in found), np.uint8)
    return np.unpackbits(bits.reshape(-1, width), 1, len(adjacent), bitorder="little"), steps


def _members(bits: int) -> list[int]:
    members = []
    while bits:
        members.append(top := bits.bit_length() - 1)
        bits ^= 1 << top
    return members
