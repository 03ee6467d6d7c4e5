"""How much training a problem gets. Work is counted and not timed, so a seed gives one result."""

from dataclasses import dataclass

from corebound.problem import Problem

_LEAST_SHARE = 0.25


@dataclass(frozen=True)
class Schedule:
    """The work of one fit. Queries and cells are counted for each point of the summary."""

    powers: tuple[int, ...]  # The norm that each round minimises.
    evaluations: int
    pool: float
    draws: float
    peaks: float
    cells: int = 32  # In the fine stand-in for the input.
    snapped: tuple[float, ...] = (0.15, 0.3, 0.5, 0.7, 0.85, 1, 1)  # The share of a subset in place, round by round.
    share: float = 1.0  # Of the way from the start to the trained summary.


def schedule(problem: Problem) -> Schedule | None:
    """None where training does not pay."""
    d, k, z = problem.d, problem.k, problem.z
    if k == 1:
        powers, thrift = (2, 4, 8, 8, 16, 16, 32, 32), min(1, (8 / d) ** 0.5)
        if thrift < 0.6:
            return Schedule(powers[::2], max(6, round(36 * thrift)), 8, 8, 1)
        if d in (3, 4):  # Here the lead over other methods is least, and further rounds add most.
            return Schedule((*powers, 32, 64, 64), 36, 16, 16, 1.5)
        return Schedule(powers, round(30 * thrift), 16, 16, 1.5)
    # Several centres have too many peaks to lower one by one. A short fit removes the bias that they share, and going
    # only part of the way keeps it from overfitting. The gain fades as k, d and z grow, and so does the work.
    share = 0.8 - max(k * d / 40, k * z / 16)
    if share < _LEAST_SHARE:
        return None
    norms, peaks = ((4, 8, 16), 1.5) if k == 2 else ((4, 6), 0.25)
    return Schedule(norms, round(16 * share), 44 * share, 44 * share * min(k, 4), peaks, 16, (0.5, 0.85, 1), share)
