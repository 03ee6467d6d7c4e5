"""Limits, and the checks that every setting and array passes on its way in."""

import math
from collections.abc import Sequence
from contextlib import suppress
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from corebound.errors import InputError, UnsupportedError
from corebound.numerics import machine

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Seed: TypeAlias = "int | np.random.Generator"

MAX_N = 2_000_000_000
MAX_D = 100_000
MAX_K = 10_000
MAX_Z = 32
MAX_MAGNITUDE = 1e306  # Leaves room for differences and reflections of coordinates.


def whole(name: str, value: object, least: int = 1, most: float = math.inf) -> int:
    """`value` as an int in [least, most]."""
    number: Any = value
    is_whole = isinstance(value, (int, Integral)) or (isinstance(value, Real) and float(value).is_integer())
    if isinstance(value, bool) or not is_whole or not least <= number <= most:
        span = f"of at least {least}" if math.isinf(most) else f"from {least} to {most:,}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}")
    return int(number)


def real(name: str, value: object, least: float, most: float = math.inf, *, strict: bool = False) -> float:
    """`value` as a float in [least, most], or strictly between them."""
    number = math.nan
    with suppress(OverflowError):
        number = float(value) if isinstance(value, (float, int, Real)) and not isinstance(value, bool) else number
    if not (least < number < most if strict else least <= number <= most):
        span = f"above {least:g}" if strict else f"of at least {least:g}"
        if math.isfinite(most):
            span += f" and {'below' if strict else 'at most'} {most:g}"
        raise InputError(f"{name} must be a number {span}, not {value!r}")
    return number


def epsilon(value: object, name: str = "eps") -> float:
    """A requested relative error."""
    return real(name, value, 0, 1, strict=True)


def seed(value: object) -> int:
    """A whole number as it is, or one drawn from a numpy generator, which moves on as if it had been used."""
    if isinstance(value, np.random.Generator):
        return int(value.integers(2**32))
    return whole("seed", value, least=0)


def floats(name: str, values: Any) -> Floats:
    """A read-only, C-ordered float64 copy. Masked entries become NaN, so that they are refused and not read."""
    try:
        given = np.asarray(values)
        if given.dtype.kind in "cmMV":
            raise TypeError(f"their type is {given.dtype}")
        array = np.array(given, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be a rectangular array of real numbers: {error}") from None
    if hasattr(values, "filled"):
        array[np.ma.getmaskarray(values)] = np.nan
    array.flags.writeable = False
    return array


def finite_range(name: str, array: Floats, columns: Sequence[str] | None = None) -> tuple[Floats, Floats]:
    """The least and greatest value in each column, which must be finite and within `MAX_MAGNITUDE`."""
    extremes, d = array, array.shape[1]
    if len(array) > 4096 and 1 < d < 64:  # numpy reduces a narrow table slowly, so 256 rows are put side by side.
        wide, rest = array[: len(array) // 256 * 256].reshape(-1, 256 * d), array[-256:]
        extremes = np.concatenate([wide.min(axis=0).reshape(-1, d), wide.max(axis=0).reshape(-1, d), rest])
    low, high = extremes.min(axis=0), extremes.max(axis=0)
    if not all(abs(end) <= MAX_MAGNITUDE for end in low.tolist() + high.tolist()):
        row, column = np.argwhere(~(np.abs(array) <= MAX_MAGNITUDE))[0]
        value = array[row, column]
        kind = "NaN" if np.isnan(value) else "infinity" if np.isinf(value) else f"a value beyond ±{MAX_MAGNITUDE:g}"
        where = f", column {columns[column]!r}" if columns else f", column {column}" * (array.shape[1] > 1)
        raise InputError(f"{name} contain {kind} in row {row} (counting from 0){where}")
    return low, high


def fits_memory(what: str, size: float) -> None:
    """Refuse a job that needs more bytes than this process may use."""
    if size > 2**28 and size > (total := machine.memory()):
        raise UnsupportedError(
            f"{what} needs about {size / 2**30:,.1f} GB; this machine has {total / 2**30:,.1f} GB for this process"
        )
