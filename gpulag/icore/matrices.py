"""Users' arrays and DataFrames of genes × conditions."""

import numpy as np

from gpulag.cube import real_numbers
from gpulag.errors import InputError
from gpulag_backends import Array


def as_matrix(values: Array) -> Array:
    numbers = real_numbers(values, "the data")
    if numbers.ndim != 2 or numbers.size == 0:
        raise InputError(
            f"the data must have two non-empty axes [gene, condition], not {numbers.shape}"
        )
    return numbers


def errors_like(values: Array, errors: Array, shape: tuple[int, ...]) -> Array:
    """`errors` in the `shape` of `values`. pandas objects are matched by their labels."""
    if hasattr(values, "reindex") and hasattr(errors, "reindex") and errors.ndim == 1:
        by_condition = values.columns.isin(errors.index).all()
        errors = errors.to_frame().T if by_condition else errors.to_frame()
    if hasattr(values, "reindex") and hasattr(errors, "reindex"):
        for axis, (ours, theirs) in enumerate(zip(values.axes, errors.axes, strict=True)):
            if ours.equals(theirs) or len(theirs) == 1:
                continue
            if not theirs.is_unique or not ours.isin(theirs).all():
                raise InputError(
                    f"the {('rows', 'columns')[axis]} of `errors` cannot be matched to the data's "
                    "by their labels. To match them by position, pass an array."
                )
            errors = errors.reindex(ours, axis=axis)
    numbers = real_numbers(errors, "`errors`")
    if numbers.ndim == 1 and shape[0] == shape[1]:
        raise InputError("`errors` could be for genes or conditions: make it a column or a row")
    if (numbers < 0).any():
        raise InputError("`errors` must be standard errors, but some are negative")
    try:
        return np.broadcast_to(numbers, shape)
    except ValueError as error:
        raise InputError(f"`errors` has shape {numbers.shape}, but the data has {shape}") from error
