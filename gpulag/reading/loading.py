"""A file's bytes, with its checksum."""

import os
from hashlib import sha256
from os import PathLike
from pathlib import Path

from gpulag.errors import InputError
from gpulag.limits import require_readable


def load_file(path: str | PathLike[str], inputs: list[dict[str, str]]) -> tuple[str, bytes]:
    """A file's name and content. Its checksum is added to `inputs`."""
    try:
        with Path(path).expanduser().open("rb") as file:
            require_readable(str(path), os.fstat(file.fileno()).st_size)
            content = file.read()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    inputs.append({"name": Path(path).name, "sha256": sha256(content).hexdigest()})
    return str(path), content
