"""The command as it was given, for the record. It names no folder or host, so it can be shared."""

import shlex
from pathlib import Path
from typing import Any

import typer

# These say where a run took place or how it spoke, and change no result.
_LEFT_OUT = ("scheduler", "force", "quiet", "no_report")


def command_line(context: typer.Context, values: dict[str, Any]) -> str:
    """`values` are the options as the command got them, so that files are `Path`s."""
    words = ["gpulag", str(context.command.name)]
    for parameter in context.command.params:
        name = str(parameter.name)
        source = context.get_parameter_source(name)
        if source is not None and source.name == "COMMANDLINE" and name not in _LEFT_OUT:
            words += _words(parameter, values.get(name, context.params[name]))
    return shlex.join(words)


def _words(parameter: Any, value: Any) -> list[str]:
    if isinstance(value, list | tuple):
        return [word for each in value for word in _words(parameter, each)]
    if isinstance(value, bool):
        return [(parameter.opts if value else parameter.secondary_opts)[0]]
    text = value.name if isinstance(value, Path) else str(value)
    return [text] if parameter.param_type_name == "argument" else [parameter.opts[0], text]
