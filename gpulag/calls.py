"""A call of a public function as text, for the record. Like a command line, it names no folder."""

import inspect
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

_FILES = "path", "design", "genes", "gene_sets", "errors"


def as_call(function: Callable[..., Any], given: Mapping[str, Any], **more: Any) -> str:
    """With the first of `given`, those that the function names, and `more`, unless at a default.

    A table or other object stands as a variable with its parameter's name.
    """
    parameters = inspect.signature(function).parameters
    (first, data), *rest = given.items()
    words = [_spelled(first, data) or "data"]
    for name, value in [
        *((name, value) for name, value in rest if name in parameters),
        *more.items(),
    ]:
        default = parameters[name].default if name in parameters else None
        if (text := _spelled(name, value)) != _spelled(name, default):
            words.append(f"{name}={text or name}")
    return f"gpulag.{function.__name__}({', '.join(words)})"


def _spelled(name: str, value: Any) -> str | None:
    if name in _FILES and value is not None:
        return repr(Path(value).name) if isinstance(value, str | PathLike) else None
    if isinstance(value, list | tuple):
        return repr(value[0] if len(value) == 1 else list(value))
    is_plain = value is None or isinstance(value, str | int | float)
    return repr(value) if is_plain else None
