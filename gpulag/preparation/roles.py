"""The control, and the sheet's columns of subjects, batches and covariates."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from gpulag.cube import Cube
from gpulag.errors import InputError, ParameterError
from gpulag.parameters import names_once
from gpulag.preparation.clock import sample_times
from gpulag.reading.grid import finder
from gpulag.reading.numbers import MISSING
from gpulag.stats.design import Design, first_listings, indicators
from gpulag.wording import listed
from gpulag_backends import Array

_SUBJECT = re.compile(r"(subject|donor|patient|individual|animal|mouse)([\W_]?id)?", re.IGNORECASE)
_BATCH = re.compile(r"batch([\W_]?id)?", re.IGNORECASE)
_OFF = "none"
_BLANK = MISSING - {"none", "None", "NONE"}


@dataclass(frozen=True)
class RoleRequest:
    """The user's options. Without them, the sheet's headings name the subjects and the batch."""

    control: str | None = None
    subject: str | None = None
    adjust: Sequence[str] = ()
    covariate: Sequence[str] = ()

    @classmethod
    def of(
        cls,
        control: object = None,
        subject: object = None,
        adjust: str | Sequence[str] = (),
        covariate: str | Sequence[str] = (),
    ) -> Self:
        return cls(
            None if control is None else str(control),
            None if subject is None else str(subject),
            names_once(adjust),
            names_once(covariate),
        )

    @classmethod
    def recorded(cls, parameters: Mapping[str, Any]) -> Self:
        """What repeats a run, and takes no default that the run did not."""
        adjust = [*parameters.get("adjust", ()), _OFF]
        subject = parameters.get("subject") or _OFF
        control = parameters.get("start", parameters.get("control"))
        return cls(control, subject, adjust, parameters.get("covariate", ()))

    @property
    def names_columns(self) -> bool:
        return bool({self.subject, *self.adjust, *self.covariate} - {None, _OFF})


@dataclass(frozen=True)
class Roles:
    """As a run used them, with each column named as the sheet spells it."""

    control: str | None = None
    subject: str | None = None
    adjust: Sequence[str] = ()
    covariate: Sequence[str] = ()
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each of those columns, its cell for each library."""
    start: str | None = None
    """A sample with only the first time, whose libraries became the others' start."""

    @property
    def parameters(self) -> dict[str, Any]:
        lists = {"adjust": list(self.adjust), "covariate": list(self.covariate)}
        start = {} if self.start is None else {"start": self.start}
        return {"control": self.control, "subject": self.subject} | lists | start

    def design(self, cube: Cube) -> Design:
        sample, time = np.divmod(cube.slots, len(cube.times))
        effects = {name: indicators(self.labels[name])[:, 1:] for name in self.adjust}
        effects |= {name: standardised(as_numbers(self.labels[name])) for name in self.covariate}
        return Design(
            sample,
            time,
            _originals(cube, time),
            effects,
            None if self.subject is None else _subjects(self.labels[self.subject]),
            None if self.control is None else cube.samples.index(self.control),
            None if self.subject is None else sample_times(cube)[0][sample, time],
        )


def resolve_roles(cube: Cube, request: RoleRequest) -> tuple[Roles, list[str]]:
    """Raise for a column that the user named and the design cannot use. Skip one they did not."""
    labels: dict[str, list[str]] = {}
    covariate = [_read(cube, name, "covariate", labels) for name in request.covariate]
    for name in covariate:
        if len(wrong := np.flatnonzero(~np.isfinite(as_numbers(labels[name])))):
            raise InputError(
                f"`covariate` needs numbers, but {name!r} is {labels[name][wrong[0]]!r} for "
                f"{cube.column_names[wrong[0]]!r}. Give a column of labels as `adjust`."
            )
    subject = request.subject or _headed(cube, _SUBJECT, unless=covariate)
    subject = None if subject in (None, _OFF) else _read(cube, str(subject), "subject", labels)
    adjust = [_read(cube, name, "adjust", labels) for name in request.adjust if name != _OFF]
    adjust = [name for name in dict.fromkeys(adjust) if name != subject]
    roles, notes = Roles(request.control, subject, adjust, covariate, labels), []
    design = roles.design(cube)
    _require_no_confounding(design, covariate)
    if subject and not replace(design, effects={}).subject_effects.size:
        roles = replace(roles, subject=None)
        if len(set(labels[subject])) < design.is_counted.sum():
            notes.append(
                f"Warning: the conditions cannot be told from their {subject!r}, as each has "
                "only one. The q-values hold for these individuals, and not for others like them."
            )
    batch = None if _OFF in request.adjust else _headed(cube, _BATCH, unless=[*labels])
    if batch and cube.sheet is not None:
        labels[batch] = cube.sheet[batch].tolist()
        wider = replace(roles, adjust=[*adjust, batch])
        if set(labels[batch]) & _BLANK:
            notes.append(f"Warning: {batch!r} has empty cells, so it is not adjusted for.")
        elif design.is_confounded(np.hstack([*wider.design(cube).effects.values()])):
            notes.append(
                f"Warning: some conditions differ exactly as {batch!r} does, so it is not "
                "adjusted for. A difference between them may be one of batch."
            )
        elif len(set(labels[batch])) > 1:
            roles = wider
    used = [*roles.adjust, *roles.covariate, *filter(None, [roles.subject])]
    roles = replace(roles, labels={name: labels[name] for name in used})
    return roles, _describe(roles, design) + notes + _on_copies(cube, design)


def as_numbers(cells: Sequence[str]) -> Array:
    """NaN for a cell that is no number. A sheet from much of Europe has decimal commas."""
    texts = pd.Series(cells, dtype=str).str.replace(r"^(-?\d+),(\d+)$", r"\1.\2", regex=True)
    return pd.to_numeric(texts, errors="coerce").to_numpy(float)


def standardised(numbers: Array) -> Array:
    """[library, 1]"""
    return ((numbers - numbers.mean()) / (numbers.std() or 1))[:, None]


def _originals(cube: Cube, time: Array) -> Array:
    """One pasted column is a slip, so another condition's copies count only if all of it is."""
    original, own = first_listings(cube.columns, time), np.arange(len(time))
    names = np.array(cube.column_names)
    is_meant = (cube.slots == cube.slots[original]) | (names == names[original])
    return np.where(is_meant | ~np.isin(cube.slots, cube.slots[original == own]), original, own)


def _subjects(cells: Sequence[str]) -> Array:
    """A library with no subject is taken to have one of its own."""
    keys = [(at,) if cell in _BLANK else cell for at, cell in enumerate(cells)]
    return pd.factorize(pd.Series(keys, dtype=object))[0]


def _headed(cube: Cube, pattern: re.Pattern[str], unless: Sequence[str]) -> str | None:
    headings = [] if cube.sheet is None else list(cube.sheet.columns)
    free = (each for each in headings if each not in unless and headings.count(each) == 1)
    return next(filter(pattern.fullmatch, free), None)


def _read(cube: Cube, name: str, option: str, labels: dict[str, list[str]]) -> str:
    """Add a column to `labels`, and return its heading."""
    if cube.sheet is None:
        raise InputError(f"`{option}` names columns of a design sheet, but the data has none")
    header = list(cube.sheet.columns)
    if (at := finder("the design sheet", header)(name)) is None:
        raise InputError(
            f"the design sheet has no column {name!r}. It has {listed(header, most=12)}: "
            f"choose with `{option}`."
        )
    cells = cube.sheet.iloc[:, at]
    if option != "subject" and (empty := cells.isin(_BLANK)).any():
        raise InputError(f"the design sheet has no {header[at]!r} for {listed(cells.index[empty])}")
    labels[header[at]] = cells.tolist()
    return header[at]


def _require_no_confounding(design: Design, covariates: Sequence[str]) -> None:
    effects = design.effects
    for names in filter(None, (*([name] for name in effects), list(effects))):
        if design.is_confounded(np.hstack([effects[name] for name in names])):
            subject = f"{listed(names)} {'is' if len(names) == 1 else 'together are'}"
            advice = (
                "Leave it out of `covariate`."
                if set(names) <= set(covariates)
                else "Leave it out of `adjust`. Each distinct value is a level: give a number as "
                "`covariate`, and individuals as `subject`."
            )
            raise InputError(
                f"{subject} confounded with the conditions: some conditions differ exactly as it "
                f"does, so removing its effect would remove theirs. {advice}"
            )


def _describe(roles: Roles, design: Design) -> list[str]:
    notes = []
    if roles.control is not None:
        notes.append(f"Each sample is taken less {roles.control!r} at the same time.")
    if roles.subject:
        layout = "nested in" if design.is_nested else "crossed with"
        notes.append(f"The subjects are those of {roles.subject!r}, {layout} the conditions.")
    if removed := [*roles.adjust, *roles.covariate]:
        notes.append(f"Removed the effects of {listed(removed)} from each gene, by least squares.")
    return notes


def _on_copies(cube: Cube, design: Design) -> list[str]:
    names, original = cube.column_names, first_listings(cube.columns, design.time)
    copies = [at for at, first in enumerate(original) if names[at] != names[first]]
    wordings = {
        False: "The columns {} are copies of {}, so they count once.",
        True: "Warning: the columns {} are copies of {}, which are in another condition.",
    }
    return [
        wording.format(listed(names[at] for at in some), listed(names[original[at]] for at in some))
        for is_counted, wording in wordings.items()
        if (some := [at for at in copies if design.is_counted[at] == is_counted])
    ]


def require_sample(cube: Cube, option: str, name: str | None) -> None:
    if name is not None and name not in cube.samples:
        raise ParameterError(
            f"`{option}` is {name!r}, but the samples are {listed(cube.samples, most=12)}"
        )
