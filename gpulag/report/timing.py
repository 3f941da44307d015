"""What can be said of each member's direction and timing."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from gpulag.report.groups import Family
from gpulag_backends import Array

LEADS, FOLLOWS = "leads", "follows"
SAME, OPPOSITE, UNCERTAIN = "same", "opposite", " (uncertain)"
_ERROR_RATE = 0.05
# A template that a cosine explains less of than this is no rhythm, and has no phase.
_LEAST_RHYTHM = 0.25


def described_members(family: Family, period: float | None) -> pd.DataFrame:
    """The members, with `direction` and, where there are delays, `timing` and `phase`."""
    members = family.members
    if not family.is_signed:
        return members
    is_unclear = np.asarray(members.get("sign_unclear", np.zeros(len(members))), dtype=bool)
    direction = np.where(members.scale < 0, OPPOSITE, SAME).astype(object)
    direction[is_unclear] += UNCERTAIN
    direction[members.scale.isna()] = ""
    members = members.assign(direction=direction)
    if "delay_low" in members:
        if period:  # on a circle nothing leads
            members = members.drop(columns="timing", errors="ignore")
        elif "timing" not in members:  # as in older results
            members["timing"] = np.where(is_unclear, "", leading(members, members.cluster))
        if period and family.templates is not None and "phase" not in members:
            members["phase"] = _phases(members, family.templates, period)
    return members


def leading(members: pd.DataFrame, modules: Array) -> Array:
    """One 95% interval in twenty misses by chance, so each is widened for its module's size."""
    sizes = members.delay.groupby(modules).transform("size")
    quantile = NormalDist().inv_cdf
    widening = {size: quantile(_ERROR_RATE / 2 / size) for size in sizes.unique()}
    factor = sizes.map(widening) / quantile(_ERROR_RATE / 2)
    middle, reach = (members.delay_high + sign * members.delay_low for sign in (1, -1))
    latest, earliest = middle + factor * reach, middle - factor * reach
    return np.select([latest < 0, earliest > 0], [LEADS, FOLLOWS], "")


def _phases(members: pd.DataFrame, templates: pd.DataFrame, period: float) -> Array:
    """When each member peaks: as a cosine fitted to the template does, but later by its delay."""
    peaks = {}
    for number, template in templates.dropna(subset=["time", "value"]).groupby("cluster"):
        angles = 2 * np.pi / period * template.time.to_numpy(float)
        waves = np.column_stack([np.cos(angles), np.sin(angles), np.ones_like(angles)])
        values = template.value.to_numpy(float)
        cosine, sine, _ = fit = np.linalg.lstsq(waves, values)[0]
        if np.var(waves @ fit) >= _LEAST_RHYTHM * np.var(values):
            peaks[number] = np.arctan2(sine, cosine) * period / (2 * np.pi)
    peak = (
        members.cluster.map(peaks).astype(float) + members.delay + (members.scale < 0) * period / 2
    )
    return peak.to_numpy(float) % period
