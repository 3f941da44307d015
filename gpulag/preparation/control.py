"""Taking each sample less its control."""

from dataclasses import replace

import numpy as np

from gpulag.cube import Cube
from gpulag.errors import InputError
from gpulag.preparation.roles import require_sample
from gpulag.preparation.steps import Transformed
from gpulag.reading.times import order_times
from gpulag.stats.design import first_listings
from gpulag.wording import listed
from gpulag_backends import Array


def matched_to_control(data: Transformed, control: str) -> tuple[Transformed, str | None]:
    """Give the arms a start in common, and leave out the times that the control lacks.

    A control with only the first time is just that start, so it is then a control no longer.
    """
    cube, n_times = data.cube, len(data.cube.times)
    require_sample(cube, "control", control)
    if len(cube.samples) == 1:
        raise InputError(f"`control` is {control!r}, but the data has no other sample")
    if n_times == 1:
        return data, control
    sample, time = np.divmod(cube.slots, n_times)
    is_control, notes = sample == cube.samples.index(control), []
    _require_same_times(cube, control)
    start = np.flatnonzero((time == 0) & (is_control | ~(is_control & (time == 0)).any()))
    original = first_listings(cube.columns[:, start], time[start])
    # If the control lacks the first time and the others each have their own, none is its start.
    has_one_start = len(set(sample[start[original]])) == 1
    start = start[np.unique(original)]
    columns, slots = [np.arange(len(time))], [cube.slots]
    for late in np.setdiff1d(sample, sample[time == 0]) if has_one_start else ():
        columns.append(start)
        slots.append(np.full(len(start), late * n_times))
        notes.append(
            f"{cube.samples[late]!r} has no library at {cube.times[0]}, so it starts from "
            f"{listed(np.take(cube.column_names, start))}."
        )
    column, slot = np.concatenate(columns), np.concatenate(slots)
    is_control = slot // n_times == cube.samples.index(control)
    if is_start := not (slot[is_control] % n_times).any():
        if not notes:
            raise InputError(
                f"the `control` {control!r} has only the time {cube.times[0]}, which the other "
                "samples have too. Changes are measured from the first time without it."
            )
        kept = ~is_control
    elif not (kept := np.isin(slot % n_times, slot[is_control] % n_times)).all():
        lost = np.take(cube.times, np.unique(slot[~kept] % n_times))
        notes.append(f"Warning: left out the times {listed(lost)}, which the control lacks.")
    matched = data.take(column[kept], slot[kept])
    return matched._replace(notes=[*data.notes, *notes]), None if is_start else control


def _require_same_times(cube: Cube, control: str) -> None:
    if cube.time_labels is None:
        return
    own = cube.time_labels[cube.samples.index(control)]
    for sample, labels in zip(cube.samples, cube.time_labels, strict=True):
        for ours, theirs in zip(labels, own, strict=True):
            if ours and theirs and len(order_times([ours, theirs]).labels) > 1:
                raise InputError(
                    f"the `control` must be measured at the same times, but it has {theirs} where "
                    f"{sample!r} has {ours}. Name the column of real times with `time`."
                )


def lone_start(cube: Cube) -> str | None:
    """The sample that has only the first time, if no other has it: untreated cells, for example."""
    sample, time = np.divmod(cube.slots, len(cube.times))
    first = np.unique(sample[time == 0])
    if len(first) == 1 and len(cube.samples) > 1 and not time[sample == first[0]].any():
        return cube.samples[int(first[0])]
    return None


def paired_with_control(cube: Cube, slots: Array, control: str) -> tuple[Array, Array]:
    """The places in `slots` of the other samples, and for each a place of the control's."""
    sample, time = np.divmod(slots, len(cube.times))
    is_control = sample == cube.samples.index(control)
    place = np.full(len(cube.times), -1)
    place[time[is_control]] = np.flatnonzero(is_control)
    treated = np.flatnonzero(~is_control & (place[time] >= 0))
    return treated, place[time[treated]]


def less_control(cube: Cube, means: Array, control: str) -> Cube:
    """`means[gene, column]` are those of each column's condition."""
    treated, paired = paired_with_control(cube, cube.slots, control)
    return replace(cube.take(treated), columns=cube.columns[:, treated] - means[:, paired])
