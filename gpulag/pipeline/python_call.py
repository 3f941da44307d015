"""The Python that repeats a run, for its record and the report's methods."""

from dataclasses import fields
from typing import Any

import gpulag
from gpulag.calls import as_call
from gpulag.cube import Cube
from gpulag.pipeline.analysis import Analysis
from gpulag.pipeline.options import Options

_FUNCTIONS = {"modules": "find_modules", "timing": "time_genes"}


def python_call(analysis: Analysis[Any], cube: Cube, options: Options, used: dict[str, Any]) -> str:
    """An option is as it was given, if the analysis keeps it under that name, and else as used."""
    function = getattr(gpulag, _FUNCTIONS.get(analysis.command, analysis.command))
    own = {name: getattr(analysis, name, value) for name, value in used.items()}
    own |= vars(analysis.roles) if "control" in used else {}
    shared = {
        each.name: getattr(options.steps, each.name)
        for each in fields(options.steps)
        if getattr(options.steps, each.name) != each.default
    }
    shared |= {"genes": options.genes, "gene_sets": options.gene_sets, "seed": options.seed or None}
    call = f"result = {as_call(function, {'data': cube} | own, **shared)}"
    return f"data = {cube.source['call']}\n{call}" if "call" in cube.source else call
