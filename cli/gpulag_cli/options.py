"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class BackendName(StrEnum):
    auto = "auto"
    numpy = "numpy"
    cupy = "cupy"


Data = Annotated[
    Path,
    Argument(help="A table (text, .xlsx, GCT, GEO, long), .h5ad, .tab or .npz.", readable=False),
]
Out = Annotated[Path, Option(help="The folder to write.", metavar="DIR")]
Design = Annotated[
    Path | None,
    Option(
        help="A sheet with the sample and time of each column.  [default: from the data]",
        metavar="SHEET",
        readable=False,
    ),
]
By = Annotated[
    list[str] | None,
    Option(
        help="A sheet column that makes a sample; repeatable.  [default: condition]",
        metavar="COLUMN",
    ),
]
Time = Annotated[str, Option(help="The sheet's column of times.", metavar="COLUMN")]
TimeLabel = Annotated[
    str | None,
    Option(
        help="A sheet column of real times, if samples share steps but not clocks.",
        metavar="COLUMN",
    ),
]
Transform = Annotated[
    str,
    Option(
        help="auto judges a table by its values, and says what it did.",
        metavar="auto|none|log2|counts",
    ),
]
MinExpression = Annotated[
    float | None,
    Option(help="Set aside genes below this everywhere.  [default: 1 for counts and FPKM]"),
]
Backend = Annotated[BackendName, Option(help="auto takes a GPU if one works and the job is large.")]
Threads = Annotated[int | None, Option(help="CPU threads.  [default: all cores]")]
Scheduler = Annotated[
    str | None,
    Option(help="A Dask scheduler, to spread the shuffled data sets over.", metavar="ADDRESS"),
]
Seed = Annotated[int, Option(help="Seed for random numbers.")]
GeneSets = Annotated[
    Path | None,
    Option(
        help="Test each cluster for enrichment in these sets.", metavar="FILE.gmt", readable=False
    ),
]
NoReport = Annotated[bool, Option("--no-report", help="Write no report.html.")]
Force = Annotated[bool, Option("--force", help="Replace an earlier result in the folder.")]
Quiet = Annotated[bool, Option("--quiet", help="Print only the summary and errors.")]
