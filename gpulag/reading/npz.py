"""A cube saved by NumPy."""

import io
import zlib
from zipfile import BadZipFile

import numpy as np

from gpulag.cube import Cube
from gpulag.errors import InputError
from gpulag.limits import require_memory
from gpulag.wording import listed


def read_npz(name: str, content: bytes) -> Cube:
    axes = "genes", "samples", "times"
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False) as archive:
            unpacked = sum(each.file_size for each in archive.zip.infolist()) if archive.zip else 0
            require_memory(f"reading {name}", unpacked, "genes, samples or times")
            labels = {key: np.ravel(archive[key]) for key in axes if key in archive}
            values = archive.get("values")
    except (BadZipFile, zlib.error, EOFError, ValueError) as error:
        advice = "Save labels as text, since Python objects are not safe to load."
        raise InputError(f"{name} is not a readable .npz file: {error}. {advice}") from error
    if values is None:
        raise InputError(f"{name} has no array 'values'. It has {listed(archive.files) or 'none'}.")
    try:
        return Cube.from_array(values, **labels)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
