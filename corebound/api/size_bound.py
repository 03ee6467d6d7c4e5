"""`size_lower_bound`: how many points any coreset needs."""

from typing import Any

from corebound import checks
from corebound.errors import UnsupportedError
from corebound.line.table import line_of
from corebound.line.windows import median_windows, slice_windows
from corebound.problem import Problem, Scope


def size_lower_bound(points: Any, eps: float, k: int = 1, z: float = 1) -> int:
    """A size below which there is no eps-coreset for k-median on the line, even with new points or signed weights.

    For k=1 it is within two of the smallest coreset. A larger k gets the bound for two centres.
    """
    problem, eps = Problem.checked(points, k, z), checks.epsilon(eps)
    if reason := Scope(d=1, z=(1,)).refusal(problem):
        raise UnsupportedError(f"size_lower_bound {reason}")
    if not problem.points.exceeds(1):
        return 1
    line, _ = line_of(problem.points)
    origins = [line.x[0], line.anchor, line.x[-1]] if problem.k > 1 else []
    return max(1, median_windows(line, eps), *(slice_windows(line, eps, float(origin)) for origin in origins))
