"""What replicates prove, and what they rule out."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gpulag
from gpulag.simulation.curves import plant_curves


def replicated(columns):
    cube = gpulag.Cube.from_array(np.zeros((len(columns), 2, 6)))
    return replace(cube, columns=columns, slots=cube.slots.repeat(3))


@pytest.mark.parametrize("libraries", [0, 1])
def test_what_does_not_repeat_is_no_module(libraries):
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(500, 3)) @ rng.normal(size=(3, 36))
    found = gpulag.find_modules(
        replicated(rng.normal(size=(500, 36)) + libraries * shared), seeds=20
    )
    assert found.clusters.empty
    assert found.samples.empty


def test_independent_responders_are_said_to_be_so():
    rng = np.random.default_rng(0)
    courses = rng.normal(size=(600, 1, 6, 1)).cumsum(axis=2)
    columns = (courses + rng.normal(0, 0.2, (600, 2, 6, 3))).reshape(600, -1)
    found = gpulag.find_modules(replicated(columns), seeds=20)
    assert found.run["genes_changing_in_modules"] > 0.6 * found.run["genes_changing"] > 350
    assert (found.clusters.replicate_agreement > 0.9).all()
    assert (found.clusters.p_value < 1e-6).all()
    assert (found.clusters.p_independent > 0.05).all()
    assert "respond independently" in found.summary()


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
    members = gpulag.find_modules(read(real_data / "ecoli"), seeds=10).members
    genes = (real_data / "truth" / "ecoli_rpos_genes.txt").read_text().split()
    assert np.isin(genes, members.gene).mean() >= 0.8


def test_the_clock_genes_of_the_organs_share_a_module_in_their_order(real_data):
    hours = {"Arntl": 0, "Nr1d1": 8.4, "Dbp": 11.4, "Per2": 16.1, "Cry1": 19.4}
    members = gpulag.find_modules(read(real_data / "organs")).members
    clock = members.set_index("gene").loc[list(hours)]
    assert clock.cluster.tolist() == [1] * 5
    np.testing.assert_allclose(
        (clock.delay - clock.delay["Arntl"]) % 24, list(hours.values()), atol=2
    )
