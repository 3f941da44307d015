"""A cube saved by NumPy."""

import io
import zlib
from zipfile import BadZipFile

import numpy as np

from gpulag.cube import Cube
from gpulag.errors import InputError
from gpulag.limits import require_memory
from gpulag.wording import listed

_KEYS = "values", "genes", "samples", "times"


def read_npz(name: str, content: bytes) -> Cube:
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False) as archive:
            unpacked = sum(each.file_size for each in archive.zip.infolist()) if archive.zip else 0
            require_memory(f"reading {name}", unpacked, "genes, samples or times")
            arrays = {key: archive[key] for key in _KEYS if key in archive}
    except (BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{name} is not a readable .npz file: {error}") from error
    except ValueError as error:
        raise InputError(
            f"{name} is damaged or holds Python objects, which are not safe to load ({error}). "
            "Save labels as text, such as numpy.array(genes, dtype=str)."
        ) from error
    if (values := arrays.pop("values", None)) is None:
        raise InputError(f"{name} has no array 'values'. It has {listed(archive.files) or 'none'}.")
    try:
        return Cube.from_array(values, **{key: np.ravel(labels) for key, labels in arrays.items()})
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
