"""Simulated experiments for `timing`: planted responses, and designs in which nothing responds."""

from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

import gpulag

EVEN, LOG_SPACED = np.arange(0, 16, 2.0), np.array([0, 0.5, 1, 2, 4, 8, 16, 32])
SHAPES = "step", "pulse", "rise"


def sheet_of(times, samples=("a",), replicates=3):
    rows = product(samples, times, range(replicates))
    sheet = pd.DataFrame(rows, columns=["condition", "time", "replicate"])
    sheet.insert(0, "column", [f"c{at}" for at in range(len(sheet))])
    return sheet


def cube_of(values, sheet):
    """A library that the sheet lists twice has the values of its first row."""
    is_first = ~sheet["column"].duplicated().to_numpy()
    genes = [f"g{at}" for at in range(len(values))]
    table = pd.DataFrame(values[:, is_first], genes, sheet["column"][is_first].tolist())
    return gpulag.read_cube(table, sheet, aligned=False)


def counts_of(log_changes, rng, levels=None):
    """Negative binomial, with unequal depths, and a dispersion that differs between genes."""
    n_genes, n_libraries = log_changes.shape
    levels = rng.lognormal(4.5, 1.8, n_genes) if levels is None else levels
    means = levels[:, None] * 2**log_changes * rng.uniform(0.6, 1.6, n_libraries)
    dispersions = (0.03 * 8 / rng.chisquare(8, n_genes))[:, None]
    return rng.poisson(means * rng.gamma(1 / dispersions, dispersions, means.shape)).astype(float)


class Planted(NamedTuple):
    cube: gpulag.Cube
    truth: pd.DataFrame
    """For each responder: `fold`, `change`, and the half-time of its curve and of its samples."""


def planted(shape, times, rng, *, genes=4000, responders=600, replicates=3):
    """Responders rise 3 to 64-fold, or fall as far, at moments that do not depend on the fold."""
    middle = rng.uniform(1.2, len(times) - 3, (responders, 1))
    width = rng.uniform(0.5, 1.5, (responders, 1))

    def course(at):
        steps = np.interp(at, times, np.arange(len(times)))
        heights = {
            "step": 1 / (1 + np.exp(-3 * (steps - middle) / width)),
            "pulse": np.exp(-(((steps - middle - 1) / (1.3 * width)) ** 2) / 2),
            "rise": 1 - np.exp(-steps / middle / 1.5),
        }[shape]
        return np.maximum(heights - heights[:, :1], 0)

    fine = np.interp(np.linspace(0, len(times) - 1, 700), np.arange(len(times)), times)
    folds = np.exp(rng.uniform(np.log(3), np.log(64), responders))
    change = np.log2(folds) * rng.choice([1, -1], responders)
    sheet = sheet_of(times, replicates=replicates)
    heights = course(sheet.time.to_numpy()) / course(fine).max(axis=1, keepdims=True)
    logs = np.zeros((genes, len(sheet)))
    logs[:responders] = np.log2(1 + (2 ** change[:, None] - 1) * heights)
    levels = rng.lognormal(4.5, 1.8, genes)
    levels[:responders] = own = rng.lognormal(5, 1, responders)
    extreme = logs[np.arange(responders), np.abs(logs[:responders]).argmax(axis=1)]
    truth = {
        "fold": folds,
        "change": np.log2((own * 2**extreme + 1) / (own + 1)),
        "half_time": _first_half(course(fine), fine),
        "sampled_half_time": _first_half(course(times), times),
    }
    return Planted(cube_of(counts_of(logs, rng, levels), sheet), pd.DataFrame(truth))


def _first_half(heights, times):
    shares = heights / heights.max(axis=1, keepdims=True)
    ends = (shares >= 0.5).argmax(axis=1)
    pairs = zip(shares, ends, strict=True)
    return np.array(
        [np.interp(0.5, row[at - 1 : at + 1], times[at - 1 : at + 1]) for row, at in pairs]
    )


def null_design(name, rng, genes=1000):
    """Counts in which no gene responds, and the options that the design needs."""
    times, options = np.array([0, 1, 2, 4, 8.0]), {}
    times = {
        "three times": times[:3],
        "no replicates": EVEN,
        "no replicates, three times, few reads": times[:3],
        "nested subjects that drift by the clock": np.array([0, 1, 2, 4, 8, 24.0]),
        "rhythm": 4.0 * np.arange(6),
    }.get(name, times)
    replicates = 1 if "no replicates" in name else 4 if "subjects" in name else 3
    sheet = sheet_of(times, ("a", "b"), replicates)
    step, replicate = np.searchsorted(times, sheet.time), sheet.replicate.to_numpy()
    logs, is_affected = np.zeros((genes, len(sheet))), rng.random((genes, 1)) < 0.3

    def effects(labels, size):
        return size * rng.normal(size=(genes, labels.max() + 1))[:, labels]

    def walks(labels):
        moves = rng.normal(0, 0.4, (genes, labels.max() + 1, len(times)))
        return is_affected * moves.cumsum(axis=2)[:, labels, step]

    if name == "control":
        logs += walks(0 * step)
        sheet.loc[step == 0, "column"] = np.tile(sheet["column"][:replicates], 2)
        options = {"control": "a"}
    elif "subjects" in name:
        subject = replicate + replicates * (sheet.condition == "b").to_numpy() * ("nested" in name)
        sheet["donor"] = [f"d{each}" for each in subject]
        logs += effects(subject, 1) * rng.gamma(2, 0.25, (genes, 1))
        if "clock" in name:
            logs += effects(subject, 0.8) * sheet.time.to_numpy() / times[-1]
        else:
            logs += walks(subject) * ("drift" in name)
    elif name == "batch":
        sheet["batch"] = batch = (replicate + (step > 2)) // 2
        logs += effects(batch, 0.5)
    elif name == "covariate":
        sheet["quality"] = quality = rng.normal(size=len(sheet)) + step / 3
        logs += rng.normal(0, 0.3, (genes, 1)) * quality
        options = {"covariate": "quality"}
    elif name == "a bad library":
        logs[:, 4] += 2 * is_affected[:, 0] * rng.normal(size=genes)
    elif name == "rhythm":
        options = {"period": 24}
    counts = counts_of(logs, rng, rng.lognormal(0, 2, genes) if "few reads" in name else None)
    if "gaps" in name:
        counts[rng.random(counts.shape) < 0.15] = np.nan
    return cube_of(counts, sheet), options | {"transform": "counts"}


NULL_DESIGNS = (
    "plain",
    "three times",
    "gaps",
    "no replicates",
    "no replicates, three times, few reads",
    "control",
    "batch",
    "covariate",
    "a bad library",
    "crossed subjects",
    "crossed subjects that drift",
    "nested subjects",
    "nested subjects that drift",
    "nested subjects that drift by the clock",
    "nested subjects, and gaps",
    "rhythm",
)
