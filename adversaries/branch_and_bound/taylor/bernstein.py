"""A polynomial's control values in a box: its coefficients in the Bernstein basis, which is positive and sums to 1."""

from functools import lru_cache
from math import comb

import numpy as np

from corebound.adversaries.branch_and_bound.taylor.series import series
from corebound.checks import Floats
from corebound.numerics.jit import inner


@lru_cache(maxsize=32)
def control_table(d: int, order: int) -> Floats:
    """For each monomial of the series, its (order + 1) ** d control values in the cube of half-side 1."""
    degrees = range(order + 1)
    # That of x**j is the mean product of j of the signs, where i are positive and the rest negative.
    signs = [
        [sum((-1) ** c * comb(i, j - c) * comb(order - i, c) for c in range(j + 1)) for i in degrees] for j in degrees
    ]
    on_axis = np.array(signs) / [[comb(order, j)] for j in degrees]
    exponents = [np.zeros(d, np.int64)]
    for earlier, axis in series(d, 1.0, order).factors[1:]:
        exponents.append(exponents[earlier] + (np.arange(d) == axis))
    places = np.indices((order + 1,) * d).reshape(d, -1)
    return np.ascontiguousarray(on_axis[np.array(exponents)[:, :, None], places].prod(axis=1))


@inner
def control_values(table: Floats, first: Floats, second: Floats, sizes: Floats, values: Floats) -> None:
    """Fill in those of two polynomials, given each monomial's value at the box's top corner."""
    for i in range(table.shape[1]):
        values[0, i] = values[1, i] = 0.0
    for row in range(len(table)):
        a, b = first[row] * sizes[row], second[row] * sizes[row]
        for i in range(table.shape[1]):
            values[0, i] += a * table[row, i]
            values[1, i] += b * table[row, i]
