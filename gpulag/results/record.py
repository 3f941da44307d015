"""The record of a run, which becomes run.json. docs/output.md explains its keys."""

from typing import Any, TypedDict

from gpulag.preparation.scale import Scale
from gpulag.preparation.steps import Steps

FORMAT = 3


class InputFile(TypedDict):
    name: str
    sha256: str


class RunRecord(TypedDict, total=False):
    """What every kind of result records. A simulation's truth has only the first four keys."""

    format: int
    version: str
    command: str
    command_line: str
    """From a command: as typed, but with files named without their folders."""
    python_call: str
    """The same analysis, in Python."""
    parameters: dict[str, Any]
    preparation: Steps
    backend: str
    backend_reason: str
    hardware: str
    inputs: list[InputFile]
    shape: list[int]
    samples: list[str]
    times: list[str]
    library_weights: bool
    """Whether they were estimated."""
    annotations: list[str]
    applied: dict[str, Any]
    """From `apply`: the command, version and inputs of the result that it applied."""
    notes: list[str]
    timings: dict[str, float]


def recorded_steps(run: RunRecord) -> Steps:
    """Up to 0.3.0, a record named its steps only among its parameters and notes."""
    if "preparation" in run:
        return run["preparation"]
    options, notes = run["parameters"], " ".join(run["notes"])
    is_counts = options["transform"] == "counts"
    is_logged = options["transform"] == "log2" or (is_counts and run["command"] != "mine")
    return Steps(
        scale=(Scale.LINEAR if is_counts or is_logged else Scale.UNKNOWN).value,
        zeros_missing=False,
        empty_libraries_missing="hold no reads at all" in notes,
        depth=is_counts,
        centre="all columns are moved to one median" in notes,
        min_expression=options["min_expression"],
        log=is_logged,
    )
