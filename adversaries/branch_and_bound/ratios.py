"""Where both costs are enclosed by the same average of a few values, their ratio is extreme at one of those."""

import math

from corebound.numerics.jit import inlined
from corebound.numerics.rounding import relative


@inlined
def stretched(ratios: tuple[float, float], low: float, high: float, under: float, over: float) -> tuple[float, float]:
    """The least and the greatest ratio, with one more range for the input's cost and one for the summary's."""
    if not (low > 0 and math.isfinite(high + under + over)):
        return ratios[0], math.inf
    return min(ratios[0], under / (high if under >= 0 else low)), max(ratios[1], over / low)


@inlined
def error_within(ratios: tuple[float, float]) -> float:
    """The bound on the error, from ratios that started as (1, 1)."""
    upper = max(ratios[1] - 1, 1 - ratios[0])
    return upper + relative(8) * (1 + upper)
