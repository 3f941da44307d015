"""The benchmarks' input files: real sets, and simulations."""

from pathlib import Path
from typing import NamedTuple

import gpulag

# name: (file, the sheet's columns)
REAL = {
    "elutriation": ("expression", {}),
    "cell_cycle": ("expression", {}),
    "stress": ("expression", {}),
    "galactose": ("expression", {}),
    "potato": ("expression", {"by": "treatment", "time": "hours"}),
    "dye_swap": ("expression", {"by": "Sample"}),
    "fission": ("counts", {"by": "strain", "time": "minute"}),
    "kelliher": ("expression", {}),
    "staph": ("expression", {}),
    "ecoli": ("expression", {}),
    "maize": ("fpkm", {"by": "tissue"}),
    "organs": ("expression", {}),
    "liver": ("expression", {}),
    "tcells": ("expression", {}),
    "jurkat": ("expression", {}),
    "sporulation": ("expression", {}),
    "dex": ("expression", {}),
    "dex_counts": ("expression", {}),
    "lps": ("expression", {}),
    "diet": ("expression", {}),
}


class Input(NamedTuple):
    data: Path
    options: dict
    """For `read_cube`, and as flags for a command."""

    def read(self):
        return gpulag.read_cube(self.data, **self.options)


def real(folder, name):
    file, columns = REAL[name]
    return Input(
        folder / name / f"{file}.tsv.gz", {"design": folder / name / "design.tsv"} | columns
    )


def simulated(analysis, sizes, seed, folder):
    """`mine` gets an .npz file, and the others a table with its sheet."""
    simulate = gpulag.simulate_profiles if analysis == "cluster" else gpulag.simulate
    simulate(**sizes, seed=seed).save(folder, npz=analysis == "mine", force=True)
    if analysis == "mine":
        return Input(folder / "cube.npz", {})
    return Input(folder / "expression.tsv", {"design": folder / "design.tsv"})
