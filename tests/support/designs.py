"""Experimental designs that several tests use."""

import numpy as np


def loop_design():
    """Each pair of four conditions on two arrays, with the dyes swapped."""
    condition = np.array([(a, b) for a in range(4) for b in range(4) if a != b]).ravel()
    factors = {"array": [f"a{at // 2}" for at in range(24)], "dye": ["red", "green"] * 12}
    return condition, factors
