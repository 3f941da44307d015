"""What replicates prove, and what they rule out."""

from dataclasses import replace

import numpy as np
import pandas as pd

import gpulag
from gpulag.simulation.curves import plant_curves
from modules_claims import replicated_courses
from modules_real import closest_curves, with_times_shuffled


def test_a_batch_that_hides_a_module_is_removed():
    cube = plant_curves([np.arange(6)] * 2, curves=1, genes=300, replicates=3, max_delay=0.3).cube
    batch = np.arange(36) % 3
    cube = replace(
        cube,
        columns=cube.columns + np.random.default_rng(0).normal(0, 8, (300, 3))[:, batch],
        sheet=pd.DataFrame({"batch": batch.astype(str)}, [f"c{at}" for at in range(36)]),
    )
    assert gpulag.find_modules(cube, seeds=10, adjust="none").clusters.empty
    found = gpulag.find_modules(cube, seeds=10)
    assert len(found.clusters) == 1
    assert (found.members.row < 80).sum() >= 78 > len(found.members) - 8


def read(folder):
    return gpulag.read_cube(folder / "expression.tsv.gz", folder / "design.tsv")


def test_most_genes_that_depend_on_rpos_are_in_modules(real_data):
    found = gpulag.find_modules(read(real_data / "ecoli"))
    genes = (real_data / "truth" / "ecoli_rpos_genes.txt").read_text().split()
    assert np.isin(genes, found.members.gene).mean() >= 0.8
    assert 3 <= len(found.clusters) <= 14
    assert closest_curves(found) <= 0.95
    theirs = found.members[found.members.gene.isin(genes)].cluster.mode()[0]
    assert f"and most in module {theirs}." in found.summary()
    assert "continuum" in found.summary()
    assert 0.1 < found.clusters.reproducibility.median() < 0.7


def test_the_clock_genes_of_the_organs_share_a_module_in_their_order(real_data):
    hours = {"Arntl": 0, "Nr1d1": 8.4, "Dbp": 11.4, "Per2": 16.1, "Cry1": 19.4}
    members = gpulag.find_modules(read(real_data / "organs")).members
    clock = members.set_index("gene").loc[list(hours)]
    assert len(clock) == 5
    assert clock.cluster.nunique() == 1
    np.testing.assert_allclose(
        (clock.delay - clock.delay["Arntl"]) % 24, list(hours.values()), atol=2
    )


def test_liver_with_its_times_shuffled_has_no_modules(real_data):
    assert gpulag.find_modules(with_times_shuffled(read(real_data / "liver"), 0)).clusters.empty


def test_genes_that_only_fall_do_not_lead_a_pulse():
    rng, hours = np.random.default_rng(0), np.array([0, 2, 4, 6, 8, 18, 24, 32, 48, 72.0])
    courses, since = np.zeros((400, 1, 10)), np.maximum(hours - rng.uniform(0, 1, (60, 1, 1)), 0)
    courses[:60] = 2 * since * np.exp(-since / 3)
    courses[60:120] = 2 * np.exp(-hours / 5)
    members = gpulag.find_modules(replicated_courses(courses, rng, 0.2, hours)).members
    pulses = members[members.row < 60].cluster.mode()[0]
    assert (members.row[members.cluster == pulses] < 60).all()
    assert members.row.between(60, 119).sum() >= 55
