"""Range checks for options."""

import math
from collections.abc import Iterable
from numbers import Integral, Real

from gpulag.errors import ParameterError


def whole_number(name: str, value: object, *, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ParameterError(f"`{name}` must be a whole number of at least {least}, not {value!r}")
    return int(value)


def optional_count(name: str, value: object) -> int | None:
    return None if value is None else whole_number(name, value, least=1)


def optional_flag(name: str, value: object) -> bool | None:
    if value not in (None, True, False):
        raise ParameterError(f"`{name}` must be True, False or None, not {value!r}")
    return None if value is None else bool(value)


def real_number(name: str, value: object, *, most: float = math.inf) -> float:
    """Accept a finite number from 0 to `most`."""
    if not isinstance(value, Real) or not math.isfinite(value) or not 0 <= float(value) <= most:
        allowed = "of at least 0" if math.isinf(most) else f"from 0 to {most:g}"
        raise ParameterError(f"`{name}` must be a number {allowed}, not {value!r}")
    return float(value)


def rate(name: str, value: object) -> float:
    if not 0 < (number := real_number(name, value, most=1)) < 1:
        raise ParameterError(f"`{name}` must lie between 0 and 1, not be {value!r}")
    return number


def one_of(name: str, value: object, allowed: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise ParameterError(f"`{name}` must be one of {', '.join(allowed)}, not {value!r}")
    return value


def names_once(names: str | Iterable[str] | None) -> list[str]:
    """One name or several, without repeats."""
    return list(dict.fromkeys([names] if isinstance(names, str) else names or ()))
