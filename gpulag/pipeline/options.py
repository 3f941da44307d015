"""The options that every analysis takes."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from os import PathLike
from typing import Any, Self, TypedDict

from gpulag.parameters import optional_count, whole_number
from gpulag.pipeline.enrichment import GeneSets
from gpulag.preparation.choice import StepRequest
from gpulag_backends import Backend


class PreparationOptions(TypedDict, total=False):
    transform: str
    zeros_missing: bool | None
    centre: bool | None
    log: bool | None
    min_expression: float | None
    genes: str | PathLike[str] | Iterable[str] | None


class SharedOptions(PreparationOptions, total=False):
    """Keywords of `mine`, `cluster` and `find_modules`.

    transform: "none", "log2", "counts" or, by default, "auto", which judges a table's values.
    zeros_missing, centre, log: True asks for that step, and False turns it off.
    min_expression: Set aside genes below this everywhere. By default 1 for counts and FPKM.
    genes: Analyse only these, from a file or a list. The whole table is normalised first.
    gene_sets: A GMT file, or terms with their genes, to test each cluster for enrichment.
    seed: Seeds all random numbers. By default 0.
    backend: "auto" (the default), "numpy" or "cupy".
    threads: For the CPU. By default, one for each core.
    progress: Show progress bars on stderr.
    """

    gene_sets: GeneSets | None
    seed: int
    backend: str | Backend
    threads: int | None
    progress: bool


@dataclass(frozen=True)
class Options:
    """`SharedOptions`, checked, and with their defaults."""

    steps: StepRequest
    genes: str | PathLike[str] | Iterable[str] | None = None
    gene_sets: GeneSets | None = None
    seed: int = 0
    backend: str | Backend = "auto"
    threads: int | None = None
    progress: bool = False

    @classmethod
    def of(cls, given: PreparationOptions) -> Self:
        rest: dict[str, Any] = dict(given)
        if unknown := sorted(rest.keys() - SharedOptions.__annotations__.keys()):
            raise TypeError(f"got an unexpected keyword argument {unknown[0]!r}")
        steps = {
            each.name: rest.pop(each.name) for each in fields(StepRequest) if each.name in rest
        }
        rest["seed"] = whole_number("seed", rest.get("seed", cls.seed), least=0)
        rest["threads"] = optional_count("threads", rest.get("threads"))
        return cls(StepRequest(**steps), **rest)
