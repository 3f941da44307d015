"""The real `CupyBackend`, with twin arrays in place of CuPy's."""

from dataclasses import replace
from functools import partial

import numpy as np

from dry_run.ledger import LEDGER
from dry_run.twins import CURRENT, on_both
from gpulag_backends.cupy_backend import CupyBackend


class TwinFunction:
    def __init__(self, name, *sides):
        self._name, self._sides = name, sides

    def __call__(self, *args, **options):
        if CURRENT.side is not None:
            return self._sides[CURRENT.side](*args, **options)
        return on_both(self._name, *self._sides, *args, **options)

    def __getattr__(self, name):
        """For a ufunc's methods, such as `add.at`, and for a module such as `linalg`."""
        return TwinFunction(f"{self._name}.{name}", *(getattr(each, name) for each in self._sides))


class TwinNamespace:
    def __init__(self, xp):
        self._xp = xp

    def __getattr__(self, name):
        found = getattr(self._xp, name)
        is_plain = isinstance(found, type | float | None) or name in ("finfo", "iinfo")
        if not is_plain:
            found = TwinFunction(name, _upload if name == "asarray" else getattr(np, name), found)
        setattr(self, name, found)
        return found


def _upload(array, **options):
    """A device holds a copy, which later changes on the host do not reach."""
    return np.asarray(array, **options | {"copy": True})


class DryBackend(CupyBackend):
    @classmethod
    def open(cls, cpu_threads=None):
        real = super().open(cpu_threads)
        return replace(real, xp=TwinNamespace(real.xp))

    def fuse(self, formula):
        LEDGER.enter({"fusions": 1})
        return partial(on_both, "a fused formula", formula, super().fuse(formula))
