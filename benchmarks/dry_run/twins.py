"""Arrays that are on CuPy and NumPy at once. Each call runs on both, and must agree in form."""

import operator
import threading
from functools import partial
from time import thread_time

import cupy
import numpy as np

from dry_run.driver import CARD
from dry_run.ledger import LEDGER, bytes_moved

NUMPY, CUPY = 0, 1
ARITHMETIC = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift"
OTHER_OPERATORS = "lt le gt ge eq ne neg pos abs invert getitem setitem"

_one_call_at_a_time = threading.Lock()


class _Current(threading.local):
    side = None
    """While a call runs on one library. A formula then finds that library behind `xp`."""


CURRENT = _Current()


class Twin:
    __array_ufunc__ = None

    def __init__(self, on_numpy, on_cupy):
        self.sides = on_numpy, on_cupy

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        if name in ("T", "mT"):
            return on_both(name, *[operator.attrgetter(name)] * 2, self)
        found = getattr(self.sides[CUPY], name)
        if not callable(found):
            return found
        methods = getattr(np.ndarray, name, None), getattr(cupy.ndarray, name)
        if name == "get":
            return partial(on_both, name, np.ndarray.copy, methods[CUPY], self)
        return partial(on_both, name, *methods, self)

    def __del__(self):
        # Freeing NumPy's copy is no work of the host's, on a real device.
        start = thread_time()
        self.sides = None
        LEDGER.seconds += thread_time() - start

    def __len__(self):
        return len(self.sides[CUPY])

    def __array__(self, *_, **__):
        raise TypeError("CuPy does not turn an array into NumPy's unasked: use to_host")


def _add_operators():
    def add(name, function):
        call = name.strip("_")
        setattr(Twin, name, lambda *operands: on_both(call, function, function, *operands))

    for name in ARITHMETIC.split():
        forward = getattr(operator, f"__{name}__")
        add(f"__{name}__", forward)
        add(f"__r{name}__", lambda right, left, forward=forward: forward(left, right))
        add(f"__i{name}__", getattr(operator, f"__i{name}__"))
    for name in OTHER_OPERATORS.split():
        add(f"__{name}__", getattr(operator, name))
    for convert in (bool, int, float):
        add(f"__{convert.__name__}__", convert)


_add_operators()


def on_both(call, in_numpy, in_cupy, /, *args, **options):
    if CURRENT.side is not None:
        raise TypeError("a fused formula must take each of its arrays as an argument")
    start = thread_time()
    expected = _run(NUMPY, in_numpy, args, options)
    with _one_call_at_a_time:
        CARD.counts.clear()
        CARD.reply = _size_of_result(call, args, expected)
        try:
            found = _run(CUPY, in_cupy, args, options)
        except Exception as error:
            error.add_note(f"CuPy refused {call}, which NumPy accepts")
            raise
        if CARD.counts["launches"]:
            arrays = _arrays(_side((args, list(options.values())), CUPY)), _arrays(found)
            CARD.counts["bytes_moved"] = bytes_moved(call, *arrays)
        LEDGER.enter(+CARD.counts)
        outcome = _paired(call, expected, found)
        LEDGER.seconds += thread_time() - start
    return outcome


def _run(side, function, args, options):
    CURRENT.side = side
    try:
        with np.errstate(all="ignore"):  # as on a GPU
            return function(*_side(args, side), **{k: _side(v, side) for k, v in options.items()})
    finally:
        CURRENT.side = None


def _side(value, side):
    if isinstance(value, Twin):
        return value.sides[side]
    if isinstance(value, tuple | list):
        return (list if isinstance(value, list) else tuple)(_side(each, side) for each in value)
    return "cpu" if side == NUMPY and isinstance(value, cupy.cuda.Device) else value


def _arrays(value):
    if isinstance(value, tuple | list):
        return [array for each in value for array in _arrays(each)]
    return [value] if isinstance(value, cupy.ndarray) else []


def _size_of_result(call, args, expected):
    if call in ("getitem", "setitem") and getattr(args[1], "dtype", None) == np.bool:
        return int(np.count_nonzero(_side(args[1], NUMPY)))
    first = expected[0] if isinstance(expected, tuple) and expected else expected
    return len(first) if isinstance(first, np.ndarray) and first.ndim else 0


def _paired(call, expected, found):
    if isinstance(found, tuple | list) and _arrays(found):
        pairs = [_paired(call, *pair) for pair in zip(expected, found, strict=True)]
        return type(found)(*pairs) if hasattr(found, "_fields") else tuple(pairs)
    if not isinstance(found, cupy.ndarray):
        return expected
    expected = np.asarray(expected)
    if (expected.shape, expected.dtype) != (found.shape, found.dtype):
        forms = (f"{each.dtype} {each.shape}" for each in (expected, found))
        LEDGER.fault(call, "NumPy gives {}, and CuPy {}".format(*forms))
        found = cupy.empty(expected.shape, expected.dtype)
    return Twin(expected, found)
