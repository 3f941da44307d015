"""Options that several commands share, each declared once.

A command takes a whole group by naming its class as the type of a parameter: see `with_groups`.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


class BackendName(StrEnum):
    auto = "auto"
    numpy = "numpy"
    cupy = "cupy"


def _file(meaning: str, metavar: str = "FILE") -> Any:
    # The library says why a file cannot be read.
    return Option(help=meaning, metavar=metavar, readable=False)


def _column(meaning: str) -> Any:
    return Option(help=meaning, metavar="COLUMN")


def _step(flags: str, meaning: str) -> Any:
    return Option(flags, help=f"{meaning}  [default: by --transform]", show_default=False)


Out = Annotated[Path, Option(help="The folder to write.", metavar="DIR")]
Force = Annotated[bool, Option("--force", help="Replace an earlier result in the folder.")]
Quiet = Annotated[bool, Option("--quiet", help="Print only the summary and errors.")]
SavedResult = Annotated[Path, Argument(help="The folder of a result.", readable=False)]
Seed = Annotated[int, Option(help="Seed for random numbers.")]
Threads = Annotated[int | None, Option(help="CPU threads.  [default: all cores]")]
Errors = Annotated[
    Path | None, _file("A table of your own standard errors.  [default: from the replicates]")
]
Period = Annotated[
    float | None,
    Option(help="Time is a circle of this length; 0 for none.  [default: 24 for ZT or CT days]"),
]
Reference = Annotated[
    str | None, Option(help="The sample to compare with.  [default: the first]", metavar="SAMPLE")
]
Scheduler = Annotated[
    str | None,
    Option(help="A Dask scheduler, to spread the shuffled data sets over.", metavar="ADDRESS"),
]


@dataclass(frozen=True)
class Reading:
    data: Annotated[
        Path,
        Argument(
            help="A table (text, .xlsx, GCT, GEO, long), .h5ad, .tab or .npz.", readable=False
        ),
    ]
    design: Annotated[
        Path | None,
        _file(
            "A sheet with the sample and time of each column.  [default: from the data]", "SHEET"
        ),
    ] = None
    by: Annotated[
        list[str] | None,
        _column("A sheet column that makes a sample; repeatable.  [default: condition]"),
    ] = None
    time: Annotated[str, _column("The sheet's column of times.")] = "time"
    time_label: Annotated[
        str | None, _column("A sheet column of real times, if samples share steps but not clocks.")
    ] = None
    gene_column: Annotated[
        str | None, _column("The table's column of gene names.  [default: the first]")
    ] = None
    value_column: Annotated[
        str | None,
        _column("A long table's column of values, or a word that the data's headings share."),
    ] = None

    def keywords(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "data"} | {
            "by": self.by or "condition"
        }


@dataclass(frozen=True)
class Preparing:
    transform: Annotated[
        str,
        Option(
            help="auto judges a table by its values, and stops if in doubt.",
            metavar="auto|none|log2|counts",
        ),
    ] = "auto"
    zeros_missing: Annotated[
        bool | None, _step("--zeros-missing/--no-zeros-missing", "Whether 0 means not quantified.")
    ] = None
    centre: Annotated[
        bool | None, _step("--centre/--no-centre", "Whether to move all columns to one level.")
    ] = None
    log: Annotated[bool | None, _step("--log/--no-log", "Whether to take log2(x + 1).")] = None
    min_expression: Annotated[
        float | None,
        Option(help="Set aside genes below this everywhere.  [default: 1 for counts and FPKM]"),
    ] = None
    genes: Annotated[
        Path | None, _file("Analyse only these, one name on each line. All are normalised first.")
    ] = None


@dataclass(frozen=True)
class Roles:
    control: Annotated[
        str | None, Option(help="A sample to subtract from each of the others.", metavar="SAMPLE")
    ] = None
    subject: Annotated[
        str | None,
        _column("The sheet's column of individuals, or none.  [default: subject, donor, ...]"),
    ] = None
    adjust: Annotated[
        list[str] | None,
        _column("A sheet column whose effect to remove, or none; repeatable.  [default: batch]"),
    ] = None
    covariate: Annotated[
        list[str] | None, _column("A sheet column of numbers whose effect to remove; repeatable.")
    ] = None


@dataclass(frozen=True)
class Running:
    gene_sets: Annotated[
        Path | None, _file("Test each cluster for enrichment in these sets.", "FILE.gmt")
    ] = None
    seed: Seed = 0
    backend: Annotated[
        BackendName, Option(help="auto takes a GPU if one works and the job is large.")
    ] = BackendName.auto
    threads: Threads = None


@dataclass(frozen=True)
class Writing:
    out: Out
    no_report: Annotated[bool, Option("--no-report", help="Write no report.html.")] = False
    force: Force = False
    quiet: Quiet = False


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter as options, and gather them again."""

    @wraps(command)
    def gathering(**given: Any) -> None:
        _call(command, given)

    parameters = _flatten(command)
    gathering.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathering.__annotations__ = {each.name: each.annotation for each in parameters}
    return gathering


def _flatten(function: Any) -> list[inspect.Parameter]:
    flat = []
    for each in inspect.signature(function).parameters.values():
        is_group = is_dataclass(each.annotation)
        flat += _flatten(each.annotation) if is_group else [each.replace(kind=each.KEYWORD_ONLY)]
    return flat


def _call(function: Any, given: dict[str, Any]) -> Any:
    return function(
        **{
            name: _call(each.annotation, given) if is_dataclass(each.annotation) else given[name]
            for name, each in inspect.signature(function).parameters.items()
        }
    )
