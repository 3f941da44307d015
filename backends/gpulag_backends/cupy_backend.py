"""The GPU back end. CuPy is imported only when it is opened."""

from typing import Self

from array_api_compat import is_cupy_array

from gpulag_backends.base import Array, Backend

# A formula holds a few dozen temporaries at once, beside the cube and the memory pool's slack.
_TILES_IN_FREE_MEMORY = 128


class CupyBackend(Backend):
    @classmethod
    def open(cls) -> Self:
        import cupy

        device = cupy.cuda.Device()
        # Importing succeeds with no driver, and allocating with no compiler: run a kernel.
        int(cupy.arange(3).sum())
        import array_api_compat.cupy as xp

        free_bytes, total_bytes = device.mem_info
        model = cupy.cuda.runtime.getDeviceProperties(device.id)["name"].decode()
        return cls(
            name="cupy",
            xp=xp,
            device=device,
            hardware=f"{model}, {total_bytes / 2**30:.0f} GiB",
            tile_bytes=free_bytes // _TILES_IN_FREE_MEMORY,
        )

    def to_host(self, array: Array) -> Array:
        return array.get()


def to_numpy(array: Array) -> Array:
    """Bring a user's CuPy array to the host. Anything else is returned as it is."""
    return array.get() if is_cupy_array(array) else array
