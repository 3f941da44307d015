"""A file's bytes, with its checksum."""

import os
from hashlib import sha256
from os import PathLike
from pathlib import Path

from gpulag.errors import InputError
from gpulag.limits import require_memory

# The bytes as read, as text, and as values.
_COPIES = 3
_GZIP = b"\x1f\x8b"


def load_file(path: str | PathLike[str], inputs: list[dict[str, str]]) -> tuple[str, bytes]:
    """A file's name and content. Its checksum is added to `inputs`."""
    try:
        with Path(path).expanduser().open("rb") as file:
            _require_room(path, os.fstat(file.fileno()).st_size)
            content = file.read()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if content.startswith(_GZIP):
        # It ends with its full size. In a file that is cut short, those bytes mean nothing.
        _require_room(path, min(int.from_bytes(content[-4:], "little"), 20 * len(content)))
    inputs.append({"name": Path(path).name, "sha256": sha256(content).hexdigest()})
    return str(path), content


def _require_room(path: str | PathLike[str], size: int) -> None:
    require_memory(f"reading {path}", _COPIES * size, "genes or columns")
