"""Data for the page's scripts, compressed. assets/data.js unpacks it."""

import json
import zlib
from base64 import b64encode
from typing import Any

import numpy as np

from gpulag_backends import Array

# Of a float's 52 bits, 20 are kept, which is six digits. The zeros then compress away.
_DROPPED_BITS = 32
_ALIGNMENT = 8
_FASTEST = 1


def pack(data: Any) -> str:
    """JSON whose arrays are references to the bytes that follow it, deflated and in Base64.

    So no text of the user's stands in a script, where it might be taken for code.
    """
    blob = bytearray()

    def refer(array: Array) -> Any:
        if array.ndim == 0:
            return array.item()
        array = _for_javascript(array)
        reference = {"$": [array.dtype.name, len(blob), array.size]}
        blob.extend(array.tobytes() + bytes(-array.nbytes % _ALIGNMENT))
        return reference

    text = json.dumps(data, default=refer, separators=(",", ":"), allow_nan=False).encode()
    text += b" " * (-len(text) % _ALIGNMENT)
    whole = len(text).to_bytes(_ALIGNMENT, "little") + text + blob
    return b64encode(zlib.compress(whole, _FASTEST)).decode()


def _for_javascript(array: Array) -> Array:
    if array.dtype.kind != "f":
        return array.astype(np.int8 if array.dtype.itemsize == 1 else "<i4")
    bits = array.astype("<f8").view("<u8") + (1 << _DROPPED_BITS - 1)
    return (bits >> _DROPPED_BITS << _DROPPED_BITS).view("<f8")
