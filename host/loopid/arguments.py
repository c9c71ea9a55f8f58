"""Turn what users pass into checked float64 arrays and numbers. Rows count from 0."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]  # always float64, which numpy's stubs lose track of in linear algebra


def real_array(name: str, values: ArrayLike) -> Array:
    """`values` as float64, in any shape; the error names the first row that is no number."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be real numbers{_first_bad_row(values)}: {error}") from None
    mask = getattr(values, "mask", None)  # a masked array's missing values
    return np.where(mask, np.nan, array) if isinstance(mask, np.ndarray) else array


def finite_array(name: str, values: ArrayLike) -> Array:
    array = real_array(name, values)
    if not np.isfinite(array).all():
        index = tuple(np.argwhere(~np.isfinite(array))[0])
        place = ", ".join(f"{axis} {i}" for axis, i in zip(("row", "column"), index, strict=False))
        value = "NaN" if np.isnan(array[index]) else "an infinity"
        raise ValueError(f"{name} has {value} in {place}" if place else f"{name} is {value}")
    return array


def _first_bad_row(values: Any) -> str:
    """Where a list or an object array stops being a table of numbers."""
    if not np.iterable(values) or isinstance(values, str | dict):
        return ""
    shapes = set()
    for row, item in enumerate(getattr(values, "values", values)):
        try:
            shapes.add(np.asarray(item).astype(np.complex128).shape)
        except (TypeError, ValueError, OverflowError):
            return f", but row {row} is not"
        if len(shapes) > 1:
            return f" in rows of one length, but row {row} differs"
    return ""


def table(name: str, values: ArrayLike, finite: bool = True) -> Array:
    """`values` as (rows, columns); a flat sequence is one column."""
    array = finite_array(name, values) if finite else real_array(name, values)
    if array.ndim == 1:
        return array[:, None]
    if array.ndim != 2 or array.shape[1] == 0:
        raise ValueError(f"{name} must have shape (rows,) or (rows, columns), not {array.shape}")
    return array


def column(name: str, values: ArrayLike) -> Array:
    """`values` as (rows,)."""
    array = table(name, values)
    if array.shape[1] != 1:
        raise ValueError(f"{name} must be one column, not {array.shape[1]}")
    return array[:, 0]


def same_rows(name: str, values: Array, other_name: str, other: Array) -> None:
    if len(values) != len(other):
        raise ValueError(
            f"{name} has {len(values)} rows but {other_name} has {len(other)}: "
            f"row {min(len(values), len(other))} is missing from one of them"
        )


def row_weights(weights: ArrayLike | None, y: Array) -> Array | None:
    """One weight for each row of `y`, or None for equal weights."""
    if weights is None:
        return None
    array = column("weights", weights)
    same_rows("weights", array, "y", y)
    if (array < 0).any():
        row = int(np.argmax(array < 0))
        raise ValueError(f"weights must not be negative, but row {row} is {array[row]:g}")
    return array


def regression(
    X: ArrayLike, y: ArrayLike, weights: ArrayLike | None
) -> tuple[Array, Array, Array | None]:
    """The checked arguments of an estimator: X (rows, n), y (rows, m) and the weights."""
    regressors, outputs = table("X", X), table("y", y)
    same_rows("X", regressors, "y", outputs)
    if len(outputs) == 0:
        raise ValueError("X and y have no rows")
    return regressors, outputs, row_weights(weights, outputs)


def like_y(result: Array, y: ArrayLike) -> Array:
    """Drop the last axis, that of the outputs, where the caller's `y` was flat."""
    return result[..., 0] if result.shape[-1] == 1 and np.ndim(y) == 1 else result


def whole_number(name: str, value: Any, minimum: int = 0, maximum: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}, not {value!r:.40}")
    if maximum is not None and int(value) > maximum:
        raise ValueError(f"{name} must be at most {maximum}, not {value!r:.40}")
    return int(value)


def positive_number(name: str, value: Any, maximum: float = math.inf) -> float:
    if not isinstance(value, Real) or not 0 < float(value) <= maximum or math.isinf(value):
        bound = "finite" if math.isinf(maximum) else f"at most {maximum:g}"
        raise ValueError(f"{name} must be above 0 and {bound}, not {value!r}")
    return float(value)
