"""Which steps a table gets: those that the user names, and those that its values call for."""

from dataclasses import dataclass

import numpy as np

from gpulag.cube import Cube
from gpulag.errors import ParameterError
from gpulag.parameters import one_of, optional_flag, real_number
from gpulag.preparation import tuning
from gpulag.preparation.normalisation import compare_levels, least_levels
from gpulag.preparation.scale import Scale, UnclearScaleError, evenly_spaced_genes, judge_scale
from gpulag.preparation.steps import Steps, without_unmeasured
from gpulag.wording import counted
from gpulag_backends import Array

TRANSFORMS = ("auto", "none", "log2", "counts")


@dataclass(frozen=True)
class StepRequest:
    """The user's options. None leaves a step to `transform`."""

    transform: str = "auto"
    zeros_missing: bool | None = None
    centre: bool | None = None
    log: bool | None = None
    min_expression: float | None = None

    def __post_init__(self) -> None:
        one_of("transform", self.transform, TRANSFORMS)
        for name in ("zeros_missing", "centre", "log"):
            object.__setattr__(self, name, optional_flag(name, getattr(self, name)))
        if self.min_expression is not None:
            least = real_number("min_expression", self.min_expression)
            object.__setattr__(self, "min_expression", least)
        if self.transform == "log2" and self.log is False:
            raise ParameterError("`transform` log2 takes logarithms: give none to take no `log`")


def choose_steps(cube: Cube, request: StepRequest, *, wants_logs: bool) -> tuple[Steps, list[str]]:
    """The steps, and notes on those that were considered and not taken."""
    transform, scale = request.transform, _scale(cube, request)
    may_change = transform != "none"
    zeros_missing = _unless_given(
        request.zeros_missing, may_change and scale in (Scale.INTENSITIES, Scale.LOG_INTENSITIES)
    )
    has_floor = may_change and scale in (Scale.COUNTS, Scale.ABUNDANCES)
    columns = without_unmeasured(cube.columns, zeros=zeros_missing, empty_libraries=has_floor)

    depth, centre, notes = transform == "counts", False, []
    if transform == "auto" and scale is Scale.COUNTS and not request.centre:
        depth = _needs_depth(columns, cube)
        if not depth:
            notes.append("The columns' levels hardly differ, so they are not corrected for depth.")
    elif transform == "auto" and wants_logs and cube.is_table and request.centre is None:
        depth, centre, notes = _on_levels(columns, cube, scale)

    log = transform == "log2" or (may_change and wants_logs and scale.is_linear)
    steps = Steps(
        scale=scale.value,
        zeros_missing=zeros_missing,
        empty_libraries_missing=has_floor,
        depth=depth,
        centre=_unless_given(request.centre, centre) and not depth,
        log=_unless_given(request.log, log),
        min_expression=1.0
        if request.min_expression is None and has_floor
        else request.min_expression,
    )
    return steps, notes


def _on_levels(columns: Array, cube: Cube, scale: Scale) -> tuple[bool, bool, list[str]]:
    """For values other than raw counts: whether to correct depth, whether to centre, and notes."""
    levels = compare_levels(columns, cube.condition_of_column, is_linear=scale.is_linear)
    if scale is Scale.ABUNDANCES and levels.replicate_offset > tuning.UNEQUAL_DEPTH:
        return _needs_depth(columns, cube), False, []
    if scale is Scale.ABUNDANCES and len(cube.slots) == len(cube.conditions):
        _require_one_depth(columns)
    if not levels.replicate_offset or (scale.is_log and _has_floor(columns)):
        return False, False, []
    if levels.conditions_differ:
        note = (
            "The columns are not centred: replicates differ in level, but conditions differ "
            "far more, which may be biology. If it is technical, give `centre`."
        )
        return False, False, [note]
    if levels.conditions_may_differ and len(columns) < tuning.FEWEST_GENES_FOR_DEPTH:
        raise UnclearScaleError(
            "replicates differ in level, and conditions somewhat more. If most of these genes do "
            "not change, give `centre`. If they are a selection, turn it off (--no-centre)."
        )
    return False, True, []


def _require_one_depth(linear: Array) -> None:
    """Without replicates, only a whole genome can show that sequencing data is not normalised."""
    if len(linear) < tuning.FEWEST_GENES_IN_A_GENOME or not (linear == 0).any(axis=0).all():
        return
    if (levels := least_levels(linear)).std() > tuning.PLAIN_DEPTH:
        raise UnclearScaleError(
            f"the columns differ up to {2 ** np.ptp(levels):.1f}-fold in level, which may be "
            "sequencing depth. Give `transform`: counts to correct for it, or log2 if the values "
            "are normalised already."
        )


def _unless_given(given: bool | None, judged: bool) -> bool:
    return judged if given is None else given


def _scale(cube: Cube, request: StepRequest) -> Scale:
    if request.transform == "counts":
        return Scale.COUNTS
    try:
        scale = judge_scale(cube)
    except UnclearScaleError:
        if request.transform == "auto":
            raise
        scale = Scale.UNKNOWN
    # Whoever asks for logarithms says that the values are linear, whatever their size.
    is_linear = request.transform == "log2" or request.log
    return Scale.LINEAR if is_linear and not scale.is_linear else scale


def _needs_depth(counts: Array, cube: Cube) -> bool:
    """Depth is read off the typical gene, so most genes must be unchanged. Stop if they may not."""
    if len(counts) >= tuning.FEWEST_GENES_IN_A_GENOME or (
        len(counts) >= tuning.FEWEST_GENES_FOR_DEPTH
        and not compare_levels(counts, cube.condition_of_column, is_linear=True).conditions_differ
    ):
        return True
    counts = counts[:, (counts > 0).any(axis=0)]
    levels = least_levels(counts)
    logs = np.log2(counts[(counts > 0).any(axis=1)] + 1)
    change = np.median(np.nanstd(logs, axis=1))
    ratio = 2 ** np.ptp(levels)
    if ratio <= tuning.EQUAL_DEPTH or levels.std() <= tuning.HARMLESS_DEPTH * change:
        return False
    raise UnclearScaleError(
        f"the values look like raw counts, and their columns differ up to {ratio:.1f}-fold in "
        f"level. With {counted(len(counts), 'gene')}, which may be a selection, that can be "
        "sequencing depth or biology. Give the whole table, and name your genes with `genes`. Or "
        "give `transform`: counts if most of these genes do not change, log2 if the values are "
        "normalised already, or none to use them as they are."
    )


def _has_floor(logs: Array) -> bool:
    """As log2(x + 1) has. Centring would give all the genes that lie on it one false pattern."""
    values = evenly_spaced_genes(logs)
    n_lowest = np.count_nonzero(values == np.fmin.reduce(values, axis=None))
    return bool(n_lowest > max(1, tuning.RARE * values.size))
