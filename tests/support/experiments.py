"""Small, lifelike experiments for the report and the saved values."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

import gpulag

HOSTILE = "</script><img src=x onerror=alert(1)><b>%{y} $\\frac{$ 基因 &amp; {{ 7 * 7 }}"
MINUTES = [0, 15, 30, 60, 120, 180]


def stress_response(batch_effect=0.0):
    """Two strains in triplicate. 250 genes rise and fall, 60 dip, and the last is constant."""
    random = np.random.default_rng(0)
    design = pd.DataFrame(
        product(["wt", "mut"], MINUTES, ["a", "b", "c"]), columns=["strain", "minutes", "batch"]
    )
    design.insert(0, "column", [f"lib{at}" for at in range(len(design))])
    pulse = np.interp(design.minutes, [0, 30, 180], [0, 3, 0]) * np.where(
        design.strain == "wt", 1, 0.5
    )
    dip = np.interp(design.minutes, [0, 60, 120], [0, -2, 0])
    values = np.vstack([np.tile(pulse, (250, 1)), np.tile(dip, (60, 1))])
    values += random.normal(8, 1, (310, 1)) + random.normal(0, 0.15, values.shape)
    values += batch_effect * random.normal(size=(310, 1)) * (design.batch == "c").to_numpy()
    table = pd.DataFrame(
        np.vstack([values, np.full(len(design), 8.5)]), columns=design.column.tolist()
    )
    table.insert(0, "gene", [f"G{at:03}" for at in range(311)])
    cube = gpulag.read_cube(table, design, by="strain", time="minutes")
    return replace(cube, annotations=pd.DataFrame({"symbol": [f"Hsp{at}" for at in range(311)]}))
