"""The size bound for z=1 on the line: disjoint windows, each of which needs a point of its own.

Hold one centre still, or none, and move another. If the chord of (1 - eps) times the cost from a to b passes above
(1 + eps) times the cost at t, a summary's cost has a convex kink strictly between a and b. Away from the held centre
each point makes at most one: at itself, or at that centre's reflection in it if its weight is negative.
"""

import numpy as np

from .case import Case, grain, integers
from .ramps import Line


def bound(case: Case) -> int:
    """A size that every summary of error at most `case.upper` has."""
    if case.data.x.shape[1] != 1 or case.z != 1:
        return 1
    unit, origin = case.array("size.frame", 2)
    windows = case.array("size.windows", None, 3)[: len(case.data.w)]  # The data is a summary of itself.
    held = case.array("size.held", None)[: min(case.k - 1, 1)]
    # A place is unit * (origin + offset), which a float could not always hold.
    shift = int(np.frexp(unit)[1]) - 1
    length = min(grain(case.data.x), grain(windows, held, np.array(origin)) + shift)
    start = integers(np.array([origin]), length - shift)
    windows, held = (start + integers(offsets, length - shift) for offsets in (windows, held))
    line, (a, t, b) = Line(case.data, 1, length, grain(case.data.w)), windows.T
    other = held[0] if len(held) else windows
    costs = line.cost(np.array([np.minimum(windows, other), np.maximum(windows, other)])).T
    top, bottom = case.upper.as_integer_ratio()
    forced = (bottom - top) * (costs[0] * (b - t) + costs[2] * (t - a)) > (bottom + top) * costs[1] * (b - a)
    count, end = 0, None
    for left, _, right in windows[forced & (a < t) & (t < b)]:
        if (end is None or left >= end) and not any(left < centre < right for centre in held):
            count, end = count + 1, right
    return max(count, 1)
